//! The visibility pass: fills a tile for each grid of samples with the depth key and the primitive ID that each sees.
//!
//! Opaque materials are drawn first, then alpha-tested cut-outs, then materials with a depth state of their own in the
//! order added, and for colour the blended ones last. Depth keys grow towards the eye, as in reversed Z.

mod fragment_filter;
mod limits;
mod passes;
mod peel;
pub(crate) mod stacks;

use passes::Passes;
use stacks::{CELL, Stacks};
use zwrite_raster::{Fragment, Rect, STRIDE, Tile};

use crate::camera::optics::TileView;
use crate::view::prepared::group;
use crate::view::view_scene::ViewScene;

/// Whether colour sees the same triangles as the geometry outputs do, so that one pass can draw the grids of both.
pub(crate) fn is_same_for_color(view_scene: &ViewScene) -> bool {
    // A deeper layer is one surface, whatever its material.
    view_scene.options.layer != 0 || view_scene.groups & !(group::SOLID | group::CUT_OUT) == 0
}

/// Clears `tiles` and draws them as the geometry outputs see the scene, with blended surfaces as opaque ones. Without
/// `keep_ids`, there must be one tile, at the pixels' centres, and it may get no primitive IDs.
pub(crate) fn draw_solid(view_scene: &ViewScene, tile_view: &TileView, tiles: &mut [Tile], keep_ids: bool) {
    let passes = Passes::new(view_scene, tile_view, tiles);
    match view_scene.options.layer {
        0 => {
            // Materials with a depth state of their own need primitive IDs to settle their ties.
            let has_own_states = view_scene.groups >= group::STATEFUL;
            passes.draw_nearest(tiles, group::SOLID_OR_BLENDED, keep_ids || has_own_states);
            passes.draw_in_order(tiles, group::STATEFUL | group::STATEFUL_BLENDED, None);
        }
        layer @ 1.. => passes.peel_from_front(tiles, layer.unsigned_abs()),
        layer => passes.peel_from_back(tiles, layer.unsigned_abs()),
    }
    passes.empty_undrawn(tiles, whole(tile_view));
}

/// Adds the sky to `tiles` that [`draw_solid`] has drawn, once the geometry outputs have been read from them.
pub(crate) fn add_sky(view_scene: &ViewScene, tile_view: &TileView, tiles: &mut [Tile]) {
    if view_scene.nearest_sky.is_some() {
        Passes::new(view_scene, tile_view, tiles).draw_sky(tiles);
    }
}

/// Clears `tiles`, draws the surfaces that are not blended into them, and stacks up the blended ones in front.
///
/// The stacks' memory is bounded, so a deep tile is done in parts. `take` is called for each part, which is counted from
/// the tile's corner, with the tiles and the sorted stacks of that part.
pub(crate) fn draw_for_blending(
    view_scene: &ViewScene,
    tile_view: &TileView,
    tiles: &mut [Tile],
    mut take: impl FnMut(Rect, &[Tile], &Stacks),
) {
    let passes = Passes::new(view_scene, tile_view, tiles);
    let mut shown = Vec::new();
    passes.draw_nearest(tiles, group::SOLID, true);
    passes.draw_sky(tiles);
    passes.draw_in_order(tiles, group::STATEFUL, Some(&mut shown));

    Stacks::with(tiles.len(), tile_view.rect.height, |stacks| {
        let mut parts = vec![whole(tile_view)];
        while let Some(part) = parts.pop() {
            let halves = halves(part);
            stacks.clear(halves.is_some());
            passes.stack_blended(tiles, part, stacks);
            if stacks.has_overflowed() {
                parts.extend(halves.into_iter().flatten());
                continue;
            }
            passes.sort(stacks);
            // A fragment that writes no depth still shows, so it goes in once every depth test has been made.
            for &(grid, fragment) in shown.iter().filter(|(_, fragment)| holds(part, fragment)) {
                tiles[grid].set(fragment);
            }
            passes.empty_undrawn(tiles, part);
            take(part, tiles, stacks);
        }
        stacks.clear(true);
    });
}

/// All of a tile, counted from its corner.
fn whole(tile_view: &TileView) -> Rect {
    Rect { x: 0, y: 0, ..tile_view.rect }
}

fn holds(part: Rect, fragment: &Fragment) -> bool {
    let place = fragment.place as usize;
    part.rows().contains(&(place / STRIDE)) && part.columns().contains(&(place % STRIDE))
}

/// A part of a tile cut in two between its rows or, if it has only one, between its cells. A single cell has no halves.
fn halves(part: Rect) -> Option<[Rect; 2]> {
    if part.height > 1 {
        let upper = part.height / 2;
        return Some([Rect { height: upper, ..part }, Rect { y: part.y + upper, height: part.height - upper, ..part }]);
    }
    let left = part.width.div_ceil(CELL) / 2 * CELL;
    (left > 0).then_some([Rect { width: left, ..part }, Rect { x: part.x + left, width: part.width - left, ..part }])
}

#[cfg(test)]
mod tests;
