//! Coverage of a short triangle that is at most 16 columns wide. Its edge functions are stepped over every sample of
//! its box, a vector of columns at a time, with no branch on the result.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, park};
use zwrite_core::three;

use super::boxes::SampleBoxes;
use super::edges::{EdgeFunctions, ONE_DOWN, ONE_RIGHT, combined_sign};
use super::sink::Sink;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::FragmentSource;
use crate::screen::tie_margin::tie_margin;
use crate::screen::tiling::STRIDE;

/// The most columns in a narrow box. The limit is empirical: beyond it, solving for spans is quicker.
pub(super) const NARROW: usize = 16;

/// The number of rows whose row terms are computed together.
const ROWS_AT_ONCE: usize = 16;

/// 0, 1, 2, … for every row that a short triangle's box can have. Loading a vector of these is quicker than making one.
static WHOLE_NUMBERS: [f32; 128] = {
    let mut numbers = [0.0; 128];
    let mut i = 0;
    while i < numbers.len() {
        numbers[i] = i as f32;
        i += 1;
    }
    numbers
};

/// Covers the narrow triangle in `lane`.
#[inline(always)]
pub(super) fn narrow<L: Lanes>(
    l: L,
    lane: usize,
    boxes: &SampleBoxes<L>,
    edges: &EdgeFunctions<L>,
    plane: &DepthPlane<L::F>,
    sink: &mut impl Sink,
    origin: FragmentSource,
) {
    let in_doubt = scan_box::<L, true>(l, lane, boxes, edges, plane, sink, origin);
    if in_doubt != 0 {
        std::hint::cold_path();
        l.apart(
            #[inline(always)]
            move || scan_box::<L, false>(l, lane, boxes, edges, plane, sink, origin),
        );
    }
}

/// Gives the sink each row of the box, in strips one vector wide.
///
/// The `FIRST_TRY` uses [`Sink::try_run`], and returns a value other than zero if that has left any sample in doubt.
#[inline(always)]
fn scan_box<L: Lanes, const FIRST_TRY: bool>(
    l: L,
    lane: usize,
    boxes: &SampleBoxes<L>,
    edges: &EdgeFunctions<L>,
    planes: &DepthPlane<L::F>,
    sink: &mut impl Sink,
    origin: FragmentSource,
) -> u64 {
    let width = boxes.size[0][lane] as usize;
    let height = boxes.size[1][lane] as usize;
    debug_assert!((1..=NARROW).contains(&width) && (1..=WHOLE_NUMBERS.len()).contains(&height));

    // A vector that lies across two cache lines is much slower to read and write. So if the box fits within an aligned
    // one, the strip starts there, some columns before the box.
    let misalignment = boxes.start_of(lane) % L::N;
    let skipped = if misalignment + width <= L::N { misalignment } else { 0 };
    let first_column = boxes.first[0][lane] - WHOLE_NUMBERS[skipped];

    let mut in_doubt = 0;
    let mut left = 0;
    loop {
        // Each strip starts with the edge functions and the column terms of its top row.
        park(edges);
        let plane = planes.lane::<L>(lane);
        let edges = edges.lane(l, lane);
        let columns = l.ramp() + (left as i32 - skipped as i32);
        let column_terms = plane.splat(l).column(l.floats(&WHOLE_NUMBERS, left) + first_column);
        let mut edge_values = edges.at(l, columns * ONE_RIGHT);
        let mut row_step = edges.change(l, l.int(ONE_DOWN));

        // In lanes outside the box, the first edge function is held at −1, so they are never covered.
        let in_box = (columns.simd_gt(-1) & columns.simd_lt(width as i32)).to_vector();
        edge_values[0] |= !in_box;
        row_step[0] &= in_box;

        let margin = tie_margin(l, [l.float(plane.least), l.float(plane.most)], origin.grazing_key);
        let mut place = boxes.start_of(lane) + left - skipped;
        let mut top = 0;
        loop {
            // The row terms are computed ahead, so that no row waits for its own.
            let rows = f32x16::from_slice(l, &WHOLE_NUMBERS[top..][..ROWS_AT_ONCE]) + boxes.first[1][lane];
            let row_terms = planes.lane::<L>(lane).splat_as::<L, f32x16<L>>(l).row(rows).to_array();
            for &row_term in &row_terms[..(height - top).min(ROWS_AT_ONCE)] {
                let keys = plane.splat(l).keys::<L>(l.float(row_term), column_terms);
                let covered = combined_sign::<L>(edge_values).simd_gt(-1);
                if FIRST_TRY {
                    in_doubt |= sink.try_run(l, place, keys, covered, origin, margin);
                } else {
                    sink.run(l, place, keys, covered, origin);
                }
                edge_values = three!(i => edge_values[i] + row_step[i]);
                place += STRIDE;
            }
            top += ROWS_AT_ONCE;
            if top >= height {
                break;
            }
            park(planes);
        }
        left += L::N;
        if left >= width {
            return in_doubt;
        }
    }
}
