//! Sharing files out among the processor's cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Trees are walked by recursion, and c2rust nests an `else if` a level deeper than the last.
const STACK: usize = 64 << 20;

/// `work` for each index below `count`, in order. Syntax trees cannot cross threads, so each thread
/// makes its own state with `start`.
pub(super) fn map<S, T: Send>(
    count: usize,
    start: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let share = || {
        let mut state = start();
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let indices = indices.take_while(|&index| index < count);
        indices.map(|index| (index, work(&mut state, index))).collect::<Vec<_>>()
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut results = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK).spawn_scoped(scope, share).ok();
        let threads: Vec<_> = (0..cores.min(count)).filter_map(spawn).collect();
        if threads.is_empty() {
            return share();
        }
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
