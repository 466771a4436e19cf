//! Triangles of a few pixels stay one to a lane: all are tested at once against each sample of their boxes.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_core::three;

use super::Boxes;
use super::edges::{ACROSS, DOWN, Edges, signs};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::tiling::STRIDE;

/// The most columns and rows in a small box.
pub(crate) const SMALL: usize = 4;

/// Covers the triangles in `lanes`, and calls `take` with the lane, place and key of each fragment.
#[inline(always)]
pub(crate) fn small<L: Lanes>(
    l: L,
    lanes: u64,
    boxes: &Boxes<L>,
    edges: &Edges<L>,
    plane: &DepthPlane<L::F>,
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
    plane: &DepthPlane<L::F>,
    mut take: impl FnMut(usize, usize, f32),
) {
    // A key is the sum of a row's part and a column's. Few candidates are covered, so only those few are summed.
    let (mut columns, mut rows, mut in_columns) = ([l.float(0.0); SIDE], [l.float(0.0); SIDE], 0);
    for i in 0..SIDE {
        (columns[i], rows[i]) = (plane.column(boxes.first[0] + i as f32), plane.row(boxes.first[1] + i as f32));
        in_columns |= (boxes.size[0].simd_gt(i as i32).to_bitmask() & lanes) << (i * L::N);
    }

    // Up to 64 candidates are tested, with a bit for each that is covered. Then a scalar loop takes just those.
    let rows_at_once = (64 / (SIDE * L::N)).min(SIDE);
    let (mut row_edges, across, down) = (edges.value, edges.change(l, l.int(ACROSS)), edges.change(l, l.int(DOWN)));
    for top in (0..SIDE).step_by(rows_at_once) {
        let mut covered = 0;
        for y in top..top + rows_at_once {
            let past_box = boxes.size[1] - (y as i32 + 1);
            let (mut values, mut outside) = (row_edges, 0);
            for x in 0..SIDE {
                outside |= (signs::<L>(values) | past_box).simd_lt(0).to_bitmask() << (x * L::N);
                values = three!(i => values[i] + across[i]);
            }
            covered |= (in_columns & !outside) << ((y - top) * SIDE * L::N);
            row_edges = three!(i => row_edges[i] + down[i]);
        }
        for i in Bits(covered) {
            let (lane, x, y) = (i % L::N, i / L::N % SIDE, (top + i / L::N / SIDE) % SIDE);
            let key = plane.key_of_lane::<L>(lane, rows[y][lane] + columns[x][lane]);
            take(lane, boxes.start[lane] as u32 as usize + y * STRIDE + x, key);
        }
        if boxes.size[1].simd_gt((top + rows_at_once) as i32).to_bitmask() & lanes == 0 {
            break;
        }
    }
}
