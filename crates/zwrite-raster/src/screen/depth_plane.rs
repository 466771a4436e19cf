//! The depth plane: a triangle's depth key as a linear function of the pixel. Every coverage routine evaluates this one
//! expression, in the same order, so all give the same bits.
//!
//! The plane comes from the vertices before they are snapped or clipped. Snapping moves a vertex by up to 1/512 pixel,
//! which on a distant floor would be 2e-4 of the depth.

use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use zwrite_core::simd::{Lanes, max3, min3};
use zwrite_core::three;

use super::window::Window;

/// The share of their magnitude by which a triangle's keys may pass the range of its corners' keys.
///
/// Snapping lets a triangle cover samples up to 1/512 pixel outside it. This allows for that wherever the key changes
/// by at most an eighth of itself per pixel. On steeper planes the key is clamped.
pub(crate) const OVERSHOOT: f32 = 1.0 / 4096.0;

/// The overshoot is also at most this share of the range of the corners' keys, so a triangle at one depth stays at
/// exactly that depth. The share is empirical: it spans 1/512 pixel on any triangle at least 1/64 pixel across.
const OVERSHOOT_OF_RANGE: f32 = 0.125;

/// The greatest condition number at which a plane is formed in `f32`. Worse triangles get their plane in `f64`.
///
/// The doubled area is a difference of two products, each at most the area of the bounding box, so cancellation
/// magnifies its rounding by box area / doubled area. The slopes inherit that relative error, and across the triangle
/// they change the key by its range. So a key errs by a few times (box area / doubled area) · (range / least key) units
/// in the last place, and that product is the condition number. A limit of 16 keeps the error to about a tenth of a
/// near tie.
const MOST_CONDITION: f32 = 16.0;

/// `key(x, y) = clamp((key + slope[1]·(y − origin[1])) + slope[0]·(x − origin[0]), least, most)`.
///
/// The clamp keeps a sliver from extrapolating far past its own vertices. `T` is `f32` for one triangle, or a vector
/// for one triangle a lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct DepthPlane<T> {
    /// The pixel position that the plane is measured from.
    pub origin: [T; 2],
    /// The key at `origin`.
    pub key: T,
    /// What the key gains per pixel along x and along y.
    pub slope: [T; 2],
    /// The least, or farthest, key that a fragment may have.
    pub least: T,
    /// The greatest, or nearest, key that a fragment may have.
    pub most: T,
}

impl<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>> DepthPlane<T> {
    /// The row term: the part of the key that is constant along row `y`.
    #[inline(always)]
    pub(crate) fn row(&self, y: T) -> T {
        self.key + self.slope[1] * (y - self.origin[1])
    }

    /// The column term: the part of the key that is constant down column `x`.
    #[inline(always)]
    pub(crate) fn column(&self, x: T) -> T {
        self.slope[0] * (x - self.origin[0])
    }

    /// The keys of a vector of samples, from their [`row`](Self::row) and [`column`](Self::column) terms.
    #[inline(always)]
    pub(crate) fn keys<L: Lanes<F = T>>(&self, row: T, column: T) -> T
    where
        T: SimdFloat<L>,
    {
        (row + column).max(self.least).min(self.most)
    }

    /// The key of one sample of the triangle in `lane`, from the sum of the sample's row and column terms.
    #[inline(always)]
    pub(crate) fn key_of_lane<L: Lanes<F = T>>(&self, lane: usize, sum: f32) -> f32
    where
        T: SimdFloat<L, Element = f32>,
    {
        let key = if sum > self.least[lane] { sum } else { self.least[lane] };
        if key < self.most[lane] { key } else { self.most[lane] }
    }

    /// The plane of the triangle in `lane`.
    #[inline(always)]
    pub(crate) fn lane<L: Lanes<F = T>>(&self, lane: usize) -> DepthPlane<f32>
    where
        T: SimdFloat<L, Element = f32>,
    {
        DepthPlane {
            origin: [self.origin[0][lane], self.origin[1][lane]],
            key: self.key[lane],
            slope: [self.slope[0][lane], self.slope[1][lane]],
            least: self.least[lane],
            most: self.most[lane],
        }
    }
}

