//! A triangle of any size: each row's span is solved for, so no sample outside it is visited.

use fearless_simd::{f64x4, i32x8, prelude::*};

use super::Sink;
use crate::lanes::Lanes;
use crate::plane::Plane;
use crate::tile::{STRIDE, Source};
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

/// Covers a triangle whose corners are in 1/256 pixel.
#[inline(always)]
pub(crate) fn wide<L: Lanes>(
    l: L,
    mut corners: [[i32; 2]; 3],
    plane: &Plane<f32>,
    window: &Window,
    sink: &mut impl Sink,
    source: Source,
) {
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        let swap = corners[b][1] < corners[a][1];
        (corners[a], corners[b]) =
            std::hint::select_unpredictable(swap, (corners[b], corners[a]), (corners[a], corners[b]));
    }
    // A sample level with the top is inside, and one level with the bottom is not.
    let left = window.first[0] as i32;
    let top = ((corners[0][1] + 255) >> 8).max(window.first[1] as i32);
    let rows = ((corners[2][1] + 255) >> 8).min(window.last[1] as i32 + 1) - top;
    let [a, b, c] = crate::three!(i => [i64::from(corners[i][0] - (left << 8)), i64::from(corners[i][1] - (top << 8))]);
    let (long, upper, lower) = (Crossing::new(a, c), Crossing::new(a, b), Crossing::new(b, c));
    let (bend, width) = (((b[1] + 255) >> 8) as f64, f64::from(window.last[0] - window.first[0]) + 1.0);

    let plane = plane.splat(l);
    let ramp = l.ramp().to_float::<L::F>() + left as f32;
    let mut place = (sink.origin() + top * STRIDE as i32 + left) as usize;
    let mut y = l.float(top as f32);
    let mut done = 0;
    while done < rows {
        // The spans of eight rows.
        let mut ends = [[f64x4::splat(l, 0.0); 2]; 2];
        for half in 0..2 {
            let row = f64x4::from_slice(l, &[0.0, 1.0, 2.0, 3.0]) + f64::from(done + 4 * half as i32);
            let bent = row.simd_lt(bend).select(upper.at(row), lower.at(row));
            (ends[0][half], ends[1][half]) = (long.at(row).floor(), bent.floor());
        }
        let one = ends[0][0].narrow(ends[0][1]).max(0.0).min(width as f32).to_int::<i32x8<L>>();
        let other = ends[1][0].narrow(ends[1][1]).max(0.0).min(width as f32).to_int::<i32x8<L>>();
        let (starts, stops) = (one.min(other).to_array(), one.max(other).to_array());

        for i in 0..(rows - done).min(8) as usize {
            let row = plane.row::<L>(y);
            let (mut x, stop) = (starts[i], stops[i]);
            let mut columns = ramp + l.int(x).to_float::<L::F>();
            while x + (L::N as i32) < stop {
                let keys = plane.keys::<L>(row, plane.column::<L>(columns));
                sink.run(l, place + x as usize, keys, L::M::splat(l, true), source);
                (x, columns) = (x + L::N as i32, columns + L::N as f32);
            }
            let keys = plane.keys::<L>(row, plane.column::<L>(columns));
            sink.run(l, place + x as usize, keys, l.ramp().simd_lt(stop - x), source);
            (y, place) = (y + 1.0, place + STRIDE);
        }
        done += 8;
    }
}
