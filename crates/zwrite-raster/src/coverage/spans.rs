//! Scanline conversion: solving for the span of columns that a triangle covers in each row, a band of rows at a time.
//!
//! The arithmetic is in `f64`, yet gives exactly the samples that the integer edge functions give.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4, i32x8};
use zwrite_core::simd::Lanes;
use zwrite_core::{three, unrolled};

use crate::screen::snap::{SUBPIXEL_BITS, ceil_to_pixel};
use crate::screen::tiling::{BAND, MAX_TILE_HEIGHT, STRIDE};
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;
use crate::tile::buffer::Spans;

/// 1.5 · 2²⁰. With this added, an `f64` within 2¹⁹ of zero has its floor in its upper 32 bits and its fraction in the
/// lower 32, so no conversion is needed. The upper bits of values further out still sort correctly.
const FLOOR_SHIFT: f64 = (3 << 19) as f64;
/// The upper 32 bits that stand for column 0 after [`FLOOR_SHIFT`] has been added.
const COLUMN_ZERO: i32 = (FLOOR_SHIFT.to_bits() >> 32) as i32;

/// For each band of a window, the mask of its rows whose span is not empty.
pub(super) type FilledRows = [u8; MAX_TILE_HEIGHT / BAND];

/// Where an edge crosses each row, as a linear function whose floor is the first column on or to the right of the edge.
#[derive(Clone, Copy)]
struct Crossing {
    /// The function's value at row 0, plus [`FLOOR_SHIFT`].
    at_row_zero: f64,
    /// What the function gains per row.
    step: f64,
}

impl Crossing {
    /// The edge from `top` down to `bottom`, in 1/256 pixel from the window's first sample.
    ///
    /// A sample on the edge counts as being to its right, which is the top-left rule for left and right edges alike.
    ///
    /// The column is the least x with 256·x·dy ≥ top.x·dy + (256·row − top.y)·dx. That is ⌈n / dy⌉ for the whole number
    /// n = `constant` + row·dx, and so ⌊(n + dy − ½) / dy⌋. The half keeps the quotient at least 1/(2·dy) from any
    /// whole number, which is 2⁻²⁶ or more within the guard band. Where the column is in the tile, `f64` errs by far
    /// less: by 2⁻³² in the two sums with the shift, and by a few times 2⁻⁵³ of terms that are at most about 2³³/dy.
    #[inline(always)]
    fn new(top: [i64; 2], bottom: [i64; 2]) -> Self {
        let dx = bottom[0] - top[0];
        let dy = bottom[1] - top[1];
        debug_assert!((0..=1 << 25).contains(&dy) && dx.abs() <= 1 << 25);
        let constant = ceil_to_pixel(top[0] * dy - top[1] * dx);
        // A horizontal edge crosses no row, and only has to stay finite.
        let inverse_dy = 1.0 / dy.max(1) as f64;
        let at_row_zero = ((constant + dy) as f64 - 0.5) * inverse_dy + FLOOR_SHIFT;
        Self { at_row_zero, step: dx as f64 * inverse_dy }
    }

    /// The columns at a band of rows, counted from [`COLUMN_ZERO`]. The rows come as two halves of four.
    #[inline(always)]
    fn at<L: Lanes>(self, rows: [f64x4<L>; 2]) -> i32x8<L> {
        let [upper, lower] = unrolled!(0 1, i => (rows[i] * self.step + self.at_row_zero).bitcast::<i32x8<L>>());
        upper.unzip_high(lower)
    }
}

/// Sorts a triangle's corners from top to bottom, with no branch.
#[inline(always)]
fn sorted_by_y(mut corners: [[i32; 2]; 3]) -> [[i32; 2]; 3] {
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        let out_of_order = corners[b][1] < corners[a][1];
        let kept = (corners[a], corners[b]);
        let swapped = (corners[b], corners[a]);
        (corners[a], corners[b]) = std::hint::select_unpredictable(out_of_order, swapped, kept);
    }
    corners
}

