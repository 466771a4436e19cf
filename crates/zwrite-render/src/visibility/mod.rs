//! The visibility pass: fills a tile with the depth key and the primitive ID that each sample sees.
//!
//! Opaque materials are drawn first, then alpha-tested cut-outs, then materials with a depth state of their own in the
//! order added, and for colour the blended ones last. Depth keys grow towards the eye, as in reversed Z.

mod fragment_filter;
mod limits;
mod peel;

use std::cmp::Ordering;

use fragment_filter::FragmentFilter;
use limits::DepthLimits;
use peel::Peel;
use zwrite_core::interrupt::{paced, paced_order};
use zwrite_core::simd::dispatch;
use zwrite_raster::{Fragment, Pass, Run, TieBreaker, Tile, is_near_tie};
use zwrite_scene::Finish;

use crate::camera::optics::TileView;
use crate::view::prepared::group;
use crate::view::view_scene::ViewScene;

/// The groups that the geometry outputs and depth peeling treat as opaque.
const SOLID_OR_BLENDED: u8 = group::SOLID | group::BLENDED;

/// What a tile is drawn for.
pub(crate) enum Purpose<'a> {
    /// For the G-buffer, in which blended surfaces count as opaque. Primitive IDs are kept if `sources`.
    Geometry { sources: bool },
    /// For colour. The fragments of blended surfaces that pass their depth test go to `blended`, in no set order.
    Color { blended: &'a mut Vec<Fragment> },
}

/// Clears `tile` and draws it.
pub(crate) fn draw(view_scene: &ViewScene, tile_view: &TileView, tile: &mut Tile, purpose: Purpose) {
    let passes = Passes { view_scene, tile_view, limits: DepthLimits::new(view_scene, tile_view) };
    let layer = view_scene.options.layer;
    match purpose {
        // A deeper layer is one surface, whatever its material.
        _ if layer > 0 => passes.peel_from_front(tile, layer.unsigned_abs()),
        _ if layer < 0 => passes.peel_from_back(tile, layer.unsigned_abs()),
        Purpose::Geometry { sources } => {
            // The later passes need primitive IDs to settle their ties.
            let has_later_passes = view_scene.groups & !SOLID_OR_BLENDED != 0;
            passes.draw_nearest(tile, SOLID_OR_BLENDED, sources || has_later_passes);
            passes.draw_in_order(tile, group::STATEFUL | group::STATEFUL_BLENDED, None);
        }
        Purpose::Color { blended } => {
            let mut shown = Vec::new();
            passes.draw_nearest(tile, group::SOLID, true);
            passes.draw_in_order(tile, group::STATEFUL, Some(&mut shown));
            passes.collect_blended(tile, blended);
            // A fragment that writes no depth still shows, so it goes in once every depth test has been made.
            for fragment in shown {
                tile.set(fragment);
            }
        }
    }
    passes.limits.empty_undrawn(tile);
}

/// The passes that can be drawn into one tile.
struct Passes<'a> {
    view_scene: &'a ViewScene<'a>,
    tile_view: &'a TileView<'a>,
    limits: DepthLimits<'a>,
}

