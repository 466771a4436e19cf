//! A view's lights, in camera axes.

mod occlusion;
mod shadow;

use std::sync::Arc;

use glam::{DMat3, DVec3, Vec3};
use zwrite_scene::{Emitter, Light, Mipmaps};

use crate::vector::rows;
use crate::view::view_scene::ViewScene;
use occlusion::Occlusion;
use shadow::{Shadows, aim};

/// The default rig: a key light from above the left shoulder, a fill from the right and a rim from behind. Each is the
/// way that it travels and its colour times its intensity.
const RIG: [([f32; 3], [f32; 3]); 3] = [
    ([0.55, 0.72, 0.42], [2.4, 2.35, 2.25]),
    ([-0.6, 0.0, 0.8], [0.42, 0.44, 0.5]),
    ([-0.3, 0.55, -0.78], [0.6, 0.6, 0.6]),
];

/// One light.
#[derive(Default)]
pub(crate) struct ViewLight {
    /// Times its intensity.
    pub color: Vec3,
    /// None for a directional light.
    pub position: Option<Vec3>,
    pub direction: Vec3,
    pub inverse_range: f32,
    /// What takes the cosine of the angle from its direction to 0 at the cone's outer edge and 1 at the inner.
    pub cone: Option<[f32; 2]>,
    /// The texture that it projects, and the map from a direction towards it to homogeneous uv.
    pub slide: Option<(Arc<Mipmaps>, [[f32; 3]; 3])>,
    pub shadows: Option<Shadows>,
}

pub(crate) struct Illumination {
    pub lamps: Vec<ViewLight>,
    pub ambient: f32,
    /// Whether the default rig's surroundings shine.
    pub sky: bool,
    pub exposure: f32,
    pub occlusion: Option<Occlusion>,
    /// Whether any of this depends on where a point is.
    pub needs_positions: bool,
}

impl Illumination {
    pub(crate) fn new(view_scene: &ViewScene) -> Self {
        let (lighting, lit) = (&view_scene.prepared.snapshot.lighting, !view_scene.options.unlit);
        let sky = lighting.lights.is_empty() && lighting.ambient().is_none();
        let rig = RIG.iter().filter(|_| sky).map(|&(direction, color)| ViewLight {
            color: color.into(),
            direction: Vec3::from(direction).normalize(),
            ..ViewLight::default()
        });
        let own = lighting
            .lights
            .iter()
            .zip(&view_scene.prepared.light_textures)
            .filter(|_| lit)
            .map(|(light, slide)| lamp(view_scene, light, slide));
        let occlusion = (view_scene.options.ssao && lit).then(|| Occlusion::new(view_scene));
        let lamps: Vec<_> = rig.chain(own).collect();
        let needs_positions =
            occlusion.is_some() || lamps.iter().any(|lamp| lamp.position.is_some() || lamp.shadows.is_some());
        Self {
            lamps,
            ambient: lighting.ambient().unwrap_or(0.0),
            sky,
            exposure: lighting.exposure(),
            occlusion,
            needs_positions,
        }
    }
}

fn lamp(view_scene: &ViewScene, light: &Light, slide: &Option<Arc<Mipmaps>>) -> ViewLight {
    let camera = view_scene.camera.cam_to_world().affine();
    let turned = |vector: DVec3| (camera.matrix3.transpose() * vector).as_vec3();
    let mut lamp = ViewLight {
        color: Vec3::from(light.color()) * light.intensity(),
        inverse_range: light.range().map_or(0.0, f32::recip),
        shadows: light.shadows().then(|| Shadows::new(view_scene, light)),
        ..ViewLight::default()
    };
    if let Emitter::Point { position } | Emitter::Spot { position, .. } = light.emitter() {
        lamp.position = Some(turned(DVec3::from(position) - camera.translation));
    }
    if let Emitter::Directional { direction } | Emitter::Spot { direction, .. } = light.emitter() {
        lamp.direction = turned(direction.into());
    }
    if let Emitter::Spot { direction, inner_degrees, outer_degrees, .. } = light.emitter() {
        let [inner, outer] = [inner_degrees, outer_degrees].map(|degrees| libm::cos(degrees.to_radians()));
        let scale = 1.0 / (inner - outer).max(0.001);
        lamp.cone = Some([scale as f32, (-outer * scale) as f32]);
        let focal = 0.5 / libm::tan(outer_degrees.to_radians());
        let to_uv = DMat3::from_cols(DVec3::X * focal, DVec3::Y * focal, DVec3::new(0.5, 0.5, 1.0));
        lamp.slide =
            slide.clone().map(|slide| (slide, rows(to_uv * aim(direction.into()).transpose() * camera.matrix3)));
    }
    lamp
}
