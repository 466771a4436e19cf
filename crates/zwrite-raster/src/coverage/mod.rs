//! Which samples a triangle covers, by the top-left rule, in exact arithmetic on its snapped corners.
//!
//! There are three routines, by the size of the triangle's box within the tile. They find the same samples and the
//! same keys, and differ only in speed. Samples that a lens has moved off the grid, and the squares of
//! a point cloud, have routines of their own.

mod narrow;
mod short;
mod small;
mod splat;
mod warped;
mod wide;

use fearless_simd::prelude::*;

use crate::fragment::Source;
use crate::lanes::Lanes;
use crate::plane::Plane;
use crate::three;
use crate::tile::Tile;
use crate::tiling::STRIDE;
use crate::triangle::Wide;
use crate::window::Window;

pub(crate) use short::{Short, Waiting};
pub(crate) use splat::splats;
pub(crate) use wide::wide;

/// What happens to covered samples.
pub(crate) trait Sink {
    /// Whether it needs each sample's fragments in the order of their triangles.
    const ORDERED: bool;

    /// The tile that it tests against.
    fn tile(&mut self) -> &mut Tile;
    /// Takes one sample.
    fn sample(&mut self, place: usize, key: f32, source: Source);
    /// Takes the `covered` ones of a vector of samples along a row.
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, source: Source);
    /// Takes a triangle for [`wide`], now or later.
    fn triangle<L: Lanes>(&mut self, l: L, triangle: Wide, window: &Window);
    /// Whether it is sure that no sample of a block would pass, given the least and greatest key in each column.
    fn hides<L: Lanes>(&self, l: L, block: usize, place: usize, keys: [L::F; 2]) -> bool;
    /// Hears that a block, whose first sample is at `place`, has been drawn to.
    fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize);

    /// Draws the triangles that it has kept waiting, if they could hide something at `key`.
    #[inline(always)]
    fn draw_nearer<L: Lanes>(&mut self, _: L, _key: f32, _: &Window) {}

    /// Shifts the planes of triangles that have just been set up.
    #[inline(always)]
    fn bias<L: Lanes>(&self, _: L, _: &mut Plane<L::F>) {}

    /// Whether every triangle should go to [`triangle`](Self::triangle), whatever its size.
    #[inline(always)]
    fn takes_whole_triangles(&self) -> bool {
        false
    }

    /// The places of some pixels.
    #[inline(always)]
    fn places<L: Lanes>(&mut self, _: L, [x, y]: [L::F; 2]) -> L::I {
        (y * STRIDE as f32 + x).to_int::<L::I>() + self.tile().origin()
    }
}

/// For each lane's triangle, the samples of the tile that are inside its box.
pub(crate) struct Boxes<L: Lanes> {
    /// The top-left one's pixel.
    pub first: [L::F; 2],
    /// Columns and rows.
    pub size: [L::I; 2],
    /// The top-left one's place.
    pub start: L::I,
}

/// The three edge functions of each lane's triangle. A sample is covered where none is negative.
pub(crate) struct Edges<L: Lanes> {
    /// Their values at the box's first sample.
    value: [L::I; 3],
    /// What a step to the right adds.
    across: [L::I; 3],
    /// What a step down adds.
    down: [L::I; 3],
}

impl<L: Lanes> Edges<L> {
    /// The lanes whose box's first sample is not covered.
    #[inline(always)]
    pub(crate) fn miss_first_sample(&self) -> u64 {
        (self.value[0] | self.value[1] | self.value[2]).simd_lt(0).to_bitmask()
    }

    /// From corners in 1/256 pixel, measured from the box's first sample. Also gives twice the area, which is positive
    /// for a clockwise triangle. Right for triangles under 128 pixels across.
    #[inline(always)]
    pub(crate) fn new(l: L, x: [L::I; 3], y: [L::I; 3]) -> (Self, L::I) {
        let value = three!(i => x[i] * y[(i + 1) % 3] - y[i] * x[(i + 1) % 3]);
        let area = value[0] + value[1] + value[2];
        // Negate the edges of counter-clockwise triangles, so that inside is positive for all.
        let flip = area >> 31;
        let value = three!(i => (value[i] ^ flip) - flip);
        let across = three!(i => ((y[i] - y[(i + 1) % 3]) ^ flip) - flip);
        let down = three!(i => ((x[(i + 1) % 3] - x[i]) ^ flip) - flip);
        // A sample exactly on an edge is inside if that is a left edge (across > 0) or a top one (across = 0, down >
        // 0).
        let value = three!(i => value[i] + ((across[i] << 16) + down[i]).simd_lt(l.int(0)).to_vector());
        (Self { value, across: three!(i => across[i] << 8), down: three!(i => down[i] << 8) }, area)
    }
}
