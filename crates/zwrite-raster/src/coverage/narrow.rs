//! A triangle that is a vector or two wide: every sample of its box is tested, with no branch on the result.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, park};
use zwrite_core::three;

use super::edges::{ACROSS, DOWN, Edges, signs};
use super::{Boxes, Sink};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::Origin;
use crate::screen::tie_margin::tie_margin;
use crate::screen::tiling::STRIDE;

/// The most columns in a narrow box.
pub(crate) const NARROW: usize = 16;

/// 0, 1, 2, … for every row that a box can have. Loading a vector of these is quicker than making one.
static COUNTS: [f32; 128] = {
    let (mut counts, mut i) = ([0.0; 128], 0);
    while i < counts.len() {
        (counts[i], i) = (i as f32, i + 1);
    }
    counts
};

/// Covers the triangle in `lane`.
#[inline(always)]
pub(crate) fn narrow<L: Lanes>(
    l: L,
    lane: usize,
    boxes: &Boxes<L>,
    edges: &Edges<L>,
    plane: &DepthPlane<L::F>,
    sink: &mut impl Sink,
    origin: Origin,
) {
    if each_row::<L, true>(l, lane, boxes, edges, plane, sink, origin) != 0 {
        std::hint::cold_path();
        l.apart(
            #[inline(always)]
            move || each_row::<L, false>(l, lane, boxes, edges, plane, sink, origin),
        );
    }
}

/// Gives the sink each row of the box. A `FIRST_TRY` may leave samples in doubt, and then the result is not zero.
#[inline(always)]
fn each_row<L: Lanes, const FIRST_TRY: bool>(
    l: L,
    lane: usize,
    boxes: &Boxes<L>,
    edges: &Edges<L>,
    plane: &DepthPlane<L::F>,
    sink: &mut impl Sink,
    origin: Origin,
) -> u64 {
    let mut in_doubt = 0;
    let (width, height, mut left) = (boxes.size[0][lane] as usize, boxes.size[1][lane] as usize, 0);
    loop {
        park(edges);
        let (own, edges, x) = (plane.lane::<L>(lane), edges.lane(l, lane), l.ramp() + left as i32);
        let column = own.splat(l).column(l.floats(&COUNTS, left) + boxes.first[0][lane]);
        let (mut values, mut down) = (edges.at(l, x * ACROSS), edges.change(l, l.int(DOWN)));
        // Lanes past the box are made to stay outside the first edge.
        let in_box = x.simd_lt(width as i32).to_vector();
        (values[0], down[0]) = (values[0] | !in_box, down[0] & in_box);

        let margin = tie_margin(l, [l.float(own.least), l.float(own.most)], origin.grazing_key);
        let (mut place, mut top) = (boxes.start[lane] as u32 as usize + left, 0);
        loop {
            // The rows' parts of the keys are found ahead, so that no row waits for its own.
            let y = f32x16::from_slice(l, &COUNTS[top..][..16]) + boxes.first[1][lane];
            let rows = plane.lane::<L>(lane).splat_as::<L, f32x16<L>>(l).row(y).to_array();
            for &row in &rows[..(height - top).min(16)] {
                let keys = own.splat(l).keys::<L>(l.float(row), column);
                let covered = signs::<L>(values).simd_gt(-1);
                if FIRST_TRY {
                    in_doubt |= sink.try_run(l, place, keys, covered, origin, margin);
                } else {
                    sink.run(l, place, keys, covered, origin);
                }
                (values, place) = (three!(i => values[i] + down[i]), place + STRIDE);
            }
            top += 16;
            if top >= height {
                break;
            }
            park(plane);
        }
        left += L::N;
        if left >= width {
            return in_doubt;
        }
    }
}
