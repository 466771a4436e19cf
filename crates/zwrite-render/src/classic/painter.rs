//! The painter's algorithm: sort the faces by their farthest depth, and paint from the back with no depth test.
//!
//! This is the first step of the depth sort of Newell, Newell and Sancha (1972), without their overlap tests and
//! splitting. No order of whole faces is right where they cross or overlap in a cycle, and this order can be wrong
//! elsewhere too.

use std::cmp::Ordering;

use glam::DVec3;
use zwrite_core::interrupt::{Pace, paced, paced_order};
use zwrite_raster::Pass;

use super::forward_target::ForwardTarget;
use super::soup::{SoupTriangle, TriangleSoup};
use crate::view::view_scene::ViewScene;

/// Two triangles are coplanar if the dot product of their unit normals is above this. As cos θ ≈ 1 − θ²/2, that allows
/// 4.5e-5 radians, an empirical margin for a flat polygon whose corners were rounded to `f32`.
const COPLANAR_COSINE: f64 = 1.0 - 1e-9;

/// Paints the faces from back to front. Returns the bytes of working memory.
pub(super) fn draw(view_scene: &ViewScene, soup: &TriangleSoup, pass: Pass, forward: &mut ForwardTarget) -> usize {
    let depths = face_depths(view_scene, soup);
    let order = painting_order(depths.len(), |a, b| depths[a].back_to_front(depths[b]));
    paint(view_scene, soup, &order, pass, forward) + size_of_val(&depths[..])
}

/// What a face is sorted by: depths along the camera's axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FaceDepth {
    farthest: f32,
    /// The mean over the corners of the face's triangles.
    mean: f32,
}

impl FaceDepth {
    fn new(triangles: &[SoupTriangle]) -> Self {
        let depths = || triangles.iter().flat_map(|triangle| triangle.depths);
        Self { farthest: depths().fold(f32::MIN, f32::max), mean: depths().sum::<f32>() / (3 * triangles.len()) as f32 }
    }

    /// Orders faces by their farthest depth and then by their mean depth, the greatest first.
    pub(super) fn back_to_front(self, other: Self) -> Ordering {
        other.farthest.total_cmp(&self.farthest).then(other.mean.total_cmp(&self.mean))
    }
}

/// Sorts the indices of `count` triangles. Among equals the earliest is painted last, and so wins, as the tie rule says.
pub(super) fn painting_order(count: usize, compare: impl Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).rev().collect();
    order.sort_by(paced_order(|&a: &usize, &b| compare(a, b)));
    order
}

/// The depth of each triangle's face. A quad or other flat polygon, which a file's reader has cut into consecutive
/// triangles, is one face again here.
pub(super) fn face_depths(view_scene: &ViewScene, soup: &TriangleSoup) -> Vec<FaceDepth> {
    let triangles: Vec<_> = soup.triangles().collect();
    let corners = |triangle: &SoupTriangle| view_scene.instances[triangle.instance].geometry.triangle(triangle.row);
    let mut depths = Vec::with_capacity(triangles.len());
    let mut pace = Pace::default();
    while depths.len() < triangles.len() {
        pace.count(1);
        let rest = &triangles[depths.len()..];
        let face = &rest[..polygon_length(rest, corners)];
        depths.resize(depths.len() + face.len(), FaceDepth::new(face));
    }
    depths
}

/// How many of the first `triangles` make one flat polygon. Each must be of the same instance and in the same plane as
/// the first, and share an edge with the one before. From the third on, each must also start at the first's first
/// corner, as the triangles of a fan do.
fn polygon_length(triangles: &[SoupTriangle], corners_of: impl Fn(&SoupTriangle) -> [DVec3; 3]) -> usize {
    let unit_normal = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a).normalize();
    let first = corners_of(&triangles[0]);
    let normal = unit_normal(first);
    let continues_polygon = |i: usize| {
        let previous = corners_of(&triangles[i - 1]);
        let corners = corners_of(&triangles[i]);
        let is_same_instance = triangles[i].instance == triangles[0].instance;
        let shares_an_edge = corners.iter().filter(|corner| previous.contains(corner)).count() == 2;
        let is_coplanar = unit_normal(corners).dot(normal) > COPLANAR_COSINE;
        let continues_fan = i == 1 || corners[0] == first[0];
        is_same_instance && shares_an_edge && is_coplanar && continues_fan
    };
    paced(1..triangles.len()).find(|&i| !continues_polygon(i)).unwrap_or(triangles.len())
}

/// Paints the triangles in `order`, each over all before it. Returns the bytes of working memory.
pub(super) fn paint(
    view_scene: &ViewScene,
    soup: &TriangleSoup,
    order: &[usize],
    pass: Pass,
    forward: &mut ForwardTarget,
) -> usize {
    let mut sorted = TriangleSoup::empty(view_scene.camera.projection(), &view_scene.instances);
    paced(order).for_each(|&triangle| sorted.push_from(soup, triangle));
    sorted.for_each_fragment(pass, |fragment| forward.put(fragment));
    sorted.bytes() + size_of_val(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faces_go_by_farthest_depth_then_mean_depth_and_the_earliest_of_equals_is_last() {
        let corner_depths = [[1.0, 1.0, 4.0], [3.0; 3], [4.0; 3], [3.0; 3], [0.0, 0.0, 5.0]];
        let depths = corner_depths.map(|depths| FaceDepth::new(&[SoupTriangle { instance: 0, row: 0, depths }]));
        assert_eq!(depths[0], FaceDepth { farthest: 4.0, mean: 2.0 });
        assert_eq!(painting_order(5, |a, b| depths[a].back_to_front(depths[b])), [4, 2, 0, 3, 1]);
    }

    #[test]
    fn a_flat_fan_is_one_polygon_until_it_bends_or_becomes_a_strip() {
        let flat = [[0.0, 0.0], [2.0, 0.0], [3.0, 1.0], [2.0, 2.0], [0.0, 2.0], [4.0, 2.0]];
        let mut vertices = flat.map(|[x, y]| DVec3::new(x, y, 0.0)).to_vec();
        vertices.push(DVec3::new(0.0, 2.0, 0.001));
        let length = |faces: [[usize; 3]; 3], instances: [usize; 3]| {
            let triangles = [0, 1, 2].map(|row| SoupTriangle { instance: instances[row], row, depths: [0.0; 3] });
            polygon_length(&triangles, |triangle| faces[triangle.row].map(|vertex| vertices[vertex]))
        };
        assert_eq!(length([[0, 1, 2], [0, 2, 3], [0, 3, 4]], [0; 3]), 3);
        assert_eq!(length([[0, 1, 2], [0, 2, 3], [0, 3, 4]], [0, 1, 1]), 1);
        assert_eq!(length([[0, 1, 2], [0, 2, 3], [0, 3, 6]], [0; 3]), 2);
        assert_eq!(length([[0, 1, 2], [0, 2, 3], [3, 2, 5]], [0; 3]), 2);
        assert_eq!(length([[0, 1, 2], [0, 3, 4], [0, 2, 3]], [0; 3]), 1);
    }
}
