//! Mip selection, as OpenGL defines it: the level of detail is log₂ of the longer of a pixel's two steps, in texels.

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::simd::{Lanes, at_least};

/// The square of the longer of a pixel's two steps across a texture of `size` texels. It is at least 1, and never NaN.
#[inline(always)]
pub(super) fn longest_step_squared<L: Lanes>(slopes: [[L::F; 2]; 2], size: [L::I; 2]) -> L::F {
    let [du_dx, dv_dx, du_dy, dv_dy] = four!(i => slopes[i / 2][i % 2] * size[i % 2].to_float::<L::F>());
    let across = at_least::<L>(du_dx * du_dx + dv_dx * dv_dx, L::F::splat(du_dx.token(), 1.0));
    at_least::<L>(du_dy * du_dy + dv_dy * dv_dy, across)
}

/// The mip level in which a step is one texel long, from the step's squared length in the finest level. It is within
/// 0.004 of the exact level.
#[inline(always)]
pub(super) fn level_of_detail<L: Lanes>(step_squared: L::F) -> L::F {
    approximate_log2::<L>(step_squared) * 0.5
}

/// log₂ of a value from 1 up, within 0.008 and exact at powers of two.
///
/// The bits of 2ᵉ·(1 + f), read as a fixed-point number, are e + f above those of 1. What that lacks, log₂(1 + f) − f,
/// is an arch that is 0 at both ends. The parabola of this height has the least greatest error from it, 0.0076.
#[inline(always)]
fn approximate_log2<L: Lanes>(value: L::F) -> L::F {
    const BITS_OF_ONE: i32 = 1.0f32.to_bits() as i32;
    const MANTISSA_STEPS: f32 = (1 << 23) as f32;
    const ARCH: f32 = 0.346_6;
    let linear = (value.bitcast::<L::I>() - BITS_OF_ONE).to_float::<L::F>() * (1.0 / MANTISSA_STEPS);
    let fraction = linear - linear.floor();
    linear + fraction * (-fraction + 1.0) * ARCH
}
