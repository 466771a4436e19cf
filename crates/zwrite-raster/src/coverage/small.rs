//! Coverage of triangles of a few pixels. They stay one to a lane, and all are tested at once against each sample of
//! their boxes.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_core::three;

use super::boxes::SampleBoxes;
use super::edges::{EdgeFunctions, ONE_DOWN, ONE_RIGHT, combined_sign};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::tiling::STRIDE;

/// The most columns and rows in a small box. One row of 16 such boxes fills a 64-bit mask.
pub(super) const SMALL: usize = 4;

/// Covers the small triangles in the mask `lanes`, and calls `emit` with the lane, place and key of each fragment.
#[inline(always)]
pub(super) fn small<L: Lanes>(
    l: L,
    lanes: u64,
    boxes: &SampleBoxes<L>,
    edges: &EdgeFunctions<L>,
    plane: &DepthPlane<L::F>,
    emit: impl FnMut(usize, usize, f32),
) {
    let side = boxes.size[0].max(boxes.size[1]);
    debug_assert!(side.simd_gt(SMALL as i32).to_bitmask() & lanes == 0);
    if side.simd_gt(1).to_bitmask() & lanes == 0 {
        scan_boxes::<L, 1>(l, lanes, boxes, edges, plane, emit);
    } else if side.simd_gt(2).to_bitmask() & lanes == 0 {
        scan_boxes::<L, 2>(l, lanes, boxes, edges, plane, emit);
    } else {
        scan_boxes::<L, SMALL>(l, lanes, boxes, edges, plane, emit);
    }
}

/// Covers boxes of up to `SIDE` columns and rows.
///
/// Up to 64 samples are tested at a time, into a mask in which bit `(row * SIDE + column) * L::N + lane` stands for
/// that sample of that lane's box. A scalar loop then visits only the covered ones.
#[inline(always)]
fn scan_boxes<L: Lanes, const SIDE: usize>(
    l: L,
    lanes: u64,
    boxes: &SampleBoxes<L>,
    edges: &EdgeFunctions<L>,
    plane: &DepthPlane<L::F>,
    mut emit: impl FnMut(usize, usize, f32),
) {
    // A key is the sum of a row term and a column term. Few samples are covered, so only those few are summed.
    let mut column_terms = [l.float(0.0); SIDE];
    let mut row_terms = [l.float(0.0); SIDE];
    let mut within_width = 0;
    for i in 0..SIDE {
        column_terms[i] = plane.column(boxes.first[0] + i as f32);
        row_terms[i] = plane.row(boxes.first[1] + i as f32);
        within_width |= (boxes.size[0].simd_gt(i as i32).to_bitmask() & lanes) << (i * L::N);
    }

    let rows_at_once = (64 / (SIDE * L::N)).min(SIDE);
    let mut row_start_values = edges.value;
    let column_step = edges.change(l, l.int(ONE_RIGHT));
    let row_step = edges.change(l, l.int(ONE_DOWN));
    for top in (0..SIDE).step_by(rows_at_once) {
        let mut covered = 0;
        for y in top..top + rows_at_once {
            // The number of rows below this one acts as a fourth edge function: it is negative past the box.
            let rows_below = boxes.size[1] - (y as i32 + 1);
            let mut edge_values = row_start_values;
            let mut outside = 0;
            for x in 0..SIDE {
                outside |= (combined_sign::<L>(edge_values) | rows_below).simd_lt(0).to_bitmask() << (x * L::N);
                edge_values = three!(i => edge_values[i] + column_step[i]);
            }
            covered |= (within_width & !outside) << ((y - top) * SIDE * L::N);
            row_start_values = three!(i => row_start_values[i] + row_step[i]);
        }

        for bit in Bits(covered) {
            let lane = bit % L::N;
            let x = bit / L::N % SIDE;
            let y = top + bit / L::N / SIDE;
            // The remainder changes nothing, and spares the bounds check.
            debug_assert!(y < SIDE);
            let y = y % SIDE;
            let key = plane.key_of_lane::<L>(lane, row_terms[y][lane] + column_terms[x][lane]);
            emit(lane, boxes.start_of(lane) + y * STRIDE + x, key);
        }

        let has_more_rows = boxes.size[1].simd_gt((top + rows_at_once) as i32).to_bitmask() & lanes;
        if has_more_rows == 0 {
            break;
        }
    }
}
