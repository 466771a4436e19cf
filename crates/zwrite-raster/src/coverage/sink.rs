//! The interface between coverage and the depth test.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;

use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::FragmentSource;
use crate::screen::tiling::STRIDE;
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;
use crate::tile::buffer::Tile;

/// A depth test, which takes the fragments that the coverage routines find.
///
/// A *run* is a vector of consecutive samples in a row. A *block* is a band of such runs, one above the other, and is
/// known both by the place of its first sample and by its index `block` in the tile's Hi-Z buffer.
pub(crate) trait Sink {
    /// Whether the sink needs each sample's fragments in the order of their triangles.
    const ORDERED: bool;

    /// The tile that fragments are tested against.
    fn tile(&mut self) -> &mut Tile;

    /// Takes one fragment.
    fn sample(&mut self, place: usize, key: f32, origin: FragmentSource);

    /// Takes the fragments in the `covered` lanes of the run that starts at `place`.
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, origin: FragmentSource);

    /// Takes the fragments of a run that win or lose by more than a
    /// [`tie_margin`](crate::screen::tie_margin::tie_margin), and returns the mask of the lanes that are left in doubt.
    /// If there are any, the run must go to [`run`](Self::run) as well.
    ///
    /// A sink overrides this with code that has no branch and no call, so that a loop of it keeps its values in
    /// registers.
    #[inline(always)]
    fn try_run<L: Lanes>(
        &mut self,
        l: L,
        place: usize,
        keys: L::F,
        covered: L::M,
        origin: FragmentSource,
        _margin: L::F,
    ) -> u64 {
        self.run(l, place, keys, covered, origin);
        0
    }

    /// Takes a whole triangle, which the sink passes to [`wide`](super::wide()) now or later.
    fn triangle<L: Lanes>(&mut self, l: L, triangle: LargeTriangle, window: &Window);

    /// The Hi-Z test: whether it is certain that no fragment of a block would pass, given the least and the greatest
    /// key that each of the block's columns can have.
    fn hides<L: Lanes>(&self, l: L, block: usize, place: usize, keys: [L::F; 2], origin: FragmentSource) -> bool;

    /// Updates Hi-Z after a block has been drawn to.
    fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize);

    /// Draws the triangles that the sink has deferred, if they could hide something at `key`.
    #[inline(always)]
    fn draw_deferred<L: Lanes>(&mut self, _: L, _key: f32, _: &Window) {}

    /// Applies the depth bias, or polygon offset, to the planes of triangles that have just been set up.
    #[inline(always)]
    fn bias<L: Lanes>(&self, _: L, _: &mut DepthPlane<L::F>) {}

    /// Whether every triangle should go to [`triangle`](Self::triangle), whatever its size.
    #[inline(always)]
    fn takes_whole_triangles(&self) -> bool {
        false
    }

    /// The places in the tile of a vector of the image's pixels.
    #[inline(always)]
    fn places<L: Lanes>(&mut self, _: L, [x, y]: [L::F; 2]) -> L::I {
        // The sum is exact in `f32`: in an image of the greatest size it stays below 2²³.
        (y * STRIDE as f32 + x).to_int::<L::I>() + self.tile().origin()
    }
}
