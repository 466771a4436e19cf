//! A scene's visible objects, as flat lists.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use rustc_hash::FxHashMap;
use zwrite_core::cache::Lazy;
use zwrite_scene::{ObjectKey, Pose, Scene, Shape};

use super::instance_bvh::InstanceBvh;
use crate::request::shot::Shot;

/// The lists of keys, IDs, shapes and poses each have a row for every visible object, in the scene's order.
#[derive(Debug, Default)]
pub(crate) struct Objects {
    /// Each distinct shape, and how many objects show it.
    pub shapes: Vec<(Arc<Shape>, usize)>,
    pub keys: Vec<ObjectKey>,
    pub ids: Vec<u32>,
    /// Each object's place in `shapes`.
    pub shape_of: Vec<u32>,
    pub poses: Vec<Pose>,
    /// The keys of the objects that are not visible, in order.
    pub hidden: Vec<ObjectKey>,
    /// How many views have been asked for that a BVH over the objects could have served.
    pub views: AtomicUsize,
    pub bvh: Lazy<InstanceBvh>,
}

impl Objects {
    pub(super) fn new(scene: &Scene) -> Self {
        let mut objects = Self::default();
        objects.poses.reserve(scene.objects().len());
        let mut places = FxHashMap::default();
        // Neighbours mostly show the same mesh, which then need not be looked up.
        let mut last_mesh = None;
        let mut place = 0;
        for (key, object) in scene.objects() {
            if !object.visible {
                objects.hidden.push(key);
                continue;
            }
            if last_mesh.replace(object.mesh.identity()) != Some(object.mesh.identity()) {
                place = objects.place_of(&object.mesh.shape(), &mut places);
            }
            objects.push(key, object.id(), place, object.pose);
        }
        objects
    }

    /// A shape's place in `shapes`, where it is added if it is new. `places` has those that were added before.
    fn place_of(&mut self, shape: &Arc<Shape>, places: &mut FxHashMap<*const Shape, u32>) -> u32 {
        *places.entry(Arc::as_ptr(shape)).or_insert_with(|| {
            self.shapes.push((shape.clone(), 0));
            self.shapes.len() as u32 - 1
        })
    }

    fn push(&mut self, key: ObjectKey, id: u32, shape: u32, pose: Pose) {
        self.shapes[shape as usize].1 += 1;
        self.keys.push(key);
        self.ids.push(id);
        self.shape_of.push(shape);
        self.poses.push(pose);
    }

    /// Some of the objects alone. They must be listed in order, which the tie rule depends on.
    pub(crate) fn only(&self, chosen: impl IntoIterator<Item = usize>) -> Self {
        let mut objects = Self::default();
        let mut places = FxHashMap::default();
        for object in chosen {
            let place = objects.place_of(self.shape(object), &mut places);
            objects.push(self.keys[object], self.ids[object], place, self.poses[object]);
        }
        debug_assert!(objects.keys.is_sorted());
        objects
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    /// About the memory that the lists and their BVH hold.
    pub(super) fn bytes(&self) -> usize {
        let row = size_of::<(ObjectKey, u32, u32, Pose)>();
        self.len() * row + self.bvh.get().map_or(0, |bvh| bvh.bytes())
    }

    pub(crate) fn shape(&self, object: usize) -> &Arc<Shape> {
        &self.shapes[self.shape_of[object] as usize].0
    }

    /// The poses of a shot, each with its object's place among the visible ones.
    pub(crate) fn moved<'a>(&self, shot: &'a Shot) -> impl Iterator<Item = (Option<usize>, &'a (ObjectKey, Pose))> {
        // They mostly come in the scene's order.
        let mut next = 0;
        shot.poses.iter().map(move |moved| {
            let is_next = self.keys.get(next) == Some(&moved.0);
            let found = if is_next { Some(next) } else { self.keys.binary_search(&moved.0).ok() };
            next = found.map_or(next, |found| found + 1);
            (found, moved)
        })
    }
}
