//! The stage that judges a finished program: first the verifier, and then the rules' limits.

use super::{Driver, Outcome, Unit};
use crate::analysis::dataflow::Dataflow;
use crate::analysis::validity::Validity;
use crate::backend;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::engine::{self, Context, ProgramFacts, Role, Scope, Session, View};
use crate::model::kernel::OpId;
use crate::model::machine::{ORDER, RETURN};
use crate::model::program::{Instruction, Program};
use crate::prove::{self, CheckInput};
use crate::read;
use crate::read::mlir::typing;
use crate::write::derived;

impl Driver {
    pub(super) fn judge(
        &self,
        unit: Unit,
        session: &mut Session,
        program: &Program,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let input = CheckInput::new(outcome.kernel, unit.array, program);
        // The proof of a program with holes in it would only repeat what made them.
        let is_whole = unit.given.is_some() || !unit.kernel.is_excerpt && !outcome.has_failed();
        if is_whole {
            outcome.diagnostics.extend(self.assumptions(unit, &input));
            self.verify(&session.context, &input, unit.given.is_some(), outcome);
        } else if self.has_target() {
            let cause = if unit.kernel.is_excerpt {
                "the input is an excerpt"
            } else {
                "the kernel has errors"
            };
            let warning = Diagnostic::warning(format!("`--target` is not applied: {cause}"));
            let note = "a target's limits can be checked only on a whole program";
            outcome.diagnostics.push(warning.note(note));
        }

        if is_whole && !self.skips_check && !outcome.has_failed() {
            session.context.run = self.run_for_rules(unit, outcome, program);
        }

        // The built-in rules alone have nothing to say of an untouched program, but for a miscompile.
        let wants_rows = self.is_inspecting || self.rules.counts_firings();
        let is_miscompiled = || {
            unit.kernel.has_return()
                && Validity::of(&Dataflow::of(unit.kernel)).miscompile.is_some()
        };
        if self.rules.is_custom() || wants_rows || !outcome.repairs.is_empty() || is_miscompiled() {
            let scope = if is_whole && !self.skips_check { Scope::Program } else { Scope::Firm };
            let view = &mut session.look_at(program_facts(&input));
            outcome.diagnostics.extend(self.limits(view, scope)?);
            let is_checked = matches!(scope, Scope::Program) && !outcome.has_failed();
            if is_checked && unit.given.is_none() && !self.is_inspecting {
                outcome.files = derived::files(view)?;
            }
        }
        Ok(())
    }

    /// What the inputs leave open. On a target that is an error, which `--allow` can lift.
    fn assumptions(&self, unit: Unit, input: &CheckInput) -> Vec<Diagnostic> {
        let under_target = |finding: Diagnostic, code| {
            if !self.has_target() || self.skips_check {
                return finding;
            }
            let error = finding.breaking(code);
            if error.is_under(&self.allowed) { error.into_warning() } else { error }
        };
        let strides = self.has_target().then(|| typing::assumptions(input.kernel, unit.source));
        let latency = read::ignored_latency(input.kernel, input.array, &input.program.machine);
        let strides = strides.flatten().map(|finding| under_target(finding, "STRIDE"));
        strides.into_iter().chain(latency.map(|it| under_target(it, "LINK-LATENCY"))).collect()
    }

    fn verify(
        &self,
        context: &Context,
        input: &CheckInput,
        is_foreign: bool,
        outcome: &mut Outcome,
    ) {
        if input.kernel.is_absent() {
            outcome.diagnostics.extend(prove::without_kernel(input.array, input.program));
        } else if self.skips_check {
            outcome.diagnostics.extend(prove::capacity_warnings(input));
        } else {
            let verdict = input.verdict(&prove::Given {
                dependences: context.dependences(),
                bindings: &context.bindings,
                is_foreign,
            });
            // `--no-repair` asks for Neura's program as it is, so its order is only warned of.
            let is_declined = self.skips_repairs && !is_foreign;
            let lift = |finding: Diagnostic| {
                let Some(code) = &finding.details.limit else { return finding };
                let shared = if code == context.machine.code_of(RETURN) { RETURN } else { ORDER };
                let is_lifted =
                    is_declined || context.allows(shared) || finding.is_under(&self.allowed);
                if is_lifted { finding.into_warning() } else { finding }
            };
            outcome.diagnostics.extend(verdict.findings.into_iter().map(lift));
            (outcome.tested, outcome.reaching_defs) = (verdict.tested, verdict.reaching_defs);
        }
    }

    fn limits(&self, view: &mut View, scope: Scope) -> Result<Vec<Diagnostic>, Diagnostic> {
        if matches!(scope, Scope::Program) {
            view.program.unmet = backend::unmet(view)?;
        }
        view.try_users_rules()?;
        engine::findings(view, scope, &self.allowed)
    }
}

/// A finished program as the rules see it, with its operations matched as the verifier matches them.
pub fn program_facts<'a>(input: &CheckInput<'a>) -> ProgramFacts<'a> {
    let CheckInput { kernel, program, .. } = *input;
    let role = |(index, instruction): (usize, &Instruction)| match input.operations[index] {
        Some(op) => Role::Performs(op.id),
        None if kernel.is_absent() && !program.machine.is_move(&instruction.opcode) => {
            Role::Performs(OpId(instruction.id))
        }
        None => instruction.origin.map_or(Role::Unknown, Role::Serves),
    };
    let mut facts = ProgramFacts::new(program, input.instructions().map(role).collect());
    facts.latency_hazards = prove::latency_hazards(program, (!kernel.is_absent()).then_some(input));
    facts
}
