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
    /// The furthest that a sample lies from its pixel along x or y, which is 0 without a warp.
    pub reach: f32,
    /// The view's [`grazing_scale`](super::tie_margin::KeyResolution::grazing_scale), or 0 if ties are not settled.
    pub grazing_scale: f32,
}

impl<'a> Window<'a> {
    /// The window of the pixels in `rect`, in which ties are not settled.
    pub(crate) fn new(rect: Rect, warp: Option<&'a Warp>) -> Self {
        let first = [rect.x as f32, rect.y as f32];
        let last = [first[0] + rect.width as f32 - 1.0, first[1] + rect.height as f32 - 1.0];
        Self { first, last, warp, reach: warp.map_or(0.0, Warp::reach), grazing_scale: 0.0 }
    }
}
