//! Occlusion queries: whether anything at a given depth could show within a rectangle of a tile.
//!
//! This is the hierarchical z-buffer (Hi-Z) of Greene, Kass and Miller (SIGGRAPH 1993), with a single coarse level.
//! Small rectangles read the keys themselves. Large ones read the Hi-Z, which is brought up to date only where it fails
//! to hide. Either way the answer is exact. Rectangles include their last sample, and are counted from the tile's
//! corner.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};
use zwrite_core::four;
use zwrite_core::simd::Lanes;

use super::buffer::Tile;
use crate::screen::tiling::{BAND, MAX_TILE_WIDTH, STRIDE};

/// The most columns of a small rectangle. A tile's rows have this much padding, so as many can be read from any sample.
const SMALL_WIDTH: usize = STRIDE - MAX_TILE_WIDTH;
/// The most rows of a small rectangle. The value is empirical: fewer rows hold too few whole bands to gain from them.
const SMALL_HEIGHT: usize = 3 * BAND;

impl Tile {
    /// Whether any sample from `first` to `last` holds a key of at most `key`, so that something at `key` could show.
    #[inline(always)]
    pub(crate) fn could_show<L: Lanes>(&mut self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        debug_assert!(first[0] <= last[0] && last[0] < self.rect.width);
        debug_assert!(first[1] <= last[1] && last[1] < self.rect.height);
        if last[0] - first[0] < SMALL_WIDTH && last[1] - first[1] < SMALL_HEIGHT {
            self.could_show_by_rows(l, first, last, key)
        } else {
            self.could_show_by_bands(l, first, last, key)
        }
    }

    /// Answers [`could_show`](Self::could_show) for at most 4×4 samples, with no branch.
    #[inline(always)]
    pub(crate) fn could_show_in_4x4<L: Lanes>(&self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        debug_assert!(last[1] - first[1] < 4);
        self.could_show_in_four_rows::<L, f32x4<L>>(l, first, last, key)
    }

    /// Tests a small rectangle. Four rows are taken at a time, so there are few branches to mispredict.
    #[inline(always)]
    fn could_show_by_rows<L: Lanes>(&self, l: L, mut first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        loop {
            if self.could_show_in_four_rows::<L, f32x16<L>>(l, first, last, key) {
                return true;
            }
            first[1] += 4;
            if first[1] > last[1] {
                return false;
            }
        }
    }

    /// Tests the first four rows of a rectangle that is no wider than a `V`. If there are fewer, the last is repeated.
    #[inline(always)]
    fn could_show_in_four_rows<L: Lanes, V>(&self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool
    where
        V: SimdFloat<L, Element = f32>,
    {
        debug_assert!(last[0] - first[0] < V::LEN);
        let rows = four!(i => {
            let y = (first[1] + i).min(last[1]);
            V::from_slice(l, &self.planes.keys[y * STRIDE + first[0]..][..V::LEN])
        });
        let farthest = rows[0].min(rows[1]).min(rows[2].min(rows[3]));
        let columns = (2 << (last[0] - first[0])) - 1;
        farthest.simd_le(key).to_bitmask() & columns != 0
    }

    /// Tests a rectangle of any size: its whole bands by the Hi-Z, and its other rows by their keys.
    #[inline(always)]
    fn could_show_by_bands<L: Lanes>(&mut self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        let width = last[0] - first[0] + 1;
        let last_vector = (width - 1) / L::N * L::N;
        let padded_width = last_vector + L::N;
        // Lanes past the last column are compared with a key that nothing is behind.
        let is_inside = l.ramp().simd_lt((width - last_vector) as i32);
        let last_keys = is_inside.select(l.float(key), l.float(f32::NEG_INFINITY));
        let mut y = first[1];
        while y <= last[1] {
            let place = y * STRIDE + first[0];
            if y.is_multiple_of(BAND) && y + BAND <= last[1] + 1 {
                let block = y / BAND * STRIDE + first[0];
                if any_at_most(l, &self.planes.hi_z[block..][..padded_width], key, last_keys) {
                    // Small triangles do not update the Hi-Z, so it may just be out of date.
                    for x in (0..last_vector + 1).step_by(L::N) {
                        self.planes.update_hi_z(l, block + x, place + x);
                    }
                    if any_at_most(l, &self.planes.hi_z[block..][..padded_width], key, last_keys) {
                        return true;
                    }
                }
                y += BAND;
            } else if any_at_most(l, &self.planes.keys[place..][..padded_width], key, last_keys) {
                return true;
            } else {
                y += 1;
            }
        }
        false
    }
}

/// Whether any of a whole number of vectors of keys is at most `key` or, in the last vector, at most `last_keys`.
#[inline(always)]
fn any_at_most<L: Lanes>(l: L, mut keys: &[f32], key: f32, last_keys: L::F) -> bool {
    let mut least = l.float(f32::INFINITY);
    while keys.len() > L::N {
        least = least.min(l.floats(keys, 0));
        keys = &keys[L::N..];
    }
    (least.simd_le(key) | l.floats(keys, 0).simd_le(last_keys)).any_true()
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;
    use crate::screen::fragment::Fragment;
    use crate::screen::tiling::Rect;

    /// Keys are raised behind the Hi-Z's back and lowered through `set`, and each query is asked exactly at the
    /// rectangle's least key and one step behind it.
    #[test]
    fn a_query_turns_exactly_at_the_least_key_of_its_rectangle() {
        let l = Fallback::new();
        let mut rng = fastrand::Rng::with_seed(2);
        for size in [[256, 256], [1, 1], [37, 91], [130, 9], [17, 64]] {
            Tile::with(|tile| {
                tile.clear(Rect::of_size(size), -10.0);
                for round in 0..600 {
                    if round % 100 == 1 {
                        (0..size[1]).for_each(|y| tile.keys_mut(y).iter_mut().for_each(|key| *key += 2.0 + rng.f32()));
                    }
                    let place = rng.usize(..size[1]) * STRIDE + rng.usize(..size[0]);
                    tile.set(Fragment { place: place as u32, key: tile.key(place) - rng.f32(), ..Fragment::default() });

                    let side = [4, 20, 256][round % 3];
                    let first = size.map(|size| rng.usize(..size));
                    let last = [0, 1].map(|axis| (first[axis] + rng.usize(..side)).min(size[axis] - 1));
                    let keys = (first[1]..=last[1]).flat_map(|y| &tile.keys(y)[first[0]..=last[0]]);
                    let least = keys.copied().fold(f32::INFINITY, f32::min);
                    assert!(tile.could_show(l, first, last, least));
                    assert!(!tile.could_show(l, first, last, least.next_down()));
                    if side == 4 {
                        assert!(tile.could_show_in_4x4(l, first, last, least));
                        assert!(!tile.could_show_in_4x4(l, first, last, least.next_down()));
                    }
                }
            });
        }
    }
}
