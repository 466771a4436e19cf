//! The margins of the tie rule, which keeps coplanar faces from z-fighting whatever their corners.
//!
//! Two triangles in one plane get keys that differ by rounding, so a plain depth test would pick one or the other from
//! sample to sample. Instead the test has two steps.
//!
//! 1. While triangles are drawn, a fragment that loses by no more than rounding could explain is kept beside the tile,
//!    as one of its sample's `contenders`. Few samples have any.
//! 2. Afterwards the [`TieBreaker`](crate::TieBreaker) works out the contenders' depths again in `f64`, from their
//!    triangles. Of the contenders that lie in one plane with the nearest, the least
//!    [`PrimitiveId`](crate::PrimitiveId) wins. The sample keeps its key.
//!
//! Whether a fragment contends depends only on itself and on the sample's final key, so neither the order of drawing
//! nor culling can change the winner.

use fearless_simd::prelude::*;
use zwrite_core::Projection;
use zwrite_core::simd::Lanes;

use super::snap::SUBPIXELS;

/// Keys up to this many units in the last place (ULPs) apart are a *near tie*. That is at least 2⁻¹⁵ of a key, and ten
/// times what forming a well-conditioned depth plane in `f32` loses.
const NEAR_ULPS: i32 = 512;
/// The least share of a key that a near tie spans. A ULP is at least half of `f32::EPSILON` times the key.
const LEAST_NEAR_SHARE: f32 = NEAR_ULPS as f32 * f32::EPSILON / 2.0;
/// The greatest share of a key that a near tie spans. A ULP is at most `f32::EPSILON` times the key. The extra 1% is
/// five ULPs, which cover the rounding of the sums that this is used in.
pub(crate) const MOST_NEAR_SHARE: f32 = NEAR_ULPS as f32 * f32::EPSILON * 1.01;

/// Rounding moves a plane sideways by up to this share of the focal length plus the image's side: an empirical margin
/// of about seven roundings of 2⁻²⁴, shared between projecting, dividing and evaluating.
const SIDEWAYS_ROUNDING: f64 = 4e-7;
/// The focal length counts towards the sideways rounding up to this many pixels. Longer lenses are projected in `f64`.
const LONGEST_ROUNDED_FOCAL: f64 = 8192.0;
/// The least sideways rounding that is assumed, in pixels, so that a key that has been clamped is always grazing.
///
/// A key that is not grazing changes by at most 2⁻¹⁵ of itself over 2⁻¹² pixel. Over the 2⁻⁹ pixel of snapping it then
/// changes by at most 2⁻¹², which is within [`OVERSHOOT`](super::depth_plane::OVERSHOOT).
const LEAST_SIDEWAYS_PIXELS: f64 = 1.0 / 4096.0;
/// A grazing fragment contends over this share of its grazing key. That is what its key changes by over eight times the
/// sideways rounding, and so over at least the 1/512 pixel of snapping.
pub(crate) const GRAZING_REACH: f32 = 8.0 * LEAST_NEAR_SHARE;

/// How finely the keys of one view tell surfaces apart.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct KeyResolution {
    /// The factor from a plane's slope, in key per pixel, to its [`grazing_key`](super::fragment::FragmentSource::grazing_key).
    /// A key is grazing where slope · sideways rounding > |key| · [`LEAST_NEAR_SHARE`].
    pub grazing_scale: f32,
    /// From this magnitude on, one step of a key is more depth than 1/256 pixel is width, as under a distant
    /// orthographic camera. Equal keys may then be of surfaces that are visibly apart.
    coarse_key: f32,
}

impl KeyResolution {
    /// The resolution of a camera's keys.
    pub(crate) fn of(projection: &Projection) -> Self {
        let focal = projection.focal();
        let side = projection.size[0].max(projection.size[1]) as f64;
        let rounded_pixels = if projection.orthographic { side } else { focal.min(LONGEST_ROUNDED_FOCAL) + side };
        let sideways_pixels = (SIDEWAYS_ROUNDING * rounded_pixels).max(LEAST_SIDEWAYS_PIXELS);
        // At this depth, one step of a key (depth · ε) equals 1/256 of a pixel's width at unit depth (1 / focal).
        let coarse_depth = (1.0 / (f64::from(SUBPIXELS) * f64::from(f32::EPSILON) * focal)) as f32;
        // Under perspective, a step of depth and a pixel's width both grow in proportion to depth, so either all keys
        // are coarse or none is.
        let coarse_key = match projection.orthographic {
            true => coarse_depth,
            false if coarse_depth < 1.0 => 0.0,
            false => f32::INFINITY,
        };
        Self { grazing_scale: sideways_pixels as f32 / LEAST_NEAR_SHARE, coarse_key }
    }

    /// Whether one ULP of this key is too little depth to be seen.
    #[inline(always)]
    pub(crate) fn is_fine(&self, key: f32) -> bool {
        key.abs() < self.coarse_key
    }

    /// The lanes whose key [`is_fine`](Self::is_fine).
    #[inline(always)]
    pub(crate) fn fine<L: Lanes>(&self, keys: L::F) -> L::M {
        keys.abs().simd_lt(self.coarse_key)
    }

    /// Whether two keys are equal and so fine that this makes a tie, with no need to look at their triangles.
    #[inline(always)]
    pub(crate) fn is_plain_tie(&self, key: f32, other: f32) -> bool {
        key == other && self.is_fine(key)
    }
}

