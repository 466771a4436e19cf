//! Reading an array at a vector of indices.
//!
//! All lanes are checked against the array's end at once. Checking each read on its own takes more steps than the read.

use fearless_simd::prelude::*;

use crate::lanes::Lanes;

/// For each lane, the `LEN` values that start at `STEP` times its index.
pub struct Picks<'a, T, const STEP: usize, const LEN: usize> {
    values: &'a [T],
    /// Each is small enough for its values to lie within `values`.
    indices: &'a [i32],
}

impl<'a, T, const STEP: usize, const LEN: usize> Picks<'a, T, STEP, LEN> {
    /// The indices count as `u32`. Panics if any is too large.
    #[inline(always)]
    pub fn new<L: Lanes>(_: L, values: &'a [T], indices: &'a L::I) -> Self {
        let last = u32::try_from(values[LEN..].len() / STEP).unwrap_or(u32::MAX);
        assert!(!(*indices ^ i32::MIN).simd_gt(last as i32 ^ i32::MIN).any_true(), "an index is out of range");
        // Read back from memory, a lane costs one load; taken out of its vector, it costs several steps.
        Self { values, indices: std::hint::black_box(indices).as_slice() }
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
pub fn pick_four<L: Lanes, const STEP: usize>(l: L, values: &[f32], indices: &L::I) -> [L::F; 4] {
    let picks = Picks::<_, STEP, 4>::new(l, values, indices);
    l.gather(
        #[inline(always)]
        |lane| *picks.get(lane),
    )
}

/// Each lane's row of three indices, as three vectors.
#[inline(always)]
pub fn pick_rows<L: Lanes>(l: L, rows: &[[u32; 3]], indices: &L::I) -> [L::I; 3] {
    let picks = Picks::<_, 3, 3>::new(l, rows.as_flattened(), indices);
    let columns = l.gather(
        #[inline(always)]
        |lane| {
            let [a, b, c] = *picks.get(lane);
            [f32::from_bits(a), f32::from_bits(b), f32::from_bits(c), 0.0]
        },
    );
    crate::three!(i => columns[i].bitcast())
}
