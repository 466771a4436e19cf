//! A mesh's place in a scene.

use crate::{Mesh, Pose, SceneError};

/// A mesh in a scene, with one ID and one pose.
#[derive(Clone, Debug)]
pub struct Object {
    /// What is drawn.
    pub mesh: Mesh,
    /// From the mesh's coordinates to the world's.
    pub pose: Pose,
    /// Whether it is drawn.
    pub visible: bool,
    /// A name for the user's own purposes; a loaded object has its node's or its file's.
    pub name: String,
    /// 0 until it is set or the object is added to a scene.
    pub(crate) id: u32,
}

impl Object {
    /// A visible object at the origin, which gets its ID when it is added to a scene.
    pub fn new(mesh: &Mesh) -> Self {
        Self { mesh: mesh.clone(), pose: Pose::IDENTITY, visible: true, name: String::new(), id: 0 }
    }

    /// The same object in another pose.
    #[must_use]
    pub fn with_pose(self, pose: Pose) -> Self {
        Self { pose, ..self }
    }

    /// The same object under another name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The same object with this ID, which may not be 0. Objects may share an ID.
    pub fn with_id(self, id: u32) -> Result<Self, SceneError> {
        Ok(Self { id: checked_id(id)?, ..self })
    }

    /// What the `object_id` output shows for it.
    pub fn id(&self) -> u32 {
        self.id
    }
}

pub(crate) fn checked_id(id: u32) -> Result<u32, SceneError> {
    crate::error::in_range("id", id.into(), id != 0, "from 1 to 4294967295").map(|_| id)
}

impl From<&Mesh> for Object {
    fn from(mesh: &Mesh) -> Self {
        Self::new(mesh)
    }
}
