"""Lines and wireframes, against geometry that can be worked out and against OpenGL."""

import pickle

import numpy as np
import pytest
import shapes
import trimesh
import zwrite as zw
from helpers import QUAD, corners, opengl, square
from PIL import Image
from scipy.ndimage import binary_dilation
from shapes import scene_of

CAMERA = zw.Camera.from_intrinsics([[60, 0, 39.5], [0, 60, 29.5], [0, 0, 1]], 80, 60)
KNOT = zw.Mesh(*shapes.moved(shapes.knot(40, 5), shapes.pose([0, 0, 2.5])))


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("steep", [False, True])
def test_a_segment_has_its_width_and_its_depth_and_colour_in_perspective(width, steep):
    ends = np.array([[-0.4, -0.07, 1], [1.3, 0.5, 4]])[:, [1, 0, 2] if steep else [0, 1, 2]]
    scene = scene_of(zw.Lines(ends, colors=[[0.0, 0, 0], [1.0, 1, 1]], width=width))
    frame = scene.render(CAMERA, ["mask", "depth", "radiance", "barycentric", "triangle_id"], antialias=1)
    assert (frame.mask.sum(int(steep)) != 0).sum() in (43, 44)
    assert set(frame.mask.sum(int(steep))) == {0, width}
    assert set(frame.triangle_id[frame.mask]) == {0}

    axis = int(steep)
    tangents = (np.nonzero(frame.mask)[1 - axis] - [39.5, 29.5][axis]) / 60
    along = (ends[0, axis] - tangents * ends[0, 2]) / (tangents * np.ptp(ends[:, 2]) - np.ptp(ends[:, axis]))
    assert np.allclose(frame.depth[frame.mask], 1 + 3 * along, rtol=1e-5)
    # Colour and the weights are those of the nearest point of the line, which is up to a pixel further along it.
    assert np.abs(frame.radiance[frame.mask][:, 0] - along).max() < 0.04
    assert np.abs(frame.barycentric[frame.mask] - np.c_[1 - along, along, 0 * along]).max() < 0.04


def test_a_segment_that_passes_the_eye_is_clipped():
    frame = scene_of(zw.Lines([[0.01, 0.5, -1e6], [0.01, 0.5, 1e6]])).render(CAMERA)
    rows, _ = np.nonzero(frame.depth)
    assert rows.tolist() == list(range(30, 60))
    assert np.allclose(frame.depth[frame.depth > 0], 0.5 * 60 / (rows - 29.5), rtol=1e-4)


@pytest.mark.parametrize("cull", ["none", "back"])
def test_a_wireframe_covers_what_opengls_does(cull):
    gl = opengl()
    program = gl.program(
        """#version 330
        in vec3 at; void main() { gl_Position = vec4(at.x * 1.5, at.y * 2, 0, at.z); }""",
        """#version 330
        out vec4 color; void main() { color = vec4(1); }""",
    )
    target = gl.simple_framebuffer((400, 300))
    target.use()
    target.clear()
    gl.enable_only(gl.CULL_FACE if cull == "back" else gl.NOTHING)
    # Rows run downwards, which reverses OpenGL's idea of the front.
    gl.wireframe, gl.front_face = True, "cw"
    gl.simple_vertex_array(program, gl.buffer(KNOT.vertices[KNOT.faces].astype("f4")), "at").render()
    theirs = np.frombuffer(target.read(components=1), "u1").reshape(300, 400) > 0
    gl.release()

    ours = scene_of(KNOT.wireframe()).render(CAMERA.resized(400, 300), "mask", cull=cull).mask
    # OpenGL's diamond rule differs at the ends of lines.
    assert (ours != theirs).sum() < 0.02 * theirs.sum()


def test_a_wireframe_lies_whole_on_its_own_faces():
    tilted = zw.Mesh(np.add(corners(), [[0, 0, 0], [0, 0, 1], [0, 0, 1.4], [0, 0, 0.4]]), QUAD)
    wires = scene_of(tilted.wireframe(3)).render(CAMERA, "mask").mask
    assert wires.sum() > 500
    assert np.array_equal(scene_of(tilted.wireframe(3), tilted).render(CAMERA, "object_id").object_id == 1, wires)


def test_a_wireframe_does_not_show_through_a_wall_just_in_front_of_it():
    scene = scene_of(square(z=1.05, half=100), zw.Mesh(*shapes.box([2, 2, 2])).wireframe())
    for eye in np.random.default_rng(0).uniform([-6, -4, 2], [6, 4, 6], (60, 3)):
        camera = zw.Camera.perspective(400, 300, cam_to_world=zw.look_at(eye, [0, 0, 0]))
        assert scene.render(camera, "object_id").object_id.max() == 1


