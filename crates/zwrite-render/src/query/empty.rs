use glam::DVec3;
use zwrite_scene::{Camera, Scene, corners};

/// Says why a camera sees nothing of a scene, as far as the scene's box shows. None if the scene is empty.
pub fn explain_empty(scene: &Scene, camera: &Camera) -> Option<String> {
    let bounds = scene.bounds()?.map(DVec3::from);
    let (pose, size) = (camera.cam_to_world(), bounds[0].distance(bounds[1]));
    let seen = corners(bounds).map(|corner| DVec3::from(camera.project(corner.into())));
    let distance = bounds[0].midpoint(bounds[1]).distance(pose.affine().translation);
    let pixels = size * camera.projection().focal() / if camera.is_orthographic() { 1.0 } else { distance };

    // Whether the middle of the scene would be in the image under another reading of the pose or of the units.
    let shows = |other: Result<Camera, _>, scale: f64| {
        let [u, v, z] =
            other.map_or([f64::NAN; 3], |other: Camera| other.project((bounds[0].midpoint(bounds[1]) * scale).into()));
        z > 0.0 && (0.0..camera.width() as f64).contains(&u) && (0.0..camera.height() as f64).contains(&v)
    };
    let mut guesses = Vec::new();
    guesses.extend(
        shows(camera.clone().with_pose_in(zwrite_scene::Axes::OpenGl, pose), 1.0)
            .then_some("it would be in view if the pose were in OpenGL's axes"),
    );
    guesses.extend(
        shows(camera.clone().with_pose(pose.inverse()), 1.0).then_some("it would be in view if the pose were inverted"),
    );

    let cause = if seen.iter().all(|point| point.z <= 0.0) {
        "the scene is behind the camera (is the pose in OpenGL's axes, or inverted?)".into()
    } else if seen.iter().all(|point| point.z < camera.near()) {
        format!("the scene is nearer than near, which is {}", camera.near())
    } else if let Some(far) = camera.far().filter(|&far| seen.iter().all(|point| point.z > far)) {
        format!("the scene is beyond far, which is {far}")
    } else if pixels < 3.0 && (distance > 100.0 * size || camera.is_orthographic()) {
        format!(
            "the scene is too small to see, {size:.3e} across at a distance of {distance:.3e}: is it in metres and the camera in millimetres, a thousand times too small?"
        )
    } else if distance < size / 2.0 && pose.affine().translation.length() < size / 20.0 {
        format!(
            "the camera is amid a scene {size:.3e} across: is that in millimetres and the camera in metres, a thousand times too large?"
        )
    } else {
        "the scene is out of view".into()
    };
    Some(
        [format!("nothing was drawn: {cause}")]
            .into_iter()
            .chain(guesses.into_iter().map(String::from))
            .collect::<Vec<_>>()
            .join("; "),
    )
}