/// A triangle as its three edges, measured from a window's first sample.
pub(super) struct ScanTriangle {
    /// The edge from the top corner to the bottom one, which bounds one side of every span.
    long_edge: Crossing,
    /// The edge from the top corner to the middle one, which bounds the other side above `middle_row`.
    upper_edge: Crossing,
    /// The edge from the middle corner to the bottom one, which bounds the other side from `middle_row` on.
    lower_edge: Crossing,
    /// The first row at or below the top corner. It is negative if the corner is above the window.
    first_row: i32,
    /// The first row at or below the middle corner.
    middle_row: i32,
    /// The row after the last one that is both in the triangle and in the window.
    end_row: i32,
    /// The window's number of columns.
    width: i32,
    /// The window's top row in the image.
    window_top: i32,
}

impl ScanTriangle {
    /// Sorts a triangle's corners and forms its edges.
    #[inline(always)]
    pub(super) fn new(triangle: &LargeTriangle, window: &Window) -> Self {
        let corners = sorted_by_y(triangle.corners);
        let [window_left, window_top] = window.first.map(|first| first as i32);
        let [top, middle, bottom] = three!(i => [
            i64::from(corners[i][0] - (window_left << SUBPIXEL_BITS)),
            i64::from(corners[i][1] - (window_top << SUBPIXEL_BITS)),
        ]);
        let height = window.last[1] as i32 - window_top + 1;
        debug_assert!(height <= MAX_TILE_HEIGHT as i32);
        Self {
            long_edge: Crossing::new(top, bottom),
            upper_edge: Crossing::new(top, middle),
            lower_edge: Crossing::new(middle, bottom),
            // By the top-left rule, a row level with the top is inside, and one level with the bottom is not.
            first_row: ceil_to_pixel(top[1]) as i32,
            middle_row: ceil_to_pixel(middle[1]) as i32,
            end_row: (ceil_to_pixel(bottom[1]) as i32).min(height),
            width: window.last[0] as i32 - window_left + 1,
            window_top,
        }
    }

    /// Writes the span and the row term of every row in the bands that the triangle touches.
    ///
    /// An empty span gets a start of [`STRIDE`] and a stop of 0, so that it does not widen its band's extent.
    #[inline(always)]
    pub(super) fn find_spans<L: Lanes>(&self, l: L, triangle: &LargeTriangle, spans: &mut Spans) -> FilledRows {
        let mut filled: FilledRows = [0; _];
        let mut y = self.first_row.max(0) & -(BAND as i32);
        let mut rows = i32x8::from_slice(l, &[0, 1, 2, 3, 4, 5, 6, 7]) + y;
        let mut float_rows =
            unrolled!(0 1, half => f64x4::from_slice(l, &[0.0, 1.0, 2.0, 3.0]) + f64::from(y + 4 * half as i32));
        while y < self.end_row {
            let long_side = self.long_edge.at(float_rows);
            let above_middle = rows.simd_lt(self.middle_row);
            let short_side = above_middle.select(self.upper_edge.at(float_rows), self.lower_edge.at(float_rows));
            let long_side = self.clamp_to_window(long_side);
            let short_side = self.clamp_to_window(short_side);

            let row_terms = triangle.plane.splat_as::<L, f32x8<L>>(l).row((rows + self.window_top).to_float());
            row_terms.store_slice(&mut spans.keys[y as usize..][..BAND]);

            let is_filled = rows.simd_ge(self.first_row) & rows.simd_lt(self.end_row) & long_side.simd_ne(short_side);
            let band = y as usize / BAND;
            let starts = is_filled.select(long_side.min(short_side), i32x8::splat(l, STRIDE as i32));
            starts.store_slice(&mut spans.starts[band * BAND..][..BAND]);
            let stops = long_side.max(short_side) & is_filled.to_vector();
            stops.store_slice(&mut spans.stops[band * BAND..][..BAND]);
            filled[band] = is_filled.to_bitmask() as u8;

            y += BAND as i32;
            rows += BAND as i32;
            float_rows = [float_rows[0] + BAND as f64, float_rows[1] + BAND as f64];
        }
        filled
    }

    /// Turns columns that are counted from [`COLUMN_ZERO`] into the window's columns, from 0 to its width.
    #[inline(always)]
    fn clamp_to_window<L: Lanes>(&self, columns: i32x8<L>) -> i32x8<L> {
        columns.max(COLUMN_ZERO).min(COLUMN_ZERO + self.width) - COLUMN_ZERO
    }
}
