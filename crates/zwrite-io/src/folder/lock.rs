//! Advisory locks, by which processes that share a folder keep out of each other's way. The system drops the locks of a
//! process that is killed. Where a file system has none, runs go ahead without them.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::Manifest;

/// A lock that is held until this is dropped.
#[derive(Debug)]
pub(super) struct Lock(File);

impl Lock {
    /// Waits until no other process is deciding about a folder or swapping its files, and keeps any from doing so.
    pub(super) fn take_turn(folder: &Path) -> Option<Self> {
        let folder = File::open(folder.join(".")).ok()?;
        // A signal ends the wait early.
        loop {
            match folder.lock() {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                result => return result.ok().map(|()| Self(folder)),
            }
        }
    }

    /// Takes a shared lock on a job's `zwrite.json`, which [`Writers::of`] sees.
    pub(super) fn show_presence(record: &Path) -> Option<Self> {
        File::open(record).ok().filter(|file| file.lock_shared().is_ok()).map(Self)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing the file would leave the lock with any child that was forked meanwhile.
        let _ = self.0.unlock();
    }
}

/// Whether any process is writing a job's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writers {
    None,
    Some,
    /// The folder has no `zwrite.json`, or its file system has no locks.
    Unknown,
}

impl Writers {
    pub(super) fn of(folder: &Path) -> Self {
        let record = folder.join(Manifest::FILE);
        // NFS gives an exclusive lock only on a file that is open for writing.
        let open = || File::options().read(true).write(true).open(&record).or_else(|_| File::open(&record)).ok();
        let Some(file) = record.is_file().then(open).flatten() else { return Self::Unknown };
        match file.try_lock() {
            Ok(()) => {
                drop(Lock(file));
                Self::None
            }
            Err(TryLockError::WouldBlock) => Self::Some,
            Err(TryLockError::Error(_)) => Self::Unknown,
        }
    }
}
