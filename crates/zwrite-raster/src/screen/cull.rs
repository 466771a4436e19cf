//! Face culling: leaving out triangles by the side that they show.

/// Which faces are culled. A front face goes round counter-clockwise as seen on the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Cull {
    /// Draw both sides.
    #[default]
    None,
    /// Cull back faces.
    Back,
    /// Cull front faces.
    Front,
    /// Cull the back faces of one-sided materials.
    Material,
}

impl Cull {
    /// The mask of triangles to cull whatever their material, given the mask `back` of back faces.
    #[inline(always)]
    pub fn lanes(self, back: u64) -> u64 {
        match self {
            Self::None | Self::Material => 0,
            Self::Back => back,
            Self::Front => !back,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_culls_its_own_side() {
        let modes = [Cull::None, Cull::Back, Cull::Front, Cull::Material];
        assert_eq!(modes.map(|cull| cull.lanes(0b01) & 0b11), [0, 0b01, 0b10, 0]);
    }
}
