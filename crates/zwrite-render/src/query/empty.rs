//! Why a view came out empty: the usual mistakes of axes, planes and units.

use glam::DVec3;
use zwrite_core::geometry::corners;
use zwrite_scene::{Axes, Camera, Scene, SceneError};

/// Says why a camera sees nothing of a scene, as far as the scene's box shows. None if the scene is empty.
pub fn explain_empty(scene: &Scene, camera: &Camera) -> Option<String> {
    let bounds = scene.bounds()?.map(DVec3::from);
    let pose = camera.cam_to_world();
    let shows_middle = |other: Result<Camera, SceneError>| {
        let [u, v, z] = other.map_or([f64::NAN; 3], |other| other.project(bounds[0].midpoint(bounds[1]).into()));
        z > 0.0 && (0.0..camera.width() as f64).contains(&u) && (0.0..camera.height() as f64).contains(&v)
    };
    let mut message = format!("nothing was drawn: {}", cause(bounds, camera));
    if shows_middle(camera.clone().with_pose_in(Axes::OpenGl, pose)) {
        message += "; it would be in view if the pose were in OpenGL's axes";
    }
    if shows_middle(camera.clone().with_pose(pose.inverse())) {
        message += "; it would be in view if the pose were inverted";
    }
    Some(message)
}

fn cause(bounds: [DVec3; 2], camera: &Camera) -> String {
    let eye = camera.cam_to_world().affine().translation;
    let size = bounds[0].distance(bounds[1]);
    let depths = corners(bounds).map(|corner| camera.project(corner.into())[2]);
    let distance = bounds[0].midpoint(bounds[1]).distance(eye);
    let pixels = size * camera.projection().focal() / if camera.is_orthographic() { 1.0 } else { distance };
    if depths.iter().all(|&depth| depth <= 0.0) {
        "the scene is behind the camera (is the pose in OpenGL's axes, or inverted?)".into()
    } else if depths.iter().all(|&depth| depth < camera.near()) {
        format!("the scene is nearer than near, which is {}", camera.near())
    } else if let Some(far) = camera.far().filter(|&far| depths.iter().all(|&depth| depth > far)) {
        format!("the scene is beyond far, which is {far}")
    } else if pixels < 3.0 && (distance > 100.0 * size || camera.is_orthographic()) {
        format!(
            "the scene is too small to see, {size:.3e} across at a distance of {distance:.3e}: is it in metres and \
             the camera in millimetres, a thousand times too small?"
        )
    } else if distance < size / 2.0 && eye.length() < size / 20.0 {
        format!(
            "the camera is amid a scene {size:.3e} across: is that in millimetres and the camera in metres, a \
             thousand times too large?"
        )
    } else {
        "the scene is out of view".into()
    }
}
