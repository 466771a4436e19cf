//! Whether points can be seen, by a ray to each, so that the answer does not depend on the image's pixels.

use glam::{DMat3, DVec3};
use zwrite_core::{Projection, parallel};
use zwrite_raster::{Geometry, Instance, PrimitiveId, Rect, Tiling, View};
use zwrite_scene::{AlphaMode, Camera, corners};

use crate::camera::optics::TileView;
use crate::request::error::RenderError;
use crate::request::options::Options;
use crate::shading::{ShadeSample, Shading, Want};
use crate::snapshot::{Shot, Snapshot};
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
            return Err(RenderError::Senseless(format!("tolerance must be from 0 to less than 1, not {tolerance}")));
        }
        let (options, shot) = (Options::default(), Shot::from(camera));
        // A few thousand rays are about as much work as a view.
        let prepared = Prepared::new(self, points.len().div_ceil(4096), &[], &options);
        let view_scene = ViewScene::new(&prepared, &shot, &options);

        // The objects' boxes are themselves put in a tree, each as a triangle that spans it.
        let span = |instance: &Instance| {
            let (centre, half) = instance.bvh.bounds();
            let seen =
                corners([centre - half, centre + half]).map(|corner| instance.to_camera.transform_point3(corner));
            let [low, high] = zwrite_scene::bounds(seen).unwrap_or_default();
            let pad = 1e-3 * low.distance(high);
            [low - pad, high + pad, (low - pad).with_y(high.y + pad)].map(|corner| corner.to_array())
        };
        let spans: Vec<[f64; 3]> = view_scene.instances.iter().flat_map(span).collect();
        let faces = (0..view_scene.instances.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
        let objects =
            Geometry::new((&spans).into(), faces).map_err(zwrite_scene::SceneError::from)?.bvh(usize::MAX / 2);
        let to_mesh: Vec<_> = view_scene.instances.iter().map(|instance| instance.to_camera.inverse()).collect();

        let (pose, round) = (camera.cam_to_world().affine(), camera.lens().is_some_and(|lens| lens.is_fisheye()));
        let visible = |&point: &[f64; 3]| {
            let ([u, v, z], to) =
                (camera.project(point), pose.matrix3.transpose_mul_vec3(DVec3::from(point) - pose.translation));
            let reach = if round { to.length() } else { z };
            let in_image =
                (-0.5..camera.width() as f64 - 0.5).contains(&u) && (-0.5..camera.height() as f64 - 0.5).contains(&v);
            if !(in_image && reach >= camera.near() && reach <= camera.projection().far) {
                return false;
            }
            let from = if camera.is_orthographic() { to.with_z(camera.near()) } else { to * (camera.near() / reach) };
            let ray = Ray { view_scene: &view_scene, from, to, margin: tolerance * from.distance(to) };
            !objects.any_along(from, to, |object| {
                let (instance, [from, to]) =
                    (&view_scene.instances[object], [from, to].map(|end| to_mesh[object].transform_point3(end)));
                instance.geometry.splat_size().is_none()
                    && instance.bvh.any_along(from, to, |triangle| ray.is_blocked_by(object, triangle))
            })
        };
        Ok(parallel::map(points.chunks(CHUNK), |points| points.iter().map(visible).collect::<Vec<_>>()).concat())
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
        let [a, b, c] =
            instance.geometry.triangle(triangle).map(|corner| instance.to_camera.transform_point3(corner) - self.from);
        let along = self.to - self.from;
        let sides = DVec3::new(along.dot(b.cross(c)), along.dot(c.cross(a)), along.dot(a.cross(b)));
        if sides.min_element() < 0.0 && sides.max_element() > 0.0 {
            return false;
        }
        let normal = (b - a).cross(c - a).normalize_or_zero();
        let (start, end) = (-normal.dot(a), normal.dot(along - a));
        let finish = self.view_scene.prepared.finish(PrimitiveId::new(object as u32, triangle as i32, false));
        let crosses = start * end < 0.0 && end.abs() > self.margin && finish.writes_depth();
        crosses && (finish.alpha_mode != AlphaMode::Mask || self.is_solid(object, triangle))
    }

    /// Whether the ray meets a cut-out triangle where it has no hole, as a one-pixel image along the ray would show.
    fn is_solid(&self, object: usize, triangle: usize) -> bool {
        let (axis, orthographic) = ((self.to - self.from).normalize(), self.view_scene.camera.is_orthographic());
        let (right, down) = axis.any_orthonormal_pair();
        let parallel = DMat3 { z_axis: (-self.to).with_z(1.0), ..DMat3::IDENTITY };
        let intrinsics = if orthographic { parallel } else { DMat3::from_cols(right, down, axis).transpose() };
        let projection = Projection { size: [1, 1], intrinsics, ..*self.view_scene.camera.projection() };
        let (view, rect) = (View::new(&projection, &[], Tiling::new(1, 1, 1, 1).into()), Rect::of_size([1, 1]));
        let tile_view = TileView::of_pinhole(projection, &view, 0, rect);
        let spot = ShadeSample {
            position: [0.0; 2],
            key: 1.0,
            source: PrimitiveId::new(object as u32, triangle as i32, false),
        };
        Shading { view_scene: self.view_scene, tile_view: &tile_view, want: Want::Solidity }.spots(&[spot])[0][3] >= 0.0
    }
}
