//! Compares an instruction's sources, one by one, with those of its operation.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::conflicts::Conflicts;
use super::encoding::Encoding;
use super::error::{CheckError, SourceFault};
use super::rewrites::staged_literal;
use super::trace::{Read, Symbolic, WriteEvent};
use super::{CheckInput, ExpectedValue, Proof, explain, links};
use crate::analysis::reaching_defs::Write;
use crate::base::diagnostic::{Diagnostic, Mismatch};
use crate::base::grid::{Cycle, Place, Tile};
use crate::model::kernel::{Input, OpId, Operation, Use};
use crate::model::literal::Literal;
use crate::model::program::Operand;

/// What went wrong on a value's path. Operands with the same cause share one finding.
#[derive(PartialEq, Eq, Hash)]
enum Cause {
    /// The result of this instruction arrives in its place; `None` for a circle of moves.
    Gets(Option<usize>),
    /// Nothing is written to this place for this slot.
    Gap(Tile, Place, Cycle),
    /// This move starts too late.
    Late(usize),
}

/// Source `position` of an instruction.
#[derive(Clone, Copy)]
struct Site<'a> {
    instruction: usize,
    position: usize,
    input: Input<'a>,
}

pub struct Sources<'a> {
    proof: &'a Proof<'a>,
    input: &'a CheckInput<'a>,
    encoding: Encoding<'a>,
    conflicted: &'a Conflicts,
    unread: OnceCell<Vec<Write>>,
    /// Where and when moves fire.
    moves: OnceCell<FxHashSet<(Tile, Cycle)>>,
    pub findings: Vec<Diagnostic>,
    /// The index of the finding for each cause.
    reported: FxHashMap<(OpId, Cause), usize>,
}

impl<'a> Sources<'a> {
    pub fn new(
        proof: &'a Proof<'a>,
        input: &'a CheckInput<'a>,
        encoding: Encoding<'a>,
        conflicted: &'a Conflicts,
    ) -> Self {
        let (unread, moves, findings, reported) = Default::default();
        Self { proof, input, encoding, conflicted, unread, moves, findings, reported }
    }

    /// Whether a source holds what the kernel names for it, in every iteration.
    pub fn is_right(&self, index: usize, position: usize, input: Input<'a>) -> bool {
        match input {
            Input::Literal(folded) => self.holds_literal(index, position, &folded.literal),
            Input::Operand(_, operand) => {
                let (read, expected) =
                    (self.proof.tracer.read(index, position), self.input.use_def.expected(operand));
                read.zip(expected)
                    .is_some_and(|(read, expected)| self.proof.delivers(read, expected))
            }
        }
    }

    fn holds_literal(&self, index: usize, position: usize, literal: &Literal) -> bool {
        let written = staged_literal(self.proof, index, position);
        written.is_some_and(|written| self.encoding.denotes(written, literal))
    }

    /// Says which sources of an instruction are wrong.
    pub fn explain(&mut self, instruction: usize, op: &'a Operation) {
        let sources = &self.proof.instruction(instruction).sources;
        let count = op.inputs().count();
        let reported = self.findings.len();
        for (position, input) in op.inputs().enumerate() {
            let site = Site { instruction, position, input };
            let source = sources.get(position);
            match input {
                Input::Literal(folded) => self.check_literal(site, &folded.literal, source),
                Input::Operand(_, operand) => self.check_operand(site, operand, source),
            }
            // Once a source is missing or extra, the later ones are merely shifted.
            if sources.len() != count && self.findings.len() > reported {
                return;
            }
        }
        if sources.len() > count {
            let error = CheckError::ExtraSources { stated: sources.len(), mapped: count };
            self.findings.push(self.proof.report(instruction, error));
        }
    }

    fn check_literal(&mut self, site: Site, literal: &Literal, source: Option<&Operand>) {
        if self.holds_literal(site.instruction, site.position, literal) {
            return;
        }
        let rewritten = self.encoding.rewritten(literal);
        let fault = match (literal, &rewritten) {
            (Literal::Name(name), None) => SourceFault::Unbound(name),
            _ => SourceFault::Misstated,
        };
        let expected = rewritten.as_ref().unwrap_or(literal).to_string();
        let read = self.proof.tracer.read(site.instruction, site.position);
        let actual = read.map_or_else(|| in_words(source), |read| self.proof.held(read));
        let mut finding = self.mismatch(site, expected, actual, fault);
        if let Some((configured, op)) =
            literal.as_configured().zip(self.proof.operation(site.instruction))
        {
            let (kernel, written) = (self.input.kernel, source.and_then(Operand::literal));
            finding
                .details
                .notes
                .extend(explain::configured_difference(kernel, op, configured, written));
        }
        self.findings.push(finding);
    }

