//! Mipmaps (Williams, "Pyramidal Parametrics", 1983): a texture at every halved size, made with a box filter.
//!
//! Texels are bytes, as in the picture, which is itself the finest level. So all levels take 5⅓ bytes for each of its
//! texels. Colours are averaged in linear light, and encoded again.

use std::sync::Arc;

use zwrite_core::interrupt::checkpoint;
use zwrite_core::{four, memory};

use crate::{AlphaBlocks, Picture, Texels, srgb};

/// The whole number that stands for 1 while texels are averaged. One step of sRGB is at least five of these units.
const LINEAR_ONE: u32 = 255 * 64;

/// The mip levels of a texture.
#[derive(Debug)]
pub struct Mipmaps {
    /// The finest level. Each further level has half the last one's width and height, rounded down, and at least 1.
    pub finest: Arc<Texels>,
    /// The further levels, one after another, with their rows padded as those of [`Texels`] are.
    pub coarser: Vec<[u8; 4]>,
    /// The index in `coarser` at which each level starts. This is 0 for the finest level, and the entries past the last
    /// level repeat its start.
    pub starts: [i32; Self::MAX_LEVELS],
    /// How many levels there are. The last is a single texel.
    pub levels: usize,
    /// Whether red, green and blue are sRGB. Alpha is always linear.
    pub is_srgb: bool,
    /// Where the finest level's alpha is plain, unless every alpha is 255.
    pub alpha_blocks: Option<AlphaBlocks>,
}

impl Mipmaps {
    /// The levels of the largest [`Picture`].
    pub const MAX_LEVELS: usize = 16;

    /// Builds every level.
    pub(crate) fn new(finest: Arc<Texels>, is_srgb: bool) -> Self {
        Self::filtered(finest, is_srgb, box_filter)
    }

    /// Builds every level as Mesa's `glGenerateMipmap` does, with one bilinear lookup for each texel. That is the box filter
    /// too where a level's sides are even, and sharper where they are not.
    pub fn as_in_opengl(finest: Arc<Texels>, is_srgb: bool) -> Self {
        Self::filtered(finest, is_srgb, tent_filter)
    }

    fn filtered(finest: Arc<Texels>, is_srgb: bool, filter: impl Filter) -> Self {
        const _: () = assert!(Picture::MAX_SIDE < 1 << Mipmaps::MAX_LEVELS);
        let levels = finest.width().max(finest.height()).ilog2() as usize + 1;
        let size_of = |level: usize| [finest.width(), finest.height()].map(|side| (side >> level).max(1));
        let area_of = |level: usize| (size_of(level)[0] + Texels::PADDING) * size_of(level)[1];
        let color = Encoding::new(is_srgb);
        let alpha = Encoding::new(false);

        let mut coarser = memory::zeroed((1..levels).map(area_of).sum());
        let mut starts = [0; Self::MAX_LEVELS];
        let mut finer = finest.padded();
        let mut unwritten = &mut coarser[..];
        let mut start = 0;
        for level in 1..levels {
            let texels;
            (texels, unwritten) = unwritten.split_at_mut(area_of(level));
            let [width, height] = size_of(level - 1);
            Level { texels: finer, width, height, channels: [&color, &color, &color, &alpha] }
                .halve_into(texels, filter);
            starts[level..].fill(start as i32);
            start += texels.len();
            finer = texels;
        }
        let is_opaque = finest.rows().all(|row| row.iter().fold(u8::MAX, |all, texel| all & texel[3]) == u8::MAX);
        let alpha_blocks = (!is_opaque).then(|| AlphaBlocks::new(&finest));
        Self { finest, coarser, starts, levels, is_srgb, alpha_blocks }
    }

    /// The texels that hold a level: `finest` for level 0, and `coarser` for any other.
    #[inline(always)]
    pub fn texels_of(&self, level: i32) -> &[[u8; 4]] {
        if level == 0 { self.finest.padded() } else { &self.coarser }
    }
}

/// Tables between one channel's bytes and linear values from 0 to [`LINEAR_ONE`].
struct Encoding {
    to_linear: [u32; 256],
    /// The byte whose linear value is nearest.
    to_byte: Vec<u8>,
}

