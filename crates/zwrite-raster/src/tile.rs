//! The z-buffer of one tile, and its depth test: the nearest fragment wins.

use std::cell::RefCell;
use std::collections::BinaryHeap;

use fearless_simd::prelude::*;

use crate::coverage::{self, Sink, Wide};
use crate::lanes::{Bits, Lanes, sortable};
use crate::window::{MAX_TILE_HEIGHT, MAX_TILE_WIDTH, Rect, Window};

/// Samples from one row to the next. The margin lets a vector start at any column, and keeps the rows from falling into
/// the same cache sets.
pub(crate) const STRIDE: usize = MAX_TILE_WIDTH + 16;
const SAMPLES: usize = STRIDE * MAX_TILE_HEIGHT;
/// Rows in a band.
pub(crate) const BAND: usize = 8;

/// The triangle that a fragment comes from. The lesser source wins at equal depth: a front face before a back face,
/// then the earlier instance, then the earlier triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    /// The instance, with `BACK` set for a back face.
    owner: u32,
    triangle: i32,
}

impl Source {
    const BACK: u32 = 1 << 31;

    #[inline(always)]
    pub(crate) fn new(instance: u32, triangle: i32, back: bool) -> Self {
        Self { owner: instance | if back { Self::BACK } else { 0 }, triangle }
    }

    /// The instance's place in the view's list.
    #[inline(always)]
    pub fn instance(self) -> usize {
        (self.owner & !Self::BACK) as usize
    }

    /// The triangle's row in its mesh.
    #[inline(always)]
    pub fn triangle(self) -> usize {
        self.triangle as u32 as usize
    }
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Planes {
    keys: [f32; SAMPLES],
    /// For each column of each band, a key that none of its samples is behind.
    floors: [f32; SAMPLES / BAND],
    /// The two halves of each sample's source. They are never cleared, and mean nothing where the key is empty.
    owners: [i32; SAMPLES],
    triangles: [i32; SAMPLES],
}

/// What each sample of one tile sees.
pub struct Tile {
    rect: Rect,
    empty: f32,
    planes: Box<Planes>,
    /// Large triangles wait here until nothing nearer is left to draw, so that more of each is found hidden.
    waiting: Vec<Wide>,
    /// Their nearest keys, as integers that sort the same way, above their places in `waiting`.
    queue: BinaryHeap<i64>,
}

thread_local! {
    static SPARE: RefCell<Vec<Tile>> = const { RefCell::new(Vec::new()) };
}

impl Tile {
    /// Lends `work` a tile that is already in this thread's cache.
    pub fn with<R>(work: impl FnOnce(&mut Tile) -> R) -> R {
        let new = || Tile {
            rect: Rect::default(),
            empty: 0.0,
            planes: bytemuck::zeroed_box(),
            waiting: Vec::new(),
            queue: BinaryHeap::new(),
        };
        let mut tile = SPARE.with_borrow_mut(Vec::pop).unwrap_or_else(new);
        let result = work(&mut tile);
        SPARE.with_borrow_mut(|spare| spare.push(tile));
        result
    }

    #[inline(always)]
    pub(crate) fn clear(&mut self, rect: Rect, empty: f32) {
        (self.rect, self.empty) = (rect, empty);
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

    /// The key of a sample that sees nothing. All others are greater.
    pub fn empty_key(&self) -> f32 {
        self.empty
    }

    /// The keys of one of the tile's rows.
    #[inline(always)]
    pub fn keys(&self, row: usize) -> &[f32] {
        &self.planes.keys[row * STRIDE..][..self.rect.width]
    }

    /// What each sample of one of the tile's rows sees, if the view keeps sources.
    #[inline(always)]
    pub fn sources(&self, row: usize) -> impl Iterator<Item = Option<Source>> {
        let (planes, empty) = (&*self.planes, self.empty);
        let halves = planes.owners[row * STRIDE..].iter().zip(&planes.triangles[row * STRIDE..]);
        let samples = self.keys(row).iter().zip(halves);
        samples
            .map(move |(&key, (&owner, &triangle))| (key > empty).then_some(Source { owner: owner as u32, triangle }))
    }

    /// Whether something at `key` could show at any sample from `first` to `last`, counted from the tile's corner.
    #[inline(always)]
    pub(crate) fn could_show<L: Lanes>(&self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        let width = last[0] - first[0] + 1;
        let whole = (width - 1) / L::N * L::N;
        // Lanes past the last column are compared with a key that nothing is behind.
        let rest = l.ramp().simd_lt((width - whole) as i32).select(l.float(key), l.float(f32::NEG_INFINITY));
        for y in first[1]..last[1] + 1 {
            let row = &self.planes.keys[y * STRIDE + first[0]..][..whole + L::N];
            let mut open = l.floats(row, whole).simd_le(rest);
            for keys in row[..whole].chunks_exact(L::N) {
                open |= l.floats(keys, 0).simd_le(key);
            }
            if open.any_true() {
                return true;
            }
        }
        false
    }
}

/// The depth test. Depth alone needs no tie rule, and does not pay for one.
pub(crate) struct Nearest<'a, const SOURCES: bool>(pub &'a mut Tile);

impl<const SOURCES: bool> Nearest<'_, SOURCES> {
    /// Draws the waiting triangles that could hide something at `key`.
    #[inline(always)]
    pub(crate) fn draw_nearer<L: Lanes>(&mut self, l: L, key: f32, window: &Window) {
        while self.0.queue.peek().is_some_and(|&nearest| nearest >> 32 >= i64::from(sortable(key))) {
            l.apart(
                #[inline(always)]
                || {
                    let Some(nearest) = self.0.queue.pop() else { return };
                    let triangle = self.0.waiting[nearest as u32 as usize];
                    coverage::wide(l, &triangle, window, self);
                    if self.0.queue.is_empty() {
                        self.0.waiting.clear();
                    }
                },
            );
        }
    }
}

