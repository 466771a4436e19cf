//! The careful path, in `f64` and one triangle at a time: clipping, and depth planes that `f32` would get wrong.
//!
//! Clipping is Sutherland and Hodgman's, on homogeneous corners, and snapping comes after it. The other order would
//! not do: where an edge passes close to the eye, moving its far end by 1/512 pixel can carry it to the eye's other
//! side.
//!
//! Neighbours must agree to the bit on the edges that they share. So a vertex that the fast path has snapped is never
//! cut away and keeps that position here, and a new vertex is always computed from the end of its edge that is nearer
//! the cut, which also keeps a very distant end from swamping it.

use glam::{DVec3, DVec4};
use zwrite_core::ExactTriangle;

use super::polygon::{MAX_CORNERS, Polygon};
use crate::screen::depth_plane::DepthPlane;
use crate::screen::frustum::Frustum;
use crate::screen::snap::SUBPIXELS;

/// Triangles are cut this many pixels from the image's corner, which keeps their edge functions exact in `f64`.
const GUARD_BAND: f64 = 65536.0;

/// The axis of a [`Corner`]'s point that gives its key when divided by w.
const KEY: usize = 3;

/// A corner of a triangle, or of what clipping has left of one.
#[derive(Clone, Copy, Debug, Default)]
struct Corner {
    /// The homogeneous (x, y, w, k).
    point: DVec4,
    /// Its position in pixels as the fast path has it, if it is a vertex that the fast path can take.
    fast: Option<[f32; 2]>,
}

impl Corner {
    /// Its position in 1/256 pixel.
    fn snapped(&self) -> [i32; 2] {
        let exact = || [self.point.x / self.point.z, self.point.y / self.point.z];
        let position = self.fast.map_or_else(exact, |fast| fast.map(f64::from));
        position.map(|value| (value.clamp(-GUARD_BAND, GUARD_BAND) * f64::from(SUBPIXELS)).round_ties_even() as i32)
    }
}

/// A convex polygon that is being clipped.
struct Outline {
    corners: [Corner; MAX_CORNERS],
    count: usize,
}

/// The part of a triangle that is inside `frustum`. `fast` has the positions that the fast path gives its corners.
#[inline(never)]
pub(crate) fn clip(exact: ExactTriangle, fast: [Option<[f32; 2]>; 3], frustum: &Frustum) -> Option<Polygon> {
    let mut triangle = zwrite_core::three!(i => {
        let corner = exact.corners[i];
        Corner { point: DVec4::new(corner.x, corner.y, corner.w, corner.k), fast: fast[i] }
    });
    if !triangle.iter().all(|corner| corner.point.is_finite()) {
        return None;
    }
    // Coincident triangles must get the same plane, whichever corner they start from and whichever way they go round.
    let mut reversed = false;
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        if triangle[b].point.to_array() < triangle[a].point.to_array() {
            triangle.swap(a, b);
            reversed = !reversed;
        }
    }

    let mut outline = Outline { corners: [Corner::default(); MAX_CORNERS], count: 3 };
    outline.corners[..3].copy_from_slice(&triangle);
    if fast.contains(&None) {
        let [least_key, most_key] = frustum.keys.map(f64::from);
        outline.cut(KEY, 1.0, exact.edge_on_from.map_or(most_key, |depth| most_key.min(1.0 / depth)));
        if least_key.is_finite() {
            outline.cut(KEY, -1.0, least_key);
        }
        for (axis, sign) in [(0, 1.0), (0, -1.0), (1, 1.0), (1, -1.0)] {
            outline.cut(axis, sign, sign * GUARD_BAND);
        }
    }

    let mut polygon = Polygon { corners: [[0; 2]; MAX_CORNERS], count: 0, plane: DepthPlane::default(), reversed };
    let mut key_range = [f32::INFINITY, f32::NEG_INFINITY];
    // Keys are measured from the corner where they are nearest to zero, so that those keep their precision.
    let mut origin = DVec4::INFINITY;
    for corner in outline.corners[..outline.count].iter().filter(|corner| corner.point.z > 0.0) {
        polygon.corners[polygon.count] = corner.snapped();
        polygon.count += 1;
        let divided = corner.point / corner.point.z;
        key_range = [key_range[0].min(divided[KEY] as f32), key_range[1].max(divided[KEY] as f32)];
        if divided[KEY].abs() < origin[KEY].abs() {
            origin = divided;
        }
    }
    let origin = [0, 1].map(|axis| (origin[axis] as f32).max(0.0).min(frustum.size[axis]));
    let [least, most] = key_range.map(|key| key.max(frustum.keys[0]).min(frustum.keys[1]));

    // Seen exactly edge-on, a triangle covers samples only because it was snapped. It gets its farthest key there, so
    // that it closes any gap between its neighbours and hides nothing else.
    let edge_on = DepthPlane { origin, key: least, slope: [0.0; 2], least, most };
    let gradient = exact.edge_on_from.is_none().then(|| key_gradient(triangle.map(|corner| corner.point)));
    polygon.plane = gradient.and_then(|gradient| tilted(edge_on, gradient)).unwrap_or(edge_on);
    (polygon.count >= 3).then_some(polygon)
}

