//! Coverage of samples that a lens has moved off the pixel grid. The edge functions and depth planes are the usual
//! ones, but they are evaluated afresh at each sample's own position instead of being stepped.
//!
//! A warped tile always starts at pixel (0, 0), from which the positions are measured.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_core::three;

use super::boxes::{SampleBoxes, in_range};
use super::edges::{EdgeFunctions, combined_sign};
use super::sink::Sink;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::FragmentSource;
use crate::screen::snap::{ONE_PIXEL, SUBPIXEL_BITS, SUBPIXELS, ceil_to_pixel};
use crate::screen::tiling::{BAND, STRIDE};
use crate::screen::triangle::{LargeTriangle, doubled_area};
use crate::screen::warp::{Warp, unpack};
use crate::screen::window::Window;

/// The most columns and rows in a small box. It is one more than on the grid, since the warp's reach widens every box.
pub(super) const WARPED_SMALL: usize = 5;

/// A large triangle's edge coefficients are split into a high part and this many low bits.
const LOW_BITS: u32 = 12;
/// The mask of the low part of an edge coefficient.
const LOW_MASK: i64 = (1 << LOW_BITS) - 1;

/// The share of its terms by which a block's range of keys is widened for the Hi-Z test. This is an empirical margin of
/// about 80 units in the last place, where evaluating a key takes six roundings.
const KEY_ROUNDING: f32 = 1e-5;
/// What is added to the warp's reach for the Hi-Z test, in pixels: an empirical margin of four snapping steps.
const REACH_ROUNDING: f32 = 1.0 / 64.0;

/// The keys of a vector of samples, from their packed positions.
#[inline(always)]
fn keys_at<L: Lanes>(plane: &DepthPlane<L::F>, positions: L::I) -> L::F {
    let [x, y] = unpack::<L>(positions);
    plane.keys::<L>(plane.row(y), plane.column(x))
}

/// Covers the small triangles in the mask `lanes`, and calls `emit` with the lane, place and key of each fragment.
#[inline(always)]
pub(super) fn warped_small<L: Lanes>(
    l: L,
    lanes: u64,
    boxes: &SampleBoxes<L>,
    edges: &EdgeFunctions<L>,
    plane: &DepthPlane<L::F>,
    warp: &Warp,
    mut emit: impl FnMut(usize, usize, f32),
) {
    let edges = edges.at_origin(l, boxes.first);
    // Lanes that are not in use read the positions at place 0.
    let starts = L::M::from_bitmask(l, lanes).select(boxes.start, l.int(0));
    let lanes_with_row = |y: usize| boxes.size[1].simd_gt(y as i32).to_bitmask() & lanes;
    let mut y = 0;
    while lanes_with_row(y) != 0 {
        // Each lane's row of positions is loaded and transposed, so that each vector holds one column of all lanes.
        let row: &[f32] = bytemuck::cast_slice(&warp.positions()[y * STRIDE..]);
        let columns = l.gather(
            #[inline(always)]
            |lane| *row[starts[lane] as usize..].first_chunk::<WARPED_SMALL>().expect("the tile has a margin"),
        );
        for (x, positions) in columns.into_iter().enumerate() {
            let in_box = boxes.size[0].simd_gt(x as i32).to_bitmask() & lanes_with_row(y);
            if in_box == 0 {
                break;
            }
            let positions = positions.bitcast::<L::I>();
            let keys = keys_at::<L>(plane, positions);
            let outside = combined_sign::<L>(edges.at(l, positions)).simd_lt(0).to_bitmask();
            for lane in Bits(in_box & !outside) {
                let lane = in_range::<L>(lane);
                emit(lane, starts[lane] as usize + y * STRIDE + x, keys[lane]);
            }
        }
        y += 1;
    }
}

