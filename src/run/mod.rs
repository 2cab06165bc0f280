//! Runs a source, its kernel and its program on the same data, and tells where they part.
//!
//! What an operation or an opcode computes is `model`'s to say. This stage knows when things fire
//! and where words go. It knows no rule, and no route.

mod divergence;
mod elastic;
mod engine;
mod expectation;
mod fifo;
mod findings;
mod front_end;
mod hazards;
mod literals;
mod loader;
mod lock_step;
mod memory;
mod queue;
mod reference;
mod report;
mod samples;
mod slot;
mod source;
mod step;
mod values;
mod watcher;

use std::ops::ControlFlow::Break;

use crate::analysis::dataflow::Dataflow;
use crate::analysis::layout::Layout;
use crate::analysis::width::other_float;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Cycle;
use crate::model::array::Array;
use crate::model::bindings::Bindings;
use crate::model::kernel::Kernel;
use crate::model::llvm::Function;
use crate::model::program::Program;
use crate::model::run_counts::RunCounts;
use divergence::Comparison;
use engine::{Ending, Engine};
use findings::{Differences, Results};
use hazards::Hazards;
use memory::Ram;
use step::{Action, Loaded};
use values::{Contents, Typed};

pub use samples::{Sample, Samples};
pub use watcher::{Firing, Unwatched, Watcher};

/// How long a run may take that nobody asked for by name.
pub const QUIET_CYCLES: Cycle = 1_000_000;
/// A sum of some thousand terms in binary32 is about this far from the same sum in binary64.
const NARROWED_TOLERANCE: f64 = 1e-4;

pub struct Job<'a> {
    /// With its signatures read.
    pub kernel: &'a Kernel,
    pub source: Option<&'a Function>,
    pub array: &'a Array,
    /// Fitted to the kernel, with a value for each of its names.
    pub bindings: &'a Bindings,
    pub program: &'a Program,
    pub max_cycles: Cycle,
    /// For floats, relative to the larger of two.
    pub tolerance: Option<f64>,
    /// The user has lifted a limit that the program breaks, so theirs is not quite this machine.
    pub machine_differs: bool,
}

/// How the program's run ended.
pub struct Outcome<'a> {
    pub has_returned: bool,
    /// `None` for a kernel without a value, too.
    pub returned: Option<Typed>,
    pub contents: Contents<'a>,
    /// Up to and including that of the return.
    pub cycles: Cycle,
    /// `None` unless it has returned.
    pub counts: Option<RunCounts>,
    pub verdict: Verdict,
}

pub enum Verdict {
    /// The program does what the kernel and the source do, as far as those are given.
    Right,
    /// Errors, causes first.
    Wrong(Vec<Diagnostic>),
    /// The data says nothing of the program, for this reason.
    Undecided(Diagnostic),
}

impl Verdict {
    /// This verdict, with further `errors` in the results.
    pub fn and(self, errors: Vec<Diagnostic>) -> Self {
        match self {
            verdict if errors.is_empty() => verdict,
            Self::Wrong(causes) => Self::Wrong([causes, errors].concat()),
            Self::Right | Self::Undecided(_) => Self::Wrong(errors),
        }
    }

    pub fn findings(&self) -> &[Diagnostic] {
        match self {
            Self::Right => &[],
            Self::Wrong(errors) => errors,
            Self::Undecided(reason) => std::slice::from_ref(reason),
        }
    }
}

