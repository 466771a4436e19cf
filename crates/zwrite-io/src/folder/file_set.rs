//! Files that go into a folder together, among whatever else it holds, and leave no record there.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::lock::Lock;
use super::{create_folder, create_parent, listing, swap};
use crate::write::replace_job_file;
use crate::{Manifest, WriteError};

/// Files that wait in a hidden folder until all are written. A set that is dropped unfinished replaces nothing.
#[derive(Debug)]
pub struct FileSet {
    folder: PathBuf,
    files: Vec<String>,
    overwrite: bool,
    staging: TempDir,
}

impl FileSet {
    /// Checks that files of these names may be written. Without `overwrite`, a name that is taken is an error of the
    /// kind `AlreadyExists`. A place among the files of a job is such an error even with it.
    pub fn open(folder: &Path, files: Vec<String>, overwrite: bool) -> Result<Self, WriteError> {
        create_folder(folder)?;
        let staging = TempDir::with_prefix_in(".zwrite-save-", folder).map_err(WriteError::at(folder))?;
        let set = Self { folder: folder.into(), files, overwrite, staging };
        set.check()?;
        Ok(set)
    }

    /// Writes one of the files.
    pub fn write(&self, file: &str, parts: &[&[u8]]) -> Result<(), WriteError> {
        let path = self.staging.path().join(file);
        create_parent(&path)?;
        replace_job_file(&path, parts)
    }

    /// Moves the files to their places, once all are written. `leftovers` names the files to delete with those that are
    /// replaced. It is called while no other set is changing the folder.
    pub fn finish(self, leftovers: impl FnOnce() -> Vec<String>) -> Result<(), WriteError> {
        let _turn = Lock::take_turn(&self.folder);
        self.check()?;
        let leftovers = leftovers();
        // Whatever can be seen to fail does so before the first earlier file is replaced.
        for file in &self.files {
            let staged = self.staging.path().join(file);
            staged.metadata().map_err(WriteError::at(&staged))?;
            create_parent(&self.folder.join(file))?;
        }
        swap::keep_access(&self.folder, self.staging.path(), &self.files);
        for file in &self.files {
            swap::move_file(&self.staging.path().join(file), &self.folder.join(file))?;
        }
        leftovers.iter().try_for_each(|file| swap::remove_file(&self.folder.join(file)))
    }

    fn check(&self) -> Result<(), WriteError> {
        let taken = |path: &Path, why: &str| Err(WriteError::at(path)(io::Error::new(ErrorKind::AlreadyExists, why)));
        let tops: BTreeSet<&str> = self.files.iter().map(|file| listing::top(file)).collect();
        let job_files = Manifest::read(&self.folder).map(|job| job.known_files()).unwrap_or_default();
        if let Some(top) = job_files.iter().map(|file| listing::top(file)).find(|top| tops.contains(top)) {
            return taken(&self.folder.join(top), "it belongs to the job in zwrite.json; use another folder");
        }
        for path in self.files.iter().map(|file| self.folder.join(file)) {
            match path.symlink_metadata() {
                Ok(entry) if entry.is_dir() => return taken(&path, "it is a folder, where a file must go"),
                Ok(_) if !self.overwrite => return taken(&path, "it is there already; overwrite=True replaces it"),
                _ => {}
            }
        }
        Ok(())
    }
}
