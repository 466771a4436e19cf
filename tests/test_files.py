"""Mesh and camera files, as people really save them."""

import base64
import codecs
import gzip
import json
import struct

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import QUAD, corners, to_srgb
from PIL import Image

FLAT = zw.Camera.orthographic(8, 8, 2)
POINTS = "".join(f"{x} {y} {z}\n" for x, y, z in corners())
PLY_HEADER = (
    "ply\nformat {} 1.0\ncomment é\nelement vertex 4\n{}element face 1\nproperty list {} vertex_indices\nend_header\n"
)
XYZ = "property {0} x\nproperty {0} y\nproperty {0} z\n"
FACET = "facet normal 0 0 1\nouter loop\n{}endloop\nendfacet\n"
MESHES = {
    "a.obj": "# é\n" + "".join(f"v {line}\n" for line in POINTS.splitlines()) + "g side\nf 1 -3 3 4\n",
    "a.ply": PLY_HEADER.format("ascii", XYZ.format("float"), "uchar int") + POINTS + "4 0 1 2 3\n",
    "a.off": "OFF\n# é\n4 1 0\n" + POINTS + "4 0 1 2 3\n",
    "a.stl": "".join(
        "solid é\n" + FACET.format("".join(f"vertex {x} {y} {z}\n" for x, y, z in corners()[face])) + "endsolid é\n"
        for face in ([0, 1, 2], [0, 2, 3])
    ),
}
POSE = shapes.pose([1, 2, 3], [0, np.pi / 2, 0])
HALF = 0.5**0.5
NERF = {
    "fl_x": 50,
    "w": 40,
    "h": 30,
    "frames": [{"file_path": "./é/a b", "transform_matrix": (POSE * [1, -1, -1, 1]).tolist()}],
}
CAMERAS = {
    "colmap": {
        "cameras.txt": "# é\n7 SIMPLE_PINHOLE 40 30 50 20 15\n",
        "images.txt": f"3 {HALF} 0 {-HALF} 0 3 -2 -1 7 a b.jpg\n\n9 {HALF} 0 {-HALF} 0 3 -2 -1 7 c.jpg\n1 2 -1\n",
    },
    "nerf": {"transforms.json": json.dumps(NERF, indent=1, ensure_ascii=False)},
    "matrices": {"0.txt": "".join(" ".join(map(str, row)) + "\n" for row in POSE)},
    "tum": {"poses.csv": f"# é\n1.5 1 2 3 0 {HALF} 0 {HALF}\n"},
}
SAVED = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16be"),
    "latin-1": lambda text: text.encode("latin-1"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "untidy": lambda text: text.replace("\n", " \t\n\n  ").rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def triangles(path):
    mesh = zw.load_mesh(path)
    return mesh.vertices[mesh.faces]


@pytest.mark.parametrize("how", [*SAVED, "tabs"])
@pytest.mark.parametrize("name", MESHES)
def test_a_text_mesh_reads_the_same_however_it_was_saved(tmp_path, name, how):
    content = SAVED.get(how, lambda text: text.replace(" ", "\t"))(MESHES[name])
    path = write(tmp_path / f"Modèle {name.upper()}{'.gz' * (how == 'gzip')}", content)
    assert np.array_equal(triangles(path), corners()[[[0, 1, 2], [0, 2, 3]]])


@pytest.mark.parametrize("how", [*SAVED, "commas"])
@pytest.mark.parametrize("kind", CAMERAS)
def test_a_camera_file_reads_the_same_however_it_was_saved(tmp_path, kind, how):
    for name, text in CAMERAS[kind].items():
        with_commas = text if kind == "nerf" else text.replace(" ", ", ").replace("a, b", "a b")
        path = write(tmp_path / name, SAVED[how](text) if how in SAVED else with_commas)
    camera = zw.read_cameras(path if kind == "tum" else tmp_path, size=(40, 30), intrinsics=(50, 50, 19.5, 14.5))[0]
    assert np.allclose(camera.cam_to_world, POSE)
    assert np.array_equal(camera.K, [[50, 0, 19.5], [0, 50, 14.5], [0, 0, 1]])
    assert camera.name == {"matrices": "0", "tum": "1.5"}.get(kind, "a b")


@pytest.mark.parametrize(("order", "encoding"), [("<", "binary_little_endian"), (">", "binary_big_endian")])
def test_binary_ply_has_any_types_and_keeps_doubles(tmp_path, order, encoding):
    vertices, extra = (
        corners() + 5e6 + 1e-3,
        "property short junk\nproperty uchar red\nproperty uchar green\nproperty uchar blue\n",
    )
    rows = b"".join(struct.pack(order + "3dh3B", *vertex, -7, 10, 128, 250) for vertex in vertices)
    header = PLY_HEADER.format(encoding, XYZ.format("double") + extra, "int ushort")
    scene = zw.load(write(tmp_path / "a.ply", header.encode() + rows + struct.pack(order + "i4H", 4, 0, 1, 2, 3)))
    assert np.array_equal(scene.objects[0].mesh.vertices, vertices)
    assert list(scene.render(zw.orbit(scene, 1, 9, 9)[0], "albedo").albedo[4, 4]) == [10, 128, 250, 255]


def test_binary_stl_may_start_with_solid(tmp_path):
    facet = struct.pack("<12fH", 0, 0, 1, *corners()[:3].flat, 0)
    assert np.array_equal(
        triangles(write(tmp_path / "a.stl", b"solid x".ljust(80) + b"\1\0\0\0" + facet))[0], corners()[:3]
    )


def test_a_concave_polygon_keeps_its_area_and_winding(tmp_path):
    outline = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    cut = triangles(
        write(tmp_path / "u.obj", "".join(f"v {x} {y} 0\n" for x, y in outline) + "f 1 2 3 4 \\\n 5 6 7 8\n")
    )
    areas = np.cross(cut[:, 1] - cut[:, 0], cut[:, 2] - cut[:, 0])[:, 2] / 2
    assert (areas.sum(), areas.min() > 0) == (7, True)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.obj", "v 0 0 0\nv 1,5 0 0\n", r"a.obj, line 2: .*decimal points"),
        ("a.obj", "v 0 0 0\r\nf 1 1 2\r\n", "line 2: a face refers to vertex 2"),
        ("a.obj", MESHES["a.obj"][:-8], "truncated"),
        ("a.ply", MESHES["a.ply"][:-4], "truncated"),
        ("a.ply", MESHES["a.ply"].replace("vertex 4", "vertex 4000000000"), "more than the file can hold"),
        ("a.ply", MESHES["a.ply"].replace("2 3\n", "2 9\n"), "vertex 9"),
        ("a.stl", MESHES["a.stl"][:-20], "truncated"),
        ("a.stl", bytes(80) + b"\2\0\0\0" + bytes(50), "promises 2 triangles but holds 1"),
        ("a.off", MESHES["a.off"][:-4], "truncated"),
        ("a.obj.gz", gzip.compress(MESHES["a.obj"].encode())[:-9], "truncated"),
        ("a.glb", b"glTF\2\0\0\0\xff\0\0\0", "truncated"),
        ("a.gltf", '{"nodes": [{"children": [1]}, {"children": [0]}]}', "cycle"),
        ("a.fbx", "x", "no format that can be read"),
        ("a.ply", "", "empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, words):
    with pytest.raises(zw.ReadError, match=words):
        zw.load(write(tmp_path / name, content))


def textured_obj(folder, reference):
    write(folder / "m t l.mtl", f"newmtl  two words \nKd 0.5 0 0\nmap_Kd -bm 1 -s 1 1 1 {reference}\n")
    vertices = "".join(f"v {line}\n" for line in POINTS.splitlines())
    return write(
        folder / "a.obj",
        f"mtllib m t l.mtl\n{vertices}vt 0 1\nvt 1 1\nvt 1 0\nvt 0 0\nusemtl two words\nf 1/1 2/2 3/3 4/4",
    )


def test_a_texture_is_found_under_a_windows_path_and_lies_upright(tmp_path):
    image = np.random.default_rng(1).integers(0, 256, (8, 8, 3), "u1")
    (tmp_path / "Textures").mkdir()
    Image.fromarray(image).save(tmp_path / "Textures/é 1.PNG")
    scene = zw.load(textured_obj(tmp_path / "model", "..\\textures\\é 1.png"))
    assert np.array_equal(scene.render(FLAT, "albedo").albedo[..., :3], image)


@pytest.mark.parametrize(
    "reference", ["gone.png", "../../secret.png", "link.png", "{}/secret.png", "http://localhost/x.png"]
)
def test_a_texture_that_is_missing_or_out_of_bounds_is_a_warning(tmp_path, reference):
    Image.new("RGB", (2, 2), (0, 0, 255)).save(tmp_path / "secret.png")
    path = textured_obj(tmp_path / "set/model", reference.format(tmp_path))
    (path.parent / "link.png").symlink_to(tmp_path / "secret.png")
    with pytest.warns(zw.ZwriteWarning, match=reference.split("/")[-1]):
        scene = zw.load(path)
    assert list(scene.render(FLAT, "albedo").albedo[4, 4]) == [round(float(to_srgb(0.5))), 0, 0, 255]
    if "secret" in reference or "link" in reference:
        assert list(zw.load(path, asset_root=tmp_path).render(FLAT, "albedo").albedo[4, 4]) == [0, 0, 255, 255]


def test_a_texture_is_decoded_only_for_an_output_that_needs_it(tmp_path):
    write(tmp_path / "broken.png", "not a picture")
    scene = zw.load(textured_obj(tmp_path, "broken.png"))
    scene.render(FLAT, ["depth", "normal"])
    with pytest.warns(zw.ZwriteWarning, match="broken.png"):
        scene.render(FLAT, "color")


def gltf(folder, nodes, uri=None, mode=4, **more):
    data = corners(z=0).astype("<f4").tobytes() + np.array(QUAD, "u1").tobytes()
    write(folder / "outside.bin", data)
    content = {
        "asset": {"version": "2.0"},
        "nodes": nodes,
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0}, "mode": mode} | ({"indices": 1} if mode == 4 else {})]}
        ],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 0, "byteOffset": 48, "componentType": 5121, "count": 6, "type": "SCALAR"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 54}],
        "buffers": [
            {"byteLength": 54, "uri": uri or "data:application/octet-stream;base64," + base64.b64encode(data).decode()}
        ],
    }
    return write(folder / "set/model/a.gltf", json.dumps(content | more))


