//! glTF's metallic-roughness material, with a depth state of its own.

use serde::{Deserialize, Serialize};
use zwrite_core::Compare;

use crate::error::{finite, in_range};
use crate::{SceneError, Texture};

/// What a texture shows outside 0..1.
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
    /// Itself again.
    #[default]
    Repeat,
    /// Its edge.
    Clamp,
    /// Itself again, every other time mirrored.
    Mirror,
}

/// How a texture is laid on a surface. uv (0, 0) is its top-left corner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredMapping", into = "StoredMapping")]
pub struct Mapping {
    /// Whether it takes the mesh's second set of uvs.
    pub second_uvs: bool,
    /// Along u and along v.
    pub wrap: [Wrap; 2],
    /// The rows of a map that is applied to (u, v, 1).
    pub transform: [[f32; 3]; 2],
    /// Whether magnified texels stay square and sharp.
    pub nearest: bool,
    /// Whether every sample is one texel of the full-size image, however far away it is. Labels and palettes need that.
    pub unfiltered: bool,
}

/// A [`Mapping`] as pickles hold it. The last byte has a bit for `nearest` and, above that, one for `unfiltered`.
#[derive(Serialize, Deserialize)]
struct StoredMapping(bool, [Wrap; 2], [[f32; 3]; 2], u8);

impl From<Mapping> for StoredMapping {
    fn from(Mapping { second_uvs, wrap, transform, nearest, unfiltered }: Mapping) -> Self {
        Self(second_uvs, wrap, transform, u8::from(nearest) | u8::from(unfiltered) << 1)
    }
}

impl From<StoredMapping> for Mapping {
    fn from(StoredMapping(second_uvs, wrap, transform, filter): StoredMapping) -> Self {
        Self { second_uvs, wrap, transform, nearest: filter & 1 != 0, unfiltered: filter & 2 != 0 }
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

/// A texture, and how it is laid on.
#[derive(Clone, Debug)]
pub struct Map {
    /// The image.
    pub texture: Texture,
    /// How it is laid on.
    pub mapping: Mapping,
}

impl From<Texture> for Map {
    fn from(texture: Texture) -> Self {
        Self { texture, mapping: Mapping::default() }
    }
}

/// What a material's textures are for. Each multiplies the factor of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Slot {
    /// sRGB colour, with alpha.
    Color,
    /// Roughness in green and metalness in blue.
    MetallicRoughness,
    /// A tangent-space normal, with green pointing up the image.
    Normal,
    /// How much ambient light arrives, in red.
    Occlusion,
    /// sRGB colour.
    Emissive,
}

impl Slot {
    /// Whether its texels are sRGB.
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
    /// Nothing.
    #[default]
    Opaque,
    /// Below the cutoff it makes a hole, in every output and in shadows.
    Mask,
    /// It lets what is behind show through in colour. Geometry outputs see the surface as solid.
    Blend,
}

/// A material's numbers. Colours are linear.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "those without a comment are glTF's")]
pub struct Finish {
    pub color: [f32; 4],
    pub metallic: f32,
    pub roughness: f32,
    pub emissive: [f32; 3],
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    /// Whether it shows its colour as it is, without light.
    pub unlit: bool,
    pub alpha_mode: AlphaMode,
    pub alpha_cutoff: f32,
    /// If not, `Cull::Material` leaves out its back faces.
    pub double_sided: bool,
    /// If not, it is drawn over whatever came before, and appears in no geometry output.
    pub depth_test: bool,
    /// When it passes the depth test. `Less` always means nearer.
    pub compare: Compare,
    /// If not, it hides nothing that comes later, and appears in no geometry output.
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

    /// Whether it hides what comes later, and appears in the geometry outputs.
    #[inline]
    pub fn writes_depth(&self) -> bool {
        self.depth_test && self.depth_write
    }

    /// Whether the nearest surface simply wins.
    pub fn has_default_depth(&self) -> bool {
        self.writes_depth() && self.compare == Compare::LessEqual
    }
}

/// How a surface looks.
#[derive(Clone, Debug, Default)]
pub struct Material {
    finish: Finish,
    maps: [Option<Map>; 5],
}

impl Material {
    /// A material with no textures.
    pub fn new(finish: Finish) -> Result<Self, SceneError> {
        let Finish { color, emissive, metallic, roughness, occlusion_strength, .. } = finish;
        let shares = [("metallic", metallic), ("roughness", roughness), ("occlusion_strength", occlusion_strength)];
        for (name, value) in shares.into_iter().chain(color.map(|value| ("color", value))) {
            in_range(name, value.into(), (0.0..=1.0).contains(&value), "from 0 to 1")?;
        }
        crate::error::not_negative("emissive", &emissive)?;
        finite("normal_scale", &[finish.normal_scale])?;
        finite("alpha_cutoff", &[finish.alpha_cutoff])?;
        Ok(Self { finish, maps: Default::default() })
    }

    /// The same material with a texture.
    #[must_use]
    pub fn with_map(mut self, slot: Slot, map: impl Into<Map>) -> Self {
        self.maps[slot as usize] = Some(map.into());
        self
    }

    /// Its numbers.
    #[inline]
    pub fn finish(&self) -> &Finish {
        &self.finish
    }

    /// One of its textures.
    pub fn map(&self, slot: Slot) -> Option<&Map> {
        self.maps[slot as usize].as_ref()
    }
}
