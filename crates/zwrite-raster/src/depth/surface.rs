//! A triangle's plane in `f64`, and how far from it another surface may lie and still count as lying in it.

use glam::DVec3;
use zwrite_core::{Projection, Rays};

use crate::instance::Instance;

/// The step between coordinates in a text file, most of which give six decimals.
const DECIMAL_STEP: f64 = 1e-6;
/// Six decimals would not do for a tiny mesh, so their step is taken to be at most this share of its coordinates.
/// The share is empirical, and stands for about four significant digits.
const MOST_DECIMAL_SHARE: f64 = 1.0 / (1 << 14) as f64;
/// Rounding that the vertices show no sign of explains no wider a gap than this share of the depth or, without
/// perspective, of the view's width. The limit is empirical: 16 steps of an `f32`. Without it, distinct faces at map
/// coordinates in `f64`, which were never rounded at all, would count as coplanar.
const MOST_GAP: f64 = 1.0 / (1 << 19) as f64;
/// The share of a triangle's reach from the eye by which `f64` arithmetic can misplace its plane. It is an
/// empirical margin of 32 roundings.
const ARITHMETIC: f64 = 16.0 * f64::EPSILON;

/// A triangle, or a point's square, as one view has it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Surface {
    /// The plane's key at the pixel (x, y) is the dot product of this with (x, y, 1).
    gradient: DVec3,
    /// The least and the greatest key of the corners.
    pub key_range: [f64; 2],
    /// The factor that turns a difference of keys into a gap along the normal. Under perspective, the result is the gap
    /// divided by the depth.
    gap_per_key: f64,
    rounding: Rounding,
}

/// How far the rounding of a triangle's vertices may have moved it along its normal.
#[derive(Clone, Copy, Debug, Default)]
struct Rounding {
    /// The distance that is explained by the rounding which the vertices show: they are `f32`, or have six decimals.
    evident: f64,
    /// The distance of a whole step of both kinds, as the vertices may have been rounded and then moved.
    possible: f64,
}

impl Rounding {
    /// `leverage` is how far a step along each of the mesh's axes moves the plane.
    fn of(triangle: [DVec3; 3], leverage: DVec3) -> Self {
        let [first, second, third] = triangle;
        let coordinates = first.abs().max(second.abs()).max(third.abs());
        let float_steps = coordinates * f64::from(f32::EPSILON);
        let decimal_step = DECIMAL_STEP.min(MOST_DECIMAL_SHARE * coordinates.max_element());
        let float_shift = leverage.dot(float_steps);
        let decimal_shift = leverage.element_sum() * decimal_step;

        // Round numbers, whose last eight bits are zero, fit `f32` without having been rounded.
        let values = || triangle.iter().flat_map(DVec3::to_array);
        let fits_float = values().all(|value| f64::from(value as f32) == value);
        let is_float = fits_float && values().any(|value| (value as f32).to_bits() & 0xff != 0);
        let off_decimals = |vertex: DVec3| ((vertex / DECIMAL_STEP).round() * DECIMAL_STEP - vertex).abs();
        let is_decimal = triangle.iter().all(|&vertex| off_decimals(vertex).cmple(float_steps).all());
        // Equal numbers round equally, so rounding cannot part two faces that lie square to an axis.
        let is_tilted = !(first.cmpeq(second) & first.cmpeq(third)).any();
        let shown = f64::from(is_float) * float_shift + f64::from(is_decimal) * decimal_shift;
        // Rounding to the nearest moves a value by at most half a step.
        Self { evident: if is_tilted { shown / 2.0 } else { 0.0 }, possible: float_shift + decimal_shift }
    }
}

impl Surface {
    /// The surface of one of an instance's triangles. `rays` are those of `projection`.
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
        // The plane is normal·p = offset. Putting a pixel's ray for p gives the key as a linear function of the pixel.
        let (gradient, key_range, gap_per_key) = if projection.orthographic {
            let across = rays.inverse.transpose_mul_vec3(normal.with_z(-offset));
            (across / normal.z, [-most_depth, -least_depth], normal.z.abs())
        } else {
            let most_key = if least_depth > 0.0 { 1.0 / least_depth } else { f64::INFINITY };
            (rays.inverse.transpose_mul_vec3(normal) / offset, [1.0 / most_depth, most_key], offset.abs())
        };

        let mut rounding = Rounding::of([first, second, third], map.matrix3.transpose_mul_vec3(normal).abs());
        rounding.evident += ARITHMETIC * corners[0].abs().max(corners[1].abs()).max(corners[2].abs()).max_element();
        Self { gradient, key_range, gap_per_key, rounding }
    }

    /// Where the ray through one position on the image meets the surface.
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
    /// The key, clamped to the range of the triangle's corners.
    pub key: f64,
    /// The key of the unbounded plane.
    plane_key: f64,
    gap_per_key: f64,
    rounding: Rounding,
}

impl SurfacePoint {
    /// Whether the two surfaces are no further apart here than the rounding of their vertices explains.
    #[inline]
    pub(super) fn coincides_with(&self, other: &Self, projection: &Projection) -> bool {
        let gap = (self.plane_key - other.plane_key).abs() * self.gap_per_key.max(other.gap_per_key);
        let evident = self.rounding.evident + other.rounding.evident;
        let possible = self.rounding.possible + other.rounding.possible;
        if projection.orthographic {
            let view_width = projection.size[0] as f64 / projection.intrinsics.x_axis.x.abs();
            return gap <= evident.max(possible.min(MOST_GAP * view_width));
        }
        // Under perspective, the gap has been divided by the depth.
        let key = self.key.abs().max(other.key.abs());
        gap <= (evident * key).max((possible * key).min(MOST_GAP))
    }
}
