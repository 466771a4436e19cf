//! Mipmaps (Williams, "Pyramidal Parametrics", 1983): a texture at every halved size, made with a box filter.
//!
//! Texels are linear, so that they are averaged as light is and filtering needs no decoding.

use zwrite_core::interrupt::checkpoint;
use zwrite_core::memory;

use crate::{Picture, srgb};

/// What one step of a byte is worth in a texel: the largest power of two for which 255 steps fit an `i16`.
const BYTE_STEP: i16 = 128;

/// The mip levels of a texture, in the layout that the renderer filters.
#[derive(Debug)]
pub struct Mipmaps {
    /// The finest level's width. Each further level has half the last one's, rounded down, and at least 1.
    pub width: usize,
    /// The finest level's height, which is halved as the width is.
    pub height: usize,
    /// The index in `texels` at which each level starts. The entries past the last level repeat its start.
    pub starts: [i32; Self::MAX_LEVELS],
    /// How many levels there are. The last is a single texel.
    pub levels: usize,
    /// Linear RGBA, where [`Self::ONE`] is 1, row by row. Each level has a border of one texel, copied from its
    /// opposite side, so that filtering never has to wrap round.
    pub texels: Vec<[i16; 4]>,
    /// The finest level's alpha bytes with their border, which are all that the alpha test needs. It is empty if the
    /// texture is opaque.
    pub alphas: Vec<u8>,
}

impl Mipmaps {
    /// The value of a texel's channel that stands for 1.
    pub const ONE: f32 = (255 * BYTE_STEP) as f32;
    /// The levels of the largest [`Picture`].
    pub const MAX_LEVELS: usize = 16;

    /// Builds every level. The picture's colours are decoded if `is_srgb`, and its alpha is always linear.
    pub(crate) fn new(picture: &Picture, is_srgb: bool) -> Self {
        const _: () = assert!(Picture::MAX_SIDE < 1 << Mipmaps::MAX_LEVELS);
        let mut width = picture.width();
        let mut height = picture.height();

        let linear: [i16; 256] = std::array::from_fn(|byte| byte as i16 * BYTE_STEP);
        let color = if is_srgb { srgb::byte_table().map(|value| (value * Self::ONE).round() as i16) } else { linear };
        // The levels' areas add up to 4/3 of the first, and their borders to 4·(width + height). The rest is for the
        // borders' corners, and for levels that are one texel wide or high.
        let mut texels = memory::reserve(width * height * 4 / 3 + 6 * (width + height) + 128);
        push_with_border(&mut texels, picture.pixels(), width, |pixel| {
            let [r, g, b, a] = pixel.map(usize::from);
            [color[r], color[g], color[b], linear[a]]
        });

        let mut alphas = Vec::new();
        if picture.pixels().iter().any(|pixel| pixel[3] < 255) {
            push_with_border(&mut alphas, picture.pixels(), width, |pixel| pixel[3]);
        }

        let mut starts = [0; Self::MAX_LEVELS];
        let mut levels = 1;
        while width.max(height) > 1 {
            let smaller = Level { texels: &texels[starts[levels - 1] as usize..], width, height }.halved();
            debug_assert!(i32::try_from(texels.len()).is_ok());
            starts[levels..].fill(texels.len() as i32);
            width = half(width);
            height = half(height);
            levels += 1;
            push_with_border(&mut texels, &smaller, width, |texel| texel);
        }
        Self { width: picture.width(), height: picture.height(), starts, levels, texels, alphas }
    }
}

/// A side's length in the next level.
fn half(side: usize) -> usize {
    (side / 2).max(1)
}

/// Appends a level with its border, turning each of `pixels` into a texel.
fn push_with_border<P: Copy, T>(texels: &mut Vec<T>, pixels: &[P], width: usize, to_texel: impl Fn(P) -> T) {
    let first_row = &pixels[..width];
    let last_row = &pixels[pixels.len() - width..];
    for row in [last_row].into_iter().chain(pixels.chunks_exact(width)).chain([first_row]) {
        checkpoint();
        texels.push(to_texel(row[width - 1]));
        texels.extend(row.iter().map(|&pixel| to_texel(pixel)));
        texels.push(to_texel(row[0]));
    }
}

/// One level, whose texels include its border and whose size does not.
#[derive(Clone, Copy)]
struct Level<'a> {
    texels: &'a [[i16; 4]],
    width: usize,
    height: usize,
}

impl<'a> Level<'a> {
    /// One row, without the border.
    #[inline]
    fn row(self, y: usize) -> &'a [[i16; 4]] {
        &self.texels[(y + 1) * (self.width + 2) + 1..][..self.width]
    }

    /// The next level, without a border: each texel is the mean of the area that it covers, rounded to nearest.
    fn halved(self) -> Vec<[i16; 4]> {
        let mut smaller = Vec::with_capacity(half(self.width) * half(self.height));
        let has_even_sides = self.width.is_multiple_of(2) && self.height.is_multiple_of(2);
        for y in 0..half(self.height) {
            checkpoint();
            if has_even_sides {
                let upper = self.row(2 * y).as_chunks::<2>().0;
                let lower = self.row(2 * y + 1).as_chunks::<2>().0;
                smaller.extend(upper.iter().zip(lower).map(|(upper, lower)| mean_of_four(upper, lower)));
            } else {
                smaller.extend((0..half(self.width)).map(|x| self.mean_of_area(x, y)));
            }
        }
        smaller
    }

    /// The texel at (x, y) of the next level, for sides of any length.
    #[inline]
    fn mean_of_area(self, x: usize, y: usize) -> [i16; 4] {
        // Starting at a half makes the truncation below round to nearest.
        let mut sums = [0.5; 4];
        for (row, row_weight) in box_filter(self.height, y) {
            for (column, column_weight) in box_filter(self.width, x) {
                let texel = self.row(row)[column];
                for i in 0..4 {
                    sums[i] += f32::from(texel[i]) * (row_weight * column_weight);
                }
            }
        }
        sums.map(|sum| sum as i16)
    }
}