def test_gltf_has_an_object_for_each_node_with_a_mesh_in_its_scene(tmp_path):
    nodes = [
        {"children": [2, 1], "translation": [0, 0, 5]},
        {"mesh": 0, "name": "é"},
        {"mesh": 0, "scale": [2, 2, 0]},
        {"mesh": 0},
    ]
    scene = zw.load(gltf(tmp_path, nodes, scenes=[{"nodes": [0]}]))
    assert [(thing.id, thing.name) for thing in scene.objects] == [(1, "é"), (2, "")]
    assert scene.bounds.tolist() == [[-2, -2, 5], [2, 2, 5]]


@pytest.mark.parametrize(("mode", "faces"), [(5, [[0, 1, 2], [1, 3, 2]]), (6, [[1, 2, 0], [2, 3, 0]])])
def test_gltf_strips_and_fans(tmp_path, mode, faces):
    assert zw.load_mesh(gltf(tmp_path, [{"mesh": 0}], mode=mode)).faces.tolist() == faces


@pytest.mark.parametrize(
    ("uri", "words"), [("../../outside.bin", "asset_root"), ("https://localhost/a.bin", "URL"), (".", "regular")]
)
def test_a_gltf_buffer_must_be_a_regular_file_near_the_model(tmp_path, uri, words):
    with pytest.raises(zw.ReadError, match=words):
        zw.load(gltf(tmp_path, [{"mesh": 0}], uri))


