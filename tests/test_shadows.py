"""Shadows, against rays that are traced to the light."""

import numpy as np
import pytest
import shapes
import zwrite as zw
from scipy.ndimage import binary_erosion
from shapes import scene_of

BALL = zw.Mesh(*shapes.sphere(1, 48))


def share_of_light(scene, camera, make_light):
    """How much of the light each pixel gets, whether the light faces it, and its point in the world."""
    frames = []
    for shadows in True, False:
        scene.lights = [make_light(shadows)]
        frames.append(scene.render(camera, ["radiance", "camera_xyz", "object_id"], antialias=1))
    shaded, plain = (frame.radiance[..., 0] for frame in frames)
    pose = camera.cam_to_world
    points = frames[0].camera_xyz @ pose[:3, :3].T + pose[:3, 3]
    return shaded / np.maximum(plain, 1e-30), (plain > 0) & (frames[0].object_id == 1), points


def blocked(points, to_light, reach, centres, radii):
    """Whether the ray from each point meets any of the balls within its reach."""
    offsets = centres - points[..., None, :]
    along = (offsets * to_light[..., None, :]).sum(-1)
    return (((offsets**2).sum(-1) - along**2 < radii**2) & (along > 0) & (along < reach)).any(-1)


def assert_sharp(share, chosen, in_shadow, pixels):
    """Checks that light is full or none from so many pixels away from a shadow's edge."""
    for region, expected in (in_shadow, 0), (~in_shadow, 1):
        inside = binary_erosion(region & chosen, iterations=pixels)
        assert inside.sum() > 50
        assert (share[inside] == expected).all()


@pytest.mark.parametrize("side", [150, 600])
@pytest.mark.parametrize("far_away", [0, 5e6])
def test_a_suns_shadows_are_as_sharp_as_the_pixels_in_a_vast_scene(side, far_away):
    # The floor is 2 km wide, and the balls are as small as 2 cm.
    rng = np.random.default_rng(0)
    middle = np.array([far_away, 0, -far_away])
    centres, radii = middle + rng.uniform([-0.4, 0.1, -0.4], [0.4, 0.3, 0.4], (6, 3)), rng.uniform(0.01, 0.1, 6)
    scene = zw.Scene()
    scene.add(zw.Mesh(*shapes.box([2000, 1, 2000])), shapes.pose(middle - [0, 0.5, 0]))
    for centre, radius in zip(centres, radii, strict=True):
        scene.add(BALL, shapes.pose(centre, scale=radius))
    eye = np.add(middle, [0.2, 1.3, 0.8])
    camera = zw.Camera.perspective(side, side, 40, cam_to_world=zw.look_at(eye, middle))
    direction = np.array([0.6, -1, 0.2]) / np.linalg.norm([0.6, -1, 0.2])
    share, floor, points = share_of_light(scene, camera, lambda on: zw.DirectionalLight(direction, shadows=on))
    assert_sharp(share, floor, blocked(points, -direction, np.inf, centres, radii), pixels=4)


@pytest.mark.parametrize("axis", [*np.eye(3), *-np.eye(3)])
@pytest.mark.parametrize("lens", [None, zw.Lens.fisheye(0.02)])
def test_a_point_light_casts_shadows_all_round_with_no_seams(axis, lens):
    rng = np.random.default_rng(1)
    ways = rng.normal(size=(40, 3))
    centres, radii = 1.5 * ways / np.linalg.norm(ways, axis=1, keepdims=True), np.full(40, 0.25)
    # The room is turned, so that the seams of the light's cube cross its walls.
    room = shapes.pose(turn=[0.3, 0.5, 0.2])
    scene = scene_of(zw.Mesh(*shapes.moved(shapes.box([8, 8, 8]), room)))
    for centre in centres:
        scene.add(BALL, shapes.pose(centre, scale=0.25))
    pose = zw.look_at(axis * 1.9 + 0.05, axis * 4 + [0.3, 0.2, 0.4])
    camera = zw.Camera.perspective(200, 200, 130, cam_to_world=pose, lens=lens)
    share, walls, points = share_of_light(scene, camera, lambda on: zw.PointLight([0, 0, 0], 9, shadows=on))
    distances = np.linalg.norm(points, axis=-1, keepdims=True)
    in_shadow = blocked(points, -points / distances, distances, centres, radii)
    # The filter may reach across a crease, from up to a tenth of a unit away.
    is_in_crease = np.sort(np.abs(points @ room[:3, :3]))[..., 1] > 3.9
    assert_sharp(share, walls & ~is_in_crease, in_shadow, pixels=5)
    assert share[binary_erosion(walls & ~in_shadow, iterations=5)].min() >= 0.5


