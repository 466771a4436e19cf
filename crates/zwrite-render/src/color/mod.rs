//! Lit colour for one tile, with multisample anti-aliasing (MSAA): each triangle is shaded once in each pixel that it
//! shows in, and weighted by the samples that see it.
//!
//! `blend` composites the transparent surfaces, `opaque` adds what lies behind them, and `canvas` sums both and
//! resolves the sums over the `background`.

pub(crate) mod background;
mod blend;
pub(crate) mod canvas;
mod opaque;

use zwrite_core::simd::dispatch;
use zwrite_raster::Tile;

use crate::camera::optics::TileView;
use crate::gbuffer::shaded::ShadeTile;
use crate::lighting::Illumination;
use crate::request::output::Output;
use crate::request::target::TargetTile;
use crate::shading::{ShadeOutput, Shading};
use crate::view::prepared::group;
use crate::view::view_scene::ViewScene;
use crate::visibility;
use crate::visibility::Purpose;
pub(crate) use background::background;
pub(crate) use canvas::Canvas;
use opaque::ShadeOpaque;

/// The most samples a pixel.
const MAX_SAMPLES: usize = 16;

/// Where a pixel's 1, 2, 4, 8 or 16 samples lie from its centre, in pixels. These are Direct3D's standard patterns.
pub(crate) fn sample_offsets(count: usize) -> &'static [[f32; 2]] {
    macro_rules! sixteenths {
        ($($x:literal $y:literal),*) => { &[$([$x as f32 / 16.0, $y as f32 / 16.0]),*] };
    }
    debug_assert!(count.is_power_of_two() && count <= MAX_SAMPLES);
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

/// The statistics of one tile's colour.
pub(crate) struct Counts {
    /// The pixels that show anything but the background.
    pub covered: u64,
    /// The fragments that were shaded.
    pub shaded: u64,
}

/// Draws a tile's colour. `tile_views` has one view for each sample of a pixel, and `centre` is the tile that was drawn
/// for the geometry outputs, if there is one.
pub(crate) fn draw(
    view_scene: &ViewScene,
    illumination: &Illumination,
    tile_views: &[TileView],
    centre: Option<&Tile>,
    target: &mut TargetTile,
) -> Counts {
    let samples = tile_views.len();
    let pixels = tile_views[0].pixels;
    // Without anti-aliasing, blending or depth states, colour sees the triangles that the geometry outputs see.
    let is_all_opaque = view_scene.groups & !(group::SOLID | group::CUT_OUT) == 0;
    let reused = centre.filter(|_| is_all_opaque && samples == 1);
    let mut blended = vec![Vec::new(); samples];
    Tile::with_many(if reused.is_some() { 0 } else { samples }, |drawn| {
        for ((tile_view, tile), blended) in tile_views.iter().zip(&mut *drawn).zip(&mut blended) {
            visibility::draw(view_scene, tile_view, tile, Purpose::Color { blended });
        }
        let tiles: Vec<&Tile> = reused.into_iter().chain(&*drawn).collect();
        let shading = Shading { view_scene, tile_view: &tile_views[0], want: ShadeOutput::Lit(illumination) };

        // Where every pixel shows one surface or none, there is nothing to sum.
        if let [tile] = tiles[..]
            && blended[0].is_empty()
        {
            let [mut rows] = target.rows([Output::Color]);
            background(view_scene, pixels, &mut rows);
            let shaded = dispatch(ShadeTile { shading, tile, rows });
            return Counts { covered: shaded, shaded };
        }

        Canvas::with(pixels, samples, |canvas| {
            let blend::Blended { transmittance, shaded } = blend::draw(shading, tile_views, &blended, canvas);
            let opaque = ShadeOpaque { shading, tile_views, tiles: &tiles, transmittance: &transmittance, canvas };
            let shaded = shaded + dispatch(opaque);
            Counts { covered: canvas.finish(view_scene, target), shaded }
        })
    })
}

#[cfg(test)]
mod tests;
