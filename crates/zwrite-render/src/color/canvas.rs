//! The MSAA resolve: a tile's samples are summed in linear light with a box filter, put over the background, and
//! encoded as sRGB.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::simd::{Kernel, Lanes, dispatch, saturate};
use zwrite_raster::{Rect, STRIDE};
use zwrite_scene::srgb;

use super::background;
use crate::gbuffer::encode::encode_srgb;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::vector::ROUNDER;
use crate::view::view_scene::ViewScene;

/// The sum of a fully covered white pixel. Sums are integers, so that the order in which samples are shaded cannot
/// change them, and this is the largest power of two that [`ROUNDER`] can round.
const FULL: f32 = (1 << 22) as f32;
/// The bits of an `f32` that hold the whole number after [`ROUNDER`] has been added.
const MANTISSA: i32 = 0x7f_ffff;
/// The lanes of the widest vector. Rows are cleared up to a multiple of this, since they are read in whole vectors.
const MAX_LANES: usize = 16;

/// The accumulation buffer of one tile.
pub(crate) struct Canvas {
    /// Premultiplied linear red, green and blue, and then alpha, by place and in units of 1 / [`FULL`].
    planes: [Vec<i32>; 4],
    /// The tile's pixels in the image.
    pixels: Rect,
    /// What one sample adds to a plane where its value is 1.
    sample_weight: f32,
}

thread_local! {
    /// The memory of this thread's last canvas.
    static SPARE: RefCell<[Vec<i32>; 4]> = RefCell::default();
}

impl Canvas {
    /// Lends `work` an empty canvas for `pixels`, which have `samples` samples each.
    pub(crate) fn with<R>(pixels: Rect, samples: usize, work: impl FnOnce(&mut Canvas) -> R) -> R {
        let mut canvas = Self { planes: SPARE.take(), pixels, sample_weight: FULL / samples as f32 };
        for plane in &mut canvas.planes {
            plane.resize(plane.len().max(pixels.height * STRIDE), 0);
            for row in plane.chunks_mut(STRIDE).take(pixels.height) {
                row[..pixels.width.next_multiple_of(MAX_LANES)].fill(0);
            }
        }
        let result = work(&mut canvas);
        SPARE.set(canvas.planes);
        result
    }

    /// Adds a linear colour from 0 to 1 to one pixel, with the weight of `samples` samples. The colour's alpha is
    /// ignored, as it is part of that weight.
    #[inline(always)]
    pub(crate) fn add(&mut self, place: usize, [r, g, b, _]: [f32; 4], samples: f32) {
        for (plane, value) in self.planes.iter_mut().zip([r, g, b, 1.0]) {
            let amount = value * (samples * self.sample_weight);
            debug_assert!((0.0..ROUNDER).contains(&amount));
            plane[place] += (amount + ROUNDER).to_bits() as i32 & MANTISSA;
        }
    }

    /// Does what [`add`](Self::add) does for the vector of pixels from `place` on.
    #[inline(always)]
    pub(crate) fn add_vector<L: Lanes>(&mut self, l: L, place: usize, [r, g, b, _]: [L::F; 4], samples: L::F) {
        for (plane, values) in self.planes.iter_mut().zip([r, g, b, l.float(1.0)]) {
            let amounts = (values * (samples * self.sample_weight) + ROUNDER).bitcast::<L::I>() & MANTISSA;
            (l.ints(plane, place) + amounts).store_slice(&mut plane[place..][..L::N]);
        }
    }

    /// Writes the colour output, over the background, and counts the pixels that show anything but the background.
    pub(crate) fn finish(&self, view_scene: &ViewScene, target: &mut TargetTile) -> u64 {
        dispatch(ResolveCanvas { canvas: self, view_scene, target })
    }
}

/// The kernel of [`Canvas::finish`].
struct ResolveCanvas<'a, 'b> {
    canvas: &'a Canvas,
    view_scene: &'a ViewScene<'a>,
    target: &'a mut TargetTile<'b>,
}

impl Kernel for ResolveCanvas<'_, '_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> u64 {
        let Canvas { planes, pixels, .. } = self.canvas;
        let [mut rows] = self.target.rows([Output::Color]);
        background(self.view_scene, *pixels, &mut rows);

        let to_linear = srgb::byte_table();
        // Each row is worked on in a copy, which has room for whole vectors.
        let mut row = [0i32; STRIDE];
        let mut covered = 0;
        for (y, bytes) in rows.into_iter().enumerate() {
            bytemuck::cast_slice_mut(&mut row[..pixels.width]).copy_from_slice(bytes);
            for x in (0..pixels.width).step_by(L::N) {
                let place = y * STRIDE + x;
                let coverage = l.ints(&planes[3], place);
                let is_covered = coverage.simd_gt(0);
                if !is_covered.any_true() {
                    continue;
                }
                covered += u64::from(is_covered.to_bitmask().count_ones());
                let mut color = four!(i => l.ints(&planes[i], place).to_float::<L::F>() * (1.0 / FULL));
                if !coverage.simd_eq(FULL as i32).all_true() {
                    color = over::<L>(color, decode_srgb(l, &row, x, &to_linear));
                }
                let encoded = encode_srgb::<L>(four!(i => saturate::<L>(color[i])));
                l.store_where(is_covered, encoded, &mut row[x..]);
            }
            bytes.copy_from_slice(bytemuck::cast_slice(&row[..pixels.width]));
        }
        covered
    }
}

/// The linear colour and alpha of the vector of sRGB pixels from `x` on.
#[inline(always)]
fn decode_srgb<L: Lanes>(l: L, row: &[i32; STRIDE], x: usize, to_linear: &[f32; 256]) -> [L::F; 4] {
    l.gather(
        #[inline(always)]
        |lane| {
            let [r, g, b, a] = row[x + lane].to_le_bytes();
            let alpha = f32::from(a) * (1.0 / 255.0);
            [to_linear[usize::from(r)], to_linear[usize::from(g)], to_linear[usize::from(b)], alpha]
        },
    )
}

/// Porter and Duff's "over", for a premultiplied `front` and a `back` with straight alpha. The result has straight
/// alpha.
#[inline(always)]
fn over<L: Lanes>(front: [L::F; 4], back: [L::F; 4]) -> [L::F; 4] {
    let back_weight = back[3] * (-front[3] + 1.0).max(0.0);
    let alpha = front[3] + back_weight;
    four!(i => if i == 3 { alpha } else { (front[i] + back[i] * back_weight) / alpha })
}
