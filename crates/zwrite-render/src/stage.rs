//! One view: its objects in camera axes, and the sharing of its tiles among threads.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use zwrite_raster::{Instance, Pass, Rect, Tile, memory, parallel};
use zwrite_scene::{Camera, Pose, Shape};

use crate::light::Illumination;
use crate::optics::Optics;
use crate::prepared::{Prepared, group};
use crate::target::TargetTile;
use crate::visibility::{self, Purpose};
use crate::{Method, Options, Output, RenderError, Shot, Stats, Target, color, methods, resolve};

/// A view with fewer pixels and triangles together is done before another thread would wake.
const WORTH_SHARING: u64 = 20_000;

pub(crate) struct Stage<'a> {
    pub prepared: &'a Prepared<'a>,
    pub camera: &'a Camera,
    pub options: &'a Options,
    /// Each object's pose in this view.
    pub poses: Cow<'a, [Pose]>,
    pub instances: Vec<Instance<'a>>,
    /// The groups that are drawn.
    pub groups: u8,
}

impl<'a> Stage<'a> {
    pub(crate) fn new(prepared: &'a Prepared<'a>, shot: &'a Shot, options: &'a Options) -> Self {
        let mut poses = Cow::from(&prepared.snapshot.poses);
        for (object, (_, pose)) in prepared.snapshot.moved(shot) {
            if let Some(object) = object {
                poses.to_mut()[object] = *pose;
            }
        }
        Self::posed(prepared, &shot.camera, options, poses)
    }

    fn posed(prepared: &'a Prepared<'a>, camera: &'a Camera, options: &'a Options, poses: Cow<'a, [Pose]>) -> Self {
        let instance = |object: usize| {
            let look = prepared.look(object);
            Instance {
                geometry: look.shape.geometry(),
                tree: &look.tree,
                to_camera: camera.to_camera(&poses[object]),
                groups: &look.groups,
            }
        };
        let instances = memory::made(poses.len(), instance);
        Self { prepared, camera, options, poses, instances, groups: prepared.groups }
    }

    /// The same objects through another camera, and only those that are not see-through.
    pub(crate) fn opaque_from<'b>(&'b self, camera: &'b Camera, options: &'b Options) -> Stage<'b> {
        let stage = Stage::posed(self.prepared, camera, options, Cow::from(&*self.poses));
        Stage { groups: stage.groups & (group::SOLID | group::CUT_OUT), ..stage }
    }

    /// What a [`Memo`](zwrite_scene::Memo) tells arrangements apart by.
    pub(crate) fn arrangement(&self) -> impl Iterator<Item = (&Arc<Shape>, Pose)> {
        self.poses.iter().enumerate().map(|(object, pose)| (self.prepared.snapshot.shape(object), *pose))
    }

    /// A pass over those of `groups` that are drawn.
    pub(crate) fn pass(&self, groups: u8) -> Pass {
        Pass {
            groups: groups & self.groups,
            cull: self.options.cull,
            hidden_too: false,
            draw_everything: self.options.draw_everything,
        }
    }

    pub(crate) fn render(&self, target: Target) -> Result<Stats, RenderError> {
        if self.options.method != Method::Deferred {
            return Ok(methods::render(self, target)?.stats);
        }
        let work = (self.camera.width() * self.camera.height()) as u64 + 8 * self.prepared.counts.triangles;
        Ok(if work > WORTH_SHARING {
            self.render_deferred(target)
        } else {
            parallel::alone(|| self.render_deferred(target))
        })
    }

    pub(crate) fn render_deferred(&self, target: Target) -> Stats {
        let lit = target.outputs().any(|output| output == Output::Color);
        let geometric = target.outputs().any(|output| output != Output::Color);
        let illumination = lit.then(|| Illumination::new(self));
        let sources = target.outputs().any(Output::needs_source);
        let samples = if lit { color::sample_offsets(self.options.samples()) } else { &[] };
        let optics = Optics::new(
            self,
            samples,
            geometric,
            if lit { if samples.len() == 1 { 4 } else { 4 + 3 * samples.len() } } else { 1 + 2 * usize::from(sources) },
        );

        // Blank tiles are quick, so they go last, where they even out the threads' loads.
        let mut tiles: Vec<_> = target.tiles(&optics.tiling).into_iter().enumerate().collect();
        tiles.sort_by_key(|tile| optics.is_blank(tile.0));
        let (covered, shaded) = (AtomicU64::new(0), AtomicU64::new(0));
        parallel::for_each(tiles, |(index, mut target): (usize, TargetTile)| {
            let drawn = optics.with_sights(self, index, |centre, samples| {
                Tile::with(|tile| {
                    if let Some(sight) = centre {
                        visibility::draw(self, sight, tile, Purpose::Geometry { sources });
                        covered.fetch_add(resolve::draw(self, sight, tile, &mut target), Relaxed);
                    }
                    if let Some(illumination) = &illumination {
                        let counts = color::draw(self, illumination, samples, centre.map(|_| &*tile), &mut target);
                        covered.fetch_add(if centre.is_some() { 0 } else { counts.covered }, Relaxed);
                        shaded.fetch_add(counts.shaded, Relaxed);
                    }
                });
            });
            if drawn.is_none() {
                self.blank(optics.tiling.rect(index), &mut target);
            }
        });
        Stats { covered_pixels: covered.into_inner(), shaded: shaded.into_inner(), ..self.prepared.counts.clone() }
    }

    /// Writes "nothing is hit" over a tile.
    fn blank(&self, pixels: Rect, target: &mut TargetTile) {
        for (output, mut rows) in target.images() {
            match output {
                Output::Color => color::background(self, pixels, &mut rows),
                _ => rows.into_iter().for_each(|row| row.fill(output.blank_byte())),
            }
        }
    }
}
