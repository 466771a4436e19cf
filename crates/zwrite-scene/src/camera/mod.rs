//! The camera: its intrinsics, pose and planes, and the maps between the world and its image.

mod framing;
mod lens;

use glam::{DAffine3, DMat3, DVec2, DVec3};
use zwrite_core::interrupt::checkpoint;
use zwrite_core::{Projection, Rays};

use crate::error::in_range;
use crate::{Pose, SceneError};
pub use framing::{Up, look_at};
pub use lens::{Lens, LensModel};

const DEFAULT_NEAR: f64 = 1e-9;

/// The camera axes that a pose is given in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Axes {
    /// x right, y down, looking along z.
    #[default]
    OpenCv,
    /// x right, y up, looking along −z.
    OpenGl,
}

/// Where a given K has the image's first pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum PixelOrigin {
    /// Pixel (0, 0) samples the image point (0, 0), as in OpenCV.
    #[default]
    #[strum(serialize = "center", serialize = "centre")]
    Center,
    /// Pixel (0, 0) samples the image point (0.5, 0.5), as in COLMAP and OpenGL.
    Corner,
}

/// A pinhole or orthographic camera with an image size and a rigid pose.
///
/// **Axes** are OpenCV's: x right, y down, z forward. Row 0 is the top, and pixel (0, 0) samples the image point (0,
/// 0). Other conventions can be passed in; what comes out is always this one.
///
/// **Planes.** `near` is 1e-9 and there is no `far`, so that nothing vanishes in millimetres or in kilometres.
///
/// **Precision** does not depend on those planes. Depth is stored as a float, and the pose is combined with each
/// object's in `f64`, so map coordinates lose nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    projection: Projection,
    cam_to_world: Pose,
    lens: Option<Lens>,
    name: Option<String>,
    image: Option<String>,
}

impl Camera {
    fn new(intrinsics: DMat3, width: usize, height: usize, orthographic: bool) -> Result<Self, SceneError> {
        crate::error::image_size(width, height)?;
        if !intrinsics.is_finite() {
            return Err(SceneError::NotFinite("K"));
        }
        if crate::pose::is_singular(DMat3 { z_axis: DVec3::Z * intrinsics.z_axis.z, ..intrinsics }) {
            return Err(SceneError::Singular("K"));
        }
        if intrinsics.x_axis.z != 0.0 || intrinsics.y_axis.z != 0.0 {
            return Err(SceneError::LastRow { name: "K", expected: "0, 0, 1" });
        }
        let intrinsics = intrinsics / intrinsics.z_axis.z;
        let projection =
            Projection { size: [width, height], intrinsics, orthographic, near: DEFAULT_NEAR, far: f64::INFINITY };
        Ok(Self { projection, cam_to_world: Pose::IDENTITY, lens: None, name: None, image: None })
    }

    fn centred(width: usize, height: usize, focal: f64, orthographic: bool) -> Result<Self, SceneError> {
        let centre = DVec3::new((width as f64 - 1.0) / 2.0, (height as f64 - 1.0) / 2.0, 1.0);
        Self::new(DMat3::from_cols(DVec3::X * focal, DVec3::Y * focal, centre), width, height, orthographic)
    }

    /// A pinhole camera at the origin, from K row by row. Skew and a principal point off the image are fine.
    pub fn from_intrinsics(k: [[f64; 3]; 3], width: usize, height: usize) -> Result<Self, SceneError> {
        Self::new(DMat3::from_cols_array_2d(&k).transpose(), width, height, false)
    }

    /// An orthographic camera at the origin, whose K takes (x, y, 1) in its axes to a pixel.
    pub fn orthographic_from_intrinsics(k: [[f64; 3]; 3], width: usize, height: usize) -> Result<Self, SceneError> {
        Self::new(DMat3::from_cols_array_2d(&k).transpose(), width, height, true)
    }

    /// A centred pinhole camera at the origin, with square pixels and this angle from the image's top to its bottom.
    pub fn perspective(width: usize, height: usize, fov_y_degrees: f64) -> Result<Self, SceneError> {
        in_range("fov_y_degrees", fov_y_degrees, fov_y_degrees > 0.0 && fov_y_degrees < 180.0, "between 0 and 180")?;
        Self::centred(width, height, height as f64 / 2.0 / libm::tan(fov_y_degrees.to_radians() / 2.0), false)
    }

    /// A centred orthographic camera at the origin, with square pixels, that sees `view_height` from top to bottom.
    pub fn orthographic(width: usize, height: usize, view_height: f64) -> Result<Self, SceneError> {
        in_range("view_height", view_height, view_height > 0.0 && view_height.is_finite(), "finite and above 0")?;
        Self::centred(width, height, height as f64 / view_height, true)
    }

