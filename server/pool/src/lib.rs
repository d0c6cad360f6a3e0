//! The one thread pool, which is rayon's global pool with a size and a stack that suit Ferry.
//!
//! No result here depends on the number of threads, and any function may be called from work that
//! is already in the pool.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Once, mpsc};
use std::thread;

use rayon::iter::{IntoParallelIterator, ParallelIterator};
use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

/// Syntax trees are walked by recursion, and c2rust nests each `else if` deeper than the last.
const STACK: usize = 64 << 20;

/// Starts the pool with this many threads, or else with one for each core. Only the first call has
/// an effect, and every other function here makes that call if nobody has.
pub fn start(jobs: Option<NonZero<usize>>) -> Result<(), ThreadPoolBuildError> {
    static STARTED: Once = Once::new();
    let mut result = Ok(());
    STARTED.call_once(|| {
        let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
        result = ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK).build_global();
    });
    result
}

/// How many things may be done at once.
pub fn jobs() -> usize {
    // This fails if the embedding program has started rayon itself, and then its pool serves.
    start(None).ok();
    rayon::current_num_threads()
}

/// Does two things, at once if there is a thread for each.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    start(None).ok();
    rayon::join(first, second)
}

/// Does `work` once a thread is free, and does not wait for it. This suits work that whoever needs
/// it first would otherwise do, so a panic is left for them to meet.
pub fn ahead(work: impl FnOnce() + Send + 'static) {
    start(None).ok();
    rayon::spawn(|| drop(panic::catch_unwind(AssertUnwindSafe(work))));
}

/// The results of `work` for all the items, in their order, or else the error of the first to fail.
pub fn try_map<T: Sync, U: Send, E: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    map_with(items.len(), || (), |(), index| work(&items[index])).into_iter().collect()
}

/// The results of `work` for each index below `count`, in order.
///
/// Each thread makes its own state with `init`, at most once, so the state can be costly and need
/// not cross threads. The work always runs on the pool's large stacks.
pub fn map_with<S, U: Send>(
    count: usize,
    init: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize) -> U + Sync,
) -> Vec<U> {
    // Items are taken one at a time, since one can cost a thousand times more than the next.
    let next = AtomicUsize::new(0);
    let take_items = |_| {
        let mut state = None;
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                return done;
            }
            done.push((index, work(state.get_or_insert_with(&init), index)));
        }
    };
    let threads = jobs().min(count);
    let mut done: Vec<_> =
        rayon::scope(|_| (0..threads).into_par_iter().flat_map_iter(take_items).collect());
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Starts `work` for each index below `count`, in order, and hands each result to `each` on this
/// thread as it comes. Once `each` breaks, no more work is started.
pub fn stream<U: Send, B>(
    count: usize,
    work: impl Fn(usize) -> U + Sync,
    mut each: impl FnMut(usize, U) -> ControlFlow<B>,
) -> ControlFlow<B> {
    if rayon::current_thread_index().is_some() {
        // If the pool's own threads waited for it, none might be left to do the work.
        return (0..count).try_for_each(|index| each(index, work(index)));
    }
    // This much work ahead keeps the threads busy, and bounds the results that wait in memory.
    let ahead = 2 * jobs();
    let stopped = AtomicBool::new(false);
    let (sender, results) = mpsc::channel();
    let run = |index| {
        if !stopped.load(Ordering::Relaxed) {
            sender.send((index, panic::catch_unwind(AssertUnwindSafe(|| work(index))))).ok();
        }
    };
    let run = &run;
    rayon::in_place_scope(|scope| {
        let mut waiting = 0..count;
        let mut start_more = |number| {
            for index in waiting.by_ref().take(number) {
                scope.spawn(move |_| run(index));
            }
        };
        start_more(ahead);
        let flow = results.iter().take(count).try_for_each(|(index, result)| {
            each(index, result.unwrap_or_else(|cause| panic::resume_unwind(cause)))?;
            start_more(1);
            ControlFlow::Continue(())
        });
        stopped.store(true, Ordering::Relaxed);
        flow
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_and_errors_come_in_the_items_order() {
        let items: Vec<usize> = (0..500).collect();
        assert_eq!(try_map(&items, |&item| Ok::<_, ()>(item)), Ok(items.clone()));
        assert_eq!(try_map(&items, |&item| if item < 7 { Ok(()) } else { Err(item) }), Err(7));
    }

    #[test]
    fn work_ahead_is_not_waited_for_and_its_panic_ends_nothing() {
        let (go, told_to_go) = mpsc::channel();
        let (done, is_done) = mpsc::channel();
        ahead(|| panic!());
        ahead(move || done.send(told_to_go.recv()).unwrap());
        go.send(7).unwrap();
        assert_eq!(is_done.recv(), Ok(Ok(7)));
    }

    #[test]
    fn nested_use_ends() {
        let sum = |count| {
            let mut sum = 0;
            let inner = |index| map_with(index, || (), |(), _| 1).len();
            let _ = stream(count, inner, |_, length| {
                sum += length + join(|| 0, || 0).0;
                ControlFlow::<()>::Continue(())
            });
            sum
        };
        assert_eq!(sum(20), 190);
        assert_eq!(map_with(4 * jobs(), || (), |(), _| sum(20)), vec![190; 4 * jobs()]);
    }

    #[test]
    fn a_stream_stops_at_a_break_and_passes_a_panic_on() {
        let started = AtomicUsize::new(0);
        let work = |_| started.fetch_add(1, Ordering::Relaxed);
        assert!(stream(100_000, work, |_, _| ControlFlow::Break(())).is_break());
        assert!(started.into_inner() <= 2 * jobs());

        let fail = || stream(9, |_| panic!(), |_, ()| ControlFlow::<()>::Continue(()));
        assert!(panic::catch_unwind(fail).is_err());
    }
}
