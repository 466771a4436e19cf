"""What each output and option costs, unusual inputs, threads and memory."""

import gc
import os
import time

import numpy as np
import shapes
import zwrite as zw
from shapes import scene_of
from timing import alone, beside, main, milliseconds
from workloads import blotches, hall

rng = np.random.default_rng(2)
INSIDE = zw.look_at([-8, 1.7, 0.3], [4, 2.5, -1])
OUTSIDE = zw.look_at([0.3, 0.8, 2.6], [0, 0, 0])


def camera(width=1280, height=720, pose=OUTSIDE, **keywords):
    return zw.Camera.perspective(width, height, 50, cam_to_world=pose, **keywords)


def warm(scene, *arguments, **keywords):
    """A render that has been made often enough for the scene's meshes to have their refined BVHs."""
    for _ in range(60):
        scene.render(*arguments, **keywords)
    return lambda: scene.render(*arguments, **keywords)


def textured_hall(**material):
    vertices, faces = hall()
    texture = blotches(rng)
    texture[..., 3] = np.where(texture[..., 0] > 130, 255, 0) if material else 255
    material = zw.Material(texture=texture, **material)
    return scene_of(zw.Mesh(vertices, faces, uvs=vertices @ [[0.3, 0.1], [0.1, 0.3], [0.25, -0.2]], material=material))


def foliage(count=20_000):
    """A crown of square cards, each with a leaf that fills half of it."""
    centres, (along, across) = rng.normal(0, 0.45, (count, 1, 3)), rng.normal(0, 0.025, (2, count, 1, 3))
    uvs = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    vertices = centres + along * (2 * uvs[:, :1] - 1) + across * (2 * uvs[:, 1:] - 1)
    faces = 4 * np.arange(count)[:, None, None] + [[0, 1, 2], [0, 2, 3]]
    u, v = np.mgrid[-1:1:256j, -1:1:256j]
    leaf = np.dstack([np.full((256, 256, 3), 99), 255 * (abs(u) < 0.75 * (1 - v * v))]).astype("u1")
    material = zw.Material(texture=leaf, alpha_mode="mask")
    return scene_of(
        zw.Mesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), uvs=np.tile(uvs, (count, 1)), material=material)
    )


def options():
    scene, view = textured_hall(), camera(pose=INSIDE)
    for name in [
        "depth",
        "distance",
        "mask",
        "object_id",
        "triangle_id",
        "barycentric",
        "normal",
        "camera_xyz",
        "object_xyz",
        "albedo",
    ]:
        alone(name, warm(scene, view, [name]))
    alone("second layer", warm(scene, view, layer=1))
    alone("backdrop", warm(scene, view, backdrop_depth=np.full((720, 1280), 6, "f4")))
    for name, lens in {"opencv": zw.Lens.opencv([-0.2, 0.05, 1e-3, 0]), "fisheye": zw.Lens.fisheye(0.02)}.items():
        alone(f"depth, {name} lens", warm(scene, camera(pose=INSIDE, lens=lens)))
    scene.lights, scene.ambient = [zw.PointLight([0, 4, 0])], 0.1
    alone("color, 1 sample", warm(scene, view, ["color"], antialias=1))
    alone("color, 4 samples", warm(scene, view, ["color"]))
    alone("color, 1 sample, occlusion", warm(scene, view, ["color"], antialias=1, ssao=True))
    scene.lights = [zw.PointLight([0, 4, 0], shadows=True)]
    alone("color, 1 sample, shadows", warm(scene, view, ["color"], antialias=1))
    alone("depth, all cut out", warm(textured_hall(alpha_mode="mask"), view))
    alone("color, 1 sample, all blended", warm(textured_hall(alpha_mode="blend"), view, ["color"], antialias=1))