def test_what_a_camera_file_does_not_say_is_asked_for(tmp_path):
    moved = shapes.pose([0, 0, 1], [np.pi, 0, 0])
    path = write(tmp_path / "transforms.json", json.dumps(NERF | {"applied_transform": moved[:3].tolist()}))
    with pytest.raises(zw.ReadError, match="`world` to original"):
        zw.read_cameras(path)
    assert np.allclose(zw.read_cameras(path, world="transformed")[0].cam_to_world, POSE)
    assert np.allclose(moved @ zw.read_cameras(path, world="original")[0].cam_to_world, POSE)

    write(path, json.dumps({"camera_angle_x": np.pi / 2, "frames": NERF["frames"]}))
    with pytest.raises(zw.ReadError, match="the option `size`"):
        zw.read_cameras(path)
    Image.new("L", (20, 10)).save(write(tmp_path / "é/a b.png", ""))
    assert np.allclose(zw.read_cameras(path, scale=0.5)[0].K, [[5, 0, 4.5], [0, 5, 2], [0, 0, 1]])
    with pytest.raises(zw.ReadError, match="`intrinsics`"):
        zw.read_cameras(write(tmp_path / "tum.txt", CAMERAS["tum"]["poses.csv"]))


def test_lost_frames_are_reported_and_views_can_be_picked(tmp_path):
    for number in 2, 10, 11, 30:
        write(tmp_path / f"{number}.txt", "-inf " * 16 if number == 11 else CAMERAS["matrices"]["0.txt"])
    for views, names in (None, ["2", "10", "30"]), (["30", 2], ["2", "30"]), ("1:", ["10", "30"]):
        with pytest.warns(zw.ZwriteWarning, match="1 lost frames.*11"):
            cameras = zw.read_cameras(tmp_path, size=(4, 3), intrinsics=np.eye(3), views=views)
        assert [camera.name for camera in cameras] == names


