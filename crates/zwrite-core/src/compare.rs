//! The depth test's comparisons.

use fearless_simd::prelude::*;

use crate::simd::lanes::Lanes;

/// When a fragment passes the depth test: when its depth stands in this relation to the one held.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Compare {
    // The three bits of each value say whether less, equal and greater pass.
    Never = 0,
    Less = 1,
    Equal = 2,
    #[default]
    LessEqual = 3,
    Greater = 4,
    NotEqual = 5,
    GreaterEqual = 6,
    Always = 7,
}

impl Compare {
    /// The comparison for values that sort the other way.
    #[must_use]
    pub fn reversed(self) -> Self {
        let bits = self as usize;
        <Self as strum::VariantArray>::VARIANTS[bits & 2 | bits >> 2 | (bits & 1) << 2]
    }

    /// Whether `value` passes against `held`.
    #[inline(always)]
    pub fn passes<T: PartialOrd>(self, value: T, held: T) -> bool {
        self as u8 >> (u8::from(value >= held) + u8::from(value > held)) & 1 != 0
    }

    /// The lanes that pass, given those where the value is or may be less, equal and greater.
    #[inline(always)]
    pub fn of_relations<L: Lanes>(self, l: L, relations: [L::M; 3]) -> L::M {
        let [less, equal, greater] = crate::three!(bit => relations[bit] & L::M::splat(l, self as u8 >> bit & 1 != 0));
        less | equal | greater
    }

    /// The lanes of `values` that pass against `held`.
    #[inline(always)]
    pub fn lanes<L: Lanes>(self, l: L, values: L::F, held: L::F) -> L::M {
        match self {
            Self::LessEqual => values.simd_le(held),
            Self::GreaterEqual => values.simd_ge(held),
            _ => self.of_relations(l, [values.simd_lt(held), values.simd_eq(held), values.simd_gt(held)]),
        }
    }
}
