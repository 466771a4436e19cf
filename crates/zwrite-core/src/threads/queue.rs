//! The work-stealing queue, and the worker threads that serve it.
//!
//! A *job* is one parallel loop. The thread that starts it, its *owner*, works through it and meanwhile shows it in the
//! queue, where idle workers join it. An item may start a job of its own, as a view does for its tiles. Workers take
//! the oldest job that has items left, so they draw whole views while there are any, and then steal the tiles of the
//! views that are still being drawn.
//!
//! An owner never waits for a worker that has yet to start, and while it waits it helps only with work that it is
//! waiting for. So no call is held up by another call's work.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::OnExit;
use super::interrupt::{Team, checkpoint};

/// How long a thread with nothing to do stays awake. Waking it would cost about a tenth of a small frame.
const PATIENCE: Duration = Duration::from_micros(200);
/// How long a waiting thread then sleeps before it looks again for work to help with.
const NAP: Duration = Duration::from_millis(1);
/// Each thread that starts or joins a job wakes this many more, so that many cores wake in logarithmic time.
const FAN_OUT: usize = 2;

/// Does one item of a loop, and says whether there was one.
pub(super) type Step<'a> = dyn Fn() -> bool + Sync + 'a;

/// A parallel loop.
struct Job {
    /// This borrows from the owner's stack. See [`Queue::share`].
    step: *const Step<'static>,
    team: Arc<Team>,
    owner: Thread,
    /// The most threads beside the owner that could each get an item.
    most_helpers: usize,
    /// How many have joined and not yet left. It rises only under the queue's lock, while the job is in the queue.
    helpers: AtomicUsize,
    is_exhausted: AtomicBool,
}

// SAFETY: `step` points to a function that is `Sync`, and the other fields are `Send` and `Sync`.
#[allow(unsafe_code)]
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
#[allow(unsafe_code)]
unsafe impl Sync for Job {}

impl Job {
    /// How many more threads could join.
    fn room(&self) -> usize {
        if self.is_exhausted.load(Relaxed) { 0 } else { self.most_helpers - self.helpers.load(Relaxed) }
    }

    /// Does items until none is left or the team has stopped. It never unwinds.
    fn work_through(&self, step: &Step) {
        self.team.take_part(|| {
            while step() {
                checkpoint();
            }
        });
        self.is_exhausted.store(true, Relaxed);
    }
}

/// A thread's place among a job's helpers, which it gives up when this is dropped.
struct Joined(Arc<Job>);

impl Joined {
    #[allow(unsafe_code)]
    fn work_through(self) {
        // SAFETY: the owner does not leave `Queue::share`, where the function lives, while the job has a helper.
        self.0.work_through(unsafe { &*self.0.step });
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        if self.0.helpers.fetch_sub(1, Release) == 1 {
            self.0.owner.unpark();
        }
    }
}

#[derive(Default)]
struct State {
    /// From the oldest to the newest.
    jobs: Vec<Arc<Job>>,
    /// Workers are started only when a job has room for them.
    started: usize,
    spinning: usize,
    sleeping: usize,
    is_closed: bool,
}

pub(super) struct Queue {
    /// The most threads that work on a job, its owner included.
    pub threads: usize,
    state: Mutex<State>,
    wake_up: Condvar,
    /// How many jobs there have been. Idle threads watch this, and take the lock only when it changes.
    published: AtomicUsize,
    /// What each worker runs its loop in.
    enter: fn(&Arc<Queue>, &dyn Fn()),
}

