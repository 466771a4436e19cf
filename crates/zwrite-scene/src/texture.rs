//! Images on surfaces, decoded and filtered down only when an output needs them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use zwrite_core::cache::Lazy;

use crate::{Mipmaps, Picture};

/// Where a texture's pixels come from.
#[derive(Debug)]
pub enum TextureSource {
    /// Pixels.
    Picture(Picture),
    /// The bytes of an image file, and how to decode them.
    File {
        /// For messages.
        name: String,
        /// The file.
        bytes: Vec<u8>,
        /// Gives the pixels, or says why not.
        decode: fn(&[u8]) -> Result<Picture, String>,
    },
}

/// An image that materials and lights can share. Its clones are the same texture.
#[derive(Clone, Debug)]
pub struct Texture(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    source: TextureSource,
    /// The levels as data, and as sRGB colour.
    mipmaps: [Lazy<Result<Arc<Mipmaps>, String>>; 2],
    reported: AtomicBool,
}

impl From<TextureSource> for Texture {
    fn from(source: TextureSource) -> Self {
        Self(Arc::new(Shared { source, mipmaps: Default::default(), reported: false.into() }))
    }
}

impl From<Picture> for Texture {
    fn from(picture: Picture) -> Self {
        TextureSource::Picture(picture).into()
    }
}

impl Texture {
    /// Where its pixels come from.
    pub fn source(&self) -> &TextureSource {
        &self.0.source
    }

    /// A number that all clones of this texture share, and no other living texture has.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    /// Whether [`mipmaps`](Self::mipmaps) takes no work.
    pub fn is_decoded(&self, srgb: bool) -> bool {
        self.0.mipmaps[usize::from(srgb)].get().is_some()
    }

    /// The mip levels, decoded now if need be. If the image cannot be decoded, the first caller gets a warning to pass on.
    pub fn mipmaps(&self, srgb: bool) -> Result<Arc<Mipmaps>, Option<String>> {
        let built = self.0.mipmaps[usize::from(srgb)].get_or_build(|| {
            Arc::new(match &self.0.source {
                TextureSource::Picture(picture) => Ok(Arc::new(Mipmaps::new(picture, srgb))),
                TextureSource::File { name, bytes, decode } => match decode(bytes) {
                    Ok(picture) => Ok(Arc::new(Mipmaps::new(&picture, srgb))),
                    Err(cause) => Err(format!("the texture {name} is left out, and the plain colour used: {cause}")),
                },
            })
        });
        (*built).clone().map_err(|warning| (!self.0.reported.swap(true, Relaxed)).then_some(warning))
    }
}
