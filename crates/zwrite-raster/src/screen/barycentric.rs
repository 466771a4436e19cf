//! Perspective-correct barycentric coordinates, and the interpolation of vertex attributes with them.
//!
//! The coordinates come straight from the homogeneous corners, so they need no clipping and hold for triangles that
//! pass behind the eye. The method is that of Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous
//! Coordinates" (1997).

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, at_least, saturate};
use zwrite_core::three;

/// A vertex attribute of `K` components, for one triangle a lane, in the form that is quickest to interpolate: its
/// value at the first corner, then what it gains along the edges to the second and the third corner.
#[derive(Clone, Copy)]
pub struct EdgeDeltas<L: Lanes, const K: usize>(pub [[L::F; K]; 3]);

impl<L: Lanes, const K: usize> EdgeDeltas<L, K> {
    /// Takes the attribute's values at the three corners.
    #[inline(always)]
    pub fn new([a, mut b, mut c]: [[L::F; K]; 3]) -> Self {
        for k in 0..K {
            b[k] -= a[k];
            c[k] -= a[k];
        }
        Self([a, b, c])
    }

    /// Interpolates the attribute, given the barycentric weights of the second and the third corner.
    #[inline(always)]
    pub fn at(&self, weights: [L::F; 2]) -> [L::F; K] {
        let mut values = self.change(weights);
        for k in 0..K {
            values[k] += self.0[0][k];
        }
        values
    }

    /// What the attribute gains when the weights of the second and the third corner change by `weights`.
    #[inline(always)]
    pub fn change(&self, weights: [L::F; 2]) -> [L::F; K] {
        let mut values = self.0[1];
        for k in 0..K {
            values[k] = values[k] * weights[0] + self.0[2][k] * weights[1];
        }
        values
    }
}

/// The barycentric weights of a triangle's second and third corner as functions of the pixel, for one triangle a lane.
#[derive(Clone, Copy)]
pub struct Barycentrics<L: Lanes> {
    /// Three linear functions of the pixel, each a factor for x, a factor for y and a constant. The first two are the
    /// weights' numerators, and the last is their common denominator.
    pub planes: [[L::F; 3]; 3],
}

impl<L: Lanes> Barycentrics<L> {
    /// Takes the corners' homogeneous (x, y, w), which land on the image at (x/w, y/w).
    #[inline(always)]
    pub fn new(EdgeDeltas([a, ab, ac]): EdgeDeltas<L, 3>) -> Self {
        // This is Cramer's rule for a + u·ab + v·ac = w·(x, y, 1).
        Self { planes: [cross::<L>(ac, a), cross::<L>(a, ab), cross::<L>(ab, ac)] }
    }

    /// Takes a segment's ends as the first two corners. The second's weight changes only along the segment's image, and
    /// the third corner has none.
    #[inline(always)]
    pub fn along_segment(l: L, EdgeDeltas([a, ab, _]): EdgeDeltas<L, 3>) -> Self {
        // The line through both ends has this normal on the image, which as a direction has a w of 0.
        let [x, y, _] = cross::<L>(a, ab);
        let mut weights = Self::new(EdgeDeltas([a, ab, [x, y, l.float(0.0)]]));
        weights.planes[1] = l.spread([0.0; 3]);
        weights
    }

    /// Weights that are zero at every pixel, so that interpolation gives the first corner's value.
    #[inline(always)]
    pub fn constant(l: L) -> Self {
        Self { planes: [l.spread([0.0; 3]), l.spread([0.0; 3]), l.spread([0.0, 0.0, 1.0])] }
    }

    /// The two weights at a pixel position, and their screen-space derivatives as `[along x, along y]`.
    ///
    /// Snapping lets a triangle cover samples just outside it, so the weights are clamped to the triangle. The
    /// derivatives are those of the weights before clamping.
    #[inline(always)]
    pub fn with_derivatives(&self, pixel: [L::F; 2]) -> ([L::F; 2], [[L::F; 2]; 2]) {
        let (weights, slopes) = self.extrapolated(pixel);
        let second = saturate::<L>(weights[0]);
        let third = at_least::<L>(weights[1], L::F::splat(second.token(), 0.0)).min(-second + 1.0);
        ([second, third], slopes)
    }

    /// The same, but not clamped, for a position that may lie outside the triangle. They need not be finite.
    #[inline(always)]
    pub fn extrapolated(&self, [x, y]: [L::F; 2]) -> ([L::F; 2], [[L::F; 2]; 2]) {
        let zero = L::F::splat(x.token(), 0.0);
        let one = L::F::splat(x.token(), 1.0);
        let planes = &self.planes;
        let values = three!(i => planes[i][0] * x + (planes[i][1] * y + planes[i][2]));
        let inverse_denominator = one / values[2];
        let weights = [values[0] * inverse_denominator, values[1] * inverse_denominator];

        // By the quotient rule, (n/d)′ = (n′ − (n/d)·d′) / d.
        let mut slopes = [[zero; 2]; 2];
        for axis in 0..2 {
            for i in 0..2 {
                slopes[axis][i] = (planes[i][axis] - weights[i] * planes[2][axis]) * inverse_denominator;
            }
        }
        (weights, slopes)
    }
}

