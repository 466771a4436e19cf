//! The spanning scan-line method, after Watkins ("A real time visible surface algorithm", 1970): all faces at once, a
//! row at a time, with no depth buffer.
//!
//! Between two neighbouring edges the set of faces does not change. Depth keys are linear along a row, so a face that
//! is the nearest at both ends of such a span is the nearest all along it. Where the ends differ, faces cross, and the
//! span is halved.

use std::ops::Range;

use zwrite_raster::{Fragment, LargeTriangle, Pass};

use super::edge_table::EdgeTable;
use super::forward_target::ForwardTarget;
use super::plane_equation::PlaneEquation;
use super::soup::TriangleSoup;

/// Draws the nearest face of every span, so that each pixel is shaded once. Returns the bytes of working memory.
pub(super) fn draw(soup: &TriangleSoup, pass: Pass, forward: &mut ForwardTarget) -> usize {
    let faces = soup.set_up(pass);
    let planes: Vec<_> = faces.iter().map(|face| PlaneEquation::new(&face.plane)).collect();
    let mut edge_table = EdgeTable::default();
    edge_table.fill(&faces, forward.height);
    let mut active = ActiveFaces::new(faces.len());
    while let Some((y, edges)) = edge_table.next_row() {
        for (i, edge) in edges.iter().enumerate() {
            active.toggle(edge.face);
            let Some(next_edge) = edges.get(i + 1) else { break };
            let span = edge.x.max(0)..next_edge.x.min(forward.width as i64);
            if !span.is_empty() && !active.faces.is_empty() {
                let scan_line = ScanLine { faces: &faces, planes: &planes, active: &active.faces, y };
                scan_line.draw_span(span, forward);
            }
        }
        debug_assert!(active.faces.is_empty(), "a row leaves every face that it enters");
    }
    size_of_val(&faces[..]) + size_of_val(&planes[..]) + size_of_val(&active.slots[..]) + edge_table.bytes()
}

/// The set of faces that the scan is inside, as it moves along a row.
struct ActiveFaces {
    /// The faces' indices, in no particular order.
    faces: Vec<usize>,
    /// Each face's index in `faces`, if it is there.
    slots: Vec<Option<usize>>,
}

impl ActiveFaces {
    fn new(face_count: usize) -> Self {
        Self { faces: Vec::new(), slots: vec![None; face_count] }
    }

    /// Crosses an edge of `face`, which enters the face or leaves it.
    fn toggle(&mut self, face: usize) {
        match self.slots[face].take() {
            None => {
                self.slots[face] = Some(self.faces.len());
                self.faces.push(face);
            }
            Some(slot) => {
                self.faces.swap_remove(slot);
                if let Some(&moved) = self.faces.get(slot) {
                    self.slots[moved] = Some(slot);
                }
            }
        }
    }
}

/// One row of the image, between two neighbouring edges.
struct ScanLine<'a> {
    faces: &'a [LargeTriangle],
    planes: &'a [PlaneEquation],
    /// The indices of the faces that cover the row here. There is at least one.
    active: &'a [usize],
    y: usize,
}

impl ScanLine<'_> {
    /// A face's depth key at column `x`.
    fn key(&self, face: usize, x: i64) -> f32 {
        let plane = &self.planes[face];
        plane.key(plane.z(x, self.y))
    }

    /// The active face that is in front at column `x`.
    fn nearest_face(&self, x: i64, forward: &mut ForwardTarget) -> usize {
        let place = forward.place(x, self.y);
        let sample_of = |face: usize| (self.key(face, x), self.faces[face].source);
        let mut nearest = self.active[0];
        let mut nearest_sample = sample_of(nearest);
        for &face in &self.active[1..] {
            let sample = sample_of(face);
            if forward.is_in_front(place, sample, nearest_sample) {
                nearest = face;
                nearest_sample = sample;
            }
        }
        nearest
    }

    /// Draws a span, halving it until one face is the nearest at both ends.
    fn draw_span(&self, span: Range<i64>, forward: &mut ForwardTarget) {
        debug_assert!(!span.is_empty());
        let face = self.nearest_face(span.start, forward);
        let last = span.end - 1;
        if last > span.start && face != self.nearest_face(last, forward) {
            let middle = span.start.midpoint(span.end).max(span.start + 1);
            self.draw_span(span.start..middle, forward);
            self.draw_span(middle..span.end, forward);
            return;
        }
        for x in span {
            let key = self.key(face, x);
            if key > forward.empty_key {
                forward.put(Fragment { place: forward.place(x, self.y), key, source: self.faces[face].source });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_active_faces_are_those_crossed_an_odd_number_of_times() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut active = ActiveFaces::new(9);
        let mut is_inside = [false; 9];
        for _ in 0..500 {
            let face = rng.usize(..9);
            active.toggle(face);
            is_inside[face] ^= true;
            let mut found = active.faces.clone();
            found.sort_unstable();
            assert_eq!(found, (0..9).filter(|&face| is_inside[face]).collect::<Vec<_>>());
        }
    }
}
