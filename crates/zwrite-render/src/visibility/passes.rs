//! The passes that visibility is made of. Each draws all of a tile's grids at once.

use std::cmp::Ordering;

use fearless_simd::prelude::*;
use zwrite_core::interrupt::{paced, paced_order};
use zwrite_core::simd::{Bits, Kernel, Lanes, dispatch};
use zwrite_raster::{Fragment, Grids, Pass, Rect, Run, TieBreaker, Tile, near_ties};
use zwrite_scene::Finish;

use super::fragment_filter::FragmentFilter;
use super::limits::DepthLimits;
use super::peel::Peel;
use super::stacks::Stacks;
use crate::camera::optics::TileView;
use crate::shading::shader::Shader;
use crate::shading::{ShadeOutput, Shading};
use crate::view::prepared::group;
use crate::view::view_scene::ViewScene;

/// The groups that depth peeling draws.
const PEELED: u8 = group::SOLID_OR_BLENDED | group::CUT_OUT;

/// The passes that can be drawn into one tile's grids.
pub(super) struct Passes<'a> {
    view_scene: &'a ViewScene<'a>,
    tile_view: &'a TileView<'a>,
    /// The offset of each grid.
    offsets: Vec<[f32; 2]>,
    limits: DepthLimits<'a>,
}

impl<'a> Passes<'a> {
    /// The passes for `tiles`, which every method must be given again.
    pub(super) fn new(view_scene: &'a ViewScene, tile_view: &'a TileView, tiles: &[Tile]) -> Self {
        let offsets = tiles.iter().map(|tile| tile.offset).collect();
        Self { view_scene, tile_view, offsets, limits: DepthLimits::new(view_scene, tile_view) }
    }

    /// Rasterises a pass, and hands `take` the fragments that the [`FragmentFilter`] lets through.
    fn filtered_runs(
        &self,
        tiles: &mut [Tile],
        pass: Pass,
        peels: &mut [Peel],
        mut take: impl FnMut(&mut [Run], &mut Grids),
    ) {
        if pass.groups == 0 {
            return;
        }
        let Self { view_scene, tile_view, offsets, limits } = self;
        let may_have_cut_outs = pass.groups & (group::CUT_OUT | group::STATEFUL) != 0;
        let shading = Shading { view_scene, tile_view, outputs: &[ShadeOutput::AlphaTest], illumination: None };
        // From the back, no box can be told to lie beyond the last layer.
        let culled_by = if peels.first().is_some_and(|peel| !peel.is_from_back()) { &offsets[..] } else { &[] };
        let mut filter = FragmentFilter {
            prepared: view_scene.prepared,
            tile_view,
            offsets,
            limits,
            peels,
            alpha_test: may_have_cut_outs.then(|| Shader::new(shading)),
            is_all_cut_out: pass.groups == group::CUT_OUT,
            queued: Vec::new(),
        };
        Tile::with_grids(culled_by, |peeled| {
            filter.peels.iter().zip(&mut *peeled).for_each(|(peel, tile)| peel.write_negated(tile, tile_view.rect));
            tile_view.view.draw_runs(tile_view.index, tiles, peeled, pass, &mut |runs, grids| {
                filter.apply(runs);
                take(runs, grids);
            });
        });
    }

    /// Draws a pass through the fragment filter, keeping the nearest fragment at each sample.
    fn draw_filtered(&self, tiles: &mut [Tile], pass: Pass, peels: &mut [Peel]) {
        self.filtered_runs(tiles, pass, peels, |runs, grids| grids.keep_nearer(runs));
    }

    /// Clears the tiles to their far limits.
    fn clear(&self, tiles: &mut [Tile]) {
        tiles.iter_mut().for_each(|tile| self.limits.clear(tile));
    }

    /// Empties the samples in `part` of the tiles at which nothing was drawn.
    pub(super) fn empty_undrawn(&self, tiles: &mut [Tile], part: Rect) {
        tiles.iter_mut().for_each(|tile| self.limits.empty_undrawn(tile, part));
    }

    /// Applies the tie rule to the samples that have a near tie. Keys are negated if `from_back`.
    fn settle_ties(&self, tiles: &mut [Tile], from_back: bool) {
        let mut tie_breaker = None;
        for tile in tiles.iter_mut().filter(|tile| tile.has_near_ties()) {
            let offset = tile.offset;
            let position = |place| self.tile_view.position_on(offset, place);
            let far_key = |place| if from_back { f32::MIN } else { self.limits.far_key(place) };
            let tie_breaker = tie_breaker.get_or_insert_with(|| self.tile_view.tie_breaker(self.view_scene));
            tie_breaker.settle(tile, position, far_key, from_back);
        }
    }

