//! The `transforms.json` of NeRF, nerfstudio and instant-ngp: camera-to-world poses in OpenGL's axes.

mod intrinsics;

use std::path::Path;

use glam::{DAffine3, DVec3};
use serde_json::Value;
use zwrite_scene::{Axes, Camera, Pose};

use super::CameraFile;
use super::options::{CameraOptions, World};
use super::poses::{LOST, from_matrix, skipped};
use crate::error::{Parsed, fault};
use intrinsics::Fields;

/// A pose from three or four rows. None if it was lost.
fn matrix(json: &Value) -> Parsed<Option<Pose>> {
    let rows: Vec<[Value; 4]> = serde_json::from_value(json.clone())
        .map_err(|error| fault!("its matrix is not rows of four numbers: {error}"))?;
    if !(3..=4).contains(&rows.len()) {
        return Err(fault!("its matrix must have three or four rows"));
    }
    let number =
        |value| crate::json::number_or_nan(value).ok_or_else(|| fault!("its matrix holds {value}, which is no number"));
    from_matrix(&rows.as_flattened().iter().map(number).collect::<Parsed<Vec<_>>>()?)
}

/// Whether it gives focal lengths in pixels, as files made from photographs do. NeRF's synthetic scenes give an angle.
fn is_calibrated(json: &Value) -> bool {
    json.get("fl_x").or(json["frames"][0].get("fl_x")).is_some()
}

/// The map from the file's world to the one that is wanted.
fn to_world(json: &Value, world: Option<World>) -> Parsed<DAffine3> {
    let scale = DAffine3::from_scale(DVec3::splat(crate::json::number(&json["applied_scale"]).unwrap_or(1.0)));
    let moved = json.get("applied_transform").map_or(Ok(Some(Pose::IDENTITY)), matrix)?;
    let applied = scale * moved.ok_or_else(|| fault!("its applied_transform is zero or not finite"))?.affine();
    Ok(match world {
        None if applied != DAffine3::IDENTITY => {
            return Err(fault!(
                "its applied_transform has moved the poses, and the mesh may be in either world: \
                 set the option `world` to original or to transformed"
            ));
        }
        Some(World::Original) if json.get("applied_transform").is_none() && is_calibrated(json) => {
            return Err(fault!(
                "it has no applied_transform, but ScanNet++, instant-ngp and older nerfstudio move the poses without \
                 saying how, so the original world cannot be known: read the COLMAP model that it was made from, or \
                 set the option `world` to transformed for the poses as they are"
            ));
        }
        Some(World::Original) => applied.inverse(),
        _ => DAffine3::IDENTITY,
    })
}

pub(super) fn read(
    json: &Value,
    folder: &Path,
    options: &CameraOptions,
    notes: &mut CameraFile,
) -> Parsed<Vec<Camera>> {
    let to_world = to_world(json, options.world)?;
    let mut camera_unless_lost = |frame: &Value| -> Parsed<Option<Camera>> {
        let fields = Fields::new(frame, json)?;
        let Some(pose) = matrix(&frame["transform_matrix"])? else { return Ok(None) };
        let camera = fields.camera(folder, options, &mut notes.inputs)?;
        let camera = camera.with_pose_in(Axes::OpenGl, (to_world * pose.affine()).try_into()?)?;
        Ok(Some(match frame["file_path"].as_str() {
            Some(image) => camera.with_image(image),
            None => camera,
        }))
    };
    let frames = json["frames"].as_array().ok_or_else(|| fault!("its frames are no list"))?;
    // ScanNet++ lists the frames that it holds out by themselves.
    let held_out = json["test_frames"].as_array().into_iter().flatten();
    let mut cameras = Vec::new();
    let mut lost = Vec::new();
    for (place, frame) in frames.iter().chain(held_out).enumerate() {
        match camera_unless_lost(frame).map_err(|fault| fault.within(format!("frame {place}")))? {
            Some(camera) => cameras.push(camera),
            None => lost.push(frame["file_path"].as_str().map_or(place.to_string(), String::from)),
        }
    }
    notes.warnings.extend(skipped(&lost, LOST));
    Ok(cameras)
}
