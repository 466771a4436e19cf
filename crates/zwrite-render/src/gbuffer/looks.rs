//! Images in which a pixel is the shading of its one sample: albedo, the shading normal, and colour at its simplest.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch, pack_bytes};
use zwrite_core::three;
use zwrite_raster::{STRIDE, Tile};

use crate::camera::optics::TileView;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::shading::shader::Shader;
use crate::shading::{Shading, Spots, Want};
use crate::view::view_scene::ViewScene;

/// Writes the covered pixels of one tile of albedo and of the shading normal, if those are wanted.
pub(crate) fn draw(view_scene: &ViewScene, tile_view: &TileView, tile: &Tile, target: &mut TargetTile) {
    for (output, want) in [(Output::Albedo, Want::Albedo), (Output::ShadingNormal, Want::Normal)] {
        let [rows] = target.rows([output]);
        if !rows.is_empty() {
            dispatch(Looks { shading: Shading { view_scene, tile_view, want }, tile, rows });
        }
    }
}

/// Writes a tile's covered pixels, and counts them.
pub(crate) struct Looks<'a> {
    pub shading: Shading<'a>,
    pub tile: &'a Tile,
    pub rows: Vec<&'a mut [u8]>,
}

impl Kernel for Looks<'_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(mut self, l: L) -> u64 {
        let (mut shader, rect, mut covered) = (Shader::new(l, self.shading), self.tile.rect(), 0);
        let mut column = Vec::with_capacity(rect.height);
        // Going down a column of vectors stays longest in one triangle.
        for x in (0..rect.width).step_by(L::N) {
            column.clear();
            for y in 0..rect.height {
                let place = y * STRIDE + x;
                let live = self.tile.hits(l, place).to_bitmask();
                if live != 0 {
                    let (position, keys) = (self.shading.tile_view.positions(l, place), self.tile.run(l, place));
                    shader.add(Spots { position, keys, sources: self.tile.sources(l, place), live, known: live });
                    column.push((y, live));
                    covered += u64::from(live.count_ones());
                }
            }
            let results = shader.take().iter().zip(&column);
            match self.shading.want {
                Want::Normal => {
                    for (normals, &(y, live)) in results {
                        let row: &mut [[f32; 3]] = bytemuck::cast_slice_mut(self.rows[y]);
                        Bits(live).for_each(|lane| row[x + lane] = three!(i => normals[i][lane]));
                    }
                }
                Want::Lit(_) => {
                    for (color, &(y, live)) in results {
                        // Rounded as a canvas would round it.
                        let [r, g, b] = three!(i => color[i] + 2.0 - 2.0);
                        write::<L>(encode::<L>([r, g, b, l.float(1.0)]), live, &mut self.rows[y][4 * x..]);
                    }
                }
                Want::Albedo | Want::Solidity => {
                    for (color, &(y, live)) in results {
                        write::<L>(encode::<L>(*color), live, &mut self.rows[y][4 * x..]);
                    }
                }
            }
        }
        covered
    }
}

/// Writes the `live` pixels at the start of a row.
#[inline(always)]
fn write<L: Lanes>(pixels: L::I, live: u64, row: &mut [u8]) {
    if live == (1 << L::N) - 1 {
        row[..4 * L::N].copy_from_slice(bytemuck::cast_slice(pixels.as_slice()));
    } else {
        Bits(live).for_each(|lane| row.as_chunks_mut().0[lane] = pixels[lane].to_le_bytes());
    }
}

/// Linear colour and alpha, from 0 to 1, as sRGB bytes. The polynomial is within 0.04 of a step.
#[inline(always)]
pub(crate) fn encode<L: Lanes>(color: [L::F; 4]) -> L::I {
    let [r, g, b] = three!(i => {
        let value = color[i];
        // The even powers of the root come from the value itself, so they need not wait for it.
        let even = ((value * -241.683_6 - 1_275.955_6) * value - 484.401_6) * value - 10.769_436;
        let odd = (value * 871.868 + 994.204_7) * value + 401.699_55;
        value.simd_le(0.003_130_8).select(value * (12.92 * 255.0), odd * value.sqrt() + even)
    });
    pack_bytes::<L>([r, g, b, color[3] * 255.0])
}
