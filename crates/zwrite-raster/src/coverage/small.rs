//! Triangles of a few pixels stay one to a lane: all are tested at once against each sample of their boxes.

use fearless_simd::prelude::*;

use super::{Boxes, Edges};
use crate::lanes::{Bits, Lanes};
use crate::plane::Plane;
use crate::three;
use crate::tile::STRIDE;

/// The most columns and rows in a small box.
pub(crate) const SMALL: usize = 4;

/// Covers the triangles in `lanes`, and calls `take` with the lane, place and key of each fragment.
#[inline(always)]
pub(crate) fn small<L: Lanes>(
    l: L,
    lanes: u64,
    boxes: &Boxes<L>,
    edges: &Edges<L>,
    plane: &Plane<L::F>,
    take: impl FnMut(usize, usize, f32),
) {
    let side = boxes.size[0].max(boxes.size[1]);
    if side.simd_gt(1).to_bitmask() & lanes == 0 {
        grid::<L, 1>(l, lanes, boxes, edges, plane, take);
    } else if side.simd_gt(2).to_bitmask() & lanes == 0 {
        grid::<L, 2>(l, lanes, boxes, edges, plane, take);
    } else {
        grid::<L, SMALL>(l, lanes, boxes, edges, plane, take);
    }
}

/// Covers boxes of up to `SIDE` columns and rows.
#[inline(always)]
fn grid<L: Lanes, const SIDE: usize>(
    l: L,
    lanes: u64,
    boxes: &Boxes<L>,
    edges: &Edges<L>,
    plane: &Plane<L::F>,
    mut take: impl FnMut(usize, usize, f32),
) {
    let (mut columns, mut in_columns) = ([l.float(0.0); SIDE], 0);
    for x in 0..SIDE {
        columns[x] = plane.column::<L>(boxes.first[0] + x as f32);
        in_columns |= (boxes.size[0].simd_gt(x as i32).to_bitmask() & lanes) << (x * L::N);
    }

    // Up to 64 candidates are stored, with a bit for each that is covered. Then a scalar loop takes just those.
    let rows_at_once = (64 / (SIDE * L::N)).min(SIDE);
    let mut row_edges = edges.value;
    for top in (0..SIDE).step_by(rows_at_once) {
        let (mut keys, mut places, mut covered) = ([0.0; 64], [0; 64], 0);
        for y in top..top + rows_at_once {
            let row = plane.row::<L>(boxes.first[1] + y as f32);
            let past_box = boxes.size[1] - (y as i32 + 1);
            let (mut values, mut outside) = (row_edges, 0);
            let first = (y - top) * SIDE * L::N;
            for x in 0..SIDE {
                let at = first + x * L::N;
                outside |= (values[0] | values[1] | values[2] | past_box).simd_lt(0).to_bitmask() << (x * L::N);
                plane.keys::<L>(row, columns[x]).store_slice(&mut keys[at..at + L::N]);
                (boxes.start + (y * STRIDE + x) as i32).store_slice(&mut places[at..at + L::N]);
                values = three!(i => values[i] + edges.across[i]);
            }
            covered |= (in_columns & !outside) << first;
            row_edges = three!(i => row_edges[i] + edges.down[i]);
        }
        for i in Bits(covered) {
            take(i % L::N, places[i % 64] as u32 as usize, keys[i % 64]);
        }
        if boxes.size[1].simd_gt((top + rows_at_once) as i32).to_bitmask() & lanes == 0 {
            break;
        }
    }
}
