//! Renders the views of one call.
//!
//! The views are one parallel loop, and each view's tiles are another within it. The one queue of
//! [`zwrite_core::parallel`] shares out both.

use std::time::Instant;

use zwrite_core::cache::Lazy;
use zwrite_core::parallel;

use crate::request::error::RenderError;
use crate::request::frame::{Frame, Stats};
use crate::request::method::Method;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::shot::Shot;
use crate::request::target::Target;
use crate::snapshot::Snapshot;
use crate::snapshot::instance_bvh::InstanceBvh;
use crate::view::prepared::Prepared;
use crate::view::view_scene::ViewScene;
use crate::{classic, deferred, prepass};

fn draw(prepared: &Prepared, shot: &Shot, target: Target, options: &Options) -> Result<Stats, RenderError> {
    let view_scene = ViewScene::new(prepared, shot, options);
    if options.method != Method::Deferred {
        return classic::render(&view_scene, target).map(|drawn| drawn.stats);
    }
    Ok(deferred::render(&view_scene, prepass::illumination_for(&view_scene, &target).as_ref(), target))
}

/// Draws views that all use the same objects.
fn draw_all(mut prepared: Prepared, views: Vec<(&Shot, Target)>, options: &Options) -> Result<Vec<Stats>, RenderError> {
    let start = Instant::now();
    let drawn = parallel::map(views, |(shot, target)| draw(&prepared, shot, target, options));
    prepared.refine_after(start);
    let mut stats: Vec<Stats> = drawn.into_iter().collect::<Result<_, _>>()?;
    if let Some(first) = stats.first_mut() {
        first.warnings = std::mem::take(&mut prepared.warnings);
    }
    Ok(stats)
}

impl Snapshot {
    /// Builds, on all threads, what `views` later renders will share, and gives any warnings from that. With very few
    /// views, it builds no more than they will repay.
    pub fn prepare(&self, views: usize, options: &Options) -> Vec<String> {
        self.resources.install(|| Prepared::new(self, views, &options.outputs, options).warnings)
    }

    /// Renders each shot into its frame, whose memory is used again where it fits.
    pub fn render_frames(&self, shots: &[Shot], frames: &mut [Frame], options: &Options) -> Result<(), RenderError> {
        if shots.len() != frames.len() {
            return Err(RenderError::TargetCount { shots: shots.len(), targets: frames.len() });
        }
        let targets = frames.iter_mut().zip(shots).map(|(frame, shot)| {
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
        self.check(shots, &targets, options)?;
        let outputs = Options::new(targets.iter().flat_map(Target::outputs)).outputs;
        let views = shots.iter().zip(targets).collect();
        self.resources.install(|| match self.instance_bvh(shots.len(), &outputs, options) {
            Some(bvh) => self.draw_culled(&bvh, views, &outputs, options),
            None => draw_all(Prepared::new(self, shots.len(), &outputs, options), views, options),
        })
    }

    fn check(&self, shots: &[Shot], targets: &[Target], options: &Options) -> Result<(), RenderError> {
        if shots.len() != targets.len() {
            return Err(RenderError::TargetCount { shots: shots.len(), targets: targets.len() });
        }
        for (shot, target) in shots.iter().zip(targets) {
            target.check(shot.camera.width() * shot.camera.height())?;
            options.check(&shot.camera)?;
            let mut not_visible = self.objects.moved(shot).filter(|(object, _)| object.is_none());
            if not_visible.any(|(_, (key, _))| self.objects.hidden.binary_search(key).is_err()) {
                return Err(RenderError::UnknownObject);
            }
        }
        Ok(())
    }

    /// Draws each view with only the objects that it may see, unless those are many.
    fn draw_culled(
        &self,
        bvh: &InstanceBvh,
        views: Vec<(&Shot, Target)>,
        outputs: &[Output],
        options: &Options,
    ) -> Result<Vec<Stats>, RenderError> {
        let count = views.len();
        let start = Instant::now();
        let all_objects = Lazy::default();
        let drawn = parallel::map(views, |(shot, target)| match self.seen_by(shot, bvh) {
            Some(seen) => {
                let stats =
                    draw_all(Prepared::new(&seen, 1, outputs, options), vec![(shot, target)], options)?.remove(0);
                Ok(Stats { triangles: bvh.counts.triangles, skipped: bvh.counts.skipped, ..stats })
            }
            None => {
                let prepare = || Prepared::new(self, count, outputs, options).into();
                draw(&all_objects.get_or_build(prepare), shot, target, options)
            }
        });
        let mut stats: Vec<Stats> = drawn.into_iter().collect::<Result<_, _>>()?;
        if let Some((prepared, first)) = all_objects.get().zip(stats.first_mut()) {
            prepared.refine_after(start);
            first.warnings.extend_from_slice(&prepared.warnings);
        }
        Ok(stats)
    }
}
