//! Compares an instruction's sources, one by one, with those of its operation.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::conflicts::Contested;
use super::encoding::Spelling;
use super::explain::Blame;
use super::rewrites::staged_literal;
use super::trace::{Origin, Passage, Read};
use super::{CheckInput, ExpectedValue, Proof, REGENERATE, configured, links};
use crate::analysis::reaching_defs::Write;
use crate::base::diagnostic::{Diagnostic, Mismatch};
use crate::base::grid::{Cycle, Place, Tile};
use crate::base::wording::counted;
use crate::model::kernel::{Input, OpId, Operation, Use};
use crate::model::literal::Literal;
use crate::model::program::Operand;

pub const FOLLOW: &str =
    "follow the value with `tilerules why`; if the program is generated, map the kernel again";

/// What went wrong on a value's way. Operands with the same cause share one finding.
#[derive(PartialEq, Eq, Hash)]
enum Cause {
    Gets(Option<usize>),
    /// With its slot. A `mac` and its hand-on both read it.
    Gap(Tile, Place, Cycle),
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
    subject: &'a CheckInput<'a>,
    spelling: Spelling<'a>,
    contested: &'a Contested,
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
        subject: &'a CheckInput<'a>,
        spelling: Spelling<'a>,
        contested: &'a Contested,
    ) -> Self {
        let (unread, moves, findings, reported) = Default::default();
        Self { proof, subject, spelling, contested, unread, moves, findings, reported }
    }

    /// Whether a source holds what the kernel names for it, in every iteration.
    pub fn is_right(&self, index: usize, position: usize, input: Input<'a>) -> bool {
        match input {
            Input::Literal(folded) => self.holds_literal(index, position, &folded.literal),
            Input::Operand(_, operand) => {
                let (read, wanted) =
                    (self.proof.tracer.read(index, position), self.subject.use_def.wanted(operand));
                read.zip(wanted).is_some_and(|(read, wanted)| self.proof.delivers(read, wanted))
            }
        }
    }

    fn holds_literal(&self, index: usize, position: usize, literal: &Literal) -> bool {
        let written = staged_literal(self.proof, index, position);
        written.is_some_and(|written| self.spelling.denotes(written, literal))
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
            let predicate = format!(
                "has {}, and the kernel gives it {count}",
                counted(sources.len(), "source")
            );
            self.findings.push(self.proof.finding(instruction, &predicate).help(REGENERATE));
        }
    }

    fn check_literal(&mut self, site: Site, literal: &Literal, source: Option<&Operand>) {
        if self.holds_literal(site.instruction, site.position, literal) {
            return;
        }
        let rewritten = self.spelling.rewritten(literal);
        let help = match (literal, &rewritten) {
            (Literal::Name(name), None) => {
                format!("if that is its value, say so with `--bind {name}=…`")
            }
            _ => REGENERATE.into(),
        };
        let expected = rewritten.as_ref().unwrap_or(literal).to_string();
        let read = self.proof.tracer.read(site.instruction, site.position);
        let actual = read.map_or_else(|| in_words(source), |read| self.proof.held(read));
        let mut finding = self.mismatch(site, expected, actual);
        if let Some((wanted, op)) =
            literal.as_configured().zip(self.proof.operation(site.instruction))
        {
            let (kernel, written) = (self.subject.kernel, source.and_then(Operand::literal));
            finding.details.notes.extend(configured::difference(kernel, op, wanted, written));
        }
        self.findings.push(finding.help(help));
    }

    fn check_operand(&mut self, site: Site, operand: &'a Use, source: Option<&Operand>) {
        let CheckInput { kernel, use_def, .. } = self.subject;
        let read = self.proof.tracer.read(site.instruction, site.position);
        let finding = match (use_def.wanted(operand), read) {
            (Some(wanted), Some(read)) => return self.check_value(site, wanted, read),
            (Some(wanted), None) => {
                self.mismatch(site, use_def.describe(wanted), in_words(source)).help(REGENERATE)
            }
            (None, _) if use_def.is_circular(operand) => kernel
                .error_at(operand.span, "this operand is only handed on in a circle of `mac`s")
                .help("feed one of them a value that some operation computes"),
            (None, _) => kernel
                .error_at(operand.span, "no one placed operation produces this operand")
                .help("map the kernel again"),
        };
        self.findings.push(finding);
    }

    fn check_value(&mut self, site: Site, wanted: ExpectedValue, read: Read) {
        let proof = self.proof;
        // The read that should get the producer's first result.
        let read = read.later(wanted.distance * proof.program.ii);
        let origin = proof.tracer.steady(read).origin;
        if proof.faulty.contains(&wanted.producer.id) {
            return;
        } else if proof.is_first_of(origin, wanted) {
            return self.check_start(site, wanted, read, origin);
        } else if proof.comes_from_fault(origin) || self.contested.reaches(proof, read) {
            return;
        }
        let cause = match origin {
            Origin::Result { instruction, .. } => Cause::Gets(Some(instruction)),
            Origin::Nothing(read) => Cause::Gap(
                proof.instruction(read.instruction).tile,
                read.place,
                read.time.rem_euclid(proof.program.ii),
            ),
            Origin::Circle => Cause::Gets(None),
        };
        self.report(site, wanted, cause, |this| {
            let (blame, expected) =
                (Blame { proof, wanted }, this.subject.use_def.describe(wanted));
            let mut finding = this
                .mismatch(site, expected, proof.received(origin, wanted.distance))
                .label(format!("read from {} at cycle {}", read.place, read.time));
            let unread = || this.unread.get_or_init(|| links::unread_words(proof));
            finding.details.notes.extend(this.hand_on(site));
            finding
                .details
                .notes
                .extend(blame.overwrite(read).or_else(|| blame.last_seen(unread())));
            finding.help(FOLLOW)
        });
    }

    /// What there is to say of the `mac` that should hand a source its value.
    fn hand_on(&self, site: Site) -> Option<String> {
        let (proof, Input::Operand(_, operand)) = (self.proof, site.input) else { return None };
        let mac = self.subject.use_def.last_hand(operand)?;
        let (name, placed) = (self.subject.kernel.describe(mac), mac.placement()?);
        let moves = self.moves.get_or_init(|| {
            let moves =
                proof.instructions().filter(|&(index, _)| proof.tracer.carried(index).is_some());
            moves.map(|(_, mov)| (mov.tile, mov.time)).collect()
        });
        let at = format!("on tile {} at cycle {}", placed.tile, placed.start);
        Some(match moves.contains(&(placed.tile, placed.start)) {
            true => format!("the hand-on of {name} should bring it: a move {at}"),
            false => format!("the hand-on of {name} is missing: no move {at} passes its input on"),
        })
    }

    /// Right modulo II is not enough: each move must be firing when the first value passes.
    fn check_start(&mut self, site: Site, wanted: ExpectedValue, read: Read, origin: Origin) {
        let miss = self.proof.start_up.first_miss(read, origin);
        let Some(Passage { write, at }) = miss.and_then(|moment| moment.idle) else { return };
        self.report(site, wanted, Cause::Late(write.instruction), |this| {
            let late = this.proof.instruction(write.instruction).inst_ref();
            let actual = format!("nothing in its first iteration, as {late} starts too late");
            this.mismatch(site, this.subject.use_def.describe(wanted), actual)
                .help(format!("the first value passes that move at cycle {at}: start it then"))
        });
    }

    fn report(
        &mut self,
        site: Site,
        wanted: ExpectedValue,
        cause: Cause,
        finding: impl FnOnce(&Self) -> Diagnostic,
    ) {
        const LISTED: usize = 8;
        let next = self.findings.len();
        let index = *self.reported.entry((wanted.producer.id, cause)).or_insert(next);
        if index == next {
            let finding = finding(self);
            self.findings.push(finding);
        } else if self.findings[index].details.notes.len() < LISTED {
            let reader = self.subject.instruction(site.instruction).inst_ref();
            let note = format!("source {} of {reader} fails for the same reason", site.position);
            self.findings[index].details.notes.push(note);
        }
    }

    fn mismatch(&self, site: Site, expected: String, actual: String) -> Diagnostic {
        let subject = self.subject;
        let reader = subject.instruction(site.instruction).inst_ref();
        let message = format!(
            "source {} of {reader} should get {expected}, but gets {actual}",
            site.position
        );
        let span = match site.input {
            Input::Operand(_, operand) => operand.span,
            Input::Literal(folded) => folded.span,
        };
        let mut finding =
            subject.finding_in_words(site.instruction, message).at(&subject.kernel.source, span);
        finding.details.mismatch = Some(Mismatch { operand: site.position, expected, actual });
        finding
    }
}

fn in_words(source: Option<&Operand>) -> String {
    source.map_or("nothing: the source is missing".into(), Operand::to_string)
}
