//! Whether points can be seen, by a ray to each, so that the answer does not depend on the image's pixels.

use std::time::Instant;

use glam::{DMat3, DVec3};
use zwrite_core::geometry::Style;
use zwrite_core::{Projection, parallel};
use zwrite_raster::{PrimitiveId, Rect, Tiling, View};
use zwrite_scene::{AlphaMode, Camera};

use crate::camera::optics::TileView;
use crate::request::error::RenderError;
use crate::request::options::Options;
use crate::request::shot::Shot;
use crate::shading::shader::Shader;
use crate::shading::{ShadeOutput, ShadeSample, Shading};
use crate::snapshot::Snapshot;
use crate::view::prepared::Prepared;
use crate::view::view_scene::ViewScene;

/// Points that a thread takes at a time.
const CHUNK: usize = 512;

impl Snapshot {
    /// The tolerance that suits points in `f32`, or from a depth image.
    pub const POINT_TOLERANCE: f64 = 1e-4;

    /// For each world point, whether it falls in the camera's image, between its planes, with no surface in the way.
    ///
    /// A triangle does not hide a point that lies within `tolerance` of its plane, as a share of the point's distance,
    /// so a point on a surface is not hidden by that surface. Point clouds hide nothing.
    pub fn points_visible(
        &self,
        camera: &Camera,
        points: &[[f64; 3]],
        tolerance: f64,
    ) -> Result<Vec<bool>, RenderError> {
        if !(0.0..1.0).contains(&tolerance) {
            return Err(RenderError::OutOfRange {
                name: "tolerance",
                expected: "from 0 to less than 1",
                value: tolerance,
            });
        }
        Ok(self.resources.install(|| self.cast_to_points(camera, points, tolerance)))
    }

    fn cast_to_points(&self, camera: &Camera, points: &[[f64; 3]], tolerance: f64) -> Vec<bool> {
        let options = Options::default();
        let shot = Shot::from(camera);
        // A few thousand rays are about as much work as a view.
        let prepared = Prepared::new(self, points.len().div_ceil(4096), &[], &options);
        let view_scene = ViewScene::new(&prepared, &shot, &options);

        let start = Instant::now();
        let objects = prepared.instance_bvh(|object| view_scene.instances[object].to_camera);
        let to_mesh: Vec<_> = view_scene.instances.iter().map(|instance| instance.to_camera.inverse()).collect();

        let pose = camera.cam_to_world().affine();
        let round = camera.lens().is_some_and(|lens| lens.is_fisheye());
        let visible = |&point: &[f64; 3]| {
            let [u, v, z] = camera.project(point);
            let to = pose.matrix3.transpose_mul_vec3(DVec3::from(point) - pose.translation);
            let reach = if round { to.length() } else { z };
            let in_image =
                (-0.5..camera.width() as f64 - 0.5).contains(&u) && (-0.5..camera.height() as f64 - 0.5).contains(&v);
            if !(in_image && reach >= camera.near() && reach <= camera.projection().far) {
                return false;
            }
            let from = if camera.is_orthographic() { to.with_z(camera.near()) } else { to * (camera.near() / reach) };
            let ray = Ray { view_scene: &view_scene, from, to, margin: tolerance * from.distance(to) };
            !objects.any_along(from, to, |object| {
                let instance = &view_scene.instances[object];
                let [from, to] = [from, to].map(|end| to_mesh[object].transform_point3(end));
                instance.bvh.any_along(from, to, |triangle| ray.is_blocked_by(object, triangle))
            })
        };
        let seen = parallel::map(points.chunks(CHUNK), |points| points.iter().map(visible).collect::<Vec<_>>());
        prepared.refine_after(start);
        seen.concat()
    }
}

/// A segment in camera axes.
struct Ray<'a> {
    view_scene: &'a ViewScene<'a>,
    from: DVec3,
    to: DVec3,
    /// How near a plane its end counts as lying in it.
    margin: f64,
}

impl Ray<'_> {
    fn is_blocked_by(&self, object: usize, triangle: usize) -> bool {
        let instance = &self.view_scene.instances[object];
        // Points and lines have a size only in pixels, and so stop no ray.
        if instance.geometry.style() != Style::Triangles {
            return false;
        }
        let [a, b, c] =
            instance.geometry.triangle(triangle).map(|corner| instance.to_camera.transform_point3(corner) - self.from);
        let along = self.to - self.from;
        let sides = DVec3::new(along.dot(b.cross(c)), along.dot(c.cross(a)), along.dot(a.cross(b)));
        if sides.min_element() < 0.0 && sides.max_element() > 0.0 {
            return false;
        }
        let normal = (b - a).cross(c - a).normalize_or_zero();
        let start = -normal.dot(a);
        let end = normal.dot(along - a);
        let finish = self.view_scene.prepared.finish(PrimitiveId::new(object as u32, triangle as i32, false));
        let crosses = start * end < 0.0 && end.abs() > self.margin && finish.writes_depth();
        crosses && (finish.alpha_mode != AlphaMode::Mask || self.is_solid(object, triangle))
    }

    /// Whether the ray meets a cut-out triangle where it has no hole, as a one-pixel image along the ray would show.
    fn is_solid(&self, object: usize, triangle: usize) -> bool {
        let axis = (self.to - self.from).normalize();
        let orthographic = self.view_scene.camera.is_orthographic();
        let (right, down) = axis.any_orthonormal_pair();
        let parallel = DMat3 { z_axis: (-self.to).with_z(1.0), ..DMat3::IDENTITY };
        let intrinsics = if orthographic { parallel } else { DMat3::from_cols(right, down, axis).transpose() };
        let projection = Projection { size: [1, 1], intrinsics, ..*self.view_scene.camera.projection() };
        let view = View::new(&projection, &[], Tiling::new(1, 1, 1, 1).into());
        let rect = Rect::of_size([1, 1]);
        let tile_view = TileView::of_pinhole(projection, &view, 0, rect);
        let spot = ShadeSample {
            position: [0.0; 2],
            key: 1.0,
            source: PrimitiveId::new(object as u32, triangle as i32, false),
        };
        let outputs = &[ShadeOutput::AlphaTest];
        let shading = Shading { view_scene: self.view_scene, tile_view: &tile_view, outputs, illumination: None };
        let mut is_solid = false;
        Shader::new(shading).shade_list(&[spot], &mut |_, [.., above_cutoff]| is_solid = above_cutoff >= 0.0);
        is_solid
    }
}
