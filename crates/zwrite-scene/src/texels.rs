//! A picture in the layout that the renderer filters.

use zwrite_core::interrupt::checkpoint;

use crate::Picture;

/// RGBA bytes, row by row from the top, with [`PADDING`](Self::PADDING) after each row.
#[derive(Debug)]
pub struct Texels {
    width: usize,
    height: usize,
    padded: Vec<[u8; 4]>,
}

impl Texels {
    /// The texels after each row, which are one cache line. The first repeats the row's own first, so that filtering
    /// never has to wrap round within a row. Without the others, the rows of a texture whose width is a power of two
    /// would all fall into the same few cache sets.
    pub const PADDING: usize = 16;

    /// The width, without the padding.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The height.
    #[inline]
    pub fn height(&self) -> usize {
        self.height
    }

    /// All rows, with their padding.
    #[inline]
    pub fn padded(&self) -> &[[u8; 4]] {
        &self.padded
    }

    /// The rows, without their padding.
    pub fn rows(&self) -> impl Iterator<Item = &[[u8; 4]]> {
        self.padded.chunks(self.width + Self::PADDING).map(|row| &row[..self.width])
    }
}

impl From<Picture> for Texels {
    /// Moves the rows apart in the picture's own memory.
    fn from(picture: Picture) -> Self {
        let width = picture.width();
        let height = picture.height();
        let stride = width + Self::PADDING;
        let mut padded = picture.into_pixels();
        padded.reserve_exact(height * Self::PADDING);
        padded.resize(height * stride, [0; 4]);
        for y in (0..height).rev() {
            checkpoint();
            padded.copy_within(y * width..(y + 1) * width, y * stride);
            padded[y * stride + width] = padded[y * stride];
        }
        Self { width, height, padded }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_keep_their_texels_and_are_followed_by_their_first() {
        for width in [1, 5, 40] {
            let pixels: Vec<_> = (0..3 * width).map(|index| [index as u8; 4]).collect();
            let texels = Texels::from(Picture::new(width, 3, pixels.clone()).unwrap());
            assert!(texels.rows().eq(pixels.chunks(width)));
            assert!(texels.padded().chunks(width + Texels::PADDING).all(|row| row[width] == row[0]));
        }
    }
}
