"""Trajectories, transforms.json and BOP scenes, as their writers lay them out."""

import json

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import QUAD, corners
from PIL import Image
from scipy.spatial.transform import Rotation

POSES = np.array([shapes.pose([1, 2, 3], [0.3, 1.1, -0.4]), shapes.pose([-2, 0.5, 1], [1.5, 0.2, 0.1])])
SIZE = {"size": (64, 48), "intrinsics": (50, 50, 32, 24)}


def line(values, separator=" "):
    return separator.join(f"{value:.12g}" for value in np.ravel(values)) + "\n"


def table(header, order, separator=" "):
    """The poses in columns that are named t, x, y, z, and X, Y, Z, W for the quaternion."""
    rows = []
    for time, pose in enumerate(POSES):
        quaternion = Rotation.from_matrix(pose[:3, :3]).as_quat()
        values = dict(zip("txyzXYZW", [time + 0.5, *pose[:3, 3], *quaternion], strict=True))
        rows.append(line([values.get(column, 7) for column in order], separator))
    return header + "\n" + "".join(rows)


TRAJECTORIES = {
    "tum": table("# ground truth\n# timestamp tx ty tz qx qy qz qw", "txyzXYZW"),
    "w first": table("# timestamp tx ty tz qw qx qy qz", "txyzWXYZ"),
    "words first": table("# Format: time x y z qw qx qy qz", "txyzWXYZ"),
    "spreadsheet": table('My poses\n"Time (s)";"X";"Y";"Z";"Q_W";"Q_X";"Q_Y";"Q_Z"', "txyzWXYZ", ";"),
    "quaternion first": table("qw,qx,qy,qz,tx,ty,tz", "WXYZxyz", ","),
    "numbered": table("index x y z q0 q1 q2 q3", "txyzWXYZ"),
    "bare": table("t x y z w x y z", "txyzWXYZ"),
    "ros": table(
        "%time,seq,"
        + ",".join(f"pose.position.{a}" for a in "xyz")
        + "".join(f",pose.orientation.{a}" for a in "xyzw"),
        "t_xyzXYZW",
        ",",
    ),
    "kitti": "".join(line(pose[:3]) for pose in POSES),
    "replica": "".join(line(pose) for pose in POSES),
    "matrices": "\n".join("".join(map(line, pose)) for pose in POSES),
    "log": "".join(f"{i} {i} {i + 1}\n" + "".join(map(line, pose)) for i, pose in enumerate(POSES)),
}


def read(folder, text, name="poses.txt", **keywords):
    (folder / name).write_bytes(text.encode())
    return zw.read_cameras(folder / name, **keywords)


def poses_of(cameras):
    return np.array([camera.cam_to_world for camera in cameras])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \n\n"])
@pytest.mark.parametrize("kind", TRAJECTORIES)
def test_every_layout_of_a_trajectory_gives_the_same_poses(tmp_path, kind, ending):
    assert np.allclose(poses_of(read(tmp_path, TRAJECTORIES[kind].replace("\n", ending), **SIZE)), POSES)


def test_eurocs_poses_are_said_to_be_the_bodys(tmp_path):
    groups = [
        ("p_RS_R", "xyz", "m"),
        ("q_RS", "wxyz", ""),
        ("v_RS_R", "xyz", "m s^-1"),
        ("b_w_RS_S", "xyz", "rad s^-1"),
    ]
    header = "#timestamp" + "".join(f", {name}_{axis} [{unit}]" for name, axes, unit in groups for axis in axes)
    with pytest.warns(zw.ZwriteWarning, match="T_BS"):
        assert np.allclose(poses_of(read(tmp_path, table(header, "txyzWXYZ______", ","), **SIZE)), POSES)


@pytest.mark.parametrize("lost", ["nan", "-NaN", "-nan(ind)", "1.#QNAN0", "-1.#IND00", "-1.#INF00", "inf", "0"])
def test_a_lost_pose_costs_only_its_own_frame(tmp_path, lost):
    with pytest.warns(zw.ZwriteWarning, match="1 lost frames.*0001"):
        cameras = read(tmp_path, line(POSES[0]) + f"{lost} " * 16 + "\n" + line(POSES[1]), **SIZE)
    assert [camera.name for camera in cameras] == ["0000", "0002"]
    assert np.allclose(poses_of(cameras), POSES)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (table("", "xyzXYZW"), "line 2: this line has 7 numbers"),
        (table("# x y z qw qx qy qz", "txyzWXYZ"), "names a quaternion, but not each of a row's 8"),
        (TRAJECTORIES["kitti"] + "1 2 3\n" + TRAJECTORIES["kitti"], "line 3: the line ends"),
        (TRAJECTORIES["log"].rsplit("\n", 2)[0], "truncated"),
        ("just words\n", "no trajectory"),
    ],
)
def test_a_trajectory_that_is_ambiguous_or_broken_is_refused(tmp_path, text, words):
    with pytest.raises(zw.ReadError, match=words):
        read(tmp_path, text, **SIZE)