/// Covers the narrow triangle in `lane`, testing every sample of its box in strips one vector wide.
#[inline(always)]
pub(super) fn warped_narrow<L: Lanes>(
    l: L,
    lane: usize,
    (boxes, edges): (&SampleBoxes<L>, &EdgeFunctions<L>),
    plane: &DepthPlane<f32>,
    warp: &Warp,
    sink: &mut impl Sink,
    origin: FragmentSource,
) {
    let plane = plane.splat(l);
    let width = boxes.size[0][lane];
    let height = boxes.size[1][lane];
    let edges = edges.at_origin(l, boxes.first).lane(l, lane);
    let mut left = 0;
    while left < width {
        // The number of columns to a sample's right acts as a fourth edge function: it is negative past the box.
        let columns_to_right = l.int(width - 1 - left) - l.ramp();
        let mut place = (boxes.start[lane] + left) as u32 as usize;
        for _ in 0..height {
            let positions = l.ints(warp.positions(), place);
            let covered = (combined_sign::<L>(edges.at(l, positions)) | columns_to_right).simd_gt(-1);
            sink.run(l, place, keys_at::<L>(&plane, positions), covered, origin);
            place += STRIDE;
        }
        left += L::N as i32;
    }
}

/// One edge function a·x + b·y + c of a triangle of any size, in 1/256 pixel, with the top-left rule's bias in c.
///
/// Within the clipper's guard band, |a| and |b| are at most 2²⁵.
#[derive(Clone, Copy)]
struct LargeEdge {
    a: i64,
    b: i64,
    c: i64,
}

impl LargeEdge {
    /// The edge between two consecutive corners of a clockwise triangle.
    #[inline(always)]
    fn new(from: [i64; 2], to: [i64; 2]) -> Self {
        let a = from[1] - to[1];
        let b = to[0] - from[0];
        let is_right_or_bottom = (a, b) < (0, 0);
        Self { a, b, c: from[0] * to[1] - from[1] * to[0] - i64::from(is_right_or_bottom) }
    }

    /// The function's value at a position.
    #[inline(always)]
    fn at(&self, x: i64, y: i64) -> i64 {
        self.a * x + self.b * y + self.c
    }

    /// The most that the function changes between the middle of a rectangle and any other point of it.
    #[inline(always)]
    fn radius(&self, half_width: i64, half_height: i64) -> i64 {
        self.a.abs() * half_width + self.b.abs() * half_height
    }
}

/// A [`LargeEdge`] with each coefficient split as high · 2¹² + low, so that its sign can be found in 32-bit lanes.
///
/// A position's x and y are below 2¹⁵. The high parts of a and b are at most 2¹³ and the low parts are below 2¹², so
/// the two dot products are at most 2²⁹ and 2²⁸. Clamping the high part of c to ±2³⁰ therefore changes no sign, and
/// keeps the sum within 32 bits.
struct SplitEdge<L: Lanes> {
    /// The high parts of a and b, as a pair of `i16`.
    high_factors: L::I,
    /// The low parts of a and b, as a pair of `i16`.
    low_factors: L::I,
    high_constant: i32,
    low_constant: i32,
}

impl<L: Lanes> SplitEdge<L> {
    #[inline(always)]
    fn new(l: L, LargeEdge { a, b, c }: LargeEdge) -> Self {
        debug_assert!(a.abs().max(b.abs()) <= 1 << 25);
        let pair = |low: i64, high: i64| (low as i32 & 0xffff) | ((high as i32) << 16);
        Self {
            high_factors: l.int(pair(a >> LOW_BITS, b >> LOW_BITS)),
            low_factors: l.int(pair(a & LOW_MASK, b & LOW_MASK)),
            high_constant: (c >> LOW_BITS).clamp(-(1 << 30), 1 << 30) as i32,
            low_constant: (c & LOW_MASK) as i32,
        }
    }

    /// A value that is negative exactly where the function is, at a vector of packed positions. It is the function
    /// divided by 2¹² and rounded down.
    #[inline(always)]
    fn sign_at(&self, l: L, positions: L::I) -> L::I {
        let high = l.dot_pairs(self.high_factors, positions) + self.high_constant;
        let low = l.dot_pairs(self.low_factors, positions) + self.low_constant;
        high + (low >> LOW_BITS)
    }
}

