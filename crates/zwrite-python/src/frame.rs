//! Rendered images as NumPy arrays, which the renderer writes in place.

use std::path::{Path, PathBuf};

use numpy::{PyArrayDescr, PyArrayDyn, PyReadwriteArrayDyn, PyUntypedArray, dtype, prelude::*};
use pyo3::exceptions::{PyAttributeError, PyFileExistsError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use zwrite::job::{Formats, Product};
use zwrite::{Element, Format, Image, Output, picture};

use crate::arguments::choice;
use crate::arrays::{self, Numbers, shape_text};
use crate::errors::{OrRaise, bad_value, write_error};
use crate::{Any, pickle};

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
    /// Fragments that were shaded for color.
    shaded: u64,
}

impl Stats {
    pub(crate) fn sum(views: &[zwrite::Stats]) -> Self {
        let sum = |count: fn(&zwrite::Stats) -> u64| views.iter().map(count).sum();
        [sum(|view| view.triangles), sum(|view| view.skipped), sum(|view| view.covered_pixels), sum(|view| view.shaded)]
            .into()
    }
}

impl From<[u64; 4]> for Stats {
    fn from([triangles, skipped, covered_pixels, shaded]: [u64; 4]) -> Self {
        Self { triangles, skipped, covered_pixels, shaded }
    }
}

#[pymethods]
impl Stats {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        pickle::reduce(py, "stats", [self.triangles, self.skipped, self.covered_pixels, self.shaded])
    }

    fn __repr__(&self) -> String {
        let Self { triangles, skipped, covered_pixels, shaded } = self;
        format!("Stats(triangles={triangles}, skipped={skipped}, covered_pixels={covered_pixels}, shaded={shaded})")
    }
}

/// The images of a render, as attributes named after the outputs: ordinary writable arrays that you own.
///
/// Frame(depth=..., color=...) makes one from arrays, for composite. frame[i] is one view of a batch.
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
        Element::U8 => dtype::<u8>(py),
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
        let (size, stats) = ([frame.height(), frame.width()], Stats::sum(std::slice::from_ref(&frame.stats)));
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

    /// (H, W) or (N, H, W).
    fn size(&self, py: Python) -> PyResult<Vec<usize>> {
        let Some((output, image)) = self.images.first() else { bad_value!("the frame has no images") };
        let shape = image.bind(py).shape();
        let size = &shape[..shape.len().saturating_sub((output.channels() > 1).into())];
        if !(2..=3).contains(&size.len()) || size.contains(&0) {
            bad_value!("{output} has the shape {}, which is no image's and no batch's", shape_text(shape));
        }
        Ok(size.to_vec())
    }

    /// A copy of one of its views.
    fn view<'py>(&self, py: Python<'py>, index: usize) -> PyResult<zwrite::Frame> {
        let (size, outputs): (_, Vec<_>) = (self.size(py)?, self.images.iter().map(|image| image.0).collect());
        let flat = |array: Bound<'py, PyUntypedArray>| {
            let view = if size.len() == 3 { array.get_item(index)? } else { array.into_any() };
            view.call_method1("reshape", (-1,))?.call_method1("view", ("u1",))?.extract::<numpy::PyReadonlyArray1<u8>>()
        };
        let arrays = self.arrays_for(py, &outputs, &size)?.into_iter().map(flat).collect::<PyResult<Vec<_>>>()?;
        let images = outputs
            .iter()
            .zip(&arrays)
            .map(|(&output, array)| Ok((output, array.as_slice()?)))
            .collect::<PyResult<Vec<_>>>()?;
        zwrite::Frame::from_images(size[size.len() - 1], size[size.len() - 2], images).or_raise()
    }

    /// How many views it has, if it is a batch.
    fn batch(&self, py: Python) -> PyResult<Option<usize>> {
        Ok(Some(self.size(py)?).filter(|size| size.len() == 3).map(|size| size[0]))
    }

    fn save_folder(&self, py: Python, folder: &Path, formats: Formats, overwrite: bool) -> PyResult<()> {
        let (batch, outputs) = (self.batch(py)?, || self.images.iter().map(|image| image.0));
        let path = |view: usize, output: Output| {
            let extension = formats.of(Product::Output(output));
            folder.join(if batch.is_some() {
                format!("{output}/{view:04}.{extension}")
            } else {
                format!("{output}.{extension}")
            })
        };
        let mut paths = (0..batch.unwrap_or(1)).flat_map(|view| outputs().map(move |output| path(view, output)));
        if let Some(taken) = paths.find(|path| !overwrite && path.symlink_metadata().is_ok()) {
            return Err(PyFileExistsError::new_err(format!(
                "{} is there already; overwrite=True replaces it",
                taken.display()
            )));
        }
        for view in 0..batch.unwrap_or(1) {
            let frame = self.view(py, view)?;
            for (path, image) in
                outputs().filter_map(|output| Some((path(view, output), zwrite::job::image(&frame, output)?)))
            {
                std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
                py.detach(|| image.save(path, formats.steps_per_unit)).map_err(write_error)?;
            }
        }
        Ok(())
    }

    fn image(&self, output: Output) -> Option<&Py<PyUntypedArray>> {
        self.images.iter().find(|image| image.0 == output).map(|image| &image.1)
    }
}

