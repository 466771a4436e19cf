"""Pose templates from a data set that worker processes read, as PyTorch's DataLoader does."""

import multiprocessing

import numpy as np
import zwrite as zw
from shapes import knot, pose


class Templates:
    """It holds a scene like any other value: there is no context to make again in a worker."""

    def __init__(self, mesh, count):
        self.scene, self.count = zw.Scene(), count
        self.thing = self.scene.add(mesh)
        self.camera = zw.Camera.perspective(128, 128, 40)

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        self.thing.pose = pose((0, 0, 3), np.random.default_rng(index).normal(size=3))
        frame = self.scene.render(self.camera, ["depth", "object_xyz"])
        return frame.depth, frame.object_xyz


def main():
    templates = Templates(zw.Mesh(*knot()), 64)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        return templates, pool.map(templates.__getitem__, range(len(templates)))


if __name__ == "__main__":
    print("templates:", len(main()[1]))
