"""Calls that need much memory or much time, for test_failing.py to run in a process of their own.

Each function makes its inputs in a scratch folder, and returns the call.
"""

import gzip
import pickle
import resource
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import shapes
import trimesh
import zwrite as zw
from helpers import QUAD, QUAD_UVS, corners, square
from PIL import Image
from shapes import scene_of

SMALL = zw.Camera.perspective(64, 48)
LARGE = zw.Camera.perspective(4000, 4000)
LARGEST = zw.Camera.perspective(16384, 16384)


def stack(count, **material):
    """Squares that fill the view, one behind another."""
    vertices = np.concatenate([corners(2 + i / count, half=9) for i in range(count)])
    faces = (np.arange(count)[:, None, None] * 4 + QUAD).reshape(-1, 3)
    return zw.Mesh(vertices, faces, material=zw.Material(**material))


def repeated(count):
    """The arrays of one triangle, many times over."""
    return corners(), np.tile(np.array(QUAD[0], "u4"), (count, 1))


def saved(path, content):
    path.write_bytes(content)
    return path


def textured_obj(folder, texture):
    saved(folder / "m.mtl", f"newmtl a\nmap_Kd {texture}\n".encode())
    return saved(folder / "m.obj", b"mtllib m.mtl\nv -9 -9 1\nv 9 -9 1\nv 0 9 1\nvt 0 0\nusemtl a\nf 1/1 2/1 3/1\n")


def calls_into_libraries(folder):
    """Decoders and encoders each fail in their own ways, at several stages. Each call gives something to compare."""
    noise = np.random.default_rng(0).integers(256, size=(3000, 3000, 4), dtype="u1")
    picture, frame = Image.fromarray(noise[..., :3]), zw.Frame(color=noise)
    picture.save(folder / "rgb.bmp")
    picture.save(folder / "progressive.jpg", progressive=True, subsampling=0)
    trimesh.Trimesh(*repeated(3_000_000), process=False).export(folder / "big.glb")

    def albedo(name):
        return zw.load(textured_obj(folder, name)).render(SMALL, "albedo").albedo.tobytes()

    return {
        "RGB texture": lambda: albedo("rgb.bmp"),
        "progressive JPEG": lambda: albedo("progressive.jpg"),
        "GLB": lambda: zw.load(folder / "big.glb").triangle_count,
        "PNG": lambda: frame.save(folder / "noise.png"),
    }


def hungry_calls(folder):
    """Each needs well over a hundred megabytes."""
    wall, dense = scene_of(square(half=9)), scene_of(zw.Mesh(*repeated(12_000_000)))
    faces, points = repeated(16_000_000)[1], np.zeros((8_000_000, 3))
    texture = zw.Material(texture=np.zeros((9000, 9000), "u1"))
    frame = zw.Frame(depth=np.ones((7000, 7000), "f4"))
    text = b"v 0 0 0\nv 1 0 0\nv 0 1 0\n" + b"f 1 2 3\n" * 12_000_000
    obj, noise = saved(folder / "big.obj", text), np.random.default_rng(0).bytes(1 << 20).hex().encode()
    packed = saved(folder / "big.obj.gz", gzip.compress(b"#" + noise + b"\n" + 2 * text, 1))
    zw.Frame(color=np.zeros((6000, 6000, 4), "u1")).save(folder / "big.png")
    model = zw.load(textured_obj(folder, "big.png"))
    return {
        "stream": lambda: next(wall.stream([LARGEST], "normal")),
        "ssao": lambda: wall.render(LARGE, "color", ssao=True),
        "radiance": lambda: wall.render(LARGE, "radiance"),
        "mipmaps": lambda: scene_of(zw.Mesh(corners(), QUAD, uvs=QUAD_UVS, material=texture)).render(SMALL, "color"),
        "texture file": lambda: model.render(SMALL, "albedo"),
        "lens": lambda: wall.render(zw.Camera.perspective(7000, 7000, lens=zw.Lens.fisheye(0.1)), "mask"),
        "method": lambda: wall.render(LARGE, "mask", method="zbuffer"),
        "tree": lambda: dense.render(SMALL),
        "mesh": lambda: zw.Mesh(corners(), faces),
        "point cloud": lambda: zw.PointCloud(points),
        "lines": lambda: zw.Lines(points),
        "merge": lambda: zw.Scene().add(scene_of(*[dense.objects[0].mesh] * 2)),
        "pickle": lambda: pickle.dumps(dense),
        "load": lambda: zw.load(obj),
        "gunzip": lambda: zw.load(packed),
        "save": lambda: frame.save(folder / "depth.png"),
        "composite": lambda: zw.composite([frame, frame]),
        "unproject": lambda: zw.Camera.perspective(7000, 7000).unproject(frame.depth),
        "masks": lambda: wall.instance_masks(LARGEST),
        "points": lambda: wall.points_visible(SMALL, points),
        "orbit": lambda: zw.orbit(wall, 10_000_000, 64, 48),
        "framebuffer": lambda: zw.Framebuffer(16384, 16384, clear_policy="full").clear(),
    }


