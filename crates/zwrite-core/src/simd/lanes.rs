//! The vector types that every kernel is written against, once for all instruction sets.
//!
//! The vectors are those of `fearless_simd`. By convention, a kernel calls its [`Lanes`] token `l`.

use std::sync::atomic::{Ordering, compiler_fence};

use fearless_simd::prelude::*;
use fearless_simd::{Fallback, f32x4, i32x4, mask32x4};

/// The most lanes that any vector has.
const MAX_LANES: usize = 16;

/// An instruction set together with the vector width that suits it.
pub trait Lanes: Simd {
    /// The number of lanes in a vector: 4, 8 or 16.
    const N: usize;
    /// A vector of `f32`.
    type F: SimdFloat<Self, Element = f32, Mask = Self::M, ByteVector = Self::Bytes> + SimdCvtFloat<Self::I>;
    /// A vector of `i32`.
    type I: SimdInt<Self, Element = i32, Mask = Self::M, ByteVector = Self::Bytes> + SimdCvtTruncate<Self::F>;
    /// A mask, with one truth value for each lane.
    type M: SimdMask<Self, Element = i32, Ints = Self::I> + Select<Self::F> + Select<Self::I>;
    /// A vector with two `i16` in each 32-bit lane.
    type Pairs: SimdIntWiden<Self, Element = i16, Widened = Self::I, ByteVector = Self::Bytes>;
    /// The bytes of any vector.
    type Bytes: SimdBase<Self, Element = u8, ByteVector = Self::Bytes>;

    /// A vector of `f32` with `value` in every lane.
    #[inline(always)]
    fn float(self, value: f32) -> Self::F {
        Self::F::splat(self, value)
    }

    /// A vector of `i32` with `value` in every lane.
    #[inline(always)]
    fn int(self, value: i32) -> Self::I {
        Self::I::splat(self, value)
    }

    /// Loads the vector of `f32` that starts at `values[at]`. Panics if it passes the end of `values`.
    #[inline(always)]
    fn floats(self, values: &[f32], at: usize) -> Self::F {
        Self::F::from_slice(self, &values[at..][..Self::N])
    }

    /// Loads the vector of `i32` that starts at `values[at]`. Panics if it passes the end of `values`.
    #[inline(always)]
    fn ints(self, values: &[i32], at: usize) -> Self::I {
        Self::I::from_slice(self, &values[at..][..Self::N])
    }

    /// Runs `work`, which must be `#[inline(always)]`, in a function of its own that keeps this instruction set.
    #[inline(never)]
    fn apart<R>(self, work: impl FnOnce() -> R) -> R {
        self.vectorize(work)
    }

    /// Transposes an array of structures into a structure of vectors: lane `i` of vector `k` is `row(i)[k]`.
    #[inline(always)]
    fn gather<const K: usize>(self, row: impl Fn(usize) -> [f32; K]) -> [Self::F; K] {
        let mut columns = [[0.0; MAX_LANES]; K];
        // Columns are transposed in blocks of 4×4, and the up to three that remain are copied value by value.
        let blocked_columns = K - K % 4;
        for lane in (0..Self::N).step_by(4) {
            let rows = [row(lane), row(lane + 1), row(lane + 2), row(lane + 3)];
            for k in (0..blocked_columns).step_by(4) {
                let block = transpose(crate::four!(i => f32x4::from_slice(self, &rows[i][k..k + 4])));
                for i in 0..4 {
                    block[i].store_slice(&mut columns[k + i][lane..lane + 4]);
                }
            }
            for k in blocked_columns..K {
                columns[k][lane..lane + 4].copy_from_slice(&[rows[0][k], rows[1][k], rows[2][k], rows[3][k]]);
            }
        }
        let mut vectors = [self.float(0.0); K];
        for k in 0..K {
            vectors[k] = self.floats(&columns[k], 0);
        }
        vectors
    }

    /// Stores the `chosen` lanes of `values` at the start of `held`, which must be at least a vector long.
    #[inline(always)]
    fn store_where(self, chosen: Self::M, values: Self::I, held: &mut [i32]) {
        let merged = chosen.select(values, self.ints(held, 0));
        // Without the fence the compiler makes a masked store. AVX-512's is quick, but AVX2's takes AMD's processors
        // ten times as long.
        if Self::N < MAX_LANES {
            compiler_fence(Ordering::Release);
        }
        merged.store_slice(&mut held[..Self::N]);
    }

