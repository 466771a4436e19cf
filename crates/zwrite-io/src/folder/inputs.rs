//! The files that a run reads, which it must never replace or delete.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::WriteError;

/// Each input's path with every link resolved, so that it is known by any of its names.
#[derive(Debug)]
pub(super) struct Inputs(HashSet<PathBuf>);

impl Inputs {
    pub(super) fn new(paths: &[PathBuf]) -> Self {
        Self(paths.iter().flat_map(|path| path.canonicalize()).collect())
    }

    /// Whether `path` is an input, or a link to one.
    pub(super) fn includes(&self, path: &Path) -> bool {
        !self.0.is_empty() && path.exists() && path.canonicalize().is_ok_and(|real| self.0.contains(&real))
    }

    /// Checks that none of these files of a folder is an input.
    pub(super) fn check_none_of(&self, folder: &Path, files: &[String]) -> Result<(), WriteError> {
        let input = files.iter().map(|file| folder.join(file)).find(|path| self.includes(path));
        input.map_or(Ok(()), |input| Err(WriteError::Input(input)))
    }

    /// Checks that no input lies under a folder.
    pub(super) fn check_none_under(&self, folder: &Path) -> Result<(), WriteError> {
        let Ok(folder) = folder.canonicalize() else { return Ok(()) };
        let input = self.0.iter().filter(|input| input.starts_with(&folder)).min();
        input.map_or(Ok(()), |input| Err(WriteError::Input(input.clone())))
    }
}
