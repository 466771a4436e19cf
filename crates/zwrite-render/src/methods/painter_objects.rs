//! The painter's algorithm for whole objects, as 2D games sort their sprites: by the depth of each one's middle, and
//! then the faces within each.

use zwrite_raster::interrupt::paced_order;
use zwrite_raster::{Pass, Soup};

use super::Sheet;
use super::painter::{back_to_front, face_depths, paint};
use crate::stage::Stage;

pub(super) fn draw(stage: &Stage, soup: &Soup, pass: Pass, sheet: &mut Sheet) -> usize {
    let middles: Vec<f64> = stage
        .instances
        .iter()
        .map(|instance| instance.to_camera.transform_point3(instance.tree.bounds().0).z)
        .collect();
    let (objects, depths): (Vec<usize>, _) =
        (soup.triangles().map(|triangle| triangle.0).collect(), face_depths(stage, soup));
    let mut order: Vec<usize> = (0..depths.len()).rev().collect();
    order.sort_by(paced_order(|&a: &usize, &b| {
        let by_object = middles[objects[b]].total_cmp(&middles[objects[a]]).then(objects[b].cmp(&objects[a]));
        by_object.then(back_to_front(depths[a], depths[b]))
    }));
    paint(stage, soup, &order, pass, sheet) + size_of_val(&depths[..]) + size_of_val(&objects[..])
}
