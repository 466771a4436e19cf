//! `Scene.render`: views drawn straight into a frame's arrays.

mod request;
mod shots;
mod stream;
mod warnings;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use zwrite::{Options, Shot, Snapshot, Target};

use crate::Any;
use crate::errors::render_error;
use crate::frame::{Frame, Stats, Writable};
use crate::scene::Scene;
use shots::Shots;

pub(crate) use request::Request;
pub(crate) use stream::Stream;

pub(crate) fn render<'py>(
    scene: &Bound<'py, Scene>,
    cameras: &Any,
    poses: Option<&Bound<PyDict>>,
    out: Option<Bound<'py, Frame>>,
    request: Request,
) -> PyResult<Bound<'py, Frame>> {
    let py = scene.py();
    let shots = Shots::new(scene, cameras, poses)?;
    let size = shots.size()?;
    let shots = shots.list;
    request.check(&shots[0].camera)?;
    let mut options = request.options;
    options.outputs = options.outputs_for(shots.iter().map(|shot| &shot.camera));
    let snapshot = Snapshot::new(&scene.borrow().inner);

    let frame = match out {
        Some(frame) => {
            frame.get().check(py, &options.outputs, &size)?;
            frame
        }
        None => Bound::new(py, Frame::empty(py, &options.outputs, &size)?)?,
    };
    let mut arrays = frame.get().writable(py, &options.outputs)?;
    let stats = render_into(py, &snapshot, &shots, &mut arrays, &options)?;
    frame.get().set_stats(stats.iter().map(Stats::from).sum());
    for (shot, stats) in shots.iter().zip(&stats) {
        warnings::report(scene, shot, stats, &options)?;
    }
    Ok(frame)
}

/// Renders shots of one size into an array for each output.
fn render_into(
    py: Python,
    snapshot: &Snapshot,
    shots: &[Shot],
    arrays: &mut [Writable],
    options: &Options,
) -> PyResult<Vec<zwrite::Stats>> {
    let pixels = shots[0].camera.width() * shots[0].camera.height();
    let mut images = Vec::with_capacity(arrays.len());
    for (&output, array) in options.outputs.iter().zip(arrays) {
        images.push((output, array.bytes()?.chunks_exact_mut(pixels * output.pixel_bytes())));
    }
    let next_target = |_| Target::new(images.iter_mut().filter_map(|(output, views)| Some((*output, views.next()?))));
    let targets = shots.iter().map(next_target).collect();
    py.detach(|| snapshot.render_targets(shots, targets, options)).map_err(render_error)
}
