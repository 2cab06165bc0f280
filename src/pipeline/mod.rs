//! Takes one unit through the stages, for every command and for the library.
//!
//! ```text
//! bind ─▶ route ─▶ assemble ─▶ lower ─▶ prove ─▶ limits
//!                        a given program ─▲
//! ```

mod attribution;

use std::sync::Arc;

use crate::analysis::dataflow::Dataflow;
use crate::analysis::layout::Layout;
use crate::analysis::origins;
use crate::analysis::reaching_defs::ReachingDefs;
use crate::analysis::validity::Validity;
use crate::backend::{self, Repair};
use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::datalog::Depth;
use crate::engine::{self, Context, Derived, ProgramFacts, Relations, Role, Rules, Scope, Session};
use crate::model::array::Array;
use crate::model::bindings::Bindings;
use crate::model::kernel::{Kernel, OpId};
use crate::model::llvm::Function;
use crate::model::program::{OperandKind, Program};
use crate::prove::{self, CheckInput};
use crate::read::mlir::llvm_function;
use crate::read::mlir::typing::{self, SourceFile};
use crate::read::{self, bindings};
use crate::route;
use crate::run::{Job, QUIET_CYCLES, Unwatched, Verdict};

/// What a run's flags ask for.
#[derive(Clone, Default)]
pub struct Driver {
    /// Without a target or a rule file, no rule is loaded unless a route has a fault.
    pub rules: Option<Rules>,
    /// The limits whose errors are to be warnings.
    pub allowed: Vec<String>,
    pub skips_check: bool,
    pub skips_repairs: bool,
    /// Goes on past errors, and keeps what `query`, `why` and `view` need.
    pub is_inspecting: bool,
    /// Records the derivation of each edit.
    pub explains: Option<Depth>,
    /// Runs the program on the bound arrays, if there are any.
    pub runs_data: bool,
    pub tolerance: Option<f64>,
    /// For the rules that are loaded only when a fault needs them.
    pub max_rows: Option<usize>,
}

/// One unit, with the files that go with it.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub kernel: &'a Kernel,
    pub array: &'a Array,
    pub bindings: &'a Bindings,
    pub source: Option<&'a SourceFile>,
    /// A program from elsewhere, to judge in place of the generated one.
    pub given: Option<&'a Program>,
}

pub struct Outcome<'a> {
    /// The unit's kernel, in parts if its program has fused operations taken apart.
    pub kernel: &'a Kernel,
    /// `None` if an error left nothing to check.
    pub program: Option<Program>,
    pub diagnostics: Vec<Diagnostic>,
    pub repairs: Vec<Repair>,
    /// How many operations were rewritten, and so tested on values in place of a proof.
    pub tested: usize,
    /// Whether the run on the bound data was right, if that decided anything.
    pub is_right_on_data: Option<bool>,
    /// The program's, if the proof has made it.
    pub reaching_defs: Option<ReachingDefs>,
    /// As the kernel reads them.
    pub bindings: Bindings,
    /// `None` if no rule had to be evaluated, or if one failed.
    pub session: Option<Session<'a>>,
    /// When inspecting: routing's rows, and the program that they give before any edit.
    pub routed: Option<(Relations, Program)>,
}

