//! A triangle's plane in `f64`, and how far from it another surface may lie and still count as lying in it.

use glam::DVec3;

use crate::instance::Instance;
use crate::projection::{Projection, Rays};

/// Surfaces that are further apart than this share of their depth are never tied.
const MOST_GAP: f64 = 1.0 / (1 << 19) as f64;
/// Text files mostly give six decimals, which moves a vertex off its plane by less than this, in the mesh's units.
const SIX_DECIMALS: f64 = 1e-6;
/// Six decimals would not do for a tiny mesh, so they are taken to be at most this share of its coordinates.
const MOST_DECIMAL_SHARE: f64 = 1.0 / (1 << 14) as f64;
/// The share of a triangle's reach from the eye by which the steps below can misplace its plane.
const ARITHMETIC: f64 = 16.0 * f64::EPSILON;

/// A triangle, or a point's square, as one view has it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Surface {
    /// The key at (x, y) is this · (x, y, 1).
    gradient: DVec3,
    /// The least and the greatest key of its corners.
    pub key_range: [f64; 2],
    /// What turns a difference of keys into a gap along its normal. Under perspective, that is at unit depth.
    gap_per_key: f64,
    /// How far the rounding of its vertices may have moved it along its normal.
    rounding: f64,
}

impl Surface {
    pub(super) fn new(instance: &Instance, triangle: usize, projection: &Projection, rays: &Rays) -> Self {
        let map = &instance.to_camera;
        let [first, second, third] = instance.geometry.triangle(triangle);
        let corner = map.transform_point3(first);
        let edges = [second, third].map(|other| map.matrix3 * (other - first));
        let corners = [corner, corner + edges[0], corner + edges[1]];
        let normal = edges[0].cross(edges[1]).normalize_or(DVec3::Z);
        let offset = normal.dot(corner);

        // A piece of a lens's image looks along an axis of its own.
        let depths = DVec3::from(corners.map(|corner| projection.intrinsics.row(2).dot(corner)));
        let least_depth = depths.min_element();
        let most_depth = depths.max_element();
        let (gradient, key_range, gap_per_key) = if projection.orthographic {
            let across = rays.inverse.transpose_mul_vec3(normal.with_z(-offset));
            (across / normal.z, [-most_depth, -least_depth], normal.z.abs())
        } else {
            let most_key = if least_depth > 0.0 { 1.0 / least_depth } else { f64::INFINITY };
            (rays.inverse.transpose_mul_vec3(normal) / offset, [1.0 / most_depth, most_key], offset.abs())
        };

        // How far a step along each of the mesh's axes moves the plane.
        let leverage = map.matrix3.transpose_mul_vec3(normal).abs();
        let coordinates = first.abs().max(second.abs()).max(third.abs());
        let decimals = SIX_DECIMALS.min(MOST_DECIMAL_SHARE * coordinates.max_element());
        let reach = corners[0].abs().max(corners[1].abs()).max(corners[2].abs()).max_element();
        let rounding = leverage.dot(coordinates * f64::from(f32::EPSILON) + decimals) + ARITHMETIC * reach;
        Self { gradient, key_range, gap_per_key, rounding }
    }

    /// It at one position on the image.
    #[inline]
    pub(super) fn at(&self, [x, y]: [f32; 2]) -> SurfacePoint {
        let plane_key = self.gradient.x * f64::from(x) + self.gradient.y * f64::from(y) + self.gradient.z;
        // A triangle that is seen edge-on has no key here, or a wild one.
        let key = plane_key.max(self.key_range[0]).min(self.key_range[1]);
        SurfacePoint { key, plane_key, gap_per_key: self.gap_per_key, rounding: self.rounding }
    }
}

/// Where a sample's ray meets a [`Surface`].
#[derive(Clone, Copy, Debug)]
pub(super) struct SurfacePoint {
    /// Kept within the triangle's own.
    pub key: f64,
    plane_key: f64,
    gap_per_key: f64,
    rounding: f64,
}

impl SurfacePoint {
    /// Whether the two surfaces are no further apart here than the rounding of their vertices explains.
    #[inline]
    pub(super) fn coincides_with(&self, other: &Self, orthographic: bool) -> bool {
        let gap = (self.plane_key - other.plane_key).abs() * self.gap_per_key.max(other.gap_per_key);
        let rounding = self.rounding + other.rounding;
        let key = self.key.abs().max(other.key.abs());
        // Under perspective, both sides have been divided by the depth.
        gap <= if orthographic { rounding.min(MOST_GAP * key) } else { (rounding * key).min(MOST_GAP) }
    }
}
