//! Coverage of samples that lie off the grid: the same edge functions and planes, evaluated where each sample is.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_core::three;

use super::edges::{Edges, signs};
use super::{Boxes, Sink};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::Origin;
use crate::screen::tiling::{BAND, STRIDE};
use crate::screen::triangle::{LargeTriangle, area};
use crate::screen::warp::{Warp, unpack};
use crate::screen::window::Window;

/// The most columns and rows in a box that stays in its lane.
pub(crate) const WARPED_SMALL: usize = 5;

/// Covers the triangles in `lanes`, and calls `take` with the lane, place and key of each fragment.
#[inline(always)]
pub(crate) fn warped_small<L: Lanes>(
    l: L,
    lanes: u64,
    boxes: &Boxes<L>,
    edges: &Edges<L>,
    plane: &DepthPlane<L::F>,
    warp: &Warp,
    mut take: impl FnMut(usize, usize, f32),
) {
    let edges = edges.at_origin(l, boxes.first);
    let starts = L::M::from_bitmask(l, lanes).select(boxes.start, l.int(0));
    let rows = |y: usize| boxes.size[1].simd_gt(y as i32).to_bitmask() & lanes;
    let mut y = 0;
    while rows(y) != 0 {
        // A vector's worth of each lane's row, turned so that each vector holds one column of all lanes.
        let positions: &[f32] = bytemuck::cast_slice(&warp.positions()[y * STRIDE..]);
        let columns = l.gather(
            #[inline(always)]
            |lane| *positions[starts[lane] as usize..].first_chunk::<WARPED_SMALL>().expect("the tile has a margin"),
        );
        for (x, positions) in columns.into_iter().enumerate() {
            let (in_box, positions) =
                (boxes.size[0].simd_gt(x as i32).to_bitmask() & rows(y), positions.bitcast::<L::I>());
            if in_box == 0 {
                break;
            }
            let at = unpack::<L>(positions);
            let keys = plane.keys::<L>(plane.row(at[1]), plane.column(at[0]));
            for lane in Bits(in_box & !signs::<L>(edges.at(l, positions)).simd_lt(0).to_bitmask()) {
                take(lane % L::N, starts[lane % L::N] as usize + y * STRIDE + x, keys[lane % L::N]);
            }
        }
        y += 1;
    }
}

/// Covers the triangle in `lane`, testing every sample of its box.
#[inline(always)]
pub(crate) fn warped_narrow<L: Lanes>(
    l: L,
    lane: usize,
    (boxes, edges): (&Boxes<L>, &Edges<L>),
    plane: &DepthPlane<f32>,
    warp: &Warp,
    sink: &mut impl Sink,
    origin: Origin,
) {
    let (plane, width, height) = (plane.splat(l), boxes.size[0][lane], boxes.size[1][lane]);
    let edges = edges.at_origin(l, boxes.first).lane(l, lane);
    let mut left = 0;
    while left < width {
        let (past_box, mut place) = (l.int(width - 1 - left) - l.ramp(), (boxes.start[lane] + left) as u32 as usize);
        for _ in 0..height {
            let positions = l.ints(warp.positions(), place);
            let (covered, [x, y]) =
                ((signs::<L>(edges.at(l, positions)) | past_box).simd_gt(-1), unpack::<L>(positions));
            sink.run(l, place, plane.keys::<L>(plane.row(y), plane.column(x)), covered, origin);
            place += STRIDE;
        }
        left += L::N as i32;
    }
}

