//! The comparison functions of the depth and stencil tests, as in OpenGL's `glDepthFunc`.

use fearless_simd::prelude::*;

use crate::simd::Lanes;

/// The relation that a fragment's value must have to the stored value for the fragment to pass.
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
pub enum Compare {
    // Bits 0, 1 and 2 of each discriminant say whether a lesser, an equal and a greater value pass.
    /// No value passes.
    Never = 0,
    /// A value passes if it is less than the stored one.
    Less = 1,
    /// A value passes if it equals the stored one.
    Equal = 2,
    /// A value passes if it is less than or equal to the stored one.
    #[default]
    LessEqual = 3,
    /// A value passes if it is greater than the stored one.
    Greater = 4,
    /// A value passes if it differs from the stored one.
    NotEqual = 5,
    /// A value passes if it is greater than or equal to the stored one.
    GreaterEqual = 6,
    /// Every value passes.
    Always = 7,
}

impl Compare {
    /// The comparison with less and greater swapped, for values that sort the other way.
    #[must_use]
    pub fn reversed(self) -> Self {
        let bits = self as usize;
        let less = bits & 1;
        let equal = bits >> 1 & 1;
        let greater = bits >> 2;
        <Self as strum::VariantArray>::VARIANTS[greater | equal << 1 | less << 2]
    }

    /// Whether `value` passes against the stored value `held`. Neither should be NaN, which counts as less.
    #[inline(always)]
    pub fn passes<T: PartialOrd>(self, value: T, held: T) -> bool {
        // The relation's bit is 0 for less, 1 for equal and 2 for greater.
        let relation = u8::from(value >= held) + u8::from(value > held);
        self as u8 >> relation & 1 != 0
    }

    /// The lanes that pass, given masks of the lanes whose value is, or may be, less, equal and greater.
    #[inline(always)]
    pub fn of_relations<L: Lanes>(self, l: L, relations: [L::M; 3]) -> L::M {
        let [less, equal, greater] = crate::three!(bit => relations[bit] & L::M::splat(l, self as u8 >> bit & 1 != 0));
        less | equal | greater
    }

    /// The lanes of `values` that pass against the stored values `held`. A lane with NaN never passes.
    #[inline(always)]
    pub fn lanes<L: Lanes>(self, l: L, values: L::F, held: L::F) -> L::M {
        match self {
            Self::LessEqual => values.simd_le(held),
            Self::GreaterEqual => values.simd_ge(held),
            _ => self.of_relations(l, [values.simd_lt(held), values.simd_eq(held), values.simd_gt(held)]),
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    /// Whether 1, 2 and 3 pass against a stored 2.
    const TRUTH_TABLE: [(Compare, [bool; 3]); 8] = [
        (Compare::Never, [false, false, false]),
        (Compare::Less, [true, false, false]),
        (Compare::Equal, [false, true, false]),
        (Compare::LessEqual, [true, true, false]),
        (Compare::Greater, [false, false, true]),
        (Compare::NotEqual, [true, false, true]),
        (Compare::GreaterEqual, [false, true, true]),
        (Compare::Always, [true, true, true]),
    ];

    #[test]
    fn scalars_and_vectors_follow_the_truth_table() {
        let l = Fallback::new();
        for (compare, expected) in TRUTH_TABLE {
            assert_eq!([1, 2, 3].map(|value| compare.passes(value, 2)), expected, "{compare}");
            let passing = compare.lanes(l, l.floats(&[1.0, 2.0, 3.0, f32::NAN], 0), l.float(2.0)).to_bitmask();
            assert_eq!([0, 1, 2].map(|lane| passing >> lane & 1 != 0), expected, "{compare}");
            assert_eq!(passing >> 3, 0, "{compare}");
        }
    }

    #[test]
    fn the_reversed_comparison_agrees_on_negated_values() {
        for (compare, expected) in TRUTH_TABLE {
            assert_eq!([-1, -2, -3].map(|value| compare.reversed().passes(value, -2)), expected, "{compare}");
        }
    }
}
