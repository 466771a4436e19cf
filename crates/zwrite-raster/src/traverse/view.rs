//! Instances as one camera sees them: binned to tiles once, then drawn tile by tile, nearest first.

use std::cmp::Reverse;

use zwrite_core::interrupt::paced;
use zwrite_core::memory::prefetch;
use zwrite_core::simd::{Kernel, Lanes, dispatch, sortable};
use zwrite_core::{Compare, Projection, parallel};

use super::packets::ViewInstance;
use super::placement::{Layout, PlaceInstances, Placed};
use super::transform::Transform;
use super::walk::Walker;
use crate::coverage::{Sink, draw_deferred};
use crate::depth::nearest::Nearest;
use crate::depth::tested::{DepthTest, OrderedSink};
use crate::instance::{Instance, Pass};
use crate::screen::fragment::Run;
use crate::screen::frustum::Frustum;
use crate::screen::tie_margin::KeyResolution;
use crate::screen::tiling::{Rect, Tiling};
use crate::screen::warp::Warp;
use crate::screen::window::{CENTRES, Window};
use crate::tile::buffer::Tile;
use crate::tile::grids::{Grids, MAX_GRIDS};

/// Instances that a thread places at a time.
const CHUNK: usize = 256;
/// How many turns before its own an instance is prefetched.
const PREFETCH_LEAD: usize = 4;

/// One image, ready for its tiles to be drawn in any order and on any thread.
pub struct View<'a> {
    instances: &'a [Instance<'a>],
    warp: Option<&'a Warp>,
    frustum: Frustum,
    resolution: KeyResolution,
    tiling: Tiling,
    /// For each chunk of instances, the transforms of those that may be seen.
    transforms: Vec<Vec<Transform>>,
    /// For each tile, the instances that touch it, nearest first.
    bins: Vec<Vec<Placed>>,
}

impl<'a> View<'a> {
    /// Places the instances on the image, and bins them to its tiles.
    pub fn new(projection: &Projection, instances: &'a [Instance<'a>], layout: Layout<'a>) -> Self {
        let tiling = layout.tiling;
        debug_assert!(layout.warp.is_none() || tiling.count() == 1, "a warped image is a single tile");
        let count = layout.candidates.map_or(instances.len(), <[u32]>::len);
        let chunks = parallel::map((0..count).step_by(CHUNK), |first| {
            dispatch(PlaceInstances { projection, instances, layout, chunk: first..count.min(first + CHUNK) })
        });
        let (placed, transforms): (Vec<_>, _) = chunks.into_iter().unzip();

        let mut bins = vec![Vec::new(); tiling.count()];
        for placed in paced(placed.into_iter().flatten()) {
            for tile in tiling.touching(placed.first.map(usize::from), placed.last.map(usize::from)) {
                bins[tile].push(placed);
            }
        }
        let sort_nearest_first =
            |bin: &mut Vec<Placed>| bin.sort_unstable_by_key(|placed| Reverse(sortable(placed.key)));
        if count > CHUNK {
            parallel::for_each(&mut bins, sort_nearest_first)
        } else {
            bins.iter_mut().for_each(sort_nearest_first)
        }

