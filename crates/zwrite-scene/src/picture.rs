//! Plain images, for textures and backgrounds.

use crate::SceneError;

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
