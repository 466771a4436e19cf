//! The numbers of glTF's accessors and primitives.
//!
//! `draco-gltf` copies an accessor element by element, which would be most of the time that a large file takes. So
//! what is plain (not sparse, not Draco) and sound is copied here in bulk. All else goes to the library, which also
//! words the errors.

use std::borrow::Cow;

use draco_gltf::{
    AccessorIndex, ComponentType, Import, JsonRef, KHR_DRACO_MESH_COMPRESSION, MeshIndex, PackedAttribute,
    PackedGeometry, PrimitiveIndex, PrimitiveMode, PrimitiveRef,
};
use zwrite_raster::memory;

use crate::error::{Parsed, fault};

/// An accessor's elements as rows of `N` floats.
pub(super) fn accessor<const N: usize>(import: &Import, index: usize) -> Parsed<Vec<[f32; N]>> {
    if let Some(plain) = Plain::find(import, AccessorIndex(index)) {
        return floats(&plain.packed(), plain.components, plain.kind.to_gltf(), plain.normalized);
    }
    let data = import.accessor_source().read_accessor(index)?;
    floats(&data.bytes, data.components, data.component_type, data.normalized)
}

/// A primitive's vertices and faces.
pub(super) struct Geometry {
    /// Only its attributes count.
    vertices: PackedGeometry,
    /// Empty if it is points or lines.
    pub faces: Vec<[u32; 3]>,
    pub is_points: bool,
    /// The vertices that are drawn, if it is points with indices.
    pub listed_points: Option<Vec<u32>>,
}

impl Geometry {
    pub(super) fn read(import: &Import, mesh: usize, primitive: usize) -> Parsed<Self> {
        let given = import.document().primitive(MeshIndex(mesh), primitive);
        match given.and_then(|given| Self::plain(import, given)) {
            Some(geometry) => Ok(geometry),
            None => Ok(Self::new(import.read_primitive(PrimitiveIndex::new(MeshIndex(mesh), primitive))?)),
        }
    }

    fn new(packed: PackedGeometry) -> Self {
        let corners = || match packed.indices() {
            Some(given) => indices(given.bytes(), given.component_type()).unwrap_or_default(),
            None => (0..packed.vertex_count() as u32).collect(),
        };
        let faces = match packed.mode() {
            PrimitiveMode::Triangles => bytemuck::try_cast_vec(corners())
                .unwrap_or_else(|(_, corners): (_, Vec<u32>)| corners.as_chunks().0.to_vec()),
            PrimitiveMode::TriangleStrip => {
                let triangle = |(i, three): (usize, &[u32])| [three[0], three[1 + i % 2], three[2 - i % 2]];
                corners().windows(3).enumerate().map(triangle).collect()
            }
            PrimitiveMode::TriangleFan => {
                let corners = corners();
                corners.windows(3).map(|three| [three[1], three[2], corners[0]]).collect()
            }
            _ => Vec::new(),
        };
        let is_points = packed.mode() == PrimitiveMode::Points;
        let listed_points = (is_points && packed.indices().is_some()).then(corners);
        Self { faces, is_points, listed_points, vertices: packed }
    }

    /// A sound primitive whose accessors are all plain, and whose indices, if it has any, are a list of triangles.
    fn plain(import: &Import, given: PrimitiveRef) -> Option<Self> {
        if given.extension(KHR_DRACO_MESH_COMPRESSION).is_some() {
            return None;
        }
        let mode = PrimitiveMode::from_gltf(given.mode())?;
        let mut attributes = Vec::new();
        for (name, index) in given.attribute_indices() {
            attributes.push(Plain::find(import, index)?.attribute(name)?);
        }
        let Some(index) = given.indices() else {
            return PackedGeometry::new(mode, attributes, None).ok().map(Self::new);
        };
        let plain = Plain::find(import, index).filter(|plain| plain.components == 1)?;
        if mode != PrimitiveMode::Triangles {
            return None;
        }
        // The library checks the attributes. It would need its own copy of the indices, so those are checked here.
        let vertices = PackedGeometry::new(PrimitiveMode::Points, attributes, None).ok()?;
        let corners = indices(&plain.packed(), plain.kind)?;
        let largest = corners.iter().fold(0, |largest, &corner| corner.max(largest));
        let faces = bytemuck::try_cast_vec(corners).ok()?;
        ((largest as usize) < vertices.vertex_count()).then_some(Self {
            vertices,
            faces,
            is_points: false,
            listed_points: None,
        })
    }

    /// The attribute of this name as rows of `N` floats, if it has one.
    pub(super) fn attribute<const N: usize>(&self, name: &str) -> Parsed<Option<Vec<[f32; N]>>> {
        let Some(found) = self.vertices.attributes().iter().find(|attribute| attribute.semantic() == name) else {
            return Ok(None);
        };
        floats(found.bytes(), found.components(), found.component_type().to_gltf(), found.normalized()).map(Some)
    }
}

