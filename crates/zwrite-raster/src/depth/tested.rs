//! The general depth test, as a GPU has it: bias, clamp, round, compare, write. What passes is handed on in order.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::Compare;
use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::{Lanes, Pinned};

use crate::coverage;
use crate::coverage::Sink;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::{Origin, Run};
use crate::screen::tie_margin::{tie_reach, tie_reach_of};
use crate::screen::tiling::{BAND, STRIDE};
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;
use crate::tile::buffer::Tile;

/// Runs that are handed on at a time.
const RUNS: usize = 128;

/// One draw's depth test.
#[derive(Clone, Copy, Debug)]
pub struct DepthTest {
    pub compare: Compare,
    pub write: bool,
    /// What keys are clamped to.
    pub range: [f32; 2],
    /// The tile holds keys times this, rounded; or, if this is 0, keys as they are.
    pub steps: f32,
    /// In units of the least step, and times the slope.
    pub bias: [f32; 2],
}

impl DepthTest {
    /// Compares keys as they are, and writes nothing.
    pub fn only(compare: Compare) -> Self {
        Self { compare, write: false, range: [f32::MIN, f32::MAX], steps: 0.0, bias: [0.0; 2] }
    }

    /// Keys as the tile holds them.
    #[inline(always)]
    fn stored<L: Lanes>(&self, keys: L::F) -> L::F {
        // Adding zero turns −0 into 0, which a maximum leaves to the processor.
        let keys = keys.max(self.range[0]).min(self.range[1]) + 0.0;
        if self.steps == 0.0 { keys } else { (keys * self.steps).round_ties_even() }
    }

    /// The same for one.
    #[inline(always)]
    pub fn stored_one(&self, key: f32) -> f32 {
        let key = key.clamp(self.range[0], self.range[1]) + 0.0;
        if self.steps == 0.0 { key } else { (key * self.steps).round_ties_even() }
    }
}

/// Whoever takes the fragments that pass.
pub(crate) type Consumer<'a> = &'a mut dyn FnMut(&mut [Run], &mut Tile);

/// The sink. With `NEAR_TIES`, it also lets through the fragments that fail only by a near tie with a greater key.
pub struct Tested<'a, const NEAR_TIES: bool = false> {
    tile: &'a mut Tile,
    test: DepthTest,
    consumer: Option<Consumer<'a>>,
    /// Where triangles go instead of being covered, if anywhere.
    pub whole: Option<&'a mut Vec<LargeTriangle>>,
    runs: Vec<Run>,
    passed: u64,
    /// Runs are a vector long, and their consumer's vectors must be as long.
    _level: Pinned,
}

impl<'a, const NEAR_TIES: bool> Tested<'a, NEAR_TIES> {
    pub fn new(tile: &'a mut Tile, test: DepthTest, consumer: Option<Consumer<'a>>) -> Self {
        let runs = Vec::with_capacity(if consumer.is_some() { RUNS } else { 0 });
        Self { tile, test, consumer, whole: None, runs, passed: 0, _level: Pinned::new() }
    }

    /// Hands on what is left, and returns how many fragments passed in all.
    pub fn finish(mut self) -> u64 {
        self.flush();
        self.passed
    }

    #[inline(never)]
    fn flush(&mut self) {
        if let Some(consumer) = self.consumer.as_mut().filter(|_| !self.runs.is_empty()) {
            consumer(&mut self.runs, self.tile);
            checkpoint();
        }
        self.runs.clear();
    }

    #[inline(always)]
    fn pass(&mut self, place: usize, lanes: u64, keys: &[f32], Origin { source, grazing_key, .. }: Origin) {
        self.passed += u64::from(lanes.count_ones());
        if self.consumer.is_some() {
            let mut run = Run { place: place as u32, lanes, source, grazing_key, ..Run::zeroed() };
            run.keys[..keys.len()].copy_from_slice(keys);
            self.runs.push(run);
            if self.runs.len() == RUNS {
                self.flush();
            }
        }
    }
}

impl<const NEAR_TIES: bool> Sink for Tested<'_, NEAR_TIES> {
    const ORDERED: bool = true;

    #[inline(always)]
    fn tile(&mut self) -> &mut Tile {
        self.tile
    }

    #[inline(always)]
    fn sample(&mut self, place: usize, key: f32, origin: Origin) {
        let (key, held) = (self.test.stored_one(key), &mut self.tile.planes.keys[place]);
        let tested = if NEAR_TIES { tie_reach_of(key, origin.grazing_key) } else { key };
        if self.test.compare.passes(tested, *held) {
            if self.test.write {
                *held = key;
            }
            self.pass(place, 1, &[key], origin);
        }
    }

    #[inline(always)]
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, origin: Origin) {
        let (keys, held) = (self.test.stored::<L>(keys), l.floats(&self.tile.planes.keys, place));
        let tested = if NEAR_TIES { tie_reach::<L>(keys, origin.grazing_key) } else { keys };
        let passing = covered & self.test.compare.lanes(l, tested, held);
        let lanes = passing.to_bitmask();
        if lanes != 0 {
            if self.test.write {
                let held = bytemuck::cast_slice_mut(&mut self.tile.planes.keys[place..]);
                l.store_where(passing, keys.bitcast(), held);
            }
            self.pass(place, lanes, keys.as_slice(), origin);
        }
    }

    #[inline(always)]
    fn triangle<L: Lanes>(&mut self, l: L, triangle: LargeTriangle, window: &Window) {
        match &mut self.whole {
            Some(whole) => whole.push(triangle),
            None => coverage::wide(l, &triangle, window, self),
        }
    }

    #[inline(always)]
    fn takes_whole_triangles(&self) -> bool {
        self.whole.is_some()
    }

    /// Any draw may move depths either way, so this reads the block itself and not a summary of it.
    #[inline(always)]
    fn hides<L: Lanes>(&self, l: L, _: usize, place: usize, keys: [L::F; 2], origin: Origin) -> bool {
        let rows = &self.tile.planes.keys[place..][..(BAND - 1) * STRIDE + L::N];
        let (mut least, mut most) = (l.floats(rows, 0), l.floats(rows, 0));
        for y in 1..BAND {
            (least, most) = (least.min(l.floats(rows, y * STRIDE)), most.max(l.floats(rows, y * STRIDE)));
        }
        let (low, high) = (self.test.stored::<L>(keys[0]), self.test.stored::<L>(keys[1]));
        let high = if NEAR_TIES { tie_reach::<L>(high, origin.grazing_key) } else { high };
        let possible = [low.simd_lt(most), low.simd_le(most) & high.simd_ge(least), high.simd_gt(least)];
        !self.test.compare.of_relations(l, possible).any_true()
    }

    #[inline(always)]
    fn settle<L: Lanes>(&mut self, _: L, _: usize, _: usize) {}

    #[inline(always)]
    fn bias<L: Lanes>(&self, l: L, plane: &mut DepthPlane<L::F>) {
        if self.test.bias == [0.0; 2] {
            return;
        }
        let step = if self.test.steps == 0.0 {
            // One unit in the last place of the triangle's greatest depth.
            let exponent = plane.least.abs().max(plane.most.abs()).bitcast::<L::I>() & 0x7f80_0000;
            exponent.bitcast::<L::F>() * f32::EPSILON
        } else {
            l.float(1.0 / self.test.steps)
        };
        let bias = step * self.test.bias[0] + plane.slope[0].abs().max(plane.slope[1].abs()) * self.test.bias[1];
        let bias = bias.max(-1e30).min(1e30);
        (plane.key, plane.least, plane.most) = (plane.key + bias, plane.least + bias, plane.most + bias);
    }
}
