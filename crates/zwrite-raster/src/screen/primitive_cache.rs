//! What has lately been worked out about triangles. Neighbouring samples see much the same ones.

use super::fragment::PrimitiveId;

const SLOTS: usize = 512;

/// A direct-mapped cache of a value for each source.
pub struct PrimitiveCache<T> {
    sources: [Option<PrimitiveId>; SLOTS],
    /// Where each slot's value is in `values`.
    indices: [u16; SLOTS],
    values: Vec<T>,
}

impl<T> Default for PrimitiveCache<T> {
    fn default() -> Self {
        Self { sources: [None; SLOTS], indices: [0; SLOTS], values: Vec::new() }
    }
}

impl<T> PrimitiveCache<T> {
    /// The value of a source, made now if it is not held.
    #[inline(always)]
    pub fn get(&mut self, source: PrimitiveId, make: impl FnOnce() -> T) -> &T {
        // Fibonacci hashing.
        let hash = ((source.triangle() ^ source.instance() << 16) as u32).wrapping_mul(0x9e37_79b9);
        let slot = (hash >> (u32::BITS - SLOTS.ilog2())) as usize;
        match self.sources[slot].replace(source) {
            Some(held) if held == source => {}
            Some(_) => self.values[usize::from(self.indices[slot])] = make(),
            None => {
                self.indices[slot] = self.values.len() as u16;
                self.values.push(make());
            }
        }
        &self.values[usize::from(self.indices[slot])]
    }
}