impl<F> DepthPlane<F> {
    /// Forms the planes through a vector of triangles. Also returns the mask of lanes whose plane is well conditioned;
    /// the other lanes' planes must not be used.
    ///
    /// `corners` is `[x, y, key]`, each by corner. `box_area` is the area of each triangle's bounding box, and `limits`
    /// are the least and the greatest key that may be drawn.
    #[inline(always)]
    pub(crate) fn through<L: Lanes<F = F>>(l: L, corners: [[F; 3]; 3], box_area: F, limits: [f32; 2]) -> (Self, u64)
    where
        F: SimdFloat<L, Element = f32, Mask = L::M>,
    {
        // The slopes follow by Cramer's rule from the two edges that leave the topmost corner.
        let [x, y, key] = topmost_first::<L>(corners);
        let dx = [x[1] - x[0], x[2] - x[0]];
        let dy = [y[1] - y[0], y[2] - y[0]];
        let dkey = [key[1] - key[0], key[2] - key[0]];
        let inverse_area = l.float(1.0) / (dx[0] * dy[1] - dx[1] * dy[0]);
        let slope_x = (dkey[0] * dy[1] - dkey[1] * dy[0]) * inverse_area;
        let slope_y = (dx[0] * dkey[1] - dx[1] * dkey[0]) * inverse_area;

        let least = min3(corners[2]);
        let most = max3(corners[2]);
        let range = most - least;
        let least_magnitude = least.abs().min(most.abs());
        let cancellation = (box_area * inverse_area).abs();
        let well_conditioned = (cancellation * range).simd_le(least_magnitude * MOST_CONDITION).to_bitmask();

        let mut plane = Self { origin: [x[0], y[0]], key: key[0], slope: [slope_x, slope_y], least, most };
        plane.allow_overshoot::<L>(limits);
        (plane, well_conditioned)
    }

    /// Widens the range of keys from that of the corners by [`OVERSHOOT`], but not past `limits`.
    #[inline(always)]
    pub(crate) fn allow_overshoot<L: Lanes<F = F>>(&mut self, limits: [f32; 2])
    where
        F: SimdFloat<L, Element = f32>,
    {
        let most_overshoot = (self.most - self.least) * OVERSHOOT_OF_RANGE;
        self.least = (self.least - most_overshoot.min(self.least.abs() * OVERSHOOT)).max(limits[0]);
        self.most = (self.most + most_overshoot.min(self.most.abs() * OVERSHOOT)).min(limits[1]);
    }
}

/// Rotates each triangle's corners to start from the topmost, or the leftmost of two such, so that coincident triangles
/// get the same plane however they are wound. `corners` is `[x, y, key]`, each by corner.
#[inline(always)]
fn topmost_first<L: Lanes>(corners: [[L::F; 3]; 3]) -> [[L::F; 3]; 3] {
    let [x, y, _] = corners;
    let second_leads = y[1].simd_lt(y[0]) | (y[1].simd_eq(y[0]) & x[1].simd_lt(x[0]));
    let top_x = second_leads.select(x[1], x[0]);
    let top_y = y[0].min(y[1]);
    let third_leads = y[2].simd_lt(top_y) | (y[2].simd_eq(top_y) & x[2].simd_lt(top_x));
    three!(axis => {
        let values = corners[axis];
        three!(i => third_leads.select(values[(i + 2) % 3], second_leads.select(values[(i + 1) % 3], values[i])))
    })
}

impl DepthPlane<f32> {
    /// The greatest key that the plane has within a window, up to rounding.
    #[inline(always)]
    pub(crate) fn greatest_within(&self, window: &Window) -> f32 {
        let rise = |axis: usize| {
            let at_first = self.slope[axis] * (window.first[axis] - self.origin[axis]);
            let at_last = self.slope[axis] * (window.last[axis] - self.origin[axis]);
            at_first.max(at_last)
        };
        (self.key + rise(0) + rise(1)).min(self.most)
    }

    /// Broadcasts the plane to every lane of the instruction set's own vector.
    #[inline(always)]
    pub(crate) fn splat<L: Lanes>(&self, l: L) -> DepthPlane<L::F> {
        self.splat_as(l)
    }

