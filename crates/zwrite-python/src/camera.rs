//! `Camera`, and the functions that pose one.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use zwrite::{Pose, SceneError, Up};
use zwrite_core::memory;

use crate::arguments::{choice, each_keyword, number, pose, whole};
use crate::arrays::{ANY, Numbers};
use crate::errors::{OrRaise, bad_type, bad_value};
use crate::guard::guarded;
use crate::lens::Lens;
use crate::scene::Scene;
use crate::{Any, arrays, pickle};

/// A pinhole or orthographic camera with an image size and a rigid pose. It cannot be changed.
///
/// What comes out is always in OpenCV's conventions: x right, y down, z forward, and pixel (0, 0) samples the image
/// point (0, 0). Every constructor takes the keywords cam_to_world or world_to_cam (4x4), axes ("opencv" or "opengl"),
/// pixel_origin ("center" or "corner"), near, far, lens and name.
#[pyclass(module = "zwrite", frozen, eq)]
#[derive(PartialEq)]
pub(crate) struct Camera(pub zwrite::Camera);

/// Applies the keywords that all constructors share. Only a given K has a pixel origin to convert.
fn finish(
    camera: Result<zwrite::Camera, SceneError>,
    given_k: bool,
    keywords: Option<&Bound<PyDict>>,
) -> PyResult<Camera> {
    let mut camera = camera.or_raise()?;
    let mut posed = None;
    let mut axes = zwrite::Axes::OpenCv;
    let mut near = None;
    let mut far = None;
    each_keyword(keywords, |key, value| {
        match key {
            "cam_to_world" | "world_to_cam" if posed.is_some() => {
                bad_value!("give cam_to_world or world_to_cam, not both")
            }
            "cam_to_world" => posed = Some(("cam_to_world", pose(key, value)?)),
            "world_to_cam" => posed = Some(("world_to_cam", pose(key, value)?.inverse())),
            "axes" => axes = choice(key, &value.to_string())?,
            "pixel_origin" => {
                let origin = choice(key, &value.to_string())?;
                camera = camera.clone().with_pixel_origin(if given_k { origin } else { zwrite::PixelOrigin::Center });
            }
            "near" => near = Some(number(key, value)?),
            "far" => far = Some(number(key, value)?),
            "name" => camera = camera.clone().with_name(value.to_string()),
            "lens" => {
                let Ok(lens) = value.cast::<Lens>() else { bad_type!(key, "a Lens", value) };
                camera = camera.clone().with_lens(lens.get().0.clone()).or_raise()?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    let (name, cam_to_world) = posed.unwrap_or(("cam_to_world", Pose::IDENTITY));
    let camera = camera.with_pose_in(axes, cam_to_world).or_raise_for(name)?;
    camera.with_planes(near, far).map(Camera).or_raise()
}

fn image_size(width: &Any, height: &Any) -> PyResult<(usize, usize)> {
    Ok((whole("width", width)?, whole("height", height)?))
}

#[pymethods]
impl Camera {
    /// A pinhole camera from a 3x3 K. Skew and a principal point off the image are fine.
    #[staticmethod]
    #[pyo3(signature = (K, width, height, **keywords))]
    #[allow(non_snake_case)]
    fn from_intrinsics(K: &Any, width: &Any, height: &Any, keywords: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let (width, height) = image_size(width, height)?;
        finish(zwrite::Camera::from_intrinsics(arrays::matrix("K", K)?, width, height), true, keywords)
    }

    /// A centred pinhole camera with square pixels and this angle from the image's top to its bottom.
    #[staticmethod]
    #[pyo3(signature = (width, height, fov_y_degrees = 45.0, **keywords))]
    fn perspective(width: &Any, height: &Any, fov_y_degrees: f64, keywords: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let (width, height) = image_size(width, height)?;
        finish(zwrite::Camera::perspective(width, height, fov_y_degrees), false, keywords)
    }

    /// A centred orthographic camera with square pixels that sees view_height from top to bottom.
    #[staticmethod]
    #[pyo3(signature = (width, height, view_height = 2.0, **keywords))]
    fn orthographic(width: &Any, height: &Any, view_height: f64, keywords: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let (width, height) = image_size(width, height)?;
        finish(zwrite::Camera::orthographic(width, height, view_height), false, keywords)
    }

    /// The 3x3 intrinsics. An orthographic camera's take (x, y, 1) to a pixel.
    #[getter(K)]
    fn intrinsics<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        arrays::read_only(py, &self.0.intrinsics())
    }

    /// The 4x4 map from camera axes to the world.
    #[getter]
    fn cam_to_world<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        arrays::read_only(py, &self.0.cam_to_world().to_rows())
    }

    /// The 4x4 map from the world to camera axes.
    #[getter]
    fn world_to_cam<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        arrays::read_only(py, &self.0.cam_to_world().inverse().to_rows())
    }

    /// Pixels across.
    #[getter]
    fn width(&self) -> usize {
        self.0.width()
    }

    /// Pixels down.
    #[getter]
    fn height(&self) -> usize {
        self.0.height()
    }

    /// The least depth that is drawn.
    #[getter]
    fn near(&self) -> f64 {
        self.0.near()
    }

    /// The greatest depth that is drawn, or None.
    #[getter]
    fn far(&self) -> Option<f64> {
        self.0.far()
    }

    /// Its view's name, or None.
    #[getter]
    fn name(&self) -> Option<&str> {
        self.0.name()
    }

    /// Its photograph, as its camera file names it, or None.
    #[getter]
    fn image(&self) -> Option<&str> {
        self.0.image()
    }

    /// Its Lens, or None.
    #[getter]
    fn lens(&self) -> Option<Lens> {
        self.0.lens().cloned().map(Lens)
    }

    /// Whether its rays are parallel.
    #[getter]
    fn is_orthographic(&self) -> bool {
        self.0.is_orthographic()
    }

    /// World points (..., 3) as (u, v, z): where each falls on the image, and its depth.
    fn project<'py>(&self, points: &Any<'py>) -> PyResult<Any<'py>> {
        guarded(|| {
            map_points(points.py(), Numbers::new("points", points)?, &[&[ANY, 3]], |point| self.0.project(point))
        })
    }

    /// World points from a depth image (H, W), from a distance image, or from rows of (u, v, z).
    ///
    /// Pixels of an image that hold 0 give NaN.
    #[pyo3(signature = (depth = None, *, distance = None))]
    fn unproject<'py>(&self, depth: Option<&Any<'py>>, distance: Option<&Any<'py>>) -> PyResult<Any<'py>> {
        guarded(|| {
            let size = [self.0.height(), self.0.width()];
            let (py, points) = match (depth, distance) {
                (Some(depth), None) => {
                    let numbers = Numbers::new("depth", depth)?;
                    if !numbers.has_shape(&size) {
                        return map_points(depth.py(), numbers, &[&size, &[ANY, 3]], |point| self.0.unproject(point));
                    }
                    (depth.py(), numbers.with(|image: &[f64]| self.0.unproject_depth(image))?)
                }
                (None, Some(distance)) => {
                    let numbers = Numbers::new("distance", distance)?.shaped(&[&size])?;
                    (distance.py(), numbers.with(|image: &[f64]| self.0.unproject_distance(image))?)
                }
                _ => bad_value!("give either depth or distance"),
            };
            arrays::owned(py, points.or_raise()?.into_flattened(), &[size[0], size[1], 3])
        })
    }

    /// The same view at another image size.
    fn resized(&self, width: &Any, height: &Any) -> PyResult<Self> {
        let (width, height) = image_size(width, height)?;
        self.0.clone().resized(width, height).map(Self).or_raise()
    }

    /// For (N, 2, 3) world boxes, each two opposite corners, whether each may be seen past this camera's depth image.
    ///
    /// A box that can be seen is never called hidden.
    fn boxes_visible<'py>(&self, depth: &Any<'py>, boxes: &Any) -> PyResult<Any<'py>> {
        guarded(|| {
            let (py, boxes) = (depth.py(), Numbers::new("boxes", boxes)?.shaped(&[&[ANY, 2, 3]])?.to_vec::<f64, _>()?);
            let depth = Numbers::new("depth", depth)?.shaped(&[&[self.0.height(), self.0.width()]])?;
            let occluders = depth.with(|depth| zwrite::Occluders::new(&self.0, depth))?.or_raise()?;
            arrays::owned(py, py.detach(|| occluders.test(&boxes)), &[boxes.len()])
        })
    }

    fn __hash__(&self) -> u64 {
        // Adding 0 turns -0 into 0, which it equals.
        let eye = self.0.cam_to_world().affine().translation + 0.0;
        eye.to_array().iter().fold(0, |hash, at| hash.rotate_left(21) ^ at.to_bits())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        let record = zwrite_io::CameraRecord::from(&self.0);
        pickle::reduce(py, "camera", serde_json::to_string(&record).or_raise()?)
    }

    fn __repr__(&self) -> String {
        let kind = if self.0.is_orthographic() { "orthographic" } else { "perspective" };
        let name = self.0.name().map_or(String::new(), |name| format!(" {name:?}"));
        let [x, y, z] = self.0.cam_to_world().affine().translation.as_vec3().to_array();
        format!("<zwrite.Camera{name} {kind} {}x{} at ({x}, {y}, {z})>", self.0.width(), self.0.height())
    }
}

