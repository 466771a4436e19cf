//! Trilinear texture filtering, in linear space.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, i16x8, i32x4};
use zwrite_core::four;
use zwrite_core::simd::{Gather, Lanes, at_least, saturate};
use zwrite_scene::{Mapping, Mipmaps, Wrap};

/// The weights of a sample's eight texels add up to exactly this, so a plain colour stays as it is.
const WHOLE: f32 = 16384.0;

/// Texture coordinates, and what a step of one pixel to the right, and one down, adds to them.
#[derive(Clone, Copy)]
pub struct Coordinates<L: Lanes> {
    pub uv: [L::F; 2],
    pub slopes: [[L::F; 2]; 2],
}

impl<L: Lanes> Coordinates<L> {
    /// For a look at the finest level alone.
    #[inline(always)]
    pub(crate) fn sharp(l: L, uv: [L::F; 2]) -> Self {
        Self { uv, slopes: [[l.float(0.0); 2]; 2] }
    }
}

/// The linear part of a mapping's transform, applied to a pair.
#[inline(always)]
pub(crate) fn turned<L: Lanes>(mapping: &Mapping, [u, v]: [L::F; 2]) -> [L::F; 2] {
    let [first, second] = mapping.transform;
    [u * first[0] + v * first[1], u * second[0] + v * second[1]]
}

/// A pair of texels in each of two rows of one level.
#[derive(Clone, Copy)]
struct Taps<L: Lanes> {
    /// Where the upper and the lower pair are.
    places: [L::I; 2],
    /// For the left and the right column, the upper weight and the lower side by side.
    weights: [L::I; 2],
}

/// A look at a texture, from step to step.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<L: Lanes> {
    /// From 0 to 1.
    uv: [L::F; 2],
    /// The level, with its fraction.
    detail: L::F,
    /// Those of the finer level and the coarser, if any lane needs that.
    taps: [Taps<L>; 2],
    between_levels: bool,
    /// The result: RGBA from 0 to 1.
    pub texels: [L::F; 4],
}

impl<L: Lanes> Lookup<L> {
    #[inline(always)]
    pub(crate) fn blank(l: L) -> Self {
        let (zero, taps) = (l.float(0.0), Taps { places: [l.int(0); 2], weights: [l.int(0); 2] });
        Self { uv: [zero; 2], detail: zero, taps: [taps; 2], between_levels: false, texels: [zero; 4] }
    }

    /// Makes it a look at the finest level alone, for [`alpha`](Self::alpha).
    #[inline(always)]
    pub(crate) fn aim(&mut self, l: L, mipmaps: &Mipmaps, mapping: &Mapping, uv: [L::F; 2]) {
        (self.uv, self.detail) = (placed::<L>(mapping, uv, mapping.transform != Mapping::IDENTITY), l.float(0.0));
        let size = [l.int(mipmaps.width as i32), l.int(mipmaps.height as i32)];
        self.taps[0] = taps(l, (mipmaps, size), mapping, self, l.int(0), l.float(WHOLE));
    }

    /// Alpha from 0 to 1, where it has been aimed.
    #[inline(always)]
    pub(crate) fn alpha(&self, l: L, mipmaps: &Mipmaps) -> L::F {
        if mipmaps.alphas.is_empty() {
            return l.float(1.0);
        }
        let Taps { places, weights } = &self.taps[0];
        let rows = [
            Gather::<_, 1, 2>::new(l, &mipmaps.alphas, places[0].as_slice()),
            Gather::new(l, &mipmaps.alphas, places[1].as_slice()),
        ];
        let four = L::I::from_fn(
            l,
            #[inline(always)]
            |lane| {
                i32::from(u16::from_le_bytes(*rows[0].get(lane)))
                    | i32::from(u16::from_le_bytes(*rows[1].get(lane))) << 16
            },
        );
        let sum = l.dot_pairs(four & 0xff_00ff, weights[0]) + l.dot_pairs(four >> 8 & 0xff_00ff, weights[1]);
        sum.to_float::<L::F>() * (1.0 / (255.0 * WHOLE))
    }
}

