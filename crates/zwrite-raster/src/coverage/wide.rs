//! Coverage of a triangle of any size, by scanline spans, so that few samples outside it are visited.
//!
//! A band that the triangle fills well is drawn in blocks, each of which Hi-Z may find hidden. Other bands are drawn
//! row by row.

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, u8x32};
use zwrite_core::simd::{Bits, Lanes};

use super::sink::Sink;
use super::spans::ScanTriangle;
use super::warped::warped_wide;
use crate::screen::depth_plane::DepthPlane;
use crate::screen::fragment::FragmentSource;
use crate::screen::tie_margin::tie_margin;
use crate::screen::tiling::{BAND, MAX_TILE_HEIGHT, STRIDE};
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;
use crate::tile::buffer::Spans;

/// A band is drawn in blocks only if that visits at most this many times the samples that rows would. The ratio is
/// empirical, and affects only speed.
const MOST_BLOCK_OVERHEAD: i32 = 2;

/// Covers a triangle of any size, on every grid.
#[inline(always)]
pub(crate) fn wide<L: Lanes, S: Sink>(l: L, triangle: &LargeTriangle, window: &Window, sink: &mut S) {
    l.apart(
        #[inline(always)]
        || {
            for (grid, &offset) in S::offsets(window).iter().enumerate().rev() {
                let shifted;
                let mut triangle = triangle;
                if S::is_multisampled(window) {
                    sink.select(grid);
                    shifted = triangle.seen_from(offset);
                    triangle = &shifted;
                }
                match window.warp {
                    Some(warp) => warped_wide(l, triangle, window, warp, sink),
                    None => on_grid(l, triangle, window, sink),
                }
            }
        },
    );
}

/// Covers a triangle where the samples lie at the pixel centres.
#[inline(always)]
fn on_grid<L: Lanes>(l: L, triangle: &LargeTriangle, window: &Window, sink: &mut impl Sink) {
    // All spans are found before any is drawn, so that no branch waits for them.
    let scan = ScanTriangle::new(triangle, window);
    let mut spans = sink.tile().spans.take().unwrap_or_else(zwrite_core::memory::zeroed_box);
    let mut rows_left = scan.find_spans(l, triangle, &mut spans);

    let [left, top] = window.first.map(|first| first as i32);
    let first_place = sink.tile().origin() + top * STRIDE as i32 + left;
    debug_assert!(first_place >= 0, "the window lies within the tile");
    let painter = SpanPainter {
        spans: &spans,
        window_left: window.first[0],
        first_place: first_place as usize,
        plane: triangle.plane.splat(l),
        origin: triangle.origin(window),
    };

    let mut bands_left = u8x32::from_slice(l, &rows_left).simd_ne(0).to_bitmask();
    let bands_for_blocks = if triangle.is_sliver() { 0 } else { bands_left };
    for band in Bits(bands_for_blocks) {
        if painter.try_blocks(l, band, sink) {
            rows_left[band] = 0;
            bands_left &= !(1 << band);
        }
    }
    // The masks of eight bands make one word of 64 rows.
    for (word, masks) in rows_left.as_chunks().0.iter().enumerate().filter(|_| bands_left != 0) {
        for row in Bits(u64::from_le_bytes(*masks)) {
            painter.draw_row(l, 64 * word + row, sink);
        }
    }
    sink.tile().spans = Some(spans);
}

/// A triangle's spans, with all that is needed to give their fragments to a sink.
struct SpanPainter<'a, L: Lanes> {
    /// The spans, with columns and rows counted from the window's first sample.
    spans: &'a Spans,
    /// The window's first column in the image.
    window_left: f32,
    /// The place of the window's first sample.
    first_place: usize,
    plane: DepthPlane<L::F>,
    origin: FragmentSource,
}