def test_an_obj_face_of_two_corners_draws_nothing(tmp_path):
    path = write(tmp_path / "a.obj", MESHES["a.obj"].replace("g side", "f 1 2"))
    assert np.array_equal(triangles(path), corners()[[[0, 1, 2], [0, 2, 3]]])


def test_the_longest_tail_of_another_machines_path_is_found(tmp_path):
    for name, color in ("wood.png", "red"), ("maps/wood.png", "blue"):
        Image.new("RGB", (1, 1), color).save(write(tmp_path / name, ""))
    write(tmp_path / "a.mtl", "newmtl m\nmap_Kd C:\\work\\chair\\maps\\wood.png\n")
    faces = MESHES["a.obj"].replace("f 1 -3 3 4", "vt 0 0\nf 1/1 2/1 3/1 4/1")
    scene = zw.load(write(tmp_path / "a.obj", "mtllib a.mtl\nusemtl m\n" + faces))
    assert scene.render(FLAT, "albedo").albedo[4, 4].tolist() == [0, 0, 255, 255]


def test_a_misspelt_declaration_in_a_ply_header_is_an_error(tmp_path):
    header = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
    faces = "element\u00a0face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 2\n1 0 2\n1 1 2\n3 0 1 2\n"
    (tmp_path / "a.ply").write_text(header + faces, "utf-8")
    with pytest.raises(zw.ReadError, match=r"line 7.*no PLY keyword"):
        zw.load(tmp_path / "a.ply")


def test_binary_ply_may_turn_from_triangles_to_polygons(tmp_path):
    header = b"ply\nformat binary_little_endian 1.0\nelement vertex 4\nproperty float x\nproperty float y\n"
    header += b"property float z\nelement face 3\nproperty list uchar int vertex_indices\nend_header\n"
    vertices = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], "<f4").tobytes()
    faces = [bytes([len(face)]) + np.array(face, "<i4").tobytes() for face in ([2, 1, 0], [0, 1, 2, 3], [3, 2, 1])]
    (tmp_path / "a.ply").write_bytes(header + vertices + b"".join(faces))
    assert zw.load_mesh(tmp_path / "a.ply").faces.tolist() == [[2, 1, 0], [0, 1, 2], [0, 2, 3], [3, 2, 1]]


def accessors_gltf(folder, indices=(0, 1, 2, 0, 2, 3), kind="<u2", view=(), **positions):
    """A quad whose positions lie between other numbers, at an offset in a view that has one too."""
    rows = np.hstack([np.full((4, 1), 9), corners(), np.full((4, 1), 9)]).astype("<f4")
    data = bytes(8) + rows.tobytes() + np.array(indices, kind).tobytes()
    index_type = {"u1": 5121, "<u2": 5123, "<u4": 5125, "<i2": 5122}[kind]
    return gltf(
        folder,
        [{"mesh": 0}],
        accessors=[
            {"bufferView": 0, "byteOffset": 4, "componentType": 5126, "count": 4, "type": "VEC3"} | positions,
            {"bufferView": 1, "componentType": index_type, "count": len(indices), "type": "SCALAR"},
        ],
        bufferViews=[
            {"buffer": 0, "byteOffset": 8, "byteLength": 76, "byteStride": 20} | dict(view),
            {"buffer": 0, "byteOffset": 88, "byteLength": len(data) - 88},
            {"buffer": 0, "byteOffset": 12, "byteLength": 12},
        ],
        buffers=[{"byteLength": len(data), "uri": "data:;base64," + base64.b64encode(data).decode()}],
    )


@pytest.mark.parametrize("kind", ["u1", "<u2", "<u4"])
def test_gltf_accessors_have_offsets_strides_and_any_index_type(tmp_path, kind):
    assert np.array_equal(triangles(accessors_gltf(tmp_path, kind=kind)), corners()[[[0, 1, 2], [0, 2, 3]]])


