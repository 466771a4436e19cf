//! What set-up asks about the triangles that it is given, wherever they come from.

use zwrite_core::simd::Lanes;
use zwrite_core::{ExactTriangle, Point};

use super::frustum::LEAST_W;
use crate::bvh::WIDTH;

/// As many triangles as a packet holds.
pub(crate) trait Batch {
    /// The corners of the vector of them that starts at `first`.
    fn corners<L: Lanes>(&self, l: L, first: usize) -> [Point<L::F>; 3];
    /// Their rows in their mesh.
    fn triangles(&self) -> &[i32; WIDTH];
    /// The instance or draw that they belong to.
    fn owner(&self) -> u32;
    /// Whether front faces go round clockwise.
    #[inline(always)]
    fn mirrors(&self) -> bool {
        false
    }
    /// Of those that `lanes` has bits for, the ones to leave out when `back` says which show their back.
    fn culled(&self, lanes: u64, back: u64) -> u64;
    /// Whether the corners in `f32` can be used at all.
    #[inline(always)]
    fn is_reliable(&self) -> bool {
        true
    }
    /// The least w at which a corner in `f32` can be used.
    #[inline(always)]
    fn least_fast_w(&self) -> f32 {
        LEAST_W
    }
    /// Whether every corner is known to be one that the fast path can take.
    #[inline(always)]
    fn is_well_inside(&self) -> bool {
        false
    }
    /// One of the triangles in full precision.
    fn exact(&self, index: usize) -> ExactTriangle;
}
