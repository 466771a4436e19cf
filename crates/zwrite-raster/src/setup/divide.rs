//! The perspective divide, and the sorting of triangles into trivially accepted, trivially rejected and to be clipped.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, max3, min3};
use zwrite_core::{Point, three};

use crate::screen::batch::Batch;
use crate::screen::frustum::{Frustum, outside};
use crate::screen::window::Window;

/// A vector of triangles after the perspective divide.
#[derive(Clone, Copy)]
pub(crate) struct ScreenTriangles<L: Lanes> {
    /// Each corner's x, in pixels.
    pub x: [L::F; 3],
    /// Each corner's y, in pixels.
    pub y: [L::F; 3],
    /// Each corner's depth key.
    pub key: [L::F; 3],
    /// For each corner, the mask of lanes in which the fast path can take it. Elsewhere its values must not be used.
    pub fast: [u64; 3],
    /// The mask of triangles that may be seen, but must go through the clipper.
    pub needs_clipper: u64,
}

impl<L: Lanes> ScreenTriangles<L> {
    /// Divides the triangles in the mask `present` by w, and tests them against the frustum.
    #[inline(always)]
    pub(crate) fn divide(
        l: L,
        corners: [Point<L::F>; 3],
        present: u64,
        batch: &impl Batch,
        (frustum, window): (&Frustum, &Window),
    ) -> Self {
        let inverse_w = three!(i => l.float(1.0) / corners[i].w);
        let x = three!(i => corners[i].x * inverse_w[i]);
        let y = three!(i => corners[i].y * inverse_w[i]);
        let key = three!(i => corners[i].k * inverse_w[i]);
        let w = three!(i => corners[i].w);

        let mut fast = [present; 3];
        let mut needs_clipper = 0;
        if !batch.is_reliable() {
            fast = [0; 3];
            needs_clipper = present;
        } else if !batch.is_well_inside() {
            let least_w = batch.min_fast_w();
            let least = [min3(x), min3(y), min3(key)];
            let most = [max3(x), max3(y), max3(key)];
            let accepted = frustum.accepts::<L>(least, most) & min3(w).simd_ge(least_w);
            // Corners are tested one by one only if some triangle has failed as a whole.
            if present & !accepted.to_bitmask() != 0 {
                let points = three!(i => [x[i], y[i], key[i]]);
                let corner_accepted = three!(i => frustum.accepts::<L>(points[i], points[i]) & w[i].simd_ge(least_w));
                fast = three!(i => present & corner_accepted[i].to_bitmask());
                let all_fast = fast[0] & fast[1] & fast[2];
                let rejected = outside(l, &corners, frustum, window).to_bitmask();
                needs_clipper = present & !(all_fast | rejected);
            }
        }
        Self { x, y, key, fast, needs_clipper }
    }
}
