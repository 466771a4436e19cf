//! Renders the views of one call, and shares them among threads.

use zwrite_core::parallel;

use crate::request::error::RenderError;
use crate::request::frame::{Frame, Stats};
use crate::request::method::Method;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::target::Target;
use crate::snapshot::{Shot, Snapshot};
use crate::view::prepared::Prepared;
use crate::view::view_scene::ViewScene;
use crate::{classic, deferred};

impl Snapshot {
    /// Builds, on all cores, what `views` later renders will share, and gives any warnings from that.
    pub fn prepare(&self, views: usize, options: &Options) -> Vec<String> {
        Prepared::new(self, views, &options.outputs, options).warnings
    }

    /// Renders each shot into its frame, whose memory is used again where it fits.
    pub fn render_frames(&self, shots: &[Shot], frames: &mut [Frame], options: &Options) -> Result<(), RenderError> {
        if shots.len() != frames.len() {
            return Err(RenderError::TargetCount { shots: shots.len(), targets: frames.len() });
        }
        let sized = frames.iter_mut().zip(shots);
        let targets = sized.map(|(frame, shot)| {
            frame.target(shot.camera.width(), shot.camera.height(), &options.outputs_for([&shot.camera]))
        });
        let stats = self.render_targets(shots, targets.collect(), options)?;
        frames.iter_mut().zip(stats).for_each(|(frame, stats)| frame.stats = stats);
        Ok(())
    }

    /// Renders each shot into the caller's own memory. The targets, not the options, say which outputs are made.
    pub fn render_targets(
        &self,
        shots: &[Shot],
        targets: Vec<Target>,
        options: &Options,
    ) -> Result<Vec<Stats>, RenderError> {
        if shots.len() != targets.len() {
            return Err(RenderError::TargetCount { shots: shots.len(), targets: targets.len() });
        }
        for (shot, target) in shots.iter().zip(&targets) {
            target.check(shot.camera.width() * shot.camera.height())?;
            options.check(&shot.camera)?;
            if self.moved(shot).any(|(object, (key, _))| object.is_none() && self.hidden.binary_search(key).is_err()) {
                return Err(RenderError::UnknownObject);
            }
        }
        let outputs = Options::new(targets.iter().flat_map(Target::outputs)).outputs;
        let mut prepared = Prepared::new(self, shots.len(), &outputs, options);
        let warnings = std::mem::take(&mut prepared.warnings);
        let render = |(shot, target): (&Shot, Target)| {
            let view_scene = ViewScene::new(&prepared, shot, options);
            match options.method {
                Method::Deferred => Ok(deferred::render(&view_scene, target)),
                _ => classic::render(&view_scene, target).map(|drawn| drawn.stats),
            }
        };

        // Whole views go to threads while there are enough to go round; otherwise each view's tiles do. What views
        // share, such as shadow maps, is made by the first with the help of all threads.
        let mut views = shots.iter().zip(targets);
        let mut stats = Vec::with_capacity(shots.len());
        let shares = outputs.contains(&Output::Color)
            || options.method != Method::Deferred
            || shots.iter().any(|shot| shot.camera.lens().is_some());
        stats.extend(views.by_ref().take(shares.into()).map(render));
        stats.extend(if shots.len() >= 4 * parallel::available() {
            parallel::map(views, render)
        } else {
            views.map(render).collect()
        });
        let mut stats: Vec<Stats> = stats.into_iter().collect::<Result<_, _>>()?;
        stats.iter_mut().take(1).for_each(|first| first.warnings.clone_from(&warnings));
        Ok(stats)
    }
}
