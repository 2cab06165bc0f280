//! Evaluates what is asked for of a rule set, stratum by stratum and semi-naively.
//!
//! Invariant: a relation that is done has all its rows, and what its rules read is done too. One
//! that is not done has only its loaded rows.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::join::Halt;
use super::language::{Body, Clause, Constant, Premise, RelationId, RuleSet, Term, TermKind, Type};
use super::table::Table;
use super::task::Task;
use super::term::{Terms, Tree};
use super::{Cell, Cells, Column, Tally, Texts, value};
use crate::base::diagnostic::Diagnostic;

pub struct Database {
    pub rules: Arc<RuleSet>,
    pub texts: Texts,
    pub(super) terms: Terms,
    /// The operation that each SSA name stands for.
    pub(super) names: FxHashMap<String, Cell>,
    pub(super) tables: Vec<Table>,
    pub(super) max_rows: usize,
    is_done: Vec<bool>,
    is_assumed: Vec<bool>,
    /// The clause of each run that derived a row. The row's stamp is the run's number, from 1.
    runs: Vec<usize>,
    /// Where to count the solutions of each clause, whether or not their rows are new.
    pub tally: Option<Arc<Tally>>,
    /// Plans outlive the rows, so that evaluating again after a `reload` plans nothing.
    tasks: FxHashMap<TaskId, Box<Task>>,
}

/// A clause, and the premise that reads only new rows.
type TaskId = (usize, Option<usize>);

/// The distinct bindings of a query's variables, sorted.
pub struct Answer {
    pub columns: Vec<(String, Type)>,
    pub rows: Vec<Vec<Cell>>,
    /// What the query probably did not mean.
    pub warnings: Vec<Diagnostic>,
}

impl Database {
    pub fn new(
        rules: Arc<RuleSet>,
        texts: Texts,
        names: FxHashMap<String, Cell>,
        max_rows: usize,
    ) -> Self {
        Self {
            texts,
            terms: Terms::default(),
            names,
            tables: rules
                .relations
                .iter()
                .map(|relation| Table::new(relation.columns.len()))
                .collect(),
            // Indices number rows in 32 bits.
            max_rows: max_rows.min(u32::MAX as usize),
            is_done: vec![false; rules.relations.len()],
            is_assumed: vec![false; rules.relations.len()],
            runs: Vec::new(),
            tally: None,
            tasks: FxHashMap::default(),
            rules,
        }
    }

    /// Whatever was derived without this row must be required again.
    pub fn load(&mut self, relation: RelationId, row: &[Cell]) {
        if !self.is_done[relation] || self.tables[relation].loaded_number(row).is_none() {
            self.reset(relation);
            self.tables[relation].insert(row, 0);
        }
    }

    /// The loaded rows of `relation` are all its rows: its rules never run.
    pub fn assume(&mut self, relation: RelationId) {
        self.reset(relation);
        self.is_assumed[relation] = true;
    }

    /// Loads `rows` in place of the earlier ones. If they are the same, what was derived stays.
    pub fn reload(&mut self, relation: RelationId, rows: &[Cells]) {
        let rows = rows.iter().map(Cells::as_slice);
        if !self.tables[relation].has_loaded_just(rows.clone()) {
            self.reset(relation);
            self.tables[relation].truncate(0);
            rows.for_each(|row| self.tables[relation].insert(row, 0));
        }
    }

    fn reset(&mut self, relation: RelationId) {
        if !self.is_done[relation] {
            return;
        }
        let mut waiting = vec![relation];
        while let Some(relation) = waiting.pop() {
            if std::mem::take(&mut self.is_done[relation]) {
                self.tables[relation].drop_derived();
                let readers = self.rules.readers(relation).iter();
                waiting.extend(readers.filter(|&&reader| !self.is_assumed[reader]));
            }
        }
    }

    /// Complete only once the relation has been required.
    pub fn rows(&self, relation: RelationId) -> impl Iterator<Item = &[Cell]> {
        self.tables[relation].rows()
    }

    pub fn loaded_rows(&self, relation: RelationId) -> impl Iterator<Item = &[Cell]> {
        self.rows(relation).take(self.tables[relation].loaded_len())
    }

