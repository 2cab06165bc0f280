//! Runs a plan: nested loops over indices, on a budget.

use std::ops::Range;

use smallvec::SmallVec;

use super::Cell;
use super::language::{Function, Operator};
use super::plan::{Action, Expression, Lookup};
use super::table::Table;

/// Why a join stopped before its end.
pub enum Halt {
    /// The caller has the solution that it wanted.
    Satisfied,
    TooManyRows,
    OverBudget,
    Arithmetic,
}

pub struct Join<'a> {
    pub tables: &'a [Table],
    pub values: Vec<Cell>,
    /// The rows that a scan of new rows reads.
    pub new_rows: Range<usize>,
    /// Scans skip rows derived at or after this stamp.
    pub before: u64,
    /// How many more rows it may look at.
    pub budget: usize,
}

impl<'a> Join<'a> {
    /// Brings the indices that `actions` read up to date.
    pub fn new(
        tables: &'a mut [Table],
        actions: &[Action],
        variables: usize,
        budget: usize,
    ) -> Self {
        for action in actions {
            if let Action::Scan { lookup, .. }
            | Action::Absent(lookup)
            | Action::Fold { lookup, .. } = action
            {
                tables[lookup.relation].catch_up(lookup.index);
            }
        }
        Self { tables, values: vec![0; variables], new_rows: 0..0, before: u64::MAX, budget }
    }

    /// Calls `found` with the variables' values for each solution.
    pub fn run(
        &mut self,
        actions: &[Action],
        found: &mut impl FnMut(&[Cell]) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let Some((action, rest)) = actions.split_first() else { return found(&self.values) };
        let holds = match action {
            Action::Scan { lookup, binds, checks, only_new } => {
                let table = &self.tables[lookup.relation];
                let range = if *only_new { self.new_rows.clone() } else { 0..table.len() };
                'rows: for number in self.matches(lookup, range)? {
                    self.spend()?;
                    let row = table.row(number);
                    binds
                        .iter()
                        .for_each(|&(column, variable_id)| self.values[variable_id] = row[column]);
                    for (column, expected) in checks {
                        if row[*column] != evaluate(expected, &self.values)? {
                            continue 'rows;
                        }
                    }
                    if table.stamp(number) < self.before {
                        self.run(rest, found)?;
                    }
                }
                return Ok(());
            }
            Action::Absent(lookup) => self.matches(lookup, 0..usize::MAX)?.next().is_none(),
            Action::Test(test) => evaluate(test, &self.values)? != 0,
            Action::Assign(variable_id, value) => {
                self.values[*variable_id] = evaluate(value, &self.values)?;
                true
            }
            Action::Fold { lookup, function, column, result, is_bound } => {
                let folded = self.fold(lookup, *function, *column)?;
                if let (Some(folded), false) = (folded, is_bound) {
                    self.values[*result] = folded;
                }
                folded == Some(self.values[*result])
            }
        };
        if holds { self.run(rest, found) } else { Ok(()) }
    }

    fn spend(&mut self) -> Result<(), Halt> {
        self.budget = self.budget.checked_sub(1).ok_or(Halt::OverBudget)?;
        Ok(())
    }

    fn matches<'l>(
        &self,
        lookup: &'l Lookup,
        range: Range<usize>,
    ) -> Result<impl Iterator<Item = usize> + use<'a, 'l>, Halt> {
        let table = &self.tables[lookup.relation];
        let key = lookup.key.iter().map(|(_, value)| evaluate(value, &self.values));
        let key: SmallVec<[Cell; 6]> = key.collect::<Result<_, _>>()?;
        let candidates = table.candidates(lookup.index, &key);
        let first = candidates.partition_point(|&number| (number as usize) < range.start);
        let numbers = candidates[first..].iter().map(|&number| number as usize);
        Ok(numbers.take_while(move |&number| number < range.end).filter(move |&number| {
            let row = table.row(number);
            lookup.key.iter().zip(&key).all(|((column, _), &cell)| row[*column] == cell)
        }))
    }

    /// `min` and `max` of no rows have no value; `count` and `sum` are 0.
    fn fold(
        &mut self,
        lookup: &Lookup,
        function: Function,
        column: Option<usize>,
    ) -> Result<Option<Cell>, Halt> {
        let table = &self.tables[lookup.relation];
        let mut folded = matches!(function, Function::Count | Function::Sum).then_some(0);
        for number in self.matches(lookup, 0..usize::MAX)? {
            self.spend()?;
            let cell = column.map_or(1, |column| table.row(number)[column]);
            folded = Some(match (folded, function) {
                (None, _) => cell,
                (Some(least), Function::Min) => cell.min(least),
                (Some(most), Function::Max) => cell.max(most),
                (Some(sum), _) => cell.checked_add(sum).ok_or(Halt::Arithmetic)?,
            });
        }
        Ok(folded)
    }
}

pub fn evaluate(expression: &Expression, values: &[Cell]) -> Result<Cell, Halt> {
    match expression {
        Expression::Cell(cell) => Ok(*cell),
        Expression::Variable(variable_id) => Ok(values[*variable_id]),
        Expression::Binary(operator, left, right) => match (operator, evaluate(left, values)?) {
            (Operator::And, 0) => Ok(0),
            (Operator::Or, 1) => Ok(1),
            (_, left) => operator.apply(left, evaluate(right, values)?).ok_or(Halt::Arithmetic),
        },
    }
}