/// Whether two keys are equal, or so near that rounding may have swapped their order.
#[inline(always)]
pub fn is_near_tie(key: f32, other: f32) -> bool {
    // The bits of floats of one sign count their ULPs, and one unsigned comparison tests both ends of the range.
    let ulps = key.to_bits().wrapping_sub(other.to_bits());
    ulps.wrapping_add(NEAR_ULPS as u32) <= 2 * NEAR_ULPS as u32
}

/// The lanes in which `keys` and `others` are a near tie, as [`is_near_tie`] tests one pair.
#[inline(always)]
pub fn near_ties<L: Lanes>(keys: L::F, others: L::F) -> L::M {
    // Vector arithmetic wraps. Adding the least integer makes a signed comparison do the work of an unsigned one.
    let ulps = keys.bitcast::<L::I>() - others.bitcast::<L::I>();
    (ulps + (i32::MIN + NEAR_ULPS)).simd_lt(i32::MIN + 2 * NEAR_ULPS + 1)
}

/// For fragments whose keys lie between `least` and `most`, a difference of keys that settles the depth test either way
/// without the tie rule. The margin is infinite if any of the fragments may be grazing.
#[inline(always)]
pub(crate) fn tie_margin<L: Lanes>(l: L, [least, most]: [L::F; 2], grazing_key: f32) -> L::F {
    // The least magnitude comes out negative if the range holds zero.
    let least_magnitude = least.max(-most);
    let most_magnitude = most.max(-least);
    // Near zero, ULPs stop shrinking with the key, and the least normal float spans a near tie of them.
    let margin = most_magnitude * MOST_NEAR_SHARE + f32::MIN_POSITIVE;
    least_magnitude.simd_lt(grazing_key).select(l.float(f32::INFINITY), margin)
}

/// The greatest key that a fragment can contend with.
#[inline(always)]
pub(crate) fn scalar_tie_reach(key: f32, grazing_key: f32) -> f32 {
    key + (key.abs() * MOST_NEAR_SHARE + grazing_key * GRAZING_REACH)
}

/// The greatest keys that a vector of one triangle's fragments can contend with.
#[inline(always)]
pub fn tie_reach<L: Lanes>(keys: L::F, grazing_key: f32) -> L::F {
    keys + (keys.abs() * MOST_NEAR_SHARE + grazing_key * GRAZING_REACH)
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;
    use glam::{DMat3, DVec3};

    use super::*;

    const SCALAR: Fallback = Fallback::new();

    /// Normal keys of both signs and many magnitudes. A third of them are next to a power of two, where ULPs double.
    fn keys() -> impl Iterator<Item = f32> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..3000).map(move |round| {
            let mantissa = if round % 3 == 0 { random.i32(-600..600) } else { random.i32(0..1 << 23) };
            let magnitude = f32::from_bits(((random.i32(40..210) << 23) + mantissa) as u32);
            if random.bool() { magnitude } else { -magnitude }
        })
    }

    fn moved_by_ulps(key: f32, ulps: i32) -> f32 {
        f32::from_bits(key.to_bits().wrapping_add_signed(ulps))
    }

    #[test]
    fn a_near_tie_spans_exactly_512_ulps_either_way() {
        for key in keys() {
            let others = [-513, -512, 0, 512, 513].map(|ulps| moved_by_ulps(key, ulps));
            let expected = [false, true, true, true, false];
            assert_eq!(others.map(|other| is_near_tie(key, other)), expected);
            let in_vectors = |other| near_ties::<Fallback>(SCALAR.float(key), SCALAR.float(other)).all_true();
            assert_eq!(others.map(in_vectors), expected);
            assert!(!is_near_tie(key, -key) && !in_vectors(-key));
        }
    }

    #[test]
    fn the_reach_and_the_margin_span_every_near_tie() {
        for key in keys() {
            let margin = tie_margin(SCALAR, [SCALAR.float(key); 2], 0.0)[0];
            for other in [-NEAR_ULPS, NEAR_ULPS].map(|ulps| moved_by_ulps(key, ulps)) {
                assert!(key - margin < other && other < key + margin, "{key} and {other}");
                assert!(other <= scalar_tie_reach(key, 0.0), "{key} and {other}");
            }
            assert_eq!(tie_reach::<Fallback>(SCALAR.float(key), key.abs())[0], scalar_tie_reach(key, key.abs()));
        }
    }

    #[test]
    fn the_margin_is_infinite_if_any_key_of_the_range_is_grazing() {
        let is_infinite = |range| tie_margin(SCALAR, SCALAR.spread(range), 1.0)[0].is_infinite();
        let ranges = [[1.0, 5.0], [-5.0, -1.0], [0.5, 5.0], [-5.0, -0.5], [-5.0, 5.0]];
        assert_eq!(ranges.map(is_infinite), [false, false, true, true, true]);
    }

    #[test]
    fn keys_are_coarse_once_an_ulp_is_deeper_than_a_snapping_step_is_wide() {
        let resolution = |focal, orthographic| {
            let intrinsics = DMat3::from_diagonal(DVec3::new(focal, focal, 1.0));
            KeyResolution::of(&Projection { size: [64, 64], intrinsics, orthographic, near: 0.1, far: 10.0 })
        };
        // A step is 2⁻⁸ · 2⁻⁵ wide, and that is one ULP of 2¹⁰.
        assert!(resolution(32.0, true).is_plain_tie(-1023.0, -1023.0));
        assert!(!resolution(32.0, true).is_plain_tie(-1024.0, -1024.0));
        assert!(resolution(32768.0, false).is_fine(1e30));
        assert!(!resolution(65536.0, false).is_fine(1e-30));
    }
}
