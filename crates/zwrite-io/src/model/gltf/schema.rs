//! The parts of glTF's JSON that are read.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::error::{Parsed, fault};
use crate::json::{floats, whole};

/// Declares structs whose fields may all be left out. A field that ends in `as "name"` is read by that function.
macro_rules! records {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty $(as $reader:literal)?),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(crate) struct $name {
            $($(#[$attribute])* $(#[serde(deserialize_with = $reader)])? pub $field: $kind),*
        }
    )*};
}

/// The accessors of a primitive, a morph target or a node's instances, by their attributes' names.
pub(super) type Attributes = BTreeMap<String, usize>;

records! {
    Root {
        scene: usize as "whole",
        scenes: Vec<Roots>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        cameras: Vec<Camera>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        images: Vec<Image>,
        samplers: Vec<Sampler>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<BufferView>,
        buffers: Vec<Buffer>,
        extensions: Extensions,
        extensions_required: Vec<String>,
    }
    Roots { nodes: Vec<usize> as "whole" }
    Node {
        name: String,
        children: Vec<usize> as "whole",
        mesh: Option<usize> as "whole",
        skin: Option<usize> as "whole",
        camera: Option<usize> as "whole",
        matrix: Option<[f64; 16]> as "floats",
        translation: Option<[f64; 3]> as "floats",
        rotation: Option<[f64; 4]> as "floats",
        scale: Option<[f64; 3]> as "floats",
        weights: Option<Vec<f64>>,
        extensions: Extensions,
    }
    Mesh { name: String, primitives: Vec<Primitive>, weights: Vec<f64> }
    Primitive {
        attributes: Attributes as "whole",
        indices: Option<usize> as "whole",
        mode: Option<usize> as "whole",
        material: Option<usize> as "whole",
        targets: Vec<Attributes> as "whole",
        extensions: Extensions,
    }
    Skin { joints: Vec<usize> as "whole", inverse_bind_matrices: Option<usize> as "whole" }
    Camera { name: String, perspective: Option<Frustum>, orthographic: Option<Frustum> }
    Frustum { yfov: f64, xmag: f64, ymag: f64, znear: f64, zfar: Option<f64> }
    Accessor {
        buffer_view: Option<usize> as "whole",
        byte_offset: usize as "whole",
        component_type: usize as "whole",
        normalized: bool,
        count: usize as "whole",
        #[serde(rename = "type")] shape: String,
        sparse: Option<Box<Sparse>>,
    }
    Sparse { count: usize as "whole", indices: SparseList, values: SparseList }
    SparseList { buffer_view: usize as "whole", byte_offset: usize as "whole", component_type: usize as "whole" }
    BufferView {
        buffer: usize as "whole",
        byte_offset: usize as "whole",
        byte_length: usize as "whole",
        byte_stride: usize as "whole",
        extensions: Extensions,
    }
    Buffer { uri: Option<String> }
    Meshopt {
        buffer: usize as "whole",
        byte_offset: usize as "whole",
        byte_length: usize as "whole",
        byte_stride: usize as "whole",
        count: usize as "whole",
        mode: String,
        filter: Option<String>,
    }
    Draco { buffer_view: usize as "whole", attributes: Attributes as "whole" }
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
        index: usize as "whole",
        tex_coord: usize as "whole",
        #[serde(alias = "strength")] scale: Option<f32>,
        extensions: Extensions,
    }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Option<usize> as "whole" }
    Texture { source: Option<usize> as "whole", sampler: Option<usize> as "whole", extensions: Extensions }
    Image { name: Option<String>, uri: Option<String>, buffer_view: Option<usize> as "whole" }
    Sampler {
        mag_filter: usize as "whole",
        min_filter: usize as "whole",
        wrap_s: usize as "whole",
        wrap_t: usize as "whole",
    }
    Lights { light: Option<usize> as "whole", lights: Vec<Light> }
    Light {
        #[serde(rename = "type")] kind: String, color: Option<[f32; 3]>, intensity: Option<f32>, range: Option<f32>,
        spot: Spot,
    }
    Spot { inner_cone_angle: f64, outer_cone_angle: Option<f64> }
    Instancing { attributes: Attributes as "whole" }
    Other { emissive_strength: Option<f32>, source: Option<usize> as "whole", visible: Option<bool> }
    Extensions {
        #[serde(rename = "KHR_node_visibility")] visibility: Option<Other>,
        #[serde(rename = "KHR_lights_punctual")] lights: Option<Box<Lights>>,
        #[serde(rename = "EXT_mesh_gpu_instancing")] instancing: Option<Box<Instancing>>,
        #[serde(rename = "KHR_texture_transform")] transform: Option<Box<TextureTransform>>,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")] glossy: Option<Box<Pbr>>,
        #[serde(rename = "KHR_materials_unlit")] unlit: Option<Other>,
        #[serde(rename = "KHR_materials_emissive_strength")] emissive: Option<Other>,
        #[serde(rename = "KHR_draco_mesh_compression")] draco: Option<Box<Draco>>,
        #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")] meshopt: Option<Box<Meshopt>>,
        #[serde(rename = "EXT_texture_webp")] webp: Option<Other>,
    }
}

/// An entry of one of the file's lists.
pub(crate) fn entry<'a, T>(list: &'a [T], index: usize, what: &str) -> Parsed<&'a T> {
    list.get(index).ok_or_else(|| fault!("it refers to {what} {index}, but has only {}", list.len()))
}
