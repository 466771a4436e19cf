//! The metallic-roughness material of glTF 2.0, with a depth state of its own.

use serde::{Deserialize, Serialize};
use zwrite_core::Compare;

use crate::error::{finite, in_range, not_negative};
use crate::{SceneError, Texture};

/// A texture's wrap mode: what it shows at coordinates outside 0..1.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Wrap {
    /// The texture repeats.
    #[default]
    Repeat,
    /// The texels at the edge extend outwards.
    Clamp,
    /// The texture repeats, and every other copy is mirrored.
    Mirror,
}

/// How a texture is addressed and filtered. uv (0, 0) is the image's top-left corner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredMapping", into = "StoredMapping")]
pub struct Mapping {
    /// Whether the texture is addressed by the mesh's second set of uvs.
    pub second_uvs: bool,
    /// The wrap modes along u and along v.
    pub wrap: [Wrap; 2],
    /// The two rows of the affine transform that is applied to (u, v, 1).
    pub transform: [[f32; 3]; 2],
    /// Whether magnification takes the nearest texel, so that texels stay square and sharp.
    pub nearest: bool,
    /// Whether every sample is one texel of the full-size image, however far away it is. Labels and palettes need that.
    pub unfiltered: bool,
}

/// A [`Mapping`] as pickles hold it. The order and types of the fields are a stored format.
#[derive(Serialize, Deserialize)]
struct StoredMapping(bool, [Wrap; 2], [[f32; 3]; 2], u8);

/// The bit for [`Mapping::nearest`] in the last field of a [`StoredMapping`].
const NEAREST_BIT: u8 = 1;
/// The bit for [`Mapping::unfiltered`] in the last field of a [`StoredMapping`].
const UNFILTERED_BIT: u8 = 2;

impl From<Mapping> for StoredMapping {
    fn from(Mapping { second_uvs, wrap, transform, nearest, unfiltered }: Mapping) -> Self {
        let nearest_bit = if nearest { NEAREST_BIT } else { 0 };
        let unfiltered_bit = if unfiltered { UNFILTERED_BIT } else { 0 };
        Self(second_uvs, wrap, transform, nearest_bit | unfiltered_bit)
    }
}

impl From<StoredMapping> for Mapping {
    fn from(StoredMapping(second_uvs, wrap, transform, filter_bits): StoredMapping) -> Self {
        let nearest = filter_bits & NEAREST_BIT != 0;
        let unfiltered = filter_bits & UNFILTERED_BIT != 0;
        Self { second_uvs, wrap, transform, nearest, unfiltered }
    }
}

impl Mapping {
    /// The transform that leaves uvs as they are.
    pub const IDENTITY: [[f32; 3]; 2] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
}

impl Default for Mapping {
    fn default() -> Self {
        Self {
            second_uvs: false,
            wrap: [Wrap::Repeat; 2],
            transform: Self::IDENTITY,
            nearest: false,
            unfiltered: false,
        }
    }
}

/// A texture map: an image, with how it is addressed and filtered.
#[derive(Clone, Debug)]
pub struct Map {
    /// The image.
    pub texture: Texture,
    /// How the image is addressed and filtered.
    pub mapping: Mapping,
}

impl From<Texture> for Map {
    fn from(texture: Texture) -> Self {
        Self { texture, mapping: Mapping::default() }
    }
}

/// The role of a texture in a material. Its texels are combined with the matching factor of the [`Finish`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Slot {
    /// The base colour in sRGB, with alpha.
    Color,
    /// Roughness in green and metalness in blue.
    MetallicRoughness,
    /// A tangent-space normal, with green pointing up the image.
    Normal,
    /// Ambient occlusion: the share of ambient light that arrives, in red.
    Occlusion,
    /// The emitted colour in sRGB.
    Emissive,
}

impl Slot {
    /// Whether the texels of a texture in this slot are encoded as sRGB.
    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Color | Self::Emissive)
    }
}

/// What a material's alpha does.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum AlphaMode {
    /// Alpha is ignored.
    #[default]
    Opaque,
    /// Alpha testing: alpha below the cutoff makes a hole, in every output and in shadows.
    Mask,
    /// Alpha blending: what is behind shows through in colour. Geometry outputs see the surface as solid.
    Blend,
}

/// A material's factors and render state: all of it but the textures. Colours are linear.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finish {
    /// The base colour and alpha, each from 0 to 1.
    pub color: [f32; 4],
    /// The metalness, from 0 for a dielectric to 1 for a metal.
    pub metallic: f32,
    /// The perceptual roughness, from 0 for a mirror to 1.
    pub roughness: f32,
    /// The colour that the surface emits. Each channel is at least 0.
    pub emissive: [f32; 3],
    /// The factor on the x and y of the normal map's normals.
    pub normal_scale: f32,
    /// How much the occlusion map darkens ambient light, from 0 for not at all to 1 for fully.
    pub occlusion_strength: f32,
    /// Whether the surface shows its base colour as it is, without lighting.
    pub unlit: bool,
    /// Whether alpha is ignored, tested or blended.
    pub alpha_mode: AlphaMode,
    /// The least alpha that is drawn under [`AlphaMode::Mask`].
    pub alpha_cutoff: f32,
    /// Whether back faces are drawn under `Cull::Material`.
    pub double_sided: bool,
    /// Whether the surface is depth-tested. If not, it is drawn over whatever came before, and appears in no geometry
    /// output.
    pub depth_test: bool,
    /// The comparison of the depth test. `Less` always means nearer.
    pub compare: Compare,
    /// Whether the surface writes its depth. If not, it hides nothing that comes later, and appears in no geometry
    /// output.
    pub depth_write: bool,
}

