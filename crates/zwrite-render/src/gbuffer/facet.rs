//! The outputs that need a visible triangle's corners: its face normal, the barycentric coordinates, and the point in
//! the object's axes.
//!
//! The barycentric coordinates are ratios of homogeneous edge functions (Olano and Greer, 1997), as in the rasteriser's
//! [`Barycentrics`](zwrite_raster::Barycentrics). The two share no code, because they must round differently. Shading
//! wants speed and derivatives, so that one takes a triangle a lane, in `f32`, from projected corners, and simply
//! clamps. Here the coordinates are themselves the output, so they come from the exact corners in `f64`, one triangle
//! at a time, and a sample outside its triangle gets the nearest point in space.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use glam::DVec3;
use zwrite_core::simd::{Kernel, Lanes};
use zwrite_core::three;
use zwrite_raster::{Instance, PrimitiveCache, PrimitiveId, STRIDE, Tile};

use crate::camera::optics::TileView;
use crate::view::view_scene::ViewScene;

/// The kernel that writes the covered pixels of one tile. An output that is not wanted has no rows.
pub(super) struct ResolveFacets<'a> {
    /// The instances that the tile's primitive IDs refer to.
    pub view_scene: &'a ViewScene<'a>,
    /// The samples' rays.
    pub tile_view: &'a TileView<'a>,
    /// The visibility buffer.
    pub tile: &'a Tile,
    /// The tile's rows of face normals.
    pub normal: Vec<&'a mut [u8]>,
    /// The tile's rows of barycentric coordinates.
    pub barycentric: Vec<&'a mut [u8]>,
    /// The tile's rows of points in the object's axes.
    pub object_xyz: Vec<&'a mut [u8]>,
}

impl Kernel for ResolveFacets<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(mut self, l: L) {
        let Self { view_scene, tile_view, tile, .. } = self;
        let needs_barycentrics = !(self.barycentric.is_empty() && self.object_xyz.is_empty());
        let mut cache = PrimitiveCache::default();
        for y in 0..tile.rect().height {
            let normals = row_or_empty(&mut self.normal, y);
            let barycentrics = row_or_empty(&mut self.barycentric, y);
            let points = row_or_empty(&mut self.object_xyz, y);
            for (primitive, span) in tile.spans(l, y) {
                let facet = cache.get(primitive, || {
                    Facet::new(&view_scene.instances[primitive.instance()], primitive, tile_view, needs_barycentrics)
                });
                if let Some(normals) = normals.get_mut(span.clone()) {
                    normals.fill(facet.normal);
                }
                if !needs_barycentrics {
                    continue;
                }
                for x in span {
                    let weights = facet.barycentrics(l, tile_view, tile, y * STRIDE + x);
                    if let Some(pixel) = barycentrics.get_mut(x) {
                        *pixel = to_f32(weights);
                    }
                    if let Some(pixel) = points.get_mut(x) {
                        let [a, ab, ac] = three!(i => f64x4::from_slice(l, &facet.in_object[i]));
                        *pixel = to_f32(a + ab * weights[1] + ac * weights[2]);
                    }
                }
            }
        }
    }
}

/// Row `y` of an output, or no pixels if the output is not wanted.
#[inline(always)]
fn row_or_empty<'a>(rows: &'a mut [&mut [u8]], y: usize) -> &'a mut [[f32; 3]] {
    match rows.get_mut(y) {
        Some(row) => bytemuck::cast_slice_mut(row),
        None => &mut [],
    }
}

/// The first three lanes, rounded to `f32`.
#[inline(always)]
fn to_f32<L: Lanes>(values: f64x4<L>) -> [f32; 3] {
    let (low, high) = values.split();
    let [x, y, z, _] = low.narrow(high).to_array();
    [x, y, z]
}

/// A triangle, set up for one tile view.
#[derive(Clone, Copy, Default)]
struct Facet {
    /// The unit face normal in camera axes, towards the camera.
    normal: [f32; 3],
    /// The first corner and the two edges from it, in the object's axes, each padded to a vector.
    in_object: [[f64; 4]; 3],
    /// The corners in camera axes.
    in_camera: [DVec3; 3],
    /// The factors of the image's x and y, and then the constants, of the three edge functions and of their sum.
    edge_functions: [[f64; 4]; 3],
}

