//! Bilinear filtering within one mip level, in fixed point.
//!
//! Each lane holds one channel of a left and a right texel as two `i16`. So one instruction takes a step of decoding
//! both from sRGB, and another multiplies both by their weights and adds the products.

use fearless_simd::prelude::*;
use zwrite_core::memory::prefetch_at;
use zwrite_core::simd::{Bits, Gather, Lanes, MAX_LANES, park};
use zwrite_core::{three, unrolled};
use zwrite_scene::{AlphaBlocks, Mapping, Mipmaps, Texels, Wrap};

use crate::vector::ROUNDER;

/// The weight that stands for 1: 2¹⁴, the largest power of two in an `i16`. The weights of a sample's eight texels add
/// up to exactly this, so a plain colour stays as it is, and a weighted sum is below 2²⁹.
pub(super) const WEIGHT_ONE: f32 = 16384.0;
/// What a byte of 255 is worth as an `i16`. Bytes are shifted up by seven bits, which makes them fractions of 2¹⁵.
const BYTE_ONE: f32 = (255 << 7) as f32;
/// What an sRGB byte of 255 is worth once it is decoded. It leaves room in an `i16` for the partial sums.
const DECODED_ONE: f32 = 24000.0;

/// Rounds a weight, which is from 0 to [`WEIGHT_ONE`], to the nearest whole number.
#[inline(always)]
pub(super) fn round_weight<L: Lanes>(weight: L::F) -> L::F {
    weight + ROUNDER - ROUNDER
}

/// The 2×2 texels that each lane reads in one level, and their weights.
#[derive(Clone, Copy)]
pub(super) struct Footprint<L: Lanes> {
    level: L::I,
    /// The index of the left texel in the upper row and in the lower.
    rows: [L::I; 2],
    /// For the upper and the lower row, the left texel's weight in the low 16 bits and the right's in the high 16.
    weights: [L::I; 2],
    /// For the upper and the lower row, each lane's left and right texel, once they have been fetched.
    texels: [[[[u8; 4]; 2]; MAX_LANES]; 2],
}

/// The two texels that each lane lies between along one axis.
#[derive(Clone, Copy)]
struct Neighbours<L: Lanes> {
    before: L::I,
    after: L::I,
    /// The share of the one after.
    fraction: L::F,
}

/// A texture with the way that it is wrapped and filtered.
pub(super) struct Sampler<'a, L: Lanes> {
    mipmaps: &'a Mipmaps,
    mapping: &'a Mapping,
    /// The finest level's width and height, in every lane.
    pub size: [L::I; 2],
}

impl<'a, L: Lanes> Sampler<'a, L> {
    /// Pairs a texture with a mapping.
    #[inline(always)]
    pub(super) fn new(l: L, mipmaps: &'a Mipmaps, mapping: &'a Mapping) -> Self {
        Self { mipmaps, mapping, size: [l.int(mipmaps.finest.width() as i32), l.int(mipmaps.finest.height() as i32)] }
    }

    /// The texels either side of a coordinate from 0 to 1, along one axis of a level that has `side` of them. The
    /// texture is magnified where `lod` is 0.
    #[inline(always)]
    fn neighbours(&self, l: L, axis: usize, coordinate: L::F, side: L::I, lod: L::F) -> Neighbours<L> {
        debug_assert!((coordinate.simd_ge(0.0) & coordinate.simd_le(1.0)).all_true());
        // In texels from half a texel outside the level, which keeps it positive.
        let length = side.to_float::<L::F>();
        let mut position = coordinate * length + 0.5;
        if self.mapping.wrap[axis] != Wrap::Repeat {
            // Texels past an edge are taken from the opposite one, so the other modes must give those no weight.
            position = position.max(1.0).min(length);
        }
        let next = position.to_int::<L::I>();
        let mut fraction = position - position.floor();
        if self.mapping.nearest | self.mapping.unfiltered {
            fraction = lod.simd_eq(0.0).select((fraction + 0.5).floor(), fraction);
        }
        Neighbours {
            before: next.simd_eq(0).select(side, next) - 1,
            after: next.simd_eq(side).select(l.int(0), next),
            fraction,
        }
    }

