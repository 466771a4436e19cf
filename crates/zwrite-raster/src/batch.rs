//! What set-up asks about a vector of triangles, wherever they come from.

use crate::projection::Point;

/// All but their corners.
pub(crate) trait Batch {
    /// The lanes' triangle numbers.
    fn triangles(&self) -> &[i32];
    /// The instance or draw that they belong to.
    fn owner(&self) -> u32;
    /// Whether front faces go round clockwise.
    #[inline(always)]
    fn mirrors(&self) -> bool {
        false
    }
    /// Of the lanes in `lanes`, those to leave out when `back` says which show their back.
    fn culled(&self, lanes: u64, back: u64) -> u64;
    /// Whether the corners in `f32` can be used at all.
    #[inline(always)]
    fn is_reliable(&self) -> bool {
        true
    }
    /// Whether every corner is known to be one that the fast path can take.
    #[inline(always)]
    fn is_well_inside(&self) -> bool {
        false
    }
    /// One lane's corners in full precision.
    fn exact(&self, lane: usize) -> [Point<f64>; 3];
}
