//! Runs a kernel and its program on the same data, and tells where they part.
//!
//! What an operation or an opcode computes is `model`'s to say. This stage knows when things fire
//! and where words go. It knows no rule, and no route.

mod divergence;
mod elastic;
mod engine;
mod findings;
mod literals;
mod loader;
mod lock_step;
mod memory;
mod queue;
mod reference;
mod report;
mod samples;
mod slot;
mod step;
mod values;
mod watcher;

use std::ops::ControlFlow::Break;

use crate::analysis::dataflow::Dataflow;
use crate::analysis::layout::Layout;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Cycle;
use crate::model::bindings::Bindings;
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use divergence::Comparison;
use engine::{Ending, Engine};
use memory::Ram;
use reference::KernelRun;
use step::Loaded;
use values::{Contents, Typed};
use watcher::STRETCH;

pub use findings::unexpected;
pub use samples::{Sample, Samples};
pub use watcher::{Firing, Watcher};

pub struct Job<'a> {
    /// With its signatures read.
    pub kernel: &'a Kernel,
    /// Fitted to the kernel, with a value for each of its names.
    pub bindings: &'a Bindings,
    pub program: &'a Program,
    pub max_cycles: Cycle,
}

/// How the program's run ended.
pub struct Outcome<'a> {
    pub has_returned: bool,
    /// `None` for a kernel without a value, too.
    pub returned: Option<Typed>,
    pub contents: Contents<'a>,
    pub cycles: Cycle,
    /// Errors, causes first. There are none if the program did what the kernel does.
    pub findings: Vec<Diagnostic>,
}

impl<'a> Job<'a> {
    /// Runs the program for `watcher`, then the kernel. Fails if the kernel cannot run at all.
    pub fn run(&self, watcher: &mut impl Watcher) -> Result<Outcome<'a>, Error> {
        let graph = Dataflow::of(self.kernel);
        Error::unless_clean(reference::obstacles(self.kernel, &graph, self.bindings))?;
        let loaded = loader::load(self.kernel, &graph, self.bindings, self.program);
        let (engine, ending) = self.run_program(&loaded, watcher);
        let mut findings = findings::of_ending(self, &engine, &ending);
        // An elastic machine may take fewer cycles for an iteration than II.
        let by_program = engine.first_return.map(|first| first.actor.iteration + 1);
        let by_program = by_program.or(literals::trip_count(self.kernel)).unwrap_or(0);
        let most_iterations = by_program.max((self.max_cycles / self.kernel.ii) as u64 + 1);
        let mut outcome = Outcome {
            has_returned: matches!(ending, Ending::Returned),
            returned: engine.first_return.and_then(|first| first.value),
            contents: Contents::with_words(
                self.bindings,
                self.program.machine.is_target,
                engine.ram.contents.words,
            ),
            cycles: engine.cycle,
            findings: Vec::new(),
        };

        let mut reference = KernelRun::new(self.kernel, &graph, self.bindings, false);
        while !reference.has_ended && reference.iterations < most_iterations {
            if let Err(fault) = reference.step() {
                // Whatever the program did after that, it had nothing to follow.
                return Ok(Outcome { findings: vec![fault], ..outcome });
            }
            if reference.iterations.is_multiple_of(STRETCH as u64) {
                watcher
                    .progressed(outcome.cycles.max(reference.iterations as Cycle * self.kernel.ii));
            }
        }
        let (mut notes, mut differing) = (Vec::new(), None);
        match (&ending, reference.has_ended) {
            (Ending::Returned, true) => {
                (notes, differing) = findings::differences(
                    self,
                    &outcome,
                    reference.returned,
                    &reference.ram.contents,
                );
            }
            (Ending::Returned, false) => findings.push(findings::out_of_cycles(self, "kernel")),
            (Ending::OutOfCycles, false) => return Ok(Outcome { findings, ..outcome }),
            _ => {}
        }
        if !findings.is_empty() || !notes.is_empty() {
            let mut comparison = Comparison::new(self, &graph, &loaded, reference.iterations);
            let (engine, _) = self.run_program(&loaded, &mut comparison);
            let cause = comparison.cause(differing, &engine.ram, &engine.fired);
            let differs = || {
                self.kernel.error_at(self.kernel.span, "the program's result is not the kernel's")
            };
            let cause = cause.or_else(|| (!notes.is_empty()).then(differs));
            outcome
                .findings
                .extend(cause.map(|cause| notes.into_iter().fold(cause, Diagnostic::note)));
        }
        outcome.findings.extend(findings);
        Ok(outcome)
    }

    /// Runs only the program, for as long as `watcher` wants. Returns what went wrong until then.
    fn watch(&self, watcher: &mut impl Watcher) -> Result<Vec<Diagnostic>, Error> {
        let graph = Dataflow::of(self.kernel);
        Error::unless_clean(reference::obstacles(self.kernel, &graph, self.bindings))?;
        let loaded = loader::load(self.kernel, &graph, self.bindings, self.program);
        let (engine, ending) = self.run_program(&loaded, watcher);
        Ok(findings::of_ending(self, &engine, &ending))
    }

    fn run_program<'l>(
        &'l self,
        loaded: &'l Loaded<'l>,
        watcher: &mut impl Watcher,
    ) -> (Engine<'l>, Ending) {
        let machine = &*self.program.machine;
        let mut ram = Ram::new(self.bindings, machine.is_target, watcher.is_watching());
        if let Some(size) = machine.local_memory {
            let layout = Layout::of(self.kernel, self.bindings, self.program);
            if !layout.needs_shared_memory {
                let tiles = loaded
                    .steps
                    .iter()
                    .map(|step| step.is_access().then_some(step.instruction.tile));
                ram.split(size, &layout, tiles);
            }
        }
        let mut engine = Engine::new(loaded, machine, ram, literals::trip_count(self.kernel));
        let Break(ending) = match machine.is_elastic {
            true => elastic::run(&mut engine, self.max_cycles, watcher),
            false => lock_step::run(&mut engine, self.program.ii, self.max_cycles, watcher),
        };
        (engine, ending)
    }
}
