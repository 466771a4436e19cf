//! Multisample anti-aliasing (MSAA): the samples of a pixel that see one triangle are one fragment, which is shaded once.
//!
//! Each sample sees a list of surfaces: its stack of blended ones from the front, and then the opaque one. The lists of
//! a pixel's samples are merged as in a merge sort. Each step takes the nearest surface that any sample has left, from
//! all samples that have it next. So every sample gets its own surfaces in its own order, however those intersect.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::unrolled;
use zwrite_raster::{PrimitiveIds, Tile};

use super::MAX_SAMPLES;
use crate::camera::optics::TileView;
use crate::shading::SampleVector;
use crate::shading::shader::{Shader, Ticket};
use crate::visibility::stacks::{NO_FRAGMENT, Stacks};

/// At most one fragment for each pixel of a vector.
#[derive(Clone, Copy)]
pub(super) struct Fragments<L: Lanes> {
    /// A bit for each of the pixel's samples that the fragment covers. It is 0 where the pixel has no fragment.
    pub coverage: L::I,
    /// The share of the pixel's samples that the fragment covers.
    pub share: L::F,
    /// Where the shader has the results.
    pub ticket: Ticket,
    /// Whether the fragments' alpha counts.
    pub are_blended: bool,
}

/// The next surface that each sample of one grid sees, for a vector of pixels.
#[derive(Clone, Copy)]
struct Next<L: Lanes> {
    /// The depth keys, which are [`NO_FRAGMENT`] where no surface is left.
    keys: L::F,
    primitives: PrimitiveIds<L>,
    /// How many surfaces of the sample's stack come before this one.
    layer: L::I,
}

/// Finds the fragments of one tile, and queues them for shading. `SAMPLES` is the number of grids, or else
/// [`MAX_SAMPLES`] for a finder that takes any number.
pub(super) struct FragmentFinder<'a, L: Lanes, const SAMPLES: usize> {
    tile_view: &'a TileView<'a>,
    /// The opaque surface of each sample, by grid.
    tiles: &'a [Tile],
    /// How far each grid's samples lie from their pixels' centres.
    offsets: [[f32; 2]; SAMPLES],
    /// The blended surfaces, if there are any.
    stacks: Option<&'a Stacks>,
    /// The state of the merge, by grid.
    next: [Next<L>; SAMPLES],
}

impl<'a, L: Lanes, const SAMPLES: usize> FragmentFinder<'a, L, SAMPLES> {
    #[inline(always)]
    pub(super) fn new(l: L, tile_view: &'a TileView, tiles: &'a [Tile], stacks: Option<&'a Stacks>) -> Self {
        let next = [Next { keys: l.float(0.0), primitives: tiles[0].sources(l, 0), layer: l.int(0) }; SAMPLES];
        let mut offsets = [[0.0; 2]; SAMPLES];
        offsets.iter_mut().zip(tiles).for_each(|(offset, tile)| *offset = tile.offset);
        Self { tile_view, tiles, offsets, stacks: stacks.filter(|stacks| !stacks.is_empty()), next }
    }

    /// The number of grids, which the compiler knows unless the finder takes any.
    #[inline(always)]
    fn samples(&self) -> usize {
        if SAMPLES == MAX_SAMPLES { self.tiles.len().min(MAX_SAMPLES) } else { SAMPLES }
    }

    /// The share of a pixel that one sample stands for.
    #[inline(always)]
    fn sample_share(&self) -> f32 {
        1.0 / self.samples() as f32
    }

    /// Queues the fragments of the vector of pixels from `place` on, and appends them to `found` from the front.
    #[inline(always)]
    pub(super) fn queue(&mut self, l: L, place: usize, shader: &mut Shader, found: &mut Vec<Fragments<L>>) {
        if let Some(stacks) = self.stacks {
            self.queue_blended(l, place, stacks, shader, found);
        }
        let tiles = &self.tiles[..self.samples()];
        let mut any_hit = L::M::splat(l, false);
        for tile in tiles {
            any_hit |= tile.hits(l, place);
        }
        if !any_hit.any_true() {
            return;
        }
        if !has_edges(l, tiles, place) {
            let mut key_sum = l.float(0.0);
            for tile in tiles.iter().rev() {
                key_sum += tile.run(l, place);
            }
            let keys = any_hit.select(key_sum * self.sample_share(), l.float(NO_FRAGMENT));
            return found.push(self.take_whole_pixels(l, place, (keys, tiles[0].sources(l, place)), shader, false));
        }
        for (next, tile) in self.next.iter_mut().zip(tiles) {
            next.keys = tile.hits(l, place).select(tile.run(l, place), l.float(NO_FRAGMENT));
            next.primitives = tile.sources(l, place);
        }
        while any_hit.any_true() {
            found.push(self.take_nearest(l, place, shader, false));
            any_hit = self.any_left(l);
        }
    }

