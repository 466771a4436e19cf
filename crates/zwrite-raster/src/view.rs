//! Instances as one camera sees them: placed on the image once, then drawn tile by tile, nearest first.

use fearless_simd::prelude::*;

use crate::bounds::footprints;
use crate::compare::Compare;
use crate::coverage::Sink;
use crate::fragment::Run;
use crate::instance::{Instance, Pass};
use crate::lanes::{Kernel, Lanes};
use crate::machine::dispatch;
use crate::nearest::Nearest;
use crate::packets::Posed;
use crate::parallel;
use crate::projection::{Projection, Transform};
use crate::setup::Frustum;
use crate::tested::{DepthTest, Tested};
use crate::tile::Tile;
use crate::tree::WIDTH;
use crate::walk::Walker;
use crate::warp::Warp;
use crate::window::{Rect, Tiling, Window};

/// Instances that a thread places at a time.
const CHUNK: usize = 256;

/// An instance that may be seen.
struct Placed {
    instance: u32,
    transform: Transform,
    first: [usize; 2],
    last: [usize; 2],
    key: f32,
}

/// One image, ready for its tiles to be drawn in any order and on any thread.
pub struct View<'a> {
    instances: &'a [Instance<'a>],
    warp: Option<&'a Warp>,
    frustum: Frustum,
    tiling: Tiling,
    placed: Vec<Vec<Placed>>,
    /// For each tile, the chunk and row in `placed` of the instances that touch it, nearest first.
    bins: Vec<Vec<[u32; 2]>>,
}

/// How a view is laid out.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    /// The image and its tiles.
    pub tiling: Tiling,
    /// Where its samples lie, if not on the grid. Then the image is a single tile.
    pub warp: Option<&'a Warp>,
    /// The only instances that can be seen, if that is known.
    pub candidates: Option<&'a [u32]>,
    /// Turns frustum culling off.
    pub draw_everything: bool,
}

impl From<Tiling> for Layout<'_> {
    fn from(tiling: Tiling) -> Self {
        Self { tiling, warp: None, candidates: None, draw_everything: false }
    }
}

impl<'a> View<'a> {
    /// Places the instances on the image.
    pub fn new(projection: &Projection, instances: &'a [Instance<'a>], layout: Layout<'a>) -> Self {
        let (tiling, count) = (layout.tiling, layout.candidates.map_or(instances.len(), <[u32]>::len));
        let placed = parallel::map((0..count).step_by(CHUNK), |first| {
            dispatch(Place { projection, instances, layout, chunk: first..count.min(first + CHUNK) })
        });
        let mut nearest_first = Vec::with_capacity(placed.iter().map(Vec::len).sum());
        for (chunk, placed) in (0..).zip(&placed) {
            nearest_first.extend((0..).zip(placed).map(|(row, placed)| (placed.key, [chunk, row])));
        }
        nearest_first.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut bins = vec![Vec::new(); tiling.count()];
        for (_, [chunk, row]) in nearest_first {
            let placed = &placed[chunk as usize][row as usize];
            tiling.touching(placed.first, placed.last).for_each(|tile| bins[tile].push([chunk, row]));
        }
        Self { instances, warp: layout.warp, frustum: projection.frustum(), tiling, placed, bins }
    }

    /// Whether nothing can touch tile `index`, so that it need not be drawn.
    pub fn is_blank(&self, index: usize) -> bool {
        self.bins[index].is_empty()
    }

    /// Draws into tile `index`, which `tile` has been cleared to be. The nearest fragments win, and their sources are
    /// kept too if `sources`.
    pub fn draw_nearest(&self, index: usize, tile: &mut Tile, pass: Pass, sources: bool) {
        if sources {
            dispatch(Draw { view: self, index, pass, sink: &mut Nearest::<true>(tile) })
        } else {
            dispatch(Draw { view: self, index, pass, sink: &mut Nearest::<false>(tile) })
        }
    }

    /// Hands `take` the fragments of tile `index` that are not behind what `tile` holds, or all of them if the pass
    /// says so, a few at a time and in no set order. It is up to `take` to change the tile.
    pub fn draw_runs(&self, index: usize, tile: &mut Tile, pass: Pass, take: &mut dyn FnMut(&mut [Run], &mut Tile)) {
        if !self.bins[index].iter().any(|&at| self.instance(at).1.groups.present & pass.groups != 0) {
            return;
        }
        let compare = if pass.hidden_too { Compare::Always } else { Compare::GreaterEqual };
        let mut sink = Tested::new(tile, DepthTest::only(compare), Some(take));
        dispatch(Draw { view: self, index, pass, sink: &mut sink });
        sink.finish();
    }

    #[inline(always)]
    fn instance(&self, [chunk, row]: [u32; 2]) -> (&Placed, &Instance<'a>) {
        let placed = &self.placed[chunk as usize][row as usize];
        (placed, &self.instances[placed.instance as usize])
    }
}

