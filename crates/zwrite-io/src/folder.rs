//! An output folder, in which nothing is lost: only files that its `zwrite.json` accounts for are ever replaced.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::file::{UNFINISHED, write_atomically};
use crate::{Manifest, ReadError, WriteError};

/// What to do about files that are in the folder already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Existing {
    /// Keeps those that this very job has written, and refuses a folder that another job wrote.
    pub resume: bool,
    /// Refuses a folder that another job wrote, since other processes may be writing their shards of it.
    pub shared: bool,
    /// Writes even where there are files that zwrite did not write.
    pub overwrite: bool,
}

/// A folder that a job may write to, from any thread.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    manifest: Manifest,
    existing: Existing,
    /// Whether this job had begun here before.
    continued: bool,
    begun: Mutex<bool>,
}

impl Folder {
    /// Checks that the job may write here. Nothing changes until its first file is ready.
    pub fn open(path: &Path, manifest: Manifest, existing: Existing) -> Result<Self, WriteError> {
        let mut folder = Self { path: path.into(), manifest, existing, continued: false, begun: false.into() };
        let _lock = folder.lock();
        folder.continued = folder.earlier_job()?.is_some_and(|earlier| folder.difference(&earlier).is_none());
        Ok(folder)
    }

    /// What the job is.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Whether a resumed job has written a file already.
    pub fn has(&self, file: &str) -> bool {
        self.existing.resume && self.continued && self.path.join(file).is_file()
    }

    /// Writes one of the job's files.
    pub fn write(&self, file: &str, parts: &[&[u8]]) -> Result<(), WriteError> {
        if let Ok(mut begun) = self.begun.lock()
            && !*begun
        {
            self.begin()?;
            *begun = true;
        }
        let path = self.path.join(file);
        if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
            fs::create_dir_all(folder).map_err(WriteError::at(folder))?;
        }
        write_atomically(&path, parts)
    }

    /// Keeps other processes' shards from beginning at the same moment, where the system can lock a folder.
    fn lock(&self) -> Option<fs::File> {
        fs::File::open(&self.path).ok().filter(|folder| folder.lock().is_ok())
    }

    fn difference(&self, earlier: &Manifest) -> Option<&'static str> {
        let own = &self.manifest;
        let changes = [
            (own.models != earlier.models, "the model has"),
            (own.cameras != earlier.cameras, "the cameras have"),
            (
                (&own.settings, &own.outputs, &own.other_files)
                    != (&earlier.settings, &earlier.outputs, &earlier.other_files),
                "the settings have",
            ),
        ];
        changes.into_iter().find_map(|(changed, what)| changed.then_some(what))
    }

    /// The job that last wrote here, once it is sure that this one may follow it.
    fn earlier_job(&self) -> Result<Option<Manifest>, WriteError> {
        let refuse = |why: String| Err(WriteError::Refused(format!("{}: {why}", self.path.display())));
        // The files are listed first: another shard writes its manifest before any of them.
        let mut present = Vec::new();
        let mut tops: BTreeSet<&str> = self.manifest.outputs.iter().map(|series| series.name.as_str()).collect();
        tops.extend(self.manifest.other_files.iter().flat_map(|file| file.split('/').next()));
        for top in tops {
            self.list(top.into(), &mut present)?;
        }
        let earlier = match Manifest::read(&self.path) {
            Ok(earlier) => Some(earlier),
            Err(ReadError::NotFound(_)) => None,
            Err(_) if self.existing.overwrite || self.path.is_file() => None,
            Err(error) => {
                return refuse(format!("its zwrite.json cannot be read ({error}); use another folder, or --overwrite"));
            }
        };
        let other_command =
            earlier.as_ref().is_some_and(|earlier| earlier.settings["command"] != self.manifest.settings["command"]);
        match earlier.as_ref().and_then(|earlier| self.difference(earlier)) {
            Some(what) if self.existing.resume => {
                return refuse(format!("cannot resume: {what} changed since it was begun"));
            }
            Some(what) if (self.existing.shared || other_command) && !self.existing.overwrite => {
                return refuse(format!(
                    "it holds another job's files, and {what} changed; use another folder, or --overwrite"
                ));
            }
            _ => {}
        }
        let known = earlier.as_ref().map(Manifest::known_files).unwrap_or_default();
        match present.into_iter().filter(|file| !known.contains(file)).min() {
            Some(file) if !self.existing.overwrite => {
                refuse(format!("it holds {file}, which zwrite did not write; use another folder, or --overwrite"))
            }
            _ => Ok(earlier),
        }
    }

    /// Adds the files at or under `name` to a list.
    fn list(&self, name: String, files: &mut Vec<String>) -> Result<(), WriteError> {
        let path = self.path.join(&name);
        let is_link = path.is_symlink();
        if path.is_dir() && !(is_link && name.contains('/')) {
            for entry in fs::read_dir(&path).map_err(WriteError::at(&path))?.flatten() {
                self.list(format!("{name}/{}", entry.file_name().to_string_lossy()), files)?;
            }
            return Ok(());
        }
        let is_litter = [UNFINISHED, "/.DS_Store", "/Thumbs.db"].iter().any(|litter| name.ends_with(litter));
        if !is_litter && (is_link || path.exists()) {
            files.push(name);
        }
        Ok(())
    }

    fn begin(&self) -> Result<(), WriteError> {
        fs::create_dir_all(&self.path).map_err(WriteError::at(&self.path))?;
        let _lock = self.lock();
        let earlier = self.earlier_job()?;
        if earlier.as_ref().is_some_and(|earlier| self.difference(earlier).is_none()) {
            return Ok(());
        }
        // What this job is to replace goes first, so that no file can ever be taken for this job's that is not.
        let mut left = earlier.as_ref().map(Manifest::known_files).unwrap_or_default();
        for file in self.manifest.files() {
            let path = self.path.join(&file);
            if path.symlink_metadata().is_ok() {
                fs::remove_file(&path).map_err(WriteError::at(&path))?;
            }
            left.remove(&file);
        }
        let manifest = Manifest {
            earlier_files: left.into_iter().filter(|file| self.path.join(file).exists()).collect(),
            ..self.manifest.clone()
        };
        write_atomically(&self.path.join(Manifest::FILE), &[manifest.to_json().as_bytes()])
    }
}