    /// Clears the tiles, and draws the nearest surface of the `opaque` groups and the cut-outs.
    pub(super) fn draw_nearest(&self, tiles: &mut [Tile], opaque: u8, keep_primitive_ids: bool) {
        let pass = self.view_scene.pass(opaque);
        self.clear(tiles);
        self.tile_view.view.draw_nearest(self.tile_view.index, tiles, pass, keep_primitive_ids);
        // The fast path knows nothing of a lens's near plane or of a clip plane. In the rare tile where that matters, the pass is redrawn.
        if tiles.iter().any(|tile| self.limits.sees_too_near(tile)) {
            self.clear(tiles);
            self.draw_filtered(tiles, pass, &mut []);
        }
        self.draw_filtered(tiles, self.view_scene.pass(group::CUT_OUT), &mut []);
        if keep_primitive_ids {
            self.settle_ties(tiles, false);
        }
    }

    /// Draws the sky, if there is one, wherever it is in front of what the tiles hold.
    pub(super) fn draw_sky(&self, tiles: &mut [Tile]) {
        let Some(nearest) = self.view_scene.nearest_sky else { return };
        // The sky's boxes hold the camera, so occlusion culling never hides them.
        let is_open = |keys: &[f32]| keys.iter().fold(false, |any, &key| any | (key <= nearest));
        if (0..self.tile_view.rect.height).any(|y| tiles.iter().any(|tile| is_open(tile.keys(y)))) {
            let pass = Pass { groups: group::SKY, ..self.view_scene.pass(0) };
            self.tile_view.view.draw_nearest(self.tile_view.index, tiles, pass, true);
            self.settle_ties(tiles, false);
        }
    }

