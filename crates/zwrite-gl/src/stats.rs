//! What a draw reports.

/// The fragment counts of one draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrawStats {
    /// The fragments that passed the depth test and were not discarded: the result of an occlusion query.
    pub passed: u64,
    /// The fragments that were shaded. There are none with colour writes off, unless the shader discards.
    pub shaded: u64,
}

impl std::ops::AddAssign for DrawStats {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.shaded += other.shaded;
    }
}

impl std::iter::Sum for DrawStats {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|stats| sum += stats);
        sum
    }
}
