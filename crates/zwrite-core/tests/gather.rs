//! The one check that stands before the rasteriser's unchecked reads.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Kernel, Lanes, dispatch, gather_four};

/// The last of the four values at three times an index, which only the last lane has.
struct Pick<'a>(&'a [f32], i32);

impl Kernel for Pick<'_> {
    type Output = f32;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> f32 {
        let indices = l.ramp().simd_eq(L::N as i32 - 1).select(l.int(self.1), l.int(0));
        gather_four::<L, 3>(l, self.0, &indices)[3][L::N - 1]
    }
}

#[test]
fn an_index_is_refused_just_where_its_values_pass_the_end() {
    let values: Vec<f32> = (0..11u8).map(f32::from).collect();
    for length in [0, 3, 4, 6, 7, 9, 10, 11] {
        for index in [0, 1, 2, 3, -1, i32::MIN, i32::MAX] {
            let picked = std::panic::catch_unwind(|| dispatch(Pick(&values[..length], index))).ok();
            assert_eq!(picked, values[..length].get(3 * index as u32 as usize + 3).copied(), "{index} of {length}");
        }
    }
}
