//! What a framebuffer refuses.

use zwrite_core::MAX_IMAGE_SIZE;

use crate::storage::ClearPolicy;

/// Why a framebuffer, a clear or a draw makes no sense.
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
    #[error("{0}")]
    Senseless(&'static str),
    #[error("the distance {0} is not between the camera's near and far")]
    Distance(f64),
    #[error("{0}")]
    Texture(String),
    #[error(transparent)]
    Scene(#[from] zwrite_scene::SceneError),
}