    /// The dot product of lanes that hold two `i16` each: the product of the low halves plus the product of the high
    /// halves. This is one instruction on x86, `pmaddwd`.
    #[inline(always)]
    fn dot_pairs(self, a: Self::I, b: Self::I) -> Self::I {
        a.bitcast::<Self::Pairs>().pairwise_dot_product(b.bitcast::<Self::Pairs>())
    }

    /// One vector for each of `values`, with that value in every lane.
    #[inline(always)]
    fn spread<const K: usize>(self, values: [f32; K]) -> [Self::F; K] {
        let mut vectors = [self.float(0.0); K];
        for k in 0..K {
            vectors[k] = self.float(values[k]);
        }
        vectors
    }

    /// The vector of lane numbers: 0, 1, 2, …
    #[inline(always)]
    fn ramp(self) -> Self::I {
        self.ints(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], 0)
    }
}

/// Implements [`Lanes`] for an instruction set's token, given its lane count and its vector types.
macro_rules! lanes {
    ($token:ty, $n:literal, $f:ident, $i:ident, $m:ident, $pairs:ident, $bytes:ident) => {
        impl Lanes for $token {
            const N: usize = $n;
            type F = $f<Self>;
            type I = $i<Self>;
            type M = $m<Self>;
            type Pairs = fearless_simd::$pairs<Self>;
            type Bytes = fearless_simd::$bytes<Self>;
        }
    };
}

lanes!(Fallback, 4, f32x4, i32x4, mask32x4, i16x8, u8x16);

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;
    use fearless_simd::{f32x8, f32x16, i32x8, i32x16, mask32x8, mask32x16};

    lanes!(fearless_simd::Avx512, 16, f32x16, i32x16, mask32x16, i16x32, u8x64);
    lanes!(fearless_simd::Avx2, 8, f32x8, i32x8, mask32x8, i16x16, u8x32);
    lanes!(fearless_simd::Sse4_2, 4, f32x4, i32x4, mask32x4, i16x8, u8x16);
}

#[cfg(target_arch = "aarch64")]
lanes!(fearless_simd::Neon, 4, f32x4, i32x4, mask32x4, i16x8, u8x16);

/// Work that is compiled once for each instruction set. `run`, and all that it calls with vectors, must be
/// `#[inline(always)]`: a function that is not inlined is compiled for the baseline and is many times slower.
pub trait Kernel {
    /// The result of the work.
    type Output;
    /// Does the work with the vectors of one instruction set.
    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

/// Has `value` written to memory here, and read back from there wherever it is used afterwards.
///
/// Left alone, the compiler hoists out of a loop what only the loop's rare branches need. It then holds more vectors
/// than there are registers, and spills each a second time.
#[inline(always)]
pub fn park<T>(value: &T) {
    std::hint::black_box(value);
}

/// Swaps the rows and columns of a 4×4 matrix.
#[inline(always)]
fn transpose<S: Simd, V: SimdBase<S>>([a, b, c, d]: [V; 4]) -> [V; 4] {
    let (ac_low, ac_high) = a.interleave(c);
    let (bd_low, bd_high) = b.interleave(d);
    let (x, y) = ac_low.interleave(bd_low);
    let (z, w) = ac_high.interleave(bd_high);
    [x, y, z, w]
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCALAR: Fallback = Fallback::new();

    #[test]
    fn gather_turns_rows_into_columns() {
        // Seven columns take both the transposed path and the one for the remainder.
        let columns = SCALAR.gather::<7>(|lane| std::array::from_fn(|column| (10 * lane + column) as f32));
        for (column, vector) in columns.iter().enumerate() {
            assert_eq!(vector.to_array(), [0, 10, 20, 30].map(|row| (row + column) as f32));
        }
    }

    #[test]
    fn store_where_changes_only_the_chosen_lanes() {
        let mut held = [-1; 6];
        let chosen = mask32x4::from_bitmask(SCALAR, 0b1010);
        SCALAR.store_where(chosen, SCALAR.ramp(), &mut held);
        assert_eq!(held, [-1, 1, -1, 3, -1, -1]);
    }

    #[test]
    fn dot_pairs_multiplies_signed_halves() {
        let mut random = fastrand::Rng::with_seed(1);
        let pack = |[low, high]: [i16; 2]| SCALAR.int(i32::from(low) & 0xffff | i32::from(high) << 16);
        for _ in 0..1000 {
            let a = [random.i16(-i16::MAX..), random.i16(..)];
            let b = [random.i16(-i16::MAX..), random.i16(..)];
            let expected = i64::from(a[0]) * i64::from(b[0]) + i64::from(a[1]) * i64::from(b[1]);
            assert_eq!(i64::from(SCALAR.dot_pairs(pack(a), pack(b))[0]), expected);
        }
    }
}
