//! The z-buffer of one tile, and the ways to read it.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::prelude::*;
use zwrite_core::memory;
use zwrite_core::simd::{Bits, Lanes};

use super::contenders::Contenders;
use super::deferred::DeferredTriangles;
use super::planes::{Planes, hi_z_index};
use crate::screen::fragment::{Fragment, PrimitiveId, PrimitiveIds};
use crate::screen::tiling::{BAND, MAX_TILE_HEIGHT, MAX_TILE_WIDTH, Rect, STRIDE};

/// Lanes in the widest vector. Rows are cleared in whole vectors of this width.
const WIDEST_VECTOR: usize = 16;

/// A bit for each column of a tile.
type ColumnBits = [u64; MAX_TILE_WIDTH / 64];

/// What one large triangle covers of a window, by row.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Spans {
    /// The first column of each row.
    pub starts: [i32; MAX_TILE_HEIGHT],
    /// The column after the last of each row.
    pub stops: [i32; MAX_TILE_HEIGHT],
    /// The part of the key that is the same along each row.
    pub keys: [f32; MAX_TILE_HEIGHT],
}

/// What each sample of one tile sees.
pub struct Tile {
    /// The tile's pixels in the image.
    pub rect: Rect,
    /// How far the tile's samples lie from their pixels' centres, in pixels. Each is a multiple of 1/256, from −½ to ½.
    pub offset: [f32; 2],
    /// The key of a sample that sees nothing.
    empty: f32,
    /// The keys and primitive IDs.
    pub planes: Box<Planes>,
    /// The fragments that may yet win by the tie rule.
    pub(crate) contenders: Contenders,
    /// The large triangles that are yet to be drawn.
    pub(crate) deferred: DeferredTriangles,
    /// Scratch space that is lent to each large triangle in turn, so that none has to clear its own.
    pub(crate) spans: Option<Box<Spans>>,
}

thread_local! {
    /// The tiles that this thread has used before, the most recent last.
    static POOL: RefCell<Vec<Tile>> = const { RefCell::new(Vec::new()) };
}

impl Tile {
    /// Lends `work` a tile for the pixels' centres that is already in this thread's cache. It has not been cleared.
    pub fn with<R>(work: impl FnOnce(&mut Tile) -> R) -> R {
        let mut tile = Self::from_pool([0.0; 2]);
        let result = work(&mut tile);
        POOL.with_borrow_mut(|pool| pool.push(tile));
        result
    }

    /// Lends `work` a tile for each grid, which lies at its offset from the pixels' centres. They have not been cleared.
    pub fn with_grids<R>(offsets: &[[f32; 2]], work: impl FnOnce(&mut [Tile]) -> R) -> R {
        let mut tiles: Vec<_> = offsets.iter().copied().map(Self::from_pool).collect();
        let result = work(&mut tiles);
        POOL.with_borrow_mut(|pool| pool.extend(tiles.into_iter().rev()));
        result
    }

    fn from_pool(offset: [f32; 2]) -> Self {
        let new = || Tile {
            rect: Rect::default(),
            offset: [0.0; 2],
            empty: 0.0,
            planes: memory::zeroed_box(),
            contenders: Contenders::default(),
            deferred: DeferredTriangles::default(),
            spans: None,
        };
        Tile { offset, ..POOL.with_borrow_mut(Vec::pop).unwrap_or_else(new) }
    }

    /// Makes the tile stand for the pixels of `rect`, and gives every sample the key `empty`.
    #[inline(always)]
    pub fn clear(&mut self, rect: Rect, empty: f32) {
        debug_assert!(rect.width <= MAX_TILE_WIDTH && rect.height <= MAX_TILE_HEIGHT);
        self.rect = rect;
        self.empty = empty;
        self.contenders.clear();
        let bands = rect.height.div_ceil(BAND);
        let key_rows = self.planes.keys.as_chunks_mut::<STRIDE>().0.iter_mut().take(bands * BAND);
        let hi_z_rows = self.planes.hi_z.as_chunks_mut::<STRIDE>().0.iter_mut().take(bands);
        for row in key_rows.chain(hi_z_rows) {
            row.as_chunks_mut::<WIDEST_VECTOR>().0[..rect.width.div_ceil(WIDEST_VECTOR)].fill([empty; WIDEST_VECTOR]);
        }
    }

    /// The tile's pixels in the image.
    pub fn rect(&self) -> Rect {
        self.rect
    }

    /// The place that the image's pixel (0, 0) would have.
    #[inline(always)]
    pub(crate) fn origin(&self) -> i32 {
        -((self.rect.y * STRIDE + self.rect.x) as i32)
    }

    /// The key of a sample that sees nothing. All other keys are greater.
    pub fn empty_key(&self) -> f32 {
        self.empty
    }

    /// The keys of one of the tile's rows.
    #[inline(always)]
    pub fn keys(&self, row: usize) -> &[f32] {
        &self.planes.keys[row * STRIDE..][..self.rect.width]
    }

    /// The keys of one of the tile's rows, followed by empty keys up to a whole number of vectors of any width.
    #[inline(always)]
    pub fn padded_keys(&self, row: usize) -> &[f32] {
        &self.planes.keys[row * STRIDE..][..self.rect.width.next_multiple_of(WIDEST_VECTOR)]
    }

