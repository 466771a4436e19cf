//! Triangle set-up, one triangle a lane: divide, snap, cull, and form edges and a depth plane.

use fearless_simd::prelude::*;

use crate::batch::Batch;
use crate::clip::{self, Corner, Polygon};
use crate::coverage::{Boxes, Edges, Short, Sink, Waiting};
use crate::divide::Divided;
use crate::fragment::Source;
use crate::frustum::{Frustum, passes_by};
use crate::lanes::{Bits, Lanes, max3, min3, park};
use crate::plane::Plane;
use crate::snap::{HALF_STEP, snap, snapped_from};
use crate::three;
use crate::triangle::{Wide, area};
use crate::window::Window;

/// Edge functions fit 32 bits for triangles of fewer pixels across than this.
const SHORT: f32 = 127.0;

/// Draws triangles on the samples of `window`.
#[inline(always)]
pub(crate) fn draw<L: Lanes, S: Sink>(
    l: L,
    divided: &Divided<L>,
    batch: &impl Batch,
    (frustum, window): (&Frustum, &Window),
    (sink, waiting): (&mut S, &mut Waiting),
) {
    let Divided { x, y, key, fast, mut careful } = *divided;
    let (least, most) = ([min3(x), min3(y)], [max3(x), max3(y)]);

    // Drop the triangles whose box holds no sample of the window.
    let slop = HALF_STEP + window.reach;
    let first = [(least[0] - slop).ceil().max(window.first[0]), (least[1] - slop).ceil().max(window.first[1])];
    let last = [(most[0] + slop).floor().min(window.last[0]), (most[1] + slop).floor().min(window.last[1])];
    let mut live = (first[0].simd_le(last[0]) & first[1].simd_le(last[1])).to_bitmask() & fast[0] & fast[1] & fast[2];
    if live | careful == 0 {
        return;
    }

    // A long triangle's box may reach into the window where the triangle does not.
    let (width, height) = (most[0] - least[0], most[1] - least[1]);
    let short = width.max(height).simd_lt(SHORT - 2.0 * window.reach).to_bitmask();
    if live & !short != 0 {
        std::hint::cold_path();
        live &= !passes_by(l, x, y, window).to_bitmask();
    }

    // Snap, and form the edges of the short triangles.
    let (edges, turn) = Edges::new(l, snapped_from::<L>(x, first[0]), snapped_from::<L>(y, first[1]));
    let back = turn.simd_gt(0).to_bitmask() ^ if batch.mirrors() { u64::MAX } else { 0 };
    live &= !(short & (turn.simd_eq(0).to_bitmask() | batch.culled(live & short, back)));

    // Most triangles far smaller than a pixel miss the one sample in their box, and need no plane.
    let single = short & (first[0].simd_eq(last[0]) & first[1].simd_eq(last[1])).to_bitmask();
    if window.warp.is_none() {
        live &= !(single & edges.miss_first_sample());
    }
    if live | careful == 0 {
        return;
    }

    park(&edges);
    let size = [(last[0] - first[0]).to_int::<L::I>() + 1, (last[1] - first[1]).to_int::<L::I>() + 1];
    let boxes = Boxes { first, size, start: sink.places(l, first) };
    park(&boxes);

    // The depth plane, from the unsnapped corners.
    let (mut plane, sound) = Plane::through(l, [x, y, key], width * height, frustum.keys);
    (careful, live) = (careful | live & !sound, live & sound);
    sink.bias(l, &mut plane);

    // Hand each to the routine for its size.
    park(&plane);
    let (owner, rows) = (batch.owner(), &batch.triangles()[..L::N]);
    let triangles = Short { boxes: &boxes, edges: &edges, plane: &plane, owner, rows, back, warp: window.warp };
    let (small, narrow) = triangles.classes(if sink.takes_whole_triangles() { 0 } else { live & short });
    triangles.cover_small(l, small, sink, waiting);
    for lane in Bits(if S::ORDERED { live } else { live & !small } | careful) {
        let lane = lane % L::N;
        park(&edges);
        if S::ORDERED && small >> lane & 1 != 0 {
            waiting.hand_over(lane, triangles.source(lane), sink);
        } else if narrow >> lane & 1 != 0 {
            triangles.cover_narrow(l, lane, sink);
        } else {
            let polygon = if careful >> lane & 1 == 0 {
                let snapped = three!(i => [snap(x[i][lane]), snap(y[i][lane])]);
                Some(Polygon::triangle(snapped, triangles.plane.lane::<L>(lane)))
            } else {
                clipped(l, lane, divided, batch, frustum, sink)
            };
            if let Some(polygon) = &polygon {
                draw_polygon(l, lane, polygon, batch, window, sink);
            }
        }
    }
}

/// One lane's triangle by the careful path.
#[inline(always)]
fn clipped<L: Lanes>(
    l: L,
    lane: usize,
    Divided { x, y, key, fast, .. }: &Divided<L>,
    batch: &impl Batch,
    frustum: &Frustum,
    sink: &impl Sink,
) -> Option<Polygon> {
    let exact = batch.exact(lane);
    let corners = three!(i => {
        let fast = (fast[i] >> lane & 1 != 0).then_some([x[i][lane], y[i][lane], key[i][lane]]);
        Corner { exact: exact[i], fast }
    });
    let mut polygon = clip::clip(corners, frustum)?;
    let mut plane = polygon.plane.splat(l);
    sink.bias(l, &mut plane);
    polygon.plane = plane.lane::<L>(0);
    Some(polygon)
}

/// Draws what has come of one lane's triangle, unless it is culled.
#[inline(always)]
fn draw_polygon<L: Lanes>(
    l: L,
    lane: usize,
    polygon: &Polygon,
    batch: &impl Batch,
    window: &Window,
    sink: &mut impl Sink,
) {
    let turn = polygon.fan().map(area).sum::<i64>().signum();
    let back = (turn > 0) ^ polygon.reversed ^ batch.mirrors();
    if turn == 0 || batch.culled(1 << lane, u64::from(back) << lane) >> lane & 1 != 0 {
        return;
    }
    let source = Source::new(batch.owner(), batch.triangles()[lane], back);
    // Snapping can fold a sliver of the fan over, and the rest covers that already.
    for corners in polygon.fan().filter(|&corners| area(corners).signum() == turn) {
        sink.triangle(l, Wide { corners, plane: polygon.plane, source }, window);
    }
}
