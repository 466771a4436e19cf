//! The positions of samples that lens distortion has moved off the pixel grid.
//!
//! A small tile of a distorted image is nearly a pinhole image, so each of its samples lies near its own pixel of that
//! image. Bounding boxes are widened by the *reach*, the furthest that any sample has moved, and the edge functions are
//! evaluated at the samples' true positions.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;

use super::snap::{SUBPIXELS, snap};
use super::tiling::{BAND, STRIDE};

/// Where each sample of a tile lies. The tile's top-left pixel is (0, 0).
#[derive(Clone, Debug)]
pub struct Warp {
    /// The position of the sample at each place, in 1/256 pixel: x as an `i16` in the low half, and y in the high half.
    positions: Vec<i32>,
    /// The furthest that any sample lies from its pixel along x or y, in pixels.
    reach: f32,
}

impl Warp {
    /// The most samples along a side of a tile.
    pub const MAX_SIDE: usize = 64;
    /// The furthest that a sample may lie from its pixel. With `MAX_SIDE`, this keeps every coordinate below 128
    /// pixels, and so within an `i16`.
    pub const MAX_REACH: f32 = 60.0;

    /// Allocates room for any tile, and a band of rows to spare.
    pub fn new() -> Self {
        Self { positions: vec![0; (Self::MAX_SIDE + BAND) * STRIDE], reach: 0.0 }
    }

    /// Snaps a position in pixels and packs it into the form that [`set`](Self::set) takes. Coordinates wrap round at
    /// ±128 pixels.
    pub fn pack([x, y]: [f32; 2]) -> i32 {
        (snap(x) & 0xffff) | (snap(y) << 16)
    }

    /// The position in pixels that [`pack`](Self::pack) packed.
    #[inline(always)]
    pub fn unpack(position: i32) -> [f32; 2] {
        [f32::from(position as i16) / SUBPIXELS, (position >> 16) as f32 / SUBPIXELS]
    }

    /// Takes a tile's packed positions, row by row, none of which is further than `reach` from its pixel along x or y.
    pub fn set(&mut self, positions: &[i32], width: usize, reach: f32) {
        debug_assert!(width <= Self::MAX_SIDE && positions.len() <= width * Self::MAX_SIDE);
        for (row, given) in self.positions.chunks_mut(STRIDE).zip(positions.chunks(width)) {
            row[..width].copy_from_slice(given);
        }
        self.reach = reach;
    }

    /// The position of the sample at `place`, in pixels.
    #[inline(always)]
    pub fn position(&self, place: usize) -> [f32; 2] {
        Self::unpack(self.positions[place])
    }

    /// The furthest that any sample lies from its pixel along x or y, in pixels.
    pub(crate) fn reach(&self) -> f32 {
        self.reach
    }

    /// The packed position of the sample at each place.
    #[inline(always)]
    pub(crate) fn positions(&self) -> &[i32] {
        &self.positions
    }

    /// The x and y, in pixels, of the vector of samples that starts at `place`.
    #[inline(always)]
    pub fn run<L: Lanes>(&self, l: L, place: usize) -> [L::F; 2] {
        unpack::<L>(l.ints(&self.positions, place))
    }
}

impl Default for Warp {
    fn default() -> Self {
        Self::new()
    }
}

/// The x and y, in pixels, of a vector of packed positions.
#[inline(always)]
pub(crate) fn unpack<L: Lanes>(positions: L::I) -> [L::F; 2] {
    // Shifting the low half up and back extends its sign.
    let x = (positions << 16 >> 16).to_float::<L::F>() * (1.0 / SUBPIXELS);
    let y = (positions >> 16).to_float::<L::F>() * (1.0 / SUBPIXELS);
    [x, y]
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    #[test]
    fn positions_survive_packing_up_to_the_greatest_reach() {
        let farthest = (Warp::MAX_SIDE - 1) as f32 + Warp::MAX_REACH;
        let positions = [[-Warp::MAX_REACH, farthest], [farthest, -Warp::MAX_REACH], [-0.25, -1.5], [1.0 / 256.0, 0.0]];
        let mut warp = Warp::new();
        warp.set(&positions.map(Warp::pack), 2, Warp::MAX_REACH);
        for (place, position) in [0, 1, STRIDE, STRIDE + 1].into_iter().zip(positions) {
            assert_eq!(warp.position(place), position);
            assert_eq!(warp.run(Fallback::new(), place).map(|axis| axis[0]), position);
        }
    }
}