/// The cross product p × q.
#[inline(always)]
fn cross<L: Lanes>(p: [L::F; 3], q: [L::F; 3]) -> [L::F; 3] {
    three!(i => p[(i + 1) % 3] * q[(i + 2) % 3] - p[(i + 2) % 3] * q[(i + 1) % 3])
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;
    use glam::{DMat3, DVec2, DVec3, Vec3};

    use super::*;

    const SCALAR: Fallback = Fallback::new();

    /// The weights and their derivatives along x and y, in one lane.
    fn evaluate(corners: [[f32; 3]; 3], pixel: [f32; 2]) -> [DVec2; 3] {
        let corners = EdgeDeltas::<Fallback, 3>::new(corners.map(|corner| SCALAR.spread(corner)));
        let (weights, [along_x, along_y]) = Barycentrics::new(corners).with_derivatives(SCALAR.spread(pixel));
        [weights, along_x, along_y].map(|[u, v]| DVec2::new(u[0].into(), v[0].into()))
    }

    /// The unclamped weights, from inverting the matrix of the corners in `f64`.
    fn reference(corners: [[f32; 3]; 3], pixel: DVec2) -> DVec2 {
        let [a, b, c] = corners.map(|corner| Vec3::from(corner).as_dvec3());
        let over_w = DMat3::from_cols(a, b, c).inverse() * pixel.extend(1.0);
        DVec2::new(over_w.y, over_w.z) / over_w.dot(DVec3::ONE)
    }

    #[test]
    fn weights_and_derivatives_match_f64() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            // Well-shaped triangles about 100 pixels across, whose depths differ by up to a factor of two.
            let corners = [[0.0, 0.0], [100.0, 0.0], [0.0, 100.0]].map(|[x, y]: [f32; 2]| {
                let w = 1.0 + random.f32();
                [(x + 10.0 * random.f32()) * w, (y + 10.0 * random.f32()) * w, w]
            });
            let pixel = [(); 2].map(|()| 10.0 + 35.0 * random.f32());
            let [weights, along_x, along_y] = evaluate(corners, pixel);

            // No sum cancels much in such a triangle, so a weight suffers about a dozen roundings of values below 1.
            let tolerance = 8.0 * f64::from(f32::EPSILON);
            let pixel = DVec2::from(pixel.map(f64::from));
            assert!(weights.abs_diff_eq(reference(corners, pixel), tolerance), "{corners:?} at {pixel}");
            for (slopes, step) in [(along_x, DVec2::X * 1e-3), (along_y, DVec2::Y * 1e-3)] {
                let central_difference = (reference(corners, pixel + step) - reference(corners, pixel - step)) / 2e-3;
                assert!(slopes.abs_diff_eq(central_difference, tolerance / 50.0), "{corners:?} at {pixel}");
            }
        }
    }

    #[test]
    fn a_corner_behind_the_eye_needs_no_clipping() {
        // The point with weights (1/2, 1/4, 1/4) is (2, 4, 1).
        let corners = [[0.0, 0.0, 2.0], [8.0, 0.0, 2.0], [0.0, 16.0, -2.0]];
        assert_eq!(evaluate(corners, [2.0, 4.0])[0], DVec2::splat(0.25));
    }

    #[test]
    fn weights_stay_within_the_triangle() {
        let corners = [[0.0, 0.0, 1.0], [4.0, 0.0, 1.0], [0.0, 4.0, 1.0]];
        assert_eq!(evaluate(corners, [-1.0, 1.0])[0], DVec2::new(0.0, 0.25));
        assert_eq!(evaluate(corners, [3.0, 3.0])[0], DVec2::new(0.75, 0.25));
        // A triangle with no area gives 0/0.
        assert_eq!(evaluate([[1.0; 3]; 3], [1.0, 1.0])[0], DVec2::ZERO);
    }

    #[test]
    fn attributes_are_interpolated_linearly() {
        let attribute = EdgeDeltas::<Fallback, 1>::new([8.0, 16.0, 40.0].map(|value| [SCALAR.float(value)]));
        assert_eq!(attribute.at(SCALAR.spread([0.5, 0.25]))[0][0], 20.0);
        assert_eq!(attribute.change(SCALAR.spread([0.5, 0.25]))[0][0], 12.0);
    }
}
