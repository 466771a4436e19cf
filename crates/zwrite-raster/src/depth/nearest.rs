//! The z-buffer's usual depth test: the nearest fragment wins, so triangles may come in any order.
//!
//! A fragment that wins or loses by more than rounding could explain is settled at once. The rest are *doubtful*, and
//! go to the tile's contenders, for the tie rule.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch};

use crate::coverage::{Sink, draw_or_defer};
use crate::screen::fragment::{FragmentSource, PrimitiveId, PrimitiveIds, Run};
use crate::screen::tie_margin::{is_near_tie, near_ties, tie_margin, tie_reach};
use crate::screen::tiling::SAMPLES;
use crate::screen::triangle::LargeTriangle;
use crate::screen::window::Window;
use crate::tile::buffer::Tile;
use crate::tile::grids::Grids;
use crate::tile::planes::beats;

/// The sink that keeps each sample's nearest fragment. Without `KEEP_IDS` it writes depth alone, which needs no tie
/// rule, and only at the pixels' centres.
pub(crate) struct Nearest<'a, const KEEP_IDS: bool>(pub Grids<'a>);

impl<const KEEP_IDS: bool> Sink for Nearest<'_, KEEP_IDS> {
    const ORDERED: bool = false;
    const MULTISAMPLES: bool = KEEP_IDS;

    #[inline(always)]
    fn tile(&mut self) -> &mut Tile {
        self.0.tile
    }

    #[inline(always)]
    fn select(&mut self, grid: usize) {
        if Self::MULTISAMPLES {
            self.0.select(grid);
        }
    }

    #[inline(always)]
    fn tile_of(&mut self, grid: usize) -> &mut Tile {
        self.0.tile(grid)
    }

    #[inline(always)]
    fn triangle<L: Lanes>(&mut self, l: L, triangle: LargeTriangle, window: &Window) {
        draw_or_defer(l, triangle, window, self);
    }

    /// The Hi-Z test: a block is hidden if, in every column, nothing that the triangle could tie with is in front.
    #[inline(always)]
    fn hides<L: Lanes>(&self, l: L, block: usize, _: usize, [_, most]: [L::F; 2], origin: FragmentSource) -> bool {
        let most = if KEEP_IDS { tie_reach::<L>(most, origin.grazing_key) } else { most };
        most.simd_lt(l.floats(&self.0.tile.planes.hi_z, block)).all_true()
    }

    #[inline(always)]
    fn settle<L: Lanes>(&mut self, l: L, block: usize, place: usize) {
        self.0.tile.planes.update_hi_z(l, block, place);
    }

    #[inline(always)]
    fn sample(&mut self, place: usize, key: f32, origin: FragmentSource) {
        let planes = &mut *self.0.tile.planes;
        let held = planes.keys[place];
        if !KEEP_IDS {
            planes.keys[place] = if key > held { key } else { held };
        } else if is_near_tie(key, held) | (key.abs() < origin.grazing_key) {
            let holder = planes.id(place);
            // Points of one cloud have no plane to share, so their keys decide, unless those are too coarse.
            let keys_decide = origin.is_point
                && holder.owner == origin.source.owner
                && self.0.tile.contenders.resolution.is_fine(key);
            if !keys_decide {
                std::hint::cold_path();
                self.0.tile.test_doubtful_sample(place, key, origin.source, origin.grazing_key);
            } else if beats(key, origin.source, held, holder) {
                planes.set(place, key, origin.source);
            }
        } else if key > held {
            planes.set(place, key, origin.source);
        }
    }

    #[inline(always)]
    fn run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, covered: L::M, origin: FragmentSource) {
        let margin = tie_margin(l, [keys; 2], origin.grazing_key);
        let doubtful = self.try_run(l, place, keys, covered, origin, margin);
        if doubtful != 0 {
            std::hint::cold_path();
            let tile = &mut *self.0.tile;
            let keys = covered.select(keys, l.float(f32::NEG_INFINITY));
            l.apart(
                #[inline(always)]
                move || tile.test_doubtful_run(l, place, keys, origin),
            );
        }
    }

    #[inline(always)]
    fn try_run<L: Lanes>(
        &mut self,
        l: L,
        place: usize,
        keys: L::F,
        covered: L::M,
        origin: FragmentSource,
        margin: L::F,
    ) -> u64 {
        // This one check lets the compiler drop the bounds checks below.
        assert!(place <= SAMPLES - L::N);
        let planes = &mut *self.0.tile.planes;
        let held = l.floats(&planes.keys, place);
        let keys = covered.select(keys, l.float(f32::NEG_INFINITY));
        if !KEEP_IDS {
            keys.max(held).store_slice(&mut planes.keys[place..][..L::N]);
            return 0;
        }
        let must_win = (keys - margin).simd_gt(held);
        let may_win = (keys + margin).simd_gt(held);
        l.store_where(must_win, keys.bitcast(), bytemuck::cast_slice_mut(&mut planes.keys[place..][..L::N]));
        planes.store_id(l, place, must_win, origin.source);
        (must_win ^ may_win).to_bitmask()
    }
}

