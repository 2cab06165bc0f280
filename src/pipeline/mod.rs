//! Takes one unit through the stages, for every command and for the library.
//!
//! ```text
//! bind ─▶ route ─▶ back end ─▶ verify ─▶ limits ─▶ run on data
//!            a given program ─▲
//! ```

mod attribution;
mod data;
mod judge;

use std::sync::Arc;

pub use data::{count_run, lifts_a_limit, source_function};
pub use judge::program_facts;

use crate::analysis::layout::Layout;
use crate::analysis::origins;
use crate::analysis::reaching_defs::ReachingDefs;
use crate::backend::{self, Compiled, Repair};
use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error, Severity};
use crate::datalog::Depth;
use crate::engine::{Context, Rules, Session};
use crate::model::array::Array;
use crate::model::bindings::{Bindings, Expected};
use crate::model::kernel::{Kernel, OpId};
use crate::model::program::Program;
use crate::model::run_counts::RunCounts;
use crate::read::mlir::typing::{self, SourceFile};
use crate::read::{self, bindings};
use crate::route::{self, Routed};
use crate::write::derived::Files;
use crate::write::memory;

/// What a run's flags ask for.
#[derive(Clone)]
pub struct Driver {
    pub rules: Rules,
    /// The limits whose errors are to be warnings.
    pub allowed: Vec<String>,
    pub skips_check: bool,
    pub skips_repairs: bool,
    pub denies_warnings: bool,
    /// Goes on past errors, and keeps what `query`, `why` and `view` need.
    pub is_inspecting: bool,
    /// Records the derivation of each edit.
    pub explains: Option<Depth>,
    /// Runs the program on the bound arrays, if there are any.
    pub runs_data: bool,
    pub tolerance: Option<f64>,
}

impl Default for Driver {
    fn default() -> Self {
        Self::new(Rules::built_in(bounds::DEFAULT_MAX_ROWS))
    }
}

/// One unit, with the files that go with it. Its types have been inferred.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub kernel: &'a Kernel,
    pub array: &'a Array,
    pub bindings: &'a Bindings,
    pub source: Option<&'a SourceFile>,
    /// A program from elsewhere, to judge in place of the generated one.
    pub given: Option<&'a Program>,
    /// What the run on its data should give.
    pub expected: Option<&'a Expected>,
}

pub struct Outcome<'a> {
    /// The unit's kernel, with its fused operations and its counters in parts if its program has them so.
    pub kernel: &'a Kernel,
    /// As the kernel reads them.
    pub bindings: Bindings,
    /// `None` if an error left nothing to check.
    pub program: Option<Program>,
    pub diagnostics: Vec<Diagnostic>,
    pub repairs: Vec<Repair>,
    /// Those that rules derive from a program that has passed the check.
    pub files: Files,
    /// How many operations were rewritten, and so tested on values in place of a proof.
    pub tested: usize,
    /// Whether the run on the bound data was right, if that decided anything.
    pub is_right_on_data: Option<bool>,
    /// Of that run, if it has returned.
    pub counts: Option<RunCounts>,
    /// The program's, if the verifier has made them.
    pub reaching_defs: Option<ReachingDefs>,
    /// `None` if the stages stopped early, as when a rule fails.
    pub derived: Option<Derived<'a>>,
}

/// What the rules know of a unit in the end.
pub struct Derived<'a> {
    pub session: Session<'a>,
    /// Neura's mapping, as instructions.
    pub mapped: Program,
    /// The final mapping, which is the session's.
    pub routed: Routed,
}

