//! A draw's fixed-function state, and presets for the usual passes.

use zwrite_core::Compare;
use zwrite_raster::{Cull, Rect};

use crate::error::PipelineError;

/// How a fragment's colour, the source, is combined with the stored one, the destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Blend {
    /// The source goes over the destination. With the source's alpha α, colour becomes source·α + destination·(1 − α),
    /// and alpha becomes α + destination·(1 − α).
    Alpha,
    /// The source is added to the destination, in all four channels.
    Add,
}

/// What a draw does with its fragments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    /// Whether fragments are depth-tested. If not, every fragment passes, and no depth is written.
    pub depth_test: bool,
    /// How a fragment's depth must compare with the stored depth for it to pass.
    pub compare: Compare,
    /// Whether a fragment that passes writes its depth.
    pub depth_write: bool,
    /// Which of red, green, blue and alpha are written. With none, nothing is shaded.
    pub color_write: [bool; 4],
    /// The blend mode. Without one, a fragment's colour replaces the stored one.
    pub blend: Option<Blend>,
    /// Which faces are culled.
    pub cull: Cull,
    /// The scissor rectangle: the only pixels that are drawn, counted from the top left.
    pub scissor: Option<Rect>,
    /// The depth bias, or polygon offset, that is added to depth: a constant in the storage's least steps, and a factor
    /// on the triangle's steepest change of depth from one pixel to the next.
    pub bias: [f32; 2],
    /// Whether depth is clamped to 0..1, where otherwise triangles are clipped to the near and far plane.
    pub depth_clamp: bool,
}

impl State {
    /// The nearest surface wins, and the later of two at one depth.
    pub const OPAQUE: Self = Self {
        depth_test: true,
        compare: Compare::LessEqual,
        depth_write: true,
        color_write: [true; 4],
        blend: None,
        cull: Cull::None,
        scissor: None,
        bias: [0.0; 2],
        depth_clamp: false,
    };
    /// Opaque drawing with reversed depth, which is cleared to 0.
    pub const REVERSED: Self = Self { compare: Compare::GreaterEqual, ..Self::OPAQUE };
    /// The depth pre-pass, or early-Z pass, which writes depth and no colour.
    pub const DEPTH_ONLY: Self = Self { color_write: [false; 4], ..Self::OPAQUE };
    /// The pass after [`DEPTH_ONLY`](Self::DEPTH_ONLY), which shades only the visible fragments.
    pub const SHADE_EQUAL: Self = Self { compare: Compare::Equal, depth_write: false, ..Self::OPAQUE };
    /// Alpha blending with the depth test on and depth writes off, as particles need.
    pub const ZWRITE_OFF: Self = Self { depth_write: false, blend: Some(Blend::Alpha), ..Self::OPAQUE };
    /// Alpha blending over everything, with no depth test.
    pub const OVERLAY: Self = Self { depth_test: false, ..Self::ZWRITE_OFF };
    /// An occlusion query, which counts what would pass, and changes nothing.
    pub const QUERY: Self = Self { depth_write: false, ..Self::DEPTH_ONLY };

    /// Checks that a framebuffer can draw in this state.
    pub(crate) fn check(&self) -> Result<(), PipelineError> {
        if !self.bias.iter().all(|bias| bias.is_finite()) {
            return Err(PipelineError::BiasNotFinite);
        }
        if self.cull == Cull::Material {
            return Err(PipelineError::MaterialCullWithoutScene);
        }
        Ok(())
    }

    /// Whether any colour channel is written.
    pub(crate) fn writes_color(&self) -> bool {
        self.color_write.contains(&true)
    }
}

impl Default for State {
    fn default() -> Self {
        Self::OPAQUE
    }
}
