//! Why reading or writing fails.

use std::path::{Path, PathBuf};

/// Why a file cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ReadError {
    /// The file is not there.
    #[error("{}: no such file", .0.display())]
    NotFound(PathBuf),
    /// The file is there, but is unreadable, damaged, ambiguous or past a limit.
    #[error("{}{}: {cause}", .path.display(), .line.map_or(String::new(), |line| format!(", line {line}")))]
    Invalid { path: PathBuf, line: Option<usize>, cause: String },
}

/// Why a file cannot be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum WriteError {
    #[error("{}: {cause}", .path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error(
        "depth reaches {largest}, which does not fit 16 bits at {steps} steps a unit: \
         use steps_per_unit={fitting}, or a float format"
    )]
    DepthRange { largest: f32, steps: f64, fitting: f64 },
    #[error("the steps a unit must be finite and above 0, not {0}")]
    Steps(f64),
    #[error("{}: the extension must be npy, png, exr, tiff, pfm, tga or jpg", .0.display())]
    UnknownExtension(PathBuf),
    #[error("the image's numbers do not fill {width}x{height} pixels")]
    ImageSize { width: usize, height: usize },
    /// The format cannot hold this image or animation.
    #[error("cannot write {format}: {cause}")]
    Encoding { format: String, cause: String },
    /// The folder holds files that only leave to overwrite would replace.
    #[error("{}: {why}; use another folder, or the option `overwrite`", .folder.display())]
    Occupied { folder: PathBuf, why: String },
    /// Something in the folder is in the way, and not even leave to overwrite moves it.
    #[error("{}: {why}", .folder.display())]
    Obstructed { folder: PathBuf, why: String },
    #[error("{}: another job is being written to it right now", .0.display())]
    Busy(PathBuf),
    #[error(
        "{} is an input of this run, which not even the option `overwrite` replaces or deletes; \
         use another folder, or read a copy of it",
        .0.display()
    )]
    Input(PathBuf),
    /// The record that a stopped job left in the folder cannot be read.
    #[error(transparent)]
    Record(ReadError),
}

impl WriteError {
    /// Says that `largest` does not fit at `steps`, and names a round number of steps at which all up to `reach` would.
    pub fn depth_range(largest: f32, steps: f64, reach: f64) -> Self {
        let most = 65535.0 / reach;
        let round = |digit: u8| format!("{digit}e{}", most.log10().floor()).parse().unwrap_or(most);
        Self::DepthRange {
            largest,
            steps,
            fitting: [5, 2, 1].map(round).into_iter().find(|&fitting| fitting <= most).unwrap_or(most),
        }
    }

    pub(crate) fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

/// What is wrong inside a file, before it is known which file.
#[derive(Debug)]
pub(crate) struct Fault {
    pub line: Option<usize>,
    pub cause: String,
}

pub(crate) type Parsed<T> = Result<T, Fault>;

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self { line: None, cause: error.to_string() }
    }
}

impl Fault {
    pub(crate) fn of(self, path: &Path) -> ReadError {
        ReadError::Invalid { path: path.into(), line: self.line, cause: self.cause }
    }

    /// The same fault, said to be in some part of the file.
    pub(crate) fn within(self, part: impl std::fmt::Display) -> Self {
        Self { cause: format!("{part}: {}", self.cause), ..self }
    }
}

/// A [`Fault`] with a formatted cause.
macro_rules! fault {
    ($($cause:tt)*) => { crate::error::Fault { line: None, cause: format!($($cause)*) } };
}

pub(crate) use fault;
