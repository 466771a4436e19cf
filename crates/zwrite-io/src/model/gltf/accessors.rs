//! glTF's accessors: strided elements in a buffer view, or zeros, with any sparse replacements.

use std::borrow::Cow;

use zwrite_core::memory;

use super::buffers::{Buffers, part};
use super::elements::{Component, Elements};
use super::schema::{Accessor, Sparse, SparseList, entry};
use crate::error::{Parsed, fault};

/// The most bytes that one element takes once it is read, if it is no matrix: four floats.
const WIDEST_VECTOR: usize = 16;

fn components(shape: &str) -> Parsed<usize> {
    match shape {
        "SCALAR" => Ok(1),
        "VEC2" => Ok(2),
        "VEC3" => Ok(3),
        "VEC4" => Ok(4),
        "MAT4" => Ok(16),
        _ => Err(fault!("its type {shape:?} is none that a mesh or a skin can have")),
    }
}

impl Buffers<'_> {
    /// An accessor's elements as rows of `N` floats.
    pub(super) fn floats<const N: usize>(&self, accessor: usize) -> Parsed<Vec<[f32; N]>> {
        Ok(self.elements(accessor)?.floats())
    }

    /// An accessor's numbers as indices.
    pub(super) fn indices(&self, accessor: usize) -> Parsed<Vec<u32>> {
        let elements = self.elements(accessor)?;
        elements.component.indices(&elements.bytes)
    }

    fn elements(&self, index: usize) -> Parsed<Elements<'_>> {
        let accessor = entry(&self.root.accessors, index, "accessor")?;
        let read = || {
            let components = components(&accessor.shape)?;
            let component = Component::from_number(accessor.component_type)?;
            let width = components * component.size();
            self.allow(accessor.count.saturating_mul(width.max(WIDEST_VECTOR)))?;
            let mut bytes = self.packed(accessor, width)?;
            if let Some(sparse) = &accessor.sparse {
                self.replace(bytes.to_mut(), sparse, width)?;
            }
            Parsed::Ok(Elements { bytes, components, component, normalized: accessor.normalized })
        };
        read().map_err(|fault| fault.within(format!("accessor {index}")))
    }

    /// An accessor's elements of `width` bytes each, before any sparse replacements.
    fn packed(&self, accessor: &Accessor, width: usize) -> Parsed<Cow<'_, [u8]>> {
        let (Some(view), 1..) = (accessor.buffer_view, accessor.count) else {
            return Ok(vec![0; accessor.count * width].into());
        };
        let stride = match entry(&self.root.buffer_views, view, "buffer view")?.byte_stride {
            0 => width,
            stride if stride < width => return Err(fault!("its elements are wider than their stride of {stride}")),
            stride => stride,
        };
        let length = stride.saturating_mul(accessor.count - 1).saturating_add(width);
        let bytes = part(self.view(view)?, accessor.byte_offset, length, "buffer view")?;
        if stride == width {
            return Ok(bytes.into());
        }
        let mut packed = memory::reserve(accessor.count * width);
        for element in bytes.chunks(stride) {
            packed.extend_from_slice(&element[..width]);
        }
        Ok(packed.into())
    }

    /// Writes a sparse accessor's values over the packed elements, of `width` bytes each, that it lists.
    fn replace(&self, elements: &mut [u8], sparse: &Sparse, width: usize) -> Parsed<()> {
        let list = |list: &SparseList, width: usize| {
            part(self.view(list.buffer_view)?, list.byte_offset, sparse.count.saturating_mul(width), "buffer view")
        };
        let component = Component::from_number(sparse.indices.component_type)?;
        let places = component.indices(list(&sparse.indices, component.size())?)?;
        for (place, value) in places.into_iter().zip(list(&sparse.values, width)?.chunks(width)) {
            let element = elements.chunks_mut(width).nth(place as usize);
            element
                .ok_or_else(|| fault!("it replaces element {place}, which it does not have"))?
                .copy_from_slice(value);
        }
        Ok(())
    }
}
