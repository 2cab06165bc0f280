//! Every source of a placed operation holds what the kernel names for it.

use std::mem::discriminant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::Blame;
use super::trace::{Origin, Passage, Read};
use super::{Proof, REGENERATE, Rewrite, Subject, Tracer, Wanted};
use crate::base::diagnostic::{Diagnostic, Mismatch};
use crate::base::grid::Place;
use crate::base::parallel;
use crate::base::wording::counted;
use crate::model::kernel::{Input, OpId, Operation, Use};
use crate::model::literal::Literal;
use crate::model::program::Operand;
use crate::model::wiring::Write;

const FOLLOW: &str =
    "follow the value with `tilerules why`; if the program is generated, map the kernel again";

/// What went wrong on a value's way. Operands with the same cause share one finding.
#[derive(PartialEq, Eq, Hash)]
enum Cause {
    Gets(Option<usize>),
    Gap(usize, Place),
    Late(usize),
}

/// Source `position` of an instruction.
#[derive(Clone, Copy)]
struct Site<'a> {
    instruction: usize,
    position: usize,
    input: Input<'a>,
}

struct Operands<'p, 'a> {
    proof: &'p Proof<'a>,
    tracer: &'p Tracer<'p>,
    contested: &'p FxHashSet<(usize, Place)>,
    unread: &'p [Write],
    findings: Vec<Diagnostic>,
    /// The index of the finding for each cause.
    reported: FxHashMap<(OpId, Cause), usize>,
    early: FxHashSet<usize>,
    way: Vec<Passage>,
}

pub fn check(
    proof: &Proof,
    tracer: &Tracer,
    rewrite: Rewrite,
    contested: &FxHashSet<(usize, Place)>,
    unread: &[Write],
) -> Vec<Diagnostic> {
    let subject = proof.subject;
    let findings = |placed: &[(usize, &Operation)]| {
        let (findings, reported, early, way) = Default::default();
        let mut operands =
            Operands { proof, tracer, contested, unread, findings, reported, early, way };
        placed.iter().for_each(|&(index, op)| operands.check_instruction(index, op, rewrite));
        operands.findings
    };
    let placed = subject.operations.iter().enumerate();
    let mut placed: Vec<_> = placed.filter_map(|(index, op)| Some((index, (*op)?))).collect();
    placed.retain(|(_, op)| !proof.faulty.contains(&op.id));
    // Tile by tile is the faster order. In order of time, a cause is reported where it first shows.
    let by_tile = parallel::map(subject.operations.len(), placed.chunks(parallel::CHUNK), findings);
    if by_tile.iter().all(Vec::is_empty) {
        return Vec::new();
    }
    placed.sort_by_key(|&(index, _)| subject.instruction(index).time);
    findings(&placed)
}

