use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageFormat, ImageReader, Limits};
use zwrite_raster::MAX_IMAGE_SIZE;
use zwrite_scene::{Picture, Texture, TextureSource};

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

fn decode(bytes: &[u8]) -> Parsed<DynamicImage> {
    // TGA alone has no signature.
    let mut reader =
        ImageReader::with_format(Cursor::new(bytes), image::guess_format(bytes).unwrap_or(ImageFormat::Tga));
    let mut limits = Limits::no_limits();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_IMAGE_SIZE as u32), Some(MAX_IMAGE_SIZE as u32));
    limits.max_alloc = Some((64 << 20) + 4096 * bytes.len() as u64);
    reader.limits(limits);
    reader.decode().map_err(|error| fault!("it is no whole PNG, JPEG, WebP, BMP or TGA image: {error}"))
}

fn picture(image: DynamicImage) -> Result<Picture, String> {
    let (width, height) = (image.width() as usize, image.height() as usize);
    Picture::new(width, height, image.into_rgba8().as_chunks().0.to_vec()).map_err(|error| error.to_string())
}

fn decode_picture(bytes: &[u8]) -> Result<Picture, String> {
    picture(decode(bytes).map_err(|fault| fault.cause)?)
}

/// A texture that is decoded when it is first needed.
pub(crate) fn lazy_texture(name: String, bytes: Vec<u8>) -> Texture {
    TextureSource::File { name, bytes, decode: decode_picture }.into()
}

/// Reads a PNG, JPEG, WebP, BMP or TGA file.
pub fn read_texture(path: impl AsRef<Path>) -> Result<Picture, ReadError> {
    file::parse(path.as_ref(), |bytes| decode_picture(bytes).map_err(|cause| fault!("{cause}")))
}

/// A colour texture, or white, with its alpha from another: from that one's own alpha if it has any, else its grey.
pub(crate) fn masked(color: Option<&Texture>, mask: &Texture) -> Result<Texture, String> {
    let open = |texture: &Texture| match texture.source() {
        TextureSource::File { name, bytes, .. } => decode(bytes).map_err(|fault| fault.within(name).cause),
        TextureSource::Picture(_) => Err("it comes from no file".into()),
    };
    if color.is_some_and(|color| color.identity() == mask.identity()) {
        return Ok(mask.clone());
    }
    let mask = open(mask)?;
    let mut color = color.map_or_else(
        || Ok(image::RgbaImage::from_pixel(mask.width(), mask.height(), [255; 4].into())),
        |color| open(color).map(DynamicImage::into_rgba8),
    )?;
    let mask =
        image::imageops::resize(&mask.into_luma_alpha8(), color.width(), color.height(), image::imageops::Triangle);
    let channel = usize::from(mask.pixels().any(|pixel| pixel[1] < 255));
    color.pixels_mut().zip(mask.pixels()).for_each(|(pixel, mask)| pixel[3] = mask[channel]);
    picture(color.into()).map(Into::into)
}

/// Reads an image as [`Image::save`] writes it. 16-bit grey becomes floats at `steps_per_unit`, and 8-bit grey a mask.
pub fn read_image(path: &Path, steps_per_unit: f64) -> Result<Image<'static>, ReadError> {
    file::parse(path, |bytes| {
        let image = |(width, height): (u32, u32), channels, samples| Image {
            width: width as usize,
            height: height as usize,
            channels,
            samples,
        };
        let from_steps =
            |steps: &[u16]| Samples::F32(steps.iter().map(|&step| (f64::from(step) / steps_per_unit) as f32).collect());
        let read = match Format::of(path) {
            Some(Format::Npy) => npy(bytes)?,
            Some(Format::Pfm) => pfm(bytes)?,
            Some(Format::Exr) => {
                use exr::prelude::*;
                let layer = read()
                    .no_deep_data()
                    .largest_resolution_level()
                    .all_channels()
                    .first_valid_layer()
                    .all_attributes()
                    .non_parallel()
                    .from_buffered(Cursor::new(bytes))?
                    .layer_data;
                let values = layer
                    .channel_data
                    .list
                    .first()
                    .into_iter()
                    .flat_map(|channel| channel.sample_data.values_as_f32())
                    .collect();
                image((layer.size.x() as u32, layer.size.y() as u32), 1, super::Samples::F32(values))
            }
            Some(Format::Tiff) => {
                let mut decoder = tiff::decoder::Decoder::new(Cursor::new(bytes))?.with_limits(tiff_limits(bytes));
                image(
                    decoder.dimensions()?,
                    1,
                    match decoder.read_image()? {
                        tiff::decoder::DecodingResult::F32(values) => Samples::F32(values.into()),
                        tiff::decoder::DecodingResult::U16(steps) => from_steps(&steps),
                        _ => return Err(fault!("it holds neither floats nor 16-bit steps")),
                    },
                )
            }
            _ => match decode(bytes)? {
                DynamicImage::ImageLuma16(steps) => image(steps.dimensions(), 1, from_steps(&steps)),
                DynamicImage::ImageLuma8(grey) => {
                    image(grey.dimensions(), 1, Samples::Bool(grey.iter().map(|&grey| u8::from(grey != 0)).collect()))
                }
                other => image((other.width(), other.height()), 4, Samples::U8(other.into_rgba8().into_raw().into())),
            },
        };
        Ok(read)
    })
}

fn tiff_limits(bytes: &[u8]) -> tiff::decoder::Limits {
    let mut limits = tiff::decoder::Limits::default();
    limits.decoding_buffer_size += bytes.len();
    limits
}

fn npy(bytes: &[u8]) -> Parsed<Image<'static>> {
    let mut body = bytes;
    let header = npyz::NpyHeader::from_reader(&mut body)?;
    let ([height, width, channels], npyz::Order::C) = (
        match *header.shape() {
            [height, width] => [height, width, 1],
            [height, width, channels] => [height, width, channels],
            _ => return Err(fault!("it is no image: it must have two or three axes")),
        }
        .map(|side| side as usize),
        header.order(),
    ) else {
        return Err(fault!("it is in Fortran's order"));
    };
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
    let ((_, width), (_, height), (_, scale)) =
        ((text.more(), text.count()?), (text.more(), text.count()?), (text.more(), text.number()?));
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
