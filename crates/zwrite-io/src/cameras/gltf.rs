//! A glTF file's own cameras.

use glam::DAffine3;
use zwrite_scene::{Axes, Camera};

use super::options::CameraOptions;
use super::poses::skipped;
use crate::error::{Parsed, fault};
use crate::model::gltf::container::Container;
use crate::model::gltf::nodes::Placed;
use crate::model::gltf::schema::entry;

pub(super) fn read(bytes: &[u8], options: &CameraOptions, warnings: &mut Vec<String>) -> Parsed<Vec<Camera>> {
    let root = Container::read(bytes)?.root;
    let mut cameras = Vec::new();
    let mut lost = Vec::new();
    for (node, Placed { world, .. }) in root.nodes.iter().zip(root.placed_nodes()?).filter(|(_, placed)| placed.shown) {
        let Some(index) = node.camera else { continue };
        let given = entry(&root.cameras, index, "camera")?;
        let [width, height] = options.needed_size()?;
        let (camera, frustum) = match (&given.perspective, &given.orthographic) {
            (Some(frustum), _) => (Camera::perspective(width, height, frustum.yfov.to_degrees())?, frustum),
            (_, Some(frustum)) => {
                // An image of another shape shows all of the view, with square pixels.
                let half_height = frustum.ymag.abs().max(frustum.xmag.abs() * height as f64 / width as f64);
                (Camera::orthographic(width, height, 2.0 * half_height)?, frustum)
            }
            _ => return Err(fault!("camera {index} is neither perspective nor orthographic")),
        };
        let near = Some(frustum.znear).filter(|&near| near > 0.0);
        let camera = camera.with_planes(near, frustum.zfar.filter(|&far| far > frustum.znear))?;
        // glTF has a camera leave its node's scale out, be it uneven or mirrored.
        let back = world.matrix3.z_axis.normalize_or_zero();
        let right = world.matrix3.y_axis.cross(back).normalize_or_zero();
        let pose = DAffine3::from_cols(right, back.cross(right), back, world.translation);
        let name = if node.name.is_empty() { &given.name } else { &node.name };
        match pose.try_into() {
            Ok(pose) => cameras.push(options.resize(camera)?.with_pose_in(Axes::OpenGl, pose)?.with_name(name)),
            Err(_) => lost.push(if name.is_empty() { format!("camera {index}") } else { name.clone() }),
        }
    }
    warnings.extend(skipped(&lost, "cameras whose nodes are scaled to nothing or are not finite"));
    Ok(cameras)
}
