//! Draws one view, tile by tile: first what each sample sees, then every output from that.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zwrite_core::parallel;
use zwrite_raster::{Rect, Tile};

use crate::camera::optics::{Optics, TileViews};
use crate::gbuffer::resolve;
use crate::lighting::Illumination;
use crate::request::frame::Stats;
use crate::request::output::Output;
use crate::request::target::{Target, TargetTile};
use crate::view::prepared::group;
use crate::view::view_scene::ViewScene;
use crate::visibility::Purpose;
use crate::{color, visibility};

/// A view with fewer pixels and triangles together is done before another thread would wake.
const WORTH_SHARING: u64 = 20_000;

pub(crate) fn render(view_scene: &ViewScene, target: Target) -> Stats {
    let work =
        (view_scene.camera.width() * view_scene.camera.height()) as u64 + 8 * view_scene.prepared.counts.triangles;
    let passes =
        if target.outputs().any(|output| output == Output::Color) { 2 * view_scene.options.samples() } else { 1 };
    if work * passes as u64 > WORTH_SHARING {
        render_tiles(view_scene, target)
    } else {
        parallel::alone(|| render_tiles(view_scene, target))
    }
}

fn render_tiles(view_scene: &ViewScene, target: Target) -> Stats {
    let lit = target.outputs().any(|output| output == Output::Color);
    let geometric = target.outputs().any(|output| output != Output::Color);
    let sources = target.outputs().any(Output::needs_source);
    let illumination = lit.then(|| Illumination::new(view_scene));
    let samples = if lit { color::sample_offsets(view_scene.options.samples()) } else { &[] };
    // The words that a pixel takes: a key and a source, since each sample is drawn alone, and blending's lists.
    let blends = lit && view_scene.groups & (group::BLENDED | group::STATEFUL_BLENDED) != 0;
    let planes = 1 + 2 * usize::from(sources) + 3 * usize::from(blends);
    let optics = Optics::new(view_scene, samples, geometric, planes);

    let (covered, shaded) = (AtomicU64::new(0), AtomicU64::new(0));
    let draw = |TileViews { centre, samples }: TileViews, target: &mut TargetTile, tile: &mut Tile| {
        if let Some(tile_view) = centre {
            visibility::draw(view_scene, tile_view, tile, Purpose::Geometry { sources });
            covered.fetch_add(resolve::draw(view_scene, tile_view, tile, target), Relaxed);
        }
        if let Some(illumination) = &illumination {
            let counts = color::draw(view_scene, illumination, samples, centre.map(|_| &*tile), target);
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
        optics.each_part(view_scene, index, |pixels, tile_views| {
            let mut part = target.part(Rect { x: pixels.x - whole.x, y: pixels.y - whole.y, ..pixels });
            match tile_views {
                Some(tile_views) => Tile::with(|tile| draw(tile_views, &mut part, tile)),
                None => blank(view_scene, pixels, &mut part),
            }
        });
    });
    Stats { covered_pixels: covered.into_inner(), shaded: shaded.into_inner(), ..view_scene.prepared.counts.clone() }
}

/// Writes "nothing is hit" over a tile.
fn blank(view_scene: &ViewScene, pixels: Rect, target: &mut TargetTile) {
    for (output, mut rows) in target.images() {
        match output {
            Output::Color => color::background(view_scene, pixels, &mut rows),
            _ => rows.into_iter().for_each(|row| row.fill(output.blank_byte())),
        }
    }
}
