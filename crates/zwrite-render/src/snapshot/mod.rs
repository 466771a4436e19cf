//! A scene as it was at one moment.

pub(crate) mod instance_bvh;
pub(crate) mod objects;

use std::sync::Arc;

use zwrite_core::cache::{Identity, Latest};
use zwrite_scene::{Lighting, Scene};

use crate::resources::Resources;
use objects::Objects;

/// A scene with at least this many objects has its list of them kept between renders, and gets a BVH over them. With
/// fewer, placing them all takes a small part of a frame.
pub(crate) const MANY_OBJECTS: usize = 2048;

/// What a scene held when this was made, and the renderer that draws it. Later changes to the scene or its meshes do not
/// reach it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(crate) objects: Arc<Objects>,
    pub(crate) lighting: Lighting,
    /// The scene's identity, which its shadow maps and its BSP tree are kept for.
    pub(crate) scene: Identity,
    pub(crate) resources: Arc<Resources>,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self::new(&Scene::new())
    }
}

impl Snapshot {
    /// Takes a snapshot for the default renderer. It copies no triangles.
    pub fn new(scene: &Scene) -> Self {
        Self::for_resources(scene, Resources::shared())
    }

    pub(crate) fn for_resources(scene: &Scene, resources: Arc<Resources>) -> Self {
        let objects = if scene.objects().len() < MANY_OBJECTS {
            Arc::new(Objects::new(scene))
        } else {
            let revision = scene.revision();
            let kept = resources.cache.owned(revision.objects, &[], Latest::<u64, Objects>::default);
            let objects = kept.get_or_build(revision.shapes, || Objects::new(scene));
            kept.set_bytes(objects.bytes());
            objects
        };
        Self { objects, lighting: scene.lighting.clone(), scene: scene.identity().clone(), resources }
    }

    /// A snapshot of the same scene that has other objects.
    pub(crate) fn with_objects(&self, objects: Objects) -> Self {
        Self { objects: Arc::new(objects), ..self.clone() }
    }
}
