"""Other people's meshes and data sets, where ZWRITE_TEST_DATA names them."""

import json
import warnings

import numpy as np
import pytest
import zwrite as zw
from PIL import Image


def load(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", zw.ZwriteWarning)
        return zw.load(path)


def test_every_model_has_the_triangles_that_its_index_lists(data):
    rows = [line.split(" | ") for line in (data / "SOURCES.md").read_text().splitlines() if line.startswith("| `")]
    listed = {
        data / row[0].strip("| `"): int(row[2].replace(",", "").split()[0]) for row in rows if row[2][0].isdigit()
    }
    models = {path: count for path, count in listed.items() if path.is_file()}
    assert len(models) > 45
    for path, count in models.items():
        scene = load(path)
        assert scene.triangle_count == count, path
        assert scene.render(zw.orbit(scene, 1, 64, 48)[0], "color").stats.covered_pixels > 0, path


def test_odd_files_have_the_surface_that_trimesh_finds(data):
    trimesh, compared = pytest.importorskip("trimesh"), 0
    for path in sorted((data / "formats").glob("*/*.*")):
        if path.suffix.lower() in (".obj", ".ply", ".stl", ".off"):
            mesh = load(path).objects[0].mesh
            unread, concave = ("box_UTF16BE", "regr01"), ("concave_polygon", "space_in_material_name")
            # trimesh cannot read the first two, and cuts a concave polygon wrongly.
            if len(mesh.faces) and path.stem not in unread + concave:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    theirs = trimesh.load(path, force="mesh", process=False, skip_materials=True)
                ours = trimesh.Trimesh(mesh.vertices.copy(), mesh.faces.copy(), process=False)
                assert (len(ours.faces), ours.area) == (len(theirs.faces), pytest.approx(theirs.area, rel=1e-5)), path
                compared += 1
    assert compared > 30


@pytest.mark.parametrize(
    ("name", "packed"),
    [("Box", "Draco"), ("RiggedFigure", "Draco"), ("CesiumMilkTruck", "Draco"), ("AnimatedMorphCube", "Quantized")],
)
def test_compressed_gltf_looks_like_the_plain_file(data, name, packed):
    plain, other = (
        zw.load(data / f"gltf/{name}/glTF-Binary/{name}.glb"),
        zw.load(data / f"gltf/{name}/glTF-{packed}/{name}.gltf"),
    )
    camera = zw.orbit(plain, 1, 160, 120)[0]
    assert np.isclose(plain.render(camera).depth, other.render(camera).depth, rtol=0.01).mean() > 0.995


def test_bops_published_counts_and_boxes_are_reproduced(data, run, tmp_path):
    scene, models = data / "cameras/bop-lmo/test/000002", data / "cameras/bop-lmo/models"
    published = json.loads((scene / "scene_gt_info.json").read_text())

    def pairs(*options):
        run("bop", scene, "--models", models, "-o", "out", "--overwrite", *options)
        ours = json.loads((tmp_path / "out/scene_gt_info.json").read_text())
        return [pair for image in ours for pair in zip(ours[image], published[image], strict=True)]

    exact = pairs("--visibility", "exact")
    assert len(exact) == 1517
    assert max(abs(ours["px_count_all"] - theirs["px_count_all"]) for ours, theirs in exact) <= 2
    assert all(
        ours["bbox_obj"] == theirs["bbox_obj"]
        for ours, theirs in exact
        if ours["px_count_visib"] and theirs["px_count_visib"]
    )
    assert max(abs(ours["px_count_visib"] - theirs["px_count_visib"]) for ours, theirs in pairs("--views", "3")) <= 6


def test_colmaps_points_land_on_its_keypoints(data):
    folder = data / "cameras/colmap-crane-mast-text"
    cameras = {camera.image: camera for camera in zw.read_cameras(folder)}
    for binary in zw.read_cameras(data / "cameras/colmap-crane-mast-binary"):
        assert (binary.name, binary.lens) == (cameras[binary.image].name, cameras[binary.image].lens)
        assert np.allclose(binary.cam_to_world, cameras[binary.image].cam_to_world)
    rows = [
        [line.split() for line in (folder / name).read_text().splitlines() if line[0] != "#"]
        for name in ("points3D.txt", "images.txt")
    ]
    points, offsets = {int(row[0]): row[1:4] for row in rows[0]}, []
    for image, keypoints in zip(rows[1][::2], rows[1][1::2], strict=True):
        seen = np.array([row for row in np.array(keypoints, float).reshape(-1, 3) if row[2] in points])
        landed = cameras[image[9]].project(np.array([points[point] for point in seen[:, 2]], float))
        offsets.extend(landed[:, :2] - (seen[:, :2] - 0.5))
    assert np.median(np.linalg.norm(offsets, axis=1)) < 1
    assert np.abs(np.mean(offsets, axis=0)).max() < 0.05


def test_the_vesta_mesh_lands_on_its_photograph(data):
    folder = data / "cameras/colmap-vesta-binary"
    (camera,) = zw.read_cameras(folder, views="00000000")
    mask = zw.load(folder / "vesta_5002.ply").render(camera, "mask").mask
    bright = np.asarray(Image.open(folder / "images" / camera.image).convert("L")) > 20
    assert (bright & mask).sum() > 0.99 * bright.sum()
    assert (bright & mask).sum() > 0.6 * mask.sum()


@pytest.mark.parametrize(
    ("path", "keywords", "count"),
    [
        ("cameras/colmap-t265-fisheye-text", {}, 6),
        ("cameras/nerf-synthetic/transforms_val.json", {"size": (800, 800)}, 100),
        ("cameras/nerfstudio", {}, 360),
        ("cameras/instant-ngp-style", {}, 49),
        ("cameras/tum/freiburg1_xyz-groundtruth.txt", {"size": (640, 480), "intrinsics": (517, 517, 319, 255)}, 3000),
        ("cameras/bop-lmo/test/000002", {"bop_object": 8}, 200),
        ("gltf/Cameras/glTF/Cameras.gltf", {"size": (64, 64)}, 2),
        ("scenes/country-kitchen.glb", {"size": (64, 64)}, 1),
    ],
)
def test_camera_files_are_recognised(data, path, keywords, count):
    assert len({camera.name for camera in zw.read_cameras(data / path, **keywords)}) == count
