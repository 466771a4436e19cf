//! Faces of any number of corners, cut into triangles.

use glam::DVec3;
use zwrite_core::geometry::Vertices;

use crate::error::{Parsed, fault};

/// A concave face with more corners than this is refused: cutting it takes time that grows with their square.
const MOST_CONCAVE_CORNERS: usize = 50_000;

/// Faces, in order.
#[derive(Default)]
pub(super) struct Polygons {
    /// Every corner's vertex.
    pub corners: Vec<u32>,
    /// How many corners each face has.
    pub sizes: Vec<u32>,
}

/// How faces were cut.
pub(super) struct Cut {
    /// Each triangle's corners, as places in the list of all corners.
    corners: Vec<[usize; 3]>,
    /// Each triangle's face.
    faces: Vec<u32>,
    /// Whether all faces are triangles already, in which case both lists are empty.
    whole: bool,
}

impl Polygons {
    /// Convex faces become fans from their first corner. Those of under three corners give nothing.
    pub(super) fn cut(&self, vertices: &Vertices) -> Parsed<Cut> {
        let mut cut = Cut { corners: Vec::new(), faces: Vec::new(), whole: self.sizes.iter().all(|&size| size == 3) };
        if cut.whole {
            return Ok(cut);
        }
        let mut first = 0;
        let mut points = Vec::new();
        let mut ears = Vec::<u32>::new();
        let mut cutter = earcut::Earcut::new();
        for (face, size) in (0..).zip(self.sizes.iter().map(|&size| size as usize)) {
            points.clear();
            for &vertex in &self.corners[first..first + size] {
                if vertex as usize >= vertices.len() {
                    return Err(fault!(
                        "face {face} refers to vertex {vertex}, but there are only {} vertices",
                        vertices.len()
                    ));
                }
                points.push(DVec3::from(vertices.get(vertex as usize)));
            }
            let normal: DVec3 = points.windows(2).map(|pair| (pair[0] - points[0]).cross(pair[1] - points[0])).sum();
            let turn = |a: usize, b: usize, c: usize| (points[b] - points[a]).cross(points[c] - points[a]).dot(normal);
            ears.clear();
            if normal.is_finite() && (2..size).any(|i| turn(0, i - 1, i) < 0.0) {
                if size > MOST_CONCAVE_CORNERS {
                    return Err(fault!(
                        "face {face} is concave and has {size} corners, past the limit of {MOST_CONCAVE_CORNERS}"
                    ));
                }
                let (x, y) = normal.normalize_or(DVec3::Z).any_orthonormal_pair();
                cutter.earcut(
                    points.iter().map(|point| [x, y].map(|axis| axis.dot(point - points[0]))),
                    &[],
                    &mut ears,
                );
            }
            if ears.is_empty() {
                cut.corners.extend((2..size).map(|i| [first, first + i - 1, first + i]));
            }
            for [a, b, c] in ears.as_chunks().0.iter().map(|ear| ear.map(|corner| corner as usize)) {
                cut.corners.push(if turn(a, b, c) < 0.0 { [a, c, b] } else { [a, b, c] }.map(|corner| first + corner));
            }
            cut.faces.resize(cut.corners.len(), face);
            first += size;
        }
        Ok(cut)
    }
}

impl Cut {
    /// From something that each corner has to the same for each triangle.
    pub(super) fn by_corner(&self, mut values: Vec<u32>) -> Vec<[u32; 3]> {
        if self.whole {
            values.shrink_to_fit();
            return bytemuck::try_cast_vec(values).unwrap_or_else(|(_, values)| values.as_chunks().0.to_vec());
        }
        self.corners.iter().map(|triangle| triangle.map(|corner| values[corner])).collect()
    }

    /// Each triangle's corners in an attribute that has one row for each of `count` faces.
    pub(super) fn face_rows(&self, count: usize) -> Vec<[u32; 3]> {
        self.by_face((0..count as u32).map(|face| [face; 3]).collect())
    }

    /// From something that each face has to the same for each triangle.
    pub(super) fn by_face<T: Copy>(&self, values: Vec<T>) -> Vec<T> {
        if self.whole { values } else { self.faces.iter().map(|&face| values[face as usize]).collect() }
    }
}