    /// The clause that first derived a row, or none if it was loaded.
    pub fn deriver(&self, relation: RelationId, row: usize) -> Option<usize> {
        let run = self.tables[relation].stamp(row).checked_sub(1)?;
        Some(self.runs[run as usize])
    }

    pub fn text_cell(&mut self, text: &str) -> Cell {
        self.texts.get_or_intern(text).cell()
    }

    pub fn text(&self, cell: Cell) -> &str {
        self.texts.resolve(&Column::from_cell(cell))
    }

    pub fn term_cell(&mut self, tree: &Tree) -> Cell {
        self.terms.cell(tree)
    }

    pub fn tree(&self, cell: Cell) -> Tree {
        self.terms.tree(cell)
    }

    pub fn show(&self, ty: Type, cell: Cell) -> String {
        value::show(ty, cell, &self.texts, &self.terms)
    }

    #[cfg(test)]
    pub fn evaluate(&mut self) -> Result<(), Diagnostic> {
        self.require(&Vec::from_iter(0..self.tables.len()))
    }

    /// Completes these relations, and runs no rule that they do not depend on.
    pub fn require(&mut self, relations: &[RelationId]) -> Result<(), Diagnostic> {
        if relations.iter().all(|&relation| self.is_done[relation]) {
            return Ok(());
        }
        let rules = Arc::clone(&self.rules);
        let is_complete =
            |relation: RelationId| self.is_done[relation] || self.is_assumed[relation];
        let is_needed = rules.dependencies_until(relations, is_complete);
        let (mut open, mut clauses) = (Vec::new(), Vec::new());
        for stratum in rules.strata.iter().filter(|stratum| stratum.iter().any(|&id| is_needed[id]))
        {
            open.clear();
            open.extend(stratum.iter().filter(|&&id| is_needed[id] && !self.is_done[id]));
            let derived = open.iter().filter(|&&relation: &&RelationId| !self.is_assumed[relation]);
            clauses.clear();
            clauses.extend(derived.flat_map(|&relation| rules.clause_numbers(relation)));
            // A row is credited to the first clause that derives it: let that be the most specific.
            clauses.sort_by_key(|&clause: &usize| Reverse(rules.clauses[clause].layer));
            if let Err(error) = self.saturate(&rules, &open, &clauses) {
                open.iter().for_each(|&relation| self.tables[relation].drop_derived());
                return Err(error);
            }
            open.iter().for_each(|&relation| self.is_done[relation] = true);
        }
        Ok(())
    }

    fn saturate(
        &mut self,
        rules: &RuleSet,
        stratum: &[RelationId],
        clauses: &[usize],
    ) -> Result<(), Diagnostic> {
        // Each recursive task, with the relation whose new rows it reads and how many it has read.
        let mut recursive = Vec::new();
        for &clause in clauses {
            let (earlier, Clause { head, body, .. }) = (recursive.len(), &rules.clauses[clause]);
            if body.names_an_operation {
                // A wrong name is an error even in a rule that never runs.
                self.task(body, &head.terms, None)?;
            }
            for (number, premise) in body.premises.iter().enumerate() {
                if let Premise::Holds(atom) = premise
                    && stratum.contains(&atom.relation)
                {
                    recursive.push(((clause, Some(number)), atom.relation, 0));
                }
            }
            if recursive.len() == earlier {
                self.derive(rules, (clause, None), 0..0)?;
            }
        }
        let mut has_new_rows = true;
        while std::mem::take(&mut has_new_rows) {
            for (task, driver, rows_read) in &mut recursive {
                let new_rows = *rows_read..self.tables[*driver].len();
                *rows_read = new_rows.end;
                if !new_rows.is_empty() {
                    has_new_rows = true;
                    self.derive(rules, *task, new_rows)?;
                }
            }
        }
        Ok(())
    }

