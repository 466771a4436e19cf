//! One triangle after set-up, in the form that the scanline routine covers.

use zwrite_core::three;

use super::depth_plane::DepthPlane;
use super::fragment::{FragmentSource, PrimitiveId};
use super::snap::{ONE_PIXEL, SUBPIXELS};
use super::window::Window;

/// A triangle is a sliver if it is nowhere thicker than about this, in 1/256 pixel. The limit is empirical, and
/// affects only speed.
const SLIVER_THICKNESS: i64 = 3 * ONE_PIXEL as i64;

/// A triangle of any size that has been clipped, snapped and given its depth plane.
#[derive(Clone, Copy, Debug)]
pub struct LargeTriangle {
    /// The corners' x and y in 1/256 pixel, in either winding. The clipper keeps them within ±2²⁴.
    pub corners: [[i32; 2]; 3],
    /// The depth plane, which gives each fragment its key.
    pub plane: DepthPlane<f32>,
    /// The primitive that the triangle is, or is a clipped part of.
    pub source: PrimitiveId,
}

impl LargeTriangle {
    /// What the depth test needs to know of the triangle, for each of its fragments in `window`.
    #[inline(always)]
    pub(crate) fn origin(&self, window: &Window) -> FragmentSource {
        FragmentSource::new(self.source, self.plane.slope, window.grazing_scale)
    }

    /// The triangle moved so that the samples at `offset` from the pixels' centres have whole coordinates.
    #[inline(always)]
    pub(crate) fn seen_from(&self, offset: [f32; 2]) -> Self {
        let [right, down] = [(offset[0] * SUBPIXELS) as i32, (offset[1] * SUBPIXELS) as i32];
        let origin = [self.plane.origin[0] - offset[0], self.plane.origin[1] - offset[1]];
        Self {
            corners: three!(i => [self.corners[i][0] - right, self.corners[i][1] - down]),
            plane: DepthPlane { origin, ..self.plane },
            source: self.source,
        }
    }

    /// Whether the triangle is too thin to repay Hi-Z: it neither hides whole blocks nor is often found hidden in them.
    #[inline(always)]
    pub(crate) fn is_sliver(&self) -> bool {
        let [a, b, c] = self.corners;
        let extent = |axis: usize| a[axis].max(b[axis]).max(c[axis]) - a[axis].min(b[axis]).min(c[axis]);
        let length = extent(0).max(extent(1));
        // Twice the area is the length times the thickness.
        doubled_area(self.corners).abs() < i64::from(length) * SLIVER_THICKNESS
    }
}

/// Twice the signed area of a snapped triangle, which is positive if it goes round clockwise on the image.
#[inline(always)]
pub(crate) fn doubled_area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1]) - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_is_signed_and_exact_across_the_guard_band() {
        let far = 1 << 24;
        assert_eq!(doubled_area([[-far, -far], [far, -far], [-far, far]]), 1 << 50);
        assert_eq!(doubled_area([[-far, -far], [-far, far], [far, -far]]), -1 << 50);
    }

    #[test]
    fn a_sliver_is_under_three_pixels_thick() {
        let is_sliver = |thickness| {
            let corners = [[0, 0], [100 * ONE_PIXEL, 0], [50 * ONE_PIXEL, thickness]];
            LargeTriangle { corners, plane: DepthPlane::default(), source: PrimitiveId::default() }.is_sliver()
        };
        assert!(is_sliver(3 * ONE_PIXEL - 1));
        assert!(!is_sliver(3 * ONE_PIXEL));
    }
}
