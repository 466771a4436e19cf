//! What a job refuses.

use std::path::PathBuf;

/// Why a job cannot be run as it was asked for.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum JobError {
    #[error("a job needs a camera and an output")]
    Empty,
    #[error("a shard's number must be less than the number of shards")]
    Shard,
    #[error("an animation needs views of one size, all in one shard")]
    AnimationViews,
    #[error("an animation needs color, albedo or preview among the outputs")]
    AnimationOutputs,
    #[error("an animation needs from 0.01 to 600 frames a second")]
    AnimationRate,
    #[error("there are no folders to composite")]
    NoParts,
    #[error("{} and {} have different cameras; render every part with the same ones", .0.display(), .1.display())]
    DifferentCameras(PathBuf, PathBuf),
    #[error("{} and {} have different outputs", .0.display(), .1.display())]
    DifferentOutputs(PathBuf, PathBuf),
    #[error("{} is one of the parts, so it cannot take the result", .0.display())]
    ResultIsPart(PathBuf),
    #[error(
        "only {with_depth} of the {images} images have sensor depth, and one run never mixes two rules: \
         set the option `visibility` to exact, or pick those images with the option `views`"
    )]
    SomeDepthMissing { with_depth: usize, images: usize },
    #[error("{} is no depth image of 16-bit steps or of floats", .0.display())]
    NotDepth(PathBuf),
}
