//! The perspective division, and which triangles `f32` can be trusted with after it.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, max3, min3};
use zwrite_core::{Point, three};

use crate::screen::batch::Batch;
use crate::screen::frustum::{Frustum, outside};
use crate::screen::window::Window;

/// A vector of triangles on the image, by corner.
#[derive(Clone, Copy)]
pub(crate) struct Divided<L: Lanes> {
    pub x: [L::F; 3],
    pub y: [L::F; 3],
    pub key: [L::F; 3],
    /// For each corner, the lanes in which the fast path can take it.
    pub fast: [u64; 3],
    /// The triangles that have any other corner, and may be seen.
    pub careful: u64,
}

impl<L: Lanes> Divided<L> {
    /// Divides the triangles in the lanes that `present` has bits for.
    #[inline(always)]
    pub(crate) fn new(
        l: L,
        corners: [Point<L::F>; 3],
        present: u64,
        batch: &impl Batch,
        (frustum, window): (&Frustum, &Window),
    ) -> Self {
        let scale = three!(i => l.float(1.0) / corners[i].w);
        let (x, y) = (three!(i => corners[i].x * scale[i]), three!(i => corners[i].y * scale[i]));
        let (key, w) = (three!(i => corners[i].k * scale[i]), three!(i => corners[i].w));
        let (mut fast, mut careful) = ([present; 3], 0);
        if !batch.is_reliable() {
            (fast, careful) = ([0; 3], present);
        } else if !batch.is_well_inside() {
            let least_w = batch.least_fast_w();
            let held = frustum.holds::<L>([min3(x), min3(y), min3(key)], [max3(x), max3(y), max3(key)])
                & min3(w).simd_ge(least_w);
            if present & !held.to_bitmask() != 0 {
                let points = three!(i => [x[i], y[i], key[i]]);
                let held = three!(i => frustum.holds::<L>(points[i], points[i]) & w[i].simd_ge(least_w));
                fast = three!(i => present & held[i].to_bitmask());
                careful = present & !(fast[0] & fast[1] & fast[2] | outside(l, &corners, frustum, window).to_bitmask());
            }
        }
        Self { x, y, key, fast, careful }
    }
}
