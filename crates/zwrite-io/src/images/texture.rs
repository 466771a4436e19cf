//! Image files as textures.

use std::path::Path;

use image::DynamicImage;
use zwrite_core::parallel;
use zwrite_scene::{Picture, Texture, TextureSource};

use super::decode::decode;
use crate::error::fault;
use crate::{ReadError, file};

pub(super) fn picture(image: DynamicImage) -> Result<Picture, String> {
    let width = image.width() as usize;
    let height = image.height() as usize;
    Picture::new(width, height, image.into_rgba8().as_chunks().0.to_vec()).map_err(|error| error.to_string())
}

fn decode_picture(bytes: &[u8]) -> Result<Picture, String> {
    let bytes = bytes.to_vec();
    parallel::abandonable(move || picture(decode(&bytes).map_err(|fault| fault.cause)?))
}

/// A texture that is decoded when it is first needed.
pub(crate) fn lazy_texture(name: String, bytes: Vec<u8>) -> Texture {
    TextureSource::File { name, bytes, decode: decode_picture }.into()
}

/// Reads a PNG, JPEG, WebP, BMP, TIFF or TGA file.
pub fn read_texture(path: impl AsRef<Path>) -> Result<Picture, ReadError> {
    file::parse(path.as_ref(), |bytes| decode_picture(bytes).map_err(|cause| fault!("{cause}")))
}
