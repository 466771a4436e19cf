//! Instances as one camera sees them: placed on the image once, then drawn tile by tile, nearest first.

use std::cmp::Reverse;

use fearless_simd::prelude::*;
use zwrite_core::interrupt::paced;
use zwrite_core::memory::prefetch;
use zwrite_core::simd::{Kernel, Lanes, dispatch, sortable};
use zwrite_core::{Compare, Projection, parallel};

use super::bounds::footprints;
use super::packets::Posed;
use super::transform::Transform;
use super::walk::Walker;
use crate::bvh::WIDTH;
use crate::coverage::Sink;
use crate::depth::nearest::Nearest;
use crate::depth::tested::{DepthTest, Tested};
use crate::instance::{Instance, Pass};
use crate::screen::fragment::Run;
use crate::screen::frustum::Frustum;
use crate::screen::tie_margin::Resolution;
use crate::screen::tiling::{Rect, Tiling};
use crate::screen::warp::Warp;
use crate::screen::window::Window;
use crate::tile::buffer::Tile;

/// Instances that a thread places at a time.
const CHUNK: usize = 256;
/// How many turns before its own an instance is fetched.
const AHEAD: usize = 4;

/// An instance that may be seen: all that deciding whether to draw it takes, kept small since there may be millions.
#[derive(Clone, Copy)]
struct Placed {
    /// Its first and last column and row.
    first: [u16; 2],
    last: [u16; 2],
    key: f32,
    instance: u32,
    /// Its transform's chunk, times `CHUNK`, and row.
    transform: u32,
    groups: u8,
}

/// One image, ready for its tiles to be drawn in any order and on any thread.
pub struct View<'a> {
    instances: &'a [Instance<'a>],
    warp: Option<&'a Warp>,
    frustum: Frustum,
    resolution: Resolution,
    tiling: Tiling,
    transforms: Vec<Vec<Transform>>,
    /// For each tile, the instances that touch it, nearest first.
    bins: Vec<Vec<Placed>>,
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
        let chunks = parallel::map((0..count).step_by(CHUNK), |first| {
            dispatch(Place { projection, instances, layout, chunk: first..count.min(first + CHUNK) })
        });
        let (placed, transforms): (Vec<_>, _) = chunks.into_iter().unzip();
        let mut bins = vec![Vec::new(); tiling.count()];
        for placed in paced(placed.into_iter().flatten()) {
            for tile in tiling.touching(placed.first.map(usize::from), placed.last.map(usize::from)) {
                bins[tile].push(placed);
            }
        }
        let sort = |bin: &mut Vec<Placed>| bin.sort_unstable_by_key(|placed| Reverse(sortable(placed.key)));
        if count > CHUNK {
            parallel::for_each(&mut bins, sort)
        } else {
            bins.iter_mut().for_each(sort)
        }
        let frustum = Frustum::of(projection);
        let resolution = Resolution::of(projection);
        Self { instances, warp: layout.warp, frustum, resolution, tiling, transforms, bins }
    }

    /// Whether nothing can touch tile `index`, so that it need not be drawn.
    pub fn is_blank(&self, index: usize) -> bool {
        self.bins[index].is_empty()
    }

    /// Draws into tile `index`, which `tile` has been cleared to be. The nearest fragments win, and their sources are
    /// kept too if `sources`. A [`TieBreaker`](crate::TieBreaker) must then settle the near ties.
    pub fn draw_nearest(&self, index: usize, tile: &mut Tile, pass: Pass, sources: bool) {
        if sources {
            dispatch(Draw { view: self, index, pass, sink: &mut Nearest::<true>(tile) })
        } else {
            dispatch(Draw { view: self, index, pass, sink: &mut Nearest::<false>(tile) })
        }
    }

    /// Hands `take` the fragments of tile `index` that are in front of what `tile` holds or nearly tied with it, or
    /// all of them if the pass says so, a few at a time and in no set order. It is up to `take` to change the tile.
    pub fn draw_runs(&self, index: usize, tile: &mut Tile, pass: Pass, take: &mut dyn FnMut(&mut [Run], &mut Tile)) {
        if !self.bins[index].iter().any(|placed| placed.groups & pass.groups != 0) {
            return;
        }
        let compare = if pass.hidden_too { Compare::Always } else { Compare::GreaterEqual };
        let mut sink = Tested::<true>::new(tile, DepthTest::only(compare), Some(take));
        dispatch(Draw { view: self, index, pass, sink: &mut sink });
        sink.finish();
    }

    #[inline(always)]
    fn posed(&self, placed: &Placed) -> Posed<'_> {
        let transform = &self.transforms[placed.transform as usize / CHUNK][placed.transform as usize % CHUNK];
        Posed { owner: placed.instance, instance: &self.instances[placed.instance as usize], transform }
    }
}

struct Place<'a> {
    projection: &'a Projection,
    instances: &'a [Instance<'a>],
    layout: Layout<'a>,
    chunk: std::ops::Range<usize>,
}

impl Kernel for Place<'_> {
    type Output = (Vec<Placed>, Vec<Transform>);

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Self::Output {
        let image = Window::new(Rect::of_size(self.projection.size), self.layout.warp);
        let (mut placed, mut transforms) = (Vec::with_capacity(self.chunk.len()), Vec::with_capacity(self.chunk.len()));
        for i in self.chunk.clone() {
            let instance = self.layout.candidates.map_or(i as u32, |candidates| candidates[i]);
            let transform = Transform::new(self.projection, &self.instances[instance as usize]);
            let Instance { bvh, groups, .. } = self.instances[instance as usize];
            // The union of the footprints of the root's children.
            let (mut first, mut last, mut key) = ([l.float(f32::MAX); 2], [l.float(-1.0); 2], l.float(f32::MIN));
            for child in (0..WIDTH).step_by(L::N).filter(|child| bvh.contents >> child != 0) {
                let found =
                    footprints(l, &bvh.levels[bvh.levels.len() - 1][0], child, &transform.for_boxes_in(None), &image);
                let seen = L::M::from_bitmask(l, found.seen & u64::from(bvh.contents >> child));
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
                placed.push(Placed {
                    first: window.first.map(|at| at as u16),
                    last: window.last.map(|at| at as u16),
                    key: key.reduce_max(),
                    instance,
                    transform: (self.chunk.start + transforms.len()) as u32,
                    groups: groups.present,
                });
                transforms.push(transform);
            }
        }
        (placed, transforms)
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
        sink.tile().contenders.resolution = view.resolution;
        let window = Window { grazing_scale: view.resolution.grazing_scale, ..Window::new(rect, view.warp) };
        let mut walker = Walker::new(l, &view.frustum, pass, window);
        let bin = &view.bins[index];
        for (turn, placed) in bin.iter().enumerate().filter(|(_, placed)| placed.groups & pass.groups != 0) {
            if let Some(later) = bin.get(turn + AHEAD) {
                let Posed { instance, transform, .. } = view.posed(later);
                prefetch(instance);
                prefetch(transform);
            }
            let ([left, top], [right, bottom]) = (placed.first.map(usize::from), placed.last.map(usize::from));
            let first = [left.saturating_sub(rect.x), top.saturating_sub(rect.y)];
            let last = [(right - rect.x).min(rect.width - 1), (bottom - rect.y).min(rect.height - 1)];
            sink.draw_nearer(l, placed.key, &walker.window);
            if !pass.tests_occlusion() || sink.tile().could_show(l, first, last, placed.key) {
                walker.walk(l, &view.posed(placed), sink);
            }
        }
        sink.draw_nearer(l, f32::NEG_INFINITY, &walker.window);
    }
}
