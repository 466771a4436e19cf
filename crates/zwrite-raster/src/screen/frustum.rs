//! What is drawn of an image, and tests for the triangles that are wholly inside or outside it.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::{Point, Projection};

use super::window::Window;

/// The least w that the fast path divides by.
pub(crate) const LEAST_W: f32 = 1e-30;

/// What is drawn of a whole image.
#[derive(Clone, Copy, Debug)]
pub struct Frustum {
    pub size: [f32; 2],
    /// The least and the greatest key: triangles are clipped to these.
    pub keys: [f32; 2],
    /// The pixels within which `f32` places a vertex well enough: the image, and as much again all round.
    band: [[f32; 2]; 2],
    /// How far that reaches past the image.
    pub margin: f32,
}

impl Frustum {
    /// `focal` is the focal length in pixels, or 0 if it is not known.
    pub fn new(size: [usize; 2], keys: [f32; 2], focal: f32) -> Self {
        let size = size.map(|side| side as f32);
        let margin = size[0].max(size[1]).max(focal.min(1024.0));
        Self { size, keys, margin, band: [[-margin; 2], size.map(|side| side + margin)] }
    }

    pub fn of(projection: &Projection) -> Self {
        let focal = if projection.orthographic { 0.0 } else { projection.focal() as f32 };
        Self::new(projection.size, [f32::NEG_INFINITY, projection.key(projection.near as f32)], focal)
    }

    /// Whether the fast path can take points whose values lie between `least` and `most`: x, y and key. Their w
    /// must also be large enough.
    #[inline(always)]
    pub(crate) fn holds<L: Lanes>(&self, least: [L::F; 3], most: [L::F; 3]) -> L::M {
        let across = least[0].simd_ge(self.band[0][0]) & most[0].simd_le(self.band[1][0]);
        let down = least[1].simd_ge(self.band[0][1]) & most[1].simd_le(self.band[1][1]);
        across & down & least[2].simd_ge(self.keys[0]) & most[2].simd_le(self.keys[1])
    }
}

/// The triangles that the line along one of their edges keeps more than a pixel from the window.
#[inline(always)]
pub(crate) fn passes_by<L: Lanes>(l: L, x: [L::F; 3], y: [L::F; 3], window: &Window) -> L::M {
    let centre = [0, 1].map(|axis| window.first[axis].midpoint(window.last[axis]));
    let half = [0, 1].map(|axis| window.last[axis] - centre[axis] + window.reach + 1.0);
    let mut apart = L::M::splat(l, false);
    for i in 0..3 {
        let (next, other) = ((i + 1) % 3, (i + 2) % 3);
        let (dx, dy) = (x[next] - x[i], y[next] - y[i]);
        // Across this edge, the triangle reaches from 0 to `tip`.
        let tip = dx * (y[other] - y[i]) - dy * (x[other] - x[i]);
        let middle = dy * (x[i] - centre[0]) - dx * (y[i] - centre[1]);
        let reach = dx.abs() * half[1] + dy.abs() * half[0];
        apart |= (middle - reach).simd_gt(tip.max(0.0)) | (middle + reach).simd_lt(tip.min(0.0));
    }
    apart
}

/// The triangles that lie wholly beyond one side of the window, or behind the near plane. This needs no division, so it
/// holds for corners behind the eye.
#[inline(always)]
pub(crate) fn outside<L: Lanes>(l: L, corners: &[Point<L::F>; 3], frustum: &Frustum, window: &Window) -> L::M {
    let mut beyond = [L::M::splat(l, true); 5];
    for corner in corners {
        // A pixel for snapping, and plenty for the rounding of x, y and w.
        let doubt = corner.w.abs() * (1.0 + window.reach) + (corner.x.abs() + corner.y.abs()) * (1.0 / 256.0);
        for (axis, value) in [corner.x, corner.y].into_iter().enumerate() {
            beyond[2 * axis] &= (value + doubt).simd_lt(corner.w * window.first[axis]);
            beyond[2 * axis + 1] &= (value - doubt).simd_gt(corner.w * window.last[axis]);
        }
        beyond[4] &= (corner.w + (corner.x.abs() + corner.y.abs()) * (1.0 / 256.0 / frustum.band[1][0])).simd_lt(0.0);
    }
    beyond[0] | beyond[1] | beyond[2] | beyond[3] | beyond[4]
}
