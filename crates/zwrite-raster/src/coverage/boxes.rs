//! The bounding boxes of a vector of triangles, in samples.

use zwrite_core::simd::Lanes;

/// For each lane's triangle, the samples of the window that are inside its bounding box.
#[derive(Clone, Copy)]
pub(crate) struct SampleBoxes<L: Lanes> {
    /// The column and row, in the image, of the box's *first sample*, which is its top-left one.
    pub first: [L::F; 2],
    /// The box's number of columns and of rows.
    pub size: [L::I; 2],
    /// The first sample's place in the tile.
    pub start: L::I,
}

impl<L: Lanes> SampleBoxes<L> {
    /// The place of the first sample of the box in `lane`.
    #[inline(always)]
    pub(super) fn start_of(&self, lane: usize) -> usize {
        debug_assert!(self.start[lane] >= 0);
        // Going through `u32` saves extending the sign.
        self.start[lane] as u32 as usize
    }
}

/// Returns `lane`, which must be below the number of lanes, in a form that needs no bounds check when it indexes a
/// vector.
#[inline(always)]
pub(crate) fn in_range<L: Lanes>(lane: usize) -> usize {
    debug_assert!(lane < L::N);
    lane % L::N
}
