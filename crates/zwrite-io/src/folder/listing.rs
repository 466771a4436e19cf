//! What a folder holds. A file's name here is its path from that folder, with `/` between the parts.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path};

use crate::WriteError;
use crate::write::{UNFINISHED_FILE, UNFINISHED_JOB_FILE};

/// The ends of the names of files that are nobody's results.
const LITTER: [&str; 4] = [UNFINISHED_FILE, UNFINISHED_JOB_FILE, "/.DS_Store", "/Thumbs.db"];

/// The entries at and under some of a folder's own.
#[derive(Default)]
pub(super) struct Listing {
    pub files: BTreeSet<String>,
    pub folders: BTreeSet<String>,
}

impl Listing {
    /// Lists the entries named `tops` and all that is under them. One of `tops` may be a link to a folder, as when an
    /// output is kept on another disk. Any other link counts as a file.
    pub(super) fn new(folder: &Path, tops: impl IntoIterator<Item = String>) -> Result<Self, WriteError> {
        let mut listing = Self::default();
        for top in tops {
            let path = folder.join(&top);
            if path.symlink_metadata().is_ok() {
                listing.add(folder, top, path.is_dir())?;
            }
        }
        Ok(listing)
    }

    /// Lists all of a folder, following no link.
    pub(super) fn whole(folder: &Path) -> Result<Self, WriteError> {
        let mut listing = Self::default();
        listing.add_entries(folder, "")?;
        Ok(listing)
    }

    fn add(&mut self, folder: &Path, name: String, is_folder: bool) -> Result<(), WriteError> {
        if is_folder {
            self.add_entries(folder, &format!("{name}/"))?;
            self.folders.insert(name);
        } else if !LITTER.iter().any(|litter| name.ends_with(litter)) {
            self.files.insert(name);
        }
        Ok(())
    }

    fn add_entries(&mut self, folder: &Path, prefix: &str) -> Result<(), WriteError> {
        let path = folder.join(prefix);
        for entry in fs::read_dir(&path).map_err(WriteError::at(&path))?.flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            self.add(folder, format!("{prefix}{}", entry.file_name().to_string_lossy()), is_folder)?;
        }
        Ok(())
    }
}

/// The folders that a name lies under, outermost first.
pub(super) fn parents(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(slash, _)| &name[..slash])
}

/// The first part of a name.
pub(super) fn top(name: &str) -> &str {
    parents(name).next().unwrap_or(name)
}

/// Whether zwrite could have given a file this name: it is relative, has no `..`, and starts with nothing hidden.
pub(super) fn is_plain(name: &str) -> bool {
    let is_one_part =
        |part: &str| !part.contains('\\') && matches!(Path::new(part).components().next(), Some(Component::Normal(_)));
    !name.starts_with('.') && name.split('/').all(is_one_part)
}

/// Whether the way from the folder to a file passes through a symbolic link.
pub(super) fn is_beyond_link(folder: &Path, name: &str) -> bool {
    parents(name).any(|parent| folder.join(parent).is_symlink())
}

/// Removes the temporary files that killed runs have left beside these files.
pub(super) fn remove_unfinished(folder: &Path, files: impl IntoIterator<Item = String>) {
    let parents: BTreeSet<_> =
        files.into_iter().filter_map(|file| Some(Path::new(&file).parent()?.to_owned())).collect();
    for parent in parents.iter().map(|parent| folder.join(parent)).chain([folder.into()]) {
        for entry in fs::read_dir(parent.join(".")).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().ends_with(UNFINISHED_JOB_FILE) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
