//! Images in which a pixel is the shading of its one sample: albedo, the shading normal, and colour that has neither
//! anti-aliasing nor blending.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch};
use zwrite_core::three;
use zwrite_raster::{STRIDE, Tile};

use super::encode::encode_srgb;
use crate::camera::optics::TileView;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::shading::shader::Shader;
use crate::shading::{SampleVector, ShadeOutput, Shading};
use crate::view::view_scene::ViewScene;

/// Writes the covered pixels of one tile of albedo and of the shading normal, if those are wanted.
pub(super) fn draw(view_scene: &ViewScene, tile_view: &TileView, tile: &Tile, target: &mut TargetTile) {
    for (output, want) in [(Output::Albedo, ShadeOutput::Albedo), (Output::ShadingNormal, ShadeOutput::Normal)] {
        let [rows] = target.rows([output]);
        if !rows.is_empty() {
            dispatch(ShadeTile { shading: Shading { view_scene, tile_view, want }, tile, rows });
        }
    }
}

/// The kernel that shades and writes a tile's covered pixels, and counts them.
pub(crate) struct ShadeTile<'a> {
    /// What to compute for each pixel.
    pub shading: Shading<'a>,
    /// The visibility buffer.
    pub tile: &'a Tile,
    /// The tile's rows of the output.
    pub rows: Vec<&'a mut [u8]>,
}

impl Kernel for ShadeTile<'_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(mut self, l: L) -> u64 {
        let rect = self.tile.rect();
        let mut shader = Shader::new(l, self.shading);
        // The row and the active lanes of each vector that has been queued.
        let mut queued = Vec::with_capacity(rect.height);
        let mut covered = 0;
        // Going down a column of vectors stays longest in one triangle.
        for x in (0..rect.width).step_by(L::N) {
            queued.clear();
            for y in 0..rect.height {
                let place = y * STRIDE + x;
                let active = self.tile.hits(l, place).to_bitmask();
                if active != 0 {
                    let position = self.shading.tile_view.positions(l, place);
                    let keys = self.tile.run(l, place);
                    let primitives = self.tile.sources(l, place);
                    shader.add(SampleVector { position, keys, primitives, active, valid: active });
                    queued.push((y, active));
                    covered += u64::from(active.count_ones());
                }
            }
            self.write_column(l, x, shader.take(), &queued);
        }
        covered
    }
}

impl ShadeTile<'_> {
    /// Writes the results of the column of vectors that starts at `x`.
    #[inline(always)]
    fn write_column<L: Lanes>(&mut self, l: L, x: usize, results: &[[L::F; 4]], queued: &[(usize, u64)]) {
        let results = results.iter().zip(queued);
        match self.shading.want {
            ShadeOutput::Normal => {
                for (normals, &(y, active)) in results {
                    let row: &mut [[f32; 3]] = bytemuck::cast_slice_mut(self.rows[y]);
                    for lane in Bits(active) {
                        row[x + lane] = three!(i => normals[i][lane]);
                    }
                }
            }
            ShadeOutput::Lit(_) => {
                for (color, &(y, active)) in results {
                    // An `f32` from 2 to 4 is a multiple of 2⁻²², so this rounds as a canvas does. A pixel then has the
                    // same bytes whether or not its tile needs a canvas.
                    let [r, g, b] = three!(i => color[i] + 2.0 - 2.0);
                    write_pixels::<L>(encode_srgb::<L>([r, g, b, l.float(1.0)]), active, &mut self.rows[y][4 * x..]);
                }
            }
            ShadeOutput::Albedo | ShadeOutput::AlphaTest => {
                for (color, &(y, active)) in results {
                    write_pixels::<L>(encode_srgb::<L>(*color), active, &mut self.rows[y][4 * x..]);
                }
            }
        }
    }
}

/// Writes the `active` lanes of `pixels` at the start of a row of RGBA bytes.
#[inline(always)]
fn write_pixels<L: Lanes>(pixels: L::I, active: u64, row: &mut [u8]) {
    if active == (1 << L::N) - 1 {
        row[..4 * L::N].copy_from_slice(bytemuck::cast_slice(pixels.as_slice()));
    } else {
        for lane in Bits(active) {
            row.as_chunks_mut().0[lane] = pixels[lane].to_le_bytes();
        }
    }
}
