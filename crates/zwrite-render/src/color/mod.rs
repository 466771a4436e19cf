//! The outputs that come from materials: colour, radiance, albedo and the shading normal.
//!
//! | Module | Step |
//! |---|---|
//! | `fragments` | Merges the samples of a pixel that see one triangle into a fragment, which is shaded once |
//! | `resolve` | Composites a pixel's fragments from the front, and averages its samples in linear light |
//! | `pixels` | Puts the result over the `background`, and writes it to each output |
//!
//! All three take a vector of pixels at a time, and a pixel's bytes depend on nothing but its own fragments.

mod background;
mod encode;
mod fragments;
pub(crate) mod pixels;
pub(crate) mod resolve;

/// The most samples a pixel.
pub(crate) const MAX_SAMPLES: usize = 16;

/// Where a pixel's 1, 2, 4, 8 or 16 samples lie from its centre, in pixels. These are Direct3D's standard patterns.
pub fn sample_offsets(count: usize) -> &'static [[f32; 2]] {
    macro_rules! sixteenths {
        ($($x:literal $y:literal),*) => { &[$([$x as f32 / 16.0, $y as f32 / 16.0]),*] };
    }
    debug_assert!(count.is_power_of_two() && count <= MAX_SAMPLES);
    match count {
        1 => sixteenths!(0 0),
        2 => sixteenths!(4 4, -4 -4),
        4 => sixteenths!(-2 -6, 6 -2, -6 2, 2 6),
        8 => sixteenths!(1 -3, -1 3, 5 1, -3 -5, -5 5, -7 -1, 3 7, 7 -7),
        _ => {
            sixteenths!(1 1, -1 -3, -3 2, 4 -1, -5 -2, 2 5, 5 3, 3 -5, -2 6, 0 -7, -4 -6, -6 4, -8 0, 7 -4, 6 7, -7 -8)
        }
    }
}

#[cfg(test)]
mod tests;
