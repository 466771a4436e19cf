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

/// A triangle costs about as much as this many pixels.
const PIXELS_A_TRIANGLE: u64 = 8;
/// A view that costs less than this many pixels is done before another thread would wake.
const WORTH_SHARING: u64 = 20_000;

/// Draws a view. `illumination` is needed if, and only if, the target has colour.
pub(crate) fn render(view_scene: &ViewScene, illumination: Option<&Illumination>, target: Target) -> Stats {
    debug_assert_eq!(illumination.is_some(), target.outputs().any(|output| output == Output::Color));
    let pixels = view_scene.camera.width() * view_scene.camera.height();
    let work = pixels as u64 + PIXELS_A_TRIANGLE * view_scene.prepared.counts.triangles;
    // Shading a sample costs about as much again as finding its triangle.
    let passes = if illumination.is_some() { 2 * view_scene.options.samples() } else { 1 };
    let draw = || render_tiles(view_scene, illumination, target);
    if work * passes as u64 > WORTH_SHARING { draw() } else { parallel::alone(draw) }
}

fn render_tiles(view_scene: &ViewScene, illumination: Option<&Illumination>, target: Target) -> Stats {
    let lit = illumination.is_some();
    let geometric = target.outputs().any(|output| output != Output::Color);
    let sources = target.outputs().any(Output::needs_source);
    let samples = if lit { color::sample_offsets(view_scene.options.samples()) } else { &[] };
    // The words that a pixel takes: a key and a primitive ID, since each sample is drawn alone, and blending's lists.
    let blends = lit && view_scene.groups & (group::BLENDED | group::STATEFUL_BLENDED) != 0;
    let planes = 1 + 2 * usize::from(sources) + 3 * usize::from(blends);
    let optics = Optics::new(view_scene, samples, geometric, planes);

    let covered = AtomicU64::new(0);
    let shaded = AtomicU64::new(0);
    let draw = |TileViews { centre, samples }: TileViews, target: &mut TargetTile, tile: &mut Tile| {
        if let Some(tile_view) = centre {
            visibility::draw(view_scene, tile_view, tile, Purpose::Geometry { sources });
            covered.fetch_add(resolve::draw(view_scene, tile_view, tile, target), Relaxed);
        }
        if let Some(illumination) = illumination {
            let counts = color::draw(view_scene, illumination, samples, centre.map(|_| &*tile), target);
            covered.fetch_add(if centre.is_some() { 0 } else { counts.covered }, Relaxed);
            shaded.fetch_add(counts.shaded, Relaxed);
        }
    };

    // Quick tiles go last, where they even out the threads' loads: blank ones, and before them those far from the
    // middle.
    let mut tiles: Vec<_> = target.tiles(&optics.tiling).into_iter().enumerate().collect();
    tiles.sort_by_cached_key(|tile| (optics.is_blank(tile.0), optics.tiling.centre_distance_key(tile.0)));
    parallel::for_each(tiles, |(index, mut target)| {
        let whole = optics.tiling.rect(index);
        optics.for_each_part(view_scene, index, |pixels, tile_views| {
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
