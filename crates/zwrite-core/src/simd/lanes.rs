//! The vector types that every kernel is written against, once for all instruction sets.

use std::sync::atomic::{Ordering, compiler_fence};

use fearless_simd::prelude::*;
use fearless_simd::{Fallback, f32x4, i32x4, mask32x4};

/// An instruction set together with the vector width that suits it.
pub trait Lanes: Simd {
    /// Lanes in a vector: 4, 8 or 16.
    const N: usize;
    /// A vector of `f32`.
    type F: SimdFloat<Self, Element = f32, Mask = Self::M, ByteVector = Self::Bytes> + SimdCvtFloat<Self::I>;
    /// A vector of `i32`.
    type I: SimdInt<Self, Element = i32, Mask = Self::M, ByteVector = Self::Bytes> + SimdCvtTruncate<Self::F>;
    /// One truth value a lane.
    type M: SimdMask<Self, Element = i32, Ints = Self::I> + Select<Self::F> + Select<Self::I>;
    /// Two `i16` a lane.
    type Pairs: SimdIntWiden<Self, Element = i16, Widened = Self::I, ByteVector = Self::Bytes>;
    /// The bytes of any vector.
    type Bytes: SimdBase<Self, Element = u8, ByteVector = Self::Bytes>;

    /// `value` in every lane.
    #[inline(always)]
    fn float(self, value: f32) -> Self::F {
        Self::F::splat(self, value)
    }

    /// `value` in every lane.
    #[inline(always)]
    fn int(self, value: i32) -> Self::I {
        Self::I::splat(self, value)
    }

    /// The vector that starts at `values[at]`.
    #[inline(always)]
    fn floats(self, values: &[f32], at: usize) -> Self::F {
        Self::F::from_slice(self, &values[at..][..Self::N])
    }

    /// The vector that starts at `values[at]`.
    #[inline(always)]
    fn ints(self, values: &[i32], at: usize) -> Self::I {
        Self::I::from_slice(self, &values[at..][..Self::N])
    }

    /// Runs `work`, which must be `#[inline(always)]`, in a function of its own that keeps this instruction set.
    #[inline(never)]
    fn apart<R>(self, work: impl FnOnce() -> R) -> R {
        self.vectorize(work)
    }

    /// A vector for each of `K` columns, whose lanes come from the rows that `row` gives for them.
    #[inline(always)]
    fn gather<const K: usize>(self, row: impl Fn(usize) -> [f32; K]) -> [Self::F; K] {
        let mut columns = [[0.0; 16]; K];
        for lane in (0..Self::N).step_by(4) {
            let rows = [row(lane), row(lane + 1), row(lane + 2), row(lane + 3)];
            for k in (0..K - K % 4).step_by(4) {
                let four = transpose(crate::four!(i => f32x4::from_slice(self, &rows[i][k..k + 4])));
                for i in 0..4 {
                    four[i].store_slice(&mut columns[k + i][lane..lane + 4]);
                }
            }
            for k in K - K % 4..K {
                columns[k][lane..lane + 4].copy_from_slice(&[rows[0][k], rows[1][k], rows[2][k], rows[3][k]]);
            }
        }
        let mut vectors = [self.float(0.0); K];
        for k in 0..K {
            vectors[k] = self.floats(&columns[k], 0);
        }
        vectors
    }

    /// Stores the `chosen` lanes of `values` at the start of `held`.
    #[inline(always)]
    fn store_where(self, chosen: Self::M, values: Self::I, held: &mut [i32]) {
        let merged = chosen.select(values, self.ints(held, 0));
        // Without this the compiler makes a masked store. AVX-512's is quick, but AVX2's takes AMD's processors ten
        // times as long.
        if Self::N < 16 {
            compiler_fence(Ordering::Release);
        }
        merged.store_slice(&mut held[..Self::N]);
    }

    /// For lanes that hold two `i16` each, the product of the low halves plus that of the high.
    #[inline(always)]
    fn dot_pairs(self, a: Self::I, b: Self::I) -> Self::I {
        a.bitcast::<Self::Pairs>().pairwise_dot_product(b.bitcast::<Self::Pairs>())
    }

    /// Each of `values` in every lane of its vector.
    #[inline(always)]
    fn spread<const K: usize>(self, values: [f32; K]) -> [Self::F; K] {
        let mut vectors = [self.float(0.0); K];
        for k in 0..K {
            vectors[k] = self.float(values[k]);
        }
        vectors
    }

    /// 0, 1, 2, …
    #[inline(always)]
    fn ramp(self) -> Self::I {
        self.ints(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], 0)
    }
}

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
    /// What the work gives.
    type Output;
    /// Does the work.
    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

/// An array of `body` at each of some numbers, without the closure that `array::from_fn` might fail to inline.
#[macro_export]
macro_rules! unrolled {
    ($($number:literal)*, $i:ident => $body:expr) => {
        [$({
            let $i: usize = $number;
            $body
        }),*]
    };
}

/// `[body(0), body(1), body(2)]`.
#[macro_export]
macro_rules! three {
    ($i:ident => $body:expr) => { $crate::unrolled!(0 1 2, $i => $body) };
}

/// `[body(0), body(1), body(2), body(3)]`.
#[macro_export]
macro_rules! four {
    ($i:ident => $body:expr) => { $crate::unrolled!(0 1 2 3, $i => $body) };
}

/// Has `value` written to memory here, and read back from there wherever it is used after.
///
/// Left alone, the compiler works out ahead of a loop what only its rare branches need, and keeps more vectors than
/// there are registers, so that each is stored twice.
#[inline(always)]
pub fn park<T>(value: &T) {
    std::hint::black_box(value);
}

/// Swaps the rows and columns of a 4×4 matrix.
#[inline(always)]
fn transpose<S: Simd, V: SimdBase<S>>([a, b, c, d]: [V; 4]) -> [V; 4] {
    let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(c), b.interleave(d));
    let ((x, y), (z, w)) = (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
    [x, y, z, w]
}

#[inline(always)]
pub fn min3<S: Simd, V: SimdBase<S>>([a, b, c]: [V; 3]) -> V {
    a.min(b).min(c)
}

#[inline(always)]
pub fn max3<S: Simd, V: SimdBase<S>>([a, b, c]: [V; 3]) -> V {
    a.max(b).max(c)
}

/// The greater of the two, or `floor` where `value` is NaN.
#[inline(always)]
pub fn at_least<L: Lanes>(value: L::F, floor: L::F) -> L::F {
    // That is what x86's own maximum gives, in a third of the steps.
    if cfg!(target_arch = "x86_64") { value.max(floor) } else { value.max_precise(floor) }
}

/// `value` kept from 0 to 1. NaN becomes 0.
#[inline(always)]
pub fn saturate<L: Lanes>(value: L::F) -> L::F {
    at_least::<L>(value, L::F::splat(value.token(), 0.0)).min(1.0)
}

/// Four values from 0 to 255, rounded, as the bytes of each lane.
#[inline(always)]
pub fn pack_bytes<L: Lanes>(values: [L::F; 4]) -> L::I {
    // Adding 2²³ rounds, and leaves the byte in the float's lowest bits.
    let bytes = crate::four!(i => (values[i] + 8_388_608.0).bitcast::<L::I>());
    bytes[0] & 0xff | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24
}

/// An integer that sorts as `value` does.
#[inline(always)]
pub fn sortable(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    bits ^ (bits >> 31 & i32::MAX)
}

/// The places of the set bits, lowest first.
#[derive(Clone)]
pub struct Bits(pub u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let place = (self.0 != 0).then_some(self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        place
    }
}
