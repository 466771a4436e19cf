//! The edge functions of short triangles, after Pineda, "A Parallel Algorithm for Polygon Rasterization" (1988).
//!
//! An edge function is E(x, y) = a·x + b·y + c. It is zero on its edge and positive on the side of the triangle.
//!
//! A short triangle and the samples that it is tested against span less than 128 pixels. So a, b, x and y are each
//! below 2¹⁵ in 1/256 pixel, and a·x + b·y is below 2³¹. An x and a y share a lane as a [`pair`], and one instruction
//! multiplies both and adds the products. Vector arithmetic wraps, which is harmless wherever the final value fits.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::three;

use crate::screen::snap::{ONE_PIXEL, SUBPIXEL_BITS, SUBPIXELS};

/// An offset of one pixel to the right, as a [`pair`].
pub(super) const ONE_RIGHT: i32 = ONE_PIXEL;
/// An offset of one pixel down, as a [`pair`].
pub(super) const ONE_DOWN: i32 = ONE_PIXEL << 16;

/// The [`pair`] (32767, 1). Since |b| < 32767, its dot product with (a, b) has the sign of a, or that of b if a is
/// zero.
const LEXICOGRAPHIC_WEIGHTS: i32 = (1 << 16) | i16::MAX as i32;

/// Packs the lowest 16 bits of `x` into the low half of each lane, and those of `y` into the high half.
#[inline(always)]
fn pair<L: Lanes>(x: L::I, y: L::I) -> L::I {
    (x & 0xffff) | (y << 16)
}

/// The three edge functions of each lane's triangle. A sample is covered where none is negative.
#[derive(Clone, Copy)]
pub(crate) struct EdgeFunctions<L: Lanes> {
    /// Each function's constant c: its value at the box's first sample, less one if samples on the edge are excluded.
    pub(super) value: [L::I; 3],
    /// Each function's factors (a, b), as a [`pair`].
    factors: [L::I; 3],
}

impl<L: Lanes> EdgeFunctions<L> {
    /// Forms the functions from snapped corners that are measured from the box's first sample, of which only the lowest
    /// 16 bits count. Also returns twice the signed area, which is positive for a clockwise triangle.
    #[inline(always)]
    pub(crate) fn new(l: L, x: [L::I; 3], y: [L::I; 3]) -> (Self, L::I) {
        let corners = three!(i => pair::<L>(x[i], y[i]).bitcast::<L::Pairs>());
        // A corner turned by a right angle is (y, −x), and the difference of two of those is their edge's normal.
        let rotated = three!(i => ((y[i] & 0xffff) - (x[i] << 16)).bitcast::<L::Pairs>());
        let normals = three!(i => rotated[i] - rotated[(i + 1) % 3]);
        let doubled_area = normals[0].pairwise_dot_product(corners[2] - corners[0]);

        // The normals of counter-clockwise triangles are negated, so that all point inwards.
        let negate = (doubled_area >> 31).bitcast::<L::Pairs>();
        let factors = three!(i => ((normals[i] ^ negate) - negate).bitcast::<L::I>());

        // The top-left rule: a left edge has a > 0, and a top edge has a = 0 and b > 0. Every other edge gets a bias of
        // −1, which puts the samples exactly on it outside.
        let bias = three!(i => l.dot_pairs(factors[i], l.int(LEXICOGRAPHIC_WEIGHTS)) >> 31);
        let value = three!(i => bias[i] - l.dot_pairs(factors[i], corners[i].bitcast()));
        (Self { value, factors }, doubled_area)
    }

    /// Broadcasts the functions of the triangle in `lane` to every lane.
    #[inline(always)]
    pub(super) fn lane(&self, l: L, lane: usize) -> Self {
        Self { value: three!(i => l.int(self.value[i][lane])), factors: three!(i => l.int(self.factors[i][lane])) }
    }

    /// Moves the functions' origin from the pixel `first` to pixel (0, 0).
    #[inline(always)]
    pub(super) fn at_origin(&self, l: L, first: [L::F; 2]) -> Self {
        let change = self.change(l, pair::<L>(first[0].to_int(), first[1].to_int()));
        // `first` is in whole pixels, so the change is scaled to 1/256 pixel afterwards.
        Self { value: three!(i => self.value[i] - (change[i] << SUBPIXEL_BITS)), factors: self.factors }
    }

    /// Moves the functions' origin by a number of pixels along x and y, each a multiple of 1/256.
    #[inline(always)]
    pub(crate) fn moved_by(&self, l: L, [x, y]: [L::F; 2]) -> Self {
        let offsets = pair::<L>((x * SUBPIXELS).to_int(), (y * SUBPIXELS).to_int());
        Self { value: self.at(l, offsets), factors: self.factors }
    }

    /// What each function gains over `offsets`, which are pairs in 1/256 pixel.
    #[inline(always)]
    pub(super) fn change(&self, l: L, offsets: L::I) -> [L::I; 3] {
        three!(i => l.dot_pairs(self.factors[i], offsets))
    }

    /// Each function's value at `offsets` from its origin, which are pairs in 1/256 pixel.
    #[inline(always)]
    pub(super) fn at(&self, l: L, offsets: L::I) -> [L::I; 3] {
        let change = self.change(l, offsets);
        three!(i => self.value[i] + change[i])
    }

    /// The mask of lanes whose triangle does not cover its box's first sample.
    #[inline(always)]
    pub(crate) fn miss_first_sample(&self) -> u64 {
        combined_sign::<L>(self.value).simd_lt(0).to_bitmask()
    }
}

/// A value that is negative where any of three edge functions is, and so where the sample is outside the triangle.
#[inline(always)]
pub(super) fn combined_sign<L: Lanes>([a, b, c]: [L::I; 3]) -> L::I {
    a | b | c
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;
    use crate::screen::triangle::doubled_area;
    use crate::setup::tests::harness::{SCALAR, covers};

    #[test]
    fn edge_functions_match_the_integer_reference_over_their_whole_range() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            // On a coarse lattice, many samples lie exactly on an edge or a corner.
            let steps = [4, 8, 127, 127 * ONE_PIXEL][random.usize(..4)];
            let spacing = 127 * ONE_PIXEL / steps;
            let shift = random.i32(0..=steps);
            let [a, b, c, sample] = [(); 4].map(|()| [(); 2].map(|()| (random.i32(0..=steps) - shift) * spacing));
            let corners = [a, b, c];
            // The bits above the lowest 16 must be ignored.
            let [x, y] = [0, 1].map(|axis| corners.map(|corner| SCALAR.int(corner[axis] + 0x4b40_0000)));
            let (edges, area) = EdgeFunctions::new(SCALAR, x, y);
            assert_eq!(i64::from(area[0]), doubled_area(corners));
            if area[0] != 0 {
                let values = edges.at(SCALAR, pair::<Fallback>(SCALAR.int(sample[0]), SCALAR.int(sample[1])));
                assert_eq!(
                    combined_sign::<Fallback>(values)[0] >= 0,
                    covers(corners, sample),
                    "{corners:?} {sample:?}"
                );
                assert_eq!(edges.miss_first_sample() == 0, covers(corners, [0, 0]), "{corners:?}");
            }
        }
    }
}
