"""Files that hold only points."""

import struct

import numpy as np
import pytest
import zwrite as zw

POSITIONS = [[-0.5, 0.25, 2.0], [0.5, -0.25, 3.0]]
COLORS = [[200, 10, 30], [0, 90, 255]]
CAMERA = zw.Camera.orthographic(8, 8, 2)
ROWS = [[*position, *color] for position, color in zip(POSITIONS, COLORS, strict=True)]
PACKED = [red << 16 | green << 8 | blue for red, green, blue in COLORS]
PCD_ROWS = np.array(
    [(*position, [7, 7], rgb) for position, rgb in zip(POSITIONS, PACKED, strict=True)],
    [("x", "<f4"), ("y", "<f8"), ("z", "<i2"), ("_", "u1", 2), ("rgb", "<u4")],
)


def lines(layout, rows=ROWS):
    return "".join(layout.format(*row) + "\n" for row in rows)


def pcd(data):
    fields = "FIELDS x y z _ rgb\nSIZE 4 8 2 1 4\nTYPE F F I U F\nCOUNT 1 1 1 2 1\n"
    return f"# .PCD v0.7\nVERSION 0.7\n{fields}WIDTH 2\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 2\nDATA {data}\n"


def text_pcd(colors):
    return pcd("ascii") + lines("{} {} {} 7 7 {}", [[*at, rgb] for at, rgb in zip(POSITIONS, colors, strict=True)])


def compressed_pcd():
    by_field = b"".join(PCD_ROWS[name].tobytes() for name in PCD_ROWS.dtype.names)
    # LZF's plainest form: runs of literal bytes, each after its length less one.
    packed = b"".join(bytes([19]) + by_field[first : first + 20] for first in (0, 20))
    return pcd("binary_compressed").encode() + struct.pack("<II", len(packed), len(by_field)) + packed


def binary_points3d():
    return struct.pack("<Q", 2) + b"".join(struct.pack("<Q3d3BdQ2I", 7, *row, 0.5, 1, 1, 0) for row in ROWS)


FILES = {
    "plain.xyz": lines("{} {} {} {} {} {}"),
    "titled.XYZ": "My scan\r\n\r\n" + lines("{};{};{};{};{};{}\r"),
    "named.xyz": "//B,G,R,Intensity,X,Y,Z\n" + lines("{5},{4},{3},8,{0},{1},{2}"),
    "intensity.xyz": lines("{} {} {} {} {} {} -1024"),
    "normals.xyz": lines("{} {} {} 0 0.6 -0.8 {} {} {}"),
    "floats.xyzrgb": lines("{} {} {} {} {} {}", np.array(ROWS) / [1, 1, 1, 255, 255, 255]),
    "leica.pts": "".join("1\n" + lines("{} {} {} 80 {} {} {}", [row]) for row in ROWS),
    "whole.pcd": text_pcd(PACKED),
    "floats.pcd": text_pcd(f"{bits:.9g}" for bits in np.array(PACKED, "u4").view("f4")),
    "binary.pcd": pcd("binary").encode() + PCD_ROWS.tobytes(),
    "compressed.pcd": compressed_pcd(),
    "points3D.txt": "# 3D point list\n" + lines("7 {} {} {} {} {} {} 0.4 1 0 2 5"),
    "points3D.bin": binary_points3d(),
}


