//! Stops long work early: on Ctrl-C, or because another thread that shares the work has failed.
//!
//! Long loops call [`checkpoint`], at least every tenth of a second. Work stops by unwinding from there, so no stage
//! has to pass an error up. Whatever is kept between calls is therefore published only when it is whole.

use std::any::Any;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::OnExit;

/// How often a thread polls, whether it is working or waiting.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How many steps a [`Pace`] counts from one checkpoint to the next.
const STEPS_A_CHECKPOINT: usize = 1 << 16;

/// What can stop one thread's work.
#[derive(Default)]
struct Watch {
    /// The caller's function, and when it is next due.
    poll: Option<(fn(), Instant)>,
    /// The innermost team that the thread is working for.
    team: Option<Arc<Team>>,
}

thread_local! {
    static WATCH: RefCell<Watch> = const { RefCell::new(Watch { poll: None, team: None }) };
}

/// How many threads are inside a caller's poll function.
static POLLING: AtomicUsize = AtomicUsize::new(0);

/// Whether any thread is inside a caller's poll function, which may block it or start more work.
pub(crate) fn is_any_thread_polling() -> bool {
    POLLING.load(Relaxed) > 0
}

/// Runs `work`, and calls `poll` on this thread every so often meanwhile. To stop the work, `poll` unwinds.
pub fn polling<R>(poll: fn(), work: impl FnOnce() -> R) -> R {
    let own = Watch { poll: Some((poll, Instant::now() + POLL_INTERVAL)), team: None };
    let mut outer = WATCH.replace(own);
    let _restore = OnExit(move || WATCH.set(std::mem::take(&mut outer)));
    work()
}

/// Unwinds if this thread's work is to stop. It takes some tens of nanoseconds.
#[inline(never)]
pub fn checkpoint() {
    let due = WATCH.with_borrow_mut(|watch| {
        if watch.team.iter().flat_map(Team::lineage).any(|team| team.has_stopped.load(Relaxed)) {
            // The team already holds the cause.
            resume_unwind(Box::new(()));
        }
        let (poll, due) = watch.poll.as_mut()?;
        let now = Instant::now();
        (now >= *due).then(|| {
            *due = now + POLL_INTERVAL;
            *poll
        })
    });
    if let Some(poll) = due {
        POLLING.fetch_add(1, Relaxed);
        let _leave = OnExit(|| _ = POLLING.fetch_sub(1, Relaxed));
        poll();
    }
}

/// Counts steps that take nanoseconds each, and has a checkpoint now and then.
#[derive(Default)]
pub struct Pace(usize);

impl Pace {
    /// Counts some steps.
    #[inline]
    pub fn count(&mut self, steps: usize) {
        self.0 += steps;
        if self.0 >= STEPS_A_CHECKPOINT {
            self.0 = 0;
            checkpoint();
        }
    }
}

/// Gives `values` unchanged, and counts each as a step of a [`Pace`].
pub fn paced<I: IntoIterator>(values: I) -> impl Iterator<Item = I::Item> {
    let mut pace = Pace::default();
    values.into_iter().inspect(move |_| pace.count(1))
}

/// Gives a sort's comparison unchanged, and counts each use of it as a step of a [`Pace`].
pub fn paced_order<T>(order: impl Fn(&T, &T) -> Ordering) -> impl FnMut(&T, &T) -> Ordering {
    let mut pace = Pace::default();
    move |a, b| {
        pace.count(1);
        order(a, b)
    }
}

/// Threads that share some work. When one unwinds, the others stop at their next checkpoint.
#[derive(Default)]
pub(crate) struct Team {
    /// The team whose work this one's is part of. When that stops, so does this.
    outer: Option<Arc<Team>>,
    has_stopped: AtomicBool,
    /// What the first to stop unwound with.
    cause: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Team {
    /// A team for part of the work that this thread is doing.
    pub(crate) fn within_current() -> Arc<Self> {
        Arc::new(Self { outer: WATCH.with_borrow(|watch| watch.team.clone()), ..Self::default() })
    }

    /// This team and those outside it, from the innermost.
    fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |team| team.outer.as_ref())
    }

    /// Whether this team's work is part of `other`'s.
    pub(crate) fn is_within(self: &Arc<Self>, other: &Arc<Self>) -> bool {
        self.lineage().any(|team| Arc::ptr_eq(team, other))
    }

    /// Whether this team's work and the calling thread's are parts of one call.
    pub(crate) fn is_of_current_call(self: &Arc<Self>) -> bool {
        WATCH.with_borrow(|watch| watch.team.iter().flat_map(Team::lineage).any(|own| self.is_within(own)))
    }

    /// Runs `work` as part of this team's.
    pub(crate) fn enter<R>(self: &Arc<Self>, work: impl FnOnce() -> R) -> R {
        let mut before = WATCH.with_borrow_mut(|watch| watch.team.replace(self.clone()));
        let _leave = OnExit(|| WATCH.with_borrow_mut(|watch| watch.team = before.take()));
        work()
    }

    /// Has the team's threads unwind at their next checkpoints.
    pub(crate) fn stop(&self) {
        self.has_stopped.store(true, Relaxed);
    }

    /// Does this thread's part. It never unwinds: a failure stops the team, and is kept for [`finish`](Self::finish).
    pub(crate) fn take_part(self: &Arc<Self>, work: impl FnOnce()) {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.enter(work)));
        if let Err(cause) = outcome {
            self.cause.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause);
            self.stop();
        }
    }

    /// Once all parts have ended, goes on unwinding if any of them did.
    pub(crate) fn finish(&self) {
        let cause = self.cause.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(cause) = cause {
            resume_unwind(cause);
        }
    }
}