    /// The same camera in another pose, in OpenCV's axes. A uniform scale is stripped; shear or mirroring is an error.
    /// For a world-to-camera pose, pass its [`inverse`](Pose::inverse).
    pub fn with_pose(self, cam_to_world: Pose) -> Result<Self, SceneError> {
        self.with_pose_in(Axes::OpenCv, cam_to_world)
    }

    /// [`with_pose`](Self::with_pose) for a pose in these axes.
    pub fn with_pose_in(self, axes: Axes, cam_to_world: Pose) -> Result<Self, SceneError> {
        let mut pose = cam_to_world.affine();
        if axes == Axes::OpenGl {
            (pose.matrix3.y_axis, pose.matrix3.z_axis) = (-pose.matrix3.y_axis, -pose.matrix3.z_axis);
        }
        Ok(Self { cam_to_world: Pose::try_from(pose)?.rigid()?, ..self })
    }

    /// Takes the K that this camera was made from to have this origin, and converts it to OpenCV's.
    #[must_use]
    pub fn with_pixel_origin(mut self, origin: PixelOrigin) -> Self {
        if origin == PixelOrigin::Corner {
            self.projection.intrinsics.z_axis -= DVec3::new(0.5, 0.5, 0.0);
        }
        self
    }

    /// Draws only what lies from `near` to `far` along the axis. `None` means the default.
    pub fn with_planes(mut self, near: Option<f64>, far: Option<f64>) -> Result<Self, SceneError> {
        let near = near.unwrap_or(DEFAULT_NEAR);
        let far = far.unwrap_or(f64::INFINITY);
        self.projection.near = in_range("near", near, (1e-20..=1e30).contains(&near), "from 1e-20 to 1e30")?;
        self.projection.far = in_range("far", far, far > near, "greater than near")?;
        Ok(self)
    }

    /// The same pinhole camera behind a lens. One that does not distort changes nothing.
    pub fn with_lens(self, lens: Lens) -> Result<Self, SceneError> {
        if self.is_orthographic() {
            return Err(SceneError::OrthographicLens);
        }
        Ok(Self { lens: Some(lens), ..self })
    }

    /// The same view at another image size.
    pub fn resized(mut self, width: usize, height: usize) -> Result<Self, SceneError> {
        crate::error::image_size(width, height)?;
        let [old_width, old_height] = std::mem::replace(&mut self.projection.size, [width, height]);
        self.scaled_from(old_width, old_height)
    }

    /// Takes K to have been calibrated for an image of this size, and scales it to the camera's own size. That image
    /// may be larger than any that can be rendered.
    pub fn scaled_from(mut self, width: usize, height: usize) -> Result<Self, SceneError> {
        if width == 0 || height == 0 {
            return Err(SceneError::ImageSize { width, height });
        }
        let scale = DVec3::new(self.width() as f64 / width as f64, self.height() as f64 / height as f64, 1.0);
        let resize = DMat3 { z_axis: ((scale - 1.0) / 2.0).with_z(1.0), ..DMat3::from_diagonal(scale) };
        self.projection.intrinsics = resize * self.projection.intrinsics;
        Ok(self)
    }

    /// The same camera, seeing only a window that starts at pixel `corner`, which may lie outside the image.
    pub fn cropped(mut self, corner: [i64; 2], width: usize, height: usize) -> Result<Self, SceneError> {
        crate::error::image_size(width, height)?;
        self.projection.size = [width, height];
        self.projection.intrinsics.z_axis -= DVec3::new(corner[0] as f64, corner[1] as f64, 0.0);
        Ok(self)
    }

    /// Its lens, if it was given one.
    pub fn lens(&self) -> Option<&Lens> {
        self.lens.as_ref()
    }

    /// Its lens, if that bends any ray.
    pub fn distorting_lens(&self) -> Option<&Lens> {
        self.lens.as_ref().filter(|lens| lens.distorts())
    }

    /// Whether its lens may see sideways or backwards, where there is a distance but no depth.
    pub fn sees_behind(&self) -> bool {
        let rays = self.projection.rays();
        let [right, bottom] = self.projection.size.map(|side| side as f64);
        let corners = [[-1.0, -1.0], [right, -1.0], [-1.0, bottom], [right, bottom]];
        self.lens.as_ref().is_some_and(|lens| {
            corners.iter().any(|&[u, v]| lens.reaches_sideways(rays.through(u, v).truncate().length()))
        })
    }

    /// The direction in camera axes that an image point sees, unless the lens cannot form that point. Without a lens it
    /// is the ray's point at depth 1.
    #[inline]
    pub fn ray(&self, rays: &Rays, u: f64, v: f64) -> Option<DVec3> {
        let on_plane = rays.through(u, v);
        self.distorting_lens().map_or(Some(on_plane), |lens| lens.unproject(on_plane.truncate()))
    }

