//! `Scene.stream`: frames one at a time, from cameras that may come one at a time.

use std::collections::VecDeque;
use std::iter::Empty;

use pyo3::exceptions::{PyBaseException, PyException, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use zwrite::{Shot, Snapshot};

use super::request::Request;
use super::shots::{Poses, camera, camera_iterator};
use super::warnings::report;
use crate::Any;
use crate::camera::Camera;
use crate::errors::{bad_value, render_error};
use crate::frame::Frame;
use crate::guard::guarded;
use crate::scene::Scene;

/// The iterator that Scene.stream returns.
#[pyclass(module = "zwrite", weakref)]
pub(crate) struct Stream {
    scene: Py<Scene>,
    request: Request,
    poses: Poses,
    /// None once it has ended. It is read only as far as frames are rendered ahead, so it may be endless.
    cameras: Option<Py<PyIterator>>,
    /// The first camera, for as long as it is the only one. If no other comes, it serves every pose of a stack.
    lone_camera: Option<zwrite::Camera>,
    /// How many cameras have been taken.
    taken: usize,
    /// For each camera that has been taken and has not had its turn: its shot, or the exception to raise in its place.
    turns: VecDeque<Result<Shot, Py<PyBaseException>>>,
    /// Has been given the shots among `turns`, and gives one result for each.
    frames: zwrite::Stream<Empty<Shot>>,
}

/// An iterator of the cameras. A list is taken as it is now, and its length is checked against the stacks of poses.
fn each_camera<'py>(cameras: &Any<'py>, poses: &Poses) -> PyResult<Bound<'py, PyIterator>> {
    let listed: Vec<Any> = if cameras.is_instance_of::<Camera>() {
        vec![cameras.clone()]
    } else if cameras.is_instance_of::<PyList>() || cameras.is_instance_of::<PyTuple>() {
        cameras.extract()?
    } else {
        poses.check_views(poses.views().unwrap_or(0))?;
        return camera_iterator(cameras);
    };
    let views = poses.views().filter(|_| listed.len() == 1).unwrap_or(listed.len());
    poses.check_views(views)?;
    PyTuple::new(cameras.py(), listed.iter().cycle().take(views).collect::<Vec<_>>())?.try_iter()
}

impl Stream {
    pub(crate) fn new(
        scene: &Bound<Scene>,
        cameras: &Any,
        poses: Option<&Bound<PyDict>>,
        request: Request,
    ) -> PyResult<Self> {
        let poses = Poses::new(scene, poses)?;
        let cameras = Some(each_camera(cameras, &poses)?.unbind());
        let snapshot = Snapshot::new(&scene.borrow().inner);
        let frames = zwrite::Stream::new(snapshot, std::iter::empty(), request.options.clone());
        Ok(Self {
            scene: scene.clone().unbind(),
            request,
            poses,
            cameras,
            lone_camera: None,
            taken: 0,
            turns: VecDeque::new(),
            frames,
        })
    }

    /// The next view's camera, or None after the last.
    fn take_camera(&mut self, py: Python) -> Option<PyResult<zwrite::Camera>> {
        let Some(item) = self.cameras.as_ref().and_then(|cameras| cameras.bind(py).clone().next()) else {
            let has_just_ended = self.cameras.take().is_some();
            if let Some(lone) = &self.lone_camera
                && self.taken < self.poses.views()?
            {
                return Some(Ok(lone.clone()));
            }
            return self.poses.check_views(self.taken).err().filter(|_| has_just_ended).map(Err);
        };
        let camera = item.and_then(|item| camera(&item));
        self.lone_camera = camera.as_ref().ok().filter(|_| self.taken == 0).cloned();
        Some(camera)
    }

    /// The next view's shot, or None after the last.
    fn take_shot(&mut self, py: Python) -> PyResult<Option<Shot>> {
        let Some(camera) = self.take_camera(py) else { return Ok(None) };
        let index = self.taken;
        self.taken += 1;
        let Some(shot) = self.poses.shot(index, camera?) else {
            self.cameras = None;
            bad_value!("there are more cameras than the {} poses of a stack", self.poses.views().unwrap_or(0))
        };
        self.request.check(&shot.camera)?;
        Ok(Some(shot))
    }

    /// Takes cameras until there are enough to render, or one of them fails.
    fn take_ahead(&mut self, py: Python) -> PyResult<()> {
        while self.frames.wants_shot() && self.turns.back().is_none_or(Result::is_ok) {
            match self.take_shot(py) {
                Ok(Some(shot)) => {
                    self.turns.push_back(Ok(shot.clone()));
                    self.frames.push(shot);
                }
                Ok(None) => break,
                Err(error) if error.is_instance_of::<PyException>(py) => {
                    self.turns.push_back(Err(error.into_value(py)))
                }
                // KeyboardInterrupt and SystemExit are no camera's fault, and must not wait for a turn.
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn next_frame(&mut self, py: Python) -> PyResult<Option<Frame>> {
        self.take_ahead(py)?;
        // The turn is over only once its result exists, so a call that is stopped while rendering can be made again.
        let rendered = match self.turns.front() {
            Some(Ok(_)) => py.detach(|| self.frames.next()),
            _ => None,
        };
        let turn = self.turns.pop_front().transpose();
        let shot = turn.map_err(|exception| PyErr::from_value(exception.into_bound(py).into_any()))?;
        let Some((shot, frame)) = shot.zip(rendered.transpose().map_err(render_error)?) else { return Ok(None) };
        report(self.scene.bind(py), &shot, &frame.stats, &self.request.options)?;
        Frame::from_rust(py, frame).map(Some)
    }
}

#[pymethods]
impl Stream {
    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(this: &Bound<Self>) -> PyResult<Option<Frame>> {
        this.py().check_signals()?;
        let Ok(mut stream) = this.try_borrow_mut() else {
            return Err(PyRuntimeError::new_err(
                "this stream is already running, in another thread or further up the stack; \
                 it takes one next() at a time",
            ));
        };
        guarded(|| stream.next_frame(this.py()))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.scene)?;
        visit.call(&self.cameras)?;
        self.turns.iter().filter_map(|turn| turn.as_ref().err()).try_for_each(|exception| visit.call(exception))
    }

    // A scene holds no Python object, so it is never part of a cycle.
    fn __clear__(&mut self) {
        self.cameras = None;
        self.lone_camera = None;
        self.turns.clear();
    }
}
