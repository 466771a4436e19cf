//! Shares work among the calling thread and a private pool.
//!
//! The pool is keyed by process ID, since a pool inherited through `fork` has no threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;

use crate::machine::threads;

/// How long the caller waits for its helpers, and they for more work, before sleeping. Waking costs about a tenth of a
/// small frame.
const PATIENCE: Duration = Duration::from_micros(200);

struct Pool {
    process: u32,
    helpers: rayon::ThreadPool,
}

static POOL: ArcSwapOption<Pool> = ArcSwapOption::const_empty();

thread_local! {
    /// Whether this thread is inside shared work, whose siblings already keep the other cores busy.
    static SHARING: Cell<bool> = const { Cell::new(false) };
    /// When this helper last finished work, while it lingers.
    static FINISHED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The pool of this process, or none if the system refuses more threads.
fn pool(helpers: usize) -> Option<Arc<Pool>> {
    let process = std::process::id();
    match POOL.load_full() {
        Some(pool) if pool.process != process => std::mem::forget(pool), // Dropping it would take its locks.
        Some(pool) if pool.helpers.current_num_threads() == helpers => return Some(pool),
        _ => {}
    }
    let builder = rayon::ThreadPoolBuilder::new().num_threads(helpers).thread_name(|i| format!("zwrite-{i}"));
    let pool = Arc::new(Pool { process, helpers: builder.build().ok()? });
    POOL.store(Some(pool.clone()));
    Some(pool)
}

/// Puts back what `SHARING` was.
struct Sharing(bool);

impl Drop for Sharing {
    fn drop(&mut self) {
        SHARING.set(self.0);
    }
}

/// How many threads work started from here would get.
pub fn available() -> usize {
    if SHARING.get() { 1 } else { threads() }
}

/// Runs `work` with no help from other threads.
pub fn alone<R>(work: impl FnOnce() -> R) -> R {
    let _sharing = Sharing(SHARING.replace(true));
    work()
}

/// Keeps a helper awake for a moment, taking any work that comes, since one view is mostly followed by another.
fn linger() {
    if FINISHED.replace(Some(Instant::now())).is_some() {
        return;
    }
    while FINISHED.get().is_some_and(|finished| finished.elapsed() < PATIENCE) {
        if rayon::yield_now() != Some(rayon::Yield::Executed) {
            std::thread::yield_now();
        }
    }
    FINISHED.set(None);
}

/// Runs `work` on `count` threads at once, this one among them.
fn share(count: usize, work: &(dyn Fn() + Sync)) {
    let Some(pool) = (count > 1).then(|| pool(threads().max(2) - 1)).flatten() else {
        return work();
    };
    let running = AtomicUsize::new(count);
    let work = || {
        alone(work);
        running.fetch_sub(1, Ordering::Relaxed);
    };
    pool.helpers.in_place_scope(|scope| {
        for _ in 1..count {
            scope.spawn(|_| {
                work();
                rayon::spawn(linger);
            });
        }
        work();
        let start = Instant::now();
        while running.load(Ordering::Relaxed) > 0 && start.elapsed() < PATIENCE {
            std::hint::spin_loop();
        }
    });
}

/// Calls `work` on every item, handing them out in order to whichever thread is free.
pub fn for_each<I>(items: I, work: impl Fn(I::Item) + Sync)
where
    I: IntoIterator<IntoIter: Send>,
{
    let items = items.into_iter();
    let count = match items.size_hint().1.unwrap_or(usize::MAX) {
        0 | 1 => 1,
        most => most.min(available()),
    };
    let items = Mutex::new(items);
    let next = || items.lock().ok()?.next();
    share(count, &|| std::iter::from_fn(next).for_each(&work));
}

/// `work` of every item, in the items' order.
pub fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    for_each(items.into_iter().zip(&mut results), |(item, result)| *result = Some(work(item)));
    results.into_iter().flatten().collect()
}
