//! Works out what `why` is asked about, and puts its story and its derivations together.

use std::sync::Arc;

use super::story::served_by_hand_on;
use super::{DebugSession, Explainer};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::wording::shortened;
use crate::datalog::language::{Function, Premise};
use crate::datalog::{Cell, Column, Depth};
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::program::{Instruction, Program};

/// A pattern with more matches than this is a query, and the rest are only counted.
const MOST_TREES: usize = 20;

pub struct Explanation {
    pub text: String,
    /// False for a fact that does not hold.
    pub holds: bool,
    /// What the subject probably did not mean.
    pub warnings: Vec<Diagnostic>,
}

/// A relation's name, and a row of it with some columns left open.
type Fact = (&'static str, Vec<Option<Cell>>);

impl DebugSession<'_> {
    /// `subject` is an instruction's id, an operation's id or SSA name, a fact, or `ii`.
    pub fn why(&mut self, subject: &str, depth: Depth) -> Result<Explanation, Diagnostic> {
        let subject = subject.trim();
        if subject.eq_ignore_ascii_case("ii") {
            return Ok(Explanation { text: self.why_ii()?, holds: true, warnings: Vec::new() });
        }
        let find = |program: &Program, id| {
            program.instructions.iter().position(|instruction| instruction.id == id)
        };
        let id = match subject.parse::<i64>() {
            Ok(id) => Some(id),
            Err(_) if subject.starts_with('%') => self.kernel.defining(subject).map(|op| op.id.0),
            Err(_) => return self.why_fact(subject, depth),
        };
        let kernel = self.session.mapping();
        let routed = id.and_then(|id| find(&self.routed, id));
        let routed = routed.map(|index| &self.routed.instructions[index]);
        // A hand-on may have the `dfg_id` of a move that emits nothing, which a name then means.
        let is_namesake = subject.starts_with('%')
            && routed.is_some_and(|instruction| instruction.origin != id.map(OpId));
        let finished = id.and_then(|id| find(&self.program, id)).filter(|_| !is_namesake);
        let routed = routed.filter(|_| !subject.starts_with('%'));
        // An inserted operation has a story of its own, and a move is told of by its route.
        let is_placed = |op: &&Operation| op.placement().is_some();
        let own = id.and_then(|id| kernel.operation(OpId(id)));
        let origin = routed.and_then(|it| kernel.operation(it.origin?));
        let inserted = own.filter(is_placed).filter(|op| self.kernel.operation(op.id).is_none());
        let op = inserted.or(origin).or(own);
        let mut text =
            id.filter(|_| !is_namesake).and_then(|id| self.departures(id)).unwrap_or_default();
        let Some(op) = op else {
            let message =
                format!("{} has no instruction or operation `{}`", kernel.name, shortened(subject));
            let help =
                "give an `id` from the YAML, a `dfg_id`, an SSA name such as `%35`, or a fact";
            let explanation =
                finished.map(|_| Explanation { text, holds: true, warnings: Vec::new() });
            return explanation.ok_or_else(|| Diagnostic::error(message).help(help));
        };
        if !text.is_empty() {
            text += if self.is_given {
                "\nAs it was mapped:\n\n"
            } else {
                "\nIn the final mapping:\n\n"
            };
        }
        let instruction = routed.filter(|it| it.id != op.id.0);
        let explainer = self.explainer();
        text += &instruction.map(|it| introduce(kernel, it, op)).unwrap_or_default();
        let is_hand_on = instruction.is_some_and(|mov| served_by_hand_on(kernel, mov).is_some());
        text += &if is_hand_on { explainer.of_hand_on(op) } else { explainer.story(op) };
        let facts = facts_behind(&explainer, op, instruction);
        let rules = Arc::clone(&self.session.rules.set);
        // A story rests on several rows, so each gets a shallower tree.
        self.session.explain(depth.less_one(), |provenance| {
            for (name, pattern) in facts {
                let relation = rules.built_in_id(name);
                for number in provenance.matching(relation, &pattern)? {
                    text = text + "\n" + &provenance.derivation(relation, number)?;
                }
            }
            Ok(Explanation { text, holds: true, warnings: Vec::new() })
        })
    }

    fn why_fact(&mut self, fact: &str, depth: Depth) -> Result<Explanation, Diagnostic> {
        let body =
            Arc::clone(&self.session.rules.set).query(&Source::new("subject", bare_fact(fact)))?;
        let [Premise::Holds(atom)] = body.premises.as_slice() else {
            return Err(Diagnostic::error("`why` explains one fact")
                .at(&body.source, body.span)
                .help("find the rows with `query`, then ask about one, as in `deposit(175, _, 12, _, _)`"));
        };
        // Through the query, so that a variable named twice constrains the rows as it does there.
        let answer = self.answer(&body)?;
        self.session.explain(depth, |provenance| {
            let mut numbers = Vec::new();
            for values in &answer.rows {
                numbers.extend(provenance.answering(&body, atom, values)?);
            }
            if numbers.is_empty() {
                return Ok(Explanation {
                    text: provenance.absence(&body, atom)?,
                    holds: false,
                    warnings: answer.warnings,
                });
            }
            let trees = numbers
                .iter()
                .take(MOST_TREES)
                .map(|&number| provenance.derivation(atom.relation, number));
            let mut text = trees.collect::<Result<Vec<_>, _>>()?.join("\n");
            if numbers.len() > MOST_TREES {
                text += &format!(
                    "\n{} more rows match: fill in more columns.\n",
                    numbers.len() - MOST_TREES
                );
            }
            Ok(Explanation { text, holds: true, warnings: answer.warnings })
        })
    }
}

