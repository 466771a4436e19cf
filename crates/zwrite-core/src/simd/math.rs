//! Small lane-wise functions: extremes, clamping and packing.

use fearless_simd::prelude::*;

use super::lanes::Lanes;

/// The least of three vectors, lane by lane. A lane with NaN gives a result that depends on the instruction set.
#[inline(always)]
pub fn min3<S: Simd, V: SimdBase<S>>([a, b, c]: [V; 3]) -> V {
    a.min(b).min(c)
}

/// The greatest of three vectors, lane by lane. A lane with NaN gives a result that depends on the instruction set.
#[inline(always)]
pub fn max3<S: Simd, V: SimdBase<S>>([a, b, c]: [V; 3]) -> V {
    a.max(b).max(c)
}

/// The greater of `value` and `floor`, or `floor` where `value` is NaN.
#[inline(always)]
pub fn at_least<L: Lanes>(value: L::F, floor: L::F) -> L::F {
    // The maximum of x86 already gives its second operand for NaN, in a third of the instructions of `max_precise`.
    if cfg!(target_arch = "x86_64") { value.max(floor) } else { value.max_precise(floor) }
}

/// Clamps `value` to the range from 0 to 1. NaN becomes 0.
#[inline(always)]
pub fn saturate<L: Lanes>(value: L::F) -> L::F {
    let zero = L::F::splat(value.token(), 0.0);
    at_least::<L>(value, zero).min(1.0)
}

/// The reciprocal of the greatest power of two that does not exceed `value`, which must be from 0 to 2¹²⁷. It is exact,
/// and far quicker than a division. Zero and subnormal values give 2¹²⁷.
#[inline(always)]
pub fn inverse_power_of_two<L: Lanes>(value: L::F) -> L::F {
    const EXPONENT_BITS: i32 = 0x7f80_0000;
    const TWICE_THE_BIAS: i32 = 254 << 23;
    (L::I::splat(value.token(), TWICE_THE_BIAS) - (value.bitcast::<L::I>() & EXPONENT_BITS)).bitcast()
}

/// Rounds four values from 0 to 255, ties to even, and packs them as the bytes of each lane, the first lowest.
#[inline(always)]
pub fn pack_bytes<L: Lanes>(values: [L::F; 4]) -> L::I {
    /// From 2²³ on, consecutive `f32` differ by one. So adding it rounds, and leaves the byte in the lowest bits.
    const ROUNDER: f32 = 8_388_608.0;
    let bytes = crate::four!(i => (values[i] + ROUNDER).bitcast::<L::I>());
    // The exponent's bits are masked off the first byte, and shifted out of the other three.
    bytes[0] & 0xff | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    const SCALAR: Fallback = Fallback::new();

    #[test]
    fn saturate_clamps_and_turns_nan_into_zero() {
        let values = SCALAR.floats(&[-3.0, 0.25, f32::INFINITY, f32::NAN], 0);
        assert_eq!(saturate::<Fallback>(values).to_array(), [0.0, 0.25, 1.0, 0.0]);
    }

    #[test]
    fn bytes_are_rounded_to_even_and_packed_lowest_first() {
        let packed = pack_bytes::<Fallback>(SCALAR.spread([0.5, 1.5, 127.49, 255.0]));
        assert_eq!(packed[0].to_le_bytes(), [0, 2, 127, 255]);
    }

    #[test]
    fn extremes_of_three_are_found_in_any_position() {
        let vectors =
            [[1.0, 2.0, 3.0, 1.0], [2.0, 3.0, 1.0, 3.0], [3.0, 1.0, 2.0, 2.0]].map(|row| SCALAR.floats(&row, 0));
        assert_eq!(min3(vectors).to_array(), [1.0; 4]);
        assert_eq!(max3(vectors).to_array(), [3.0; 4]);
    }
}
