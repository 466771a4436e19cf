"""Output folders hold one job at a time, and lose neither results nor inputs."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import files
from PIL import Image
from test_files import NERF, textured_obj, write

OLD = "render", "knot.ply", "--size", "16x12", "--orbit", 5, "--outputs", "depth,color,normal"
NEW = "render", "knot.ply", "--size", "64x48", "--orbit", 3, "--outputs", "mask,depth"

pytestmark = pytest.mark.usefixtures("knot")


def tree(folder):
    """Every file's bytes, and None for every folder."""
    return {path.relative_to(folder).as_posix(): None for path in folder.rglob("*")} | files(folder)


def shown(folder):
    return {name: content for name, content in tree(folder).items() if not name.startswith(".")}


def command(*arguments):
    return [sys.executable, "-m", "zwrite", *map(str, arguments)]


@pytest.fixture
def out(run, tmp_path):
    """A folder that holds the job OLD."""
    run(*OLD, "-o", "out")
    return tmp_path / "out"


@pytest.fixture
def new(run, tmp_path):
    """What the job NEW makes of an empty folder."""
    run(*NEW, "-o", "new")
    return tree(tmp_path / "new")


@pytest.mark.parametrize(
    "change",
    [
        "--sun 0,-1,0",
        "--point-light 0,3,0",
        "--shadows",
        "--ambient 0.5",
        "--exposure 2",
        "--background 1,2,3",
        "--normals flat",
        "--antialias 2",
        "--ssao",
        "--unlit",
        "--solid",
        "--cull back",
        "--layer 1",
        "--method zbuffer",
        "--backdrop-depth 3",
        "--depth-format exr",
        "--image-format tga",
        "--animate gif",
        "--up z",
        "--far 3",
        "--lens 0.1,0,0,0",
        "knot.ply",
    ],
)
def test_any_change_makes_another_job_which_is_refused(run, out, change):
    before = tree(out)
    assert "--overwrite" in run(OLD[0], *change.split(), *OLD[1:], "-o", out, status=1).stderr
    assert tree(out) == before


def test_point_size_steps_and_a_textures_pixels_are_part_of_a_job(run, tmp_path):
    write(tmp_path / "cloud.obj", "v 0 0 0\nv 1 1 1\n")
    cloud = "render", "cloud.obj", "--size", "8x8", "--depth-format", "png", "-o", "cloud"
    run(*cloud)
    for change in ("--point-size", 3), ("--steps-per-unit", 10):
        assert "another job" in run(*cloud, *change, status=1).stderr
    for color, status in ("red", 0), ("blue", 1):
        Image.new("RGB", (2, 2), color).save(tmp_path / "paint.png")
        run("render", textured_obj(tmp_path, "paint.png"), "--size", "8x8", status=status)


def test_the_same_job_again_is_fine_also_from_its_own_cameras(run, out):
    write(out / "color/mine.png", "mine")
    before = tree(out)
    (out / "depth/0001.npy").unlink()
    run(*OLD, "-o", out)
    for more in [], ["--overwrite"]:
        run("render", "knot.ply", "--cameras", out, "--outputs", "normal,depth,color", "-o", out, *more)
    assert tree(out) == before


def test_overwrite_leaves_the_new_job_and_the_users_files(run, out, new):
    mine = {"notes.txt": b"mine", "color/mine.png": b"mine"}
    for name, content in (mine | {"mask/0000.png": b"in the way", "normal/.killed.zwrite-part": b""}).items():
        write(out / name, content)
    (out / "depth/0000.npy").chmod(0o600)
    run(*NEW, "-o", out, "--overwrite")
    assert tree(out) == new | mine | {"color": None}
    assert (out / "depth/0000.npy").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("room", [10, 5000])
