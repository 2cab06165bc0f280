//! The last stage: runs the source, the kernel and the program on the bound arrays.

use super::{Driver, Outcome, Unit};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::model::llvm::Function;
use crate::model::program::Program;
use crate::model::run_counts::RunCounts;
use crate::read::bindings;
use crate::read::mlir::llvm_function;
use crate::run::{Job, QUIET_CYCLES, Unwatched, Verdict};

impl Driver {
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

    /// Runs the program ahead of the limits, if some rule of the user's reads the facts of a run.
    pub(super) fn run_for_rules(
        &self,
        unit: Unit,
        made: &Outcome,
        program: &Program,
    ) -> Option<RunCounts> {
        let heads = self.rules.users_clauses().map(|clause| clause.head.relation);
        if !self.rules.need_a_run(&Vec::from_iter(heads)) {
            return None;
        }
        // Which of the allowed limits the program breaks is not known yet.
        let machine_differs = !self.allowed.is_empty();
        count_run(&Job { machine_differs, ..self.job(unit, made, program, None) }).ok()
    }

    pub(super) fn check_on_data(&self, unit: Unit, made: &mut Outcome) {
        let has_data = made.has_arrays() || unit.expected.is_some();
        let Some(program) = made.program.as_ref().filter(|_| has_data) else { return };
        let (source, note) = source_function(unit);
        let job = self.job(unit, made, program, source.as_ref());
        let run = match bindings::unbound_names(&made.bindings, made.kernel) {
            Some(unbound) => Err(unbound),
            None => job.run(&mut Unwatched).map_err(|Error(mut errors)| errors.remove(0)),
        };
        let (verdict, counts) = match run {
            Err(obstacle) => (Verdict::Undecided(obstacle), None),
            Ok(run) => {
                let unexpected = unit.expected.map(|expected| job.unexpected(&run, expected));
                (run.verdict.and(unexpected.unwrap_or_default()), run.counts)
            }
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
        (made.is_right_on_data, made.counts) = (is_right, counts);
        made.diagnostics.extend(findings);
    }
}

/// The facts of a run on the bound arrays, or why there are none.
pub fn count_run(job: &Job) -> Result<RunCounts, Error> {
    if let Some(unbound) = bindings::unbound_names(job.bindings, job.kernel) {
        return Err(unbound.into());
    }
    if job.bindings.arrays.is_empty() || job.kernel.is_excerpt {
        let error = Diagnostic::error("a run needs a whole kernel, with arrays bound");
        return Err(error.help("give the arrays with `--bindings`").into());
    }
    job.counts()
}

/// The function that Neura read, or else a note that says why it cannot run.
pub fn source_function(unit: Unit) -> (Option<Function>, Option<Diagnostic>) {
    match unit.source.map(|source| llvm_function::read(&source.text, unit.kernel)).transpose() {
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
