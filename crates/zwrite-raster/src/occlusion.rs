//! Whether a box is hidden. That is read straight from a tile's keys, so there is no depth pyramid to keep up.

use fearless_simd::{f32x4, prelude::*};

use crate::lanes::Lanes;
use crate::tile::Tile;
use crate::tiling::{BAND, STRIDE};
use crate::{four, unrolled};

impl Tile {
    /// Whether something at `key` could show at any sample from `first` to `last`, counted from the tile's corner.
    #[inline(always)]
    pub(crate) fn could_show<L: Lanes>(&mut self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        if last[0] - first[0] < 2 * L::N && last[1] - first[1] < 3 * BAND {
            self.could_show_by_rows(l, first, last, key)
        } else {
            self.could_show_by_bands(l, first, last, key)
        }
    }

    /// The same for at most 4×4 samples, with no branch.
    #[inline(always)]
    pub(crate) fn could_show_in_few<L: Lanes>(&self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        let rows =
            four!(i => f32x4::from_slice(l, &self.planes.keys[(first[1] + i).min(last[1]) * STRIDE + first[0]..][..4]));
        let open = rows[0].min(rows[1]).min(rows[2].min(rows[3])).simd_le(key).to_bitmask();
        open & ((2 << (last[0] - first[0])) - 1) != 0
    }

    /// For rows of at most two vectors. Four are taken at a time, so there are few branches to mispredict.
    #[inline(always)]
    fn could_show_by_rows<L: Lanes>(&self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        let (width, mut y) = ((last[0] - first[0] + 1) as i32, first[1]);
        let limits = [limits(l, width, key), limits(l, width - L::N as i32, key)];
        loop {
            let rows = four!(i => &self.planes.keys[(y + i).min(last[1]) * STRIDE + first[0]..][..2 * L::N]);
            let open = unrolled!(0 1, half => {
                let keys = four!(i => l.floats(rows[i], half * L::N));
                keys[0].min(keys[1]).min(keys[2].min(keys[3])).simd_le(limits[half])
            });
            if (open[0] | open[1]).any_true() {
                return true;
            }
            y += 4;
            if y > last[1] {
                return false;
            }
        }
    }

    /// For any size. Whole bands are tested by their floors.
    #[inline(always)]
    fn could_show_by_bands<L: Lanes>(&mut self, l: L, first: [usize; 2], last: [usize; 2], key: f32) -> bool {
        let width = last[0] - first[0] + 1;
        let whole = (width - 1) / L::N * L::N;
        let rest = limits(l, (width - whole) as i32, key);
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

/// `key` in the first `count` lanes, and in the others a key that nothing is behind.
#[inline(always)]
fn limits<L: Lanes>(l: L, count: i32, key: f32) -> L::F {
    l.ramp().simd_lt(count).select(l.float(key), l.float(f32::NEG_INFINITY))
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