impl Outcome<'_> {
    /// Whether a test bench must share the memory that each tile would otherwise have to itself.
    pub fn needs_shared_memory(&self) -> bool {
        self.program.as_ref().is_some_and(|program| {
            program.machine.local_memory.is_some()
                && Layout::of(self.kernel, &self.bindings, program).needs_shared_memory
        })
    }

    /// Whether the user has bound an array, or the program has the address of one of the kernel's own.
    pub fn has_arrays(&self) -> bool {
        let has_target = self.program.as_ref().is_some_and(|program| program.machine.is_target);
        self.bindings.has_data() || has_target && !self.bindings.arrays.is_empty()
    }

    /// The files beside the program's own: those that rules derive, and the memory file.
    pub fn further_files(&self) -> Files {
        let mut files = self.files.clone();
        if let Some(program) = &self.program
            && (program.machine.is_target
                || self.has_arrays()
                || self.needs_shared_memory()
                || !files.is_empty())
        {
            let text = memory::render(&Layout::of(self.kernel, &self.bindings, program), &files);
            files.insert(memory::FILE_NAME.into(), text);
        }
        files
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

impl Driver {
    pub fn new(rules: Rules) -> Self {
        let (allowed, skips_check, skips_repairs, is_inspecting) = Default::default();
        let (denies_warnings, explains, runs_data, tolerance) = Default::default();
        Self {
            rules,
            allowed,
            skips_check,
            skips_repairs,
            denies_warnings,
            is_inspecting,
            explains,
            runs_data,
            tolerance,
        }
    }

    /// The same, for questions: it goes on past errors, and has the analyses.
    pub fn inspecting(&self) -> Result<Self, Error> {
        let mut driver = Self { is_inspecting: true, runs_data: false, ..self.clone() };
        if !self.is_inspecting {
            driver.rules = driver.rules.with_analysis()?;
        }
        Ok(driver)
    }

    /// Turns each denied warning into an error. Allowing a limit accepts its warnings.
    pub fn deny(&self, findings: &mut [Diagnostic]) {
        for finding in findings.iter_mut().filter(|_| self.denies_warnings) {
            if finding.severity == Severity::Warning && !finding.is_under(&self.allowed) {
                finding.severity = Severity::Error;
                finding.details.notes.push("`--deny-warnings` makes this warning an error".into());
            }
        }
    }

    /// For work that goes on whatever is wrong, unless warnings are denied.
    pub fn tolerate(&self, findings: &[Diagnostic]) -> Result<(), Error> {
        if self.denies_warnings {
            let mut judged = findings.to_vec();
            self.deny(&mut judged);
            Error::unless_clean(judged)?;
        }
        Ok(())
    }

    pub fn has_target(&self) -> bool {
        self.rules.machine.is_target
    }

    pub fn run<'a>(&self, unit: Unit<'a>) -> Outcome<'a> {
        let mut outcome = self.bind(unit);
        if let Err(Error(errors)) = self.compile(unit, &mut outcome) {
            outcome.diagnostics.extend(errors);
        }
        if self.runs_data && !self.skips_check && !outcome.has_failed() {
            self.check_on_data(unit, &mut outcome);
        }
        attribution::cite_users_rules(self, unit, &mut outcome);
        outcome
    }

    /// Fits the bindings to the kernel, and finds what is wrong with the inputs themselves.
    fn bind<'a>(&self, Unit { kernel, array, source, bindings, .. }: Unit<'a>) -> Outcome<'a> {
        let mut diagnostics = read::input_faults(kernel, array);
        // Without a target, the program does not depend on a source that was only found.
        if self.has_target() || source.is_some_and(|source| source.is_named) {
            diagnostics.extend(kernel.types.errors.iter().cloned());
        }
        let (bindings, misfits) = bindings::fit(bindings, kernel);
        diagnostics.extend(misfits);
        if !self.has_target() {
            diagnostics.extend(typing::unwritten_strides(kernel));
        }
        let (program, repairs, tested, is_right_on_data, reaching_defs, derived) =
            Default::default();
        Outcome {
            kernel,
            bindings,
            diagnostics,
            program,
            repairs,
            files: Files::new(),
            tested,
            is_right_on_data,
            counts: None,
            reaching_defs,
            derived,
        }
    }

    /// The stages that need the rules.
    fn compile<'a>(&self, unit: Unit<'a>, outcome: &mut Outcome<'a>) -> Result<(), Error> {
        let must_stop = |outcome: &Outcome| outcome.has_failed() && !self.is_inspecting;
        if must_stop(outcome) {
            return Ok(());
        }
        let mut session = self.open_session(unit, outcome.bindings.clone());

        let (mapped, faults) = route::route(&mut session, None)?;
        if unit.given.is_none() {
            outcome.diagnostics.extend(faults);
        }
        if must_stop(outcome) {
            return Ok(());
        }

        let is_whole = !unit.kernel.is_excerpt && !outcome.has_failed();
        let compiled = match unit.given {
            Some(given) => adopt(&mut session, &mapped, given),
            None if is_whole && !self.skips_repairs => self.back_end(&mut session, &mapped),
            None => Ok(Compiled::untouched(&mapped)),
        };
        let Compiled { routed, program, repairs, warnings } = match compiled {
            Ok(compiled) => compiled,
            Err(Error(errors)) if self.is_inspecting => {
                outcome.diagnostics.extend(errors);
                session = self.open_session(unit, outcome.bindings.clone());
                Compiled::untouched(&route::route(&mut session, None)?.0)
            }
            Err(error) => return Err(error),
        };
        outcome.diagnostics.extend(warnings);
        (outcome.kernel, outcome.repairs) = (session.context.kernel, repairs);

        let judged = self.judge(unit, &mut session, &program, outcome);
        outcome.program = Some(program);
        outcome.derived =
            judged.is_ok().then_some(Derived { session, mapped: mapped.program, routed });
        judged
    }

    fn open_session<'a>(&self, unit: Unit<'a>, bindings: Bindings) -> Session<'a> {
        let machine = Arc::clone(&self.rules.machine);
        let mut context = Context::new(unit.kernel, unit.array, machine, bindings);
        context.is_repairing = !self.skips_repairs && unit.given.is_none();
        context.skips_repairs = self.skips_repairs;
        context.allowed.clone_from(&self.allowed);
        Session::new(context, &self.rules, self.is_inspecting)
    }

    fn back_end(&self, session: &mut Session, mapped: &Routed) -> Result<Compiled, Error> {
        session.explains = self.explains;
        let compiled = backend::compile(session, mapped);
        session.explains = None;
        compiled
    }
}

/// Readies a program from elsewhere for the checks, in place of the back end's.
fn adopt(session: &mut Session, mapped: &Routed, given: &Program) -> Result<Compiled, Error> {
    let kernel = session.context.kernel;
    let mut program = given.for_machine(Arc::clone(&session.context.machine));
    if kernel.is_absent() && program.machine.runs_as_listed {
        program.retime();
    }
    // Its ids tell whether it has the kernel's operations, or their parts.
    let has_parts = |whole: &Kernel, parted: &Kernel| {
        let is_part = |id| whole.operation(id).is_none() && parted.operation(id).is_some();
        program.instructions.iter().any(|instruction| is_part(OpId(instruction.id)))
    };
    if let Some(unfused) = kernel.unfused().filter(|unfused| has_parts(kernel, unfused)) {
        session.replace_kernel(unfused);
    }
    let expanded = backend::expansion(session, &mapped.program)?.map(|(expanded, _)| expanded);
    if let Some(expanded) = expanded.filter(|it| has_parts(session.context.kernel, it)) {
        session.replace_kernel(expanded);
    }
    origins::guess(session.context.kernel, &mut program);
    Ok(Compiled { program, ..Compiled::untouched(mapped) })
}