    fn derive(
        &mut self,
        rules: &RuleSet,
        id: TaskId,
        new_rows: Range<usize>,
    ) -> Result<(), Diagnostic> {
        let (clause, only_new) = id;
        let Clause { head, body, .. } = &rules.clauses[clause];
        let mut task = self.tasks.remove(&id);
        if let Some(task) = task.as_mut().filter(|_| new_rows.start == 0) {
            self.renew(task);
        }
        let scans = || body.premises.iter().filter_map(Premise::scanned);
        if scans().any(|atom| self.tables[atom.relation].len() == 0)
            || task.is_none()
                && scans().flat_map(|atom| &atom.terms).any(|term| self.is_unknown(term))
        {
            self.tasks.extend(task.map(|task| (id, task)));
            return Ok(());
        }
        let mut task = match task {
            Some(task) => task,
            None => Box::new(self.task(body, &head.terms, only_new)?),
        };
        let (known, stamp) = (self.tables[head.relation].len(), self.runs.len() as u64 + 1);
        let solutions = if body.relations().any(|relation| relation == head.relation) {
            let mut derived = Table::new(head.terms.len());
            let solutions = self.solve(&mut task, body, new_rows, &mut derived, stamp)?;
            derived.rows().for_each(|row| self.tables[head.relation].insert(row, stamp));
            solutions
        } else {
            let mut table = std::mem::take(&mut self.tables[head.relation]);
            let solutions = self.solve(&mut task, body, new_rows, &mut table, stamp);
            self.tables[head.relation] = table;
            solutions?
        };
        self.tasks.insert(id, task);
        self.tally.iter().for_each(|tally| tally.add(clause, solutions));
        let len = self.tables[head.relation].len();
        if len > known {
            self.runs.push(clause);
        }
        if len > self.max_rows { Err(self.halted(body, &Halt::TooManyRows)) } else { Ok(()) }
    }

    /// No row can match it, so its rule need not be planned. Most rules are about absent opcodes.
    fn is_unknown(&self, pattern: &Term) -> bool {
        match &pattern.kind {
            TermKind::Constant(Constant::Text(text)) => !self.texts.contains(text),
            TermKind::Apply(name, _) => !self.terms.has_symbol(name),
            _ => false,
        }
    }

    pub fn query(&mut self, body: &Body) -> Result<Answer, Diagnostic> {
        self.require(&Vec::from_iter(body.relations()))?;
        let named = body.variables.iter().enumerate().filter_map(|(variable_id, variable)| {
            let term = Term { kind: TermKind::Variable(variable_id), span: body.span };
            Some((term, (variable.name.to_string(), variable.ty?)))
        });
        let (output, columns): (Vec<_>, Vec<_>) = named.unzip();
        let mut task = self.task(body, &output, None)?;
        let mut solutions = Table::new(output.len());
        self.solve(&mut task, body, 0..0, &mut solutions, 0)?;
        let rows = self.sorted(&columns, solutions.rows());
        Ok(Answer { columns, rows, warnings: body.warnings.clone() })
    }

    /// All the rows of a relation that has been required.
    pub fn whole(&self, relation: RelationId) -> Answer {
        let columns = self.rules.relations[relation].columns.iter();
        let columns: Vec<_> = columns.map(|column| (column.name.to_string(), column.ty)).collect();
        Answer { rows: self.sorted(&columns, self.rows(relation)), columns, warnings: Vec::new() }
    }

    fn sorted<'r>(
        &self,
        columns: &[(String, Type)],
        rows: impl Iterator<Item = &'r [Cell]>,
    ) -> Vec<Vec<Cell>> {
        let mut rows: Vec<_> = rows.map(<[Cell]>::to_vec).collect();
        let types = || columns.iter().map(|&(_, ty)| ty);
        rows.sort_by(|first, second| self.compare(types(), first, second));
        rows
    }

    /// Each row of a relation that has been required, with its number, in the order of its values.
    pub fn sorted_rows(&self, relation: RelationId) -> Vec<(usize, &[Cell])> {
        let mut rows: Vec<_> = self.rows(relation).enumerate().collect();
        let types = || self.rules.relations[relation].types();
        rows.sort_by(|(_, first), (_, second)| self.compare(types(), first, second));
        rows
    }

    fn compare(
        &self,
        types: impl Iterator<Item = Type>,
        first: &[Cell],
        second: &[Cell],
    ) -> Ordering {
        let differing = first.iter().zip(second).zip(types).find(|((a, b), _)| a != b);
        differing.map_or(Ordering::Equal, |((&a, &b), ty)| {
            value::compare(ty, a, b, &self.texts, &self.terms)
        })
    }
}
