"""The depth pipeline, as Python has it, and against Mesa's OpenGL."""

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import QUAD, QUAD_UVS, opengl, square
from shapes import scene_of

COMPARISONS = {
    "never": "0",
    "less": "<",
    "equal": "==",
    "less_equal": "<=",
    "greater": ">",
    "not_equal": "!=",
    "greater_equal": ">=",
    "always": "1",
}
SHADER = """
#ifdef VERTEX
in vec4 position, color;
out vec4 shade;
// OpenGL's z runs from -w, and its rows from the bottom.
void main() { gl_Position = vec4(position.x, -position.y, 2 * position.z - position.w, position.w); shade = color; }
#else
in vec4 shade;
out vec4 result;
void main() { result = shade; }
#endif
"""


def screen(depth):
    """From the top left corner clockwise."""
    return np.array([[-1, 1, depth, 1], [1, 1, depth, 1], [1, -1, depth, 1], [-1, -1, depth, 1]], float)


def test_random_states_and_triangles_agree_with_mesa():
    gl, size = opengl(), (150, 90)
    program = gl.program("#version 330\n#define VERTEX\n" + SHADER, "#version 330\n" + SHADER)
    theirs = gl.framebuffer(gl.renderbuffer(size), gl.depth_texture(size))
    theirs.use()
    gl.front_face = "cw"
    for seed in range(30):
        rng, ours = np.random.default_rng(seed), zw.Framebuffer(*size, depth_storage="unorm24")
        theirs.color_mask, theirs.depth_mask, theirs.scissor = (True,) * 4, True, None
        theirs.use()
        theirs.clear(0.2, 0.4, 0.6, 1, depth=0.8)
        ours.clear((0.2, 0.4, 0.6, 1), 0.8)
        for _ in range(6):
            centres = rng.uniform([-1, -1, 0, 1], [1, 1, 1, 1], (12, 1, 4))
            positions = (centres + rng.normal(size=(12, 3, 4)) * rng.choice([0.03, 0.4])).reshape(-1, 4).astype("f4")
            colors = rng.random((36, 4), "f4")
            state = {
                "depth_test": rng.random() < 0.9,
                "compare": rng.choice([*COMPARISONS, *["less_equal"] * 4]),
                "depth_write": rng.random() < 0.8,
                "color_write": tuple(map(bool, rng.random(4) < 0.9)),
                "blend": rng.choice([None, "alpha", "add"]),
                "cull": rng.choice([None, "back", "front"]),
                "scissor": tuple(rng.integers(0, 90, 4).tolist()) if rng.random() < 0.2 else None,
                "bias": (500, 1.5) if rng.random() < 0.2 else (0, 0),
            }
            passed = ours.draw(positions, np.arange(36).reshape(-1, 3), colors, **state).passed

            flags = (gl.DEPTH_TEST, state["depth_test"]), (gl.BLEND, state["blend"]), (gl.CULL_FACE, state["cull"])
            gl.enable_only(sum(flag for flag, on in flags if on))
            gl.depth_func, gl.cull_face = COMPARISONS[state["compare"]], state["cull"] or "back"
            over = gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE_MINUS_SRC_ALPHA
            gl.blend_func, gl.polygon_offset = over if state["blend"] == "alpha" else (gl.ONE,) * 4, state["bias"][::-1]
            theirs.color_mask, theirs.depth_mask = state["color_write"], bool(state["depth_write"])
            theirs.scissor = state["scissor"]
            theirs.use()
            array = gl.vertex_array(
                program, [(gl.buffer(positions), "4f", "position"), (gl.buffer(colors), "4f", "color")]
            )
            with gl.query(samples=True) as query:
                array.render()
            assert abs(passed - query.samples) <= 4 + passed / 300, (seed, state)
        color = np.frombuffer(theirs.read(components=4), "u1").reshape(90, 150, 4)
        depth = np.frombuffer(theirs.read(attachment=-1, components=1, dtype="f4"), "f4").reshape(90, 150)
        assert (np.abs(ours.color.astype(int) - color).max(-1) > 3).mean() < 0.003, seed
        assert (np.abs(ours.depth - depth) > 1e-3).mean() < 0.003, seed


def test_clears_take_values_and_images_and_none_leaves_alone():
    target, ramp = zw.Framebuffer(8, 2), np.tile(np.arange(8) / 7, (2, 1))
    assert (target.depth == 1).all()
    target.clear(color=(1, 0, 0, 1), depth=ramp)
    assert target.draw(screen(0.5), QUAD, (0, 0, 1, 1)).passed == 8
    target.clear(color=None, depth=0.25)
    assert target.color[0, :, 0].tolist() == [255] * 4 + [0] * 4
    target.clear(color=np.full((2, 8, 4), 7, "u1"), depth=None)
    assert ((target.color == 7).all(), (target.depth == 0.25).all()) == (True, True)
    for keywords in {"depth": 2}, {"depth": ramp.T}, {"depth": ramp + 1}, {"color": (0.5, 2.0, 0), "depth": ramp}:
        with pytest.raises(ValueError, match=r"depth|color"):
            target.clear(**keywords)
    assert ((target.color == 7).all(), (target.depth == 0.25).all()) == (True, True)


