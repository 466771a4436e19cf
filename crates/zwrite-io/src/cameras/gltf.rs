//! A glTF file's own cameras. Their planes are left at the defaults, so that nothing vanishes.

use glam::{DAffine3, DVec3};
use zwrite_scene::{Axes, Camera};

use super::options::CameraOptions;
use crate::error::{Parsed, fault};
use crate::model::gltf::schema::{Placed, Root, entry};

pub(super) fn read(bytes: &[u8], options: &CameraOptions) -> Parsed<Vec<Camera>> {
    let (root, mut cameras) = (Root::read(bytes)?, Vec::new());
    for (node, Placed { world, .. }) in root.nodes.iter().zip(root.placed_nodes()?).filter(|(_, placed)| placed.shown) {
        let Some(index) = node.camera else { continue };
        let (given, [width, height]) = (entry(&root.cameras, index, "camera")?, options.needed_size()?);
        let camera = match (&given.perspective, &given.orthographic) {
            (Some(frustum), _) => Camera::perspective(width, height, frustum.yfov.to_degrees())?,
            (_, Some(frustum)) => Camera::orthographic(width, height, 2.0 * frustum.ymag.abs())?,
            _ => return Err(fault!("camera {index} is neither perspective nor orthographic")),
        };
        // glTF has a camera leave its node's scale out.
        let [x, y, z] =
            [world.matrix3.x_axis, world.matrix3.y_axis, world.matrix3.z_axis].map(DVec3::normalize_or_zero);
        let camera = camera.with_pose_in(Axes::OpenGl, DAffine3::from_cols(x, y, z, world.translation).try_into()?)?;
        cameras.push(camera.with_name(if node.name.is_empty() { &given.name } else { &node.name }));
    }
    Ok(cameras)
}
