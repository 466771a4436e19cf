"""A file looks the same whether zwrite reads it or trimesh does."""

import numpy as np
import pytest
import trimesh
import zwrite as zw
from shapes import scene_of

TRIANGLE = "v -1 -1 2\nv 1 -1 2\nv 0 1 3\nvt 0 0\nf 1/1 2/1 3/1\n"
CAMERA = zw.Camera.perspective(24, 24, 60)


@pytest.mark.parametrize(
    "statements", [None, "Kd 0.2 0.4 0.6", "Kd 1 0.2 0\nd 0.5\nNs 200", "Kd 1 1 0\nTr 0.25\nKe 0 0 0.3\nPr 0.3\nPm 1"]
)
def test_an_obj_has_the_same_colour(tmp_path, statements):
    (tmp_path / "a.mtl").write_text(f"newmtl m\n{statements}\n")
    (tmp_path / "a.obj").write_text(("mtllib a.mtl\nusemtl m\n" if statements else "") + TRIANGLE)
    direct = zw.load(tmp_path / "a.obj").render(CAMERA, "color").color
    through = scene_of(trimesh.load(tmp_path / "a.obj")).render(CAMERA, "color").color
    assert direct[12, 12, 3] > 0
    assert np.abs(direct.astype(int) - through).max() <= 1


@pytest.mark.parametrize("scale", [(1, 1, 0), (-1, 0.5, 1), (0, 0, 0)])
def test_a_node_under_an_odd_scale_has_the_same_depth(tmp_path, scale):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(), transform=np.diag([*scale, 1]) + np.eye(4, k=1) * [0, 0, 0, 3])
    scene.add_geometry(trimesh.creation.box().apply_translation([1, 1, 5]))
    scene.export(tmp_path / "a.glb")
    direct = zw.load(tmp_path / "a.glb").render(CAMERA).depth
    assert direct.any()
    assert np.allclose(direct, scene_of(scene).render(CAMERA).depth)