    fn start_peeling(&self, from_back: bool) -> Vec<Peel<'_>> {
        let peel = |_| Peel::new(self.tile_view.tie_breaker(self.view_scene), self.tile_view.rect.height, from_back);
        self.offsets.iter().map(peel).collect()
    }

    /// Draws the surface that has `layers` others in front of it.
    pub(super) fn peel_from_front(&self, tiles: &mut [Tile], layers: u32) {
        let whole = super::whole(self.tile_view);
        let mut peels = self.start_peeling(false);
        self.draw_nearest(tiles, group::SOLID_OR_BLENDED, true);
        self.empty_undrawn(tiles, whole);
        for _ in 0..layers {
            if !record_layers(&mut peels, tiles) {
                break;
            }
            self.clear(tiles);
            self.draw_filtered(tiles, self.view_scene.pass(PEELED), &mut peels);
            self.settle_ties(tiles, false);
            self.empty_undrawn(tiles, whole);
        }
    }

    /// Draws the farthest surface if `layers` is 1, the one in front of that if it is 2, and so on.
    pub(super) fn peel_from_back(&self, tiles: &mut [Tile], layers: u32) {
        // Occlusion culling would misread the negated keys.
        let pass = Pass { hidden_too: true, ..self.view_scene.pass(PEELED) };
        let mut peels = self.start_peeling(true);
        for _ in 0..layers {
            tiles.iter_mut().for_each(|tile| tile.clear(self.tile_view.rect, f32::MIN));
            self.draw_filtered(tiles, pass, &mut peels);
            self.settle_ties(tiles, true);
            if !record_layers(&mut peels, tiles) {
                break;
            }
        }
        self.clear(tiles);
        peels.iter().zip(tiles).for_each(|(peel, tile)| peel.restore_keys(tile));
    }

    /// Draws materials with their own depth state, object by object and triangle by triangle. Every fragment that
    /// passes goes to `shown` with its grid, whether it writes depth or not.
    pub(super) fn draw_in_order(&self, tiles: &mut [Tile], groups: u8, mut shown: Option<&mut Vec<(usize, Fragment)>>) {
        let prepared = self.view_scene.prepared;
        let wants_all = shown.is_some();
        if self.view_scene.groups & groups == 0 || !wants_all && !prepared.stateful_writers {
            return;
        }
        let mut fragments = Vec::new();
        let pass = Pass { hidden_too: true, ..self.view_scene.pass(groups) };
        self.filtered_runs(tiles, pass, &mut [], |runs, _| {
            for run in runs.iter().filter(|run| wants_all || prepared.finish(run.source).writes_depth()) {
                fragments.extend(run.fragments().map(|fragment| (run.grid as usize, fragment)));
            }
        });
        let draw_order = |(_, fragment): &(usize, Fragment)| (fragment.source.instance(), fragment.source.triangle());
        fragments.sort_by(paced_order(|a, b| draw_order(a).cmp(&draw_order(b))));

        let mut tie_breaker = self.tile_view.tie_breaker(self.view_scene);
        for (grid, fragment) in paced(fragments) {
            let finish = prepared.finish(fragment.source);
            if !self.passes_depth_test(&mut tie_breaker, finish, &fragment, &tiles[grid]) {
                continue;
            }
            if finish.writes_depth() {
                tiles[grid].set(fragment);
            }
            if let Some(shown) = &mut shown {
                shown.push((grid, fragment));
            }
        }
    }

    /// Stacks up the fragments of blended materials in `part` of the tile that pass their depth test. None of them
    /// writes depth.
    pub(super) fn stack_blended(&self, tiles: &mut [Tile], part: Rect, stacks: &mut Stacks) {
        let rect = self.tile_view.rect;
        let scissor = Some(Rect { x: rect.x + part.x, y: rect.y + part.y, ..part }).filter(|&part| part != rect);
        let mut tie_breaker = self.tile_view.tie_breaker(self.view_scene);
        self.filtered_runs(tiles, Pass { scissor, ..self.view_scene.pass(group::BLENDED) }, &mut [], |runs, grids| {
            for (index, doubtful) in dispatch(FindDoubtful { runs, grids }) {
                let run = &mut runs[index];
                let tile = grids.tile(run.grid as usize);
                keep_lanes(run, doubtful, |fragment| self.compare(&mut tie_breaker, fragment, tile).is_ge());
            }
            stacks.push(runs);
        });
        let pass = Pass { hidden_too: true, scissor, ..self.view_scene.pass(group::STATEFUL_BLENDED) };
        self.filtered_runs(tiles, pass, &mut [], |runs, grids| {
            for run in &mut *runs {
                let finish = self.view_scene.prepared.finish(run.source);
                let tile = grids.tile(run.grid as usize);
                keep_lanes(run, run.lanes, |fragment| self.passes_depth_test(&mut tie_breaker, finish, fragment, tile));
            }
            stacks.push(runs);
        });
    }

    /// Sorts the stacks from the front to the back.
    pub(super) fn sort(&self, stacks: &mut Stacks) {
        let position = |grid: usize, place| self.tile_view.position_on(self.offsets[grid], place);
        stacks.sort(&mut self.tile_view.tie_breaker(self.view_scene), position);
    }

    /// Compares a fragment with what its sample holds. The nearer is the greater, and coplanar faces are equal.
    fn compare(&self, tie_breaker: &mut TieBreaker, fragment: &Fragment, tile: &Tile) -> Ordering {
        let place = fragment.place as usize;
        let held = tile.key(place);
        let holds_no_triangle = held <= self.limits.far_key(place);
        if holds_no_triangle {
            return fragment.key.total_cmp(&held);
        }
        let position = self.tile_view.position_on(tile.offset, place);
        tie_breaker.compare(position, (fragment.key, fragment.source), (held, tile.source(place)))
    }

    /// Applies a material's own depth test. Keys grow towards the eye, so the material's comparison is reversed.
    fn passes_depth_test(
        &self,
        tie_breaker: &mut TieBreaker,
        finish: &Finish,
        fragment: &Fragment,
        tile: &Tile,
    ) -> bool {
        !finish.depth_test
            || finish.compare.reversed().passes(self.compare(tie_breaker, fragment, tile), Ordering::Equal)
    }
}

/// Records what each tile sees as its grid's last layer, and says whether any sees anything.
fn record_layers(peels: &mut [Peel], tiles: &[Tile]) -> bool {
    peels.iter_mut().zip(tiles).fold(false, |any, (peel, tile)| any | peel.record_layer(tile))
}

/// Clears each of the `tested` lanes of a run whose fragment does not pass.
fn keep_lanes(run: &mut Run, tested: u64, mut passes: impl FnMut(&Fragment) -> bool) {
    for lane in Bits(tested) {
        let fragment = Fragment { place: run.place + lane as u32, key: run.keys[lane], source: run.source };
        run.lanes &= !(u64::from(!passes(&fragment)) << lane);
    }
}

/// The kernel that finds the fragments which are not surely in front of what their samples hold. It gives the index of
/// each run that has any, with a bit for each.
struct FindDoubtful<'a, 'b> {
    runs: &'a [Run],
    grids: &'a mut Grids<'b>,
}

impl Kernel for FindDoubtful<'_, '_> {
    type Output = Vec<(usize, u64)>;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> Self::Output {
        let mut found = Vec::new();
        for (index, run) in self.runs.iter().enumerate() {
            let keys = l.floats(&run.keys, 0);
            let held = self.grids.tile(run.grid as usize).run(l, run.place as usize);
            let doubtful = run.lanes & (keys.simd_le(held) | near_ties::<L>(keys, held)).to_bitmask();
            if doubtful != 0 {
                found.push((index, doubtful));
            }
        }
        found
    }
}
