//! The limits of the programs' consumers. `docs/targets.md` lists them by number.
//!
//! A limit that certainly breaks a run is an error. One that depends on data is a warning.

mod vectorcgra;
mod zeonica;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::base::diagnostic::Diagnostic;
use crate::base::wording::joined;
use crate::model::kernel::Input;
use crate::model::literal::Literal;
use crate::model::program::{Instruction, Operand, OperandKind, Program, Quirk};
use crate::prove::{Subject, Wanted};
use crate::read::bindings::Bindings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// The Zeonica simulator
    Zeonica,
    /// VectorCGRA's RTL
    Vectorcgra,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Z(u8),
    V(u8),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Z(number) => write!(f, "Z{number}"),
            Self::V(number) => write!(f, "V{number}"),
        }
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut all = (1..=16).map(Self::Z).chain((1..=15).map(Self::V));
        let found = all.find(|limit| limit.to_string().eq_ignore_ascii_case(text.trim()));
        found.ok_or("the limits are Z1 to Z16 and V1 to V15")
    }
}

/// Who will load a program, and with which values for its names.
#[derive(Clone, Default)]
pub struct Consumer {
    pub target: Option<Target>,
    pub bindings: Bindings,
    /// Limits that this user's hardware does not have.
    pub allowed: Vec<Limit>,
}

impl Consumer {
    /// What to write for a literal of the kernel, if not the literal itself.
    pub fn rewrite(&self, literal: &Literal) -> Option<Literal> {
        let bound = self.bindings.value_of(literal);
        match bound.unwrap_or(literal) {
            Literal::Float(float) if self.target == Some(Target::Zeonica) => {
                Some(i64::from(float.binary32_bits()).into())
            }
            _ => bound.cloned(),
        }
    }

    pub fn adapt(&self, program: &mut Program) {
        for source in program.instructions.iter_mut().flat_map(|it| &mut it.sources) {
            if let Some(literal) = source.literal().and_then(|literal| self.rewrite(literal)) {
                source.kind = OperandKind::Literal(literal.into());
            }
        }
    }

    /// The one limit that holds even without a check: no consumer can read a name.
    pub fn unbound_names(&self, subject: &Subject) -> Vec<Diagnostic> {
        self.run(subject, |_| {})
    }

    pub fn limits(&self, subject: &Subject) -> Vec<Diagnostic> {
        match self.target {
            Some(Target::Zeonica) => self.run(subject, zeonica::check),
            _ => self.run(subject, vectorcgra::check),
        }
    }

    fn run(&self, subject: &Subject, check: fn(&mut Limits)) -> Vec<Diagnostic> {
        let Some(target) = self.target else { return Vec::new() };
        let mut limits = Limits { subject, allowed: &self.allowed, findings: Vec::new() };
        limits.check_names(if target == Target::Zeonica { Limit::Z(2) } else { Limit::V(1) });
        check(&mut limits);
        limits.findings
    }
}

/// Collects one target's findings.
struct Limits<'a> {
    subject: &'a Subject<'a>,
    allowed: &'a [Limit],
    findings: Vec<Diagnostic>,
}

impl<'a> Limits<'a> {
    fn add(&mut self, limit: Limit, mut finding: Diagnostic) {
        finding.details.limit = Some(limit.to_string());
        self.findings.push(if self.allowed.contains(&limit) {
            finding.into_warning()
        } else {
            finding
        });
    }

    fn refuse_one(&mut self, limit: Limit, index: usize, predicate: &str, way_out: &str) {
        self.add(limit, self.subject.finding(index, predicate).help(way_out));
    }

