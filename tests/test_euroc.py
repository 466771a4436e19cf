"""Sequences in the layout of the EuRoC MAV data set."""

import numpy as np
import pytest
import shapes
import zwrite as zw
from scipy.spatial.transform import Rotation

START = 1403636579763555584
STEP = 5_000_000
CAMERA_TO_BODY = shapes.pose([-0.02, -0.06, 0.01], [0, 0.1, 1.5])
MARKER_TO_BODY = shapes.pose([0.07, -0.03, -0.12], [3, 0.2, 0])
HEADER = "#timestamp [ns],p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z []\n"
CAMERA = """resolution: [752, 480]
camera_model: pinhole
intrinsics: [458, 457, 367, 248] #fu, fv, cu, cv
distortion_model: radial-tangential
distortion_coefficients: [-0.28, 0.07, 0.0002, 1.7e-05]
"""


def marker_pose(step):
    """The marker turns and moves at a steady rate, so interpolation is exact."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(np.array([0.1, 0.2, -0.1]) * step).as_matrix()
    pose[:3, 3] = [step, 2, -0.5 * step]
    return pose


def camera_pose(step):
    return marker_pose(step) @ np.linalg.inv(MARKER_TO_BODY) @ CAMERA_TO_BODY


def sensor_text(to_body):
    rows = ",\n         ".join(", ".join(map(str, row)) for row in to_body)
    return f"%YAML:1.0\n# A sensor.\nT_BS:\n  cols: 4\n  rows: 4\n  data: [{rows}]\n"


@pytest.fixture
def sequence(tmp_path):
    rows = []
    for step in [0, 1, 2, 3, 30, 31]:
        pose = marker_pose(step)
        x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat() * (-1) ** step
        rows.append(",".join(map(str, [START + step * STEP, *pose[:3, 3], w, x, y, z])) + "\n")
    times = [START + int(step * STEP) for step in [-1, 0, 1.25, 15, 31, 32]]
    files = {
        "vicon0/data.csv": HEADER + "".join(rows),
        "vicon0/sensor.yaml": sensor_text(MARKER_TO_BODY),
        "cam0/data.csv": "#timestamp [ns],filename\n" + "".join(f"{time},{time}.png\n" for time in times),
        "cam0/sensor.yaml": sensor_text(CAMERA_TO_BODY) + CAMERA,
    }
    for name, text in files.items():
        (tmp_path / "mav0" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mav0" / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("part", ["", "mav0", "mav0/cam0", "mav0/cam0/sensor.yaml"])
def test_each_image_gets_the_cameras_pose_at_its_time(sequence, part):
    with pytest.warns(UserWarning, match="3 images at times that the ground truth does not cover"):
        cameras = zw.read_cameras(sequence / part)
    for camera, step in zip(cameras, [0, 1.25, 31], strict=True):
        assert camera.name == str(START + int(step * STEP))
        assert np.allclose(camera.cam_to_world, camera_pose(step), rtol=0, atol=1e-4)
        assert camera.K.tolist() == [[458, 0, 367], [0, 457, 248], [0, 0, 1]]
        assert (camera.width, camera.lens) == (752, zw.Lens.opencv([-0.28, 0.07, 0.0002, 1.7e-05]))


def test_the_ground_truth_gives_the_first_camera_unless_the_user_gives_another(sequence):
    truth = sequence / "mav0/vicon0/data.csv"
    assert np.allclose(zw.read_cameras(truth)[4].cam_to_world, camera_pose(30))
    with pytest.warns(UserWarning, match="poses of the body"):
        cameras = zw.read_cameras(truth, size=(64, 48), intrinsics=(50, 50, 32, 24))
    assert np.allclose(cameras[4].cam_to_world, marker_pose(30))


def test_the_list_of_images_may_come_from_a_spreadsheet(sequence):
    (sequence / "mav0/cam0/data.csv").write_text(f'"filename";"time"\r\n"7.png";"{START + STEP}"\r\n')
    (camera,) = zw.read_cameras(sequence)
    assert camera.name == "7"
    assert np.allclose(camera.cam_to_world, camera_pose(1))


@pytest.mark.parametrize(("old", "new"), [("pinhole", "omni"), ("radial-tangential", "cubic")])
def test_a_model_that_cannot_be_applied_is_refused_by_name(sequence, old, new):
    (sequence / "mav0/cam0/sensor.yaml").write_text(sensor_text(CAMERA_TO_BODY) + CAMERA.replace(old, new))
    with pytest.raises(zw.ReadError, match=rf"sensor\.yaml.*{new}"):
        zw.read_cameras(sequence)
