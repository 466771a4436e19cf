//! Instances as one camera sees them: placed on the image once, then drawn tile by tile, nearest first.

use fearless_simd::prelude::*;
use glam::DAffine3;

use crate::bounds::footprints;
use crate::geometry::Geometry;
use crate::lanes::{Kernel, Lanes};
use crate::machine::dispatch;
use crate::parallel;
use crate::projection::{Projection, Transform};
use crate::setup::{Cull, Frustum};
use crate::tile::{Nearest, Tile};
use crate::tree::{Tree, WIDTH};
use crate::walk::Walker;
use crate::window::{Rect, Tiling, Window};

/// Instances that a thread places at a time.
const CHUNK: usize = 256;

/// A mesh in a pose.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    /// The mesh.
    pub geometry: &'a Geometry,
    /// Its tree.
    pub tree: &'a Tree,
    /// From the mesh's coordinates to the camera's; invertible.
    pub to_camera: DAffine3,
    /// Which triangles [`Cull::Material`] applies to.
    pub one_sided: &'a (dyn Fn(usize) -> bool + Sync),
}

/// How a view is drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct ViewOptions {
    /// Which faces are left out.
    pub cull: Cull,
    /// Whether tiles keep each sample's triangle beside its key.
    pub sources: bool,
    /// Turns frustum and occlusion culling off. The picture is the same, which is what this is here to test.
    pub draw_everything: bool,
}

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
    options: ViewOptions,
    frustum: Frustum,
    empty: f32,
    tiling: Tiling,
    placed: Vec<Vec<Placed>>,
    /// For each tile, the chunk and row in `placed` of the instances that touch it, nearest first.
    bins: Vec<Vec<[u32; 2]>>,
}

impl<'a> View<'a> {
    /// Places the instances on the image.
    pub fn new(projection: &Projection, instances: &'a [Instance<'a>], tiling: Tiling, options: ViewOptions) -> Self {
        let placed = parallel::map(instances.chunks(CHUNK).enumerate(), |(chunk, instances)| {
            dispatch(Place { projection, first: chunk * CHUNK, instances, everything: options.draw_everything })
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
        let frustum = Frustum::new(projection.size, [f32::NEG_INFINITY, projection.key(projection.near as f32)]);
        Self { instances, options, frustum, empty: projection.empty_key(), tiling, placed, bins }
    }

    /// Whether nothing can touch tile `index`, so that it need not be drawn.
    pub fn is_blank(&self, index: usize) -> bool {
        self.bins[index].is_empty()
    }

    /// Clears `tile` and draws tile `index` of the image into it. Returns how many packets were not culled.
    pub fn draw(&self, index: usize, tile: &mut Tile) -> usize {
        if self.options.sources {
            dispatch(Draw { view: self, index, sink: Nearest::<true>(tile) })
        } else {
            dispatch(Draw { view: self, index, sink: Nearest::<false>(tile) })
        }
    }
}

struct Place<'a> {
    projection: &'a Projection,
    first: usize,
    instances: &'a [Instance<'a>],
    everything: bool,
}

impl Kernel for Place<'_> {
    type Output = Vec<Placed>;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Vec<Placed> {
        let [width, height] = self.projection.size;
        let image = Window::from(Rect { x: 0, y: 0, width, height });
        let mut placed = Vec::with_capacity(self.instances.len());
        for (instance, Instance { tree, to_camera, .. }) in (self.first as u32..).zip(self.instances) {
            let transform = Transform::new(self.projection, to_camera, tree);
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
            };
            if self.everything {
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

struct Draw<'a, const SOURCES: bool> {
    view: &'a View<'a>,
    index: usize,
    sink: Nearest<'a, SOURCES>,
}

impl<const SOURCES: bool> Kernel for Draw<'_, SOURCES> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> usize {
        let Self { view, index, mut sink } = self;
        let rect = view.tiling.rect(index);
        sink.0.clear(rect, view.empty);
        let mut walker = Walker::new(&view.frustum, &view.options, rect.into());
        for &[chunk, row] in &view.bins[index] {
            let placed = &view.placed[chunk as usize][row as usize];
            let first = [placed.first[0].saturating_sub(rect.x), placed.first[1].saturating_sub(rect.y)];
            let last = [(placed.last[0] - rect.x).min(rect.width - 1), (placed.last[1] - rect.y).min(rect.height - 1)];
            sink.draw_nearer(l, placed.key, &walker.window);
            if view.options.draw_everything || sink.0.could_show(l, first, last, placed.key) {
                let instance = (placed.instance, &view.instances[placed.instance as usize]);
                walker.walk(l, instance, &placed.transform, &mut sink);
            }
        }
        sink.draw_nearer(l, f32::NEG_INFINITY, &walker.window);
        walker.packets
    }
}
