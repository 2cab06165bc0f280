//! Query planning: chooses the order in which a body's goals run, and the index that each one
//! reads.
//!
//! The order is greedy. Of the goals that can run, tests come first, and then the most selective
//! scan.
//!
//! Invariant: a goal runs only after its inputs are bound, and the order changes no solution.

use super::expression::{Expression, Pattern};
use super::goal::{Fold, Goal, Goals, Rows};
use super::language::{Operator, RelationId, VariableId};
use super::table::{KeyPart, Table};

/// Finds the rows that agree with the columns already known, and matches their other columns.
pub struct Lookup {
    pub relation: RelationId,
    pub index: usize,
    pub key: Vec<(KeyPart, Pattern)>,
    pub rest: Vec<(usize, Pattern)>,
}

pub enum Step {
    Scan {
        lookup: Lookup,
        /// Reads only the rows that the last iteration of the fixpoint added.
        only_new: bool,
        /// It binds no variable, so it stops at the first matching row.
        is_filter: bool,
    },
    Absent(Lookup),
    Match(Pattern, VariableId),
    /// With whether its variable has a value already.
    Range([VariableId; 3], bool),
    /// What can fail, and the number of the [`Remainder`] that says whether that is an error.
    Compute(Computation, usize),
}

pub enum Computation {
    Test(Expression),
    /// Gives the variable the value, after these operations on it. If one overflows, no value fits.
    Solve(VariableId, Expression, Vec<(Operator, Expression)>),
    Fold {
        lookup: Lookup,
        fold: Fold,
        /// The variables on which the value depends.
        group: Vec<VariableId>,
        result: Pattern,
    },
}

/// The variables that have values at some point of a plan, and the goals that are still to run.
#[derive(Clone)]
struct Progress {
    bound: Vec<bool>,
    waiting: Vec<usize>,
}

/// What is left of a body when one computation has failed. It is planned when that first happens.
pub struct Remainder {
    progress: Progress,
    pub steps: Option<Vec<Step>>,
}

pub struct Plan {
    goals: Vec<Goal>,
    pub steps: Vec<Step>,
    pub remainders: Vec<Remainder>,
    /// The variables that have values in a solution.
    pub bound: Vec<bool>,
}

/// How to choose among scans.
#[derive(Clone, Copy, PartialEq)]
pub enum Ranking {
    /// By how many columns are known, which needs no rows.
    ByKey,
    /// By how many rows share a key, which pays where the rows are complete and the plan runs often.
    ByRows,
}

/// A body's goals, and how many variables they have.
pub struct Problem(Vec<Goal>, usize);

impl From<Goals<'_>> for Problem {
    fn from(goals: Goals) -> Self {
        Self(goals.goals, goals.variable_count)
    }
}

impl Plan {
    /// The variables that are `given` have values from the start.
    pub fn new(
        problem: Problem,
        given: &[VariableId],
        tables: &mut [Table],
        ranking: Ranking,
    ) -> Self {
        let Problem(goals, variable_count) = problem;
        let mut progress =
            Progress { bound: vec![false; variable_count], waiting: (0..goals.len()).collect() };
        given.iter().for_each(|&variable_id| progress.bound[variable_id] = true);
        let mut remainders = Vec::new();
        let mut planner =
            Planner { goals: &goals, tables, ranking, progress, remainders: &mut remainders };
        let (steps, bound) = (planner.steps(), planner.progress.bound);
        Self { goals, steps, remainders, bound }
    }

    pub fn plan_remainder(&mut self, number: usize, tables: &mut [Table]) {
        let Self { goals, remainders, .. } = self;
        let progress = remainders[number].progress.clone();
        let steps =
            Planner { goals, tables, ranking: Ranking::ByKey, progress, remainders }.steps();
        remainders[number].steps = Some(steps);
    }

    /// Brings the indices that it reads up to date.
    pub fn catch_up(&self, tables: &mut [Table]) {
        let later = self.remainders.iter().flat_map(|remainder| remainder.steps.iter().flatten());
        for step in self.steps.iter().chain(later) {
            if let Step::Scan { lookup, only_new: false, .. }
            | Step::Absent(lookup)
            | Step::Compute(Computation::Fold { lookup, .. }, _) = step
            {
                tables[lookup.relation].catch_up(lookup.index);
            }
        }
    }
}

struct Planner<'a> {
    goals: &'a [Goal],
    tables: &'a mut [Table],
    ranking: Ranking,
    progress: Progress,
    remainders: &'a mut Vec<Remainder>,
}

/// A goal's priority: the greatest runs first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Scan(usize),
    Fold,
    Filter,
    NewRows,
    Immediate,
}

