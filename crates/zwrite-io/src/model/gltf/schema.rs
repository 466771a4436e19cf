//! The parts of glTF's JSON that are read.

use std::collections::HashMap;

use glam::{DAffine3, DMat4, DQuat};
use serde::Deserialize;

use crate::error::{Parsed, fault};
use crate::file;

macro_rules! records {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(crate) struct $name { $($(#[$attribute])* pub $field: $kind),* }
    )*};
}

records! {
    Root {
        scene: usize, scenes: Vec<Roots>, nodes: Vec<Node>, meshes: Vec<Mesh>, skins: Vec<Skin>, cameras: Vec<Camera>,
        materials: Vec<Material>, textures: Vec<Texture>, images: Vec<Image>, samplers: Vec<Sampler>,
        accessors: Vec<Accessor>, buffers: Vec<Buffer>, extensions: Extensions, extensions_required: Vec<String>,
    }
    Roots { nodes: Vec<usize> }
    Node {
        name: String, children: Vec<usize>, mesh: Option<usize>, skin: Option<usize>, camera: Option<usize>,
        matrix: Option<[f64; 16]>, translation: [f64; 3], rotation: Option<[f64; 4]>, scale: Option<[f64; 3]>,
        weights: Option<Vec<f64>>, extensions: Extensions,
    }
    Mesh { name: String, primitives: Vec<Primitive>, weights: Vec<f64> }
    Primitive { material: Option<usize>, targets: Vec<HashMap<String, usize>> }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize> }
    Camera { name: String, perspective: Option<Frustum>, orthographic: Option<Frustum> }
    Frustum { yfov: f64, xmag: f64, ymag: f64, znear: f64, zfar: Option<f64> }
    Accessor { count: u64 }
    Buffer { uri: Option<String>, byte_length: u64 }
    Material {
        pbr_metallic_roughness: Pbr, normal_texture: Option<TextureUse>, occlusion_texture: Option<TextureUse>,
        emissive_texture: Option<TextureUse>, emissive_factor: [f32; 3], alpha_mode: String, alpha_cutoff: Option<f32>,
        double_sided: bool, extensions: Extensions,
    }
    Pbr {
        #[serde(alias = "diffuseFactor")] base_color_factor: Option<[f32; 4]>,
        #[serde(alias = "diffuseTexture")] base_color_texture: Option<TextureUse>,
        metallic_factor: Option<f32>, roughness_factor: Option<f32>, glossiness_factor: Option<f32>,
        metallic_roughness_texture: Option<TextureUse>,
    }
    TextureUse {
        index: usize, tex_coord: usize, #[serde(alias = "strength")] scale: Option<f32>, extensions: Extensions,
    }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Option<usize> }
    Texture { source: Option<usize>, sampler: Option<usize>, extensions: Extensions }
    Image { name: Option<String>, uri: Option<String>, buffer_view: Option<usize> }
    Sampler { mag_filter: u32, min_filter: u32, wrap_s: u32, wrap_t: u32 }
    Lights { light: Option<usize>, lights: Vec<Light> }
    Light {
        #[serde(rename = "type")] kind: String, color: Option<[f32; 3]>, intensity: Option<f32>, range: Option<f32>,
        spot: Spot,
    }
    Spot { inner_cone_angle: f64, outer_cone_angle: Option<f64> }
    Instancing { attributes: HashMap<String, usize> }
    Other { emissive_strength: Option<f32>, source: Option<usize>, visible: Option<bool> }
    Extensions {
        #[serde(rename = "KHR_node_visibility")] visibility: Option<Other>,
        #[serde(rename = "KHR_lights_punctual")] lights: Option<Box<Lights>>,
        #[serde(rename = "EXT_mesh_gpu_instancing")] instancing: Option<Box<Instancing>>,
        #[serde(rename = "KHR_texture_transform")] transform: Option<Box<TextureTransform>>,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")] glossy: Option<Box<Pbr>>,
        #[serde(rename = "KHR_materials_unlit")] unlit: Option<Other>,
        #[serde(rename = "KHR_materials_emissive_strength")] emissive: Option<Other>,
        #[serde(rename = "EXT_texture_webp")] webp: Option<Other>,
    }
}

