//! `Framebuffer`: the depth pipeline's target, and the calls that clear it, draw into it and read it.

use std::path::PathBuf;

use numpy::{PyArrayDyn, prelude::*};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use zwrite::pipeline::{self, PipelineError, Sprites, State};
use zwrite::{Compare, Image};

use crate::arguments::{choice, whole};
use crate::arrays::{self, ANY, Numbers};
use crate::draw::{self, Draw, DrawStats};
use crate::errors::{OrRaise, bad_value};
use crate::files::save_image;
use crate::guard::guarded;
use crate::projection::Projection;
use crate::scene::Scene;
use crate::{Any, colors};

/// A colour buffer and a depth buffer, with a GPU's depth state. A new one is transparent black, at depth 1.
///
/// depth_storage is "unorm8", "unorm16", "unorm24", "float32", or None for no depth buffer. clear_policy is "tiles",
/// "full", "alternate_sign" or "frame_offset"; the last two need unorm storage and a scalar clear.
#[pyclass(module = "zwrite")]
pub(crate) struct Framebuffer(pipeline::Framebuffer);

/// An argument that may be left out, and for which None means something else.
enum Given<'py> {
    Not,
    As(Any<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Given<'py> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self::As(value.to_owned()))
    }
}

impl Framebuffer {
    /// The state of a draw whose keywords say nothing.
    fn usual(&self) -> State {
        State { depth_test: self.0.depth_buffer().is_some(), ..State::OPAQUE }
    }

    fn run(
        &mut self,
        py: Python,
        draw: impl FnOnce([usize; 2]) -> Result<pipeline::Draw<'static>, PipelineError> + Send,
    ) -> PyResult<DrawStats> {
        py.detach(|| self.0.draw(&draw(self.0.size())?)).map(Into::into).or_raise()
    }

    /// A new array of the image's size, which `read` fills.
    fn read<'py, T: numpy::Element + Send>(
        &self,
        py: Python<'py>,
        channels: &[usize],
        read: impl FnOnce(&mut [T]) -> Result<(), PipelineError> + Send,
    ) -> PyResult<Any<'py>> {
        guarded(|| {
            let shape = [&[self.0.size()[1], self.0.size()[0]], channels].concat();
            let array = arrays::empty(&shape, T::get_dtype(py))?.into_any();
            let mut writable = array.cast::<PyArrayDyn<T>>()?.try_readwrite()?;
            let values = writable.as_slice_mut()?;
            py.detach(|| read(values)).or_raise()?;
            Ok(array)
        })
    }
}

#[pymethods]
impl Framebuffer {
    #[new]
    #[pyo3(signature = (width, height, depth_storage = Some("float32"), clear_policy = "tiles"))]
    #[pyo3(text_signature = "(width, height, depth_storage='float32', clear_policy='tiles')")]
    fn new(width: &Any, height: &Any, depth_storage: Option<&str>, clear_policy: &str) -> PyResult<Self> {
        guarded(|| {
            let width = whole("width", width)?;
            let height = whole("height", height)?;
            let policy = choice("clear_policy", clear_policy)?;
            let framebuffer = match depth_storage {
                Some(name) => pipeline::Framebuffer::with_depth(width, height, choice("depth_storage", name)?, policy),
                None => pipeline::Framebuffer::without_depth(width, height),
            };
            framebuffer.map(Self).or_raise()
        })
    }

