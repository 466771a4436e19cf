//! Where a tile's colours are summed, and their way out as sRGB.

use std::cell::RefCell;

use zwrite_raster::{Kernel, Lanes, Rect, STRIDE, dispatch, four, saturate, simd_library::prelude::*};
use zwrite_scene::{Background, srgb};

use crate::Output;
use crate::looks::encode;
use crate::stage::Stage;
use crate::target::TargetTile;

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
    pub(crate) fn finish(&self, stage: &Stage, target: &mut TargetTile) -> u64 {
        dispatch(Finish { canvas: self, stage, target })
    }
}

/// Writes the background's pixels for part of a row of the image.
pub(crate) fn background(stage: &Stage, [x, y]: [usize; 2], row: &mut [[u8; 4]]) {
    let picture = match &stage.prepared.snapshot.lighting.background {
        Background::Color(color) => return row.fill(*color),
        Background::Image(picture) => picture,
    };
    let (size, own) = (stage.camera.projection().size, [picture.width(), picture.height()]);
    if size == own {
        return row.copy_from_slice(&picture.pixels()[y * size[0] + x..][..row.len()]);
    }
    let taps = |axis: usize, at: usize| {
        let along = ((at as f32 + 0.5) * own[axis] as f32 / size[axis] as f32 - 0.5).max(0.0);
        [(along as usize, 1.0 - along.fract()), (along as usize + 1, along.fract())]
            .map(|(at, share)| (at.min(own[axis] - 1), share))
    };
    let rows = taps(1, y);
    for (pixel, columns) in row.iter_mut().zip((x..).map(|x| taps(0, x))) {
        let mut sum = glam::Vec4::splat(0.5);
        for ((row, down), (column, across)) in four!(i => (rows[i / 2], columns[i % 2])) {
            sum += glam::U8Vec4::from(picture.pixels()[row * own[0] + column]).as_vec4() * (down * across);
        }
        *pixel = sum.as_u8vec4().into();
    }
}

struct Finish<'a, 'b> {
    canvas: &'a Canvas,
    stage: &'a Stage<'a>,
    target: &'a mut TargetTile<'b>,
}

impl Kernel for Finish<'_, '_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> u64 {
        let (Canvas { planes, pixels, .. }, mut covered) = (self.canvas, 0);
        let (mut row, linear) = ([0i32; STRIDE], srgb::byte_table());
        for y in 0..pixels.height {
            background(self.stage, [pixels.x, pixels.y + y], bytemuck::cast_slice_mut(&mut row[..pixels.width]));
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
            for (_, bytes) in self.target.row(y).filter(|(output, _)| *output == Output::Color) {
                bytes.copy_from_slice(bytemuck::cast_slice(&row[..pixels.width]));
            }
        }
        covered
    }
}
