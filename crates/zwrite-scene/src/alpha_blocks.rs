//! Where a texture's alpha is the same all round, so that the alpha test need not filter it.
//!
//! Most of a cut-out is plainly solid or plainly a hole. This map says so from a thirty-second of the texture's memory,
//! which stays in cache where the texture would not.

use zwrite_core::interrupt::checkpoint;

use crate::Texels;

/// The alpha of each block of a texture, if it has only one.
#[derive(Debug)]
pub struct AlphaBlocks {
    /// The blocks in a row.
    pub across: usize,
    /// Row by row, the alpha byte of all of a block's texels and of those just to its right and below it, wrapping
    /// round. So it is what a filter gives whose first texel lies in the block. If they differ, this is [`Self::MIXED`].
    pub alphas: Vec<u16>,
}

impl AlphaBlocks {
    /// The base-2 logarithm of the texels along a side of a block.
    pub const SIDE_BITS: u32 = 2;
    /// Stands for a block whose texels differ in alpha.
    pub const MIXED: u16 = 256;

    pub(crate) fn new(texels: &Texels) -> Self {
        const SIDE: usize = 1 << AlphaBlocks::SIDE_BITS;
        let width = texels.width();
        let height = texels.height();
        let across = width.div_ceil(SIDE);
        let mut alphas = Vec::with_capacity(across * height.div_ceil(SIDE));
        // For each column, the least and the greatest alpha in the rows of the blocks.
        let mut ranges = vec![[0; 2]; width + 1];
        for top in (0..height).step_by(SIDE) {
            checkpoint();
            ranges.fill([u8::MAX, 0]);
            for y in top..=height.min(top + SIDE) {
                let row = &texels.padded()[y % height * (width + Texels::PADDING)..];
                for ([least, most], &[.., alpha]) in ranges.iter_mut().zip(row) {
                    *least = alpha.min(*least);
                    *most = alpha.max(*most);
                }
            }
            alphas.extend((0..width).step_by(SIDE).map(|left| {
                let [alpha, _] = ranges[left];
                let is_plain = ranges[left..=width.min(left + SIDE)].iter().all(|&range| range == [alpha; 2]);
                if is_plain { alpha.into() } else { Self::MIXED }
            }));
        }
        Self { across, alphas }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Picture;

    #[test]
    fn one_odd_texel_mixes_exactly_the_blocks_whose_filters_reach_it() {
        for (width, height) in [(8, 8), (9, 6), (1, 5)] {
            for odd in 0..width * height {
                let pixels = (0..width * height).map(|index| [0, 0, 0, if index == odd { 9 } else { 70 }]).collect();
                let blocks = AlphaBlocks::new(&Picture::new(width, height, pixels).unwrap().into());
                let mut expected = vec![70; blocks.alphas.len()];
                for x in [odd % width, (odd % width + width - 1) % width] {
                    for y in [odd / width, (odd / width + height - 1) % height] {
                        expected[y / 4 * blocks.across + x / 4] = AlphaBlocks::MIXED;
                    }
                }
                assert_eq!(blocks.alphas, expected, "texel {odd} of {width}×{height}");
            }
        }
    }
}
