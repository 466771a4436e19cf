//! A triangle that is a vector or two wide: every sample of its box is tested, with no branch on the result.

use fearless_simd::prelude::*;

use super::edges::{ACROSS, DOWN, signs};
use super::{Boxes, Edges, Sink};
use crate::fragment::Source;
use crate::lanes::{Lanes, park};
use crate::plane::Plane;
use crate::three;
use crate::tiling::STRIDE;

/// The most columns in a narrow box.
pub(crate) const NARROW: usize = 16;

/// Covers the triangle in `lane`.
#[inline(always)]
pub(crate) fn narrow<L: Lanes>(
    l: L,
    lane: usize,
    boxes: &Boxes<L>,
    edges: &Edges<L>,
    plane: &Plane<L::F>,
    sink: &mut impl Sink,
    source: Source,
) {
    let (mut left, mut x) = (0, l.ramp());
    loop {
        park(edges);
        let (own, edges) = (plane.lane::<L>(lane), edges.lane(l, lane));
        let plane = own.splat(l);
        let column = plane.column(x.to_float::<L::F>() + boxes.first[0][lane]);
        let (mut values, mut down) = (edges.at(l, x * ACROSS), edges.change(l, l.int(DOWN)));
        // Lanes past the box are made to stay outside the first edge.
        let in_box = x.simd_lt(boxes.size[0][lane]).to_vector();
        (values[0], down[0]) = (values[0] | !in_box, down[0] & in_box);
        let (mut y, mut place) = (boxes.first[1][lane], (boxes.start[lane] + left) as u32 as usize);
        for _ in 0..boxes.size[1][lane] {
            sink.run(l, place, plane.keys::<L>(l.float(own.row(y)), column), signs::<L>(values).simd_gt(-1), source);
            values = three!(i => values[i] + down[i]);
            (y, place) = (y + 1.0, place + STRIDE);
        }
        (left, x) = (left + L::N as i32, x + L::N as i32);
        if left >= boxes.size[0][lane] {
            return;
        }
    }
}
