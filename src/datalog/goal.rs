//! Normalizes a body into goals that may run in any order.
//!
//! Invariant: a computation that can fail is never part of a lookup. `reg(m, s + 1, r)` becomes
//! `reg(m, x, r)` and `x == s + 1`, so either can bind `x`, and one can be judged without the other.

use super::expression::{Expression, Pattern};
use super::language::*;
use super::term::Node;
use super::{Column, Database};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::shortened;

pub struct Rows {
    pub relation: RelationId,
    pub columns: Vec<Pattern>,
}

/// How an aggregate makes one value of its rows.
#[derive(Clone)]
pub struct Fold {
    pub function: Function,
    pub column: Option<(usize, Type)>,
    pub separator: String,
    pub order: Option<(usize, Type)>,
}

pub enum Goal {
    Scan {
        rows: Rows,
        only_new: bool,
    },
    Absent(Rows),
    Test(Expression),
    Match(Pattern, VariableId),
    Fold(Rows, Fold, VariableId),
    /// The first variable is from the second up to, and without, the third.
    Range([VariableId; 3]),
}

pub struct Goals<'a> {
    database: &'a mut Database,
    body: &'a Body,
    pub goals: Vec<Goal>,
    /// The body's variables, and after them those that stand for computed values.
    pub variable_count: usize,
}

impl<'a> Goals<'a> {
    pub fn new(database: &'a mut Database, body: &'a Body) -> Self {
        Self { database, body, goals: Vec::new(), variable_count: body.variables.len() }
    }

    /// Requires that `term` equals a new variable, which it returns.
    pub fn pin(&mut self, term: &Term) -> Result<VariableId, Diagnostic> {
        let (pattern, variable_id) = (self.pattern(term)?, self.new_variable());
        self.goals.push(Goal::Match(pattern, variable_id));
        Ok(variable_id)
    }

    /// Adds the first `count` premises. Premise `only_new`, if any, reads only new rows.
    pub fn add_premises(
        &mut self,
        count: usize,
        only_new: Option<usize>,
    ) -> Result<(), Diagnostic> {
        for (number, premise) in self.body.premises[..count].iter().enumerate() {
            let goal = match premise {
                Premise::Holds(atom) => {
                    Goal::Scan { rows: self.rows(atom)?, only_new: only_new == Some(number) }
                }
                Premise::Absent(atom) => Goal::Absent(self.rows(atom)?),
                Premise::Condition(term) => Goal::Test(self.expression(term)?),
                Premise::Let(variable_id, term) => self.equality(*variable_id, term)?,
                Premise::Match(pattern, term) => {
                    Goal::Match(self.pattern(pattern)?, self.variable_for(term)?)
                }
                Premise::Range(variable_id, [first, end]) => {
                    Goal::Range([*variable_id, self.variable_for(first)?, self.variable_for(end)?])
                }
                Premise::Aggregate(Aggregate {
                    result,
                    function,
                    column,
                    separator,
                    order,
                    atom,
                }) => {
                    let columns = &self.database.rules.relations[atom.relation].columns;
                    let [column, order] =
                        [column, order].map(|at| at.map(|at| (at, columns[at].ty)));
                    let fold =
                        Fold { function: *function, column, separator: separator.clone(), order };
                    Goal::Fold(self.rows(atom)?, fold, *result)
                }
            };
            self.push(goal);
        }
        Ok(())
    }

    /// Each side of `&&` is a goal, so that either may guard the other.
    fn push(&mut self, goal: Goal) {
        match goal {
            Goal::Test(Expression::Binary(Operator::And, left, right)) => {
                self.push(Goal::Test(*left));
                self.push(Goal::Test(*right));
            }
            goal => self.goals.push(goal),
        }
    }

    fn new_variable(&mut self) -> VariableId {
        self.variable_count += 1;
        self.variable_count - 1
    }

    fn equality(&mut self, variable_id: VariableId, term: &Term) -> Result<Goal, Diagnostic> {
        let (variable, value) = (Expression::Variable(variable_id), self.expression(term)?);
        Ok(Goal::Test(Expression::Binary(Operator::Equal, variable.into(), value.into())))
    }

