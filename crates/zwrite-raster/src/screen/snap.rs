//! Vertices are snapped to a fine grid, so that coverage is exact arithmetic on integers. Ties go to the even step.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::three;

/// Steps a pixel.
pub(crate) const SUBPIXELS: f32 = 256.0;
/// How far snapping can move a vertex, in pixels.
pub(crate) const HALF_STEP: f32 = 0.5 / SUBPIXELS;

/// A coordinate in 1/256 pixel.
#[inline(always)]
pub(crate) fn snap(value: f32) -> i32 {
    (value * SUBPIXELS).round_ties_even() as i32
}

/// The same for coordinates that are near a pixel, counted from there, in the lowest 16 bits of each lane.
#[inline(always)]
pub(crate) fn snapped_from<L: Lanes>(values: [L::F; 3], pixel: L::F) -> [L::I; 3] {
    // A sum near this is rounded to a whole number, which stands in the float's lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let shift = pixel * -SUBPIXELS + ROUNDER;
    three!(i => (values[i] * SUBPIXELS + shift).bitcast::<L::I>())
}
