"""Lenses against OpenCV's projection, at their rims and poles too."""

import numpy as np
import pytest
import shapes
import zwrite as zw
from shapes import scene_of

cv2 = pytest.importorskip("cv2")

WIDTH, HEIGHT = 320, 240
PIXELS = np.stack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), -1).astype(float)
ROOM = scene_of(zw.Mesh(*shapes.sphere(3, 8)))


def intrinsics(focal):
    return np.array([[focal, 0, 163], [0, 1.03 * focal, 118.5], [0, 0, 1]])


def opencv_projection(points, K, lens):
    k = np.array(lens.coefficients)
    return cv2.projectPoints(points.reshape(-1, 1, 3), np.zeros(3), np.zeros(3), K, k)[0][:, 0]


def fisheye_projection(points, K, lens):
    """OpenCV's formula, which its own function applies only in front of the camera."""
    across = np.hypot(points[:, :1], points[:, 1:2])
    angle = np.arctan2(across, points[:, 2:])
    radius = angle * np.polyval([*lens.coefficients[::-1], 1], angle**2)
    return points[:, :2] / np.maximum(across, 1e-300) * radius * K.diagonal()[:2] + K[:2, 2]


def formed_pixels(K, lens, project):
    """Renders the inside of a ball, checks where each pixel's point lands, and gives the mask."""
    frame = ROOM.render(zw.Camera.from_intrinsics(K, WIDTH, HEIGHT, lens=lens), ["camera_xyz", "mask"])
    if frame.mask.any():
        landed = project(frame.camera_xyz[frame.mask].astype(float), K, lens)
        assert np.linalg.norm(landed - PIXELS[frame.mask], axis=1).max() < 0.02
    return frame.mask


def test_lenses_agree_with_opencv():
    scene, K = scene_of(zw.Mesh(*shapes.sphere(3, 8))), np.array([[300, 0, 163], [0, 310, 118.5], [0, 0, 1]])
    pixels = np.stack(np.meshgrid(np.arange(320), np.arange(240)), -1)
    for k in [-0.3, 0.1, 0.002, -0.001], [0.4, -1, 0, 0.001, 0.5, 0.3, -0.9, 0.4, 0.001, 0.002, 0, 0], None:
        lens = zw.Lens.opencv(k) if k else zw.Lens.fisheye(0.05, -0.02, 0.01, 0.001)
        camera = zw.Camera.from_intrinsics(K, 320, 240, lens=lens)
        points = scene.render(camera, "camera_xyz").camera_xyz.reshape(-1, 1, 3).astype(float)
        project = cv2.projectPoints if k else cv2.fisheye.projectPoints
        landed = project(points, np.zeros(3), np.zeros(3), K, np.array(lens.coefficients))[0].reshape(240, 320, 2)
        assert np.abs(landed - pixels).max() < 0.02
        assert np.allclose(camera.project(points.reshape(240, 320, 3))[..., :2], landed, atol=1e-8)


@pytest.mark.parametrize("seed", range(30))
def test_a_rational_lens_keeps_every_pixel_that_opencv_can_undistort(seed):
    # Calibration often gives the numerator and the denominator nearly the same root inside the image.
    rng = np.random.default_rng(seed)
    root = rng.uniform(0.05, 0.5)
    numerator = np.polymul([rng.normal(0, 0.02), rng.uniform(-0.15, 0.1), 1], [-1 / root, 1])
    shift = rng.choice([-1, 1]) * 10 ** rng.uniform(-7, -3)
    denominator = np.polymul([rng.normal(0, 0.02), rng.uniform(-0.05, 0.1), 1], [-1 / (root * (1 + shift)), 1])
    (k3, k2, k1, _), (k6, k5, k4, _) = numerator, denominator
    k = np.array([k1, k2, *rng.normal(0, 5e-4, 2), k3, k4, k5, k6])
    K, lens = intrinsics(260), zw.Lens.opencv(k)

    rays = cv2.undistortPoints(PIXELS.reshape(-1, 1, 2), K, k)[:, 0]
    landed = opencv_projection(np.c_[rays, np.ones(len(rays))], K, lens).reshape(PIXELS.shape)
    undistorted = np.abs(landed - PIXELS).max(-1) < 0.02
    mask = formed_pixels(K, lens, opencv_projection)
    assert undistorted.mean() > 0.5
    assert (undistorted & ~mask).sum() <= 0.001 * undistorted.sum()


@pytest.mark.parametrize("seed", range(20))
def test_the_rim_of_a_lens_that_turns_back_is_exact(seed):
    rng = np.random.default_rng(seed)
    k1, focal = -(10 ** rng.uniform(-1, 0.3)), 10 ** rng.uniform(1.3, 2.2)
    K = intrinsics(focal)
    mask = formed_pixels(K, zw.Lens.opencv([k1, 0, 0, 0]), opencv_projection)
    # r (1 + k1 r²) is greatest where r² = -1 / (3 k1).
    rim = 2 / 3 / np.sqrt(-3 * k1)
    radius = np.linalg.norm((PIXELS - K[:2, 2]) / K.diagonal()[:2], axis=-1)
    clear = np.abs(radius - rim) * focal > 0.02
    assert np.array_equal(mask[clear], radius[clear] < rim)


@pytest.mark.parametrize("focal", [0.3, 0.8, 5, 30, 38, 60])
def test_a_fisheye_forms_every_pixel_up_to_180_degrees_and_no_other(focal):
    K = intrinsics(focal)
    mask = formed_pixels(K, zw.Lens.fisheye(), fisheye_projection)
    angle = np.linalg.norm((PIXELS - K[:2, 2]) / K.diagonal()[:2], axis=-1)
    clear = np.abs(angle - np.pi) * focal > 0.02
    assert np.array_equal(mask[clear], angle[clear] < np.pi)


@pytest.mark.parametrize("focal", [0.8, 12, 250])
@pytest.mark.parametrize("k", [[0.1, 0.01, 0, 0], [2, 0.5, 0, 0, 0.01, 2.3, 1, 0.1]])
def test_a_lens_of_any_focal_length_is_exact(focal, k):
    assert formed_pixels(intrinsics(focal), zw.Lens.opencv(k), opencv_projection)[118, 163]