/// Maps the points along an array's last axis. If that is not of length 3, the error offers `shapes`.
fn map_points<'py>(
    py: Python<'py>,
    points: Numbers,
    shapes: &[&[usize]],
    map: impl Fn([f64; 3]) -> [f64; 3] + Sync,
) -> PyResult<Any<'py>> {
    let points = if points.shape().last() == Some(&3) { points } else { points.shaped(shapes)? };
    let mapped = points.with(|values: &[f64]| memory::mapped(values.as_chunks().0, |&point| map(point)))?;
    arrays::owned(py, mapped.into_flattened(), points.shape())
}

/// The 4x4 cam_to_world pose, in OpenCV's axes, of a camera at eye that sees target. up is a vector, "y" or "z".
#[pyfunction]
#[pyo3(signature = (eye, target, up = None))]
pub(crate) fn look_at<'py>(eye: &Any<'py>, target: &Any, up: Option<&Any>) -> PyResult<Any<'py>> {
    let up: [f64; 3] = match up {
        None => Up::Y.into(),
        Some(name) if name.is_instance_of::<PyString>() => choice::<Up>("up", &name.to_string())?.into(),
        Some(vector) => arrays::vector("up", vector)?,
    };
    let pose = zwrite::look_at(arrays::vector("eye", eye)?, arrays::vector("target", target)?, up).or_raise()?;
    arrays::owned(eye.py(), pose.to_rows().concat(), &[4, 4])
}

/// count cameras evenly round a scene and a little above it, each of which sees all of it.
#[pyfunction]
#[pyo3(signature = (scene, count, width, height, up = "y", *, fov_y_degrees = 45.0))]
pub(crate) fn orbit(
    scene: &Bound<Scene>,
    count: &Any,
    width: &Any,
    height: &Any,
    up: &str,
    fov_y_degrees: f64,
) -> PyResult<Vec<Camera>> {
    guarded(|| {
        let (width, height) = image_size(width, height)?;
        let camera = zwrite::Camera::perspective(width, height, fov_y_degrees).or_raise()?;
        let count = whole("count", count)?;
        let up = choice("up", up)?;
        let cameras = zwrite::orbit(&Scene::copy_of(scene), count, &camera, up).or_raise()?;
        Ok(cameras.into_iter().map(Camera).collect())
    })
}
