//! The tie rule for coplanar faces, whatever their corners. This is what keeps them from z-fighting.
//!
//! Two triangles in one plane get keys that differ by rounding, so a plain depth test would pick one or the other from
//! sample to sample. Instead it is done in two steps.
//!
//! 1. While triangles are drawn, a fragment that loses by no more than rounding could explain is kept beside the tile,
//!    as one of its sample's `contenders`. Few samples have any.
//! 2. Afterwards the [`TieBreaker`] works out the contenders' depths again in `f64`, from their triangles. Of those that lie
//!    in one plane with the nearest, the least [`PrimitiveId`](crate::PrimitiveId) wins. The sample keeps its key.
//!
//! Whether a fragment contends depends only on itself and on the sample's final key, so neither the order of drawing
//! nor culling can change the winner.

use fearless_simd::prelude::*;
use zwrite_core::Projection;
use zwrite_core::simd::Lanes;

/// Keys this many units in the last place apart are a near tie. That is at least 2⁻¹⁵ of them, and ten times what
/// forming a plane in `f32` loses.
const NEAR_ULPS: i32 = 512;
/// The least and the greatest share of a key that this can be.
const LEAST_NEAR_SHARE: f32 = NEAR_ULPS as f32 * f32::EPSILON / 2.0;
pub(crate) const MOST_NEAR_SHARE: f32 = NEAR_ULPS as f32 * f32::EPSILON * 1.01;

/// Rounding moves a plane sideways by up to this share of the focal length plus the image's side: a few roundings each
/// for projecting, dividing and evaluating.
const SIDEWAYS_ROUNDING: f64 = 4e-7;
/// A sample that is covered only because of snapping may have its key clamped. That stays within
/// [`OVERSHOOT`](crate::plane::OVERSHOOT) unless the slope is so steep that this many pixels make a near tie.
const LEAST_SIDEWAYS_PIXELS: f64 = 1.0 / 4096.0;
/// A grazing fragment contends over eight times its sideways rounding, which also spans the 1/512 pixel of snapping.
pub(crate) const GRAZING_REACH: f32 = 8.0 * LEAST_NEAR_SHARE;

/// How finely the keys of one view tell surfaces apart.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resolution {
    /// What takes a plane's slope, in key per pixel, to its [`grazing_key`](crate::fragment::Origin::grazing_key).
    pub grazing_scale: f32,
    /// From this magnitude on, one step of a key is more depth than 1/256 pixel is width, as under a distant
    /// orthographic camera. Equal keys may then be of surfaces that are visibly apart.
    coarse_key: f32,
}

impl Resolution {
    pub(crate) fn of(projection: &Projection) -> Self {
        let focal = projection.focal();
        let side = projection.size[0].max(projection.size[1]) as f64;
        let rounded_pixels = if projection.orthographic { side } else { focal.min(8192.0) + side };
        let sideways_pixels = (SIDEWAYS_ROUNDING * rounded_pixels).max(LEAST_SIDEWAYS_PIXELS);
        let coarse_depth = (1.0 / (256.0 * f64::from(f32::EPSILON) * focal)) as f32;
        // Under perspective, a step of depth and a pixel's width both grow in proportion to depth.
        let coarse_key = match projection.orthographic {
            true => coarse_depth,
            false if coarse_depth < 1.0 => 0.0,
            false => f32::INFINITY,
        };
        Self { grazing_scale: sideways_pixels as f32 / LEAST_NEAR_SHARE, coarse_key }
    }

    /// Whether a step of this key is too little depth to be seen.
    #[inline(always)]
    pub(crate) fn is_fine(&self, key: f32) -> bool {
        key.abs() < self.coarse_key
    }

    /// The lanes of which [`is_fine`](Self::is_fine) holds.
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
    let steps = key.to_bits().wrapping_sub(other.to_bits());
    steps.wrapping_add(NEAR_ULPS as u32) <= 2 * NEAR_ULPS as u32
}

/// The lanes of which [`is_near_tie`] holds.
#[inline(always)]
pub fn near_ties<L: Lanes>(keys: L::F, others: L::F) -> L::M {
    // Adding the least integer makes a signed comparison do the work of an unsigned one.
    let steps = keys.bitcast::<L::I>() - others.bitcast::<L::I>();
    (steps + (i32::MIN + NEAR_ULPS)).simd_lt(i32::MIN + 2 * NEAR_ULPS + 1)
}

/// For fragments whose keys lie between `least` and `most`, a lead that settles the depth test either way with no need
/// of the tie rule. It is infinite if any of them may be grazing.
#[inline(always)]
pub(crate) fn tie_margin<L: Lanes>(l: L, [least, most]: [L::F; 2], grazing_key: f32) -> L::F {
    let least_magnitude = least.max(-most);
    let most_magnitude = most.max(-least);
    let margin = most_magnitude * MOST_NEAR_SHARE + f32::MIN_POSITIVE;
    least_magnitude.simd_lt(grazing_key).select(l.float(f32::INFINITY), margin)
}

/// The greatest key that a fragment can contend with.
#[inline(always)]
pub(crate) fn tie_reach_of(key: f32, grazing_key: f32) -> f32 {
    key + (key.abs() * MOST_NEAR_SHARE + grazing_key * GRAZING_REACH)
}

/// The greatest keys that a vector of one triangle's fragments can contend with.
#[inline(always)]
pub fn tie_reach<L: Lanes>(keys: L::F, grazing_key: f32) -> L::F {
    keys + (keys.abs() * MOST_NEAR_SHARE + grazing_key * GRAZING_REACH)
}
