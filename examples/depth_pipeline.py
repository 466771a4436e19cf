"""The pictures of docs/pipeline.md: python examples/depth_pipeline.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
import zwrite as zw
from shapes import box, knot, pose, sphere

WIDTH, HEIGHT, PAPER = 300, 240, (0.1, 0.11, 0.14, 1)


def projection(near=0.5, reversed=False):
    eye = zw.look_at((0, 0, 3.2), (0, 0, 0))
    camera = zw.Camera.perspective(WIDTH, HEIGHT, cam_to_world=eye, near=near, far=100)
    return zw.Projection(camera, reversed=reversed)


def cleared(storage="float32", depth=1.0):
    target = zw.Framebuffer(WIDTH, HEIGHT, storage)
    target.clear(PAPER, depth)
    return target


def draw(target, shape, color, where=None, through=None, **state):
    """Draws a shape in one colour, brighter towards its top."""
    vertices, faces = shape
    colors = np.ones((len(vertices), 4))
    colors[:, :3] = np.interp(vertices @ [0.3, 1, 0.5], [-0.9, 0.9], [0.25, 1])[:, None] * color
    target.draw((through or projection()).clip(vertices, where), faces, colors, **state)


def intersecting():
    for depth_test in (True, False):
        target = cleared()
        draw(target, knot(), (1, 0.5, 0.2), depth_test=depth_test)
        draw(target, box(), (0.3, 0.6, 1), pose(turn=(0.5, 0.6, 0)), depth_test=depth_test)
        yield target.color


def sinking():
    for distance in (4.2, 3.2, 2.85, 2.6):
        target = cleared(depth=projection().stored_depth(distance))
        draw(target, box(), (0.3, 0.9, 0.6), pose(turn=(0.5, 0.6, 0)))
        yield target.color


def particles():
    centres = projection().clip(np.random.default_rng(1).normal(size=(150, 3)) * 0.45)
    glow = np.full((64, 64, 4), 255, np.uint8)
    glow[..., 3] = 255 * np.clip(1 - np.hypot(*np.mgrid[-1:1:64j, -1:1:64j]), 0, 1) ** 2
    for depth_write in (True, False):
        target = cleared()
        draw(target, sphere(0.5), (0.3, 0.5, 1))
        target.draw_sprites(centres, 48, (1, 0.6, 0.15, 1), texture=glow, blend="alpha", depth_write=depth_write)
        yield target.color


def fighting():
    """Three red walls are drawn just behind three white ones, so no red should show."""
    wall = box((2, 0.5, 0))
    for storage in ("unorm8", "unorm16", "unorm24", "float32"):
        flipped = storage == "float32"
        target, through = cleared(storage, 0.0 if flipped else 1.0), projection(0.05, flipped)
        compare = "greater_equal" if flipped else "less_equal"
        for height, gap in [(0.65, 0.4), (0, 1.5e-3), (-0.65, 6e-6)]:
            where = pose((0, height, 0), (0.1, 0.4, 0))
            farther = pose((0, 0, -gap), scale=1 + gap / 3.2) @ where  # straight away from the eye
            draw(target, wall, (1, 1, 1), where, through, compare=compare)
            draw(target, (wall[0] * 0.9, wall[1]), (1, 0.1, 0.1), farther, through, compare=compare)
        yield target.color


def main(folder="."):
    for lesson in (intersecting, sinking, particles, fighting):
        sheet = np.hstack(list(lesson()))
        sheet[..., 3] = 255
        zw.Frame(color=sheet).save(Path(folder, f"{lesson.__name__}.png"), overwrite=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
