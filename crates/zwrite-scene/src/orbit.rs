//! Cameras round a scene, framed so that each sees all of it.

use glam::{DAffine3, DVec3};
use zwrite_core::geometry::corners;
use zwrite_core::interrupt::paced;

use crate::{Camera, Scene, SceneError, Up, look_at};

/// An orbit starts this far round from the front, and looks down by this much: a three-quarter view.
const FIRST_AZIMUTH_DEGREES: f64 = 35.0;
const ELEVATION_DEGREES: f64 = 25.0;
/// The share of the image, from its centre to its nearest side, that the scene's box may fill.
const FILL: f64 = 0.95;

/// `count` copies of `camera` evenly round the scene and a little above it, at the least distance from which each sees
/// all of its box. An orthographic camera keeps its own scale.
pub fn orbit(scene: &Scene, count: usize, camera: &Camera, up: Up) -> Result<Vec<Camera>, SceneError> {
    crate::error::in_range("count", count as f64, (1..=10_000_000).contains(&count), "from 1 to 10000000")?;
    let bounds = scene.bounds().ok_or(SceneError::NothingToFrame)?.map(DVec3::from);
    let centre = bounds[0].midpoint(bounds[1]);
    let radius = Some(bounds[1].distance(centre)).filter(|&radius| radius > 0.0).ok_or(SceneError::NothingToFrame)?;

    let (rise, run) = libm::sincos(ELEVATION_DEGREES.to_radians());
    let turns = paced(0..count).map(|i| {
        let (side, front) = libm::sincos((FIRST_AZIMUTH_DEGREES + 360.0 * i as f64 / count as f64).to_radians());
        let back = if up == Up::Y { [side * run, rise, front * run] } else { [side * run, -front * run, rise] };
        Ok(look_at(back, [0.0; 3], up)?.affine())
    });
    let turns = turns.collect::<Result<Vec<_>, SceneError>>()?;

    // How far the image reaches from the axis at unit depth, on its narrower side.
    let rays = camera.projection().rays();
    let first = rays.through(-0.5, -0.5);
    let last = rays.through(camera.width() as f64 - 0.5, camera.height() as f64 - 0.5);
    let reach = first.abs().min(last.abs()).max((last - first).abs() / 8.0) * FILL;
    let needed = |turn: &DAffine3| {
        let seen = corners(bounds).map(|corner| turn.matrix3.transpose() * (corner - centre));
        seen.map(|corner| (corner.abs() / reach).truncate().max_element() - corner.z)
    };
    let least = if camera.is_orthographic() {
        2.0 * radius
    } else {
        paced(&turns).flat_map(needed).fold(1.05 * radius, f64::max)
    };
    let posed = |turn: &DAffine3| DAffine3 { translation: centre - turn.matrix3.z_axis * least, ..*turn }.try_into();
    paced(&turns).map(|turn| camera.clone().with_pose(posed(turn)?)).collect()
}
