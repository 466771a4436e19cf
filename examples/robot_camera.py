"""A depth camera watching a two-link arm, for a whole trajectory in one call."""

import numpy as np
import zwrite as zw
from shapes import box, moved, pose


def main():
    scene = zw.Scene()
    scene.add(zw.Mesh(*box((3, 3, 0.02))), pose((0, 0, -0.01)), name="table")
    link = zw.Mesh(*moved(box((0.08, 0.08, 0.4)), pose((0, 0, 0.2))))
    upper, lower = scene.add(link, name="upper"), scene.add(link, name="lower")

    angles = np.linspace(0, 1, 20)
    shoulder = np.stack([pose(turn=(0, angle, 0)) for angle in angles])
    elbow = shoulder @ np.stack([pose((0, 0, 0.4), (0, 0.5 * angle, 0)) for angle in angles])

    eye = zw.look_at((0.3, -1.5, 0.8), (0.2, 0, 0.3), up="z")
    camera = zw.Camera.perspective(320, 240, 58, cam_to_world=eye, near=0.1, far=4)
    frames = scene.render(camera, ["depth", "object_id"], poses={upper: shoulder, lower: elbow})

    # The last frame's points on the lower link, in the world and then in that link's own axes.
    points = camera.unproject(frames.depth[-1])[frames.object_id[-1] == lower.id]
    return (points - elbow[-1, :3, 3]) @ elbow[-1, :3, :3]


if __name__ == "__main__":
    print("points seen on the lower link:", len(main()))
