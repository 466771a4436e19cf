//! OpenCV's lens models, both ways.
//!
//! Directions beyond the angle at which a model turns back on itself are not imaged, and image points beyond it see
//! nothing.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DMat2, DVec2, DVec3};

use super::radial::Radial;
use crate::SceneError;

/// How often the search for a ray beside a spike of the radial curve begins anew.
const ATTEMPTS_AT_A_SPIKE: usize = 4;

/// How a real lens bends rays.
#[derive(Clone, Debug, PartialEq)]
pub struct Lens {
    fisheye: bool,
    /// In OpenCV's order, with zeros for those not given.
    k: [f64; 12],
    given: usize,
    radial: Radial,
}

impl Lens {
    /// The radial-tangential, rational and thin-prism models: `k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4]]]`.
    pub fn opencv(coefficients: &[f64]) -> Result<Self, SceneError> {
        match coefficients.len() {
            4 | 5 | 8 | 12 => Self::new(false, coefficients),
            14 if coefficients[12..] == [0.0; 2] => Self::new(false, &coefficients[..12]),
            count => Err(SceneError::Coefficients(count)),
        }
    }

    /// The fisheye model, in which an angle θ from the axis lands at θ(1 + k1·θ² + k2·θ⁴ + k3·θ⁶ + k4·θ⁸). It goes on
    /// past 90°.
    pub fn fisheye(k: [f64; 4]) -> Result<Self, SceneError> {
        Self::new(true, &k)
    }

    fn new(fisheye: bool, coefficients: &[f64]) -> Result<Self, SceneError> {
        crate::error::finite("coefficients", coefficients)?;
        let k: [f64; 12] = std::array::from_fn(|i| coefficients.get(i).copied().unwrap_or(0.0));
        let radial = if fisheye {
            Radial::new([k[0], k[1], k[2], k[3]], [0.0; 4], PI)
        } else {
            Radial::new([k[0], k[1], k[4], 0.0], [k[5], k[6], k[7], 0.0], libm::tan(FRAC_PI_2 - 1e-3))
        };
        Ok(Self { fisheye, k, given: coefficients.len(), radial })
    }

    /// Whether it is the fisheye model.
    pub fn is_fisheye(&self) -> bool {
        self.fisheye
    }

    /// Its coefficients, as they were given.
    pub fn coefficients(&self) -> &[f64] {
        &self.k[..self.given]
    }

    pub(super) fn distorts(&self) -> bool {
        self.fisheye || self.k != [0.0; 12]
    }

    /// Whether its rays can be interpolated between pixels a few apart. Those of a rational model cannot, since it may
    /// have a spike of any narrowness.
    #[doc(hidden)]
    pub fn is_smooth(&self) -> bool {
        self.radial.is_smooth()
    }

    /// Whether an image point this far from the centre, or any nearer one, sees 90° or more from the axis.
    pub(super) fn reaches_sideways(&self, radius: f64) -> bool {
        self.fisheye && self.radial.most_spread() >= FRAC_PI_2 && self.radial.radius(FRAC_PI_2).0 <= radius
    }

    /// What the OpenCV model's tangential and prism terms add to where a point of the plane z = 1 lands.
    #[inline]
    fn decentring(&self, point: DVec2) -> DVec2 {
        let [_, _, p1, p2, _, _, _, _, s1, s2, s3, s4] = self.k;
        let s = point.length_squared();
        DVec2::new(p2 + s1 + s * s2, p1 + s3 + s * s4) * s + point * 2.0 * (p1 * point.y + p2 * point.x)
    }

    /// No point that is imaged is moved further than this by those terms.
    fn most_decentring(&self) -> f64 {
        let [_, _, p1, p2, _, _, _, _, s1, s2, s3, s4] = self.k.map(f64::abs);
        let s = self.radial.most_spread().powi(2);
        (3.0 * (p1 + p2) + s1 + s3 + (s2 + s4) * s) * s
    }

    /// Where a point of the plane z = 1 lands under the OpenCV model, and the derivative of that.
    #[inline]
    fn bend(&self, point: DVec2) -> (DVec2, DMat2) {
        let [_, _, p1, p2, _, _, _, _, s1, s2, s3, s4] = self.k;
        let DVec2 { x, y } = point;
        let s = point.length_squared();
        let (factor, slope) = self.radial.factor(s);
        let outward = DVec2::new(x * slope + p2 + s1 + 2.0 * s * s2, y * slope + p1 + s3 + 2.0 * s * s4) * 2.0;
        let along = factor + 2.0 * (p1 * y + p2 * x);
        let by_x = outward * x + DVec2::new(along + 2.0 * p2 * x, 2.0 * p2 * y);
        let by_y = outward * y + DVec2::new(2.0 * p1 * x, along + 2.0 * p1 * y);
        (point * factor + self.decentring(point), DMat2::from_cols(by_x, by_y))
    }

    /// Where a direction lands on the plane that K applies to, if it is imaged.
    #[inline]
    pub(super) fn distort(&self, direction: DVec3) -> Option<DVec2> {
        let across = direction.truncate();
        if self.fisheye {
            let angle = libm::atan2(across.length(), direction.z);
            return (angle <= self.radial.most_spread())
                .then(|| across.normalize_or_zero() * self.radial.radius(angle).0);
        }
        let point = across / direction.z;
        (direction.z > 0.0 && point.length_squared() <= self.radial.most_spread().powi(2)).then(|| self.bend(point).0)
    }

    /// The direction that lands at a point of that plane, if any does.
    pub(super) fn undistort(&self, point: DVec2) -> Option<DVec3> {
        if self.fisheye {
            let (sine, cosine) = libm::sincos(self.radial.spread(point.length()).ok()?);
            return Some((point.normalize_or_zero() * sine).extend(cosine));
        }
        if point.length() > self.radial.most_radius() + self.most_decentring() {
            return None;
        }
        // The radial part alone gives a first guess. Beside a spike that may be on the wrong branch, so it is then made
        // again, from the point less the other terms' share.
        let mut radial_point = point;
        for _ in 0..if self.is_smooth() { 1 } else { ATTEMPTS_AT_A_SPIKE } {
            let (Ok(spread) | Err(spread)) = self.radial.spread(radial_point.length());
            let guess = radial_point.normalize_or_zero() * spread;
            if let Some(found) = self.refine(guess, point) {
                return Some(found.extend(1.0));
            }
            radial_point = point - self.decentring(guess);
        }
        None
    }

    /// The point of the plane z = 1 that lands at `target`, by Newton's method from a guess.
    fn refine(&self, mut guess: DVec2, target: DVec2) -> Option<DVec2> {
        let tolerance = 1e-22 * target.length_squared().max(1.0);
        for _ in 0..20 {
            let (landed, derivative) = self.bend(guess);
            if landed.distance_squared(target) < tolerance {
                let is_imaged = guess.length() <= self.radial.most_spread() && derivative.determinant() > 0.0;
                return is_imaged.then_some(guess);
            }
            guess -= derivative.inverse() * (landed - target);
        }
        None
    }
}