impl<const SOURCES: bool> Sink for Nearest<'_, SOURCES> {
    #[inline(always)]
    fn origin(&self) -> i32 {
        -((self.0.rect.y * STRIDE + self.0.rect.x) as i32)
    }

    #[inline(always)]
    fn triangle<L: Lanes>(&mut self, _: L, triangle: Wide, window: &Window) {
        let key = sortable(triangle.plane.greatest_within(window));
        self.0.queue.push(i64::from(key) << 32 | self.0.waiting.len() as i64);
        self.0.waiting.push(triangle);
    }

    #[inline(always)]
    fn hides<L: Lanes>(&self, l: L, block: usize, [_, most]: [L::F; 2]) -> bool {
        most.simd_lt(l.floats(&self.0.planes.floors, block)).all_true()
    }

    #[inline(always)]
    fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize) {
        let planes = &mut *self.0.planes;
        let rows = &planes.keys[place..][..(BAND - 1) * STRIDE + L::N];
        let mut floor = l.floats(rows, 0);
        for y in 1..BAND {
            floor = floor.min(l.floats(rows, y * STRIDE));
        }
        floor.store_slice(&mut planes.floors[block..][..L::N]);
    }

    #[inline(always)]
    fn sample(&mut self, place: usize, key: f32, source: Source) {
        let planes = &mut *self.0.planes;
        let held = planes.keys[place];
        if !SOURCES {
            planes.keys[place] = if key > held { key } else { held };
        } else if key > held || key == held && source < planes.source(place) {
            (planes.keys[place], planes.owners[place], planes.triangles[place]) =
                (key, source.owner as i32, source.triangle);
        }
    }

    #[inline(always)]
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, source: Source) {
        let planes = &mut *self.0.planes;
        assert!(place <= SAMPLES - L::N);
        let end = place + L::N;
        let held = l.floats(&planes.keys, place);
        // Storing a select of the held value would compile to a masked store, which takes AMD's processors ten times as
        // long. Hence the maximum here, and the sums below.
        covered.select(keys, l.float(f32::NEG_INFINITY)).max(held).store_slice(&mut planes.keys[place..end]);
        if SOURCES {
            let mut wins = covered & keys.simd_gt(held);
            let ties = (covered & keys.simd_eq(held)).to_bitmask();
            if ties != 0 {
                wins |= L::M::from_bitmask(l, planes.ties_won(place, ties, source));
            }
            for (plane, value) in [(&mut planes.owners, source.owner as i32), (&mut planes.triangles, source.triangle)]
            {
                let held = l.ints(plane, place);
                (held + ((l.int(value) - held) & wins.to_vector())).store_slice(&mut plane[place..end]);
            }
        }
    }
}

impl Planes {
    #[inline(always)]
    fn source(&self, place: usize) -> Source {
        Source { owner: self.owners[place] as u32, triangle: self.triangles[place] }
    }

    #[inline(always)]
    fn ties_won(&self, place: usize, ties: u64, source: Source) -> u64 {
        Bits(ties).fold(0, |won, lane| won | u64::from(source < self.source(place + lane)) << lane)
    }
}
