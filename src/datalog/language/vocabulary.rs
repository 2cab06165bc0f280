//! Warns of a misspelt opcode or meaning in a rule.
//!
//! A built-in column holds opcodes if its name says so. That is propagated to a fixpoint: any other
//! column holds them if some rule joins it with one that does.

use std::collections::BTreeSet;

use super::*;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::wording::{closest, shortened};

/// The relations whose rows introduce opcodes, each with the column that has their names.
const INTRODUCERS: [(&str, usize); 6] = [
    ("known_opcodes", 0),
    ("opcodes", 0),
    ("offers", 0),
    ("move_opcode", 0),
    ("emitted_as", 1),
    ("respelt", 1),
];

type Column = (RelationId, usize);

pub struct Vocabulary<'a> {
    rules: &'a RuleSet,
    /// The columns that hold opcodes or meanings.
    columns: BTreeSet<Column>,
    names: BTreeSet<&'a str>,
}

impl<'a> Vocabulary<'a> {
    /// `None` for rules that know no opcodes.
    pub fn of(rules: &'a RuleSet) -> Option<Self> {
        if !rules.has_built_in("known_opcodes") {
            return None;
        }
        let mut columns = BTreeSet::from([(rules.built_in_id("opcode"), 1)]);
        for (id, relation) in rules.relations.iter().enumerate().filter(|(_, it)| it.layer == 0) {
            for (position, field) in relation.columns.iter().enumerate() {
                if matches!(&*field.name, "opcode" | "meaning") {
                    columns.insert((id, position));
                }
            }
        }
        let mut vocabulary = Self { rules, columns, names: BTreeSet::new() };
        while vocabulary.add_joined_columns() {}
        vocabulary.add_names();
        Some(vocabulary)
    }

    /// `head` is `None` for a query.
    pub fn check(&self, head: Option<&Atom>, body: &Body) -> Vec<Diagnostic> {
        // A name with a dot is an operation of another dialect.
        let is_unknown = |text: &str| !self.names.contains(text) && !text.contains('.');
        let unknown = self.uses(head, body).into_iter().filter(|(text, _)| is_unknown(text));
        let warning = |(text, span)| {
            let name = shortened(text);
            let own = format!("if it is your own, state `known_opcodes(\"{name}\");`");
            let help = match closest(text, self.names.iter().copied()) {
                Some(meant) => format!("did you mean \"{meant}\"? {own}"),
                None => own,
            };
            Diagnostic::warning(format!("\"{name}\" is no known opcode or meaning"))
                .at(&body.source, span)
                .help(help)
        };
        unknown.map(warning).collect()
    }

    /// Returns whether it found more.
    fn add_joined_columns(&mut self) -> bool {
        let (rules, before) = (self.rules, self.columns.len());
        for Clause { head, body, .. } in rules.clauses.iter().filter(|clause| clause.layer > 0) {
            let variables = self.variables(Some(head), body);
            for (column @ (relation, _), term) in cells(Some(head), body) {
                if rules.relations[relation].layer > 0 && is_among(term, &variables) {
                    self.columns.insert(column);
                }
            }
        }
        self.columns.len() > before
    }

    fn add_names(&mut self) {
        let rules = self.rules;
        let introducers = INTRODUCERS.map(|(name, position)| (rules.built_in_id(name), position));
        for Clause { head, body, layer, .. } in &rules.clauses {
            let texts = cells(Some(head), body).take(head.terms.len());
            for (_, term) in texts.filter(|(column, _)| introducers.contains(column)) {
                self.names.extend(text_of(term).into_iter().flat_map(|it| it.split([' ', ','])));
            }
            // A rule that rewrites an operation vouches for its name.
            if *layer > 0 {
                self.names.extend(cells(Some(head), body).filter_map(
                    |(_, term)| match &term.kind {
                        TermKind::Apply(name, _) => Some(&**name),
                        _ => None,
                    },
                ));
            }
        }
        self.names.remove("");
    }

    /// The variables that hold an opcode or a meaning.
    fn variables(&self, head: Option<&Atom>, body: &Body) -> Vec<VariableId> {
        let holding = cells(head, body).filter(|(column, _)| self.columns.contains(column));
        holding.filter_map(|(_, term)| term.as_variable()).collect()
    }

    /// The texts that stand in such a column, or are compared with such a variable.
    fn uses<'b>(&self, head: Option<&'b Atom>, body: &'b Body) -> Vec<(&'b str, Span)> {
        let holding = cells(head, body).filter(|(column, _)| self.columns.contains(column));
        let mut terms: Vec<_> = holding.map(|(_, term)| term).collect();
        let variables = self.variables(head, body);
        for premise in &body.premises {
            match premise {
                Premise::Condition(term) => add_compared(term, &variables, &mut terms),
                Premise::Let(variable, term) if variables.contains(variable) => terms.push(term),
                _ => {}
            }
        }
        terms.into_iter().filter_map(|term| Some((text_of(term)?, term.span))).collect()
    }
}

/// The terms of a rule's atoms, the head's first, each with its column.
fn cells<'a>(head: Option<&'a Atom>, body: &'a Body) -> impl Iterator<Item = (Column, &'a Term)> {
    let atoms = head.into_iter().chain(body.premises.iter().filter_map(Premise::atom));
    atoms.flat_map(|atom| (0..).map(|position| (atom.relation, position)).zip(&atom.terms))
}

fn add_compared<'a>(condition: &'a Term, variables: &[VariableId], compared: &mut Vec<&'a Term>) {
    let TermKind::Binary(operator, left, right) = &condition.kind else { return };
    for (one, other) in [(left, right), (right, left)] {
        if matches!(operator, Operator::Equal | Operator::NotEqual) && is_among(one, variables) {
            compared.push(other);
        }
        add_compared(one, variables, compared);
    }
}

fn is_among(term: &Term, variables: &[VariableId]) -> bool {
    term.as_variable().is_some_and(|variable| variables.contains(&variable))
}

fn text_of(term: &Term) -> Option<&str> {
    match &term.kind {
        TermKind::Constant(Constant::Text(text)) => Some(text),
        _ => None,
    }
}
