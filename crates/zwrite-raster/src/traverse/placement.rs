//! Frustum culling of whole instances: each one's transform, and the rectangle of the image that it may cover.

use std::ops::Range;

use fearless_simd::prelude::*;
use zwrite_core::Projection;
use zwrite_core::simd::{Kernel, Lanes};

use super::bounds::footprints;
use super::transform::Transform;
use crate::bvh::{Bvh, WIDTH};
use crate::instance::Instance;
use crate::screen::tiling::{Rect, Tiling};
use crate::screen::warp::Warp;
use crate::screen::window::{CENTRES, Window};

/// How a view is laid out.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    /// The image and its tiles.
    pub tiling: Tiling,
    /// Where the samples lie, if not on the pixel grid. The image must then be a single tile.
    pub warp: Option<&'a Warp>,
    /// The offsets of all the grids that may be drawn.
    pub offsets: &'a [[f32; 2]],
    /// The indices of the only instances that can be seen, if that is known.
    pub candidates: Option<&'a [u32]>,
    /// Turns frustum culling off.
    pub draw_everything: bool,
}

impl From<Tiling> for Layout<'_> {
    fn from(tiling: Tiling) -> Self {
        Self { tiling, warp: None, offsets: CENTRES, candidates: None, draw_everything: false }
    }
}

/// An instance that may be seen. It holds all that deciding whether to draw the instance takes, and is kept small since
/// there may be millions.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    /// The first column and row that the instance may cover.
    pub first: [u16; 2],
    /// The last column and row that the instance may cover.
    pub last: [u16; 2],
    /// The key of the instance's nearest point.
    pub key: f32,
    /// The instance's index in the view's list.
    pub instance: u32,
    /// The start of the instance's chunk, plus the index of its transform among those of that chunk.
    pub transform: u32,
    /// A bit for each group that the instance has triangles in.
    pub groups: u8,
}

/// Places one chunk of the candidates, and gives those that may be seen together with their transforms.
pub(super) struct PlaceInstances<'a> {
    pub projection: &'a Projection,
    pub instances: &'a [Instance<'a>],
    pub layout: Layout<'a>,
    pub chunk: Range<usize>,
}

impl Kernel for PlaceInstances<'_> {
    type Output = (Vec<Placed>, Vec<Transform>);

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Self::Output {
        debug_assert!(self.projection.size.iter().all(|&side| side <= 1 << u16::BITS));
        let image = Window::new(Rect::of_size(self.projection.size), self.layout.warp).with_grids(self.layout.offsets);
        let mut placed = Vec::with_capacity(self.chunk.len());
        let mut transforms = Vec::with_capacity(self.chunk.len());
        for candidate in self.chunk.clone() {
            let index = self.layout.candidates.map_or(candidate as u32, |candidates| candidates[candidate]);
            let instance = &self.instances[index as usize];
            let transform = Transform::new(self.projection, instance);
            let mut footprint = RootFootprint::new(l, instance.bvh, &transform, &image);
            if self.layout.draw_everything {
                footprint.first = image.first;
                footprint.last = image.last;
            }
            if footprint.last[0] >= 0.0 {
                placed.push(Placed {
                    first: footprint.first.map(|pixel| pixel as u16),
                    last: footprint.last.map(|pixel| pixel as u16),
                    key: footprint.key,
                    instance: index,
                    transform: (self.chunk.start + transforms.len()) as u32,
                    groups: instance.groups.present,
                });
                transforms.push(transform);
            }
        }
        (placed, transforms)
    }
}

/// The union of the footprints of the children of a BVH's root.
struct RootFootprint {
    /// The first column and row.
    first: [f32; 2],
    /// The last column and row, which are −1 if no child is seen.
    last: [f32; 2],
    /// The greatest key.
    key: f32,
}

impl RootFootprint {
    #[inline(always)]
    fn new<L: Lanes>(l: L, bvh: &Bvh, transform: &Transform, image: &Window) -> Self {
        let mut first = [l.float(f32::MAX); 2];
        let mut last = [l.float(-1.0); 2];
        let mut key = l.float(f32::MIN);
        for first_child in (0..WIDTH).step_by(L::N).filter(|child| bvh.contents >> child != 0) {
            let root = &bvh.levels[bvh.levels.len() - 1][0];
            let found = footprints(l, root, first_child, &transform.for_boxes_in(None), image);
            let seen = L::M::from_bitmask(l, found.seen & u64::from(bvh.contents >> first_child));
            for axis in 0..2 {
                first[axis] = seen.select(first[axis].min(found.first[axis]), first[axis]);
                last[axis] = seen.select(last[axis].max(found.last[axis]), last[axis]);
            }
            key = seen.select(key.max(found.key), key);
        }
        Self {
            first: [first[0].reduce_min(), first[1].reduce_min()],
            last: [last[0].reduce_max(), last[1].reduce_max()],
            key: key.reduce_max(),
        }
    }
}
