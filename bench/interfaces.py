"""Every output through Rust, Python and the command, in milliseconds a view. The command also loads and writes."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import shapes
import zwrite as zw
from timing import main, milliseconds

OUTPUTS = [
    *["depth", "distance", "mask", "object_id", "triangle_id", "barycentric", "normal", "shading_normal"],
    *["camera_xyz", "object_xyz", "albedo", "color"],
]
EXAMPLE = ["cargo", "run", "--quiet", "--release", "--example", "time_outputs", "--"]


def run(*arguments):
    root = Path(__file__).parent.parent
    return subprocess.run([*map(str, arguments)], cwd=root, check=True, capture_output=True, text=True).stdout


def compare(mesh, size, views):
    with tempfile.TemporaryDirectory() as folder:
        model, out = Path(folder, "model.ply"), Path(folder, "out")
        shapes.write_ply(model, mesh)
        command = partial(run, sys.executable, "-m", "zwrite", "render", model, "-o", out, "--overwrite")
        command = partial(command, "--orbit", views, "--size", size, "--outputs")
        command("mask")
        scene, cameras = zw.load(model), zw.read_cameras(out / "zwrite.json")
        through_rust = map(float, run(*EXAMPLE, model, out / "zwrite.json", *OUTPUTS).split())

        def python(output):
            for camera in cameras:
                scene.render(camera, output)

        print(f"{f'{len(mesh[1])} triangles, {size}':30}{'Rust':>10}{'Python':>10}{'command':>10}")
        for output, rust in zip(OUTPUTS, through_rust, strict=True):
            times = milliseconds(partial(python, output), partial(command, output))
            print(f"{output:30}{rust:10.3f}" + "".join(f"{time / views:10.3f}" for time in times), flush=True)


def small():
    compare(shapes.sphere(rings=16, bumps=0.2), "96x64", 2000)


def large():
    compare(shapes.sphere(rings=500, bumps=0.2), "2560x1440", 16)


if __name__ == "__main__":
    main(small, large)
