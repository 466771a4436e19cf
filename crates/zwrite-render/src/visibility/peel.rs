//! Depth peeling (Everitt, "Interactive Order-Independent Transparency", 2001): each pass takes the nearest surface
//! that lies behind the last pass's. Coplanar faces count as one surface.
//!
//! To count layers from the back, keys are negated, so that the same passes find the farthest surface first.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_raster::{PrimitiveId, Rect, Run, STRIDE, TieBreaker, Tile, tie_reach};

use crate::camera::optics::TileView;

/// The layer of a tile that was last peeled off.
pub(super) struct Peel<'a> {
    /// Whether layers are counted from the back, in which case `keys` are negated.
    from_back: bool,
    /// By place, the keys that a fragment must be behind, with −∞ where nothing is left.
    keys: Vec<f32>,
    /// By place, the triangles that a fragment must not be coplanar with. It is empty before the first layer.
    primitives: Vec<PrimitiveId>,
    tie_breaker: TieBreaker<'a>,
}

impl<'a> Peel<'a> {
    /// The state of a tile of `height` rows from which nothing has been peeled yet.
    pub(super) fn new(tie_breaker: TieBreaker<'a>, height: usize, from_back: bool) -> Self {
        Self { from_back, keys: vec![f32::INFINITY; height * STRIDE], primitives: Vec::new(), tie_breaker }
    }

    /// Records what a tile sees as the last layer, and says whether it sees anything.
    pub(super) fn record_layer(&mut self, tile: &Tile) -> bool {
        self.primitives.resize(self.keys.len(), PrimitiveId::default());
        let mut sees_anything = false;
        for y in 0..tile.rect().height {
            for (place, &key) in (y * STRIDE..).zip(tile.keys(y)) {
                let is_hit = key > tile.empty_key();
                self.keys[place] = if is_hit { key } else { f32::NEG_INFINITY };
                self.primitives[place] = tile.source(place);
                sees_anything |= is_hit;
            }
        }
        sees_anything
    }

    /// Whether layers are counted from the back.
    pub(super) fn is_from_back(&self) -> bool {
        self.from_back
    }

    /// Makes `tile` hold the last layer's keys, negated.
    pub(super) fn write_negated(&self, tile: &mut Tile, rect: Rect) {
        tile.clear(rect, f32::NEG_INFINITY);
        for (y, keys) in self.keys.chunks(STRIDE).enumerate() {
            tile.keys_mut(y).iter_mut().zip(keys).for_each(|(negated, key)| *negated = -key);
        }
    }

    /// Clears the lanes of a run that are not behind the last layer. Its grid lies at `offset`. When peeling from the back, it first negates the
    /// run's keys.
    #[inline(always)]
    pub(super) fn keep_behind<L: Lanes>(&mut self, l: L, tile_view: &TileView, offset: [f32; 2], run: &mut Run) {
        let place = run.place as usize;
        let keys = if self.from_back { -l.floats(&run.keys, 0) } else { l.floats(&run.keys, 0) };
        keys.store_slice(&mut run.keys[..L::N]);
        let peeled = l.floats(&self.keys, place);
        run.lanes &= keys.simd_lt(peeled).to_bitmask();

        // A fragment that is behind by no more than rounding may lie on the surface that was peeled off.
        let near_ties = tie_reach::<L>(keys, run.grazing_key).simd_ge(peeled).to_bitmask();
        for lane in Bits(run.lanes & near_ties) {
            let position = tile_view.position_on(offset, place + lane);
            if self.tie_breaker.coincide(position, run.source, self.primitives[place + lane]) {
                run.lanes &= !(1 << lane);
            }
        }
    }

    /// After peeling from the back, gives a cleared tile the last layer's keys with their own signs.
    pub(super) fn restore_keys(&self, tile: &mut Tile) {
        debug_assert!(self.from_back);
        for (y, negated) in self.keys.chunks(STRIDE).enumerate() {
            for (key, &negated) in tile.keys_mut(y).iter_mut().zip(negated) {
                *key = if negated > f32::MIN { -negated } else { *key };
            }
        }
    }
}
