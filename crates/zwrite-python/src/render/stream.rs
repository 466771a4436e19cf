//! `Scene.stream`: frames one at a time, from cameras that may come one at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use zwrite::{Options, Shot, Snapshot};

use super::request::Request;
use super::shots::{Shots, camera, camera_iterator};
use super::warnings::report;
use crate::Any;
use crate::camera::Camera;
use crate::errors::OrRaise;
use crate::frame::Frame;
use crate::scene::Scene;

type Source<T> = Box<dyn Iterator<Item = T> + Send + Sync>;

/// What a stream's shots leave for its frames.
#[derive(Default)]
struct Taken {
    /// The shots whose frames have not been handed out.
    shots: VecDeque<Shot>,
    /// What the cameras' iterator raised; it is raised again after the frames that came before.
    failure: Option<PyErr>,
}

impl Taken {
    /// Notes a shot and passes it on, or notes a failure.
    fn note(&mut self, shot: PyResult<Shot>) -> Option<Shot> {
        match shot {
            Ok(shot) => {
                self.shots.push_back(shot.clone());
                Some(shot)
            }
            Err(error) => {
                self.failure = Some(error);
                None
            }
        }
    }
}

/// The iterator that Scene.stream returns.
#[pyclass(module = "zwrite")]
pub(crate) struct Stream {
    scene: Py<Scene>,
    options: Options,
    frames: zwrite::Stream<Source<Shot>>,
    taken: Arc<Mutex<Taken>>,
}

fn source(scene: &Bound<Scene>, cameras: &Any, poses: Option<&Bound<PyDict>>) -> PyResult<Source<PyResult<Shot>>> {
    if poses.is_some() || cameras.is_instance_of::<Camera>() || cameras.is_instance_of::<PyList>() {
        return Ok(Box::new(Shots::new(scene, cameras, poses)?.list.into_iter().map(Ok)));
    }
    // A generator is read only as far as frames are rendered, so it may be endless.
    let cameras = camera_iterator(cameras)?.unbind();
    let items = std::iter::from_fn(move || {
        Python::attach(|py| cameras.bind(py).clone().next().map(|item| camera(&item?).map(Shot::from)))
    });
    Ok(Box::new(items))
}

impl Stream {
    pub(crate) fn new(
        scene: &Bound<Scene>,
        cameras: &Any,
        poses: Option<&Bound<PyDict>>,
        request: Request,
    ) -> PyResult<Self> {
        let options = request.options.clone();
        let taken = Arc::<Mutex<Taken>>::default();
        let record = taken.clone();
        let shots = source(scene, cameras, poses)?
            .map(move |shot| shot.and_then(|shot| request.check(&shot.camera).map(|()| shot)))
            .map_while(move |shot| record.lock().ok()?.note(shot));
        let shots: Source<Shot> = Box::new(shots.fuse());
        let frames = zwrite::Stream::new(Snapshot::new(&scene.borrow().inner), shots, options.clone());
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
        let frame = py.detach(|| self.frames.next()).transpose().or_raise()?;
        let mut taken = self.taken.lock().or_raise()?;
        let Some((frame, shot)) = frame.zip(taken.shots.pop_front()) else {
            return taken.failure.take().map_or(Ok(None), Err);
        };
        drop(taken);
        report(self.scene.bind(py), &shot, &frame.stats, &self.options)?;
        Frame::from_rust(py, frame).map(Some)
    }
}