impl Outcome<'_> {
    /// Whether a test bench must share the memory that each tile would otherwise have to itself.
    pub fn needs_shared_memory(&self) -> bool {
        self.program.as_ref().is_some_and(|program| {
            program.machine.local_memory.is_some()
                && Layout::of(self.kernel, &self.bindings, program).needs_shared_memory
        })
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

impl Driver {
    pub fn run<'a>(&self, unit: Unit<'a>) -> Outcome<'a> {
        let (program, diagnostics, repairs, tested, reaching_defs, bindings, session, routed) =
            Default::default();
        let outcome = Outcome {
            kernel: unit.kernel,
            program,
            diagnostics,
            repairs,
            tested,
            is_right_on_data: None,
            reaching_defs,
            bindings,
            session,
            routed,
        };
        let mut run = Run { driver: self, unit, outcome };
        if let Err(Error(errors)) = run.stages() {
            run.outcome.diagnostics.extend(errors);
            run.outcome.session = None;
        }
        if self.runs_data && !self.skips_check && !run.outcome.has_failed() {
            self.check_on_data(unit, &mut run.outcome);
        }
        attribution::cite_users_rules(self, unit, &mut run.outcome);
        run.outcome
    }

    /// The run of a finished `program` on the bound data.
    pub fn job<'j>(
        &self,
        unit: Unit<'j>,
        made: &'j Outcome,
        program: &'j Program,
        source: Option<&'j Function>,
    ) -> Job<'j> {
        Job {
            kernel: made.kernel,
            source,
            array: unit.array,
            bindings: &made.bindings,
            program,
            max_cycles: QUIET_CYCLES,
            tolerance: self.tolerance,
            machine_differs: lifts_a_limit(&made.diagnostics, &self.allowed),
        }
    }

    fn check_on_data(&self, unit: Unit, made: &mut Outcome) {
        let Some(program) = made.program.as_ref().filter(|_| !made.bindings.arrays.is_empty())
        else {
            return;
        };
        let (source, note) = source_function(unit);
        let job = self.job(unit, made, program, source.as_ref());
        let verdict = match bindings::unbound_names(&made.bindings, made.kernel) {
            Some(unbound) => Verdict::Undecided(unbound),
            None => job.run(&mut Unwatched).map_or_else(
                |Error(mut errors)| Verdict::Undecided(errors.remove(0)),
                |run| run.verdict,
            ),
        };
        let (is_right, findings) = match verdict {
            Verdict::Right => (Some(true), Vec::from_iter(note)),
            Verdict::Wrong(errors) => {
                let seen_by = |error: Diagnostic| {
                    error.note("this is on the bound data; `tilerules run` shows it")
                };
                (Some(false), errors.into_iter().map(seen_by).collect())
            }
            Verdict::Undecided(mut reason) => {
                reason.message.insert_str(0, "the data was not used: ");
                // Where a limit was lifted, this is part of what the user has accepted.
                (
                    None,
                    vec![if job.machine_differs {
                        reason.into_note()
                    } else {
                        reason.into_warning()
                    }],
                )
            }
        };
        made.is_right_on_data = is_right;
        made.diagnostics.extend(findings);
    }

    pub fn has_target(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.machine.is_target)
    }
}

/// The function that Neura read, or else a note that says why it cannot run.
pub fn source_function(unit: Unit) -> (Option<Function>, Option<Diagnostic>) {
    match unit.source.map(|source| llvm_function::read(&source.text, &unit.kernel.name)).transpose()
    {
        Ok(function) => (function, None),
        Err(cause) => {
            (None, Some(cause.into_note().note("only the kernel and the program are compared")))
        }
    }
}

/// Whether an instruction breaks one of the `allowed` limits.
pub fn lifts_a_limit(findings: &[Diagnostic], allowed: &[String]) -> bool {
    findings
        .iter()
        .any(|finding| finding.details.instruction.is_some() && finding.is_under(allowed))
}

/// A finished program as the rules see it, with its operations matched as the proof matches them.
pub fn scene<'a>(subject: &CheckInput<'a>) -> ProgramFacts<'a> {
    let CheckInput { kernel, program, .. } = *subject;
    let role = |(index, instruction): (usize, &crate::model::program::Instruction)| match subject
        .operations[index]
    {
        Some(op) => Role::Performs(op.id),
        None if kernel.is_absent() && !program.machine.is_move(&instruction.opcode) => {
            Role::Performs(OpId(instruction.id))
        }
        None => instruction.origin.map_or(Role::Unknown, Role::Serves),
    };
    let mut scene = ProgramFacts::new(program, subject.instructions().map(role).collect(), None);
    scene.latency_hazards =
        prove::latency_hazards(program, Some(subject).filter(|_| !kernel.is_absent()));
    scene
}

fn is_miscompiled(kernel: &Kernel, source: Option<&SourceFile>) -> bool {
    // Only a kernel that returns is judged, so no other needs its types read.
    kernel.operations.iter().any(|op| op.opcode.starts_with("RETURN")) && {
        typing::infer_types(kernel, source);
        Validity::of(&Dataflow::of(kernel)).miscompile.is_some()
    }
}

/// The unfused kernel, if a given program has instructions for its parts.
fn taken_apart<'a>(kernel: &'a Kernel, program: &Program) -> Option<&'a Kernel> {
    let unfused = program.machine.is_elastic.then(|| {
        typing::infer_types(kernel, None);
        kernel.unfused()
    })??;
    let is_part = |id| kernel.operation(id).is_none() && unfused.operation(id).is_some();
    program.instructions.iter().any(|instruction| is_part(OpId(instruction.id))).then_some(unfused)
}

struct Run<'d, 'a> {
    driver: &'d Driver,
    unit: Unit<'a>,
    outcome: Outcome<'a>,
}

