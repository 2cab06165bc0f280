//! Chooses the order in which a body's premises run, and the index that each one reads.

use super::language::*;
use super::{Cell, Column, Database};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::shortened;

/// A term whose constants are cells.
#[derive(Clone)]
pub enum Expression {
    Cell(Cell),
    Variable(VariableId),
    Binary(Operator, Box<Expression>, Box<Expression>),
}

/// Finds the rows that agree with the columns already known.
pub struct Lookup {
    pub relation: RelationId,
    pub index: usize,
    pub key: Vec<(usize, Expression)>,
}

pub enum Action {
    Scan {
        lookup: Lookup,
        /// Columns that give a variable its value.
        binds: Vec<(usize, VariableId)>,
        /// Columns that can be compared only once those are bound, as in `link(_, t, t, _, _)`.
        checks: Vec<(usize, Expression)>,
        /// Reads only the rows that the last round added.
        only_new: bool,
    },
    Absent(Lookup),
    Test(Expression),
    Assign(VariableId, Expression),
    Fold {
        lookup: Lookup,
        function: Function,
        column: Option<usize>,
        result: VariableId,
        is_bound: bool,
    },
}

pub struct Plan {
    pub actions: Vec<Action>,
    pub bound: Vec<bool>,
}

pub struct Planner<'a> {
    database: &'a mut Database,
    body: &'a Body,
    plan: Plan,
    /// Conditions that wait for their variables.
    tests: Vec<Expression>,
}

impl<'a> Planner<'a> {
    pub fn new(database: &'a mut Database, body: &'a Body) -> Self {
        let plan = Plan { actions: Vec::new(), bound: vec![false; body.variables.len()] };
        Self { database, body, plan, tests: Vec::new() }
    }

    /// Requires that `term` equals `cell`.
    pub fn pin(&mut self, term: &Term, cell: Cell) -> Result<(), Diagnostic> {
        let term = self.expression(term)?;
        self.tests.push(Expression::Binary(
            Operator::Equal,
            term.into(),
            Expression::Cell(cell).into(),
        ));
        Ok(())
    }

    /// Plans the first `count` premises. Premise `only_new`, if any, reads only new rows.
    pub fn plan(mut self, count: usize, only_new: Option<usize>) -> Result<Plan, Diagnostic> {
        let mut waiting = Vec::new();
        for (number, premise) in self.body.premises[..count].iter().enumerate() {
            match premise {
                Premise::Condition(term) => {
                    let test = self.expression(term)?;
                    self.tests.push(test);
                }
                _ => waiting.push((premise, Some(number) == only_new)),
            }
        }
        loop {
            self.add_ready_tests();
            let ranks = waiting.iter().map(|&(premise, is_new)| self.rank(premise, is_new));
            // `rev` makes the earliest premise win a tie.
            let best =
                ranks.enumerate().rev().filter(|(_, rank)| rank.is_some()).max_by_key(|it| it.1);
            let Some((best, _)) = best else { return Ok(self.plan) };
            let (premise, is_new) = waiting.remove(best);
            self.add(premise, is_new)?;
        }
    }

    /// Higher runs sooner: what cannot multiply rows, then new rows, then the best-keyed scan.
    fn rank(&self, premise: &Premise, is_new: bool) -> Option<usize> {
        if premise.missing_input(|variable_id| self.plan.bound[variable_id]).is_some() {
            return None;
        }
        let Premise::Holds(atom) = premise else { return Some(usize::MAX) };
        let known = atom.terms.iter().filter(|term| self.is_known(term));
        // A shared variable narrows a scan more than a constant does.
        let weight = |term: &Term| if matches!(term.kind, TermKind::Constant(_)) { 1 } else { 4 };
        Some(if is_new { usize::MAX - 1 } else { known.map(weight).sum() })
    }

    fn is_known(&self, term: &Term) -> bool {
        !term.is_wildcard() && term.unbound(&|variable_id| self.plan.bound[variable_id]).is_none()
    }

    fn is_ready(&self, expression: &Expression) -> bool {
        match expression {
            Expression::Cell(_) => true,
            Expression::Variable(variable_id) => self.plan.bound[*variable_id],
            Expression::Binary(_, left, right) => self.is_ready(left) && self.is_ready(right),
        }
    }

