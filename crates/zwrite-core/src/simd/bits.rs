//! Scalar bit manipulation: walking a bitmask of lanes, and ordering floats as integers.

/// An integer that sorts as `value` does, in the order of [`f32::total_cmp`].
#[inline(always)]
pub fn sortable(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    // Negative floats sort backwards as integers, so all their bits but the sign are flipped.
    let flipped = bits >> 31 & i32::MAX;
    bits ^ flipped
}

/// An iterator over the positions of a mask's set bits, lowest first.
#[derive(Clone)]
pub struct Bits(pub u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then_some(self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        lowest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sortable_integers_have_the_total_order_of_floats() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let [a, b] = [(); 2].map(|()| f32::from_bits(random.u32(..)));
            assert_eq!(sortable(a).cmp(&sortable(b)), a.total_cmp(&b));
        }
    }

    #[test]
    fn set_bits_come_lowest_first() {
        assert_eq!(Bits(1 << 63 | 0b1001).collect::<Vec<_>>(), [0, 3, 63]);
        assert_eq!(Bits(0).next(), None);
    }
}