    /// Broadcasts the plane to every lane of a vector `V` of any width.
    #[inline(always)]
    pub(crate) fn splat_as<L: Lanes, V: SimdBase<L, Element = f32>>(&self, l: L) -> DepthPlane<V> {
        DepthPlane {
            origin: [V::splat(l, self.origin[0]), V::splat(l, self.origin[1])],
            key: V::splat(l, self.key),
            slope: [V::splat(l, self.slope[0]), V::splat(l, self.slope[1])],
            least: V::splat(l, self.least),
            most: V::splat(l, self.most),
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;
    use glam::{DMat3, DVec3};

    use super::*;
    use crate::screen::tiling::Rect;

    const SCALAR: Fallback = Fallback::new();
    const NO_LIMITS: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

    /// The plane through three corners of (x, y, key), if it is well conditioned.
    fn through(corners: [[f32; 3]; 3], limits: [f32; 2]) -> Option<DepthPlane<f32>> {
        let by_axis = three!(axis => SCALAR.spread(corners.map(|corner| corner[axis])));
        let box_area = (max3(by_axis[0]) - min3(by_axis[0])) * (max3(by_axis[1]) - min3(by_axis[1]));
        let (plane, well_conditioned) = DepthPlane::through(SCALAR, by_axis, box_area, limits);
        (well_conditioned != 0).then(|| plane.lane::<Fallback>(0))
    }

    fn key_at(plane: &DepthPlane<f32>, x: f32, y: f32) -> f32 {
        let planes = plane.splat(SCALAR);
        let key = planes.keys::<Fallback>(planes.row(SCALAR.float(y)), planes.column(SCALAR.float(x)))[0];
        assert_eq!(key, planes.key_of_lane::<Fallback>(0, plane.row(y) + plane.column(x)));
        key
    }

    fn random_corners(random: &mut fastrand::Rng) -> [[f32; 3]; 3] {
        let size = 2f32.powi(random.i32(0..11));
        let range = 2f32.powi(random.i32(-10..5));
        [(); 3].map(|()| [300.0 + size * random.f32(), 200.0 + size * random.f32(), 1.0 + range * random.f32()])
    }

    #[test]
    fn a_well_conditioned_plane_errs_by_under_a_tenth_of_a_near_tie() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut tested = 0;
        for _ in 0..20_000 {
            let corners = random_corners(&mut random);
            let Some(plane) = through(corners, NO_LIMITS) else { continue };
            let [a, b, c] = corners.map(|corner| DVec3::from(corner.map(f64::from)));
            let weights = DVec3::new(random.f64(), random.f64(), random.f64()) + 0.1;
            let inside = (DMat3::from_cols(a, b, c) * weights / weights.element_sum()).as_vec3();

            let normal = (b - a).cross(c - a);
            let offset = inside.as_dvec3() - a;
            let exact = a.z - (normal.x * offset.x + normal.y * offset.y) / normal.z;
            let expected = (exact as f32).clamp(plane.least, plane.most);
            let ulps = key_at(&plane, inside.x, inside.y).to_bits().abs_diff(expected.to_bits());
            assert!(ulps <= 51, "{ulps} units in the last place for {corners:?}");
            tested += 1;
        }
        assert!(tested > 10_000);
    }

    #[test]
    fn the_order_of_the_corners_changes_no_key() {
        let mut random = fastrand::Rng::with_seed(2);
        for round in 0..500 {
            let [a, mut b, c] = random_corners(&mut random);
            if round % 2 == 0 {
                b[1] = a[1];
            }
            let key = |corners| through(corners, NO_LIMITS).map(|plane| (plane.origin, plane.key, plane.slope));
            for order in [[b, c, a], [c, a, b], [a, c, b], [b, a, c], [c, b, a]] {
                assert_eq!(key(order), key([a, b, c]));
            }
        }
    }

    #[test]
    fn slivers_and_triangles_without_area_are_ill_conditioned() {
        assert!(through([[0.0, 0.0, 1.0], [100.0, 100.0, 2.0], [50.0, 51.0, 1.0]], NO_LIMITS).is_none());
        assert!(through([[0.0, 0.0, 1.0], [100.0, 100.0, 1.0], [50.0, 50.0, 1.0]], NO_LIMITS).is_none());
    }

    #[test]
    fn extrapolation_stops_at_the_overshoot_or_at_the_limits() {
        let corners = [[0.0, 0.0, 1.0], [8.0, 0.0, 2.0], [0.0, 8.0, 1.0]];
        let keys = |limits| [-100.0, 4.0, 100.0].map(|x| key_at(&through(corners, limits).unwrap(), x, 0.0));
        assert_eq!(keys(NO_LIMITS), [1.0 - OVERSHOOT, 1.5, 2.0 + 2.0 * OVERSHOOT]);
        assert_eq!(keys([1.0, 2.0]), [1.0, 1.5, 2.0]);
    }

    #[test]
    fn the_greatest_key_in_a_window_is_at_one_of_its_corners() {
        let window = Window::new(Rect { x: 10, y: 20, width: 5, height: 5 }, None);
        let plane = DepthPlane { origin: [0.0; 2], key: 100.0, slope: [2.0, -1.0], least: 0.0, most: 200.0 };
        assert_eq!(plane.greatest_within(&window), key_at(&plane, 14.0, 20.0));
        assert_eq!(DepthPlane { most: 50.0, ..plane }.greatest_within(&window), 50.0);
    }
}
