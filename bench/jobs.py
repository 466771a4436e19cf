"""Whole jobs beside the usual tools: loading, BOP's masks, a tiny call, starting up and writing files."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import shapes
import trimesh
import zwrite as zw
from renderers import Llvmpipe, Zwrite
from timing import alone, beside, main
from workloads import Workload


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def loading():
    mesh = trimesh.Trimesh(*shapes.knot(2500, 200), process=False)
    with tempfile.TemporaryDirectory() as folder:
        for name in ["text.obj", "text.ply", "text.stl", "binary.stl", "binary.ply", "binary.glb"]:
            path = Path(folder, name)
            mesh.export(
                path, **{"text.ply": {"encoding": "ascii"}, "text.stl": {"file_type": "stl_ascii"}}.get(name, {})
            )
            # By default trimesh also merges vertices, which takes longer than reading a binary file.
            for process in [False] if "text" in name else [False, True]:
                ours, theirs = partial(zw.load, path), partial(trimesh.load, path, process=process)
                beside(f"a million triangles, {name}{', merging' * process}", ours, "trimesh", theirs, rounds=1)
        shapes.write_ply(Path(folder, "large.ply"), shapes.knot(10_000, 500))
        alone("ten million triangles, binary.ply", lambda: zw.load(Path(folder, "large.ply")))


def bop():
    """BOP's toolkit draws each instance alone on a canvas three times the image's sides, and counts with NumPy."""
    vertices, faces = shapes.knot(190, 16)
    vertices, faces, rng = vertices.astype("f4") * 60, faces.astype("u4"), np.random.default_rng(1)
    poses = [shapes.pose(rng.uniform([-250, -200, 800], [250, 200, 1100]), rng.normal(size=3)) for _ in range(8)]
    work = Workload(vertices, faces, 1920, 1440, np.linalg.inv(poses), focal=0.3)
    peer, scene, mesh = Llvmpipe(work), zw.Scene(), zw.Mesh(vertices, faces)
    for pose in poses:
        scene.add(mesh, pose)
    camera = zw.Camera.from_intrinsics(work.K - [[0, 0, 640], [0, 0, 480], [0, 0, 0]], 640, 480)
    sensor = scene.render(camera).depth
    stretch = np.linalg.norm(camera.unproject(np.ones((480, 640))), axis=-1)

    def toolkit():
        counts, seen = [], sensor * stretch
        for index in range(len(poses)):
            canvas = peer.decode(peer.view(index))["depth"]
            distance = canvas[480:960, 640:1280] * stretch
            visible = (distance > 0) & ((distance - seen <= 15) | (seen == 0))
            counts.append((len(np.nonzero(canvas > 0)[0]), len(np.nonzero(visible)[0])))
        return counts

    ours = [(each.px_count_all, each.px_count_visib) for each in scene.instance_masks(camera, sensor, delta=15)]
    name = f"8 instances; counts differ by {np.abs(np.subtract(ours, toolkit())).max()}"
    beside(name, lambda: scene.instance_masks(camera, sensor, delta=15), "llvmpipe", toolkit)


def starting():
    corners = np.array([[-1, -1, 2], [1, -1, 2], [0, 1, 2]], "f4")
    work = Workload(corners, np.array([[0, 1, 2]], "u4"), 64, 64, np.eye(4)[None])
    ours, theirs = Zwrite(work), Llvmpipe(work)
    beside("one triangle, 64x64", lambda: ours.view(0), "llvmpipe", lambda: theirs.view(0))
    beside("import zwrite", python("-c", "import zwrite"), "python", python("-c", "pass"))
    beside("import numpy, zwrite", python("-c", "import numpy, zwrite"), "numpy", python("-c", "import numpy"))


def writing():
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "knot.ply")
        shapes.write_ply(model, shapes.knot(800, 44))
        options = ["--orbit", "1000", "--size", "640x480", "--outputs", "depth", "--depth-format", "png", "--overwrite"]
        alone("1,000 views as PNG", python("-m", "zwrite", "render", model, "-o", Path(folder, "out"), *options))


if __name__ == "__main__":
    main(loading, bop, starting, writing)