/// RGBA from 0 to 1.
#[inline(always)]
pub fn sample_one<L: Lanes>(l: L, mipmaps: &Mipmaps, mapping: &Mapping, at: Coordinates<L>) -> [L::F; 4] {
    let mut lookups = [Lookup::blank(l)];
    sample(l, mipmaps, mapping, &[at], &mut lookups);
    lookups[0].texels
}

/// Fills in a lookup for each of `at`.
#[inline(always)]
pub(crate) fn sample<L: Lanes>(
    l: L,
    mipmaps: &Mipmaps,
    mapping: &Mapping,
    at: &[Coordinates<L>],
    lookups: &mut [Lookup<L>],
) {
    l.apart(
        #[inline(always)]
        || {
            let (lookups, mapping) = (&mut lookups[..at.len()], &{ *mapping });
            let size = [l.int(mipmaps.width as i32), l.int(mipmaps.height as i32)];
            let transformed = mapping.transform != Mapping::IDENTITY;
            let coarsest = if mapping.unfiltered { 0.0 } else { (mipmaps.levels - 1) as i32 as f32 };
            for (lookup, &Coordinates { uv, mut slopes }) in lookups.iter_mut().zip(at) {
                if transformed {
                    slopes = [turned::<L>(mapping, slopes[0]), turned::<L>(mapping, slopes[1])];
                }
                lookup.uv = placed::<L>(mapping, uv, transformed);
                lookup.detail = longest_step::<L>(slopes, size);
            }
            // The level at which the longer of a pixel's two steps is one texel.
            for lookup in &mut *lookups {
                lookup.detail = (log2::<L>(lookup.detail) * 0.5).min(coarsest);
            }
            for lookup in &mut *lookups {
                let level = lookup.detail.to_int::<L::I>();
                let coarse = rounded::<L>((lookup.detail - level.to_float::<L::F>()) * WHOLE) - ROUNDER;
                lookup.between_levels = coarse.simd_gt(0.0).any_true();
                lookup.taps[0] = taps(l, (mipmaps, size), mapping, lookup, level, l.float(WHOLE) - coarse);
                if lookup.between_levels {
                    lookup.taps[1] = taps(l, (mipmaps, size), mapping, lookup, level + 1, coarse);
                }
            }
            let texels = &mipmaps.texels[..];
            for lookup in lookups {
                lookup.texels = if lookup.between_levels {
                    sum(l, texels, &lookup.taps)
                } else {
                    sum(l, texels, &lookup.taps[..1])
                };
            }
        },
    );
}

/// Where uvs land on the texture, from 0 to 1. Unless `transformed`, the mapping's transform must be the identity.
#[inline(always)]
fn placed<L: Lanes>(mapping: &Mapping, mut uv: [L::F; 2], transformed: bool) -> [L::F; 2] {
    if transformed {
        let [u, v] = turned::<L>(mapping, uv);
        uv = [u + mapping.transform[0][2], v + mapping.transform[1][2]];
    }
    [wrapped::<L>(uv[0], mapping.wrap[0]), wrapped::<L>(uv[1], mapping.wrap[1])]
}

#[inline(always)]
fn wrapped<L: Lanes>(along: L::F, wrap: Wrap) -> L::F {
    saturate::<L>(match wrap {
        Wrap::Repeat => along - along.floor(),
        Wrap::Clamp => along,
        Wrap::Mirror => (along - (along * 0.5).round_ties_even() * 2.0).abs(),
    })
}

/// The square of the longer of a pixel's two steps, in texels, and at least 1.
#[inline(always)]
fn longest_step<L: Lanes>(slopes: [[L::F; 2]; 2], size: [L::I; 2]) -> L::F {
    let steps = four!(i => slopes[i / 2][i % 2] * size[i % 2].to_float::<L::F>());
    let across = at_least::<L>(steps[0] * steps[0] + steps[1] * steps[1], L::F::splat(steps[0].token(), 1.0));
    at_least::<L>(steps[2] * steps[2] + steps[3] * steps[3], across)
}

