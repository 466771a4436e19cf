//! Rendered images as NumPy arrays, which the renderer writes in place.

mod merge;
mod save;
mod stats;
mod writable;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::{PyArray1, PyArrayDescr, PyReadonlyArray1, PyUntypedArray, dtype, prelude::*};
use pyo3::exceptions::{PyAttributeError, PyRuntimeError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use zwrite::{Element, Output};

use crate::arguments::choice;
use crate::arrays::{self, Numbers, shape_text};
use crate::errors::{OrRaise, bad_value};
use crate::guard::guarded;
use crate::{Any, pickle};

pub(crate) use merge::composite;
pub(crate) use stats::Stats;
pub(crate) use writable::Writable;

type Array = Py<PyUntypedArray>;

/// The images of a render, as attributes named after the outputs: ordinary writable arrays that you own.
///
/// Frame(depth=..., color=...) makes one from arrays, for composite. frame[i] is one view of a batch.
#[pyclass(module = "zwrite", frozen)]
pub(crate) struct Frame {
    images: Vec<(Output, Array)>,
    /// It is locked only for a moment, and with the GIL held, so nobody ever waits for it.
    stats: Mutex<Stats>,
}

fn element(py: Python<'_>, output: Output) -> Bound<'_, PyArrayDescr> {
    match output.element() {
        Element::Bool => dtype::<bool>(py),
        Element::U8 => dtype::<u8>(py),
        Element::U32 => dtype::<u32>(py),
        Element::I32 => dtype::<i32>(py),
        Element::F32 => dtype::<f32>(py),
    }
}

/// `size`, which is (H, W) or (N, H, W), with the output's channels.
fn shape(output: Output, size: &[usize]) -> Vec<usize> {
    match output.channels() {
        1 => size.to_vec(),
        channels => [size, &[channels]].concat(),
    }
}

impl Frame {
    /// A frame whose pixels are yet to be written.
    pub(crate) fn empty(py: Python, outputs: &[Output], size: &[usize]) -> PyResult<Self> {
        let mut images = Vec::with_capacity(outputs.len());
        for &output in outputs {
            images.push((output, arrays::empty(&shape(output, size), element(py, output))?.unbind()));
        }
        Ok(Self { images, stats: Mutex::default() })
    }

    /// Takes over a Rust frame's memory.
    pub(crate) fn from_rust(py: Python, frame: zwrite::Frame) -> PyResult<Self> {
        let size = [frame.height(), frame.width()];
        let stats = Stats::from(&frame.stats).into();
        let ndarray = arrays::numpy(py)?.getattr(intern!(py, "ndarray"))?;
        let mut images = Vec::new();
        for (output, words) in frame.into_words() {
            let array = ndarray.call1((shape(output, &size), element(py, output), PyArray1::from_vec(py, words)))?;
            images.push((output, array.cast_into()?.unbind()));
        }
        Ok(Self { images, stats })
    }

    /// Checks that its arrays are just what a render of `outputs` at `size` needs.
    pub(crate) fn check(&self, py: Python, outputs: &[Output], size: &[usize]) -> PyResult<()> {
        if self.images.len() != outputs.len() || outputs.iter().any(|&output| self.find(output).is_none()) {
            let wanted: Vec<&str> = outputs.iter().map(Into::into).collect();
            bad_value!("out holds {}, but this render gives {}", self.outputs().join(", "), wanted.join(", "));
        }
        for (output, array) in &self.images {
            let array = array.bind(py);
            let needed = shape(*output, size);
            if array.shape() != needed {
                bad_value!(
                    "out.{output} has the shape {}, but needs {}",
                    shape_text(array.shape()),
                    shape_text(&needed)
                );
            }
            if !array.dtype().is_equiv_to(&element(py, *output)) || !array.is_c_contiguous() {
                bad_value!("out.{output} has had its type or layout changed");
            }
        }
        Ok(())
    }

    /// Takes these outputs' arrays for writing.
    pub(crate) fn writable<'py>(&self, py: Python<'py>, outputs: &[Output]) -> PyResult<Vec<Writable<'py>>> {
        outputs.iter().map(|&output| Writable::new(output, self.image(py, output)?.bind(py))).collect()
    }

    pub(crate) fn set_stats(&self, stats: Stats) {
        *self.stats.lock().unwrap_or_else(PoisonError::into_inner) = stats;
    }

    fn held(&self) -> Vec<Output> {
        self.images.iter().map(|(output, _)| *output).collect()
    }

    fn find(&self, output: Output) -> Option<&Array> {
        self.images.iter().find(|(held, _)| *held == output).map(|(_, array)| array)
    }

    /// One output, as an attribute.
    fn image(&self, py: Python, output: Output) -> PyResult<Array> {
        let Some(array) = self.find(output) else {
            let held = self.outputs().join(", ");
            let message = format!("{output} was not rendered: name it in outputs. This frame has {held}");
            return Err(PyAttributeError::new_err(message));
        };
        Ok(array.clone_ref(py))
    }

    /// (H, W) or (N, H, W).
    fn size(&self, py: Python) -> PyResult<Vec<usize>> {
        let Some((output, image)) = self.images.first() else { bad_value!("the frame has no images") };
        let shape = image.bind(py).shape();
        let channel_axes = usize::from(output.channels() > 1);
        let size = &shape[..shape.len().saturating_sub(channel_axes)];
        if !(2..=3).contains(&size.len()) || size.contains(&0) {
            bad_value!("{output} has the shape {}, which is no image's and no batch's", shape_text(shape));
        }
        Ok(size.to_vec())
    }

    /// How many views it has, if it is a batch.
    fn batch(&self, py: Python) -> PyResult<Option<usize>> {
        Ok(if let [views, _, _] = self.size(py)?[..] { Some(views) } else { None })
    }

    /// A copy of one of its views.
    fn view(&self, py: Python, index: usize) -> PyResult<zwrite::Frame> {
        let size = self.size(py)?;
        self.check(py, &self.held(), &size)?;
        let mut loans: Vec<PyReadonlyArray1<u8>> = Vec::new();
        for (output, array) in &self.images {
            let array = array.bind(py).as_any();
            let view = if size.len() == 3 { &array.get_item(index)? } else { array };
            let bytes = view.call_method1("reshape", (-1,))?.call_method1("view", ("u1",))?;
            let Ok(loan) = bytes.cast::<PyArray1<u8>>()?.try_readonly() else {
                return Err(PyRuntimeError::new_err(format!("another thread is rendering into this frame's {output}")));
            };
            loans.push(loan);
        }
        let bytes = loans.iter().map(|loan| loan.as_slice()).collect::<Result<Vec<_>, _>>()?;
        let height = size[size.len() - 2];
        let width = size[size.len() - 1];
        zwrite::Frame::from_images(width, height, self.held().into_iter().zip(bytes)).or_raise()
    }
}

