//! Running out of memory as an error. Rust aborts when an allocation fails, unless the program has a hook for that.
//!
//! The Python package makes [`unwind`] its hook. A failed allocation anywhere, in another library too, then stops the
//! work as an [interrupt](crate::interrupt) does, and [`catch`] turns that into an error.

use std::alloc::Layout;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;

/// Unwinding itself allocates a little, so each failure first frees one of these many blocks of this many bytes.
const RESERVE_BLOCKS: usize = 8;
const RESERVE_BLOCK_BYTES: usize = 1 << 18;

/// Nobody waits for this lock, so a `fork` can come at any time.
static RESERVE: Mutex<[Vec<u8>; RESERVE_BLOCKS]> = Mutex::new([const { Vec::new() }; RESERVE_BLOCKS]);

/// An allocation has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("out of memory: {bytes} more bytes could not be allocated")]
pub struct OutOfMemory {
    /// The size of that allocation.
    pub bytes: usize,
}

/// Sets aside the memory that [`unwind`] needs, as far as there is any.
pub fn fill_reserve() {
    if let Ok(mut reserve) = RESERVE.try_lock() {
        reserve.iter_mut().for_each(|block| drop(block.try_reserve_exact(RESERVE_BLOCK_BYTES)));
    }
}

/// The hook for an allocation that has failed.
pub fn unwind(layout: Layout) {
    if let Ok(mut reserve) = RESERVE.try_lock()
        && let Some(block) = reserve.iter_mut().find(|block| block.capacity() > 0)
    {
        *block = Vec::new();
    }
    resume_unwind(Box::new(OutOfMemory { bytes: layout.size() }));
}

/// Runs `work`, and gives an error if that ends in [`unwind`].
pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R, OutOfMemory> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|cause| {
        let error = cause.downcast().unwrap_or_else(|other| resume_unwind(other));
        fill_reserve();
        *error
    })
}