impl Default for Finish {
    /// A light grey plastic.
    fn default() -> Self {
        Self {
            color: [0.7, 0.7, 0.7, 1.0],
            metallic: 0.0,
            roughness: 0.5,
            emissive: [0.0; 3],
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            unlit: false,
            alpha_mode: AlphaMode::Opaque,
            alpha_cutoff: 0.5,
            double_sided: true,
            depth_test: true,
            compare: Compare::LessEqual,
            depth_write: true,
        }
    }
}

impl Finish {
    /// White, for a surface whose colour is all in its texture or its vertices.
    pub fn white() -> Self {
        Self { color: [1.0; 4], ..Self::default() }
    }

    /// Whether the surface hides what comes later, and appears in the geometry outputs.
    #[inline]
    pub fn writes_depth(&self) -> bool {
        self.depth_test && self.depth_write
    }

    /// Whether the depth state is the usual one, in which the nearest surface wins.
    pub fn has_default_depth(&self) -> bool {
        self.writes_depth() && self.compare == Compare::LessEqual
    }

    /// Checks that every factor is in its range.
    fn check(&self) -> Result<(), SceneError> {
        check_unit_range("metallic", self.metallic)?;
        check_unit_range("roughness", self.roughness)?;
        check_unit_range("occlusion_strength", self.occlusion_strength)?;
        for channel in self.color {
            check_unit_range("color", channel)?;
        }
        not_negative("emissive", &self.emissive)?;
        finite("normal_scale", &[self.normal_scale])?;
        finite("alpha_cutoff", &[self.alpha_cutoff])
    }
}

fn check_unit_range(name: &'static str, value: f32) -> Result<(), SceneError> {
    in_range(name, value.into(), (0.0..=1.0).contains(&value), "from 0 to 1")?;
    Ok(())
}

/// How a surface looks: a checked [`Finish`], and a texture for any [`Slot`].
#[derive(Clone, Debug, Default)]
pub struct Material {
    finish: Finish,
    maps: [Option<Map>; 5],
}

impl Material {
    /// A material with no textures. It is an error if a factor is out of its range.
    pub fn new(finish: Finish) -> Result<Self, SceneError> {
        finish.check()?;
        Ok(Self { finish, maps: Default::default() })
    }

    /// Returns this material with `map` in `slot`, in place of any texture that was there.
    #[must_use]
    pub fn with_map(mut self, slot: Slot, map: impl Into<Map>) -> Self {
        self.maps[slot as usize] = Some(map.into());
        self
    }

    /// The material's factors and render state.
    #[inline]
    pub fn finish(&self) -> &Finish {
        &self.finish
    }

    /// The texture in `slot`, if there is one.
    pub fn map(&self, slot: Slot) -> Option<&Map> {
        self.maps[slot as usize].as_ref()
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::Picture;

    #[test]
    fn a_factor_out_of_its_range_is_refused_by_name() {
        let good = Finish::default();
        let cases = [
            ("metallic", Finish { metallic: 1.0f32.next_up(), ..good }),
            ("roughness", Finish { roughness: -0.1, ..good }),
            ("occlusion_strength", Finish { occlusion_strength: f32::NAN, ..good }),
            ("color", Finish { color: [0.0, 0.0, 0.0, 2.0], ..good }),
            ("emissive", Finish { emissive: [0.0, -1.0, 0.0], ..good }),
            ("normal_scale", Finish { normal_scale: f32::INFINITY, ..good }),
            ("alpha_cutoff", Finish { alpha_cutoff: f32::NAN, ..good }),
        ];
        for (name, finish) in cases {
            let message = Material::new(finish).unwrap_err().to_string();
            assert!(message.starts_with(name), "{message}");
        }
        assert!(Material::new(Finish { metallic: 1.0, roughness: 0.0, emissive: [50.0; 3], ..good }).is_ok());
    }

    #[test]
    fn the_stored_filter_bits_keep_their_places() {
        for (nearest, unfiltered, bits) in [(false, false, 0), (true, false, 1), (false, true, 2), (true, true, 3)] {
            let mapping = Mapping { nearest, unfiltered, wrap: [Wrap::Mirror, Wrap::Clamp], ..Mapping::default() };
            let stored = StoredMapping::from(mapping);
            assert_eq!(stored.3, bits);
            assert_eq!(Mapping::from(stored), mapping);
        }
    }

    #[test]
    fn each_slot_holds_its_own_texture() {
        let texture = Texture::from(Picture::new(1, 1, vec![[0; 4]]).unwrap());
        for &slot in Slot::VARIANTS {
            let material = Material::default().with_map(slot, texture.clone());
            for &other in Slot::VARIANTS {
                assert_eq!(material.map(other).is_some(), other == slot);
            }
        }
    }
}
