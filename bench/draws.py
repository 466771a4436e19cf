"""The same draws through a Framebuffer and through llvmpipe, from the clear to the colours read back."""

import numpy as np
import shapes
import zwrite as zw
from renderers import gl_context
from timing import alone, beside, main

WIDTH, HEIGHT = 1280, 720
CAMERA = zw.Camera.perspective(WIDTH, HEIGHT, cam_to_world=zw.look_at([0, 0, 2.8], [0, 0, 0]), near=0.1, far=20)
PROJECTION = zw.Projection(CAMERA)
VERTEX = """#version 330
in vec4 position, tint;
out vec4 shade;
void main() { gl_Position = vec4(position.x, -position.y, 2 * position.z - position.w, position.w); shade = tint; }"""
FRAGMENT = "#version 330\nin vec4 shade;\nout vec4 color;\nvoid main() { color = shade; }"
SIGNS = {"less_equal": "<=", "equal": "=="}
rng = np.random.default_rng(1)


def colored(shape, pose=None):
    colors = rng.random((len(shape[0]), 4), "f4")
    return PROJECTION.clip(shape[0], pose), shape[1].astype("u4"), colors


def race(name, passes, ours=None):
    """passes is a list of (meshes, state). Both sides keep their buffers between frames."""
    gl, target = gl_context(), zw.Framebuffer(WIDTH, HEIGHT)
    program = gl.program(VERTEX, FRAGMENT)
    screen = gl.framebuffer(gl.renderbuffer((WIDTH, HEIGHT)), gl.depth_renderbuffer((WIDTH, HEIGHT)))
    draws = [zw.Draw(*mesh, **state) for meshes, state in passes for mesh in meshes]

    def resident(positions, faces, colors):
        content = [(gl.buffer(positions), "4f", "position"), (gl.buffer(colors), "4f", "tint")]
        return gl.vertex_array(program, content, gl.buffer(faces))

    arrays = [([resident(*mesh) for mesh in meshes], state) for meshes, state in passes]

    def zwrite():
        target.clear()
        ours(target) if ours else target.submit(draws)
        return target.color

    def llvmpipe():
        screen.use()
        screen.depth_mask, screen.color_mask = True, (True,) * 4
        screen.clear()
        for each, state in arrays:
            gl.enable_only(gl.DEPTH_TEST | (gl.BLEND if state.get("blend") else 0))
            gl.depth_func = SIGNS[state.get("compare", "less_equal")]
            screen.depth_mask, screen.color_mask = state.get("depth_write", True), (state.get("color_write", True),) * 4
            for array in each:
                array.render()
        image = np.empty((HEIGHT, WIDTH, 4), "u1")
        screen.read_into(image, components=4)
        return image

    differing = (np.abs(zwrite().astype(int) - llvmpipe())[..., :3].max(-1) > 12).mean()
    beside(name + (f" (WRONG PICTURE: {differing:.1%})" if differing > 0.01 else ""), zwrite, "llvmpipe", llvmpipe)
    gl.release()


def large_triangles():
    corners = rng.uniform(-2, 2, (100, 3, 3)) * [1.3, 0.8, 0.1] + rng.uniform(-1, 1, (100, 1, 1)) * [0, 0, 1]
    return [colored((corners.reshape(-1, 3), np.arange(300).reshape(-1, 3)))]


def draws():
    race("dense Gouraud mesh, 260k triangles", [([colored(shapes.sphere(rings=256, bumps=0.2))], {})])
    poses = [shapes.pose(rng.uniform(-1, 1, 3) * [1.6, 0.9, 0.5], rng.normal(size=3), 0.08) for _ in range(1000)]
    race("1,000 draws of a cube", [([colored(shapes.box(), pose) for pose in poses], {})])
    large = large_triangles()
    race("100 large triangles", [(large, {})])
    shading = {"compare": "equal", "depth_write": False}
    race("the same with the early-Z pass", [(large, {"color_write": False}), (large, shading)])

    count, size, state = 100_000, 6, {"blend": "alpha", "depth_write": False}
    centres, colors = PROJECTION.clip(rng.normal(size=(count, 3)) * [0.6, 0.4, 0.3]), rng.random((count, 4), "f4")
    steps = np.array([[-1, -1, 0, 0], [1, -1, 0, 0], [1, 1, 0, 0], [-1, 1, 0, 0]]) * [size / WIDTH, size / HEIGHT, 0, 0]
    corners = (centres[:, None] + steps * centres[:, None, 3:]).reshape(-1, 4).astype("f4")
    faces = (4 * np.arange(count)[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3).astype("u4")
    quads = [([(corners, faces, colors.repeat(4, 0))], state)]
    race("100,000 blended particles, as quads", quads)
    race("the same, as sprites", quads, lambda target: target.draw_sprites(centres, size, colors, **state))


def clears():
    wall = shapes.moved(shapes.box((40, 40, 0.1)), shapes.pose((0, 0, -3)))
    for name, shape in {"covered": wall, "a tenth covered": shapes.sphere(0.5, 16)}.items():
        draw = [zw.Draw(*colored(shape))]
        for policy in ["tiles", "full", "alternate_sign", "frame_offset"]:
            target = zw.Framebuffer(WIDTH, HEIGHT, "unorm24", policy)

            def frames(target=target, draw=draw):
                for _ in range(32):
                    target.clear()
                    target.submit(draw)

            alone(f"32 frames, {name}, {policy}", frames)


if __name__ == "__main__":
    main(draws, clears)
