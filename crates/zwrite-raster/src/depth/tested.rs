//! The general depth test, as a GPU has it: bias, clamp, round, compare, write. What passes is handed on in order.
//!
//! The comparisons and the bias are those of OpenGL's `glDepthFunc` and `glPolygonOffset`.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::Compare;
use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::{Lanes, Pinned};

use crate::coverage::{Sink, draw_or_defer};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::{FragmentSource, Run};
use crate::screen::tie_margin::{scalar_tie_reach, tie_reach};
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;
use crate::tile::buffer::Tile;
use crate::tile::grids::Grids;

/// Runs that are handed on at a time.
const RUNS: usize = 128;
/// The exponent's bits in an `f32`.
const EXPONENT_BITS: i32 = 0x7f80_0000;
/// The greatest magnitude of a bias, which keeps biased keys finite.
const MOST_BIAS: f32 = 1e30;

/// One draw's depth test.
#[derive(Clone, Copy, Debug)]
pub struct DepthTest {
    /// The relation in which a fragment's key must stand to the key held.
    pub compare: Compare,
    /// Whether the keys of the fragments that pass are written.
    pub write: bool,
    /// The least and the greatest key, which others are clamped to.
    pub range: [f32; 2],
    /// For a fixed-point format, the tile holds keys times this, rounded. If this is 0, it holds keys as they are.
    pub steps: f32,
    /// The depth bias: a constant in the format's least steps, and a factor for the triangle's greatest slope.
    pub bias: [f32; 2],
}

impl DepthTest {
    /// A test that compares keys as they are, and writes nothing.
    pub fn only(compare: Compare) -> Self {
        Self { compare, write: false, range: [f32::MIN, f32::MAX], steps: 0.0, bias: [0.0; 2] }
    }

    /// Clamps and rounds a vector of keys to the form that the tile holds.
    #[inline(always)]
    fn stored<L: Lanes>(&self, keys: L::F) -> L::F {
        // Adding zero turns −0 into 0, which a maximum leaves to the processor.
        let keys = keys.max(self.range[0]).min(self.range[1]) + 0.0;
        if self.steps == 0.0 { keys } else { (keys * self.steps).round_ties_even() }
    }

    /// Clamps and rounds one key to the form that the tile holds.
    #[inline(always)]
    pub fn stored_key(&self, key: f32) -> f32 {
        let key = key.clamp(self.range[0], self.range[1]) + 0.0;
        if self.steps == 0.0 { key } else { (key * self.steps).round_ties_even() }
    }
}

/// A function that takes the fragments that pass.
pub(crate) type Consumer<'a> = &'a mut dyn FnMut(&mut [Run], &mut Grids);

/// The sink that applies a [`DepthTest`] to fragments in order. With `NEAR_TIES` it serves a
/// [`View`](crate::View): it also lets through the fragments that fail only by a near tie with a greater key, takes
/// several grids, and keeps no order.
pub struct OrderedSink<'a, const NEAR_TIES: bool = false> {
    grids: Grids<'a>,
    test: DepthTest,
    consumer: Option<Consumer<'a>>,
    /// If this is set, triangles are collected here after set-up, and are not rasterised.
    pub whole: Option<&'a mut Vec<LargeTriangle>>,
    /// When peeling, each grid's last layer with its keys negated, so that Hi-Z can tell what lies wholly in front.
    pub(crate) peeled: &'a mut [Tile],
    /// The runs that have passed, and have yet to go to the consumer.
    runs: Vec<Run>,
    /// How many fragments have passed.
    passed: u64,
    /// Runs are a vector long, and their consumer's vectors must be as long.
    _level: Pinned,
}

impl<'a, const NEAR_TIES: bool> OrderedSink<'a, NEAR_TIES> {
    /// A sink that tests against a tile or its `grids`, and hands the fragments that pass to `consumer`, if there is one.
    pub fn new(grids: impl Into<Grids<'a>>, test: DepthTest, consumer: Option<Consumer<'a>>) -> Self {
        let runs = Vec::with_capacity(if consumer.is_some() { RUNS } else { 0 });
        Self {
            grids: grids.into(),
            test,
            consumer,
            whole: None,
            peeled: &mut [],
            runs,
            passed: 0,
            _level: Pinned::new(),
        }
    }

    /// Hands on what is left, and returns how many fragments passed in all.
    pub fn finish(mut self) -> u64 {
        self.flush();
        self.passed
    }

    /// Hands the waiting runs to the consumer.
    #[inline(never)]
    fn flush(&mut self) {
        if let Some(consumer) = self.consumer.as_mut().filter(|_| !self.runs.is_empty()) {
            consumer(&mut self.runs, &mut self.grids);
            checkpoint();
        }
        self.runs.clear();
    }

