//! `Scene.render` and `Scene.stream`.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use numpy::{PyArrayDyn, PyReadwriteArrayDyn, PyUntypedArray, prelude::*};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyString};
use zwrite::{Element, ObjectKey, Options, Output, Pose, Shot, Snapshot, Target};

use crate::arguments::choice;
use crate::arrays::{ANY, Numbers};
use crate::camera::Camera;
use crate::errors::{OrRaise, bad_type, bad_value};
use crate::frame::{Frame, Stats};
use crate::object::Object;
use crate::scene::Scene;

type Any<'py> = Bound<'py, PyAny>;

/// A batch looks for Ctrl-C about this often.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) fn options(outputs: Option<&Any>, keywords: Option<&Bound<PyDict>>) -> PyResult<Options> {
    let output = |name: &Any| {
        let Ok(name) = name.cast::<PyString>() else { bad_type!("each of outputs", "a name", name) };
        choice::<Output>("outputs", &name.to_cow()?)
    };
    let mut options = match outputs {
        None => Options::default(),
        Some(name) if name.is_instance_of::<PyString>() => output(name)?.into(),
        Some(names) => {
            let Ok(names) = names.try_iter() else { bad_type!("outputs", "a list of names", names) };
            Options::new(names.map(|name| output(&name?)).collect::<PyResult<Vec<_>>>()?)
        }
    };
    if options.outputs.is_empty() {
        bad_value!("outputs names nothing to render");
    }
    for (key, value) in keywords.into_iter().flatten() {
        let key: String = key.extract()?;
        match key.as_str() {
            "cull" if value.is_none() => {}
            "cull" => options.cull = choice(&key, &value.to_string())?,
            _ => return Err(pyo3::exceptions::PyTypeError::new_err(format!("unexpected keyword argument '{key}'"))),
        }
    }
    Ok(options)
}

fn camera(value: &Any) -> PyResult<zwrite::Camera> {
    let Ok(camera) = value.cast::<Camera>() else { bad_type!("each camera", "a Camera", value) };
    Ok(camera.get().0.clone())
}

fn camera_iterator<'py>(value: &Any<'py>) -> PyResult<Bound<'py, PyIterator>> {
    let Ok(cameras) = value.try_iter() else { bad_type!("camera", "a Camera or a list of them", value) };
    Ok(cameras)
}

/// The shots that the arguments describe, and whether they make a batch with a leading axis.
fn shots(scene: &Bound<Scene>, cameras: &Any, poses: Option<&Bound<PyDict>>) -> PyResult<(Vec<Shot>, bool)> {
    let mut batch = !cameras.is_instance_of::<Camera>();
    let cameras = if batch {
        camera_iterator(cameras)?.map(|item| camera(&item?)).collect::<PyResult<_>>()?
    } else {
        vec![camera(cameras)?]
    };
    let (mut stacks, mut fixed): (Vec<(ObjectKey, Vec<Pose>)>, _) = (Vec::new(), Vec::new());
    for (object, stack) in poses.into_iter().flatten() {
        let Ok(object) = object.cast::<Object>() else { bad_type!("each key of poses", "an Object", object) };
        if !object.get().scene.is(scene) {
            bad_value!("{}", zwrite::RenderError::UnknownObject);
        }
        let numbers = Numbers::new("poses", &stack)?.shaped(&[&[ANY, 4, 4], &[4, 4]])?;
        let pose = |(i, rows)| Pose::from_rows(rows).map_err(|error| format!("poses[{i}]: {error}"));
        let stack: Vec<Pose> =
            numbers.to_vec::<f64, _>()?.into_iter().enumerate().map(pose).collect::<Result<_, _>>().or_raise()?;
        if numbers.shape().len() == 2 {
            fixed.push((object.get().key, stack[0]));
        } else {
            stacks.push((object.get().key, stack));
            batch = true;
        }
    }
    let mut shots = Shot::batch(&cameras, &stacks).or_raise()?;
    shots.iter_mut().for_each(|shot| shot.poses.extend(&fixed));
    Ok((shots, batch))
}

