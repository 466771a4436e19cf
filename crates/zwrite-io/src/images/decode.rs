//! Files to images of numbers.

use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageFormat, ImageReader, Limits};
use zwrite_core::out_of_memory::unwind_if_to_blame;
use zwrite_scene::Picture;

use super::{Format, Image, Samples};
use crate::error::{Parsed, fault};
use crate::text::Scanner;
use crate::{ReadError, file};

/// An image file's width and height, if it is one.
pub(crate) fn size(path: &Path) -> Option<[usize; 2]> {
    let (width, height) = match Format::of(path).filter(|_| path.is_file())? {
        Format::Tiff => tiff::decoder::Decoder::new(std::fs::File::open(path).ok()?).ok()?.dimensions().ok()?,
        _ => ImageReader::open(path).ok()?.with_guessed_format().ok()?.into_dimensions().ok()?,
    };
    Some([width as usize, height as usize])
}

fn picture_reader(bytes: &[u8]) -> ImageReader<Cursor<&[u8]>> {
    // TGA alone has no signature.
    ImageReader::with_format(Cursor::new(bytes), image::guess_format(bytes).unwrap_or(ImageFormat::Tga))
}

/// Whether a file has the header of a PNG, JPEG, WebP, BMP, TIFF or TGA image.
pub(crate) fn is_texture(bytes: &[u8]) -> bool {
    picture_reader(bytes).into_dimensions().is_ok_and(|(width, height)| width > 0 && height > 0)
}

/// A PNG, JPEG, WebP, BMP, TIFF or TGA file.
pub(super) fn decode(bytes: &[u8]) -> Parsed<DynamicImage> {
    let mut reader = picture_reader(bytes);
    let mut limits = Limits::no_limits();
    limits.max_image_width = Some(Picture::MAX_SIDE as u32);
    limits.max_image_height = Some(Picture::MAX_SIDE as u32);
    limits.max_alloc = Some((64 << 20) + 4096 * bytes.len() as u64);
    reader.limits(limits);
    unwind_if_to_blame(|| reader.decode())
        .map_err(|error| fault!("it is no whole PNG, JPEG, WebP, BMP, TIFF or TGA image: {error}"))
}

/// Reads an image as [`Image::save`] writes it. 16-bit grey becomes floats at `steps_per_unit`, and 8-bit grey a mask.
pub fn read_image(path: &Path, steps_per_unit: f64) -> Result<Image<'static>, ReadError> {
    file::parse(path, |bytes| match Format::of(path) {
        Some(Format::Npy) => npy(bytes),
        Some(Format::Pfm) => pfm(bytes),
        Some(Format::Exr) => exr(bytes),
        Some(Format::Tiff) => tiff(bytes, steps_per_unit),
        _ => picture(bytes, steps_per_unit),
    })
}

fn from_steps(steps: &[u16], steps_per_unit: f64) -> Samples<'static> {
    Samples::F32(steps.iter().map(|&step| (f64::from(step) / steps_per_unit) as f32).collect())
}

fn picture(bytes: &[u8], steps_per_unit: f64) -> Parsed<Image<'static>> {
    let image = decode(bytes)?;
    let width = image.width() as usize;
    let height = image.height() as usize;
    let (channels, samples) = match image {
        DynamicImage::ImageLuma16(steps) => (1, from_steps(&steps, steps_per_unit)),
        DynamicImage::ImageLuma8(grey) => (1, Samples::Bool(grey.iter().map(|&grey| u8::from(grey != 0)).collect())),
        other => (4, Samples::U8(other.into_rgba8().into_raw().into())),
    };
    Ok(Image { width, height, channels, samples })
}

/// The first channel of the first layer.
fn exr(bytes: &[u8]) -> Parsed<Image<'static>> {
    use exr::prelude::{ReadChannels, ReadLayers};
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
    let layer = reader.all_attributes().non_parallel().from_buffered(Cursor::new(bytes))?.layer_data;
    let values = layer.channel_data.list.iter().take(1).flat_map(|channel| channel.sample_data.values_as_f32());
    Ok(Image { width: layer.size.x(), height: layer.size.y(), channels: 1, samples: Samples::F32(values.collect()) })
}

fn tiff(bytes: &[u8], steps_per_unit: f64) -> Parsed<Image<'static>> {
    use tiff::decoder::{Decoder, DecodingResult, Limits};
    let mut limits = Limits::default();
    limits.decoding_buffer_size += bytes.len();
    let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(limits);
    let (width, height) = decoder.dimensions()?;
    let samples = match decoder.read_image()? {
        DecodingResult::F32(values) => Samples::F32(values.into()),
        DecodingResult::U16(steps) => from_steps(&steps, steps_per_unit),
        _ => return Err(fault!("it holds neither floats nor 16-bit steps")),
    };
    Ok(Image { width: width as usize, height: height as usize, channels: 1, samples })
}

fn npy(bytes: &[u8]) -> Parsed<Image<'static>> {
    let mut body = bytes;
    let header = npyz::NpyHeader::from_reader(&mut body)?;
    let [height, width, channels] = match *header.shape() {
        [height, width] => [height as usize, width as usize, 1],
        [height, width, channels] => [height, width, channels].map(|side| side as usize),
        _ => return Err(fault!("it is no image: it must have two or three axes")),
    };
    if header.order() != npyz::Order::C {
        return Err(fault!("it is in Fortran's order"));
    }
    let (samples, size) = match header.dtype().descr().trim_matches('\'') {
        "|b1" => (Samples::Bool(body.to_vec().into()), 1),
        "|u1" => (Samples::U8(body.to_vec().into()), 1),
        "<u4" => (Samples::U32(bytemuck::pod_collect_to_vec(body).into()), 4),
        "<i4" => (Samples::I32(bytemuck::pod_collect_to_vec(body).into()), 4),
        "<f4" => (Samples::F32(bytemuck::pod_collect_to_vec(body).into()), 4),
        other => return Err(fault!("it holds {other}, and not float32, int32, uint32, uint8 or bool")),
    };
    if [height, width, channels].into_iter().fold(size, usize::saturating_mul) != body.len() {
        return Err(fault!("its numbers do not fill its shape: it is truncated"));
    }
    Ok(Image { width, height, channels, samples })
}

fn pfm(bytes: &[u8]) -> Parsed<Image<'static>> {
    let mut text = Scanner::new(bytes);
    if text.word() != b"Pf" {
        return Err(fault!("it is no float map of one channel"));
    }
    text.more();
    let width = text.count()?;
    text.more();
    let height = text.count()?;
    text.more();
    let scale = text.number()?;
    let values = text.rest().get(1..).unwrap_or_default().as_chunks::<4>().0;
    if width == 0 || values.len() != width.saturating_mul(height) {
        return Err(fault!("its numbers do not fill its size: it is truncated"));
    }
    let number = if scale < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
    Ok(Image {
        width,
        height,
        channels: 1,
        samples: Samples::F32(values.chunks(width).rev().flatten().map(|&bytes| number(bytes)).collect()),
    })
}
