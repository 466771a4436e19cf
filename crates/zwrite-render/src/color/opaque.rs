//! Shades what the samples of a tile see behind any blended surfaces.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Kernel, Lanes};
use zwrite_raster::{STRIDE, Tile};

use super::MOST_SAMPLES;
use super::canvas::Canvas;
use crate::camera::optics::TileView;
use crate::shading::shader::Shader;
use crate::shading::{Shading, Spots};

/// Adds the opaque surfaces to the canvas, and counts the samples that it shaded.
pub(super) struct Opaque<'a> {
    pub shading: Shading<'a>,
    /// One sight and one tile for each sample of a pixel.
    pub tile_views: &'a [TileView<'a>],
    pub tiles: &'a [&'a Tile],
    /// For each sample, by place, the share of light that blended surfaces let through; empty if there are none.
    pub through: &'a [Vec<f32>],
    pub canvas: &'a mut Canvas,
}

impl Kernel for Opaque<'_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> u64 {
        let (mut shader, mut shaded, rect) = (Shader::new(l, self.shading), 0, self.tile_views[0].rect);
        let mut shares = Vec::with_capacity(2 * rect.height);
        // Going down a column of vectors stays longest in one triangle.
        for x in (0..rect.width).step_by(L::N) {
            for place in (x..).step_by(STRIDE).take(rect.height) {
                shaded += self.merge_samples(l, place, &mut shader, &mut shares);
            }
            for (color, (place, shares)) in shader.take().iter().zip(shares.drain(..)) {
                self.canvas.add_run(l, place, *color, shares);
            }
        }
        shaded
    }
}

impl Opaque<'_> {
    /// Gives each of a vector of pixels a spot for every triangle that its samples see. The spot is at the pixel's
    /// centre if all see that triangle, and otherwise at the first that does, so that nothing is shaded outside its
    /// triangle.
    ///
    /// Each vector of spots leaves in `worths` its place and the samples' worth that it counts for. Returns how many
    /// spots.
    #[inline(always)]
    fn merge_samples<L: Lanes>(
        &self,
        l: L,
        place: usize,
        shader: &mut Shader<L>,
        worths: &mut Vec<(usize, L::F)>,
    ) -> u64 {
        let (tile_views, tiles, zero) = (self.tile_views, self.tiles, l.float(0.0));
        let (mut waiting, mut live) = ([L::M::splat(l, false); MOST_SAMPLES], L::M::splat(l, false));
        for (waiting, tile) in waiting.iter_mut().zip(tiles) {
            *waiting = tile.hits(l, place);
            live |= *waiting;
        }
        let mut count = 0;
        while live.any_true() {
            let (mut sources, mut keys, mut offset) = (tiles[0].sources(l, place), zero, [zero; 2]);
            for ((waiting, tile), tile_view) in waiting.iter().zip(tiles).zip(tile_views).rev() {
                sources = tile.sources(l, place).or(*waiting, sources);
                keys = waiting.select(tile.run(l, place), keys);
                offset = [
                    waiting.select(l.float(tile_view.offset[0]), offset[0]),
                    waiting.select(l.float(tile_view.offset[1]), offset[1]),
                ];
            }

            let (mut whole, mut left, mut key_sum, mut shares) = (live, L::M::splat(l, false), zero, zero);
            for (sample, (waiting, tile)) in waiting.iter_mut().zip(tiles).enumerate() {
                let seeing = *waiting & tile.sources(l, place).equal(sources);
                let share = if self.through.is_empty() { l.float(1.0) } else { l.floats(&self.through[sample], place) };
                *waiting &= !seeing;
                (whole, left) = (whole & seeing, left | *waiting);
                (key_sum, shares) = (key_sum + tile.run(l, place), shares + seeing.select(share, zero));
            }

            let mut position = tile_views[0].positions(l, place);
            for axis in 0..2 {
                position[axis] += whole.select(zero, offset[axis]) - tile_views[0].offset[axis];
            }
            let keys = whole.select(key_sum * (1.0 / tiles.len() as f32), keys);
            let lanes = live.to_bitmask();
            shader.add(Spots { position, keys, sources, live: lanes, known: lanes });
            worths.push((place, shares));
            (count, live) = (count + u64::from(lanes.count_ones()), left);
        }
        count
    }
}
