//! One view that is asked for.

use zwrite_scene::{Camera, ObjectKey, Pose};

use super::error::RenderError;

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
