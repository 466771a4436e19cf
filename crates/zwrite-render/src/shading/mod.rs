//! Deferred shading from a visibility buffer: a sample's colour is worked out from its primitive ID and position alone
//! (Burns and Hunt, "The Visibility Buffer", 2013).
//!
//! | Module | Step |
//! |---|---|
//! | `shader` | Packs fragments into full SIMD vectors that share an instance and a material |
//! | `material_binding` | Looks up that instance's transform, attributes and textures |
//! | `attributes` | Fetches and sets up a triangle once for each span of fragments that see it |
//! | `wave` | Fills the G-buffer of a few vectors in linear floats, lights it, and writes every wanted result |
//! | `texture` | Filters textures |
//! | `lights`, `brdf` | Sum the light that is reflected towards the eye, by the lighting model |
//! | `fixed_function` | OpenGL's old lighting model, which lights vertices, in place of those two |
//!
//! Each lane may have its own triangle, and a sample gets the same bits whichever others it is shaded with.

mod attributes;
mod brdf;
mod fixed_function;
mod lights;
mod material_binding;
mod packed;
pub(crate) mod shader;
pub(crate) mod texture;
mod wave;

use zwrite_core::simd::Lanes;
use zwrite_raster::{PrimitiveId, PrimitiveIds};

use crate::camera::optics::TileView;
use crate::lighting::Illumination;
use crate::view::view_scene::ViewScene;

/// The vectors in a wave. At 16 lanes, eight vectors' points, coordinates and lookups take some 36 kB, which is about
/// the size of an L1 data cache.
const VECTORS: usize = 8;

/// Something that the shader computes. A result is always four numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShadeOutput {
    /// The alpha test, which is asked for alone. The fourth number is alpha minus the material's cutoff, so it is
    /// negative in a hole.
    AlphaTest,
    /// Linear base colour, and alpha.
    Albedo,
    /// The unit shading normal in camera axes, in the first three numbers.
    Normal,
    /// Lit linear colour times the exposure, which is finite and not negative, and alpha.
    Lit,
}

/// A request to shade samples of one tile.
#[derive(Clone, Copy)]
pub(crate) struct Shading<'a> {
    /// The instances that the samples' primitive IDs refer to.
    pub view_scene: &'a ViewScene<'a>,
    /// The projection that the samples' positions and depth keys are given in.
    pub tile_view: &'a TileView<'a>,
    /// What to compute for each sample. All come from one G-buffer.
    pub outputs: &'a [ShadeOutput],
    /// The light, if, and only if, [`ShadeOutput::Lit`] is among the outputs.
    pub illumination: Option<&'a Illumination<'a>>,
}

/// One sample to shade.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ShadeSample {
    /// Where the sample lies on the image of the tile view's projection, in pixels.
    pub position: [f32; 2],
    /// The depth key, which grows towards the eye.
    pub key: f32,
    /// The triangle that the sample sees.
    pub source: PrimitiveId,
}

/// A SIMD vector of samples to shade.
#[derive(Clone, Copy)]
pub(crate) struct SampleVector<L: Lanes> {
    /// Where the samples lie on the image of the tile view's projection, in pixels.
    pub position: [L::F; 2],
    /// The depth keys, which grow towards the eye.
    pub keys: L::F,
    /// The triangle that each sample sees.
    pub primitives: PrimitiveIds<L>,
    /// A bit for each lane whose result is wanted. At least one is set.
    pub active: u64,
}

#[cfg(test)]
pub(crate) mod tests;
