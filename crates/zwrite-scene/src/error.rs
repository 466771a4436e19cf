use zwrite_raster::{GeometryError, MAX_IMAGE_SIZE};

/// Why a mesh, pose, camera or object cannot be made.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum SceneError {
    #[error(transparent)]
    Geometry(#[from] GeometryError),
    #[error("width and height must be from 1 to {MAX_IMAGE_SIZE}, not {width} and {height}")]
    ImageSize { width: usize, height: usize },
    #[error("{0} holds a value that is not finite")]
    NotFinite(&'static str),
    #[error("{0} is singular: it flattens space, so it has no inverse")]
    Singular(&'static str),
    #[error("the last row of {name} must be {expected}; is it transposed?")]
    LastRow { name: &'static str, expected: &'static str },
    #[error("a camera's pose must be rigid, but this one {0}")]
    NotRigid(&'static str),
    #[error("{name} must be {expected}, not {value}")]
    OutOfRange { name: &'static str, expected: &'static str, value: f64 },
    #[error("{name} has {given} values, but needs {expected}")]
    Length { name: &'static str, given: usize, expected: usize },
    #[error("eye and target are the same point")]
    EyeAtTarget,
    #[error("up is zero or lies along the line from eye to target: give another up")]
    UpAlongView,
    #[error("the scene has no visible, finite triangle to frame")]
    NothingToFrame,
}

/// Passes `value` on if it is `good`.
pub(crate) fn in_range(name: &'static str, value: f64, good: bool, expected: &'static str) -> Result<f64, SceneError> {
    if good { Ok(value) } else { Err(SceneError::OutOfRange { name, expected, value }) }
}
