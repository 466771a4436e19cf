"""Lenses against OpenCV's projection, at their rims and poles too."""

import pickle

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


@pytest.mark.parametrize("tilt", [(-0.002, 0.001), (0.2, 0), (-0.15, 0.3)])
def test_a_tilted_sensor_agrees_with_opencv(tilt):
    for terms in [0] * 12, [-0.1, 0.02, 0.002, -0.001, 0.003, 0.01, 0, 0, 0.002, 0.001, -0.003, 0.001]:
        assert formed_pixels(intrinsics(300), zw.Lens.opencv([*terms, *tilt]), opencv_projection).all()


ARIA = [0.406, -0.49, 0.174, 1.133, -1.701, 0.651, 6e-4, 2e-5, -1e-5, 2e-4, -6e-4, 3e-5]
COLMAP_CAMERAS = {
    "SIMPLE_PINHOLE": [300, 163, 118],
    "PINHOLE": [300, 310, 163, 118],
    "SIMPLE_RADIAL": [300, 163, 118, -0.1],
    "RADIAL": [300, 163, 118, -0.1, 0.03],
    "OPENCV": [300, 310, 163, 118, -0.1, 0.03, 0.002, -0.004],
    "OPENCV_FISHEYE": [160, 170, 163, 118, 0.05, -0.02, 0.01, 0.001],
    "FULL_OPENCV": [300, 310, 163, 118, -0.1, 0.03, 0.002, -0.004, 0.01, 0.05, -0.02, 0.003],
    "FOV": [160, 170, 163, 118, 0.9],
    "SIMPLE_RADIAL_FISHEYE": [160, 163, 118, 0.05],
    "RADIAL_FISHEYE": [160, 163, 118, 0.05, -0.02],
    "THIN_PRISM_FISHEYE": [160, 170, 163, 118, 0.05, -0.02, 0.002, -0.004, 0.01, 0.001, 0.003, -0.005],
    "RAD_TAN_THIN_PRISM_FISHEYE": [160, 170, 163, 118, *ARIA[:6], 0.004, -0.002, 0.003, 0.001, -0.005, 0.002],
    "SIMPLE_DIVISION": [200, 163, 118, -0.3],
    "DIVISION": [300, 310, 163, 118, 0.2],
    "SIMPLE_FISHEYE": [160, 163, 118],
    "FISHEYE": [160, 170, 163, 118],
    "EUCM": [160, 170, 163, 118, 0.62, 1.1],
    "EQUIRECTANGULAR": [WIDTH, HEIGHT],
}


@pytest.mark.parametrize("form", ["text", "binary"])
def test_every_colmap_model_agrees_with_pycolmap(tmp_path, form):
    pycolmap = pytest.importorskip("pycolmap")
    assert set(COLMAP_CAMERAS) == set(pycolmap.CameraModelId.__members__) - {"INVALID"}
    (tmp_path / "cameras.txt").write_text(
        "".join(
            f"{number} {name} {WIDTH} {HEIGHT} {' '.join(map(str, parameters))}\n"
            for number, (name, parameters) in enumerate(COLMAP_CAMERAS.items(), 1)
        )
    )
    images = [f"{number} 1 0 0 0 0 0 0 {number} {name}.png\n\n" for number, name in enumerate(COLMAP_CAMERAS, 1)]
    (tmp_path / "images.txt").write_text("".join(images))
    (tmp_path / "points3D.txt").write_text("")
    model = pycolmap.Reconstruction(tmp_path)
    getattr(model, f"write_{form}")(tmp_path)

    cameras = zw.read_cameras(tmp_path)
    assert [camera.name for camera in cameras] == list(COLMAP_CAMERAS)
    for number, camera in enumerate(cameras, 1):
        points = ROOM.render(camera, "camera_xyz").camera_xyz.reshape(-1, 3).astype(float)
        landed = model.cameras[number].img_from_cam(points) - 0.5
        assert np.linalg.norm(landed - PIXELS.reshape(-1, 2), axis=1).max() < 0.02, camera.name
        assert np.allclose(camera.project(points)[:, :2], landed, rtol=0, atol=1e-5), camera.name


