"""Lays a moving mesh over video frames, as one does with a fitted body model."""

import numpy as np
import zwrite as zw
from shapes import joined, moved, pose, sphere


def figure(time):
    """Stands in for a body model: the same faces at every time, in the camera's axes, 3 m away."""
    parts = [((0, -0.7), 0, (0.12, 0.14)), ((0, -0.2), 0, (0.2, 0.4))]
    for side in (-1, 1):
        parts += [((0.12 * side, 0.5), 0, (0.08, 0.45)), ((0.4 * side, -0.4), side * (1.4 + time), (0.06, 0.32))]
    poses = [pose((x, y, 3), (0, 0, turn), np.array([wide, tall, wide])) for (x, y), turn, (wide, tall) in parts]
    return joined([moved(sphere(rings=12), where) for where in poses])


def main():
    video = np.random.default_rng(0).integers(90, 110, (8, 240, 320, 3), np.uint8)
    camera = zw.Camera.from_intrinsics([[300, 0, 160], [0, 300, 120], [0, 0, 1]], 320, 240)
    body, scene = zw.Mesh(*figure(0), material=zw.Material((0.6, 0.7, 0.9))), zw.Scene()
    scene.add(body)

    overlaid = []
    for index, image in enumerate(video):
        body.set_vertices(figure(index / 10)[0])
        scene.background = image
        overlaid.append(scene.render(camera, ["color"]).color[..., :3])
    return video, np.stack(overlaid)


if __name__ == "__main__":
    print("overlaid frames:", main()[1].shape)
