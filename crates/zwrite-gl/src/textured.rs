//! Texture sampling and alpha testing for a framebuffer's shaders.

use std::sync::Arc;

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::simd::Lanes;
use zwrite_render::{TextureCoordinates, sample_texture};
use zwrite_scene::{Map, Mapping, Mipmaps};

use crate::error::PipelineError;
use crate::shader::{FragmentShader, Fragments};

/// A texture for a shader to sample, with trilinear filtering. Its bytes are taken as they are, with no sRGB step.
#[derive(Clone, Debug)]
pub struct Sampler {
    mipmaps: Arc<Mipmaps>,
    mapping: Mapping,
}

impl Sampler {
    /// Decodes the texture, if that has not been done.
    pub fn new(map: impl Into<Map>) -> Result<Self, PipelineError> {
        let Map { texture, mapping } = map.into();
        Ok(Self { mipmaps: texture.mipmaps(false)?, mapping })
    }

    /// Samples RGBA from 0 to 1, with u in the varying at index `first` and v in the next.
    #[inline(always)]
    pub fn sample<L: Lanes, const N: usize>(&self, fragments: &Fragments<L, N>, first: usize) -> [L::F; 4] {
        let [across, down] = fragments.slopes();
        let uv = [fragments.varyings[first], fragments.varyings[first + 1]];
        let slopes = [[across[first], across[first + 1]], [down[first], down[first + 1]]];
        sample_texture(fragments.lanes, &self.mipmaps, &self.mapping, TextureCoordinates { uv, slopes })
    }

    /// The texture times the vertex colour, for varyings that are red, green, blue, alpha, u and v.
    #[inline(always)]
    fn modulate<L: Lanes>(&self, fragments: &Fragments<L, 6>) -> [L::F; 4] {
        let texels = self.sample(fragments, 4);
        four!(i => texels[i] * fragments.varyings[i])
    }

    /// [`modulate`](Self::modulate), and then the alpha test: fragments whose alpha is below `cutoff` are discarded.
    #[inline(always)]
    fn modulate_and_test<L: Lanes>(&self, fragments: &mut Fragments<L, 6>, cutoff: f32) -> [L::F; 4] {
        let color = self.modulate(fragments);
        fragments.discard(color[3].simd_lt(cutoff));
        color
    }
}

/// The shader that multiplies a texture by the vertices' colours. Its varyings are red, green, blue, alpha, u and v.
///
/// With `CUT_OUT`, fragments whose alpha is below a half are discarded.
#[derive(Clone, Debug)]
pub struct Textured<const CUT_OUT: bool = false>(pub Sampler);

impl<const CUT_OUT: bool> FragmentShader<6> for Textured<CUT_OUT> {
    const DISCARDS: bool = CUT_OUT;

    #[inline(always)]
    fn shade<L: Lanes>(&self, fragments: &mut Fragments<L, 6>) -> [L::F; 4] {
        if CUT_OUT { self.0.modulate_and_test(fragments, 0.5) } else { self.0.modulate(fragments) }
    }
}

/// The [`Textured`] shader with an alpha test at any cutoff, for a cut-out material.
pub(crate) struct AlphaTested {
    pub sampler: Sampler,
    /// The least alpha that is drawn.
    pub cutoff: f32,
}

impl FragmentShader<6> for AlphaTested {
    const DISCARDS: bool = true;

    #[inline(always)]
    fn shade<L: Lanes>(&self, fragments: &mut Fragments<L, 6>) -> [L::F; 4] {
        self.sampler.modulate_and_test(fragments, self.cutoff)
    }
}

/// Gouraud shading with an alpha test, for a cut-out material with no texture.
pub(crate) struct AlphaTestedGouraud {
    /// The least alpha that is drawn.
    pub cutoff: f32,
}

impl FragmentShader<4> for AlphaTestedGouraud {
    const DISCARDS: bool = true;

    #[inline(always)]
    fn shade<L: Lanes>(&self, fragments: &mut Fragments<L, 4>) -> [L::F; 4] {
        let color = fragments.varyings;
        fragments.discard(color[3].simd_lt(self.cutoff));
        color
    }
}