struct Place<'a> {
    projection: &'a Projection,
    instances: &'a [Instance<'a>],
    layout: Layout<'a>,
    chunk: std::ops::Range<usize>,
}

impl Kernel for Place<'_> {
    type Output = Vec<Placed>;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Vec<Placed> {
        let image = Window::new(Rect::of_size(self.projection.size), self.layout.warp);
        let mut placed = Vec::with_capacity(self.chunk.len());
        for i in self.chunk {
            let instance = self.layout.candidates.map_or(i as u32, |candidates| candidates[i]);
            let transform = Transform::new(self.projection, &self.instances[instance as usize]);
            let tree = self.instances[instance as usize].tree;
            // The union of the footprints of the root's children.
            let (mut first, mut last, mut key) = ([l.float(f32::MAX); 2], [l.float(-1.0); 2], l.float(f32::MIN));
            for child in (0..WIDTH).step_by(L::N).filter(|child| tree.contents >> child != 0) {
                let found =
                    footprints(l, &tree.levels[tree.levels.len() - 1][0], child, &transform.for_boxes_in(None), &image);
                let seen = L::M::from_bitmask(l, found.seen & u64::from(tree.contents >> child));
                for axis in 0..2 {
                    first[axis] = seen.select(first[axis].min(found.first[axis]), first[axis]);
                    last[axis] = seen.select(last[axis].max(found.last[axis]), last[axis]);
                }
                key = seen.select(key.max(found.key), key);
            }
            let mut window = Window {
                first: [first[0].reduce_min(), first[1].reduce_min()],
                last: [last[0].reduce_max(), last[1].reduce_max()],
                ..image
            };
            if self.layout.draw_everything {
                window = image;
            }
            if window.last[0] >= 0.0 {
                let (first, last) = (window.first.map(|at| at as usize), window.last.map(|at| at as usize));
                placed.push(Placed { instance, transform, first, last, key: key.reduce_max() });
            }
        }
        placed
    }
}

struct Draw<'a, S> {
    view: &'a View<'a>,
    index: usize,
    pass: Pass,
    sink: &'a mut S,
}

impl<S: Sink> Kernel for Draw<'_, S> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Self { view, index, pass, sink } = self;
        let rect = view.tiling.rect(index);
        let mut walker = Walker::new(&view.frustum, pass, Window::new(rect, view.warp));
        for &at in &view.bins[index] {
            let (placed, instance) = view.instance(at);
            if instance.groups.present & pass.groups == 0 {
                continue;
            }
            let first = [placed.first[0].saturating_sub(rect.x), placed.first[1].saturating_sub(rect.y)];
            let last = [(placed.last[0] - rect.x).min(rect.width - 1), (placed.last[1] - rect.y).min(rect.height - 1)];
            sink.draw_nearer(l, placed.key, &walker.window);
            if !pass.tests_occlusion() || sink.tile().could_show(l, first, last, placed.key) {
                walker.walk(l, &Posed { owner: placed.instance, instance, transform: &placed.transform }, sink);
            }
        }
        sink.draw_nearer(l, f32::NEG_INFINITY, &walker.window);
    }
}
