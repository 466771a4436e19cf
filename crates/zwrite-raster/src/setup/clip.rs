//! The clipper, which works in `f64` on one triangle at a time. It also forms the depth planes that `f32` would get
//! wrong.
//!
//! The method is that of Sutherland and Hodgman, "Reentrant Polygon Clipping" (1974), on homogeneous corners. The
//! planes are the near one, the far one if there is any, and the four sides of a guard band far outside the image.
//!
//! Snapping comes after clipping. The other order would not do: where an edge passes close to the eye, moving its far
//! end by 1/512 pixel can carry it to the eye's other side.
//!
//! To be watertight, neighbours must agree to the bit on the edges that they share. So a vertex that the fast path has
//! snapped is never cut away, and keeps that position here. And a new vertex is always computed from the end of its
//! edge that is nearer the plane, which also keeps a very distant end from swamping it.

use glam::{DVec3, DVec4};
use zwrite_core::{ExactTriangle, three};

use super::polygon::{MAX_CORNERS, Polygon};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::frustum::Frustum;
use crate::screen::snap::SUBPIXELS;

/// The guard band reaches this many pixels either way from the image's corner. Snapped coordinates then stay within
/// ±2²⁴, which the coverage routines need in order to be exact.
const GUARD_BAND: f64 = 65536.0;

// The components of a homogeneous point (x, y, w, k), as indices into a `DVec4`.
const X: usize = 0;
const Y: usize = 1;
const W: usize = 2;
const K: usize = 3;

/// A corner of a triangle, or of what clipping has left of one.
#[derive(Clone, Copy, Debug, Default)]
struct Corner {
    /// The homogeneous point (x, y, w, k).
    point: DVec4,
    /// The position in pixels that the fast path gives the corner, if it is a vertex that the fast path can take.
    fast_position: Option<[f32; 2]>,
}

impl Corner {
    /// The corner's position in 1/256 pixel.
    fn snapped(&self) -> [i32; 2] {
        let position = match self.fast_position {
            Some(position) => position.map(f64::from),
            None => [self.point[X] / self.point[W], self.point[Y] / self.point[W]],
        };
        position.map(|value| (value.clamp(-GUARD_BAND, GUARD_BAND) * f64::from(SUBPIXELS)).round_ties_even() as i32)
    }
}

/// The half-space where `sign * (point[axis] / w − limit) <= 0`.
#[derive(Clone, Copy)]
struct ClipPlane {
    axis: usize,
    sign: f64,
    limit: f64,
}

impl ClipPlane {
    /// The plane that keeps the points whose `point[axis] / w` is at most `limit`.
    fn at_most(axis: usize, limit: f64) -> Self {
        Self { axis, sign: 1.0, limit }
    }

    /// The plane that keeps the points whose `point[axis] / w` is at least `limit`.
    fn at_least(axis: usize, limit: f64) -> Self {
        Self { axis, sign: -1.0, limit }
    }

    /// A corner's signed distance from the plane, which is negative outside. A corner of the fast path is never
    /// outside.
    fn distance(&self, corner: &Corner) -> f64 {
        let distance = self.sign * (self.limit * corner.point[W] - corner.point[self.axis]);
        if corner.fast_position.is_some() { distance.max(0.0) } else { distance }
    }

    /// Whether a corner is inside the half-space or on its boundary.
    fn keeps(&self, corner: &Corner) -> bool {
        self.distance(corner) >= 0.0
    }

    /// Where the edge between two corners on opposite sides crosses the plane. The corners' order changes no bit of it.
    fn intersect(&self, a: &Corner, b: &Corner) -> Corner {
        // Of two corners that are equally near, the one outside counts as the nearer.
        let nearness = |corner: &Corner| (self.distance(corner).abs(), self.distance(corner));
        let (from, to) = if nearness(a) < nearness(b) { (a, b) } else { (b, a) };
        let fraction = self.distance(from) / (self.distance(from) - self.distance(to));
        let mut point = from.point + (to.point - from.point) * fraction;

        // On a near plane, w can be far smaller than the rounding of that sum. Under perspective k is constant along
        // the edge, so w follows from the plane's key instead.
        let is_perspective = from.point[K] == to.point[K] && from.point[W] != to.point[W];
        if self.axis == K && is_perspective && self.limit != 0.0 {
            point[W] = point[K] / self.limit;
        }
        Corner { point, fast_position: None }
    }
}

