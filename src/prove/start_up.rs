//! What a read gets while some instructions have yet to fire for the first time.
//!
//! A write that has not started lets an older one through. So what a read gets changes only when
//! another write on its way starts, and only those iterations are visited, however many lie
//! between them.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::trace::{Origin, Passage, Read, Tracer};
use crate::base::grid::Cycle;

/// What one read gets at its own cycle.
#[derive(Clone, Copy)]
pub struct Moment {
    pub origin: Origin,
    /// After how many cycles it may get something other than the same result's next iteration.
    pub changes_in: Option<Cycle>,
    /// The write nearest to the read that would be on the way, had it started.
    pub idle: Option<Passage>,
    /// How many reads the way has.
    length: usize,
}

impl Moment {
    fn lasting(origin: Origin) -> Self {
        Self { origin, changes_in: None, idle: None, length: 0 }
    }
}

pub struct StartUp<'a> {
    tracer: &'a Tracer<'a>,
    known: RefCell<FxHashMap<Read, Moment>>,
}

impl<'a> StartUp<'a> {
    pub fn new(tracer: &'a Tracer<'a>) -> Self {
        Self { tracer, known: RefCell::default() }
    }

    /// What a write that has started puts in its place.
    pub fn written(&self, passage: Passage) -> Moment {
        let produced = || Moment::lasting(self.tracer.written(passage).origin);
        self.tracer.upstream(passage).map_or_else(produced, |read| self.gets(read))
    }

    /// The first iteration, from `read` on, in which it does not get the next one of `origin`.
    pub fn first_miss(&self, read: Read, origin: Origin) -> Option<Moment> {
        let mut shift = 0;
        loop {
            let moment = self.gets(read.later(shift));
            if moment.origin != origin.later(shift) {
                return Some(moment);
            }
            shift += moment.changes_in?;
        }
    }

    pub fn gets(&self, mut read: Read) -> Moment {
        let mut known = self.known.borrow_mut();
        let (mut way, mut passed) = (Vec::new(), FxHashSet::default());
        let mut moment = loop {
            let steady = self.tracer.steady(read);
            if steady.settles_in <= 0 && steady.origin != Origin::Circle {
                break Moment::lasting(steady.origin);
            } else if !passed.insert((read.instruction, read.place)) {
                break Moment::lasting(Origin::Circle);
            } else if let Some(&moment) = known.get(&read) {
                break moment;
            }
            let mut step = Moment::lasting(Origin::Nothing(read));
            let started = self.tracer.reaching(read).find(|&passage| {
                let wait = passage.write.time - passage.at;
                if wait > 0 {
                    step.changes_in = soonest(step.changes_in, Some(wait));
                    step.idle = step.idle.or(Some(passage));
                }
                wait <= 0
            });
            way.push((read, step));
            let Some(passage) = started else { break step };
            match self.tracer.upstream(passage) {
                Some(upstream) => read = upstream,
                None => break Moment::lasting(self.tracer.written(passage).origin),
            }
        };
        for (read, step) in way.into_iter().rev() {
            moment.changes_in = soonest(moment.changes_in, step.changes_in);
            moment.idle = step.idle.or(moment.idle);
            moment.length += 1;
            // A way longer than the program has passed some move twice.
            if moment.length > self.tracer.program.instructions.len() {
                moment.origin = Origin::Circle;
            }
            known.insert(read, moment);
        }
        moment
    }
}

pub fn soonest(first: Option<Cycle>, second: Option<Cycle>) -> Option<Cycle> {
    first.into_iter().chain(second).min()
}
