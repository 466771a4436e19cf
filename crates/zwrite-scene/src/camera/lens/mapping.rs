//! Ideal projections from directions onto a plane. Each has an inverse in closed form.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DVec2, DVec3};

/// A perspective lens with distortion ends this many radians short of 90° from its axis.
const PERSPECTIVE_MARGIN: f64 = 1e-3;

/// An ideal projection. Below, θ is a direction's angle from the axis and r its radius on the plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mapping {
    /// r = tan θ.
    Perspective,
    /// r = θ.
    Equidistant,
    /// r = 2 sin(θ / 2).
    Equisolid,
    /// r = atan(gain × tan θ) / ω, where the gain is 2 tan(ω / 2) (Devernay and Faugeras, 2001).
    FieldOfView { omega: f64, gain: f64 },
    /// tan θ = r / (1 + k r²) (Fitzgibbon, 2001).
    Division { k: f64 },
    /// The enhanced unified model (Khomutenko, Garcia and Martinet, 2016).
    EnhancedUnified { alpha: f64, beta: f64 },
    /// x is the longitude to the right of the axis and y the latitude below it, in radians.
    Equirectangular,
}

fn angle_from_axis(direction: DVec3) -> f64 {
    libm::atan2(direction.truncate().length(), direction.z)
}

/// The unit vector at an angle from the axis, on the side where `point` is.
fn at_angle(angle: f64, point: DVec2) -> DVec3 {
    let (sine, cosine) = libm::sincos(angle);
    (point.normalize_or_zero() * sine).extend(cosine)
}

impl Mapping {
    /// The radius up to which a distortion may follow this mapping.
    pub(super) fn most_radius(self) -> f64 {
        match self {
            Self::Equidistant => PI,
            Self::Equisolid => 2.0,
            _ => libm::tan(FRAC_PI_2 - PERSPECTIVE_MARGIN),
        }
    }

    /// Where a direction lands, if it is imaged.
    #[inline]
    pub(super) fn project(self, direction: DVec3) -> Option<DVec2> {
        let across = direction.truncate();
        let z = direction.z;
        match self {
            Self::Perspective => (z > 0.0).then(|| across / z),
            Self::Equidistant => Some(across.normalize_or_zero() * angle_from_axis(direction)),
            Self::Equisolid => Some(across.normalize_or_zero() * 2.0 * libm::sin(angle_from_axis(direction) / 2.0)),
            Self::FieldOfView { omega, gain } => {
                Some(across.normalize_or_zero() * angle_from_axis((across * gain).extend(z)) / omega)
            }
            Self::Division { k } => {
                // This is the root of a quadratic that lies before the turn. It is NaN for a direction beyond the turn.
                let divisor = z.midpoint((z * z - 4.0 * k * across.length_squared()).sqrt());
                (divisor > 0.0).then(|| across / divisor)
            }
            Self::EnhancedUnified { alpha, beta } => {
                let distance = (beta * across.length_squared() + z * z).sqrt();
                let divisor = alpha * distance + (1.0 - alpha) * z;
                let is_before_turn = alpha * z + (1.0 - alpha) * distance >= 0.0;
                (divisor > 0.0 && is_before_turn).then(|| across / divisor)
            }
            Self::Equirectangular => {
                let longitude = libm::atan2(direction.x, z);
                let latitude = libm::atan2(direction.y, DVec2::new(direction.x, z).length());
                Some(DVec2::new(longitude, latitude))
            }
        }
    }

    /// A direction, of any length, that lands at a point, if one does.
    #[inline]
    pub(super) fn unproject(self, point: DVec2) -> Option<DVec3> {
        let squared_radius = point.length_squared();
        match self {
            Self::Perspective => Some(point.extend(1.0)),
            Self::Equidistant => (point.length() <= PI).then(|| at_angle(point.length(), point)),
            Self::Equisolid => (squared_radius <= 4.0).then(|| at_angle(2.0 * libm::asin(point.length() / 2.0), point)),
            Self::FieldOfView { omega, gain } => {
                let angle = point.length() * omega;
                (angle <= PI).then(|| at_angle(angle, point) / DVec3::new(gain, gain, 1.0))
            }
            Self::Division { k } => (k * squared_radius <= 1.0).then(|| point.extend(1.0 + k * squared_radius)),
            Self::EnhancedUnified { alpha, beta } => {
                // The root is NaN for a point beyond the turn.
                let root = (1.0 - (2.0 * alpha - 1.0) * beta * squared_radius).sqrt();
                let z = (1.0 - alpha * alpha * beta * squared_radius) / (alpha * root + 1.0 - alpha);
                Some(point.extend(z)).filter(|&direction| self.project(direction).is_some())
            }
            Self::Equirectangular => (point.x.abs() <= PI && point.y.abs() <= FRAC_PI_2).then(|| {
                let (right, forward) = libm::sincos(point.x);
                let (down, level) = libm::sincos(point.y);
                DVec3::new(right * level, down, forward * level)
            }),
        }
    }
}
