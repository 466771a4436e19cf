//! Gathers: reading an array at a vector of indices.
//!
//! All lanes are checked against the array's end at once. A bounds check for each read would take more
//! instructions than the read.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, park};

/// A list of indices that have been checked against an array. Each selects the row of `LEN` values that starts at
/// `STEP` times the index.
pub struct Gather<'a, T, const STEP: usize, const LEN: usize> {
    values: &'a [T],
    /// A whole number of vectors of indices, each small enough for its row to lie within `values`.
    indices: &'a [i32],
}

impl<'a, T, const STEP: usize, const LEN: usize> Gather<'a, T, STEP, LEN> {
    /// Checks `indices`, which count as `u32`. Indices after the last whole vector are ignored.
    ///
    /// # Panics
    ///
    /// If any index's row passes the end of `values`, or if `values` is shorter than one row.
    #[inline(always)]
    pub fn new<L: Lanes>(l: L, values: &'a [T], indices: &'a [i32]) -> Self {
        let indices = &indices[..indices.len() / L::N * L::N];
        // Flipping the sign bit makes signed comparisons order the indices as unsigned numbers.
        let mut largest = l.int(i32::MIN);
        for vector in indices.chunks_exact(L::N) {
            largest = largest.max(l.ints(vector, 0) ^ i32::MIN);
        }
        let last_valid = u32::try_from(values[LEN..].len() / STEP).unwrap_or(u32::MAX);
        assert!(!largest.simd_gt(last_valid as i32 ^ i32::MIN).any_true(), "an index is out of range");
        // An index that is read back from memory costs one load, and one extracted from its vector costs several steps.
        park(&indices.as_ptr());
        Self { values, indices }
    }

    /// Converts each selected row with `row`, and transposes the results a vector at a time. `take` is called for each
    /// vector with the position of its first index in the list, and with its `K` columns.
    #[inline(always)]
    pub fn gather<L: Lanes, const K: usize>(
        &self,
        l: L,
        row: impl Fn(&[T; LEN]) -> [f32; K],
        mut take: impl FnMut(usize, [L::F; K]),
    ) {
        for (vector, indices) in self.indices.chunks_exact(L::N).enumerate() {
            let gather = Self { values: self.values, indices };
            let columns = l.gather(
                #[inline(always)]
                |lane| row(gather.get(lane)),
            );
            take(vector * L::N, columns);
        }
    }

    /// The row that the index at position `lane` of the list selects.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn get(&self, lane: usize) -> &'a [T; LEN] {
        let start = STEP * self.indices[lane] as u32 as usize;
        debug_assert!(start + LEN <= self.values.len());
        // SAFETY: `new` saw that `STEP * index + LEN` is at most the length of `values`, for every index.
        unsafe { &*self.values.as_ptr().add(start).cast() }
    }
}

/// Gathers the four values that start at `STEP` times each lane's index, as four vectors. Panics if an index is out
/// of range.
#[inline(always)]
pub fn gather_four<L: Lanes, const STEP: usize>(l: L, values: &[f32], indices: &L::I) -> [L::F; 4] {
    let gather = Gather::<_, STEP, 4>::new(l, values, indices.as_slice());
    l.gather(
        #[inline(always)]
        |lane| *gather.get(lane),
    )
}

/// Gathers each lane's row of an index buffer, as three vectors. Panics if an index is out of range.
#[inline(always)]
pub fn gather_rows<L: Lanes>(l: L, rows: &[[u32; 3]], indices: &L::I) -> [L::I; 3] {
    let gather = Gather::<_, 3, 3>::new(l, rows.as_flattened(), indices.as_slice());
    let columns = l.gather(
        #[inline(always)]
        |lane| {
            let [a, b, c] = *gather.get(lane);
            // The bits are only moved, and four columns transpose faster than three.
            [f32::from_bits(a), f32::from_bits(b), f32::from_bits(c), 0.0]
        },
    );
    crate::three!(i => columns[i].bitcast())
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    const SCALAR: Fallback = Fallback::new();

    #[test]
    fn whole_vectors_are_gathered_and_the_remainder_is_ignored() {
        let values: Vec<f32> = (0..20u8).map(f32::from).collect();
        let indices = [9, 0, 3, 3, 1, 2, 8, 7, 1000];
        let mut gathered = Vec::new();
        let gather = Gather::<_, 2, 2>::new(SCALAR, &values, &indices);
        gather.gather(SCALAR, |row| [row[1]], |first, [column]| gathered.push((first, column.to_array())));
        assert_eq!(gathered, [(0, [19.0, 1.0, 7.0, 7.0]), (4, [3.0, 5.0, 17.0, 15.0])]);
    }

    #[test]
    fn rows_of_indices_keep_bits_that_would_be_signalling_nans() {
        let rows = [[1, 2, 3], [0x7f80_0001, u32::MAX, 0xff80_0001]];
        let columns = gather_rows(SCALAR, &rows, &SCALAR.ints(&[1, 0, 0, 1], 0));
        for (lane, row) in [1, 0, 0, 1].into_iter().enumerate() {
            assert_eq!(columns.map(|column| column[lane] as u32), rows[row]);
        }
    }
}
