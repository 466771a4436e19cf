//! The scissor rectangle of one tile, in the form that the kernels compare against.

use super::tiling::Rect;
use super::warp::Warp;

/// The samples of a tile that are being drawn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window<'a> {
    /// The column and row of the top-left pixel, in the image.
    pub first: [f32; 2],
    /// The column and row of the bottom-right pixel, which is included.
    pub last: [f32; 2],
    /// The samples' positions, if a lens has moved them off the pixel grid.
    pub warp: Option<&'a Warp>,
    /// How far each grid of samples is shifted from the pixels' centres, or from the warp's positions.
    pub offsets: &'a [[f32; 2]],
    /// The greatest of the offsets along x or y.
    pub spread: f32,
    /// The furthest that a sample lies from its pixel along x or y: the spread, and the warp's reach.
    pub reach: f32,
    /// The view's [`grazing_scale`](super::tie_margin::KeyResolution::grazing_scale), or 0 if ties are not settled.
    pub grazing_scale: f32,
}

/// The offsets of the one grid that lies at the pixels' centres.
pub(crate) const CENTRES: &[[f32; 2]] = &[[0.0; 2]];

impl<'a> Window<'a> {
    /// The window of one sample for each pixel in `rect`, in which ties are not settled.
    pub(crate) fn new(rect: Rect, warp: Option<&'a Warp>) -> Self {
        let first = [rect.x as f32, rect.y as f32];
        let last = [first[0] + rect.width as f32 - 1.0, first[1] + rect.height as f32 - 1.0];
        let reach = warp.map_or(0.0, Warp::reach);
        Self { first, last, warp, offsets: CENTRES, spread: 0.0, reach, grazing_scale: 0.0 }
    }

    /// The window with a grid of samples at each of `offsets`.
    pub(crate) fn with_grids(self, offsets: &'a [[f32; 2]]) -> Self {
        let spread = offsets.as_flattened().iter().fold(0.0, |most: f32, offset| most.max(offset.abs()));
        debug_assert!(spread <= 0.5 && (spread > 0.0 || offsets.len() == 1));
        Self { offsets, spread, reach: self.warp_reach() + spread, ..self }
    }

    /// The furthest that the warp has moved a sample along x or y, which is 0 without one.
    #[inline(always)]
    pub(crate) fn warp_reach(&self) -> f32 {
        self.warp.map_or(0.0, Warp::reach)
    }
}
