//! Images on surfaces, decoded and filtered down only when an output needs them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use zwrite_raster::{MAX_IMAGE_SIZE, memory};

use crate::{SceneError, srgb};

/// RGBA bytes, row by row from the top.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    width: usize,
    height: usize,
    pixels: Vec<[u8; 4]>,
}

impl Picture {
    /// Checks that the pixels fill the size.
    pub fn new(width: usize, height: usize, pixels: Vec<[u8; 4]>) -> Result<Self, SceneError> {
        crate::error::image_size(width, height)?;
        if pixels.len() != width * height {
            return Err(SceneError::Length { name: "the image", given: pixels.len(), expected: width * height });
        }
        Ok(Self { width, height, pixels })
    }

    /// Pixels across.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Pixels down.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The pixels.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }
}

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
    /// As data, and as sRGB colour. Built without a lock, so that a `fork` can come at any time.
    mipmaps: [ArcSwapOption<Result<Arc<Mipmaps>, String>>; 2],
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

    #[doc(hidden)]
    pub fn is_decoded(&self, srgb: bool) -> bool {
        self.0.mipmaps[usize::from(srgb)].load().is_some()
    }

    /// Its levels, decoded now if need be. If it cannot be, the first caller gets a warning to pass on.
    #[doc(hidden)]
    pub fn mipmaps(&self, srgb: bool) -> Result<Arc<Mipmaps>, Option<String>> {
        let cache = &self.0.mipmaps[usize::from(srgb)];
        let built = cache.load_full().unwrap_or_else(|| {
            let built = Arc::new(match &self.0.source {
                TextureSource::Picture(picture) => Ok(Arc::new(Mipmaps::new(picture, srgb))),
                TextureSource::File { name, bytes, decode } => match decode(bytes) {
                    Ok(picture) => Ok(Arc::new(Mipmaps::new(&picture, srgb))),
                    Err(cause) => Err(format!("the texture {name} is left out, and the plain colour used: {cause}")),
                },
            });
            cache.store(Some(built.clone()));
            built
        });
        (*built).clone().map_err(|warning| (!self.0.reported.swap(true, Relaxed)).then_some(warning))
    }
}

/// A texture at every halved size, in linear values, so that filtering needs no decoding.
#[doc(hidden)]
#[derive(Debug)]
pub struct Mipmaps {
    pub width: usize,
    pub height: usize,
    /// Where each level starts in `texels`. Those past the last repeat it.
    pub starts: [i32; 16],
    pub levels: usize,
    /// RGBA, where [`Self::ONE`] is 1. Each row ends with its first texel again, so any two neighbours are one load.
    pub texels: Vec<[i16; 4]>,
}

impl Mipmaps {
    pub const ONE: f32 = 32640.0;

    fn new(picture: &Picture, srgb: bool) -> Self {
        const _: () = assert!(MAX_IMAGE_SIZE < 1 << 16);
        let data: [i16; 256] = std::array::from_fn(|byte| byte as i16 * 128);
        let color = if srgb { srgb::byte_table().map(|value| (value * Self::ONE).round() as i16) } else { data };
        let (mut width, mut height) = (picture.width, picture.height);
        let mut texels = memory::reserve(width * height * 4 / 3 + 2 * width + 3 * height);
        for row in picture.pixels.chunks_exact(width) {
            texels.extend(row.iter().chain(&row[..1]).map(|pixel| {
                let [r, g, b, a] = pixel.map(usize::from);
                [color[r], color[g], color[b], data[a]]
            }));
        }
        let (mut starts, mut levels) = ([0; 16], 1);
        while width.max(height) > 1 {
            let smaller = halved(&texels[starts[levels - 1] as usize..], width, height);
            starts[levels..].fill(texels.len() as i32);
            (width, height, levels) = ((width / 2).max(1), (height / 2).max(1), levels + 1);
            smaller.chunks_exact(width).for_each(|row| texels.extend(row.iter().chain(&row[..1])));
        }
        Self { width: picture.width, height: picture.height, starts, levels, texels }
    }
}

/// The next level, without its rows' repeats: each texel is the mean of the area that it covers.
fn halved(texels: &[[i16; 4]], width: usize, height: usize) -> Vec<[i16; 4]> {
    if width.is_multiple_of(2) && height.is_multiple_of(2) {
        let mut smaller = Vec::with_capacity(width * height / 4);
        for rows in texels.chunks_exact(2 * (width + 1)) {
            let (upper, lower) = (rows[..width].as_chunks::<2>().0, rows[width + 1..].as_chunks::<2>().0);
            smaller.extend(upper.iter().zip(lower).map(|([a, b], [c, d])| {
                std::array::from_fn(|i| {
                    ((i32::from(a[i]) + i32::from(b[i]) + i32::from(c[i]) + i32::from(d[i]) + 2) / 4) as i16
                })
            }));
        }
        return smaller;
    }
    // Along an odd side, a texel covers parts of three.
    let taps = |side: usize, at: usize| {
        let (half, whole) = ((side / 2) as f32, side as f32);
        let weights = if side % 2 == 1 && side > 1 {
            [(half - at as f32) / whole, half / whole, (at + 1) as f32 / whole]
        } else {
            [0.5, 0.5, 0.0]
        };
        [0, 1, 2].map(|i| ((2 * at + i).min(side - 1), weights[i]))
    };
    let mean = |x: usize, y: usize| {
        let mut sum = [0.5; 4];
        for (row, down) in taps(height, y) {
            for (column, across) in taps(width, x) {
                (0..4).for_each(|i| sum[i] += f32::from(texels[row * (width + 1) + column][i]) * (down * across));
            }
        }
        sum.map(|sum| sum as i16)
    };
    (0..(height / 2).max(1)).flat_map(|y| (0..(width / 2).max(1)).map(move |x| mean(x, y))).collect()
}
