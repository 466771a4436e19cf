//! The Brown–Conrady distortion of a plane: a radial part, and tangential and thin-prism terms that are added to it.

use glam::{DMat2, DVec2};

use super::polynomial::Polynomial;
use super::radial::Radial;

/// How often the search for a ray beside a spike of the radial curve begins anew.
const ATTEMPTS_AT_A_SPIKE: usize = 4;
/// Newton's method needs three or four steps, except at the rim of a lens.
const MOST_NEWTON_STEPS: usize = 20;

/// The terms that are not symmetric about the axis. With s = |p|², they move a point p by
/// (tangential × s + 2 (tangential · p) p) × (1 + growth₀ s + growth₁ s²) + prism₀ s + prism₁ s².
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Decentring {
    pub tangential: DVec2,
    pub growth: [f64; 2],
    pub prism: [DVec2; 2],
}

/// The matrix `column` × `row`ᵀ.
#[inline]
fn outer(column: DVec2, row: DVec2) -> DMat2 {
    DMat2::from_cols(column * row.x, column * row.y)
}

impl Decentring {
    /// How far a point is moved, and the Jacobian of that.
    #[inline]
    fn shift(&self, point: DVec2) -> (DVec2, DMat2) {
        let Self { tangential, growth, prism } = *self;
        let s = point.length_squared();
        let along = 2.0 * tangential.dot(point);
        let plain = tangential * s + point * along;
        let gain = 1.0 + s * (growth[0] + s * growth[1]);
        let shift = plain * gain + (prism[0] + prism[1] * s) * s;

        let by_s = tangential * gain + plain * (growth[0] + 2.0 * s * growth[1]) + prism[0] + prism[1] * 2.0 * s;
        let at_fixed_s = (DMat2::IDENTITY * along + outer(point, 2.0 * tangential)) * gain;
        (shift, outer(by_s, 2.0 * point) + at_fixed_s)
    }

    /// A polynomial in a point's radius that the length of its shift never exceeds. Its derivative bounds the Jacobian.
    fn bound(&self) -> Polynomial {
        let tangential = 3.0 * self.tangential.length();
        let second = tangential + self.prism[0].length();
        let fourth = tangential * self.growth[0].abs() + self.prism[1].length();
        let sixth = tangential * self.growth[1].abs();
        Polynomial(vec![0.0, 0.0, second, 0.0, fourth, 0.0, sixth])
    }
}

/// A map of the plane onto itself.
#[derive(Debug)]
pub(super) struct Distortion {
    radial: Radial,
    decentring: Option<Decentring>,
    /// No point that is imaged lands further than this from the centre.
    most_radius: f64,
}

impl Distortion {
    /// There is none if it would move no point.
    pub(super) fn new(radial: Radial, decentring: Decentring) -> Option<Self> {
        let most_radius = radial.most_radius() + decentring.bound().at(radial.most_spread());
        let decentring = Some(decentring).filter(|terms| *terms != Decentring::default());
        (!radial.is_identity() || decentring.is_some()).then_some(Self { radial, decentring, most_radius })
    }

    /// A distortion with no radial part. It ends at `most_radius`, or sooner if it might fold the plane over.
    pub(super) fn only_decentring(decentring: Decentring, most_radius: f64) -> Option<Self> {
        // A shift whose Jacobian is less than 1 cannot take two points to one place.
        let mut excess_slope = decentring.bound().derivative();
        excess_slope.0[0] = -1.0;
        let end = excess_slope.sign_changes(0.0, most_radius).first().copied().unwrap_or(most_radius);
        Self::new(Radial::new(&[], &[], end), decentring)
    }

    pub(super) fn is_smooth(&self) -> bool {
        self.radial.is_smooth()
    }

    /// Where a point lands, and the Jacobian of that.
    #[inline]
    fn bend(&self, point: DVec2) -> (DVec2, DMat2) {
        let (factor, slope) = self.radial.factor(point.length_squared());
        let radial_jacobian = DMat2::IDENTITY * factor + outer(point * slope, 2.0 * point);
        let (shift, shift_jacobian) = self.decentring.map_or((DVec2::ZERO, DMat2::ZERO), |terms| terms.shift(point));
        (point * factor + shift, radial_jacobian + shift_jacobian)
    }

    /// Where a point lands, if it is imaged.
    #[inline]
    pub(super) fn apply(&self, point: DVec2) -> Option<DVec2> {
        (point.length_squared() <= self.radial.most_spread().powi(2)).then(|| self.bend(point).0)
    }

    /// The point that lands at `target`, if any does.
    pub(super) fn undo(&self, target: DVec2) -> Option<DVec2> {
        let Some(decentring) = self.decentring else {
            return Some(target.normalize_or_zero() * self.radial.spread(target.length()).ok()?);
        };
        if target.length() > self.most_radius {
            return None;
        }
        // The radial part alone gives a first guess. Beside a spike that may be on the wrong branch, so it is then made
        // again, from the target less the other terms' share.
        let mut radial_target = target;
        for _ in 0..if self.is_smooth() { 1 } else { ATTEMPTS_AT_A_SPIKE } {
            let (Ok(spread) | Err(spread)) = self.radial.spread(radial_target.length());
            let guess = radial_target.normalize_or_zero() * spread;
            if let Some(found) = self.refine(guess, target) {
                return Some(found);
            }
            radial_target = target - decentring.shift(guess).0;
        }
        None
    }

    /// The point that lands at `target`, by Newton's method from a guess.
    fn refine(&self, mut guess: DVec2, target: DVec2) -> Option<DVec2> {
        let tolerance = 1e-22 * target.length_squared().max(1.0);
        for _ in 0..MOST_NEWTON_STEPS {
            let (landed, jacobian) = self.bend(guess);
            if landed.distance_squared(target) < tolerance {
                let is_imaged = guess.length() <= self.radial.most_spread() && jacobian.determinant() > 0.0;
                return is_imaged.then_some(guess);
            }
            guess -= jacobian.inverse() * (landed - target);
        }
        None
    }
}
