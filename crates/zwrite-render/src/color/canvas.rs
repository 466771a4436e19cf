//! Where a tile's colours are summed, and their way out as sRGB.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::simd::{Kernel, Lanes, dispatch, saturate};
use zwrite_raster::{Rect, STRIDE};
use zwrite_scene::srgb;

use super::background;
use crate::gbuffer::looks::encode;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::view::view_scene::ViewScene;

/// A full pixel's sum. Sums are integers, so that the order in which samples are shaded cannot change them.
const FULL: f32 = (1 << 22) as f32;

/// Linear red, green and blue times coverage, and coverage.
pub(crate) struct Canvas {
    planes: [Vec<i32>; 4],
    /// In the image.
    pixels: Rect,
    /// What a sample counts for.
    scale: f32,
}

thread_local! {
    static SPARE: RefCell<[Vec<i32>; 4]> = RefCell::default();
}

impl Canvas {
    /// Lends `work` an empty canvas.
    pub(crate) fn with<R>(pixels: Rect, samples: usize, work: impl FnOnce(&mut Canvas) -> R) -> R {
        let mut canvas = Self { planes: SPARE.take(), pixels, scale: FULL / samples as f32 };
        for plane in &mut canvas.planes {
            plane.resize(plane.len().max(pixels.height * STRIDE), 0);
            plane
                .chunks_mut(STRIDE)
                .take(pixels.height)
                .for_each(|row| row[..pixels.width.next_multiple_of(16)].fill(0));
        }
        let result = work(&mut canvas);
        SPARE.set(canvas.planes);
        result
    }

    /// Adds a colour, as so many samples' worth.
    #[inline(always)]
    pub(crate) fn add(&mut self, place: usize, [r, g, b, _]: [f32; 4], share: f32) {
        for (plane, value) in self.planes.iter_mut().zip([r, g, b, 1.0]) {
            plane[place] += (value * (share * self.scale) + 8_388_608.0).to_bits() as i32 & 0x7f_ffff;
        }
    }

    /// The same for a vector of pixels along a row.
    #[inline(always)]
    pub(crate) fn add_run<L: Lanes>(&mut self, l: L, place: usize, [r, g, b, _]: [L::F; 4], shares: L::F) {
        for (plane, values) in self.planes.iter_mut().zip([r, g, b, l.float(1.0)]) {
            let amounts = (values * (shares * self.scale) + 8_388_608.0).bitcast::<L::I>() & 0x7f_ffff;
            (l.ints(plane, place) + amounts).store_slice(&mut plane[place..][..L::N]);
        }
    }

    /// Writes the colour output, over the background, and counts the pixels that show anything else.
    pub(crate) fn finish(&self, view_scene: &ViewScene, target: &mut TargetTile) -> u64 {
        dispatch(Finish { canvas: self, view_scene, target })
    }
}

struct Finish<'a, 'b> {
    canvas: &'a Canvas,
    view_scene: &'a ViewScene<'a>,
    target: &'a mut TargetTile<'b>,
}

impl Kernel for Finish<'_, '_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> u64 {
        let (Canvas { planes, pixels, .. }, mut covered) = (self.canvas, 0);
        let ([mut rows], mut row, linear) = (self.target.rows([Output::Color]), [0i32; STRIDE], srgb::byte_table());
        background(self.view_scene, *pixels, &mut rows);
        for (y, bytes) in rows.into_iter().enumerate() {
            bytemuck::cast_slice_mut(&mut row[..pixels.width]).copy_from_slice(bytes);
            for x in (0..pixels.width).step_by(L::N) {
                let coverage = l.ints(&planes[3], y * STRIDE + x);
                let shown = coverage.simd_gt(0);
                if !shown.any_true() {
                    continue;
                }
                covered += u64::from(shown.to_bitmask().count_ones());
                let mut color = four!(i => l.ints(&planes[i], y * STRIDE + x).to_float::<L::F>() * (1.0 / FULL));
                if !coverage.simd_eq(FULL as i32).all_true() {
                    let behind = l.gather(
                        #[inline(always)]
                        |lane| {
                            let [r, g, b, a] = row[x + lane].to_le_bytes();
                            [
                                linear[usize::from(r)],
                                linear[usize::from(g)],
                                linear[usize::from(b)],
                                f32::from(a) * (1.0 / 255.0),
                            ]
                        },
                    );
                    let share = behind[3] * (-color[3] + 1.0).max(0.0);
                    let alpha = color[3] + share;
                    color = four!(i => if i == 3 { alpha } else { (color[i] + behind[i] * share) / alpha });
                }
                let pixels = encode::<L>(four!(i => saturate::<L>(color[i])));
                l.store_where(shown, pixels, &mut row[x..]);
            }
            bytes.copy_from_slice(bytemuck::cast_slice(&row[..pixels.width]));
        }
        covered
    }
}
