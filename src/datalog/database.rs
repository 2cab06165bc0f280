//! Evaluates a rule set, stratum by stratum and semi-naively, and answers queries on the result.

use std::ops::Range;
use std::sync::Arc;

use lasso::Rodeo;
use rustc_hash::FxHashMap;

use super::join::{Halt, Join, evaluate};
use super::language::{Body, Clause, Premise, RelationId, RuleSet, Type};
use super::plan::{Expression, Plan, Planner};
use super::table::Table;
use super::{Cell, value};
use crate::base::diagnostic::Diagnostic;

/// A join may look at this many rows for each that the row limit lets it keep.
const EXAMINED_PER_ROW: usize = 25;

pub struct Database {
    pub rules: Arc<RuleSet>,
    pub texts: Rodeo,
    /// The operation that each SSA name stands for.
    pub(super) names: FxHashMap<String, Cell>,
    pub(super) tables: Vec<Table>,
    max_rows: usize,
    /// Counts the runs of rules, to stamp the rows that each derives.
    clock: u64,
}

/// The distinct bindings of a query's variables, sorted.
pub struct Answer {
    pub columns: Vec<(String, Type)>,
    pub rows: Vec<Vec<Cell>>,
}

/// One way to run a body: on all rows, or on the new rows of one recursive premise.
struct Task<'a> {
    body: &'a Body,
    plan: Plan,
    output: Vec<Expression>,
    budget: usize,
}

impl Database {
    pub fn new(
        rules: Arc<RuleSet>,
        texts: Rodeo,
        names: FxHashMap<String, Cell>,
        max_rows: usize,
    ) -> Self {
        let tables = rules.relations.iter().map(|it| Table::new(it.columns.len())).collect();
        // Indices number rows in 32 bits.
        let max_rows = max_rows.min(u32::MAX as usize);
        Self { rules, texts, names, tables, max_rows, clock: 0 }
    }

    pub fn load(&mut self, relation: RelationId, row: &[Cell]) {
        self.tables[relation].insert(row, 0);
    }

    pub fn rows(&self, relation: RelationId) -> impl Iterator<Item = &[Cell]> {
        self.tables[relation].rows()
    }

    pub fn show(&self, ty: Type, cell: Cell) -> String {
        value::show(ty, cell, &self.texts)
    }

    pub fn evaluate(&mut self) -> Result<(), Diagnostic> {
        let rules = Arc::clone(&self.rules);
        let mut deriving = vec![Vec::new(); rules.relations.len()];
        rules.clauses.iter().for_each(|clause| deriving[clause.head.relation].push(clause));
        for stratum in &rules.strata {
            let clauses = stratum.iter().flat_map(|&relation| deriving[relation].iter().copied());
            self.evaluate_stratum(stratum, clauses)?;
        }
        Ok(())
    }