def test_a_full_disk_leaves_the_old_job_whole(run, out, new, tmp_path, room):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = tree(out)
    failing = command(*NEW, "-o", out, "--overwrite")
    assert subprocess.run(failing, cwd=tmp_path, preexec_fn=little_room, capture_output=True).returncode == 1
    assert shown(out) == before
    assert "--overwrite" in run(*NEW, "-o", out, status=1).stderr
    run(*OLD, "-o", out)
    run(*NEW, "-o", out, "--overwrite", "--resume")
    assert tree(out) == new


def test_a_killed_job_leaves_the_old_one_whole_and_resumes(run, out, tmp_path):
    before = tree(out)
    long = "render", "knot.ply", "--size", "64x48", "--orbit", 2000, "--outputs", "mask", "-o", out
    first = out / ".zwrite-next/mask/0000.png"
    with subprocess.Popen(command(*long, "--overwrite", "--shard", "0/2"), cwd=tmp_path) as job:
        while job.poll() is None and not first.exists():
            time.sleep(0.001)
        job.kill()
    assert shown(out) == before
    kept = first.stat().st_mtime_ns
    run(*long, "--resume")
    assert set(tree(out)) == {"zwrite.json", "mask", *(f"mask/{view:04}.png" for view in range(2000))}
    assert (out / "mask/0000.png").stat().st_mtime_ns == kept


def test_shards_replace_a_job_once_all_are_done(run, out, new, tmp_path):
    before = tree(out)
    assert "until every shard" in run(*NEW, "-o", out, "--overwrite", "--shard", "0/2").stderr
    assert shown(out) == before
    run(*NEW, "-o", out, "--overwrite", "--shard", "1/2")
    assert tree(out) == new
    shards = [command(*OLD, "-o", out, "--overwrite", "--shard", f"{shard}/7") for shard in range(7)]
    jobs = [subprocess.Popen(shard, cwd=tmp_path) for shard in shards]
    assert [job.wait() for job in jobs] == [0] * 7
    assert tree(out) == before


@pytest.mark.parametrize("stopped", ["before deleting", "while deleting", "while moving"])
def test_the_next_run_completes_a_swap_that_was_cut_short(run, out, new, tmp_path, stopped):
    old = sorted(files(out), reverse=True)
    swap = shutil.copytree(tmp_path / "new", out / ".zwrite-swap")
    if stopped == "while moving":
        (out / "zwrite.json").unlink()
        for name in "depth", "color", "normal":
            shutil.rmtree(out / name)
        (swap / "mask").rename(out / "mask")
    else:
        write(swap / ".to-delete.json", json.dumps([*old, "../knot.ply"]))
        for name in old[:4] if stopped == "while deleting" else []:
            (out / name).unlink()
    assert "another job" in run(*OLD, "-o", out, status=1).stderr
    assert tree(out) == new


def test_a_record_of_mixed_jobs_is_cleared_but_leads_no_deletion_outside(run, out, new, tmp_path):
    victim = write(tmp_path / "elsewhere/victim", "mine")
    (out / "link").symlink_to(victim.parent)
    write(out / "albedo/deep/0007.png", "an earlier job's")
    outside = ["../elsewhere/victim", str(victim), "link/victim", "depth/../../elsewhere/victim", "", ".", "depth"]
    record = json.loads((out / "zwrite.json").read_text()) | {"earlier_files": ["albedo/deep/0007.png", *outside]}
    record["outputs"].append({"name": "..", "extension": "ply"})
    record["cameras"].append(record["cameras"][0] | {"name": "knot"})
    write(out / "zwrite.json", json.dumps(record))
    run(*NEW, "-o", out, "--overwrite")
    (out / "link").unlink()
    assert (tree(out), victim.read_text(), (tmp_path / "knot.ply").exists()) == (new, "mine", True)


