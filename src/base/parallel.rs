//! Uses more cores, but only for work that is large enough to repay starting the threads.
//!
//! `size` counts operations or instructions. The results never depend on it.

use rayon::prelude::*;

const WORTH_THREADS: usize = 5_000;
/// A share of a list that is worth a task of its own.
pub const CHUNK: usize = 2_048;

pub fn join<A: Send, B: Send>(
    size: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if size < WORTH_THREADS { (first(), second()) } else { rayon::join(first, second) }
}

/// The results are in the order of the tasks.
pub fn map<T: Send, R: Send>(
    size: usize,
    tasks: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    if size < WORTH_THREADS {
        tasks.into_iter().map(work).collect()
    } else {
        Vec::from_iter(tasks).into_par_iter().map(work).collect()
    }
}
