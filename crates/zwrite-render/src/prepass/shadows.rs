//! Shadow maps (Williams, 1978): the depth that the same rasteriser draws from each light.

use glam::{DAffine3, DMat3, DVec3};
use zwrite_core::geometry::{bounds, corners};
use zwrite_core::{memory, parallel};
use zwrite_scene::{Camera, Emitter, SceneError};

use crate::deferred;
use crate::lighting::shadow::{BORDER, ShadowMap, Shadows};
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::target::Target;
use crate::view::view_scene::ViewScene;

/// Texels along a side of a map.
const SIDE: usize = 2048;
/// Texels along a side of each of a point light's six maps.
const CUBE_SIDE: usize = 1024;
/// A wider spot light gets six maps.
const WIDEST_SPOT_DEGREES: f64 = 60.0;
/// An object that is this many times as wide as all smaller ones together starts a new map of a directional light.
const CASCADE_RATIO: f64 = 3.0;
const MOST_CASCADES: usize = 3;

/// The axes of a camera that looks along `direction`, upright in a y-up world unless it looks nearly up or down.
pub(super) fn aim(direction: DVec3) -> DMat3 {
    let right = direction.cross(if direction.y.abs() > 0.999 { DVec3::NEG_Z } else { DVec3::Y }).normalize();
    DMat3::from_cols(right, direction.cross(right), direction)
}

/// The shadows of the scene's light with this number. Its maps are drawn again only if something has moved.
pub(super) fn of_light(view_scene: &ViewScene, number: usize, emitter: Emitter) -> Shadows {
    // No other option of a render reaches the maps.
    let settings = (emitter, view_scene.options.solid);
    let draw_all =
        || parallel::map(cameras(view_scene, emitter).into_iter().flatten(), |camera| draw(view_scene, camera));
    let bytes = |maps: &Vec<ShadowMap>| maps.iter().map(|map| size_of_val(&map.depths[..])).sum();
    Shadows::new(view_scene.cached(number, settings, draw_all, bytes), view_scene.camera)
}

fn posed(camera: Camera, matrix3: DMat3, translation: DVec3) -> Result<Camera, SceneError> {
    camera.with_pose(DAffine3 { matrix3, translation }.try_into()?)
}

/// A camera that sees `degrees` from its axis to the inside of its border.
fn outwards(position: [f64; 3], direction: DVec3, side: usize, degrees: f64) -> Result<Camera, SceneError> {
    let focal = (side / 2 - 2 * BORDER) as f64 / libm::tan(degrees.to_radians());
    let centre = (side - 1) as f64 / 2.0;
    let camera = Camera::from_intrinsics([[focal, 0.0, centre], [0.0, focal, centre], [0.0, 0.0, 1.0]], side, side)?;
    posed(camera, aim(direction), position.into())
}

/// The cameras that a light's maps are drawn through.
fn cameras(view_scene: &ViewScene, emitter: Emitter) -> Vec<Result<Camera, SceneError>> {
    match emitter {
        Emitter::Spot { position, direction, outer_degrees, .. } if outer_degrees <= WIDEST_SPOT_DEGREES => {
            vec![outwards(position, direction.into(), SIDE, outer_degrees)]
        }
        Emitter::Spot { position, .. } | Emitter::Point { position } => {
            let cube_faces = DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
            cube_faces.map(|direction| outwards(position, direction, CUBE_SIDE, 45.0)).collect()
        }
        Emitter::Directional { direction } => {
            let axes = aim(direction.into());
            let cascades = cascades(view_scene, axes);
            let [front, back] = cascades.last().map_or([0.0; 2], |whole| whole.map(|corner| corner.z));
            let over = |[low, high]: &[DVec3; 2]| {
                let width = (high - low).truncate().max_element() * (1.0 + 4.0 * BORDER as f64 / SIDE as f64);
                let eye = low.midpoint(*high).with_z(front - 0.01 * (back - front + width));
                posed(Camera::orthographic(SIDE, SIDE, width)?, axes, axes * eye)
            };
            cascades.iter().map(over).collect()
        }
    }
}

/// Boxes in the light's axes, from the smallest, of which the last holds the whole scene. Small objects on a wide floor
/// get one of their own, and so a map of their own.
fn cascades(view_scene: &ViewScene, axes: DMat3) -> Vec<[DVec3; 2]> {
    let width = |[low, high]: &[DVec3; 2]| (high - low).truncate().max_element();
    let boxes = view_scene.posed_shapes().filter_map(|(shape, pose)| {
        let own = corners(shape.bounds()?.map(DVec3::from));
        bounds(own.map(|corner| axes.transpose() * pose.affine().transform_point3(corner)))
    });
    let mut boxes: Vec<_> = boxes.collect();
    boxes.sort_by(|a, b| width(a).total_cmp(&width(b)));
    let mut cascades = Vec::new();
    let mut so_far = None;
    for own in boxes {
        cascades.extend(so_far.filter(|so_far| CASCADE_RATIO * width(so_far) < width(&own)));
        so_far = bounds(so_far.into_iter().chain([own]).flatten());
    }
    cascades.extend(so_far);
    cascades.split_off(cascades.len().saturating_sub(MOST_CASCADES))
}

fn draw(view_scene: &ViewScene, camera: Camera) -> ShadowMap {
    let mut depths = memory::zeroed::<f32>(camera.width() * camera.height());
    let target = Target::new([(Output::Depth, bytemuck::cast_slice_mut(&mut depths))]);
    deferred::render(&view_scene.opaque_from(&camera, &Options::default()), None, target);
    depths.iter_mut().for_each(|depth| *depth = if *depth == 0.0 { f32::INFINITY } else { *depth });
    ShadowMap { camera, depths }
}
