//! Whether a job may write to a folder, where its files go first, and what they replace.

use std::collections::BTreeSet;
use std::path::Path;

use super::listing::{self, Listing};
use super::lock::Writers;
use super::{Folder, STAGING};
use crate::{Manifest, ReadError, WriteError};

/// Where a run writes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    /// Whether that is the staging folder, and not the folder itself.
    pub is_staged: bool,
    /// Whether an earlier run of the same job has begun there.
    pub is_begun: bool,
}

impl Folder {
    /// Decides from what the folder holds now. The caller must have taken its turn.
    pub(super) fn plan(&self) -> Result<Plan, WriteError> {
        self.complete_swap()?;
        // The files are listed first: where there are no locks, another shard writes its manifest before any of them.
        let present = Listing::new(&self.path, self.tops())?;
        let earlier = self.earlier_job()?;
        let earlier = earlier.as_ref();
        let difference = earlier.and_then(|job| self.manifest.difference(job));
        let clears_leftovers = self.existing.overwrite && earlier.is_some_and(|job| !job.earlier_files.is_empty());
        if earlier.is_some() && difference.is_none() && !clears_leftovers {
            return Ok(Plan { is_staged: false, is_begun: true });
        }

        let replaced = self.replaced_files(earlier, &present);
        self.inputs.check_none_of(&self.path, &replaced)?;
        let staging = self.path.join(STAGING);
        let is_begun = !staging.is_symlink()
            && Manifest::read(&staging).is_ok_and(|staged| self.manifest.difference(&staged).is_none());
        // The run that began to stage this job had leave to overwrite, which holds for those that carry it on.
        let carries_on = is_begun && (self.existing.resume || self.existing.shared);
        if !self.existing.overwrite && !carries_on {
            self.check_is_free(difference, &present)?;
        }
        self.check_can_replace(earlier, &present)?;
        self.check_no_writers(&self.path)?;
        Ok(Plan { is_staged: is_begun || !replaced.is_empty(), is_begun })
    }

    /// The files that give way to this job, as the folder is now. The earlier job's record comes first.
    pub(super) fn files_to_replace(&self) -> Result<Vec<String>, WriteError> {
        let present = Listing::new(&self.path, self.tops())?;
        Ok(self.replaced_files(self.earlier_job()?.as_ref(), &present))
    }

    /// The folder's own entries that this job's files are, or lie under.
    pub(super) fn tops(&self) -> BTreeSet<String> {
        let series = self.manifest.outputs.iter().map(|series| series.name.as_str());
        let others = self.manifest.other_files.iter().map(|file| listing::top(file));
        series.chain(others).map(String::from).collect()
    }

    /// The job that the folder's record describes. With leave to overwrite, one that cannot be read describes none.
    fn earlier_job(&self) -> Result<Option<Manifest>, WriteError> {
        match Manifest::read(&self.path) {
            Ok(job) => Ok(Some(job)),
            Err(ReadError::NotFound(_)) => Ok(None),
            Err(_) if self.existing.overwrite || self.path.is_file() => Ok(None),
            Err(error) => Err(self.occupied(format!("its zwrite.json cannot be read ({error})"))),
        }
    }

    /// The folder's record, the files that it accounts for, and those that have the name of one of this job's.
    fn replaced_files(&self, earlier: Option<&Manifest>, present: &Listing) -> Vec<String> {
        let known = earlier.into_iter().flat_map(Manifest::known_files).filter(|file| listing::is_plain(file));
        let mut files: BTreeSet<String> = known.filter(|file| !listing::is_beyond_link(&self.path, file)).collect();
        if !present.files.is_empty() {
            files.extend(self.manifest.files());
        }
        let is_file = |file: &String| self.path.join(file).symlink_metadata().is_ok_and(|entry| !entry.is_dir());
        [Manifest::FILE.into()].into_iter().chain(files).filter(is_file).collect()
    }

    /// Checks that the folder holds no other job, and no files that would be taken for this one's.
    fn check_is_free(&self, difference: Option<&str>, present: &Listing) -> Result<(), WriteError> {
        Err(self.occupied(match (difference, present.files.first()) {
            (Some(what), _) if self.existing.resume => format!("cannot resume: {what} changed since it was begun"),
            (Some(what), _) => format!("it holds another job's files, and {what} changed"),
            (None, Some(file)) => format!("it holds {file}, which zwrite has no record of"),
            (None, None) => return Ok(()),
        }))
    }

    /// Checks that a swap would neither stop halfway nor leave files of an earlier job behind.
    fn check_can_replace(&self, earlier: Option<&Manifest>, present: &Listing) -> Result<(), WriteError> {
        let refuse = |why: String| Err(WriteError::Obstructed { folder: self.path.clone(), why });
        let record = Manifest::FILE;
        let own: BTreeSet<String> = self.manifest.files().chain([record.into()]).collect();
        for file in &own {
            if present.folders.contains(file) || (file == record && self.path.join(file).is_dir()) {
                return refuse(format!("{file} is a folder, where a file must go; move it away"));
            }
            if let Some(parent) = listing::parents(file).find(|&parent| present.files.contains(parent)) {
                return refuse(format!("{parent} is a file or a link, where a folder must go; move it away"));
            }
        }
        let would_stay = |file: &String| {
            listing::is_plain(file)
                && !own.contains(file)
                && listing::is_beyond_link(&self.path, file)
                && self.path.join(file).exists()
        };
        match earlier.into_iter().flat_map(Manifest::files).find(would_stay) {
            Some(file) => refuse(format!(
                "the earlier job's {file} lies beyond a link, and zwrite deletes nothing outside the folder; \
                 delete that job's files there yourself, or use another folder"
            )),
            None => Ok(()),
        }
    }

    /// Checks that no process is writing the job in `folder`, which this one is to replace.
    pub(super) fn check_no_writers(&self, folder: &Path) -> Result<(), WriteError> {
        if Writers::of(folder) == Writers::Some {
            return Err(WriteError::Busy(self.path.clone()));
        }
        Ok(())
    }

    /// The refusal that leave to overwrite would lift.
    fn occupied(&self, why: String) -> WriteError {
        WriteError::Occupied { folder: self.path.clone(), why }
    }
}
