"""Single files: how they replace others, and that other people's readers open them."""

import os
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pytest
import shapes
import tifffile
import zwrite as zw
from helpers import files
from PIL import Image, ImageSequence

SAVERS = {
    "frame": zw.Frame(depth=np.ones((3, 4))).save,
    "color": zw.Framebuffer(4, 3).save_color,
    "depth": zw.Framebuffer(4, 3).save_depth,
}


@pytest.fixture(params=SAVERS)
def save(request):
    """Each of the calls that save a file. Its PNG is 4 pixels by 3."""
    return SAVERS[request.param]


def is_saved(path):
    with Image.open(path) as image:
        return image.size == (4, 3)


def test_overwrite_false_refuses_a_file_and_a_dangling_link(save, tmp_path):
    (tmp_path / "mine.png").write_text("mine")
    (tmp_path / "link.png").symlink_to("gone.png")
    for name in "mine.png", "link.png":
        with pytest.raises(FileExistsError, match=name):
            save(tmp_path / name, overwrite=False)
    assert files(tmp_path) == {"mine.png": b"mine"}
    save(tmp_path / "new.png", overwrite=False)
    assert is_saved(tmp_path / "new.png")


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o750])
def test_a_file_is_replaced_by_default_and_keeps_its_mode(save, tmp_path, monkeypatch, mode):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / f"{'long' * 62}.png"
    path.write_text("old")
    usual = path.stat().st_mode
    path.chmod(mode)
    save(path.name)
    save("new.png")
    assert (is_saved(path), stat.S_IMODE(path.stat().st_mode), os.stat("new.png").st_mode) == (True, mode, usual)


def test_a_link_is_written_through(save, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "old").write_text("old")
    for target in "old", "new":
        link = tmp_path / f"links/{target}.png"
        link.symlink_to(f"../{target}")
        save(link)
        assert (link.is_symlink(), is_saved(tmp_path / target)) == (True, True)


def test_a_pipe_takes_the_bytes(save, tmp_path):
    pipe = tmp_path / "pipe.png"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(pipe)
        assert (reader.read(4), pipe.is_fifo()) == (b"\x89PNG", True)


def test_a_read_only_file_is_refused(save):
    user = os.geteuid()
    # Root may write to any file, so it acts as nobody, who cannot enter pytest's own folders.
    os.seteuid(user or 65534)
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kept.png")
            save(path)
            path.write_text("kept")
            path.chmod(0o444)
            with pytest.raises(PermissionError):
                save(path)
            assert files(path.parent) == {"kept.png": b"kept"}
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("overwrite", [True, False])
def test_threads_that_save_to_one_path_leave_one_whole_file(tmp_path, overwrite):
    def save(value):
        try:
            zw.Frame(depth=np.full((300, 400), value)).save(tmp_path / "a.npy", overwrite=overwrite)
        except FileExistsError:
            return None
        return value

    with ThreadPoolExecutor(8) as pool:
        winners = set(pool.map(save, range(64))) - {None}
    [value] = np.unique(np.load(tmp_path / "a.npy"))
    assert (len(winners), value in winners, os.listdir(tmp_path)) == (64 if overwrite else 1, True, ["a.npy"])


def pillow(path):
    with Image.open(path) as image:
        return np.asarray(image)


def opencv(path):
    image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return image if image.ndim == 2 else image[..., [2, 1, 0, 3][: image.shape[2]]]


def openexr(path):
    return OpenEXR.File(str(path)).channels()["Y"].pixels.copy()


def on_white(color):
    return 255 - (255 - color[..., :3].astype(float)) * color[..., 3:] / 255


@pytest.fixture(scope="module", params=[(1, 1), (1, 300), (129, 1), (333, 251), (1283, 961)], ids=str)
def frame(request):
    scene = shapes.scene_of(zw.Mesh(*shapes.knot(200, 24)), zw.Mesh(*shapes.sphere(0.3, 12)))
    camera = zw.Camera.perspective(*request.param, cam_to_world=zw.look_at([0, 1, 3], [0, 0, 0]))
    return scene.render(camera, ["depth", "mask", "color", "normal", "object_id", "triangle_id"])


@pytest.mark.parametrize(
    ("output", "extension", "readers"),
    [
        *((output, "npy", [np.load]) for output in ["depth", "mask", "color", "normal", "object_id", "triangle_id"]),
        ("color", "png", [pillow, opencv]),
        ("color", "tga", [pillow]),
        ("mask", "png", [pillow, opencv]),
        ("depth", "png", [pillow, opencv]),
        ("depth", "tiff", [pillow, opencv, tifffile.imread]),
        ("depth", "pfm", [pillow, opencv]),
        ("depth", "exr", [openexr]),
    ],
)
def test_readers_get_the_same_numbers_and_have_no_complaint(frame, tmp_path, capfd, output, extension, readers):
    path = tmp_path / f"image.{extension}"
    frame.save(path, output)
    in_png = {"depth": np.round(frame.depth.astype(float) * 1000).astype("u2"), "mask": frame.mask * np.uint8(255)}
    expected = in_png[output] if extension == "png" and output in in_png else getattr(frame, output)
    for read in readers:
        np.testing.assert_array_equal(read(path), expected, strict=True)
    assert capfd.readouterr() == ("", "")


def test_a_jpeg_is_the_picture_over_white(frame, tmp_path):
    frame.save(tmp_path / "image.jpg")
    for read in pillow, opencv:
        assert np.abs(read(tmp_path / "image.jpg") - on_white(frame.color)).mean() < 2


@pytest.mark.parametrize("views", [1, 3])
@pytest.mark.parametrize("kind", ["png", "gif"])
def test_an_animation_has_each_view_for_its_time(run, knot, tmp_path, kind, views):
    run("render", knot, "--orbit", views, "--size", "333x251", "--outputs", "color", "--animate", kind, "--fps", 20)
    path = tmp_path / f"zwrite-out/color.{kind}"
    stills = np.stack([pillow(still) for still in sorted(tmp_path.glob("zwrite-out/color/*"))])
    with Image.open(path) as animation:
        shown = [
            (np.asarray(each.convert("RGBA")), each.info["duration"]) for each in ImageSequence.Iterator(animation)
        ]
    assert [duration for _, duration in shown] == [50] * views
    by_opencv = [cv2.cvtColor(each, cv2.COLOR_BGRA2RGBA) for each in cv2.imreadanimation(str(path))[1].frames]
    for pictures in np.stack([picture for picture, _ in shown]), np.stack(by_opencv):
        if kind == "png":
            assert np.array_equal(pictures, stills)
        else:
            assert np.abs(on_white(pictures) - on_white(stills)).mean() < 1