def test_shadows_stand_still_as_the_camera_pans():
    scene = scene_of(zw.Mesh(*shapes.box([9, 0.1, 9])), zw.Mesh(*shapes.moved(shapes.knot(), shapes.pose([0, 2, 0]))))
    scene.add_light(zw.DirectionalLight([0.3, -1, 0.2], shadows=True))

    def picture(pixels):
        eye = np.array([pixels / 30, 1, 0])
        pose = np.array([[1, 0, 0, eye[0]], [0, 0, -1, eye[1]], [0, 1, 0, eye[2]], [0, 0, 0, 1]])
        return scene.render(zw.Camera.orthographic(120, 120, 4, cam_to_world=pose), "color").color.astype(int)

    assert np.ptp(picture(0)[..., 0]) > 200
    assert (np.abs(picture(0)[:, 7:] - picture(7)[:, :-7]) > 2).mean() < 0.001


def test_a_view_has_the_same_bytes_whatever_was_drawn_before():
    def new_scene(height, lights):
        scene = scene_of(zw.Mesh(*shapes.box([9, 0.1, 9])))
        scene.add(zw.Mesh(*shapes.knot()), shapes.pose([0, height, 0]))
        scene.lights = lights
        return scene

    sun, low_sun = (zw.DirectionalLight([0.3, y, 0.2], shadows=True) for y in (-1, -0.4))
    lamp, other_lamp = (zw.PointLight([x, 4, 0], 9, shadows=True) for x in (0, 1))
    spot = zw.SpotLight([0, 4, 0], [0, -1, 0.1], 9, shadows=True)
    rng = np.random.default_rng(0)
    used = new_scene(1, [])
    for height, lights in (1, [sun, lamp]), (1, [other_lamp, low_sun]), (1, [spot, sun]), (2, [spot, sun]):
        used.objects[1].pose, used.lights = shapes.pose([0, height, 0]), lights
        for side in 90, 90, 300, 90, 300, 300:
            pose = zw.look_at(rng.uniform([-1, 3, 3], [1, 4, 4]), [0, 0, 0])
            camera = zw.Camera.perspective(side, side, cam_to_world=pose)
            alone = new_scene(height, lights).render(camera, "radiance").radiance
            assert np.array_equal(used.render(camera, "radiance").radiance, alone)


def test_shadows_stand_still_as_another_object_moves():
    scene = scene_of(zw.Mesh(*shapes.box([9, 0.1, 9])), zw.Mesh(*shapes.moved(shapes.knot(), shapes.pose([0, 2, 0]))))
    scene.add_light(zw.DirectionalLight([0.3, -1, 0.2], shadows=True))
    unseen = scene.add(BALL)
    camera = zw.Camera.perspective(200, 200, cam_to_world=zw.look_at([0, 4, 3], [0, 0, 0]))
    poses = np.stack([shapes.pose([x, 0, 0]) for x in (11, 12.345, 77.7)])
    pictures = scene.render(camera, "color", poses={unseen: poses}).color.astype(int)
    assert (np.ptp(pictures, axis=0) > 2).mean() < 0.001
