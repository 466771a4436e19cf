"""Renders a still life as colour, depth, IDs and normals, side by side: python examples/sample_scene.py [FILE]"""

import sys

import numpy as np
import zwrite as zw
from shapes import box, knot, pose, sphere, surface


def still_life():
    scene = zw.Scene()
    vertices, faces, uvs = surface(lambda u, v: (7 * u - 3.5, 0 * u, 7 * v - 3.5), 1, 1)
    tiles = np.where((np.indices((512, 512, 3))[:2] // 32).sum(0) % 2, 225, 190).astype(np.uint8)
    scene.add(zw.Mesh(vertices, faces, uvs=uvs, material=zw.Material((1, 1, 1), tiles, roughness=0.8)))

    def place(shape, color, where, **finish):
        scene.add(zw.Mesh(*shape, material=zw.Material(color, **finish)), where)

    place(knot(480, 48), (0.8, 0.12, 0.05), pose((0, 1.12, 0), (0, 0.35, 0), 1.3), roughness=0.3)
    place(sphere(0.55, 96, bumps=0.12), (0.05, 0.3, 0.7), pose((-1.6, 0.56, 0.7)), roughness=0.35)
    place(box((0.9, 0.9, 0.9)), (0.1, 0.5, 0.3), pose((1.7, 0.45, -0.1), (0, 0.5, 0)))
    place(sphere(0.3), (0.95, 0.7, 0.15), pose((1.7, 1.2, -0.1)), roughness=0.25)
    for step in range(5):
        place(sphere(0.16), (0.85, 0.85, 0.9), pose((0.45 * step - 0.5, 0.16, 1.5 - 0.05 * step**2)), roughness=0.2)
    scene.add_light(zw.DirectionalLight((0.55, -0.8, -0.35), 2.6, color=(1, 0.95, 0.88), shadows=True))
    scene.add_light(zw.DirectionalLight((-0.7, -0.3, -0.6), 0.6, color=(0.8, 0.9, 1)))
    scene.ambient, scene.background = 0.22, (244, 244, 246, 255)
    return scene


def main(path="sample.png"):
    camera = zw.Camera.perspective(480, 400, 42, cam_to_world=zw.look_at((0.6, 3.1, 5.2), (0, 0.6, 0)))
    frame = still_life().render(camera, ["color", "depth", "object_id", "normal", "mask"], ssao=True)

    nearness = np.interp(frame.depth, [4, 9.5], [1, 0.1])[..., None]
    palette = np.random.default_rng(5).integers(60, 245, (16, 3))
    panels = [255 * nearness.repeat(3, -1), palette[frame.object_id], 127.5 + 127.5 * frame.normal * [1, -1, -1]]
    color = frame.color[..., :3]
    sheet = np.hstack([color, *(np.where(frame.mask[..., None], panel, color) for panel in panels)])
    zw.Frame(color=np.dstack([sheet, np.full(sheet.shape[:2], 255)]).astype(np.uint8)).save(path, overwrite=True)
    print(f"wrote {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