    /// The filtered alpha of the finest level at `uv`, which must be from 0 to 1. Only the lanes that lie in mixed
    /// `blocks` read the texture itself, into `scratch`.
    #[inline(always)]
    pub(super) fn finest_alpha(&self, l: L, blocks: &AlphaBlocks, uv: [L::F; 2], scratch: &mut Footprint<L>) -> L::F {
        let zero = l.float(0.0);
        let [column, row] = unrolled!(0 1, axis => {
            self.neighbours(l, axis, uv[axis], self.size[axis], zero).before >> AlphaBlocks::SIDE_BITS
        });
        let indices = row * blocks.across as i32 + column;
        let gather = Gather::<_, 1, 1>::new(l, &blocks.alphas, indices.as_slice());
        let plain = L::I::from_fn(
            l,
            #[inline(always)]
            |lane| gather.get(lane)[0].into(),
        );
        // This has the bits that filtering four equal texels would give.
        let alpha = plain.to_float::<L::F>() * (1.0 / 255.0);
        let is_mixed = plain.simd_eq(i32::from(AlphaBlocks::MIXED));
        if !is_mixed.any_true() {
            return alpha;
        }
        scratch.locate(l, self, uv, zero, l.int(0), l.float(WEIGHT_ONE));
        let texels = self.mipmaps.finest.padded();
        for lane in Bits(is_mixed.to_bitmask()) {
            for (row, pairs) in scratch.rows.iter().zip(&mut scratch.texels) {
                pairs[lane % L::N].copy_from_slice(&texels[row[lane % L::N] as usize..][..2]);
            }
        }
        is_mixed.select(filter_alpha(l, std::slice::from_ref(scratch)), alpha)
    }

    /// The index of the first texel of each lane's level.
    #[inline(always)]
    fn level_starts(&self, l: L, level: L::I) -> L::I {
        debug_assert!(level.as_slice().iter().all(|&level| (level as usize) < self.mipmaps.levels));
        let starts = &self.mipmaps.starts;
        let lane = level & (L::N as i32 - 1);
        let mut found = l.permute(l.ints(starts, 0).bitcast(), lane);
        for first in (L::N..Mipmaps::MAX_LEVELS).step_by(L::N) {
            found = level.simd_ge(first as i32).select(l.permute(l.ints(starts, first).bitcast(), lane), found);
        }
        found.bitcast()
    }
}

impl<L: Lanes> Footprint<L> {
    /// A footprint with no weight.
    #[inline(always)]
    pub(super) fn blank(l: L) -> Self {
        let zero = l.int(0);
        Self { level: zero, rows: [zero; 2], weights: [zero; 2], texels: [[[[0; 4]; 2]; MAX_LANES]; 2] }
    }

    /// Finds the four texels of `level` round `uv`, with whole weights that add up to `weight`. `uv` must be from 0 to
    /// 1. The texture is magnified where `lod` is 0.
    #[inline(always)]
    pub(super) fn locate(&mut self, l: L, sampler: &Sampler<L>, uv: [L::F; 2], lod: L::F, level: L::I, weight: L::F) {
        let sides = [(sampler.size[0] >> level).max(1), (sampler.size[1] >> level).max(1)];
        let [columns, rows] = unrolled!(0 1, axis => sampler.neighbours(l, axis, uv[axis], sides[axis], lod));
        let left = sampler.level_starts(l, level) + columns.before;
        let stride = sides[0] + Texels::PADDING as i32;
        self.level = level;
        self.rows = [left + rows.before * stride, left + rows.after * stride];
        self.weights = split_weight::<L>(weight, [columns.fraction, rows.fraction]);
    }

    /// Starts to fetch the texels that have been located. Neighbouring lanes share most cache lines, so every second
    /// lane will do.
    #[inline(always)]
    pub(super) fn prefetch(&self, mipmaps: &Mipmaps) {
        park(&self.rows);
        let texels = mipmaps.texels_of(self.level[0]);
        for lane in (0..L::N).step_by(2) {
            prefetch_at(texels, self.rows[0][lane] as u32 as usize);
            prefetch_at(texels, self.rows[1][lane] as u32 as usize);
        }
    }

    /// Reads the texels that have been located.
    #[inline(always)]
    pub(super) fn fetch(&mut self, l: L, mipmaps: &Mipmaps) {
        let is_finest = self.level.simd_eq(0);
        let is_in_one_array = is_finest.all_true() || !is_finest.any_true();
        for (row, pairs) in self.rows.iter().zip(&mut self.texels) {
            if is_in_one_array {
                let neighbours = Gather::<_, 1, 2>::new(l, mipmaps.texels_of(self.level[0]), row.as_slice());
                for lane in 0..L::N {
                    pairs[lane] = *neighbours.get(lane);
                }
            } else {
                fetch_one_by_one(mipmaps, self.level.as_slice(), row.as_slice(), pairs);
            }
        }
    }

    /// Red and green, and then blue and alpha, of one row's texels. Each lane has the left texel's two bytes in its low
    /// half, and the right's in its high half.
    #[inline(always)]
    fn channel_pairs(&self, l: L, row: usize) -> [L::I; 2] {
        let bytes = self.texels[row].as_flattened().as_flattened();
        let [first, second] = unrolled!(0 1, half => {
            L::Bytes::from_slice(l, &bytes[half * 4 * L::N..][..4 * L::N]).bitcast::<L::Pairs>()
        });
        [first.unzip_low(second).bitcast(), first.unzip_high(second).bitcast()]
    }
}

