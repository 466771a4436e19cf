//! Draws one view, tile by tile: first what each sample sees, then every output from that.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use zwrite_raster::{Rect, Tile, parallel};

use crate::light::Illumination;
use crate::optics::{Optics, Sights};
use crate::prepared::group;
use crate::stage::Stage;
use crate::target::TargetTile;
use crate::visibility::{self, Purpose};
use crate::{Output, Stats, Target, color, resolve};

/// A view with fewer pixels and triangles together is done before another thread would wake.
const WORTH_SHARING: u64 = 20_000;

pub(crate) fn render(stage: &Stage, target: Target) -> Stats {
    let work = (stage.camera.width() * stage.camera.height()) as u64 + 8 * stage.prepared.counts.triangles;
    let passes = if target.outputs().any(|output| output == Output::Color) { 2 * stage.options.samples() } else { 1 };
    if work * passes as u64 > WORTH_SHARING {
        render_tiles(stage, target)
    } else {
        parallel::alone(|| render_tiles(stage, target))
    }
}

fn render_tiles(stage: &Stage, target: Target) -> Stats {
    let lit = target.outputs().any(|output| output == Output::Color);
    let geometric = target.outputs().any(|output| output != Output::Color);
    let sources = target.outputs().any(Output::needs_source);
    let illumination = lit.then(|| Illumination::new(stage));
    let samples = if lit { color::sample_offsets(stage.options.samples()) } else { &[] };
    // The words that a pixel takes: a key and a source, since each sample is drawn alone, and blending's lists.
    let blends = lit && stage.groups & (group::BLENDED | group::STATEFUL_BLENDED) != 0;
    let planes = 1 + 2 * usize::from(sources) + 3 * usize::from(blends);
    let optics = Optics::new(stage, samples, geometric, planes);

    let (covered, shaded) = (AtomicU64::new(0), AtomicU64::new(0));
    let draw = |Sights { centre, samples }: Sights, target: &mut TargetTile, tile: &mut Tile| {
        if let Some(sight) = centre {
            visibility::draw(stage, sight, tile, Purpose::Geometry { sources });
            covered.fetch_add(resolve::draw(stage, sight, tile, target), Relaxed);
        }
        if let Some(illumination) = &illumination {
            let counts = color::draw(stage, illumination, samples, centre.map(|_| &*tile), target);
            covered.fetch_add(if centre.is_some() { 0 } else { counts.covered }, Relaxed);
            shaded.fetch_add(counts.shaded, Relaxed);
        }
    };

    // Quick tiles go last, where they even out the threads' loads: blank ones, and before them those far from the
    // middle.
    let mut tiles: Vec<_> = target.tiles(&optics.tiling).into_iter().enumerate().collect();
    tiles.sort_by_cached_key(|tile| (optics.is_blank(tile.0), optics.tiling.offset_from_middle(tile.0)));
    parallel::for_each(tiles, |(index, mut target)| {
        let whole = optics.tiling.rect(index);
        optics.each_part(stage, index, |pixels, sights| {
            let mut part = target.part(Rect { x: pixels.x - whole.x, y: pixels.y - whole.y, ..pixels });
            match sights {
                Some(sights) => Tile::with(|tile| draw(sights, &mut part, tile)),
                None => blank(stage, pixels, &mut part),
            }
        });
    });
    Stats { covered_pixels: covered.into_inner(), shaded: shaded.into_inner(), ..stage.prepared.counts.clone() }
}

/// Writes "nothing is hit" over a tile.
fn blank(stage: &Stage, pixels: Rect, target: &mut TargetTile) {
    for (output, mut rows) in target.images() {
        match output {
            Output::Color => color::background(stage, pixels, &mut rows),
            _ => rows.into_iter().for_each(|row| row.fill(output.blank_byte())),
        }
    }
}