/// Covers a triangle of any size, block by block. A block is trivially rejected or accepted where the edge functions
/// allow, and only the others have each sample tested.
#[inline(always)]
pub(super) fn warped_wide<L: Lanes>(
    l: L,
    triangle: &LargeTriangle,
    window: &Window,
    warp: &Warp,
    sink: &mut impl Sink,
) {
    const PIXEL: i64 = ONE_PIXEL as i64;

    let [a, b, c] = triangle.corners;
    let clockwise = if doubled_area(triangle.corners) > 0 { [a, b, c] } else { [a, c, b] };
    let corners = clockwise.map(|corner| corner.map(i64::from));
    let edges = three!(i => LargeEdge::new(corners[i], corners[(i + 1) % 3]));
    let split_edges = three!(i => SplitEdge::new(l, edges[i]));

    let origin = triangle.origin(window);
    let reach = (warp.reach() * SUBPIXELS).ceil() as i64;
    let [left, right] = extent(corners, 0, reach, window);
    let [top, bottom] = extent(corners, 1, reach, window);
    let plane = triangle.plane.splat(l);
    // Hi-Z needs blocks that start at whole vectors, which repays the extra samples only on a wide enough triangle.
    let uses_hi_z = right - left >= 2 * L::N as i64;

    let half_width = PIXEL / 2 * (L::N as i64 - 1);
    let half_height = PIXEL / 2 * (BAND as i64 - 1);
    let radius = three!(i => edges[i].radius(half_width + reach, half_height + reach));
    let steepness = triangle.plane.slope[0].abs() + triangle.plane.slope[1].abs();
    let warp_slack = steepness * (warp.reach() + REACH_ROUNDING);

    let first_block_y = top & -(BAND as i64);
    let first_block_x = if uses_hi_z { left & -(L::N as i64) } else { left };
    for y in (first_block_y..bottom + 1).step_by(BAND) {
        for x in (first_block_x..right + 1).step_by(L::N) {
            let middle = three!(i => edges[i].at(PIXEL * x + half_width, PIXEL * y + half_height));
            let wholly_outside = (middle[0] + radius[0]) | (middle[1] + radius[1]) | (middle[2] + radius[2]) < 0;
            if wholly_outside {
                continue;
            }

            let columns = l.ramp() + x as i32;
            let place = y as usize * STRIDE + x as usize;
            let block = y as usize / BAND * STRIDE + x as usize;
            if uses_hi_z && sink.hides(l, block, place, key_range(l, &plane, columns, y, warp_slack), origin) {
                continue;
            }

            let wholly_inside = (middle[0] - radius[0]) | (middle[1] - radius[1]) | (middle[2] - radius[2]) >= 0;
            let first_row = (top - y).max(0) as usize;
            let end_row = (bottom + 1 - y).min(BAND as i64) as usize;
            for row in first_row..end_row {
                let positions = l.ints(warp.positions(), place + row * STRIDE);
                // The sign starts out negative in the lanes past the box.
                let mut sign = l.int(right as i32) - columns;
                if !wholly_inside {
                    for i in 0..3 {
                        sign |= split_edges[i].sign_at(l, positions);
                    }
                }
                sink.run(l, place + row * STRIDE, keys_at::<L>(&plane, positions), sign.simd_gt(-1), origin);
            }
            if uses_hi_z {
                sink.settle(l, block, place);
            }
        }
    }
}

/// The least and the greatest key in each of a block's `columns`, for the block whose first row is `top`. `warp_slack`
/// is the most that a key can change between a pixel and its sample.
#[inline(always)]
fn key_range<L: Lanes>(l: L, plane: &DepthPlane<L::F>, columns: L::I, top: i64, warp_slack: f32) -> [L::F; 2] {
    let column_terms = plane.column(columns.to_float::<L::F>());
    let top_term = plane.row(l.float(top as f32));
    let bottom_term = plane.row(l.float((top + BAND as i64 - 1) as f32));
    let slack = (top_term.abs() + bottom_term.abs() + column_terms.abs()) * KEY_ROUNDING + warp_slack;
    let least = plane.keys::<L>(top_term.min(bottom_term) - slack, column_terms);
    let most = plane.keys::<L>(top_term.max(bottom_term) + slack, column_terms);
    [least, most]
}

/// The first and last column, or row, whose samples a triangle may cover. `reach` is in 1/256 pixel, like the corners.
#[inline(always)]
fn extent([a, b, c]: [[i64; 2]; 3], axis: usize, reach: i64, window: &Window) -> [i64; 2] {
    let least = a[axis].min(b[axis]).min(c[axis]);
    let most = a[axis].max(b[axis]).max(c[axis]);
    let first = ceil_to_pixel(least - reach).max(window.first[axis] as i64);
    let last = ((most + reach) >> SUBPIXEL_BITS).min(window.last[axis] as i64);
    [first, last]
}