    /// An error for each instruction of which `fault` says something.
    fn refuse(
        &mut self,
        limit: Limit,
        way_out: &str,
        fault: impl Fn(usize, &'a Instruction) -> Option<String>,
    ) {
        for (index, instruction) in self.subject.instructions() {
            if let Some(predicate) = fault(index, instruction) {
                self.refuse_one(limit, index, &predicate, way_out);
            }
        }
    }

    /// One warning for all the instructions of which `risk` says something.
    fn warn(
        &mut self,
        limit: Limit,
        way_out: &str,
        risk: impl Fn(usize, &'a Instruction) -> Option<String>,
    ) {
        let mut risks =
            self.subject.instructions().filter_map(|(index, it)| Some((index, risk(index, it)?)));
        let Some((index, predicate)) = risks.next() else { return };
        let warning = self.subject.finding(index, &predicate).help(way_out).into_warning();
        self.add(limit, warning.and_more(risks.count()));
    }

    fn refuse_quirks(&mut self, limit: Limit, quirks: &[Quirk]) {
        let Subject { kernel, program, .. } = self.subject;
        for (tile, quirk) in program.quirks.iter().filter(|(_, quirk)| quirks.contains(quirk)) {
            let (problem, way_out) = match quirk {
                Quirk::NoSlots => ("is listed without slots", "leave the tile out"),
                Quirk::ListedTwice | Quirk::SeveralEntries => {
                    ("is listed twice", "merge the listings")
                }
                Quirk::SlotsOutOfOrder => {
                    ("lists its slots out of order", "list each `index_per_ii` once, ascending")
                }
                Quirk::BadCoreId => ("lacks the right `core_id`", "it is row × columns + column"),
            };
            self.add(
                limit,
                kernel.error_at(kernel.span, format!("tile {tile} {problem}")).help(way_out),
            );
        }
    }

    fn check_names(&mut self, limit: Limit) {
        let name = |source: &'a Operand| match source.literal() {
            Some(Literal::Name(name)) => Some(&**name),
            _ => None,
        };
        let users = self.subject.instructions().flat_map(|(index, it)| {
            it.sources.iter().filter_map(name).map(move |name| (index, name))
        });
        let (users, names): (Vec<usize>, BTreeSet<&str>) = users.unzip();
        let Some(&first) = users.first() else { return };
        let message = format!(
            "the target reads only numbers, and these names are unbound: {}",
            joined(&names, ", ")
        );
        let flags = joined(names.iter().map(|name| format!("--bind {name}=VALUE")), " ");
        let way_out = format!(
            "generate with `{flags}`, or put the values in a `bindings.yaml` beside the input"
        );
        self.add(limit, self.subject.finding_in_words(first, message).help(way_out));
    }
}

impl<'a> Subject<'a> {
    /// What the kernel names for one source of an instruction.
    fn wanted_at(&self, index: usize, position: usize) -> Option<Wanted<'a>> {
        match self.operations[index]?.inputs().nth(position)? {
            Input::Operand(_, operand) => self.use_def.wanted(operand),
            Input::Literal(_) => None,
        }
    }

    /// A source's value, if it is a literal or comes straight from a `CONSTANT`.
    fn known_integer(&self, index: usize, position: usize) -> Option<i64> {
        let constant = || {
            let producer = self.wanted_at(index, position)?.producer;
            let literal = &producer.placement()?.literals.first()?.literal;
            (&*producer.opcode == "CONSTANT").then_some(literal)
        };
        self.instruction(index).sources.get(position)?.literal().or_else(constant)?.as_integer()
    }

    /// A known source that is negative as a 32-bit word.
    fn negative_source(&self, index: usize) -> Option<i64> {
        let known = (0..2).filter_map(|position| self.known_integer(index, position));
        known.into_iter().find(|&value| (value as i32) < 0)
    }
}

/// Limits that both consumers have, under their own numbers.
fn check_back_edges_and_addresses(limits: &mut Limits, back_edge: Limit, address: Limit) {
    let subject = limits.subject;
    let way_out = "map the kernel so that the back edge ends in a register, or use `phi_start`";
    limits.refuse(back_edge, way_out, |index, it| {
        let waits_for_ever = |(position, source): (usize, &Operand)| {
            let port = source.place()?.port()?;
            let is_skipped_at_first = &*it.opcode == "PHI_START" && position == 1;
            (subject.wanted_at(index, position)?.distance > 0 && !is_skipped_at_first)
                .then_some(port)
        };
        let port = it.sources.iter().enumerate().find_map(waits_for_ever)?;
        Some(format!("reads a back edge from the port {port}, so its first firing waits for ever"))
    });
    limits.refuse(address, "flatten the array to one index in the source", |_, it| {
        let count = it.sources.len();
        (&*it.opcode == "GEP" && count > 2)
            .then(|| format!("has {count} sources, and only two are added"))
    });
}
