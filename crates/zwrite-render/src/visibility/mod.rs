//! Which triangle each sample of a tile sees.
//!
//! Solid materials go first, then cut-outs, then those with a depth state of their own in the order added, and for
//! colour the blended ones last.

mod fragment_filter;
mod limits;
mod peel;

use std::cmp::Ordering;

use fragment_filter::FragmentFilter;
use limits::Limits;
use peel::Peel;
use zwrite_core::interrupt::{paced, paced_order};
use zwrite_core::simd::dispatch;
use zwrite_raster::{Fragment, Pass, Run, TieBreaker, Tile, is_near_tie};
use zwrite_scene::Finish;

use crate::camera::optics::TileView;
use crate::view::prepared::group;
use crate::view::view_scene::ViewScene;

/// What a tile is drawn for.
pub(crate) enum Purpose<'a> {
    /// Blended surfaces count as solid. Sources are kept if `sources`.
    Geometry { sources: bool },
    /// The fragments of blended surfaces that pass their depth test go here, in no set order.
    Color { blended: &'a mut Vec<Fragment> },
}

/// Clears `tile` and draws it.
pub(crate) fn draw(view_scene: &ViewScene, tile_view: &TileView, tile: &mut Tile, purpose: Purpose) {
    let drawing = Drawing { view_scene, tile_view, limits: Limits::new(view_scene, tile_view) };
    match purpose {
        // A deeper layer is one surface, whatever its material.
        _ if view_scene.options.layer != 0 => drawing.peel(tile, view_scene.options.layer),
        Purpose::Geometry { sources } => {
            let simple = view_scene.groups & !(group::SOLID | group::BLENDED) == 0;
            drawing.nearest(tile, group::SOLID | group::BLENDED, sources || !simple);
            drawing.in_order(tile, group::STATEFUL | group::STATEFUL_BLENDED, None);
        }
        Purpose::Color { blended } => {
            let mut shown = Vec::new();
            drawing.nearest(tile, group::SOLID, true);
            drawing.in_order(tile, group::STATEFUL, Some(&mut shown));
            drawing.blended(tile, blended);
            shown.into_iter().for_each(|fragment| tile.set(fragment));
        }
    }
    drawing.limits.finish(tile);
}

struct Drawing<'a> {
    view_scene: &'a ViewScene<'a>,
    tile_view: &'a TileView<'a>,
    limits: Limits<'a>,
}

