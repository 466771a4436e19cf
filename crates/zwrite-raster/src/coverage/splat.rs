//! The points of a cloud, each a square at one depth. A sample on a square's left or top side is inside.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};

use super::Sink;
use crate::bvh::WIDTH;
use crate::screen::batch::Batch;
use crate::screen::fragment::{Origin, PrimitiveId};
use crate::screen::frustum::Frustum;
use crate::screen::tiling::STRIDE;
use crate::screen::window::Window;

/// Covers the points that `present` has bits for. Half a side is the greater of `half[0]` and `half[1]` over w.
#[inline(always)]
pub(crate) fn splats<L: Lanes>(
    l: L,
    batch: &impl Batch,
    present: u64,
    half: [f32; 2],
    view: (&Frustum, &Window),
    sink: &mut impl Sink,
) {
    for first in (0..WIDTH).step_by(L::N) {
        vector(l, (batch, first), present >> first, half, view, sink);
    }
}

/// Covers the vector of points that starts at `offset` in its batch.
#[inline(always)]
fn vector<L: Lanes>(
    l: L,
    (batch, offset): (&impl Batch, usize),
    present: u64,
    half: [f32; 2],
    (frustum, window): (&Frustum, &Window),
    sink: &mut impl Sink,
) {
    let [points, ..] = batch.corners(l, offset);
    let scale = l.float(1.0) / points.w;
    let (centre, keys) = ([points.x * scale, points.y * scale], points.k * scale);
    let half = (scale * half[1]).max(half[0]);
    let (least, most) = ([centre[0] - half, centre[1] - half], [centre[0] + half, centre[1] + half]);
    let mut live = points.w.simd_gt(0.0) & keys.simd_le(frustum.keys[1]) & (centre[0] + centre[1]).is_finite();
    let (mut first, mut size) = ([l.float(0.0); 2], [l.int(0); 2]);
    for axis in 0..2 {
        let start = (least[axis] - window.reach).ceil().max(window.first[axis]);
        let stop = (most[axis] + window.reach).ceil().min(window.last[axis] + 1.0);
        live &= start.simd_lt(stop);
        (first[axis], size[axis]) = (start, (stop - start).to_int());
    }
    let starts = sink.places(l, first);
    for lane in Bits(live.to_bitmask() & present) {
        let lane = lane % L::N;
        let key = keys[lane];
        let source = PrimitiveId::new(batch.owner(), batch.triangles()[offset + lane], false);
        let origin = Origin { source, grazing_key: 0.0, is_point: true };
        let (width, height) = (size[0][lane], size[1][lane] as usize);
        for place in (starts[lane] as usize..).step_by(STRIDE).take(height) {
            if width <= 2 && window.warp.is_none() {
                (place..place + width as usize).for_each(
                    #[inline(always)]
                    |place| sink.sample(place, key, origin),
                );
                continue;
            }
            for x in (0..width).step_by(L::N) {
                let mut covered = l.ramp().simd_lt(width - x);
                if let Some(warp) = window.warp {
                    let [x, y] = warp.run(l, place + x as usize);
                    covered &= x.simd_ge(least[0][lane])
                        & x.simd_lt(most[0][lane])
                        & y.simd_ge(least[1][lane])
                        & y.simd_lt(most[1][lane]);
                }
                sink.run(l, place + x as usize, l.float(key), covered, origin);
            }
        }
    }
}