    /// An equality with one unknown binds it, which turns a later scan into a lookup.
    fn add_ready_tests(&mut self) {
        let action = |planner: &Self, test: &Expression| match test {
            _ if planner.is_ready(test) => Some(Action::Test(test.clone())),
            Expression::Binary(Operator::Equal, left, right) => {
                planner.solve(left, right).or_else(|| planner.solve(right, left))
            }
            _ => None,
        };
        while let Some((index, action)) = self
            .tests
            .iter()
            .enumerate()
            .find_map(|(index, test)| Some((index, action(self, test)?)))
        {
            self.tests.remove(index);
            if let Action::Assign(variable_id, _) = action {
                self.plan.bound[variable_id] = true;
            }
            self.plan.actions.push(action);
        }
    }

    /// Solves `unknown == known`, where `unknown` is a variable plus or minus what is known.
    fn solve(&self, unknown: &Expression, known: &Expression) -> Option<Action> {
        match unknown {
            _ if !self.is_ready(known) => None,
            Expression::Variable(variable_id) => Some(Action::Assign(*variable_id, known.clone())),
            Expression::Binary(operator, rest, offset) => {
                let inverse = match operator {
                    Operator::Add => Operator::Subtract,
                    Operator::Subtract => Operator::Add,
                    _ => return None,
                };
                self.solve(rest, &Expression::Binary(inverse, known.clone().into(), offset.clone()))
            }
            Expression::Cell(_) => None,
        }
    }

    fn add(&mut self, premise: &Premise, only_new: bool) -> Result<(), Diagnostic> {
        let action = match premise {
            Premise::Holds(atom) => self.scan(atom, only_new)?,
            Premise::Absent(atom) => Action::Absent(self.lookup(atom)?),
            Premise::Condition(term) => Action::Test(self.expression(term)?),
            Premise::Let(variable_id, term) => {
                let (variable, value) =
                    (Expression::Variable(*variable_id), self.expression(term)?);
                self.tests
                    .insert(0, Expression::Binary(Operator::Equal, variable.into(), value.into()));
                return Ok(());
            }
            &Premise::Aggregate(Aggregate { result, function, column, ref atom }) => {
                let lookup = self.lookup(atom)?;
                let is_bound = std::mem::replace(&mut self.plan.bound[result], true);
                Action::Fold { lookup, function, column, result, is_bound }
            }
        };
        self.plan.actions.push(action);
        Ok(())
    }

    fn scan(&mut self, atom: &Atom, only_new: bool) -> Result<Action, Diagnostic> {
        let lookup = self.lookup(atom)?;
        let (mut binds, mut checks) = (Vec::new(), Vec::new());
        for (column, term) in atom.terms.iter().enumerate() {
            if term.is_wildcard() || lookup.key.iter().any(|(known, _)| *known == column) {
                continue;
            }
            match term.as_variable().filter(|&variable_id| !self.plan.bound[variable_id]) {
                Some(variable_id) => {
                    self.plan.bound[variable_id] = true;
                    binds.push((column, variable_id));
                }
                None => checks.push((column, self.expression(term)?)),
            }
        }
        Ok(Action::Scan { lookup, binds, checks, only_new })
    }

    pub fn lookup(&mut self, atom: &Atom) -> Result<Lookup, Diagnostic> {
        let mut key = Vec::new();
        for (column, term) in atom.terms.iter().enumerate() {
            if self.is_known(term) {
                key.push((column, self.expression(term)?));
            }
        }
        let columns = key.iter().map(|(column, _)| *column).collect();
        let index = self.database.tables[atom.relation].index_on(columns);
        Ok(Lookup { relation: atom.relation, index, key })
    }

    pub fn expression(&mut self, term: &Term) -> Result<Expression, Diagnostic> {
        let cell = match &term.kind {
            TermKind::Variable(variable_id) => return Ok(Expression::Variable(*variable_id)),
            TermKind::Binary(operator, left, right) => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                return Ok(Expression::Binary(*operator, left.into(), right.into()));
            }
            TermKind::Wildcard => unreachable!("typing allows `_` only as a whole column"),
            TermKind::Constant(Constant::Number(number)) => *number,
            TermKind::Constant(Constant::Text(text)) => {
                self.database.texts.get_or_intern(text).cell()
            }
            TermKind::Constant(Constant::Tile(tile)) => tile.cell(),
            TermKind::Constant(Constant::Place(place)) => place.cell(),
            TermKind::Constant(Constant::Name(name)) => {
                *self.database.names.get(name).ok_or_else(|| {
                    Diagnostic::error(format!(
                        "no operation of this unit defines `{}`",
                        shortened(name)
                    ))
                    .at(&self.body.source, term.span)
                    .help("write an SSA name of the unit, or an operation's `dfg_id`")
                })?
            }
        };
        Ok(Expression::Cell(cell))
    }
}
