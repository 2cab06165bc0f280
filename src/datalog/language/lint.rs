//! Warns of rules and queries that are valid, and probably do not say what was meant.

use std::collections::BTreeMap;

use super::{Body, Clause, RuleSet, Type, VariableId};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::wording::{closest, shortened};

/// One place where a variable is written.
pub struct Mention {
    name: String,
    ty: Type,
    span: Span,
}

/// Leaves out the names that are meant to match anything: `_rest`, and an aggregate's own.
pub fn mentions(body: &Body, written: &[(VariableId, Span)]) -> Vec<Mention> {
    let mention = |&(variable_id, span): &(VariableId, Span)| {
        let variable = &body.variables[variable_id];
        if variable.name.starts_with('_') {
            return None;
        }
        Some(Mention { name: variable.name.to_string(), ty: variable.ty?, span })
    };
    written.iter().filter_map(mention).collect()
}

/// `clauses` are the heads of one rule.
pub fn rule(rules: &RuleSet, clauses: &[Clause], mentions: Vec<Mention>) -> Vec<Diagnostic> {
    let source = &clauses[0].body.source;
    let idle = clauses.iter().filter_map(|Clause { head, .. }| {
        let relation = &rules.relations[head.relation];
        relation.is_loaded.then(|| {
            Diagnostic::warning(format!("deriving `{}` changes no instruction", relation.name))
                .at(source, head.span)
                .note("its rows describe the input: only other rules see one that a rule adds")
                .help("to change the program, derive a move or an edit; `tilerules relations` lists them")
        })
    });
    let slips = variables(mentions).filter_map(|(first, is_alone)| {
        let warning = miscased(rules, &first, is_alone).or_else(|| {
            let name = shortened(&first.name);
            is_alone.then(|| {
                Diagnostic::warning(format!("the variable `{name}` is used only once"))
                    .help(format!("check its spelling; for any value, write `_` or `_{name}`"))
            })
        });
        warning.map(|warning| warning.at(source, first.span))
    });
    idle.chain(slips).collect()
}

/// A variable that a query uses once is a column of its answer, so only a near-miss name is
/// suspect.
pub fn query(rules: &RuleSet, body: &Body, mentions: Vec<Mention>) -> Vec<Diagnostic> {
    let slip = |(first, is_alone): (Mention, bool)| {
        Some(miscased(rules, &first, is_alone)?.at(&body.source, first.span))
    };
    variables(mentions).filter_map(slip).collect()
}

/// Each variable's first mention, and whether it is the only one.
fn variables(mut mentions: Vec<Mention>) -> impl Iterator<Item = (Mention, bool)> {
    // Each head of a rule reports the body's mentions again.
    mentions.sort_by_key(|mention| mention.span.start());
    mentions.dedup_by_key(|mention| mention.span);
    let mut counts = BTreeMap::new();
    mentions.iter().for_each(|mention| *counts.entry(mention.name.clone()).or_insert(0) += 1);
    mentions.into_iter().filter_map(move |mention| {
        let count = counts.remove(&mention.name)?;
        Some((mention, count == 1))
    })
}

fn miscased(rules: &RuleSet, variable: &Mention, is_alone: bool) -> Option<Diagnostic> {
    let name = variable.name.as_str();
    let has_capital = name.contains(char::is_uppercase);
    if variable.ty != Type::Place || !has_capital && !is_alone {
        return None;
    }
    let places: Vec<_> = rules.named_places().map(|place| place.to_string()).collect();
    let meant = closest(name, places.iter().map(String::as_str))?;
    let is_slip = meant.eq_ignore_ascii_case(&name.replace('_', ""))
        || meant.eq_ignore_ascii_case(name)
        || has_capital && is_alone && name.len() > 3;
    is_slip.then(|| {
        Diagnostic::warning(format!("`{name}` is a variable, which matches any place"))
            .help(format!("did you mean `{meant}`?"))
    })
}
