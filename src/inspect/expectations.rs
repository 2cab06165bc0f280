//! Holds a unit to what its test expects, and shows each difference.

use std::sync::Arc;

use super::DebugSession;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::{counted, joined};
use crate::datalog::language::{Body, Premise};
use crate::datalog::{Answer, Depth};
use crate::model::program::Instruction;
use crate::read::sketch::{Claim, Expectation, FindingPattern, InstructionPattern};

/// How many rows, instructions or findings a note lists.
const MOST_LISTED: usize = 20;

impl DebugSession<'_> {
    /// The findings that nothing expects, and then an error for each expectation that is not met.
    pub fn judge(&mut self, expectations: &[Expectation]) -> Vec<Diagnostic> {
        let is_expected = |finding: &Diagnostic| {
            expectations.iter().any(|Expectation { claim, count, .. }| {
                matches!(claim, Claim::Finding(it) if it.matches(finding) && count.is_none())
            })
        };
        let mut findings = self.diagnostics.clone();
        findings.retain(|finding| !is_expected(finding));
        for Expectation { span, claim, count } in expectations {
            let difference = match claim {
                Claim::Rows(goal) => {
                    self.compare_rows(*goal, *count, &mut findings).unwrap_or_else(Some)
                }
                Claim::Instruction(pattern) => self.compare_instruction(pattern, *count),
                Claim::Program(patterns) => self.compare_program(patterns),
                Claim::Finding(pattern) => self.compare_finding(pattern, *count),
            };
            findings.extend(difference.map(|error| match error.details.location {
                Some(_) => error,
                None => error.at(&self.kernel.source, *span),
            }));
        }
        findings
    }

    /// Fails if `goal` is no query, or a rule fails.
    fn compare_rows(
        &mut self,
        goal: Span,
        count: Option<usize>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        let file = &self.kernel.source;
        let query = Source::new("query", file.slice(goal));
        let in_file = |finding: Diagnostic| match &finding.details.location {
            Some(at) if Arc::ptr_eq(&at.source, &query) => {
                let span = Span::new(goal.start() + at.span.start(), goal.start() + at.span.end());
                finding.at(file, span)
            }
            _ => finding,
        };
        let body = Arc::clone(&self.session.rules.set).query(&query).map_err(in_file)?;
        let mut answer = self.answer(&body).map_err(in_file)?;
        warnings.extend(answer.warnings.drain(..).map(in_file));
        // A `_` binds nothing, and yet each row of a lone relation counts.
        let found = match &*body.premises {
            [Premise::Holds(atom)] => self.session.explain(Depth::SHORT, |provenance| {
                let each =
                    answer.rows.iter().map(|values| provenance.answering(&body, atom, values));
                each.map(|rows| Ok(rows?.len())).sum::<Result<usize, Diagnostic>>()
            })?,
            _ => answer.rows.len(),
        };
        let Some(error) = miscount("row", count, found) else { return Ok(None) };
        let notes = match (found, &*body.premises) {
            (0, _) => self.why_no_row(&body),
            (_, [Premise::Holds(_)]) => vec![self.why(&query.text, Depth::SHORT.less_one())?.text],
            _ => vec![listed("the answers are", self.bindings_in(&answer))],
        };
        Ok(Some(notes.iter().map(|note| note.trim_end()).fold(error, Diagnostic::note)))
    }

    /// Explains the first premise that has no row even alone, and lists its relation's rows.
    fn why_no_row(&mut self, body: &Body) -> Vec<String> {
        for premise in &body.premises {
            let Premise::Holds(atom) = premise else { continue };
            // A premise that computes with another's variables cannot be asked alone.
            let Ok(why) = self.why(body.source.slice(atom.span), Depth::SHORT) else { continue };
            if !why.holds {
                let database = &self.session.database;
                let rows = database.sorted_rows(atom.relation).into_iter();
                let rows = rows.map(|(_, row)| database.show_row(atom.relation, row));
                let name = &database.rules.relations[atom.relation].name;
                return vec![why.text, listed(&format!("the rows of `{name}` are"), rows)];
            }
        }
        vec!["its relations have rows, but no rows meet all the premises together".into()]
    }

    fn bindings_in(&self, Answer { columns, rows, .. }: &Answer) -> Vec<String> {
        let show = |ty, cell| self.session.database.show(ty, cell);
        let line = |row: &Vec<_>| {
            let cells = columns.iter().zip(row);
            joined(cells.map(|((name, ty), &cell)| format!("{name} = {}", show(*ty, cell))), ", ")
        };
        rows.iter().map(line).collect()
    }

    fn compare_instruction(
        &self,
        pattern: &InstructionPattern,
        count: Option<usize>,
    ) -> Option<Diagnostic> {
        let all = self.in_time_order();
        let (matching, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| pattern.matches(it));
        let error = miscount("instruction", count, matching.len())?;
        Some(error.note(match &*matching {
            [] => listed("the instructions are", others.into_iter().map(line)),
            _ => listed("these match", matching.into_iter().map(line)),
        }))
    }

    fn compare_program(&self, patterns: &[InstructionPattern]) -> Option<Diagnostic> {
        let (mut extra, mut patterns) = (self.in_time_order(), Vec::from_iter(patterns));
        // A vague pattern must not take the one instruction that an exact one fits.
        patterns.sort_by_key(|pattern| pattern.vagueness());
        patterns.retain(|pattern| {
            let found = extra.iter().position(|instruction| pattern.matches(instruction));
            found.map(|position| extra.remove(position)).is_none()
        });
        let mut error = Diagnostic::error("the program is not the expected one");
        if !patterns.is_empty() {
            let missing =
                patterns.iter().map(|it| format!("- {}", self.kernel.source.slice(it.span)));
            error = error.note(listed("these are missing", missing));
        }
        if !extra.is_empty() {
            let lines = extra.iter().map(|instruction| format!("+ {}", line(instruction)));
            error = error.note(listed("these are not expected", lines));
        }
        (!error.details.notes.is_empty()).then_some(error)
    }

    fn compare_finding(
        &self,
        pattern: &FindingPattern,
        count: Option<usize>,
    ) -> Option<Diagnostic> {
        let found = self.diagnostics.iter().filter(|finding| pattern.matches(finding)).count();
        let heading =
            |it: &Diagnostic| it.to_string().lines().next().unwrap_or_default().to_owned();
        let findings = listed("the findings are", self.diagnostics.iter().map(heading));
        Some(miscount("finding", count, found)?.note(findings))
    }

    fn in_time_order(&self) -> Vec<&Instruction> {
        let mut instructions = Vec::from_iter(&self.program.instructions);
        instructions.sort_by_key(|instruction| (instruction.time, instruction.id));
        instructions
    }
}

fn miscount(noun: &str, expected: Option<usize>, found: usize) -> Option<Diagnostic> {
    let message = match expected {
        None if found == 0 => format!("there is no such {noun}"),
        Some(expected) if expected != found => {
            let found = if found == 0 { "none".into() } else { found.to_string() };
            format!("expected {}, but found {found}", counted(expected, &format!("such {noun}")))
        }
        _ => return None,
    };
    Some(Diagnostic::error(message))
}

/// As a test would expect it.
fn line(it: &Instruction) -> String {
    format!("{} {}@{} {} {}", it.id, it.tile, it.time, it.opcode, it.operands()).trim_end().into()
}

fn listed(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let mut lines = lines.into_iter();
    let shown = joined(lines.by_ref().take(MOST_LISTED), "\n");
    match lines.count() {
        0 if shown.is_empty() => format!("{heading}: none"),
        0 => format!("{heading}:\n{shown}"),
        more => format!("{heading}:\n{shown}\nand {more} more"),
    }
}
