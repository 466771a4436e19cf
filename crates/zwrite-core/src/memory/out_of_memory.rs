//! Running out of memory as an error. Rust aborts when an allocation fails, unless the program has a hook for that.
//!
//! The Python package makes [`unwind`] its hook. A failed allocation anywhere, in another library too, then stops the
//! work as an [interrupt](crate::interrupt) does, and [`catch`] turns that into an error.
//!
//! Some libraries see the failure themselves, and make an error or a panic of it. So the package's [`Allocator`] also
//! calls [`note_failure`], by which those are told from a damaged file or a bug.

use std::alloc::Layout;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use super::allocator::Allocator;

/// Unwinding itself allocates a little, so each failure first frees one of these many blocks of this many bytes.
const RESERVE_BLOCKS: usize = 8;
const RESERVE_BLOCK_BYTES: usize = 1 << 18;

/// Nobody waits for this lock, so a `fork` can come at any time.
static RESERVE: Mutex<[Vec<u8>; RESERVE_BLOCKS]> = Mutex::new([const { Vec::new() }; RESERVE_BLOCKS]);

/// How many allocations have failed in this process, and the size of the last.
static FAILURES: AtomicUsize = AtomicUsize::new(0);
static FAILED_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HAS_JUST_FAILED: Cell<bool> = const { Cell::new(false) };
}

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
    HAS_JUST_FAILED.set(false);
    if let Ok(mut reserve) = RESERVE.try_lock()
        && let Some(block) = reserve.iter_mut().find(|block| block.capacity() > 0)
    {
        *block = Vec::new();
    }
    resume_unwind(Box::new(OutOfMemory { bytes: layout.size() }));
}

/// Counts an allocation that has failed.
pub extern "C" fn note_failure(bytes: usize) {
    FAILED_BYTES.store(bytes, Relaxed);
    FAILURES.fetch_add(1, Relaxed);
    HAS_JUST_FAILED.set(true);
}

/// Whether this thread has had a failure since it last asked. A panic is then no bug, and needs no report.
pub fn has_just_failed() -> bool {
    HAS_JUST_FAILED.take()
}

/// The last failure, if there have been more than `count`.
fn failure_since(count: usize) -> Option<OutOfMemory> {
    (FAILURES.load(Relaxed) != count).then(|| OutOfMemory { bytes: FAILED_BYTES.load(Relaxed) })
}

/// Runs `work`, but unwinds instead of giving an error that came with a failed allocation.
pub fn unwind_if_to_blame<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let failures = FAILURES.load(Relaxed);
    work().map_err(|error| match failure_since(failures) {
        Some(failure) => resume_unwind(Box::new(failure)),
        None => error,
    })
}

/// Runs `work`, and gives an error if that unwinds for lack of memory.
pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R, OutOfMemory> {
    let failures = FAILURES.load(Relaxed);
    catch_unwind(AssertUnwindSafe(work)).map_err(|cause| {
        let is_panic = cause.is::<String>() || cause.is::<&str>();
        let failure = cause.downcast_ref().copied().or(failure_since(failures).filter(|_| is_panic));
        let Some(failure) = failure else { resume_unwind(cause) };
        fill_reserve();
        HAS_JUST_FAILED.set(false);
        failure
    })
}
