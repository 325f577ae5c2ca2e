//! Work spread over a few threads.

use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

/// A panic elsewhere is reported there, and is no reason for a second one here.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn cores() -> usize {
    // Asking reads several files.
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Does two things at once.
pub fn join<A, B: Send>(here: impl FnOnce() -> A, aside: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let aside = scope.spawn(aside);
        (here(), aside.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// Maps `items` on up to `jobs` threads. Items are started in order, and the results keep that order.
///
/// This is for work that waits for a process. Use rayon for work that only computes: its shared pool keeps to no limit of
/// a caller's, and a waiting item would hold up all other work in it.
pub fn parallel_map<T: Sync, R: Send>(items: &[T], jobs: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || locked(&queue).next();
    let worker = || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..jobs.min(items.len())).map(|_| scope.spawn(worker)).collect();
        let mut results = worker();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn as_many_items_wait_at_once_as_there_are_jobs_also_when_nested() {
        let (all_started, threads) = (Barrier::new(6), Mutex::new(std::collections::HashSet::new()));
        let results = parallel_map(&[10, 20], 2, |tens| {
            parallel_map(&[1, 2, 3, 4, 5, 6], 3, |ones| {
                locked(&threads).insert(thread::current().id());
                all_started.wait();
                tens + ones
            })
        });
        assert_eq!(results, [[11, 12, 13, 14, 15, 16], [21, 22, 23, 24, 25, 26]]);
        assert_eq!(locked(&threads).len(), 6);
    }
}
