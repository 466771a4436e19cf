//! The `transforms.json` of NeRF, nerfstudio and instant-ngp: camera-to-world poses in OpenGL's axes.

use std::path::{Path, PathBuf};

use glam::DAffine3;
use serde_json::Value;
use zwrite_scene::{Axes, Camera, Lens, PixelOrigin, Pose};

use super::options::{CameraOptions, World};
use crate::error::{Parsed, fault};
use crate::images;

/// The camera models that are a pinhole behind OpenCV's radial and tangential terms.
const PERSPECTIVE_MODELS: [&str; 7] =
    ["OPENCV", "FULL_OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL", "PERSPECTIVE"];
/// Keys that change a camera in a way that cannot be drawn, unless they are zero or false.
const UNREADABLE: [&str; 17] = [
    "ftheta_p1",
    "latlong",
    "equirectangular",
    "orthographic",
    "rolling_shutter",
    "transform_matrix_start",
    "transform_matrix_end",
    "s1",
    "s2",
    "s3",
    "s4",
    "sx1",
    "sy1",
    "b1",
    "b2",
    "sk_x",
    "sk_y",
];

/// Whether a value is anything but zeros, false or nothing.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Array(values) => values.iter().any(is_set),
        other => !(other.is_null() || other == false || other.as_f64() == Some(0.0)),
    }
}

/// From three or four rows.
fn matrix(json: &Value) -> Parsed<Pose> {
    let mut rows: Vec<[f64; 4]> = serde_json::from_value(json.clone())
        .map_err(|error| fault!("its matrix is not rows of four numbers: {error}"))?;
    rows.extend((rows.len() == 3).then_some([0.0, 0.0, 0.0, 1.0]));
    Ok(Pose::from_rows(rows.try_into().map_err(|_| fault!("its matrix must have three or four rows"))?)?)
}

/// Whether it gives focal lengths in pixels, as files made from photographs do. NeRF's synthetic scenes give an angle.
fn is_calibrated(json: &Value) -> bool {
    json.get("fl_x").or(json["frames"][0].get("fl_x")).is_some()
}

pub(super) fn read(
    json: Value,
    folder: &Path,
    options: &CameraOptions,
    inputs: &mut Vec<PathBuf>,
) -> Parsed<Vec<Camera>> {
    let scale = DAffine3::from_scale(glam::DVec3::splat(json["applied_scale"].as_f64().unwrap_or(1.0)));
    let applied = scale * json.get("applied_transform").map_or(Ok(Pose::IDENTITY), matrix)?.affine();
    let to_world = match options.world {
        None if applied != DAffine3::IDENTITY => {
            return Err(fault!(
                "its applied_transform has moved the poses, and the mesh may be in either world: \
                 give --world original or --world transformed, or world"
            ));
        }
        Some(World::Original) if json.get("applied_transform").is_none() && is_calibrated(&json) => {
            return Err(fault!(
                "it has no applied_transform, but ScanNet++, instant-ngp and older nerfstudio move the poses without \
                 saying how, so the original world cannot be known: read the COLMAP model that it was made from, or \
                 give --world transformed, or world, for the poses as they are"
            ));
        }
        Some(World::Original) => applied.inverse(),
        _ => DAffine3::IDENTITY,
    };
    let mut camera = |frame: &Value| -> Parsed<Camera> {
        let camera = intrinsics(
            |key| frame.get(key).or(json.get(key)).filter(|value| !value.is_null()),
            folder,
            options,
            inputs,
        )?;
        let pose = (to_world * matrix(&frame["transform_matrix"])?.affine()).try_into()?;
        let camera = camera.with_pose_in(Axes::OpenGl, pose)?;
        Ok(match frame["file_path"].as_str() {
            Some(image) => camera.with_image(image),
            None => camera,
        })
    };
    let frames = json["frames"].as_array().ok_or_else(|| fault!("its frames are no list"))?;
    // ScanNet++ lists the frames that it holds out by themselves.
    let held_out = json["test_frames"].as_array().into_iter().flatten();
    frames
        .iter()
        .chain(held_out)
        .enumerate()
        .map(|(i, frame)| camera(frame).map_err(|fault| fault.within(format!("frame {i}"))))
        .collect()
}

