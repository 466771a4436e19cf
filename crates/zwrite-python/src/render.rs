//! `Scene.render` and `Scene.stream`.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyIterator, PyList, PyString};
use zwrite::{Backdrop, ObjectKey, Options, Output, Pose, Shot, Snapshot, Target};

use crate::Any;
use crate::arguments::{choice, each_keyword, whole};
use crate::arrays::{ANY, Numbers};
use crate::camera::Camera;
use crate::errors::{OrRaise, bad_type, bad_value, warn};
use crate::frame::{Frame, Stats, Writable};
use crate::object::Object;
use crate::scene::Scene;

/// A batch looks for Ctrl-C about this often.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// The options, and the shape of their backdrop if that is an image.
pub(crate) struct Request {
    options: Options,
    backdrop_shape: Option<[usize; 2]>,
}

impl Request {
    /// Its pixels alone would let a backdrop that lies on its side pass.
    fn check(&self, camera: &zwrite::Camera) -> PyResult<()> {
        match self.backdrop_shape.filter(|&shape| shape != [camera.height(), camera.width()]) {
            Some([height, width]) => bad_value!(
                "backdrop_depth is {width}x{height}, but the camera's image is {}x{}",
                camera.width(),
                camera.height()
            ),
            None => Ok(()),
        }
    }
}

pub(crate) fn options(outputs: Option<&Any>, keywords: Option<&Bound<PyDict>>) -> PyResult<Request> {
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
    let mut backdrop_shape = None;
    each_keyword(keywords, |key, value| {
        match key {
            "cull" => options.cull = choice(key, &value.to_string())?,
            "method" => options.method = choice(key, &value.to_string())?,
            "layer" => options.layer = whole(key, value)?,
            "antialias" if value.is_instance_of::<PyBool>() => {
                options.antialias = Some(if value.is_truthy()? { 4 } else { 1 })
            }
            "antialias" => options.antialias = Some(whole(key, value)?),
            "ssao" => options.ssao = value.is_truthy()?,
            "unlit" => options.unlit = value.is_truthy()?,
            "solid" => options.solid = value.is_truthy()?,
            "backdrop_depth" | "backdrop_distance" if options.backdrop.is_some() => {
                bad_value!("give backdrop_depth or backdrop_distance, not both")
            }
            "backdrop_depth" | "backdrop_distance" => {
                let numbers = Numbers::new(key, value)?.shaped(&[&[], &[ANY, ANY]])?;
                let values: Arc<[f32]> = numbers.with(|values: &[f32]| values.into())?;
                if values.iter().fold(false, |any, &value| any | (value < 0.0)) {
                    bad_value!("{key} must not be negative; 0 means no reading");
                }
                (options.backdrop, backdrop_shape) = (
                    Some(Backdrop { values, is_distance: key == "backdrop_distance" }),
                    numbers.shape().try_into().ok(),
                );
            }
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    Ok(Request { options, backdrop_shape })
}

/// Passes on a view's warnings, and says why it is empty if it is the scene's first such view.
fn report(scene: &Bound<Scene>, shot: &Shot, stats: &zwrite::Stats, options: &Options) -> PyResult<()> {
    warn(scene.py(), &stats.warnings)?;
    let plain = options.layer == 0 && options.backdrop.is_none() && options.cull == zwrite::Cull::None;
    if stats.covered_pixels > 0 || !plain || std::mem::replace(&mut scene.borrow_mut().1, true) {
        return Ok(());
    }
    let mut posed = scene.borrow().0.clone();
    shot.poses.iter().for_each(|(key, pose)| posed.get_mut(*key).into_iter().for_each(|object| object.pose = *pose));
    warn(scene.py(), zwrite::explain_empty(&posed, &shot.camera).as_slice())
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

pub(crate) fn render<'py>(
    scene: &Bound<'py, Scene>,
    cameras: &Any,
    poses: Option<&Bound<PyDict>>,
    out: Option<Bound<'py, Frame>>,
    mut request: Request,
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
    request.check(&shots[0].camera)?;
    request.options.outputs = request.options.outputs_for(shots.iter().map(|shot| &shot.camera));
    let options = &request.options;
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
    shots.iter().zip(&stats).try_for_each(|(shot, stats)| report(scene, shot, stats, options))?;
    Ok(frame)
}

type Shots = Box<dyn Iterator<Item = Shot> + Send + Sync>;

/// What a stream's shots leave for its frames.
#[derive(Default)]
struct Taken {
    /// The shots whose frames have not been handed out.
    shots: VecDeque<Shot>,
    /// What the cameras' iterator raised; it is raised again after the frames that came before.
    failure: Option<PyErr>,
}

/// The iterator that Scene.stream returns.
#[pyclass(module = "zwrite")]
pub(crate) struct Stream {
    scene: Py<Scene>,
    options: Options,
    frames: zwrite::Stream<std::iter::Fuse<Shots>>,
    taken: Arc<Mutex<Taken>>,
}

impl Stream {
    pub(crate) fn new(
        scene: &Bound<Scene>,
        cameras: &Any,
        poses: Option<&Bound<PyDict>>,
        request: Request,
    ) -> PyResult<Self> {
        let listed = poses.is_some() || cameras.is_instance_of::<Camera>() || cameras.is_instance_of::<PyList>();
        let given: Box<dyn Iterator<Item = PyResult<Shot>> + Send + Sync> = if listed {
            Box::new(shots(scene, cameras, poses)?.0.into_iter().map(Ok))
        } else {
            // A generator is read only as far as frames are rendered, so it may be endless.
            let cameras = camera_iterator(cameras)?.unbind();
            Box::new(std::iter::from_fn(move || {
                Python::attach(|py| cameras.bind(py).clone().next().map(|item| Ok(camera(&item?)?.into())))
            }))
        };
        let (options, taken) = (request.options.clone(), Arc::<Mutex<Taken>>::default());
        let record = taken.clone();
        let shots: Shots = Box::new(given.map_while(move |shot| {
            let (shot, mut taken) =
                (shot.and_then(|shot| request.check(&shot.camera).map(|()| shot)), record.lock().ok()?);
            shot.inspect(|shot| taken.shots.push_back(shot.clone())).map_err(|error| taken.failure = Some(error)).ok()
        }));
        let frames = zwrite::Stream::new(Snapshot::new(&scene.borrow().0), shots.fuse(), options.clone());
        Ok(Self { scene: scene.clone().unbind(), options, frames, taken })
    }
}

#[pymethods]
impl Stream {
    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<Frame>> {
        py.check_signals()?;
        let (frame, mut taken) =
            (py.detach(|| self.frames.next()).transpose().or_raise()?, self.taken.lock().or_raise()?);
        let Some((frame, shot)) = frame.zip(taken.shots.pop_front()) else {
            return taken.failure.take().map_or(Ok(None), Err);
        };
        drop(taken);
        report(self.scene.bind(py), &shot, &frame.stats, &self.options)?;
        Frame::from_rust(py, frame).map(Some)
    }
}