#[inline]
fn mean_of_four([a, b]: &[[i16; 4]; 2], [c, d]: &[[i16; 4]; 2]) -> [i16; 4] {
    std::array::from_fn(|i| {
        let sum = i32::from(a[i]) + i32::from(b[i]) + i32::from(c[i]) + i32::from(d[i]);
        ((sum + 2) / 4) as i16
    })
}

/// Along a side of `side` texels, the three that texel `at` of the next level may cover, each with its weight.
///
/// An odd side of 2n + 1 texels becomes n that are 2 + 1/n long. So texel i covers (n − i)/n of its first texel, all of
/// its second, and (i + 1)/n of its third.
#[inline]
fn box_filter(side: usize, at: usize) -> [(usize, f32); 3] {
    let weights = if side % 2 == 1 && side > 1 {
        let n = (side / 2) as f32;
        [(n - at as f32) / side as f32, n / side as f32, (at + 1) as f32 / side as f32]
    } else {
        [0.5, 0.5, 0.0]
    };
    [0, 1, 2].map(|i| ((2 * at + i).min(side - 1), weights[i]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A picture whose bytes are scattered by a multiplicative hash.
    fn noise(width: usize, height: usize) -> Picture {
        let pixel = |index: usize| (index as u32 + 1).wrapping_mul(0x9e37_79b9).wrapping_pow(3).to_le_bytes();
        Picture::new(width, height, (0..width * height).map(pixel).collect()).unwrap()
    }

    fn level(mipmaps: &Mipmaps, index: usize) -> Level<'_> {
        let [width, height] = [mipmaps.width, mipmaps.height].map(|side| (side >> index).max(1));
        Level { texels: &mipmaps.texels[mipmaps.starts[index] as usize..], width, height }
    }

    /// The share of texel `coarse` of the next level that texel `fine` of a side takes up.
    fn overlap(side: usize, fine: usize, coarse: usize) -> f64 {
        let length = side as f64 / (side / 2).max(1) as f64;
        let start = (coarse as f64 * length).max(fine as f64);
        let end = ((coarse + 1) as f64 * length).min((fine + 1) as f64);
        (end - start).max(0.0) / length
    }

    #[test]
    fn each_texel_is_the_mean_of_the_area_that_it_covers() {
        for (width, height) in [(8, 8), (7, 5), (12, 3), (1, 9), (22, 1)] {
            let mipmaps = Mipmaps::new(&noise(width, height), true);
            assert_eq!(mipmaps.levels as u32, width.max(height).ilog2() + 1);
            for index in 1..mipmaps.levels {
                let fine = level(&mipmaps, index - 1);
                let coarse = level(&mipmaps, index);
                let places = |level: Level| (0..level.height).flat_map(move |y| (0..level.width).map(move |x| (x, y)));
                for ((x, y), channel) in places(coarse).zip((0..4).cycle()) {
                    let share = |(i, j)| overlap(fine.width, i, x) * overlap(fine.height, j, y);
                    let mean: f64 = places(fine).map(|(i, j)| f64::from(fine.row(j)[i][channel]) * share((i, j))).sum();
                    // Half a step is the rounding to a whole number, and the rest is ten roundings of `f32` below 2¹⁵.
                    assert!((f64::from(coarse.row(y)[x][channel]) - mean).abs() <= 0.5 + 10.0 / 512.0);
                }
            }
        }
    }

    #[test]
    fn colour_is_averaged_in_linear_light_and_alpha_as_it_is() {
        let picture = Picture::new(2, 1, vec![[0, 128, 255, 128], [255, 128, 255, 0]]).unwrap();
        let coarsest = |is_srgb| level(&Mipmaps::new(&picture, is_srgb), 1).row(0)[0];
        // sRGB's 128 is 0.21586 of white.
        assert_eq!(coarsest(true), [16320, 7046, 32640, 8192]);
        assert_eq!(coarsest(false), [16320, 16384, 32640, 8192]);
    }

    #[test]
    fn the_border_repeats_the_opposite_side() {
        let pixels = [1, 2, 3, 4].map(|alpha| [0, 0, 0, alpha]);
        let mipmaps = Mipmaps::new(&Picture::new(2, 2, pixels.to_vec()).unwrap(), false);
        assert_eq!(mipmaps.alphas, [4, 3, 4, 3, 2, 1, 2, 1, 4, 3, 4, 3, 2, 1, 2, 1]);
        assert!(
            mipmaps.alphas.iter().zip(&mipmaps.texels).all(|(&byte, texel)| texel[3] == i16::from(byte) * BYTE_STEP)
        );
        assert!(Mipmaps::new(&Picture::new(1, 1, vec![[255; 4]]).unwrap(), false).alphas.is_empty());
    }
}
