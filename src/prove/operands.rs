//! Each operation's instruction is just that operation, or computes the same in another way.

use super::conflicts::Contested;
use super::encoding::Spelling;
use super::rewrites::{Failure, Obstacle, Rewrites, is_helper, staged_literal};
use super::sources::{FOLLOW, Sources};
use super::trace::Origin;
use super::{CheckInput, Given, Proof};
use crate::base::diagnostic::{Diagnostic, Mismatch};
use crate::model::kernel::{Input, Operation};
use crate::model::literal::Literal;

const CORRECT: &str = "correct the instructions, or the rule that made them";

/// Returns how many operations were only tested.
pub fn check(
    proof: &Proof,
    subject: &CheckInput,
    given: &Given,
    contested: &Contested,
    findings: &mut Vec<Diagnostic>,
) -> usize {
    let spelling = Spelling { machine: &proof.program.machine, rewrite: given.rewrite };
    let mut operands = Operands {
        proof,
        subject,
        spelling,
        contested,
        sources: Sources::new(proof, subject, spelling, contested),
        rewrites: Rewrites::new(proof, subject, spelling, given.describe),
    };
    let placed =
        proof.instructions().filter_map(|(index, _)| Some((index, proof.operation(index)?)));
    let mut others: Vec<_> = placed
        .filter(|&(index, op)| !proof.is_faulty(index) && !operands.is_plain(index, op))
        .collect();
    // In order of time, a cause is reported where it first shows.
    others.sort_by_key(|&(index, _)| proof.instruction(index).time);
    let tested = others.into_iter().filter(|&(index, op)| operands.passes_test(index, op)).count();
    findings.append(&mut operands.sources.findings);
    tested
}

struct Operands<'a> {
    proof: &'a Proof<'a>,
    subject: &'a CheckInput<'a>,
    spelling: Spelling<'a>,
    contested: &'a Contested,
    sources: Sources<'a>,
    rewrites: Rewrites<'a>,
}

impl<'a> Operands<'a> {
    /// Whether the instruction is just the operation, with the kernel's sources in their order.
    fn is_plain(&self, index: usize, op: &'a Operation) -> bool {
        self.has_shape_of(index, op)
            && (op.inputs().enumerate())
                .all(|(position, input)| self.sources.is_right(index, position, input))
    }

    fn has_shape_of(&self, index: usize, op: &Operation) -> bool {
        let instruction = self.proof.instruction(index);
        *instruction.opcode == *op.plain_opcode()
            && instruction.sources.len() == op.inputs().count()
    }

    /// Whether it has another opcode, or a helper does more for it than hold a literal.
    fn is_rewritten(&self, index: usize, op: &Operation) -> bool {
        let proof = self.proof;
        let is_computed = |(position, read)| {
            matches!(proof.tracer.steady(read).origin, Origin::Result { instruction, .. }
                if is_helper(proof, instruction) && staged_literal(proof, index, position).is_none())
        };
        *proof.instruction(index).opcode != *op.plain_opcode()
            || proof.tracer.reads(index).any(is_computed)
    }

    /// Only a target says how a word holds a literal. Without one, `#-1` is not `true`.
    fn has_only_other_literals(&self, index: usize, op: &'a Operation) -> bool {
        let is_in_order = |(position, input)| match input {
            Input::Literal(_) => staged_literal(self.proof, index, position).is_some(),
            Input::Operand(..) => self.sources.is_right(index, position, input),
        };
        !self.spelling.machine.is_target
            && self.has_shape_of(index, op)
            && op.inputs().enumerate().all(is_in_order)
    }

    /// Reports the instruction if it does not.
    fn passes_test(&mut self, index: usize, op: &'a Operation) -> bool {
        if self.has_only_other_literals(index, op) {
            self.sources.explain(index, op);
            return false;
        }
        let Err(failure) = self.rewrites.test(index, op) else { return true };
        if self.is_rewritten(index, op) {
            let finding = self.rewrite_finding(index, op, failure);
            self.sources.findings.extend(finding);
        } else {
            let reported = self.sources.findings.len();
            self.sources.explain(index, op);
            if let (Some(finding), Failure::Differs(values)) =
                (self.sources.findings.get_mut(reported), failure)
            {
                finding.details.notes.push(values);
            }
        }
        false
    }

    /// `None` if the failure follows from another finding.
    fn rewrite_finding(
        &self,
        index: usize,
        op: &'a Operation,
        failure: Failure,
    ) -> Option<Diagnostic> {
        let (proof, operation) = (self.proof, self.subject.kernel.describe(op));
        let finding = match failure {
            Failure::Differs(values) => {
                proof.finding(index, &format!("does not compute {operation}: {values}"))
            }
            Failure::Obstacle(Obstacle::Stray(reader, position)) => {
                return self.stray(index, op, reader, position);
            }
            Failure::Obstacle(Obstacle::Untestable(reason)) => {
                let predicate = match *proof.instruction(index).opcode == *op.plain_opcode() {
                    true => format!("should read the operands of {operation} as they are"),
                    false => format!("should have the opcode {}", op.plain_opcode()),
                };
                proof
                    .finding(index, &predicate)
                    .note(format!("it cannot be tested as a rewrite: {reason}"))
            }
        };
        let unbound = op.inputs().find_map(|input| match input {
            Input::Literal(folded) if self.spelling.rewritten(&folded.literal).is_none() => {
                matches!(folded.literal, Literal::Name(_)).then_some(&folded.literal)
            }
            _ => None,
        });
        let bind =
            |name| format!("if {name} has a value, say so with `--bind {name}=…`; or {CORRECT}");
        Some(finding.help(unbound.map_or(CORRECT.into(), bind)))
    }

    fn stray(
        &self,
        index: usize,
        op: &'a Operation,
        reader: usize,
        position: usize,
    ) -> Option<Diagnostic> {
        let Self { proof, subject, .. } = *self;
        let read = proof.tracer.read(reader, position);
        let mut wanted = op.operands.iter().filter_map(|operand| subject.use_def.wanted(operand));
        let follows = |read| {
            proof.comes_from_fault(proof.tracer.steady(read).origin)
                || self.contested.reaches(proof, read)
        };
        if read.is_some_and(follows)
            || wanted.any(|wanted| proof.faulty.contains(&wanted.producer.id))
        {
            return None;
        }
        let instruction = proof.instruction(reader);
        let actual =
            read.map_or_else(|| instruction.sources[position].to_string(), |read| proof.held(read));
        let expected = format!("an operand of {}", subject.kernel.describe(op));
        let inst_ref = instruction.inst_ref();
        let message =
            format!("source {position} of {inst_ref} should get {expected}, but gets {actual}");
        let mut finding = subject.finding_in_words(index, message).help(FOLLOW);
        finding.details.instruction = Some(inst_ref);
        finding.details.mismatch = Some(Mismatch { operand: position, expected, actual });
        Some(finding.note(
            "a rewrite may read its operands, literals, and its own steps of the same iteration",
        ))
    }
}
