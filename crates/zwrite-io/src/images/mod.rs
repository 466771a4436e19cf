//! Images of numbers, to and from files.

mod animation;
mod decode;
mod derived;
mod encode;
mod texture;

use std::borrow::Cow;

use zwrite_core::memory;

pub use animation::Animation;
pub use decode::read_image;
pub(crate) use decode::{is_texture, size};
pub(crate) use derived::{Derived, masked};
pub(crate) use texture::lazy_texture;
pub use texture::read_texture;

/// An image file's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    /// NumPy's, for any image.
    Npy,
    /// For bytes, and for one channel of floats as rounded 16-bit steps.
    Png,
    /// OpenEXR, for one channel of floats.
    Exr,
    /// For one channel of floats.
    #[strum(to_string = "tiff", serialize = "tif")]
    Tiff,
    /// The portable float map, for one channel.
    Pfm,
    /// For bytes.
    Tga,
    /// For bytes. It has no alpha, so what is transparent becomes white.
    #[strum(to_string = "jpg", serialize = "jpeg")]
    Jpg,
}

impl Format {
    /// The one that a path's extension names.
    pub fn of(path: &std::path::Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }
}

/// An image's numbers, row by row from the top.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "these are Rust's own types")]
pub enum Samples<'a> {
    /// 0 or 1.
    Bool(Cow<'a, [u8]>),
    U8(Cow<'a, [u8]>),
    U32(Cow<'a, [u32]>),
    I32(Cow<'a, [i32]>),
    F32(Cow<'a, [f32]>),
}

impl Samples<'_> {
    /// In the machine's byte order.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bool(values) | Self::U8(values) => values,
            Self::U32(values) => bytemuck::cast_slice(values),
            Self::I32(values) => bytemuck::cast_slice(values),
            Self::F32(values) => bytemuck::cast_slice(values),
        }
    }

    /// A copy that borrows nothing.
    fn to_static(&self) -> Samples<'static> {
        match self {
            Self::Bool(values) => Samples::Bool(memory::copied(values).into()),
            Self::U8(values) => Samples::U8(memory::copied(values).into()),
            Self::U32(values) => Samples::U32(memory::copied(values).into()),
            Self::I32(values) => Samples::I32(memory::copied(values).into()),
            Self::F32(values) => Samples::F32(memory::copied(values).into()),
        }
    }
}

/// An image.
#[derive(Clone, Debug, PartialEq)]
pub struct Image<'a> {
    /// Pixels across.
    pub width: usize,
    /// Pixels down.
    pub height: usize,
    /// Numbers a pixel.
    pub channels: usize,
    /// Its numbers.
    pub samples: Samples<'a>,
}

impl<'a> Image<'a> {
    /// Of one float a pixel.
    pub fn depth([width, height]: [usize; 2], values: &'a [f32]) -> Self {
        Self { width, height, channels: 1, samples: Samples::F32(values.into()) }
    }

    /// Of RGBA bytes.
    pub fn color([width, height]: [usize; 2], pixels: &'a [[u8; 4]]) -> Self {
        Self { width, height, channels: 4, samples: Samples::U8(pixels.as_flattened().into()) }
    }
}
