//! How a geom's texture lies on it.

use glam::{Vec2, Vec3, Vec3Swizzles, vec2};
use zwrite_scene::fixed_function::FixedTexture;

use crate::assets::{Assets, TextureKind};
use crate::description::{Geom, GeomKind, TextureUse};
use crate::error::{Error, item};

impl Assets {
    /// The texture of a geom, if it has one that has been uploaded.
    pub(crate) fn texture_of(&mut self, geom: &Geom, materials: &[TextureUse]) -> Result<Option<FixedTexture>, Error> {
        if geom.material < 0 {
            return Ok(None);
        }
        let used = if geom.texture.texture >= 0 { &geom.texture } else { item("material", materials, geom.material)? };
        let Some(stored) = self.textures.get_mut(&used.texture) else { return Ok(None) };
        let is_soft = matches!(geom.kind, GeomKind::Flex | GeomKind::Skin);
        let is_primitive = !is_soft && !matches!(geom.kind, GeomKind::Mesh | GeomKind::HeightField);
        let has_uvs = geom.has_uvs || self.primitives_have_uvs && is_soft;
        if stored.kind != TextureKind::Flat {
            let scale = if used.is_uniform { geom.size } else { Vec3::ONE };
            let axes = [[scale.x, 0.0, 0.0], [0.0, scale.y, 0.0], [0.0, 0.0, scale.z]];
            // A cube map cannot be addressed by uvs, and leaves such a geom plain.
            return Ok((!has_uvs).then(|| FixedTexture::Cube { faces: stored.mipmaps().clone(), axes }));
        }

        let sides = if geom.kind == GeomKind::Disc { geom.size.xx() } else { geom.size.xy() };
        let sides = positive_or_one(sides);
        let by_length = if used.is_uniform && !is_soft { sides } else { Vec2::ONE };
        let is_projected = !has_uvs && !(self.primitives_have_uvs && is_primitive);
        let (scale, offset) = if is_projected {
            // A geom with data has vertices of its true size, and any other spans −1 to 1.
            let to_unit = if geom.data >= 0 { sides.recip() } else { Vec2::ONE };
            (used.repeat * to_unit * by_length * vec2(0.5, -0.5), Vec2::splat(-0.5))
        } else if self.primitives_have_uvs {
            let is_endless = geom.kind == GeomKind::Plane && geom.size.xy().min_element() <= 0.0;
            (positive_or_one(used.repeat) * by_length, Vec2::splat(if is_endless { -0.5 } else { 0.0 }))
        } else {
            (Vec2::ONE, Vec2::ZERO)
        };
        Ok(Some(FixedTexture::Flat { mipmaps: stored.mipmaps()[0].clone(), is_projected, scale, offset }))
    }

    /// The model's first skybox, whose y axis is the model's z.
    pub(crate) fn sky(&mut self) -> Option<FixedTexture> {
        let skyboxes = self.textures.iter_mut().filter(|(_, texture)| texture.kind == TextureKind::Skybox);
        let (_, first) = skyboxes.min_by_key(|(id, _)| **id)?;
        Some(FixedTexture::Cube {
            faces: first.mipmaps().clone(),
            axes: [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]],
        })
    }
}

fn positive_or_one(values: Vec2) -> Vec2 {
    values.map(|value| if value > 0.0 { value } else { 1.0 })
}
