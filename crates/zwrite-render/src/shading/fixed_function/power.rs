//! Powers of a vector of cosines, from plain arithmetic, so that every instruction set gives the same bits.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, at_least};

/// The bits of an `f32` below its exponent.
const MANTISSA_WIDTH: u32 = 23;

/// `base` to the power of `exponent`, within 2e-4, for a base up to about 1 and an exponent from 0 to 128. A base that is
/// not positive counts as a tiny one.
#[inline(always)]
pub(super) fn power<L: Lanes>(l: L, base: L::F, exponent: f32) -> L::F {
    // The base is 2ᵉ·m with m from √½ to √2, and ln m = 2·artanh t = 2·(t + t³/3 + t⁵/5 + …) for t = (m − 1)/(m + 1).
    let bits = at_least::<L>(base, l.float(1e-30)).bitcast::<L::I>();
    let whole = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_WIDTH;
    let mantissa = (bits - (whole << MANTISSA_WIDTH)).bitcast::<L::F>();
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let squared = t * t;
    let log2 =
        t * ((squared * (0.4 * LOG2_E) + 2.0 / 3.0 * LOG2_E) * squared + 2.0 * LOG2_E) + whole.to_float::<L::F>();

    // A minimax cubic gives 2 to the power of the fraction. Results below 2⁻⁴⁰ are raised to that.
    let scaled = (log2 * exponent).max(-40.0);
    let whole = scaled.floor();
    let fraction = scaled - whole;
    let from_one_to_two = ((fraction * 0.077_067_04 + 0.227_645) * fraction + 0.695_116_8) * fraction + 1.0;
    (from_one_to_two.bitcast::<L::I>() + (whole.to_int::<L::I>() << MANTISSA_WIDTH)).bitcast()
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    #[test]
    fn powers_are_within_their_bound() {
        let l = Fallback::new();
        for exponent in [0.0, 0.5, 1.0, 10.0, 64.0, 128.0] {
            for base in (1..=5000).map(|step| step as f32 / 5000.0) {
                let exact = f64::from(base).powf(exponent.into());
                assert!((f64::from(power(l, l.float(base), exponent)[0]) - exact).abs() < 2e-4, "{base}^{exponent}");
            }
        }
        assert!(power(l, l.float(-0.5), 10.0)[0] < 1e-11);
    }
}
