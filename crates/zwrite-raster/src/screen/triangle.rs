//! One triangle, ready to be covered.

use super::depth_plane::DepthPlane;
use super::fragment::{Origin, PrimitiveId};
use super::window::Window;

/// A triangle is a sliver if it is nowhere wider than about this, in 1/256 pixel.
const SLIVER: i64 = 3 * 256;

/// A triangle that has been clipped, snapped and given its plane.
#[derive(Clone, Copy, Debug)]
pub struct LargeTriangle {
    /// In 1/256 pixel.
    pub corners: [[i32; 2]; 3],
    /// Its keys.
    pub plane: DepthPlane<f32>,
    /// Where it comes from.
    pub source: PrimitiveId,
}

impl LargeTriangle {
    #[inline(always)]
    pub(crate) fn origin(&self, window: &Window) -> Origin {
        Origin::new(self.source, self.plane.slope, window.grazing_scale)
    }

    /// Whether it is so thin that it neither hides whole blocks nor is often found hidden in them.
    #[inline(always)]
    pub(crate) fn is_sliver(&self) -> bool {
        let [a, b, c] = self.corners;
        let length = (0..2).map(|axis| a[axis].max(b[axis]).max(c[axis]) - a[axis].min(b[axis]).min(c[axis]));
        area(self.corners).abs() < i64::from(length.fold(0, i32::max)) * SLIVER
    }
}

/// Twice the area, positive for a clockwise triangle.
#[inline(always)]
pub(crate) fn area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1]) - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}
