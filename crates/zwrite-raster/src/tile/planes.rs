//! The storage of one tile: a depth buffer, a primitive ID buffer and one level of Hi-Z, each an array of its own.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;

use crate::screen::fragment::PrimitiveId;
use crate::screen::tiling::{BAND, SAMPLES, STRIDE};

/// A tile's samples. All arrays but the Hi-Z are indexed by place.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Planes {
    /// The depth buffer: the key of what each sample sees.
    pub keys: [f32; SAMPLES],
    /// For each column of each band of [`BAND`] rows, a lower bound on its keys, which is to say its farthest depth.
    /// Drawing only raises keys, so an entry that is out of date is still a bound.
    pub(crate) hi_z: [f32; SAMPLES / BAND],
    /// Each sample's [`PrimitiveId::owner`]. IDs are never cleared, and mean nothing where the key is empty.
    pub owners: [i32; SAMPLES],
    /// Each sample's [`PrimitiveId::triangle`].
    pub(crate) triangles: [i32; SAMPLES],
}

impl Planes {
    /// The primitive ID of one sample.
    #[inline(always)]
    pub(crate) fn id(&self, place: usize) -> PrimitiveId {
        PrimitiveId { owner: self.owners[place] as u32, triangle: self.triangles[place] }
    }

    /// Writes one sample's key and primitive ID.
    #[inline(always)]
    pub(crate) fn set(&mut self, place: usize, key: f32, id: PrimitiveId) {
        self.keys[place] = key;
        self.owners[place] = id.owner as i32;
        self.triangles[place] = id.triangle;
    }

    /// Writes one primitive ID to the `chosen` lanes of the vector of samples from `place` on.
    #[inline(always)]
    pub(crate) fn store_id<L: Lanes>(&mut self, l: L, place: usize, chosen: L::M, id: PrimitiveId) {
        l.store_where(chosen, l.int(id.owner as i32), &mut self.owners[place..][..L::N]);
        l.store_where(chosen, l.int(id.triangle), &mut self.triangles[place..][..L::N]);
    }

    /// The least and the greatest key in each column of the block whose first sample is at `place`. A block is one
    /// vector wide and one band tall.
    #[inline(always)]
    pub(crate) fn block_range<L: Lanes>(&self, l: L, place: usize) -> [L::F; 2] {
        let rows = &self.keys[place..][..(BAND - 1) * STRIDE + L::N];
        let mut least = l.floats(rows, 0);
        let mut most = least;
        for y in 1..BAND {
            let row = l.floats(rows, y * STRIDE);
            least = least.min(row);
            most = most.max(row);
        }
        [least, most]
    }

    /// Brings the Hi-Z of a block up to date. `block` is the [`hi_z_index`] of its first sample, which is at `place`.
    #[inline(always)]
    pub(crate) fn update_hi_z<L: Lanes>(&mut self, l: L, block: usize, place: usize) {
        debug_assert!(block == hi_z_index(place) && (place / STRIDE).is_multiple_of(BAND));
        let [least, _] = self.block_range(l, place);
        least.store_slice(&mut self.hi_z[block..][..L::N]);
    }
}

/// The entry of the Hi-Z that bounds the sample at `place`.
#[inline(always)]
pub(crate) fn hi_z_index(place: usize) -> usize {
    place / (BAND * STRIDE) * STRIDE + place % STRIDE
}

/// The depth test between two fragments of a sample: the greater key wins and, at equal keys, the lesser primitive ID.
#[inline(always)]
pub(crate) fn beats(key: f32, id: PrimitiveId, held_key: f32, held_id: PrimitiveId) -> bool {
    key > held_key || key == held_key && id < held_id
}
