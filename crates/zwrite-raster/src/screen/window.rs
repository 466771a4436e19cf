//! The samples that are drawn, in the form that the kernels compare against.

use super::tiling::Rect;
use super::warp::Warp;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Window<'a> {
    /// The first and last sample along x and y.
    pub first: [f32; 2],
    pub last: [f32; 2],
    pub warp: Option<&'a Warp>,
    /// The warp's reach, or 0.
    pub reach: f32,
    /// That of the view's [`Resolution`](crate::ties::Resolution), or 0 if ties are not settled.
    pub grazing_scale: f32,
}

impl<'a> Window<'a> {
    pub(crate) fn new(rect: Rect, warp: Option<&'a Warp>) -> Self {
        let first = [rect.x as f32, rect.y as f32];
        let last = [first[0] + rect.width as f32 - 1.0, first[1] + rect.height as f32 - 1.0];
        Self { first, last, warp, reach: warp.map_or(0.0, Warp::reach), grazing_scale: 0.0 }
    }
}
