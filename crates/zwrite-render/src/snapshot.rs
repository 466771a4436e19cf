//! A scene as it was at one moment, and the sharing of its views among threads.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use zwrite_raster::{Instance, Tile, Tiling, Tree, View, ViewOptions, dispatch, parallel};
use zwrite_scene::{Camera, ObjectKey, Pose, Scene, Shape};

use crate::resolve::{Resolve, Sight};
use crate::{Frame, Options, Output, RenderError, Stats, Target};

/// A view with fewer pixels and triangles together is done before another thread would wake.
const WORTH_SHARING: u64 = 20_000;
/// A mesh with more triangles builds its tree on all threads. Smaller ones get a thread each.
const LARGE_MESH: usize = 50_000;

/// One view: a camera, and the objects that are somewhere else in it than in the scene.
#[derive(Clone, Debug)]
pub struct Shot {
    /// The camera.
    pub camera: Camera,
    /// Poses that replace the objects' own.
    pub poses: Vec<(ObjectKey, Pose)>,
}

impl From<Camera> for Shot {
    fn from(camera: Camera) -> Self {
        Self { camera, poses: Vec::new() }
    }
}

impl From<&Camera> for Shot {
    fn from(camera: &Camera) -> Self {
        camera.clone().into()
    }
}

impl Shot {
    /// A shot for each camera or, with a single camera, for each pose. Every stack holds one pose a shot.
    pub fn batch(cameras: &[Camera], stacks: &[(ObjectKey, Vec<Pose>)]) -> Result<Vec<Shot>, RenderError> {
        let views = stacks.first().filter(|_| cameras.len() == 1).map_or(cameras.len(), |stack| stack.1.len());
        if let Some((_, stack)) = stacks.iter().find(|stack| stack.1.len() != views) {
            return Err(RenderError::PoseCount { poses: stack.len(), views });
        }
        let poses = |view: usize| stacks.iter().map(|(key, stack)| (*key, stack[view])).collect();
        Ok((0..views).map(|view| Shot { camera: cameras[view % cameras.len()].clone(), poses: poses(view) }).collect())
    }
}

/// What a scene held when this was made. Later changes to the scene or its meshes do not reach it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Each distinct shape, and how many objects show it.
    shapes: Vec<(Arc<Shape>, usize)>,
    /// The visible objects, in order: their keys, IDs, and places in `shapes` with their poses.
    keys: Vec<ObjectKey>,
    ids: Vec<u32>,
    objects: Vec<(usize, Pose)>,
    hidden: Vec<ObjectKey>,
}

impl Snapshot {
    /// Takes a snapshot, which copies no triangles.
    pub fn new(scene: &Scene) -> Self {
        let mut snapshot = Self { shapes: vec![], keys: vec![], ids: vec![], objects: vec![], hidden: vec![] };
        let (mut places, mut last) = (HashMap::new(), (0, 0));
        for (key, object) in scene.objects() {
            if !object.visible {
                snapshot.hidden.push(key);
                continue;
            }
            if last.0 != object.mesh.identity() {
                let shape = object.mesh.shape();
                let place = places.entry(Arc::as_ptr(&shape)).or_insert_with(|| {
                    snapshot.shapes.push((shape, 0));
                    snapshot.shapes.len() - 1
                });
                last = (object.mesh.identity(), *place);
            }
            snapshot.shapes[last.1].1 += 1;
            snapshot.keys.push(key);
            snapshot.ids.push(object.id());
            snapshot.objects.push((last.1, object.pose));
        }
        snapshot
    }

