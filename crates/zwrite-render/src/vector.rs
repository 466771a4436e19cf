//! Three-vectors, one a lane.

use fearless_simd::prelude::*;
use glam::Vec3;
use zwrite_core::simd::Lanes;
use zwrite_core::three;

#[derive(Clone, Copy)]
pub(crate) struct V3<L: Lanes>(pub [L::F; 3]);

impl<L: Lanes> V3<L> {
    #[inline(always)]
    pub(crate) fn splat(l: L, vector: Vec3) -> Self {
        Self(l.spread(vector.to_array()))
    }

    /// The first three of some values.
    #[inline(always)]
    pub(crate) fn first<const K: usize>(values: [L::F; K]) -> Self {
        Self(three!(i => values[i]))
    }

    #[inline(always)]
    pub(crate) fn dot(self, other: Self) -> L::F {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline(always)]
    pub(crate) fn cross(self, other: Self) -> Self {
        Self(three!(i => self.0[(i + 1) % 3] * other.0[(i + 2) % 3] - self.0[(i + 2) % 3] * other.0[(i + 1) % 3]))
    }

    #[inline(always)]
    pub(crate) fn scaled(self, factor: L::F) -> Self {
        Self(three!(i => self.0[i] * factor))
    }

    /// Of unit length, or zero if it is zero.
    #[inline(always)]
    pub(crate) fn unit(self) -> Self {
        let length = (self.dot(self) + f32::MIN_POSITIVE).sqrt();
        self.scaled(L::F::splat(length.token(), 1.0) / length)
    }

    /// Of unit length, or `other` if it has no direction.
    #[inline(always)]
    pub(crate) fn unit_or(self, other: Self) -> Self {
        let squared = self.dot(self);
        let unit = self.scaled(L::F::splat(squared.token(), 1.0) / squared.sqrt());
        let sound = squared.simd_gt(1e-30) & squared.simd_lt(f32::MAX);
        if sound.all_true() { unit } else { unit.or(sound, other) }
    }

    /// The product of a matrix, given row by row, and this.
    #[inline(always)]
    pub(crate) fn mapped(self, rows: &[[f32; 3]; 3]) -> Self {
        Self(three!(i => self.0[0] * rows[i][0] + self.0[1] * rows[i][1] + self.0[2] * rows[i][2]))
    }

    /// The product of a matrix, given row by row, and (x, y, 1).
    #[inline(always)]
    pub(crate) fn of_pixel([x, y]: [L::F; 2], rows: &[[f32; 3]; 3]) -> Self {
        Self(three!(i => x * rows[i][0] + y * rows[i][1] + rows[i][2]))
    }

    /// This in the `chosen` lanes, and `other` elsewhere.
    #[inline(always)]
    pub(crate) fn or(self, chosen: L::M, other: Self) -> Self {
        Self(three!(i => chosen.select(self.0[i], other.0[i])))
    }

    /// This, or its opposite, whichever has a dot product with `side` that is not negative.
    #[inline(always)]
    pub(crate) fn towards(self, side: Self) -> Self {
        let along = self.dot(side);
        self.scaled(L::F::splat(along.token(), 1.0).copysign(along))
    }
}

macro_rules! lane_by_lane {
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

lane_by_lane!(Add add +, Sub sub -, Mul mul *);

/// A matrix's rows.
pub(crate) fn rows(matrix: glam::DMat3) -> [[f32; 3]; 3] {
    matrix.transpose().as_mat3().to_cols_array_2d()
}
