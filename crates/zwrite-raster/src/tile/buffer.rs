//! The z-buffer of one tile.

use std::cell::RefCell;
use std::collections::BinaryHeap;
use std::ops::Range;

use fearless_simd::prelude::*;
use zwrite_core::memory;
use zwrite_core::simd::{Bits, Lanes};

use super::contenders::Contenders;
use crate::screen::fragment::{Fragment, PrimitiveId, PrimitiveIds};
use crate::screen::tiling::{BAND, MAX_TILE_HEIGHT, MAX_TILE_WIDTH, Rect, SAMPLES, STRIDE};
use crate::screen::triangle::LargeTriangle;

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Planes {
    pub keys: [f32; SAMPLES],
    /// For each column of each band, a key that none of its samples is behind.
    pub(crate) floors: [f32; SAMPLES / BAND],
    /// The two halves of each sample's source. They are never cleared, and mean nothing where the key is empty.
    pub owners: [i32; SAMPLES],
    pub(crate) triangles: [i32; SAMPLES],
}

impl Planes {
    #[inline(always)]
    pub(crate) fn source(&self, place: usize) -> PrimitiveId {
        PrimitiveId { owner: self.owners[place] as u32, triangle: self.triangles[place] }
    }

    /// Brings the floors of a block, whose first sample is at `place`, up to date.
    #[inline(always)]
    pub(crate) fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize) {
        let rows = &self.keys[place..][..(BAND - 1) * STRIDE + L::N];
        let mut floor = l.floats(rows, 0);
        for y in 1..BAND {
            floor = floor.min(l.floats(rows, y * STRIDE));
        }
        floor.store_slice(&mut self.floors[block..][..L::N]);
    }

    /// Gives a source to the `chosen` ones of a vector of samples.
    #[inline(always)]
    pub(crate) fn store_source<L: Lanes>(&mut self, l: L, place: usize, chosen: L::M, source: PrimitiveId) {
        l.store_where(chosen, l.int(source.owner as i32), &mut self.owners[place..][..L::N]);
        l.store_where(chosen, l.int(source.triangle), &mut self.triangles[place..][..L::N]);
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, place: usize, key: f32, source: PrimitiveId) {
        (self.keys[place], self.owners[place], self.triangles[place]) = (key, source.owner as i32, source.triangle);
    }
}

/// What one large triangle covers of a window, by row.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Spans {
    /// The first column, and the one after the last.
    pub starts: [i32; MAX_TILE_HEIGHT],
    pub stops: [i32; MAX_TILE_HEIGHT],
    /// The row's part of the key.
    pub keys: [f32; MAX_TILE_HEIGHT],
}

/// What each sample of one tile sees.
pub struct Tile {
    pub rect: Rect,
    empty: f32,
    pub planes: Box<Planes>,
    pub(crate) contenders: Contenders,
    /// Large triangles wait here until nothing nearer is left to draw, so that more of each is found hidden.
    pub(crate) waiting: Vec<LargeTriangle>,
    /// Their nearest keys, as integers that sort the same way, above their places in `waiting`.
    pub(crate) queue: BinaryHeap<i64>,
    /// Lent to each large triangle in turn, which spares it clearing its own.
    pub(crate) spans: Option<Box<Spans>>,
}

thread_local! {
    static SPARE: RefCell<Vec<Tile>> = const { RefCell::new(Vec::new()) };
}

impl Tile {
    /// Lends `work` a tile that is already in this thread's cache.
    pub fn with<R>(work: impl FnOnce(&mut Tile) -> R) -> R {
        let mut tile = Self::spare();
        let result = work(&mut tile);
        SPARE.with_borrow_mut(|spare| spare.push(tile));
        result
    }

    /// Lends it `count` of them.
    pub fn with_many<R>(count: usize, work: impl FnOnce(&mut [Tile]) -> R) -> R {
        let mut tiles: Vec<_> = (0..count).map(|_| Self::spare()).collect();
        let result = work(&mut tiles);
        SPARE.with_borrow_mut(|spare| spare.extend(tiles.into_iter().rev()));
        result
    }

    fn spare() -> Self {
        let new = || Tile {
            rect: Rect::default(),
            empty: 0.0,
            planes: memory::zeroed_box(),
            contenders: Contenders::default(),
            waiting: Vec::new(),
            queue: BinaryHeap::new(),
            spans: None,
        };
        SPARE.with_borrow_mut(Vec::pop).unwrap_or_else(new)
    }

    /// Makes it the pixels of `rect`, none of which sees anything.
    #[inline(always)]
    pub fn clear(&mut self, rect: Rect, empty: f32) {
        (self.rect, self.empty) = (rect, empty);
        self.contenders.clear();
        let bands = rect.height.div_ceil(BAND);
        let rows = self.planes.keys.as_chunks_mut::<STRIDE>().0.iter_mut().take(bands * BAND);
        for row in rows.chain(self.planes.floors.as_chunks_mut::<STRIDE>().0.iter_mut().take(bands)) {
            row.as_chunks_mut::<16>().0[..rect.width.div_ceil(16)].fill([empty; 16]);
        }
    }