/// The near plane, the far plane if there is one, and the sides of a guard band that reaches `band` pixels.
/// `edge_on_from` is that of an [`ExactTriangle`], and moves the near plane back.
fn clip_planes(frustum: &Frustum, edge_on_from: Option<f64>, band: f64) -> impl Iterator<Item = ClipPlane> {
    let [far_key, near_key] = frustum.keys.map(f64::from);
    let near_key = edge_on_from.map_or(near_key, |depth| near_key.min(1.0 / depth));
    let far = far_key.is_finite().then(|| ClipPlane::at_least(K, far_key));
    let sides = [X, Y].map(|axis| [ClipPlane::at_most(axis, band), ClipPlane::at_least(axis, -band)]);
    [ClipPlane::at_most(K, near_key)].into_iter().chain(far).chain(sides.into_iter().flatten())
}

/// The part of a segment between homogeneous points (x, y, w, k) that is inside `frustum`, if there is any.
pub(super) fn clip_segment(ends: [DVec4; 2], frustum: &Frustum) -> Option<[DVec4; 2]> {
    let mut ends = ends.map(|point| Corner { point, fast_position: None });
    // Half the guard band leaves room for the widest line.
    for plane in clip_planes(frustum, None, GUARD_BAND / 2.0) {
        match ends.each_ref().map(|end| plane.keeps(end)) {
            [true, true] => {}
            [false, false] => return None,
            [first_is_kept, _] => ends[usize::from(first_is_kept)] = plane.intersect(&ends[0], &ends[1]),
        }
    }
    // Rounding can leave an end that was cut at the very eye outside the guard band.
    let is_usable = |point: &DVec4| point[W] > 0.0 && point[X].abs().max(point[Y].abs()) <= point[W] * 0.9 * GUARD_BAND;
    Some(ends.map(|end| end.point)).filter(|ends| ends.iter().all(is_usable))
}

/// A convex polygon that is being clipped.
struct Outline {
    corners: [Corner; MAX_CORNERS],
    count: usize,
}

impl Outline {
    /// The outline of a whole triangle.
    fn new(triangle: &[Corner; 3]) -> Self {
        let mut corners = [Corner::default(); MAX_CORNERS];
        corners[..3].copy_from_slice(triangle);
        Self { corners, count: 3 }
    }

    /// Clips to the near plane, the far plane and the guard band.
    fn clip_to_frustum(&mut self, frustum: &Frustum, edge_on_from: Option<f64>) {
        clip_planes(frustum, edge_on_from, GUARD_BAND).for_each(|plane| self.clip_to(plane));
    }

    /// One pass of Sutherland and Hodgman's algorithm, which keeps the part inside `plane`.
    fn clip_to(&mut self, plane: ClipPlane) {
        if self.corners[..self.count].iter().all(|corner| plane.keeps(corner)) {
            return;
        }
        let copy = self.corners;
        let input = &copy[..self.count];
        self.count = 0;
        for (i, corner) in input.iter().enumerate() {
            let next = &input[(i + 1) % input.len()];
            if plane.keeps(corner) {
                self.push(*corner);
            }
            if plane.keeps(corner) != plane.keeps(next) {
                self.push(plane.intersect(corner, next));
            }
        }
    }

    /// Appends a corner, unless the outline is full.
    fn push(&mut self, corner: Corner) {
        if self.count < MAX_CORNERS {
            self.corners[self.count] = corner;
            self.count += 1;
        }
    }

