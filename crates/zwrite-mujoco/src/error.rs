//! What can be wrong with a model or a frame.

use zwrite_render::RenderError;
use zwrite_scene::SceneError;

/// Why a model's asset cannot be used, or a frame cannot be drawn.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each means")]
pub enum Error {
    #[error("the scene names {name} {index}, which the model does not have: make both from the same model")]
    Missing { name: &'static str, index: i64 },
    #[error("{name} has {given} values, where {expected} are expected")]
    Length { name: &'static str, given: usize, expected: usize },
    #[error("the scene's camera is not valid, so update the scene before rendering it: {0}")]
    Camera(SceneError),
    #[error(transparent)]
    Scene(#[from] SceneError),
    #[error(transparent)]
    Render(#[from] RenderError),
}

/// The item at an index that MuJoCo gave.
pub(crate) fn item<'a, T>(name: &'static str, items: &'a [T], index: i32) -> Result<&'a T, Error> {
    usize::try_from(index).ok().and_then(|index| items.get(index)).ok_or(Error::Missing { name, index: index.into() })
}

/// The `count` items from an index that MuJoCo gave.
pub(crate) fn items<'a, T>(name: &'static str, items: &'a [T], start: i64, count: i64) -> Result<&'a [T], Error> {
    let range = usize::try_from(start).ok().zip(usize::try_from(start + count).ok());
    range.and_then(|(start, end)| items.get(start..end)).ok_or(Error::Missing { name, index: start + count - 1 })
}

/// Checks how many values something has.
pub(crate) fn check_length(name: &'static str, given: usize, expected: usize) -> Result<(), Error> {
    if given == expected { Ok(()) } else { Err(Error::Length { name, given, expected }) }
}
