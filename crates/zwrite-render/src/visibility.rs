//! Which triangle each sample of a tile sees.
//!
//! Solid materials go first, then cut-outs, then those with a depth state of their own in the order added, and for
//! colour the blended ones last.

use zwrite_raster::{Fragment, Pass, Run, STRIDE, Tile, dispatch};
use zwrite_scene::Finish;

use crate::limits::Limits;
use crate::optics::Sight;
use crate::prepared::group;
use crate::sieve::{Peel, Sieve};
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
    fn runs(&self, tile: &mut Tile, pass: Pass, peel: Option<Peel>, mut take: impl FnMut(&[Run], &mut Tile)) {
        let Self { stage, sight, limits } = self;
        let holes = pass.groups & (group::CUT_OUT | group::STATEFUL) != 0;
        if pass.groups != 0 {
            sight.view.draw_runs(sight.index, tile, pass, &mut |runs, tile| {
                dispatch(Sieve { stage, sight, limits, peel, holes, runs });
                take(runs, tile);
            });
        }
    }

    fn keep_nearest(&self, tile: &mut Tile, pass: Pass, peel: Option<Peel>) {
        self.runs(tile, pass, peel, |runs, tile| tile.keep_nearer(runs));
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
    }

    /// Depth peeling: each pass keeps the nearest surface that lies strictly behind the last pass's. From the back,
    /// keys are negated until the end.
    fn peel(&self, tile: &mut Tile, layer: i32) {
        let (rect, from_back, solid) = (self.sight.rect, layer < 0, group::SOLID | group::BLENDED);
        let pass = Pass { hidden_too: from_back, ..self.stage.pass(solid | group::CUT_OUT) };
        let mut before = vec![f32::INFINITY; rect.height * STRIDE];
        if !from_back {
            self.nearest(tile, solid, self.stage.groups & group::CUT_OUT != 0);
            self.limits.finish(tile);
            copy_keys(tile, &mut before);
        }
        for _ in 0..layer.unsigned_abs() {
            if from_back {
                tile.clear(rect, f32::MIN)
            } else {
                self.limits.clear(tile)
            }
            self.keep_nearest(tile, pass, Some(Peel { before: &before, from_back }));
            if !from_back {
                self.limits.finish(tile);
            }
            if !copy_keys(tile, &mut before) {
                break;
            }
        }
        if from_back {
            self.limits.clear(tile);
            for (y, found) in before.chunks(STRIDE).enumerate() {
                let keys = tile.keys_mut(y).iter_mut().zip(found);
                keys.for_each(|(key, &found)| *key = if found > f32::MIN { -found } else { *key });
            }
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
        fragments.sort_by_key(|fragment| (fragment.source.instance(), fragment.source.triangle()));
        for fragment in fragments {
            let finish = stage.prepared.finish(fragment.source);
            if passes(finish, &fragment, tile) {
                if finish.writes_depth() {
                    tile.set(fragment);
                }
                shown.iter_mut().for_each(|shown| shown.push(fragment));
            }
        }
    }

    fn blended(&self, tile: &mut Tile, blended: &mut Vec<Fragment>) {
        self.runs(tile, self.stage.pass(group::BLENDED), None, |runs, _| {
            runs.iter().for_each(|run| blended.extend(run.fragments()));
        });
        let pass = Pass { hidden_too: true, ..self.stage.pass(group::STATEFUL_BLENDED) };
        self.runs(tile, pass, None, |runs, tile| {
            for run in runs {
                let finish = self.stage.prepared.finish(run.source);
                blended.extend(run.fragments().filter(|fragment| passes(finish, fragment, tile)));
            }
        });
    }
}

/// Copies a tile's keys by place, with −∞ where nothing is seen, and says whether anything is.
fn copy_keys(tile: &Tile, copies: &mut [f32]) -> bool {
    let (empty, mut any) = (tile.empty_key(), false);
    for (y, copies) in copies.chunks_mut(STRIDE).enumerate() {
        for (copy, &key) in copies.iter_mut().zip(tile.keys(y)) {
            *copy = if key > empty { key } else { f32::NEG_INFINITY };
            any |= key > empty;
        }
    }
    any
}

/// A material's own depth test. Keys grow towards the eye, so its comparison is reversed.
fn passes(finish: &Finish, fragment: &Fragment, tile: &Tile) -> bool {
    !finish.depth_test || finish.compare.reversed().passes(fragment.key, tile.key(fragment.place as usize))
}