impl<L: Lanes> SpanPainter<'_, L> {
    /// The column terms of the keys, at a vector of the window's columns.
    #[inline(always)]
    fn column_terms(&self, columns: L::I) -> L::F {
        self.plane.column(columns.to_float::<L::F>() + self.window_left)
    }

    /// Draws a band in blocks, passing over those that Hi-Z finds hidden, and returns whether the band is done.
    ///
    /// The band is not done if its spans fill so little of their blocks that rows are the quicker way, or if the sink
    /// has left samples in doubt.
    #[inline(always)]
    fn try_blocks(&self, l: L, band: usize, sink: &mut impl Sink) -> bool {
        let lanes = L::N as i32;
        let top = band * BAND;
        let starts = i32x8::from_slice(l, &self.spans.starts[top..][..BAND]);
        let stops = i32x8::from_slice(l, &self.spans.stops[top..][..BAND]);
        let band_start = starts.reduce_min();
        let band_stop = stops.reduce_max();
        // Either way of drawing visits up to a vector of samples more than the span in each row.
        let samples_by_rows = (stops - starts + lanes).max(0).reduce_sum();
        let samples_by_blocks = (band_stop - band_start + lanes) * BAND as i32;
        if MOST_BLOCK_OVERHEAD * samples_by_rows < samples_by_blocks {
            return false;
        }

        // The columns from `solid_start` to `solid_stop` are covered in every row of the band.
        let solid_start = starts.reduce_max();
        let solid_stop = stops.reduce_min();
        // Rounding is monotonic, so the first and the last row have the extremes of the row terms.
        let top_term = self.spans.keys[top];
        let bottom_term = self.spans.keys[top + BAND - 1];
        let least_term = l.float(top_term).min(bottom_term);
        let most_term = l.float(top_term).max(bottom_term);

        let band_place = self.first_place + top * STRIDE;
        let mut x = band_start & -lanes;
        let mut in_doubt = 0;
        while x < band_stop {
            let columns = l.ramp() + x;
            let place = band_place + x as usize;
            // This index is right if the window starts at the tile's corner, as it does for sinks that keep Hi-Z.
            let block = band_place / BAND + x as usize;
            let column_terms = self.column_terms(columns);
            let key_range =
                [self.plane.keys::<L>(least_term, column_terms), self.plane.keys::<L>(most_term, column_terms)];
            if !sink.hides(l, block, place, key_range, self.origin) {
                // `black_box` has the spans loaded as they are used, and not broadcast ahead for blocks that may be
                // hidden.
                let spans = std::hint::black_box(self.spans);
                let starts = &spans.starts[top..][..BAND];
                let stops = &spans.stops[top..][..BAND];
                let row_terms = &spans.keys[top..][..BAND];
                let margin = tie_margin(l, key_range, self.origin.grazing_key);
                if solid_start <= x && x + lanes <= solid_stop {
                    for y in 0..BAND {
                        let keys = self.plane.keys::<L>(l.float(row_terms[y]), column_terms);
                        let covered = L::M::splat(l, true);
                        in_doubt |= sink.try_run(l, place + y * STRIDE, keys, covered, self.origin, margin);
                    }
                } else {
                    for y in 0..BAND {
                        let keys = self.plane.keys::<L>(l.float(row_terms[y]), column_terms);
                        let covered = columns.simd_ge(starts[y]) & columns.simd_lt(stops[y]);
                        in_doubt |= sink.try_run(l, place + y * STRIDE, keys, covered, self.origin, margin);
                    }
                }
                sink.settle(l, block, place);
            }
            x += lanes;
        }
        in_doubt == 0
    }

    /// Draws the span of the window's row `y`, which must not be empty.
    #[inline(always)]
    fn draw_row(&self, l: L, y: usize, sink: &mut impl Sink) {
        // The remainder changes nothing, and spares the bounds checks.
        debug_assert!(y < MAX_TILE_HEIGHT);
        let index = y % MAX_TILE_HEIGHT;
        let mut x = self.spans.starts[index];
        let stop = self.spans.stops[index];
        debug_assert!(0 <= x && x < stop);
        let row_term = l.float(self.spans.keys[index]);
        loop {
            let columns = l.ramp() + x;
            let keys = self.plane.keys::<L>(row_term, self.column_terms(columns));
            sink.run(l, self.first_place + y * STRIDE + x as usize, keys, columns.simd_lt(stop), self.origin);
            x += L::N as i32;
            if x >= stop {
                break;
            }
        }
    }
}
