//! The painter's algorithm for whole objects, as 2D games sort their sprites: by the depth of each one's centre, and
//! then the faces within each.

use zwrite_raster::{Instance, Pass};

use super::forward_target::ForwardTarget;
use super::painter::{face_depths, paint, painting_order};
use super::soup::TriangleSoup;
use crate::view::view_scene::ViewScene;

/// Paints the objects from back to front. Returns the bytes of working memory.
pub(super) fn draw(view_scene: &ViewScene, soup: &TriangleSoup, pass: Pass, forward: &mut ForwardTarget) -> usize {
    let centre_depths: Vec<f64> = view_scene.instances.iter().map(centre_depth).collect();
    let instances: Vec<usize> = soup.triangles().map(|triangle| triangle.instance).collect();
    let depths = face_depths(view_scene, soup);
    let order = painting_order(depths.len(), |a, b| {
        let by_centre = centre_depths[instances[b]].total_cmp(&centre_depths[instances[a]]);
        let by_instance = instances[b].cmp(&instances[a]);
        by_centre.then(by_instance).then(depths[a].back_to_front(depths[b]))
    });
    paint(view_scene, soup, &order, pass, forward) + size_of_val(&depths[..]) + size_of_val(&instances[..])
}

/// The depth, along the camera's axis, of the centre of an instance's bounding box.
fn centre_depth(instance: &Instance) -> f64 {
    let (centre, _half_sides) = instance.bvh.bounds();
    instance.to_camera.transform_point3(centre).z
}