    /// Renders each shot into its frame, whose memory is used again where it fits.
    pub fn render_frames(&self, shots: &[Shot], frames: &mut [Frame], options: &Options) -> Result<(), RenderError> {
        if shots.len() != frames.len() {
            return Err(RenderError::TargetCount { shots: shots.len(), targets: frames.len() });
        }
        let sized = frames.iter_mut().zip(shots);
        let targets =
            sized.map(|(frame, shot)| frame.target(shot.camera.width(), shot.camera.height(), &options.outputs));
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
            if shot
                .poses
                .iter()
                .any(|(key, _)| self.keys.binary_search(key).or(self.hidden.binary_search(key)).is_err())
            {
                return Err(RenderError::UnknownObject);
            }
        }
        let trees = self.trees(shots.len());
        let mut counts = Stats::default();
        for ((shape, uses), tree) in self.shapes.iter().zip(&trees) {
            counts.triangles += (shape.faces().len() * uses) as u64;
            counts.skipped += (tree.skipped() * uses) as u64;
        }
        let render = |(shot, target)| Stats {
            covered_pixels: self.draw(shot, &trees, counts.triangles, target, options),
            ..counts
        };
        // Whole views go to threads while there are enough to go round; otherwise each view's tiles do.
        let views = shots.iter().zip(targets);
        Ok(if shots.len() >= 4 * parallel::available() {
            parallel::map(views, render)
        } else {
            views.map(render).collect()
        })
    }

    /// Each shape's tree, for this many more views.
    fn trees(&self, views: usize) -> Vec<Arc<Tree>> {
        let build = |(shape, uses): &(Arc<Shape>, usize)| shape.geometry().tree(uses * views);
        let mut trees: Vec<_> =
            self.shapes.iter().map(|(shape, uses)| shape.geometry().ready_tree(uses * views)).collect();
        let small = self
            .shapes
            .iter()
            .zip(&mut trees)
            .filter(|(shape, tree)| tree.is_none() && shape.0.faces().len() < LARGE_MESH);
        parallel::for_each(small.collect::<Vec<_>>(), |(shape, tree)| *tree = Some(build(shape)));
        self.shapes.iter().zip(trees).map(|(shape, tree)| tree.unwrap_or_else(|| build(shape))).collect()
    }

    /// Renders one view and counts its covered pixels.
    fn draw(&self, shot: &Shot, trees: &[Arc<Tree>], triangles: u64, target: Target, options: &Options) -> u64 {
        let (camera, projection) = (&shot.camera, *shot.camera.projection());
        let sided: Vec<_> = self.shapes.iter().map(|(shape, _)| |triangle| shape.is_one_sided(triangle)).collect();
        let instance = |(shape, pose): &(usize, Pose)| Instance {
            geometry: self.shapes[*shape].0.geometry(),
            tree: &trees[*shape],
            to_camera: camera.to_camera(pose),
            one_sided: &sided[*shape],
        };
        let mut instances: Vec<_> = self.objects.iter().map(instance).collect();
        for (key, pose) in &shot.poses {
            if let Ok(object) = self.keys.binary_search(key) {
                instances[object].to_camera = camera.to_camera(pose);
            }
        }

        let shared = (camera.width() * camera.height()) as u64 + 8 * triangles > WORTH_SHARING;
        let tiling = Tiling::new(camera.width(), camera.height(), if shared { parallel::available() } else { 1 });
        let sources = target.outputs().any(Output::needs_source);
        let view = View::new(
            &projection,
            &instances,
            tiling,
            ViewOptions { cull: options.cull, sources, draw_everything: options.draw_everything },
        );
        let sight = Sight { projection, rays: projection.rays(), instances: &instances, ids: &self.ids };

        // Blank tiles are quick, so they go last, where they even out the threads' loads.
        let mut tiles: Vec<_> = target.tiles(&tiling).into_iter().enumerate().collect();
        tiles.sort_by_key(|tile| view.is_blank(tile.0));
        let covered = AtomicU64::new(0);
        parallel::for_each(tiles, |(index, mut target)| {
            if view.is_blank(index) {
                return target.blank(tiling.rect(index).height);
            }
            Tile::with(|tile| {
                view.draw(index, tile);
                covered.fetch_add(dispatch(Resolve { sight: &sight, tile, target: &mut target }) as u64, Relaxed);
            });
        });
        covered.into_inner()
    }
}
