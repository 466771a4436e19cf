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
    #[error(transparent)]
    Composite(#[from] CompositeError),
    #[error(transparent)]
    OutOfMemory(#[from] zwrite_core::out_of_memory::OutOfMemory),
    #[error(transparent)]
    Scene(#[from] zwrite_scene::SceneError),
}

/// Why frames cannot be composited. A frame is named by its index.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum CompositeError {
    #[error("there are no frames to composite")]
    NoFrames,
    #[error("frames need depth or distance to be composited")]
    NoDepth,
    #[error("frame {frame} is {layout}, but frame 0 is {first}")]
    Layouts { frame: usize, layout: FrameLayout, first: FrameLayout },
    #[error("there are {offsets} ID offsets for {frames} frames")]
    OffsetCount { offsets: usize, frames: usize },
    #[error("object ID {id} of frame {frame} does not fit 32 bits with its offset")]
    IdOverflow { id: u32, frame: usize },
    #[error("frames {first} and {second} both show object ID {id}: give the objects distinct IDs, or give ID offsets")]
    SharedId { id: u32, first: usize, second: usize },
}

/// A frame's size and outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameLayout {
    /// The width in pixels.
    pub width: usize,
    /// The height in pixels.
    pub height: usize,
    /// The outputs, in the order of their names.
    pub outputs: Vec<Output>,
}

impl std::fmt::Display for FrameLayout {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let names: Vec<&str> = self.outputs.iter().map(|&output| output.into()).collect();
        write!(formatter, "{}x{} with {}", self.width, self.height, names.join(", "))
    }
}