impl Grids<'_> {
    /// Depth-tests the fragments of `runs`, and writes those that are nearer. Near ties are left to a
    /// [`TieBreaker`](crate::TieBreaker).
    pub fn keep_nearer(&mut self, runs: &[Run]) {
        dispatch(KeepNearer { grids: self.reborrow(), runs });
    }
}

impl Tile {
    /// The depth test for a fragment that is grazing, or nearly tied with what its sample holds. The origin comes in
    /// two parts, so that the callers' loops can keep those in registers.
    #[inline(never)]
    fn test_doubtful_sample(&mut self, place: usize, key: f32, source: PrimitiveId, grazing_key: f32) {
        self.contenders.test(&mut self.planes, place, key, FragmentSource { source, grazing_key, is_point: false });
    }

    /// The depth test for a run that may have grazing or nearly tied fragments. `keys` is −∞ where nothing is covered.
    #[inline(always)]
    fn test_doubtful_run<L: Lanes>(&mut self, l: L, place: usize, keys: L::F, origin: FragmentSource) {
        let held = self.run(l, place);
        let holders = self.sources(l, place);
        // Some of the fragments may have won already, in `try_run`.
        let has_won = keys.simd_eq(held) & holders.equal(PrimitiveIds::splat(l, origin.source));
        let covered = keys.simd_gt(f32::NEG_INFINITY) & !has_won;
        let fine = self.contenders.resolution.fine::<L>(keys);
        let grazing = keys.abs().simd_lt(origin.grazing_key);
        // A face that is simply there twice has equal keys all over, and is settled a vector at a time.
        let plain_tie = keys.simd_eq(held) & fine & !grazing;
        let in_reach = tie_reach::<L>(keys, origin.grazing_key).simd_ge(held);
        let mut doubtful = covered & !plain_tie & (near_ties::<L>(keys, held) | grazing & in_reach);
        if origin.is_point {
            doubtful &= !(fine & holders.of_instance(origin.source.instance()));
        }
        let wins = (keys.simd_gt(held) | plain_tie & holders.greater_than(origin.source)) & !doubtful;
        self.planes.store_id(l, place, wins, origin.source);
        wins.select(keys, held).store_slice(&mut self.planes.keys[place..][..L::N]);
        for lane in Bits(doubtful.to_bitmask()) {
            self.contenders.test(&mut self.planes, place + lane, keys[lane % L::N], origin);
        }
    }
}

/// The kernel of [`Grids::keep_nearer`].
struct KeepNearer<'a> {
    grids: Grids<'a>,
    runs: &'a [Run],
}

impl Kernel for KeepNearer<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let mut sink = Nearest::<true>(self.grids);
        for run in self.runs.iter().filter(|run| run.lanes != 0) {
            let origin = FragmentSource { source: run.source, grazing_key: run.grazing_key, is_point: false };
            sink.select(run.grid as usize);
            sink.run(l, run.place as usize, l.floats(&run.keys, 0), L::M::from_bitmask(l, run.lanes), origin);
        }
    }
}
