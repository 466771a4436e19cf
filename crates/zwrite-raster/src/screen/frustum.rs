//! The view frustum in screen space, and the trivial accept and trivial reject tests of triangles against it.
//!
//! A triangle takes the *fast path*, in `f32` and with no clipping, if its corners are between the clipping planes and
//! within a guard band round the image. Any other triangle that may be seen goes to the clipper, in `f64`.

use fearless_simd::prelude::*;
use zwrite_core::simd::Lanes;
use zwrite_core::{Point, Projection};

use super::window::Window;

/// The least w that the fast path divides by. Its reciprocal is far from overflowing `f32`.
pub(crate) const LEAST_W: f32 = 1e-30;

/// The fast path's guard band is as wide as the focal length, up to this many pixels, even round a small image. `f32`
/// resolves 2⁻¹³ pixel there, a 32nd of a snapping step.
const MOST_FOCAL_MARGIN: f32 = 1024.0;

/// How far [`outside`] allows a corner's x and y to be wrong, as a share of |x| + |y|. This is an empirical margin, far
/// above the rounding of a projection in `f32`.
const ROUNDING_SHARE: f32 = 1.0 / 256.0;

/// The volume that is drawn of a whole image.
#[derive(Clone, Copy, Debug)]
pub struct Frustum {
    /// The image's width and height, in pixels.
    pub size: [f32; 2],
    /// The least and the greatest key, which are the far and the near clipping plane.
    pub keys: [f32; 2],
    /// The top-left and the bottom-right corner of the fast path's guard band, within which `f32` places a vertex well
    /// enough: the image, and `margin` more all round.
    band: [[f32; 2]; 2],
    /// How many pixels the fast path's guard band reaches past the image.
    pub margin: f32,
    /// What a key changes by across a pixel, on a plane at 45° to the view: a constant, and a share of the key.
    pub unit_slope: [f32; 2],
}

impl Frustum {
    /// The frustum of an image that is clipped to the least and the greatest of `keys`. `focal` is the focal length in
    /// pixels, or 0 if it is not known.
    pub fn new(size: [usize; 2], keys: [f32; 2], focal: f32) -> Self {
        let size = size.map(|side| side as f32);
        let margin = size[0].max(size[1]).max(focal.min(MOST_FOCAL_MARGIN));
        Self {
            size,
            keys,
            margin,
            band: [[-margin; 2], size.map(|side| side + margin)],
            unit_slope: [f32::INFINITY, 0.0],
        }
    }

    /// The frustum of a camera. It has no far plane, since the depth test against [`Projection::empty_key`] does that
    /// clipping.
    pub fn of(projection: &Projection) -> Self {
        let focal = if projection.orthographic { 0.0 } else { projection.focal() as f32 };
        let near_key = projection.key(projection.near as f32);
        let pixel_width = (1.0 / projection.focal()) as f32;
        let unit_slope = if projection.orthographic { [pixel_width, 0.0] } else { [0.0, pixel_width] };
        Self { unit_slope, ..Self::new(projection.size, [f32::NEG_INFINITY, near_key], focal) }
    }

    /// Trivial accept: the lanes whose box, from `least` to `most` in x, y and key, is within the guard band and
    /// between the clipping planes. The fast path also needs w to be large enough, which the caller checks.
    #[inline(always)]
    pub(crate) fn accepts<L: Lanes>(&self, least: [L::F; 3], most: [L::F; 3]) -> L::M {
        let x_inside = least[0].simd_ge(self.band[0][0]) & most[0].simd_le(self.band[1][0]);
        let y_inside = least[1].simd_ge(self.band[0][1]) & most[1].simd_le(self.band[1][1]);
        x_inside & y_inside & least[2].simd_ge(self.keys[0]) & most[2].simd_le(self.keys[1])
    }
}

/// The separating axis test, with the normals of a triangle's edges as the axes: the lanes whose triangle is more than
/// a pixel away from every sample of the window. That pixel is a generous allowance for snapping and rounding.
#[inline(always)]
pub(crate) fn separated_from_window<L: Lanes>(l: L, x: [L::F; 3], y: [L::F; 3], window: &Window) -> L::M {
    let centre = [0, 1].map(|axis| window.first[axis].midpoint(window.last[axis]));
    let half_size = [0, 1].map(|axis| window.last[axis] - centre[axis] + window.reach + 1.0);
    let mut separated = L::M::splat(l, false);
    for i in 0..3 {
        let next = (i + 1) % 3;
        let opposite = (i + 2) % 3;
        let dx = x[next] - x[i];
        let dy = y[next] - y[i];
        // This edge's function runs from 0 to `at_opposite` over the triangle, and is `at_centre ± radius` over the
        // window.
        let at_opposite = dx * (y[opposite] - y[i]) - dy * (x[opposite] - x[i]);
        let at_centre = dy * (x[i] - centre[0]) - dx * (y[i] - centre[1]);
        let radius = dx.abs() * half_size[1] + dy.abs() * half_size[0];
        let window_above = (at_centre - radius).simd_gt(at_opposite.max(0.0));
        let window_below = (at_centre + radius).simd_lt(at_opposite.min(0.0));
        separated |= window_above | window_below;
    }
    separated
}

