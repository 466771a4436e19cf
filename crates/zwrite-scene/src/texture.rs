//! Images on surfaces, decoded and filtered down only when an output needs them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use zwrite_core::cache::Lazy;

use crate::{Mipmaps, Picture, Texels};

/// Where a texture's pixels come from.
#[derive(Debug)]
pub enum TextureSource {
    /// Pixels.
    Texels(Arc<Texels>),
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

/// Why a texture has no pixels: its file cannot be decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the texture {name} cannot be decoded: {cause}")]
pub struct TextureError {
    /// The texture's name.
    pub name: String,
    /// What the decoder said.
    pub cause: String,
}

/// An image that materials and lights can share. Its clones are the same texture.
#[derive(Clone, Debug)]
pub struct Texture(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    source: TextureSource,
    /// The levels as data, and as sRGB colour.
    mipmaps: [Lazy<Result<Arc<Mipmaps>, TextureError>>; 2],
    /// Whether a warning has been given that the file cannot be decoded.
    reported: AtomicBool,
}

impl From<TextureSource> for Texture {
    fn from(source: TextureSource) -> Self {
        Self(Arc::new(Shared { source, mipmaps: Default::default(), reported: false.into() }))
    }
}

impl From<Picture> for Texture {
    fn from(picture: Picture) -> Self {
        TextureSource::Texels(Arc::new(picture.into())).into()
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

    /// Whether [`prepare`](Self::prepare) has nothing to decode and nothing to say.
    pub fn is_prepared(&self, srgb: bool) -> bool {
        self.0.mipmaps[usize::from(srgb)].get().is_some_and(|built| built.is_ok() || self.0.reported.load(Relaxed))
    }

    /// Decodes the texture for a render. If it cannot be decoded, the first caller gets a warning to pass on.
    pub fn prepare(&self, srgb: bool) -> Option<String> {
        let TextureError { name, cause } = self.mipmaps(srgb).err()?;
        let is_first = !self.0.reported.swap(true, Relaxed);
        is_first.then(|| format!("the texture {name} is left out, and the plain colour used: {cause}"))
    }

    /// The mip levels, decoded now if need be.
    pub fn mipmaps(&self, srgb: bool) -> Result<Arc<Mipmaps>, TextureError> {
        let built = self.0.mipmaps[usize::from(srgb)].get_or_build(|| {
            Arc::new(match &self.0.source {
                TextureSource::Texels(texels) => Ok(Arc::new(Mipmaps::new(texels.clone(), srgb))),
                TextureSource::File { name, bytes, decode } => match decode(bytes) {
                    Ok(picture) => Ok(Arc::new(Mipmaps::new(Arc::new(picture.into()), srgb))),
                    Err(cause) => Err(TextureError { name: name.clone(), cause }),
                },
            })
        });
        (*built).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_file_warns_once_even_if_its_mipmaps_were_asked_for_before() {
        let decode = |_: &[u8]| Err("it is cut short".into());
        let texture = Texture::from(TextureSource::File { name: "wood".into(), bytes: Vec::new(), decode });
        assert_eq!(texture.mipmaps(false).unwrap_err().cause, "it is cut short");
        assert!(!texture.is_prepared(false));
        assert!(texture.prepare(false).unwrap().contains("wood"));
        assert!(texture.is_prepared(false));
        assert_eq!(texture.prepare(true), None);
    }
}
