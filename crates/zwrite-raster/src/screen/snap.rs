//! Snapping of vertices to fixed point with 8 fractional bits, as in Direct3D, so that coverage is exact arithmetic on
//! integers. Rounding is to the nearest step, and ties go to the even one.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::three;

/// The number of fractional bits in a snapped coordinate.
pub(crate) const SUBPIXEL_BITS: u32 = 8;
/// One pixel, as a snapped coordinate.
pub(crate) const ONE_PIXEL: i32 = 1 << SUBPIXEL_BITS;
/// The number of snapping steps in a pixel.
pub(crate) const SUBPIXELS: f32 = ONE_PIXEL as f32;
/// How far snapping can move a vertex along an axis, in pixels.
pub(crate) const HALF_STEP: f32 = 0.5 / SUBPIXELS;

/// Converts a coordinate from pixels to the nearest 1/256 pixel.
#[inline(always)]
pub(crate) fn snap(value: f32) -> i32 {
    (value * SUBPIXELS).round_ties_even() as i32
}

/// Snaps one coordinate of three corners, relative to the whole coordinate `pixel`.
///
/// The lowest 16 bits of each lane are `snap(value) − snap(pixel)` as an `i16`, provided that the value is less than
/// 128 pixels from `pixel`. The higher bits have no meaning.
#[inline(always)]
pub(crate) fn snap_relative<L: Lanes>(values: [L::F; 3], pixel: L::F) -> [L::I; 3] {
    /// 1.5 · 2²³. Floats within 2²² of it are one apart, so a sum with it is rounded to a whole number, which stands in
    /// the float's lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    // The shift is exact and even, so the one rounding below breaks ties as `snap` does.
    let shift = pixel * -SUBPIXELS + ROUNDER;
    three!(i => (values[i] * SUBPIXELS + shift).bitcast::<L::I>())
}

/// The first whole pixel at or after a snapped coordinate.
#[inline(always)]
pub(crate) fn ceil_to_pixel(snapped: i64) -> i64 {
    (snapped + i64::from(ONE_PIXEL - 1)) >> SUBPIXEL_BITS
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    #[test]
    fn ties_go_to_the_even_step() {
        let steps = [-2.5, -1.5, -0.5, 0.49, 0.5, 0.51, 1.5, 2.5];
        assert_eq!(steps.map(|steps| snap(steps / SUBPIXELS)), [-2, -2, 0, 0, 0, 1, 2, 2]);
    }

    #[test]
    fn relative_snapping_agrees_with_absolute_snapping() {
        let l = Fallback::new();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let pixel = random.i32(0..16384) >> random.u32(0..14);
            // A quarter of these offsets are ties.
            let values = [(); 3].map(|()| pixel as f32 + random.i32(-127 * 1024..=127 * 1024) as f32 / 1024.0);
            let snapped = snap_relative::<Fallback>(l.spread(values), l.float(pixel as f32));
            for i in 0..3 {
                assert_eq!(i32::from(snapped[i][0] as i16), snap(values[i]) - pixel * ONE_PIXEL, "{}", values[i]);
            }
        }
    }

    #[test]
    fn the_ceiling_rounds_up_on_both_sides_of_zero() {
        assert_eq!([-257, -256, -255, 0, 1, 256, 257].map(ceil_to_pixel), [-1, -1, 0, 0, 1, 1, 2]);
    }
}
