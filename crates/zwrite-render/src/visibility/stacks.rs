//! The blended fragments of each sample, for order-independent transparency after the A-buffer (Carpenter, 1984).
//!
//! Sixteen samples in a row make a *cell*, whose n-th layer holds the n-th fragment of each. So all the stacks of a
//! vector of samples are filled and sorted at once.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use zwrite_core::interrupt::checkpoint;
use zwrite_core::simd::{Bits, Kernel, Lanes, MAX_LANES, dispatch};
use zwrite_raster::{PrimitiveId, PrimitiveIds, Run, STRIDE, TieBreaker, is_near_tie, near_ties};

/// The samples in a cell.
pub(super) const CELL: usize = MAX_LANES;
/// The layers that a thread may hold, which take 6 MiB. Where a tile has more, it is drawn a part at a time.
const MOST_LAYERS: usize = 1 << 15;
/// The key of a stack that has no more fragments.
pub(crate) const NO_FRAGMENT: f32 = f32::NEG_INFINITY;

/// One fragment for each sample of a cell, or [`NO_FRAGMENT`].
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Layer {
    keys: [f32; CELL],
    owners: [i32; CELL],
    triangles: [i32; CELL],
}

impl Layer {
    const EMPTY: Self = Self { keys: [NO_FRAGMENT; CELL], owners: [0; CELL], triangles: [0; CELL] };

    /// The keys and primitive IDs of the vector of samples that starts at `place`.
    #[inline(always)]
    pub(crate) fn load<L: Lanes>(&self, l: L, place: usize) -> (L::F, PrimitiveIds<L>) {
        let first = first_lane::<L>(place);
        let primitives =
            PrimitiveIds { owners: l.ints(&self.owners, first), triangles: l.ints(&self.triangles, first) };
        (l.floats(&self.keys, first), primitives)
    }

    /// Writes the `chosen` lanes of the vector of samples that starts at `place`.
    #[inline(always)]
    fn store<L: Lanes>(&mut self, l: L, place: usize, chosen: L::M, (keys, primitives): (L::F, PrimitiveIds<L>)) {
        let first = first_lane::<L>(place);
        l.store_where(chosen, keys.bitcast(), bytemuck::cast_slice_mut(&mut self.keys[first..]));
        l.store_where(chosen, primitives.owners, &mut self.owners[first..]);
        l.store_where(chosen, primitives.triangles, &mut self.triangles[first..]);
    }

    fn primitive(&self, sample: usize) -> PrimitiveId {
        PrimitiveId { owner: self.owners[sample] as u32, triangle: self.triangles[sample] }
    }
}

/// Where in its cell the vector of samples from `place` on starts. `place` must be a multiple of the vector's length.
#[inline(always)]
fn first_lane<L: Lanes>(place: usize) -> usize {
    debug_assert!(place.is_multiple_of(L::N));
    place % CELL / L::N * L::N
}

/// The stacks of one tile's samples, on all its grids.
#[derive(Default)]
pub(crate) struct Stacks {
    /// The layers of each cell, by grid and then by place.
    cells: Vec<Vec<Layer>>,
    /// How many fragments each sample has, by grid and then by place.
    heights: Vec<i32>,
    /// The places of one grid.
    places: usize,
    /// The cells that have any layer.
    used_cells: Vec<usize>,
    /// How many layers have been asked for.
    layers: usize,
    /// How many layers may be held.
    limit: usize,
    /// How many layers the cells have room for.
    capacity: usize,
}

thread_local! {
    /// The memory of this thread's last stacks.
    static SPARE: RefCell<Stacks> = RefCell::default();
}

impl Stacks {
    /// Lends `work` empty stacks for `grids` grids of `height` rows.
    pub(super) fn with(grids: usize, height: usize, work: impl FnOnce(&mut Stacks)) {
        let mut stacks = SPARE.take();
        stacks.places = height * STRIDE;
        let places = stacks.heights.len().max(grids * stacks.places);
        stacks.heights.resize(places, 0);
        stacks.cells.resize_with(places / CELL, Vec::new);
        work(&mut stacks);
        SPARE.set(stacks);
    }

    /// Empties the stacks. Unless `is_limited`, they then take any number of fragments.
    pub(super) fn clear(&mut self, is_limited: bool) {
        for cell in self.used_cells.drain(..) {
            self.cells[cell].clear();
            self.heights[cell * CELL..][..CELL].fill(0);
        }
        // Cells keep their memory, so in time each would have room for the deepest stack that it has seen.
        if self.capacity > 2 * MOST_LAYERS {
            self.cells.fill_with(Vec::new);
            self.capacity = 0;
        }
        self.layers = 0;
        self.limit = if is_limited { MOST_LAYERS } else { usize::MAX };
    }

    /// Whether there were too many fragments, so that some are missing.
    pub(super) fn has_overflowed(&self) -> bool {
        self.layers > self.limit
    }

    /// Whether no sample has a fragment.
    pub(crate) fn is_empty(&self) -> bool {
        self.used_cells.is_empty()
    }

    /// The layers of the cell that holds a grid's sample at `place`.
    #[inline(always)]
    pub(crate) fn layers(&self, grid: usize, place: usize) -> &[Layer] {
        &self.cells[(grid * self.places + place) / CELL]
    }

    /// Puts the fragments of some runs on their samples' stacks.
    pub(super) fn push(&mut self, runs: &[Run]) {
        if !self.has_overflowed() {
            dispatch(Push { stacks: self, runs });
        }
    }

