//! Blames a user's rules for the faults that a kernel does not have without them.
//!
//! The proof knows no rule, so its advice is about the mapping. To tell the two apart, the unit
//! goes through the stages once more, with the built-in rules alone.

use super::{Derived, Driver, Outcome, Unit};
use crate::base::diagnostic::{Details, Diagnostic};
use crate::base::wording::joined;
use crate::engine::{Rules, Session};

/// Beyond these, a finding only counts the rules.
const MOST_CITED: usize = 4;

/// A user's rule that changed the program.
struct Change {
    /// The operation or the instruction that it changed.
    subject: Option<i64>,
    /// `file:line`.
    rule: String,
}

impl Change {
    fn is_of(&self, fault: &Diagnostic) -> bool {
        fault.details.instruction.as_ref().is_some_and(|inst_ref| self.subject == Some(inst_ref.id))
    }
}

pub fn cite_users_rules(driver: &Driver, unit: Unit, outcome: &mut Outcome) {
    if unit.given.is_some() || !outcome.has_failed() {
        return;
    }
    let changes = changes(outcome);
    if changes.is_empty() {
        return;
    }
    let plain = Driver {
        rules: Rules::built_in(driver.rules.max_rows),
        is_inspecting: false,
        ..driver.clone()
    }
    .run(unit);
    let is_new =
        |fault: &Diagnostic| plain.diagnostics.iter().all(|it| it.message != fault.message);
    for fault in outcome.diagnostics.iter_mut().filter(|found| found.is_error() && is_new(found)) {
        let direct = rules_of(changes.iter().filter(|change| change.is_of(fault)));
        if !is_about_the_mapping(fault, unit) {
            fault
                .details
                .notes
                .extend(direct.map(|rules| format!("{rules} changed this instruction")));
            continue;
        }
        let rules = direct.or_else(|| rules_of(changes.iter())).unwrap_or_default();
        if plain.has_failed() {
            fault.details.notes.push(format!("{rules} changed this program"));
        } else {
            let help = format!("the mapping holds without your rules: check {rules}");
            // Advice on which rows to derive still holds.
            let earlier = fault.details.help.replace(help);
            fault.details.notes.extend(earlier.filter(|advice| advice.starts_with("derive ")));
        }
    }
}

/// A finding of the proof or of the routes. A limit, a lint or a refused row has its own advice.
fn is_about_the_mapping(fault: &Diagnostic, unit: Unit) -> bool {
    let Details { location, limit, help, .. } = &*fault.details;
    let is_in_kernel =
        location.as_ref().is_some_and(|at| at.source.name == unit.kernel.source.name);
    is_in_kernel && limit.is_none() && help.is_some()
}

fn changes(Outcome { derived, repairs, .. }: &Outcome) -> Vec<Change> {
    let Some(Derived { session: session @ Session { rules, .. }, .. }) = derived else {
        return Vec::new();
    };
    let routed = session.users_routing().map(|(subject, rule)| Change { subject, rule });
    let own: Vec<_> = rules.users_clauses().map(|clause| clause.cite()).collect();
    let edited = repairs.iter().flat_map(|repair| {
        let cited = repair.rules.iter().filter(|&rule| own.contains(rule));
        cited.map(|rule| Change { subject: Some(repair.instruction), rule: rule.clone() })
    });
    routed.chain(edited).collect()
}

/// `the rule at mine.dl:3`, or `None` for no change.
fn rules_of<'a>(changes: impl Iterator<Item = &'a Change>) -> Option<String> {
    let mut rules = Vec::new();
    for Change { rule, .. } in changes {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    let cited = joined(rules.iter().take(MOST_CITED), ", ");
    match rules.len() {
        0 => None,
        1 => Some(format!("the rule at {cited}")),
        2..=MOST_CITED => Some(format!("the rules at {cited}")),
        count => Some(format!("the rules at {cited} and {} more", count - MOST_CITED)),
    }
}