impl Encoding {
    fn new(is_srgb: bool) -> Self {
        let shares = if is_srgb { srgb::byte_table() } else { std::array::from_fn(|byte| byte as f32 / 255.0) };
        let to_linear = shares.map(|share| (share * LINEAR_ONE as f32).round() as u32);
        let mut to_byte = Vec::with_capacity(LINEAR_ONE as usize + 1);
        for (byte, neighbours) in (0..=u8::MAX).zip(to_linear.windows(2)) {
            to_byte.resize((neighbours[0] + neighbours[1]).div_ceil(2) as usize, byte);
        }
        to_byte.resize(LINEAR_ONE as usize + 1, u8::MAX);
        Self { to_linear, to_byte }
    }
}

/// Along a side of 2n + 1 texels, the weights of texels 2i, 2i + 1 and 2i + 2 in texel i of the next level. It takes n and i.
trait Filter: Fn(f32, f32) -> [f32; 3] + Copy {}

impl<F: Fn(f32, f32) -> [f32; 3] + Copy> Filter for F {}

/// One level, with the encoding of each of its channels.
#[derive(Clone, Copy)]
struct Level<'a> {
    texels: &'a [[u8; 4]],
    width: usize,
    height: usize,
    channels: [&'a Encoding; 4],
}

impl<'a> Level<'a> {
    #[inline]
    fn row(&self, y: usize) -> &'a [[u8; 4]] {
        &self.texels[y * (self.width + Texels::PADDING)..][..self.width]
    }

    /// Writes the next level.
    fn halve_into(&self, smaller: &mut [[u8; 4]], filter: impl Filter) {
        let has_even_sides = self.width.is_multiple_of(2) && self.height.is_multiple_of(2);
        let width = (self.width / 2).max(1);
        for (y, padded) in smaller.chunks_mut(width + Texels::PADDING).enumerate() {
            checkpoint();
            let (row, padding) = padded.split_at_mut(width);
            if has_even_sides {
                let blocks = self.row(2 * y).as_chunks().0.iter().zip(self.row(2 * y + 1).as_chunks().0);
                row.iter_mut().zip(blocks).for_each(|(texel, (upper, lower))| *texel = self.mean_of_four(upper, lower));
            } else {
                row.iter_mut().enumerate().for_each(|(x, texel)| *texel = self.weighted_mean(x, y, filter));
            }
            padding[0] = row[0];
        }
    }

    #[inline]
    fn mean_of_four(&self, [a, b]: &[[u8; 4]; 2], [c, d]: &[[u8; 4]; 2]) -> [u8; 4] {
        four!(i => {
            let Encoding { to_linear, to_byte } = self.channels[i];
            let sum: u32 = [a, b, c, d].iter().map(|texel| to_linear[usize::from(texel[i])]).sum();
            to_byte[(sum as usize + 2) / 4]
        })
    }

    /// The texel at (x, y) of the next level, for sides of any length.
    #[inline]
    fn weighted_mean(&self, x: usize, y: usize, filter: impl Filter) -> [u8; 4] {
        // Starting at a half makes the truncation below round to nearest.
        let mut sums = [0.5; 4];
        for (row, row_weight) in taps(self.height, y, filter) {
            for (column, column_weight) in taps(self.width, x, filter) {
                let texel = self.row(row)[column];
                for i in 0..4 {
                    sums[i] += self.channels[i].to_linear[usize::from(texel[i])] as f32 * (row_weight * column_weight);
                }
            }
        }
        four!(i => self.channels[i].to_byte[sums[i] as usize])
    }
}

/// Along a side of `side` texels, the three that texel `at` of the next level may cover, each with its weight.
#[inline]
fn taps(side: usize, at: usize, filter: impl Filter) -> [(usize, f32); 3] {
    let weights = if side % 2 == 1 && side > 1 { filter((side / 2) as f32, at as f32) } else { [0.5, 0.5, 0.0] };
    [0, 1, 2].map(|i| ((2 * at + i).min(side - 1), weights[i]))
}

/// The mean of the area that a texel covers. The n texels are each 2 + 1/n long, so texel i covers (n − i)/n of its first
/// finer texel, all of its second, and (i + 1)/n of its third.
#[inline]
fn box_filter(n: f32, i: f32) -> [f32; 3] {
    [n - i, n, i + 1.0].map(|covered| covered / (2.0 * n + 1.0))
}

