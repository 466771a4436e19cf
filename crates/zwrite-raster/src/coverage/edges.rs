//! The edge functions of triangles under 128 pixels across, whose coordinates fit 16 bits.
//!
//! An x and a y, in 1/256 pixel, share a lane as a [`pair`], so that one step multiplies both and adds the products.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::three;

/// One pixel to the right, and one down, as pairs.
pub(super) const ACROSS: i32 = 256;
pub(super) const DOWN: i32 = 256 << 16;

/// The lowest 16 bits of each, side by side.
#[inline(always)]
fn pair<L: Lanes>(x: L::I, y: L::I) -> L::I {
    x & 0xffff | y << 16
}

/// The three edge functions of each lane's triangle. A sample is covered where none is negative.
#[derive(Clone, Copy)]
pub(crate) struct Edges<L: Lanes> {
    /// Their values at the box's first sample.
    pub(super) value: [L::I; 3],
    /// What x and y are multiplied by, as a pair.
    factors: [L::I; 3],
}

impl<L: Lanes> Edges<L> {
    /// From corners that are measured from the box's first sample, of which only the lowest 16 bits count. Also gives
    /// twice the area, which is positive for a clockwise triangle.
    #[inline(always)]
    pub(crate) fn new(l: L, x: [L::I; 3], y: [L::I; 3]) -> (Self, L::I) {
        let corners = three!(i => pair::<L>(x[i], y[i]).bitcast::<L::Pairs>());
        let turned = three!(i => ((y[i] & 0xffff) - (x[i] << 16)).bitcast::<L::Pairs>());
        let factors = three!(i => turned[i] - turned[(i + 1) % 3]);
        let area = factors[0].pairwise_dot_product(corners[2] - corners[0]);
        // Negate the edges of counter-clockwise triangles, so that inside is positive for all.
        let flip = (area >> 31).bitcast::<L::Pairs>();
        let factors = three!(i => ((factors[i] ^ flip) - flip).bitcast::<L::I>());
        // A sample exactly on an edge is inside if that is a left edge, whose function grows with x, or a top one,
        // whose function grows with y alone.
        let excluded = three!(i => l.dot_pairs(factors[i], l.int(1 << 16 | i32::from(i16::MAX))) >> 31);
        (Self { value: three!(i => excluded[i] - l.dot_pairs(factors[i], corners[i].bitcast())), factors }, area)
    }

    /// One lane's in every lane.
    #[inline(always)]
    pub(super) fn lane(&self, l: L, lane: usize) -> Self {
        Self { value: three!(i => l.int(self.value[i][lane])), factors: three!(i => l.int(self.factors[i][lane])) }
    }

    /// The same functions measured from pixel (0, 0), where they were from `first`.
    #[inline(always)]
    pub(super) fn at_origin(&self, l: L, first: [L::F; 2]) -> Self {
        let change = self.change(l, pair::<L>(first[0].to_int(), first[1].to_int()));
        Self { value: three!(i => self.value[i] - (change[i] << 8)), factors: self.factors }
    }

    /// What each gains over an offset.
    #[inline(always)]
    pub(super) fn change(&self, l: L, offsets: L::I) -> [L::I; 3] {
        three!(i => l.dot_pairs(self.factors[i], offsets))
    }

    /// Their values at an offset.
    #[inline(always)]
    pub(super) fn at(&self, l: L, offsets: L::I) -> [L::I; 3] {
        let change = self.change(l, offsets);
        three!(i => self.value[i] + change[i])
    }

    /// The lanes whose box's first sample is not covered.
    #[inline(always)]
    pub(crate) fn miss_first_sample(&self) -> u64 {
        signs::<L>(self.value).simd_lt(0).to_bitmask()
    }
}

/// Negative where any of three values is.
#[inline(always)]
pub(super) fn signs<L: Lanes>([a, b, c]: [L::I; 3]) -> L::I {
    a | b | c
}
