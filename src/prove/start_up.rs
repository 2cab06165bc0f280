//! Gives each read its symbolic value in the prologue, while some instructions have yet to start.
//!
//! A write that has not started lets an older one through. So a read's value changes only when
//! another write on its path starts. The simulation is event-driven: it visits only those
//! iterations, however many lie between them, and remembers each read that it has resolved.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::trace::{Read, Symbolic, Tracer, WriteEvent};
use crate::base::grid::Cycle;

/// What one read gets at its own cycle.
#[derive(Clone, Copy)]
pub struct Observation {
    pub value: Symbolic,
    /// The cycles until another write on its path starts. `None` if all have.
    pub changes_in: Option<Cycle>,
    /// The write nearest to the read that would be on the path, had it started.
    pub idle: Option<WriteEvent>,
    /// How many reads the path has.
    length: usize,
}

impl Observation {
    fn lasting(value: Symbolic) -> Self {
        Self { value, changes_in: None, idle: None, length: 0 }
    }
}

pub struct StartUp<'a> {
    tracer: &'a Tracer<'a>,
    known: RefCell<FxHashMap<Read, Observation>>,
}

impl<'a> StartUp<'a> {
    pub fn new(tracer: &'a Tracer<'a>) -> Self {
        Self { tracer, known: RefCell::default() }
    }

    /// What a write that has started puts in its place.
    pub fn written(&self, event: WriteEvent) -> Observation {
        let produced = || Observation::lasting(self.tracer.written(event).value);
        self.tracer.upstream(event).map_or_else(produced, |read| self.gets(read))
    }

    /// The first iteration, from `read` on, in which it does not get that iteration's `value`.
    pub fn first_miss(&self, read: Read, value: Symbolic) -> Option<Observation> {
        let mut shift = 0;
        loop {
            let observed = self.gets(read.later(shift));
            if observed.value != value.later(shift) {
                return Some(observed);
            }
            shift += observed.changes_in?;
        }
    }

    pub fn gets(&self, mut read: Read) -> Observation {
        let mut known = self.known.borrow_mut();
        let (mut path, mut passed) = (Vec::new(), FxHashSet::default());
        let mut observed = loop {
            let steady = self.tracer.steady(read);
            if steady.settles_in <= 0 && steady.value != Symbolic::Circle {
                break Observation::lasting(steady.value);
            } else if !passed.insert((read.instruction, read.place)) {
                break Observation::lasting(Symbolic::Circle);
            } else if let Some(&observed) = known.get(&read) {
                break observed;
            }
            let mut step = Observation::lasting(Symbolic::Nothing(read));
            let started = self.tracer.reaching(read).find(|&event| {
                let wait = event.write.time - event.at;
                if wait > 0 {
                    step.changes_in = soonest(step.changes_in, Some(wait));
                    step.idle = step.idle.or(Some(event));
                }
                wait <= 0
            });
            path.push((read, step));
            let Some(event) = started else { break step };
            match self.tracer.upstream(event) {
                Some(upstream) => read = upstream,
                None => break Observation::lasting(self.tracer.written(event).value),
            }
        };
        for (read, step) in path.into_iter().rev() {
            observed.changes_in = soonest(observed.changes_in, step.changes_in);
            observed.idle = step.idle.or(observed.idle);
            observed.length += 1;
            // A path longer than the program has passed some move twice.
            if observed.length > self.tracer.program.instructions.len() {
                observed.value = Symbolic::Circle;
            }
            known.insert(read, observed);
        }
        observed
    }
}

pub fn soonest(first: Option<Cycle>, second: Option<Cycle>) -> Option<Cycle> {
    first.into_iter().chain(second).min()
}
