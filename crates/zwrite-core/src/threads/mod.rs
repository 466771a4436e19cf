//! Threads: one work-stealing queue, the way that work stops early, and what survives a `fork`.

pub(crate) mod count;
pub(crate) mod fork;
pub mod interrupt;
pub mod parallel;
pub(crate) mod pool;
mod queue;

/// Runs its function when it is dropped, which unwinding does too.
pub(crate) struct OnExit<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnExit<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