    /// The same camera under a name, which the files of its view get.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The same camera, noting which photograph it took.
    #[must_use]
    pub fn with_image(self, image: impl Into<String>) -> Self {
        Self { image: Some(image.into()), ..self }
    }

    /// Its photograph, as its camera file names it.
    pub fn image(&self) -> Option<&str> {
        self.image.as_deref()
    }

    /// Its name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Pixels across.
    pub fn width(&self) -> usize {
        self.projection.size[0]
    }

    /// Pixels down.
    pub fn height(&self) -> usize {
        self.projection.size[1]
    }

    /// K, row by row.
    pub fn intrinsics(&self) -> [[f64; 3]; 3] {
        self.projection.intrinsics.transpose().to_cols_array_2d()
    }

    /// Whether its rays are parallel.
    pub fn is_orthographic(&self) -> bool {
        self.projection.orthographic
    }

    /// The least depth that is drawn.
    pub fn near(&self) -> f64 {
        self.projection.near
    }

    /// The greatest depth that is drawn, if there is one.
    pub fn far(&self) -> Option<f64> {
        Some(self.projection.far).filter(|far| far.is_finite())
    }

    /// From camera axes to the world.
    pub fn cam_to_world(&self) -> Pose {
        self.cam_to_world
    }

    /// The image size, K and planes, as the rasteriser takes them.
    pub fn projection(&self) -> &Projection {
        &self.projection
    }

    /// From an object's coordinates to camera axes. The translations are subtracted first: both may be huge.
    pub fn to_camera(&self, pose: &Pose) -> DAffine3 {
        let camera = self.cam_to_world.affine();
        let pose = pose.affine();
        let rotation = camera.matrix3.transpose();
        DAffine3 { matrix3: rotation * pose.matrix3, translation: rotation * (pose.translation - camera.translation) }
    }

    /// A world point's (u, v, z): where it falls on the image, and its depth, which is negative behind the camera.
    /// u and v are NaN for a point that the lens cannot image.
    pub fn project(&self, point: [f64; 3]) -> [f64; 3] {
        let camera = self.cam_to_world.affine();
        let point = camera.matrix3.transpose() * (DVec3::from(point) - camera.translation);
        self.image_point(point).extend(point.z).into()
    }

    /// Where a point in camera axes falls on the image; NaN if the lens cannot image it.
    #[inline]
    pub fn image_point(&self, point: DVec3) -> DVec2 {
        let on_plane = match self.distorting_lens() {
            Some(lens) => lens.project(point).unwrap_or(DVec2::NAN),
            None if self.is_orthographic() => point.truncate(),
            None => point.truncate() / point.z,
        };
        (self.projection.intrinsics * on_plane.extend(1.0)).truncate()
    }

    /// The world point at (u, v, z): the inverse of [`project`](Self::project).
    pub fn unproject(&self, [u, v, z]: [f64; 3]) -> [f64; 3] {
        let rays = self.projection.rays();
        let ray = self.ray(&rays, u, v).unwrap_or(DVec3::NAN);
        self.cam_to_world.affine().transform_point3(rays.point(ray, z / ray.z)).into()
    }

    /// The world point that each pixel of a depth image sees, row by row; NaN where the depth is 0.
    pub fn unproject_depth<T: Copy + Into<f64>>(&self, depth: &[T]) -> Result<Vec<[f64; 3]>, SceneError> {
        self.unproject_image("depth", depth, |ray| ray.z)
    }

    /// The same for an image of distances along the rays.
    pub fn unproject_distance<T: Copy + Into<f64>>(&self, distance: &[T]) -> Result<Vec<[f64; 3]>, SceneError> {
        let rays = self.projection.rays();
        self.unproject_image("distance", distance, |ray| rays.distance_per_depth(ray))
    }

    fn unproject_image<T: Copy + Into<f64>>(
        &self,
        name: &'static str,
        image: &[T],
        per_depth: impl Fn(DVec3) -> f64,
    ) -> Result<Vec<[f64; 3]>, SceneError> {
        if image.len() != self.width() * self.height() {
            return Err(SceneError::Length { name, given: image.len(), expected: self.width() * self.height() });
        }
        let rays = self.projection.rays();
        let pose = self.cam_to_world.affine();
        let mut points = Vec::with_capacity(image.len());
        for (v, row) in image.chunks(self.width()).enumerate() {
            checkpoint();
            points.extend(row.iter().enumerate().map(|(u, &value)| {
                let value: f64 = value.into();
                let Some(ray) = (value != 0.0).then(|| self.ray(&rays, u as f64, v as f64)).flatten() else {
                    return [f64::NAN; 3];
                };
                pose.transform_point3(rays.point(ray, value / per_depth(ray))).to_array()
            }));
        }
        Ok(points)
    }
}