def test_a_trimesh_path_is_drawn_and_lines_that_cannot_be_are_reported():
    path = trimesh.load_path(corners())
    expected = scene_of(zw.Lines(corners())).render(CAMERA).depth
    for given in path, trimesh.Scene([path]):
        assert np.array_equal(scene_of(given).render(CAMERA).depth, expected)
    with pytest.warns(zw.ZwriteWarning, match="lines are left out"):
        scene_of(scene_of(KNOT, zw.Lines(corners())))


def test_a_wireframe_is_lit_and_labelled_as_its_triangles_are():
    filled = square(half=0.7, color=(1, 0.5, 0))
    solid, wires = (
        scene_of(mesh).render(CAMERA, ["color", "mask", "depth", "normal"], antialias=1)
        for mesh in (filled, filled.wireframe(2))
    )
    both = solid.mask & wires.mask
    assert 100 < both.sum() < solid.mask.sum() / 3
    for name in "color", "depth", "normal":
        assert np.array_equal(getattr(solid, name)[both], getattr(wires, name)[both])


@pytest.mark.parametrize("lens", [None, zw.Lens.fisheye(0.1)])
def test_lines_lie_where_the_camera_projects_them_in_every_tile(lens):
    rng = np.random.default_rng(0)
    ends = rng.uniform([-3, -3, 1], [3, 3, 4], (30, 2, 3))
    camera = zw.Camera.perspective(600, 400, 90, lens=lens)
    lines = zw.Lines(ends.reshape(-1, 3), np.arange(60).reshape(-1, 2), width=5)
    mask = scene_of(lines).render(camera, "mask").mask
    points = ends[:, :1] + np.linspace(0.01, 0.99, 4000)[:, None] * (ends[:, 1:] - ends[:, :1])
    columns, rows = np.round(camera.project(points.reshape(-1, 3))[:, :2]).astype(int).T
    inside = (columns >= 0) & (columns < 600) & (rows >= 0) & (rows < 400)
    traced = np.zeros_like(mask)
    traced[rows[inside], columns[inside]] = True
    assert mask[traced].mean() > 0.998
    assert binary_dilation(traced, iterations=5)[mask].mean() > 0.99


@pytest.mark.parametrize("mesh", [KNOT.wireframe(2), zw.Lines(KNOT.vertices, width=2)])
def test_lines_survive_pickling_merging_new_vertices_and_the_framebuffer(mesh):
    def mask(thing):
        scene = zw.Scene()
        scene.add(thing)
        return scene.render(CAMERA, "mask").mask

    expected = mask(mesh)
    copy = pickle.loads(pickle.dumps(mesh))
    assert type(copy) is type(mesh)
    assert np.array_equal(mask(copy), expected)
    assert np.array_equal(mask(scene_of(mesh, mesh)), expected)
    copy.set_vertices(mesh.vertices * [-1, 1, 1])
    assert (mask(copy)[:, ::-1] != expected).sum() < 0.02 * expected.sum()

    target = zw.Framebuffer(80, 60)
    target.draw_scene(scene_of(mesh), zw.Projection(zw.Camera.from_intrinsics(CAMERA.K, 80, 60, near=0.1, far=9)))
    assert ((target.depth < 1) != expected).sum() < 0.01 * expected.sum()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: zw.Lines(corners(), [[0, 4]]), r"segments\[0\] refers to vertex 4"),
        (lambda: zw.Lines(corners(), QUAD), "segments"),
        (lambda: zw.Lines(corners(), width=0), "width"),
        (lambda: KNOT.wireframe(np.nan), "width"),
        (lambda: zw.PointCloud(corners()).wireframe(), "only triangles"),
        (lambda: zw.Scene().add(scene_of(KNOT, KNOT.wireframe())), "wireframes and filled"),
        (lambda: zw.Scene().add(scene_of(KNOT.wireframe(1), KNOT.wireframe(2))), "several widths"),
        (lambda: zw.Scene().add(scene_of(zw.Lines(corners()), zw.Lines(corners(), width=9))), "several widths"),
        (lambda: scene_of(KNOT.wireframe()).render(CAMERA, method="painter"), "lines"),
    ],
)
def test_what_makes_no_sense_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_command_draws_wireframes_and_knows_them_from_filled_models(run, knot, tmp_path):
    for name, flags in ("filled", []), ("thin", ["--wireframe"]), ("thick", ["--wireframe=2"]):
        run("render", knot, "-o", name, "--outputs", "mask", *flags)
    filled, thin, thick = (
        np.count_nonzero(Image.open(next((tmp_path / name / "mask").iterdir()))) for name in ("filled", "thin", "thick")
    )
    assert 0 < thin < thick < filled
    assert "another" in run("render", knot, "-o", "thin", "--outputs", "mask", status=1).stderr
