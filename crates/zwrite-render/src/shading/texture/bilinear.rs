//! Bilinear filtering within one mip level, in fixed point.
//!
//! Texels and weights are both 16-bit integers, so one instruction multiplies two pairs of them and adds the products.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, i16x8, i32x4};
use zwrite_core::four;
use zwrite_core::simd::{Gather, Lanes};
use zwrite_scene::{Mapping, Mipmaps, Wrap};

use crate::vector::ROUNDER;

/// The weight that stands for 1: 2¹⁴, the largest power of two in an `i16`. The weights of a sample's eight texels add
/// up to exactly this, so a plain colour stays as it is, and a weighted sum is below 2²⁹.
pub(super) const WEIGHT_ONE: f32 = 16384.0;

/// Rounds a weight, which is from 0 to [`WEIGHT_ONE`], to the nearest whole number.
#[inline(always)]
pub(super) fn round_weight<L: Lanes>(weight: L::F) -> L::F {
    weight + ROUNDER - ROUNDER
}

/// The 2×2 texels that a sample reads in one level, and their weights.
#[derive(Clone, Copy)]
pub(super) struct Footprint<L: Lanes> {
    /// The index of the left texel in the upper row and in the lower.
    rows: [L::I; 2],
    /// For the left and the right column, the upper texel's weight in the low 16 bits and the lower's in the high 16.
    weights: [L::I; 2],
}

impl<L: Lanes> Footprint<L> {
    /// A footprint with no weight.
    #[inline(always)]
    pub(super) fn blank(l: L) -> Self {
        Self { rows: [l.int(0); 2], weights: [l.int(0); 2] }
    }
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
        Self { mipmaps, mapping, size: [l.int(mipmaps.width as i32), l.int(mipmaps.height as i32)] }
    }

    /// The four texels of `level` round `uv`, with whole weights that add up to `weight`. `uv` must be from 0 to 1. The
    /// texture is magnified where `lod` is 0.
    #[inline(always)]
    pub(super) fn footprint(&self, l: L, uv: [L::F; 2], lod: L::F, level: L::I, weight: L::F) -> Footprint<L> {
        let sides = [(self.size[0] >> level).max(1), (self.size[1] >> level).max(1)];
        let mut first_texel = [l.int(0); 2];
        let mut fractions = [l.float(0.0); 2];
        for axis in 0..2 {
            debug_assert!((uv[axis].simd_ge(0.0) & uv[axis].simd_le(1.0)).all_true());
            // In texels from the centre of the border's texel, which lies half a texel outside the level.
            let side = sides[axis].to_float::<L::F>();
            let mut position = uv[axis] * side + 0.5;
            if self.mapping.wrap[axis] != Wrap::Repeat {
                // The border repeats the opposite side, so the other modes must give it no weight.
                position = position.max(1.0).min(side);
            }
            first_texel[axis] = position.to_int();
            fractions[axis] = position - position.floor();
            if self.mapping.nearest | self.mapping.unfiltered {
                let nearest = (fractions[axis] + 0.5).floor();
                fractions[axis] = lod.simd_eq(0.0).select(nearest, fractions[axis]);
            }
        }
        let start = self.level_starts(l, level);
        let stride = sides[0] + 2;
        let upper_row = start + first_texel[0] + first_texel[1] * stride;
        Footprint { rows: [upper_row, upper_row + stride], weights: split_weight(l, weight, fractions) }
    }

    /// The index of the first texel of each lane's level.
    ///
    /// A lane that is in the coarsest level asks for the one after it, with no weight, when another lane is between
    /// levels. In the largest textures that is level 16, which wraps to level 0 and is as harmless there.
    #[inline(always)]
    fn level_starts(&self, l: L, level: L::I) -> L::I {
        debug_assert!(level.as_slice().iter().all(|&level| level as usize <= self.mipmaps.levels));
        let starts = &self.mipmaps.starts;
        if level.simd_eq(level[0]).all_true() {
            l.int(starts[level[0] as usize % Mipmaps::MAX_LEVELS])
        } else {
            L::I::from_fn(
                l,
                #[inline(always)]
                |lane| starts[level[lane] as usize % Mipmaps::MAX_LEVELS],
            )
        }
    }
}

