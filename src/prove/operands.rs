//! Checks that each instruction is its operation as mapped, or a rewrite that computes the same.

use super::conflicts::Conflicts;
use super::encoding::Encoding;
use super::error::{CheckError, RewriteFault, SourceFault};
use super::rewrites::{Failure, Obstacle, Rewrites, is_helper, staged_literal};
use super::sources::Sources;
use super::trace::Symbolic;
use super::{CheckInput, Given, Proof};
use crate::base::diagnostic::{Diagnostic, Mismatch};
use crate::model::kernel::{Input, Operation};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;

/// Returns how many operations were only tested.
pub fn check(
    proof: &Proof,
    input: &CheckInput,
    given: &Given,
    conflicted: &Conflicts,
    findings: &mut Vec<Diagnostic>,
) -> usize {
    let encoding = Encoding { machine: &proof.program.machine, bindings: given.bindings };
    let mut operands = Operands {
        proof,
        input,
        encoding,
        conflicted,
        sources: Sources::new(proof, input, encoding, conflicted),
        rewrites: Rewrites::new(proof, input, encoding),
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
    input: &'a CheckInput<'a>,
    encoding: Encoding<'a>,
    conflicted: &'a Conflicts,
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
        let counts = |opcode| self.encoding.machine.meaning(opcode) == Some(Meaning::Counter);
        (*instruction.opcode == *op.plain_opcode()
            || counts(&instruction.opcode) && counts(&op.opcode))
            && instruction.sources.len() == op.inputs().count()
    }

    /// Whether it has another opcode, or a helper does more for it than hold a literal.
    fn is_rewritten(&self, index: usize, op: &Operation) -> bool {
        let proof = self.proof;
        let is_computed = |(position, read)| {
            matches!(proof.tracer.steady(read).value, Symbolic::Result { instruction, .. }
                if is_helper(proof, instruction) && staged_literal(proof, index, position).is_none())
        };
        *proof.instruction(index).opcode != *op.plain_opcode()
            || proof.tracer.reads(index).any(is_computed)
    }

    /// Whether only its literals differ, with no target. That is an error and no rewrite, since
    /// only a target defines how a word holds a literal: without one, `#-1` is not `true`.
    fn has_only_other_literals(&self, index: usize, op: &'a Operation) -> bool {
        let is_in_order = |(position, input)| match input {
            Input::Literal(_) => staged_literal(self.proof, index, position).is_some(),
            Input::Operand(..) => self.sources.is_right(index, position, input),
        };
        !self.encoding.machine.is_target
            && self.has_shape_of(index, op)
            && op.inputs().enumerate().all(is_in_order)
    }

    /// Tests the instruction as a rewrite of `op`, and reports it if it fails.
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
        let fault = match failure {
            Failure::Differs(values) => RewriteFault::Differs(values),
            Failure::Obstacle(Obstacle::OutsideSource(reader, position)) => {
                return self.outside_source(op, reader, position);
            }
            Failure::Obstacle(Obstacle::Untestable(reason)) => {
                let stated = &*self.proof.instruction(index).opcode;
                let opcode = (stated != op.plain_opcode()).then(|| op.plain_opcode());
                RewriteFault::Untestable { reason, opcode }
            }
        };
        let unbound = op.inputs().find_map(|input| match input {
            Input::Literal(folded) if self.encoding.rewritten(&folded.literal).is_none() => {
                matches!(folded.literal, Literal::Name(_)).then(|| folded.literal.to_string())
            }
            _ => None,
        });
        let operation = self.input.kernel.describe(op);
        Some(self.proof.report(index, CheckError::WrongRewrite { operation, fault, unbound }))
    }

    /// Reports a source of the rewrite of `op` that reads a value from outside the rewrite.
    fn outside_source(
        &self,
        op: &'a Operation,
        reader: usize,
        position: usize,
    ) -> Option<Diagnostic> {
        let Self { proof, input, .. } = *self;
        let read = proof.tracer.read(reader, position);
        let mut operands = op.operands.iter().filter_map(|operand| input.use_def.expected(operand));
        let follows = |read| {
            proof.comes_from_fault(proof.tracer.steady(read).value)
                || self.conflicted.reaches(proof, read)
        };
        if read.is_some_and(follows)
            || operands.any(|expected| proof.faulty.contains(&expected.producer.id))
        {
            return None;
        }
        let instruction = proof.instruction(reader);
        let actual =
            read.map_or_else(|| instruction.sources[position].to_string(), |read| proof.held(read));
        let expected = format!("an operand of {}", input.kernel.describe(op));
        let mismatch = Mismatch { operand: position, expected, actual };
        let error = CheckError::WrongSource(mismatch, SourceFault::OutsideRewrite);
        Some(proof.report(reader, error).at(&input.kernel.source, op.span))
    }
}