    fn variable_for(&mut self, term: &Term) -> Result<VariableId, Diagnostic> {
        if let Some(variable_id) = term.as_variable() {
            return Ok(variable_id);
        }
        let variable_id = self.new_variable();
        let goal = self.equality(variable_id, term)?;
        self.goals.push(goal);
        Ok(variable_id)
    }

    fn rows(&mut self, atom: &Atom) -> Result<Rows, Diagnostic> {
        let columns = atom.terms.iter().map(|term| self.pattern(term));
        Ok(Rows { relation: atom.relation, columns: columns.collect::<Result<_, _>>()? })
    }

    pub fn pattern(&mut self, term: &Term) -> Result<Pattern, Diagnostic> {
        Ok(match &term.kind {
            TermKind::Wildcard => Pattern::Any,
            TermKind::Constant(constant) => Pattern::Cell(self.constant(constant, term)?),
            TermKind::Leaf(value) => Pattern::Leaf(self.pattern(value)?.into()),
            TermKind::Apply(name, arguments) => {
                let name = self.database.terms.symbol(name);
                let arguments = arguments.iter().map(|argument| {
                    let pattern = self.pattern(argument)?;
                    Ok(if self.is_integer(argument) {
                        Pattern::Leaf(pattern.into())
                    } else {
                        pattern
                    })
                });
                Pattern::Apply(name, arguments.collect::<Result<_, Diagnostic>>()?)
            }
            _ => Pattern::Variable(self.variable_for(term)?),
        })
    }

    pub fn expression(&mut self, term: &Term) -> Result<Expression, Diagnostic> {
        Ok(match &term.kind {
            TermKind::Wildcard => unreachable!("typing allows `_` only in a pattern"),
            TermKind::Variable(variable_id) => Expression::Variable(*variable_id),
            TermKind::Constant(constant) => Expression::Cell(self.constant(constant, term)?),
            TermKind::Binary(operator, left, right) => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                Expression::Binary(*operator, left.into(), right.into())
            }
            TermKind::Leaf(value) => Expression::Leaf(self.expression(value)?.into()),
            TermKind::Apply(name, arguments) => {
                let name = self.database.terms.symbol(name);
                let arguments = arguments.iter().map(|argument| {
                    let value = self.expression(argument)?;
                    Ok(if self.is_integer(argument) {
                        Expression::Leaf(value.into())
                    } else {
                        value
                    })
                });
                Expression::Apply(name, arguments.collect::<Result<_, Diagnostic>>()?)
            }
            TermKind::Styled(style, value) => {
                let ty = self.body.type_of(value).unwrap_or(Type::Int);
                Expression::Styled(*style, ty, self.expression(value)?.into())
            }
            TermKind::Format(pieces) => {
                let pieces = pieces.iter().map(|piece| {
                    Ok((self.body.type_of(piece).unwrap_or(Type::Int), self.expression(piece)?))
                });
                Expression::Format(pieces.collect::<Result<_, Diagnostic>>()?)
            }
        })
    }

    fn is_integer(&self, term: &Term) -> bool {
        self.body.type_of(term) == Some(Type::Int)
    }

    fn constant(&mut self, constant: &Constant, term: &Term) -> Result<super::Cell, Diagnostic> {
        Ok(match constant {
            Constant::Number(number) => *number,
            Constant::Text(text) => self.database.text_cell(text),
            Constant::Tile(tile) => tile.cell(),
            Constant::Place(place) => place.cell(),
            Constant::Source(position) => self.database.terms.intern(Node::Source(*position)),
            Constant::Name(name) => *self.database.names.get(name).ok_or_else(|| {
                Diagnostic::error(format!(
                    "no operation of this unit defines `{}`",
                    shortened(name)
                ))
                .at(&self.body.source, term.span)
                .help("write an SSA name of the unit, or an operation's `dfg_id`")
            })?,
        })
    }
}
