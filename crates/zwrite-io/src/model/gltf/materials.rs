//! glTF's materials and their textures.

use std::collections::HashMap;
use std::sync::Arc;

use draco_gltf::Import;
use zwrite_scene::{Finish, Map, Mapping, Material, Slot, Texture, Wrap};

use super::schema::{self, Root, TextureUse, entry, reference};
use crate::assets::Assets;
use crate::error::Parsed;
use crate::images;

// OpenGL's numbers for a sampler's modes.
const NEAREST: u32 = 9728;
const CLAMP_TO_EDGE: u32 = 33071;
const MIRRORED_REPEAT: u32 = 33648;

/// The file's materials, and after them those for a primitive with none: without vertex colours, and with.
pub(super) fn read(root: &Root, import: &Import, assets: &mut Assets) -> Parsed<Vec<Arc<Material>>> {
    let mut reader = Reader { root, import, assets, images: HashMap::new() };
    let own = root
        .materials
        .iter()
        .enumerate()
        .map(|(i, material)| reader.material(material).map_err(|fault| fault.within(format!("material {i}"))));
    let plain =
        [Finish::default(), Finish::white()].map(|finish| Ok(Material::new(Finish { double_sided: false, ..finish })?));
    own.chain(plain).map(|material| material.map(Arc::new)).collect()
}

struct Reader<'a> {
    root: &'a Root,
    import: &'a Import,
    assets: &'a mut Assets,
    /// Those that have been looked for.
    images: HashMap<usize, Option<Texture>>,
}

impl Reader<'_> {
    fn material(&mut self, given: &schema::Material) -> Parsed<Material> {
        let unit = |value: Option<f32>| value.unwrap_or(1.0).clamp(0.0, 1.0);
        let glossy = given.extensions.glossy.as_deref();
        let pbr = glossy.unwrap_or(&given.pbr_metallic_roughness);
        let strength =
            given.extensions.emissive.as_ref().and_then(|emissive| emissive.emissive_strength).unwrap_or(1.0);
        let mut material = Material::new(Finish {
            color: pbr.base_color_factor.unwrap_or([1.0; 4]).map(Some).map(unit),
            metallic: if glossy.is_some() { 0.0 } else { unit(pbr.metallic_factor) },
            roughness: if glossy.is_some() {
                1.0 - 0.7 * unit(pbr.glossiness_factor)
            } else {
                unit(pbr.roughness_factor)
            },
            emissive: given.emissive_factor.map(|channel| (channel * strength).max(0.0)),
            normal_scale: given.normal_texture.as_ref().and_then(|map| map.scale).unwrap_or(1.0),
            occlusion_strength: unit(given.occlusion_texture.as_ref().and_then(|map| map.scale)),
            unlit: given.extensions.unlit.is_some(),
            alpha_mode: given.alpha_mode.parse().unwrap_or_default(),
            alpha_cutoff: given.alpha_cutoff.unwrap_or(0.5),
            double_sided: given.double_sided,
            ..Finish::default()
        })?;
        for (slot, used) in [
            (Slot::Color, &pbr.base_color_texture),
            (Slot::MetallicRoughness, &pbr.metallic_roughness_texture),
            (Slot::Normal, &given.normal_texture),
            (Slot::Occlusion, &given.occlusion_texture),
            (Slot::Emissive, &given.emissive_texture),
        ] {
            if let Some(used) = used
                && let Some(map) = self.map(used)?
            {
                material = material.with_map(slot, map);
            }
        }
        Ok(material)
    }

    fn map(&mut self, used: &TextureUse) -> Parsed<Option<Map>> {
        let texture = entry(&self.root.textures, used.index, "texture")?;
        let mut mapping = Mapping { second_uvs: used.tex_coord == 1, ..Mapping::default() };
        if let Some(index) = texture.sampler {
            let sampler = entry(&self.root.samplers, index, "sampler")?;
            mapping.nearest = sampler.mag_filter == NEAREST;
            mapping.wrap = [sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
                CLAMP_TO_EDGE => Wrap::Clamp,
                MIRRORED_REPEAT => Wrap::Mirror,
                _ => Wrap::Repeat,
            });
        }
        if let Some(transform) = &used.extensions.transform {
            let (sine, cosine) = libm::sincosf(transform.rotation);
            let [x, y] = transform.scale.unwrap_or([1.0; 2]);
            mapping.transform =
                [[cosine * x, sine * y, transform.offset[0]], [-sine * x, cosine * y, transform.offset[1]]];
            mapping.second_uvs = transform.tex_coord.map_or(mapping.second_uvs, |set| set == 1);
        }
        let Some(index) = texture.source.or(texture.extensions.webp.as_ref().and_then(|webp| webp.source)) else {
            self.assets.warn(format!(
                "texture {} is left out, and the plain colour used: it is not PNG, JPEG or WebP",
                used.index
            ));
            return Ok(None);
        };
        Ok(self.image(index)?.map(|texture| Map { texture, mapping }))
    }

    /// None, with a warning, if its file cannot be had.
    fn image(&mut self, index: usize) -> Parsed<Option<Texture>> {
        if let Some(texture) = self.images.get(&index) {
            return Ok(texture.clone());
        }
        let image = entry(&self.root.images, index, "image")?;
        let name = image.name.clone().unwrap_or_else(|| format!("in image {index}"));
        let uri = image.uri.as_deref().unwrap_or_default();
        let texture = if let Some(view) = image.buffer_view {
            Some(images::lazy_texture(name, self.import.accessor_source().read_buffer_view(view)?))
        } else if uri.starts_with("data:") {
            Some(images::lazy_texture(name, draco_gltf::decode_data_uri(uri, None).unwrap_or_default()))
        } else {
            self.assets.texture(&reference(uri), None)
        };
        self.images.insert(index, texture.clone());
        Ok(texture)
    }
}