def endless_calls():
    """Each would take minutes."""
    deep = scene_of(*[stack(3000)] * 300)
    camera = zw.Camera.perspective(2000, 2000)
    tiny = scene_of(*[zw.Mesh(*shapes.moved(shapes.knot(), shapes.pose([0, 0, 3])))] * 500)
    screens = [[-1, -1, 0.5, 1], [3, -1, 0.5, 1], [-1, 3, 0.5, 1]], np.tile([0, 1, 2], (30_000, 1))
    return {
        "view": lambda: deep.render(camera, layer=-1),
        "blending": lambda: scene_of(stack(30_000, color=(1, 1, 1, 0.01))).render(camera, "color"),
        "coplanar view": lambda: scene_of(zw.Mesh(*repeated(2_000_000))).render(camera, "triangle_id"),
        "batch": lambda: tiny.render([SMALL.resized(16, 16)] * 500_000, layer=-1),
        "stream": lambda: next(deep.stream([camera], layer=-1)),
        "method": lambda: scene_of(stack(20_000)).render(camera, method="zbuffer"),
        "scan lines": lambda: scene_of(stack(20_000)).render(camera, method="scanline_zbuffer"),
        "framebuffer": lambda: zw.Framebuffer(8000, 4000).draw(*screens, blend="add"),
    }


def address_space():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def still_works():
    return (scene_of(square(half=9)).render(SMALL.resized(400, 300)).depth == 2).all()


def outcome(call):
    try:
        call()
    except BaseException as error:
        return type(error).__name__
    return "done"


def without_memory(call, spare_megabytes=70):
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (address_space() + (spare_megabytes << 20), limits[1]))
    try:
        return outcome(call)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def at_each_limit(call):
    """The outcomes with more and more memory, among which any result must be the right one."""
    expected, results = call(), []
    found = {without_memory(lambda: results.append(call()), spare) for spare in [*range(4, 130, 9), 2000]}
    return " ".join(sorted(found)) if results == [expected] * len(results) else "a wrong result"


def interrupted(call):
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    return outcome(call)


if __name__ == "__main__":
    # Python leaves SIGINT ignored if its parent ignored it, as a shell does for a background job.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    still_works()
    if sys.argv[1] == "memory":
        calls, run = hungry_calls(Path(sys.argv[2])), without_memory
    elif sys.argv[1] == "libraries":
        calls, run = calls_into_libraries(Path(sys.argv[2])), at_each_limit
    else:
        calls, run = endless_calls(), interrupted
    for name, call in calls.items():
        print(f"{name}: {run(call)}" if still_works() else f"{name}: broken beforehand", flush=True)
    sys.exit(not still_works())
