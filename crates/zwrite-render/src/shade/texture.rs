//! Trilinear texture filtering, in linear space.

use zwrite_raster::simd_library::{i16x8, i32x4, prelude::*};
use zwrite_raster::{Lanes, four, transpose};
use zwrite_scene::{Mapping, Mipmaps, Wrap};

/// The weights of a sample's eight texels add up to about this.
const WHOLE: f32 = 32752.0;

/// Texture coordinates, and what a step of one pixel to the right, and one down, adds to them.
#[derive(Clone, Copy)]
pub(crate) struct Coordinates<L: Lanes> {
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

/// RGBA from 0 to 1.
#[inline(never)]
pub(crate) fn sample<L: Lanes>(l: L, mipmaps: &Mipmaps, mapping: &Mapping, at: &Coordinates<L>) -> [L::F; 4] {
    l.vectorize(
        #[inline(always)]
        || filter(l, mipmaps, mapping, *at),
    )
}

#[inline(always)]
fn filter<L: Lanes>(
    l: L,
    mipmaps: &Mipmaps,
    mapping: &Mapping,
    Coordinates { mut uv, mut slopes }: Coordinates<L>,
) -> [L::F; 4] {
    if mapping.transform != Mapping::default().transform {
        let [u, v] = turned::<L>(mapping, uv);
        uv = [u + mapping.transform[0][2], v + mapping.transform[1][2]];
        slopes = [turned::<L>(mapping, slopes[0]), turned::<L>(mapping, slopes[1])];
    }
    for axis in 0..2 {
        let wrapped = match mapping.wrap[axis] {
            Wrap::Repeat => uv[axis] - uv[axis].floor(),
            Wrap::Clamp => uv[axis],
            Wrap::Mirror => (uv[axis] - (uv[axis] * 0.5).round_ties_even() * 2.0).abs(),
        };
        uv[axis] = super::vector::saturate::<L>(wrapped);
    }

    // The level at which the longer of a pixel's two steps is one texel.
    let size = [mipmaps.width as i32, mipmaps.height as i32];
    let steps = four!(i => slopes[i / 2][i % 2] * size[i % 2] as f32);
    let longest = (steps[0] * steps[0] + steps[1] * steps[1])
        .max_precise(1.0)
        .max_precise(steps[2] * steps[2] + steps[3] * steps[3]);
    let detail = (log2::<L>(longest) * 0.5).min((mipmaps.levels - 1) as f32);
    let level = detail.to_int::<L::I>();
    let coarse_share = detail - level.to_float::<L::F>();
    let levels = if coarse_share.simd_gt(0.0).any_true() { 2 } else { 1 };

    // Each level gives a pair of texels in each of two rows. A column's two weights are packed side by side.
    let (mut sums, mut total) = ([i32x4::splat(l, 0); 16], l.int(0));
    for coarse in 0..levels {
        let level = level + coarse;
        let (mut texels, mut shares, mut sides) = ([l.int(0); 2], [l.float(0.0); 2], [l.int(0); 2]);
        for axis in 0..2 {
            sides[axis] = (l.int(size[axis]) >> level).max(1);
            let side = sides[axis].to_float::<L::F>();
            let mut along = uv[axis] * side - 0.5;
            if mapping.wrap[axis] != Wrap::Repeat {
                along = along.max(0.0).min(side - 1.0);
            }
            let before = along.floor().to_int::<L::I>();
            (texels[axis], shares[axis]) = (before + (sides[axis] & before >> 31), along - along.floor());
            if mapping.nearest {
                shares[axis] = detail.simd_eq(0.0).select((shares[axis] + 0.5).floor(), shares[axis]);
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
        let (first, stride) = (start + texels[0], sides[0] + 1);
        let down = texels[1] * stride;
        let places = [first + down, first + ((down + stride) & (texels[1] + 1).simd_lt(sides[1]).to_vector())];
        let (share, mut weights) =
            (if coarse == 1 { coarse_share } else { -coarse_share + 1.0 } * WHOLE, [l.int(0); 2]);
        for column in 0..2 {
            let share = share * if column == 1 { shares[0] } else { -shares[0] + 1.0 };
            let (both, lower) = ((share + 0.5).to_int::<L::I>(), (share * shares[1] + 0.5).to_int::<L::I>());
            weights[column] = (both - lower) | lower << 16;
            total += both;
        }
        // Read back from memory, a lane costs one load; taken out of its vector, it costs several steps.
        let stored = (places, weights);
        let ([upper, lower], [left, right]) = std::hint::black_box(&stored);
        for lane in 0..L::N {
            let pair = |place: i32| {
                let place = place as u32 as usize;
                i16x8::from_slice(l, mipmaps.texels[place..place + 2].as_flattened())
            };
            let (upper, lower) = (pair(upper.as_slice()[lane]), pair(lower.as_slice()[lane]));
            let spread = |weights: &L::I| i32x4::splat(l, weights.as_slice()[lane]).bitcast::<i16x8<L>>();
            sums[lane] += upper.zip_low(lower).pairwise_dot_product(spread(left))
                + upper.zip_high(lower).pairwise_dot_product(spread(right));
        }
    }

    let mut channels = [[0; 16]; 4];
    for first in (0..L::N).step_by(4) {
        for (channel, sums) in channels.iter_mut().zip(transpose(four!(i => sums[first + i]))) {
            sums.store_slice(&mut channel[first..first + 4]);
        }
    }
    // Dividing by the weights' true sum leaves a plain colour as it is.
    let scale = l.float(1.0 / Mipmaps::ONE) / total.to_float::<L::F>();
    four!(i => l.ints(&channels[i], 0).to_float::<L::F>() * scale)
}

/// Within 0.008 for values from 1 up, and exact at powers of two.
#[inline(always)]
fn log2<L: Lanes>(value: L::F) -> L::F {
    let linear = (value.bitcast::<L::I>() - 0x3f80_0000).to_float::<L::F>() * (1.0 / 8_388_608.0);
    let part = linear - linear.floor();
    linear + part * (-part + 1.0) * 0.346_6
}
