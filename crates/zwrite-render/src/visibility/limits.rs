//! How near and how far each sample may see, where that is not the same for all: a backdrop, and a lens's planes.
//!
//! The far limit is simply what the tile is cleared to, so it also culls.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_raster::{STRIDE, Tile};

use crate::camera::optics::TileView;
use crate::request::options::Backdrop;
use crate::view::view_scene::ViewScene;

pub(crate) struct Limits<'a> {
    tile_view: &'a TileView<'a>,
    /// By place, the keys that a fragment must exceed; empty if the projection's own do.
    floors: Vec<f32>,
    /// The key of a sample that sees nothing.
    empty: f32,
    /// The near plane, where the projection has not clipped to it, and whether it is a sphere.
    near: Option<(f64, bool)>,
}

impl<'a> Limits<'a> {
    pub(crate) fn new(view_scene: &ViewScene, tile_view: &'a TileView<'a>) -> Self {
        let (camera, backdrop, projection) =
            (view_scene.camera, view_scene.options.backdrop.as_ref(), &tile_view.projection);
        let lens = tile_view.warp.and(camera.lens());
        let round = lens.is_some_and(|lens| lens.is_fisheye());
        let empty = projection.empty_key();
        let mut limits = Self { tile_view, floors: Vec::new(), empty, near: lens.map(|_| (camera.near(), round)) };
        let far = lens.and(camera.far());
        if backdrop.is_none() && far.is_none() && tile_view.missing.is_empty() {
            return limits;
        }

        // The greatest key whose depth, as it is rounded for output, is not less than a limit.
        let floor = |limit: f32| {
            let key = projection.key(limit);
            let key = if projection.depth(key) < limit { key.next_down() } else { key };
            [key.next_up().next_up(), key.next_up()]
                .into_iter()
                .find(|&key| projection.depth(key) >= limit)
                .unwrap_or(key)
        };
        limits.floors = vec![empty; tile_view.rect.height * STRIDE];
        if let Some(Backdrop { values, is_distance }) = backdrop {
            for y in 0..tile_view.rect.height {
                let first = (tile_view.pixels.y + y) * camera.width() + tile_view.pixels.x;
                for (x, place) in (y * STRIDE..).take(tile_view.rect.width).enumerate() {
                    let limit = values[if values.len() == 1 { 0 } else { first + x }];
                    let limit = if *is_distance || lens.is_some() {
                        limit / limits.gain(place, *is_distance) as f32
                    } else {
                        limit
                    };
                    if limit > 0.0 && limit.is_finite() {
                        limits.floors[place] = floor(limit).max(empty);
                    }
                }
            }
        }
        if let Some(far) = far {
            for place in (0..tile_view.rect.height).flat_map(|y| y * STRIDE..y * STRIDE + tile_view.rect.width) {
                limits.floors[place] = limits.floors[place].max(((limits.gain(place, round) / far) as f32).next_down());
            }
        }
        tile_view.missing.iter().for_each(|&[x, y]| limits.floors[usize::from(y) * STRIDE + usize::from(x)] = f32::MAX);
        limits
    }

    /// What a sample's distance, or its z, gains for each unit of depth along the projection's axis.
    fn gain(&self, place: usize, distance: bool) -> f64 {
        let ray = self.tile_view.ray(place);
        if distance { self.tile_view.rays.distance_per_depth(ray) } else { ray.z }
    }

    pub(crate) fn clear(&self, tile: &mut Tile) {
        tile.clear(self.tile_view.rect, self.empty);
        for (y, floors) in self.floors.chunks(STRIDE).enumerate() {
            tile.keys_mut(y).copy_from_slice(&floors[..self.tile_view.rect.width]);
        }
    }

    /// The key that a sample's fragments must exceed.
    #[inline]
    pub(crate) fn floor(&self, place: usize) -> f32 {
        self.floors.get(place).copied().unwrap_or(self.empty)
    }

    fn is_too_near(&self, place: usize, key: f32) -> bool {
        self.near.is_some_and(|(near, round)| {
            f64::from(key) * near > 1e-3 && f64::from(key) * near > self.gain(place, round)
        })
    }

    /// Those of `lanes` that are within the limits, for the vector of samples from `place` on.
    #[inline(always)]
    pub(crate) fn allowed<L: Lanes>(&self, l: L, place: usize, keys: L::F, mut lanes: u64) -> u64 {
        let floors = if self.floors.is_empty() { l.float(self.empty) } else { l.floats(&self.floors, place) };
        lanes &= keys.simd_gt(floors).to_bitmask();
        if self.near.is_some() {
            for lane in Bits(lanes) {
                lanes &= !(u64::from(self.is_too_near(place + lane, keys[lane])) << lane);
            }
        }
        lanes
    }

    /// Whether any sample of a tile sees something that the near plane should have cut away.
    pub(crate) fn is_passed_by(&self, tile: &Tile) -> bool {
        let Some((near, _)) = self.near else { return false };
        let (doubtful, width) = ((1e-3 / near) as f32, self.tile_view.rect.width);
        let mut rows = (0..self.tile_view.rect.height)
            .filter(|&y| tile.keys(y).iter().fold(false, |any, &key| any | (key > doubtful)));
        rows.any(|y| {
            (y * STRIDE..y * STRIDE + width)
                .any(|place| tile.key(place) < f32::MAX && self.is_too_near(place, tile.key(place)))
        })
    }

    /// Empties the samples that see nothing but their limit.
    pub(crate) fn finish(&self, tile: &mut Tile) {
        let empty = tile.empty_key();
        for (y, floors) in self.floors.chunks(STRIDE).enumerate() {
            tile.keys_mut(y)
                .iter_mut()
                .zip(floors)
                .for_each(|(key, &floor)| *key = if *key > floor { *key } else { empty });
        }
    }
}
