//! Real lenses, with each pixel's own true ray and no resampling.
//!
//! The image is cut into pieces so small that each is nearly a pinhole image. Each piece gets the pinhole camera that
//! fits it best, and the exact position of each of its pixels on that camera's image, to 1/256 pixel.

pub(crate) mod cone;
mod fit;
pub(crate) mod piece;
mod rays;

use std::sync::Arc;

use zwrite_core::cache::Lazy;
use zwrite_core::parallel;
use zwrite_raster::{Tiling, Warp};
use zwrite_scene::{Camera, Lens};

use crate::resources::Resources;
use cone::Cone;
pub(crate) use cone::Sphere;
use piece::Piece;

/// Tiles are first matched to instances in squares of this many a side.
const DISTRICT: usize = 4;
/// Fewer instances than this are matched to the tiles before another thread would wake.
const WORTH_SHARING: usize = 64;

/// A lens camera's image, in tiles.
pub(crate) struct LensMap {
    pub tiling: Tiling,
    pub tiles: Vec<LensTile>,
    /// This holds the rays of all the tiles, if they have any.
    cone: Option<Cone>,
}

/// What one thread draws at a time.
pub(crate) struct LensTile {
    pub pieces: Vec<Piece>,
    /// This holds the rays of all the pieces, if they have any.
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
    pub(crate) fn of(resources: &Resources, camera: &Camera, lens: &Lens) -> Arc<Self> {
        let projection = camera.projection();
        let numbers = projection.intrinsics.to_cols_array().into_iter().chain(lens.coefficients().iter().copied());
        let head = [lens.model() as u64, projection.size[0] as u64, projection.size[1] as u64];
        let key: Vec<u64> = head.into_iter().chain(numbers.map(f64::to_bits)).collect();
        let kept = resources.lens_maps.unowned::<Lazy<Self>>(&key);
        kept.get_or_build(|| {
            let map = Self::new(camera);
            kept.set_bytes(map.bytes());
            Arc::new(map)
        })
    }

    fn new(camera: &Camera) -> Self {
        // The pieces depend on the camera alone, never on the threads, since each rounds in its own way.
        let tiling = Tiling { image: camera.projection().size, tile: [Warp::MAX_SIDE; 2] };
        let tiles = parallel::map(0..tiling.count(), |index| LensTile::new(piece::cut(camera, tiling.rect(index))));
        let cone = Cone::around(tiles.iter().filter_map(|tile| tile.cone));
        Self { tiling, tiles, cone }
    }

    /// About the memory that the map holds: its pieces, and a position for each pixel.
    fn bytes(&self) -> usize {
        let pieces: usize = self.tiles.iter().map(|tile| size_of_val(&tile.pieces[..])).sum();
        pieces + self.tiling.image[0] * self.tiling.image[1] * size_of::<i32>()
    }

    /// Whether any of the lens's rays may meet a sphere.
    pub(crate) fn may_see(&self, sphere: Sphere) -> bool {
        self.cone.is_some_and(|cone| !cone.spheres_in_reach(&[sphere], 0..1).is_empty())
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
            let near = whole.spheres_in_reach(spheres, 0..spheres.len() as u32);
            cones.iter().map(|(index, cone)| (*index, cone.spheres_in_reach(spheres, near.iter().copied()))).collect()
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
