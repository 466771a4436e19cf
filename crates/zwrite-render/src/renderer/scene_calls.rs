//! The default renderer's calls, as methods of a scene.

use zwrite_scene::{Camera, Scene};

use super::Renderer;
use super::stream::Stream;
use crate::query::masks::{InstanceMask, Sensor};
use crate::request::error::RenderError;
use crate::request::frame::Frame;
use crate::request::options::Options;
use crate::request::shot::Shot;
use crate::snapshot::Snapshot;

/// The ways to render a [`Scene`] with the default [`Renderer`]. Wherever a [`Shot`] is taken, a camera will do.
pub trait Render {
    /// Renders one view into a frame whose memory is used again where it fits.
    fn render_into(
        &self,
        shot: impl Into<Shot>,
        options: impl Into<Options>,
        out: &mut Frame,
    ) -> Result<(), RenderError>;

    /// Renders one view.
    fn render(&self, shot: impl Into<Shot>, options: impl Into<Options>) -> Result<Frame, RenderError> {
        let mut frame = Frame::default();
        self.render_into(shot, options, &mut frame).map(|()| frame)
    }

    /// Renders many views of any sizes at once.
    fn render_batch(
        &self,
        shots: impl IntoIterator<Item: Into<Shot>>,
        options: impl Into<Options>,
    ) -> Result<Vec<Frame>, RenderError>;

    /// Renders any number of views in bounded memory, of the scene as it is now.
    fn stream<I: IntoIterator<Item: Into<Shot>>>(&self, shots: I, options: impl Into<Options>) -> Stream<I::IntoIter>;

    /// For each world point, whether the camera sees it. A point on a surface is not hidden by that surface.
    /// [`Snapshot::points_visible`] also takes the tolerance.
    fn points_visible(&self, camera: &Camera, points: &[[f64; 3]]) -> Result<Vec<bool>, RenderError>;

    /// Each visible object's whole and visible mask. Without a sensor, visibility is exact.
    fn instance_masks(&self, camera: &Camera, sensor: Option<Sensor>) -> Result<Vec<InstanceMask>, RenderError>;
}

impl Render for Scene {
    fn points_visible(&self, camera: &Camera, points: &[[f64; 3]]) -> Result<Vec<bool>, RenderError> {
        Snapshot::new(self).points_visible(camera, points, Snapshot::POINT_TOLERANCE)
    }

    fn instance_masks(&self, camera: &Camera, sensor: Option<Sensor>) -> Result<Vec<InstanceMask>, RenderError> {
        Snapshot::new(self).instance_masks(camera, sensor)
    }

    fn render_into(
        &self,
        shot: impl Into<Shot>,
        options: impl Into<Options>,
        out: &mut Frame,
    ) -> Result<(), RenderError> {
        Renderer::default().render_into(self, shot, options, out)
    }

    fn render_batch(
        &self,
        shots: impl IntoIterator<Item: Into<Shot>>,
        options: impl Into<Options>,
    ) -> Result<Vec<Frame>, RenderError> {
        Renderer::default().render_batch(self, shots, options)
    }

    fn stream<I: IntoIterator<Item: Into<Shot>>>(&self, shots: I, options: impl Into<Options>) -> Stream<I::IntoIter> {
        Renderer::default().stream(self, shots, options)
    }
}