def test_notes_among_a_folder_of_matrices_are_passed_over(tmp_path):
    for i, pose in enumerate(POSES):
        np.savetxt(tmp_path / f"frame-{i}.pose.txt", pose)
    (tmp_path / "_info.txt").write_text("m_versionNumber = 4\nm_depthWidth = 640\n")
    assert np.allclose(poses_of(zw.read_cameras(tmp_path, **SIZE)), POSES)


def transforms(folder, world=None, **fields):
    frames = [{"file_path": "a.png", "transform_matrix": np.eye(4).tolist()}]
    content = {"fl_x": 50, "w": 64, "h": 48, "frames": frames} | fields
    return read(folder, json.dumps({k: v for k, v in content.items() if v is not None}), "transforms.json", world=world)


def test_held_out_frames_are_read_too(tmp_path):
    held_out = [{"file_path": "b.png", "transform_matrix": np.eye(4).tolist(), "fl_x": 70}]
    cameras = transforms(tmp_path, test_frames=held_out)
    assert [(camera.name, camera.K[0, 0]) for camera in cameras] == [("a", 50), ("b", 70)]


def test_the_original_world_must_be_recorded(tmp_path):
    with pytest.raises(zw.ReadError, match="original world cannot be known"):
        transforms(tmp_path, "original")
    assert len(transforms(tmp_path, "original", applied_transform=np.eye(4)[:3].tolist())) == 1
    assert len(transforms(tmp_path, "original", fl_x=None, camera_angle_x=0.7)) == 1


def test_the_lens_keys_of_a_transforms_json_are_applied(tmp_path):
    terms = {"k1": 0.1, "k2": 0.02, "p1": 0.003, "p2": 0.004, "k3": 0.05, "k4": 0.06, "k5": 0.07, "k6": 0.08}
    assert transforms(tmp_path, **terms)[0].lens == zw.Lens.opencv(list(terms.values()))
    assert transforms(tmp_path, is_fisheye=1, k1=0.1)[0].lens == zw.Lens.fisheye(0.1)
    assert transforms(tmp_path, camera_type="fisheye")[0].lens == zw.Lens.fisheye()
    assert transforms(tmp_path, fl_x=None, x_fov=90)[0].K[0, 0] == pytest.approx(32)
    assert transforms(tmp_path, rolling_shutter=[0, 0, 0], latlong=False)[0].lens is None


def test_the_wide_models_of_a_transforms_json_are_applied(tmp_path):
    terms = list(np.arange(1, 13) / 1000)
    aria = transforms(tmp_path, camera_model="FISHEYE624", distortion_params=terms)
    assert aria[0].lens == zw.Lens("fisheye624", terms)
    prism = transforms(tmp_path, camera_model="THIN_PRISM_FISHEYE", k3=0.1, sy1=0.2)
    assert prism[0].lens == zw.Lens("thin_prism_fisheye", [0, 0, 0, 0, 0.1, 0, 0, 0.2])
    panorama = transforms(tmp_path, camera_model="EQUIRECTANGULAR", fl_x=32, fl_y=48)[0]
    right, half_up = panorama.project([[1, 0, 0], [0, 1, -1]])[:, :2] + 0.5
    assert np.allclose([right, half_up], [[48, 24], [32, 12]])


@pytest.mark.parametrize("spelling", ["NaN", "-nan", "Infinity", "-Infinity", "inf", "null", '"NaN"'])
def test_a_number_that_is_not_finite_costs_a_transforms_json_only_its_frame(tmp_path, spelling):
    good = {"file_path": 'a NaN \\" nan.png', "sharpness": "?", "transform_matrix": np.eye(4).tolist()}
    lost = {"file_path": "b.png", "transform_matrix": [["?"] * 4] * 4}
    text = json.dumps({"fl_x": 50, "w": 64, "h": 48, "frames": [lost, good]}).replace('"?"', spelling)
    with pytest.warns(UserWarning, match=r"1 lost frames.*b\.png"):
        cameras = read(tmp_path, text, "transforms.json")
    assert [camera.image for camera in cameras] == [good["file_path"]]


def test_a_lens_term_that_is_not_finite_is_refused(tmp_path):
    with pytest.raises(zw.ReadError, match="not finite"):
        transforms(tmp_path, k1=float("nan"))


