//! Any number of views in bounded memory.

use std::collections::VecDeque;

use zwrite_raster::parallel;

use crate::{Frame, Options, RenderError, Shot, Snapshot};

/// A stream renders ahead until it holds this many bytes of images, or this many views a thread.
const BYTES_AHEAD: usize = 32 << 20;
const VIEWS_AHEAD: usize = 16;

/// Frames of a scene as it was when the stream began, rendered a few at a time as they are asked for.
#[derive(Debug)]
pub struct Stream<I> {
    snapshot: Snapshot,
    shots: I,
    options: Options,
    ready: VecDeque<Frame>,
}

impl<I> Stream<I> {
    /// Renders nothing yet.
    pub fn new(snapshot: Snapshot, shots: I, options: Options) -> Self {
        Self { snapshot, shots, options, ready: VecDeque::new() }
    }
}

impl<I: Iterator<Item: Into<Shot>>> Iterator for Stream<I> {
    type Item = Result<Frame, RenderError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.is_empty() {
            let pixel_bytes: usize = self.options.outputs.iter().map(|output| output.pixel_bytes()).sum();
            let (mut shots, mut bytes, most) = (Vec::new(), 0, VIEWS_AHEAD * parallel::available());
            while bytes < BYTES_AHEAD && shots.len() < most {
                let Some(shot): Option<Shot> = self.shots.next().map(Into::into) else { break };
                bytes += shot.camera.width() * shot.camera.height() * pixel_bytes;
                shots.push(shot);
            }
            let mut frames = vec![Frame::default(); shots.len()];
            if !shots.is_empty()
                && let Err(error) = self.snapshot.render_frames(&shots, &mut frames, &self.options)
            {
                return Some(Err(error));
            }
            self.ready = frames.into();
        }
        self.ready.pop_front().map(Ok)
    }
}
