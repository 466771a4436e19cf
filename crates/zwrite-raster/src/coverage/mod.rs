//! Which samples a triangle covers, by the top-left rule, in exact arithmetic on its snapped corners.
//!
//! There are three routines, by the size of the triangle's box within the tile. They find the same samples and the
//! same keys, and differ only in speed. Samples that a lens has moved off the grid, and the squares of
//! a point cloud, have routines of their own.

pub(crate) mod edges;
mod narrow;
pub(crate) mod short;
mod small;
pub(crate) mod splat;
mod warped;
pub(crate) mod wide;

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;

use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::Origin;
use crate::screen::tiling::STRIDE;
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;
use crate::tile::buffer::Tile;
pub(crate) use splat::splats;
pub(crate) use wide::wide;

/// What happens to covered samples.
pub(crate) trait Sink {
    /// Whether it needs each sample's fragments in the order of their triangles.
    const ORDERED: bool;

    /// The tile that it tests against.
    fn tile(&mut self) -> &mut Tile;
    /// Takes one sample.
    fn sample(&mut self, place: usize, key: f32, origin: Origin);
    /// Takes the `covered` ones of a vector of samples along a row.
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, origin: Origin);
    /// Takes those samples of a run that win or lose by more than a [`tie_margin`](crate::ties::tie_margin), and gives
    /// a bit for each of the others. If there are any, the run must go to [`run`](Self::run) as well.
    ///
    /// This has no branch and no call, so a loop of it keeps its values in registers.
    #[inline(always)]
    fn try_run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, origin: Origin, _: L::F) -> u64 {
        self.run(l, place, keys, covered, origin);
        0
    }
    /// Takes a triangle for [`wide`], now or later.
    fn triangle<L: Lanes>(&mut self, l: L, triangle: LargeTriangle, window: &Window);
    /// Whether it is sure that no sample of a block would pass, given the least and greatest key in each column.
    fn hides<L: Lanes>(&self, l: L, block: usize, place: usize, keys: [L::F; 2], origin: Origin) -> bool;
    /// Hears that a block, whose first sample is at `place`, has been drawn to.
    fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize);

    /// Draws the triangles that it has kept waiting, if they could hide something at `key`.
    #[inline(always)]
    fn draw_nearer<L: Lanes>(&mut self, _: L, _key: f32, _: &Window) {}

    /// Shifts the planes of triangles that have just been set up.
    #[inline(always)]
    fn bias<L: Lanes>(&self, _: L, _: &mut DepthPlane<L::F>) {}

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
#[derive(Clone, Copy)]
pub(crate) struct Boxes<L: Lanes> {
    /// The top-left one's pixel.
    pub first: [L::F; 2],
    /// Columns and rows.
    pub size: [L::I; 2],
    /// The top-left one's place.
    pub start: L::I,
}
