//! A view's lights, shadow maps and ambient occlusion, in camera axes. The pre-pass makes them, and shading
//! reads them.

pub(crate) mod occlusion;
pub(crate) mod shadow;

use std::sync::Arc;

use glam::Vec3;
use zwrite_scene::Mipmaps;
use zwrite_scene::fixed_function::{FixedLight, FixedScene, Haze};

use occlusion::Occlusion;
use shadow::Shadows;
use shadow::hard::HardShadows;

/// One light.
#[derive(Default)]
pub(crate) struct ViewLight<'a> {
    /// The light's colour times its intensity.
    pub color: Vec3,
    /// None for a directional light.
    pub position: Option<Vec3>,
    /// The way that the light travels.
    pub direction: Vec3,
    /// Zero for a light that has no range.
    pub inverse_range: f32,
    /// The scale and shift that take the cosine of the angle from a spot light's direction to 0 at its cone's outer edge
    /// and to 1 at the inner.
    pub cone: Option<[f32; 2]>,
    /// The texture that a spot light projects, and the map from a direction towards the light to homogeneous uv.
    pub projected_texture: Option<(Arc<Mipmaps>, [[f32; 3]; 3])>,
    pub shadows: Option<Shadows<'a>>,
}

/// All the light in a view.
#[derive(Default)]
pub(crate) struct Illumination<'a> {
    pub lights: Vec<ViewLight<'a>>,
    pub ambient: f32,
    /// Whether the sky that goes with the default lights shines.
    pub sky: bool,
    pub exposure: f32,
    pub occlusion: Option<Occlusion>,
    /// Whether any of this depends on where a point is.
    pub needs_positions: bool,
    /// The fixed-function lighting, if that takes the place of all the rest.
    pub fixed: Option<FixedIllumination<'a>>,
}

/// All the light in a view of a [`FixedScene`], or in its mirror.
pub(crate) struct FixedIllumination<'a> {
    pub scene: &'a FixedScene,
    /// The lights that cast no shadows.
    pub plain_lights: Vec<FixedLight>,
    /// The lights that do.
    pub shadowed_lights: Vec<(FixedLight, HardShadows<'a>)>,
    /// What every material's colour is multiplied by.
    pub tint: f32,
    /// The haze, which the mirror does not show.
    pub haze: Option<Haze>,
    /// What the scene's mirror shows, if anything.
    pub reflection: Option<Reflection>,
}

/// The part of the image in which a mirror may show anything.
pub(crate) struct Reflection {
    pub rect: zwrite_raster::Rect,
    /// The RGBA bytes of each of those pixels.
    pub pixels: Vec<i32>,
}
