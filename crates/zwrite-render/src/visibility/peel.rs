//! Depth peeling: each pass takes the nearest surface that lies behind the last pass's. Coplanar faces are one surface.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_raster::{PrimitiveId, Run, STRIDE, TieBreaker, Tile, tie_reach};

use crate::camera::optics::TileView;

/// The layer of a tile that was last taken.
pub(crate) struct Peel<'a> {
    /// Whether layers are counted from the back. Keys are then negated until the end.
    pub from_back: bool,
    /// By place, the keys that a fragment must be behind, with −∞ where nothing is left.
    keys: Vec<f32>,
    /// By place, the triangles that it must not lie on. It is empty before the first layer.
    sources: Vec<PrimitiveId>,
    tie_breaker: TieBreaker<'a>,
}

impl<'a> Peel<'a> {
    /// With nothing taken yet from a tile of `height` rows.
    pub(crate) fn new(tie_breaker: TieBreaker<'a>, height: usize, from_back: bool) -> Self {
        Self { from_back, keys: vec![f32::INFINITY; height * STRIDE], sources: Vec::new(), tie_breaker }
    }

    /// Takes what a tile sees as the last layer, and says whether it sees anything.
    pub(crate) fn take(&mut self, tile: &Tile) -> bool {
        self.sources.resize(self.keys.len(), PrimitiveId::default());
        let mut sees_anything = false;
        for y in 0..tile.rect().height {
            for (place, &key) in (y * STRIDE..).zip(tile.keys(y)) {
                let is_hit = key > tile.empty_key();
                self.keys[place] = if is_hit { key } else { f32::NEG_INFINITY };
                self.sources[place] = tile.source(place);
                sees_anything |= is_hit;
            }
        }
        sees_anything
    }

    /// Clears the lanes of a run that are not behind the last layer, and negates its keys if that is wanted.
    #[inline(always)]
    pub(crate) fn keep_behind<L: Lanes>(&mut self, l: L, tile_view: &TileView, run: &mut Run) {
        let place = run.place as usize;
        let keys = if self.from_back { -l.floats(&run.keys, 0) } else { l.floats(&run.keys, 0) };
        keys.store_slice(&mut run.keys[..L::N]);
        let taken = l.floats(&self.keys, place);
        run.lanes &= keys.simd_lt(taken).to_bitmask();
        for lane in Bits(run.lanes & tie_reach::<L>(keys, run.grazing_key).simd_ge(taken).to_bitmask()) {
            if self.tie_breaker.coincide(tile_view.position(place + lane), run.source, self.sources[place + lane]) {
                run.lanes &= !(1 << lane);
            }
        }
    }

    /// Gives a cleared tile the keys of the last layer, which were negated.
    pub(crate) fn restore_keys(&self, tile: &mut Tile) {
        for (y, negated) in self.keys.chunks(STRIDE).enumerate() {
            for (key, &negated) in tile.keys_mut(y).iter_mut().zip(negated) {
                *key = if negated > f32::MIN { -negated } else { *key };
            }
        }
    }
}
