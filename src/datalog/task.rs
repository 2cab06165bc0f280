//! A planned body, and running it on a database.

use std::ops::Range;

use super::expression::{Expression, Failure, Pattern, Scope};
use super::goal::Goals;
use super::join::{Folded, Found, Halt, Join};
use super::language::{Body, RelationId, Term, VariableId};
use super::plan::{Plan, Ranking};
use super::table::{KeyPart, Table};
use super::{Cell, Cells, Database};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;

/// A join may look at this many rows for each that the row limit lets it keep.
const EXAMINED_PER_ROW: usize = 25;

/// One way to run a body: on all rows, or on the new rows of one recursive premise.
pub struct Task {
    plan: Plan,
    output: Vec<Expression>,
    folded: Folded,
    budget: usize,
}

/// A body that is solved again and again for given values of its rule's head.
pub struct Probe {
    plan: Plan,
    given: Vec<VariableId>,
    folded: Folded,
}

impl Database {
    pub(super) fn task(
        &mut self,
        body: &Body,
        output: &[Term],
        only_new: Option<usize>,
    ) -> Result<Task, Diagnostic> {
        let mut goals = Goals::new(self, body);
        let output = output.iter().map(|term| goals.expression(term)).collect::<Result<_, _>>()?;
        goals.add_premises(body.premises.len(), only_new)?;
        let plan = Plan::new(goals.into(), &[], &mut self.tables, Ranking::ByKey);
        Ok(Task { plan, output, folded: Folded::default(), budget: self.budget() })
    }

    /// Prepares a task to run again, after the rows that it reads may have changed.
    pub(super) fn renew(&self, task: &mut Task) {
        task.folded.clear();
        task.budget = self.budget();
    }

    /// Adds the outputs to a table that the body does not read. Returns how many solutions it has.
    pub(super) fn solve(
        &mut self,
        task: &mut Task,
        body: &Body,
        new_rows: Range<usize>,
        outputs: &mut Table,
        stamp: u64,
    ) -> Result<u64, Diagnostic> {
        let Task { plan, output, folded, budget } = task;
        let (mut row, max_rows) = (Cells::new(), self.max_rows);
        loop {
            let mut count = 0;
            let found: &mut Found = &mut |scope| {
                row.clear();
                for expression in output.iter() {
                    row.push(scope.evaluate(expression).map_err(Halt::Failed)?);
                }
                outputs.insert(&row, stamp);
                count += 1;
                if outputs.len() > max_rows { Err(Halt::TooManyRows) } else { Ok(()) }
            };
            let join = self.join(plan, folded, budget);
            let (remainders, new_rows) = (Some(plan.remainders.as_slice()), new_rows.clone());
            match (Join { remainders, new_rows, ..join }).run(&plan.steps, found) {
                Ok(()) => return Ok(count),
                Err(Halt::Unplanned(number)) => plan.plan_remainder(number, &mut self.tables),
                Err(halt) => return Err(self.halted(body, &halt)),
            }
        }
    }

