//! What a surface looks like at a sample, from its triangle alone: deferred shading.
//!
//! Samples of one `subject`, an instance with one material, are shaded a `wave` of vectors at a time. Each may have its
//! own triangle, and a sample gets the same bits whichever others it is shaded with.

mod brdf;
mod material_binding;
mod patch;
pub(crate) mod shader;
pub(crate) mod texture;
mod wave;

use zwrite_core::simd::Lanes;
use zwrite_raster::{PrimitiveId, PrimitiveIds};

use crate::camera::optics::TileView;
use crate::lighting::Illumination;
use crate::view::view_scene::ViewScene;

/// What is wanted of a surface: up to four numbers.
#[derive(Clone, Copy)]
pub(crate) enum Want<'a> {
    /// Alpha, less the material's cutoff, last.
    Solidity,
    /// Linear base colour, and alpha.
    Albedo,
    /// The shading normal.
    Normal,
    /// Lit, exposed and clamped linear colour, and alpha.
    Lit(&'a Illumination),
}

/// What is wanted of the samples of one sight.
#[derive(Clone, Copy)]
pub(crate) struct Shading<'a> {
    pub view_scene: &'a ViewScene<'a>,
    pub tile_view: &'a TileView<'a>,
    pub want: Want<'a>,
}

/// A sample to shade.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ShadeSample {
    /// On the sight's projection.
    pub position: [f32; 2],
    pub key: f32,
    pub source: PrimitiveId,
}

/// A vector of samples to shade.
#[derive(Clone, Copy)]
pub(crate) struct Spots<L: Lanes> {
    pub position: [L::F; 2],
    pub keys: L::F,
    pub sources: PrimitiveIds<L>,
    /// The lanes that count. There is at least one.
    pub live: u64,
    /// The lanes whose source is a real one: those, and maybe more.
    pub known: u64,
}
