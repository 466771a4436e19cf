//! Polynomials of one variable, as far as lenses need them.

/// Bisection stops at this share of a root, which is some fifty steps of an `f64`.
const RELATIVE_TOLERANCE: f64 = 1e-14;
/// Bisection also stops at this width, since a root may be zero.
const ABSOLUTE_TOLERANCE: f64 = 1e-40;

/// Coefficients from the constant term up.
#[derive(Clone, Debug)]
pub(super) struct Polynomial(pub Vec<f64>);

impl Polynomial {
    pub(super) fn at(&self, x: f64) -> f64 {
        self.0.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
    }

    pub(super) fn derivative(&self) -> Self {
        Self((1..self.0.len()).map(|power| power as f64 * self.0[power]).collect())
    }

    /// Where it changes sign from `low`, which is at least 0, to `high`, in order. It is monotonic between the places where its derivative
    /// does, so bisection finds every root, however close two lie.
    pub(super) fn sign_changes(&self, low: f64, high: f64) -> Vec<f64> {
        if self.0.iter().skip(1).all(|&coefficient| coefficient == 0.0) {
            return Vec::new();
        }
        let ends = [vec![low], self.derivative().sign_changes(low, high), vec![high]].concat();
        ends.windows(2).filter_map(|pair| self.bisect(pair[0], pair[1])).collect()
    }

    fn bisect(&self, mut low: f64, mut high: f64) -> Option<f64> {
        let starts_positive = self.at(low) > 0.0;
        if starts_positive == (self.at(high) > 0.0) {
            return None;
        }
        while high - low > RELATIVE_TOLERANCE * high + ABSOLUTE_TOLERANCE {
            let middle = low.midpoint(high);
            if (self.at(middle) > 0.0) == starts_positive { low = middle } else { high = middle }
        }
        Some(high)
    }
}