    /// Puts some `lanes` of fragments on the stacks of the vector of samples from `index` on.
    #[inline(always)]
    fn push_vector<L: Lanes>(&mut self, l: L, index: usize, mut lanes: u64, fragments: (L::F, PrimitiveIds<L>)) {
        let heights = l.ints(&self.heights, index);
        // A true lane of a mask is −1.
        (heights - L::M::from_bitmask(l, lanes).to_vector()).store_slice(&mut self.heights[index..][..L::N]);
        while lanes != 0 {
            let height = heights[lanes.trailing_zeros() as usize % L::N];
            let as_high = lanes & heights.simd_eq(height).to_bitmask();
            if height as usize == self.cells[index / CELL].len() {
                self.add_layer(index / CELL);
            }
            self.cells[index / CELL][height as usize].store(l, index, L::M::from_bitmask(l, as_high), fragments);
            lanes &= !as_high;
        }
    }

    #[inline(always)]
    fn add_layer(&mut self, cell: usize) {
        let layers = &mut self.cells[cell];
        if layers.is_empty() {
            self.used_cells.push(cell);
        }
        self.capacity -= layers.capacity();
        layers.push(Layer::EMPTY);
        self.capacity += layers.capacity();
        self.layers += 1;
    }

    /// Sorts every stack from the front to the back. `position` says where a grid's sample at a place lies.
    pub(super) fn sort(&mut self, tie_breaker: &mut TieBreaker, position: impl Fn(usize, usize) -> [f32; 2]) {
        for (cell, tied) in dispatch(Sort(self)) {
            checkpoint();
            for sample in Bits(tied) {
                let index = cell * CELL + sample;
                let stack = &mut self.cells[cell][..self.heights[index] as usize];
                settle_ties(stack, sample, tie_breaker, position(index / self.places, index % self.places));
            }
        }
    }
}

/// Has the tie breaker put in order those fragments of one sorted stack whose keys differ by no more than rounding.
fn settle_ties(stack: &mut [Layer], sample: usize, tie_breaker: &mut TieBreaker, position: [f32; 2]) {
    let groups = stack.chunk_by_mut(|nearer, farther| is_near_tie(nearer.keys[sample], farther.keys[sample]));
    for tied in groups.filter(|tied| tied.len() > 1) {
        let settled = tie_breaker.front_to_back(position, tied.iter().map(|layer| layer.primitive(sample)));
        for (layer, primitive) in tied.iter_mut().zip(settled) {
            layer.owners[sample] = primitive.owner as i32;
            layer.triangles[sample] = primitive.triangle;
        }
    }
}

/// The kernel of [`Stacks::push`].
struct Push<'a> {
    stacks: &'a mut Stacks,
    runs: &'a [Run],
}

impl Kernel for Push<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { stacks, runs } = self;
        for run in runs {
            // A run may start anywhere, so it is rotated into place and split between two vectors.
            let index = run.grid as usize * stacks.places + run.place as usize;
            let shift = index % L::N;
            let keys = l.permute(l.floats(&run.keys, 0), (l.ramp() - shift as i32) & (L::N as i32 - 1));
            let mut lanes = run.lanes << shift;
            let mut first = index - shift;
            while lanes != 0 {
                stacks.push_vector(l, first, lanes & ((1 << L::N) - 1), (keys, PrimitiveIds::splat(l, run.source)));
                lanes >>= L::N;
                first += L::N;
            }
        }
    }
}

/// The kernel that sorts every stack by its keys. It gives the cells that have near ties, each with a bit for every
/// sample that has one.
struct Sort<'a>(&'a mut Stacks);

impl Kernel for Sort<'_> {
    type Output = Vec<(usize, u64)>;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Self::Output {
        let mut with_ties = Vec::new();
        for &cell in &self.0.used_cells {
            let layers = &mut self.0.cells[cell][..];
            let mut tied = 0;
            for first in (0..CELL).step_by(L::N) {
                shell_sort(l, layers, first);
                for pair in layers.windows(2) {
                    let (nearer, _) = pair[0].load(l, first);
                    let (farther, _) = pair[1].load(l, first);
                    tied |= (near_ties::<L>(nearer, farther) & farther.simd_gt(NO_FRAGMENT)).to_bitmask() << first;
                }
            }
            with_ties.extend((tied != 0).then_some((cell, tied)));
        }
        with_ties
    }
}

/// Sorts one vector of stacks by falling keys, with Shell's method (1959) and Knuth's gaps 1, 4, 13, … Fragments come
/// nearly in order, so for a low stack that is an insertion sort which seldom moves anything far.
#[inline(always)]
fn shell_sort<L: Lanes>(l: L, layers: &mut [Layer], first: usize) {
    let mut gap = 1;
    while 16 * gap < layers.len() {
        gap = 3 * gap + 1;
    }
    while gap > 0 {
        for next in gap..layers.len() {
            let inserted = layers[next].load(l, first);
            let mut at = next;
            while at >= gap {
                let above = layers[at - gap].load(l, first);
                let is_nearer = inserted.0.simd_gt(above.0);
                if !is_nearer.any_true() {
                    break;
                }
                layers[at].store(l, first, is_nearer, above);
                layers[at - gap].store(l, first, is_nearer, inserted);
                at -= gap;
            }
        }
        gap /= 3;
    }
}
