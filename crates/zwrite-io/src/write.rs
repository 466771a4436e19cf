//! Writing a file so that it is there whole or not at all: the bytes go to a temporary file beside it, which is then
//! renamed. Each writer has a temporary file of its own, so of several that write to one path the last wins whole.

use std::fs::{File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::NamedTempFile;
use zwrite_core::interrupt;

use crate::WriteError;

/// What the name of a job's file ends in while it is being written. Jobs clear away those that a killed run has left.
pub(crate) const UNFINISHED_JOB_FILE: &str = ".zwrite-part";
/// What the name of any other file ends in while it is being written.
pub(crate) const UNFINISHED_FILE: &str = ".zwrite-temp";
/// Linux follows no longer a chain of symbolic links.
const MOST_LINKS: usize = 40;
/// What is written from one checkpoint to the next.
const BYTES_A_CHECKPOINT: usize = 1 << 23;

/// Writes a file that the user named. As with an ordinary write, a symbolic link is followed, a file that is replaced
/// keeps its mode, a read-only one is refused, and a pipe or device takes the bytes itself.
pub(crate) fn replace_named(path: &Path, parts: &[&[u8]]) -> Result<(), WriteError> {
    let write = || {
        // Opening the file, without truncating it, asks the system whether this user may write to it.
        match File::options().write(true).open(path) {
            Ok(mut file) if !file.metadata()?.is_file() => return write_parts(&mut file, parts),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        replace(&end_of_links(path), parts, UNFINISHED_FILE)
    };
    write().map_err(WriteError::at(path))
}

/// Writes one of a job's files. A symbolic link at `path` is itself replaced, so nothing outside the folder changes.
pub(crate) fn replace_job_file(path: &Path, parts: &[&[u8]]) -> Result<(), WriteError> {
    replace(path, parts, UNFINISHED_JOB_FILE).map_err(WriteError::at(path))
}

/// Writes a file only if nothing has its name. The system decides that in the same step as it gives the name.
pub(crate) fn create_new(path: &Path, parts: &[&[u8]]) -> Result<(), WriteError> {
    let write = || {
        temporary(path, parts, UNFINISHED_FILE, None)?.persist_noclobber(path)?;
        Ok(())
    };
    write().map_err(WriteError::at(path))
}

fn replace(path: &Path, parts: &[&[u8]], suffix: &str) -> io::Result<()> {
    temporary(path, parts, suffix, regular_file(path))?.persist(path)?;
    Ok(())
}

/// What is known of `path`, if that is a regular file and no link to one.
pub(crate) fn regular_file(path: &Path) -> Option<Metadata> {
    path.symlink_metadata().ok().filter(Metadata::is_file)
}

/// A hidden file beside `path` that holds the parts, and is deleted unless it is renamed.
fn temporary(path: &Path, parts: &[&[u8]], suffix: &str, replaced: Option<Metadata>) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new(""));
    // tempfile's own files are private to their owner, whereas these get the mode that the umask allows.
    let mut file =
        tempfile::Builder::new().prefix(".").suffix(suffix).make_in(folder, |path| File::create_new(path))?;
    if let Some(replaced) = replaced {
        inherit_access(file.as_file(), &replaced);
    }
    write_parts(file.as_file_mut(), parts)?;
    Ok(file)
}

/// Gives a file the owner, group and mode of the one that it replaces, as far as the user and the file system allow.
pub(crate) fn inherit_access(file: &File, replaced: &Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but any member of a group may give it that group.
        let _ = fchown(file, None, Some(replaced.gid()));
        let _ = fchown(file, Some(replaced.uid()), None);
    }
    let _ = file.set_permissions(replaced.permissions());
}

fn write_parts(file: &mut File, parts: &[&[u8]]) -> io::Result<()> {
    for chunk in parts.iter().flat_map(|part| part.chunks(BYTES_A_CHECKPOINT)) {
        interrupt::checkpoint();
        file.write_all(chunk)?;
    }
    Ok(())
}

/// Where the symbolic links that start at `path` end, even if there is no file there yet.
fn end_of_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS + 1).last().unwrap_or_default()
}
