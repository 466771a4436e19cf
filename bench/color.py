"""What samples, shadows and further outputs add to a colour view, with every object moving."""

from functools import partial

import numpy as np
import shapes
import zwrite as zw
from timing import main, milliseconds
from workloads import blotches, hall

SIZES = [(64, 64), (84, 84), (640, 480), (1920, 1080)]
VIEWS = 8


def robot():
    """Eight links of 100,000 triangles in all on a floor, with a camera's pose and a place for a lamp."""
    scene = zw.Scene()
    scene.add(zw.Mesh(*shapes.box([8, 0.1, 8])), shapes.pose([0, -0.05, 0]))
    for link in range(8):
        place = [0.3 * np.sin(link), 0.2 + 0.15 * link, 0.3 * np.cos(1.3 * link)]
        scene.add(zw.Mesh(*shapes.knot(260, 24)), shapes.pose(place, scale=0.22))
    return scene, zw.look_at([1.3, 1.4, 1.7], [0, 0.6, 0]), [1, 3, 0.5]


def interior():
    """A textured hall of 266,000 triangles that is open to the sky, with a camera's pose and a place for a lamp."""
    vertices, faces = hall()
    is_roof = (vertices[faces][..., 1] > 6.05).all(1)
    uvs = vertices @ [[0.3, 0.1], [0.1, 0.3], [0.25, -0.2]]
    material = zw.Material(texture=blotches(np.random.default_rng(0)))
    scene = shapes.scene_of(zw.Mesh(vertices, faces[~is_roof], uvs=uvs, material=material))
    return scene, zw.look_at([-8, 1.7, 0.3], [4, 2.5, -1]), [0, 4, 0]


def moving(scene, camera, light, outputs=("color",), **options):
    """Work that renders a few views, and moves every object before each."""
    shifts = [shapes.pose([0.002 * view, 0, 0]) for view in range(VIEWS)]
    moves = [{thing: shift @ thing.pose for thing in scene.objects} for shift in shifts]

    def work():
        scene.lights = [light]
        for poses in moves:
            scene.render(camera, outputs, poses=poses, **options)

    for _ in range(8):
        work()
    return work


def costs():
    print(f"{'':20}{'4 samples':>12}{'over 1':>8}{'with IDs':>10}{'sun':>7}{'lamp':>7}")
    for make in robot, interior:
        scene, pose, lamp_place = make()
        scene.ambient = 0.1
        sun = partial(zw.DirectionalLight, [0.3, -1, -0.25])
        lamp = partial(zw.PointLight, lamp_place, 20)
        for width, height in SIZES:
            view = partial(moving, scene, zw.Camera.perspective(width, height, 50, cam_to_world=pose))
            plain, one_sample, with_ids, sun_shadows, lamp_plain, lamp_shadows = milliseconds(
                view(sun()),
                view(sun(), antialias=1),
                view(sun(), ["color", "depth", "object_id"]),
                view(sun(shadows=True)),
                view(lamp()),
                view(lamp(shadows=True)),
                rounds=5,
            )
            name = f"{make.__name__} {width}x{height}"
            print(
                f"{name:20}{plain / VIEWS:9.2f} ms{plain / one_sample:7.2f}x{with_ids / plain:9.2f}x"
                f"{sun_shadows / plain:6.2f}x{lamp_shadows / lamp_plain:6.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main(costs)
