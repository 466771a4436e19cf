//! What is worked out before a view is shaded: its lights in camera axes, what casts their shadows, and ambient
//! occlusion, which is drawn as a view of its own.

mod occlusion;
pub(crate) mod shadows;

use std::sync::Arc;

use glam::{DMat3, DVec3, Vec3};
use zwrite_scene::{Emitter, Light, Mipmaps};

use crate::lighting::{Illumination, ViewLight};
use crate::request::output::Output;
use crate::request::target::Target;
use crate::vector::rows;
use crate::view::view_scene::ViewScene;

/// The lights of a scene that has none, which follow the camera: a key light from above the left shoulder, a fill light
/// from the right and a rim light from behind. Each is the way that it travels, and its colour times its intensity.
const DEFAULT_LIGHTS: [([f32; 3], [f32; 3]); 3] = [
    ([0.55, 0.72, 0.42], [2.4, 2.35, 2.25]),
    ([-0.6, 0.0, 0.8], [0.42, 0.44, 0.5]),
    ([-0.3, 0.55, -0.78], [0.6, 0.6, 0.6]),
];
/// The least difference between the cosines of a spot light's two angles, as glTF's `KHR_lights_punctual` has it.
const NARROWEST_PENUMBRA: f64 = 0.001;

/// A view's light, if its target has colour.
pub(crate) fn illumination_for<'a>(view_scene: &'a ViewScene, target: &Target) -> Option<Illumination<'a>> {
    target.outputs().any(Output::is_lit).then(|| illumination(view_scene))
}

fn illumination<'a>(view_scene: &'a ViewScene) -> Illumination<'a> {
    let lighting = &view_scene.prepared.snapshot.lighting;
    let is_lit = !view_scene.options.unlit;
    let sky = lighting.lights.is_empty() && lighting.ambient().is_none();
    let defaults = DEFAULT_LIGHTS.iter().filter(|_| sky).map(|&(direction, color)| ViewLight {
        color: color.into(),
        direction: Vec3::from(direction).normalize(),
        ..ViewLight::default()
    });
    let own = lighting.lights.iter().zip(&view_scene.prepared.light_textures).enumerate().filter(|_| is_lit);
    let has_shadows = is_lit && lighting.lights.iter().any(Light::shadows);
    let kept_pages = if has_shadows { shadows::kept_pages(view_scene) } else { None };
    let own = own.map(|(number, (light, texture))| ViewLight {
        shadows: light.shadows().then(|| shadows::of_light(view_scene, number, light.emitter(), kept_pages.clone())),
        ..view_light(view_scene, light, texture)
    });
    let lights: Vec<_> = defaults.chain(own).collect();
    let occlusion = (view_scene.options.ssao && is_lit).then(|| occlusion::compute(view_scene));
    let needs_positions =
        occlusion.is_some() || lights.iter().any(|light| light.position.is_some() || light.shadows.is_some());
    let ambient = lighting.ambient().unwrap_or(0.0);
    Illumination { lights, ambient, sky, exposure: lighting.exposure(), occlusion, needs_positions, fixed: None }
}

/// A light without its shadows, which projects `texture` if there is one.
fn view_light<'a>(view_scene: &'a ViewScene, light: &Light, texture: &Option<Arc<Mipmaps>>) -> ViewLight<'a> {
    let camera = view_scene.camera.cam_to_world().affine();
    let in_camera_axes = |vector: DVec3| (camera.matrix3.transpose() * vector).as_vec3();
    let mut placed = ViewLight {
        color: Vec3::from(light.color()) * light.intensity(),
        inverse_range: light.range().map_or(0.0, f32::recip),
        ..ViewLight::default()
    };
    if let Emitter::Point { position } | Emitter::Spot { position, .. } = light.emitter() {
        placed.position = Some(in_camera_axes(DVec3::from(position) - camera.translation));
    }
    if let Emitter::Directional { direction } | Emitter::Spot { direction, .. } = light.emitter() {
        placed.direction = in_camera_axes(direction.into());
    }
    if let Emitter::Spot { direction, inner_degrees, outer_degrees, .. } = light.emitter() {
        let [inner, outer] = [inner_degrees, outer_degrees].map(|degrees| libm::cos(degrees.to_radians()));
        let scale = 1.0 / (inner - outer).max(NARROWEST_PENUMBRA);
        placed.cone = Some([scale as f32, (-outer * scale) as f32]);
        let focal = 0.5 / libm::tan(outer_degrees.to_radians());
        let to_uv = DMat3::from_cols(DVec3::X * focal, DVec3::Y * focal, DVec3::new(0.5, 0.5, 1.0));
        let projector = rows(to_uv * shadows::aim(direction.into()).transpose() * camera.matrix3);
        placed.projected_texture = texture.clone().map(|texture| (texture, projector));
    }
    placed
}
