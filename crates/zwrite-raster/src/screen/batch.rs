//! The input of triangle set-up: a batch of projected triangles, whether from a BVH leaf or from an ordered draw.

use zwrite_core::simd::Lanes;
use zwrite_core::{ExactTriangle, Point};

use super::frustum::LEAST_W;
use crate::bvh::WIDTH;

/// Up to [`WIDTH`] triangles of one instance or draw. In a mask of a batch's triangles, bit `i` stands for triangle
/// `i`.
pub(crate) trait Batch {
    /// The homogeneous corners of the vector of triangles that starts at triangle `first` of the batch.
    fn corners<L: Lanes>(&self, l: L, first: usize) -> [Point<L::F>; 3];

    /// Each triangle's index in its mesh.
    fn triangles(&self) -> &[i32; WIDTH];

    /// The index of the instance or draw that the triangles belong to.
    fn owner(&self) -> u32;

    /// Whether the transform is a reflection, so that front faces go round clockwise on the image.
    #[inline(always)]
    fn mirrors(&self) -> bool {
        false
    }

    /// The mask of triangles to cull, given the mask `back` of back faces. Only the bits in `lanes` need be right.
    fn culled(&self, lanes: u64, back: u64) -> u64;

    /// Whether the corners in `f32` can be used at all. They cannot if the transform overflows `f32`.
    #[inline(always)]
    fn is_reliable(&self) -> bool {
        true
    }

    /// The least w at which a corner in `f32` is accurate enough to be used.
    #[inline(always)]
    fn min_fast_w(&self) -> f32 {
        LEAST_W
    }

    /// Whether every corner is already known to suit the fast path, so that set-up can skip the frustum test.
    #[inline(always)]
    fn is_well_inside(&self) -> bool {
        false
    }

    /// Triangle `index` of the batch, projected again in `f64` for the clipper.
    fn exact(&self, index: usize) -> ExactTriangle;
}
