//! A visible triangle in full precision, for the outputs that need more than its depth.

use glam::DVec3;
use zwrite_raster::{Instance, Source};

/// A triangle as one camera sees it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facet {
    /// In the object's coordinates.
    pub own: [DVec3; 3],
    /// In camera axes.
    pub seen: [DVec3; 3],
    /// Of unit length, towards the camera.
    pub normal: DVec3,
    /// A ray's dot products with these are in proportion to the corners' weights.
    pub edges: [DVec3; 3],
}

impl Facet {
    #[inline(always)]
    pub(crate) fn new(instance: &Instance, triangle: usize, orthographic: bool) -> Self {
        let own = instance.geometry.triangle(triangle);
        let map = &instance.to_camera;
        let (a, ab, ac) =
            (map.transform_point3(own[0]), map.matrix3 * (own[1] - own[0]), map.matrix3 * (own[2] - own[0]));
        let normal = ab.cross(ac).normalize_or(DVec3::NEG_Z);
        let away = if orthographic { normal.z } else { normal.dot(a) } > 0.0;
        let [from, to_b, to_c] =
            if orthographic { [a.with_z(1.0), ab.with_z(0.0), ac.with_z(0.0)] } else { [a, ab, ac] };
        let edges = [(from + to_b).cross(to_c - to_b), to_c.cross(from), from.cross(to_b)];
        Self { own, seen: [a, a + ab, a + ac], normal: if away { -normal } else { normal }, edges }
    }

    /// The corners' weights where `ray` meets the triangle, at `point`.
    #[inline(always)]
    pub(crate) fn weights(&self, ray: DVec3, point: impl FnOnce() -> DVec3) -> DVec3 {
        let weights = DVec3::new(self.edges[0].dot(ray), self.edges[1].dot(ray), self.edges[2].dot(ray));
        let weights = weights * (1.0 / weights.element_sum());
        if weights.cmpge(DVec3::ZERO).all() && weights.x.is_finite() { weights } else { self.nearest_on_edge(point()) }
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

/// What has been worked out for the triangles that a tile has met lately. Neighbouring rows see much the same ones.
pub(crate) struct Recent<T> {
    sources: [Option<Source>; SLOTS],
    places: [u16; SLOTS],
    values: Vec<T>,
}

const SLOTS: usize = 512;

impl<T> Recent<T> {
    pub(crate) fn new() -> Self {
        Self { sources: [None; SLOTS], places: [0; SLOTS], values: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn get(&mut self, source: Source, make: impl FnOnce() -> T) -> &T {
        let slot = ((source.triangle() ^ source.instance() << 16) as u32).wrapping_mul(0x9e37_79b9) as usize >> 23;
        match self.sources[slot].replace(source) {
            Some(held) if held == source => {}
            Some(_) => self.values[usize::from(self.places[slot])] = make(),
            None => {
                self.places[slot] = self.values.len() as u16;
                self.values.push(make());
            }
        }
        &self.values[usize::from(self.places[slot])]
    }
}
