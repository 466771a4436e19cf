//! The vector types that every kernel is written against, once for all instruction sets.
//!
//! The vectors are those of `fearless_simd`. By convention, a kernel calls its [`Lanes`] token `l`.

mod mask_tables;

use std::sync::atomic::{Ordering, compiler_fence};

use fearless_simd::prelude::*;
use fearless_simd::{Fallback, f32x4, i32x4, mask32x4};

use mask_tables::{RUNNING_COUNTS, SET_LANES, TABLE_LANES};

/// The most lanes that any vector has.
pub const MAX_LANES: usize = 16;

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
        let mut rows = [[0.0; K]; MAX_LANES];
        for lane in 0..Self::N {
            rows[lane] = row(lane);
        }
        let mut vectors = [self.float(0.0); K];
        // Columns are transposed four at a time, and the up to three that remain are copied value by value.
        let blocked_columns = K - K % 4;
        for k in (0..blocked_columns).step_by(4) {
            let mut block = [[0.0; 4]; MAX_LANES];
            for lane in 0..Self::N {
                block[lane].copy_from_slice(&rows[lane][k..k + 4]);
            }
            vectors[k..k + 4].copy_from_slice(&self.transpose(&block));
        }
        for k in blocked_columns..K {
            vectors[k] = Self::F::from_fn(
                self,
                #[inline(always)]
                |lane| rows[lane][k],
            );
        }
        vectors
    }

    /// Turns the first `N` rows of x, y, z and w into one vector each of x, y, z and w.
    #[inline(always)]
    fn transpose(self, rows: &[[f32; 4]; MAX_LANES]) -> [Self::F; 4] {
        let [a, b, c, d] = crate::four!(i => self.floats(rows.as_flattened(), i * Self::N));
        let (first_xz, first_yw) = a.deinterleave(b);
        let (second_xz, second_yw) = c.deinterleave(d);
        let (x, z) = first_xz.deinterleave(second_xz);
        let (y, w) = first_yw.deinterleave(second_yw);
        [x, y, z, w]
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

    /// The products of lanes that hold two `i16` each, as fractions of 2¹⁵, rounded to nearest. This is one instruction
    /// on x86, `pmulhrsw`. The two factors must not both be −2¹⁵.
    #[inline(always)]
    fn mul_pairs(self, a: Self::I, b: Self::I) -> Self::I {
        const HALF: i32 = 1 << 14;
        let low = (self.dot_pairs(a & 0xffff, b) + HALF) >> 15;
        let high = (self.dot_pairs(a & !0xffff, b) + HALF) << 1;
        low & 0xffff | high & !0xffff
    }

    /// Lane `i` of the result is the lane `lanes[i]` of `values`. Each of `lanes` must be below `N`.
    #[inline(always)]
    fn permute(self, values: Self::F, lanes: Self::I) -> Self::F {
        let bytes = lanes * 0x0404_0404 + 0x0302_0100;
        Self::F::from_bytes(values.to_bytes().swizzle_dyn(bytes.to_bytes()))
    }

    /// For each lane, how many bits of `mask` are set up to that lane's own, which is included.
    #[inline(always)]
    fn running_count(self, mask: u64) -> Self::I {
        const UP_TO: [i32; MAX_LANES] =
            [1, 3, 7, 0xf, 0x1f, 0x3f, 0x7f, 0xff, 0x1ff, 0x3ff, 0x7ff, 0xfff, 0x1fff, 0x3fff, 0x7fff, 0xffff];
        if Self::N <= TABLE_LANES {
            return self.ints(&RUNNING_COUNTS[mask as u8 as usize].0, 0);
        }
        (self.ints(&UP_TO, 0) & mask as i32).count_ones()
    }

    /// The lanes whose bits are set in `mask`, in order, and then zeros. Permuting by these compacts a vector.
    #[inline(always)]
    fn set_lanes(self, mask: u64) -> Self::I {
        if Self::N <= TABLE_LANES {
            return self.ints(&SET_LANES[mask as u8 as usize].0, 0);
        }
        self.ramp().compress(Self::M::from_bitmask(self, mask))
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

/// Implements [`Lanes`] for an instruction set's token, given its lane count, its vector types, and the methods that take
/// the place of portable ones.
macro_rules! lanes {
    ($token:ty, $n:literal, $f:ident, $i:ident, $m:ident, $pairs:ident, $bytes:ident $(, $method:item)*) => {
        impl Lanes for $token {
            const N: usize = $n;
            type F = $f<Self>;
            type I = $i<Self>;
            type M = $m<Self>;
            type Pairs = fearless_simd::$pairs<Self>;
            type Bytes = fearless_simd::$bytes<Self>;
            $(#[inline(always)] $method)*
        }
    };
}

lanes!(Fallback, 4, f32x4, i32x4, mask32x4, i16x8, u8x16);

#[cfg(target_arch = "x86_64")]
mod x86;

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

    /// Checks the methods that differ by instruction set against plain arithmetic.
    struct AgainstScalars;

    impl Kernel for AgainstScalars {
        type Output = ();

        fn run<L: Lanes>(self, l: L) {
            let mut random = fastrand::Rng::with_seed(2);
            for _ in 0..1000 {
                let [a, b] = [(); 2].map(|()| L::Pairs::from_fn(l, |_| random.i16(-i16::MAX..)));
                let products = l.mul_pairs(a.bitcast(), b.bitcast()).bitcast::<L::Pairs>();
                for i in 0..2 * L::N {
                    let exact = f64::from(a[i]) * f64::from(b[i]) / 32768.0;
                    assert_eq!(f64::from(products[i]), (exact + 0.5).floor());
                }
                let values = L::F::from_fn(l, |_| random.f32());
                let lanes = L::I::from_fn(l, |_| random.i32(0..L::N as i32));
                let mask = random.u64(..1 << L::N);
                let set_lanes = (0..L::N as i32).filter(|lane| mask >> lane & 1 == 1).chain([0; MAX_LANES]);
                assert!(l.set_lanes(mask).as_slice().iter().copied().eq(set_lanes.take(L::N)));
                let rows = [(); MAX_LANES].map(|()| [(); 4].map(|()| random.f32()));
                for i in 0..L::N {
                    assert_eq!(l.transpose(&rows).map(|column| column[i]), rows[i]);
                    assert_eq!(l.permute(values, lanes)[i], values[lanes[i] as usize]);
                    assert_eq!(l.running_count(mask)[i] as u32, (mask << (63 - i)).count_ones());
                }
            }
        }
    }

    #[test]
    fn every_instruction_set_multiplies_permutes_and_counts_alike() {
        for level in crate::simd::SimdLevel::available() {
            crate::simd::set_simd(level);
            crate::simd::dispatch(AgainstScalars);
        }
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
