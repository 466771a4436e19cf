//! A small cache of values computed per primitive. Neighbouring samples mostly see the same few triangles.

use super::fragment::PrimitiveId;

/// The number of slots, a power of two. It is an empirical size: two for each sample of a tile's row.
const SLOTS: usize = 512;

/// 2³² over the golden ratio, the multiplier of Knuth's Fibonacci hashing.
const FIBONACCI_MULTIPLIER: u32 = 0x9e37_79b9;

/// A direct-mapped cache from a [`PrimitiveId`] to a value.
pub struct PrimitiveCache<T> {
    /// The primitive whose value each slot holds.
    primitives: [Option<PrimitiveId>; SLOTS],
    /// Where each occupied slot's value is in `values`.
    indices: [u16; SLOTS],
    /// The values, which are allocated only as slots are first used.
    values: Vec<T>,
}

impl<T> Default for PrimitiveCache<T> {
    fn default() -> Self {
        Self { primitives: [None; SLOTS], indices: [0; SLOTS], values: Vec::new() }
    }
}

impl<T> PrimitiveCache<T> {
    /// The value of a primitive. If the cache does not hold it, `make` computes it and it evicts its slot's value.
    #[inline(always)]
    pub fn get(&mut self, primitive: PrimitiveId, make: impl FnOnce() -> T) -> &T {
        let combined = (primitive.triangle() ^ (primitive.instance() << 16)) as u32;
        let hash = combined.wrapping_mul(FIBONACCI_MULTIPLIER);
        let slot = (hash >> (u32::BITS - SLOTS.ilog2())) as usize;
        match self.primitives[slot].replace(primitive) {
            Some(held) if held == primitive => {}
            Some(_) => self.values[usize::from(self.indices[slot])] = make(),
            None => {
                debug_assert!(self.values.len() < SLOTS);
                self.indices[slot] = self.values.len() as u16;
                self.values.push(make());
            }
        }
        &self.values[usize::from(self.indices[slot])]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_primitive_gets_its_own_value_through_evictions() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut cache = PrimitiveCache::default();
        for _ in 0..10_000 {
            let primitive = PrimitiveId::new(random.u32(..3), random.i32(0..400), random.bool());
            assert_eq!(*cache.get(primitive, || primitive), primitive);
            assert_eq!(*cache.get(primitive, || unreachable!("the value was just cached")), primitive);
        }
        assert!(cache.values.len() <= SLOTS);
    }
}
