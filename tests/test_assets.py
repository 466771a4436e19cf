"""Which files a model may read. Every test has a mock home folder."""

import io
import pickle
import warnings

import numpy as np
import pytest
import zwrite as zw
from helpers import QUAD, corners
from PIL import Image
from test_files import FLAT, POINTS, gltf, textured_obj, write

BLUE = [0, 0, 255, 255]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "alias").symlink_to("home")
    monkeypatch.setenv("HOME", str(tmp_path / "alias"))
    return tmp_path / "home"


def blue(path, kind="png"):
    file = io.BytesIO()
    Image.new("RGB", (2, 2), "blue").save(file, kind)
    return write(path, file.getvalue())


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def load(model, **keywords):
    """Whether the model shows its blue texture, and the warnings from loading it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scene = zw.load(model, **keywords)
    return scene.render(FLAT, "albedo").albedo[4, 4].tolist() == BLUE, [str(each.message) for each in caught]


def is_refused(model, **keywords):
    shown, messages = load(model, **keywords)
    return not shown and "asset_root" in messages[0]


@pytest.mark.parametrize(
    ("folder", "reference"),
    [
        ("Downloads", "a.png"),
        ("Downloads", "./maps/deep/a.png"),
        ("Downloads", "../Downloads/a.png"),
        ("Downloads", "{}/Downloads/a.png"),
        ("", "textures/a.png"),
        (".cache/chair", "a.png"),
        (".cache/chair/models", "../images/a.png"),
        ("chair/models", "../Textures/wood/a.png"),
        ("chair/models", "../MATERIALS/a.tga"),
        ("chair/models", "{}/chair/images/a.png"),
    ],
)
def test_a_model_reads_under_its_folder_and_images_in_a_sibling(home, folder, reference):
    model = textured_obj(home / folder, reference.format(home))
    blue(model.parent / reference.format(home), reference[-3:])
    assert load(model) == (True, [])


@pytest.mark.parametrize(
    ("folder", "reference"),
    [
        ("Downloads", "../a.png"),
        ("Downloads", "../Pictures/a.png"),
        ("Downloads", "../images/a.png"),
        ("Downloads", "../Downloads2/a.png"),
        ("Downloads", "{}/Pictures/a.png"),
        ("Downloads", ".a.png"),
        ("Downloads", "maps/.private/a.png"),
        ("", ".private/a.png"),
        ("chair/models", "../a.png"),
        ("chair/models", "../photos/images/a.png"),
        ("chair/models", "../../images/a.png"),
        ("chair/models", "../images/.private/a.png"),
        ("chair/models", "../images/../photos/a.png"),
    ],
)
def test_any_other_file_is_refused_alike_whether_or_not_it_exists(home, folder, reference):
    model = textured_obj(home / folder, reference.format(home))
    missing = load(model)
    image = blue((model.parent / reference.format(home)).resolve())
    assert (is_refused(model), load(model)) == (True, missing)
    if not image.name.startswith("."):
        assert load(model, asset_root=image.parent) == (True, [])


def test_an_asset_root_shows_nothing_hidden(home):
    blue(home / ".private/a.png")
    assert is_refused(textured_obj(home / "Downloads", "../.private/a.png"), asset_root=home)


@pytest.mark.parametrize(
    ("name", "target", "reference"),
    [
        ("models/a.png", "../../Pictures/a.png", "a.png"),
        ("models/a.png", ".private/a.png", "a.png"),
        ("models/.a.png", "maps/a.png", ".a.png"),
        ("models/maps", "../../Pictures", "maps/a.png"),
        ("textures", "../Pictures", "../textures/a.png"),
        ("textures/a.png", "../../Pictures/a.png", "../textures/a.png"),
    ],
)
def test_a_link_is_no_way_out_and_tells_nothing(home, name, target, reference):
    model = textured_obj(home / "chair/models", reference)
    link(home / "chair" / name, target)
    missing = load(model)
    blue((model.parent / reference).resolve())
    assert (is_refused(model), load(model)) == (True, missing)


def test_links_among_allowed_files_are_followed(home):
    link(home / "chair/models/a.png", blue(home / "chair/images/b.png"))
    textured_obj(home / "chair/models", "a.png")
    assert load(link(home / "shortcut", "chair/models") / "a.obj") == (True, [])


@pytest.mark.parametrize("reference", ["a.png", "../images/a.png"])
def test_a_hub_cache_links_every_file_into_one_folder(home, reference):
    repository = home / ".cache/hub/chair"
    model = textured_obj(repository / "snapshots/main/models", reference)
    image = blue((model.parent / reference).resolve())
    (repository / "blobs").mkdir()
    for number, path in enumerate([model, model.with_name("m t l.mtl"), image]):
        path.rename(repository / f"blobs/{number}")
        path.symlink_to(f"../../../blobs/{number}")
    assert load(model) == (True, [])
    write(repository / "blobs/1", "newmtl two words\nmap_Kd ../../../blobs/2\n")
    assert is_refused(model)


def test_a_sibling_folder_gives_nothing_but_images(home):
    write(home / "set/images/note.png", "a private note")
    with pytest.warns(zw.ZwriteWarning, match="no PNG"):
        scene = zw.load(textured_obj(home / "set/model", "../images/note.png"))
    assert b"a private note" not in pickle.dumps(scene)

    write(home / "set/materials/a.mtl", "newmtl a\nKd 0 0 1\n")
    vertices = "".join(f"v {line}\n" for line in POINTS.splitlines())
    model = write(home / "set/model/b.obj", f"mtllib ../materials/a.mtl\n{vertices}usemtl a\nf 1 2 3 4\n")
    assert (is_refused(model), load(model, asset_root=home / "set")) == (True, (True, []))


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("../images/a.bin", "images/a.bin"),
        ("%2e%2e%2fa.bin", "a.bin"),
        ("..%5Ca.bin", "a.bin"),
        ("%2eprivate/a.bin", "model/.private/a.bin"),
    ],
)
def test_a_gltf_buffer_is_held_to_the_models_folder_however_it_is_spelt(home, uri, path):
    buffer = write(home / "set" / path, corners().astype("<f4").tobytes() + np.array(QUAD, "u1").tobytes())
    model = gltf(home, [{"mesh": 0}], uri)
    with pytest.raises(zw.ReadError, match="asset_root"):
        zw.load(model)
    assert np.array_equal(zw.load_mesh(model, asset_root=buffer.parent).vertices, corners())


def test_a_plys_texture_follows_the_same_rule(home):
    properties = "".join(f"property float {name}\n" for name in "xyzst")
    rows = "".join(f"{line} 0 0\n" for line in POINTS.splitlines())
    text = f"ply\nformat ascii 1.0\ncomment TextureFile ../images/a.png\nelement vertex 4\n{properties}"
    text += f"element face 1\nproperty list uchar int vertex_indices\nend_header\n{rows}4 0 1 2 3\n"
    for parent in home, home / "chair":
        blue(parent / "images/a.png")
    assert is_refused(write(home / "Downloads/a.ply", text))
    assert load(write(home / "chair/models/a.ply", text)) == (True, [])