impl Queue {
    /// Each worker's whole life is run through `enter`, which can make the queue known to the loops that it starts.
    pub(super) fn new(threads: usize, enter: fn(&Arc<Queue>, &dyn Fn())) -> Self {
        Self { threads, state: Mutex::default(), wake_up: Condvar::new(), published: 0.into(), enter }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the workers end once they are idle.
    pub(super) fn close(&self) {
        self.lock().is_closed = true;
        self.wake_up.notify_all();
    }

    /// Wakes or starts workers, if the jobs have room for more than are looking for one.
    fn recruit(self: &Arc<Self>, mut state: MutexGuard<State>) {
        let room: usize = state.jobs.iter().map(|job| job.room()).sum();
        let wanted = room.saturating_sub(state.spinning).min(FAN_OUT);
        let to_wake = wanted.min(state.sleeping);
        let to_start = (wanted - to_wake).min(self.threads - 1 - state.started);
        state.started += to_start;
        drop(state);
        for _ in 0..to_wake {
            self.wake_up.notify_one();
        }
        for _ in 0..to_start {
            let queue = self.clone();
            let serve = move || (queue.enter)(&queue, &|| queue.serve());
            // If the system refuses a thread, the owners do its share.
            drop(std::thread::Builder::new().name("zwrite".into()).spawn(serve));
        }
    }

    /// Joins the oldest job that has room and is wanted.
    fn join(state: &State, is_wanted: impl Fn(&Job) -> bool) -> Option<Joined> {
        let job = state.jobs.iter().find(|job| job.room() > 0 && is_wanted(job))?;
        job.helpers.fetch_add(1, Relaxed);
        Some(Joined(job.clone()))
    }

    /// A worker's life.
    fn serve(self: &Arc<Self>) {
        let mut idle_since = Instant::now();
        let mut state = self.lock();
        while !state.is_closed {
            if let Some(joined) = Self::join(&state, |_| true) {
                self.recruit(state);
                joined.work_through();
                idle_since = Instant::now();
                state = self.lock();
            } else if idle_since.elapsed() < PATIENCE {
                let seen = self.published.load(Relaxed);
                state.spinning += 1;
                drop(state);
                while self.published.load(Relaxed) == seen && idle_since.elapsed() < PATIENCE {
                    std::thread::yield_now();
                }
                state = self.lock();
                state.spinning -= 1;
            } else {
                state.sleeping += 1;
                state = self.wake_up.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.sleeping -= 1;
                // The job may be over already, but one frame is mostly followed by another.
                idle_since = Instant::now();
            }
        }
    }

    /// Waits until `is_done`, and meanwhile helps with any job that was started within `team`'s work.
    pub(super) fn help_until(&self, team: &Arc<Team>, mut is_done: impl FnMut() -> bool) {
        let mut idle_since = Instant::now();
        let mut seen = None;
        while !is_done() {
            let published = Some(self.published.load(Relaxed));
            if seen != published {
                let joined = Self::join(&self.lock(), |job| job.team.is_within(team));
                match joined {
                    Some(joined) => {
                        joined.work_through();
                        idle_since = Instant::now();
                    }
                    None => seen = published,
                }
            } else if idle_since.elapsed() < PATIENCE {
                std::hint::spin_loop();
            } else {
                std::thread::park_timeout(NAP);
                checkpoint();
            }
        }
    }

    /// Calls `step` on this thread and up to `most_helpers` others, until it says that no item was left.
    #[allow(unsafe_code)]
    pub(super) fn share(self: &Arc<Self>, most_helpers: usize, step: &Step) {
        let job = Arc::new(Job {
            // SAFETY: only the pointer's lifetime changes. `last_helper_leaves` is dropped before this function ends in
            // any way, and after that no thread follows the pointer.
            step: unsafe { std::mem::transmute::<*const Step, *const Step<'static>>(step) },
            team: Team::within_current(),
            owner: std::thread::current(),
            most_helpers,
            helpers: 0.into(),
            is_exhausted: false.into(),
        });
        let has_no_helper = || job.helpers.load(Acquire) == 0;
        let last_helper_leaves = OnExit(|| {
            self.lock().jobs.retain(|other| !Arc::ptr_eq(other, &job));
            job.team.take_part(|| self.help_until(&job.team, has_no_helper));
            // If the team has stopped, its helpers leave at their next checkpoint.
            while !has_no_helper() {
                std::thread::park_timeout(NAP);
            }
        });
        job.team.take_part(|| {
            let mut state = self.lock();
            state.jobs.push(job.clone());
            self.published.fetch_add(1, Relaxed);
            self.recruit(state);
        });
        job.work_through(step);
        drop(last_helper_leaves);
        job.team.finish();
    }
}
