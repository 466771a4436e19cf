//! A glTF file's own cameras.

use glam::DAffine3;
use zwrite_scene::{Axes, Camera};

use super::options::CameraOptions;
use crate::error::{Parsed, fault};
use crate::model::gltf::schema::{Placed, Root, entry};

pub(super) fn read(bytes: &[u8], options: &CameraOptions) -> Parsed<Vec<Camera>> {
    let (root, mut cameras) = (Root::read(bytes)?, Vec::new());
    for (node, Placed { world, .. }) in root.nodes.iter().zip(root.placed_nodes()?).filter(|(_, placed)| placed.shown) {
        let Some(index) = node.camera else { continue };
        let (given, [width, height]) = (entry(&root.cameras, index, "camera")?, options.needed_size()?);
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
        let camera = camera.with_pose_in(Axes::OpenGl, pose.try_into()?)?;
        cameras.push(camera.with_name(if node.name.is_empty() { &given.name } else { &node.name }));
    }
    Ok(cameras)
}