impl Drawing<'_> {
    /// Hands `take` the fragments of a pass that the sieve lets through.
    fn runs(&self, tile: &mut Tile, pass: Pass, mut peel: Option<&mut Peel>, mut take: impl FnMut(&[Run], &mut Tile)) {
        let Self { view_scene, tile_view, limits } = self;
        let holes = pass.groups & (group::CUT_OUT | group::STATEFUL) != 0;
        if pass.groups != 0 {
            tile_view.view.draw_runs(tile_view.index, tile, pass, &mut |runs, tile| {
                dispatch(FragmentFilter { view_scene, tile_view, limits, peel: peel.as_deref_mut(), holes, runs });
                take(runs, tile);
            });
        }
    }

    fn keep_nearest(&self, tile: &mut Tile, pass: Pass, peel: Option<&mut Peel>) {
        self.runs(tile, pass, peel, |runs, tile| tile.keep_nearer(runs));
    }

    /// Applies the tie rule to the samples that have a near tie.
    fn settle_ties(&self, tile: &mut Tile, from_back: bool) {
        if tile.has_near_ties() {
            let floor = |place| if from_back { f32::MIN } else { self.limits.floor(place) };
            self.tile_view.tie_breaker(self.view_scene).settle(
                tile,
                |place| self.tile_view.position(place),
                floor,
                from_back,
            );
        }
    }

    /// Clears the tile, and draws the `solid` groups and the cut-outs.
    fn nearest(&self, tile: &mut Tile, solid: u8, sources: bool) {
        self.limits.clear(tile);
        self.tile_view.view.draw_nearest(self.tile_view.index, tile, self.view_scene.pass(solid), sources);
        if self.limits.is_passed_by(tile) {
            self.limits.clear(tile);
            self.keep_nearest(tile, self.view_scene.pass(solid), None);
        }
        self.keep_nearest(tile, self.view_scene.pass(group::CUT_OUT), None);
        self.settle_ties(tile, false);
    }

    /// Draws one of the deeper layers, by peeling off those before it.
    fn peel(&self, tile: &mut Tile, layer: i32) {
        let from_back = layer < 0;
        let solid = group::SOLID | group::BLENDED;
        let pass = Pass { hidden_too: from_back, ..self.view_scene.pass(solid | group::CUT_OUT) };
        let mut peel = Peel::new(self.tile_view.tie_breaker(self.view_scene), self.tile_view.rect.height, from_back);
        if !from_back {
            self.nearest(tile, solid, true);
            self.limits.finish(tile);
            peel.take(tile);
        }
        for _ in 0..layer.unsigned_abs() {
            if from_back {
                tile.clear(self.tile_view.rect, f32::MIN)
            } else {
                self.limits.clear(tile)
            }
            self.keep_nearest(tile, pass, Some(&mut peel));
            self.settle_ties(tile, from_back);
            if !from_back {
                self.limits.finish(tile);
            }
            if !peel.take(tile) {
                break;
            }
        }
        if from_back {
            self.limits.clear(tile);
            peel.restore_keys(tile);
        }
    }

    /// Draws materials with their own depth state, object by object and triangle by triangle. Every fragment that
    /// passes goes to `shown`, whether it writes depth or not.
    fn in_order(&self, tile: &mut Tile, groups: u8, mut shown: Option<&mut Vec<Fragment>>) {
        let (view_scene, all, mut fragments) = (self.view_scene, shown.is_some(), Vec::new());
        if !all && !view_scene.prepared.stateful_writers {
            return;
        }
        self.runs(tile, Pass { hidden_too: true, ..view_scene.pass(groups) }, None, |runs, _| {
            let wanted = runs.iter().filter(|run| all || view_scene.prepared.finish(run.source).writes_depth());
            fragments.extend(wanted.flat_map(Run::fragments));
        });
        let turn = |fragment: &Fragment| (fragment.source.instance(), fragment.source.triangle());
        fragments.sort_by(paced_order(|a, b| turn(a).cmp(&turn(b))));
        let mut tie_breaker = self.tile_view.tie_breaker(view_scene);
        for fragment in paced(fragments) {
            let finish = view_scene.prepared.finish(fragment.source);
            if self.passes(&mut tie_breaker, finish, &fragment, tile) {
                if finish.writes_depth() {
                    tile.set(fragment);
                }
                shown.iter_mut().for_each(|shown| shown.push(fragment));
            }
        }
    }

    fn blended(&self, tile: &mut Tile, blended: &mut Vec<Fragment>) {
        if self.view_scene.groups & (group::BLENDED | group::STATEFUL_BLENDED) == 0 {
            return;
        }
        let mut tie_breaker = self.tile_view.tie_breaker(self.view_scene);
        self.runs(tile, self.view_scene.pass(group::BLENDED), None, |runs, tile| {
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
        self.runs(tile, pass, None, |runs, tile| {
            for run in runs {
                let finish = self.view_scene.prepared.finish(run.source);
                blended
                    .extend(run.fragments().filter(|fragment| self.passes(&mut tie_breaker, finish, fragment, tile)));
            }
        });
    }

    /// How a fragment stands to what its sample holds. The nearer is the greater, and coplanar faces are equal.
    fn compare(&self, tie_breaker: &mut TieBreaker, fragment: &Fragment, tile: &Tile) -> Ordering {
        let place = fragment.place as usize;
        let held = tile.key(place);
        if held <= self.limits.floor(place) {
            return fragment.key.total_cmp(&held);
        }
        tie_breaker.compare(self.tile_view.position(place), (fragment.key, fragment.source), (held, tile.source(place)))
    }

    /// A material's own depth test. Keys grow towards the eye, so its comparison is reversed.
    fn passes(&self, tie_breaker: &mut TieBreaker, finish: &Finish, fragment: &Fragment, tile: &Tile) -> bool {
        !finish.depth_test
            || finish.compare.reversed().passes(self.compare(tie_breaker, fragment, tile), Ordering::Equal)
    }
}
