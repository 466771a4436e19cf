//! The output merger's colour half: blending, the colour write mask, and conversion to and from RGBA bytes.
//!
//! Alpha blending is the "over" operator of Porter and Duff ("Compositing digital images", 1984), for a source whose
//! colour is not premultiplied.

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::simd::{Lanes, pack_bytes, saturate};

use crate::state::{Blend, State};

/// The index of alpha among the channels.
const ALPHA: usize = 3;

/// Clamps channels to 0..1 and rounds them to RGBA bytes, one pixel a lane. NaN becomes 0.
#[inline(always)]
fn pack_color<L: Lanes>(color: [L::F; 4]) -> L::I {
    pack_bytes::<L>(four!(i => saturate::<L>(color[i]) * 255.0))
}

/// The inverse of [`pack_color`].
#[inline(always)]
fn unpack_color<L: Lanes>(pixels: L::I) -> [L::F; 4] {
    four!(i => (pixels >> (8 * i as u32) & 0xff).to_float::<L::F>() * (1.0 / 255.0))
}

/// The blend equation: source·source factor + destination·destination factor. Alpha's source factor is always 1.
#[inline(always)]
fn blend<L: Lanes>(l: L, mode: Blend, color: [L::F; 4], stored: L::I) -> [L::F; 4] {
    let source = four!(i => saturate::<L>(color[i]));
    let destination = unpack_color::<L>(stored);
    let (source_factor, destination_factor) = match mode {
        Blend::Alpha => (source[ALPHA], -source[ALPHA] + 1.0),
        Blend::Add => (l.float(1.0), l.float(1.0)),
    };
    four!(i => {
        let weighted_source = if i == ALPHA { source[ALPHA] } else { source[i] * source_factor };
        weighted_source + destination[i] * destination_factor
    })
}

/// The RGBA bytes that fragments of this `color` leave in place of the `stored` ones.
#[inline(always)]
pub(crate) fn merge_color<L: Lanes>(l: L, state: &State, mut color: [L::F; 4], stored: L::I) -> L::I {
    if let Some(mode) = state.blend {
        color = blend(l, mode, color, stored);
    }
    let write_mask = i32::from_le_bytes(state.color_write.map(|written| if written { 0xff } else { 0 }));
    pack_color::<L>(color) & write_mask | stored & !write_mask
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    fn merged(state: State, color: [f32; 4], stored: [u8; 4]) -> [u8; 4] {
        let l = Fallback::new();
        merge_color(l, &state, l.spread(color), l.int(i32::from_le_bytes(stored)))[0].to_le_bytes()
    }

    #[test]
    fn blending_rounds_the_formulas_to_the_nearest_byte() {
        // Six roundings of at most ε/2 each, on values of at most 255.
        let tolerance = 0.5 + 3.0 * 255.0 * f64::from(f32::EPSILON);
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let color = [(); 4].map(|()| 1.2 * rng.f32() - 0.1);
            let stored = [(); 4].map(|()| rng.u8(..));
            let source = color.map(|channel| f64::from(channel).clamp(0.0, 1.0));
            for blend in [None, Some(Blend::Alpha), Some(Blend::Add)] {
                let found = merged(State { blend, ..State::OPAQUE }, color, stored);
                for i in 0..4 {
                    let destination = f64::from(stored[i]) / 255.0;
                    let expected = match blend {
                        None => source[i],
                        Some(Blend::Add) => (source[i] + destination).min(1.0),
                        Some(Blend::Alpha) if i == 3 => source[3] + destination * (1.0 - source[3]),
                        Some(Blend::Alpha) => source[i] * source[3] + destination * (1.0 - source[3]),
                    };
                    assert!(
                        (f64::from(found[i]) - 255.0 * expected).abs() <= tolerance,
                        "{blend:?} {color:?} {stored:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_transparent_fragment_leaves_every_byte_as_it_was() {
        for byte in 0..=255 {
            assert_eq!(merged(State::OVERLAY, [1.0, 0.5, 0.0, 0.0], [byte; 4]), [byte; 4]);
        }
    }

    #[test]
    fn colours_are_clamped_and_masked_channels_are_kept() {
        assert_eq!(merged(State::OPAQUE, [f32::NAN, -1.0, f32::INFINITY, 0.5], [9; 4]), [0, 0, 255, 128]);
        let green_and_alpha = State { color_write: [false, true, false, true], ..State::OPAQUE };
        assert_eq!(merged(green_and_alpha, [1.0; 4], [1, 2, 3, 4]), [1, 255, 3, 255]);
    }
}
