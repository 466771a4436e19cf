//! Colours and images. Integers are sRGB from 0 to 255, and floats are linear from 0 to 1.

use std::path::PathBuf;

use pyo3::prelude::*;
use zwrite::{Picture, srgb};
use zwrite_core::memory;

use crate::Any;
use crate::arrays::{ANY, Numbers};
use crate::errors::{OrRaise, bad_value, read_error};
use crate::guard::guarded;

/// Rows of one, three or four channels as RGBA.
fn rgba<T: Copy + Send + Sync>(values: &[T], channels: usize, opaque: T) -> Vec<[T; 4]> {
    match channels {
        4 => memory::copied(values.as_chunks().0),
        3 => memory::mapped(values.as_chunks().0, |&[r, g, b]| [r, g, b, opaque]),
        _ => memory::mapped(values, |&grey| [grey, grey, grey, opaque]),
    }
}

/// An array's colours, in whichever form it has them.
enum Colors {
    Bytes(Vec<[u8; 4]>),
    Floats(Vec<[f32; 4]>),
}

fn colors(name: &str, numbers: &Numbers, channels: usize) -> PyResult<Colors> {
    if numbers.is::<u8>() {
        return numbers.with(|values| Colors::Bytes(rgba(values, channels, 255)));
    }
    let most: f32 = if numbers.is_float() { 1.0 } else { 255.0 };
    let floats = numbers.with(|values| rgba(values, channels, most))?;
    if let Some(bad) = floats.as_flattened().iter().find(|value| !(-1e-4..=most + 1e-4).contains(*value)) {
        bad_value!("{name} holds {bad}: integers must be sRGB from 0 to 255, and floats linear from 0 to 1");
    }
    Ok(if numbers.is_float() {
        Colors::Floats(floats)
    } else {
        Colors::Bytes(memory::mapped(&floats, |color| color.map(|channel| channel as u8)))
    })
}

impl Colors {
    /// Floats are encoded as sRGB if they are colours, and only scaled if they are data.
    fn bytes(self, is_color: bool) -> Vec<[u8; 4]> {
        let encode = |&[r, g, b, a]: &[f32; 4]| {
            let [r, g, b] = if is_color { [r, g, b].map(srgb::from_linear) } else { [r, g, b] };
            [r, g, b, a].map(|share| (share * 255.0 + 0.5) as u8)
        };
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Floats(floats) => memory::mapped(&floats, encode),
        }
    }
}

/// (N, 3) or (N, 4) colours, as linear RGBA.
pub(crate) fn linear(name: &str, value: &Any) -> PyResult<Vec<[f32; 4]>> {
    let numbers = Numbers::new(name, value)?.shaped(&[&[ANY, 3], &[ANY, 4]])?;
    Ok(match colors(name, &numbers, numbers.shape().get(1).copied().unwrap_or(3))? {
        Colors::Bytes(bytes) => srgb::decode(&bytes),
        Colors::Floats(floats) => floats,
    })
}

/// One colour, as sRGB bytes, if that is what the value is.
pub(crate) fn single(name: &str, value: &Any) -> PyResult<Option<[u8; 4]>> {
    let Some(numbers) = Numbers::new(name, value).ok().filter(|numbers| numbers.shape().len() == 1) else {
        return Ok(None);
    };
    let numbers = numbers.shaped(&[&[3], &[4]])?;
    Ok(Some(colors(name, &numbers, numbers.shape()[0])?.bytes(true)[0]))
}

/// An image: an array, a PIL image, or a file's path.
pub(crate) fn picture(name: &str, value: &Any, is_color: bool) -> PyResult<Picture> {
    guarded(|| {
        if let Ok(path) = value.extract::<PathBuf>() {
            return zwrite::read_texture(path).map_err(read_error);
        }
        // NumPy would see a palette image's indices.
        let value = if value.hasattr("getpalette")? { &value.call_method1("convert", ("RGBA",))? } else { value };
        let numbers =
            Numbers::new(name, value)?.shaped(&[&[ANY, ANY], &[ANY, ANY, 1], &[ANY, ANY, 3], &[ANY, ANY, 4]])?;
        let shape = numbers.shape();
        let channels = numbers.shape().get(2).copied().unwrap_or(1);
        Picture::new(shape.get(1).copied().unwrap_or(0), shape[0], colors(name, &numbers, channels)?.bytes(is_color))
            .or_raise_for(name)
    })
}

/// Numbers from 0 to 1, or uint8 from 0 to 255, with no sRGB step: one RGB or RGBA colour, or rows of them.
pub(crate) fn plain(name: &str, value: &Any) -> PyResult<Vec<[f32; 4]>> {
    let numbers = Numbers::new(name, value)?.shaped(&[&[ANY, 4], &[ANY, 3], &[4], &[3]])?;
    let channels = numbers.shape().last().copied().unwrap_or(4).max(3);
    let mut colors = numbers.with(|values| rgba(values, channels, if numbers.is::<u8>() { 255.0 } else { 1.0f32 }))?;
    // Only bytes are scaled, so that (1, 0, 0, 1) is red.
    if numbers.is::<u8>() {
        colors.as_flattened_mut().iter_mut().for_each(|channel| *channel /= 255.0);
    } else if !numbers.is_float() && colors.as_flattened().iter().any(|&channel| channel > 1.0) {
        bad_value!("{name} must be from 0 to 1, or a uint8 array");
    }
    Ok(colors)
}
