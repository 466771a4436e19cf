//! Trilinear filtering of mipmaps, in linear light (Williams, "Pyramidal Parametrics", 1983).
//!
//! `address` transforms and wraps the coordinates, `lod` picks the level of detail, and `bilinear` weighs four texels
//! in each of the two nearest levels.

mod address;
mod bilinear;
mod lod;

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_scene::{Mapping, Mipmaps};

use address::address;
pub(crate) use address::transform_direction;
use bilinear::{Footprint, Sampler, WEIGHT_ONE, filter_alpha, filter_color, round_weight};

/// Texture coordinates with their screen-space derivatives, for one sample a lane.
#[derive(Clone, Copy)]
pub struct TextureCoordinates<L: Lanes> {
    /// The coordinates, with (0, 0) at the texture's top-left corner and (1, 1) at its bottom-right.
    pub uv: [L::F; 2],
    /// What a step of one pixel to the right, and one down, adds to `uv`.
    pub slopes: [[L::F; 2]; 2],
}

impl<L: Lanes> TextureCoordinates<L> {
    /// Coordinates whose derivatives are zero, so that they sample the finest level alone.
    #[inline(always)]
    pub(crate) fn finest_level(l: L, uv: [L::F; 2]) -> Self {
        Self { uv, slopes: [[l.float(0.0); 2]; 2] }
    }
}

/// One vector's texture lookup, with what each step of filtering hands to the next.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<L: Lanes> {
    /// The transformed and wrapped coordinates, from 0 to 1.
    uv: [L::F; 2],
    /// The level of detail: a mip level with its fraction.
    lod: L::F,
    /// The footprint in the finer level and, if `is_between_levels`, that in the coarser.
    footprints: [Footprint<L>; 2],
    /// Whether any lane gives weight to the coarser level.
    is_between_levels: bool,
    /// The filtered result: linear RGBA from 0 to 1.
    pub texels: [L::F; 4],
}

impl<L: Lanes> Lookup<L> {
    /// A lookup that is all zeros.
    #[inline(always)]
    pub(crate) fn blank(l: L) -> Self {
        let zero = l.float(0.0);
        let footprints = [Footprint::blank(l); 2];
        Self { uv: [zero; 2], lod: zero, footprints, is_between_levels: false, texels: [zero; 4] }
    }

    /// The filtered alpha of the finest level at `uv`, from 0 to 1.
    #[inline(always)]
    pub(crate) fn finest_alpha(&mut self, l: L, mipmaps: &Mipmaps, mapping: &Mapping, uv: [L::F; 2]) -> L::F {
        let Some(blocks) = &mipmaps.alpha_blocks else { return l.float(1.0) };
        let uv = address::<L>(mapping, uv, mapping.transform != Mapping::IDENTITY);
        Sampler::new(l, mipmaps, mapping).finest_alpha(l, blocks, uv, &mut self.footprints[0])
    }

    /// Shares the weight between the two levels round the level of detail, and finds the footprint in each.
    #[inline(always)]
    fn locate(&mut self, l: L, sampler: &Sampler<L>, coarsest: i32) {
        let finer = self.lod.to_int::<L::I>();
        let coarser_weight = round_weight::<L>((self.lod - finer.to_float::<L::F>()) * WEIGHT_ONE);
        self.is_between_levels = coarser_weight.simd_gt(0.0).any_true();
        self.footprints[0].locate(l, sampler, self.uv, self.lod, finer, l.float(WEIGHT_ONE) - coarser_weight);
        if self.is_between_levels {
            self.footprints[1].locate(l, sampler, self.uv, self.lod, (finer + 1).min(coarsest), coarser_weight);
        }
    }

    /// The footprints that have any weight.
    #[inline(always)]
    fn footprints_in_use(&mut self) -> &mut [Footprint<L>] {
        &mut self.footprints[..1 + usize::from(self.is_between_levels)]
    }
}

/// Samples a texture for one vector of coordinates, and gives RGBA from 0 to 1.
#[inline(always)]
pub fn sample_texture<L: Lanes>(l: L, mipmaps: &Mipmaps, mapping: &Mapping, at: TextureCoordinates<L>) -> [L::F; 4] {
    let mut lookups = [Lookup::blank(l)];
    sample(l, mipmaps, mapping, &[at], &mut lookups);
    lookups[0].texels
}

/// Samples a texture for each vector in `at`, into the lookup of the same index.
///
/// Each step is a short loop of its own, so that the processor can work on several vectors at once.
#[inline(always)]
pub(crate) fn sample<L: Lanes>(
    l: L,
    mipmaps: &Mipmaps,
    mapping: &Mapping,
    at: &[TextureCoordinates<L>],
    lookups: &mut [Lookup<L>],
) {
    l.apart(
        #[inline(always)]
        || {
            let lookups = &mut lookups[..at.len()];
            // The compiler can tell that no store to a lookup changes a local copy.
            let mapping = *mapping;
            let sampler = Sampler::new(l, mipmaps, &mapping);
            let is_transformed = mapping.transform != Mapping::IDENTITY;
            let coarsest = if mapping.unfiltered { 0 } else { (mipmaps.levels - 1) as i32 };
            for (lookup, &TextureCoordinates { uv, mut slopes }) in lookups.iter_mut().zip(at) {
                if is_transformed {
                    slopes =
                        [transform_direction::<L>(&mapping, slopes[0]), transform_direction::<L>(&mapping, slopes[1])];
                }
                lookup.uv = address::<L>(&mapping, uv, is_transformed);
                // The next loop turns this into the level of detail.
                lookup.lod = lod::longest_step_squared::<L>(slopes, sampler.size);
            }
            for lookup in &mut *lookups {
                lookup.lod = lod::level_of_detail::<L>(lookup.lod).min(coarsest as f32);
            }
            for lookup in &mut *lookups {
                lookup.locate(l, &sampler, coarsest);
                for footprint in lookup.footprints_in_use() {
                    footprint.prefetch(mipmaps);
                }
            }
            // Each vector's texels are read a step before they are filtered, so that neither waits for the other.
            for step in 0..lookups.len() + 1 {
                for footprint in lookups.get_mut(step).map_or(&mut [][..], Lookup::footprints_in_use) {
                    footprint.fetch(l, mipmaps);
                }
                let Some(lookup) = lookups.get_mut(step.wrapping_sub(1)) else { continue };
                let footprints = lookup.footprints_in_use();
                let [red, green, blue] = filter_color(l, footprints, mipmaps.is_srgb);
                let alpha = if mipmaps.alpha_blocks.is_none() { l.float(1.0) } else { filter_alpha(l, footprints) };
                lookup.texels = [red, green, blue, alpha];
            }
        },
    );
}

#[cfg(test)]
mod tests;
