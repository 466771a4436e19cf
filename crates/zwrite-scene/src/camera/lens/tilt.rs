//! A sensor that is tilted against its lens, as in a Scheimpflug camera (Louhichi and others, 2007).

use glam::{DMat3, DVec2, DVec3};

/// The homography from the upright image plane to the tilted one, and its inverse.
#[derive(Debug)]
pub(super) struct Tilt {
    onto_sensor: DMat3,
    from_sensor: DMat3,
}

/// A point under a homography, unless its ray meets the other plane behind the lens.
#[inline]
fn transform(homography: &DMat3, point: DVec2) -> Option<DVec2> {
    let landed = *homography * point.extend(1.0);
    (landed.z > 0.0).then(|| landed.truncate() / landed.z)
}

impl Tilt {
    /// From OpenCV's angles τx and τy, in radians. There is none if both are zero.
    pub(super) fn new(tau_x: f64, tau_y: f64) -> Option<Self> {
        let (sin_x, cos_x) = libm::sincos(tau_x);
        let (sin_y, cos_y) = libm::sincos(tau_y);
        let about_x = DMat3::from_cols(DVec3::X, DVec3::new(0.0, cos_x, -sin_x), DVec3::new(0.0, sin_x, cos_x));
        let about_y = DMat3::from_cols(DVec3::new(cos_y, 0.0, sin_y), DVec3::Y, DVec3::new(-sin_y, 0.0, cos_y));
        let rotation = about_y * about_x;
        // The optical axis still lands on the principal point, at the same distance from the lens.
        let axis = rotation.z_axis;
        let recentre = DMat3::from_cols(DVec3::X * axis.z, DVec3::Y * axis.z, DVec3::new(-axis.x, -axis.y, 1.0));
        let onto_sensor = recentre * rotation;
        (tau_x != 0.0 || tau_y != 0.0).then(|| Self { onto_sensor, from_sensor: onto_sensor.inverse() })
    }

    #[inline]
    pub(super) fn apply(&self, point: DVec2) -> Option<DVec2> {
        transform(&self.onto_sensor, point)
    }

    #[inline]
    pub(super) fn undo(&self, point: DVec2) -> Option<DVec2> {
        transform(&self.from_sensor, point)
    }
}
