//! Whole jobs, from files to a folder, as the command runs them. A folder holds one job at a time. It is replaced only
//! with [`Existing::overwrite`], and only once the new one is whole. No job replaces or deletes its own input.

mod bop;
mod compare;
mod composite;
mod files;
mod render;
mod saved_frame;

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use zwrite_core::parallel;

use crate::Error;
pub use crate::error::job::JobError;
pub use bop::{Bop, Visibility};
pub use compare::{Comparison, Measurement};
pub use composite::composite_folders;
pub use files::{Formats, Product, image};
pub use render::{Batch, model_record};
pub use saved_frame::SavedFrame;
pub use zwrite_io::{Animation, Existing, ModelRecord};

/// Hears how many of how many views are done, from any thread.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// What a job did.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Views whose files were written.
    pub written: usize,
    /// Views that a resumed job had finished before.
    pub kept: usize,
    /// What the user should hear of.
    pub warnings: Vec<String>,
}

/// Does `work` on each view, and stops at the first error.
fn each_view<T: Sync>(
    views: &[T],
    progress: Progress,
    work: impl Fn(&T) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let done = AtomicUsize::new(0);
    let failure = OnceLock::new();
    let step = |view: &T| {
        if failure.get().is_none() {
            match work(view) {
                Ok(()) => progress(done.fetch_add(1, Relaxed) + 1, views.len()),
                Err(error) => drop(failure.set(error)),
            }
        }
    };
    parallel::for_each(views, step);
    failure.into_inner().map_or(Ok(()), Err)
}