impl Outline {
    /// Keeps the part where `sign * (point[axis] / w − limit) <= 0`.
    fn cut(&mut self, axis: usize, sign: f64, limit: f64) {
        let inside = |corner: &Corner| {
            let distance = sign * (limit * corner.point.z - corner.point[axis]);
            if corner.fast.is_some() { distance.max(0.0) } else { distance }
        };
        if self.corners[..self.count].iter().all(|corner| inside(corner) >= 0.0) {
            return;
        }
        let before = self.corners;
        let before = &before[..std::mem::take(&mut self.count)];
        for (i, a) in before.iter().enumerate() {
            let b = &before[(i + 1) % before.len()];
            if inside(a) >= 0.0 {
                self.push(*a);
            }
            if (inside(a) >= 0.0) == (inside(b) >= 0.0) {
                continue;
            }
            let a_is_nearer = (inside(a).abs(), inside(a)) < (inside(b).abs(), inside(b));
            let (from, to) = if a_is_nearer { (a, b) } else { (b, a) };
            let mut point = from.point + (to.point - from.point) * (inside(from) / (inside(from) - inside(to)));
            // On a near plane, w can be far smaller than the rounding of that sum, but it follows from the key.
            if axis == KEY && from.point[KEY] == to.point[KEY] && from.point.z != to.point.z && limit != 0.0 {
                point.z = point[KEY] / limit;
            }
            self.push(Corner { point, fast: None });
        }
    }

    fn push(&mut self, corner: Corner) {
        if self.count < MAX_CORNERS {
            self.corners[self.count] = corner;
            self.count += 1;
        }
    }
}

/// The g for which g · (x, y, w) = k at three homogeneous points, so that the key at a pixel is g · (x, y, 1).
///
/// This is Gaussian elimination of w with pivoting. Under a very wide lens x and y are nearly multiples of w, and
/// cross products would lose twice as many digits.
fn key_gradient(mut points: [DVec4; 3]) -> DVec3 {
    for other in 1..3 {
        if points[other].z.abs() > points[0].z.abs() {
            points.swap(0, other);
        }
    }
    let [pivot, b, c] = points;
    let [b, c] = [b, c].map(|point| point - pivot * (point.z / pivot.z));
    let determinant = b.x * c.y - c.x * b.y;
    let across = (b[KEY] * c.y - c[KEY] * b.y) / determinant;
    let down = (b.x * c[KEY] - c.x * b[KEY]) / determinant;
    DVec3::new(across, down, (pivot[KEY] - across * pivot.x - down * pivot.y) / pivot.z)
}

/// `plane` with the keys of a gradient, unless those would overflow `f32` within the guard band.
fn tilted(plane: DepthPlane<f32>, gradient: DVec3) -> Option<DepthPlane<f32>> {
    let key = gradient.dot(DVec3::new(plane.origin[0].into(), plane.origin[1].into(), 1.0)) as f32;
    let slope = [gradient.x as f32, gradient.y as f32];
    let greatest = key.abs() + (slope[0].abs() + slope[1].abs()) * GUARD_BAND as f32;
    (greatest <= f32::MAX).then_some(DepthPlane { key, slope, ..plane })
}