def test_a_sensor_past_the_limit_of_an_image_is_read_when_it_is_scaled_down(tmp_path):
    (tmp_path / "cameras.txt").write_text("1 PINHOLE 20010 13080 15000 15000 10005 6540\n")
    (tmp_path / "images.txt").write_text("1 1 0 0 0 0 0 0 1 a.tif\n\n")
    for options in {"scale": 0.1}, {"size": (2001, 1308)}:
        camera = zw.read_cameras(tmp_path, **options)[0]
        assert (camera.width, camera.height) == (2001, 1308)
        assert np.allclose(camera.K, [[1500, 0, 1000], [0, 1500, 653.5], [0, 0, 1]])
    with pytest.raises(zw.ReadError, match=r"20010x13080.*scale"):
        zw.read_cameras(tmp_path)


def bop_camera(folder, kind, parameters, options=(), **more):
    model = {"image_width": 64.0, "image_height": 48, "projection_model_type": kind, "projection_params": parameters}
    entry = {"cam_model": model, "cam_R_w2c": np.eye(3).ravel().tolist(), "cam_t_w2c": [0, 0, 0]} | more
    return read(folder, json.dumps({"0": entry}), "scene_camera_rgb.json", **dict(options))[0]


def test_bops_cam_model_is_applied(tmp_path):
    terms = list(np.arange(1, 13) / 1000)
    aria = bop_camera(tmp_path, "CameraModelType.FISHEYE624", [30, 31, 22, *terms])
    assert (aria.width, aria.height, aria.lens) == (64, 48, zw.Lens("fisheye624", terms))
    assert aria.K.tolist() == [[30, 0, 31], [0, 30, 22], [0, 0, 1]]
    quest = bop_camera(tmp_path, "CameraModelType.FISHEYE624", [30, 40, 31, 22, *terms], {"scale": 0.5})
    assert (quest.width, quest.K[1, 1], quest.lens) == (32, 20, aria.lens)
    assert bop_camera(tmp_path, "OpenCV", [30, 30, 31, 22, 1, 2, 3, 4, 5]).lens == zw.Lens.opencv([1, 2, 4, 5, 3])
    assert bop_camera(tmp_path, "PinholePlane", [30, 30, 31, 22], cam_K=[30, 0, 31, 0, 30, 22, 0, 0, 1]).lens is None


def test_a_lost_pose_costs_a_bop_scene_only_its_image(tmp_path):
    good = {"cam_K": [50, 0, 20, 0, 50, 15, 0, 0, 1], "cam_R_w2c": np.eye(3).ravel().tolist(), "cam_t_w2c": [0, 0, 4]}
    text = json.dumps({"1": good | {"cam_t_w2c": [np.nan] * 3}, "2": good})
    with pytest.warns(UserWarning, match=r"1 lost frames.*000001"):
        assert [camera.name for camera in read(tmp_path, text, "scene_camera.json", size=(40, 30))] == ["000002"]


def test_a_cam_model_that_cannot_be_applied_is_refused_by_name(tmp_path):
    with pytest.raises(zw.ReadError, match="Cubic"):
        bop_camera(tmp_path, "Cubic", [30, 30, 31, 22])
    with pytest.raises(zw.ReadError, match="cam_K and its cam_model"):
        bop_camera(tmp_path, "OpenCV", [30, 30, 31, 22, 1, 0, 0, 0, 0], cam_K=[30, 0, 31, 0, 30, 22, 0, 0, 1])


@pytest.mark.parametrize(
    "fields",
    [
        {"latlong": True},
        {"ftheta_p1": 0.001},
        {"rolling_shutter": [0, 0, 1]},
        {"s1": 0.01},
        {"sx1": 0.01},
        {"p1": 0.1, "is_fisheye": 1},
    ],
)
def test_a_lens_key_that_cannot_be_applied_is_refused_by_name(tmp_path, fields):
    with pytest.raises(zw.ReadError, match=next(iter(fields))):
        transforms(tmp_path, **fields)


@pytest.mark.parametrize("kind", ["u2", "f4"])
@pytest.mark.parametrize(("steps", "visible"), [(5000, 0), (20000, 1)])
def test_bops_depth_scale_applies_to_every_kind_of_image(tmp_path, run, kind, steps, visible):
    for folder in "scene/depth", "models":
        (tmp_path / folder).mkdir(parents=True)
    shapes.write_ply(tmp_path / "models/obj_000001.ply", (corners(0, half=50), np.array(QUAD)))
    camera = {"cam_K": [200, 0, 32, 0, 200, 24, 0, 0, 1], "depth_scale": 0.1}
    instance = {"cam_R_m2c": np.eye(3).ravel().tolist(), "cam_t_m2c": [0, 0, 1000], "obj_id": 1}
    (tmp_path / "scene/scene_camera.json").write_text(json.dumps({"0": camera}))
    (tmp_path / "scene/scene_gt.json").write_text(json.dumps({"0": [instance]}))
    Image.fromarray(np.full((48, 64), steps, kind)).save(tmp_path / "scene/depth/000000.tif")
    run("bop", "scene", "--models", "models", "-o", "truth")
    assert json.loads((tmp_path / "truth/scene_gt_info.json").read_text())["0"][0]["visib_fract"] == visible


