//! Which triangle each sample of a tile sees.
//!
//! Solid materials go first, then cut-outs, then those with a depth state of their own in the order added, and for
//! colour the blended ones last.

use std::cmp::Ordering;

use zwrite_raster::interrupt::{paced, paced_order};
use zwrite_raster::{Fragment, Judge, Pass, Run, Tile, dispatch, is_near_tie};
use zwrite_scene::Finish;

use crate::limits::Limits;
use crate::optics::Sight;
use crate::peel::Peel;
use crate::prepared::group;
use crate::sieve::Sieve;
use crate::stage::Stage;

/// What a tile is drawn for.
pub(crate) enum Purpose<'a> {
    /// Blended surfaces count as solid. Sources are kept if `sources`.
    Geometry { sources: bool },
    /// The fragments of blended surfaces that pass their depth test go here, in no set order.
    Color { blended: &'a mut Vec<Fragment> },
}

/// Clears `tile` and draws it.
pub(crate) fn draw(stage: &Stage, sight: &Sight, tile: &mut Tile, purpose: Purpose) {
    let drawing = Drawing { stage, sight, limits: Limits::new(stage, sight) };
    match purpose {
        // A deeper layer is one surface, whatever its material.
        _ if stage.options.layer != 0 => drawing.peel(tile, stage.options.layer),
        Purpose::Geometry { sources } => {
            let simple = stage.groups & !(group::SOLID | group::BLENDED) == 0;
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
    stage: &'a Stage<'a>,
    sight: &'a Sight<'a>,
    limits: Limits<'a>,
}

impl Drawing<'_> {
    /// Hands `take` the fragments of a pass that the sieve lets through.
    fn runs(&self, tile: &mut Tile, pass: Pass, mut peel: Option<&mut Peel>, mut take: impl FnMut(&[Run], &mut Tile)) {
        let Self { stage, sight, limits } = self;
        let holes = pass.groups & (group::CUT_OUT | group::STATEFUL) != 0;
        if pass.groups != 0 {
            sight.view.draw_runs(sight.index, tile, pass, &mut |runs, tile| {
                dispatch(Sieve { stage, sight, limits, peel: peel.as_deref_mut(), holes, runs });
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
            self.sight.judge(self.stage).settle(tile, |place| self.sight.position(place), floor, from_back);
        }
    }

    /// Clears the tile, and draws the `solid` groups and the cut-outs.
    fn nearest(&self, tile: &mut Tile, solid: u8, sources: bool) {
        self.limits.clear(tile);
        self.sight.view.draw_nearest(self.sight.index, tile, self.stage.pass(solid), sources);
        if self.limits.is_passed_by(tile) {
            self.limits.clear(tile);
            self.keep_nearest(tile, self.stage.pass(solid), None);
        }
        self.keep_nearest(tile, self.stage.pass(group::CUT_OUT), None);
        self.settle_ties(tile, false);
    }

    /// Draws one of the deeper layers, by peeling off those before it.
    fn peel(&self, tile: &mut Tile, layer: i32) {
        let from_back = layer < 0;
        let solid = group::SOLID | group::BLENDED;
        let pass = Pass { hidden_too: from_back, ..self.stage.pass(solid | group::CUT_OUT) };
        let mut peel = Peel::new(self.sight.judge(self.stage), self.sight.rect.height, from_back);
        if !from_back {
            self.nearest(tile, solid, true);
            self.limits.finish(tile);
            peel.take(tile);
        }
        for _ in 0..layer.unsigned_abs() {
            if from_back {
                tile.clear(self.sight.rect, f32::MIN)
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
        let (stage, all, mut fragments) = (self.stage, shown.is_some(), Vec::new());
        if !all && !stage.prepared.stateful_writers {
            return;
        }
        self.runs(tile, Pass { hidden_too: true, ..stage.pass(groups) }, None, |runs, _| {
            let wanted = runs.iter().filter(|run| all || stage.prepared.finish(run.source).writes_depth());
            fragments.extend(wanted.flat_map(Run::fragments));
        });
        let turn = |fragment: &Fragment| (fragment.source.instance(), fragment.source.triangle());
        fragments.sort_by(paced_order(|a, b| turn(a).cmp(&turn(b))));
        let mut judge = self.sight.judge(stage);
        for fragment in paced(fragments) {
            let finish = stage.prepared.finish(fragment.source);
            if self.passes(&mut judge, finish, &fragment, tile) {
                if finish.writes_depth() {
                    tile.set(fragment);
                }
                shown.iter_mut().for_each(|shown| shown.push(fragment));
            }
        }
    }

    fn blended(&self, tile: &mut Tile, blended: &mut Vec<Fragment>) {
        if self.stage.groups & (group::BLENDED | group::STATEFUL_BLENDED) == 0 {
            return;
        }
        let mut judge = self.sight.judge(self.stage);
        self.runs(tile, self.stage.pass(group::BLENDED), None, |runs, tile| {
            for run in runs {
                for fragment in run.fragments() {
                    let held = tile.key(fragment.place as usize);
                    let is_surely_nearer = fragment.key > held && !is_near_tie(fragment.key, held);
                    if is_surely_nearer || self.compare(&mut judge, &fragment, tile).is_ge() {
                        blended.push(fragment);
                    }
                }
            }
        });
        let pass = Pass { hidden_too: true, ..self.stage.pass(group::STATEFUL_BLENDED) };
        self.runs(tile, pass, None, |runs, tile| {
            for run in runs {
                let finish = self.stage.prepared.finish(run.source);
                blended.extend(run.fragments().filter(|fragment| self.passes(&mut judge, finish, fragment, tile)));
            }
        });
    }

    /// How a fragment stands to what its sample holds. The nearer is the greater, and coplanar faces are equal.
    fn compare(&self, judge: &mut Judge, fragment: &Fragment, tile: &Tile) -> Ordering {
        let place = fragment.place as usize;
        let held = tile.key(place);
        if held <= self.limits.floor(place) {
            return fragment.key.total_cmp(&held);
        }
        judge.compare(self.sight.position(place), (fragment.key, fragment.source), (held, tile.source(place)))
    }

    /// A material's own depth test. Keys grow towards the eye, so its comparison is reversed.
    fn passes(&self, judge: &mut Judge, finish: &Finish, fragment: &Fragment, tile: &Tile) -> bool {
        !finish.depth_test || finish.compare.reversed().passes(self.compare(judge, fragment, tile), Ordering::Equal)
    }
}