/// An array that no other render can write meanwhile.
enum Writable<'py> {
    Bytes(PyReadwriteArrayDyn<'py, u8>),
    U32(PyReadwriteArrayDyn<'py, u32>),
    I32(PyReadwriteArrayDyn<'py, i32>),
    F32(PyReadwriteArrayDyn<'py, f32>),
}

impl<'py> Writable<'py> {
    fn new(output: Output, array: &Bound<'py, PyUntypedArray>) -> PyResult<Self> {
        fn borrow<'py, T: numpy::Element>(array: &Any<'py>) -> PyResult<PyReadwriteArrayDyn<'py, T>> {
            array.cast::<PyArrayDyn<T>>()?.try_readwrite().or_raise_for("out")
        }
        Ok(match output.element() {
            Element::Bool => Self::Bytes(borrow(&array.call_method1("view", ("u1",))?)?),
            Element::U32 => Self::U32(borrow(array)?),
            Element::I32 => Self::I32(borrow(array)?),
            Element::F32 => Self::F32(borrow(array)?),
        })
    }

    fn bytes(&mut self) -> PyResult<&mut [u8]> {
        Ok(match self {
            Self::Bytes(array) => array.as_slice_mut()?,
            Self::U32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
            Self::I32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
            Self::F32(array) => bytemuck::cast_slice_mut(array.as_slice_mut()?),
        })
    }
}

pub(crate) fn render<'py>(
    scene: &Bound<'py, Scene>,
    cameras: &Any,
    poses: Option<&Bound<PyDict>>,
    out: Option<Bound<'py, Frame>>,
    options: &Options,
) -> PyResult<Bound<'py, Frame>> {
    let py = scene.py();
    let (shots, batch) = shots(scene, cameras, poses)?;
    let size_of = |shot: &Shot| [shot.camera.height(), shot.camera.width()];
    let Some([height, width]) = shots.first().map(size_of) else {
        bad_value!("there are no cameras or poses to render")
    };
    if let Some([other_height, other_width]) = shots.iter().map(size_of).find(|&size| size != [height, width]) {
        bad_value!("cameras must be of one size, not {width}x{height} and {other_width}x{other_height}: use stream");
    }
    let size = &[shots.len(), height, width][usize::from(!batch)..];
    let snapshot = Snapshot::new(&scene.borrow().0);
    let frame = out.map_or_else(|| Bound::new(py, Frame::empty(py, &options.outputs, size)?), Ok)?;

    let arrays = frame.borrow().arrays_for(py, &options.outputs, size)?;
    let mut arrays: Vec<_> = options
        .outputs
        .iter()
        .zip(&arrays)
        .map(|(&output, array)| Writable::new(output, array))
        .collect::<PyResult<_>>()?;
    let mut images = Vec::new();
    for (&output, array) in options.outputs.iter().zip(&mut arrays) {
        images.push((output, array.bytes()?.chunks_exact_mut(width * height * output.pixel_bytes())));
    }
    let mut targets = std::iter::from_fn(|| {
        let view = images.iter_mut().map(|(output, views)| Some((*output, views.next()?)));
        view.collect::<Option<Vec<_>>>().map(Target::new)
    });

    // The batch goes in parts, which grow while they are quick.
    let (mut stats, mut part) = (Vec::new(), 4 * zwrite::threads());
    while stats.len() < shots.len() {
        let shots = &shots[stats.len()..shots.len().min(stats.len() + part)];
        let (targets, start) = (targets.by_ref().take(shots.len()).collect(), Instant::now());
        stats.extend(py.detach(|| snapshot.render_targets(shots, targets, options)).or_raise()?);
        part *= (SIGNAL_INTERVAL.div_duration_f64(start.elapsed()) as usize).clamp(1, 64);
        py.check_signals()?;
    }
    frame.borrow_mut().stats = Stats::sum(&stats);
    Ok(frame)
}

type Shots = Box<dyn Iterator<Item = Shot> + Send + Sync>;

/// The iterator that Scene.stream returns.
#[pyclass(module = "zwrite")]
pub(crate) struct Stream {
    frames: zwrite::Stream<std::iter::Fuse<Shots>>,
    /// What the cameras' iterator raised; it is raised again after the frames that came before.
    failure: Arc<Mutex<Option<PyErr>>>,
}

impl Stream {
    pub(crate) fn new(
        scene: &Bound<Scene>,
        cameras: &Any,
        poses: Option<&Bound<PyDict>>,
        options: Options,
    ) -> PyResult<Self> {
        let failure = Arc::new(Mutex::new(None));
        let shots: Shots = if poses.is_some() || cameras.is_instance_of::<Camera>() {
            Box::new(shots(scene, cameras, poses)?.0.into_iter())
        } else {
            // A generator is read only as far as frames are rendered, so it may be endless.
            let (cameras, failure) = (camera_iterator(cameras)?.unbind(), failure.clone());
            Box::new(std::iter::from_fn(move || {
                let next = Python::attach(|py| cameras.bind(py).clone().next().map(|item| camera(&item?)))?;
                next.map(Shot::from).map_err(|error| failure.lock().map(|mut failure| failure.replace(error))).ok()
            }))
        };
        Ok(Self { frames: zwrite::Stream::new(Snapshot::new(&scene.borrow().0), shots.fuse(), options), failure })
    }
}

#[pymethods]
impl Stream {
    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<Frame>> {
        py.check_signals()?;
        match py.detach(|| self.frames.next()) {
            Some(frame) => Frame::from_rust(py, frame.or_raise()?).map(Some),
            None => self.failure.lock().ok().and_then(|mut failure| failure.take()).map_or(Ok(None), Err),
        }
    }
}
