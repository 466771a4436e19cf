//! Samples that a lens has moved off the pixel grid.
//!
//! A small tile of a distorted image is nearly a pinhole image, so each of its samples lies near its own pixel of that
//! image. Boxes are widened by the furthest that any has moved, and the edge functions are evaluated where they are.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;

use super::snap::{SUBPIXELS, snap};
use super::tiling::{BAND, STRIDE};

/// Where each sample of a tile lies.
#[derive(Clone, Debug)]
pub struct Warp {
    /// By place: x in the low half and y in the high half, in 1/256 pixel.
    positions: Vec<i32>,
    reach: f32,
}

impl Warp {
    /// The most samples along a side of a tile.
    pub const MAX_SIDE: usize = 64;
    /// The furthest that a sample may lie from its pixel, which keeps its position within 16 bits.
    pub const MAX_REACH: f32 = 60.0;

    /// Room for any tile.
    pub fn new() -> Self {
        Self { positions: vec![0; (Self::MAX_SIDE + BAND) * STRIDE], reach: 0.0 }
    }

    /// A position, in the form that [`set`](Self::set) takes.
    pub fn pack([x, y]: [f32; 2]) -> i32 {
        snap(x) & 0xffff | snap(y) << 16
    }

    /// The position that was packed.
    #[inline(always)]
    pub fn unpack(position: i32) -> [f32; 2] {
        [f32::from(position as i16) / SUBPIXELS, (position >> 16) as f32 / SUBPIXELS]
    }

    /// Takes a tile's positions, row by row, none of which is further than `reach` from its pixel along x or y.
    pub fn set(&mut self, positions: &[i32], width: usize, reach: f32) {
        for (row, given) in self.positions.chunks_mut(STRIDE).zip(positions.chunks(width)) {
            row[..width].copy_from_slice(given);
        }
        self.reach = reach;
    }

    /// Where the sample at `place` lies.
    #[inline(always)]
    pub fn position(&self, place: usize) -> [f32; 2] {
        Self::unpack(self.positions[place])
    }

    pub(crate) fn reach(&self) -> f32 {
        self.reach
    }

    #[inline(always)]
    pub(crate) fn positions(&self) -> &[i32] {
        &self.positions
    }

    /// Where the vector of samples from `place` on lie.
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

#[inline(always)]
pub(crate) fn unpack<L: Lanes>(positions: L::I) -> [L::F; 2] {
    [
        (positions << 16 >> 16).to_float::<L::F>() * (1.0 / SUBPIXELS),
        (positions >> 16).to_float::<L::F>() * (1.0 / SUBPIXELS),
    ]
}
