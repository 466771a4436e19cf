//! The z-buffer's usual depth test: the nearest fragment wins, so triangles may come in any order.

use fearless_simd::prelude::*;

use crate::coverage::{self, Sink};
use crate::fragment::{Run, Source};
use crate::lanes::{Bits, Kernel, Lanes, sortable};
use crate::machine::dispatch;
use crate::tile::{Planes, Tile};
use crate::tiling::SAMPLES;
use crate::triangle::Wide;
use crate::window::Window;

/// The depth test. Depth alone needs no tie rule, and does not pay for one.
pub(crate) struct Nearest<'a, const SOURCES: bool>(pub &'a mut Tile);

impl<const SOURCES: bool> Sink for Nearest<'_, SOURCES> {
    const ORDERED: bool = false;

    #[inline(always)]
    fn tile(&mut self) -> &mut Tile {
        self.0
    }

    #[inline(always)]
    fn draw_nearer<L: Lanes>(&mut self, l: L, key: f32, window: &Window) {
        while self.0.queue.peek().is_some_and(|&nearest| nearest >> 32 >= i64::from(sortable(key))) {
            let Some(nearest) = self.0.queue.pop() else { return };
            let triangle = self.0.waiting[nearest as u32 as usize];
            if self.0.queue.is_empty() {
                self.0.waiting.clear();
            }
            coverage::wide(l, &triangle, window, self);
        }
    }

    #[inline(always)]
    fn triangle<L: Lanes>(&mut self, l: L, triangle: Wide, window: &Window) {
        if triangle.is_sliver() {
            return coverage::wide(l, &triangle, window, self);
        }
        let key = sortable(triangle.plane.greatest_within(window));
        self.0.queue.push(i64::from(key) << 32 | self.0.waiting.len() as i64);
        self.0.waiting.push(triangle);
    }

    #[inline(always)]
    fn hides<L: Lanes>(&self, l: L, block: usize, _: usize, [_, most]: [L::F; 2]) -> bool {
        most.simd_lt(l.floats(&self.0.planes.floors, block)).all_true()
    }

    #[inline(always)]
    fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize) {
        self.0.planes.settle(l, block, place);
    }

    #[inline(always)]
    fn sample(&mut self, place: usize, key: f32, source: Source) {
        let planes = &mut *self.0.planes;
        if SOURCES {
            planes.keep_nearer(place, key, source);
        } else {
            planes.keys[place] = if key > planes.keys[place] { key } else { planes.keys[place] };
        }
    }

    #[inline(always)]
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, source: Source) {
        let planes = &mut *self.0.planes;
        assert!(place <= SAMPLES - L::N);
        let end = place + L::N;
        let held = l.floats(&planes.keys, place);
        let keys = covered.select(keys, l.float(f32::NEG_INFINITY));
        if SOURCES {
            let (mut wins, ties) = (keys.simd_gt(held), keys.simd_eq(held).to_bitmask());
            if ties != 0 {
                std::hint::cold_path();
                wins |= L::M::from_bitmask(l, planes.ties_won(place, ties, source));
            }
            l.store_where(wins, l.int(source.owner as i32), &mut planes.owners[place..end]);
            l.store_where(wins, l.int(source.triangle), &mut planes.triangles[place..end]);
        }
        keys.max(held).store_slice(&mut planes.keys[place..end]);
    }
}

impl Tile {
    /// Makes samples see the fragments of `runs` that are nearer than what they see, or win the tie.
    pub fn keep_nearer(&mut self, runs: &[Run]) {
        dispatch(KeepNearer(self, runs));
    }
}

struct KeepNearer<'a>(&'a mut Tile, &'a [Run]);

impl Kernel for KeepNearer<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let mut sink = Nearest::<true>(self.0);
        for run in self.1.iter().filter(|run| run.lanes != 0) {
            sink.run(l, run.place as usize, l.floats(&run.keys, 0), L::M::from_bitmask(l, run.lanes), run.source);
        }
    }
}

impl Planes {
    #[inline(always)]
    fn keep_nearer(&mut self, place: usize, key: f32, source: Source) {
        if key > self.keys[place] || key == self.keys[place] && source < self.source(place) {
            self.set(place, key, source);
        }
    }

    #[inline(always)]
    fn ties_won(&self, place: usize, ties: u64, source: Source) -> u64 {
        Bits(ties).fold(0, |won, lane| won | u64::from(source < self.source(place + lane)) << lane)
    }
}
