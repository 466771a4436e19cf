//! The edge table and active edge table of the scan-line methods (Foley, van Dam, Feiner and Hughes, "Computer
//! Graphics: Principles and Practice").
//!
//! Edges are sorted by their first row, and stepped down the image in integers, as in Bresenham's algorithm. No step
//! rounds, so the spans hold exactly the pixels that the rasteriser's edge functions and top-left rule give.

use zwrite_core::interrupt::{Pace, paced};
use zwrite_raster::LargeTriangle;

/// Corners are in fixed point, with this many bits below the pixel. Samples lie at whole pixels.
const SUBPIXEL_BITS: u32 = 8;
/// The fixed-point units in one pixel.
const PIXEL: i64 = 1 << SUBPIXEL_BITS;

/// The first row at or below a fixed-point y.
fn ceil_to_row(y: i64) -> i64 {
    (y + PIXEL - 1) >> SUBPIXEL_BITS
}

/// An edge that crosses at least one row of the image.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    /// The index of the face that the edge bounds.
    pub face: usize,
    /// The first column on the edge or to its right, in the current row. A span includes its left edge's column and
    /// excludes its right edge's, which is the top-left rule.
    pub x: i64,
    first_row: i64,
    /// The row after the last one that the edge crosses.
    end_row: i64,
    /// The edge crosses the current row at exactly `x - remainder / divisor`, with `remainder` in `0..divisor`.
    remainder: i64,
    divisor: i64,
    /// Each row moves the crossing by `whole_step + fraction_step / divisor` columns.
    whole_step: i64,
    /// The numerator of the step's fraction, in `0..divisor`.
    fraction_step: i64,
}

impl Edge {
    /// The edge between two fixed-point corners, or `None` if it crosses none of an image's `height` rows.
    fn new(face: usize, a: [i32; 2], b: [i32; 2], height: usize) -> Option<Self> {
        let (top, bottom) = if a[1] <= b[1] { (a, b) } else { (b, a) };
        let [top_x, top_y] = top.map(i64::from);
        let [bottom_x, bottom_y] = bottom.map(i64::from);
        let first_row = ceil_to_row(top_y).max(0);
        let end_row = ceil_to_row(bottom_y).min(height as i64);
        if first_row >= end_row {
            return None;
        }
        let dx = bottom_x - top_x;
        let dy = bottom_y - top_y;
        // The edge crosses its first row at `numerator / divisor` pixels, and `x` is that rounded up.
        let numerator = top_x * dy + (PIXEL * first_row - top_y) * dx;
        let divisor = PIXEL * dy;
        Some(Self {
            face,
            x: -(-numerator).div_euclid(divisor),
            first_row,
            end_row,
            remainder: (-numerator).rem_euclid(divisor),
            divisor,
            whole_step: dx.div_euclid(dy),
            fraction_step: PIXEL * dx.rem_euclid(dy),
        })
    }

    /// Moves to the next row.
    fn step_down(&mut self) {
        self.x += self.whole_step;
        self.remainder -= self.fraction_step;
        if self.remainder < 0 {
            self.x += 1;
            self.remainder += self.divisor;
        }
        debug_assert!((0..self.divisor).contains(&self.remainder));
    }
}

/// The edges of some faces, given out row by row from the top.
#[derive(Default)]
pub(super) struct EdgeTable {
    /// The edges that start below the current row, with the next to start last.
    pending: Vec<Edge>,
    /// The edges that cross the current row, from left to right.
    active: Vec<Edge>,
    row: i64,
    pace: Pace,
}

impl EdgeTable {
    /// Takes in the edges of `faces`, for an image of `height` rows. The table must be new, or have run out of rows.
    pub(super) fn fill(&mut self, faces: &[LargeTriangle], height: usize) {
        debug_assert!(self.pending.is_empty() && self.active.is_empty());
        for (face, LargeTriangle { corners, .. }) in paced(faces).enumerate() {
            let edges = (0..3).filter_map(|i| Edge::new(face, corners[i], corners[(i + 1) % 3], height));
            self.pending.extend(edges);
        }
        self.pending.sort_unstable_by_key(|edge| -edge.first_row);
    }

