//! Whole calls: one view, a batch or a stream, on a renderer's threads and with its caches.

mod batch;
mod cull;
pub(crate) mod scene_calls;
pub(crate) mod stream;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use zwrite_core::{Pool, SettingError};
use zwrite_scene::Scene;

use crate::request::error::RenderError;
use crate::request::frame::Frame;
use crate::request::options::Options;
use crate::request::shot::Shot;
use crate::resources::Resources;
use crate::snapshot::Snapshot;
use stream::Stream;

/// How a [`Renderer`] is set up.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct RendererSettings {
    /// The most threads that work on a call, the calling one included. Without this, the renderer shares the default
    /// renderer's threads.
    pub threads: Option<usize>,
    /// The memory that the caches may hold. By default it is a quarter of what the process may use. What one call needs
    /// is kept while that call lasts, however much it is.
    pub cache_bytes: Option<usize>,
}

impl RendererSettings {
    /// Gives the renderer threads of its own.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Limits the memory that the caches hold.
    #[must_use]
    pub fn with_cache_bytes(self, bytes: usize) -> Self {
        Self { cache_bytes: Some(bytes), ..self }
    }
}

/// Threads, and caches of BVHs, shadow maps and lens maps. Neither changes a byte of any image.
///
/// Any number of threads may call a renderer at once, and its clones are the same renderer. The calls of
/// [`Render`](crate::Render) use the [default](Self::default) one.
#[derive(Clone, Debug)]
pub struct Renderer(Arc<Resources>);

impl Default for Renderer {
    /// The one renderer that the whole process shares, whose threads [`set_threads`](zwrite_core::set_threads) counts.
    fn default() -> Self {
        Self(Resources::shared())
    }
}

impl Renderer {
    /// A renderer with empty caches of its own.
    pub fn new(settings: RendererSettings) -> Result<Self, SettingError> {
        let pool = settings.threads.map(Pool::new).transpose()?;
        Ok(Self(Arc::new(Resources::new(pool, settings.cache_bytes))))
    }

    /// The most threads that work on a call.
    pub fn threads(&self) -> usize {
        self.0.threads()
    }

    /// The memory that the caches now hold.
    pub fn cached_bytes(&self) -> usize {
        self.0.cache.bytes() + self.0.lens_maps.bytes()
    }

    /// Frees all that the caches hold, except what a call is using.
    pub fn clear_caches(&self) {
        self.0.cache.clear();
        self.0.lens_maps.clear();
    }

    /// The scene as it is now, for this renderer to draw or to ask about.
    pub fn snapshot(&self, scene: &Scene) -> Snapshot {
        Snapshot::for_resources(scene, self.0.clone())
    }

    /// Renders one view.
    pub fn render(
        &self,
        scene: &Scene,
        shot: impl Into<Shot>,
        options: impl Into<Options>,
    ) -> Result<Frame, RenderError> {
        let mut frame = Frame::default();
        self.render_into(scene, shot, options, &mut frame).map(|()| frame)
    }

    /// Renders one view into a frame whose memory is used again where it fits.
    pub fn render_into(
        &self,
        scene: &Scene,
        shot: impl Into<Shot>,
        options: impl Into<Options>,
        out: &mut Frame,
    ) -> Result<(), RenderError> {
        self.snapshot(scene).render_frames(&[shot.into()], std::slice::from_mut(out), &options.into())
    }

    /// Renders many views of any sizes at once.
    pub fn render_batch(
        &self,
        scene: &Scene,
        shots: impl IntoIterator<Item: Into<Shot>>,
        options: impl Into<Options>,
    ) -> Result<Vec<Frame>, RenderError> {
        let shots: Vec<Shot> = shots.into_iter().map(Into::into).collect();
        let mut frames = vec![Frame::default(); shots.len()];
        self.snapshot(scene).render_frames(&shots, &mut frames, &options.into()).map(|()| frames)
    }

    /// Renders any number of views in bounded memory, of the scene as it is now.
    pub fn stream<I>(&self, scene: &Scene, shots: I, options: impl Into<Options>) -> Stream<I::IntoIter>
    where
        I: IntoIterator<Item: Into<Shot>>,
    {
        Stream::new(self.snapshot(scene), shots.into_iter(), options.into())
    }
}
