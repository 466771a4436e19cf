//! Rendered images as NumPy arrays, which the renderer writes in place.

use numpy::{PyArrayDescr, PyUntypedArray, dtype, prelude::*};
use pyo3::exceptions::PyAttributeError;
use pyo3::intern;
use pyo3::prelude::*;
use zwrite::{Element, Output};

use crate::arrays::{self, shape_text};
use crate::errors::bad_value;

/// Counts from a render, summed over its views.
#[pyclass(module = "zwrite", frozen, get_all, eq)]
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Stats {
    /// The triangles of all visible objects.
    triangles: u64,
    /// Those of them that were not drawn because they have no area or are not finite.
    skipped: u64,
    /// Pixels where something is hit.
    covered_pixels: u64,
}

impl Stats {
    pub(crate) fn sum(views: &[zwrite::Stats]) -> Self {
        views.iter().fold(Self::default(), |sum, view| Self {
            triangles: sum.triangles + view.triangles,
            skipped: sum.skipped + view.skipped,
            covered_pixels: sum.covered_pixels + view.covered_pixels,
        })
    }
}

#[pymethods]
impl Stats {
    fn __repr__(&self) -> String {
        format!("Stats(triangles={}, skipped={}, covered_pixels={})", self.triangles, self.skipped, self.covered_pixels)
    }
}

/// The images of a render, as attributes named after the outputs: ordinary writable arrays that you own.
#[pyclass(module = "zwrite")]
pub(crate) struct Frame {
    pub images: Vec<(Output, Py<PyUntypedArray>)>,
    /// Counts from the render.
    #[pyo3(get)]
    pub stats: Stats,
}

fn element(py: Python<'_>, output: Output) -> Bound<'_, PyArrayDescr> {
    match output.element() {
        Element::Bool => dtype::<bool>(py),
        Element::U32 => dtype::<u32>(py),
        Element::I32 => dtype::<i32>(py),
        Element::F32 => dtype::<f32>(py),
    }
}

/// `size`, which is (H, W) or (N, H, W), with the output's channels.
fn shape(output: Output, size: &[usize]) -> Vec<usize> {
    size.iter().copied().chain(Some(output.channels()).filter(|&channels| channels > 1)).collect()
}

impl Frame {
    /// A frame whose pixels are yet to be written.
    pub(crate) fn empty(py: Python, outputs: &[Output], size: &[usize]) -> PyResult<Self> {
        let empty = arrays::numpy(py)?.getattr(intern!(py, "empty"))?;
        let image =
            |&output| Ok((output, empty.call1((shape(output, size), element(py, output)))?.cast_into()?.unbind()));
        Ok(Self { images: outputs.iter().map(image).collect::<PyResult<_>>()?, stats: Stats::default() })
    }

    /// Takes over a Rust frame's memory.
    pub(crate) fn from_rust(py: Python, frame: zwrite::Frame) -> PyResult<Self> {
        let (size, stats) = ([frame.height(), frame.width()], Stats::sum(&[frame.stats]));
        let new = arrays::numpy(py)?.getattr(intern!(py, "ndarray"))?;
        let image = |(output, words): (Output, Vec<u32>)| {
            let memory = numpy::PyArray1::from_vec(py, words);
            Ok((output, new.call1((shape(output, &size), element(py, output), memory))?.cast_into()?.unbind()))
        };
        Ok(Self { images: frame.into_words().into_iter().map(image).collect::<PyResult<_>>()?, stats })
    }

    /// Its arrays, once they are known to be just what a render of `outputs` at `size` needs.
    pub(crate) fn arrays_for<'py>(
        &self,
        py: Python<'py>,
        outputs: &[Output],
        size: &[usize],
    ) -> PyResult<Vec<Bound<'py, PyUntypedArray>>> {
        if self.images.len() != outputs.len() || outputs.iter().any(|&output| self.image(output).is_none()) {
            let wanted: Vec<&str> = outputs.iter().map(Into::into).collect();
            bad_value!("out holds {}, but this render gives {}", self.outputs().join(", "), wanted.join(", "));
        }
        let checked = |&output: &Output| {
            let array = self.image(output).expect("checked above").bind(py);
            if array.shape() != shape(output, size) {
                bad_value!(
                    "out.{output} has the shape {}, but needs {}",
                    shape_text(array.shape()),
                    shape_text(&shape(output, size))
                );
            }
            if !array.dtype().is_equiv_to(&element(py, output)) || !array.is_c_contiguous() {
                bad_value!("out.{output} has had its type or layout changed");
            }
            Ok(array.clone())
        };
        outputs.iter().map(checked).collect()
    }

    fn image(&self, output: Output) -> Option<&Py<PyUntypedArray>> {
        self.images.iter().find(|image| image.0 == output).map(|image| &image.1)
    }
}

#[pymethods]
impl Frame {
    /// The names of the outputs that it holds.
    #[getter]
    fn outputs(&self) -> Vec<&'static str> {
        self.images.iter().map(|image| image.0.into()).collect()
    }

    fn __getattr__(&self, py: Python, name: &str) -> PyResult<Py<PyUntypedArray>> {
        let message = match name.parse().map(|output| self.image(output)) {
            Ok(Some(image)) => return Ok(image.clone_ref(py)),
            Ok(None) => {
                format!("{name} was not rendered: name it in outputs. This frame has {}", self.outputs().join(", "))
            }
            Err(_) => format!("'Frame' object has no attribute '{name}'"),
        };
        Err(PyAttributeError::new_err(message))
    }

    fn __dir__(&self) -> Vec<&'static str> {
        [self.outputs(), vec!["outputs", "stats"]].concat()
    }

    fn __repr__(&self, py: Python) -> String {
        let images: Vec<_> = self
            .images
            .iter()
            .map(|(output, image)| format!("{output} {}", shape_text(image.bind(py).shape())))
            .collect();
        format!("<zwrite.Frame of {}>", images.join(", "))
    }
}