impl Facet {
    /// Sets up a triangle. Unless it `needs_barycentrics`, only its normal is set.
    #[inline(always)]
    fn new(instance: &Instance, primitive: PrimitiveId, tile_view: &TileView, needs_barycentrics: bool) -> Self {
        let [first, second, third] = instance.geometry.triangle(primitive.triangle());
        let in_object = [first, second - first, third - first];
        let a = instance.to_camera.transform_point3(in_object[0]);
        let ab = instance.to_camera.matrix3 * in_object[1];
        let ac = instance.to_camera.matrix3 * in_object[2];

        let orthographic = tile_view.projection.orthographic;
        let normal = ab.cross(ac).normalize_or(DVec3::NEG_Z);
        let along_view = if orthographic { normal.z } else { normal.dot(a) };
        let towards_camera = if along_view > 0.0 { -normal } else { normal };
        let normal = towards_camera.as_vec3().to_array();
        if !needs_barycentrics {
            return Self { normal, ..Self::default() };
        }

        // A corner's weight is in proportion to a ray's dot product with the normal of the plane through the eye and
        // the opposite edge. Parallel rays meet a triangle where a pinhole's would if it were flattened onto z = 1.
        let [from, to_b, to_c] =
            if orthographic { [a.with_z(1.0), ab.with_z(0.0), ac.with_z(0.0)] } else { [a, ab, ac] };
        let edge_planes = [(from + to_b).cross(to_c - to_b), to_c.cross(from), from.cross(to_b)];
        let edge_functions = three!(axis => {
            let [for_a, for_b, for_c] = three!(i => edge_planes[i].dot(tile_view.rays.inverse.col(axis)));
            [for_a, for_b, for_c, for_a + for_b + for_c]
        });
        Self {
            normal,
            in_object: three!(i => in_object[i].extend(0.0).to_array()),
            in_camera: [a, a + ab, a + ac],
            edge_functions,
        }
    }

    /// In the first three lanes, the barycentric coordinates where the ray of the sample at `place` meets the triangle.
    #[inline(always)]
    fn barycentrics<L: Lanes>(&self, l: L, tile_view: &TileView, tile: &Tile, place: usize) -> f64x4<L> {
        let [x, y] = tile_view.position(place);
        let [per_x, per_y, constant] = three!(i => f64x4::from_slice(l, &self.edge_functions[i]));
        let values = per_x * f64::from(x) + (per_y * f64::from(y) + constant);
        let weights = values * (1.0 / values[3]);
        if weights.simd_ge(0.0).all_true() {
            return weights;
        }
        let depth = tile_view.projection.depth(tile.key(place));
        let point = tile_view.rays.point(tile_view.ray(place), depth.into());
        f64x4::from_slice(l, &self.nearest_on_edge(point).extend(1.0).to_array())
    }

    /// The barycentric coordinates of the point of the triangle's outline that is nearest to `point`.
    ///
    /// Snapping lets a triangle cover a sample up to 1/512 pixel outside it. This keeps that sample's coordinates from
    /// being negative. It also gives the coordinates on a segment, which has no area.
    #[cold]
    fn nearest_on_edge(&self, point: DVec3) -> DVec3 {
        let on_edge = |start: usize| {
            let end = (start + 1) % 3;
            let from = self.in_camera[start];
            let edge = self.in_camera[end] - from;
            let along = ((point - from).dot(edge) / edge.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            let weights = DVec3::AXES[start] * (1.0 - along) + DVec3::AXES[end] * along;
            (point.distance_squared(from + edge * along), weights)
        };
        let (mut least_distance, mut nearest) = on_edge(0);
        // A segment's third corner repeats its second, and gets no weight.
        let is_segment = self.in_camera[1] == self.in_camera[2];
        if is_segment {
            return nearest;
        }
        for (distance, weights) in [on_edge(1), on_edge(2)] {
            if distance < least_distance {
                least_distance = distance;
                nearest = weights;
            }
        }
        nearest
    }
}
