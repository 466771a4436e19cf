//! glTF's materials and their textures.

use std::collections::HashMap;
use std::sync::Arc;

use zwrite_scene::{Finish, Map, Mapping, Material, Slot, Texture, Wrap};

use super::buffers::{Buffers, inline_data, reference};
use super::schema::{self, Root, TextureUse, entry};
use crate::assets::Assets;
use crate::error::Parsed;
use crate::images;

// OpenGL's numbers for a sampler's modes.
const NEAREST: usize = 9728;
const LINEAR: usize = 9729;
const CLAMP_TO_EDGE: usize = 33071;
const MIRRORED_REPEAT: usize = 33648;

/// A material, and the file's sets of uvs that a mesh with it takes as its first and its second.
pub(super) struct MaterialUvs {
    pub material: Arc<Material>,
    pub uv_sets: [usize; 2],
}

impl TextureUse {
    fn uv_set(&self) -> usize {
        self.extensions.transform.as_ref().and_then(|transform| transform.tex_coord).unwrap_or(self.tex_coord)
    }
}

/// The first two of the sets that some textures use. Sets 0 and 1 keep their places.
fn chosen_uv_sets(used: impl Iterator<Item = usize>) -> [usize; 2] {
    let mut sets: Vec<usize> = Vec::new();
    for set in used.chain([0, 1]) {
        if !sets.contains(&set) {
            sets.push(set);
        }
    }
    if sets[0] == 1 || sets[1] == 0 { [sets[1], sets[0]] } else { [sets[0], sets[1]] }
}

/// The file's materials, and after them those for a primitive with none: without vertex colours, and with.
pub(super) fn read(root: &Root, buffers: &Buffers, assets: &mut Assets) -> Parsed<Vec<MaterialUvs>> {
    let mut reader = Reader { root, buffers, assets, images: HashMap::new() };
    let own = root
        .materials
        .iter()
        .enumerate()
        .map(|(i, material)| reader.material(material).map_err(|fault| fault.within(format!("material {i}"))));
    let plain = [Finish::default(), Finish::white()].map(|finish| {
        let material = Material::new(Finish { double_sided: false, ..finish })?.into();
        Ok(MaterialUvs { material, uv_sets: [0, 1] })
    });
    own.chain(plain).collect()
}

struct Reader<'a> {
    root: &'a Root,
    buffers: &'a Buffers<'a>,
    assets: &'a mut Assets,
    /// Those that have been looked for.
    images: HashMap<usize, Option<Texture>>,
}

impl Reader<'_> {
    fn material(&mut self, given: &schema::Material) -> Parsed<MaterialUvs> {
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
        let slots = [
            (Slot::Color, &pbr.base_color_texture),
            (Slot::MetallicRoughness, &pbr.metallic_roughness_texture),
            (Slot::Normal, &given.normal_texture),
            (Slot::Occlusion, &given.occlusion_texture),
            (Slot::Emissive, &given.emissive_texture),
        ];
        let uses = || slots.iter().filter_map(|(slot, used)| Some((*slot, used.as_ref()?)));
        let uv_sets = chosen_uv_sets(uses().map(|(_, used)| used.uv_set()));
        for (slot, used) in uses() {
            if let Some(map) = self.map(used, uv_sets)? {
                material = material.with_map(slot, map);
            }
        }
        Ok(MaterialUvs { material: material.into(), uv_sets })
    }

    fn map(&mut self, used: &TextureUse, uv_sets: [usize; 2]) -> Parsed<Option<Map>> {
        if !uv_sets.contains(&used.uv_set()) {
            self.assets.warn(format!(
                "texture {} is left out: it takes TEXCOORD_{}, and a material can have only two sets of uvs",
                used.index,
                used.uv_set()
            ));
            return Ok(None);
        }
        let texture = entry(&self.root.textures, used.index, "texture")?;
        let mut mapping = Mapping { second_uvs: used.uv_set() == uv_sets[1], ..Mapping::default() };
        if let Some(index) = texture.sampler {
            let sampler = entry(&self.root.samplers, index, "sampler")?;
            mapping.unfiltered = sampler.min_filter == NEAREST && sampler.mag_filter != LINEAR;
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
            Some(images::lazy_texture(name, self.buffers.view(view)?.to_vec()))
        } else if let Some(bytes) = inline_data(uri) {
            Some(images::lazy_texture(name, bytes.unwrap_or_default()))
        } else {
            self.assets.texture(&reference(uri), None)
        };
        self.images.insert(index, texture.clone());
        Ok(texture)
    }
}
