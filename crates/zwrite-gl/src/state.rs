//! A draw's fixed-function state, and presets for the usual passes.

use zwrite_core::Compare;
use zwrite_raster::{Cull, Rect};

use crate::error::PipelineError;

/// How a fragment's colour meets the one held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Blend {
    /// Over it: colour·α + held·(1 − α), and α + held α·(1 − α).
    Alpha,
    /// Added to it, in all four channels.
    Add,
}

/// What a draw does with its fragments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    /// If not, every fragment passes, and no depth is written.
    pub depth_test: bool,
    /// When a fragment passes.
    pub compare: Compare,
    /// Whether a fragment that passes leaves its depth.
    pub depth_write: bool,
    /// Which of red, green, blue and alpha are written. With none, nothing is shaded.
    pub color_write: [bool; 4],
    /// If none, colour is replaced.
    pub blend: Option<Blend>,
    /// Which faces are left out.
    pub cull: Cull,
    /// The only pixels that are drawn, counted from the top left.
    pub scissor: Option<Rect>,
    /// What is added to depth: so many of the storage's least steps, and so many times the steepest slope a pixel.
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
    /// The same for reversed depth, which is cleared to 0.
    pub const REVERSED: Self = Self { compare: Compare::GreaterEqual, ..Self::OPAQUE };
    /// The early-Z pass: depth, and no colour.
    pub const DEPTH_ONLY: Self = Self { color_write: [false; 4], ..Self::OPAQUE };
    /// The pass after that: shades just the fragments that won.
    pub const SHADE_EQUAL: Self = Self { compare: Compare::Equal, depth_write: false, ..Self::OPAQUE };
    /// Blended, and hidden by what is in front, but hiding nothing: for particles.
    pub const ZWRITE_OFF: Self = Self { depth_write: false, blend: Some(Blend::Alpha), ..Self::OPAQUE };
    /// Blended over everything.
    pub const OVERLAY: Self = Self { depth_test: false, ..Self::ZWRITE_OFF };
    /// An occlusion query: counts what would pass, and changes nothing.
    pub const QUERY: Self = Self { depth_write: false, ..Self::DEPTH_ONLY };

    pub(super) fn check(&self) -> Result<(), PipelineError> {
        let problem = if !self.bias.iter().all(|bias| bias.is_finite()) {
            "bias must be finite"
        } else if self.cull == Cull::Material {
            "cull can be material only when a scene is drawn"
        } else {
            return Ok(());
        };
        Err(PipelineError::Senseless(problem))
    }
}

impl Default for State {
    fn default() -> Self {
        Self::OPAQUE
    }
}
