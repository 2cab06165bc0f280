//! Counts the solutions of each clause, over any number of databases and threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// By the clause's number. It grows, since a rule set may be amended.
#[derive(Default)]
pub struct Tally(Mutex<Vec<u64>>);

impl Tally {
    pub(super) fn add(&self, clause: usize, solutions: u64) {
        let mut counts = self.counts();
        if counts.len() <= clause {
            counts.resize(clause + 1, 0);
        }
        counts[clause] += solutions;
    }

    pub fn of(&self, clause: usize) -> u64 {
        self.counts().get(clause).copied().unwrap_or(0)
    }

    fn counts(&self) -> MutexGuard<'_, Vec<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
