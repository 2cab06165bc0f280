//! The first firings of each instruction, for a page to show.

use std::ops::ControlFlow::{self, Break, Continue};

use super::Job;
use super::values::Typed;
use super::watcher::{Firing, Watcher};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Cycle;

use crate::model::meaning::Meaning;

const MOST_ITERATIONS: usize = 256;
/// Over all instructions, which keeps the page of a large program small.
const MOST_SAMPLES: usize = 50_000;

pub struct Sample {
    pub cycle: Cycle,
    pub sources: Vec<Typed>,
    pub results: Vec<Typed>,
}

pub struct Samples {
    /// By instruction, then by iteration.
    pub firings: Vec<Vec<Sample>>,
    /// The loop goes on after them.
    pub is_cut: bool,
    iterations: usize,
    /// How many instructions have all their samples.
    full: usize,
    has_returned: bool,
}

impl Samples {
    /// With what kept the program from running that far.
    pub fn take(job: &Job) -> Result<(Self, Vec<Diagnostic>), Error> {
        let instructions = job.program.instructions.len();
        let mut samples = Self {
            firings: (0..instructions).map(|_| Vec::new()).collect(),
            is_cut: false,
            iterations: (MOST_SAMPLES / instructions.max(1)).clamp(1, MOST_ITERATIONS),
            full: 0,
            has_returned: false,
        };
        let faults = job.watch(&mut samples)?;
        Ok((samples, faults))
    }
}

impl Watcher for Samples {
    fn is_watching(&self) -> bool {
        true
    }

    fn fired(&mut self, firing: &Firing, _: &[u64]) -> ControlFlow<()> {
        let own = &mut self.firings[firing.actor.index];
        if own.len() < self.iterations {
            let (sources, results) = (firing.sources.to_vec(), firing.results.to_vec());
            own.push(Sample { cycle: firing.cycle, sources, results });
            self.full += usize::from(own.len() == self.iterations);
            if firing.step.meaning().is_some_and(Meaning::is_return)
                && firing.results[0].word.is_valid
            {
                // What fires for later iterations only drains the array.
                (self.iterations, self.has_returned) = (own.len(), true);
                self.firings.iter_mut().for_each(|own| own.truncate(self.iterations));
            }
        }
        self.is_cut = !self.has_returned && self.full == self.firings.len();
        if self.is_cut { Break(()) } else { Continue(()) }
    }
}