    /// Moves to the next row that any edge crosses. Returns that row, and its active edges from left to right.
    pub(super) fn next_row(&mut self) -> Option<(usize, &[Edge])> {
        self.pace.count(self.active.len());
        self.row += 1;
        self.active.retain(|edge| edge.end_row > self.row);
        self.active.iter_mut().for_each(Edge::step_down);
        if self.active.is_empty() {
            self.row = self.pending.last()?.first_row;
        }
        while let Some(edge) = self.pending.pop_if(|edge| edge.first_row == self.row) {
            self.active.push(edge);
        }
        self.active.sort_by_key(|edge| edge.x);
        debug_assert!(self.active.len().is_multiple_of(2), "a row leaves every face that it enters");
        Some((self.row as usize, &self.active))
    }

    /// The bytes of memory that the table holds.
    pub(super) fn bytes(&self) -> usize {
        (self.pending.capacity() + self.active.capacity()) * size_of::<Edge>()
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use zwrite_raster::{DepthPlane, PrimitiveId};

    use super::*;

    const SIDE: usize = 12;

    fn triangle(corners: [[i32; 2]; 3]) -> LargeTriangle {
        let plane = DepthPlane { origin: [0.0; 2], key: 1.0, slope: [0.0; 2], least: 1.0, most: 1.0 };
        LargeTriangle { corners, plane, source: PrimitiveId::default() }
    }

    /// Whether a pixel is inside all three edge functions. The top-left rule is the same as moving the sample right by
    /// a tiny amount, and down by a far tinier one.
    fn covers(corners: [[i32; 2]; 3], x: i64, y: i64) -> bool {
        let signs = [0, 1, 2].map(|i| {
            let [ax, ay] = corners[i].map(i64::from);
            let [bx, by] = corners[(i + 1) % 3].map(i64::from);
            let edge_function = (bx - ax) * (256 * y - ay) - (by - ay) * (256 * x - ax);
            (edge_function, ay - by, bx - ax).cmp(&(0, 0, 0)) as i32
        });
        signs == [1; 3] || signs == [-1; 3]
    }

    #[test]
    fn spans_hold_exactly_the_pixels_of_the_top_left_rule() {
        let mut rng = Rng::with_seed(1);
        let mut table = EdgeTable::default();
        for case in 0..2000 {
            // Corners on whole pixels put many samples exactly on edges.
            let grid = if case % 2 == 0 { 256 } else { 1 };
            let corners = [(); 3].map(|()| [(); 2].map(|()| rng.i32(-1000..4000) / grid * grid));
            table.fill(&[triangle(corners)], SIDE);
            let mut spans = vec![0..0; SIDE];
            while let Some((y, edges)) = table.next_row() {
                assert_eq!(edges.len(), 2);
                spans[y] = edges[0].x..edges[1].x;
            }
            for (y, span) in (0..).zip(&spans) {
                for x in -5..17 {
                    assert_eq!(span.contains(&x), covers(corners, x, y), "({x}, {y}) in {corners:?}");
                }
            }
        }
    }

    #[test]
    fn rows_without_edges_are_skipped() {
        let at_row = |row: i32| triangle([[0, 256 * row], [512, 256 * row], [0, 256 * (row + 2)]]);
        let mut table = EdgeTable::default();
        table.fill(&[at_row(7), at_row(1), at_row(11)], SIDE);
        let mut rows = Vec::new();
        while let Some((y, edges)) = table.next_row() {
            rows.push((y, edges[0].face));
        }
        assert_eq!(rows, [(1, 1), (2, 1), (7, 0), (8, 0), (11, 2)]);
    }
}
