//! Camera-to-world poses as files write them, and the cameras of a file that holds nothing else.

use glam::{DAffine3, DQuat, DVec4};
use zwrite_scene::{Camera, PixelOrigin, Pose};

use super::options::CameraOptions;
use crate::error::{Fault, Parsed, fault};

/// How many skipped views a warning names.
const MOST_NAMED: usize = 10;
/// Why a frame that tracking lost is skipped.
pub(super) const LOST: &str = "lost frames, whose poses are zero or not finite,";

/// A view's name, and its pose unless tracking lost that.
pub(super) type NamedPose = (String, Option<Pose>);

/// A pose from a quaternion, x, y, z and then w, and a translation.
pub(super) fn from_quaternion(quaternion: [f64; 4], translation: [f64; 3]) -> Parsed<Pose> {
    let length = DVec4::from(quaternion).length();
    if !(0.9..1.1).contains(&length) {
        return Err(fault!("its quaternion has the length {length}, not 1"));
    }
    Ok(DAffine3::from_rotation_translation(DQuat::from_array(quaternion) / length, translation.into()).try_into()?)
}

/// A pose from twelve or sixteen numbers, row by row. None if tracking lost it, and so wrote zeros or no numbers.
pub(super) fn from_matrix(values: &[f64]) -> Parsed<Option<Pose>> {
    let mut rows = Pose::IDENTITY.to_rows();
    rows.as_flattened_mut()[..values.len()].copy_from_slice(values);
    let is_lost = !values.iter().all(|value| value.is_finite()) || values[..12] == [0.0; 12];
    Ok((!is_lost).then(|| Pose::from_rows(rows)).transpose()?)
}

/// A warning that the views with these names are skipped, if there are any. `kind` says what they have in common.
pub(super) fn skipped(names: &[String], kind: &str) -> Option<String> {
    let named = names[..names.len().min(MOST_NAMED)].join(", ");
    let more = if names.len() > MOST_NAMED { ", …" } else { "" };
    (!names.is_empty()).then(|| format!("{} {kind} are skipped: {named}{more}", names.len()))
}

/// The camera that the options describe, for a file that holds only poses.
pub(super) fn given_camera(options: &CameraOptions) -> Parsed<Camera> {
    let (Some(intrinsics), Some(size)) = (options.intrinsics, options.size) else {
        return Err(fault!("it holds only poses: give the option `intrinsics` and the option `size`"));
    };
    options.pinhole(intrinsics, size, PixelOrigin::Center)
}

/// A copy of `camera` in each pose. Views that have none are reported as being of the kind `poseless`.
pub(super) fn posed(
    camera: &Camera,
    poses: Vec<NamedPose>,
    poseless: &str,
    warnings: &mut Vec<String>,
) -> Parsed<Vec<Camera>> {
    let mut cameras = Vec::new();
    let mut left_out = Vec::new();
    for (name, pose) in poses {
        match pose.map(|pose| camera.clone().with_pose(pose)) {
            Some(posed) => cameras.push(posed.map_err(|error| Fault::from(error).within(&name))?.with_name(name)),
            None => left_out.push(name),
        }
    }
    warnings.extend(skipped(&left_out, poseless));
    Ok(cameras)
}