def test_an_outputs_folder_may_be_a_link_but_nothing_is_deleted_through_it(run, new, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    # Where there is a /dev/shm, it is another file system, which no rename reaches.
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as disk:
        (out / "depth").symlink_to(disk)
        run(*NEW, "-o", out, "--cull", "front")
        run(*NEW, "-o", out, "--overwrite")
        assert files(Path(disk)) == files(tmp_path / "new/depth")
        fewer = "render", "knot.ply", "--size", "8x8", "-o", out, "--overwrite"
        assert "depth/0001.npy lies beyond a link" in run(*fewer, status=1).stderr
        assert (files(Path(disk)), (out / "zwrite.json").read_bytes()) == (
            files(tmp_path / "new/depth"),
            new["zwrite.json"],
        )


@pytest.mark.parametrize("obstacle", ["mask", "mask/0001.png/mine"])
def test_what_would_stop_a_swap_halfway_is_refused_first(run, out, obstacle):
    write(out / obstacle, "mine")
    before = tree(out)
    assert "move it away" in run(*NEW, "-o", out, "--overwrite", status=1).stderr
    assert tree(out) == before


@pytest.mark.parametrize(
    "reading",
    [
        "knot.ply --cameras out/zwrite.json --views 0:2",
        "knot.ply --cameras out --scale 2",
        "knot.ply --cameras link/zwrite.json --outputs mask",
        "knot.ply --cameras transforms.json",
        "knot.ply --size 16x12 --backdrop-depth out/depth/0004.npy",
        "knot.ply --background link/color/0000.png",
        "knot.ply --background picture.png",
        "knot.ply --spot-light 0,3,0,0,-1,0,30 --spot-texture out/color/0003.png",
        "a.obj",
    ],
)
def test_not_even_overwrite_touches_an_input(run, out, tmp_path, reading):
    (tmp_path / "link").symlink_to(out)
    (tmp_path / "picture.png").symlink_to(out / "color/0002.png")
    textured_obj(tmp_path, "out/color/0001.png")
    frames = [NERF["frames"][0] | {"file_path": "out/color/0004"}]
    write(tmp_path / "transforms.json", json.dumps({"fl_x": 50, "frames": frames}))
    before = tree(out)
    assert "an input of this run" in run("render", *reading.split(), "-o", out, "--overwrite", status=1).stderr
    assert tree(out) == before


def test_a_model_among_an_earlier_jobs_files_is_not_deleted(run, out, knot):
    record = json.loads((out / "zwrite.json").read_text()) | {"other_files": ["knot.ply"]}
    write(out / "zwrite.json", json.dumps(record))
    model = shutil.copy(knot, out)
    for name in "render", "compare":
        assert "an input of this run" in run(name, model, "--size", "8x8", "-o", out, "--overwrite", status=1).stderr
    assert Path(model).read_bytes() == knot.read_bytes()


def test_composite_keeps_its_parts_and_tells_their_formats_apart(run, out, tmp_path):
    before = tree(out)
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/depth").symlink_to(out / "depth")
    assert "an input of this run" in run("composite", out, "-o", "linked", "--overwrite", status=1).stderr
    assert tree(out) == before
    run(*OLD, "-o", "rounded", "--depth-format", "png")
    for _ in range(2):
        run("composite", out, out, "-o", "merged")
    assert "another job" in run("composite", out, "rounded", "-o", "merged", status=1).stderr


def test_compare_tells_models_apart(run, tmp_path):
    view = "--size", "16x12", "--eye", "0,0,3", "--target", "0,0,0"
    shapes.write_ply(tmp_path / "box.ply", shapes.box())
    for _ in range(2):
        run("compare", "knot.ply", *view)
    assert "another job" in run("compare", "box.ply", *view, status=1).stderr
    assert "another job" in run("compare", "knot.ply", *view, "--cull", "back", status=1).stderr


def test_bop_tells_poses_and_sensor_depths_apart_and_keeps_its_scene(run, knot, tmp_path):
    def place(z):
        instance = {"cam_R_m2c": np.eye(3).ravel().tolist(), "cam_t_m2c": [0, 0, z], "obj_id": 1}
        write(tmp_path / "scene/scene_gt.json", json.dumps({"0": [instance]}))

    knot.rename(tmp_path / "obj_000001.ply")
    write(tmp_path / "scene/scene_camera.json", json.dumps({"0": {"cam_K": [20, 0, 8, 0, 20, 6, 0, 0, 1]}}))
    place(5)
    depth = "--size", "16x12", "--bop-object", 1, "--outputs", "depth", "--depth-format", "png"
    for _ in range(2):
        run("render", "obj_000001.ply", "--cameras", "scene/scene_camera.json", *depth, "-o", "scene")
    bop = "bop", "scene", "--models", "."
    before = tree(tmp_path / "scene")
    assert "depth/000000.png is an input" in run(*bop, "-o", "scene", "--overwrite", status=1).stderr
    assert tree(tmp_path / "scene") == before

    for _ in range(2):
        run(*bop)
    place(6)
    assert "another job" in run(*bop, status=1).stderr
    run(*bop, "--overwrite")
    Image.fromarray(np.ones((12, 16), "u2")).save(tmp_path / "scene/depth/000000.png")
    assert "another job" in run(*bop, status=1).stderr


def frame_of(value, views=(), outputs=("depth",)):
    return zw.Frame(**dict.fromkeys(outputs, np.full((*views, 30, 40), value)))


def test_a_saved_batch_replaces_a_longer_one_whole_and_nothing_else(tmp_path):
    folder = tmp_path / "saved"
    mine = {"color/0000.png": b"a photograph", "depth/0009.npy": b"a sensor's"}
    for name, content in mine.items():
        write(folder / name, content)
    frame_of(1, (5,)).save(folder)
    before = tree(folder)
    for keywords in {}, {"overwrite": False}:
        with pytest.raises(FileExistsError, match="overwrite=True"):
            frame_of(2, (2,), ["mask", "depth"]).save(folder, **keywords)
    assert tree(folder) == before
    (folder / "depth/0001.npy").chmod(0o600)
    frame_of(2, (2,)).save(folder, overwrite=True)
    assert set(tree(folder)) == {*mine, "color", "depth", "depth/0000.npy", "depth/0001.npy"}
    assert (np.load(folder / "depth/0001.npy") == 2).all()
    assert (folder / "depth/0001.npy").stat().st_mode & 0o777 == 0o600


def test_outputs_may_be_saved_to_one_folder_one_after_another(tmp_path):
    for overwrite in None, True:
        for output in "depth", "mask":
            frame_of(1, outputs=[output]).save(tmp_path, overwrite=overwrite)
        assert set(tree(tmp_path)) == {"knot.ply", "depth.npy", "mask.png"}


def test_a_save_that_fails_leaves_the_folder_as_it_was(tmp_path):
    frame_of(1, outputs=["mask", "depth"]).save(tmp_path / "saved")
    before = tree(tmp_path / "saved")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            frame_of(0, outputs=["mask", "depth"]).save(tmp_path / "saved", overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert tree(tmp_path / "saved") == before


def test_saves_to_one_folder_take_turns(tmp_path):
    folder = tmp_path / "saved"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda views: frame_of(views, (views,)).save(folder, overwrite=True), range(1, 20)))
    saved = [np.load(path) for path in folder.glob("depth/*")]
    assert np.unique(saved).tolist() == [len(saved)]


def test_a_saved_batch_and_a_commands_job_are_not_mixed(run, out, tmp_path):
    before = tree(out)
    with pytest.raises(FileExistsError, match="belongs to the job"):
        frame_of(1, (2,)).save(out, overwrite=True)
    assert tree(out) == before
    frame_of(1).save(out)
    assert set(tree(out)) == {*before, "depth.npy"}
    frame_of(1, (2,)).save(tmp_path / "saved")
    assert "--overwrite" in run(*NEW, "-o", "saved", status=1).stderr
