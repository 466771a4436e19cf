//! Values that are built when they are first needed. Threads that miss together build once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;

use crate::threads::fork::generation;
use crate::threads::interrupt::{Team, is_any_thread_polling};
use crate::threads::{OnExit, parallel};

/// A builder that is inside a poll for this long may itself be waiting, for a lock of the caller's such as Python's.
const LONGEST_POLL: Duration = Duration::from_millis(100);

/// A value that is built once. It has no lock, so a `fork` can come at any time, and a build that unwinds leaves it
/// empty.
pub struct Lazy<T> {
    value: ArcSwapOption<T>,
    builder: ArcSwapOption<Builder>,
}

/// A build that is under way.
struct Builder {
    generation: u32,
    team: Arc<Team>,
}

fn is_same<T>(one: &Option<Arc<T>>, other: &Option<Arc<T>>) -> bool {
    one.as_ref().map(Arc::as_ptr) == other.as_ref().map(Arc::as_ptr)
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: None.into(), builder: None.into() }
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Lazy<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.get().fmt(formatter)
    }
}

impl<T> Lazy<T> {
    /// The value, if it has been built.
    pub fn get(&self) -> Option<Arc<T>> {
        self.value.load_full()
    }

    /// Replaces the value.
    pub fn set(&self, value: Arc<T>) {
        self.value.store(Some(value));
    }

    /// The value, which is built now if need be. If another thread is building it, this one waits and helps.
    pub fn get_or_build(&self, build: impl FnOnce() -> Arc<T>) -> Arc<T> {
        loop {
            if let Some(value) = self.get() {
                return value;
            }
            let other = self.builder.load_full();
            if self.has_waited_for(&other) {
                continue;
            }
            let team = Team::within_current();
            let own = Some(Arc::new(Builder { generation: generation(), team: team.clone() }));
            if is_same(&self.builder.compare_and_swap(&other, own.clone()), &other) {
                let _leave = OnExit(|| drop(self.builder.compare_and_swap(&own, None)));
                // The last builder may have finished since the first look.
                let value = self.get().unwrap_or_else(|| team.enter(build));
                self.set(value.clone());
                return value;
            }
        }
    }

    /// Waits for another thread's build to end. This gives false if there is none, or if it may never end.
    fn has_waited_for(&self, other: &Option<Arc<Builder>>) -> bool {
        let Some(builder) = other.as_ref().filter(|builder| builder.generation == generation()) else { return false };
        let has_ended = || !is_same(&self.builder.load(), other);
        let mut last_free = Instant::now();
        parallel::wait_for(&builder.team, || {
            if !is_any_thread_polling() {
                last_free = Instant::now();
            }
            has_ended() || last_free.elapsed() > LONGEST_POLL
        });
        has_ended()
    }
}

/// The value for the key that was last asked for, such as a BSP tree for where everything now is.
#[derive(Debug)]
pub struct Latest<K, T>(ArcSwapOption<(K, Lazy<T>)>);

impl<K, T> Default for Latest<K, T> {
    fn default() -> Self {
        Self(None.into())
    }
}

impl<K: PartialEq, T> Latest<K, T> {
    /// The value for `key`. Unless that is the last key too, the value is built, and replaces the last one.
    pub fn get_or_build(&self, key: K, build: impl FnOnce() -> T) -> Arc<T> {
        let fresh = Arc::new((key, Lazy::default()));
        let mut seen = self.0.load_full();
        let entry = loop {
            if let Some(kept) = seen.as_ref().filter(|kept| kept.0 == fresh.0) {
                break kept.clone();
            }
            let before = self.0.compare_and_swap(&seen, Some(fresh.clone())).clone();
            if is_same(&before, &seen) {
                break fresh;
            }
            seen = before;
        };
        // The last value is freed before the next is built.
        drop(seen);
        entry.1.get_or_build(|| Arc::new(build()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::Pool;

    /// The barrier opens only if the threads that wait for the value help with its loop.
    #[test]
    fn threads_that_miss_together_build_once_and_share_the_work() {
        let lazy = Lazy::default();
        let builds = AtomicUsize::new(0);
        let all_threads = Barrier::new(4);
        let build = || {
            parallel::for_each(0..4, |_| _ = all_threads.wait());
            Arc::new(builds.fetch_add(1, Relaxed))
        };
        let values = Pool::new(4).unwrap().install(|| parallel::map(0..4, |_| *lazy.get_or_build(build)));
        assert_eq!(values, [0; 4]);
    }

    #[test]
    fn a_build_that_unwinds_leaves_the_value_to_the_next() {
        let lazy = Lazy::default();
        let failing = || lazy.get_or_build(|| std::panic::resume_unwind(Box::new(())));
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(failing)).is_err());
        assert_eq!(*lazy.get_or_build(|| Arc::new(7)), 7);
    }

    #[test]
    fn only_the_last_key_is_kept() {
        let latest = Latest::default();
        let values = [(1, 10), (1, 20), (2, 30), (1, 40)].map(|(key, value)| *latest.get_or_build(key, || value));
        assert_eq!(values, [10, 10, 30, 40]);
    }
}
