//! A scene as it was at one moment, and the views that may be taken of it.

use std::collections::HashMap;
use std::sync::Arc;

use zwrite_scene::{Camera, Lighting, Memo, ObjectKey, Pose, Scene, Shape};

use crate::request::error::RenderError;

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
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Each distinct shape, and how many objects show it.
    pub(crate) shapes: Vec<(Arc<Shape>, usize)>,
    /// The visible objects, in order: their keys, their IDs, their places in `shapes` and their poses.
    pub(crate) keys: Vec<ObjectKey>,
    pub(crate) ids: Vec<u32>,
    pub(crate) shape_of: Vec<u32>,
    pub(crate) poses: Vec<Pose>,
    pub(crate) hidden: Vec<ObjectKey>,
    pub(crate) lighting: Lighting,
    pub(crate) partition: Memo,
}

impl Snapshot {
    /// Takes a snapshot, which copies no triangles.
    pub fn new(scene: &Scene) -> Self {
        let mut snapshot =
            Self { lighting: scene.lighting.clone(), partition: scene.partition.clone(), ..Self::default() };
        snapshot.poses.reserve(scene.objects().len());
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
            snapshot.shape_of.push(last.1 as u32);
            snapshot.poses.push(object.pose);
        }
        snapshot
    }

    /// One of its objects alone.
    pub(crate) fn only(&self, object: usize) -> Self {
        let (shapes, keys, poses) =
            (vec![(self.shape(object).clone(), 1)], vec![self.keys[object]], vec![self.poses[object]]);
        Self { shapes, keys, ids: vec![self.ids[object]], shape_of: vec![0], poses, ..Self::default() }
    }

    pub(crate) fn shape(&self, object: usize) -> &Arc<Shape> {
        &self.shapes[self.shape_of[object] as usize].0
    }

    /// The poses of a shot, each with its object's place among the visible ones.
    pub(crate) fn moved<'a>(&self, shot: &'a Shot) -> impl Iterator<Item = (Option<usize>, &'a (ObjectKey, Pose))> {
        // They mostly come in the scene's order.
        let mut next = 0;
        shot.poses.iter().map(move |moved| {
            let found =
                if self.keys.get(next) == Some(&moved.0) { Some(next) } else { self.keys.binary_search(&moved.0).ok() };
            next = found.map_or(next, |found| found + 1);
            (found, moved)
        })
    }
}
