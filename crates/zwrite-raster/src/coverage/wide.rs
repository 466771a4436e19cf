//! A triangle of any size: each row's span is solved for, so no sample outside it is visited.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4, i32x8, u8x32};
use zwrite_core::simd::{Bits, Lanes};

use super::Sink;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::Origin;
use crate::screen::tie_margin::tie_margin;
use crate::screen::tiling::{BAND, MAX_TILE_HEIGHT, STRIDE};
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;
use crate::tile::buffer::Spans;

/// With this added, an `f64` near zero has its whole part in its upper 32 bits, and its fraction in the lower.
const SHIFT: f64 = (3 << 19) as f64;
/// Those upper bits for zero.
const ZERO: i32 = (SHIFT.to_bits() >> 32) as i32;

/// Where an edge crosses the rows. Rounded down, it gives the first column to the right of the edge.
#[derive(Clone, Copy)]
struct Crossing {
    first_row: f64,
    step: f64,
}

impl Crossing {
    /// The edge from `top` down to `bottom`, in 1/256 pixel from the first sample.
    ///
    /// A sample on the edge counts as being to its right, which is the top-left rule for left and right edges alike.
    /// The half keeps every crossing 2⁻²⁷ or more from a whole number, which is more than `f64` can err by where it
    /// matters, within the tile.
    #[inline(always)]
    fn new(top: [i64; 2], bottom: [i64; 2]) -> Self {
        let (dx, dy) = (bottom[0] - top[0], bottom[1] - top[1]);
        // The first column x with 256·x·dy ≥ top.x·dy + (256·row − top.y)·dx.
        let constant = (top[0] * dy - top[1] * dx + 255) >> 8;
        let scale = 1.0 / dy.max(1) as f64;
        Self { first_row: ((constant + dy) as f64 - 0.5) * scale + SHIFT, step: dx as f64 * scale }
    }

    /// The columns for a band of rows, counted from [`ZERO`].
    #[inline(always)]
    fn at<L: Lanes>(self, rows: [f64x4<L>; 2]) -> i32x8<L> {
        let [upper, lower] =
            zwrite_core::unrolled!(0 1, i => (rows[i] * self.step + self.first_row).bitcast::<i32x8<L>>());
        upper.unzip_high(lower)
    }
}

/// Covers a triangle.
#[inline(always)]
pub(crate) fn wide<L: Lanes>(l: L, triangle: &LargeTriangle, window: &Window, sink: &mut impl Sink) {
    l.apart(
        #[inline(always)]
        || match window.warp {
            Some(warp) => super::warped::warped(l, triangle, window, warp, sink),
            None => on_grid(l, triangle, window, sink),
        },
    );
}

#[inline(always)]
fn on_grid<L: Lanes>(l: L, triangle: &LargeTriangle, window: &Window, sink: &mut impl Sink) {
    let mut corners = triangle.corners;
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        let (swap, pair) = (corners[b][1] < corners[a][1], (corners[a], corners[b]));
        (corners[a], corners[b]) = std::hint::select_unpredictable(swap, (pair.1, pair.0), pair);
    }
    let [left, top] = window.first.map(|first| first as i32);
    let [a, b, c] =
        zwrite_core::three!(i => [i64::from(corners[i][0] - (left << 8)), i64::from(corners[i][1] - (top << 8))]);
    let (long, upper, lower) = (Crossing::new(a, c), Crossing::new(a, b), Crossing::new(b, c));
    // A sample level with the top is inside, and one level with the bottom is not.
    let [first_row, bend, end_row] = [a, b, c].map(|corner| ((corner[1] + 255) >> 8) as i32);
    let (width, end_row) = (window.last[0] as i32 - left + 1, end_row.min(window.last[1] as i32 - top + 1));

    // All spans are found before any is drawn, so that no branch waits for them.
    let mut spans = sink.tile().spans.take().unwrap_or_else(zwrite_core::memory::zeroed_box);
    let (mut filled, mut y) = ([0u8; MAX_TILE_HEIGHT / BAND], first_row.max(0) & -(BAND as i32));
    let mut rows = i32x8::from_slice(l, &[0, 1, 2, 3, 4, 5, 6, 7]) + y;
    let mut halves =
        zwrite_core::unrolled!(0 1, i => f64x4::from_slice(l, &[0.0, 1.0, 2.0, 3.0]) + f64::from(y + 4 * i as i32));
    while y < end_row {
        let ends = [long.at(halves), rows.simd_lt(bend).select(upper.at(halves), lower.at(halves))];
        let [one, other] = zwrite_core::unrolled!(0 1, i => ends[i].max(ZERO).min(ZERO + width) - ZERO);
        let keys = triangle.plane.splat_as::<L, f32x8<L>>(l).row((rows + top).to_float());
        keys.store_slice(&mut spans.keys[y as usize..][..BAND]);
        let (any, band) = (rows.simd_ge(first_row) & rows.simd_lt(end_row) & one.simd_ne(other), y as usize / BAND);
        any.select(one.min(other), i32x8::splat(l, STRIDE as i32))
            .store_slice(&mut spans.starts[band * BAND..][..BAND]);
        (one.max(other) & any.to_vector()).store_slice(&mut spans.stops[band * BAND..][..BAND]);
        filled[band] = any.to_bitmask() as u8;
        (y, rows, halves) = (y + BAND as i32, rows + BAND as i32, [halves[0] + BAND as f64, halves[1] + BAND as f64]);
    }

    let place = (sink.tile().origin() + top * STRIDE as i32 + left) as usize;
    let origin = triangle.origin(window);
    let cover = Cover { spans: &spans, left: window.first[0], place, plane: triangle.plane.splat(l), origin };
    let mut bands = u8x32::from_slice(l, &filled).simd_ne(0).to_bitmask();
    for band in Bits(if triangle.is_sliver() { 0 } else { bands }) {
        if cover.by_blocks(l, band, sink) {
            (filled[band], bands) = (0, bands & !(1 << band));
        }
    }
    for (word, rows) in filled.as_chunks().0.iter().enumerate().filter(|_| bands != 0) {
        for row in Bits(u64::from_le_bytes(*rows)) {
            cover.row(l, 64 * word + row, sink);
        }
    }
    sink.tile().spans = Some(spans);
}