/// An accessor of scalars or vectors that is not sparse, is not empty, and lies within its view and buffer.
struct Plain<'a> {
    /// From the first element's start to the last one's end.
    bytes: &'a [u8],
    stride: usize,
    count: usize,
    components: u8,
    kind: ComponentType,
    normalized: bool,
}

impl<'a> Plain<'a> {
    fn find(import: &'a Import, index: AccessorIndex) -> Option<Self> {
        let whole = |object: JsonRef, key: &str| usize::try_from(object.get(key)?.as_u64()?).ok();
        let entry = |list: &str, index: usize| import.document().as_json().get(list)?.as_array()?.get(index);

        let accessor = entry("accessors", index.0).filter(|accessor| accessor.get("sparse").is_none())?;
        let components = match accessor.get("type")?.as_str()? {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            _ => return None,
        };
        let kind = ComponentType::from_gltf(accessor.get("componentType")?.as_u64()?)?;
        let normalized = accessor.get("normalized").and_then(JsonRef::as_bool).unwrap_or(false);
        let (count, width) = (whole(accessor, "count")?, usize::from(components) * kind.byte_width());

        let view = entry("bufferViews", whole(accessor, "bufferView")?)?;
        let stride = Some(whole(view, "byteStride").unwrap_or(width)).filter(|&stride| stride >= width)?;
        let buffer = import.resources.buffers.get(whole(view, "buffer")?)?;
        let in_view = buffer.get(whole(view, "byteOffset").unwrap_or(0)..)?.get(..whole(view, "byteLength")?)?;
        let length = count.checked_sub(1)?.checked_mul(stride)?.checked_add(width)?;
        let bytes = in_view.get(whole(accessor, "byteOffset").unwrap_or(0)..)?.get(..length)?;
        Some(Self { bytes, stride, count, components, kind, normalized })
    }

    /// Its elements with no gaps between them.
    fn packed(&self) -> Cow<'a, [u8]> {
        let width = usize::from(self.components) * self.kind.byte_width();
        if self.stride == width {
            return self.bytes.into();
        }
        let mut packed = memory::reserve(self.count * width);
        for element in self.bytes.chunks(self.stride) {
            packed.extend_from_slice(&element[..width]);
        }
        packed.into()
    }

    fn attribute(&self, name: &str) -> Option<PackedAttribute> {
        let bytes = match self.packed() {
            Cow::Borrowed(bytes) => memory::copied(bytes),
            Cow::Owned(bytes) => bytes,
        };
        PackedAttribute::new(name, self.count, self.components, self.kind, self.normalized, bytes).ok()
    }
}

/// None if indices may not have this type.
fn indices(bytes: &[u8], kind: ComponentType) -> Option<Vec<u32>> {
    let mut indices = memory::reserve(bytes.len() / kind.byte_width());
    match kind {
        ComponentType::U8 => indices.extend(bytes.iter().map(|&index| u32::from(index))),
        ComponentType::U16 => {
            indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from(u16::from_le_bytes(index))));
        }
        ComponentType::U32 => indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index))),
        _ => return None,
    }
    Some(indices)
}

/// Rows of `components` numbers as rows of `N` floats. Those that are not given are 0, but a fourth is 1.
fn floats<const N: usize>(bytes: &[u8], components: u8, kind: u32, normalized: bool) -> Parsed<Vec<[f32; N]>> {
    let components = usize::from(components.max(1));
    let scaled = |value: f32, full: f32| if normalized { (value / full).max(-1.0) } else { value };
    Ok(match ComponentType::from_gltf(kind.into()) {
        Some(ComponentType::I8) => rows(bytes, components, |bytes| scaled(i8::from_le_bytes(bytes).into(), 127.0)),
        Some(ComponentType::U8) => rows(bytes, components, |bytes| scaled(u8::from_le_bytes(bytes).into(), 255.0)),
        Some(ComponentType::I16) => rows(bytes, components, |bytes| scaled(i16::from_le_bytes(bytes).into(), 32767.0)),
        Some(ComponentType::U16) => rows(bytes, components, |bytes| scaled(u16::from_le_bytes(bytes).into(), 65535.0)),
        Some(ComponentType::U32) => rows(bytes, components, |bytes| u32::from_le_bytes(bytes) as f32),
        Some(ComponentType::F32) => rows(bytes, components, f32::from_le_bytes),
        _ => return Err(fault!("an accessor has the component type {kind}, which is not glTF 2.0's")),
    })
}

fn rows<const N: usize, const SIZE: usize>(
    bytes: &[u8],
    components: usize,
    number: impl Fn([u8; SIZE]) -> f32,
) -> Vec<[f32; N]> {
    let numbers = bytes.as_chunks::<SIZE>().0;
    let mut rows = memory::reserve(numbers.len() / components);
    if components == N {
        // With the row's length known, floats are simply copied.
        rows.extend(numbers.as_chunks::<N>().0.iter().map(|row| row.map(&number)));
    } else {
        let padded = |row: &[_]| std::array::from_fn(|i| row.get(i).map_or(f32::from(i == 3), |&bytes| number(bytes)));
        rows.extend(numbers.chunks_exact(components).map(padded));
    }
    rows
}
