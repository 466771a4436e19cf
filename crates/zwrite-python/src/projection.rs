//! `Projection`: between a camera and a framebuffer's clip space.

use pyo3::prelude::*;
use zwrite::Pose;

use crate::Any;
use crate::arguments::{self, choice};
use crate::arrays::{self, ANY, Numbers};
use crate::camera::Camera;
use crate::errors::OrRaise;
use crate::guard::guarded;

/// A camera's map to the clip space that a Framebuffer takes, and back from stored depth to distance.
///
/// The camera needs near to be set. Depth runs from 0 there to 1 at far, or the other way if reversed: then clear to 0
/// and compare with "greater_equal".
#[pyclass(module = "zwrite", frozen)]
pub(crate) struct Projection(pub zwrite::pipeline::Projection);

#[pymethods]
impl Projection {
    #[new]
    #[pyo3(signature = (camera, *, reversed = false))]
    fn new(camera: &Bound<Camera>, reversed: bool) -> PyResult<Self> {
        let new =
            if reversed { zwrite::pipeline::Projection::reversed } else { zwrite::pipeline::Projection::standard };
        new(&camera.get().0).map(Self).or_raise()
    }

    /// The 4x4 map from the world to clip space.
    #[getter]
    fn matrix<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        arrays::read_only(py, &self.0.matrix(&Pose::IDENTITY))
    }

    /// The (N, 4) positions in clip space of (N, 3) points, which are in the world unless a 4x4 pose says otherwise.
    #[pyo3(signature = (points, pose = None))]
    fn clip<'py>(&self, points: &Any<'py>, pose: Option<&Any>) -> PyResult<Any<'py>> {
        guarded(|| {
            let pose = pose.map_or(Ok(Pose::IDENTITY), |pose| arguments::pose("pose", pose))?;
            let positions = Numbers::new("points", points)?
                .shaped(&[&[ANY, 3]])?
                .with(|values: &[f64]| self.0.clip(values.as_chunks().0.iter().copied(), &pose))?;
            let shape = [positions.len(), 4];
            arrays::owned(points.py(), positions.into_flattened(), &shape)
        })
    }

    /// The stored depth, from 0 to 1, of a distance along the camera's axis.
    fn stored_depth(&self, distance: f64) -> f64 {
        self.0.stored_depth(distance)
    }

    /// Distances along the camera's axis from stored depths. The far plane's depth becomes 0, for nothing hit.
    fn linear_depth<'py>(&self, depth: &Any<'py>) -> PyResult<Any<'py>> {
        guarded(|| {
            let numbers = Numbers::new("depth", depth)?;
            let mut depths = numbers.to_vec::<f32, f32>()?;
            self.0.linearize(&mut depths);
            arrays::owned(depth.py(), depths, numbers.shape())
        })
    }

    /// How far behind a surface at this distance another must be not to fight with it.
    #[pyo3(signature = (distance, depth_storage = "float32"))]
    fn separation(&self, distance: f64, depth_storage: &str) -> PyResult<f64> {
        self.0.separation(distance, choice("depth_storage", depth_storage)?).or_raise()
    }

    fn __repr__(&self) -> String {
        let camera = self.0.camera();
        let kind = if self.0.is_reversed() { "reversed" } else { "standard" };
        format!("<zwrite.Projection, {kind}, from {} to {}>", camera.near(), camera.far().unwrap_or(f64::INFINITY))
    }
}