#[pymethods]
impl Frame {
    #[new]
    #[pyo3(signature = (**images))]
    pub(crate) fn new(py: Python, images: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut frame = Self { images: Vec::new(), stats: Stats::default() };
        for (name, image) in images.into_iter().flatten() {
            let output: Output = choice("an image's name", &name.to_string())?;
            Numbers::new(output.into(), &image)?;
            frame.images.push((
                output,
                arrays::numpy(py)?.call_method1("require", (image, element(py, output), "CAW"))?.cast_into()?.unbind(),
            ));
        }
        frame.arrays_for(py, &frame.images.iter().map(|image| image.0).collect::<Vec<_>>(), &frame.size(py)?)?;
        Ok(frame)
    }

    /// Save one output in the format that the path's extension names, or, to a path without one, all of them in a folder.
    ///
    /// The output is by default color for .png, .tga and .jpg if the frame has it, and otherwise depth, or the only one.
    /// "preview" is depth in colours. Depth in PNG is 16-bit, with steps_per_unit. A folder's files are replaced only with
    /// overwrite.
    #[pyo3(signature = (path, output = None, *, steps_per_unit = 1000.0, overwrite = false))]
    fn save(
        &self,
        py: Python,
        path: PathBuf,
        output: Option<&str>,
        steps_per_unit: f64,
        overwrite: bool,
    ) -> PyResult<()> {
        if output.is_none() && (path.extension().is_none() || path.is_dir()) {
            return self.save_folder(py, &path, Formats { steps_per_unit, ..Formats::default() }, overwrite);
        }
        if self.batch(py)?.is_some() {
            bad_value!("this frame is a batch: save it to a folder, or save one view, as frame[0]");
        }
        let (frame, pictorial) =
            (self.view(py, 0)?, matches!(Format::of(&path), Some(Format::Png | Format::Tga | Format::Jpg)));
        let usual = [Output::Color, Output::Depth]
            .into_iter()
            .skip((!pictorial).into())
            .find(|&output| self.image(output).is_some());
        let preview = picture::of(&frame, Output::Depth).filter(|_| output == Some("preview"));
        let output = output
            .filter(|_| preview.is_none())
            .map(|name| choice("output", name))
            .transpose()?
            .or(usual)
            .unwrap_or(self.images[0].0);
        let image = preview
            .as_ref()
            .map(|pixels| Image::color([frame.width(), frame.height()], pixels))
            .or_else(|| zwrite::job::image(&frame, output));
        let Some(image) = image else {
            bad_value!("{output} was not rendered; this frame has {}", self.outputs().join(", "))
        };
        py.detach(|| image.save(path, steps_per_unit)).map_err(write_error)
    }

    /// A PNG of its outputs side by side, or of those of its first view, which Jupyter shows.
    fn _repr_png_<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let frame = self.view(py, 0)?;
        let mut board = picture::Board::new([frame.width() * self.images.len(), frame.height()]);
        for (i, output) in frame.outputs().enumerate() {
            board.paste([i * frame.width(), 0], frame.width(), &picture::of(&frame, output).unwrap_or_default());
            if self.images.len() > 1 {
                board.label([i * frame.width(), 0], output.into());
            }
        }
        Ok(PyBytes::new(py, &Image::color(board.size, &board.pixels).encode(Format::Png, 1.0).map_err(write_error)?[1]))
    }

    fn __sizeof__(&self, py: Python) -> usize {
        self.images.iter().map(|(_, image)| image.bind(py).len() * image.bind(py).dtype().itemsize()).sum()
    }

    fn __getitem__(&self, py: Python, index: &Any) -> PyResult<Self> {
        if self.batch(py)?.is_none() {
            return Err(pyo3::exceptions::PyTypeError::new_err(
                "only a batch can be indexed; the outputs are attributes, as in frame.depth",
            ));
        }
        let images = PyDict::new(py);
        self.images
            .iter()
            .try_for_each(|(output, image)| images.set_item(output.to_string(), image.bind(py).get_item(index)?))?;
        Self::new(py, Some(&images))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        let images = PyDict::new(py);
        self.images.iter().try_for_each(|(output, image)| images.set_item(output.to_string(), image))?;
        pickle::reduce(py, "frame", (images, self.stats))
    }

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