/// Adding this to a small number rounds it, and leaves the whole number in the float's lowest bits.
const ROUNDER: f32 = 8_388_608.0;

#[inline(always)]
fn rounded<L: Lanes>(value: L::F) -> L::F {
    value + ROUNDER
}

/// The four texels of one level round a lookup's place, whose weights add up to `share`.
#[inline(always)]
fn taps<L: Lanes>(
    l: L,
    (mipmaps, size): (&Mipmaps, [L::I; 2]),
    mapping: &Mapping,
    lookup: &Lookup<L>,
    level: L::I,
    share: L::F,
) -> Taps<L> {
    let sides = [(size[0] >> level).max(1), (size[1] >> level).max(1)];
    let (mut before, mut past) = ([l.int(0); 2], [l.float(0.0); 2]);
    for axis in 0..2 {
        // Counted from the centre of the border's texel.
        let side = sides[axis].to_float::<L::F>();
        let mut along = lookup.uv[axis] * side + 0.5;
        if mapping.wrap[axis] != Wrap::Repeat {
            along = along.max(1.0).min(side);
        }
        (before[axis], past[axis]) = (along.to_int(), along - along.floor());
        if mapping.nearest | mapping.unfiltered {
            past[axis] = lookup.detail.simd_eq(0.0).select((past[axis] + 0.5).floor(), past[axis]);
        }
    }
    let start = if level.simd_eq(level[0]).all_true() {
        l.int(mipmaps.starts[level[0] as usize % 16])
    } else {
        L::I::from_fn(
            l,
            #[inline(always)]
            |lane| mipmaps.starts[level[lane] as usize % 16],
        )
    };
    let stride = sides[0] + 2;
    let upper = start + before[0] + before[1] * stride;
    let right = rounded::<L>(share * past[0]) - ROUNDER;
    let mut weights = [l.int(0); 2];
    for (weights, column) in weights.iter_mut().zip([share - right, right]) {
        let lower = rounded::<L>(column * past[1]).bitcast::<L::I>();
        *weights = (rounded::<L>(column).bitcast::<L::I>() - lower) | lower << 16;
    }
    Taps { places: [upper, upper + stride], weights }
}

/// The weighted sum of the taps of some levels, one lane at a time with its four channels side by side.
#[inline(always)]
fn sum<L: Lanes>(l: L, texels: &[[i16; 4]], levels: &[Taps<L>]) -> [L::F; 4] {
    let mut sums = [i32x4::splat(l, 0); 16];
    for Taps { places, weights } in levels {
        let rows =
            [Gather::<_, 1, 2>::new(l, texels, places[0].as_slice()), Gather::new(l, texels, places[1].as_slice())];
        for lane in 0..L::N {
            let upper = i16x8::from_slice(l, rows[0].get(lane).as_flattened());
            let lower = i16x8::from_slice(l, rows[1].get(lane).as_flattened());
            let left = i32x4::splat(l, weights[0].as_slice()[lane]).bitcast::<i16x8<L>>();
            let right = i32x4::splat(l, weights[1].as_slice()[lane]).bitcast::<i16x8<L>>();
            sums[lane] +=
                upper.zip_low(lower).pairwise_dot_product(left) + upper.zip_high(lower).pairwise_dot_product(right);
        }
    }
    let channels = l.gather(
        #[inline(always)]
        |lane| sums[lane].bitcast::<f32x4<L>>().to_array(),
    );
    four!(i => channels[i].bitcast::<L::I>().to_float::<L::F>() * (1.0 / (Mipmaps::ONE * WHOLE)))
}

/// Within 0.008 for values from 1 up, and exact at powers of two.
#[inline(always)]
fn log2<L: Lanes>(value: L::F) -> L::F {
    let linear = (value.bitcast::<L::I>() - 0x3f80_0000).to_float::<L::F>() * (1.0 / 8_388_608.0);
    let part = linear - linear.floor();
    linear + part * (-part + 1.0) * 0.346_6
}