    /// Divides and snaps the corners that are in front of the eye. The polygon's plane has its origin and its range of
    /// keys, but is still flat at the farthest key.
    fn project(&self, frustum: &Frustum, reversed: bool) -> Polygon {
        let mut corners = [[0; 2]; MAX_CORNERS];
        let mut count = 0;
        let mut least_key = f32::INFINITY;
        let mut most_key = f32::NEG_INFINITY;
        // The plane is measured from the corner whose key is nearest to zero, so that small keys keep their precision.
        let mut origin = DVec4::INFINITY;
        for corner in self.corners[..self.count].iter().filter(|corner| corner.point[W] > 0.0) {
            corners[count] = corner.snapped();
            count += 1;
            let divided = corner.point / corner.point[W];
            least_key = least_key.min(divided[K] as f32);
            most_key = most_key.max(divided[K] as f32);
            if divided[K].abs() < origin[K].abs() {
                origin = divided;
            }
        }
        let origin = [X, Y].map(|axis| (origin[axis] as f32).max(0.0).min(frustum.size[axis]));
        let [least, most] = [least_key, most_key].map(|key| key.max(frustum.keys[0]).min(frustum.keys[1]));
        Polygon { corners, count, plane: DepthPlane { origin, key: least, slope: [0.0; 2], least, most }, reversed }
    }
}

/// The snapped part of a triangle that is inside `frustum`, or `None` if there is none or a corner is not finite.
///
/// `fast_positions` has the position in pixels of each corner that the fast path can take.
#[inline(never)]
pub(crate) fn clip(exact: ExactTriangle, fast_positions: [Option<[f32; 2]>; 3], frustum: &Frustum) -> Option<Polygon> {
    let mut triangle = three!(i => {
        let corner = exact.corners[i];
        Corner { point: DVec4::new(corner.x, corner.y, corner.w, corner.k), fast_position: fast_positions[i] }
    });
    if !triangle.iter().all(|corner| corner.point.is_finite()) {
        return None;
    }
    let reversed = sort_corners(&mut triangle);

    let mut outline = Outline::new(&triangle);
    if fast_positions.contains(&None) {
        outline.clip_to_frustum(frustum, exact.edge_on_from);
    }
    let mut polygon = outline.project(frustum, reversed);

    // Seen exactly edge-on, a triangle covers samples only because it was snapped. Its plane then stays flat at its
    // farthest key, so that it closes any gap between its neighbours and hides nothing else.
    if exact.edge_on_from.is_none() {
        let gradient = key_gradient(triangle.map(|corner| corner.point));
        polygon.plane = with_gradient(polygon.plane, gradient).unwrap_or(polygon.plane);
    }
    (polygon.count >= 3).then_some(polygon)
}

/// Sorts a triangle's corners, and returns whether that has reversed its winding.
///
/// Coincident triangles then get the same plane, whichever corner they start from and whichever way they go round.
fn sort_corners(triangle: &mut [Corner; 3]) -> bool {
    let mut reversed = false;
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        if triangle[b].point.to_array() < triangle[a].point.to_array() {
            triangle.swap(a, b);
            reversed = !reversed;
        }
    }
    reversed
}

/// The g for which g · (x, y, w) = k at three homogeneous points, so that the key at a pixel is g · (x, y, 1).
///
/// This is Gaussian elimination of w with pivoting. Under a very wide lens x and y are nearly multiples of w, and
/// cross products would lose twice as many digits.
pub(super) fn key_gradient(mut points: [DVec4; 3]) -> DVec3 {
    for other in 1..3 {
        if points[other][W].abs() > points[0][W].abs() {
            points.swap(0, other);
        }
    }
    let [pivot, b, c] = points;
    let [b, c] = [b, c].map(|point| point - pivot * (point[W] / pivot[W]));
    let determinant = b[X] * c[Y] - c[X] * b[Y];
    let slope_x = (b[K] * c[Y] - c[K] * b[Y]) / determinant;
    let slope_y = (b[X] * c[K] - c[X] * b[K]) / determinant;
    let constant = (pivot[K] - slope_x * pivot[X] - slope_y * pivot[Y]) / pivot[W];
    DVec3::new(slope_x, slope_y, constant)
}

/// `plane` with the keys of a [`key_gradient`], or `None` if those are NaN or would overflow `f32` within the guard
/// band.
pub(super) fn with_gradient(plane: DepthPlane<f32>, gradient: DVec3) -> Option<DepthPlane<f32>> {
    let key = gradient.dot(DVec3::new(plane.origin[0].into(), plane.origin[1].into(), 1.0)) as f32;
    let slope = [gradient.x as f32, gradient.y as f32];
    let greatest = key.abs() + (slope[0].abs() + slope[1].abs()) * GUARD_BAND as f32;
    (greatest <= f32::MAX).then_some(DepthPlane { key, slope, ..plane })
}
