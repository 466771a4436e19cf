//! sRGB, the encoding of integer colours and colour textures.

use zwrite_core::memory;

/// The linear value of an sRGB one in 0..1.
pub fn to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { libm::powf((value + 0.055) / 1.055, 2.4) }
}

/// The linear value of each sRGB byte.
pub fn byte_table() -> [f32; 256] {
    thread_local! {
        static TABLE: [f32; 256] = std::array::from_fn(|byte| to_linear(byte as f32 / 255.0));
    }
    TABLE.with(|table| *table)
}

/// The sRGB value of a linear one in 0..1.
pub fn from_linear(value: f32) -> f32 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * libm::powf(value, 1.0 / 2.4) - 0.055 }
}

/// Linear colours from sRGB bytes. Alpha is linear in both.
pub fn decode(colors: &[[u8; 4]]) -> Vec<[f32; 4]> {
    let table = byte_table();
    let linear = |byte: u8| table[usize::from(byte)];
    memory::mapped(colors, |&[r, g, b, a]| [linear(r), linear(g), linear(b), f32::from(a) / 255.0])
}
