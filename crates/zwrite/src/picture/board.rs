//! Pictures and lines of text, laid on one image.

use font8x8::legacy::BASIC_LEGACY;

use super::NOTHING;

/// A letter's side, and the margin round a label's letters, in pixels.
const GLYPH: usize = 8;
const MARGIN: usize = 2;
const INK: [u8; 4] = [235, 235, 235, 255];
const STRIP: [u8; 4] = [24, 24, 28, 200];

/// An opaque image that pictures and labels are put on.
#[derive(Clone, Debug)]
pub struct Board {
    /// Pixels across and down.
    pub size: [usize; 2],
    /// RGBA, row by row.
    pub pixels: Vec<[u8; 4]>,
}

impl Board {
    /// The height of a line of text.
    pub const LINE: usize = GLYPH + 2 * MARGIN;

    /// A dark one.
    pub fn new(size: [usize; 2]) -> Self {
        Self { size, pixels: vec![NOTHING; size[0] * size[1]] }
    }

    /// A dark one under a picture of its own size.
    pub fn showing(size: [usize; 2], mut pixels: Vec<[u8; 4]>) -> Self {
        pixels.resize(size[0] * size[1], NOTHING);
        for pixel in pixels.iter_mut().filter(|pixel| pixel[3] != 255) {
            *pixel = blend(*pixel, NOTHING);
        }
        Self { size, pixels }
    }

    /// The board with each pixel twice as wide and high, cut to `size`, which must be no larger than that.
    #[must_use]
    pub fn doubled(&self, size: [usize; 2]) -> Self {
        let mut pixels = Vec::with_capacity(size[0] * size[1] + 1);
        for y in 0..size[1] {
            pixels.extend(self.pixels[y / 2 * self.size[0]..][..self.size[0]].iter().flat_map(|&pixel| [pixel; 2]));
            pixels.truncate((y + 1) * size[0]);
        }
        Self { size, pixels }
    }

    /// Lays a picture of this width over it, with its top-left corner at a pixel. What does not fit is cut off.
    pub fn paste(&mut self, [x, y]: [usize; 2], width: usize, picture: &[[u8; 4]]) {
        for (row, from) in self.pixels.chunks_mut(self.size[0]).skip(y).zip(picture.chunks(width)) {
            for (pixel, &over) in row.iter_mut().skip(x).zip(from) {
                *pixel = if over[3] == 255 { over } else { blend(over, *pixel) };
            }
        }
    }

    /// Writes a line of ASCII text, 8 pixels a letter, on a dark strip.
    pub fn label(&mut self, corner: [usize; 2], text: &str) {
        let width = GLYPH * text.chars().count() + 2 * MARGIN;
        let mut strip = vec![STRIP; width * Self::LINE];
        for (place, letter) in text.chars().enumerate() {
            let glyph = BASIC_LEGACY[if letter.is_ascii() { letter } else { '?' } as usize];
            for (y, bits) in glyph.into_iter().enumerate() {
                for x in (0..GLYPH).filter(|x| bits >> x & 1 != 0) {
                    strip[(MARGIN + y) * width + MARGIN + place * GLYPH + x] = INK;
                }
            }
        }
        self.paste(corner, width, &strip);
    }
}

/// `over`, by its straight alpha, on an opaque `under`.
fn blend(over: [u8; 4], under: [u8; 4]) -> [u8; 4] {
    let alpha = u32::from(over[3]);
    let mix = |i: usize| ((u32::from(over[i]) * alpha + u32::from(under[i]) * (255 - alpha) + 127) / 255) as u8;
    [mix(0), mix(1), mix(2), 255]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubling_repeats_each_pixel_and_cuts_an_odd_size() {
        let gray = |level: u8| [level, level, level, 255];
        let doubled = Board::showing([2, 2], [1, 2, 3, 4].map(gray).into()).doubled([3, 3]);
        assert_eq!(doubled.pixels, [1, 1, 2, 1, 1, 2, 3, 3, 4].map(gray));
    }
}