/// A triangle's spans, ready to be drawn.
struct Cover<'a, L: Lanes> {
    spans: &'a Spans,
    /// The column and the place of the window's first sample.
    left: f32,
    place: usize,
    plane: DepthPlane<L::F>,
    origin: Origin,
}

impl<L: Lanes> Cover<'_, L> {
    /// Draws a band in blocks a vector wide, passing over those that the sink says are hidden, and says whether the
    /// band is done. It is not if the sink has left samples in doubt, nor if the spans fill so little of their blocks
    /// that rows are the quicker way.
    #[inline(always)]
    fn by_blocks(&self, l: L, band: usize, sink: &mut impl Sink) -> bool {
        let (plane, top) = (&self.plane, band * BAND);
        let (first, end) = (
            i32x8::from_slice(l, &self.spans.starts[top..][..BAND]),
            i32x8::from_slice(l, &self.spans.stops[top..][..BAND]),
        );
        let (start, stop) = (first.reduce_min(), end.reduce_max());
        if 2 * (end - first + L::N as i32).max(0).reduce_sum() < (stop - start + L::N as i32) * BAND as i32 {
            return false;
        }
        let (solid_start, solid_stop, ends) =
            (first.reduce_max(), end.reduce_min(), [self.spans.keys[top], self.spans.keys[top + BAND - 1]]);
        let (least, most) = (l.float(ends[0]).min(ends[1]), l.float(ends[0]).max(ends[1]));
        let (corner, mut x) = (self.place + top * STRIDE, start & -(L::N as i32));
        let mut in_doubt = 0;
        while x < stop {
            let (columns, place, block) = (l.ramp() + x, corner + x as usize, corner / BAND + x as usize);
            let column = plane.column(columns.to_float::<L::F>() + self.left);
            let key_range = [plane.keys::<L>(least, column), plane.keys::<L>(most, column)];
            if !sink.hides(l, block, place, key_range, self.origin) {
                // Each of these is best fetched as it is used, and not spread out ahead for blocks that may be hidden.
                let Spans { starts, stops, keys: rows } = std::hint::black_box(self.spans);
                let (starts, stops, rows) = (&starts[top..][..BAND], &stops[top..][..BAND], &rows[top..][..BAND]);
                let margin = tie_margin(l, key_range, self.origin.grazing_key);
                if solid_start <= x && x + L::N as i32 <= solid_stop {
                    for y in 0..BAND {
                        let keys = plane.keys::<L>(l.float(rows[y]), column);
                        let covered = L::M::splat(l, true);
                        in_doubt |= sink.try_run(l, place + y * STRIDE, keys, covered, self.origin, margin);
                    }
                } else {
                    for y in 0..BAND {
                        let keys = plane.keys::<L>(l.float(rows[y]), column);
                        let covered = columns.simd_ge(starts[y]) & columns.simd_lt(stops[y]);
                        in_doubt |= sink.try_run(l, place + y * STRIDE, keys, covered, self.origin, margin);
                    }
                }
                sink.settle(l, block, place);
            }
            x += L::N as i32;
        }
        in_doubt == 0
    }

    #[inline(always)]
    fn row(&self, l: L, y: usize, sink: &mut impl Sink) {
        let (plane, mut x, stop) =
            (&self.plane, self.spans.starts[y % MAX_TILE_HEIGHT], self.spans.stops[y % MAX_TILE_HEIGHT]);
        let row = l.float(self.spans.keys[y % MAX_TILE_HEIGHT]);
        loop {
            let columns = l.ramp() + x;
            let keys = plane.keys::<L>(row, plane.column(columns.to_float::<L::F>() + self.left));
            sink.run(l, self.place + y * STRIDE + x as usize, keys, columns.simd_lt(stop), self.origin);
            x += L::N as i32;
            if x >= stop {
                break;
            }
        }
    }
}