impl Passes<'_> {
    /// Rasterises a pass, and hands `take` the fragments that the [`FragmentFilter`] lets through.
    fn filtered_runs(
        &self,
        tile: &mut Tile,
        pass: Pass,
        mut peel: Option<&mut Peel>,
        mut take: impl FnMut(&[Run], &mut Tile),
    ) {
        if pass.groups == 0 {
            return;
        }
        let Self { view_scene, tile_view, limits } = self;
        let may_have_cut_outs = pass.groups & (group::CUT_OUT | group::STATEFUL) != 0;
        tile_view.view.draw_runs(tile_view.index, tile, pass, &mut |runs, tile| {
            let peel = peel.as_deref_mut();
            dispatch(FragmentFilter { view_scene, tile_view, limits, peel, may_have_cut_outs, runs });
            take(runs, tile);
        });
    }

    /// Draws a pass through the fragment filter, keeping the nearest fragment at each sample.
    fn draw_filtered(&self, tile: &mut Tile, pass: Pass, peel: Option<&mut Peel>) {
        self.filtered_runs(tile, pass, peel, |runs, tile| tile.keep_nearer(runs));
    }

    /// Applies the tie rule to the samples that have a near tie. Keys are negated if `from_back`.
    fn settle_ties(&self, tile: &mut Tile, from_back: bool) {
        if tile.has_near_ties() {
            let position = |place| self.tile_view.position(place);
            let far_key = |place| if from_back { f32::MIN } else { self.limits.far_key(place) };
            self.tile_view.tie_breaker(self.view_scene).settle(tile, position, far_key, from_back);
        }
    }

    /// Clears the tile, and draws the nearest surface of the `opaque` groups and the cut-outs.
    fn draw_nearest(&self, tile: &mut Tile, opaque: u8, keep_primitive_ids: bool) {
        let pass = self.view_scene.pass(opaque);
        self.limits.clear(tile);
        self.tile_view.view.draw_nearest(self.tile_view.index, tile, pass, keep_primitive_ids);
        // The fast path knows nothing of a lens's near plane. In the rare tile where that matters, the pass is redrawn.
        if self.limits.sees_too_near(tile) {
            self.limits.clear(tile);
            self.draw_filtered(tile, pass, None);
        }
        self.draw_filtered(tile, self.view_scene.pass(group::CUT_OUT), None);
        self.settle_ties(tile, false);
    }

    fn start_peeling(&self, from_back: bool) -> Peel<'_> {
        Peel::new(self.tile_view.tie_breaker(self.view_scene), self.tile_view.rect.height, from_back)
    }

    /// Draws the surface that has `layers` others in front of it.
    fn peel_from_front(&self, tile: &mut Tile, layers: u32) {
        let pass = self.view_scene.pass(SOLID_OR_BLENDED | group::CUT_OUT);
        let mut peel = self.start_peeling(false);
        self.draw_nearest(tile, SOLID_OR_BLENDED, true);
        self.limits.empty_undrawn(tile);
        peel.record_layer(tile);
        for _ in 0..layers {
            self.limits.clear(tile);
            self.draw_filtered(tile, pass, Some(&mut peel));
            self.settle_ties(tile, false);
            self.limits.empty_undrawn(tile);
            if !peel.record_layer(tile) {
                break;
            }
        }
    }

    /// Draws the farthest surface if `layers` is 1, the one in front of that if it is 2, and so on.
    fn peel_from_back(&self, tile: &mut Tile, layers: u32) {
        // Occlusion culling would misread the negated keys.
        let pass = Pass { hidden_too: true, ..self.view_scene.pass(SOLID_OR_BLENDED | group::CUT_OUT) };
        let mut peel = self.start_peeling(true);
        for _ in 0..layers {
            tile.clear(self.tile_view.rect, f32::MIN);
            self.draw_filtered(tile, pass, Some(&mut peel));
            self.settle_ties(tile, true);
            if !peel.record_layer(tile) {
                break;
            }
        }
        self.limits.clear(tile);
        peel.restore_keys(tile);
    }

    /// Draws materials with their own depth state, object by object and triangle by triangle. Every fragment that
    /// passes goes to `shown`, whether it writes depth or not.
    fn draw_in_order(&self, tile: &mut Tile, groups: u8, mut shown: Option<&mut Vec<Fragment>>) {
        let prepared = self.view_scene.prepared;
        let wants_all = shown.is_some();
        if !wants_all && !prepared.stateful_writers {
            return;
        }
        let mut fragments = Vec::new();
        let pass = Pass { hidden_too: true, ..self.view_scene.pass(groups) };
        self.filtered_runs(tile, pass, None, |runs, _| {
            let wanted = runs.iter().filter(|run| wants_all || prepared.finish(run.source).writes_depth());
            fragments.extend(wanted.flat_map(Run::fragments));
        });
        let draw_order = |fragment: &Fragment| (fragment.source.instance(), fragment.source.triangle());
        fragments.sort_by(paced_order(|a, b| draw_order(a).cmp(&draw_order(b))));

        let mut tie_breaker = self.tile_view.tie_breaker(self.view_scene);
        for fragment in paced(fragments) {
            let finish = prepared.finish(fragment.source);
            if !self.passes_depth_test(&mut tie_breaker, finish, &fragment, tile) {
                continue;
            }
            if finish.writes_depth() {
                tile.set(fragment);
            }
            if let Some(shown) = &mut shown {
                shown.push(fragment);
            }
        }
    }

    /// Adds to `blended` the fragments of blended materials that pass their depth test. None of them writes depth.
    fn collect_blended(&self, tile: &mut Tile, blended: &mut Vec<Fragment>) {
        if self.view_scene.groups & (group::BLENDED | group::STATEFUL_BLENDED) == 0 {
            return;
        }
        let mut tie_breaker = self.tile_view.tie_breaker(self.view_scene);
        self.filtered_runs(tile, self.view_scene.pass(group::BLENDED), None, |runs, tile| {
            for run in runs {
                for fragment in run.fragments() {
                    let held = tile.key(fragment.place as usize);
                    let is_surely_nearer = fragment.key > held && !is_near_tie(fragment.key, held);
                    if is_surely_nearer || self.compare(&mut tie_breaker, &fragment, tile).is_ge() {
                        blended.push(fragment);
                    }
                }
            }
        });
        let pass = Pass { hidden_too: true, ..self.view_scene.pass(group::STATEFUL_BLENDED) };
        self.filtered_runs(tile, pass, None, |runs, tile| {
            for run in runs {
                let finish = self.view_scene.prepared.finish(run.source);
                let passes = |fragment: &Fragment| self.passes_depth_test(&mut tie_breaker, finish, fragment, tile);
                blended.extend(run.fragments().filter(passes));
            }
        });
    }

    /// Compares a fragment with what its sample holds. The nearer is the greater, and coplanar faces are equal.
    fn compare(&self, tie_breaker: &mut TieBreaker, fragment: &Fragment, tile: &Tile) -> Ordering {
        let place = fragment.place as usize;
        let held = tile.key(place);
        let holds_no_triangle = held <= self.limits.far_key(place);
        if holds_no_triangle {
            return fragment.key.total_cmp(&held);
        }
        tie_breaker.compare(self.tile_view.position(place), (fragment.key, fragment.source), (held, tile.source(place)))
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

#[cfg(test)]
mod tests;
