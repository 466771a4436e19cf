//! Any number of views in bounded memory.

use std::collections::VecDeque;

use zwrite_core::out_of_memory;

use crate::request::error::RenderError;
use crate::request::frame::Frame;
use crate::request::options::Options;
use crate::request::shot::Shot;
use crate::snapshot::Snapshot;

/// A stream renders ahead until it holds this many bytes of images, or this many views a thread.
const BYTES_AHEAD: usize = 32 << 20;
const VIEWS_AHEAD: usize = 16;

/// Frames of a scene as it was when the stream began, rendered a few at a time as they are asked for.
///
/// Each shot gives exactly one item, in order: its frame, or the reason why it has none. The stream goes on after an
/// error.
#[derive(Debug)]
pub struct Stream<I> {
    snapshot: Snapshot,
    shots: I,
    options: Options,
    /// Shots that have been taken. Each stays here until its result exists, so a call that unwinds loses none.
    waiting: VecDeque<Shot>,
    /// The results of the shots before those that are waiting.
    ready: VecDeque<Result<Frame, RenderError>>,
}

impl<I> Stream<I> {
    /// Renders nothing yet.
    pub fn new(snapshot: Snapshot, shots: I, options: Options) -> Self {
        Self { snapshot, shots, options, waiting: VecDeque::new(), ready: VecDeque::new() }
    }

    /// Whether the stream would take another shot before it gives its next item.
    pub fn wants_shot(&self) -> bool {
        if !self.ready.is_empty() || self.waiting.len() >= VIEWS_AHEAD * self.snapshot.resources.threads() {
            return false;
        }
        let pixel_bytes: usize = self.options.outputs.iter().map(|output| output.pixel_bytes()).sum();
        let pixels: usize = self.waiting.iter().map(|shot| shot.camera.width() * shot.camera.height()).sum();
        pixels * pixel_bytes < BYTES_AHEAD
    }

    /// Adds a shot ahead of those that the iterator has yet to give. This is for a source of shots that cannot be an
    /// iterator, which pushes while [`wants_shot`](Self::wants_shot) holds.
    pub fn push(&mut self, shot: Shot) {
        self.waiting.push_back(shot);
    }

    /// Gives a result to each waiting shot.
    fn render_waiting(&mut self) {
        if self.waiting.len() > 1 && self.render_first(self.waiting.len()).is_ok() {
            return;
        }
        // A batch fails as a whole, so only rendering its shots one by one shows which of them are at fault.
        while !self.waiting.is_empty() {
            if let Err(error) = self.render_first(1) {
                self.ready.push_back(Err(error));
                self.waiting.pop_front();
            }
        }
    }

    /// Renders the first `count` waiting shots as one batch. If that fails they are all still waiting.
    fn render_first(&mut self, count: usize) -> Result<(), RenderError> {
        let mut frames = vec![Frame::default(); count];
        let shots = &self.waiting.make_contiguous()[..count];
        out_of_memory::catch(|| self.snapshot.render_frames(shots, &mut frames, &self.options))??;
        self.ready.extend(frames.into_iter().map(Ok));
        self.waiting.drain(..count);
        Ok(())
    }
}

impl<I: Iterator<Item: Into<Shot>>> Iterator for Stream<I> {
    type Item = Result<Frame, RenderError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.wants_shot()
            && let Some(shot) = self.shots.next()
        {
            self.push(shot.into());
        }
        if self.ready.is_empty() {
            self.render_waiting();
        }
        self.ready.pop_front()
    }
}
