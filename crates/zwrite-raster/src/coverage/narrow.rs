//! A triangle that is a vector or two wide: every sample of its box is tested, with no branch on the result.

use fearless_simd::prelude::*;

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
    let mut left = 0;
    loop {
        let (plane, x) = (plane.lane::<L>(lane).splat(l), l.ramp() + left);
        let column = plane.column(x.to_float::<L::F>() + boxes.first[0][lane]);
        let past_box = l.int(boxes.size[0][lane] - 1) - x;
        let mut values = three!(i => x * edges.across[i][lane] + edges.value[i][lane]);
        let (mut y, mut place) = (l.float(boxes.first[1][lane]), (boxes.start[lane] + left) as u32 as usize);
        let down = three!(i => l.int(edges.down[i][lane]));
        for _ in 0..boxes.size[1][lane] {
            let covered = (values[0] | values[1] | values[2] | past_box).simd_gt(-1);
            sink.run(l, place, plane.keys::<L>(plane.row(y), column), covered, source);
            values = three!(i => values[i] + down[i]);
            (y, place) = (y + 1.0, place + STRIDE);
        }
        left += L::N as i32;
        if left >= boxes.size[0][lane] {
            return;
        }
        park(edges);
    }
}