    /// Its pixels in the image.
    pub fn rect(&self) -> Rect {
        self.rect
    }

    /// The place that pixel (0, 0) would have.
    #[inline(always)]
    pub(crate) fn origin(&self) -> i32 {
        -((self.rect.y * STRIDE + self.rect.x) as i32)
    }

    /// The key of a sample that sees nothing. All others are greater.
    pub fn empty_key(&self) -> f32 {
        self.empty
    }

    /// The keys of one of the tile's rows.
    #[inline(always)]
    pub fn keys(&self, row: usize) -> &[f32] {
        &self.planes.keys[row * STRIDE..][..self.rect.width]
    }

    /// The same, with empty keys after them up to a whole number of any vectors.
    #[inline(always)]
    pub fn padded_keys(&self, row: usize) -> &[f32] {
        &self.planes.keys[row * STRIDE..][..self.rect.width.next_multiple_of(16)]
    }

    /// The keys of one of the tile's rows, to change. While triangles are still to be drawn, they may only grow.
    #[inline(always)]
    pub fn keys_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.planes.keys[row * STRIDE..][..self.rect.width]
    }

    /// The key of one sample.
    #[inline(always)]
    pub fn key(&self, place: usize) -> f32 {
        self.planes.keys[place]
    }

    /// The source of one sample, if it sees something and the view keeps sources.
    #[inline(always)]
    pub fn source(&self, place: usize) -> PrimitiveId {
        self.planes.source(place)
    }

    /// Whether any sample has a near tie that a [`TieBreaker`](crate::TieBreaker) has yet to settle.
    pub fn has_near_ties(&self) -> bool {
        !self.contenders.is_empty()
    }

    /// Makes a sample see `fragment`, whatever it saw.
    #[inline(always)]
    pub fn set(&mut self, fragment: Fragment) {
        let place = fragment.place as usize;
        self.planes.set(place, fragment.key, fragment.source);
        let floor = &mut self.planes.floors[place / (BAND * STRIDE) * STRIDE + place % STRIDE];
        *floor = floor.min(fragment.key);
    }

    /// The keys of the vector of samples from `place` on.
    #[inline(always)]
    pub fn run<L: Lanes>(&self, l: L, place: usize) -> L::F {
        l.floats(&self.planes.keys, place)
    }

    /// Those of them that see something.
    #[inline(always)]
    pub fn hits<L: Lanes>(&self, l: L, place: usize) -> L::M {
        self.run(l, place).simd_gt(self.empty)
    }

    /// Their sources, where they see something and the view keeps sources.
    #[inline(always)]
    pub fn sources<L: Lanes>(&self, l: L, place: usize) -> PrimitiveIds<L> {
        PrimitiveIds { owners: l.ints(&self.planes.owners, place), triangles: l.ints(&self.planes.triangles, place) }
    }

    /// What some samples of one of the tile's rows see, if the view keeps sources.
    #[inline(always)]
    pub fn row_sources(&self, row: usize, columns: Range<usize>) -> impl Iterator<Item = Option<PrimitiveId>> {
        let (planes, empty, places) =
            (&*self.planes, self.empty, row * STRIDE + columns.start..row * STRIDE + columns.end);
        let halves = planes.owners[places.clone()].iter().zip(&planes.triangles[places.clone()]);
        let samples = planes.keys[places].iter().zip(halves);
        samples.map(move |(&key, (&owner, &triangle))| {
            (key > empty).then_some(PrimitiveId { owner: owner as u32, triangle })
        })
    }

    /// The stretches of one of the tile's rows that see one source each.
    #[inline(always)]
    pub fn spans<L: Lanes>(&self, l: L, row: usize) -> impl Iterator<Item = (PrimitiveId, Range<usize>)> {
        // Bits for the samples that start a stretch, and for those that end one.
        let (mut starts, mut ends, mut carry) = ([0u64; MAX_TILE_WIDTH / 64], [0u64; MAX_TILE_WIDTH / 64], 0);
        for x in (0..self.rect.width).step_by(L::N) {
            let (place, not_last) = (row * STRIDE + x, (l.ramp() + x as i32).simd_lt(self.rect.width as i32 - 1));
            let goes_on = not_last & self.hits(l, place + 1) & self.sources(l, place).equal(self.sources(l, place + 1));
            let hits = self.hits(l, place).to_bitmask();
            let goes_on = hits & goes_on.to_bitmask();
            starts[x / 64] |= (hits & !(goes_on << 1 | carry)) << (x % 64);
            ends[x / 64] |= (hits & !goes_on) << (x % 64);
            carry = goes_on >> (L::N - 1);
        }
        let columns = |words: [u64; MAX_TILE_WIDTH / 64]| {
            words.into_iter().enumerate().flat_map(|(word, bits)| Bits(bits).map(move |bit| 64 * word + bit))
        };
        columns(starts)
            .zip(columns(ends))
            .map(move |(first, last)| (self.planes.source(row * STRIDE + first), first..last + 1))
    }
}
