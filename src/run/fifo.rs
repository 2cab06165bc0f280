//! A declared place that is a queue. Its tiles never wait for it.

use std::collections::VecDeque;

use super::values::Typed;
use crate::base::grid::Cycle;

pub struct Fifo {
    values: VecDeque<Typed>,
    depth: usize,
    last_pushed: Option<Cycle>,
    last_popped: Option<Cycle>,
}

impl Fifo {
    pub fn new(depth: usize) -> Self {
        Self { values: VecDeque::new(), depth, last_pushed: None, last_popped: None }
    }

    /// The oldest value. `None` for a second reader of one cycle, which shares the first one's.
    pub fn pop(&mut self, now: Cycle) -> Option<Typed> {
        (self.last_popped.replace(now) != Some(now))
            .then(|| self.values.pop_front().unwrap_or(Typed::ABSENT))
    }

    /// A full queue loses the value. The writers of one cycle push one value between them.
    pub fn push(&mut self, value: Typed, now: Cycle) {
        if self.last_pushed.replace(now) != Some(now) && self.values.len() < self.depth {
            self.values.push_back(value);
        }
    }
}
