//! The one error type over all the crates'.

#[cfg(feature = "files")]
pub(crate) mod job;

/// Any of zwrite's errors, so that `?` works on them all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's own type explains it")]
pub enum Error {
    #[error(transparent)]
    Scene(#[from] crate::SceneError),
    #[error(transparent)]
    Render(#[from] crate::RenderError),
    #[error(transparent)]
    Pipeline(#[from] crate::pipeline::PipelineError),
    #[error(transparent)]
    Setting(#[from] crate::SettingError),
    #[cfg(feature = "files")]
    #[error(transparent)]
    Read(#[from] crate::ReadError),
    #[cfg(feature = "files")]
    #[error(transparent)]
    Write(#[from] crate::WriteError),
    #[cfg(feature = "files")]
    #[error(transparent)]
    Job(#[from] job::JobError),
}
