//! Answers `query`, `why`, `facts` and `view` on one unit, however broken it is, and measures and
//! compares programs.

pub mod difference;
mod edits;
mod expectations;
mod interval;
mod journey;
pub mod metrics;
mod story;
pub mod view;
mod why;

use std::sync::Arc;

pub use story::Explainer;

use crate::backend::Repair;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::datalog::Answer;
use crate::datalog::language::{Body, RelationId};
use crate::engine::{Relations, Session, View};
use crate::model::array::Array;
use crate::model::bindings::Bindings;
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::pipeline::{self, Derived, Driver, Outcome, Unit};
use crate::prove::CheckInput;
use crate::read::bindings::unbound_names;
use crate::run::{Job, QUIET_CYCLES, Samples};

/// A unit with its rows derived, and as much of a program as they give.
pub struct DebugSession<'a> {
    pub kernel: &'a Kernel,
    pub array: &'a Array,
    pub session: Session<'a>,
    pub relations: Arc<Relations>,
    /// Neura's mapping, as instructions.
    pub mapped: Program,
    /// What routing makes of the final mapping. The stories tell of this one.
    pub routed: Program,
    /// The finished program, or the given one.
    pub program: Program,
    pub is_given: bool,
    /// As the kernel reads them.
    pub bindings: Bindings,
    pub repairs: Vec<Repair>,
    pub diagnostics: Vec<Diagnostic>,
    allowed: Vec<String>,
}

impl<'a> DebugSession<'a> {
    /// `driver` must be inspecting. Fails if the rules themselves do.
    pub fn open(driver: &Driver, unit: Unit<'a>) -> Result<Self, Error> {
        let (Unit { array, given, .. }, outcome) = (unit, driver.run(unit));
        let Outcome { kernel, program, mut diagnostics, repairs, derived, bindings, .. } = outcome;
        let (Some(program), Some(Derived { session, mapped, routed })) = (program, derived) else {
            return Err(Error(diagnostics));
        };
        if kernel.is_excerpt {
            let assumption = format!("the input is an excerpt: assuming a {}", array.describe());
            diagnostics.insert(0, Diagnostic::warning(assumption));
        }
        Ok(Self {
            kernel,
            array,
            session,
            relations: routed.relations,
            mapped,
            routed: routed.program,
            program,
            is_given: given.is_some(),
            bindings,
            repairs,
            diagnostics,
            allowed: driver.allowed.clone(),
        })
    }

    /// With arrays bound, the program's first firings. What keeps it from running is a warning.
    pub fn sample(&mut self) -> Option<Samples> {
        let Self { kernel, ref bindings, .. } = *self;
        if !bindings.has_data() || kernel.is_excerpt || kernel.is_absent() {
            return None;
        }
        let unbound = unbound_names(bindings, kernel).map_or(Ok(()), |error| Err(error.into()));
        let job = self.job();
        let (samples, faults) = match unbound.and_then(|()| Samples::take(&job)) {
            Ok((samples, faults)) => (Some(samples), faults),
            Err(Error(obstacles)) => (None, obstacles),
        };
        let note = if samples.is_some() {
            "this is on the bound data"
        } else {
            "so the page has no values"
        };
        self.diagnostics.extend(faults.into_iter().map(|fault| fault.into_warning().note(note)));
        samples
    }

    fn job(&self) -> Job<'_> {
        Job {
            kernel: self.kernel,
            source: None,
            array: self.array,
            bindings: &self.bindings,
            program: &self.program,
            max_cycles: QUIET_CYCLES,
            tolerance: None,
            machine_differs: pipeline::lifts_a_limit(&self.diagnostics, &self.allowed),
        }
    }

    /// Runs the program once, if `wanted` need the facts of a run. Returns why there are none.
    fn run_for(&mut self, wanted: &[RelationId]) -> Option<Diagnostic> {
        if self.session.context.run.is_some() || !self.session.rules.need_a_run(wanted) {
            return None;
        }
        match pipeline::count_run(&Job { kernel: self.session.context.kernel, ..self.job() }) {
            Ok(counts) => self.session.context.run = Some(counts),
            Err(Error(causes)) => {
                let cause = causes.into_iter().next()?.into_warning();
                return Some(cause.note("so `cycles` and `firings` have no rows"));
            }
        }
        None
    }

    fn explainer(&self) -> Explainer<'_> {
        Explainer::new(
            self.session.mapping(),
            &self.relations,
            &self.session.database.texts,
            &self.routed,
        )
    }

    pub fn query(&mut self, text: &str) -> Result<Answer, Diagnostic> {
        let body = Arc::clone(&self.session.rules.set).query(&Source::new("query", text))?;
        self.answer(&body)
    }

    pub fn answer(&mut self, body: &Body) -> Result<Answer, Diagnostic> {
        let wanted = Vec::from_iter(body.relations());
        let not_run = self.run_for(&wanted);
        self.view().prepare(&wanted);
        let mut answer = self.session.database.query(body)?;
        answer.warnings.extend(not_run);
        Ok(answer)
    }

    /// The name and the rows of each relation that a query can name.
    pub fn all_relations(&mut self) -> Result<Vec<(String, Answer)>, Diagnostic> {
        let rules = Arc::clone(&self.session.rules.set);
        let all: Vec<_> = rules.visible().map(|(relation, _)| relation).collect();
        self.run_for(&all);
        self.view().prepare(&all);
        self.session.database.require(&all)?;
        let whole = |relation: usize| {
            (rules.relations[relation].name.clone(), self.session.database.whole(relation))
        };
        Ok(all.into_iter().map(whole).collect())
    }

    /// Shows the rules the program.
    fn view(&mut self) -> View<'_, 'a> {
        self.session.look_at(pipeline::program_facts(&CheckInput::new(
            self.kernel,
            self.array,
            &self.program,
        )))
    }
}
