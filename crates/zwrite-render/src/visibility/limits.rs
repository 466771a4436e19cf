//! How near and how far each sample may see, where clipping cannot do that: a backdrop, a mirror's clip plane, and the
//! near and far plane of a camera with a lens, whose pieces each measure depth along an axis of their own.
//!
//! The far limit is simply what the depth buffer is cleared to, so it also takes part in occlusion culling.

use fearless_simd::prelude::*;
use glam::DVec4;
use zwrite_core::Projection;
use zwrite_core::simd::{Bits, Lanes};
use zwrite_raster::{Rect, STRIDE, Tile};

use crate::camera::optics::TileView;
use crate::request::options::Backdrop;
use crate::view::view_scene::ViewScene;

/// Nothing is too near if its depth is more than the near plane's divided by this, which lets most rows skip the exact
/// test. The margin is empirical: it changes the result only for rays within about 0.06° of sideways, and beyond.
const MIN_NEAR_RATIO: f64 = 1e-3;

/// A near plane that the projection has not clipped to.
#[derive(Clone, Copy)]
struct NearLimit {
    limit: f64,
    /// Whether the limit is a distance from the eye, as it is for a fisheye lens, and not a depth.
    is_distance: bool,
}

/// The depth limits of the samples of one tile.
pub(super) struct DepthLimits<'a> {
    tile_view: &'a TileView<'a>,
    /// By place, the key that a fragment must exceed. It is empty if that is `empty_key` everywhere.
    far_keys: Vec<f32>,
    /// The key of a sample that sees nothing.
    empty_key: f32,
    near: Option<NearLimit>,
    /// The key of the view's clip plane, as factors of a sample's column and row and a constant. No key may exceed it.
    clip_keys: Option<[f32; 3]>,
}

impl<'a> DepthLimits<'a> {
    /// Works out the limits from the view's camera and backdrop.
    pub(super) fn new(view_scene: &ViewScene, tile_view: &'a TileView<'a>) -> Self {
        let camera = view_scene.camera;
        let backdrop = view_scene.options.backdrop.as_ref();
        let lens = tile_view.warp.and(camera.lens());
        let is_fisheye = lens.is_some_and(|lens| lens.is_fisheye());
        let near = lens.map(|_| NearLimit { limit: camera.near(), is_distance: is_fisheye });
        let far = lens.and(camera.far());
        let empty_key = tile_view.projection.empty_key();
        let clip_keys = view_scene.clip_plane.map(|plane| keys_of_plane(plane, tile_view));
        let mut limits = Self { tile_view, far_keys: Vec::new(), empty_key, near, clip_keys };
        if backdrop.is_none() && far.is_none() && tile_view.missing.is_empty() {
            return limits;
        }

        limits.far_keys = vec![empty_key; tile_view.rect.height * STRIDE];
        if let Some(backdrop) = backdrop {
            limits.apply_backdrop(backdrop, camera.width(), lens.is_some());
        }
        if let Some(far) = far {
            limits.apply_far_plane(far, is_fisheye);
        }
        for &[x, y] in tile_view.missing {
            limits.far_keys[usize::from(y) * STRIDE + usize::from(x)] = f32::MAX;
        }
        limits
    }

    /// Limits each sample to what is nearer than the backdrop, where that is known.
    fn apply_backdrop(&mut self, &Backdrop { ref values, is_distance }: &Backdrop, image_width: usize, has_lens: bool) {
        let TileView { projection, rect, pixels, .. } = self.tile_view;
        for y in 0..rect.height {
            let first_pixel = (pixels.y + y) * image_width + pixels.x;
            for x in 0..rect.width {
                let place = y * STRIDE + x;
                let given = values[if values.len() == 1 { 0 } else { first_pixel + x }];
                let depth =
                    if is_distance || has_lens { given / self.per_depth(place, is_distance) as f32 } else { given };
                if depth > 0.0 && depth.is_finite() {
                    self.far_keys[place] = last_hidden_key(projection, depth).max(self.empty_key);
                }
            }
        }
    }

    /// Limits each sample to what is no farther than `far`.
    fn apply_far_plane(&mut self, far: f64, is_distance: bool) {
        let rect = self.tile_view.rect;
        for y in 0..rect.height {
            for place in y * STRIDE..y * STRIDE + rect.width {
                let key_on_plane = (self.per_depth(place, is_distance) / far) as f32;
                self.far_keys[place] = self.far_keys[place].max(key_on_plane.next_down());
            }
        }
    }

    /// What a sample's distance, or else its z in camera axes, gains for each unit of depth along the projection's
    /// axis.
    fn per_depth(&self, place: usize, is_distance: bool) -> f64 {
        let ray = self.tile_view.ray(place);
        if is_distance { self.tile_view.rays.distance_per_depth(ray) } else { ray.z }
    }

    /// Clears a tile to the far limits.
    pub(super) fn clear(&self, tile: &mut Tile) {
        tile.clear(self.tile_view.rect, self.empty_key);
        for (y, far_keys) in self.far_keys.chunks(STRIDE).enumerate() {
            tile.keys_mut(y).copy_from_slice(&far_keys[..self.tile_view.rect.width]);
        }
    }

