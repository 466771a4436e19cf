//! Pools of threads, and which pool the loops of each thread go to.

use std::cell::RefCell;
use std::sync::Arc;

use arc_swap::ArcSwapOption;

use super::fork::generation;
use super::queue::Queue;
use super::{OnExit, count};
use crate::settings::SettingError;

/// Threads that share the work of [`parallel`](crate::parallel) loops. They start when they are first needed, and end
/// when the pool is dropped. A forked child starts threads of its own.
pub struct Pool {
    /// None for the default pool, which follows [`threads`](crate::threads()).
    threads: Option<usize>,
    workers: ArcSwapOption<Workers>,
}

/// A queue in one generation of the process. Its workers end when this is dropped.
struct Workers {
    queue: Arc<Queue>,
    generation: u32,
}

impl Drop for Workers {
    fn drop(&mut self) {
        // After a fork the workers are gone, and one of them may have held the queue's lock.
        if self.generation == generation() {
            self.queue.close();
        }
    }
}

static DEFAULT: Pool = Pool { threads: None, workers: ArcSwapOption::const_empty() };

thread_local! {
    /// The queue that this thread's loops go to, unless that is the default pool's.
    static CURRENT: RefCell<Option<Arc<Queue>>> = const { RefCell::new(None) };
}

/// Runs `work` with its loops going to `queue`.
pub(super) fn with_queue<R>(queue: &Arc<Queue>, work: impl FnOnce() -> R) -> R {
    let mut outer = CURRENT.replace(Some(queue.clone()));
    let _restore = OnExit(|| CURRENT.set(outer.take()));
    work()
}

/// The queue that this thread's loops go to.
pub(super) fn current_queue() -> Arc<Queue> {
    CURRENT.with_borrow(Option::clone).unwrap_or_else(|| DEFAULT.queue())
}

/// How many threads the pool has that this thread's loops go to.
pub(super) fn current_threads() -> usize {
    CURRENT.with_borrow(|queue| queue.as_ref().map_or_else(count::threads, |queue| queue.threads))
}

impl Pool {
    /// A pool in which at most `threads` threads work on a loop, the calling one included.
    pub fn new(threads: usize) -> Result<Self, SettingError> {
        Ok(Self { threads: Some(count::checked(threads)?), workers: ArcSwapOption::empty() })
    }

    /// The most threads that work on a loop.
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(count::threads)
    }

    /// Runs `work` on this thread, and shares its loops with this pool's threads.
    pub fn install<R>(&self, work: impl FnOnce() -> R) -> R {
        with_queue(&self.queue(), work)
    }

    fn queue(&self) -> Arc<Queue> {
        let threads = self.threads();
        let generation = generation();
        loop {
            let seen = self.workers.load();
            if let Some(workers) =
                seen.as_ref().filter(|own| own.generation == generation && own.queue.threads == threads)
            {
                return workers.queue.clone();
            }
            let queue = Arc::new(Queue::new(threads, |queue, serve| with_queue(queue, serve)));
            self.workers.compare_and_swap(&seen, Some(Arc::new(Workers { queue, generation })));
        }
    }
}

impl std::fmt::Debug for Pool {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Pool").field("threads", &self.threads()).finish_non_exhaustive()
    }
}
