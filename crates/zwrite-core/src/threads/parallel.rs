//! Parallel loops. They nest freely: an idle thread takes the items of whichever loop still has some.

use std::cell::Cell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};

use super::interrupt::{POLL_INTERVAL, Team, checkpoint};
use super::{OnExit, pool};

/// How far a thread's loops spread.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spread {
    /// The thread is in no loop, so the whole pool is likely to help.
    WholePool,
    /// The thread is at an item of a loop, which about this many threads are likely to help with.
    Threads(usize),
    /// No other thread may help.
    Alone,
}

thread_local! {
    static SPREAD: Cell<Spread> = const { Cell::new(Spread::WholePool) };
}

fn with_spread<R>(spread: Spread, work: impl FnOnce() -> R) -> R {
    let outer = SPREAD.replace(spread);
    let _restore = OnExit(|| SPREAD.set(outer));
    work()
}

/// How many threads are likely to share work that starts here, and so how finely it is worth cutting.
pub fn available() -> usize {
    match SPREAD.get() {
        Spread::WholePool => pool::current_threads(),
        Spread::Threads(threads) => threads,
        Spread::Alone => 1,
    }
}

/// What [`available`] is within an item of a loop that has `threads` threads, if `left` items are still to start, this
/// one included.
///
/// This is guided self-scheduling (Polychronopoulos and Kuck, 1987). While there are items for all threads, none is cut
/// up. The last ones are cut ever finer, since the threads that come free will have nothing else to do.
pub fn threads_for_item(threads: usize, left: usize) -> usize {
    threads.div_ceil(left.max(1))
}

/// Runs `work` with no help from other threads.
pub fn alone<R>(work: impl FnOnce() -> R) -> R {
    with_spread(Spread::Alone, work)
}

/// Calls `work` on every item, handing them out in order to whichever thread is free.
pub fn for_each<I>(items: I, work: impl Fn(I::Item) + Sync)
where
    I: IntoIterator<IntoIter: Send>,
{
    let items = items.into_iter();
    let count = items.size_hint().1.unwrap_or(usize::MAX);
    let items = Mutex::new(items.enumerate());
    let next = || items.lock().ok()?.next();
    run(count, &|spread_of| {
        let Some((place, item)) = next() else { return false };
        with_spread(spread_of(place), || work(item));
        true
    });
}

/// Does one item, with the spread that its argument gives for the item's place, and says whether there was one.
type Step<'a> = dyn Fn(&dyn Fn(usize) -> Spread) -> bool + Sync + 'a;

/// The part of [`for_each`] that does not depend on the items' type, and so is compiled once.
fn run(count: usize, step: &Step) {
    let spread = SPREAD.get();
    if count < 2 || spread == Spread::Alone || pool::current_threads() == 1 {
        while step(&|_| spread) {
            checkpoint();
        }
        return;
    }
    let threads = available();
    let queue = pool::current_queue();
    let spread_of = |place: usize| Spread::Threads(threads_for_item(threads, count - place));
    queue.share(count.min(queue.threads) - 1, &|| step(&spread_of));
}

/// `work` of every item, in the items' order.
pub fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    for_each(items.into_iter().zip(&mut results), |(item, result)| *result = Some(work(item)));
    results.into_iter().flatten().collect()
}

/// Waits until `is_done`, for work that another thread does within `team`. If that is part of the same call as this
/// thread's work, this thread helps with its loops.
pub(crate) fn wait_for(team: &Arc<Team>, is_done: impl FnMut() -> bool) {
    // A failure in an item is reported to the call that the item belongs to, and so would this thread's Ctrl-C be.
    let helped = if team.is_of_current_call() { team.clone() } else { Arc::default() };
    pool::current_queue().help_until(&helped, is_done);
}

/// Runs work that has too few checkpoints, such as another library's, on a thread of its own while this one waits.
///
/// If this thread is stopped, the work is left behind, and ends at its next checkpoint or at its end.
pub fn abandonable<R: Send + 'static, W: FnOnce() -> R + Send + 'static>(work: W) -> R {
    let team = Arc::new(Team::default());
    let (give_work, given_work) = mpsc::channel::<W>();
    let (give_result, given_result) = mpsc::channel();
    let spread = SPREAD.get();
    let queue = pool::current_queue();
    let worker = std::thread::Builder::new().name("zwrite-task".into()).spawn({
        let team = team.clone();
        move || {
            team.take_part(|| {
                let Ok(work) = given_work.recv() else { return };
                drop(give_result.send(pool::with_queue(&queue, || with_spread(spread, work))));
            });
        }
    });
    let Ok(worker) = worker else { return work() };

    let _abandon = OnExit(|| team.stop());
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
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::Pool;
    use crate::interrupt::polling;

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

    fn on_threads<R>(threads: usize, work: impl FnOnce() -> R) -> R {
        Pool::new(threads).unwrap().install(work)
    }

    #[test]
    fn nested_loops_do_every_item_once_and_keep_their_order() {
        for threads in [1, 2, 7] {
            let table =
                on_threads(threads, || map(0..30, |row| map(0..row, |column| map(0..3, |k| row * column + k)[1])));
            let expected: Vec<Vec<_>> = (0..30).map(|row| (0..row).map(|column| row * column + 1).collect()).collect();
            assert_eq!(table, expected);
        }
    }

    /// The barrier opens only if all threads are inside an inner item at once.
    #[test]
    fn a_few_items_fill_many_threads_with_their_inner_items() {
        let all_threads = Barrier::new(64);
        let arrived = AtomicUsize::new(0);
        let tile = |_| {
            if arrived.fetch_add(1, Relaxed) < 64 {
                all_threads.wait();
            }
        };
        on_threads(64, || for_each(0..20, |_| for_each(0..4, tile)));
        assert_eq!(arrived.into_inner(), 80);
    }

    #[test]
    fn a_loop_ends_while_another_call_holds_every_worker() {
        let pool = Pool::new(3).unwrap();
        let held = Barrier::new(4);
        std::thread::scope(|scope| {
            scope.spawn(|| pool.install(|| for_each(0..3, |_| _ = [held.wait(), held.wait()])));
            held.wait();
            assert_eq!(pool.install(|| map(0..5, |item| item + 1)), [1, 2, 3, 4, 5]);
            held.wait();
        });
    }

    #[test]
    fn a_poll_stops_endless_work_on_every_thread() {
        on_threads(4, || {
            let nested = || for_each(0..2, |_| for_each(0..8, |_| run_until_stopped()));
            assert_eq!(cause_of(|| polling(stop, nested)), "stopped");
            assert_eq!(map(0..8, |i| 2 * i), [0, 2, 4, 6, 8, 10, 12, 14]);
        });
    }

    #[test]
    fn one_failure_stops_the_other_items_and_reaches_the_caller() {
        let work = |item| if item == 0 { stop() } else { for_each(0..4, |_| run_until_stopped()) };
        assert_eq!(cause_of(|| on_threads(4, || for_each(0..8, work))), "stopped");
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
