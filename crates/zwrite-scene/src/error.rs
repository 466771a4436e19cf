//! What can be wrong with a scene's parts, and the checks that they share.

use zwrite_core::MAX_IMAGE_SIZE;
use zwrite_core::geometry::GeometryError;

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
    #[error("{name} refers to row {row}, but there are only {rows}")]
    Row { name: &'static str, row: u32, rows: usize },
    #[error("an orthographic camera cannot have a lens")]
    OrthographicLens,
    #[error("the lens model {model} takes {} coefficients, not {given}", alternatives(expected))]
    Coefficients { model: &'static str, expected: &'static [usize], given: usize },
    #[error("a lens's model must be one of {}, not {given:?}", known.join(", "))]
    UnknownLensModel { given: String, known: &'static [&'static str] },
    #[error("the scene has both point clouds and triangles, which cannot be one object: add its objects one by one")]
    PointsAmongTriangles,
    #[error(
        "the scene has both wireframes and filled triangles, which cannot be one object: add its objects one by one"
    )]
    WireframeAmongTriangles,
    #[error("the scene has lines of several widths, which cannot be one object: add its objects one by one")]
    LineWidths,
    #[error("direction is zero")]
    ZeroDirection,
    #[error("only a spot light of under 85 degrees can project a texture")]
    CannotProject,
    #[error("eye and target are the same point")]
    EyeAtTarget,
    #[error("up is zero or lies along the line from eye to target: give another up")]
    UpAlongView,
    #[error("the scene has no visible, finite triangle or point to frame")]
    NothingToFrame,
}

fn alternatives(counts: &[usize]) -> String {
    counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ")
}

/// Passes `value` on if it is `good`.
pub(crate) fn in_range(name: &'static str, value: f64, good: bool, expected: &'static str) -> Result<f64, SceneError> {
    if good { Ok(value) } else { Err(SceneError::OutOfRange { name, expected, value }) }
}

pub(crate) fn finite<T: Copy + Into<f64>>(name: &'static str, values: &[T]) -> Result<(), SceneError> {
    if values.iter().all(|&value| value.into().is_finite()) { Ok(()) } else { Err(SceneError::NotFinite(name)) }
}

pub(crate) fn not_negative(name: &'static str, values: &[f32]) -> Result<(), SceneError> {
    finite(name, values)?;
    values.iter().try_for_each(|&value| in_range(name, value.into(), value >= 0.0, "at least 0").map(drop))
}

pub(crate) fn image_size(width: usize, height: usize) -> Result<(), SceneError> {
    let fits = [width, height].iter().all(|side| (1..=MAX_IMAGE_SIZE).contains(side));
    if fits { Ok(()) } else { Err(SceneError::ImageSize { width, height }) }
}
