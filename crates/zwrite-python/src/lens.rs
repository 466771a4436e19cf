//! `Lens`: a camera's distortion.

use pyo3::prelude::*;

use crate::Any;
use crate::arrays::Numbers;
use crate::errors::OrRaise;

/// How a real lens bends rays. Pass one to a camera as lens.
#[pyclass(module = "zwrite", frozen, eq)]
#[derive(PartialEq)]
pub(crate) struct Lens(pub zwrite::Lens);

#[pymethods]
impl Lens {
    /// OpenCV's distortion coefficients, in its order: k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4]]].
    #[staticmethod]
    fn opencv(coefficients: &Any) -> PyResult<Self> {
        Numbers::new("coefficients", coefficients)?.with(zwrite::Lens::opencv)?.map(Self).or_raise()
    }

    /// OpenCV's fisheye model, which here goes on past 180 degrees.
    #[staticmethod]
    #[pyo3(signature = (k1 = 0.0, k2 = 0.0, k3 = 0.0, k4 = 0.0))]
    fn fisheye(k1: f64, k2: f64, k3: f64, k4: f64) -> PyResult<Self> {
        zwrite::Lens::fisheye([k1, k2, k3, k4]).map(Self).or_raise()
    }

    /// "opencv" or "fisheye".
    #[getter]
    fn model(&self) -> &str {
        if self.0.is_fisheye() { "fisheye" } else { "opencv" }
    }

    /// Its coefficients, as they were given.
    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        pyo3::types::PyTuple::new(py, self.0.coefficients())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<crate::pickle::Reduced<'py>> {
        crate::pickle::reduce(py, "lens", (self.0.is_fisheye(), self.0.coefficients()))
    }

    fn __repr__(&self) -> String {
        let listed = format!("{:?}", self.0.coefficients());
        format!(
            "zwrite.Lens.{}({})",
            self.model(),
            if self.0.is_fisheye() { listed.trim_matches(['[', ']']) } else { &listed }
        )
    }
}
