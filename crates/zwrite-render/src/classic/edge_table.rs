//! The edge table of the scan-line methods: edges sorted by their first row, and those active in the current one.

use zwrite_core::interrupt::{Pace, paced};
use zwrite_raster::{DepthPlane, LargeTriangle};

/// An edge that crosses at least one row, stepped down the image in whole numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    /// The face that it bounds.
    pub face: usize,
    /// The first column on it or to its right, in the current row. That is the top-left rule for left and right edges.
    pub x: i64,
    first_row: i64,
    end_row: i64,
    /// The crossing lies `remainder / divisor` short of `x`, and each row adds `step` columns and `carry / divisor`.
    remainder: i64,
    divisor: i64,
    step: i64,
    carry: i64,
}

impl Edge {
    /// From corners in 1/256 pixel, for an image of `height` rows.
    fn new(face: usize, a: [i32; 2], b: [i32; 2], height: usize) -> Option<Self> {
        let [top, bottom] = if a[1] <= b[1] { [a, b] } else { [b, a] }.map(|corner| corner.map(i64::from));
        let (first_row, end_row) = (((top[1] + 255) >> 8).max(0), ((bottom[1] + 255) >> 8).min(height as i64));
        if first_row >= end_row {
            return None;
        }
        let (dx, dy) = (bottom[0] - top[0], bottom[1] - top[1]);
        let (crossing, divisor) = (top[0] * dy + (256 * first_row - top[1]) * dx, 256 * dy);
        let (x, remainder) = (-(-crossing).div_euclid(divisor), (-crossing).rem_euclid(divisor));
        Some(Self {
            face,
            x,
            first_row,
            end_row,
            remainder,
            divisor,
            step: dx.div_euclid(dy),
            carry: 256 * dx.rem_euclid(dy),
        })
    }

    fn step_down(&mut self) {
        (self.x, self.remainder) = (self.x + self.step, self.remainder - self.carry);
        if self.remainder < 0 {
            (self.x, self.remainder) = (self.x + 1, self.remainder + self.divisor);
        }
    }
}

#[derive(Default)]
pub(super) struct EdgeTable {
    /// The edges that have not begun, with the first to begin last.
    waiting: Vec<Edge>,
    active: Vec<Edge>,
    row: i64,
    pace: Pace,
}

impl EdgeTable {
    /// Starts afresh with the edges of these faces.
    pub(super) fn fill(&mut self, faces: &[LargeTriangle], height: usize) {
        for (face, LargeTriangle { corners, .. }) in paced(faces).enumerate() {
            self.waiting.extend((0..3).filter_map(|i| Edge::new(face, corners[i], corners[(i + 1) % 3], height)));
        }
        self.waiting.sort_unstable_by_key(|edge| -edge.first_row);
    }

    /// Moves to the next row that has edges, and gives it with its active edges from left to right.
    pub(super) fn next_row(&mut self) -> Option<(usize, &[Edge])> {
        self.pace.count(self.active.len());
        self.row += 1;
        self.active.retain(|edge| edge.end_row > self.row);
        self.active.iter_mut().for_each(Edge::step_down);
        if self.active.is_empty() {
            self.row = self.waiting.last()?.first_row;
        }
        while let Some(edge) = self.waiting.pop_if(|edge| edge.first_row == self.row) {
            self.active.push(edge);
        }
        self.active.sort_by_key(|edge| edge.x);
        Some((self.row as usize, &self.active))
    }

    pub(super) fn bytes(&self) -> usize {
        (self.waiting.capacity() + self.active.capacity()) * size_of::<Edge>()
    }
}

/// A face's plane Ax + By + Cz + D = 0, where x and y are a pixel and z is its key.
#[derive(Clone, Copy)]
pub(super) struct Equation {
    pub a: f64,
    pub b: f64,
    pub c: f64,
    pub d: f64,
    range: [f32; 2],
}

impl Equation {
    pub(super) fn new(plane: &DepthPlane<f32>) -> Self {
        let ([a, b], [x, y]) = (plane.slope.map(f64::from), plane.origin.map(f64::from));
        Self { a, b, c: -1.0, d: f64::from(plane.key) - a * x - b * y, range: [plane.least, plane.most] }
    }

    pub(super) fn z(&self, x: i64, y: usize) -> f64 {
        -(self.a * x as f64 + self.b * y as f64 + self.d) / self.c
    }

    /// A z as a key, kept within the face's own.
    pub(super) fn key(&self, z: f64) -> f32 {
        (z as f32).max(self.range[0]).min(self.range[1])
    }
}
