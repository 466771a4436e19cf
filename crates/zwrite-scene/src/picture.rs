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
    /// The longest side. All the levels of a texture this wide and high can still be indexed by an `i32`.
    pub const MAX_SIDE: usize = 32768;

    /// Checks that the pixels fill the size.
    pub fn new(width: usize, height: usize, pixels: Vec<[u8; 4]>) -> Result<Self, SceneError> {
        for (name, side) in [("a picture's width", width), ("a picture's height", height)] {
            crate::error::in_range(name, side as f64, (1..=Self::MAX_SIDE).contains(&side), "from 1 to 32768")?;
        }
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