/// Reads each lane's two texels, where some lie in the finest level and some do not.
#[inline(never)]
fn fetch_one_by_one(mipmaps: &Mipmaps, levels: &[i32], lefts: &[i32], pairs: &mut [[[u8; 4]; 2]]) {
    for ((pair, &level), &left) in pairs.iter_mut().zip(levels).zip(lefts) {
        pair.copy_from_slice(&mipmaps.texels_of(level)[left as usize..][..2]);
    }
}

/// Splits a whole weight among four texels, in the form of [`Footprint::weights`]. One part of each split is rounded
/// and the other is what is left, so nothing is lost.
#[inline(always)]
fn split_weight<L: Lanes>(weight: L::F, [across, down]: [L::F; 2]) -> [L::I; 2] {
    let right = round_weight::<L>(weight * across);
    let left = weight - right;
    let lower = weight_pair::<L>(left * down, right * down);
    [weight_pair::<L>(left, right) - lower, lower]
}

/// Rounds two weights, and packs them as the low and the high half of each lane.
#[inline(always)]
fn weight_pair<L: Lanes>(low: L::F, high: L::F) -> L::I {
    // Each sum holds its whole number in the low 16 bits, and `ROUNDER`'s bits above those.
    (low + ROUNDER).bitcast::<L::I>() & 0xffff | (high + ROUNDER).bitcast::<L::I>() << 16
}

/// The low byte of each half of a lane, as a fraction of 2¹⁵.
#[inline(always)]
fn low_bytes<L: Lanes>(pairs: L::I) -> L::I {
    pairs << 7 & 0x7f80_7f80
}

/// The high byte of each half of a lane, as a fraction of 2¹⁵.
#[inline(always)]
fn high_bytes<L: Lanes>(pairs: L::I) -> L::I {
    pairs >> 1 & 0x7f80_7f80
}

/// Decodes pairs of sRGB values x, which are fractions of 2¹⁵, to linear ones where [`DECODED_ONE`] is 1.
///
/// The result is x times the greater of the linear segment's slope and a quartic in x. The coefficients are a minimax fit
/// in steps of sRGB, within 0.2 of one and exact at black and white. So every byte is encoded to itself again.
#[inline(always)]
fn decode_srgb<L: Lanes>(l: L, x: L::I) -> L::I {
    const SLOPE: i16 = 1893;
    const QUARTIC: [i16; 5] = [8506, -22736, 28826, 8270, 1351];
    let mut ratio = L::Pairs::splat(l, QUARTIC[0]);
    for coefficient in &QUARTIC[1..] {
        ratio = l.mul_pairs(x, ratio.bitcast()).bitcast::<L::Pairs>() + *coefficient;
    }
    l.mul_pairs(x, ratio.max(SLOPE).bitcast())
}

/// The weighted sum of some footprints' linear red, green and blue, from 0 to 1.
#[inline(always)]
pub(super) fn filter_color<L: Lanes>(l: L, footprints: &[Footprint<L>], is_srgb: bool) -> [L::F; 3] {
    let mut sums = [l.int(0); 3];
    for footprint in footprints {
        for row in 0..2 {
            let [red_green, blue_alpha] = footprint.channel_pairs(l, row);
            let mut channels = [low_bytes::<L>(red_green), high_bytes::<L>(red_green), low_bytes::<L>(blue_alpha)];
            if is_srgb {
                channels = three!(i => decode_srgb(l, channels[i]));
            }
            sums = three!(i => sums[i] + l.dot_pairs(channels[i], footprint.weights[row]));
        }
    }
    let scale = if is_srgb { 1.0 / (DECODED_ONE * WEIGHT_ONE) } else { 1.0 / (BYTE_ONE * WEIGHT_ONE) };
    three!(i => sums[i].to_float::<L::F>() * scale)
}

/// The weighted sum of some footprints' alpha, from 0 to 1.
#[inline(always)]
pub(super) fn filter_alpha<L: Lanes>(l: L, footprints: &[Footprint<L>]) -> L::F {
    let mut sum = l.int(0);
    for footprint in footprints {
        for row in 0..2 {
            let [_, blue_alpha] = footprint.channel_pairs(l, row);
            sum += l.dot_pairs(high_bytes::<L>(blue_alpha), footprint.weights[row]);
        }
    }
    sum.to_float::<L::F>() * (1.0 / (BYTE_ONE * WEIGHT_ONE))
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;
    use crate::shading::tests::srgb_steps;

    #[test]
    fn every_srgb_byte_is_decoded_within_a_fifth_of_a_step() {
        let l = Fallback::new();
        let decoded = |byte: i32| f64::from(decode_srgb(l, l.int(byte << 7))[0]) / f64::from(DECODED_ONE);
        assert_eq!([decoded(0), decoded(255)], [0.0, 1.0]);
        for byte in 0..256 {
            assert!((srgb_steps(decoded(byte)) - f64::from(byte)).abs() <= 0.2, "{byte}");
        }
    }
}
