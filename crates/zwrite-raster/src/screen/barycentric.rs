//! Perspective-correct interpolation, straight from homogeneous corners, so that it needs no clipping.

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, at_least, saturate};
use zwrite_core::three;

/// A value at a triangle's first corner, and what it gains along the edges to the second and third.
#[derive(Clone, Copy)]
pub struct Edgewise<L: Lanes, const K: usize>(pub [[L::F; K]; 3]);

impl<L: Lanes, const K: usize> Edgewise<L, K> {
    /// From the values at the three corners.
    #[inline(always)]
    pub fn new([a, mut b, mut c]: [[L::F; K]; 3]) -> Self {
        for k in 0..K {
            (b[k], c[k]) = (b[k] - a[k], c[k] - a[k]);
        }
        Self([a, b, c])
    }

    /// The values where the second and third corner have these weights.
    #[inline(always)]
    pub fn at(&self, weights: [L::F; 2]) -> [L::F; K] {
        let mut values = self.change(weights);
        for k in 0..K {
            values[k] += self.0[0][k];
        }
        values
    }

    /// What the values gain when those weights change by this much.
    #[inline(always)]
    pub fn change(&self, weights: [L::F; 2]) -> [L::F; K] {
        let mut values = self.0[1];
        for k in 0..K {
            values[k] = values[k] * weights[0] + self.0[2][k] * weights[1];
        }
        values
    }
}

/// The weights of a triangle's second and third corner, as functions of the pixel.
#[derive(Clone, Copy)]
pub struct Barycentrics<L: Lanes> {
    /// Each is a factor for x, a factor for y and a constant. The weights are the first two over the last.
    planes: [[L::F; 3]; 3],
}

impl<L: Lanes> Barycentrics<L> {
    /// From the corners' (x, y, w), which land on the image at (x/w, y/w).
    #[inline(always)]
    pub fn new(Edgewise([a, ab, ac]): Edgewise<L, 3>) -> Self {
        Self {
            planes: three!(plane => {
                let (p, q) = [(ac, a), (a, ab), (ab, ac)][plane];
                three!(i => p[(i + 1) % 3] * q[(i + 2) % 3] - p[(i + 2) % 3] * q[(i + 1) % 3])
            }),
        }
    }

    /// Zero at every pixel.
    #[inline(always)]
    pub fn constant(l: L) -> Self {
        Self { planes: [l.spread([0.0; 3]), l.spread([0.0; 3]), l.spread([0.0, 0.0, 1.0])] }
    }

    /// The weights at a pixel position, and what a step of one pixel to the right, and one down, adds to them.
    ///
    /// Snapping lets a triangle cover samples just outside it, so the weights are kept to it.
    #[inline(always)]
    pub fn with_slopes(&self, [x, y]: [L::F; 2]) -> ([L::F; 2], [[L::F; 2]; 2]) {
        let (zero, one, planes) = (L::F::splat(x.token(), 0.0), L::F::splat(x.token(), 1.0), &self.planes);
        let values = three!(i => planes[i][0] * x + (planes[i][1] * y + planes[i][2]));
        let scale = one / values[2];
        let (weights, mut slopes) = ([values[0] * scale, values[1] * scale], [[zero; 2]; 2]);
        for axis in 0..2 {
            for i in 0..2 {
                slopes[axis][i] = (planes[i][axis] - weights[i] * planes[2][axis]) * scale;
            }
        }
        let second = saturate::<L>(weights[0]);
        ([second, at_least::<L>(weights[1], zero).min(one - second)], slopes)
    }
}
