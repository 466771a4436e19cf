"""Carries the labels of 2D images onto a mesh's faces, by a vote of the pixels that show each face."""

import numpy as np
import zwrite as zw
from shapes import sphere


def segment(camera, depth):
    """Stands in for a network: label 1 above the equator, 0 below."""
    return (camera.unproject(depth)[..., 1] > 0).astype(int)


def main():
    mesh, scene = zw.Mesh(*sphere(rings=16)), zw.Scene()
    scene.add(mesh)
    cameras = zw.orbit(scene, 12, 256, 256)

    votes = np.zeros((len(mesh.faces), 2), int)
    for camera, frame in zip(cameras, scene.stream(cameras, ["depth", "triangle_id", "mask"]), strict=True):
        labels = segment(camera, frame.depth)
        np.add.at(votes, (frame.triangle_id[frame.mask], labels[frame.mask]), 1)
    return mesh, np.where(votes.any(1), votes.argmax(1), -1)


if __name__ == "__main__":
    print("faces unseen, below and above:", np.bincount(main()[1] + 1))
