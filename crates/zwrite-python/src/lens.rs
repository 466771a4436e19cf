//! `Lens`: a camera's distortion.

use pyo3::prelude::*;

use crate::Any;
use crate::arrays::Numbers;
use crate::errors::OrRaise;

/// How a real lens bends rays. Pass one to a camera as lens.
///
/// model is "opencv", "fisheye", "thin_prism_fisheye", "fisheye624", "fov", "division", "eucm", "equirectangular",
/// "metashape", "metashape_fisheye" or "metashape_equisolid". The coefficients are in the order of the program that
/// defines the model.
#[pyclass(module = "zwrite", frozen, eq)]
#[derive(PartialEq)]
pub(crate) struct Lens(pub zwrite::Lens);

#[pymethods]
impl Lens {
    #[new]
    #[pyo3(signature = (model, coefficients = None))]
    fn new(model: &str, coefficients: Option<&Any>) -> PyResult<Self> {
        let lens = match coefficients {
            Some(given) => Numbers::new("coefficients", given)?.with(|values| zwrite::Lens::named(model, values))?,
            None => zwrite::Lens::named(model, &[]),
        };
        lens.map(Self).or_raise()
    }

    /// OpenCV's distortion coefficients: k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4[, tau_x, tau_y]]]].
    #[staticmethod]
    fn opencv(coefficients: &Any) -> PyResult<Self> {
        Self::new("opencv", Some(coefficients))
    }

    /// OpenCV's fisheye model, which here goes on past 180 degrees.
    #[staticmethod]
    #[pyo3(signature = (k1 = 0.0, k2 = 0.0, k3 = 0.0, k4 = 0.0))]
    fn fisheye(k1: f64, k2: f64, k3: f64, k4: f64) -> PyResult<Self> {
        zwrite::Lens::fisheye([k1, k2, k3, k4]).map(Self).or_raise()
    }

    /// The name of its model.
    #[getter]
    fn model(&self) -> String {
        self.0.model().to_string()
    }

    /// Its coefficients, as they were given.
    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        pyo3::types::PyTuple::new(py, self.0.coefficients())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<crate::pickle::Reduced<'py>> {
        crate::pickle::reduce(py, "named_lens", (self.model(), self.0.coefficients()))
    }

    fn __repr__(&self) -> String {
        format!("zwrite.Lens({:?}, {:?})", self.model(), self.0.coefficients())
    }
}
