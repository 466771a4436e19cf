//! A scene's objects, their IDs and their bounds.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;
use glam::DVec3;
use rustc_hash::FxHashMap;
use zwrite_core::cache::Identity;
use zwrite_core::geometry::{Style, bounds, corners};
use zwrite_core::interrupt::Pace;

use crate::merge::precedence;
use crate::object::checked_id;
use crate::{Light, Lighting, Mesh, Object, Pose, SceneError, Shape};

/// Names one object of one scene, and of that scene's clones. Keys sort in the order that objects were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey(u64);

/// Objects, in the order added.
///
/// A clone is a copy that no later change to the original reaches, new vertices included. It shares the memory of
/// whatever has not changed.
#[derive(Debug, Default)]
pub struct Scene {
    objects: BTreeMap<ObjectKey, Object>,
    /// How far the default IDs have counted.
    last_default: u32,
    /// IDs that were chosen by the user, and that the default ones pass over.
    chosen: HashSet<u32>,
    /// The last shape that [`to_mesh`](Self::to_mesh) made, and what from. Clones share this.
    merged: Arc<ArcSwapOption<(Arrangement, Weak<Shape>)>>,
    identity: Identity,
    /// This is renewed whenever an object may change.
    objects_identity: Identity,
    /// The lights and the background.
    pub lighting: Lighting,
    /// What the reader of the scene's file had to leave out, such as a missing texture. The user should hear of these.
    pub warnings: Vec<String>,
}

/// Which shapes stand where. Whatever is worked out from that alone, such as a BSP tree, holds while this is equal.
#[derive(Debug, PartialEq)]
pub struct Arrangement(Vec<(u64, Pose)>);

impl Arrangement {
    /// The arrangement of some posed shapes. It keeps none of them alive.
    pub fn new<'a>(objects: impl IntoIterator<Item = (&'a Arc<Shape>, Pose)>) -> Self {
        Self(objects.into_iter().map(|(shape, pose)| (shape.geometry().identity().number(), pose)).collect())
    }
}

/// The state of a scene's objects at one moment, for a cache. They are unchanged while both fields are.
#[derive(Clone, Copy, Debug)]
pub struct Revision<'a> {
    /// Once a cache keeps something for this identity, the scene takes another before any object changes.
    pub objects: &'a Identity,
    /// A count that rises whenever any mesh, of this scene or not, is given a new shape.
    pub shapes: u64,
}

impl Clone for Scene {
    fn clone(&self) -> Self {
        let mut copies = FxHashMap::default();
        let mut objects = self.objects.clone();
        for object in objects.values_mut() {
            let copy = copies.entry(object.mesh.identity()).or_insert_with(|| Mesh::from(object.mesh.shape()));
            object.mesh = copy.clone();
        }
        Self {
            objects,
            last_default: self.last_default,
            chosen: self.chosen.clone(),
            merged: self.merged.clone(),
            identity: Identity::default(),
            objects_identity: Identity::default(),
            lighting: self.lighting.clone(),
            warnings: self.warnings.clone(),
        }
    }
}

impl Scene {
    /// An empty scene.
    pub fn new() -> Self {
        Self::default()
    }

