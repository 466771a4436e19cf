"""The kinds and sizes of image that a model may have as a texture."""

import numpy as np
import pytest
import zwrite as zw
from PIL import Image

RED, BLUE = [200, 10, 10], [10, 10, 200]
SQUARE = "v -1 -1 1\nv 1 -1 1\nv 1 1 1\nv -1 1 1\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl m\nf 1/1 2/2 3/3 4/4\n"


def halves(width):
    """Red on the left and blue on the right."""
    return Image.fromarray(np.repeat(np.array([[RED, BLUE]] * 16, "u1"), width // 2, axis=1))


def square(folder, statements):
    (folder / "a.mtl").write_text(f"newmtl m\n{statements}\n")
    (folder / "a.obj").write_text(f"mtllib a.mtl\n{SQUARE}")
    return zw.load(folder / "a.obj").render(zw.Camera.orthographic(64, 64, 2), ["albedo", "shading_normal", "color"])


def left_and_right(texture):
    return square(texture.parent, f"map_Kd {texture.name}").albedo[32, [16, 48], :3]


@pytest.mark.parametrize(
    ("compression", "loss"), [("raw", 0), ("packbits", 0), ("tiff_lzw", 0), ("tiff_adobe_deflate", 0), ("jpeg", 3)]
)
def test_a_texture_may_be_a_tiff(tmp_path, compression, loss):
    halves(64).save(tmp_path / "t.tif", compression=compression)
    assert np.abs(left_and_right(tmp_path / "t.tif") - np.array([RED, BLUE])).max() <= loss


def test_an_atlas_may_be_32768_wide_and_no_wider(tmp_path):
    halves(32768).save(tmp_path / "t.png")
    assert left_and_right(tmp_path / "t.png").tolist() == [RED, BLUE]
    halves(32770).save(tmp_path / "t.png")
    with pytest.warns(zw.ZwriteWarning, match="t.png is left out"):
        left_and_right(tmp_path / "t.png")


@pytest.mark.parametrize(("statement", "slope"), [("map_Bump -bm 1.000000", 1), ("bump", 1), ("map_bump -bm 0.5", 0.5)])
def test_a_bump_map_of_normals_tilts_the_surface(tmp_path, statement, slope):
    Image.new("RGB", (2, 2), (218, 128, 218)).save(tmp_path / "n.png")
    x, _, z = square(tmp_path, f"{statement} n.png").shading_normal[32, 32]
    assert abs(x / z) == pytest.approx(slope, abs=0.01)


@pytest.mark.parametrize("texel", [(201, 201, 201), (220, 180, 160)])
def test_a_bump_map_of_heights_or_colours_is_left_out_with_a_warning(tmp_path, texel):
    Image.new("RGB", (2, 2), texel).save(tmp_path / "h.png")
    with pytest.warns(zw.ZwriteWarning, match="heights"):
        assert square(tmp_path, "map_Bump h.png").shading_normal[32, 32, 0] == 0


@pytest.mark.parametrize("maps", ["map_Pr r.png\nPm 0.8", "Pr 0.6\nmap_Pm m.png", "Pr 0.9\nmap_Pr r.png\nmap_Pm m.png"])
def test_plain_roughness_and_metalness_maps_look_like_their_numbers(tmp_path, maps):
    Image.new("L", (2, 2), 153).save(tmp_path / "r.png")
    Image.new("RGB", (4, 8), (204, 204, 204)).save(tmp_path / "m.png")
    expected = square(tmp_path, "Pr 0.6\nPm 0.8").color.astype(int)
    assert np.abs(square(tmp_path, maps).color - expected).max() <= 1
    assert np.abs(square(tmp_path, "").color - expected).max() > 10
