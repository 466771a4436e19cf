//! Lit colour for one tile: each triangle is shaded once in each pixel that it shows in, and weighted by the samples
//! that see it.

mod background;
mod blend;
mod canvas;
mod opaque;

use zwrite_raster::{Tile, dispatch};

use crate::Output;
use crate::light::Illumination;
use crate::looks::Looks;
use crate::optics::Sight;
use crate::prepared::group;
use crate::shade::{Shading, Want};
use crate::stage::Stage;
use crate::target::TargetTile;
use crate::visibility::{self, Purpose};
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
    stage: &Stage,
    illumination: &Illumination,
    sights: &[Sight],
    centre: Option<&Tile>,
    target: &mut TargetTile,
) -> Counts {
    let plain = stage.groups & !(group::SOLID | group::CUT_OUT) == 0;
    let mut blended = vec![Vec::new(); sights.len()];
    let reused = centre.filter(|_| plain && sights.len() == 1);
    Tile::with_many(if reused.is_some() { 0 } else { sights.len() }, |drawn| {
        for ((sight, tile), blended) in sights.iter().zip(&mut *drawn).zip(&mut blended) {
            visibility::draw(stage, sight, tile, Purpose::Color { blended });
        }
        let tiles: Vec<&Tile> = reused.into_iter().chain(&*drawn).collect();
        let shading = Shading { stage, sight: &sights[0], want: Want::Lit(illumination) };
        // A pixel that shows one surface or none has nothing to sum.
        if let [tile] = tiles[..]
            && blended[0].is_empty()
        {
            let [mut rows] = target.rows([Output::Color]);
            background(stage, sights[0].pixels, &mut rows);
            let shaded = dispatch(Looks { shading, tile, rows });
            return Counts { covered: shaded, shaded };
        }
        Canvas::with(sights[0].pixels, sights.len(), |canvas| {
            let (through, layers) = blend::draw(shading, sights, &blended, canvas);
            let shaded = layers + dispatch(Opaque { shading, sights, tiles: &tiles, through: &through, canvas });
            Counts { covered: canvas.finish(stage, target), shaded }
        })
    })
}