    /// Counts the `lanes` of a run that have passed, and queues them for the consumer.
    #[inline(always)]
    fn emit(
        &mut self,
        place: usize,
        lanes: u64,
        keys: &[f32],
        FragmentSource { source, grazing_key, .. }: FragmentSource,
    ) {
        self.passed += u64::from(lanes.count_ones());
        if self.consumer.is_some() {
            let grid = self.grids.selected as u32;
            let mut run = Run { place: place as u32, grid, lanes, source, grazing_key, ..Run::zeroed() };
            run.keys[..keys.len()].copy_from_slice(keys);
            self.runs.push(run);
            if self.runs.len() == RUNS {
                self.flush();
            }
        }
    }
}

impl<const NEAR_TIES: bool> Sink for OrderedSink<'_, NEAR_TIES> {
    const ORDERED: bool = !NEAR_TIES;
    const MULTISAMPLES: bool = NEAR_TIES;

    #[inline(always)]
    fn tile(&mut self) -> &mut Tile {
        self.grids.tile
    }

    #[inline(always)]
    fn select(&mut self, grid: usize) {
        if Self::MULTISAMPLES {
            self.grids.select(grid);
        }
    }

    #[inline(always)]
    fn tile_of(&mut self, grid: usize) -> &mut Tile {
        self.grids.tile(grid)
    }

    #[inline(always)]
    fn sample(&mut self, place: usize, key: f32, origin: FragmentSource) {
        let key = self.test.stored_key(key);
        let held = &mut self.grids.tile.planes.keys[place];
        let tested = if NEAR_TIES { scalar_tie_reach(key, origin.grazing_key) } else { key };
        if self.test.compare.passes(tested, *held) {
            if self.test.write {
                *held = key;
            }
            self.emit(place, 1, &[key], origin);
        }
    }

    #[inline(always)]
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, origin: FragmentSource) {
        let keys = self.test.stored::<L>(keys);
        let held = l.floats(&self.grids.tile.planes.keys, place);
        let tested = if NEAR_TIES { tie_reach::<L>(keys, origin.grazing_key) } else { keys };
        let passing = covered & self.test.compare.lanes(l, tested, held);
        let lanes = passing.to_bitmask();
        if lanes != 0 {
            if self.test.write {
                let held = bytemuck::cast_slice_mut(&mut self.grids.tile.planes.keys[place..]);
                l.store_where(passing, keys.bitcast(), held);
            }
            self.emit(place, lanes, keys.as_slice(), origin);
        }
    }

    #[inline(always)]
    fn triangle<L: Lanes>(&mut self, l: L, triangle: LargeTriangle, window: &Window) {
        if let Some(whole) = &mut self.whole {
            return whole.push(triangle);
        }
        if self.peels() {
            let rect = self.grids.tile.rect;
            if self.is_peeled_off(l, [[0; 2], [rect.width - 1, rect.height - 1]], triangle.plane.least) {
                return;
            }
        }
        draw_or_defer(l, triangle, window, self);
    }

    #[inline(always)]
    fn peels(&self) -> bool {
        NEAR_TIES && !self.peeled.is_empty()
    }

    #[inline(always)]
    fn is_peeled_off<L: Lanes>(&mut self, l: L, [first, last]: [[usize; 2]; 2], key: f32) -> bool {
        for peeled in &mut *self.peeled {
            if peeled.could_show(l, first, last, -key) {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn takes_whole_triangles(&self) -> bool {
        self.whole.is_some()
    }

    /// Any draw may move depths either way, so this reads the block's own keys and not the Hi-Z.
    #[inline(always)]
    fn hides<L: Lanes>(&self, l: L, _: usize, place: usize, keys: [L::F; 2], origin: FragmentSource) -> bool {
        let [least_held, most_held] = self.grids.tile.planes.block_range(l, place);
        let low = self.test.stored::<L>(keys[0]);
        let high = self.test.stored::<L>(keys[1]);
        if self.peels() {
            let [least_negated, _] = self.peeled[self.grids.selected].planes.block_range(l, place);
            if (-low).simd_lt(least_negated).all_true() {
                return true;
            }
        }
        let high = if NEAR_TIES { tie_reach::<L>(high, origin.grazing_key) } else { high };
        let may_be_less = low.simd_lt(most_held);
        let may_be_equal = low.simd_le(most_held) & high.simd_ge(least_held);
        let may_be_greater = high.simd_gt(least_held);
        !self.test.compare.of_relations(l, [may_be_less, may_be_equal, may_be_greater]).any_true()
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
            let exponent = plane.least.abs().max(plane.most.abs()).bitcast::<L::I>() & EXPONENT_BITS;
            exponent.bitcast::<L::F>() * f32::EPSILON
        } else {
            l.float(1.0 / self.test.steps)
        };
        let slope = plane.slope[0].abs().max(plane.slope[1].abs());
        let bias = step * self.test.bias[0] + slope * self.test.bias[1];
        let bias = bias.max(-MOST_BIAS).min(MOST_BIAS);
        plane.key += bias;
        plane.least += bias;
        plane.most += bias;
    }
}