/// Trivial reject, as with Cohen and Sutherland's outcodes: the lanes whose triangle lies wholly beyond one side of the
/// window, or wholly behind the eye. The test needs no division, so it holds for corners behind the eye.
#[inline(always)]
pub(crate) fn outside<L: Lanes>(l: L, corners: &[Point<L::F>; 3], frustum: &Frustum, window: &Window) -> L::M {
    let mut before_first = [L::M::splat(l, true); 2];
    let mut past_last = [L::M::splat(l, true); 2];
    let mut behind_eye = L::M::splat(l, true);
    for corner in corners {
        let magnitude = corner.x.abs() + corner.y.abs();
        // The slack is a pixel for snapping, the reach of a lens's samples, and the rounding of the corner.
        let slack = corner.w.abs() * (1.0 + window.reach) + magnitude * ROUNDING_SHARE;
        for (axis, value) in [corner.x, corner.y].into_iter().enumerate() {
            before_first[axis] &= (value + slack).simd_lt(corner.w * window.first[axis]);
            past_last[axis] &= (value - slack).simd_gt(corner.w * window.last[axis]);
        }
        // Dividing by the guard band's extent turns the slack of x and y into a slack of w.
        behind_eye &= (corner.w + magnitude * (ROUNDING_SHARE / frustum.band[1][0])).simd_lt(0.0);
    }
    before_first[0] | past_last[0] | before_first[1] | past_last[1] | behind_eye
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;
    use crate::screen::tiling::Rect;

    const SCALAR: Fallback = Fallback::new();

    fn frustum() -> Frustum {
        Frustum::new([100, 50], [0.25, 4.0], 0.0)
    }

    /// The samples from (10, 10) to (19, 19).
    fn window() -> Window<'static> {
        Window::new(Rect { x: 10, y: 10, width: 10, height: 10 }, None)
    }

    #[test]
    fn points_are_accepted_up_to_the_guard_band_and_the_clipping_planes() {
        let accepts = |point| frustum().accepts::<Fallback>(SCALAR.spread(point), SCALAR.spread(point)).all_true();
        let least = [-100.0, -100.0, 0.25];
        let most = [200.0, 150.0, 4.0];
        assert!(accepts(least) && accepts(most));
        for axis in 0..3 {
            for value in [least[axis].next_down(), most[axis].next_up(), f32::NAN] {
                let mut point = least;
                point[axis] = value;
                assert!(!accepts(point), "{point:?}");
            }
        }
    }

    #[test]
    fn only_triangles_beyond_one_side_or_behind_the_eye_are_outside() {
        let is_outside = |corners: [[f32; 3]; 3]| {
            let points = corners.map(|corner| SCALAR.spread(corner)).map(|[x, y, w]| Point { x, y, w, k: w });
            outside(SCALAR, &points, &frustum(), &window()).all_true()
        };
        for beyond in [[8.0, 15.0, 1.0], [21.0, 15.0, 1.0], [15.0, 8.0, 1.0], [15.0, 21.0, 1.0], [-15.0, -15.0, -1.0]] {
            assert!(is_outside([beyond; 3]), "{beyond:?}");
            assert!(!is_outside([beyond, beyond, [15.0, 15.0, 1.0]]), "{beyond:?}");
        }
        assert!(!is_outside([[0.0, 0.0, 1.0], [90.0, 0.0, 1.0], [0.0, 90.0, 1.0]]));
    }

    #[test]
    fn a_diagonal_edge_separates_once_it_clears_the_window_by_a_pixel() {
        // The long edge is x + y = `sum`, and the window's corner, moved out by a pixel, is (9, 9).
        for (sum, expected) in [(17.5, true), (18.5, false)] {
            let x = SCALAR.spread([-50.0, sum + 50.0, -50.0]);
            let y = SCALAR.spread([-50.0, -50.0, sum + 50.0]);
            assert_eq!(separated_from_window(SCALAR, x, y, &window()).all_true(), expected);
            assert_eq!(separated_from_window(SCALAR, y, x, &window()).all_true(), expected);
        }
    }
}