    /// Plans the first `count` premises, for given values of the `pinned` terms.
    pub(super) fn probe<'t>(
        &mut self,
        body: &Body,
        pinned: impl Iterator<Item = &'t Term>,
        count: usize,
    ) -> Result<Probe, Diagnostic> {
        let mut goals = Goals::new(self, body);
        let given: Vec<_> = pinned.map(|term| goals.pin(term)).collect::<Result<_, _>>()?;
        goals.add_premises(count, None)?;
        let plan = Plan::new(goals.into(), &given, &mut self.tables, Ranking::ByRows);
        Ok(Probe { plan, given, folded: Folded::default() })
    }

    /// The variables of one solution, from rows before a stamp. Here a computation that fails just
    /// does not hold: had it been an error, the evaluation would have said so.
    pub(super) fn first_solution(
        &mut self,
        probe: &mut Probe,
        body: &Body,
        pinned: impl Iterator<Item = Cell>,
        before: u64,
    ) -> Result<Option<Vec<Option<Cell>>>, Diagnostic> {
        let (Probe { plan, given, folded }, mut budget) = (probe, self.budget());
        let mut join = Join { before, ..self.join(plan, folded, &mut budget) };
        given.iter().zip(pinned).for_each(|(&variable, cell)| join.scope.values[variable] = cell);
        match join.run(&plan.steps, &mut |_| Err(Halt::Satisfied)) {
            Ok(()) => Ok(None),
            Err(Halt::Satisfied) => {
                let values = join.scope.values.iter().zip(&plan.bound);
                Ok(Some(values.map(|(&cell, bound)| bound.then_some(cell)).collect()))
            }
            Err(halt) => Err(self.halted(body, &halt)),
        }
    }

    /// The value of a term whose variables have these values, unless computing it fails.
    pub(super) fn value(
        &mut self,
        body: &Body,
        term: &Term,
        values: Vec<Cell>,
    ) -> Result<Option<Cell>, Diagnostic> {
        let expression = Goals::new(self, body).expression(term)?;
        let mut scope = Scope { values, texts: &mut self.texts, terms: &mut self.terms };
        Ok(scope.evaluate(&expression).ok())
    }

    /// The numbers of the first rows that match patterns whose variables all have these values.
    pub(super) fn find_rows(
        &mut self,
        relation: RelationId,
        columns: &[Pattern],
        values: Vec<Cell>,
        most: usize,
    ) -> Vec<usize> {
        let mut scope = Scope { values, texts: &mut self.texts, terms: &mut self.terms };
        let known = columns.iter().enumerate();
        let known = known.filter_map(|(column, pattern)| {
            Some((KeyPart::Column(column), scope.only_match(pattern)?))
        });
        let (key_columns, key): (Vec<_>, Vec<_>) = known.unzip();
        let table = &mut self.tables[relation];
        let index = table.index_on(key_columns);
        table.catch_up(index);
        let matches = |&number: &usize| {
            columns
                .iter()
                .zip(table.row(number))
                .all(|(pattern, &cell)| scope.matches(pattern, cell))
        };
        let numbers = table.candidates(index, key.into_iter().map(Some));
        numbers.filter(matches).take(most).collect()
    }

    fn join<'a>(
        &'a mut self,
        plan: &Plan,
        folded: &'a mut Folded,
        budget: &'a mut usize,
    ) -> Join<'a> {
        plan.catch_up(&mut self.tables);
        let values = vec![0; plan.bound.len()];
        Join {
            tables: &self.tables,
            scope: Scope { values, texts: &mut self.texts, terms: &mut self.terms },
            remainders: None,
            folded,
            new_rows: 0..0,
            before: u64::MAX,
            budget,
            max_terms: self.max_rows.max(bounds::DEFAULT_MAX_ROWS),
        }
    }

    fn budget(&self) -> usize {
        self.max_rows.saturating_mul(EXAMINED_PER_ROW)
    }

    pub(super) fn halted(&self, body: &Body, halt: &Halt) -> Diagnostic {
        let over = format!("the row limit of {} is exceeded", self.max_rows);
        let help =
            "bound the recursion, or join on a shared variable; `--max-rows` raises the limit";
        let runaway = "a recursive rule must stop building on its own result";
        let error = match halt {
            Halt::Failed(Failure::Arithmetic) => {
                Diagnostic::error("this divides by zero, or overflows 64 bits")
                    .help("guard the arithmetic with a condition, such as `if divisor != 0`")
            }
            Halt::Failed(Failure::LargeTerm) => Diagnostic::error(format!(
                "this builds a term more than {} deep, or of more than {} parts",
                bounds::NESTING,
                bounds::TERM_SIZE
            ))
            .help(runaway),
            Halt::Failed(Failure::LongText) => Diagnostic::error(format!(
                "this builds a text of more than {} MiB, or more than {} MiB of texts",
                bounds::TEXT_BYTES >> 20,
                bounds::ALL_TEXT_BYTES >> 20
            ))
            .help(runaway),
            Halt::OverBudget => Diagnostic::error(over)
                .note(format!("a join may look at {EXAMINED_PER_ROW} times that many rows"))
                .help(help),
            Halt::TooManyRows | Halt::Satisfied | Halt::Unplanned(_) => {
                Diagnostic::error(over).help(help)
            }
        };
        error.at(&body.source, body.span)
    }
}
