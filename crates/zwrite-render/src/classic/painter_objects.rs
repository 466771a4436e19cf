//! The painter's algorithm for whole objects, as 2D games sort their sprites: by the depth of each one's middle, and
//! then the faces within each.

use zwrite_core::interrupt::paced_order;
use zwrite_raster::Pass;

use super::painter::{back_to_front, face_depths, paint};
use super::sheet::Sheet;
use super::soup::TriangleSoup;
use crate::view::view_scene::ViewScene;

pub(super) fn draw(view_scene: &ViewScene, soup: &TriangleSoup, pass: Pass, sheet: &mut Sheet) -> usize {
    let middles: Vec<f64> = view_scene
        .instances
        .iter()
        .map(|instance| instance.to_camera.transform_point3(instance.bvh.bounds().0).z)
        .collect();
    let (objects, depths): (Vec<usize>, _) =
        (soup.triangles().map(|triangle| triangle.0).collect(), face_depths(view_scene, soup));
    let mut order: Vec<usize> = (0..depths.len()).rev().collect();
    order.sort_by(paced_order(|&a: &usize, &b| {
        let by_object = middles[objects[b]].total_cmp(&middles[objects[a]]).then(objects[b].cmp(&objects[a]));
        by_object.then(back_to_front(depths[a], depths[b]))
    }));
    paint(view_scene, soup, &order, pass, sheet) + size_of_val(&depths[..]) + size_of_val(&objects[..])
}