    /// The keys of one of the tile's rows, to change. While triangles are still to be drawn the keys may only grow, or
    /// the Hi-Z would no longer bound them.
    #[inline(always)]
    pub fn keys_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.planes.keys[row * STRIDE..][..self.rect.width]
    }

    /// The key of one sample.
    #[inline(always)]
    pub fn key(&self, place: usize) -> f32 {
        self.planes.keys[place]
    }

    /// The primitive ID of one sample. It is valid if the sample sees something and the tile was drawn with IDs.
    #[inline(always)]
    pub fn source(&self, place: usize) -> PrimitiveId {
        self.planes.id(place)
    }

    /// Whether any sample has a near tie that a [`TieBreaker`](crate::TieBreaker) has yet to settle.
    pub fn has_near_ties(&self) -> bool {
        !self.contenders.is_empty()
    }

    /// Writes a fragment with no depth test, and lowers the Hi-Z to match if need be.
    #[inline(always)]
    pub fn set(&mut self, fragment: Fragment) {
        let place = fragment.place as usize;
        self.planes.set(place, fragment.key, fragment.source);
        let bound = &mut self.planes.hi_z[hi_z_index(place)];
        *bound = bound.min(fragment.key);
    }

    /// The keys of the vector of samples from `place` on.
    #[inline(always)]
    pub fn run<L: Lanes>(&self, l: L, place: usize) -> L::F {
        l.floats(&self.planes.keys, place)
    }

    /// Which of the vector of samples from `place` on see something.
    #[inline(always)]
    pub fn hits<L: Lanes>(&self, l: L, place: usize) -> L::M {
        self.run(l, place).simd_gt(self.empty)
    }

    /// The primitive IDs of the vector of samples from `place` on, each valid where [`source`](Self::source) is.
    #[inline(always)]
    pub fn sources<L: Lanes>(&self, l: L, place: usize) -> PrimitiveIds<L> {
        PrimitiveIds { owners: l.ints(&self.planes.owners, place), triangles: l.ints(&self.planes.triangles, place) }
    }

    /// The primitive ID of each of some samples of a row, or `None` where a sample sees nothing. The tile must have
    /// been drawn with IDs.
    #[inline(always)]
    pub fn row_ids(&self, row: usize, columns: Range<usize>) -> impl Iterator<Item = Option<PrimitiveId>> {
        let planes = &*self.planes;
        let empty = self.empty;
        let places = row * STRIDE + columns.start..row * STRIDE + columns.end;
        let ids = planes.owners[places.clone()].iter().zip(&planes.triangles[places.clone()]);
        let samples = planes.keys[places].iter().zip(ids);
        samples.map(move |(&key, (&owner, &triangle))| {
            (key > empty).then_some(PrimitiveId { owner: owner as u32, triangle })
        })
    }

    /// The longest ranges of columns in one of the tile's rows that see one primitive each, from the left.
    #[inline(always)]
    pub fn spans<L: Lanes>(&self, l: L, row: usize) -> impl Iterator<Item = (PrimitiveId, Range<usize>)> {
        let mut firsts = ColumnBits::default();
        let mut lasts = ColumnBits::default();
        // This is 1 if a span runs on from the vector before.
        let mut carry = 0;
        for x in (0..self.rect.width).step_by(L::N) {
            let place = row * STRIDE + x;
            let has_next = (l.ramp() + x as i32).simd_lt(self.rect.width as i32 - 1);
            let next_is_same =
                has_next & self.hits(l, place + 1) & self.sources(l, place).equal(self.sources(l, place + 1));
            let hits = self.hits(l, place).to_bitmask();
            let runs_on = hits & next_is_same.to_bitmask();
            firsts[x / 64] |= (hits & !(runs_on << 1 | carry)) << (x % 64);
            lasts[x / 64] |= (hits & !runs_on) << (x % 64);
            carry = runs_on >> (L::N - 1);
        }
        let columns = |words: ColumnBits| {
            words.into_iter().enumerate().flat_map(|(word, bits)| Bits(bits).map(move |bit| 64 * word + bit))
        };
        let ends = columns(firsts).zip(columns(lasts));
        ends.map(move |(first, last)| (self.planes.id(row * STRIDE + first), first..last + 1))
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    #[test]
    fn spans_are_the_runs_of_equal_ids() {
        let mut rng = fastrand::Rng::with_seed(1);
        for width in (1..70).chain([255, 256]) {
            Tile::with(|tile| {
                tile.clear(Rect::of_size([width, 2]), 0.0);
                let row: Vec<_> =
                    (0..width).map(|_| (rng.u8(..4) != 0).then(|| PrimitiveId::new(3, rng.i32(0..2), false))).collect();
                for (x, id) in row.iter().enumerate() {
                    id.iter().for_each(|&source| tile.set(Fragment { place: (STRIDE + x) as u32, key: 1.0, source }));
                }
                assert!(tile.row_ids(1, 0..width).eq(row.iter().copied()));

                let mut expected = Vec::new();
                let mut start = 0;
                for run in row.chunk_by(|a, b| a == b) {
                    expected.extend(run[0].map(|id| (id, start..start + run.len())));
                    start += run.len();
                }
                assert_eq!(tile.spans(Fallback::new(), 1).collect::<Vec<_>>(), expected);
                assert_eq!(tile.spans(Fallback::new(), 0).count(), 0);
            });
        }
    }
}
