//! Draco's and meshoptimizer's compressed data. No other file uses the crate that decodes them.

use std::collections::BTreeMap;

use draco_gltf::{DracoPrimitiveContract, DracoPrimitiveExtension, JsonValue, MeshoptFilter, MeshoptMode};

use super::elements::{Component, Elements};
use super::schema::{Draco, Meshopt, Primitive, Root, entry};
use crate::error::Parsed;

/// The bytes of a buffer view.
pub(super) fn meshopt(compressed: &[u8], view: &Meshopt) -> Parsed<Vec<u8>> {
    let mode = MeshoptMode::from_name(&view.mode)?;
    let filter = MeshoptFilter::from_name(view.filter.as_deref().unwrap_or("NONE"))?;
    let mut bytes = vec![0; view.count * view.byte_stride];
    draco_gltf::meshopt::decode_buffer_view(&mut bytes, compressed, mode, filter, view.count, view.byte_stride)?;
    Ok(bytes)
}

/// What a Draco stream holds.
pub(super) struct DracoMesh {
    pub attributes: BTreeMap<String, Elements<'static>>,
    /// Three for each triangle.
    pub corners: Vec<u32>,
}

/// Decodes the stream that a primitive's extension points to.
pub(super) fn draco(stream: &[u8], extension: &Draco, primitive: &Primitive, root: &Root) -> Parsed<DracoMesh> {
    let mut contract = DracoPrimitiveContract::new();
    for (name, &index) in &primitive.attributes {
        let accessor = entry(&root.accessors, index, "accessor")?;
        contract = contract.with_attribute(name, accessor.count as u64, accessor.normalized);
    }
    let ids = extension.attributes.iter().map(|(name, &id)| (name.clone(), JsonValue::from(id))).collect();
    let fields = [("bufferView", JsonValue::from(extension.buffer_view)), ("attributes", JsonValue::Object(ids))];
    let mesh = DracoPrimitiveExtension::from_json(&JsonValue::object(fields))?.decode(stream, &contract)?;

    let mut attributes = BTreeMap::new();
    for attribute in mesh.attributes() {
        let elements = Elements {
            bytes: attribute.bytes().to_vec().into(),
            components: attribute.components().into(),
            component: Component::from_number(attribute.component_type().to_gltf() as usize)?,
            normalized: attribute.normalized(),
        };
        attributes.insert(attribute.semantic().into(), elements);
    }
    let corners = match mesh.indices() {
        Some(indices) => {
            Component::from_number(indices.component_type().to_gltf() as usize)?.indices(indices.bytes())?
        }
        None => Vec::new(),
    };
    Ok(DracoMesh { attributes, corners })
}