    /// Clear colour, by default to (0, 0, 0, 0), and depth, by default to 1. None leaves that buffer alone.
    ///
    /// Either may be an image: (H, W, 4) uint8 for color, and (H, W) from 0 to 1 for depth.
    #[pyo3(signature = (color = Given::Not, depth = Given::Not))]
    fn clear(&mut self, color: Given, depth: Given) -> PyResult<()> {
        guarded(|| {
            let [width, height] = self.0.size();
            let (color, color_image) = match color {
                Given::Not => (Some([0.0; 4]), None),
                Given::As(color) if color.is_none() => (None, None),
                Given::As(color) if Numbers::new("color", &color)?.shape().len() == 1 => {
                    (colors::plain("color", &color)?.pop(), None)
                }
                Given::As(color) => {
                    Numbers::new("color", &color)?.shaped(&[&[height, width, 4], &[height, width, 3]])?;
                    (None, Some(colors::picture("color", &color, false)?))
                }
            };
            let (depth, depth_image) = match depth {
                Given::Not => (Some(1.0), None),
                Given::As(depth) if depth.is_none() => (None, None),
                Given::As(depth) => {
                    let numbers = Numbers::new("depth", &depth)?.shaped(&[&[], &[height, width]])?;
                    let values = numbers.to_vec::<f32, f32>()?;
                    if numbers.shape().is_empty() { (Some(values[0]), None) } else { (None, Some(values)) }
                }
            };

            // Whatever can fail comes before anything has changed: the plain values are tried on one pixel first.
            pipeline::Framebuffer::without_depth(1, 1).or_raise()?.clear(color, depth).or_raise()?;
            if let Some(image) = depth_image {
                self.0.clear_depth_to_image(&image).or_raise()?;
            }
            if let Some(image) = color_image {
                self.0.clear_color_to_image(image.pixels()).or_raise()?;
            }
            self.0.clear(color, depth).or_raise()
        })
    }

    /// Draw triangles, as if one at a time in order, and return their DrawStats.
    ///
    /// positions is (V, 4) in clip space: y up, 0 <= z <= w, counter-clockwise in front. colors is (V, 4) from 0 to 1,
    /// or one colour. A texture at (V, 2) uvs multiplies them. The state's keywords, with their defaults:
    /// depth_test=True, compare="less_equal", depth_write=True, color_write=True (or four flags), blend=None ("alpha"
    /// or "add"), cull=None ("back" or "front"), scissor=None (x, y, width, height), bias=(0, 0) and depth_clamp=False.
    #[pyo3(signature = (positions, faces, colors = None, *, uvs = None, texture = None, **state))]
    fn draw(
        &mut self,
        positions: &Any,
        faces: &Any,
        colors: Option<&Any>,
        uvs: Option<&Any>,
        texture: Option<&Any>,
        state: Option<&Bound<PyDict>>,
    ) -> PyResult<DrawStats> {
        guarded(|| {
            let Draw(draw) = Draw::new(positions, faces, colors, uvs, texture, None)?;
            let draw = draw.with_state(draw::state(self.usual(), state)?);
            self.run(positions.py(), |_| Ok(draw))
        })
    }

    /// Draw each Draw in turn, which is much quicker than a call each, and return a list of their DrawStats.
    fn submit(&mut self, py: Python, draws: Vec<Bound<Draw>>) -> PyResult<Vec<DrawStats>> {
        guarded(|| {
            let draws: Vec<_> = draws.iter().map(|draw| &draw.get().0).collect();
            Ok(py.detach(|| self.0.submit(&draws)).or_raise()?.into_iter().map(Into::into).collect())
        })
    }

    /// Draw points, particles or sprites: upright rectangles about (N, 4) positions in clip space, at one depth each.
    ///
    /// size is in pixels: a number, (N,) or (N, 2). colors is one colour or (N, 4), and multiplies a texture that spans
    /// each. far_to_near sorts them by depth, so that they need no depth buffer. The state's keywords are draw's.
    #[pyo3(signature = (positions, size = None, colors = None, *, texture = None, far_to_near = false, **state))]
    fn draw_sprites(
        &mut self,
        positions: &Any,
        size: Option<&Any>,
        colors: Option<&Any>,
        texture: Option<&Any>,
        far_to_near: bool,
        state: Option<&Bound<PyDict>>,
    ) -> PyResult<DrawStats> {
        guarded(|| {
            let py = positions.py();
            let sprites = Sprites {
                sizes: &draw::sprite_sizes(size)?,
                positions: &draw::positions(positions)?,
                colors: &draw::colors_or_white(colors)?,
                texture: texture.map(draw::sampler).transpose()?,
                far_to_near,
            };
            let state = draw::state(self.usual(), state)?;
            self.run(py, |size| sprites.draw(size, state))
        })
    }

