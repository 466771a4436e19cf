//! An output folder, which holds one job at a time and loses none.
//!
//! A job writes straight into a folder that is free, or that holds the same job. To replace another job it writes into
//! a hidden staging folder, and [`swap`] exchanges the two once every file is there. [`plan`] decides which it is to
//! be, or refuses. Processes that share a folder take turns through [`lock`].
//!
//! A [`FileSet`] is for files that have no job's record, such as a saved frame's.

mod file_set;
mod inputs;
mod listing;
mod lock;
mod plan;
mod swap;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::write::replace_job_file;
use crate::{Manifest, WriteError};
pub use file_set::FileSet;
use inputs::Inputs;
use lock::{Lock, Writers};
use plan::Plan;

/// Where, within the folder, a job's files wait until all are written.
const STAGING: &str = ".zwrite-next";

/// What to do about files that are in the folder already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Existing {
    /// Keeps the files that this very job has written.
    pub resume: bool,
    /// Says that other processes write their shards of this job, so that one of them may have begun it.
    pub shared: bool,
    /// Replaces another job, and any file that is in the way.
    pub overwrite: bool,
}

/// How a run has left its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The files that it wrote are in their places.
    InPlace,
    /// The folder still shows the earlier job, since some files are yet to be written, as by other shards.
    Incomplete,
}

/// A folder that a job may write to, from any thread. The job ends with [`finish`](Self::finish).
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    manifest: Manifest,
    existing: Existing,
    inputs: Inputs,
    /// Where this job's files from an earlier run are, if it resumes one.
    resumed: Option<PathBuf>,
    /// Set when the first file is ready.
    writing: Mutex<Option<Writing>>,
}

/// A run that has begun to write.
#[derive(Debug)]
struct Writing {
    plan: Plan,
    /// Shows other processes that this one is writing.
    presence: Option<Lock>,
}

impl Folder {
    /// Checks that the job may write here without changing any of `inputs`, the files that the run reads.
    ///
    /// This completes a swap that a killed run began. Otherwise no file changes until the job's first is ready.
    pub fn open(path: &Path, manifest: Manifest, existing: Existing, inputs: &[PathBuf]) -> Result<Self, WriteError> {
        let mut folder = Self {
            path: path.into(),
            manifest,
            existing,
            inputs: Inputs::new(inputs),
            resumed: None,
            writing: Mutex::new(None),
        };
        let _turn = Lock::take_turn(path);
        let plan = folder.plan()?;
        folder.resumed = (existing.resume && plan.is_begun).then(|| folder.destination(plan));
        Ok(folder)
    }

    /// What the job is.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Whether a resumed job has written a file already.
    pub fn has(&self, file: &str) -> bool {
        self.resumed.as_ref().is_some_and(|folder| folder.join(file).is_file())
    }

    /// Writes one of the job's files.
    pub fn write(&self, file: &str, parts: &[&[u8]]) -> Result<(), WriteError> {
        let plan = self.begin_once()?;
        let path = self.destination(plan).join(file);
        // A job may read what it wrote in an earlier run, as when its images give its cameras their size.
        if plan.is_begun && self.inputs.includes(&path) {
            let is_unchanged = fs::read(&path).is_ok_and(|bytes| bytes == parts.concat());
            return if is_unchanged { Ok(()) } else { Err(WriteError::Input(path)) };
        }
        create_parent(&path)?;
        replace_job_file(&path, parts)
    }

    /// Ends a run whose files are all written. If the job is now whole, it takes the place of an earlier one.
    pub fn finish(mut self) -> Result<Outcome, WriteError> {
        self.begin_once()?;
        let _turn = Lock::take_turn(&self.path);
        // This run stops showing as a writer, so that any that is left is another process.
        if let Some(writing) = self.writing.get_mut().unwrap_or_else(PoisonError::into_inner) {
            writing.presence = None;
        }
        let plan = self.plan()?;
        let destination = self.destination(plan);
        let writers = Writers::of(&destination);
        if writers == Writers::None {
            listing::remove_unfinished(&destination, self.manifest.files());
        }
        if !plan.is_staged {
            return Ok(Outcome::InPlace);
        }
        if writers == Writers::Some || !self.manifest.files().all(|file| destination.join(file).is_file()) {
            return Ok(Outcome::Incomplete);
        }
        self.swap()?;
        Ok(Outcome::InPlace)
    }

    fn destination(&self, plan: Plan) -> PathBuf {
        if plan.is_staged { self.path.join(STAGING) } else { self.path.clone() }
    }

    fn begin_once(&self) -> Result<Plan, WriteError> {
        let mut writing = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        match &*writing {
            Some(writing) => Ok(writing.plan),
            None => Ok(writing.insert(self.begin()?).plan),
        }
    }

    /// Records the job where its files are to go. The plan is made anew, since another run may have begun meanwhile.
    fn begin(&self) -> Result<Writing, WriteError> {
        create_folder(&self.path)?;
        let _turn = Lock::take_turn(&self.path);
        let plan = self.plan()?;
        let staging = self.path.join(STAGING);
        let abandons_staging = !plan.is_begun || (self.existing.overwrite && !plan.is_staged);
        if abandons_staging && staging.symlink_metadata().is_ok() {
            self.check_no_writers(&staging)?;
            self.inputs.check_none_under(&staging)?;
            fs::remove_dir_all(&staging).map_err(WriteError::at(&staging))?;
        }
        let record = self.destination(plan).join(Manifest::FILE);
        if !plan.is_begun {
            create_parent(&record)?;
            let written = replace_job_file(&record, &[self.manifest.to_json().as_bytes()]);
            written.inspect_err(|_| drop(fs::remove_dir(&staging)))?;
        }
        Ok(Writing { plan, presence: Lock::show_presence(&record) })
    }
}

fn create_folder(path: &Path) -> Result<(), WriteError> {
    fs::create_dir_all(path).map_err(WriteError::at(path))
}

fn create_parent(file: &Path) -> Result<(), WriteError> {
    file.parent().filter(|folder| !folder.is_dir()).map_or(Ok(()), create_folder)
}
