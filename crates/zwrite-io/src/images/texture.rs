//! Image files as textures.

use std::path::Path;

use image::DynamicImage;
use zwrite_raster::interrupt;
use zwrite_scene::{Picture, Texture, TextureSource};

use super::decode::decode;
use crate::error::fault;
use crate::{ReadError, file};

fn picture(image: DynamicImage) -> Result<Picture, String> {
    let (width, height) = (image.width() as usize, image.height() as usize);
    Picture::new(width, height, image.into_rgba8().as_chunks().0.to_vec()).map_err(|error| error.to_string())
}

fn decode_picture(bytes: &[u8]) -> Result<Picture, String> {
    let bytes = bytes.to_vec();
    interrupt::abandonable(move || picture(decode(&bytes).map_err(|fault| fault.cause)?))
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
    let mut color = match color {
        Some(color) => open(color)?.into_rgba8(),
        None => image::RgbaImage::from_pixel(mask.width(), mask.height(), [255; 4].into()),
    };
    let mask =
        image::imageops::resize(&mask.into_luma_alpha8(), color.width(), color.height(), image::imageops::Triangle);
    let channel = usize::from(mask.pixels().any(|pixel| pixel[1] < 255));
    color.pixels_mut().zip(mask.pixels()).for_each(|(pixel, mask)| pixel[3] = mask[channel]);
    picture(color.into()).map(Into::into)
}