/// Covers a triangle of any size, in blocks a vector wide and a band high.
#[inline(always)]
pub(super) fn warped<L: Lanes>(l: L, triangle: &LargeTriangle, window: &Window, warp: &Warp, sink: &mut impl Sink) {
    let [a, b, c] = triangle.corners;
    let corners = if area(triangle.corners) > 0 { [a, b, c] } else { [a, c, b] }.map(|corner| corner.map(i64::from));
    // Each edge is across·x + down·y + constant, with the top-left rule in the constant.
    let edges = three!(i => {
        let (from, to) = (corners[i], corners[(i + 1) % 3]);
        let (across, down) = (from[1] - to[1], to[0] - from[0]);
        [across, down, from[0] * to[1] - from[1] * to[0] - i64::from((across, down) < (0, 0))]
    });
    // Factors of up to 26 bits are split in two, so that all products fit 32.
    let pair = |x: i64, y: i64| l.int((x as i32) & 0xffff | (y as i32) << 16);
    let high = three!(i => pair(edges[i][0] >> 12, edges[i][1] >> 12));
    let low = three!(i => pair(edges[i][0] & 0xfff, edges[i][1] & 0xfff));
    let constants = three!(i => [(edges[i][2] >> 12).clamp(-1 << 30, 1 << 30) as i32, (edges[i][2] & 0xfff) as i32]);

    let origin = triangle.origin(window);
    let reach = (window.reach * 256.0).ceil() as i64;
    let ([left, right], [top, bottom]) = (extent(corners, 0, reach, window), extent(corners, 1, reach, window));
    let (plane, aligned) = (triangle.plane.splat(l), right - left >= 2 * L::N as i64);
    let half = [128 * (L::N as i64 - 1), 128 * (BAND as i64 - 1)];
    let spread = three!(i => edges[i][0].abs() * (half[0] + reach) + edges[i][1].abs() * (half[1] + reach));
    let lift = (triangle.plane.slope[0].abs() + triangle.plane.slope[1].abs()) * (window.reach + 1.0 / 64.0);
    for y in (top & -(BAND as i64)..bottom + 1).step_by(BAND) {
        for x in (if aligned { left & -(L::N as i64) } else { left }..right + 1).step_by(L::N) {
            let middle =
                three!(i => edges[i][0] * (256 * x + half[0]) + edges[i][1] * (256 * y + half[1]) + edges[i][2]);
            if (middle[0] + spread[0]) | (middle[1] + spread[1]) | (middle[2] + spread[2]) < 0 {
                continue;
            }
            let (columns, place) = (l.ramp() + x as i32, y as usize * STRIDE + x as usize);
            let block = y as usize / BAND * STRIDE + x as usize;
            if aligned {
                let column = plane.column(columns.to_float::<L::F>());
                let rows = [plane.row(l.float(y as f32)), plane.row(l.float((y + BAND as i64 - 1) as f32))];
                let doubt = (rows[0].abs() + rows[1].abs() + column.abs()) * 1e-5 + lift;
                let keys = [
                    plane.keys::<L>(rows[0].min(rows[1]) - doubt, column),
                    plane.keys::<L>(rows[0].max(rows[1]) + doubt, column),
                ];
                if sink.hides(l, block, place, keys, origin) {
                    continue;
                }
            }
            let solid = (middle[0] - spread[0]) | (middle[1] - spread[1]) | (middle[2] - spread[2]) >= 0;
            for row in (top - y).max(0) as usize..(bottom + 1 - y).min(BAND as i64) as usize {
                let positions = l.ints(warp.positions(), place + row * STRIDE);
                let mut signs = l.int(right as i32) - columns;
                if !solid {
                    for i in 0..3 {
                        signs |= l.dot_pairs(high[i], positions)
                            + constants[i][0]
                            + ((l.dot_pairs(low[i], positions) + constants[i][1]) >> 12);
                    }
                }
                let at = unpack::<L>(positions);
                let keys = plane.keys::<L>(plane.row(at[1]), plane.column(at[0]));
                sink.run(l, place + row * STRIDE, keys, signs.simd_gt(-1), origin);
            }
            if aligned {
                sink.settle(l, block, place);
            }
        }
    }
}

/// The first and last column, or row, whose samples a triangle may cover. `reach` is in 1/256 pixel, like the corners.
#[inline(always)]
fn extent([a, b, c]: [[i64; 2]; 3], axis: usize, reach: i64, window: &Window) -> [i64; 2] {
    let (least, most) = (a[axis].min(b[axis]).min(c[axis]), a[axis].max(b[axis]).max(c[axis]));
    [((least - reach + 255) >> 8).max(0), ((most + reach) >> 8).min(window.last[axis] as i64)]
}
