//! Leaving out triangles by the side that they show.

/// Which faces are left out. A front face goes round counter-clockwise as seen on the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Cull {
    /// Draw both sides.
    #[default]
    None,
    /// Leave out back faces.
    Back,
    /// Leave out front faces.
    Front,
    /// Leave out the back faces of one-sided materials.
    Material,
}

impl Cull {
    /// The lanes to leave out whatever their material, when `back` says which show their back.
    #[inline(always)]
    pub fn lanes(self, back: u64) -> u64 {
        match self {
            Self::None | Self::Material => 0,
            Self::Back => back,
            Self::Front => !back,
        }
    }
}
