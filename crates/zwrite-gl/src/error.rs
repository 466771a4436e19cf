//! What a framebuffer refuses.

use zwrite_core::MAX_IMAGE_SIZE;
use zwrite_core::geometry::MAX_TRIANGLES;

use crate::storage::ClearPolicy;

/// The most sprites in one draw: the indices of their four corners each must fit in an `i32`.
pub(crate) const MAX_SPRITES: usize = i32::MAX as usize / 4;

/// Why a framebuffer, a projection, a clear or a draw is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum PipelineError {
    #[error("width and height must be from 1 to {MAX_IMAGE_SIZE}, not {width} and {height}")]
    Size { width: usize, height: usize },
    #[error("the clear policy {0} needs unorm depth storage")]
    NeedsUnorm(ClearPolicy),
    #[error("the clear policy {0} needs a single value to clear depth to, not an image")]
    NeedsScalarClear(ClearPolicy),
    #[error("{name} must be from 0 to 1, not {value}")]
    NotUnit { name: &'static str, value: f32 },
    #[error("{name} has {given} values, but needs {expected}")]
    Length { name: &'static str, given: usize, expected: usize },
    #[error("{name} refers to vertex {index}, but there are only {vertices} positions")]
    IndexOutOfRange { name: &'static str, index: u32, vertices: usize },
    #[error("a draw can have at most {MAX_TRIANGLES} triangles")]
    TooManyTriangles,
    #[error("this framebuffer has no depth buffer")]
    NoDepthBuffer,
    #[error("depth_test is on, but this framebuffer has no depth buffer")]
    DepthTestWithoutBuffer,
    #[error("bias must be finite")]
    BiasNotFinite,
    #[error("cull can be material only when a scene is drawn")]
    MaterialCullWithoutScene,
    #[error("sizes must be at least 0, for at most {MAX_SPRITES} sprites")]
    SpriteSizes,
    #[error("width must be finite and above 0")]
    LineWidth,
    #[error("a camera with a lens has no projection matrix")]
    CameraHasLens,
    #[error("an orthographic camera needs far to be set for a projection")]
    NeedsFarPlane,
    #[error("the camera needs near to be set for a projection: the depth buffer's precision depends on it")]
    NeedsNearPlane,
    #[error("the distance {0} is not between the camera's near and far")]
    Distance(f64),
    #[error(transparent)]
    Texture(#[from] zwrite_scene::TextureError),
    #[error(transparent)]
    Scene(#[from] zwrite_scene::SceneError),
}
