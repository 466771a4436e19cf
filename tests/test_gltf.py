"""What glTF's nodes, primitives, samplers and cameras say is applied."""

import base64
import io
import json
import pickle

import numpy as np
import pytest
import trimesh
import zwrite as zw
from helpers import QUAD, QUAD_UVS, corners
from PIL import Image
from shapes import scene_of

FLAT = zw.Camera.orthographic(32, 32, 2)
NEAREST = 9728


def data_uri(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def image(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, "u1")).save(file, "png")
    return {"uri": data_uri(file.getvalue())}


@pytest.fixture
def gltf(tmp_path):
    """Writes a file of one mesh. Each primitive has arrays for its indices and attributes."""

    def write(*primitives, nodes=({"mesh": 0},), **more):
        data, views, accessors = bytearray(), [], []

        def accessor(values, kind):
            array = np.asarray(values, kind)
            views.append({"buffer": 0, "byteOffset": len(data), "byteLength": array.nbytes})
            data.extend(array.tobytes())
            shape = "SCALAR" if array.ndim == 1 else f"VEC{array.shape[1]}"
            number = {"<f4": 5126, "<u4": 5125}[kind]
            accessors.append(
                {"bufferView": len(views) - 1, "componentType": number, "count": len(array), "type": shape}
            )
            return len(views) - 1

        def entry(given):
            attributes = {name: accessor(values, "<f4") for name, values in given.items() if name.isupper()}
            others = {name: value for name, value in given.items() if not name.isupper()}
            return others | {"attributes": attributes, "indices": accessor(np.ravel(given["indices"]), "<u4")}

        content = {"asset": {"version": "2.0"}, "meshes": [{"primitives": [entry(given) for given in primitives]}]}
        content |= {"accessors": accessors, "bufferViews": views, "nodes": nodes}
        content["buffers"] = [{"byteLength": len(data), "uri": data_uri(data)}]
        children = {child for node in nodes for child in node.get("children", [])}
        content["scenes"] = [{"nodes": [i for i in range(len(nodes)) if i not in children]}]
        (tmp_path / "a.gltf").write_text(json.dumps(content | more))
        return tmp_path / "a.gltf"

    return write


def quad(**more):
    return {"POSITION": corners(), "indices": QUAD} | more


def test_a_hidden_node_hides_its_children_and_keeps_their_ids(gltf):
    hidden = {"children": [1], "extensions": {"KHR_node_visibility": {"visible": False}}}
    nodes = [hidden, {"mesh": 0, "translation": [0, 0, -1]}, {"mesh": 0}]
    required = dict.fromkeys(["extensionsUsed", "extensionsRequired"], ("KHR_node_visibility",))
    scene = zw.load(gltf(quad(), nodes=nodes, **required))
    assert [(thing.id, thing.visible) for thing in scene.objects] == [(1, False), (2, True)]
    assert (scene.render(FLAT).depth == 2).all()


def test_listed_points_are_drawn_beside_their_nodes_triangles(gltf):
    points = {"POSITION": [[-0.5, 0, 1], [0.5, 0, 1]], "COLOR_0": [[1, 0, 0], [0, 1, 0]], "indices": [1], "mode": 0}
    scene = zw.load(gltf(quad(), points, nodes=[{"mesh": 0}, {"mesh": 0, "translation": [9, 0, 0]}]))
    frame = scene.render(FLAT, ["depth", "object_id", "albedo"])
    assert [thing.id for thing in scene.objects] == [1, 2, 1, 2]
    assert np.argwhere(frame.depth == 1).tolist() == [[15, 23], [15, 24], [16, 23], [16, 24]]
    assert (frame.object_id == 1).all()
    assert frame.albedo[15, 23].tolist() == [0, 255, 0, 255]


@pytest.mark.parametrize("beside", [[], [quad(POSITION=corners(5), NORMAL=[[0, 0, -1]] * 4)]])
def test_a_primitive_with_no_normals_is_flat(gltf, beside):
    ridge = corners() + np.array([0, 0.3, 0, 0.3])[:, None] * [0, 0, 1]
    frame = zw.load(gltf(quad(POSITION=ridge), *beside)).render(FLAT, ["normal", "shading_normal"])
    assert np.allclose(frame.shading_normal, frame.normal, atol=1e-3)


