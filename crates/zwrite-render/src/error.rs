use crate::Output;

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
}
