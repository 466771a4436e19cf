//! Lit colour for one tile: each triangle is shaded once in each pixel that it shows in, and weighted by the samples
//! that see it.

pub(crate) mod background;
mod blend;
pub(crate) mod canvas;
mod opaque;

use zwrite_core::simd::dispatch;
use zwrite_raster::Tile;

use crate::camera::optics::TileView;
use crate::gbuffer::looks::Looks;
use crate::lighting::Illumination;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::shading::{Shading, Want};
use crate::view::prepared::group;
use crate::view::view_scene::ViewScene;
use crate::visibility;
use crate::visibility::Purpose;
pub(crate) use background::background;
pub(crate) use canvas::Canvas;
use opaque::Opaque;

/// The most samples a pixel.
const MOST_SAMPLES: usize = 16;

/// Where a pixel's samples lie from its centre: Direct3D's standard patterns, of which four is the rotated grid.
pub(crate) fn sample_offsets(count: usize) -> &'static [[f32; 2]] {
    macro_rules! sixteenths {
        ($($x:literal $y:literal),*) => { &[$([$x as f32 / 16.0, $y as f32 / 16.0]),*] };
    }
    match count {
        1 => sixteenths!(0 0),
        2 => sixteenths!(4 4, -4 -4),
        4 => sixteenths!(-2 -6, 6 -2, -6 2, 2 6),
        8 => sixteenths!(1 -3, -1 3, 5 1, -3 -5, -5 5, -7 -1, 3 7, 7 -7),
        _ => {
            sixteenths!(1 1, -1 -3, -3 2, 4 -1, -5 -2, 2 5, 5 3, 3 -5, -2 6, 0 -7, -4 -6, -6 4, -8 0, 7 -4, 6 7, -7 -8)
        }
    }
}

/// What drawing a tile's colour came to.
pub(crate) struct Counts {
    pub covered: u64,
    pub shaded: u64,
}

/// Draws a tile's colour. `centre` is the tile of the geometry outputs, if there is one.
pub(crate) fn draw(
    view_scene: &ViewScene,
    illumination: &Illumination,
    tile_views: &[TileView],
    centre: Option<&Tile>,
    target: &mut TargetTile,
) -> Counts {
    let plain = view_scene.groups & !(group::SOLID | group::CUT_OUT) == 0;
    let mut blended = vec![Vec::new(); tile_views.len()];
    let reused = centre.filter(|_| plain && tile_views.len() == 1);
    Tile::with_many(if reused.is_some() { 0 } else { tile_views.len() }, |drawn| {
        for ((tile_view, tile), blended) in tile_views.iter().zip(&mut *drawn).zip(&mut blended) {
            visibility::draw(view_scene, tile_view, tile, Purpose::Color { blended });
        }
        let tiles: Vec<&Tile> = reused.into_iter().chain(&*drawn).collect();
        let shading = Shading { view_scene, tile_view: &tile_views[0], want: Want::Lit(illumination) };
        // A pixel that shows one surface or none has nothing to sum.
        if let [tile] = tiles[..]
            && blended[0].is_empty()
        {
            let [mut rows] = target.rows([Output::Color]);
            background(view_scene, tile_views[0].pixels, &mut rows);
            let shaded = dispatch(Looks { shading, tile, rows });
            return Counts { covered: shaded, shaded };
        }
        Canvas::with(tile_views[0].pixels, tile_views.len(), |canvas| {
            let (through, layers) = blend::draw(shading, tile_views, &blended, canvas);
            let shaded = layers + dispatch(Opaque { shading, tile_views, tiles: &tiles, through: &through, canvas });
            Counts { covered: canvas.finish(view_scene, target), shaded }
        })
    })
}
