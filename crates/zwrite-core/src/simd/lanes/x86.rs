//! The instruction sets of x86, and the few operations for which each has something quicker than portable code.

use std::arch::x86_64::*;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16, i32x4, i32x8, i32x16, kernel, mask32x4, mask32x8, mask32x16};

use super::{Lanes, MAX_LANES};

kernel! {
    #[inline(always)]
    fn mul_pairs_512(simd: Avx512, a: __m512i, b: __m512i) -> __m512i { _mm512_mulhrs_epi16(a, b) }
}
kernel! {
    #[inline(always)]
    fn mul_pairs_256(simd: Avx2, a: __m256i, b: __m256i) -> __m256i { _mm256_mulhrs_epi16(a, b) }
}
kernel! {
    #[inline(always)]
    fn mul_pairs_128(simd: Sse4_2, a: __m128i, b: __m128i) -> __m128i { _mm_mulhrs_epi16(a, b) }
}
kernel! {
    #[inline(always)]
    fn permute_512(simd: Avx512, values: __m512, lanes: __m512i) -> __m512 { _mm512_permutexvar_ps(lanes, values) }
}
kernel! {
    #[inline(always)]
    fn permute_256(simd: Avx2, values: __m256, lanes: __m256i) -> __m256 { _mm256_permutevar8x32_ps(values, lanes) }
}
kernel! {
    /// Transposes the 4×4 block in the low halves of four vectors, and that in their high halves.
    #[inline(always)]
    fn transpose_halves(simd: Avx2, rows: [__m256; 4]) -> [__m256; 4] {
        let upper_xy = _mm256_unpacklo_ps(rows[0], rows[1]);
        let upper_zw = _mm256_unpackhi_ps(rows[0], rows[1]);
        let lower_xy = _mm256_unpacklo_ps(rows[2], rows[3]);
        let lower_zw = _mm256_unpackhi_ps(rows[2], rows[3]);
        [
            _mm256_shuffle_ps::<0b01_00_01_00>(upper_xy, lower_xy),
            _mm256_shuffle_ps::<0b11_10_11_10>(upper_xy, lower_xy),
            _mm256_shuffle_ps::<0b01_00_01_00>(upper_zw, lower_zw),
            _mm256_shuffle_ps::<0b11_10_11_10>(upper_zw, lower_zw),
        ]
    }
}

lanes! {
    fearless_simd::Avx512, 16, f32x16, i32x16, mask32x16, i16x32, u8x64,
    fn mul_pairs(self, a: Self::I, b: Self::I) -> Self::I {
        mul_pairs_512(self, a.into(), b.into()).simd_into(self)
    },
    fn permute(self, values: Self::F, lanes: Self::I) -> Self::F {
        permute_512(self, values.into(), lanes.into()).simd_into(self)
    }
}

lanes! {
    fearless_simd::Avx2, 8, f32x8, i32x8, mask32x8, i16x16, u8x32,
    fn mul_pairs(self, a: Self::I, b: Self::I) -> Self::I {
        mul_pairs_256(self, a.into(), b.into()).simd_into(self)
    },
    fn permute(self, values: Self::F, lanes: Self::I) -> Self::F {
        permute_256(self, values.into(), lanes.into()).simd_into(self)
    },
    // Shuffles across a vector's halves are slow, so each row is loaded into the half where it belongs.
    fn transpose(self, rows: &[[f32; 4]; MAX_LANES]) -> [Self::F; 4] {
        let pairs = crate::four!(i => f32x4::from_slice(self, &rows[i]).combine(f32x4::from_slice(self, &rows[i + 4])));
        let columns = transpose_halves(self, crate::four!(i => pairs[i].into()));
        crate::four!(i => columns[i].simd_into(self))
    }
}

lanes! {
    fearless_simd::Sse4_2, 4, f32x4, i32x4, mask32x4, i16x8, u8x16,
    fn mul_pairs(self, a: Self::I, b: Self::I) -> Self::I {
        mul_pairs_128(self, a.into(), b.into()).simd_into(self)
    }
}