impl<'a> Job<'a> {
    /// Runs the program for `watcher`, and judges it. Fails if the kernel cannot run at all.
    pub fn run(&self, watcher: &mut impl Watcher) -> Result<Outcome<'a>, Error> {
        let graph = Dataflow::of(self.kernel);
        let loaded = self.load(&graph)?;
        let (engine, ending) = self.run_program(&loaded, watcher);
        let returned = engine.first_return.and_then(|first| {
            let (value, op) = (first.value?, loaded.steps[first.actor.index].op);
            let own = op.and_then(|op| self.kernel.signature(op.id)).filter(|_| self.is_narrow());
            Some(own.map_or(value, |own| value.widened(own.results[0])))
        });
        let results = Results { of: "program", returned, contents: &engine.ram.contents };
        let verdict = self.judge(&graph, &engine, &ending, results, watcher);
        let has_returned = matches!(ending, Ending::Returned);
        let counts = has_returned.then(|| engine.counts());
        let cycles = counts.as_ref().map_or(engine.cycle, |counts| counts.cycles);
        Ok(Outcome {
            has_returned,
            returned,
            contents: engine.ram.contents.of(self.bindings),
            cycles,
            counts,
            verdict,
        })
    }

    /// Runs only the program. Fails if it does not return.
    pub fn counts(&self) -> Result<RunCounts, Error> {
        let graph = Dataflow::of(self.kernel);
        let loaded = self.load(&graph)?;
        match self.run_program(&loaded, &mut Unwatched) {
            (engine, Ending::Returned) => Ok(engine.counts()),
            (engine, ending) => Err(Error(findings::of_ending(self, &engine, &ending))),
        }
    }

    fn judge(
        &self,
        graph: &Dataflow,
        engine: &Engine,
        ending: &Ending,
        results: Results,
        watcher: &mut impl Watcher,
    ) -> Verdict {
        let faults = findings::of_ending(self, engine, ending);
        if self.kernel.is_absent() {
            return match &*faults {
                [] => Verdict::Right,
                [fault] if self.excuses(ending) => Verdict::Undecided(fault.clone()),
                _ => Verdict::Wrong(faults),
            };
        }
        // An elastic machine may take fewer cycles for an iteration than II.
        let by_program = engine.first_return.map(|first| first.actor.iteration + 1);
        let by_program = by_program.or(engine.loaded.trip_count).unwrap_or(0);
        let most_iterations = by_program.max((self.max_cycles / self.kernel.ii) as u64 + 1);
        // Counters are run by their own meaning, and not by the rules' expansion.
        let original = Job { kernel: self.kernel.unexpanded(), ..*self };
        let its_graph = self.kernel.expanded_from.as_deref().map(Dataflow::of);
        let reference =
            match original.reference(its_graph.as_ref().unwrap_or(graph), most_iterations, watcher)
            {
                Ok(reference) => reference,
                // Whatever the program did, it had nothing to follow.
                Err(verdict) => return verdict,
            };
        let differences = match ending {
            Ending::Returned => {
                let contents = &reference.ram.contents;
                let wanted = Results { of: "kernel", returned: reference.returned, contents };
                findings::differences(results, wanted, self.tolerance())
            }
            _ => Differences::default(),
        };
        if faults.is_empty() && differences.notes.is_empty() {
            return Verdict::Right;
        }

        let mut comparison = Comparison::new(self, graph, engine.loaded, reference.iterations);
        let (again, _) = self.run_program(engine.loaded, &mut comparison);
        let cause = comparison.cause(differences.first_word, &again.ram, &again.fired);
        let is_excused = self.excuses(ending) && !engine.has_passed(reference.iterations);
        if let (None, true, [fault]) = (&cause, is_excused, &*faults) {
            return Verdict::Undecided(fault.clone());
        }
        let differs =
            || self.kernel.error_at(self.kernel.span, "the program's result is not the kernel's");
        let cause = cause.or_else(|| (!differences.notes.is_empty()).then(differs));
        let cause = cause.map(|cause| differences.notes.into_iter().fold(cause, Diagnostic::note));
        Verdict::Wrong(cause.into_iter().chain(faults).collect())
    }

    /// Whether a right program can end so.
    fn excuses(&self, ending: &Ending) -> bool {
        match ending {
            Ending::OutOfCycles => true,
            Ending::Crashed(..) | Ending::Deadlocked(_) => self.machine_differs,
            Ending::Returned | Ending::Interrupted => false,
        }
    }

    /// Runs only the program, for as long as `watcher` wants. Returns what went wrong until then.
    fn watch(&self, watcher: &mut impl Watcher) -> Result<Vec<Diagnostic>, Error> {
        let graph = Dataflow::of(self.kernel);
        let loaded = self.load(&graph)?;
        let (engine, ending) = self.run_program(&loaded, watcher);
        Ok(findings::of_ending(self, &engine, &ending))
    }

    fn load<'g>(&'g self, graph: &'g Dataflow) -> Result<Loaded<'g>, Error> {
        Error::unless_clean(reference::obstacles(self.kernel, graph, self.bindings))?;
        let loaded = loader::load(self.kernel, graph, self.bindings, self.program);
        match loaded.steps.iter().find(|step| matches!(step.action, Action::Unknown)) {
            Some(step) => Err(findings::unknown_opcode(self.kernel, step).into()),
            None => Ok(loaded),
        }
    }

    fn is_narrow(&self) -> bool {
        self.program.machine.is_target
    }

    fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or_else(|| {
            let has_other_floats =
                || Dataflow::of(self.kernel).nodes.iter().any(|node| other_float(node).is_some());
            if self.is_narrow() && has_other_floats() { NARROWED_TOLERANCE } else { 0.0 }
        })
    }

    fn run_program<'l>(
        &'l self,
        loaded: &'l Loaded<'l>,
        watcher: &mut impl Watcher,
    ) -> (Engine<'l>, Ending) {
        let layout = Layout::of(self.kernel, self.bindings, self.program);
        // Without a kernel, only a trial run tells whether two tiles need one copy of a word.
        let splits_a_word = || {
            let (trial, _) = self.run_on(loaded, Some(&layout), &mut Unwatched);
            trial.ram.hazard().is_some_and(|hazard| hazard.kind == hazards::Kind::SeparateCopies)
        };
        let is_shared = layout.needs_shared_memory
            || self.kernel.is_absent() && self.local_memory().is_some() && splits_a_word();
        self.run_on(loaded, (!is_shared).then_some(&layout), watcher)
    }

    /// With a `layout`, each tile has a memory of its own, if the machine has such.
    fn run_on<'l>(
        &'l self,
        loaded: &'l Loaded<'l>,
        layout: Option<&Layout>,
        watcher: &mut impl Watcher,
    ) -> (Engine<'l>, Ending) {
        let machine = &*self.program.machine;
        let mut ram = Ram::new(self.bindings, self.is_narrow(), watcher.is_watching());
        if let Some((layout, size)) = layout.zip(self.local_memory()) {
            let loads = |tile, array: usize| {
                self.kernel.is_absent() || layout.arrays[array].loads.contains(&tile)
            };
            let tiles =
                loaded.steps.iter().map(|step| step.is_access().then_some(step.instruction.tile));
            ram.split(size, loads, tiles);
        }
        let is_split = ram.private_size().is_some();
        ram.hazards = Some(Hazards::new(self.kernel, self.program, &loaded.steps, is_split));
        let mut engine = Engine::new(loaded, machine, ram);
        let Break(ending) = match machine.is_elastic {
            true => elastic::run(&mut engine, self.program.ii, self.max_cycles, watcher),
            false => lock_step::run(&mut engine, self.program.ii, self.max_cycles, watcher),
        };
        // A program from elsewhere may have no return, and be done when every tile waits.
        let is_done = self.kernel.is_absent()
            && !engine.has_return()
            && matches!(ending, Ending::Deadlocked(_));
        (engine, if is_done { Ending::Returned } else { ending })
    }

    /// The words of each tile's own memory.
    fn local_memory(&self) -> Option<i64> {
        let by_default = self.program.machine.local_memory?;
        let stated = self.array.hardware.local_memory.unwrap_or(by_default);
        Some(if self.machine_differs { stated.max(self.bindings.end()) } else { stated })
    }
}