impl Planner<'_> {
    /// Leaves out the goals whose inputs never get values.
    fn steps(&mut self) -> Vec<Step> {
        let (goals, mut steps) = (self.goals, Vec::new());
        loop {
            // `rev` makes the earliest goal win a tie.
            let ranks = (0..self.progress.waiting.len())
                .rev()
                .filter_map(|at| Some((at, self.rank(&goals[self.progress.waiting[at]])?)));
            let Some((best, _)) = ranks.max_by(|first, second| first.1.cmp(&second.1)) else {
                return steps;
            };
            let goal = self.progress.waiting.remove(best);
            steps.push(self.step(&goals[goal]));
        }
    }

    fn rank(&mut self, goal: &Goal) -> Option<Rank> {
        let bound = &self.progress.bound;
        match goal {
            Goal::Test(test) => {
                (test.is_known(bound) || self.solution(test).is_some()).then_some(Rank::Immediate)
            }
            Goal::Match(_, scrutinee) => bound[*scrutinee].then_some(Rank::Immediate),
            &Goal::Range([variable, first, end]) => {
                let rank = if bound[variable] { Rank::Immediate } else { Rank::Scan(0) };
                (bound[first] && bound[end]).then_some(rank)
            }
            Goal::Absent(rows) => self.is_closed(rows).then_some(Rank::Filter),
            Goal::Fold(rows, ..) => self.is_closed(rows).then_some(Rank::Fold),
            Goal::Scan { only_new: true, .. } => Some(Rank::NewRows),
            Goal::Scan { rows, .. } if self.is_closed(rows) => Some(Rank::Filter),
            Goal::Scan { rows, .. } if self.ranking == Ranking::ByRows => {
                let index = self.index(rows);
                Some(Rank::Scan(usize::MAX - self.tables[rows.relation].rows_per_key(index)))
            }
            Goal::Scan { rows, .. } => {
                // A shared variable narrows a scan more than a constant does.
                let weight = |pattern: &Pattern| match pattern {
                    Pattern::Cell(_) => 1,
                    _ if pattern.is_known(bound) => 4,
                    Pattern::Apply(..) | Pattern::Leaf(_) => 1,
                    _ => 0,
                };
                Some(Rank::Scan(rows.columns.iter().map(weight).sum()))
            }
        }
    }

    fn is_closed(&self, rows: &Rows) -> bool {
        let mut is_open = |variable_id: VariableId| !self.progress.bound[variable_id];
        !rows.columns.iter().any(|pattern| pattern.mentions(&mut is_open))
    }

    /// An equality with one unknown binds it, which turns a later scan into a lookup.
    fn solution(&self, test: &Expression) -> Option<Computation> {
        let Expression::Binary(Operator::Equal, left, right) = test else { return None };
        let bound = &self.progress.bound;
        let (mut unknown, known) =
            if right.is_known(bound) { (left, right) } else { (right, left) };
        if !known.is_known(bound) {
            return None;
        }
        let mut inverses = Vec::new();
        loop {
            let (inverse, rest, offset) = match &**unknown {
                Expression::Variable(variable_id) => {
                    return Some(Computation::Solve(*variable_id, (**known).clone(), inverses));
                }
                Expression::Binary(Operator::Add, rest, offset) => {
                    (Operator::Subtract, rest, offset)
                }
                Expression::Binary(Operator::Subtract, rest, offset) => {
                    (Operator::Add, rest, offset)
                }
                _ => return None,
            };
            inverses.push((inverse, offset.is_known(bound).then(|| (**offset).clone())?));
            unknown = rest;
        }
    }

    fn step(&mut self, goal: &Goal) -> Step {
        match goal {
            Goal::Scan { rows, only_new } => {
                let is_filter = self.is_closed(rows);
                Step::Scan { lookup: self.lookup(rows), only_new: *only_new, is_filter }
            }
            &Goal::Range(variables) => Step::Range(
                variables,
                std::mem::replace(&mut self.progress.bound[variables[0]], true),
            ),
            Goal::Absent(rows) => Step::Absent(self.lookup(rows)),
            Goal::Match(pattern, scrutinee) => {
                Step::Match(pattern.binding(&mut self.progress.bound), *scrutinee)
            }
            Goal::Test(test) => {
                let remainder = self.remainder();
                let solution =
                    if test.is_known(&self.progress.bound) { None } else { self.solution(test) };
                if let Some(Computation::Solve(variable_id, ..)) = solution {
                    self.progress.bound[variable_id] = true;
                }
                Step::Compute(
                    solution.unwrap_or_else(|| Computation::Test(test.clone())),
                    remainder,
                )
            }
            Goal::Fold(rows, fold, result) => {
                let (remainder, lookup, mut group) =
                    (self.remainder(), self.lookup(rows), Vec::new());
                for pattern in &rows.columns {
                    pattern.mentions(&mut |variable_id| {
                        group.push(variable_id);
                        false
                    });
                }
                let result = Pattern::Variable(*result).binding(&mut self.progress.bound);
                Step::Compute(
                    Computation::Fold { lookup, fold: fold.clone(), group, result },
                    remainder,
                )
            }
        }
    }

    fn remainder(&mut self) -> usize {
        self.remainders.push(Remainder { progress: self.progress.clone(), steps: None });
        self.remainders.len() - 1
    }

    fn key(&self, rows: &Rows) -> Vec<(KeyPart, Pattern)> {
        let part = |(column, pattern): (usize, &Pattern)| match pattern {
            _ if pattern.is_known(&self.progress.bound) => {
                Some((KeyPart::Column(column), pattern.clone()))
            }
            Pattern::Apply(name, _) => Some((KeyPart::Head(column), Pattern::Cell(name.head()))),
            _ => None,
        };
        rows.columns.iter().enumerate().filter_map(part).collect()
    }

    fn index(&mut self, rows: &Rows) -> usize {
        let parts = self.key(rows).into_iter().map(|(part, _)| part).collect();
        self.tables[rows.relation].index_on(parts)
    }

    fn lookup(&mut self, rows: &Rows) -> Lookup {
        let (key, index) = (self.key(rows), self.index(rows));
        let is_open = |&(column, pattern): &(usize, &Pattern)| {
            !matches!(pattern, Pattern::Any)
                && key.iter().all(|(part, _)| *part != KeyPart::Column(column))
        };
        let open = rows.columns.iter().enumerate().filter(is_open);
        let rest = open
            .map(|(column, pattern)| (column, pattern.binding(&mut self.progress.bound)))
            .collect();
        Lookup { relation: rows.relation, index, key, rest }
    }
}
