//! The interface between coverage and the depth test.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;

use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::FragmentSource;
use crate::screen::tiling::STRIDE;
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::{CENTRES, Window};
use crate::tile::buffer::Tile;

/// A depth test, which takes the fragments that the coverage routines find.
///
/// A *run* is a vector of consecutive samples in a row. A *block* is a band of such runs, one above the other, and is
/// known both by the place of its first sample and by its index `block` in the tile's Hi-Z buffer.
pub(crate) trait Sink {
    /// Whether the sink needs each sample's fragments in the order of their triangles.
    const ORDERED: bool;

    /// Whether the sink can take any grids but one at the pixels' centres. A sink that is `ORDERED` cannot.
    const MULTISAMPLES: bool;

    /// The tile that fragments are tested against, which is that of the selected grid.
    fn tile(&mut self) -> &mut Tile;

    /// Has the fragments that follow go to another grid. Between triangles, the first is selected.
    fn select(&mut self, grid: usize);

    /// The tile of any grid.
    fn tile_of(&mut self, grid: usize) -> &mut Tile;

    /// Occlusion culling: whether [`Tile::could_show`] holds for any grid.
    #[inline(always)]
    fn could_show<L: Lanes>(&mut self, l: L, window: &Window, [first, last]: [[usize; 2]; 2], key: f32) -> bool {
        for grid in 0..Self::offsets(window).len() {
            let tile = if Self::MULTISAMPLES { self.tile_of(grid) } else { self.tile() };
            if tile.could_show(l, first, last, key) {
                return true;
            }
        }
        false
    }

    /// The offsets of a window's grids. For a sink that has only one, the compiler knows them.
    #[inline(always)]
    fn offsets<'a>(window: &Window<'a>) -> &'a [[f32; 2]] {
        if Self::MULTISAMPLES { window.offsets } else { CENTRES }
    }

    /// Whether any of a window's samples are offset.
    #[inline(always)]
    fn is_multisampled(window: &Window) -> bool {
        Self::MULTISAMPLES && window.spread > 0.0
    }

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

    /// Takes a whole triangle, which the sink usually passes to [`draw_or_defer`](super::draw_or_defer).
    fn triangle<L: Lanes>(&mut self, l: L, triangle: LargeTriangle, window: &Window);

    /// The Hi-Z test: whether it is certain that no fragment of a block would pass, given the least and the greatest
    /// key that each of the block's columns can have.
    fn hides<L: Lanes>(&self, l: L, block: usize, place: usize, keys: [L::F; 2], origin: FragmentSource) -> bool;

    /// Updates Hi-Z after a block has been drawn to.
    fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize);

    /// When peeling: whether all that lies at `key` or nearer, within a rectangle of the tile, has been peeled off.
    #[inline(always)]
    fn is_peeled_off<L: Lanes>(&mut self, _: L, _corners: [[usize; 2]; 2], _key: f32) -> bool {
        false
    }

    /// Whether [`is_peeled_off`](Self::is_peeled_off) can ever hold.
    #[inline(always)]
    fn peels(&self) -> bool {
        false
    }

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
