//! Packed numbers of glTF's component types, as floats or as indices.

use std::borrow::Cow;

use zwrite_core::memory;

use crate::error::{Parsed, fault};

/// The type of one number.
#[derive(Clone, Copy)]
pub(super) enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    /// From OpenGL's number for the type.
    pub(super) fn from_number(number: usize) -> Parsed<Self> {
        match number {
            5120 => Ok(Self::I8),
            5121 => Ok(Self::U8),
            5122 => Ok(Self::I16),
            5123 => Ok(Self::U16),
            5125 => Ok(Self::U32),
            5126 => Ok(Self::F32),
            _ => Err(fault!("the component type {number} is not one of glTF 2.0's")),
        }
    }

    /// The size in bytes.
    pub(super) fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// Packed numbers of this type as indices.
    pub(super) fn indices(self, bytes: &[u8]) -> Parsed<Vec<u32>> {
        let mut indices = memory::reserve(bytes.len() / self.size());
        match self {
            Self::U8 => indices.extend(bytes.iter().map(|&index| u32::from(index))),
            Self::U16 => indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from(u16::from_le_bytes(index)))),
            Self::U32 => indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index))),
            _ => return Err(fault!("indices must be unsigned integers")),
        }
        Ok(indices)
    }
}

/// Scalars, vectors or matrices with no gaps between them.
pub(super) struct Elements<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// The numbers in one element.
    pub components: usize,
    pub component: Component,
    /// Whether an integer stands for its share of the type's largest value.
    pub normalized: bool,
}

impl Elements<'_> {
    /// The elements as rows of `N` floats. Those that are not given are 0, but a fourth is 1.
    pub(super) fn floats<const N: usize>(&self) -> Vec<[f32; N]> {
        let Self { ref bytes, components, component, normalized } = *self;
        let scaled = |value: f32, full: f32| if normalized { (value / full).max(-1.0) } else { value };
        match component {
            Component::I8 => rows(bytes, components, |bytes| scaled(i8::from_le_bytes(bytes).into(), 127.0)),
            Component::U8 => rows(bytes, components, |bytes| scaled(u8::from_le_bytes(bytes).into(), 255.0)),
            Component::I16 => rows(bytes, components, |bytes| scaled(i16::from_le_bytes(bytes).into(), 32767.0)),
            Component::U16 => rows(bytes, components, |bytes| scaled(u16::from_le_bytes(bytes).into(), 65535.0)),
            Component::U32 => rows(bytes, components, |bytes| u32::from_le_bytes(bytes) as f32),
            Component::F32 => rows(bytes, components, f32::from_le_bytes),
        }
    }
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
