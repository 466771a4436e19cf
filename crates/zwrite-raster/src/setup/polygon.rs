//! What is left of one triangle after clipping and snapping.

use zwrite_core::simd::Lanes;

use crate::coverage::Sink;
use crate::screen::batch::Batch;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::PrimitiveId;
use crate::screen::triangle::{LargeTriangle, area};
use crate::screen::window::Window;

/// Each of the seven clipping planes adds at most one corner, and there is room to spare for rounding.
pub(crate) const MAX_CORNERS: usize = 16;

/// A convex polygon on the image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Polygon {
    /// In 1/256 pixel.
    pub corners: [[i32; 2]; MAX_CORNERS],
    pub count: usize,
    pub plane: DepthPlane<f32>,
    /// Whether `corners` go round the other way than the triangle's did.
    pub reversed: bool,
}

impl Polygon {
    #[inline(always)]
    pub(crate) fn triangle(triangle: [[i32; 2]; 3], plane: DepthPlane<f32>) -> Self {
        let mut corners = [[0; 2]; MAX_CORNERS];
        corners[..3].copy_from_slice(&triangle);
        Self { corners, count: 3, plane, reversed: false }
    }

    /// The triangles that fill it.
    #[inline(always)]
    pub(crate) fn fan(&self) -> impl Iterator<Item = [[i32; 2]; 3]> {
        self.corners[1..self.count].windows(2).map(|pair| [self.corners[0], pair[0], pair[1]])
    }

    /// Draws it as what has come of a batch's triangle `index`, unless that is culled.
    #[inline(always)]
    pub(crate) fn draw<L: Lanes>(&self, l: L, index: usize, batch: &impl Batch, window: &Window, sink: &mut impl Sink) {
        let turn = self.fan().map(area).sum::<i64>().signum();
        let back = (turn > 0) ^ self.reversed ^ batch.mirrors();
        if turn == 0 || batch.culled(1 << index, u64::from(back) << index) >> index & 1 != 0 {
            return;
        }
        let source = PrimitiveId::new(batch.owner(), batch.triangles()[index], back);
        // Snapping can fold a sliver of the fan over, and the rest covers that already.
        for corners in self.fan().filter(|&corners| area(corners).signum() == turn) {
            sink.triangle(l, LargeTriangle { corners, plane: self.plane, source }, window);
        }
    }
}
