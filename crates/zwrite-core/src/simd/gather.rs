//! Reading an array at a vector of indices.
//!
//! All lanes are checked against the array's end at once. Checking each read on its own takes more steps than the read.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, park};

/// For each lane, the `LEN` values that start at `STEP` times its index.
pub struct Gather<'a, T, const STEP: usize, const LEN: usize> {
    values: &'a [T],
    /// Each is small enough for its values to lie within `values`.
    indices: &'a [i32],
}

impl<'a, T, const STEP: usize, const LEN: usize> Gather<'a, T, STEP, LEN> {
    /// The indices count as `u32`, and those after the last whole vector are ignored. Panics if any is too large.
    #[inline(always)]
    pub fn new<L: Lanes>(l: L, values: &'a [T], indices: &'a [i32]) -> Self {
        let (indices, mut largest) = (&indices[..indices.len() / L::N * L::N], l.int(i32::MIN));
        for indices in indices.chunks_exact(L::N) {
            largest = largest.max(l.ints(indices, 0) ^ i32::MIN);
        }
        let last = u32::try_from(values[LEN..].len() / STEP).unwrap_or(u32::MAX);
        assert!(!largest.simd_gt(last as i32 ^ i32::MIN).any_true(), "an index is out of range");
        // Read back from memory, a lane costs one load; taken out of its vector, it costs several steps.
        park(&indices.as_ptr());
        Self { values, indices }
    }

    /// For each vector of indices, gives `take` its place among them, and the columns of the rows that `row` makes.
    #[inline(always)]
    pub fn gather<L: Lanes, const K: usize>(
        &self,
        l: L,
        row: impl Fn(&[T; LEN]) -> [f32; K],
        mut take: impl FnMut(usize, [L::F; K]),
    ) {
        for (vector, indices) in self.indices.chunks_exact(L::N).enumerate() {
            let gather = Self { values: self.values, indices };
            take(
                vector * L::N,
                l.gather(
                    #[inline(always)]
                    |lane| row(gather.get(lane)),
                ),
            );
        }
    }

    /// One lane's values.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn get(&self, lane: usize) -> &'a [T; LEN] {
        // SAFETY: `new` saw that `STEP * index + LEN` is at most the length of `values`, for every index.
        unsafe { &*self.values.as_ptr().add(STEP * self.indices[lane] as u32 as usize).cast() }
    }
}

/// For each lane, the four values that start at `STEP` times its index, as four vectors.
#[inline(always)]
pub fn gather_four<L: Lanes, const STEP: usize>(l: L, values: &[f32], indices: &L::I) -> [L::F; 4] {
    let gather = Gather::<_, STEP, 4>::new(l, values, indices.as_slice());
    l.gather(
        #[inline(always)]
        |lane| *gather.get(lane),
    )
}

/// Each lane's row of three indices, as three vectors.
#[inline(always)]
pub fn gather_rows<L: Lanes>(l: L, rows: &[[u32; 3]], indices: &L::I) -> [L::I; 3] {
    let gather = Gather::<_, 3, 3>::new(l, rows.as_flattened(), indices.as_slice());
    let columns = l.gather(
        #[inline(always)]
        |lane| {
            let [a, b, c] = *gather.get(lane);
            [f32::from_bits(a), f32::from_bits(b), f32::from_bits(c), 0.0]
        },
    );
    crate::three!(i => columns[i].bitcast())
}
