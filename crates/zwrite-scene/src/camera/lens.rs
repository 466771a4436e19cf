//! OpenCV's lens models, both ways.
//!
//! A distortion polynomial turns back on itself somewhere. Only the part up to that turn is a lens: directions beyond
//! it are not imaged, and image points beyond it see nothing.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DMat2, DVec2, DVec3};

use crate::SceneError;

/// How a real lens bends rays.
#[derive(Clone, Debug, PartialEq)]
pub struct Lens {
    fisheye: bool,
    /// In OpenCV's order, with zeros for those not given.
    k: [f64; 12],
    given: usize,
    /// The greatest angle from the axis that is imaged.
    widest: f64,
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
        let k = std::array::from_fn(|i| coefficients.get(i).copied().unwrap_or(0.0));
        let limit = if fisheye { PI } else { FRAC_PI_2 - 1e-3 };
        let mut lens = Self { fisheye, k, given: coefficients.len(), widest: limit };
        lens.widest = lens.turning_angle(limit).unwrap_or(limit);
        Ok(lens)
    }

    /// The angle at which the radial polynomial first turns back, if it does up to `limit`: a scan, then bisection.
    fn turning_angle(&self, limit: f64) -> Option<f64> {
        let rises = |angle: f64| {
            let (radius, slope) = self.radial(self.spread(angle));
            radius >= 0.0 && slope > 0.0
        };
        let step = limit / 512.0;
        let mut high = (1..=512).map(|i| f64::from(i) * step).find(|&angle| !rises(angle))?;
        let mut low = high - step;
        for _ in 0..40 {
            let middle = low.midpoint(high);
            (low, high) = if rises(middle) { (middle, high) } else { (low, middle) };
        }
        Some(low)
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

    /// Whether an image point this far from the centre, or any nearer one, sees 90° or more from the axis.
    pub(super) fn reaches_sideways(&self, radius: f64) -> bool {
        self.widest >= FRAC_PI_2 && self.radial(FRAC_PI_2).0 <= radius
    }

    /// What the radial polynomial takes for an angle from the axis.
    fn spread(&self, angle: f64) -> f64 {
        if self.fisheye { angle } else { libm::tan(angle) }
    }

    /// The radial factor at a squared spread, and its slope.
    #[inline]
    fn factor(&self, s: f64) -> (f64, f64) {
        let k = &self.k;
        let series = |[a, b, c, d]: [f64; 4]| {
            (1.0 + s * (a + s * (b + s * (c + s * d))), a + s * (2.0 * b + s * (3.0 * c + s * 4.0 * d)))
        };
        if self.fisheye {
            return series([k[0], k[1], k[2], k[3]]);
        }
        let (above, below) = (series([k[0], k[1], k[4], 0.0]), series([k[5], k[6], k[7], 0.0]));
        (above.0 / below.0, (above.1 * below.0 - above.0 * below.1) / (below.0 * below.0))
    }

    /// How far from the centre a spread lands, and the slope of that.
    #[inline]
    fn radial(&self, spread: f64) -> (f64, f64) {
        let (factor, slope) = self.factor(spread * spread);
        (spread * factor, factor + 2.0 * spread * spread * slope)
    }

    /// Where a point of the plane z = 1 lands under the OpenCV model, and the derivative of that.
    #[inline]
    fn bend(&self, DVec2 { x, y }: DVec2) -> (DVec2, DMat2) {
        let ([_, _, p1, p2, _, _, _, _, s1, s2, s3, s4], s) = (self.k, x * x + y * y);
        let (factor, slope) = self.factor(s);
        let landed = DVec2::new(x, y) * factor
            + DVec2::new(p2 + s1 + s * s2, p1 + s3 + s * s4) * s
            + DVec2::new(x, y) * 2.0 * (p1 * y + p2 * x);
        let outward = DVec2::new(x * slope + p2 + s1 + 2.0 * s * s2, y * slope + p1 + s3 + 2.0 * s * s4) * 2.0;
        let along = factor + 2.0 * (p1 * y + p2 * x);
        let by_x = outward * x + DVec2::new(along + 2.0 * p2 * x, 2.0 * p2 * y);
        (landed, DMat2::from_cols(by_x, outward * y + DVec2::new(2.0 * p1 * x, along + 2.0 * p1 * y)))
    }

    /// Where a direction lands on the plane that K applies to, if it is imaged.
    pub(super) fn distort(&self, direction: DVec3) -> Option<DVec2> {
        let (across, angle) = (direction.truncate(), libm::atan2(direction.truncate().length(), direction.z));
        (angle <= self.widest).then(|| {
            if self.fisheye {
                across.normalize_or_zero() * self.radial(angle).0
            } else {
                self.bend(across / direction.z).0
            }
        })
    }

    /// The direction that lands at a point of that plane, if any does.
    pub(super) fn undistort(&self, point: DVec2) -> Option<DVec3> {
        // The radial part, by Newton's method kept within a bracket.
        let (radius, limit) = (point.length(), self.spread(self.widest));
        let (mut low, mut high, mut spread) = (0.0, limit, radius.min(limit / 2.0));
        for _ in 0..60 {
            let (landed, slope) = self.radial(spread);
            if (landed - radius).abs() < 1e-13 {
                break;
            }
            (low, high) = if landed < radius { (spread, high) } else { (low, spread) };
            let next = spread - (landed - radius) / slope;
            spread = if next > low && next < high { next } else { low.midpoint(high) };
        }
        if self.fisheye {
            let (sine, cosine) = libm::sincos(spread);
            return ((self.radial(spread).0 - radius).abs() < 1e-9)
                .then(|| (point.normalize_or_zero() * sine).extend(cosine));
        }

        // The tangential and prism parts, by Newton's method in the plane from there.
        let mut guess = point.normalize_or_zero() * spread.min(0.98 * limit);
        for _ in 0..20 {
            let (landed, derivative) = self.bend(guess);
            if landed.distance_squared(point) < 1e-22 {
                return (guess.length() <= limit && derivative.determinant() > 0.0).then(|| guess.extend(1.0));
            }
            guess -= derivative.inverse() * (landed - point);
        }
        None
    }
}