impl<'a> Run<'_, 'a> {
    fn stages(&mut self) -> Result<(), Error> {
        self.bind();
        if self.must_stop() {
            return Ok(());
        }
        let Unit { kernel, given, .. } = self.unit;
        // With a given program, routing serves only the rules and the stories.
        let needs_routes =
            given.is_none() || self.driver.rules.is_some() || self.driver.is_inspecting;
        let routed = if needs_routes { Some(self.route()?) } else { None };
        let program = match (given, routed) {
            (None, Some((relations, routed))) => self.generate(relations, routed)?,
            (_, _) => given.map(|program| program.for_machine(self.context().machine)),
        };
        let Some(mut program) = program else { return Ok(()) };
        if kernel.is_absent() && program.machine.runs_as_listed {
            program.retime();
        }
        if let Some(session) = &mut self.outcome.session {
            if let Some(parts) = given.and_then(|_| taken_apart(kernel, &program)) {
                session.replace_kernel(parts);
            }
            self.outcome.kernel = session.context.kernel;
        }
        if given.is_some() {
            origins::guess(self.outcome.kernel, &mut program);
        }
        // The proof of a program with holes in it would only repeat what made them.
        let is_whole = given.is_some() || !kernel.is_excerpt && !self.outcome.has_failed();
        if !is_whole && self.driver.has_target() {
            let cause =
                if kernel.is_excerpt { "the input is an excerpt" } else { "the kernel has errors" };
            let warning = Diagnostic::warning(format!("`--target` is not applied: {cause}"));
            self.outcome
                .diagnostics
                .push(warning.note("a target's limits can be checked only on a whole program"));
        }
        let subject = CheckInput::new(self.outcome.kernel, self.unit.array, &program);
        let judged = if is_whole { self.judge(&subject) } else { self.lint(&subject, Scope::Firm) };
        self.outcome.program = Some(program);
        judged
    }

    fn must_stop(&self) -> bool {
        self.outcome.has_failed() && !self.driver.is_inspecting
    }

    fn context(&self) -> Context<'a> {
        let Unit { kernel, array, given, .. } = self.unit;
        let machine = self
            .driver
            .rules
            .as_ref()
            .map_or_else(Arc::default, |rules| Arc::clone(&rules.machine));
        let is_repairing = !self.driver.skips_repairs && given.is_none();
        Context {
            kernel,
            array,
            machine,
            bindings: self.outcome.bindings.clone(),
            is_repairing,
            skips_repairs: self.driver.skips_repairs,
        }
    }

    /// Opens the evaluator if it is not open yet.
    fn session(&mut self, routed: Option<&Derived>) -> Result<&mut Session<'a>, Error> {
        let session = match self.outcome.session.take() {
            Some(open) => open,
            None => {
                let max_rows = self.driver.max_rows.unwrap_or(bounds::DEFAULT_MAX_ROWS);
                let built_in = || Rules::load(None, &[], max_rows);
                Session::new(
                    self.context(),
                    &self.driver.rules.clone().map_or_else(built_in, Ok)?,
                    routed,
                )
            }
        };
        Ok(self.outcome.session.insert(session))
    }

    /// Reads what the operations mean, where that is needed, and fits the bindings to them.
    fn bind(&mut self) {
        let (Unit { kernel, array, source, .. }, has_target) =
            (self.unit, self.driver.has_target());
        let found = &mut self.outcome.diagnostics;
        found.extend(read::input_faults(kernel, array));
        if source.is_some() || has_target {
            let errors = typing::infer_types(kernel, source);
            // Without a target, the program does not depend on a source that was only found.
            found.extend(
                errors
                    .into_iter()
                    .filter(|_| has_target || source.is_some_and(|source| source.is_named)),
            );
        }
        let (fitted, misfits) = bindings::fit(self.unit.bindings, kernel);
        found.extend(misfits);
        if !has_target {
            found.extend(typing::unwritten_strides(kernel));
        }
        self.outcome.bindings = fitted;
    }

    /// Routing's rows, and the program that they give.
    fn route(&mut self) -> Result<(Relations, Program), Error> {
        let (context, driver) = (self.context(), self.driver);
        // Only the evaluator can explain a row.
        let is_evaluated = driver.is_inspecting
            || driver.rules.as_ref().is_some_and(Rules::route_in_the_evaluator);
        let compiled = (!is_evaluated).then(|| engine::route_compiled(&context));
        let assemble = |relations: Relations, texts: &_| {
            (route::assemble(context.kernel, context.array, &relations, texts), relations)
        };
        let ((mut program, stray_rows), relations) = match compiled.transpose()? {
            Some(derived) => {
                let Relations { faulty, live_longer_than_ii, .. } = &derived.relations;
                if driver.rules.is_some() || !faulty.is_empty() || !live_longer_than_ii.is_empty() {
                    self.session(Some(&derived))?;
                }
                assemble(derived.relations, &derived.texts)
            }
            None => {
                let session = self.session(None)?;
                assemble(session.route()?, &session.database.texts)
            }
        };
        program.machine = Arc::clone(&context.machine);
        for source in
            program.instructions.iter_mut().flat_map(|instruction| &mut instruction.sources)
        {
            if let Some(literal) = source.literal().and_then(|literal| context.written(literal)) {
                source.kind = OperandKind::Literal(literal.into());
            }
        }
        if self.unit.given.is_none() {
            if !relations.faulty.is_empty() {
                let view = &mut self.session(None)?.look_at_own(&program, None);
                let faults = engine::findings(view, Scope::Routes, &[])?;
                self.outcome.diagnostics.extend(faults);
            }
            if !self.must_stop() {
                self.outcome.diagnostics.extend(stray_rows);
            }
        } else if driver.is_inspecting {
            self.outcome.routed = Some((relations, program.clone()));
            return Ok((Relations::default(), program));
        }
        Ok((relations, program))
    }

    /// Lowers the routed program, if there is anything to do and it is whole.
    fn generate(
        &mut self,
        relations: Relations,
        routed: Program,
    ) -> Result<Option<Program>, Error> {
        if self.must_stop() {
            return Ok(None);
        }
        let (Unit { kernel, .. }, driver) = (self.unit, self.driver);
        let has_work = !relations.live_longer_than_ii.is_empty()
            || driver.rules.as_ref().is_some_and(|rules| rules.may_edit);
        let lowers =
            has_work && !driver.skips_repairs && !kernel.is_excerpt && !self.outcome.has_failed();
        self.outcome.routed = driver.is_inspecting.then(|| (relations, routed.clone()));
        let Some(flow) = lowers.then(|| engine::intended_flow(kernel, &routed)).flatten() else {
            return Ok(Some(routed));
        };
        let unedited = driver.is_inspecting.then(|| routed.clone());
        let session = self.session(None)?;
        session.explains = driver.explains;
        let lowered = backend::lower(session, routed, flow);
        session.explains = None;
        Ok(match lowered {
            Ok((program, repairs)) => {
                self.outcome.repairs = repairs;
                Some(program)
            }
            Err(error) => {
                self.outcome.diagnostics.push(error);
                unedited
            }
        })
    }

    fn judge(&mut self, subject: &CheckInput) -> Result<(), Error> {
        let CheckInput { kernel, array, program, .. } = *subject;
        let source = self.unit.source;
        let driver = self.driver;
        if self.outcome.session.is_none() && !driver.skips_check && is_miscompiled(kernel, source) {
            self.session(None)?;
        }
        let Outcome { diagnostics, bindings, tested, reaching_defs, .. } = &mut self.outcome;
        let under_target = |finding: Diagnostic, code| {
            let error = finding.clone().breaking(code);
            match error.is_under(&driver.allowed) {
                _ if !driver.has_target() || driver.skips_check => finding,
                true => error.into_warning(),
                false => error,
            }
        };
        if driver.has_target() {
            diagnostics
                .extend(typing::assumptions(kernel, source).map(|it| under_target(it, "STRIDE")));
        }
        diagnostics.extend(
            read::ignored_latency(kernel, array, &program.machine)
                .map(|it| under_target(it, "LINK-LATENCY")),
        );
        if kernel.is_absent() {
            diagnostics.extend(prove::without_kernel(array, program));
        } else if self.driver.skips_check {
            diagnostics.extend(prove::capacity_warnings(subject));
        } else {
            let rewrite = &|literal: &_| bindings.value_of(literal).cloned();
            let describe = &|| drop(typing::infer_types(kernel, source));
            let verdict = subject.verdict(&prove::Given { bindings, rewrite, describe });
            diagnostics.extend(verdict.findings);
            (*tested, *reaching_defs) = (verdict.tested, verdict.reaching_defs);
        }
        self.lint(subject, if self.driver.skips_check { Scope::Firm } else { Scope::Program })
    }

    fn lint(&mut self, subject: &CheckInput, scope: Scope) -> Result<(), Error> {
        let Some(session) = &mut self.outcome.session else { return Ok(()) };
        let view = &mut session.look_at(scene(subject));
        view.try_users_rules()?;
        let found = engine::findings(view, scope, &self.driver.allowed)?;
        self.outcome.diagnostics.extend(found);
        Ok(())
    }
}
