//! Plain images, for textures and backgrounds.

use crate::SceneError;
use crate::error::in_range;

/// An image of RGBA bytes, row by row from the top.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    width: usize,
    height: usize,
    pixels: Vec<[u8; 4]>,
}

impl Picture {
    /// The greatest width or height. A square of this side has 2³⁰ texels and its mipmaps add about a third, so an
    /// `i32` can index them all.
    pub const MAX_SIDE: usize = 32768;

    /// Makes an image. Each side must be from 1 to [`MAX_SIDE`](Self::MAX_SIDE), and the pixels must fill it exactly.
    pub fn new(width: usize, height: usize, pixels: Vec<[u8; 4]>) -> Result<Self, SceneError> {
        for (name, side) in [("a picture's width", width), ("a picture's height", height)] {
            in_range(name, side as f64, (1..=Self::MAX_SIDE).contains(&side), "from 1 to 32768")?;
        }
        if pixels.len() != width * height {
            return Err(SceneError::Length { name: "the image", given: pixels.len(), expected: width * height });
        }
        Ok(Self { width, height, pixels })
    }

    /// The width in pixels.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The height in pixels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The pixels, row by row from the top.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }

    pub(crate) fn into_pixels(self) -> Vec<[u8; 4]> {
        self.pixels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sides_must_be_in_range_and_the_pixels_must_fill_them() {
        let picture = |width, height, count| Picture::new(width, height, vec![[0; 4]; count]);
        assert!(picture(Picture::MAX_SIDE, 1, Picture::MAX_SIDE).is_ok());
        assert!(matches!(picture(0, 1, 0), Err(SceneError::OutOfRange { name: "a picture's width", .. })));
        let too_high = picture(1, Picture::MAX_SIDE + 1, 0);
        assert!(matches!(too_high, Err(SceneError::OutOfRange { name: "a picture's height", .. })));
        assert_eq!(picture(2, 3, 5), Err(SceneError::Length { name: "the image", given: 5, expected: 6 }));
    }
}
