//! Which triangle each sample of a tile sees.
//!
//! Solid materials go first, then cut-outs, then those with a depth state of their own in the order added, and for
//! colour the blended ones last.

use zwrite_raster::{Fragment, Pass, STRIDE, Tile};
use zwrite_scene::{AlphaMode, Finish};

use crate::limits::Limits;
use crate::optics::Sight;
use crate::prepared::group;
use crate::shade::Shader;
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
    let limits = Limits::new(stage, sight);
    let mut drawing = Drawing { stage, sight, limits: &limits, shader: Shader::new(stage, sight, None) };
    let (layer, simple) = (stage.options.layer, stage.groups & !(group::SOLID | group::BLENDED) == 0);
    // A deeper layer is one surface, whatever its material.
    let (solid, sources) = match purpose {
        Purpose::Geometry { sources } => (group::SOLID | group::BLENDED, sources || !simple),
        Purpose::Color { .. } => (if layer == 0 { group::SOLID } else { group::SOLID | group::BLENDED }, true),
    };
    limits.clear(tile);
    if layer == 0 {
        sight.view.draw_nearest(sight.index, tile, stage.pass(solid), sources);
        if limits.is_passed_by(tile) {
            limits.clear(tile);
            drawing.keep_nearest(tile, stage.pass(solid), |fragment| Some(fragment.key));
        }
        drawing.keep_nearest(tile, stage.pass(group::CUT_OUT), |fragment| Some(fragment.key));
        match purpose {
            Purpose::Geometry { .. } => drawing.in_order(tile, group::STATEFUL | group::STATEFUL_BLENDED, None),
            Purpose::Color { blended } => {
                let mut shown = Vec::new();
                drawing.in_order(tile, group::STATEFUL, Some(&mut shown));
                drawing.blended(tile, blended);
                shown.into_iter().for_each(|fragment| tile.set(fragment));
            }
        }
    } else {
        drawing.peel(tile, stage.pass(solid | group::CUT_OUT), layer);
    }
    limits.finish(tile);
}

struct Drawing<'a> {
    stage: &'a Stage<'a>,
    sight: &'a Sight<'a>,
    limits: &'a Limits<'a>,
    shader: Shader<'a>,
}

fn finish<'a>(stage: &'a Stage, fragment: &Fragment) -> &'a Finish {
    let surface = stage.prepared.look(fragment.source.instance()).shape.surface();
    surface.materials[surface.material_of(fragment.source.triangle())].finish()
}

impl Drawing<'_> {
    /// Hands `take` the fragments of a pass that are within the limits, that `wanted` is true of and that are no holes.
    fn fragments(
        &mut self,
        tile: &mut Tile,
        pass: Pass,
        wanted: impl Fn(&Fragment) -> bool,
        mut take: impl FnMut(&[Fragment], &mut Tile),
    ) {
        if pass.groups == 0 {
            return;
        }
        let (stage, limits) = (self.stage, self.limits);
        let mut holed = Vec::new();
        self.sight.view.draw_fragments(self.sight.index, tile, pass, |fragments, tile| {
            fragments.retain(|fragment| limits.allow(fragment) && wanted(fragment));
            if pass.groups == group::CUT_OUT {
                self.shader.drop_holes(fragments);
            } else if pass.groups & (group::CUT_OUT | group::STATEFUL) != 0 {
                holed
                    .extend(fragments.extract_if(.., |fragment| finish(stage, fragment).alpha_mode == AlphaMode::Mask));
                self.shader.drop_holes(&mut holed);
                fragments.append(&mut holed);
            }
            take(fragments, tile);
        });
    }

    /// Keeps the fragment to which `rank` gives the greatest key.
    fn keep_nearest(&mut self, tile: &mut Tile, pass: Pass, rank: impl Fn(&Fragment) -> Option<f32>) {
        self.fragments(
            tile,
            pass,
            |fragment| rank(fragment).is_some(),
            |fragments, tile| {
                fragments.iter().for_each(|fragment| {
                    tile.keep_nearer(Fragment { key: rank(fragment).unwrap_or(f32::MIN), ..*fragment })
                });
            },
        );
    }

    /// Depth peeling: each pass keeps the nearest surface that lies strictly behind the last pass's. From the back, keys
    /// are negated until the end.
    fn peel(&mut self, tile: &mut Tile, pass: Pass, layer: i32) {
        let (rect, from_back) = (self.sight.rect, layer < 0);
        let mut before = vec![f32::INFINITY; rect.height * STRIDE];
        let places = || (0..rect.height).flat_map(|y| y * STRIDE..y * STRIDE + rect.width);
        let mut found = Vec::new();
        for _ in 0..if from_back { layer.unsigned_abs() } else { layer as u32 + 1 } {
            if from_back {
                tile.clear(rect, f32::MIN)
            } else {
                self.limits.clear(tile)
            }
            let rank = |fragment: &Fragment| {
                Some(if from_back { -fragment.key } else { fragment.key })
                    .filter(|&key| key < before[fragment.place as usize])
            };
            self.keep_nearest(tile, Pass { hidden_too: from_back, ..pass }, rank);
            found.clear();
            found.extend(
                places()
                    .filter_map(|place| tile.fragment(place))
                    .filter(|fragment| from_back || self.limits.allow(fragment)),
            );
            if found.is_empty() {
                break;
            }
            before.fill(f32::NEG_INFINITY);
            found.iter().for_each(|fragment| before[fragment.place as usize] = fragment.key);
        }
        if from_back {
            self.limits.clear(tile);
            found.into_iter().for_each(|fragment| tile.set(Fragment { key: -fragment.key, ..fragment }));
        }
    }

    /// Draws materials with their own depth state, object by object and triangle by triangle. Every fragment that passes
    /// goes to `shown`, whether it writes depth or not.
    fn in_order(&mut self, tile: &mut Tile, groups: u8, mut shown: Option<&mut Vec<Fragment>>) {
        let (stage, all, mut fragments) = (self.stage, shown.is_some(), Vec::new());
        let writes = |fragment: &Fragment| {
            Some(finish(stage, fragment)).is_some_and(|finish| finish.depth_test && finish.depth_write)
        };
        if !all && !stage.prepared.stateful_writers {
            return;
        }
        let pass = Pass { hidden_too: true, ..stage.pass(groups) };
        self.fragments(tile, pass, |fragment| all || writes(fragment), |some, _| fragments.extend_from_slice(some));
        fragments.sort_by_key(|fragment| (fragment.source.instance(), fragment.source.triangle()));
        for fragment in fragments {
            if passes(finish(stage, &fragment), &fragment, tile) {
                if writes(&fragment) {
                    tile.set(fragment);
                }
                shown.iter_mut().for_each(|shown| shown.push(fragment));
            }
        }
    }

    fn blended(&mut self, tile: &mut Tile, blended: &mut Vec<Fragment>) {
        let stage = self.stage;
        self.fragments(tile, stage.pass(group::BLENDED), |_| true, |some, _| blended.extend_from_slice(some));
        let pass = Pass { hidden_too: true, ..stage.pass(group::STATEFUL_BLENDED) };
        self.fragments(
            tile,
            pass,
            |_| true,
            |some, tile| {
                blended.extend(some.iter().filter(|fragment| passes(finish(stage, fragment), fragment, tile)));
            },
        );
    }
}

/// A material's own depth test. Keys grow towards the eye, so its comparison is reversed.
fn passes(finish: &Finish, fragment: &Fragment, tile: &Tile) -> bool {
    !finish.depth_test || finish.compare.reversed().passes(fragment.key, tile.key(fragment.place as usize))
}