WIDE_LENSES = [
    zw.Lens("thin_prism_fisheye", [0.01, -0.002, 0.002, -0.001, 0, 0, 0.001, 0.002]),
    zw.Lens("fisheye624", [0.01, -0.002, 0, 0, 0, 0, *ARIA[6:]]),
    zw.Lens("fov", [1.2]),
    zw.Lens("division", [-0.4]),
    zw.Lens("eucm", [0.55, 1.1]),
    zw.Lens("eucm", [0.4, 0.9]),
    zw.Lens("equirectangular"),
    zw.Lens("metashape_fisheye", [0.01, 0, 0, 0, 0.002, -0.001, 0.1, -0.02]),
    zw.Lens("metashape_equisolid", [0.01, 0, 0, 0, 0.002, -0.001, 0, 0]),
]


@pytest.mark.parametrize("lens", WIDE_LENSES, ids=repr)
def test_a_wide_lens_sees_behind_and_measures_its_planes_along_the_ray(lens):
    camera = zw.Camera.from_intrinsics(intrinsics(45), WIDTH, HEIGHT, lens=lens)
    frame = ROOM.render(camera, ["camera_xyz", "distance", "mask"])
    points = frame.camera_xyz[frame.mask].astype(float)
    assert (points[:, 2] < -0.5).sum() > 1000
    assert np.linalg.norm(camera.project(points)[:, :2] - PIXELS[frame.mask], axis=1).max() < 0.02
    assert np.array_equal(frame.mask, np.isfinite(camera.unproject(distance=np.ones((HEIGHT, WIDTH)))[..., 0]))

    far = float(np.median(frame.distance[frame.mask]))
    cut = ROOM.render(zw.Camera.from_intrinsics(intrinsics(45), WIDTH, HEIGHT, lens=lens, far=far), "mask").mask
    is_clear = np.abs(frame.distance - far) > 1e-4
    assert np.array_equal(cut[is_clear], (frame.mask & (frame.distance < far))[is_clear])


@pytest.mark.parametrize("lens", [zw.Lens("fisheye624", ARIA), zw.Lens("division", [0.3]), *WIDE_LENSES], ids=repr)
def test_a_direction_that_lands_on_the_image_is_the_one_that_is_seen_there(lens):
    camera = zw.Camera.from_intrinsics(intrinsics(45), WIDTH, HEIGHT, lens=lens)
    points = np.random.default_rng(1).normal(size=(200_000, 3))
    landed = camera.project(points)
    is_inside = ((landed[:, :2] > 0) & (landed[:, :2] < (WIDTH, HEIGHT))).all(axis=1) & (points[:, 2] > 0.01)
    assert is_inside.sum() > 10_000
    assert np.allclose(camera.unproject(landed[is_inside]), points[is_inside], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("lens", [zw.Lens.opencv([0.1] * 14), zw.Lens.fisheye(0.1), *WIDE_LENSES], ids=repr)
def test_a_lens_survives_pickles_and_the_commands_record(lens, tmp_path, run, knot):
    assert pickle.loads(pickle.dumps(lens)) == lens == zw.Lens(lens.model, lens.coefficients)
    run("render", knot, "-o", "out", "--size", "8x6", f"--lens={lens.model}:{','.join(map(str, lens.coefficients))}")
    assert zw.read_cameras(tmp_path / "out")[0].lens == lens


def test_a_lens_in_version_1_of_the_pickles_opens():
    stored = b"czwrite._zwrite\n_restore\n(Vlens\n(I01\n(lF0.1\naF0.0\naF0.0\naF0.0\nattR."
    assert pickle.loads(stored) == zw.Lens.fisheye(0.1)


@pytest.mark.parametrize(
    ("model", "coefficients", "words"),
    [("mei", [1], "one of opencv"), ("eucm", [1], "takes 2"), ("fov", [4], "omega"), ("opencv", [2] * 14, "tilt")],
)
def test_a_lens_that_makes_no_sense_is_refused(model, coefficients, words):
    with pytest.raises(ValueError, match=words):
        zw.Lens(model, coefficients)