/// The row in a line that `why` has printed, without the words and the place around it.
fn bare_fact(line: &str) -> &str {
    let mut fact = line.trim_start_matches(['├', '└', '│', '─', ' ']);
    for word in ["holds: ", "fails: ", "it gives ", "no "] {
        fact = fact.strip_prefix(word).filter(|rest| !rest.starts_with('(')).unwrap_or(fact);
    }
    let after_fold = Function::ALL.iter().find_map(|function| {
        let (result, fold) = fact.split_once(&format!(" = {}(", function.name()))?;
        (result.starts_with('"') || !result.contains('(')).then_some(fold.split_once(") in ")?.1)
    });
    let fact = after_fold.unwrap_or(fact);
    let fact = fact.strip_suffix(" does not hold").unwrap_or(fact);
    // No place holds a quote, so a `)` before the last quote is part of a text.
    let after_texts = fact.rfind('"').unwrap_or(0);
    fact[after_texts..].find(")  ").map_or(fact, |at| &fact[..=after_texts + at])
}

fn introduce(kernel: &Kernel, instruction: &Instruction, op: &Operation) -> String {
    let (inst_ref, operands) = (instruction.inst_ref(), instruction.operands());
    let namesake = kernel.operation(OpId(instruction.id)).map(|other| {
        format!(
            "Its id is also the `dfg_id` of {}, which is not meant here.\n",
            kernel.describe(other)
        )
    });
    let purpose = match served_by_hand_on(kernel, instruction) {
        Some(_) => "hands on the input of",
        None => "is made for",
    };
    let (served, namesake) = (kernel.describe(op), namesake.unwrap_or_default());
    format!("{inst_ref}, {operands}, {purpose} {served}.\n{namesake}\n")
}

/// The rows that a story rests on: all of an operation's, or only one instruction's.
fn facts_behind(
    explainer: &Explainer,
    op: &Operation,
    instruction: Option<&Instruction>,
) -> Vec<Fact> {
    let id = Some(op.id.cell());
    let Some(journey) = explainer.journey(op.id) else {
        let hand_on = ("hand_on", vec![id, None, None, None, None]);
        if instruction.is_some() {
            return vec![hand_on];
        }
        let (fills, opcode) = (("fills", vec![None, id]), ("emitted_as", vec![id, None]));
        let ends = ["reads", "writes"].map(|relation| (relation, vec![id, None, None]));
        return [opcode].into_iter().chain(ends).chain([hand_on, fills]).collect();
    };
    let rows = journey.rows.iter().filter(|row| instruction.is_none_or(|it| it.time == row.time));
    let rows = rows.map(|row| {
        let cells = [op.id.cell(), row.tile.cell(), row.time, row.from.cell(), row.to.cell()];
        (row.relation, cells.map(Some).to_vec())
    });
    if instruction.is_some() {
        return rows.collect();
    }
    let write = journey.source.zip(journey.first_place).map(|((producer, result), place)| {
        let (producer, place) = (Some(producer.cell()), Some(place.cell()));
        match explainer.hand_on(journey) {
            Some(_) => ("hand_on", vec![producer, None, None, None, place]),
            None => ("writes", vec![producer, Some(result), place]),
        }
    });
    let reads = journey
        .deliveries
        .iter()
        .map(|it| ("reads", vec![Some(it.consumer.cell()), Some(it.operand), None]));
    write.into_iter().chain(rows).chain(reads).collect()
}
