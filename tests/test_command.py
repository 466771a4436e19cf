"""The zwrite command."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import files
from PIL import Image, ImageSequence
from test_files import NERF, write

SMALL = "--size", "64x48"


def test_render_alone_writes_depth_a_preview_and_colour_that_its_cameras_draw_again(run, knot, tmp_path):
    assert run("render", knot).stdout == ""
    out = tmp_path / "zwrite-out"
    assert set(files(out)) == {"depth/0000.npy", "preview/0000.png", "color/0000.png", "zwrite.json"}
    frame = zw.load(knot).render(zw.read_cameras(out)[0], ["depth", "color"])
    assert np.array_equal(np.load(out / "depth/0000.npy"), frame.depth)
    assert np.array_equal(Image.open(out / "color/0000.png"), frame.color)
    run("render", knot, "--cameras", out / "zwrite.json", "-o", "again", ZWRITE_SIMD="scalar", ZWRITE_THREADS="1")
    assert files(tmp_path / "again") == files(out)
    assert str(tmp_path) not in (out / "zwrite.json").read_text()


def test_every_output_is_written_from_a_given_camera(run, knot, tmp_path):
    names = ["distance", "mask", "object_id", "triangle_id", "barycentric", "shading_normal", "object_xyz", "albedo"]
    camera = (
        "--eye",
        "-1,-2,-2",
        "--target",
        "0,0,0",
        "--up",
        "z",
        "--intrinsics",
        "50,60,30,20",
        "--lens",
        "-0.1,0,0,0",
    )
    run("render", knot, knot, "-o", "out", "--outputs", ",".join(names), *SMALL, *camera)
    pose, lens = zw.look_at([-1, -2, -2], [0, 0, 0], "z"), zw.Lens.opencv([-0.1, 0, 0, 0])
    frame = zw.load(knot).render(
        zw.Camera.from_intrinsics([[50, 0, 30], [0, 60, 20], [0, 0, 1]], 64, 48, cam_to_world=pose, lens=lens), names
    )
    for name in names:
        (path,) = (tmp_path / "out" / name).iterdir()
        image = np.load(path) if path.suffix == ".npy" else np.asarray(Image.open(path))
        assert np.array_equal(image, getattr(frame, name) * (255 if name == "mask" else 1)), name


def test_a_backdrop_is_a_depth_or_an_image_of_the_cameras_size(run, knot, tmp_path):
    view = knot, *SMALL, "--eye", "0,0,3", "--outputs", "depth"
    np.save(tmp_path / "wall.npy", np.full((48, 64), 3, "f4"))
    np.save(tmp_path / "short.npy", np.full((47, 64), 3, "f4"))
    run("render", *view, "-o", "number", "--backdrop-depth", "3")
    run("render", *view, "-o", "image", "--backdrop-depth", "wall.npy")
    depth = np.load(tmp_path / "number/depth/0000.npy")
    assert 2 < depth.max() <= 3
    assert np.array_equal(np.load(tmp_path / "image/depth/0000.npy"), depth)
    assert "the cameras' size" in run("render", *view, "--backdrop-depth", "short.npy", status=1).stderr
    assert "at least 0" in run("render", *view, "--backdrop-depth=-1", status=2).stderr


def test_depth_that_does_not_fit_16_bits_names_a_scale_that_does(run, knot, tmp_path):
    arguments = "render", knot, "-o", "out", "--orbit", 3, *SMALL, "--depth-format", "png", "--steps-per-unit"
    fitting = run(*arguments, 1e6, status=1).stderr.split("--steps-per-unit ")[1].split(",")[0]
    assert not (tmp_path / "out").exists()
    run(*arguments, fitting)
    depth = zw.load(knot).render(zw.read_cameras(tmp_path / "out")[2]).depth
    assert np.array_equal(Image.open(tmp_path / "out/depth/0002.png"), np.round(depth.astype(float) * float(fitting)))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["gone.obj"], 1, "gone.obj: no such file"),
        (["knot.ply", "--size", "0x5"], 2, "--size"),
        (["knot.ply", "--outputs", "dept"], 2, "depth"),
        (["knot.ply", "--orbit", "2", "--eye", "1,2,3"], 2, "--eye"),
        (["knot.ply", "--eye", "0,3,0", "--target", "0,0,0"], 2, "--up"),
        (["knot.ply", "--shard", "2/2"], 2, "0 to N-1"),
        (["knot.ply", "--sun", "0,0,0"], 2, "direction is zero"),
        (["knot.ply", "--method", "bsp", "--antialias", "4"], 1, "cannot do anti-aliasing"),
    ],
)
def test_failures_say_why_and_write_nothing(run, knot, tmp_path, arguments, status, words):
    assert words in run("render", *arguments, status=status).stderr
    assert list(tmp_path.iterdir()) == [knot]


def test_info_describes_the_machine_and_the_model(run, knot):
    facts = json.loads(run("info", knot, "--json", ZWRITE_THREADS="3", ZWRITE_SIMD="scalar").stdout)
    assert (facts["threads"], facts["simd"], facts["triangles"], facts["objects"]) == (3, "scalar", 960, 1)
    assert zw.simd() in run("info").stdout
    assert "ZWRITE_SIMD must be" in run("info", status=2, ZWRITE_SIMD="mmx").stderr
    assert "--depth-format" in run("completions", "bash").stdout


def test_files_that_zwrite_did_not_write_are_kept(run, knot, tmp_path):
    theirs = write(tmp_path / "set/depth/0000.npy", "a sensor's")
    assert "--overwrite" in run("render", knot, "-o", "set", *SMALL, status=1).stderr
    assert files(tmp_path / "set") == {"depth/0000.npy": b"a sensor's"}
    run("render", knot, "-o", "set", *SMALL, "--overwrite", "--orbit", 3)
    assert np.load(theirs).shape == (48, 64)
    write(tmp_path / "photos/color/mine.png", "mine")
    assert "color/mine.png" in run("render", knot, "-o", "photos", status=1).stderr


def test_view_names_are_distinct_and_stay_in_the_folder(run, knot, tmp_path):
    names = ["../../up.png", "/etc/x.png", "a.png", "a.jpg", "A.png", "C:\\b\\c.png", "a_2.png", ""]
    write(
        tmp_path / "transforms.json",
        json.dumps(NERF | {"frames": [NERF["frames"][0] | {"file_path": name} for name in names]}),
    )
    assert (
        run("render", knot, "--cameras", ".", "--outputs", "mask", "-o", "deep/out").stderr.count("nothing was drawn")
        == 1
    )
    expected = ["up", "etc/x", "a", "a_3", "A_4", "C_/b/c", "a_2", "0007"]
    assert set(files(tmp_path / "deep")) == {"out/zwrite.json", *(f"out/mask/{name}.png" for name in expected)}


def test_a_job_that_was_killed_or_ran_out_of_room_resumes_to_the_same_bytes(run, knot, tmp_path):
    arguments = ["render", knot, "--orbit", 300, "--size", "200x150", "--outputs", "mask,depth", "-o"]
    run(*arguments, "whole")
    command = [sys.executable, "-m", "zwrite", *map(str, arguments), "part"]

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (119_000, 119_000))

    assert subprocess.run(command, cwd=tmp_path, preexec_fn=little_room, capture_output=True).returncode == 1
    with subprocess.Popen([*command, "--resume"], cwd=tmp_path) as job:
        while job.poll() is None and not (tmp_path / "part/depth/0020.npy").exists():
            time.sleep(0.001)
        job.send_signal(signal.SIGKILL)
    kept = (tmp_path / "part/depth/0000.npy").stat().st_mtime_ns
    assert "the settings have changed" in run(*arguments, "part", "--resume", "--cull", "back", status=1).stderr
    run(*arguments, "part", "--resume")
    assert files(tmp_path / "part") == files(tmp_path / "whole")
    assert (tmp_path / "part/depth/0000.npy").stat().st_mtime_ns == kept
    shapes.write_ply(knot, shapes.knot(60, 9))
    assert "the model has changed" in run(*arguments, "part", "--resume", status=1).stderr


def test_shards_share_a_folder(run, knot, tmp_path):
    arguments = ["render", knot, "--orbit", 20, *SMALL, "-o"]
    run(*arguments, "whole")
    command = [sys.executable, "-m", "zwrite", *map(str, arguments), "parts", "--shard"]
    jobs = [subprocess.Popen([*command, f"{shard}/3"], cwd=tmp_path) for shard in range(3)]
    assert [job.wait() for job in jobs] == [0] * 3
    assert files(tmp_path / "parts") == files(tmp_path / "whole")
    assert "another job" in run(*arguments, "parts", "--shard", "1/3", "--cull", "back", status=1).stderr


@pytest.mark.parametrize("depth_format", ["npy", "exr", "tiff", "pfm", "png"])
def test_composite_gives_the_depth_of_the_whole(run, knot, tmp_path, depth_format):
    shapes.write_ply(tmp_path / "ball.ply", shapes.sphere(0.6, 8))
    options = "--outputs", "depth,object_id,mask,albedo,preview", "--depth-format", depth_format
    run("render", knot, "ball.ply", "--orbit", 2, *SMALL, *options, "-o", "whole")
    for part in "knot", "ball":
        run("render", f"{part}.ply", "--cameras", "whole", *options, "-o", part)
    assert "object ID 1" in run("composite", "knot", "ball", "-o", "merged", status=1).stderr
    run("composite", "knot", "ball", "-o", "merged", "--id-offsets", "0,1")
    merged, whole = files(tmp_path / "merged"), files(tmp_path / "whole")
    rounded = ("object_id", "preview") if depth_format == "png" else ()
    assert {name for name in whole if merged[name] != whole[name] and not name.startswith(rounded)} == {"zwrite.json"}
    run("render", knot, *SMALL, *options, "-o", "other")
    assert "different cameras" in run("composite", "knot", "other", "-o", "merged", status=1).stderr


@pytest.mark.parametrize("kind", ["png", "gif"])
def test_an_animation_has_one_depth_scale(run, knot, tmp_path, kind):
    frames = [{"transform_matrix": shapes.pose([0, 0, z]).tolist()} for z in (2, 3, 4)]
    write(tmp_path / "transforms.json", json.dumps(NERF | {"frames": frames}))
    run("render", knot, "--cameras", ".", "--animate", kind, "-o", "out")
    with Image.open(tmp_path / f"out/preview.{kind}") as preview, Image.open(tmp_path / f"out/color.{kind}") as color:
        brightest = [np.max(frame.convert("L")) for frame in ImageSequence.Iterator(preview)]
        assert color.n_frames == 3
    assert brightest[0] > brightest[1] > brightest[2]


def test_compare_measures_every_method_and_draws_a_sheet(run, tmp_path):
    shapes.write_ply(
        tmp_path / "boxes.ply", shapes.joined([shapes.box(), shapes.moved(shapes.box(), shapes.pose(turn=[1, 1, 0]))])
    )
    results = json.loads(run("compare", "boxes.ply", "--json", "--size", "160x120", "-o", "out").stdout)
    covered = results.pop("covered_pixels")
    assert {method for method, result in results.items() if result["wrong_pixels"] > 5} == {
        "painter",
        "painter_objects",
    }
    once = {method for method, result in results.items() if result["fragments_shaded"] == covered}
    assert (once, len(results)) == ({"deferred", "prepass", "scanline"}, 8)
    assert np.asarray(Image.open(tmp_path / "out/compare.png")).shape[1] > 3 * 160


def test_a_bsp_tree_past_its_limit_is_skipped_and_the_rest_go_on(run, tmp_path):
    shapes.write_ply(tmp_path / "dense.ply", shapes.sphere(rings=320))
    table = run("compare", "dense.ply", "--size", "16x12").stdout
    assert (table.count("skipped: the method bsp is limited to 400000 triangles"), table.count("skipped")) == (1, 1)


def test_bop_takes_one_rule_for_a_whole_run(run, tmp_path):
    (tmp_path / "models").mkdir()
    shapes.write_ply(tmp_path / "models/obj_000002.ply", shapes.box([100, 100, 0.01]))
    instance = {"cam_R_m2c": np.eye(3).ravel().tolist(), "obj_id": 2}
    truth = [instance | {"cam_t_m2c": at} for at in ([0, 0, 1000], [25, 0, 500])]
    write(tmp_path / "scene/scene_gt.json", json.dumps({"4": truth, "10": truth}))
    camera = {"cam_K": [100, 0, 20, 0, 100, 15, 0, 0, 1], "depth_scale": 0.1}
    write(tmp_path / "scene/scene_camera.json", json.dumps({"4": camera, "10": camera}))
    Image.fromarray(np.full((30, 40), 9900, "u2")).save(write(tmp_path / "scene/depth/000004.png", ""))

    def visible(*options):
        run("bop", "scene", "--models", "models", "-o", "out", "--overwrite", *options)
        info = json.loads((tmp_path / "out/scene_gt_info.json").read_text())["4"]
        assert (np.asarray(Image.open(tmp_path / "out/mask_visib/000004_000000.png")) == 255).sum() == info[0][
            "px_count_visib"
        ]
        far = [15, 10, 9, 9] if info[0]["px_count_visib"] else [-1] * 4
        assert [entry["bbox_obj"] for entry in info] == [far, [15, 5, 19, 19]]
        return [entry["px_count_visib"] for entry in info]

    message = run("bop", "scene", "--models", "models", status=1).stderr
    assert ("--visibility" in message, "--views" in message) == (True, True)
    assert visible("--visibility", "exact") == [0, 400]
    assert visible("--views", "4") == [100, 400]
    assert visible("--views", "4", "--delta", "5") == [0, 400]
    shutil.copy(tmp_path / "out/scene_gt_info.json", tmp_path / "scene")
    assert "--overwrite" in run("bop", "scene", "--models", "models", "--views", "4", "-o", "scene", status=1).stderr


def test_version_1_of_zwrite_json_opens_and_a_newer_one_is_refused(tmp_path):
    stored = Path(__file__).parent / "stored/version-1.json"
    flat, wide = zw.read_cameras(stored)
    assert (flat.is_orthographic, flat.far, wide.lens, wide.image) == (True, 9, zw.Lens.fisheye(0.1), "photos/b.jpg")
    with pytest.raises(zw.ReadError, match="version 2"):
        zw.read_cameras(write(tmp_path / "zwrite.json", stored.read_text().replace('"version": 1', '"version": 2')))


@pytest.mark.parametrize(("degenerate", "warns"), [(1, False), (10, True)])
def test_only_many_degenerate_triangles_give_a_warning(run, tmp_path, degenerate, warns):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 1\n" + "f 1 2 3\n" * 40 + "f 1 1 2\n" * degenerate)
    assert ("no area" in run("render", tmp_path / "a.obj", *SMALL).stderr) == warns