    /// Draw lines, width pixels wide, between the (V, 4) positions that (L, 2) segments index. The rest is as for draw.
    #[pyo3(signature = (positions, segments, colors = None, *, width = 1.0, **state))]
    fn draw_lines(
        &mut self,
        positions: &Any,
        segments: &Any,
        colors: Option<&Any>,
        width: f32,
        state: Option<&Bound<PyDict>>,
    ) -> PyResult<DrawStats> {
        guarded(|| {
            let py = positions.py();
            let positions = draw::positions(positions)?;
            let colors = draw::colors_or_white(colors)?;
            let segments = Numbers::new("segments", segments)?.shaped(&[&[ANY, 2]])?.indices()?;
            let state = draw::state(self.usual(), state)?;
            self.run(py, |size| pipeline::lines(size, &positions, &segments, &colors, width, state))
        })
    }

    /// Draw a scene through a Projection, with its base colours lit from the camera. The state's keywords are draw's.
    ///
    /// With a reversed projection, compare is "greater_equal" by default.
    #[pyo3(signature = (scene, projection, **state))]
    fn draw_scene(
        &mut self,
        scene: &Bound<Scene>,
        projection: &Bound<Projection>,
        state: Option<&Bound<PyDict>>,
    ) -> PyResult<DrawStats> {
        guarded(|| {
            let py = scene.py();
            let projection = &projection.get().0;
            let seen = projection.camera().projection().size;
            let own = self.0.size();
            if seen != own {
                bad_value!("the camera's size is {seen:?}, but the framebuffer's is {own:?}");
            }
            let compare = if projection.is_reversed() { Compare::GreaterEqual } else { Compare::LessEqual };
            let state = draw::state(State { compare, ..self.usual() }, state)?;
            let scene = Scene::copy_of(scene);
            let submit = || Ok::<_, zwrite::Error>(self.0.submit(&pipeline::scene_draws(&scene, projection, state)?)?);
            let stats = py.detach(submit).or_raise()?;
            Ok(stats.into_iter().sum::<pipeline::DrawStats>().into())
        })
    }

    /// A copy of the depths: (H, W) float32 from 0 to 1. Projection.linear_depth turns them into distances.
    #[getter]
    fn depth<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, &[], |image| self.0.read_depth(image))
    }

    /// A copy of the colours: (H, W, 4) uint8, as they were written, with no sRGB step.
    #[getter]
    fn color<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, &[4], |image: &mut [u8]| self.0.read_color(image.as_chunks_mut().0))
    }

    /// Pixels across.
    #[getter]
    fn width(&self) -> usize {
        self.0.size()[0]
    }

    /// Pixels down.
    #[getter]
    fn height(&self) -> usize {
        self.0.size()[1]
    }

    /// Save the colours as .png, .tga or .jpg. With overwrite=False, a file that is there is a FileExistsError.
    #[pyo3(signature = (path, *, overwrite = true))]
    fn save_color(&self, path: PathBuf, overwrite: bool) -> PyResult<()> {
        guarded(|| save_image(&Image::color(self.0.size(), &self.0.color()), &path, 1.0, overwrite))
    }

    /// Save the depths as .npy, .pfm, .exr, .tiff or 16-bit .png; with a Projection, as distances.
    ///
    /// A PNG has by default 65535 steps from 0 to 1, or 1000 in a unit of distance. overwrite is as for save_color.
    #[pyo3(signature = (path, projection = None, *, steps_per_unit = None, overwrite = true))]
    fn save_depth(
        &self,
        path: PathBuf,
        projection: Option<&Bound<Projection>>,
        steps_per_unit: Option<f64>,
        overwrite: bool,
    ) -> PyResult<()> {
        guarded(|| {
            let mut depth = self.0.depth().or_raise()?;
            if let Some(projection) = projection {
                projection.get().0.linearize(&mut depth);
            }
            let steps =
                steps_per_unit.unwrap_or(if projection.is_some() { Image::STEPS_PER_UNIT } else { u16::MAX.into() });
            save_image(&Image::depth(self.0.size(), &depth), &path, steps, overwrite)
        })
    }

    fn __repr__(&self) -> String {
        let depth = match self.0.depth_buffer() {
            Some((storage, policy)) => format!("{storage} depth, cleared by {policy}"),
            None => "no depth".into(),
        };
        format!("<zwrite.Framebuffer {}x{}, {depth}>", self.width(), self.height())
    }
}
