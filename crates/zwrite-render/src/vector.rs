//! SIMD arithmetic that shading and lighting share: three-vectors in structure-of-arrays form, one a lane.

use fearless_simd::prelude::*;
use glam::Vec3;
use zwrite_core::simd::Lanes;
use zwrite_core::three;

/// 2²³, from where an `f32` has no fraction bits. Adding it to a value from 0 up to 2²³ rounds the value to the nearest
/// whole number, and leaves that number in the sum's low 23 bits.
pub(crate) const ROUNDER: f32 = 8_388_608.0;

/// A vector with no greater squared length than this has no direction. It is well above 10⁻³⁸, where squares start to
/// lose bits to underflow.
const MIN_LENGTH_SQUARED: f32 = 1e-30;

/// The x, y and z of one three-vector a lane.
#[derive(Clone, Copy)]
pub(crate) struct V3<L: Lanes>(pub [L::F; 3]);

impl<L: Lanes> V3<L> {
    /// `vector` in every lane.
    #[inline(always)]
    pub(crate) fn splat(l: L, vector: Vec3) -> Self {
        Self(l.spread(vector.to_array()))
    }

    /// The first three of some values.
    #[inline(always)]
    pub(crate) fn first_three<const K: usize>(values: [L::F; K]) -> Self {
        Self(three!(i => values[i]))
    }

    /// The dot product.
    #[inline(always)]
    pub(crate) fn dot(self, other: Self) -> L::F {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    /// The right-handed cross product.
    #[inline(always)]
    pub(crate) fn cross(self, other: Self) -> Self {
        Self(three!(i => self.0[(i + 1) % 3] * other.0[(i + 2) % 3] - self.0[(i + 2) % 3] * other.0[(i + 1) % 3]))
    }

    /// The vector times a factor.
    #[inline(always)]
    pub(crate) fn scaled(self, factor: L::F) -> Self {
        Self(three!(i => self.0[i] * factor))
    }

    /// The vector normalised to unit length. Zero stays zero.
    #[inline(always)]
    pub(crate) fn unit(self) -> Self {
        let length = (self.dot(self) + f32::MIN_POSITIVE).sqrt();
        self.scaled(L::F::splat(length.token(), 1.0) / length)
    }

    /// The vector normalised to unit length, or `other` where it is about zero or not finite.
    #[inline(always)]
    pub(crate) fn unit_or(self, other: Self) -> Self {
        let squared = self.dot(self);
        let unit = self.scaled(L::F::splat(squared.token(), 1.0) / squared.sqrt());
        let has_direction = squared.simd_gt(MIN_LENGTH_SQUARED) & squared.simd_lt(f32::MAX);
        if has_direction.all_true() { unit } else { unit.or(has_direction, other) }
    }

    /// The product of a matrix, given row by row, and this vector.
    #[inline(always)]
    pub(crate) fn mapped(self, rows: &[[f32; 3]; 3]) -> Self {
        Self(three!(i => self.0[0] * rows[i][0] + self.0[1] * rows[i][1] + self.0[2] * rows[i][2]))
    }

    /// The product of a matrix, given row by row, and (x, y, 1).
    #[inline(always)]
    pub(crate) fn of_pixel([x, y]: [L::F; 2], rows: &[[f32; 3]; 3]) -> Self {
        Self(three!(i => x * rows[i][0] + y * rows[i][1] + rows[i][2]))
    }

    /// This vector in the `chosen` lanes, and `other` elsewhere.
    #[inline(always)]
    pub(crate) fn or(self, chosen: L::M, other: Self) -> Self {
        Self(three!(i => chosen.select(self.0[i], other.0[i])))
    }

    /// This vector or its opposite, whichever has a dot product with `side` that is not negative.
    #[inline(always)]
    pub(crate) fn face_forward(self, side: Self) -> Self {
        let along = self.dot(side);
        self.scaled(L::F::splat(along.token(), 1.0).copysign(along))
    }
}

/// Implements operators that work on each component alone.
macro_rules! componentwise {
    ($($name:ident $method:ident $operator:tt),*) => {$(
        impl<L: Lanes> std::ops::$name for V3<L> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(three!(i => self.0[i] $operator other.0[i]))
            }
        }
    )*};
}

componentwise!(Add add +, Sub sub -, Mul mul *);

/// A matrix's rows in `f32`, as [`V3::mapped`] and [`V3::of_pixel`] take them.
pub(crate) fn rows(matrix: glam::DMat3) -> [[f32; 3]; 3] {
    matrix.transpose().as_mat3().to_cols_array_2d()
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    fn splat(vector: Vec3) -> V3<Fallback> {
        V3::splat(Fallback::new(), vector)
    }

    fn first_lane(vector: V3<Fallback>) -> Vec3 {
        vector.0.map(|component| component[0]).into()
    }

    #[test]
    fn products_match_glam_on_whole_numbers() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let [a, b, c] = [(); 3].map(|()| Vec3::from([(); 3].map(|()| f32::from(rng.i8(..)))));
            let matrix = glam::Mat3::from_cols(a, b, c);
            assert_eq!(splat(a).dot(splat(b))[0], a.dot(b));
            assert_eq!(first_lane(splat(a).cross(splat(b))), a.cross(b));
            assert_eq!(first_lane(splat(c).mapped(&rows(matrix.as_dmat3()))), matrix * c);
        }
    }

    #[test]
    fn vectors_without_a_direction_fall_back() {
        assert_eq!(first_lane(splat(Vec3::ZERO).unit()), Vec3::ZERO);
        assert_eq!(first_lane(splat(Vec3::Y * 4.0).unit_or(splat(Vec3::X))), Vec3::Y);
        for value in [0.0, 1e-20, 1e20, f32::NAN] {
            assert_eq!(first_lane(splat(Vec3::splat(value)).unit_or(splat(Vec3::X))), Vec3::X);
        }
    }
}
