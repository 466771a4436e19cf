//! Encodes vectors of linear colour as sRGB bytes (IEC 61966-2-1), with a polynomial in place of the power.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, pack_bytes};
use zwrite_core::three;
use zwrite_scene::srgb;

/// Packs linear colour and alpha, from 0 to 1, as one sRGB pixel a lane. Alpha stays linear.
#[inline(always)]
pub(crate) fn encode_srgb<L: Lanes>(color: [L::F; 4]) -> L::I {
    let [r, g, b] = three!(i => encode_channel::<L>(color[i]));
    pack_bytes::<L>([r, g, b, color[3] * 255.0])
}

/// 255 times the sRGB value of a linear one, within 0.04.
///
/// Above sRGB's linear segment, this is a fitted polynomial of degree 6 in the value's square root.
#[inline(always)]
fn encode_channel<L: Lanes>(value: L::F) -> L::F {
    // The even powers of the root come from the value itself, so they need not wait for it.
    let even = ((value * -241.683_6 - 1_275.955_6) * value - 484.401_6) * value - 10.769_436;
    let odd = (value * 871.868 + 994.204_7) * value + 401.699_55;
    value.simd_le(srgb::LINEAR_LIMIT).select(value * (srgb::LINEAR_SLOPE * 255.0), odd * value.sqrt() + even)
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;
    use crate::shading::tests::srgb_steps;

    #[test]
    fn the_polynomial_is_within_its_bound() {
        for step in 0..=100_000 {
            let value = (step as f32 / 100_000.0).powi(2);
            let encoded = encode_channel::<Fallback>(Fallback::new().float(value))[0];
            assert!((f64::from(encoded) - srgb_steps(value.into())).abs() <= 0.04, "{value} gives {encoded}");
        }
    }

    #[test]
    fn every_byte_survives_decoding_and_encoding() {
        for byte in 0..=255u8 {
            let pixel = [byte, 255 - byte, byte / 2, byte ^ 0x55];
            let encoded = encode_srgb::<Fallback>(Fallback::new().spread(srgb::decode(&[pixel])[0]));
            assert_eq!(encoded[0].to_le_bytes(), pixel);
        }
    }
}