impl<'a> Operands<'_, 'a> {
    fn check_instruction(&mut self, instruction: usize, op: &'a Operation, rewrite: Rewrite) {
        let subject = self.proof.subject;
        let sources = &subject.instruction(instruction).sources;
        let count = op.inputs().count();
        let reported = self.findings.len();
        for (position, input) in op.inputs().enumerate() {
            let site = Site { instruction, position, input };
            let source = sources.get(position);
            match input {
                Input::Literal(folded) => {
                    self.check_literal(site, &folded.literal, source, rewrite)
                }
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
            self.findings.push(subject.finding(instruction, &predicate).help(REGENERATE));
        }
    }

    fn check_literal(
        &mut self,
        site: Site,
        literal: &Literal,
        source: Option<&Operand>,
        rewrite: Rewrite,
    ) {
        let rewritten = rewrite(literal);
        if source
            .and_then(Operand::literal)
            .is_some_and(|it| denotes(it, literal, rewritten.as_ref()))
        {
            return;
        }
        let help = match (literal, &rewritten) {
            (Literal::Name(name), None) => {
                format!("if that is its value, say so with `--bind {name}=…`")
            }
            _ => REGENERATE.into(),
        };
        let expected = rewritten.as_ref().unwrap_or(literal).to_string();
        let finding = self.mismatch(site, expected, spelling(source));
        self.findings.push(finding.help(help));
    }

    fn check_operand(&mut self, site: Site, operand: &'a Use, source: Option<&Operand>) {
        let Subject { kernel, use_def, .. } = self.proof.subject;
        let finding = match (use_def.wanted(operand), source.and_then(Operand::place)) {
            (Some(wanted), Some(place)) => return self.check_value(site, wanted, place),
            (Some(wanted), None) => {
                self.mismatch(site, use_def.describe(wanted), spelling(source)).help(REGENERATE)
            }
            (None, _) => kernel
                .error_at(operand.span, "no one placed operation produces this operand")
                .help("map the kernel again"),
        };
        self.findings.push(finding);
    }

    fn check_value(&mut self, site: Site, wanted: Wanted, place: Place) {
        if self.proof.faulty.contains(&wanted.producer.id) {
            return;
        }
        let read = self.tracer.first_read(site.instruction, place, wanted);
        let origin = self.tracer.steady(read, &mut self.way);
        if self.tracer.is(origin, wanted, 0) {
            return self.check_start(site, wanted, read);
        }
        let is_contested =
            |it: &Passage| self.contested.contains(&(it.write.instruction, it.write.place));
        if self.proof.is_faulty(origin) || self.way.iter().any(is_contested) {
            return;
        }
        let cause = match origin {
            Origin::Result { instruction, .. } => Cause::Gets(Some(instruction)),
            Origin::Nothing(read) => Cause::Gap(read.instruction, read.place),
            Origin::Circle => Cause::Gets(None),
        };
        self.report(site, wanted, cause, |this| {
            let blame = Blame { proof: this.proof, tracer: this.tracer, wanted };
            let mut finding = this
                .mismatch(site, this.proof.subject.use_def.describe(wanted), blame.received(origin))
                .label(format!("read from {} at cycle {}", read.place, read.time));
            let clue = blame.overwrite(read, &this.way).or_else(|| blame.last_seen(this.unread));
            finding.details.notes.extend(clue);
            finding.help(FOLLOW)
        });
    }

    /// Right modulo II is not enough: each move must be firing when the first value passes.
    fn check_start(&mut self, site: Site, wanted: Wanted, read: Read) {
        let subject = self.proof.subject;
        for &Passage { write, at } in self.way.iter().filter(|it| it.write.time < it.at) {
            if self.early.insert(write.instruction) {
                let predicate = format!("starts early: the first value passes at cycle {at}");
                let note = "until then it moves nothing, and a simulator that waits for its source may stall";
                self.findings
                    .push(subject.finding(write.instruction, &predicate).note(note).into_warning());
            }
        }
        if self.way.iter().any(|passage| passage.write.time > passage.at)
            && let Some(Passage { write, at }) = self.tracer.starved_by(read, wanted)
        {
            self.report(site, wanted, Cause::Late(write.instruction), |this| {
                let late = subject.instruction(write.instruction).culprit();
                let actual = format!("nothing in its first iteration, as {late} starts too late");
                this.mismatch(site, subject.use_def.describe(wanted), actual)
                    .help(format!("the first value passes that move at cycle {at}: start it then"))
            });
        }
    }

    fn report(
        &mut self,
        site: Site,
        wanted: Wanted,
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
            let reader = self.proof.subject.instruction(site.instruction).culprit();
            let note = format!("source {} of {reader} fails for the same reason", site.position);
            self.findings[index].details.notes.push(note);
        }
    }

    fn mismatch(&self, site: Site, expected: String, actual: String) -> Diagnostic {
        let subject = self.proof.subject;
        let reader = subject.instruction(site.instruction).culprit();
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

fn spelling(source: Option<&Operand>) -> String {
    source.map_or("nothing: the source is missing".into(), Operand::to_string)
}

/// A program may keep the kernel's literal, or hold what it is rewritten to.
fn denotes(written: &Literal, literal: &Literal, rewritten: Option<&Literal>) -> bool {
    let Some(rewritten) = rewritten else { return literal.is_denoted_by(written) };
    // A float's bits may be written as a signed or as an unsigned word.
    let is_same_word = matches!(literal, Literal::Float(_))
        && written
            .as_integer()
            .is_some_and(|word| Some(word.wrapping_add(1 << 32)) == rewritten.as_integer());
    is_same_word
        || rewritten.is_denoted_by(written)
        || discriminant(literal) == discriminant(written) && literal.is_denoted_by(written)
}