/// Merge frames of separately rendered parts: the nearest wins, and at a tie the earlier frame.
///
/// They must be of one size, with the same outputs, among them depth or distance. If two show the same object ID, that is
/// an error, unless id_offsets gives a number for each frame to add to its IDs.
#[pyfunction]
#[pyo3(signature = (frames, id_offsets = None))]
pub(crate) fn composite(py: Python, frames: Vec<PyRef<Frame>>, id_offsets: Option<&Any>) -> PyResult<Frame> {
    let offsets: Option<Vec<u32>> = id_offsets
        .map(|offsets| Numbers::new("id_offsets", offsets)?.shaped(&[&[arrays::ANY]])?.indices())
        .transpose()?;
    let Some(first) = frames.first() else { bad_value!("there are no frames to composite") };
    let (size, outputs): (_, Vec<_>) = (first.size(py)?, first.images.iter().map(|image| image.0).collect());
    if let Some(other) = frames.iter().filter_map(|frame| frame.size(py).ok()).find(|other| *other != size) {
        bad_value!("frames must be of one size, not {} and {}", shape_text(&size), shape_text(&other));
    }
    let (mut merged, mut covered_pixels) = (Frame::empty(py, &outputs, &size)?, 0);
    let mut arrays: Vec<_> = outputs
        .iter()
        .zip(merged.arrays_for(py, &outputs, &size)?)
        .map(|(&output, array)| Writable::new(output, &array))
        .collect::<PyResult<_>>()?;
    for view in 0..first.batch(py)?.unwrap_or(1) {
        let parts = frames.iter().map(|frame| frame.view(py, view)).collect::<PyResult<Vec<_>>>()?;
        let whole =
            py.detach(|| zwrite::composite(&parts.iter().collect::<Vec<_>>(), offsets.as_deref())).or_raise()?;
        for (bytes, array) in outputs.iter().filter_map(|&output| whole.bytes(output)).zip(&mut arrays) {
            array.bytes()?[view * bytes.len()..][..bytes.len()].copy_from_slice(bytes);
        }
        covered_pixels += whole.stats.covered_pixels;
    }
    let sum = |count: fn(&Stats) -> u64| frames.iter().map(|frame| count(&frame.stats)).sum();
    merged.stats =
        [sum(|stats| stats.triangles), sum(|stats| stats.skipped), covered_pixels, sum(|stats| stats.shaded)].into();
    Ok(merged)
}

/// An array that no other render can write meanwhile.
pub(crate) enum Writable<'py> {
    Bytes(PyReadwriteArrayDyn<'py, u8>),
    U32(PyReadwriteArrayDyn<'py, u32>),
    I32(PyReadwriteArrayDyn<'py, i32>),
    F32(PyReadwriteArrayDyn<'py, f32>),
}

impl<'py> Writable<'py> {
    pub(crate) fn new(output: Output, array: &Bound<'py, PyUntypedArray>) -> PyResult<Self> {
        fn borrow<'py, T: numpy::Element>(array: &Any<'py>) -> PyResult<PyReadwriteArrayDyn<'py, T>> {
            array.cast::<PyArrayDyn<T>>()?.try_readwrite().or_raise_for("out")
        }
        Ok(match output.element() {
            Element::Bool => Self::Bytes(borrow(&array.call_method1("view", ("u1",))?)?),
            Element::U8 => Self::Bytes(borrow(array)?),
            Element::U32 => Self::U32(borrow(array)?),
            Element::I32 => Self::I32(borrow(array)?),
            Element::F32 => Self::F32(borrow(array)?),
        })
    }

    pub(crate) fn bytes(&mut self) -> PyResult<&mut [u8]> {
        Ok(match self {
            Self::Bytes(array) => array.as_slice_mut()?,
            Self::U32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
            Self::I32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
            Self::F32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
        })
    }
}
