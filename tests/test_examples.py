"""The examples do their jobs, the manual's code runs, and the type stubs match the module."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import body_over_video
import depth_pipeline
import labels_onto_faces
import numpy as np
import pose_templates
import pytest
import robot_camera
import sample_scene
import shapes
import trimesh
import zwrite as zw
from PIL import Image

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_manual_shows_what_the_examples_draw(tmp_path):
    sample_scene.main(tmp_path / "sample.png")
    depth_pipeline.main(tmp_path)
    assert len(list(tmp_path.iterdir())) == 5
    for made in tmp_path.iterdir():
        ours, shown = (np.asarray(Image.open(path), int) for path in (made, ROOT / "docs/images" / made.name))
        assert (np.abs(ours - shown) > 2).mean() < 0.002, made.name


def test_each_depth_format_keeps_one_more_pair_of_walls_apart():
    for better, image in enumerate(depth_pipeline.fighting()):
        red = image[..., 0] > 2 * image[..., 1].astype(int)
        assert [red[row].any() for row in (60, 120, 180)] == [pair >= better for pair in range(3)]


def test_a_body_covers_only_its_part_of_the_video():
    video, overlaid = body_over_video.main()
    changed = (video != overlaid).any(-1)
    assert changed[:, 100, 160].all()
    assert not changed[:, :, :60].any()
    assert (changed[0] != changed[-1]).sum() > 200


def test_a_robots_points_lie_on_its_link():
    points = robot_camera.main()
    assert len(points) > 300
    assert np.abs((np.abs(points - [0, 0, 0.2]) - [0.04, 0.04, 0.2]).max(1)).max() < 1e-4


def test_workers_render_the_same_templates():
    templates, rendered = pose_templates.main()
    assert rendered[5][0].any()
    assert all(np.array_equal(depth, templates[index][0]) for index, (depth, _) in enumerate(rendered))


def test_labels_land_on_their_faces():
    mesh, labels = labels_onto_faces.main()
    above, seen = mesh.vertices[mesh.faces].mean(1)[:, 1] > 0, labels >= 0
    assert seen.mean() > 0.7
    assert np.array_equal(labels[seen], above[seen])


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """The files that the manual's examples name."""
    monkeypatch.chdir(tmp_path)
    knot = shapes.knot(60, 8)
    trimesh.Trimesh(*knot).export("model.glb")
    for name in ["scan.ply", "east.ply", "west.ply", "lmo/models/obj_000001.ply"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shapes.write_ply(name, knot)
    texts = {
        "sparse/0/cameras.txt": "1 SIMPLE_RADIAL 640 480 500 320 240 0.02\n",
        "sparse/0/images.txt": "1 1 0 0 0 0 0 3 1 a.jpg\n\n2 1 0 0 0 0.2 0 3 1 b.jpg\n\n",
        "lmo/camera.json": '{"width": 640, "height": 480}',
        "lmo/test/000002/scene_camera.json": '{"0": {"cam_K": [500,0,320,0,500,240,0,0,1], "depth_scale": 1}}',
        "lmo/test/000002/scene_gt.json": '{"0": [{"obj_id": 1, "cam_R_m2c": [1,0,0,0,1,0,0,0,1], "cam_t_m2c": [0,0,5]}]}',  # noqa: E501
    }
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.usefixtures("users_files")
def test_the_pages_run_one_after_another_in_one_folder_and_then_again(run):
    for page in PAGES * 2:
        names = {}
        for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
            if language == "python":
                exec(compile(code, page.name, "exec"), names)
            for line in code.splitlines() if language == "sh" else []:
                if line.startswith("zwrite ") and not line.startswith("zwrite view"):
                    run(*shlex.split(line, comments=True)[1:])
    assert Path("whole/zwrite.json").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists(), link


def test_the_packages_docstring_is_right():
    assert doctest.testmod(zw) == (0, 5)


def test_each_output_in_the_manual_is_a_frames_attribute_with_that_type():
    table = (ROOT / "docs/conventions.md").read_text("utf-8")
    types = dict(re.findall(r"^\| `(\w+)` \| (\w+) \(H, W", table, re.M))
    assert len(types) == 13
    for name, element in types.items():
        assert getattr(zw.Scene().render(zw.Camera.perspective(4, 4), name), name).dtype == element


def test_the_stubs_match_the_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "zwrite._zwrite"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
