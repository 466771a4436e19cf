//! What a render refuses.

use super::method::Method;
use super::output::Output;

/// Why a request cannot be rendered.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum RenderError {
    #[error("poses names an object that is not in this scene")]
    UnknownObject,
    #[error("poses has {poses} poses for an object, but there are {views} views")]
    PoseCount { poses: usize, views: usize },
    #[error("there are {shots} views, but {targets} frames to draw them into")]
    TargetCount { shots: usize, targets: usize },
    #[error("the buffer for {0} has the wrong size or alignment")]
    Buffer(Output),
    #[error("antialias must be 1, 2, 4, 8 or 16, not {0}")]
    Samples(usize),
    #[error("{name} has {given} pixels, but the camera's image is {width}x{height}")]
    ImageSize { name: &'static str, given: usize, width: usize, height: usize },
    #[error("the method {method} cannot do {what}; the deferred one can")]
    Unsupported { method: Method, what: &'static str },
    #[error("the method {method} is limited to {limit} {what}, and this scene needs more")]
    TooLarge { method: Method, limit: usize, what: &'static str },
    #[error("{name} must be {expected}, not {value}")]
    OutOfRange { name: &'static str, expected: &'static str, value: f64 },
    #[error("boxes can be tested only through a camera with no lens")]
    BoxesThroughLens,
    #[error("{0}")]
    Senseless(String),
    #[error(transparent)]
    OutOfMemory(#[from] zwrite_core::out_of_memory::OutOfMemory),
    #[error(transparent)]
    Scene(#[from] zwrite_scene::SceneError),
}