/// Splits a whole weight among four texels, in the form of [`Footprint::weights`]. One part of each split is rounded
/// and the other is what is left, so nothing is lost.
#[inline(always)]
fn split_weight<L: Lanes>(l: L, weight: L::F, [across, down]: [L::F; 2]) -> [L::I; 2] {
    let right = round_weight::<L>(weight * across);
    let mut packed = [l.int(0); 2];
    for (packed, column) in packed.iter_mut().zip([weight - right, right]) {
        // Both hold `ROUNDER`'s bits above the low 16. The subtraction cancels those, and the shift drops them.
        let lower = (column * down + ROUNDER).bitcast::<L::I>();
        let both = (column + ROUNDER).bitcast::<L::I>();
        *packed = (both - lower) | lower << 16;
    }
    packed
}

/// The weighted sum of some footprints' texels, from 0 to 1. It takes one lane at a time, with the four channels side
/// by side.
#[inline(always)]
pub(super) fn filter_rgba<L: Lanes>(l: L, texels: &[[i16; 4]], footprints: &[Footprint<L>]) -> [L::F; 4] {
    let mut sums = [i32x4::splat(l, 0); 16];
    for Footprint { rows, weights } in footprints {
        let upper_pairs = Gather::<_, 1, 2>::new(l, texels, rows[0].as_slice());
        let lower_pairs = Gather::<_, 1, 2>::new(l, texels, rows[1].as_slice());
        for lane in 0..L::N {
            let upper = i16x8::from_slice(l, upper_pairs.get(lane).as_flattened());
            let lower = i16x8::from_slice(l, lower_pairs.get(lane).as_flattened());
            let left_weights = i32x4::splat(l, weights[0].as_slice()[lane]).bitcast::<i16x8<L>>();
            let right_weights = i32x4::splat(l, weights[1].as_slice()[lane]).bitcast::<i16x8<L>>();
            let left = upper.zip_low(lower).pairwise_dot_product(left_weights);
            let right = upper.zip_high(lower).pairwise_dot_product(right_weights);
            sums[lane] += left + right;
        }
    }
    let channels = l.gather(
        #[inline(always)]
        |lane| sums[lane].bitcast::<f32x4<L>>().to_array(),
    );
    four!(i => channels[i].bitcast::<L::I>().to_float::<L::F>() * (1.0 / (Mipmaps::ONE * WEIGHT_ONE)))
}

/// The weighted sum of a footprint's alpha bytes, from 0 to 1.
#[inline(always)]
pub(super) fn filter_alpha<L: Lanes>(l: L, alphas: &[u8], Footprint { rows, weights }: &Footprint<L>) -> L::F {
    let upper_pairs = Gather::<_, 1, 2>::new(l, alphas, rows[0].as_slice());
    let lower_pairs = Gather::<_, 1, 2>::new(l, alphas, rows[1].as_slice());
    // From the lowest byte up: upper left, upper right, lower left, lower right.
    let bytes = L::I::from_fn(
        l,
        #[inline(always)]
        |lane| {
            let upper = i32::from(u16::from_le_bytes(*upper_pairs.get(lane)));
            let lower = i32::from(u16::from_le_bytes(*lower_pairs.get(lane)));
            upper | lower << 16
        },
    );
    let left = l.dot_pairs(bytes & 0xff_00ff, weights[0]);
    let right = l.dot_pairs(bytes >> 8 & 0xff_00ff, weights[1]);
    (left + right).to_float::<L::F>() * (1.0 / (255.0 * WEIGHT_ONE))
}
