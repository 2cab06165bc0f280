//! Runs a plan as an index nested-loop join, within a budget of rows to visit.
//!
//! Invariant: a computation that fails, such as a division by zero, is an error only if the rest of
//! the body has a solution without its value. So a guard works wherever in the body it is written.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::expression::{Failure, Scope};
use super::goal::Fold;
use super::language::{Function, Type, VariableId};
use super::plan::{Computation, Lookup, Remainder, Step};
use super::table::{Chain, Table};
use super::{Cell, Cells, value};

/// An aggregate over fewer rows than this is not cached: computing it is quicker than a lookup.
const WORTH_REMEMBERING: usize = 8;

/// Why a join stopped before its end.
pub enum Halt {
    /// The caller has the solution that it wanted.
    Satisfied,
    TooManyRows,
    OverBudget,
    Failed(Failure),
    /// This remainder must be planned before the join can start again.
    Unplanned(usize),
}

/// Cached aggregates, by computation and group. They are valid until the rows that they read
/// change.
pub type Folded = FxHashMap<(usize, Cells), Result<Option<Cell>, Failure>>;

/// The values that an aggregate folds, each after what `join` sorts it by.
type Folding = smallvec::SmallVec<[(Cell, Cell); 6]>;

pub struct Join<'a> {
    pub tables: &'a [Table],
    pub scope: Scope<'a>,
    /// `None` where a computation that fails merely does not hold.
    pub remainders: Option<&'a [Remainder]>,
    pub folded: &'a mut Folded,
    /// The rows that a scan of new rows reads.
    pub new_rows: Range<usize>,
    /// Scans skip rows derived at or after this stamp.
    pub before: u64,
    /// How many more rows it may look at.
    pub budget: &'a mut usize,
    pub max_terms: usize,
}

pub type Found<'f> = dyn FnMut(&mut Scope) -> Result<(), Halt> + 'f;

impl<'a> Join<'a> {
    /// Calls `found` for each solution.
    pub fn run(&mut self, steps: &[Step], found: &mut Found) -> Result<(), Halt> {
        let Some((step, rest)) = steps.split_first() else { return found(&mut self.scope) };
        let holds = match step {
            Step::Scan { lookup, only_new: true, is_filter } => {
                return self.scan(lookup, self.new_rows.clone(), *is_filter, rest, found);
            }
            Step::Scan { lookup, is_filter, .. } => {
                return self.scan(lookup, self.candidates(lookup), *is_filter, rest, found);
            }
            &Step::Range(variables, is_bound) => {
                let [value, first, end] = variables.map(|variable| self.scope.values[variable]);
                if !is_bound {
                    return self.count(variables[0], first..end, rest, found);
                }
                (first..end).contains(&value)
            }
            Step::Absent(lookup) => !self.exists(lookup)?,
            Step::Match(pattern, scrutinee) => {
                self.scope.matches(pattern, self.scope.values[*scrutinee])
            }
            Step::Compute(computation, number) => match self.compute(computation, *number) {
                Err(Halt::Failed(failure)) => return self.judge_without(*number, failure),
                outcome => outcome?,
            },
        };
        if holds { self.run(rest, found) } else { Ok(()) }
    }