    #[inline(always)]
    fn queue_blended(
        &mut self,
        l: L,
        place: usize,
        stacks: &Stacks,
        shader: &mut Shader,
        found: &mut Vec<Fragments<L>>,
    ) {
        let samples = self.samples();
        if samples == 1 {
            for layer in stacks.layers(0, place) {
                let (keys, primitives) = layer.load(l, place);
                if !keys.simd_gt(NO_FRAGMENT).any_true() {
                    break;
                }
                found.push(self.take_whole_pixels(l, place, (keys, primitives), shader, true));
            }
            return;
        }
        for (grid, next) in self.next[..samples].iter_mut().enumerate() {
            next.keys = l.float(NO_FRAGMENT);
            next.layer = l.int(0);
            if let Some(front) = stacks.layers(grid, place).first() {
                (next.keys, next.primitives) = front.load(l, place);
            }
        }
        while self.any_left(l).any_true() {
            let fragments = self.take_nearest(l, place, shader, true);
            found.push(fragments);
            for (grid, next) in self.next[..samples].iter_mut().enumerate() {
                let taken = (fragments.coverage & 1 << grid).simd_ne(0);
                // A true lane of a mask is −1.
                next.layer -= taken.to_vector();
                // Mostly the samples that were taken are all at the same layer.
                let mut waiting = taken.to_bitmask();
                while waiting != 0 {
                    let layer = next.layer[waiting.trailing_zeros() as usize % L::N];
                    let at_layer = taken & next.layer.simd_eq(layer);
                    if let Some(layer) = stacks.layers(grid, place).get(layer as usize) {
                        let (keys, primitives) = layer.load(l, place);
                        next.keys = at_layer.select(keys, next.keys);
                        next.primitives = primitives.or(at_layer, next.primitives);
                    }
                    waiting &= !at_layer.to_bitmask();
                }
            }
        }
    }

    /// The pixels in which any sample has a surface left.
    #[inline(always)]
    fn any_left(&self, l: L) -> L::M {
        let mut nearest = l.float(NO_FRAGMENT);
        for next in &self.next[..self.samples()] {
            nearest = nearest.max(next.keys);
        }
        nearest.simd_gt(NO_FRAGMENT)
    }

    /// Queues fragments that cover all their pixels' samples, where `keys` is not [`NO_FRAGMENT`]. This is a short cut
    /// to what [`take_nearest`](Self::take_nearest) would give.
    #[inline(always)]
    fn take_whole_pixels(
        &self,
        l: L,
        place: usize,
        (keys, primitives): (L::F, PrimitiveIds<L>),
        shader: &mut Shader,
        are_blended: bool,
    ) -> Fragments<L> {
        let is_covered = keys.simd_gt(NO_FRAGMENT);
        let position = self.tile_view.positions(l, place);
        let ticket = shader.queue(l, SampleVector { position, keys, primitives, active: is_covered.to_bitmask() });
        let coverage = is_covered.to_vector() & ((1 << self.samples()) - 1);
        Fragments { coverage, share: is_covered.select(l.float(1.0), l.float(0.0)), ticket, are_blended }
    }

    /// Takes each pixel's nearest surface from all the samples that have it next, and queues it for shading.
    ///
    /// As in centroid sampling, a fragment is shaded at the pixel's centre if it covers every sample, and otherwise at
    /// the first that it covers, so that nothing is shaded outside its triangle.
    #[inline(always)]
    fn take_nearest(&mut self, l: L, place: usize, shader: &mut Shader, are_blended: bool) -> Fragments<L> {
        let samples = self.samples();
        let mut keys = self.next[0].keys;
        let mut primitives = self.next[0].primitives;
        for next in &self.next[1..samples] {
            primitives = next.primitives.or(next.keys.simd_gt(keys), primitives);
            keys = keys.max(next.keys);
        }
        let active = keys.simd_gt(NO_FRAGMENT).to_bitmask();

        let zero = l.float(0.0);
        let sample_share = self.sample_share();
        let mut coverage = l.int(0);
        let mut share = zero;
        let mut key_sum = zero;
        let mut offset = [zero; 2];
        for grid in (0..samples).rev() {
            let next = &mut self.next[grid];
            let is_covered = next.keys.simd_gt(NO_FRAGMENT) & next.primitives.equal(primitives);
            coverage = coverage + coverage - is_covered.to_vector();
            share = is_covered.select(share + sample_share, share);
            key_sum += next.keys;
            keys = is_covered.select(next.keys, keys);
            offset = unrolled!(0 1, axis => is_covered.select(l.float(self.offsets[grid][axis]), offset[axis]));
            next.keys = is_covered.select(l.float(NO_FRAGMENT), next.keys);
        }

        let covers_all = share.simd_eq(1.0);
        let centres = self.tile_view.positions(l, place);
        let position = unrolled!(0 1, axis => covers_all.select(centres[axis], centres[axis] + offset[axis]));
        // Keys are linear across the image, so their mean is the key at the samples' centroid.
        let keys = covers_all.select(key_sum * sample_share, keys);
        let ticket = shader.queue(l, SampleVector { position, keys, primitives, active });
        Fragments { coverage, share, ticket, are_blended }
    }
}

/// Whether the samples of any pixel, in the vector from `place` on, see different things.
#[inline(always)]
fn has_edges<L: Lanes>(l: L, tiles: &[Tile], place: usize) -> bool {
    let hits = tiles[0].hits(l, place);
    let primitives = tiles[0].sources(l, place);
    let mut differs = L::M::splat(l, false);
    for tile in &tiles[1..] {
        differs |= (tile.hits(l, place) ^ hits) | (hits & !tile.sources(l, place).equal(primitives));
    }
    differs.any_true()
}