    /// The key that a sample's fragments must exceed.
    #[inline]
    pub(super) fn far_key(&self, place: usize) -> f32 {
        self.far_keys.get(place).copied().unwrap_or(self.empty_key)
    }

    fn is_too_near(&self, place: usize, key: f32) -> bool {
        self.near.is_some_and(|near| {
            // The key is 1 / depth, so depth · per_depth < limit needs no division.
            let ratio = f64::from(key) * near.limit;
            ratio > MIN_NEAR_RATIO && ratio > self.per_depth(place, near.is_distance)
        })
    }

    /// The bits of `lanes` whose keys are within the limits, for the vector of samples from `place` on.
    #[inline(always)]
    pub(super) fn allowed<L: Lanes>(&self, l: L, place: usize, keys: L::F, mut lanes: u64) -> u64 {
        let far_keys = if self.far_keys.is_empty() { l.float(self.empty_key) } else { l.floats(&self.far_keys, place) };
        lanes &= keys.simd_gt(far_keys).to_bitmask();
        if let Some([per_column, per_row, constant]) = self.clip_keys {
            let columns = (l.ramp() + (place % STRIDE) as i32).to_float::<L::F>();
            lanes &= keys.simd_le(columns * per_column + ((place / STRIDE) as f32 * per_row + constant)).to_bitmask();
        }
        if self.near.is_some() {
            for lane in Bits(lanes) {
                lanes &= !(u64::from(self.is_too_near(place + lane, keys[lane])) << lane);
            }
        }
        lanes
    }

    /// Whether any sample of a tile sees something that the near plane or the clip plane should have cut away.
    pub(super) fn sees_too_near(&self, tile: &Tile) -> bool {
        if let Some([per_column, per_row, constant]) = self.clip_keys {
            return (0..self.tile_view.rect.height).any(|y| {
                let row_term = y as f32 * per_row + constant;
                let is_cut = |x: i32, key: f32| (key > self.empty_key) & (key > x as f32 * per_column + row_term);
                tile.keys(y).iter().enumerate().fold(false, |any, (x, &key)| any | is_cut(x as i32, key))
            });
        }
        let Some(near) = self.near else { return false };
        let rect = self.tile_view.rect;
        let safe_key = (MIN_NEAR_RATIO / near.limit) as f32;
        // A fold has no early exit, so it is vectorised.
        let is_doubtful = |y: usize| tile.keys(y).iter().fold(false, |any, &key| any | (key > safe_key));
        // `f32::MAX` marks a sample that the lens cannot form.
        let is_wrong = |place: usize| tile.key(place) < f32::MAX && self.is_too_near(place, tile.key(place));
        (0..rect.height).any(|y| is_doubtful(y) && (y * STRIDE..y * STRIDE + rect.width).any(is_wrong))
    }

    /// Empties the samples of `part` of a tile that still hold their far limit, since nothing was drawn there.
    pub(super) fn empty_undrawn(&self, tile: &mut Tile, part: Rect) {
        let empty_key = tile.empty_key();
        for (y, far_keys) in self.far_keys.chunks(STRIDE).enumerate().skip(part.y).take(part.height) {
            for (key, &far_key) in tile.keys_mut(y)[part.columns()].iter_mut().zip(&far_keys[part.x..]) {
                *key = if *key > far_key { *key } else { empty_key };
            }
        }
    }
}

/// The keys of a plane in camera axes, as factors of a sample's column and row in a pinhole's tile, and a constant.
fn keys_of_plane(plane: DVec4, tile_view: &TileView) -> [f32; 3] {
    let key_at = |place: usize| {
        let ray = tile_view.ray(place);
        if tile_view.projection.orthographic {
            (plane.x * ray.x + plane.y * ray.y + plane.w) / plane.z
        } else {
            -plane.truncate().dot(ray) / plane.w
        }
    };
    [key_at(1) - key_at(0), key_at(STRIDE) - key_at(0), key_at(0)].map(|term| term as f32)
}

/// The greatest key whose depth, as it is rounded for output, is not less than `limit`.
///
/// The limit's own key is rounded, so it may be one step too great. Up to two neighbouring keys share one rounded
/// depth, so it may also be too small.
#[inline]
fn last_hidden_key(projection: &Projection, limit: f32) -> f32 {
    let is_hidden = |&key: &f32| projection.depth(key) >= limit;
    let rounded = projection.key(limit);
    let hidden = if projection.depth(rounded) < limit { rounded.next_down() } else { rounded };
    [hidden.next_up().next_up(), hidden.next_up()].into_iter().find(is_hidden).unwrap_or(hidden)
}

#[cfg(test)]
mod tests {
    use glam::DMat3;

    use super::*;

    #[test]
    fn the_last_hidden_key_is_exactly_on_the_boundary() {
        let mut rng = fastrand::Rng::with_seed(1);
        for orthographic in [false, true] {
            let projection =
                Projection { size: [1; 2], intrinsics: DMat3::IDENTITY, orthographic, near: 1e-9, far: 1e9 };
            for _ in 0..20_000 {
                let limit = f32::from_bits(rng.u32(1e-6f32.to_bits()..1e6f32.to_bits()));
                let key = last_hidden_key(&projection, limit);
                assert!(projection.depth(key) >= limit && projection.depth(key.next_up()) < limit, "{limit}");
            }
        }
    }
}