    fn check_operand(&mut self, site: Site, operand: &'a Use, source: Option<&Operand>) {
        let CheckInput { kernel, use_def, .. } = self.input;
        let read = self.proof.tracer.read(site.instruction, site.position);
        let finding = match (use_def.expected(operand), read) {
            (Some(expected), Some(read)) => return self.check_value(site, expected, read),
            (Some(expected), None) => self.mismatch(
                site,
                use_def.describe(expected),
                in_words(source),
                SourceFault::Misstated,
            ),
            (None, _) if use_def.is_circular(operand) => {
                CheckError::CircularOperand.describe().at(&kernel.source, operand.span)
            }
            (None, _) => CheckError::UndefinedOperand.describe().at(&kernel.source, operand.span),
        };
        self.findings.push(finding);
    }

    fn check_value(&mut self, site: Site, expected: ExpectedValue, read: Read) {
        let proof = self.proof;
        // The read that should get the producer's first result.
        let read = read.later(expected.distance * proof.program.ii);
        let value = proof.tracer.steady(read).value;
        if proof.faulty.contains(&expected.producer.id) {
            return;
        } else if proof.is_first_of(value, expected) {
            return self.check_start(site, expected, read, value);
        } else if proof.comes_from_fault(value) || self.conflicted.reaches(proof, read) {
            return;
        }
        let cause = match value {
            Symbolic::Result { instruction, .. } => Cause::Gets(Some(instruction)),
            Symbolic::Nothing(read) => Cause::Gap(
                proof.instruction(read.instruction).tile,
                read.place,
                read.time.rem_euclid(proof.program.ii),
            ),
            Symbolic::Circle => Cause::Gets(None),
        };
        self.report(site, expected, cause, |this| {
            let actual = proof.received(value, expected.distance);
            let fault = SourceFault::Misrouted { place: read.place, time: read.time };
            let mut finding =
                this.mismatch(site, this.input.use_def.describe(expected), actual, fault);
            let unread = || this.unread.get_or_init(|| links::unread_words(proof));
            let clue = proof
                .find_clobber(read, expected)
                .or_else(|| proof.find_unread(unread(), expected));
            finding.details.notes.extend(this.hand_on(site).into_iter().chain(clue));
            finding
        });
    }

    /// If a `mac` should hand the source its value, a note on whether the move for that is there.
    fn hand_on(&self, site: Site) -> Option<String> {
        let (proof, Input::Operand(_, operand)) = (self.proof, site.input) else { return None };
        let mac = self.input.use_def.last_mac(operand)?;
        let (name, placed) = (self.input.kernel.describe(mac), mac.placement()?);
        let moves = self.moves.get_or_init(|| {
            let moves =
                proof.instructions().filter(|&(index, _)| proof.tracer.carried(index).is_some());
            moves.map(|(_, mov)| (mov.tile, mov.time)).collect()
        });
        let at = format!("on tile {} at cycle {}", placed.tile, placed.start);
        Some(if moves.contains(&(placed.tile, placed.start)) {
            format!("the hand-on of {name} should bring it: a move {at}")
        } else {
            format!("the hand-on of {name} is missing: no move {at} passes its input on")
        })
    }

    /// Right modulo II is not enough: each move must be firing when the first value passes.
    fn check_start(&mut self, site: Site, expected: ExpectedValue, read: Read, value: Symbolic) {
        let miss = self.proof.start_up.first_miss(read, value);
        let Some(WriteEvent { write, at }) = miss.and_then(|observed| observed.idle) else {
            return;
        };
        self.report(site, expected, Cause::Late(write.instruction), |this| {
            let late = this.proof.instruction(write.instruction).inst_ref();
            let actual = format!("nothing in its first iteration, as {late} starts too late");
            this.mismatch(
                site,
                this.input.use_def.describe(expected),
                actual,
                SourceFault::LateMove(at),
            )
        });
    }

    fn report(
        &mut self,
        site: Site,
        expected: ExpectedValue,
        cause: Cause,
        finding: impl FnOnce(&Self) -> Diagnostic,
    ) {
        const LISTED: usize = 8;
        let next = self.findings.len();
        let index = *self.reported.entry((expected.producer.id, cause)).or_insert(next);
        if index == next {
            let finding = finding(self);
            self.findings.push(finding);
        } else if self.findings[index].details.notes.len() < LISTED {
            let reader = self.input.instruction(site.instruction).inst_ref();
            let note = format!("source {} of {reader} fails for the same reason", site.position);
            self.findings[index].details.notes.push(note);
        }
    }

    fn mismatch(
        &self,
        site: Site,
        expected: String,
        actual: String,
        fault: SourceFault,
    ) -> Diagnostic {
        let span = match site.input {
            Input::Operand(_, operand) => operand.span,
            Input::Literal(folded) => folded.span,
        };
        let error =
            CheckError::WrongSource(Mismatch { operand: site.position, expected, actual }, fault);
        self.proof.report(site.instruction, error).at(&self.input.kernel.source, span)
    }
}

fn in_words(source: Option<&Operand>) -> String {
    source.map_or("nothing: the source is missing".into(), Operand::to_string)
}