        let frustum = Frustum::of(projection);
        let resolution = KeyResolution::of(projection);
        Self { instances, warp: layout.warp, frustum, resolution, tiling, transforms, bins }
    }

    /// Whether nothing can touch tile `index`, so that it need not be drawn.
    pub fn is_blank(&self, index: usize) -> bool {
        self.bins[index].is_empty()
    }

    /// About how many triangles tile `index` has, if each instance's are spread evenly over its rectangle. With very many
    /// instances, counting is not worth its time, and the answer is 0.
    pub fn triangles_in(&self, index: usize) -> usize {
        let tile = self.tiling.rect(index);
        let share = |placed: &Placed| {
            let [x, y] = placed.first.map(usize::from);
            let [right, bottom] = placed.last.map(usize::from);
            let whole = Rect { x, y, width: right + 1 - x, height: bottom + 1 - y };
            let inside = whole.within(tile).unwrap_or_default();
            let triangles = self.instances[placed.instance as usize].geometry.len();
            (triangles as f32 * (inside.width * inside.height) as f32 / (whole.width * whole.height) as f32) as usize
        };
        if self.transforms.len() > 1 { 0 } else { self.bins[index].iter().map(share).sum() }
    }

    /// Draws tile `index` into `tiles`, which are one for each grid and must have been cleared to that tile's
    /// rectangle. The nearest fragments win.
    ///
    /// With `keep_ids` their primitive IDs are kept too, and a [`TieBreaker`](crate::TieBreaker) must then settle the
    /// near ties. Without, there must be one grid, at the pixels' centres.
    pub fn draw_nearest(&self, index: usize, tiles: &mut [Tile], pass: Pass, keep_ids: bool) {
        debug_assert!(pass.scissor.is_none());
        let offsets = &offsets_of(tiles)[..tiles.len()];
        let grids = Grids::new(tiles);
        if keep_ids {
            dispatch(DrawTile { view: self, index, pass, offsets, sink: &mut Nearest::<true>(grids) })
        } else {
            debug_assert_eq!(offsets, CENTRES);
            dispatch(DrawTile { view: self, index, pass, offsets, sink: &mut Nearest::<false>(grids) })
        }
    }

    /// Hands `take` the fragments of tile `index` that are in front of what `tiles` hold or nearly tied with it, or
    /// all of them if the pass says so, a few at a time and in no set order. It is up to `take` to change the tiles.
    ///
    /// For depth peeling, `peeled` has each grid's last layer with its keys negated, and +∞ where nothing is left. Much of
    /// what lies in front of that is then skipped. Otherwise it is empty.
    pub fn draw_runs(
        &self,
        index: usize,
        tiles: &mut [Tile],
        peeled: &mut [Tile],
        pass: Pass,
        take: &mut dyn FnMut(&mut [Run], &mut Grids),
    ) {
        if !self.bins[index].iter().any(|placed| placed.groups & pass.groups != 0) {
            return;
        }
        let offsets = &offsets_of(tiles)[..tiles.len()];
        let compare = if pass.hidden_too { Compare::Always } else { Compare::GreaterEqual };
        let mut sink = OrderedSink::<true>::new(Grids::new(tiles), DepthTest::only(compare), Some(take));
        if !pass.draw_everything {
            sink.peeled = peeled;
        }
        dispatch(DrawTile { view: self, index, pass, offsets, sink: &mut sink });
        sink.finish();
    }

    /// Looks up a placed instance and its transform.
    #[inline(always)]
    fn instance(&self, placed: &Placed) -> ViewInstance<'_> {
        let slot = placed.transform as usize;
        let transform = &self.transforms[slot / CHUNK][slot % CHUNK];
        ViewInstance { index: placed.instance, instance: &self.instances[placed.instance as usize], transform }
    }
}

/// The offset of each tile's grid, followed by zeros.
fn offsets_of(tiles: &[Tile]) -> [[f32; 2]; MAX_GRIDS] {
    std::array::from_fn(|grid| tiles.get(grid).map_or([0.0; 2], |tile| tile.offset))
}

/// Draws the instances of one tile's bin into a sink.
pub(super) struct DrawTile<'a, S> {
    pub view: &'a View<'a>,
    /// The tile's index in the view's tiling.
    pub index: usize,
    pub pass: Pass,
    /// The offset of each of the sink's grids.
    pub offsets: &'a [[f32; 2]],
    pub sink: &'a mut S,
}

impl<S: Sink> Kernel for DrawTile<'_, S> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { view, index, pass, offsets, sink } = self;
        let rect = view.tiling.rect(index);
        for grid in 0..offsets.len() {
            sink.tile_of(grid).contenders.resolution = view.resolution;
        }
        let mut window = Window::new(pass.scissor.unwrap_or(rect), view.warp).with_grids(offsets);
        window.grazing_scale = view.resolution.grazing_scale;
        let mut walker = Walker::new(l, &view.frustum, pass, window);
        let bin = &view.bins[index];
        for (turn, placed) in bin.iter().enumerate().filter(|(_, placed)| placed.groups & pass.groups != 0) {
            if let Some(later) = bin.get(turn + PREFETCH_LEAD) {
                let ViewInstance { instance, transform, .. } = view.instance(later);
                prefetch(instance);
                prefetch(transform);
            }
            // The part of the instance's rectangle that lies in the tile, counted from the tile's corner.
            let [left, top] = placed.first.map(usize::from);
            let [right, bottom] = placed.last.map(usize::from);
            let first = [left.saturating_sub(rect.x), top.saturating_sub(rect.y)];
            let last = [(right - rect.x).min(rect.width - 1), (bottom - rect.y).min(rect.height - 1)];

            draw_deferred(l, placed.key, &window, sink);
            if !pass.tests_occlusion() || sink.could_show(l, &window, [first, last], placed.key) {
                walker.walk(l, &view.instance(placed), sink);
            }
        }
        // Large triangles that were deferred may still be waiting.
        draw_deferred(l, f32::NEG_INFINITY, &window, sink);
    }
}
