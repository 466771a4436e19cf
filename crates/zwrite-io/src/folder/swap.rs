//! Putting a whole, staged job in the place of an earlier one, in steps that can be taken up again after a kill.
//!
//! 1. The list of files to delete is added to the staging folder, which is then renamed. Until that rename the earlier
//!    job is whole. From then on, any run that opens the folder completes the swap.
//! 2. The listed files are deleted, the earlier job's record first, and then the list.
//! 3. The new files are moved to their places, the new job's record last.
//!
//! So the folder never shows files of both jobs, and while it has a record, that record is true.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use super::listing::{self, Listing};
use super::{Folder, STAGING, create_parent};
use crate::write::{inherit_access, regular_file, replace_job_file};
use crate::{Manifest, WriteError, file};

/// What the staging folder is called once its job is whole.
const SWAPPING: &str = ".zwrite-swap";
/// The list of files to delete, within that folder.
const TO_DELETE: &str = ".to-delete.json";

impl Folder {
    /// Swaps the staged job in. The caller must have taken its turn.
    pub(super) fn swap(&self) -> Result<(), WriteError> {
        let staging = self.path.join(STAGING);
        let replaced = self.files_to_replace()?;
        keep_access(&self.path, &staging, &replaced);
        let list = serde_json::Value::from(replaced).to_string();
        replace_job_file(&staging.join(TO_DELETE), &[list.as_bytes()])?;
        fs::rename(&staging, self.path.join(SWAPPING)).map_err(WriteError::at(&staging))?;
        self.complete_swap()
    }

    /// Does what is left of a swap, if one has begun. The caller must have taken its turn.
    pub(super) fn complete_swap(&self) -> Result<(), WriteError> {
        let swapping = self.path.join(SWAPPING);
        if !swapping.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            return Ok(());
        }
        let Listing { files, folders } = Listing::whole(&swapping)?;
        let mut arriving: Vec<String> = files.into_iter().filter(|file| file != TO_DELETE).collect();
        arriving.sort_by_key(|file| file == Manifest::FILE);
        let list = swapping.join(TO_DELETE);
        let mut leaving: Vec<String> = match list.symlink_metadata() {
            Ok(_) => file::parse(&list, crate::json::parse).map_err(WriteError::Record)?,
            Err(_) => Vec::new(),
        };
        // The folder may be a stranger's, so the list is trusted no more than a zwrite.json is.
        leaving.retain(|file| listing::is_plain(file) && !listing::is_beyond_link(&self.path, file));
        self.check_stays_inside(&folders)?;
        self.inputs.check_none_of(&self.path, &leaving)?;
        self.inputs.check_none_of(&self.path, &arriving)?;

        for file in &leaving {
            remove_file(&self.path.join(file))?;
        }
        self.remove_emptied_folders(&leaving, &folders);
        remove_file(&list)?;
        for file in &arriving {
            move_file(&swapping.join(file), &self.path.join(file))?;
        }
        fs::remove_dir_all(&swapping).map_err(WriteError::at(&swapping))
    }

    /// Checks that none of the folders that files arrive in is a link, unless this job itself writes through that link.
    fn check_stays_inside(&self, folders: &BTreeSet<String>) -> Result<(), WriteError> {
        let tops = self.tops();
        match folders.iter().find(|&folder| !tops.contains(folder) && self.path.join(folder).is_symlink()) {
            Some(link) => Err(WriteError::Obstructed {
                folder: self.path.clone(),
                why: format!(
                    "a job that was stopped has files to move through the link {link}; run that job again first"
                ),
            }),
            None => Ok(()),
        }
    }

    /// Removes the folders that held nothing but the deleted files, except those that the new job `needs`.
    fn remove_emptied_folders(&self, deleted: &[String], needs: &BTreeSet<String>) {
        listing::remove_unfinished(&self.path, deleted.iter().cloned());
        let parents: BTreeSet<&str> = deleted.iter().flat_map(|file| listing::parents(file)).collect();
        // In reverse order a folder comes after those within it. One that is not empty stays.
        for parent in parents.into_iter().rev().filter(|&parent| !needs.contains(parent)) {
            let _ = fs::remove_dir(self.path.join(parent));
        }
    }
}

/// Gives each staged file the owner and mode of the file in `folder` that it is to replace.
pub(super) fn keep_access(folder: &Path, staging: &Path, files: &[String]) {
    for file in files {
        if let Some(old) = regular_file(&folder.join(file))
            && let Ok(new) = File::open(staging.join(file))
        {
            inherit_access(&new, &old);
        }
    }
}

/// Removes a file, unless it is gone already.
pub(super) fn remove_file(path: &Path) -> Result<(), WriteError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(WriteError::at(path)(error)),
        _ => Ok(()),
    }
}

pub(super) fn move_file(from: &Path, to: &Path) -> Result<(), WriteError> {
    create_parent(to)?;
    match fs::rename(from, to) {
        // An output's folder may be a link to another disk.
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let bytes = if from.is_symlink() { Err(error) } else { fs::read(from) };
            replace_job_file(to, &[&bytes.map_err(WriteError::at(from))?])?;
            remove_file(from)
        }
        moved => moved.map_err(WriteError::at(to)),
    }
}
