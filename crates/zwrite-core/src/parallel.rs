//! Shares work among the calling thread and a private pool.
//!
//! The pool is keyed by process ID, since a pool inherited through `fork` has no threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;

use crate::interrupt::{POLL_INTERVAL, Team, checkpoint};
use crate::machine::threads;

/// How long the caller waits for its helpers, and they for more work, before sleeping. Waking costs about a tenth of a
/// small frame.
const PATIENCE: Duration = Duration::from_micros(200);

struct Pool {
    process: u32,
    helpers: rayon::ThreadPool,
    /// How many helpers no call has taken. A call asks only for these, so it never waits for another call's work.
    idle: AtomicUsize,
}

/// A helper that a call has taken. It is idle again when this is dropped.
struct Taken<'a>(&'a Pool);

impl Pool {
    fn take_helper(&self) -> Option<Taken<'_>> {
        self.idle.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |idle| idle.checked_sub(1)).ok()?;
        Some(Taken(self))
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        self.0.idle.fetch_add(1, Ordering::Relaxed);
    }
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
    let pool = Arc::new(Pool { process, helpers: builder.build().ok()?, idle: helpers.into() });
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

/// Calls `step` on up to `count` threads at once, this one among them, until it says that nothing was left to do.
fn share(count: usize, step: &(dyn Fn() -> bool + Sync)) {
    let work_through = || {
        while step() {
            checkpoint();
        }
    };
    let Some(pool) = (count > 1).then(|| pool(threads().max(2) - 1)).flatten() else {
        return work_through();
    };
    let team = Arc::new(Team::default());
    let caller = std::thread::current();
    let helping = AtomicUsize::new(0);
    let help = |taken: Taken| {
        team.take_part(|| alone(work_through));
        drop(taken);
        if helping.fetch_sub(1, Ordering::Relaxed) == 1 {
            caller.unpark();
        }
        rayon::spawn(linger);
    };
    pool.helpers.in_place_scope(|scope| {
        team.take_part(|| {
            let _sharing = Sharing(SHARING.replace(true));
            let mut wanted = count - 1;
            loop {
                // Helpers that were busy with another call join in as they come free.
                while wanted > 0
                    && let Some(taken) = pool.take_helper()
                {
                    wanted -= 1;
                    helping.fetch_add(1, Ordering::Relaxed);
                    scope.spawn(|_| help(taken));
                }
                if !step() {
                    break;
                }
                checkpoint();
            }
            wait_until(|| helping.load(Ordering::Relaxed) == 0);
        });
    });
    team.finish();
}

/// Spins for a moment and then sleeps until it is unparked, polling meanwhile.
fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() < PATIENCE {
            std::hint::spin_loop();
        } else {
            std::thread::park_timeout(POLL_INTERVAL);
            checkpoint();
        }
    }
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
    share(count, &|| next().map(&work).is_some());
}

/// `work` of every item, in the items' order.
pub fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    for_each(items.into_iter().zip(&mut results), |(item, result)| *result = Some(work(item)));
    results.into_iter().flatten().collect()
}