def textured(gltf, pixels, sampler, uv_set=0, **attributes):
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "texCoord": uv_set}}}
    more = {"images": [image(pixels)], "samplers": [sampler], "textures": [{"source": 0, "sampler": 0}]}
    return zw.load(gltf(quad(material=0, **attributes), materials=[material], **more))


def test_nearest_filters_never_mix_texels_even_after_a_pickle(gltf):
    labels = np.random.default_rng(0).integers(2, size=(256, 256, 1)) * [255, -255, 0] + [0, 255, 0]
    scene = textured(gltf, labels, {"minFilter": NEAREST, "magFilter": NEAREST}, TEXCOORD_0=QUAD_UVS)
    albedo = pickle.loads(pickle.dumps(scene)).render(zw.Camera.orthographic(36, 36, 2), "albedo").albedo
    assert np.unique(albedo.reshape(-1, 4), axis=0).tolist() == [[0, 255, 0, 255], [255, 0, 0, 255]]


@pytest.mark.parametrize("uv_set", [1, 2, 3])
def test_a_texture_takes_any_set_of_uvs(gltf, uv_set):
    sets = {f"TEXCOORD_{i}": [[(i + 0.5) / 4, 0.5]] * 4 for i in range(4)}
    scene = textured(gltf, [[[60 * i, 0, 0] for i in range(4)]], {}, uv_set, **sets)
    assert scene.render(FLAT, "albedo").albedo[9, 9, 0] == 60 * uv_set


def test_a_camera_keeps_its_planes_and_its_view_under_any_scale(gltf):
    camera = {"type": "orthographic", "orthographic": {"xmag": 2, "ymag": 1, "znear": 0.5, "zfar": 9}}
    path = gltf(quad(), nodes=[{"camera": 0, "scale": [-2, 3, 1]}], cameras=[camera])
    (camera,) = zw.read_cameras(path, size=(32, 32))
    assert (camera.near, camera.far, camera.K[0, 0], camera.K[1, 1]) == (0.5, 9, 8, 8)
    assert np.allclose(camera.cam_to_world, np.diag([1, -1, -1, 1]))


def test_vertex_colours_are_the_same_through_trimesh(gltf):
    path = gltf(quad(COLOR_0=[[0.2, 0.4, 0.6, 1]] * 4))
    direct, through = (scene.render(FLAT, "albedo").albedo for scene in [zw.load(path), scene_of(trimesh.load(path))])
    assert np.array_equal(direct, through)


def edited(path, edit):
    content = json.loads(path.read_text())
    edit(content)
    path.write_text(json.dumps(content))
    return path


def with_decimal_points(content):
    content |= json.loads(json.dumps(content), parse_int=float)


def with_no_positions(content):
    content["meshes"][0]["primitives"].insert(0, {"attributes": {"NORMAL": 0}})


def with_a_target_of_zeros(content):
    content["accessors"].append({"componentType": 5126, "count": 4, "type": "VEC3"})
    content["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": 2}]
    content["meshes"][0]["weights"] = [1]


def with_a_buffer_that_only_reserves_room(content):
    content["buffers"].append({"byteLength": 48})


def with_bounds_that_are_not_finite(content):
    content["accessors"][0] |= {"min": [np.nan, -np.inf, None], "max": [np.inf] * 3}


def with_every_position_sparse(content):
    content["buffers"].append({"byteLength": 4, "uri": "data:,%00%01%02%03"})
    content["bufferViews"].append({"buffer": 1, "byteLength": 4})
    values = {"bufferView": content["accessors"][0].pop("bufferView")}
    indices = {"bufferView": 2, "componentType": 5121}
    content["accessors"][0]["sparse"] = {"count": 4, "indices": indices, "values": values}


