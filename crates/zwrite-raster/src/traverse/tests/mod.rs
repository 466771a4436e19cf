//! Seeded random scenes, and a plain `f64` reference to compare the culling with.

mod bounds;
mod drawing;
mod transform;

use fastrand::Rng;
use glam::{DAffine3, DMat3, DQuat, DVec3};
use zwrite_core::Projection;
use zwrite_core::geometry::{Primitives, Vertices};

use crate::bvh::order::Order;
use crate::bvh::{Bvh, Sorter};
use crate::instance::{Groups, Instance};

/// The size of every test image.
const SIZE: [usize; 2] = [48, 40];

/// Which of a mesh's two BVHs a test draws through.
#[derive(Clone, Copy)]
pub(crate) enum Quality {
    Quick,
    Refined,
}

fn build_bvh(mesh: &Primitives, quality: Quality) -> Bvh {
    let quick = Order::quick(mesh);
    let order = match quality {
        Quality::Quick => quick,
        Quality::Refined => Sorter::new(quick).finish(mesh),
    };
    Bvh::fit(mesh, order, None)
}

/// A posed mesh that owns all that an [`Instance`] borrows.
pub(crate) struct Object {
    mesh: Primitives,
    bvh: Bvh,
    to_camera: DAffine3,
    groups: Groups<'static>,
}

impl Object {
    pub(crate) fn new(vertices: &[[f64; 3]], faces: Vec<[u32; 3]>, to_camera: DAffine3, quality: Quality) -> Self {
        let mesh = Primitives::new(Vertices::from(vertices), faces).unwrap();
        Self { bvh: build_bvh(&mesh, quality), mesh, to_camera, groups: Groups::new(None, [(1, false)]) }
    }

    pub(crate) fn instance(&self) -> Instance<'_> {
        Instance { geometry: &self.mesh, bvh: &self.bvh, to_camera: self.to_camera, groups: &self.groups }
    }

    /// A crumpled grid of `cells`×`cells` squares, about `pixels` across, whose first vertex lies on a sample's ray.
    /// Its pose is random, and its vertices are mostly `f32`.
    fn sheet(rng: &mut Rng, projection: &Projection, cells: u32, pixels: f64, quality: Quality) -> Self {
        let depth = log_uniform(rng, 1.0, 100.0);
        let rays = projection.rays();
        let corner = rays.point(rays.through(rng.usize(..SIZE[0]) as f64, rng.usize(..SIZE[1]) as f64), depth);
        let pixel_width = if projection.orthographic { 1.0 } else { depth } / projection.focal();
        let step = pixels * pixel_width / f64::from(cells);
        let across = in_cube(rng) * step;
        let down = in_cube(rng) * step;

        let scale = (in_cube(rng) * 0.5 + 1.0) * log_uniform(rng, 0.01, 100.0) * if rng.bool() { 1.0 } else { -1.0 };
        let rotation = DQuat::from_scaled_axis(in_cube(rng) * if rng.bool() { 3.0 } else { 0.0 });
        let translation = corner + in_cube(rng) * step * log_uniform(rng, 1.0, 1e4);
        let to_camera = DAffine3::from_scale_rotation_translation(scale, rotation, translation);
        let from_camera = to_camera.inverse();

        let is_f32 = rng.u8(..4) != 0;
        let mut vertices = Vec::new();
        let mut faces = Vec::new();
        for y in 0..=cells {
            for x in 0..=cells {
                let crumple = in_cube(rng) * step * if x + y == 0 { 0.0 } else { 0.2 };
                let vertex =
                    from_camera.transform_point3(corner + across * f64::from(x) + down * f64::from(y) + crumple);
                vertices.push(if is_f32 { vertex.as_vec3().as_dvec3() } else { vertex }.to_array());
                if x < cells && y < cells {
                    let top = y * (cells + 1) + x;
                    let bottom = top + cells + 1;
                    faces.extend([[top, top + 1, bottom], [bottom, top + 1, bottom + 1]]);
                }
            }
        }
        Self::new(&vertices, faces, to_camera, quality)
    }

    /// A triangle's corners as homogeneous pixels (x, y, w), and their depths.
    fn corners(&self, projection: &Projection, triangle: usize) -> [(DVec3, f64); 3] {
        self.mesh.triangle(triangle).map(|vertex| {
            let point = self.to_camera.transform_point3(vertex);
            (projection.intrinsics * if projection.orthographic { point.with_z(1.0) } else { point }, point.z)
        })
    }

    /// The samples that a triangle covers in front of the eye, and those that snapping could move a corner onto.
    fn covered_samples(&self, projection: &Projection, triangle: usize) -> Vec<[usize; 2]> {
        let corners = self.corners(projection, triangle);
        let pixels = corners.map(|(point, _)| point.truncate() / point.z);
        let in_front = corners.iter().all(|&(_, depth)| depth > 0.0);
        let range = |axis: usize| {
            let values = DVec3::from(pixels.map(|pixel| pixel[axis]));
            let near_corners = values.min_element() as usize..((values.max_element() + 2.0) as usize).min(SIZE[axis]);
            if in_front { near_corners } else { 0..SIZE[axis] }
        };
        let to_weights = DMat3::from_cols(corners[0].0, corners[1].0, corners[2].0).inverse();
        let depths = DVec3::from(corners.map(|(_, depth)| depth));
        let is_covered = |&[x, y]: &[usize; 2]| {
            let sample = DVec3::new(x as f64, y as f64, 1.0);
            let weights = to_weights * sample;
            let is_at_corner =
                pixels.iter().any(|pixel| (*pixel - sample.truncate()).abs().max_element() <= 1.0 / 512.0);
            weights.min_element() >= 0.0 && weights.dot(depths) > 0.0 || in_front && is_at_corner
        };
        range(1).flat_map(|y| range(0).map(move |x| [x, y])).filter(is_covered).collect()
    }
}

/// A camera for an image of [`SIZE`], whose principal point is the image's middle.
pub(crate) fn camera(focal: f64, orthographic: bool) -> Projection {
    let middle = DVec3::new(SIZE[0] as f64 / 2.0, SIZE[1] as f64 / 2.0, 1.0);
    let intrinsics = DMat3::from_cols(DVec3::X * focal, DVec3::Y * focal, middle);
    Projection { size: SIZE, intrinsics, orthographic, near: 0.01, far: f64::INFINITY }
}

/// An orthographic camera, or a lens from very wide to very long. The principal point may lie outside the image.
fn random_camera(rng: &mut Rng) -> Projection {
    let mut projection = camera(log_uniform(rng, 5.0, 30_000.0), rng.u8(..4) == 0);
    projection.intrinsics.z_axis += in_cube(rng).with_z(0.0) * log_uniform(rng, 1.0, 200.0);
    projection
}

fn log_uniform(rng: &mut Rng, least: f64, most: f64) -> f64 {
    least * (most / least).powf(rng.f64())
}

fn in_cube(rng: &mut Rng) -> DVec3 {
    DVec3::new(rng.f64(), rng.f64(), rng.f64()) * 2.0 - 1.0
}
