//! The painter's algorithm: sort the faces by their farthest depth, and paint from the back with no depth test.
//!
//! No order of whole faces is right where they cross or overlap in a cycle, and this order can be wrong elsewhere too.

use zwrite_core::interrupt::{Pace, paced, paced_order};
use zwrite_raster::Pass;

use super::sheet::Sheet;
use super::soup::TriangleSoup;
use crate::view::view_scene::ViewScene;

pub(super) fn draw(view_scene: &ViewScene, soup: &TriangleSoup, pass: Pass, sheet: &mut Sheet) -> usize {
    let depths = face_depths(view_scene, soup);
    // Among equals the earliest is painted last, and so wins, as the tie rule has it.
    let mut order: Vec<usize> = (0..depths.len()).rev().collect();
    order.sort_by(paced_order(|&a: &usize, &b| back_to_front(depths[a], depths[b])));
    paint(view_scene, soup, &order, pass, sheet) + size_of_val(&depths[..])
}

/// The order of two faces' farthest and mean depths.
pub(super) fn back_to_front(a: [f32; 2], b: [f32; 2]) -> std::cmp::Ordering {
    b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1]))
}

/// The farthest and the mean depth of each triangle's face. A quad or other flat polygon, which a file's reader has cut
/// into triangles that follow one another, is one face again here.
pub(super) fn face_depths(view_scene: &ViewScene, soup: &TriangleSoup) -> Vec<[f32; 2]> {
    let triangles: Vec<_> = soup.triangles().collect();
    let corners = |i: usize| view_scene.instances[triangles[i].0].geometry.triangle(triangles[i].1);
    let (mut depths, mut first) = (Vec::with_capacity(triangles.len()), 0);
    let mut pace = Pace::default();
    while first < triangles.len() {
        pace.count(1);
        let [a, b, c] = corners(first);
        let normal = (b - a).cross(c - a).normalize();
        let continues = |i: usize| {
            let (before, own) = (corners(i - 1), corners(i));
            let shares_an_edge = own.iter().filter(|corner| before.contains(corner)).count() == 2;
            let flat = (own[1] - own[0]).cross(own[2] - own[0]).normalize().dot(normal) > 1.0 - 1e-9;
            triangles[i].0 == triangles[first].0 && shares_an_edge && flat && (i == first + 1 || own[0] == a)
        };
        let end = paced(first + 1..triangles.len()).find(|&i| !continues(i)).unwrap_or(triangles.len());
        let all = || triangles[first..end].iter().flat_map(|triangle| triangle.2);
        depths.resize(end, [all().fold(f32::MIN, f32::max), all().sum::<f32>() / (3 * (end - first)) as f32]);
        first = end;
    }
    depths
}

/// Paints the triangles in this order, each over all before it.
pub(super) fn paint(
    view_scene: &ViewScene,
    soup: &TriangleSoup,
    order: &[usize],
    pass: Pass,
    sheet: &mut Sheet,
) -> usize {
    let mut sorted = TriangleSoup::empty(view_scene.camera.projection(), &view_scene.instances);
    paced(order).for_each(|&triangle| sorted.push_from(soup, triangle));
    sorted.fragments(pass, |fragment| sheet.put(fragment));
    sorted.bytes() + size_of_val(order)
}
