//! Whether a box is hidden. That is read straight from a tile's keys, so there is no depth pyramid to keep up.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};
use zwrite_core::four;
use zwrite_core::simd::Lanes;

use super::buffer::Tile;
use crate::screen::tiling::{BAND, MAX_TILE_WIDTH, STRIDE};

/// Columns that can be read at once from any sample on: as many as a tile's margin has.
const MARGIN: usize = STRIDE - MAX_TILE_WIDTH;

impl Tile {
    /// Whether something at `key` could show at any sample from `first` to `last`, counted from the tile's corner.
    #[inline(always)]
    pub(crate) fn could_show<L: Lanes>(&mut self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        if last[0] - first[0] < MARGIN && last[1] - first[1] < 3 * BAND {
            self.could_show_by_rows(l, first, last, key)
        } else {
            self.could_show_by_bands(l, first, last, key)
        }
    }

    /// The same for at most 4×4 samples, with no branch.
    #[inline(always)]
    pub(crate) fn could_show_in_few<L: Lanes>(&self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        self.could_show_in_four_rows::<L, f32x4<L>>(l, first, last, key)
    }

    /// For rows that fit [`MARGIN`]. Four are taken at a time, so there are few branches to mispredict.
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

    /// For the first four rows, which must fit a `V`.
    #[inline(always)]
    fn could_show_in_four_rows<L: Lanes, V>(&self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool
    where
        V: SimdFloat<L, Element = f32>,
    {
        let rows = four!(i => V::from_slice(l, &self.planes.keys[(first[1] + i).min(last[1]) * STRIDE + first[0]..][..V::LEN]));
        let open = rows[0].min(rows[1]).min(rows[2].min(rows[3])).simd_le(key).to_bitmask();
        open & ((2 << (last[0] - first[0])) - 1) != 0
    }

    /// For any size. Whole bands are tested by their floors.
    #[inline(always)]
    fn could_show_by_bands<L: Lanes>(&mut self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        let width = last[0] - first[0] + 1;
        let whole = (width - 1) / L::N * L::N;
        // Lanes past the last column are compared with a key that nothing is behind.
        let rest = l.ramp().simd_lt((width - whole) as i32).select(l.float(key), l.float(f32::NEG_INFINITY));
        let mut y = first[1];
        while y <= last[1] {
            if y.is_multiple_of(BAND) && y + BAND <= last[1] + 1 {
                let (place, block) = (y * STRIDE + first[0], y / BAND * STRIDE + first[0]);
                if any_up_to(l, &self.planes.floors[block..][..whole + L::N], key, rest) {
                    // Small triangles leave the floors too low.
                    for x in (0..whole + 1).step_by(L::N) {
                        self.planes.settle(l, block + x, place + x);
                    }
                    if any_up_to(l, &self.planes.floors[block..][..whole + L::N], key, rest) {
                        return true;
                    }
                }
                y += BAND;
            } else if any_up_to(l, &self.planes.keys[y * STRIDE + first[0]..][..whole + L::N], key, rest) {
                return true;
            } else {
                y += 1;
            }
        }
        false
    }
}

/// Whether any of some vectors of keys is at most `key` or, for the last vector, at most `rest`.
#[inline(always)]
fn any_up_to<L: Lanes>(l: L, mut keys: &[f32], key: f32, rest: L::F) -> bool {
    let mut least = l.float(f32::INFINITY);
    while keys.len() > L::N {
        (least, keys) = (least.min(l.floats(keys, 0)), &keys[L::N..]);
    }
    (least.simd_le(key) | l.floats(keys, 0).simd_le(rest)).any_true()
}
