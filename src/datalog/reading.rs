//! Prints a body's premises with values in place of their variables, in the rule language's syntax.

use super::expression::Pattern;
use super::goal::Goals;
use super::language::*;
use super::{Cell, Database};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::joined;

pub struct Reading<'a> {
    database: &'a mut Database,
    body: &'a Body,
    bindings: &'a [Option<Cell>],
}

impl<'a> Reading<'a> {
    pub fn new(database: &'a mut Database, body: &'a Body, bindings: &'a [Option<Cell>]) -> Self {
        Self { database, body, bindings }
    }

    fn values(&self) -> Vec<Cell> {
        self.bindings[..self.body.variables.len()].iter().map(|cell| cell.unwrap_or(0)).collect()
    }

    fn value(&mut self, term: &Term) -> Result<Option<Cell>, Diagnostic> {
        let is_open = |kind: &TermKind| match kind {
            TermKind::Variable(variable_id) => self.bindings[*variable_id].is_none(),
            _ => matches!(kind, TermKind::Wildcard),
        };
        if term.contains(&is_open) {
            Ok(None)
        } else {
            self.database.value(self.body, term, self.values())
        }
    }

    /// The value of each column that has one.
    pub fn pattern(&mut self, atom: &Atom) -> Result<Vec<Option<Cell>>, Diagnostic> {
        atom.terms.iter().map(|term| self.value(term)).collect()
    }

    /// What an atom's columns must match, and the values of the variables in those patterns.
    pub fn patterns(&mut self, atom: &Atom) -> Result<(Vec<Pattern>, Vec<Cell>), Diagnostic> {
        let mut values = self.values();
        let mut goals = Goals::new(self.database, self.body);
        let columns =
            atom.terms.iter().map(|term| goals.pattern(term)).collect::<Result<_, _>>()?;
        atom.terms.iter().try_for_each(|term| self.add_computed(term, &mut values))?;
        Ok((columns, values))
    }

    /// A pattern has a new variable for each computed part, numbered from left to right.
    fn add_computed(&mut self, term: &Term, values: &mut Vec<Cell>) -> Result<(), Diagnostic> {
        match term.kind {
            TermKind::Binary(..) | TermKind::Format(_) => {
                values.push(self.value(term)?.unwrap_or(0))
            }
            _ => term.parts().try_for_each(|part| self.add_computed(part, values))?,
        }
        Ok(())
    }

    pub fn atom(&mut self, atom: &Atom) -> Result<String, Diagnostic> {
        let pattern = self.pattern(atom)?;
        let relation = &self.database.rules.relations[atom.relation];
        let columns = relation.types().zip(&atom.terms).zip(pattern).map(|((ty, term), cell)| {
            match (cell, &term.kind) {
                (Some(cell), _) => self.database.spell(ty, cell),
                (None, TermKind::Apply(..) | TermKind::Leaf(_)) => self.term(term, 0),
                // All its variables have values, so it failed: show how.
                (None, _) if term.unbound(&|id| self.bindings[id].is_some()).is_none() => {
                    self.term(term, 0)
                }
                (None, _) => "_".into(),
            }
        });
        Ok(row(relation, columns))
    }

    pub fn premise(&mut self, premise: &Premise) -> Result<String, Diagnostic> {
        let row = premise.atom().map(|atom| self.atom(atom)).transpose()?.unwrap_or_default();
        Ok(match premise {
            Premise::Holds(_) => row,
            Premise::Absent(_) => format!("no {row}"),
            Premise::Condition(term) => self.term(term, 0),
            Premise::Let(variable_id, term) => {
                format!("{} = {}", self.variable(*variable_id), self.term(term, 0))
            }
            Premise::Match(pattern, term) => {
                format!("{} = {}", self.term(pattern, 0), self.term(term, 0))
            }
            Premise::Range(variable_id, [first, end]) => {
                format!(
                    "{} in {}..{}",
                    self.variable(*variable_id),
                    self.term(first, 0),
                    self.term(end, 0)
                )
            }
            Premise::Aggregate(Aggregate { result, function, column, atom, .. }) => {
                let columns = &self.database.rules.relations[atom.relation].columns;
                let over = column.map_or("", |column| &columns[column].name);
                format!("{} = {}({over}) in {row}", self.variable(*result), function.name())
            }
        })
    }

    /// The term with values for its variables, in parentheses if it binds below `precedence`.
    fn term(&self, term: &Term, precedence: u8) -> String {
        match &term.kind {
            TermKind::Wildcard => "_".into(),
            TermKind::Variable(variable_id) => self.variable(*variable_id),
            TermKind::Binary(operator, left, right) => {
                let own = operator.precedence();
                let (left, right) = (self.term(left, own), self.term(right, own + 1));
                let text = format!("{left} {} {right}", operator.symbol());
                if own < precedence { format!("({text})") } else { text }
            }
            TermKind::Styled(_, value) => self.term(value, precedence),
            TermKind::Leaf(value) => format!("#{}", self.term(value, u8::MAX)),
            TermKind::Apply(name, arguments) => {
                format!("{name}({})", joined(arguments.iter().map(|part| self.term(part, 0)), ", "))
            }
            TermKind::Format(pieces) => {
                let (mut template, mut arguments) = (String::new(), String::new());
                for piece in pieces {
                    if let TermKind::Constant(Constant::Text(words)) = &piece.kind {
                        template += &words.replace('{', "{{").replace('}', "}}");
                    } else {
                        template += &match &piece.kind {
                            TermKind::Styled(style, _) => format!("{{:{style}}}"),
                            _ => "{}".into(),
                        };
                        arguments += &format!(", {}", self.term(piece, 0));
                    }
                }
                format!("format!({}{arguments})", quote(&template))
            }
            TermKind::Constant(Constant::Number(number)) => number.to_string(),
            TermKind::Constant(Constant::Text(text)) => quote(text),
            TermKind::Constant(_) => self.body.source.slice(term.span).into(),
        }
    }

    fn variable(&self, variable_id: VariableId) -> String {
        let Variable { name, ty } = &self.body.variables[variable_id];
        let known = ty.zip(self.bindings[variable_id]);
        known.map_or_else(|| name.to_string(), |(ty, cell)| self.database.spell(ty, cell))
    }
}

impl Database {
    /// The row as a query would write it, with its columns' names.
    pub fn show_row(&self, relation: RelationId, cells: &[Cell]) -> String {
        let relation = &self.rules.relations[relation];
        row(relation, relation.types().zip(cells).map(|(ty, &cell)| self.spell(ty, cell)))
    }

    fn spell(&self, ty: Type, cell: Cell) -> String {
        if ty == Type::Text { quote(self.text(cell)) } else { self.show(ty, cell) }
    }
}

fn row(relation: &Declaration, values: impl Iterator<Item = String>) -> String {
    let columns = relation.columns.iter().zip(values);
    let columns = columns.map(|(column, value)| format!("{}: {value}", column.name));
    format!("{}({})", relation.name, joined(columns, ", "))
}