/// A frame's camera at the origin. `field` gives its own value of a field, or else the file's. An image that
/// gives the size is added to `inputs`.
fn intrinsics<'a>(
    field: impl Fn(&str) -> Option<&'a Value>,
    folder: &Path,
    options: &CameraOptions,
    inputs: &mut Vec<PathBuf>,
) -> Parsed<Camera> {
    let number = |key: &str| {
        let parse = |value: &Value| {
            value
                .as_f64()
                .or_else(|| value.as_str()?.trim().parse().ok())
                .ok_or_else(|| fault!("{key} is {value}, which is no number"))
        };
        field(key).map(parse).transpose()
    };
    if let Some(key) = UNREADABLE.iter().find(|key| field(key).is_some_and(is_set)) {
        return Err(fault!("it has {key}, which changes the camera in a way that cannot be read"));
    }
    let mut beside = || {
        let image = field("file_path")?.as_str()?.replace('\\', "/");
        let paths =
            ["", ".png", ".jpg", ".jpeg", ".PNG", ".JPG"].map(|extension| folder.join(format!("{image}{extension}")));
        let (size, path) = paths.into_iter().find_map(|path| Some((images::size(&path)?, path)))?;
        inputs.push(path);
        Some(size)
    };
    let size = match number("w")?.zip(number("h")?) {
        Some((width, height)) => [width, height].map(|side| side.round() as usize),
        None => beside().map_or_else(|| options.needed_size(), Ok)?,
    };
    // instant-ngp's `x_fov` is in degrees, and comes before the other two.
    let focal = |axis: &str, side: usize| {
        let of_angle = |angle: f64| side as f64 / 2.0 / libm::tan(angle / 2.0);
        let from_degrees = number(&format!("{axis}_fov"))?.map(f64::to_radians).map(of_angle);
        let from_radians = number(&format!("camera_angle_{axis}"))?.map(of_angle);
        Parsed::Ok(from_degrees.or(number(&format!("fl_{axis}"))?).or(from_radians))
    };
    let (fx, fy) = (focal("x", size[0])?, focal("y", size[1])?);
    let (fx, fy) = fx.or(fy).zip(fy.or(fx)).ok_or_else(|| fault!("it has no fl_x and no camera_angle_x"))?;
    let (cx, cy) = (number("cx")?.unwrap_or(size[0] as f64 / 2.0), number("cy")?.unwrap_or(size[1] as f64 / 2.0));
    let camera = options.pinhole([fx, fy, cx, cy], size, PixelOrigin::Corner)?;

    let model = field("camera_model").or(field("camera_type"));
    let model = model.map_or("OPENCV".into(), |model| model.as_str().map_or(model.to_string(), str::to_uppercase));
    let is_fisheye = field("is_fisheye").is_some_and(is_set) || ["OPENCV_FISHEYE", "FISHEYE"].contains(&model.as_str());
    if !is_fisheye && !PERSPECTIVE_MODELS.contains(&model.as_str()) {
        return Err(fault!("the camera model {model} cannot be read"));
    }
    let mut terms = [0.0; 8];
    for (term, key) in terms.iter_mut().zip(["k1", "k2", "k3", "k4", "p1", "p2", "k5", "k6"]) {
        *term = number(key)?.unwrap_or(0.0);
    }
    if let Some(list) = field("distortion_params") {
        terms[..6].copy_from_slice(&serde_json::from_value::<[f64; 6]>(list.clone())?);
    }
    let [k1, k2, k3, k4, p1, p2, k5, k6] = terms;
    let lens = if is_fisheye {
        if [p1, p2, k5, k6] != [0.0; 4] {
            return Err(fault!("it is a fisheye with p1, p2, k5 or k6, which its writers mean different things by"));
        }
        Lens::fisheye([k1, k2, k3, k4])?
    } else if terms == [0.0; 8] {
        return Ok(camera);
    } else if model == "FULL_OPENCV" || [k5, k6] != [0.0; 2] {
        Lens::opencv(&[k1, k2, p1, p2, k3, k4, k5, k6])?
    } else if k4 == 0.0 {
        Lens::opencv(&[k1, k2, p1, p2, k3])?
    } else {
        return Err(fault!("it has a k4 without being a fisheye, which its writers mean different things by"));
    };
    Ok(camera.with_lens(lens)?)
}