/// Linear interpolation at a texel's centre, which lies (i + ½)/n − ½ past the centre of its second finer texel.
#[inline]
fn tent_filter(n: f32, i: f32) -> [f32; 3] {
    let past = (i + 0.5) / n - 0.5;
    [(-past).max(0.0), 1.0 - past.abs(), past.max(0.0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A picture whose bytes are scattered by a multiplicative hash.
    fn noise(width: usize, height: usize) -> Picture {
        let pixel = |index: usize| (index as u32 + 1).wrapping_mul(0x9e37_79b9).wrapping_pow(3).to_le_bytes();
        Picture::new(width, height, (0..width * height).map(pixel).collect()).unwrap()
    }

    fn mipmaps_of(picture: Picture, is_srgb: bool) -> Mipmaps {
        Mipmaps::new(Arc::new(picture.into()), is_srgb)
    }

    /// A level's texels without their padding, and its width and height.
    fn level(mipmaps: &Mipmaps, index: usize) -> (Vec<[u8; 4]>, [usize; 2]) {
        let [width, height] = [mipmaps.finest.width(), mipmaps.finest.height()].map(|side| (side >> index).max(1));
        let rows = mipmaps.texels_of(index as i32)[mipmaps.starts[index] as usize..].chunks(width + Texels::PADDING);
        (rows.take(height).flat_map(|row| &row[..width]).copied().collect(), [width, height])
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
        let table = srgb::byte_table();
        for (width, height) in [(8, 8), (7, 5), (12, 3), (1, 9), (22, 1)] {
            let mipmaps = mipmaps_of(noise(width, height), true);
            assert_eq!(mipmaps.levels as u32, width.max(height).ilog2() + 1);
            for index in 1..mipmaps.levels {
                let (fine, [fine_width, fine_height]) = level(&mipmaps, index - 1);
                let (coarse, [coarse_width, _]) = level(&mipmaps, index);
                for ((at, texel), channel) in coarse.iter().enumerate().zip((0..4).cycle()) {
                    let linear =
                        |byte: u8| if channel == 3 { f32::from(byte) / 255.0 } else { table[usize::from(byte)] };
                    let share = |i: usize| {
                        overlap(fine_width, i % fine_width, at % coarse_width)
                            * overlap(fine_height, i / fine_width, at / coarse_width)
                    };
                    let mean: f64 = (0..fine.len()).map(|i| f64::from(linear(fine[i][channel])) * share(i)).sum();
                    let error = |byte: u8| (f64::from(linear(byte)) - mean).abs();
                    let least_error = (0..=255).map(error).fold(1.0, f64::min);
                    // The texels, their mean and the boundary between two bytes are each rounded by half a unit.
                    assert!(error(texel[channel]) - least_error <= 2.0 * 1.5 / f64::from(LINEAR_ONE));
                }
            }
        }
    }

    #[test]
    fn opengls_levels_are_looked_up_at_each_texels_centre() {
        let row = [0, 40, 240, 0, 100].map(|grey| [grey, grey, grey, 255]);
        let mipmaps = Mipmaps::as_in_opengl(Arc::new(Picture::new(5, 1, row.to_vec()).unwrap().into()), false);
        // The centres lie at 1¼ and 3¾.
        assert_eq!(level(&mipmaps, 1).0, [[30, 30, 30, 255], [25, 25, 25, 255]]);
    }

    #[test]
    fn colour_is_averaged_in_linear_light_and_alpha_as_it_is() {
        let picture = Picture::new(2, 1, vec![[0, 128, 255, 128], [255, 128, 255, 0]]).unwrap();
        assert_eq!(level(&mipmaps_of(picture.clone(), true), 1).0, [[188, 128, 255, 64]]);
        assert_eq!(level(&mipmaps_of(picture, false), 1).0, [[128, 128, 255, 64]]);
    }

    #[test]
    fn a_plain_picture_keeps_its_bytes_in_every_level() {
        for byte in 0..=255 {
            let picture = Picture::new(12, 5, vec![[byte; 4]; 60]).unwrap();
            let mipmaps = mipmaps_of(picture, true);
            assert_eq!([1, 2, 3].map(|index| level(&mipmaps, index).0).concat(), [[byte; 4]; 6 * 2 + 3 + 1]);
            assert_eq!(mipmaps.alpha_blocks.is_none(), byte == 255);
        }
    }
}
