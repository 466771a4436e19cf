//! A triangle of any size: each row's span is solved for, so no sample outside it is visited.

use fearless_simd::{f64x4, i32x8, prelude::*};

use super::Sink;
use crate::fragment::Source;
use crate::lanes::{Bits, Lanes};
use crate::plane::Plane;
use crate::tile::{BAND, STRIDE};
use crate::window::Window;

/// Twice the area, positive for a clockwise triangle.
#[inline(always)]
pub(crate) fn area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1]) - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}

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
    /// The half keeps every crossing 2⁻³⁴ or more from a whole number, which is more than `f64` can err by where it
    /// matters, within the tile.
    #[inline(always)]
    fn new(top: [i64; 2], bottom: [i64; 2]) -> Self {
        let (dx, dy) = (bottom[0] - top[0], bottom[1] - top[1]);
        // The first column x with 256·x·dy ≥ top.x·dy + (256·row − top.y)·dx.
        let constant = (top[0] * dy - top[1] * dx + 255) >> 8;
        let scale = 1.0 / dy.max(1) as f64;
        Self { first_row: ((constant + dy) as f64 - 0.5) * scale, step: dx as f64 * scale }
    }

    #[inline(always)]
    fn at<L: Lanes>(self, rows: f64x4<L>) -> f64x4<L> {
        rows * self.step + self.first_row
    }
}

/// A triangle that has been clipped, snapped and given its plane.
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    /// In 1/256 pixel.
    pub corners: [[i32; 2]; 3],
    /// Its keys.
    pub plane: Plane<f32>,
    /// Where it comes from.
    pub source: Source,
}

/// Covers a triangle, a band of rows at a time.
#[inline(always)]
pub(crate) fn wide<L: Lanes>(l: L, triangle: &Wide, window: &Window, sink: &mut impl Sink) {
    if let Some(warp) = window.warp {
        return super::warped::warped(l, triangle, window, warp, sink);
    }
    let mut corners = triangle.corners;
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        let (swap, pair) = (corners[b][1] < corners[a][1], (corners[a], corners[b]));
        (corners[a], corners[b]) = std::hint::select_unpredictable(swap, (pair.1, pair.0), pair);
    }
    let [left, top] = window.first.map(|first| first as i32);
    let [a, b, c] = crate::three!(i => [i64::from(corners[i][0] - (left << 8)), i64::from(corners[i][1] - (top << 8))]);
    let (long, upper, lower) = (Crossing::new(a, c), Crossing::new(a, b), Crossing::new(b, c));
    // A sample level with the top is inside, and one level with the bottom is not.
    let [first_row, bend, end_row] = [a, b, c].map(|corner| ((corner[1] + 255) >> 8) as i32);
    let (width, end_row) = (window.last[0] - window.first[0] + 1.0, end_row.min(window.last[1] as i32 - top + 1));

    let plane = triangle.plane.splat(l);
    let mut y = first_row.max(0) & -(BAND as i32);
    while y < end_row {
        let mut ends = [[f64x4::splat(l, 0.0); 2]; 2];
        for half in 0..2 {
            let row = f64x4::from_slice(l, &[0.0, 1.0, 2.0, 3.0]) + f64::from(y + 4 * half as i32);
            let bent = row.simd_lt(f64::from(bend)).select(upper.at(row), lower.at(row));
            (ends[0][half], ends[1][half]) = (long.at(row).floor(), bent.floor());
        }
        let one = ends[0][0].narrow(ends[0][1]).max(0.0).min(width).to_int::<i32x8<L>>();
        let other = ends[1][0].narrow(ends[1][1]).max(0.0).min(width).to_int::<i32x8<L>>();
        let rows = i32x8::from_slice(l, &[0, 1, 2, 3, 4, 5, 6, 7]) + y;
        let filled = rows.simd_ge(first_row) & rows.simd_lt(end_row) & one.simd_ne(other);
        if filled.any_true() {
            let band = Band {
                corner: [left as f32, (top + y) as f32],
                place: (sink.origin() + (top + y) * STRIDE as i32 + left) as usize,
                starts: filled.select(one.min(other), i32x8::splat(l, STRIDE as i32)),
                stops: filled.select(one.max(other), i32x8::splat(l, 0)),
                plane: &plane,
                source: triangle.source,
            };
            let (start, stop) = (band.starts.reduce_min(), band.stops.reduce_max());
            // Blocks are the quicker way unless the spans fill little of them.
            let runs = ((band.stops - band.starts + L::N as i32).max(0)).reduce_sum();
            if 2 * runs >= (stop - start + L::N as i32) * BAND as i32 {
                band.by_blocks(l, start, stop, sink);
            } else {
                band.by_rows(l, filled.to_bitmask(), sink);
            }
        }
        y += BAND as i32;
    }
}

/// A triangle's spans in one band of a tile.
struct Band<'a, L: Lanes> {
    /// The pixel and the place of the band's first sample.
    corner: [f32; 2],
    place: usize,
    /// Each row's first column, and the one after its last.
    starts: i32x8<L>,
    stops: i32x8<L>,
    plane: &'a Plane<L::F>,
    source: Source,
}

impl<L: Lanes> Band<'_, L> {
    /// Takes blocks a vector wide and a band high, passing over those that the sink says are hidden.
    #[inline(always)]
    fn by_blocks(&self, l: L, start: i32, stop: i32, sink: &mut impl Sink) {
        let (plane, starts, stops) = (self.plane, self.starts.to_array(), self.stops.to_array());
        let (solid_start, solid_stop) = (self.starts.reduce_max(), self.stops.reduce_min());
        let mut rows = [l.float(0.0); BAND];
        for y in 0..BAND {
            rows[y] = plane.row::<L>(l.float(self.corner[1] + y as f32));
        }
        let (least, most) = (rows[0].min(rows[BAND - 1]), rows[0].max(rows[BAND - 1]));
        let band = sink.band(self.place);
        let mut x = start & -(L::N as i32);
        while x < stop {
            let (columns, place) = (l.ramp() + x, self.place + x as usize);
            let column = plane.column::<L>(columns.to_float::<L::F>() + self.corner[0]);
            if !sink.hides(l, band + x as usize, place, [plane.keys::<L>(least, column), plane.keys::<L>(most, column)])
            {
                if solid_start <= x && x + L::N as i32 <= solid_stop {
                    for y in 0..BAND {
                        let keys = plane.keys::<L>(rows[y], column);
                        sink.run(l, place + y * STRIDE, keys, L::M::splat(l, true), self.source);
                    }
                } else {
                    for y in 0..BAND {
                        let covered = columns.simd_ge(starts[y]) & columns.simd_lt(stops[y]);
                        sink.run(l, place + y * STRIDE, plane.keys::<L>(rows[y], column), covered, self.source);
                    }
                }
                sink.settle(l, band + x as usize, place);
            }
            x += L::N as i32;
        }
    }

    #[inline(always)]
    fn by_rows(&self, l: L, rows: u64, sink: &mut impl Sink) {
        let (plane, starts, stops) = (self.plane, self.starts.to_array(), self.stops.to_array());
        for y in Bits(rows) {
            let row = plane.row::<L>(l.float(self.corner[1] + y as f32));
            let (mut x, stop) = (starts[y % BAND], stops[y % BAND]);
            while x < stop {
                let columns = l.ramp() + x;
                let keys = plane.keys::<L>(row, plane.column::<L>(columns.to_float::<L::F>() + self.corner[0]));
                sink.run(l, self.place + y * STRIDE + x as usize, keys, columns.simd_lt(stop), self.source);
                x += L::N as i32;
            }
        }
    }
}