#[pymethods]
impl Frame {
    #[new]
    #[pyo3(signature = (**images))]
    pub(crate) fn new(py: Python, images: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut frame = Self { images: Vec::new(), stats: Mutex::default() };
        for (name, image) in images.into_iter().flatten() {
            let output: Output = choice("an image's name", &name.to_string())?;
            Numbers::new(output.into(), &image)?;
            let array = arrays::numpy(py)?.call_method1("require", (image, element(py, output), "CAW"))?;
            frame.images.push((output, array.cast_into()?.unbind()));
        }
        frame.check(py, &frame.held(), &frame.size(py)?)?;
        Ok(frame)
    }

    /// Save one output in the format that the path's extension names, or, to a path without one, all of them in a
    /// folder.
    ///
    /// The output is by default color for .png, .tga and .jpg if the frame has it, and otherwise depth, or the only
    /// one. "preview" is depth in colours. Depth in PNG is 16-bit, with steps_per_unit.
    ///
    /// A named file is replaced, unless overwrite is False. A folder's files are replaced only if it is True, and only
    /// once all the new ones are written. A refusal is a FileExistsError.
    #[pyo3(signature = (path, output = None, *, steps_per_unit = 1000.0, overwrite = None))]
    fn save(
        &self,
        py: Python,
        path: PathBuf,
        output: Option<&str>,
        steps_per_unit: f64,
        overwrite: Option<bool>,
    ) -> PyResult<()> {
        guarded(|| {
            if output.is_none() && (path.extension().is_none() || path.is_dir()) {
                save::folder(py, self, &path, overwrite.unwrap_or(false))
            } else {
                save::file(py, self, &path, output, steps_per_unit, overwrite.unwrap_or(true))
            }
        })
    }

