//! Real lenses, with each pixel's own true ray and no resampling.
//!
//! The image is cut into pieces so small that each is nearly a pinhole image. Each piece gets the pinhole camera that
//! fits it best, and the exact position of each of its pixels on that camera's image, to 1/256 pixel.

pub(crate) mod cone;
mod fit;
pub(crate) mod piece;
mod rays;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use glam::DMat3;
use zwrite_core::parallel;
use zwrite_raster::{Tiling, Warp};
use zwrite_scene::{Camera, Lens};

use cone::Cone;
pub(crate) use cone::Sphere;
use piece::Piece;

/// Maps that are kept for the next views, which mostly share a few lenses.
const KEPT: usize = 4;
/// Tiles are first matched to instances in squares of this many a side.
const DISTRICT: usize = 4;
/// Fewer instances than this are matched to the tiles before another thread would wake.
const WORTH_SHARING: usize = 64;

static RECENT: ArcSwapOption<Vec<Arc<LensMap>>> = ArcSwapOption::const_empty();

/// A lens camera's image, in tiles.
pub(crate) struct LensMap {
    lens: Lens,
    intrinsics: DMat3,
    pub tiling: Tiling,
    pub tiles: Vec<LensTile>,
}

/// What one thread draws at a time.
pub(crate) struct LensTile {
    pub pieces: Vec<Piece>,
    /// It holds the rays of all the pieces, if they have any.
    cone: Option<Cone>,
}

impl LensTile {
    fn new(pieces: Vec<Piece>) -> Self {
        let cone = Cone::around(pieces.iter().filter_map(|piece| Some(piece.pinhole.as_ref()?.cone)));
        Self { pieces, cone }
    }
}

impl LensMap {
    /// The map for a camera whose lens distorts.
    pub(crate) fn of(camera: &Camera, lens: &Lens) -> Arc<Self> {
        let projection = camera.projection();
        let recent = RECENT.load_full().unwrap_or_default();
        let same = |map: &&Arc<Self>| {
            (&map.lens, map.intrinsics, map.tiling.image) == (lens, projection.intrinsics, projection.size)
        };
        if let Some(map) = recent.iter().find(same) {
            return map.clone();
        }
        // The pieces depend on the camera alone, never on the threads, since each rounds in its own way.
        let tiling = Tiling { image: projection.size, tile: [Warp::MAX_SIDE; 2] };
        let tiles = parallel::map(0..tiling.count(), |index| LensTile::new(piece::cut(camera, tiling.rect(index))));
        let map = Arc::new(Self { lens: lens.clone(), intrinsics: projection.intrinsics, tiling, tiles });
        RECENT.store(Some(Arc::new([map.clone()].into_iter().chain(recent.iter().cloned()).take(KEPT).collect())));
        map
    }

    /// For each tile, the numbers of the spheres that it may see.
    pub(crate) fn candidates(&self, spheres: &[Sphere]) -> Vec<Vec<u32>> {
        let across = self.tiling.across();
        let districts = Tiling { image: [across, self.tiles.len() / across], tile: [DISTRICT; 2] };
        let match_district = |district: usize| {
            let rect = districts.rect(district);
            let indices = rect.rows().flat_map(|y| rect.columns().map(move |x| y * across + x));
            let cones: Vec<_> = indices.filter_map(|index| Some((index, self.tiles[index].cone?))).collect();
            let Some(whole) = Cone::around(cones.iter().map(|&(_, cone)| cone)) else { return Vec::new() };
            let near = whole.meeting(spheres, 0..spheres.len() as u32);
            cones.iter().map(|(index, cone)| (*index, cone.meeting(spheres, near.iter().copied()))).collect()
        };
        let found: Vec<Vec<(usize, Vec<u32>)>> = if spheres.len() > WORTH_SHARING {
            parallel::map(0..districts.count(), match_district)
        } else {
            (0..districts.count()).map(match_district).collect()
        };
        let mut candidates = vec![Vec::new(); self.tiles.len()];
        for (index, seen) in found.into_iter().flatten() {
            candidates[index] = seen;
        }
        candidates
    }
}