/// An entry of one of the file's lists.
pub(crate) fn entry<'a, T>(list: &'a [T], index: usize, what: &str) -> Parsed<&'a T> {
    list.get(index).ok_or_else(|| fault!("it refers to {what} {index}, but has only {}", list.len()))
}

/// The file that a URI names.
pub(super) fn reference(uri: &str) -> String {
    percent_encoding::percent_decode_str(uri).decode_utf8_lossy().into_owned()
}

/// Where a node is.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    /// Its map to the world.
    pub world: DAffine3,
    /// Whether it is in the scene that is shown.
    pub shown: bool,
    /// Whether it, or a node above it, is marked as not visible.
    pub is_hidden: bool,
}

impl Root {
    /// From a `.gltf` or `.glb` file.
    pub(crate) fn read(bytes: &[u8]) -> Parsed<Self> {
        if !bytes.starts_with(b"glTF") {
            return file::json(bytes);
        }
        let promised = bytes
            .get(8..)
            .and_then(<[u8]>::first_chunk)
            .map_or(usize::MAX, |&length| u32::from_le_bytes(length) as usize);
        if promised > bytes.len() {
            return Err(fault!("it has {} bytes, fewer than its header promises: it is truncated", bytes.len()));
        }
        file::json(draco_gltf::parse_glb_json_and_bin(bytes)?.0)
    }

    pub(crate) fn placed_nodes(&self) -> Parsed<Vec<Placed>> {
        let mut has_parent = vec![false; self.nodes.len()];
        for &child in self.nodes.iter().flat_map(|node| &node.children) {
            entry(&self.nodes, child, "node")?;
            if std::mem::replace(&mut has_parent[child], true) {
                return Err(fault!("node {child} has two parents, or is part of a cycle"));
            }
        }
        let mut shown = vec![self.scenes.is_empty(); self.nodes.len()];
        if !self.scenes.is_empty() {
            for &node in &entry(&self.scenes, self.scene, "scene")?.nodes {
                entry(&self.nodes, node, "node")?;
                shown[node] = true;
            }
        }
        let mut placed = vec![None; self.nodes.len()];
        let mut stack: Vec<_> = (0..self.nodes.len())
            .filter(|&node| !has_parent[node])
            .map(|node| (node, Placed { world: DAffine3::IDENTITY, shown: false, is_hidden: false }))
            .collect();
        while let Some((index, parent)) = stack.pop() {
            let node = &self.nodes[index];
            let own = match &node.matrix {
                Some(matrix) => from_columns(matrix),
                None => affine(node.translation, node.rotation, node.scale),
            };
            let is_hidden = node.extensions.visibility.as_ref().is_some_and(|own| own.visible == Some(false));
            let here = Placed {
                world: parent.world * own,
                shown: parent.shown || shown[index],
                is_hidden: parent.is_hidden || is_hidden,
            };
            placed[index] = Some(here);
            stack.extend(node.children.iter().map(|&child| (child, here)));
        }
        placed
            .into_iter()
            .enumerate()
            .map(|(node, placed)| placed.ok_or_else(|| fault!("node {node} is part of a cycle")))
            .collect()
    }
}

pub(super) fn affine(translation: [f64; 3], rotation: Option<[f64; 4]>, scale: Option<[f64; 3]>) -> DAffine3 {
    let rotation = rotation
        .and_then(|rotation| glam::DVec4::from(rotation).try_normalize())
        .map_or(DQuat::IDENTITY, DQuat::from_vec4);
    DAffine3::from_scale_rotation_translation(scale.unwrap_or([1.0; 3]).into(), rotation, translation.into())
}

pub(super) fn from_columns(matrix: &[f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(matrix))
}