    /// What caches know the scene by, however it changes.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// What tells a cache whether any object has changed.
    pub fn revision(&self) -> Revision<'_> {
        Revision { objects: &self.objects_identity, shapes: crate::mesh::changes() }
    }

    fn objects_mut(&mut self) -> &mut BTreeMap<ObjectKey, Object> {
        self.objects_identity.renew();
        &mut self.objects
    }

    /// Adds an [`Object`], or a `&Mesh` at the origin. Unless it has an ID, it gets its place in the order added,
    /// counting from 1, or the next number that no object has had.
    pub fn add(&mut self, object: impl Into<Object>) -> ObjectKey {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        let key = ObjectKey(KEYS.fetch_add(1, Ordering::Relaxed));
        let mut object = object.into();
        self.last_default = self.last_default.wrapping_add(1).max(1);
        if object.id == 0 {
            while self.chosen.contains(&self.last_default) {
                self.last_default = self.last_default.wrapping_add(1).max(1);
            }
            object.id = self.last_default;
        } else {
            self.chosen.insert(object.id);
        }
        self.objects_mut().insert(key, object);
        key
    }

    /// Adds a light.
    pub fn add_light(&mut self, light: Light) {
        self.lighting.lights.push(light);
    }

    /// Adds the lights of `other`, and each of its objects with a new default ID.
    pub fn extend(&mut self, other: &Scene) {
        self.lighting.lights.extend_from_slice(&other.lighting.lights);
        self.warnings.extend_from_slice(&other.warnings);
        for object in other.objects.values() {
            self.add(Object { id: 0, ..object.clone() });
        }
    }

    /// Takes an object out. The others keep their IDs.
    pub fn remove(&mut self, key: ObjectKey) -> Option<Object> {
        self.objects_mut().remove(&key)
    }

    /// One object, if it is in this scene.
    pub fn get(&self, key: ObjectKey) -> Option<&Object> {
        self.objects.get(&key)
    }

    /// One object to change, if it is in this scene.
    pub fn get_mut(&mut self, key: ObjectKey) -> Option<&mut Object> {
        self.objects_mut().get_mut(&key)
    }

    /// Changes an object's ID, which may not be 0. Does nothing if the object is not in this scene.
    pub fn set_id(&mut self, key: ObjectKey, id: u32) -> Result<(), SceneError> {
        let id = checked_id(id)?;
        if let Some(object) = self.objects_mut().get_mut(&key) {
            object.id = id;
            self.chosen.insert(id);
        }
        Ok(())
    }

    /// Every object, in the order added.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectKey, &Object)> {
        self.objects.iter().map(|(&key, object)| (key, object))
    }

    fn visible(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().filter(|object| object.visible)
    }

    /// The triangles of all visible objects.
    pub fn triangle_count(&self) -> u64 {
        self.visible().map(|object| object.mesh.shape().triangle_count() as u64).sum()
    }

    /// The least and greatest corner of the tightest box around the visible objects' finite triangles.
    pub fn bounds(&self) -> Option<[[f64; 3]; 2]> {
        let mut found: Option<[DVec3; 2]> = None;
        let mut pace = Pace::default();
        for object in self.visible() {
            let shape = object.mesh.shape();
            let pose = object.pose.affine();
            let extent = shape.extent();
            let loose = extent.bounds.and_then(|own| bounds(corners(own).map(|corner| pose.transform_point3(corner))));
            let Some(loose) = loose else { continue };
            if found.is_some_and(|found| found[0].cmple(loose[0]).all() && found[1].cmpge(loose[1]).all()) {
                continue;
            }
            // A turned box is no longer tight, so then the vertices themselves are needed.
            let turned = pose.matrix3.to_cols_array().iter().filter(|&&value| value != 0.0).count() > 3;
            let tight = if turned {
                pace.count(extent.used.len());
                bounds(shape.points(&extent.used).map(|point| pose.transform_point3(point)))
            } else {
                Some(loose)
            };
            found = bounds(found.into_iter().chain(tight).flatten());
        }
        found.map(|found| found.map(Into::into))
    }

    /// Has every object that shows triangles show their edges in their place, `width` pixels wide. Objects that shared a
    /// mesh share its wireframe.
    pub fn use_wireframes(&mut self, width: f32) -> Result<(), SceneError> {
        let filled = self.objects().filter(|(_, object)| object.mesh.shape().style().has_planes());
        let filled: Vec<_> = filled.map(|(key, object)| (key, object.mesh.clone())).collect();
        let mut wireframes = rustc_hash::FxHashMap::default();
        for (key, mesh) in &filled {
            let wireframe = wireframes.entry(mesh.identity()).or_insert_with(|| mesh.wireframe(width)).clone()?;
            self.get_mut(*key).expect("it is the scene's own").mesh = wireframe;
        }
        Ok(())
    }

    /// What a user should be told if [`to_mesh`](Self::to_mesh) leaves lines out.
    pub fn to_mesh_warning(&self) -> Option<String> {
        let lines = self.visible().filter(|object| matches!(object.mesh.shape().style(), Style::Lines(_))).count();
        (lines > 0 && lines < self.visible().count()).then(|| {
            "lines are left out, since they cannot be one object with the rest: add the objects one by one".into()
        })
    }

    /// The visible objects as one new mesh in world coordinates, with their triangles in order. Lines are left
    /// out, unless there is nothing else.
    ///
    /// While nothing changes, the meshes that this returns share their memory.
    pub fn to_mesh(&self) -> Result<Mesh, SceneError> {
        let parts: Vec<_> = self.visible().map(|object| (object.mesh.shape(), object.pose)).collect();
        if let [(shape, pose)] = &parts[..]
            && *pose == Pose::IDENTITY
        {
            return Ok(shape.clone().into());
        }
        // Lines among other shapes are mostly a model's guides and outlines, and are left out.
        let mut kinds = parts.iter().map(|(shape, _)| shape.style()).filter(|style| !matches!(style, Style::Lines(_)));
        let first = kinds.next();
        if let Some(other) = kinds.find(|&style| Some(precedence(style)) != first.map(precedence)) {
            let has_points = [first, Some(other)].iter().any(|style| matches!(style, Some(Style::Points(_))));
            return Err(if has_points {
                SceneError::PointsAmongTriangles
            } else {
                SceneError::WireframeAmongTriangles
            });
        }
        let mut widths =
            parts.iter().map(|(shape, _)| shape.style()).filter(|style| first.is_none() || style.has_planes());
        if widths.next().is_some_and(|first| widths.any(|other| other != first)) {
            return Err(SceneError::LineWidths);
        }
        let arrangement = Arrangement::new(parts.iter().map(|(shape, pose)| (shape, *pose)));
        let last = self.merged.load_full().filter(|last| last.0 == arrangement);
        if let Some(whole) = last.and_then(|last| last.1.upgrade()) {
            return Ok(whole.into());
        }
        let mesh = Mesh::merged(&parts.iter().map(|(shape, pose)| (&**shape, pose.affine())).collect::<Vec<_>>())?;
        self.merged.store(Some(Arc::new((arrangement, Arc::downgrade(&mesh.shape())))));
        Ok(mesh)
    }
}
