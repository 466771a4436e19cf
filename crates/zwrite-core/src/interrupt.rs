//! Stops long work early: on Ctrl-C, or because another thread that shares the work has failed.
//!
//! Long loops call [`checkpoint`], at least every tenth of a second. Work stops by unwinding from there, so no stage
//! has to pass an error up. Whatever is kept between calls is therefore published only when it is whole.

use std::any::Any;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use crate::parallel;

/// How often a thread polls, whether it is working or waiting.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How many steps a [`Pace`] counts from one checkpoint to the next.
const STEPS_A_CHECKPOINT: usize = 1 << 16;

/// What can stop one thread's work.
#[derive(Default)]
struct Watch {
    /// The caller's function, and when it is next due.
    poll: Option<(fn(), Instant)>,
    /// The teams that the thread is working for.
    teams: Vec<Arc<Team>>,
}

thread_local! {
    static WATCH: RefCell<Watch> = const { RefCell::new(Watch { poll: None, teams: Vec::new() }) };
}

/// Runs its function when it is dropped, which unwinding does too.
struct OnExit<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnExit<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Runs `work`, and calls `poll` on this thread every so often meanwhile. To stop the work, `poll` unwinds.
pub fn polling<R>(poll: fn(), work: impl FnOnce() -> R) -> R {
    let own = Watch { poll: Some((poll, Instant::now() + POLL_INTERVAL)), teams: Vec::new() };
    let mut outer = WATCH.replace(own);
    let _restore = OnExit(move || WATCH.set(std::mem::take(&mut outer)));
    work()
}

/// Unwinds if this thread's work is to stop. It takes some tens of nanoseconds.
#[inline(never)]
pub fn checkpoint() {
    let due = WATCH.with_borrow_mut(|watch| {
        if watch.teams.iter().any(|team| team.has_stopped.load(Relaxed)) {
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

/// The same values, each counted as a step.
pub fn paced<I: IntoIterator>(values: I) -> impl Iterator<Item = I::Item> {
    let mut pace = Pace::default();
    values.into_iter().inspect(move |_| pace.count(1))
}

/// The same comparison for a sort, with each use counted as a step.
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
    has_stopped: AtomicBool,
    /// What the first to stop unwound with.
    cause: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Team {
    /// Does this thread's part. It never unwinds.
    pub(crate) fn take_part(self: &Arc<Self>, work: impl FnOnce()) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            WATCH.with_borrow_mut(|watch| watch.teams.push(self.clone()));
            let _leave = OnExit(|| drop(WATCH.with_borrow_mut(|watch| watch.teams.pop())));
            work();
        }));
        if let Err(cause) = outcome {
            self.cause.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause);
            self.has_stopped.store(true, Relaxed);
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

/// Runs work that has too few checkpoints, such as another library's, on a thread of its own while this one waits.
///
/// If this thread is stopped, the work is left behind, and ends at its next checkpoint or at its end.
pub fn abandonable<R: Send + 'static, W: FnOnce() -> R + Send + 'static>(work: W) -> R {
    let team = Arc::new(Team::default());
    let (give_work, given_work) = mpsc::channel::<W>();
    let (give_result, given_result) = mpsc::channel();
    let may_share = parallel::available() > 1;
    let worker = std::thread::Builder::new().name("zwrite-task".into()).spawn({
        let team = team.clone();
        move || {
            team.take_part(|| {
                let Ok(work) = given_work.recv() else { return };
                let result = if may_share { work() } else { parallel::alone(work) };
                drop(give_result.send(result));
            });
        }
    });
    let Ok(worker) = worker else { return work() };

    let _abandon = OnExit(|| team.has_stopped.store(true, Relaxed));
    drop(give_work.send(work));
    let result = loop {
        match given_result.recv_timeout(POLL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => checkpoint(),
            ended => break ended,
        }
    };
    drop(worker.join());
    team.finish();
    result.expect("work that has not unwound has given its result")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stop() {
        resume_unwind(Box::new("stopped"));
    }

    fn cause_of(work: impl FnOnce()) -> &'static str {
        *catch_unwind(AssertUnwindSafe(work)).unwrap_err().downcast().unwrap()
    }

    fn run_until_stopped() {
        loop {
            checkpoint();
        }
    }

    #[test]
    fn a_poll_stops_endless_work_on_every_thread() {
        assert_eq!(cause_of(|| polling(stop, || parallel::for_each(0..8, |_| run_until_stopped()))), "stopped");
        assert_eq!(parallel::map(0..8, |i| 2 * i), [0, 2, 4, 6, 8, 10, 12, 14]);
    }

    #[test]
    fn one_failure_stops_the_other_items_and_reaches_the_caller() {
        let work = |item| if item == 0 { stop() } else { run_until_stopped() };
        assert_eq!(cause_of(|| parallel::for_each(0..8, work)), "stopped");
    }

    #[test]
    fn work_with_no_checkpoint_is_left_behind() {
        let (_never_sent, never_received) = mpsc::channel::<()>();
        let wait = move || never_received.recv().unwrap_or_default();
        assert_eq!(cause_of(|| polling(stop, || abandonable(wait))), "stopped");
        assert_eq!(cause_of(|| abandonable(stop)), "stopped");
        assert_eq!(abandonable(|| 7), 7);
    }
}
