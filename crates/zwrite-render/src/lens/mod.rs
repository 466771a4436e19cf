//! Real lenses, with each pixel's own true ray and no resampling.
//!
//! The image is cut into tiles so small that each is nearly a pinhole image. Each tile gets the pinhole camera that
//! fits it best, and the exact place of each of its pixels on that camera's image, to 1/256 pixel.

mod fit;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use glam::{DMat3, DVec3};
use zwrite_raster::{Tiling, Warp, parallel};
use zwrite_scene::{Camera, Lens};

/// Maps that are kept for the next views, which mostly share a few lenses.
const KEPT: usize = 4;

static RECENT: ArcSwapOption<Vec<Arc<LensMap>>> = ArcSwapOption::const_empty();

/// A lens camera's tiles.
pub(crate) struct LensMap {
    lens: Lens,
    intrinsics: DMat3,
    pub tiling: Tiling,
    /// None where the lens forms no pixel of the tile.
    pub tiles: Vec<Option<LensTile>>,
}

/// One tile as a pinhole image.
pub(crate) struct LensTile {
    /// From camera axes to the tile's own pixels. Its last row is the unit vector that the tile looks along.
    pub intrinsics: DMat3,
    /// Each pixel's place on that image, packed, row by row.
    pub positions: Vec<i32>,
    /// How far any lies from its own pixel.
    pub reach: f32,
    /// The pixels that the lens cannot form, as column and row.
    pub missing: Vec<[u8; 2]>,
    /// The cosine and sine of the greatest angle between its axis and a ray, anti-aliasing's included.
    pub cone: [f64; 2],
}

impl LensTile {
    /// Whether a sphere in camera axes may be seen.
    pub(crate) fn may_see(&self, centre: DVec3, radius: f64) -> bool {
        let (axis, [cosine, sine]) = (self.intrinsics.row(2), self.cone);
        axis.cross(centre).length() * cosine - axis.dot(centre) * sine <= radius
    }
}

impl LensMap {
    /// The map for a camera whose lens distorts.
    pub(crate) fn of(camera: &Camera, lens: &Lens) -> Arc<Self> {
        let (projection, recent) = (camera.projection(), RECENT.load_full().unwrap_or_default());
        let same = |map: &&Arc<Self>| {
            (&map.lens, map.intrinsics, map.tiling.image) == (lens, projection.intrinsics, projection.size)
        };
        if let Some(map) = recent.iter().find(same) {
            return map.clone();
        }
        // The tiles depend on the camera alone, never on the threads, since each rounds in its own way.
        let tiling = |side| Tiling { image: projection.size, tile: [side; 2] };
        let sides = [Warp::MAX_SIDE, 32, 16, 8, 4, 2];
        let tiling = sides.into_iter().map(tiling).find(|tiling| fit::is_close(camera, tiling)).unwrap_or(tiling(1));
        let tiles = parallel::map(0..tiling.count(), |index| fit::tile(camera, tiling.rect(index)));
        let map = Arc::new(Self { lens: lens.clone(), intrinsics: projection.intrinsics, tiling, tiles });
        RECENT.store(Some(Arc::new([map.clone()].into_iter().chain(recent.iter().cloned()).take(KEPT).collect())));
        map
    }
}