@pytest.mark.parametrize(
    "edit",
    [
        with_decimal_points,
        with_no_positions,
        with_a_target_of_zeros,
        with_a_buffer_that_only_reserves_room,
        with_bounds_that_are_not_finite,
        with_every_position_sparse,
    ],
)
def test_an_unusual_file_gives_the_same_mesh(gltf, edit):
    mesh = zw.load_mesh(edited(gltf({"POSITION": corners(), "indices": QUAD}), edit))
    assert np.array_equal(mesh.vertices, corners())
    assert np.array_equal(mesh.faces, QUAD)


def test_a_glb_may_be_padded_in_any_way_or_not_at_all(gltf, tmp_path):
    content = json.loads(gltf({"POSITION": corners(), "indices": QUAD}).read_text())
    data = base64.b64decode(content["buffers"][0].pop("uri").split(",")[1])
    for padding in b"", b"\0", b"  ":
        text = json.dumps(content).encode() + padding
        head = np.array([2, 28 + len(text) + len(data), len(text)], "<u4").tobytes()
        binary = np.array(len(data), "<u4").tobytes() + b"BIN\0" + data
        (tmp_path / "a.glb").write_bytes(b"glTF" + head + b"JSON" + text + binary + padding)
        assert np.array_equal(zw.load_mesh(tmp_path / "a.glb").vertices, corners())


@pytest.mark.parametrize(
    ("mode", "segments"), [(1, [[3, 1], [0, 2]]), (2, [[3, 1], [1, 0], [0, 2], [2, 3]]), (3, [[3, 1], [1, 0], [0, 2]])]
)
def test_lines_loops_and_strips_are_drawn_unlit(gltf, mode, segments):
    outline = {"POSITION": corners(half=0.5), "COLOR_0": [[0, 1, 0]] * 4, "indices": [3, 1, 0, 2], "mode": mode}
    lines = zw.load_mesh(gltf(outline))
    assert lines.segments.tolist() == segments
    color = scene_of(lines).render(FLAT, "color", antialias=1).color
    assert np.unique(color.reshape(-1, 4), axis=0).tolist() == [[0, 0, 0, 0], [0, 255, 0, 255]]


def test_lines_change_neither_the_ids_nor_the_one_mesh_of_a_files_triangles(gltf):
    quad = {"POSITION": corners(), "indices": QUAD}
    path = gltf(quad | {"mode": 1}, quad, nodes=[{"mesh": 1}, {"mesh": 0}, {"mesh": 0}])
    content = json.loads(path.read_text())
    content["meshes"].append({"primitives": content["meshes"][0]["primitives"][:1]})
    path.write_text(json.dumps(content))
    scene = zw.load(path)
    found = [(thing.id, isinstance(thing.mesh, zw.Lines)) for thing in scene.objects]
    assert found == [(1, False), (2, False), (3, True), (1, True), (2, True)]
    with pytest.warns(zw.ZwriteWarning, match="lines are left out"):
        assert scene.triangle_count == len(zw.load_mesh(path).faces) == 4


def test_what_cannot_be_drawn_is_reported_and_costs_nothing_else(gltf):
    quad = {"POSITION": corners(), "indices": QUAD}
    nodes = [{"mesh": 0, "translation": [0, np.nan, None]}, {"mesh": 0, "camera": 0}, {"camera": 0, "scale": [0, 0, 0]}]
    path = gltf(quad, nodes=nodes, cameras=[{"perspective": {"yfov": 1}}])
    with pytest.warns(UserWarning, match="node 0 is left out"):
        assert zw.load(path).triangle_count == 2
    with pytest.warns(UserWarning, match="scaled to nothing"):
        assert len(zw.read_cameras(path, size=(8, 8))) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [({"count": 5}, "accessor 0.*past the end"), ({"count": 3.5}, "whole number"), ({"count": 2**40}, "limit")],
)
def test_a_broken_accessor_is_named(gltf, change, words):
    path = edited(
        gltf({"POSITION": corners(), "indices": QUAD}), lambda content: content["accessors"][0].update(change)
    )
    with pytest.raises(zw.ReadError, match=words):
        zw.load(path)
