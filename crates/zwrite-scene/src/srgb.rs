//! The sRGB transfer function (IEC 61966-2-1), which encodes integer colours and colour textures.
//!
//! It is a straight line near black, and above that a power curve.

use zwrite_core::memory;

/// The linear value up to which the encoding is a straight line.
pub const LINEAR_LIMIT: f32 = 0.003_130_8;
/// The slope of the encoding's straight line.
pub const LINEAR_SLOPE: f32 = 12.92;
/// The sRGB value up to which the encoding is a straight line.
const ENCODED_LIMIT: f32 = 0.04045;

/// The linear value of an sRGB one in 0..1.
pub fn to_linear(value: f32) -> f32 {
    if value <= ENCODED_LIMIT { value / LINEAR_SLOPE } else { libm::powf((value + 0.055) / 1.055, 2.4) }
}

/// The linear value of each sRGB byte.
pub fn byte_table() -> [f32; 256] {
    // Each thread has its own table, so that there is no lock for a `fork` to leave held.
    thread_local! {
        static TABLE: [f32; 256] = std::array::from_fn(|byte| to_linear(byte as f32 / 255.0));
    }
    TABLE.with(|table| *table)
}

/// The sRGB value of a linear one in 0..1.
pub fn from_linear(value: f32) -> f32 {
    if value <= LINEAR_LIMIT { value * LINEAR_SLOPE } else { 1.055 * libm::powf(value, 1.0 / 2.4) - 0.055 }
}

/// Decodes sRGB bytes to linear colours from 0 to 1. Alpha is linear in both.
pub fn decode(colors: &[[u8; 4]]) -> Vec<[f32; 4]> {
    let table = byte_table();
    let linear = |byte: u8| table[usize::from(byte)];
    memory::mapped(colors, |&[r, g, b, a]| [linear(r), linear(g), linear(b), f32::from(a) / 255.0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values_are_decoded() {
        let table = byte_table();
        for (byte, linear) in [(0, 0.0), (10, 0.003_035_27), (11, 0.003_346_536), (128, 0.215_860_5), (255, 1.0)] {
            assert!((table[byte] - linear).abs() <= 4.0 * f32::EPSILON * linear, "{byte} gives {}", table[byte]);
        }
        assert_eq!(decode(&[[0, 128, 255, 51]]), [[0.0, table[128], 1.0, 0.2]]);
    }

    #[test]
    fn encoding_undoes_decoding_for_every_16_bit_value() {
        for value in 0..=u16::MAX {
            let again = from_linear(to_linear(f32::from(value) / 65535.0));
            assert_eq!((again * 65535.0).round(), f32::from(value));
        }
    }
}
