//! State that stays usable after `fork`, which data loaders call at any time.
//!
//! A child has only the thread that forked. A lock that another thread held stays locked for ever, and work that
//! another thread had begun never ends. So whatever may be waited for notes the *generation* that it belongs to.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use arc_swap::ArcSwapOption;

static GENERATION: AtomicU32 = AtomicU32::new(0);
static IS_WATCHING: AtomicBool = AtomicBool::new(false);

/// A number that changes in the child of each `fork`. It is 0 in the process that first asked.
pub(crate) fn generation() -> u32 {
    if !IS_WATCHING.load(Ordering::Acquire) {
        // Two threads may both get here. Each fork then counts twice, which does no harm.
        watch_for_forks();
        IS_WATCHING.store(true, Ordering::Release);
    }
    GENERATION.load(Ordering::Relaxed)
}

#[allow(unsafe_code)]
fn watch_for_forks() {
    #[cfg(unix)]
    {
        extern "C" fn count_fork() {
            GENERATION.fetch_add(1, Ordering::Relaxed);
        }
        // SAFETY: the handler only changes an atomic, which is allowed in the child of a threaded process.
        unsafe { libc::pthread_atfork(None, None, Some(count_fork)) };
    }
}

/// A mutex for what can be made again. A child keeps the value, unless it was locked at the fork: then it is reset.
#[derive(Debug, Default)]
pub(crate) struct ForkLock<T>(ArcSwapOption<Generation<T>>);

#[derive(Debug)]
struct Generation<T> {
    number: u32,
    value: Mutex<T>,
}

impl<T: Default> ForkLock<T> {
    pub(crate) const fn new() -> Self {
        Self(ArcSwapOption::const_empty())
    }

    /// Runs `work` on the value, under the lock.
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let number = generation();
        loop {
            let seen = self.0.load();
            if let Some(current) = seen.as_ref().filter(|current| current.number == number) {
                return work(&mut current.value.lock().unwrap_or_else(PoisonError::into_inner));
            }
            let inherited = seen.as_ref().and_then(|old| Some(std::mem::take(&mut *old.value.try_lock().ok()?)));
            if inherited.is_none() {
                // The old value may be half changed, so it must not even be dropped.
                std::mem::forget(seen.clone());
            }
            let value = Mutex::new(inherited.unwrap_or_default());
            self.0.compare_and_swap(&seen, Some(Arc::new(Generation { number, value })));
        }
    }
}
