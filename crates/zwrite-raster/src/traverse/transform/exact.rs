//! Single triangles projected in `f64`, for clipping.

use glam::DVec3;
use zwrite_core::{ExactTriangle, Point};

use super::Transform;

/// The share of a mesh's coordinates by which rounding in `f64` can move a vertex. It covers 32 operations of ε/2 each,
/// which is an empirical allowance for composing, inverting and applying the pose.
const F64_ROUNDING: f64 = 16.0 * f64::EPSILON;
/// From this many times its rounding away, a point's direction is known to within a microradian.
const SURE_DISTANCE: f64 = 1e6;

impl Transform {
    /// A triangle in the mesh's coordinates, projected in full precision.
    pub fn project_exactly(&self, triangle: [DVec3; 3]) -> ExactTriangle {
        let offsets = triangle.map(|corner| corner - self.exact_anchor());
        let corners = offsets.map(|offset| {
            let DVec3 { x, y, z } = self.exact.transform_point3(offset);
            if self.orthographic { Point { x, y, w: 1.0, k: -z } } else { Point { x, y, w: z, k: 1.0 } }
        });
        let edge_on_from = if self.orthographic { None } else { self.edge_on_from(offsets) };
        ExactTriangle { corners, edge_on_from }
    }

    /// Works out [`ExactTriangle::edge_on_from`] for corners that are measured from the anchor.
    fn edge_on_from(&self, [a, b, c]: [DVec3; 3]) -> Option<f64> {
        let eye = self.eye.as_dvec3();
        let largest_coordinate = (self.exact_anchor().abs() + a.abs().max(b.abs()).max(c.abs())).max_element();
        // The eye's offset from the anchor is kept only in `f32`.
        let rounding = F64_ROUNDING * largest_coordinate + f64::from(f32::EPSILON) * eye.length();
        let [least_scale, greatest_scale] = self.scales.map(f64::from);
        let rounding_in_world = rounding * greatest_scale;
        // The eye is |normal·(a − eye)| / |normal| from the plane, which the pose scales by about `least_scale` or
        // more.
        let normal = (b - a).cross(c - a);
        let is_edge_on = normal.dot(a - eye).abs() * least_scale <= rounding_in_world * normal.length();
        is_edge_on.then_some(SURE_DISTANCE * rounding_in_world)
    }
}
