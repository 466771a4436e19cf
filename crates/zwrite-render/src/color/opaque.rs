//! Shades the opaque surfaces of a multisampled tile, once for each triangle that a pixel's samples see.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Kernel, Lanes};
use zwrite_raster::{PrimitiveIds, STRIDE, Tile};

use super::MAX_SAMPLES;
use super::canvas::Canvas;
use crate::camera::optics::TileView;
use crate::shading::shader::Shader;
use crate::shading::{SampleVector, Shading};

/// The kernel that adds the opaque surfaces to the canvas, and counts the fragments that it shaded.
pub(super) struct ShadeOpaque<'a> {
    /// The shading, whose positions are on the first sample's grid.
    pub shading: Shading<'a>,
    /// The grid of each sample of a pixel.
    pub tile_views: &'a [TileView<'a>],
    /// The visibility buffer of each sample of a pixel.
    pub tiles: &'a [&'a Tile],
    /// By sample and then by place, the share of light that blended surfaces let through. It is empty if there are
    /// none.
    pub transmittance: &'a [Vec<f32>],
    /// Where the colours are summed.
    pub canvas: &'a mut Canvas,
}

impl Kernel for ShadeOpaque<'_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> u64 {
        debug_assert!(self.tiles.len() == self.tile_views.len() && self.tiles.len() <= MAX_SAMPLES);
        let rect = self.tile_views[0].rect;
        let mut shader = Shader::new(l, self.shading);
        let mut weights = Vec::with_capacity(2 * rect.height);
        let mut shaded = 0;
        // Going down a column of vectors stays longest in one triangle.
        for x in (0..rect.width).step_by(L::N) {
            for place in (x..).step_by(STRIDE).take(rect.height) {
                shaded += self.queue_fragments(l, place, &mut shader, &mut weights);
            }
            for (color, (place, weight)) in shader.take().iter().zip(weights.drain(..)) {
                self.canvas.add_vector(l, place, *color, weight);
            }
        }
        shaded
    }
}

/// One sample of each pixel of a vector.
struct Sample<L: Lanes> {
    primitives: PrimitiveIds<L>,
    keys: L::F,
    /// How far the sample lies from its pixel's centre.
    offset: [L::F; 2],
}

impl ShadeOpaque<'_> {
    /// Queues a fragment for every triangle that the samples see in the vector of pixels from `place` on, and counts
    /// them. Each vector of fragments leaves in `weights` its place and how many samples each lane stands for.
    ///
    /// As in centroid sampling, a fragment is shaded at the pixel's centre if it covers every sample, and otherwise at
    /// the first that it covers, so that nothing is shaded outside its triangle.
    #[inline(always)]
    fn queue_fragments<L: Lanes>(
        &self,
        l: L,
        place: usize,
        shader: &mut Shader<L>,
        weights: &mut Vec<(usize, L::F)>,
    ) -> u64 {
        let Self { tile_views, tiles, transmittance, .. } = *self;
        let zero = l.float(0.0);
        let no_lanes = L::M::splat(l, false);

        // For each sample, the pixels where it sees a triangle that has not been queued.
        let mut pending = [no_lanes; MAX_SAMPLES];
        let mut any_pending = no_lanes;
        for (pending, tile) in pending.iter_mut().zip(tiles) {
            *pending = tile.hits(l, place);
            any_pending |= *pending;
        }

        let mut count = 0;
        while any_pending.any_true() {
            let first = self.first_pending_sample(l, place, &pending);

            // Merge the samples that see the first one's triangle.
            let mut covers_all = any_pending;
            let mut still_pending = no_lanes;
            let mut key_sum = zero;
            let mut weight = zero;
            for (sample, (pending, tile)) in pending.iter_mut().zip(tiles).enumerate() {
                let is_covered = *pending & tile.sources(l, place).equal(first.primitives);
                let share =
                    if transmittance.is_empty() { l.float(1.0) } else { l.floats(&transmittance[sample], place) };
                *pending &= !is_covered;
                covers_all &= is_covered;
                still_pending |= *pending;
                key_sum += tile.run(l, place);
                weight += is_covered.select(share, zero);
            }

            let mut position = tile_views[0].positions(l, place);
            for axis in 0..2 {
                position[axis] += covers_all.select(zero, first.offset[axis]) - tile_views[0].offset[axis];
            }
            // Keys are linear across the image, so their mean is the key at the samples' centroid.
            let keys = covers_all.select(key_sum * (1.0 / tiles.len() as f32), first.keys);
            let active = any_pending.to_bitmask();
            shader.add(SampleVector { position, keys, primitives: first.primitives, active, valid: active });
            weights.push((place, weight));
            count += u64::from(active.count_ones());
            any_pending = still_pending;
        }
        count
    }

    /// For each pixel of the vector from `place` on, the first of its samples that is pending.
    #[inline(always)]
    fn first_pending_sample<L: Lanes>(&self, l: L, place: usize, pending: &[L::M; MAX_SAMPLES]) -> Sample<L> {
        let zero = l.float(0.0);
        let mut first = Sample { primitives: self.tiles[0].sources(l, place), keys: zero, offset: [zero; 2] };
        for ((pending, tile), tile_view) in pending.iter().zip(self.tiles).zip(self.tile_views).rev() {
            first.primitives = tile.sources(l, place).or(*pending, first.primitives);
            first.keys = pending.select(tile.run(l, place), first.keys);
            first.offset = [
                pending.select(l.float(tile_view.offset[0]), first.offset[0]),
                pending.select(l.float(tile_view.offset[1]), first.offset[1]),
            ];
        }
        first
    }
}
