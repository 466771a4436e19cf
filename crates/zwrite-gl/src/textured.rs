//! Textures for a framebuffer's shaders.

use std::sync::Arc;

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::simd::Lanes;
use zwrite_render::{Coordinates, sample_one};
use zwrite_scene::{Map, Mapping, Mipmaps};

use crate::error::PipelineError;
use crate::shader::{FragmentShader, Fragments};

/// A texture for a shader to look at, with trilinear filtering. Its bytes are taken as they are, with no sRGB step.
#[derive(Clone, Debug)]
pub struct Sampler {
    mipmaps: Arc<Mipmaps>,
    mapping: Mapping,
}

impl Sampler {
    /// Decodes the texture, if that has not been done.
    pub fn new(map: impl Into<Map>) -> Result<Self, PipelineError> {
        let Map { texture, mapping } = map.into();
        let mipmaps = texture
            .mipmaps(false)
            .map_err(|cause| PipelineError::Texture(cause.unwrap_or("the texture cannot be decoded".into())))?;
        Ok(Self { mipmaps, mapping })
    }

    /// RGBA from 0 to 1 at the uv in two of the varyings, from `first` on.
    #[inline(always)]
    pub fn sample<L: Lanes, const N: usize>(&self, fragments: &Fragments<L, N>, first: usize) -> [L::F; 4] {
        let ([across, down], pair) = (fragments.slopes(), |values: [L::F; N]| [values[first], values[first + 1]]);
        sample_one(
            fragments.lanes,
            &self.mipmaps,
            &self.mapping,
            Coordinates { uv: pair(fragments.varyings), slopes: [pair(across), pair(down)] },
        )
    }
}

/// A texture times the vertices' colours. Its varyings are red, green, blue, alpha, u and v.
///
/// With `CUT_OUT`, fragments whose alpha is below a half are discarded.
#[derive(Clone, Debug)]
pub struct Textured<const CUT_OUT: bool = false>(pub Sampler);

impl<const CUT_OUT: bool> FragmentShader<6> for Textured<CUT_OUT> {
    const DISCARDS: bool = CUT_OUT;

    #[inline(always)]
    fn shade<L: Lanes>(&self, fragments: &mut Fragments<L, 6>) -> [L::F; 4] {
        let texels = self.0.sample(fragments, 4);
        let color = four!(i => texels[i] * fragments.varyings[i]);
        if CUT_OUT {
            fragments.discard(color[3].simd_lt(0.5));
        }
        color
    }
}