def inputs():
    vertices, faces = shapes.knot(2000, 120)
    dense = scene_of(zw.Mesh(vertices, faces))
    alone("480k triangles, 64x64", warm(dense, camera(64, 64)))
    alone("480k triangles, 1280x720", warm(dense, camera()))
    alone("480k triangles, 7680x4320", warm(dense, camera(7680, 4320)))
    alone("480k triangles, shuffled", warm(scene_of(zw.Mesh(vertices, rng.permutation(faces))), camera()))
    alone("480k triangles in one tile", warm(scene_of(zw.Mesh(vertices * 0.04, faces)), camera()))
    wall = zw.Mesh([[-9, -9, 0], [9, -9, 0], [9, 9, 0], [-9, 9, 0]], [[0, 1, 2], [0, 2, 3]])
    alone("two triangles filling the screen", warm(scene_of(wall), camera()))

    many, cube = zw.Scene(), zw.Mesh(*shapes.box((0.01,) * 3))
    poses = np.tile(np.eye(4), (100_000, 1, 1, 1))
    poses[..., :3, 3] = rng.uniform(-1, 1, (100_000, 1, 3))
    moves = {many.add(cube, pose[0]): pose for pose in poses}
    alone("100,000 cubes", warm(many, camera()))
    alone("100,000 cubes, all moving", lambda: many.render(camera(), poses=moves))
    ball = shapes.sphere(0.04, 8)
    distinct = scene_of(*(zw.Mesh(ball[0] + at, ball[1]) for at in rng.uniform(-1, 1, (5000, 3))))
    alone("5,000 distinct meshes", warm(distinct, camera()))
    alone("foliage of 20,000 cut-out cards", warm(foliage(), camera()))
    points = rng.standard_normal((20_000_000, 3), "f4")
    cloud = scene_of(zw.PointCloud(points / np.linalg.norm(points, axis=1, keepdims=True)))
    alone("20 million points", warm(cloud, camera()))


def bvhs():
    """What single frames cost while a mesh's BVH is refined, and what unseen objects cost."""
    for length in (2_000, 14_000, 56_000):
        vertices, faces = shapes.knot(length, 120)
        scene, view = scene_of(zw.Mesh(vertices.astype("f4"), faces)), camera(640, 480)
        ends = [time.perf_counter()]
        for _ in range(150):
            scene.render(view)
            ends.append(time.perf_counter())
        times = np.diff(ends) * 1e3
        stall = (times[1:-1] / np.maximum(times[:-2], times[2:])).max()
        print(f"{len(faces)} triangles: first {times[0]:.1f} ms, last {times[-1]:.1f} ms, worst stall {stall:.2f}x")

    cube = zw.Mesh(*shapes.box((0.3,) * 3))
    for side in (32, 316):
        field = zw.Scene()
        for x, y in np.ndindex(side, side):
            field.add(cube, shapes.pose([x - side // 2, y - side // 2, 0]))
        alone(f"a few of {side * side} objects", warm(field, camera(640, 480)))


def threads():
    scene, cores = scene_of(zw.Mesh(*shapes.knot(2720, 160))), zw.threads()
    works = {"a batch of 64": warm(scene, zw.orbit(scene, 64, 320, 240)), "one view": warm(scene, camera(1920, 1080))}

    def on(count, work):
        return lambda: (zw.set_threads(count), work())

    for name, work in works.items():
        for count in (count for count in (2, 4, 8, 16, 32, 64) if count <= cores):
            beside(f"{name}, {count} threads", on(count, work), "1 thread", on(1, work), rounds=5)
    zw.set_threads(cores)


def floors():
    """The time for one core just to fill a new depth image, and to read 36 bytes for each of a million triangles."""
    for width, height in [(128, 128), (640, 480), (1280, 720), (1920, 1080)]:
        alone(f"fill {width}x{height}", lambda shape=(height, width): np.ones(shape, "f4"))
    corners = np.ones(9_000_000, "i4")
    print(f"{'read a million triangles':44}{milliseconds(corners.max)[0]:11.3f} ms")


def resident():
    gc.collect()
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def memory():
    vertices, faces = shapes.knot(8000, 256)
    vertices, before = vertices.astype("f4"), resident()
    scene = scene_of(zw.Mesh(vertices, faces))
    warm(scene, camera(640, 480))
    print(f"bytes held a triangle: {(resident() - before) / len(faces):.1f}")

    ball, view = shapes.sphere(1, 4), camera(64, 64)
    first = scene_of(zw.Mesh(*ball)).render(view).depth
    for count in range(1, 200_001):
        last = scene_of(zw.Mesh(*ball)).render(view).depth
        if count in (2000, 200_000):
            print(f"after {count} scenes: {resident() / 1e6:.1f} MB, the same picture: {np.array_equal(first, last)}")


if __name__ == "__main__":
    main(options, inputs, bvhs, threads, floors, memory)
