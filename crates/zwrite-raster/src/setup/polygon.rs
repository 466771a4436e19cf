//! The convex polygon that is left of one triangle after clipping and snapping, and its triangulation as a fan.

use zwrite_core::simd::Lanes;

use crate::coverage::Sink;
use crate::screen::batch::Batch;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::PrimitiveId;
use crate::screen::triangle::{LargeTriangle, doubled_area};
use crate::screen::window::Window;

/// The most corners of a polygon. Each of the six clipping planes adds at most one to a triangle's three, and the rest
/// is room for polygons that rounding has made slightly concave.
pub(crate) const MAX_CORNERS: usize = 16;

/// A convex polygon on the image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Polygon {
    /// The corners' x and y in 1/256 pixel, of which the first `count` are in use.
    pub corners: [[i32; 2]; MAX_CORNERS],
    /// The number of corners, which is at least three.
    pub count: usize,
    /// The depth plane of the triangle that the polygon is a part of.
    pub plane: DepthPlane<f32>,
    /// Whether `corners` have the opposite winding to the triangle's.
    pub reversed: bool,
}

impl Polygon {
    /// The polygon of a snapped triangle that needed no clipping.
    #[inline(always)]
    pub(crate) fn triangle(triangle: [[i32; 2]; 3], plane: DepthPlane<f32>) -> Self {
        let mut corners = [[0; 2]; MAX_CORNERS];
        corners[..3].copy_from_slice(&triangle);
        Self { corners, count: 3, plane, reversed: false }
    }

    /// The fan of triangles, round the first corner, that fills the polygon.
    #[inline(always)]
    pub(crate) fn fan(&self) -> impl Iterator<Item = [[i32; 2]; 3]> {
        debug_assert!(self.count >= 3);
        self.corners[1..self.count].windows(2).map(|pair| [self.corners[0], pair[0], pair[1]])
    }

    /// Gives the sink the polygon's fan as the batch's triangle `index`, unless it has no area or its face is culled.
    #[inline(always)]
    pub(crate) fn draw<L: Lanes>(&self, l: L, index: usize, batch: &impl Batch, window: &Window, sink: &mut impl Sink) {
        let winding = self.fan().map(doubled_area).sum::<i64>().signum();
        if winding == 0 {
            return;
        }
        let is_back = (winding > 0) ^ self.reversed ^ batch.mirrors();
        let culled = batch.culled(1 << index, u64::from(is_back) << index);
        if culled >> index & 1 != 0 {
            return;
        }
        let source = PrimitiveId::new(batch.owner(), batch.triangles()[index], is_back);
        // Snapping can fold a sliver of the fan over. The rest of the fan covers that sliver already.
        for corners in self.fan().filter(|&corners| doubled_area(corners).signum() == winding) {
            sink.triangle(l, LargeTriangle { corners, plane: self.plane, source }, window);
        }
    }
}
