//! Writes finished pixels to the outputs that come from materials.

use fearless_simd::prelude::*;
use zwrite_core::four;
use zwrite_core::simd::{Lanes, pack_bytes, saturate};
use zwrite_raster::{Rect, STRIDE};

use super::background::ViewBackground;
use super::encode::encode_srgb;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::view::view_scene::ViewScene;

/// One tile of some outputs. Columns and rows are counted from the tile's corner.
pub(crate) struct PixelWriter<'a> {
    /// Each output with its rows.
    images: Vec<(Output, Vec<&'a mut [u8]>)>,
    /// The tile's pixels in the image.
    pixels: Rect,
    background: ViewBackground<'a>,
    /// Whether colour is encoded as sRGB. If not, its bytes are linear, over black.
    pub is_gamma_encoded: bool,
}

impl<'a> PixelWriter<'a> {
    /// A writer for those of the target's outputs that are shaded and `chosen`.
    pub(crate) fn new(
        view_scene: &'a ViewScene,
        pixels: Rect,
        target: &'a mut TargetTile,
        chosen: impl Fn(Output) -> bool,
    ) -> Self {
        let images = target.images_of(|output| output.is_shaded() && chosen(output)).collect();
        Self { images, pixels, background: ViewBackground::new(view_scene), is_gamma_encoded: true }
    }

    /// How many outputs there are.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.images.len()
    }

    /// The output at an index.
    #[inline(always)]
    pub(crate) fn output(&self, index: usize) -> Output {
        self.images[index].0
    }

    /// Writes "nothing is hit" to `count` pixels from `[x, y]` on, in every output.
    #[inline(always)]
    pub(crate) fn write_blank(&mut self, [x, y]: [usize; 2], count: usize) {
        let first = [self.pixels.x + x, self.pixels.y + y];
        for (output, rows) in &mut self.images {
            let bytes = &mut rows[y][x * output.pixel_bytes()..][..count * output.pixel_bytes()];
            match output {
                Output::Color => self.background.fill(first, bytes.as_chunks_mut().0),
                Output::Radiance => {
                    let mut encoded = [[0; 4]; STRIDE];
                    self.background.fill(first, &mut encoded[..count]);
                    for (pixel, encoded) in bytemuck::cast_slice_mut(bytes).iter_mut().zip(encoded) {
                        *pixel = self.background.decode(encoded);
                    }
                }
                _ => bytes.fill(0),
            }
        }
    }

    /// Writes the vector of pixels from `[x, y]` on to the lit output at `index`, over the background. `color` is
    /// linear and premultiplied by its alpha.
    #[inline(always)]
    pub(crate) fn write_lit<L: Lanes>(&mut self, l: L, index: usize, [x, y]: [usize; 2], mut color: [L::F; 4]) {
        if !self.is_gamma_encoded {
            let bytes = pack_bytes::<L>(four!(i => saturate::<L>(color[i]) * 255.0));
            return write_words::<L>(bytes, &mut self.images[index].1[y][4 * x..]);
        }
        let is_covered = color[3].simd_gt(0.0);
        let mut encoded_background = l.int(0);
        if !color[3].simd_eq(1.0).all_true() {
            encoded_background = self.background.encoded(l, [self.pixels.x + x, self.pixels.y + y]);
            let background = self.background.decoded(l, encoded_background);
            let composite = over::<L>(color, background);
            color = four!(i => is_covered.select(composite[i], background[i]));
        }
        let (output, rows) = &mut self.images[index];
        if *output == Output::Color {
            let encoded = encode_srgb::<L>(four!(i => saturate::<L>(color[i])));
            write_words::<L>(is_covered.select(encoded, encoded_background), &mut rows[y][4 * x..]);
        } else {
            write_floats::<L, 4>([color[0], color[1], color[2], color[3].min(1.0)], &mut rows[y][16 * x..]);
        }
    }

    /// Writes the vector of pixels from `[x, y]` on to the output at `index`, which is not lit. Lanes that are not
    /// `hit` get zeros.
    #[inline(always)]
    pub(crate) fn write_unlit<L: Lanes>(
        &mut self,
        l: L,
        index: usize,
        [x, y]: [usize; 2],
        values: [L::F; 4],
        hit: L::M,
    ) {
        let values = four!(i => hit.select(values[i], l.float(0.0)));
        let (output, rows) = &mut self.images[index];
        if *output == Output::Albedo {
            write_words::<L>(encode_srgb::<L>(values), &mut rows[y][4 * x..]);
        } else {
            write_floats::<L, 3>([values[0], values[1], values[2]], &mut rows[y][12 * x..]);
        }
    }
}

/// Porter and Duff's "over", for a premultiplied `front` and a `back` with straight alpha. The result has straight
/// alpha.
#[inline(always)]
fn over<L: Lanes>(front: [L::F; 4], back: [L::F; 4]) -> [L::F; 4] {
    let back_weight = back[3] * (-front[3] + 1.0).max(0.0);
    let alpha = front[3] + back_weight;
    four!(i => if i == 3 { alpha } else { (front[i] + back[i] * back_weight) / alpha })
}

/// Writes as many of `words` as there is room for at the start of `row`.
#[inline(always)]
fn write_words<L: Lanes>(words: L::I, row: &mut [u8]) {
    if let Some(whole) = row.get_mut(..4 * L::N) {
        words.to_bytes().store_slice(whole);
    } else {
        row.copy_from_slice(&words.to_bytes().as_slice()[..row.len()]);
    }
}

/// Writes as many pixels of `K` channels as there is room for at the start of `row`.
#[inline(always)]
fn write_floats<L: Lanes, const K: usize>(channels: [L::F; K], row: &mut [u8]) {
    for (lane, pixel) in bytemuck::cast_slice_mut::<u8, [f32; K]>(row).iter_mut().take(L::N).enumerate() {
        for k in 0..K {
            pixel[k] = channels[k][lane];
        }
    }
}