    fn evaluate_stratum<'a>(
        &mut self,
        stratum: &[RelationId],
        clauses: impl Iterator<Item = &'a Clause>,
    ) -> Result<(), Diagnostic> {
        // Each recursive task, with the relation whose new rows it reads and how many it has read.
        let mut recursive = Vec::new();
        for clause in clauses {
            let earlier = recursive.len();
            for (number, premise) in clause.body.premises.iter().enumerate() {
                if let Premise::Holds(atom) = premise
                    && stratum.contains(&atom.relation)
                {
                    let task = self.task(clause, Some(number))?;
                    recursive.push((task, clause.head.relation, atom.relation, 0));
                }
            }
            if recursive.len() == earlier {
                let mut task = self.task(clause, None)?;
                self.derive(&mut task, clause.head.relation, 0..0)?;
            }
        }
        loop {
            let start = self.clock;
            for (task, head, driver, rows_read) in &mut recursive {
                let new_rows = *rows_read..self.tables[*driver].len();
                *rows_read = new_rows.end;
                if !new_rows.is_empty() {
                    self.derive(task, *head, new_rows)?;
                }
            }
            if self.clock == start {
                return Ok(());
            }
        }
    }

    fn task<'a>(
        &mut self,
        clause: &'a Clause,
        only_new: Option<usize>,
    ) -> Result<Task<'a>, Diagnostic> {
        let (body, budget) = (&clause.body, self.budget());
        let mut planner = Planner::new(self, body);
        let output = clause.head.terms.iter().map(|term| planner.expression(term));
        let output = output.collect::<Result<_, _>>()?;
        Ok(Task { body, plan: planner.plan(body.premises.len(), only_new)?, output, budget })
    }

    fn derive(
        &mut self,
        task: &mut Task,
        head: RelationId,
        new_rows: Range<usize>,
    ) -> Result<(), Diagnostic> {
        let derived = self.solve(task, new_rows)?;
        self.clock += 1;
        derived.rows().for_each(|row| self.tables[head].insert(row, self.clock));
        if self.tables[head].len() > self.max_rows {
            return Err(self.halted(task.body, &Halt::TooManyRows));
        }
        Ok(())
    }

    fn solve(&mut self, task: &mut Task, new_rows: Range<usize>) -> Result<Table, Diagnostic> {
        let (mut solutions, mut row) = (Table::new(task.output.len()), Vec::new());
        let actions = &task.plan.actions;
        let join = Join::new(&mut self.tables, actions, task.body.variables.len(), task.budget);
        let mut join = Join { new_rows, ..join };
        let outcome = join.run(actions, &mut |values| {
            row.clear();
            for expression in &task.output {
                row.push(evaluate(expression, values)?);
            }
            solutions.insert(&row, 0);
            if solutions.len() > self.max_rows { Err(Halt::TooManyRows) } else { Ok(()) }
        });
        task.budget = join.budget;
        outcome.map(|()| solutions).map_err(|halt| self.halted(task.body, &halt))
    }

    pub fn query(&mut self, body: &Body) -> Result<Answer, Diagnostic> {
        let named = body.variables.iter().enumerate();
        let named =
            named.filter_map(|(variable_id, it)| Some((variable_id, (it.name.clone(), it.ty?))));
        let (output, columns): (Vec<_>, Vec<_>) =
            named.map(|(variable_id, column)| (Expression::Variable(variable_id), column)).unzip();
        let plan = Planner::new(self, body).plan(body.premises.len(), None)?;
        let solutions =
            self.solve(&mut Task { body, plan, output, budget: self.budget() }, 0..0)?;
        let mut rows: Vec<Vec<Cell>> = solutions.rows().map(<[Cell]>::to_vec).collect();
        let text = |&cell: &Cell| self.texts.resolve(&super::Column::from_cell(cell));
        rows.sort_by(|first, second| {
            let differing = first.iter().zip(second).zip(&columns).find(|((a, b), _)| a != b);
            match differing {
                Some(((a, b), (_, Type::Text))) => text(a).cmp(text(b)),
                Some(((a, b), _)) => a.cmp(b),
                None => std::cmp::Ordering::Equal,
            }
        });
        Ok(Answer { columns, rows })
    }

    pub(super) fn budget(&self) -> usize {
        self.max_rows.saturating_mul(EXAMINED_PER_ROW)
    }

    pub(super) fn halted(&self, body: &Body, halt: &Halt) -> Diagnostic {
        let over = format!("the row limit of {} is exceeded", self.max_rows);
        let help =
            "bound the recursion, or join on a shared variable; `--max-rows` raises the limit";
        let error = match halt {
            Halt::Arithmetic => Diagnostic::error("this divides by zero, or overflows 64 bits")
                .help("guard the arithmetic with a condition, such as `if divisor != 0`"),
            Halt::OverBudget => Diagnostic::error(over)
                .note(format!("a join may look at {EXAMINED_PER_ROW} times that many rows"))
                .help(help),
            Halt::TooManyRows | Halt::Satisfied => Diagnostic::error(over).help(help),
        };
        error.at(&body.source, body.span)
    }
}
