//! The lens models that calibration programs write, each as a recipe of the same few steps.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::DVec2;

use super::distortion::{Decentring, Distortion};
use super::mapping::Mapping;
use super::radial::Radial;
use super::tilt::Tilt;
use super::{Steps, padded};
use crate::SceneError;
use crate::error::in_range;

/// The formula that a [`Lens`](super::Lens) follows. Each takes its coefficients in the order of the program that
/// defines it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum LensModel {
    /// OpenCV's radial-tangential, rational, thin-prism and tilted models:
    /// `k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4[, τx, τy]]]]`.
    #[strum(serialize = "opencv")]
    OpenCv,
    /// OpenCV's fisheye (Kannala and Brandt), in which an angle θ from the axis lands at
    /// θ(1 + k1·θ² + k2·θ⁴ + k3·θ⁶ + k4·θ⁸): `k1, k2, k3, k4`.
    Fisheye,
    /// COLMAP's `THIN_PRISM_FISHEYE`: `k1, k2, p1, p2, k3, k4, sx1, sy1`.
    ThinPrismFisheye,
    /// Aria's `FISHEYE624`, which is COLMAP's `RAD_TAN_THIN_PRISM_FISHEYE`: `k0` to `k5`, `p0, p1`, `s0` to `s3`.
    Fisheye624,
    /// COLMAP's `FOV`: `omega`.
    Fov,
    /// COLMAP's `DIVISION`: `k`.
    Division,
    /// COLMAP's `EUCM`, the enhanced unified model: `alpha, beta`.
    Eucm,
    /// A panorama, with no coefficients. K takes a longitude and a latitude in radians to a pixel.
    Equirectangular,
    /// Metashape's frame camera: `k1, k2, k3, k4, p1, p2, p3, p4`.
    Metashape,
    /// Metashape's equidistant fisheye, with the coefficients of its frame camera.
    MetashapeFisheye,
    /// Metashape's equisolid fisheye, with the coefficients of its frame camera.
    MetashapeEquisolid,
}

impl Steps {
    fn ideal(mapping: Mapping) -> Self {
        Self { mapping, distortions: Vec::new(), tilt: None }
    }

    /// A mapping and one distortion, whose radial part has these coefficients above and below its fraction.
    fn distorted(mapping: Mapping, numerator: &[f64], denominator: &[f64], decentring: Decentring) -> Self {
        let radial = Radial::new(numerator, denominator, mapping.most_radius());
        Self { mapping, distortions: Distortion::new(radial, decentring).into_iter().collect(), tilt: None }
    }

    fn opencv([k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y]: [f64; 14]) -> Result<Self, SceneError> {
        for angle in [tau_x, tau_y] {
            in_range("the sensor's tilt", angle, angle.abs() < FRAC_PI_2, "less than a right angle, in radians")?;
        }
        let prism = [DVec2::new(s1, s3), DVec2::new(s2, s4)];
        let decentring = Decentring { tangential: DVec2::new(p2, p1), prism, ..Decentring::default() };
        let upright = Self::distorted(Mapping::Perspective, &[k1, k2, k3], &[k4, k5, k6], decentring);
        Ok(Self { tilt: Tilt::new(tau_x, tau_y), ..upright })
    }

    fn thin_prism_fisheye([k1, k2, p1, p2, k3, k4, sx1, sy1]: [f64; 8]) -> Self {
        let prism = [DVec2::new(sx1, sy1), DVec2::ZERO];
        let decentring = Decentring { tangential: DVec2::new(p2, p1), prism, ..Decentring::default() };
        Self::distorted(Mapping::Equidistant, &[k1, k2, k3, k4], &[], decentring)
    }

    /// Unlike the other models, this one computes its decentring from the point that the radial part gives.
    fn fisheye624([radial @ .., p0, p1, s0, s1, s2, s3]: [f64; 12]) -> Self {
        let mapping = Mapping::Equidistant;
        let radial = Radial::new(&radial, &[], mapping.most_radius());
        let prism = [DVec2::new(s0, s2), DVec2::new(s1, s3)];
        let decentring = Decentring { tangential: DVec2::new(p0, p1), prism, ..Decentring::default() };
        let second = Distortion::only_decentring(decentring, radial.most_radius());
        let first = Distortion::new(radial, Decentring::default());
        Self { mapping, distortions: first.into_iter().chain(second).collect(), tilt: None }
    }

    fn field_of_view(omega: f64) -> Result<Self, SceneError> {
        // The formula is the same for either sign, and is a pinhole's in the limit at zero.
        let omega = in_range("omega", omega, omega.abs() < PI, "between -pi and pi")?.abs();
        let gain = 2.0 * libm::tan(omega / 2.0);
        Ok(Self::ideal(if omega < f64::EPSILON { Mapping::Perspective } else { Mapping::FieldOfView { omega, gain } }))
    }

    fn metashape(mapping: Mapping, [radial @ .., p1, p2, p3, p4]: [f64; 8]) -> Self {
        let decentring = Decentring { tangential: DVec2::new(p1, p2), growth: [p3, p4], ..Decentring::default() };
        Self::distorted(mapping, &radial, &[], decentring)
    }
}

impl LensModel {
    /// The numbers of coefficients that the model can take.
    pub fn counts(self) -> &'static [usize] {
        match self {
            Self::OpenCv => &[4, 5, 8, 12, 14],
            Self::Fisheye => &[4],
            Self::ThinPrismFisheye | Self::Metashape | Self::MetashapeFisheye | Self::MetashapeEquisolid => &[8],
            Self::Fisheye624 => &[12],
            Self::Fov | Self::Division => &[1],
            Self::Eucm => &[2],
            Self::Equirectangular => &[0],
        }
    }

    pub(super) fn steps(self, coefficients: &[f64]) -> Result<Steps, SceneError> {
        if !self.counts().contains(&coefficients.len()) {
            return Err(SceneError::Coefficients {
                model: self.into(),
                expected: self.counts(),
                given: coefficients.len(),
            });
        }
        Ok(match self {
            Self::OpenCv => Steps::opencv(padded(coefficients))?,
            Self::Fisheye => Steps::distorted(Mapping::Equidistant, coefficients, &[], Decentring::default()),
            Self::ThinPrismFisheye => Steps::thin_prism_fisheye(padded(coefficients)),
            Self::Fisheye624 => Steps::fisheye624(padded(coefficients)),
            Self::Fov => Steps::field_of_view(coefficients[0])?,
            Self::Division => Steps::ideal(Mapping::Division { k: coefficients[0] }),
            Self::Eucm => Steps::ideal(Mapping::EnhancedUnified { alpha: coefficients[0], beta: coefficients[1] }),
            Self::Equirectangular => Steps::ideal(Mapping::Equirectangular),
            Self::Metashape => Steps::metashape(Mapping::Perspective, padded(coefficients)),
            Self::MetashapeFisheye => Steps::metashape(Mapping::Equidistant, padded(coefficients)),
            Self::MetashapeEquisolid => Steps::metashape(Mapping::Equisolid, padded(coefficients)),
        })
    }
}
