//! The outputs that need a visible triangle's corners, in full precision: its normal, its weights and the point on it.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use glam::DVec3;
use zwrite_core::simd::{Kernel, Lanes};
use zwrite_core::three;
use zwrite_raster::{Instance, PrimitiveCache, PrimitiveId, STRIDE, Tile};

use crate::camera::optics::TileView;
use crate::view::view_scene::ViewScene;

/// Writes the covered pixels of one tile. An output that is not wanted has no rows.
pub(crate) struct Facets<'a> {
    pub view_scene: &'a ViewScene<'a>,
    pub tile_view: &'a TileView<'a>,
    pub tile: &'a Tile,
    pub normal: Vec<&'a mut [u8]>,
    pub barycentric: Vec<&'a mut [u8]>,
    pub object_xyz: Vec<&'a mut [u8]>,
}

impl Kernel for Facets<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(mut self, l: L) {
        let (view_scene, tile_view, tile, mut recent) =
            (self.view_scene, self.tile_view, self.tile, PrimitiveCache::default());
        let weighted = !(self.barycentric.is_empty() && self.object_xyz.is_empty());
        for y in 0..tile.rect().height {
            let [normals, weights, points] = [&mut self.normal, &mut self.barycentric, &mut self.object_xyz]
                .map(|rows| rows.get_mut(y).map_or(&mut [][..], |row| bytemuck::cast_slice_mut::<_, [f32; 3]>(row)));
            for (source, span) in tile.spans(l, y) {
                let facet = recent
                    .get(source, || Facet::new(&view_scene.instances[source.instance()], source, tile_view, weighted));
                if let Some(normals) = normals.get_mut(span.clone()) {
                    normals.fill(facet.normal);
                }
                for x in span.filter(|_| weighted) {
                    let own = facet.weights(l, tile_view, tile, y * STRIDE + x);
                    if let Some(weights) = weights.get_mut(x) {
                        *weights = narrowed(own);
                    }
                    if let Some(point) = points.get_mut(x) {
                        let [a, ab, ac] = three!(i => f64x4::from_slice(l, &facet.own[i]));
                        *point = narrowed(a + ab * own[1] + ac * own[2]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn narrowed<L: Lanes>(values: f64x4<L>) -> [f32; 3] {
    let (low, high) = values.split();
    let [x, y, z, _] = low.narrow(high).to_array();
    [x, y, z]
}

/// A triangle as one sight has it.
#[derive(Clone, Copy, Default)]
struct Facet {
    /// Of unit length, towards the camera.
    normal: [f32; 3],
    /// The first corner and the edges from it, in the object's coordinates.
    own: [[f64; 4]; 3],
    /// The corners in camera axes.
    seen: [DVec3; 3],
    /// What x and y on the image are multiplied by, and what is added, for three numbers in proportion to the corners'
    /// weights and for their sum.
    planes: [[f64; 4]; 3],
}

impl Facet {
    /// Has only its normal unless it is to be `weighted`.
    #[inline(always)]
    fn new(instance: &Instance, source: PrimitiveId, tile_view: &TileView, weighted: bool) -> Self {
        let ([first, second, third], map) = (instance.geometry.triangle(source.triangle()), &instance.to_camera);
        let own = [first, second - first, third - first];
        let (a, ab, ac) = (map.transform_point3(own[0]), map.matrix3 * own[1], map.matrix3 * own[2]);
        let (normal, orthographic) = (ab.cross(ac).normalize_or(DVec3::NEG_Z), tile_view.projection.orthographic);
        let away = if orthographic { normal.z } else { normal.dot(a) } > 0.0;
        let normal = if away { -normal } else { normal }.as_vec3().to_array();
        if !weighted {
            return Self { normal, ..Self::default() };
        }
        // A ray's dot products with these are in proportion to the weights.
        let [from, to_b, to_c] =
            if orthographic { [a.with_z(1.0), ab.with_z(0.0), ac.with_z(0.0)] } else { [a, ab, ac] };
        let edges = [(from + to_b).cross(to_c - to_b), to_c.cross(from), from.cross(to_b)];
        let planes = three!(axis => {
            let [a, b, c] = three!(i => edges[i].dot(tile_view.rays.inverse.col(axis)));
            [a, b, c, a + b + c]
        });
        Self { normal, own: three!(i => own[i].extend(0.0).to_array()), seen: [a, a + ab, a + ac], planes }
    }

    /// The corners' weights where the ray of the sample at `place` meets the triangle.
    #[inline(always)]
    fn weights<L: Lanes>(&self, l: L, tile_view: &TileView, tile: &Tile, place: usize) -> f64x4<L> {
        let ([x, y], [across, down, constant]) =
            (tile_view.position(place), three!(i => f64x4::from_slice(l, &self.planes[i])));
        let values = across * f64::from(x) + (down * f64::from(y) + constant);
        let weights = values * (1.0 / values[3]);
        if weights.simd_ge(0.0).all_true() {
            return weights;
        }
        let point = tile_view.rays.point(tile_view.ray(place), tile_view.projection.depth(tile.key(place)).into());
        f64x4::from_slice(l, &self.nearest_on_edge(point).extend(1.0).to_array())
    }

    /// Snapping lets a triangle cover a sample up to 1/512 pixel outside it. That sample gets the nearest point of the
    /// triangle, so that weights are never negative.
    #[cold]
    fn nearest_on_edge(&self, point: DVec3) -> DVec3 {
        let on_edge = |i: usize| {
            let (from, along) = (self.seen[i], self.seen[(i + 1) % 3] - self.seen[i]);
            let share = ((point - from).dot(along) / along.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            (
                point.distance_squared(from + along * share),
                DVec3::AXES[i] * (1.0 - share) + DVec3::AXES[(i + 1) % 3] * share,
            )
        };
        [on_edge(1), on_edge(2)]
            .into_iter()
            .fold(on_edge(0), |best, other| if other.0 < best.0 { other } else { best })
            .1
    }
}
