//! The radial part of a lens: how far from the centre a ray lands, and the inverse of that.
//!
//! A ray's *spread* is how far from the centre the lens's ideal mapping puts it. Distortion moves it to the
//! *radius* spread × N(spread²) / D(spread²), for two polynomials N and D.
//!
//! Such a curve mostly turns back on itself somewhere. Only the part up to that turn is a lens. But calibration often
//! gives N and D nearly the same root inside the image, where the curve makes a narrow spike and then goes on as if
//! nothing had happened. The lens goes on too, so it is made of one or more rising *branches*.

use super::padded;
use super::polynomial::Polynomial;

/// A break in the curve is a spike only if it is narrower than this share of its spread.
const WIDEST_SPIKE: f64 = 0.15;
/// How far to each side of a spike, as shares of its spread, the curve is looked at to see whether it goes on.
const SPIKE_MARGINS: [f64; 4] = [0.02, 0.05, 0.1, 0.2];
/// A branch stops short of its ends by this share, since there may be a pole there.
const CLEARANCE: f64 = 1e-10;
/// Aria's fisheye has the most coefficients.
const MOST_TERMS: usize = 6;

/// The coefficients of a polynomial after its constant term, which is 1.
type Terms = [f64; MOST_TERMS];

/// A radial distortion.
#[derive(Debug)]
pub(super) struct Radial {
    numerator: Terms,
    denominator: Terms,
    /// From the centre outwards. There is at least one.
    branches: Vec<Branch>,
}

/// A stretch over which the radius rises with the spread.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Branch {
    spreads: [f64; 2],
    radii: [f64; 2],
    /// Beyond this radius the next branch is used.
    handover: f64,
}

/// A polynomial whose constant term is 1, and its slope.
#[inline]
fn series(terms: &Terms, x: f64) -> (f64, f64) {
    let horner = |(value, slope): (f64, f64), term: &f64| (value * x + term, slope * x + value);
    horner(terms.iter().rev().fold((0.0, 0.0), horner), &1.0)
}

impl Radial {
    /// The lens ends at `most_spread`, if it has not turned back before.
    pub(super) fn new(numerator: &[f64], denominator: &[f64], most_spread: f64) -> Self {
        let mut radial = Self { numerator: padded(numerator), denominator: padded(denominator), branches: Vec::new() };
        let mut branches: Vec<Branch> = Vec::new();
        for spreads in radial.rising_stretches(most_spread) {
            let radii = spreads.map(|spread| radial.radius(spread).0);
            if let Some(last) = branches.last_mut() {
                let Some(radius) = radial.radius_across_spike(last.spreads[1], spreads[0]) else { break };
                last.handover = radius.max(last.radii[1].min(radii[0])).min(last.radii[1].max(radii[0]));
            }
            branches.push(Branch { spreads, radii, handover: f64::INFINITY });
        }
        if branches.is_empty() {
            // The coefficients are so large that they overflow, and only the centre is formed.
            branches.push(Branch { spreads: [0.0; 2], radii: [0.0; 2], handover: f64::INFINITY });
        }
        radial.branches = branches;
        radial
    }

    /// The first and last spread of each stretch between two turns or poles over which the radius rises.
    fn rising_stretches(&self, most_spread: f64) -> Vec<[f64; 2]> {
        let [numerator, denominator] = [self.numerator, self.denominator].map(|terms| [&[1.0], &terms[..]].concat());
        // The slope is N·D + 2s·(N′·D − N·D′), over D², where s is the squared spread.
        let mut slope = Polynomial(vec![0.0; numerator.len() + denominator.len() - 1]);
        for (i, above) in numerator.iter().enumerate() {
            for (j, below) in denominator.iter().enumerate() {
                slope.0[i + j] += above * below * (1.0 + 2.0 * (i as f64 - j as f64));
            }
        }
        let end = most_spread * most_spread;
        let turns = slope.sign_changes(0.0, end);
        let poles = Polynomial(denominator).sign_changes(0.0, end);
        let mut breaks = [vec![0.0, end], turns, poles].concat();
        breaks.sort_by(f64::total_cmp);
        let rising = breaks.windows(2).filter(|pair| slope.at(pair[0].midpoint(pair[1])) > 0.0);
        let inset = |pair: &[f64]| {
            let last = if pair[1] == end { most_spread } else { pair[1].sqrt() * (1.0 - CLEARANCE) };
            [pair[0].sqrt() * (1.0 + CLEARANCE), last]
        };
        rising.map(inset).filter(|[first, last]| first < last).collect()
    }

    /// If the break between two spreads is only a spike, the radius that the curve would have there without it.
    fn radius_across_spike(&self, start: f64, end: f64) -> Option<f64> {
        if end - start > WIDEST_SPIKE * start {
            return None;
        }
        SPIKE_MARGINS.into_iter().find_map(|margin| {
            let before = self.radius(start - margin * start).0;
            let after = self.radius(end + margin * start).0;
            // A pole adds as much on one side as it takes away on the other.
            (before < after && after < 2.0 * before).then(|| before.midpoint(after))
        })
    }

    /// Whether the curve can have no spike, not even one that is too slight to break it.
    pub(super) fn is_smooth(&self) -> bool {
        self.denominator == [0.0; MOST_TERMS] && self.branches.len() == 1
    }

    /// Whether every spread is its own radius.
    pub(super) fn is_identity(&self) -> bool {
        self.numerator == self.denominator
    }

    /// The greatest spread that is imaged.
    pub(super) fn most_spread(&self) -> f64 {
        self.branches[self.branches.len() - 1].spreads[1]
    }

    /// The radius at which that lands.
    pub(super) fn most_radius(&self) -> f64 {
        self.branches[self.branches.len() - 1].radii[1]
    }

    /// N / D at a squared spread, and its slope.
    #[inline]
    pub(super) fn factor(&self, squared_spread: f64) -> (f64, f64) {
        let (above, above_slope) = series(&self.numerator, squared_spread);
        let (below, below_slope) = series(&self.denominator, squared_spread);
        let factor = above / below;
        (factor, (above_slope - factor * below_slope) / below)
    }

    /// How far from the centre a spread lands, and the slope of that.
    #[inline]
    pub(super) fn radius(&self, spread: f64) -> (f64, f64) {
        let (factor, slope) = self.factor(spread * spread);
        (spread * factor, factor + 2.0 * spread * spread * slope)
    }

    /// The spread that lands at a radius. If none does, the error is a spread a little inside the nearest branch.
    pub(super) fn spread(&self, radius: f64) -> Result<f64, f64> {
        let branch = self.branches.iter().find(|branch| radius <= branch.handover).unwrap_or(&self.branches[0]);
        let [mut low, mut high] = branch.spreads;
        if radius < branch.radii[0] {
            return Err(low + 0.02 * (high - low).min(low));
        }
        if radius > branch.radii[1] {
            return Err(high - 0.02 * (high - low));
        }
        // Newton's method, kept within a bracket.
        let mut spread = if radius > low { radius.min(low.midpoint(high)) } else { low };
        for _ in 0..100 {
            let (landed, slope) = self.radius(spread);
            if (landed - radius).abs() <= 1e-13 * radius || high - low <= f64::EPSILON * high {
                return Ok(spread);
            }
            if landed < radius {
                low = spread
            } else {
                high = spread
            }
            let next = spread - (landed - radius) / slope;
            spread = if next > low && next < high { next } else { low.midpoint(high) };
        }
        Err(spread)
    }
}