def mvsnet_scene(folder, image_size):
    for part in ("cams", "images"):
        (folder / part).mkdir()
    (folder / "cams/pair.txt").write_text("2\n0\n1 1 9.5\n1\n1 0 9.5\n")
    for view, pose in enumerate(POSES):
        extrinsic = "".join(map(line, np.linalg.inv(pose)))
        text = f"extrinsic\n{extrinsic}\nintrinsic\n{50 + view} 0 32\n0 50 24\n0 0 1\n\n425 2.5\n"
        (folder / f"cams/{view:08}_cam.txt").write_text(text)
        Image.new("RGB", image_size).save(folder / f"images/{view:08}.jpg")


@pytest.mark.parametrize("part", ["", "cams"])
def test_mvsnets_cameras_have_their_own_intrinsics_and_their_images_size(tmp_path, part):
    mvsnet_scene(tmp_path, (64, 48))
    cameras = zw.read_cameras(tmp_path / part)
    assert [camera.name for camera in cameras] == ["00000000", "00000001"]
    for view, camera in enumerate(cameras):
        assert np.allclose(camera.cam_to_world, POSES[view])
        assert (camera.width, camera.height, camera.K[0, 0]) == (64, 48, 50 + view)


def test_mvsnets_intrinsics_for_another_size_than_the_images_need_that_size(tmp_path):
    mvsnet_scene(tmp_path, (256, 192))
    with pytest.raises(zw.ReadError, match="not for the size of its image"):
        zw.read_cameras(tmp_path)
    assert zw.read_cameras(tmp_path, size=(64, 48))[0].K[0, 0] == 50


def test_a_bop_scene_may_name_its_files_after_sensors(tmp_path, run):
    def add_sensor(name, width):
        (tmp_path / f"scene/depth_{name}").mkdir(parents=True)
        Image.fromarray(np.full((48, width), 1000, "u2")).save(tmp_path / f"scene/depth_{name}/000000.png")
        camera = {"cam_K": [200, 0, 32, 0, 200, 24, 0, 0, 1], "cam_R_w2c": identity, "cam_t_w2c": [0, 0, 0]}
        instance = {"cam_R_m2c": identity, "cam_t_m2c": [0, 0, 1000], "obj_id": 1}
        (tmp_path / f"scene/scene_camera_{name}.json").write_text(json.dumps({"0": camera}))
        (tmp_path / f"scene/scene_gt_{name}.json").write_text(json.dumps({"0": [instance]}))

    identity = np.eye(3).ravel().tolist()
    add_sensor("xyz", 64)
    assert zw.read_cameras(tmp_path / "scene")[0].width == 64
    add_sensor("cam1", 80)
    with pytest.raises(zw.ReadError, match=r"scene_camera_cam1\.json, scene_camera_xyz\.json"):
        zw.read_cameras(tmp_path / "scene")
    assert zw.read_cameras(tmp_path / "scene/scene_camera_cam1.json")[0].width == 80

    (tmp_path / "models").mkdir()
    shapes.write_ply(tmp_path / "models/obj_000001.ply", (corners(0, half=50), np.array(QUAD)))
    run("bop", "scene/scene_camera_cam1.json", "--models", "models", "-o", "truth")
    assert json.loads((tmp_path / "truth/scene_gt_info.json").read_text())["0"][0]["px_count_visib"] == 400


@pytest.mark.parametrize(
    ("options", "width", "focal"), [({}, 64, 50), ({"size": (130, 96)}, 130, 117), ({"size": (32, 24)}, 32, 25)]
)
def test_a_scannet_export_needs_no_intrinsics_from_the_user(tmp_path, options, width, focal):
    for folder in "pose", "intrinsic", "depth", "color":
        (tmp_path / folder).mkdir()
    for kind, extension, size, length in ("depth", "png", (64, 48), 50), ("color", "jpg", (130, 96), 117):
        matrix = [[length, 0, size[0] / 2, 0], [0, length, size[1] / 2, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
        (tmp_path / f"intrinsic/intrinsic_{kind}.txt").write_text("".join(map(line, matrix)))
        Image.new("L", size).save(tmp_path / f"{kind}/0.{extension}")
    for view, pose in enumerate(POSES):
        (tmp_path / f"pose/{view}.txt").write_text("".join(map(line, pose)))
    camera = zw.read_cameras(tmp_path, **options)[1]
    assert (camera.width, camera.K[0, 0], camera.K[1, 1]) == (width, focal, focal)
    assert np.allclose(camera.cam_to_world, POSES[1])