def load(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return zw.load(folder / name)


def check(scene):
    assert scene.objects[0].mesh.vertices.tolist() == POSITIONS
    frame = scene.render(CAMERA, ["triangle_id", "albedo"])
    assert [frame.albedo[frame.triangle_id == point][0, :3].tolist() for point in (0, 1)] == COLORS


@pytest.mark.parametrize("name", FILES)
def test_every_point_file_gives_the_same_cloud(tmp_path, name):
    check(load(tmp_path, name, FILES[name]))


def test_a_compressed_pcd_may_copy_what_it_has_just_written(tmp_path):
    # Eight of the point (1, 2, 3), as liblzf packs them.
    packed = bytes.fromhex("040000803f00e01403010040e015030040201fe00f03014040")
    header = b"FIELDS x y z\nPOINTS 8\nDATA binary_compressed\n" + struct.pack("<II", len(packed), 96)
    assert load(tmp_path, "a.pcd", header + packed).objects[0].mesh.vertices.tolist() == [[1, 2, 3]] * 8


def test_gaussian_splats_have_their_own_colours_and_a_warning(tmp_path):
    properties = "".join(
        f"property float {name}\n" for name in ["x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity"]
    )
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex 2\n{properties}end_header\n"
    rows = np.c_[POSITIONS, (np.array(COLORS) / 255 - 0.5) * 2 * np.sqrt(np.pi), [9, 9]]
    with pytest.warns(zw.ZwriteWarning, match="Gaussian splats"):
        check(load(tmp_path, "splats.ply", header.encode() + rows.astype("<f4").tobytes()))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.xyz", "1,5 2,5 3,5\n", "line 1: .*decimal commas"),
        ("a.xyz", "1 2 3\n4 5\n6 7 8\n", "line 2: the line ends"),
        ("a.xyz", lines("{} {} {} {} {} {} 80"), "could be the colour"),
        ("a.pts", "3\n" + lines("{} {} {}"), "promises 3 points but holds 2"),
        ("a.pcd", FILES["binary.pcd"][:-1], "truncated"),
        ("a.pcd", FILES["compressed.pcd"][:-1], "truncated"),
        ("points3D.bin", FILES["points3D.bin"][:-1], "truncated"),
    ],
)
def test_a_point_file_that_is_ambiguous_or_broken_is_refused(tmp_path, name, content, words):
    with pytest.raises(zw.ReadError, match=words):
        load(tmp_path, name, content)


def test_colmaps_text_and_binary_points_agree(data):
    text, binary = (
        zw.load_mesh(data / f"cameras/colmap-crane-mast-{kind}/points3D.{extension}").vertices
        for kind, extension in [("text", "txt"), ("binary", "bin")]
    )
    assert len(text) == 2122
    assert np.array_equal(np.unique(text, axis=0), np.unique(binary, axis=0))


def write_las(path, point_format, colors, count=120_000):
    laspy = pytest.importorskip("laspy")
    header = laspy.LasHeader(point_format=point_format, version="1.2" if point_format < 4 else "1.4")
    header.add_extra_dim(laspy.ExtraBytesParams("label", "u2"))
    header.offsets, header.scales = [500_000, 5_000_000, 100], [0.001, 0.001, 0.01]
    points = laspy.LasData(header)
    points.xyz = np.random.default_rng(point_format).uniform(0, 900, (count, 3)) + header.offsets
    if colors is not None:
        points.red, points.green, points.blue = np.tile(colors, (count, 1)).T
    points.write(path)
    return laspy.read(path).xyz


@pytest.mark.parametrize("extension", ["las", "LAZ"])
@pytest.mark.parametrize("point_format", range(11))
def test_las_and_laz_keep_map_coordinates_exactly(tmp_path, extension, point_format):
    expected = write_las(tmp_path / f"a.{extension}", point_format, None)
    assert np.array_equal(zw.load_mesh(tmp_path / f"a.{extension}").vertices, expected)


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
@pytest.mark.parametrize("point_format", [2, 8])
@pytest.mark.parametrize("step", [1, 256, 257])
def test_las_colours_may_have_eight_bits_or_sixteen(tmp_path, name, point_format, step):
    (point,) = write_las(tmp_path / name, point_format, np.array([255, 128, 3]) * step, count=1)
    camera = zw.Camera.orthographic(1, 1, cam_to_world=zw.look_at(point - [0, 0, 1], point))
    assert zw.load(tmp_path / name).render(camera, "albedo").albedo[0, 0, :3].tolist() == [255, 128, 3]


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_a_las_file_that_is_cut_short_says_so(tmp_path, name):
    write_las(tmp_path / name, 6, None)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-5000])
    with pytest.raises(zw.ReadError, match="truncated"):
        zw.load(tmp_path / name)
