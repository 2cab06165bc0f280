//! A link of an elastic machine.

use std::collections::VecDeque;

use super::values::Typed;
use crate::base::grid::Cycle;

/// Keeps memory level where no depth is declared, and a tile never stops sending.
const DEEPEST: i64 = 1 << 12;

/// A row of one-word stages: a word crosses them at once, but a gap moves back one stage a cycle.
pub struct Queue {
    /// Each with the cycle from which it can be read.
    words: VecDeque<(Typed, Cycle)>,
    /// When the sender learns of each place that a read has freed.
    gaps: VecDeque<Cycle>,
    unused: i64,
    gap_delay: Cycle,
    latency: Cycle,
    last_sent: Cycle,
}

impl Queue {
    pub fn new(depth: Option<i64>, latency: Cycle) -> Self {
        Self {
            words: VecDeque::new(),
            gaps: VecDeque::new(),
            // The words that are under way on a slow link need no room yet.
            unused: depth.unwrap_or(DEEPEST).max(1).saturating_add(latency - 1),
            gap_delay: depth.map_or(1, |depth| (depth - 1).max(1)),
            latency,
            last_sent: -1,
        }
    }

    #[inline]
    pub fn has_word(&self, now: Cycle) -> bool {
        self.words.front().is_some_and(|&(_, arrival)| arrival <= now)
    }

    #[inline]
    pub fn has_room(&self, now: Cycle) -> bool {
        self.unused > 0 || self.gaps.front().is_some_and(|&arrival| arrival <= now)
    }

    /// Whether a word or a gap has yet to arrive.
    pub fn is_moving(&self, now: Cycle) -> bool {
        self.words.back().is_some_and(|&(_, arrival)| arrival > now)
            || self.gaps.back().is_some_and(|&arrival| arrival > now)
    }

    /// It must have a word.
    #[inline]
    pub fn take(&mut self, now: Cycle) -> Typed {
        self.gaps.push_back(now.saturating_add(self.gap_delay));
        self.words.pop_front().map_or(Typed::ABSENT, |(word, _)| word)
    }

    /// Of the writers of one cycle, the last wins.
    #[inline]
    pub fn send(&mut self, word: Typed, now: Cycle) {
        if std::mem::replace(&mut self.last_sent, now) == now {
            self.words.pop_back();
        } else if self.gaps.pop_front_if(|arrival| *arrival <= now).is_none() {
            self.unused -= 1;
        }
        self.words.push_back((word, now.saturating_add(self.latency)));
    }
}
