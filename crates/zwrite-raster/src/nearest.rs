//! The z-buffer's usual depth test: the nearest fragment wins, so triangles may come in any order.

use fearless_simd::prelude::*;

use crate::coverage::{self, Sink};
use crate::fragment::{Origin, Run};
use crate::interrupt::checkpoint;
use crate::lanes::{Bits, Kernel, Lanes, sortable};
use crate::machine::dispatch;
use crate::ties::{is_near_tie, near_ties, tie_reach};
use crate::tile::Tile;
use crate::tiling::SAMPLES;
use crate::triangle::Wide;
use crate::window::Window;

/// How many of the large triangles that wait are drawn from one checkpoint to the next.
const WAITING_A_CHECKPOINT: usize = 256;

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
            if self.0.queue.len() % WAITING_A_CHECKPOINT == WAITING_A_CHECKPOINT - 1 {
                checkpoint();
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
    fn hides<L: Lanes>(&self, l: L, block: usize, _: usize, [_, most]: [L::F; 2], origin: Origin) -> bool {
        let most = if SOURCES { tie_reach::<L>(most, origin.grazing_key) } else { most };
        most.simd_lt(l.floats(&self.0.planes.floors, block)).all_true()
    }

    #[inline(always)]
    fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize) {
        self.0.planes.settle(l, block, place);
    }

    #[inline(always)]
    fn sample(&mut self, place: usize, key: f32, origin: Origin) {
        let planes = &mut *self.0.planes;
        let held = planes.keys[place];
        if !SOURCES {
            planes.keys[place] = if key > held { key } else { held };
        } else if is_near_tie(key, held) | (key.abs() < origin.grazing_key) {
            std::hint::cold_path();
            self.0.test_doubtful_sample(place, key, origin);
        } else if key > held {
            planes.set(place, key, origin.source);
        }
    }

    #[inline(always)]
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, origin: Origin) {
        assert!(place <= SAMPLES - L::N);
        let held = self.0.run(l, place);
        if !SOURCES {
            let keys = covered.select(keys, l.float(f32::NEG_INFINITY));
            return keys.max(held).store_slice(&mut self.0.planes.keys[place..][..L::N]);
        }
        let doubtful = covered & (near_ties::<L>(keys, held) | keys.abs().simd_lt(origin.grazing_key));
        if doubtful.any_true() {
            std::hint::cold_path();
            let (tile, covered, doubtful) = (&mut *self.0, covered.to_bitmask(), doubtful.to_bitmask());
            return l.apart(
                #[inline(always)]
                move || tile.test_doubtful_run(l, place, keys, [covered, doubtful], origin),
            );
        }
        self.0.store_winners(l, place, keys, covered & keys.simd_gt(held), origin);
    }
}

impl Tile {
    /// Makes samples see the fragments of `runs` that are nearer than what they see. Near ties are left to a
    /// [`Judge`](crate::Judge).
    pub fn keep_nearer(&mut self, runs: &[Run]) {
        dispatch(KeepNearer(self, runs));
    }

    #[inline(always)]
    fn store_winners<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, wins: L::M, Origin { source, .. }: Origin) {
        let planes = &mut *self.planes;
        l.store_where(wins, keys.bitcast(), bytemuck::cast_slice_mut(&mut planes.keys[place..][..L::N]));
        l.store_where(wins, l.int(source.owner as i32), &mut planes.owners[place..][..L::N]);
        l.store_where(wins, l.int(source.triangle), &mut planes.triangles[place..][..L::N]);
    }

    /// The depth test for a fragment that is grazing, or nearly tied with what its sample holds.
    #[inline(never)]
    fn test_doubtful_sample(&mut self, place: usize, key: f32, origin: Origin) {
        self.contenders.test(&mut self.planes, place, key, origin);
    }

    /// The depth test for the `covered` lanes of a run, of which the `doubtful` ones are such fragments.
    #[inline(always)]
    fn test_doubtful_run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, lanes: [u64; 2], origin: Origin) {
        let [covered, doubtful] = lanes;
        let held = self.run(l, place);
        // A face that is simply there twice has equal keys all over, and is settled a vector at a time.
        let tied = self.contenders.resolution.plain_ties::<L>(keys, held) & keys.abs().simd_ge(origin.grazing_key);
        let doubtful = doubtful & !tied.to_bitmask();
        let wins = keys.simd_gt(held) | tied & self.sources(l, place).lose_to(origin.source);
        self.store_winners(l, place, keys, wins & L::M::from_bitmask(l, covered & !doubtful), origin);
        for lane in Bits(doubtful) {
            self.contenders.test(&mut self.planes, place + lane, keys[lane % L::N], origin);
        }
    }
}

struct KeepNearer<'a>(&'a mut Tile, &'a [Run]);

impl Kernel for KeepNearer<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let mut sink = Nearest::<true>(self.0);
        for run in self.1.iter().filter(|run| run.lanes != 0) {
            let origin = Origin { source: run.source, grazing_key: run.grazing_key };
            sink.run(l, run.place as usize, l.floats(&run.keys, 0), L::M::from_bitmask(l, run.lanes), origin);
        }
    }
}
