//! Pointing a camera at a point.

use glam::{DAffine3, DVec3};

use crate::{Pose, SceneError};

/// The world axis that points up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Up {
    /// As in glTF. The front faces +z.
    #[default]
    Y,
    /// As in CAD, robotics and maps. The front faces −y.
    Z,
}

impl From<Up> for [f64; 3] {
    fn from(up: Up) -> Self {
        match up {
            Up::Y => [0.0, 1.0, 0.0],
            Up::Z => [0.0, 0.0, 1.0],
        }
    }
}

/// The camera-to-world pose, in OpenCV's axes, of a camera at `eye` that sees `target` with `up` upright.
pub fn look_at(eye: [f64; 3], target: [f64; 3], up: impl Into<[f64; 3]>) -> Result<Pose, SceneError> {
    let [eye, target, up] = [eye, target, up.into()].map(DVec3::from);
    if let Some((name, _)) = [("eye", eye), ("target", target), ("up", up)].iter().find(|named| !named.1.is_finite()) {
        return Err(SceneError::NotFinite(name));
    }
    let forward = (target - eye).try_normalize().ok_or(SceneError::EyeAtTarget)?;
    let right = forward.cross(up.normalize_or_zero());
    if right.length() < 1e-9 {
        return Err(SceneError::UpAlongView);
    }
    let right = right.normalize();
    DAffine3::from_cols(right, forward.cross(right), forward, eye).try_into()
}