    /// Runs `rest` for each of the candidates that matches, or for the first if `is_filter`.
    #[inline(always)]
    fn scan(
        &mut self,
        lookup: &Lookup,
        candidates: impl Iterator<Item = usize>,
        is_filter: bool,
        rest: &[Step],
        found: &mut Found,
    ) -> Result<(), Halt> {
        let (table, before) = (&self.tables[lookup.relation], self.before);
        for number in candidates.take_while(|&number| table.stamp(number) < before) {
            if self.examine(lookup, number)? {
                self.run(rest, found)?;
                if is_filter {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Runs `rest` for each of `values`.
    #[inline(never)]
    fn count(
        &mut self,
        variable: VariableId,
        mut values: Range<Cell>,
        rest: &[Step],
        found: &mut Found,
    ) -> Result<(), Halt> {
        values.try_for_each(|value| {
            *self.budget = self.budget.checked_sub(1).ok_or(Halt::OverBudget)?;
            self.scope.values[variable] = value;
            self.run(rest, found)
        })
    }

    #[inline(never)]
    fn judge_without(&mut self, remainder: usize, failure: Failure) -> Result<(), Halt> {
        let Some(remainders) = self.remainders else { return Ok(()) };
        let steps = remainders[remainder].steps.as_ref().ok_or(Halt::Unplanned(remainder))?;
        self.run(steps, &mut |_| Err(Halt::Failed(failure)))
    }

    fn compute(&mut self, computation: &Computation, number: usize) -> Result<bool, Halt> {
        if self.scope.terms.len() > self.max_terms {
            return Err(Halt::TooManyRows);
        }
        match computation {
            Computation::Test(test) => Ok(self.scope.evaluate(test).map_err(Halt::Failed)? != 0),
            Computation::Solve(variable_id, known, inverses) => {
                let mut value = self.scope.evaluate(known).map_err(Halt::Failed)?;
                for (inverse, offset) in inverses {
                    let offset = self.scope.evaluate(offset).map_err(Halt::Failed)?;
                    let Some(undone) = inverse.apply(value, offset) else { return Ok(false) };
                    value = undone;
                }
                self.scope.values[*variable_id] = value;
                Ok(true)
            }
            Computation::Fold { lookup, fold, group, result } => {
                let value = self.remembered_fold(lookup, fold, group, number)?;
                Ok(value.is_some_and(|value| self.scope.matches(result, value)))
            }
        }
    }

    /// The rows that may have the lookup's key.
    #[inline(always)]
    fn candidates(&self, lookup: &Lookup) -> Chain<'a> {
        let key = lookup.key.iter().map(|(_, pattern)| self.scope.only_match(pattern));
        self.tables[lookup.relation].candidates(lookup.index, key)
    }

    /// Whether a candidate matches. If so, it has bound the lookup's variables.
    #[inline(always)]
    fn examine(&mut self, lookup: &Lookup, number: usize) -> Result<bool, Halt> {
        *self.budget = self.budget.checked_sub(1).ok_or(Halt::OverBudget)?;
        let (row, scope) = (self.tables[lookup.relation].row(number), &mut self.scope);
        // These are loops because the compiler does not inline `all` here.
        for (part, pattern) in &lookup.key {
            if !scope.matches(pattern, part.of(row)) {
                return Ok(false);
            }
        }
        for (column, pattern) in &lookup.rest {
            if !scope.matches(pattern, row[*column]) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn exists(&mut self, lookup: &Lookup) -> Result<bool, Halt> {
        for number in self.candidates(lookup) {
            if self.examine(lookup, number)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline(never)]
    fn remembered_fold(
        &mut self,
        lookup: &Lookup,
        fold: &Fold,
        group: &[VariableId],
        computation: usize,
    ) -> Result<Option<Cell>, Halt> {
        let candidates = self.candidates(lookup);
        let entry = candidates.clone().nth(WORTH_REMEMBERING - 1).map(|_| {
            (computation, group.iter().map(|&variable_id| self.scope.values[variable_id]).collect())
        });
        if let Some(known) = entry.as_ref().and_then(|entry| self.folded.get(entry)) {
            return known.map_err(Halt::Failed);
        }
        let (table, mut cells) = (&self.tables[lookup.relation], Folding::new());
        for number in candidates {
            if self.examine(lookup, number)? {
                let cell = |column: Option<(usize, Type)>| {
                    column.map_or(0, |(at, _)| table.row(number)[at])
                };
                cells.push((cell(fold.order), cell(fold.column)));
            }
        }
        let value = self.fold(fold, &mut cells);
        self.folded.extend(entry.map(|entry| (entry, value)));
        value.map_err(Halt::Failed)
    }

    /// `min` and `max` of no rows have no value.
    fn fold(&mut self, fold: &Fold, cells: &mut Folding) -> Result<Option<Cell>, Failure> {
        let values = cells.iter().map(|&(_, value)| value);
        Ok(match fold.function {
            Function::Count => Some(cells.len() as Cell),
            Function::Min => values.min(),
            Function::Max => values.max(),
            Function::Sum => {
                let sum: i128 = values.map(i128::from).sum();
                Some(sum.try_into().map_err(|_| Failure::Arithmetic)?)
            }
            Function::Join => {
                let [key_type, ty] =
                    [fold.order, fold.column].map(|it| it.map_or(Type::Int, |(_, ty)| ty));
                let compare = |ty, one, other| {
                    value::compare(ty, one, other, self.scope.texts, self.scope.terms)
                };
                cells.sort_by(|one, other| {
                    compare(key_type, one.0, other.0).then_with(|| compare(ty, one.1, other.1))
                });
                cells.dedup();
                Some(
                    self.scope
                        .text_of(cells.iter().map(|&(_, cell)| (ty, cell)), &fold.separator)?,
                )
            }
        })
    }
}
