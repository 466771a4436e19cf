//! The careful path, in `f64` and one triangle at a time: clipping, and depth planes that `f32` would get wrong.
//!
//! Neighbours must agree to the bit on the edges that they share. So a vertex that the fast path has snapped keeps that
//! position here, and a new vertex is always computed from the end of its edge that is nearer the cut, which also
//! keeps a very distant end from swamping it.

use glam::{DVec3, DVec4};

use crate::frustum::Frustum;
use crate::plane::Plane;
use crate::polygon::{MAX_CORNERS, Polygon};
use crate::projection::Point;
use crate::snap::{SUBPIXELS, snap};

/// Triangles are cut this many pixels from the image's corner, which keeps their edge functions exact in `f64`.
const GUARD_BAND: f64 = 65536.0;

/// A corner of a triangle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Corner {
    pub exact: Point<f64>,
    /// Its pixel position and key as the fast path has them, if it is one that the fast path can take.
    pub fast: Option<[f32; 3]>,
}

impl Corner {
    /// (x, y, w, k)
    fn exact(&self) -> DVec4 {
        DVec4::new(self.exact.x, self.exact.y, self.exact.w, self.exact.k)
    }

    /// The same, moved to where the fast path puts it. Every product is exact, so dividing by w gives that place back.
    fn for_coverage(&self) -> DVec4 {
        let Some([x, y, key]) = self.fast else { return self.exact() };
        let snapped = |value: f32| f64::from(snap(value)) / f64::from(SUBPIXELS);
        DVec4::new(snapped(x), snapped(y), 1.0, key.into()) * f64::from(self.exact.w as f32)
    }
}

/// The part of a triangle that is inside `frustum`.
#[inline(never)]
pub(crate) fn clip(mut triangle: [Corner; 3], frustum: &Frustum) -> Option<Polygon> {
    if !triangle.iter().all(|corner| corner.exact().is_finite()) {
        return None;
    }
    // Coincident triangles must get the same plane, whichever corner they start from and whichever way they go round.
    let mut reversed = false;
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        if triangle[b].exact().to_array() < triangle[a].exact().to_array() {
            triangle.swap(a, b);
            reversed = !reversed;
        }
    }

    let mut corners = [DVec4::ZERO; MAX_CORNERS];
    corners[..3].copy_from_slice(&triangle.map(|corner| corner.for_coverage()));
    let mut count = 3;
    if triangle.iter().any(|corner| corner.fast.is_none()) {
        let [least, most] = frustum.keys.map(f64::from);
        for (axis, sign, limit) in [(3, 1.0, most), (3, -1.0, least)].into_iter().filter(|plane| plane.2.is_finite()) {
            count = cut(&mut corners, count, axis, sign, limit);
        }
        for (axis, sign) in [(0, 1.0), (0, -1.0), (1, 1.0), (1, -1.0)] {
            count = cut(&mut corners, count, axis, sign, sign * GUARD_BAND);
        }
    }

    let mut polygon = Polygon { corners: [[0; 2]; MAX_CORNERS], count: 0, plane: Plane::default(), reversed };
    let (mut range, mut faintest) = ([f32::INFINITY, f32::NEG_INFINITY], DVec4::INFINITY);
    for corner in corners[..count].iter().filter(|corner| corner.z > 0.0) {
        let corner = corner / corner.z;
        let snap = |value: f64| (value.clamp(-GUARD_BAND, GUARD_BAND) * f64::from(SUBPIXELS)).round_ties_even() as i32;
        polygon.corners[polygon.count] = [snap(corner.x), snap(corner.y)];
        polygon.count += 1;
        range = [range[0].min(corner.w as f32), range[1].max(corner.w as f32)];
        if corner.w.abs() < faintest.w.abs() {
            faintest = corner;
        }
    }
    // Keys are measured from where they are smallest, so that those keep their precision.
    let origin = [0, 1].map(|axis| (faintest[axis] as f32).max(0.0).min(frustum.size[axis]));
    let range = range.map(|key| key.max(frustum.keys[0]).min(frustum.keys[1]));
    polygon.plane = plane(triangle.map(|corner| corner.exact()), origin, range);
    (polygon.count >= 3).then_some(polygon)
}

/// Keeps the part of a polygon where `sign * (corner[axis] / w − limit) <= 0`, and returns its number of corners.
fn cut(corners: &mut [DVec4; MAX_CORNERS], count: usize, axis: usize, sign: f64, limit: f64) -> usize {
    let inside = |corner: DVec4| sign * (limit * corner.z - corner[axis]);
    if corners[..count].iter().all(|&corner| inside(corner) >= 0.0) {
        return count;
    }
    let (before, mut kept) = (*corners, 0);
    let mut keep = |corner| {
        if kept < MAX_CORNERS {
            corners[kept] = corner;
            kept += 1;
        }
    };
    for i in 0..count {
        let (a, b) = (before[i], before[(i + 1) % count]);
        if inside(a) >= 0.0 {
            keep(a);
        }
        if (inside(a) >= 0.0) != (inside(b) >= 0.0) {
            let from_a = (inside(a).abs(), inside(a)) < (inside(b).abs(), inside(b));
            let (from, to) = if from_a { (a, b) } else { (b, a) };
            let mut crossing = from + (to - from) * (inside(from) / (inside(from) - inside(to)));
            // On a near plane, w can be far smaller than the rounding of that sum, but it follows from the key.
            if axis == 3 && from.w == to.w && from.z != to.z && limit != 0.0 {
                crossing.z = crossing.w / limit;
            }
            keep(crossing);
        }
    }
    kept
}

/// The plane through three homogeneous points.
fn plane([a, b, c]: [DVec4; 3], origin: [f32; 2], [least, most]: [f32; 2]) -> Plane<f32> {
    // The key is g · (x, y, 1), where g · (x, y, w) = k at every corner.
    let (ab, ac, at) = (b - a, c - a, a.truncate());
    let normal = ab.truncate().cross(ac.truncate());
    let g = (normal * a.w + ac.truncate().cross(at) * ab.w + at.cross(ab.truncate()) * ac.w) / normal.dot(at);
    let (key, slope) = (g.dot(DVec3::new(origin[0].into(), origin[1].into(), 1.0)) as f32, [g.x as f32, g.y as f32]);
    if key.abs() + (slope[0].abs() + slope[1].abs()) * GUARD_BAND as f32 <= f32::MAX {
        Plane { origin, key, slope, least, most }
    } else {
        // Seen exactly edge-on, it covers pixels only because it was snapped.
        Plane { origin, key: least, slope: [0.0; 2], least, most }
    }
}