def test_many_draws_are_submitted_together():
    draws = [zw.Draw(screen(depth), QUAD, color_write=depth < 0.6) for depth in (0.7, 0.5, 0.55)]
    assert [(stats.passed, stats.shaded) for stats in zw.Framebuffer(5, 4).submit(draws)] == [(20, 0), (20, 20), (0, 0)]


def test_textures_are_perspective_correct():
    target, positions = zw.Framebuffer(64, 4), screen(0.5) * np.array([[1], [3], [3], [1]])
    texture = zw.Texture(np.array([[0, 255]], "u1"), nearest=True, wrap="clamp")
    target.draw(positions, QUAD, uvs=QUAD_UVS, texture=texture)
    assert target.color[1, :, 0].tolist() == [0] * 48 + [255] * 16


def test_sprites_have_a_size_and_one_depth_and_can_do_without_a_depth_buffer():
    positions, colors = [[0, 0, 0.2, 1], [0.25, 0, 1.2, 2], [0, 0, 0.5, -1]], np.eye(4)[:3] + np.eye(4)[3]
    tested, flat = zw.Framebuffer(16, 16), zw.Framebuffer(16, 16, depth_storage=None)
    assert tested.draw_sprites(positions, [[4, 4], [8, 2], [9, 9]], colors, cull="back").passed == 16 + 8
    assert flat.draw_sprites(positions, [[4, 4], [8, 2], [9, 9]], colors, far_to_near=True).passed == 16 + 16
    assert np.array_equal(tested.color, flat.color)
    assert set(tested.depth.flat) == set(np.float32([0.2, 0.6, 1]))
    assert tested.draw_sprites(np.c_[np.random.default_rng(1).uniform(-1, 1, (99, 2)), [[0, 1]] * 99]).passed == 99
    with pytest.raises(ValueError, match="no depth buffer"):
        flat.draw(screen(0), QUAD, depth_test=True)


@pytest.mark.parametrize("end", [(0.8, 0.3), (-0.8, 0.5), (0.1, 0.8), (0.6, -0.8)])
def test_a_line_has_one_pixel_for_each_step_along_its_longer_side(end):
    target = zw.Framebuffer(100, 100)
    assert target.draw_lines([[0, 0, 0.5, 1], [*end, 0.5, 1]], [[0, 1]], cull="back").passed == 40
    assert (target.depth < 1).sum(axis=0 if abs(end[0]) == 0.8 else 1).max() == 1


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("make", [zw.Camera.perspective, zw.Camera.orthographic])
def test_a_scene_drawn_through_a_projection_has_the_scenes_own_depth(make, reverse):
    scene = scene_of(zw.Mesh(*shapes.knot()))
    camera = make(90, 70, near=0.5, far=20, cam_to_world=zw.look_at([1, 1, 2], [0, 0, 0]))
    target, projection = zw.Framebuffer(90, 70), zw.Projection(camera, reversed=reverse)
    target.clear(depth=float(not reverse))
    assert target.draw_scene(scene, projection, color_write=False).shaded == 0
    covered = target.draw_scene(scene, projection, compare="equal", depth_write=False).shaded
    depth = scene.render(camera).depth
    assert covered == (target.color[..., 3] > 0).sum()
    assert (~np.isclose(projection.linear_depth(target.depth), depth, rtol=1e-4)).sum() <= 1
    assert projection.stored_depth(0.5) == pytest.approx(float(reverse))


@pytest.mark.parametrize("storage", ["unorm8", "unorm16", "unorm24", "float32"])
@pytest.mark.parametrize("reverse", [False, True])
def test_surfaces_as_far_apart_as_separation_says_do_not_fight_and_much_closer_ones_do(storage, reverse):
    projection = zw.Projection(zw.Camera.perspective(16, 16, near=1, far=1000), reversed=reverse)

    def fights(distance, gap):
        target = zw.Framebuffer(16, 16, storage)
        target.clear(depth=float(not reverse))
        return [target.draw_scene(scene_of(square(z, 99)), projection).passed for z in (distance, distance + gap)][
            1
        ] > 0

    gaps = {distance: projection.separation(distance, storage) for distance in np.geomspace(1.5, 40, 30)}
    assert not any(fights(distance, gap) for distance, gap in gaps.items())
    assert any(fights(distance, gap / 16) for distance, gap in gaps.items())


def test_screenshots_and_depth_are_saved_in_every_format(tmp_path):
    cv2, tifffile, exr = (pytest.importorskip(name) for name in ("cv2", "tifffile", "OpenEXR"))
    from PIL import Image

    target, rng = zw.Framebuffer(7, 5), np.random.default_rng(1)
    target.clear(rng.integers(0, 256, (5, 7, 4), "u1"), rng.random((5, 7)))
    for extension in "png", "tga":
        target.save_color(tmp_path / f"color.{extension}")
        assert np.array_equal(Image.open(tmp_path / f"color.{extension}"), target.color)
    readers = {
        "npy": np.load,
        "tiff": tifffile.imread,
        "pfm": lambda path: cv2.imread(path, cv2.IMREAD_UNCHANGED),
        "exr": lambda path: exr.File(path).channels()["Y"].pixels.copy(),
        "png": lambda path: np.asarray(Image.open(path)),
    }
    for extension, read in readers.items():
        target.save_depth(tmp_path / f"depth.{extension}")
        expected = np.round(target.depth.astype(float) * 65535) if extension == "png" else target.depth
        assert np.array_equal(read(str(tmp_path / f"depth.{extension}")), expected), extension
