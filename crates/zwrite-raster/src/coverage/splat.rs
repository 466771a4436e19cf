//! Coverage of the points of a cloud, each drawn as a *splat*: a screen-aligned square at one depth.
//!
//! By the top-left rule, a sample on a square's left or top side is inside, and one on its right or bottom side is not.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};

use super::boxes::in_range;
use super::sink::Sink;
use crate::bvh::WIDTH;
use crate::screen::batch::Batch;
use crate::screen::fragment::{FragmentSource, PrimitiveId};
use crate::screen::frustum::Frustum;
use crate::screen::tiling::STRIDE;
use crate::screen::window::Window;

/// Rows of up to this many samples go to the sink one sample at a time. The limit is empirical, and affects only speed.
const MOST_SCALAR_COLUMNS: i32 = 2;

/// Covers the points in the mask `present`, each of which is the first corner of one of the batch's triangles.
///
/// Half of a square's side, in pixels, is the greater of `half_side[0]` and `half_side[1] / w`.
#[inline(always)]
pub(crate) fn splats<L: Lanes, S: Sink>(
    l: L,
    batch: &impl Batch,
    present: u64,
    half_side: [f32; 2],
    view: (&Frustum, &Window),
    sink: &mut S,
) {
    for (grid, &shift) in S::offsets(view.1).iter().enumerate().rev() {
        sink.select(grid);
        for offset in (0..WIDTH).step_by(L::N) {
            cover_vector(l, (batch, offset), present >> offset, half_side, shift, view, sink);
        }
    }
}

/// Covers the vector of points that starts at `offset` in its batch, on the grid that lies `shift` from the pixels'
/// centres.
#[inline(always)]
fn cover_vector<L: Lanes>(
    l: L,
    (batch, offset): (&impl Batch, usize),
    present: u64,
    half_side: [f32; 2],
    shift: [f32; 2],
    (frustum, window): (&Frustum, &Window),
    sink: &mut impl Sink,
) {
    // The perspective divide gives each square's centre, key and sides.
    let [points, ..] = batch.corners(l, offset);
    let inverse_w = l.float(1.0) / points.w;
    let centre = [points.x * inverse_w - shift[0], points.y * inverse_w - shift[1]];
    let keys = points.k * inverse_w;
    let half_side = (inverse_w * half_side[1]).max(half_side[0]);
    let least = [centre[0] - half_side, centre[1] - half_side];
    let most = [centre[0] + half_side, centre[1] + half_side];

    // A point is dropped if it is short of the near plane, is not finite, or has no sample of the window in its box.
    let mut live = points.w.simd_gt(0.0) & keys.simd_le(frustum.keys[1]) & (centre[0] + centre[1]).is_finite();
    let mut first = [l.float(0.0); 2];
    let mut size = [l.int(0); 2];
    for axis in 0..2 {
        let start = (least[axis] - window.warp_reach()).ceil().max(window.first[axis]);
        let stop = (most[axis] + window.warp_reach()).ceil().min(window.last[axis] + 1.0);
        live &= start.simd_lt(stop);
        first[axis] = start;
        size[axis] = (stop - start).to_int();
    }

    let first_places = sink.places(l, first);
    for lane in Bits(live.to_bitmask() & present) {
        let lane = in_range::<L>(lane);
        let key = keys[lane];
        let source = PrimitiveId::new(batch.owner(), batch.triangles()[offset + lane], false);
        let origin = FragmentSource { source, grazing_key: 0.0, is_point: true };
        let width = size[0][lane];
        let height = size[1][lane] as usize;
        for row_start in (first_places[lane] as usize..).step_by(STRIDE).take(height) {
            if width <= MOST_SCALAR_COLUMNS && window.warp.is_none() {
                (row_start..row_start + width as usize).for_each(
                    #[inline(always)]
                    |place| sink.sample(place, key, origin),
                );
                continue;
            }
            for left in (0..width).step_by(L::N) {
                let place = row_start + left as usize;
                let mut covered = l.ramp().simd_lt(width - left);
                if let Some(warp) = window.warp {
                    let [x, y] = warp.run(l, place);
                    covered &= x.simd_ge(least[0][lane])
                        & x.simd_lt(most[0][lane])
                        & y.simd_ge(least[1][lane])
                        & y.simd_lt(most[1][lane]);
                }
                sink.run(l, place, l.float(key), covered, origin);
            }
        }
    }
}
