//! A BVH over instances, which ray tracers call the top level. It is a mesh's BVH, in which each object is a triangle
//! that spans its box.

use glam::{DAffine3, DVec3, DVec4};
use zwrite_core::geometry::Primitives;
use zwrite_core::{Projection, memory};
use zwrite_raster::{Bvh, Order};

use crate::request::frame::Stats;

/// Each box is grown by this share of its diagonal. That gives a flat object's triangle an area, and is far more than the
/// rounding of a pose.
const PADDING: f64 = 1e-3;
/// How far beyond its outermost pixels' centres a frustum reaches. Samples lie within half a pixel of those.
const MARGIN_PIXELS: f64 = 2.0;

#[derive(Debug)]
pub(crate) struct InstanceBvh {
    /// The first two corners of each triangle are the least and the greatest corner of an object's box.
    spans: Primitives,
    bvh: Bvh,
    /// The objects that have no finite box. Points and lines are among them, since they have a size in pixels.
    unbounded: Vec<usize>,
    /// The counts of all the objects' triangles.
    pub counts: Stats,
}

/// The triangle that spans the box of a mesh under a map.
fn span(bvh: &Bvh, map: &DAffine3) -> [[f64; 3]; 3] {
    let (centre, half_sides) = bvh.bounds();
    let centre = map.transform_point3(centre);
    let half_sides = map.matrix3.abs() * half_sides;
    let padded = half_sides + 2.0 * PADDING * half_sides.length();
    let low = centre - padded;
    let high = centre + padded;
    [low, high, low.with_y(high.y)].map(|corner| corner.to_array())
}

impl InstanceBvh {
    /// `object` gives the BVH and the pose of each of `count` objects, or none for one that has no bounds.
    pub(crate) fn new<'a>(
        count: usize,
        counts: Stats,
        object: impl Fn(usize) -> Option<(&'a Bvh, DAffine3)> + Sync,
    ) -> Self {
        let corners =
            memory::made(count, |place| object(place).map_or([[f64::NAN; 3]; 3], |(bvh, map)| span(bvh, &map)));
        let faces = (0..count as u32).map(|place| [3 * place, 3 * place + 1, 3 * place + 2]).collect();
        let spans = Primitives::new(corners.as_flattened().into(), faces).expect("each face has its own corners");
        let bvh = Bvh::fit(&spans, Order::quick(&spans), None);
        let unbounded = (0..count).filter(|&place| !spans.is_drawable(place)).take(bvh.skipped()).collect();
        Self { spans, bvh, unbounded, counts }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bvh.bytes() + self.spans.vertices().bytes().0.len() + size_of_val(self.spans.faces())
    }

    /// Whether `hit` is true of any object with bounds that the segment between two points may pass through.
    pub(crate) fn any_along(&self, from: DVec3, to: DVec3, hit: impl FnMut(usize) -> bool) -> bool {
        self.bvh.any_along(from, to, hit)
    }

    /// The objects that a projection may see from a rigid `pose` in the BVH's axes, unless there are more than `most`.
    pub(crate) fn in_frustum(&self, projection: &Projection, pose: &DAffine3, most: usize) -> Option<Vec<usize>> {
        let turned = |plane: DVec4| (pose.matrix3 * plane.truncate(), plane.w);
        let planes: Vec<_> = projection.frustum_planes(MARGIN_PIXELS).map(turned).collect();
        let may_touch = |centre: DVec3, half_sides: DVec3| {
            let from_eye = centre - pose.translation;
            planes.iter().all(|(normal, offset)| normal.dot(from_eye) + normal.abs().dot(half_sides) + offset >= 0.0)
        };
        self.within(may_touch, most)
    }

    /// The objects that may lie in a region, in no order, unless there are more than `most`. `may_touch` is given the
    /// centre and the half sides of boxes.
    pub(crate) fn within(&self, may_touch: impl Fn(DVec3, DVec3) -> bool, most: usize) -> Option<Vec<usize>> {
        let mut found = self.unbounded.clone();
        let has_too_many = self.bvh.any_within(&may_touch, |object| {
            let [low, high, _] = self.spans.triangle(object);
            found.extend(may_touch(low.midpoint(high), (high - low) / 2.0).then_some(object));
            found.len() > most
        });
        (!has_too_many).then_some(found)
    }
}
