//! The `transforms.json` of NeRF, nerfstudio and instant-ngp: camera-to-world poses in OpenGL's axes.

use std::path::{Path, PathBuf};

use glam::DAffine3;
use serde_json::Value;
use zwrite_scene::{Axes, Camera, Lens, PixelOrigin, Pose};

use super::options::{CameraOptions, World};
use crate::error::{Parsed, fault};
use crate::images;

/// From three or four rows.
fn matrix(json: &Value) -> Parsed<Pose> {
    let mut rows: Vec<[f64; 4]> = serde_json::from_value(json.clone())
        .map_err(|error| fault!("its matrix is not rows of four numbers: {error}"))?;
    rows.extend((rows.len() == 3).then_some([0.0, 0.0, 0.0, 1.0]));
    Ok(Pose::from_rows(rows.try_into().map_err(|_| fault!("its matrix must have three or four rows"))?)?)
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
    frames
        .iter()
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
    let focal = |length: &str, angle: &str, side: usize| {
        Parsed::Ok(number(length)?.or(number(angle)?.map(|angle| side as f64 / 2.0 / libm::tan(angle / 2.0))))
    };
    let (fx, fy) = (focal("fl_x", "camera_angle_x", size[0])?, focal("fl_y", "camera_angle_y", size[1])?);
    let (fx, fy) = fx.or(fy).zip(fy.or(fx)).ok_or_else(|| fault!("it has no fl_x and no camera_angle_x"))?;
    let (cx, cy) = (number("cx")?.unwrap_or(size[0] as f64 / 2.0), number("cy")?.unwrap_or(size[1] as f64 / 2.0));
    let camera = options.pinhole([fx, fy, cx, cy], size, PixelOrigin::Corner)?;

    let listed: Option<[f64; 6]> =
        field("distortion_params").map(|list| serde_json::from_value(list.clone())).transpose()?;
    let mut named = [0.0; 6];
    for (value, key) in named.iter_mut().zip(["k1", "k2", "k3", "k4", "p1", "p2"]) {
        *value = number(key)?.unwrap_or(0.0);
    }
    let [k1, k2, k3, k4, p1, p2] = listed.unwrap_or(named);
    let model = field("camera_model").and_then(Value::as_str).unwrap_or("OPENCV");
    let lens = match model {
        _ if model == "OPENCV_FISHEYE" || field("is_fisheye").is_some_and(|fisheye| fisheye == true) => {
            Lens::fisheye([k1, k2, k3, k4])?
        }
        "OPENCV" | "PINHOLE" | "SIMPLE_PINHOLE" | "SIMPLE_RADIAL" | "RADIAL" => match [k1, k2, p1, p2, k3] {
            _ if k4 != 0.0 => {
                return Err(fault!("it has a k4 without being a fisheye, which its writers mean different things by"));
            }
            [0.0, 0.0, 0.0, 0.0, 0.0] => return Ok(camera),
            coefficients => Lens::opencv(&coefficients)?,
        },
        _ => return Err(fault!("the camera model {model} cannot be read")),
    };
    Ok(camera.with_lens(lens)?)
}