def test_a_sparse_gltf_accessor_replaces_elements(tmp_path):
    vertex_2 = {"bufferView": 1, "byteOffset": 4, "componentType": 5123}
    path = accessors_gltf(tmp_path, sparse={"count": 1, "indices": vertex_2, "values": {"bufferView": 2}})
    assert np.array_equal(zw.load_mesh(path).vertices, corners()[[0, 1, 0, 3]])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"view": {"byteLength": 75}}, "past the end of its buffer view"),
        ({"view": {"byteLength": 200}}, "past the end of its buffer,"),
        ({"view": {"byteStride": 8}}, "wider than their stride"),
        ({"type": "VEC2"}, "VEC2"),
        ({"indices": (0, 1, 4)}, "vertex 4, but there are only 4"),
        ({"indices": (0, 1, 2, 3)}, "4 corners"),
        ({"kind": "<i2"}, "unsigned integers"),
    ],
)
def test_an_unsound_gltf_accessor_is_refused_with_its_cause(tmp_path, change, words):
    with pytest.raises(zw.ReadError, match=words):
        zw.load(accessors_gltf(tmp_path, **change))


def test_an_object_is_named_after_its_file_in_any_case(tmp_path):
    path = write(tmp_path / "Chair.v2.OBJ.GZ", SAVED["gzip"](MESHES["a.obj"]))
    assert zw.load(path).objects[0].name == "Chair.v2"


def albedo_with_mtl(folder, content):
    write(folder / "a.mtl", content)
    path = write(folder / "a.obj", "mtllib a.mtl\nusemtl red\n" + MESHES["a.obj"])
    return zw.load(path).render(FLAT, "albedo").albedo[4, 4].tolist()


@pytest.mark.parametrize("how", SAVED)
def test_a_material_reads_the_same_however_it_was_saved(tmp_path, how):
    assert albedo_with_mtl(tmp_path, SAVED[how]("# é\nnewmtl red\nKd 1 0 0.0 # red, bright\n")) == [255, 0, 0, 255]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "material red is in no material library"),
        ("newmtl Red\nKd 1 0 0\n", "material red is in no material library"),
        ("newmtl red\nKd 1 0,5 0\n", "colour of the material red is left out: use decimal points"),
        ("newmtl red\nd 0,5\n", "opacity of the material red is left out: use decimal points"),
    ],
)
def test_what_a_material_loses_is_a_warning(tmp_path, content, words):
    plain = albedo_with_mtl(tmp_path, "newmtl red\n")
    with pytest.warns(zw.ZwriteWarning, match=words):
        assert albedo_with_mtl(tmp_path, content) == plain


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("images.txt", "3 1 0 0 0 0,5 0 7,25 7 a.jpg\n\n", "line 1: .*decimal commas"),
        ("cameras.txt", "7 SIMPLE_PINHOLE 40 30 50 20 15\n7 SIMPLE_PINHOLE 40 30 60 20 15\n", "line 2: two different"),
    ],
)
def test_an_ambiguous_colmap_file_is_refused(tmp_path, name, content, words):
    for file, text in (CAMERAS["colmap"] | {name: content}).items():
        write(tmp_path / file, text)
    with pytest.raises(zw.ReadError, match=words):
        zw.read_cameras(tmp_path)


def test_colmap_may_repeat_a_camera_and_have_bare_commas(tmp_path):
    write(tmp_path / "cameras.txt", CAMERAS["colmap"]["cameras.txt"] * 2)
    write(tmp_path / "images.txt", "3,1,0,0,0,0,5,1,7,2 2.jpg\n\n")
    [camera] = zw.read_cameras(tmp_path)
    assert (camera.name, camera.cam_to_world[:3, 3].tolist()) == ("2 2", [0, -5, -1])


def test_bop_keys_may_have_leading_zeros_and_bad_json_is_quoted(tmp_path):
    entry = {"cam_K": [50, 0, 20, 0, 50, 15, 0, 0, 1], "cam_R_w2c": [1, 0, 0, 0, 1, 0, 0, 0, 1], "cam_t_w2c": [0, 0, 4]}
    path = write(tmp_path / "scene_camera.json", json.dumps({"000012": entry, "3": entry}))
    cameras = zw.read_cameras(path, size=(40, 30))
    assert [(camera.name, camera.cam_to_world[2, 3]) for camera in cameras] == [("000003", -4), ("000012", -4)]
    for content, words in ('{"3": None}', 'JSON at "None'), ("", "empty"):
        with pytest.raises(zw.ReadError, match=words):
            zw.read_cameras(write(path, content), size=(40, 30))