    /// A PNG of its outputs side by side, or of those of its first view, which Jupyter shows.
    fn _repr_png_<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        guarded(|| arrays::bytes(py, &save::side_by_side(&self.view(py, 0)?)?))
    }

    // An array of a subclass may refer back to its frame. Clearing that array's attributes breaks the cycle.
    fn __traverse__(&self, visit: pyo3::PyVisit) -> Result<(), pyo3::PyTraverseError> {
        self.images.iter().try_for_each(|(_, image)| visit.call(image))
    }

    fn __sizeof__(&self, py: Python) -> usize {
        self.images.iter().map(|(_, image)| image.bind(py).len() * image.bind(py).dtype().itemsize()).sum()
    }

    fn __getitem__(&self, py: Python, index: &Any) -> PyResult<Self> {
        if self.batch(py)?.is_none() {
            return Err(PyTypeError::new_err(
                "only a batch can be indexed; the outputs are attributes, as in frame.depth",
            ));
        }
        let images = PyDict::new(py);
        for (output, image) in &self.images {
            images.set_item(output.to_string(), image.bind(py).get_item(index)?)?;
        }
        Self::new(py, Some(&images))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        let images = PyDict::new(py);
        for (output, image) in &self.images {
            images.set_item(output.to_string(), image)?;
        }
        pickle::reduce(py, "frame", (images, self.stats()))
    }

    /// Counts from the render.
    #[getter]
    fn stats(&self) -> Stats {
        *self.stats.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The names of the outputs that it holds.
    #[getter]
    fn outputs(&self) -> Vec<&'static str> {
        self.images.iter().map(|image| image.0.into()).collect()
    }

    /// z along the camera's axis, or 0.
    #[getter]
    fn depth(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::Depth)
    }

    /// The length of the ray, or 0.
    #[getter]
    fn distance(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::Distance)
    }

    /// Whether something is hit.
    #[getter]
    fn mask(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::Mask)
    }

    /// The object's ID, or 0.
    #[getter]
    fn object_id(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::ObjectId)
    }

    /// The row of that object's faces, or the point of a cloud, or -1.
    #[getter]
    fn triangle_id(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::TriangleId)
    }

    /// The perspective-correct weights of that row's vertices.
    #[getter]
    fn barycentric(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::Barycentric)
    }

    /// The triangle's unit normal, in camera axes, towards the camera.
    #[getter]
    fn normal(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::Normal)
    }

    /// The normal after smoothing and normal mapping.
    #[getter]
    fn shading_normal(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::ShadingNormal)
    }

    /// The point in camera axes.
    #[getter]
    fn camera_xyz(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::CameraXyz)
    }

    /// The point in the object's own coordinates.
    #[getter]
    fn object_xyz(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::ObjectXyz)
    }

    /// Unlit base colour, as sRGB and alpha.
    #[getter]
    fn albedo(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::Albedo)
    }

    /// Lit colour, as sRGB and straight alpha.
    #[getter]
    fn color(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::Color)
    }

    /// Lit colour before it is clamped and encoded: linear, with straight alpha.
    #[getter]
    fn radiance(&self, py: Python) -> PyResult<Array> {
        self.image(py, Output::Radiance)
    }

    fn __dir__(&self) -> Vec<&'static str> {
        [self.outputs(), vec!["outputs", "save", "stats"]].concat()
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
