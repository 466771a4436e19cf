//! A ray caster in `f64` that tries every triangle at every pixel. It shares no code with the rasteriser.

use glam::{DMat3, DVec3};
use zwrite::{Camera, Scene};

/// Where a ray meets a triangle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub id: u32,
    pub triangle: usize,
    pub depth: f64,
    pub weights: DVec3,
    /// In camera axes, towards the camera.
    pub normal: DVec3,
    pub point: DVec3,
    pub own_point: DVec3,
    pub front: bool,
}

struct Triangle {
    id: u32,
    row: usize,
    own: [DVec3; 3],
    seen: [DVec3; 3],
    mirrored: bool,
}

pub(crate) struct Caster<'a> {
    camera: &'a Camera,
    triangles: Vec<Triangle>,
}

impl<'a> Caster<'a> {
    pub(crate) fn new(scene: &Scene, camera: &'a Camera) -> Self {
        let mut triangles = Vec::new();
        for (_, object) in scene.objects() {
            let (shape, map) = (object.mesh.shape(), camera.cam_to_world().affine().inverse() * object.pose.affine());
            for (row, face) in shape.faces().iter().enumerate() {
                let own = face.map(|vertex| DVec3::from(shape.vertices().get(vertex as usize)));
                triangles.push(Triangle {
                    id: object.id(),
                    row,
                    own,
                    seen: own.map(|corner| map.transform_point3(corner)),
                    mirrored: map.matrix3.determinant() < 0.0,
                });
            }
        }
        Self { camera, triangles }
    }

    /// Every hit of the ray through an image point, nearest first.
    pub(crate) fn hits(&self, u: f64, v: f64) -> Vec<Hit> {
        let on_plane =
            DMat3::from_cols_array_2d(&self.camera.intrinsics()).transpose().inverse() * DVec3::new(u, v, 1.0);
        let (origin, direction) =
            if self.camera.is_orthographic() { (on_plane.with_z(0.0), DVec3::Z) } else { (DVec3::ZERO, on_plane) };
        let hit = |&Triangle { id, row, own, seen: [a, b, c], mirrored }: &Triangle| {
            let system =
                Some(DMat3::from_cols(b - a, c - a, -direction)).filter(|system| system.determinant() != 0.0)?;
            let DVec3 { x: second, y: third, z: depth } = system.inverse() * (origin - a);
            let (weights, normal) = (DVec3::new(1.0 - second - third, second, third), (b - a).cross(c - a).normalize());
            let inside = weights.min_element() >= 0.0
                && depth >= self.camera.near()
                && self.camera.far().is_none_or(|far| depth <= far);
            inside.then(|| Hit {
                id,
                triangle: row,
                depth,
                weights,
                normal: normal * -normal.dot(direction).signum(),
                point: origin + direction * depth,
                own_point: DMat3::from_cols(own[0], own[1], own[2]) * weights,
                front: (normal.dot(direction) < 0.0) != mirrored,
            })
        };
        let mut hits: Vec<_> = self.triangles.iter().filter_map(hit).collect();
        hits.sort_by(|a, b| a.depth.total_cmp(&b.depth));
        hits
    }

    /// What `choose` picks of a pixel's hits, unless that changes within the 1/256 pixel that snapping may move an edge
    /// by.
    pub(crate) fn sure(&self, x: usize, y: usize, choose: impl Fn(Vec<Hit>) -> Option<Hit>) -> Option<Option<Hit>> {
        let at = |dx: f64, dy: f64| choose(self.hits(x as f64 + dx / 256.0, y as f64 + dy / 256.0));
        let (centre, name) = (at(0.0, 0.0), |hit: Option<Hit>| hit.map(|hit| (hit.id, hit.triangle)));
        [(-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)]
            .into_iter()
            .all(|(dx, dy)| name(at(dx, dy)) == name(centre))
            .then_some(centre)
    }
}
