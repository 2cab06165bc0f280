//! Says why a row holds, as a tree of rules, or why it does not, as each rule's failing premise.
//!
//! A derivation is found by solving a rule's body again with its head bound. Only rows derived
//! before the head may serve, so no row explains itself.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::join::{Halt, Join, evaluate};
use super::language::*;
use super::plan::Planner;
use super::{Cell, Database};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::joined;

/// A row with some columns left open.
type Pattern = Vec<Option<Cell>>;
/// A body's variables, as far as they have values.
type Bindings = Vec<Option<Cell>>;

/// How many levels of premises to show.
#[derive(Clone, Copy)]
pub struct Depth(usize);

impl Depth {
    /// A rule, its premises, and theirs.
    pub const SHORT: Self = Self(2);
    /// Deeper than any real route, and shallow enough for the stack and the indentation.
    pub const FULL: Self = Self(500);

    pub fn less_one(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

pub struct Explainer<'a> {
    database: &'a mut Database,
    rules: Arc<RuleSet>,
    /// Where a loaded row comes from.
    origin: &'a dyn Fn(&Declaration, &[Cell]) -> String,
    depth: usize,
    expanded: FxHashSet<(RelationId, usize)>,
    /// Each line, and the place to print beside it.
    lines: Vec<(String, String)>,
}

impl<'a> Explainer<'a> {
    pub fn new(
        database: &'a mut Database,
        origin: &'a dyn Fn(&Declaration, &[Cell]) -> String,
        depth: Depth,
    ) -> Self {
        let (rules, depth) = (Arc::clone(&database.rules), depth.0);
        Self { database, rules, origin, depth, expanded: FxHashSet::default(), lines: Vec::new() }
    }

    /// A query's atom with `values` for its first variables. The others count as `_`.
    pub fn pattern(
        &mut self,
        body: &Body,
        atom: &Atom,
        values: &[Cell],
    ) -> Result<Pattern, Diagnostic> {
        let bindings =
            (0..body.variables.len()).map(|variable_id| values.get(variable_id).copied()).collect();
        self.instantiate(body, atom, &bindings)
    }

    /// The numbers of the rows that match, in order of derivation.
    pub fn matching(&mut self, relation: RelationId, pattern: &[Option<Cell>]) -> Vec<usize> {
        let known =
            pattern.iter().enumerate().filter_map(|(column, cell)| Some((column, (*cell)?)));
        let (columns, key): (Vec<_>, Vec<_>) = known.clone().unzip();
        let table = &mut self.database.tables[relation];
        let index = table.index_on(columns);
        table.catch_up(index);
        let numbers = table.candidates(index, &key).iter().map(|&number| number as usize);
        numbers
            .filter(|&number| known.clone().all(|(column, cell)| table.row(number)[column] == cell))
            .collect()
    }

    pub fn derivation(
        &mut self,
        relation: RelationId,
        number: usize,
    ) -> Result<String, Diagnostic> {
        self.add_row(relation, number, ("", ""), self.depth)?;
        Ok(self.take_text())
    }

    /// `branch` is the start of this line, and of the lines below it.
    fn add_row(
        &mut self,
        relation: RelationId,
        number: usize,
        branch: (&str, &str),
        depth: usize,
    ) -> Result<(), Diagnostic> {
        let rules = Arc::clone(&self.rules);
        let table = &self.database.tables[relation];
        let (row, stamp) = (table.row(number).to_vec(), table.stamp(number));
        let pattern: Pattern = row.iter().copied().map(Some).collect();
        let line = format!("{}{}", branch.0, self.show_pattern(relation, &pattern));
        for clause in rules.deriving(relation).filter(|_| stamp > 0) {
            let count = clause.body.premises.len();
            let Some(bindings) = self.solve(clause, &pattern, count, stamp)? else { continue };
            let place = clause.body.source.cite(clause.body.span);
            if self.expanded.contains(&(relation, number)) {
                self.lines.push((line, format!("{place} (as above)")));
            } else if depth == 0 && count > 0 {
                self.lines.push((line, format!("{place} (...)")));
            } else {
                self.expanded.insert((relation, number));
                self.lines.push((line, place));
                self.add_premises(&clause.body, &bindings, branch.1, depth.saturating_sub(1))?;
            }
            return Ok(());
        }
        self.lines.push((line, (self.origin)(&rules.relations[relation], &row)));
        Ok(())
    }

    fn add_premises(
        &mut self,
        body: &Body,
        bindings: &Bindings,
        indent: &str,
        depth: usize,
    ) -> Result<(), Diagnostic> {
        for (index, premise) in body.premises.iter().enumerate() {
            let (fork, trunk) = branch(index, body.premises.len());
            let (fork, trunk) = (format!("{indent}{fork}"), format!("{indent}{trunk}"));
            match premise {
                Premise::Holds(atom) => {
                    let pattern = self.instantiate(body, atom, bindings)?;
                    // The first match is no later than the row that the solver used.
                    if let Some(&number) = self.matching(atom.relation, &pattern).first() {
                        self.add_row(atom.relation, number, (&fork, &trunk), depth)?;
                    }
                }
                _ => {
                    let text = self.show_premise(body, premise, bindings)?;
                    self.lines.push((fork + &text, String::new()));
                }
            }
        }
        Ok(())
    }

    /// For each rule that could derive the pattern, the first premise that fails.
    pub fn absence(
        &mut self,
        relation: RelationId,
        pattern: &Pattern,
    ) -> Result<String, Diagnostic> {
        let rules = Arc::clone(&self.rules);
        let heading = format!("{} does not hold", self.show_pattern(relation, pattern));
        self.lines.push((heading, String::new()));
        let clauses: Vec<_> = rules.deriving(relation).collect();
        if clauses.is_empty() {
            let reason = "└─ no rule derives this relation, and no such row was loaded";
            self.lines.push((reason.into(), String::new()));
        }
        for (index, clause) in clauses.iter().enumerate() {
            let (fork, trunk) = branch(index, clauses.len());
            let place = clause.body.source.cite(clause.body.span);
            self.lines.push((format!("{fork}the rule at {place}"), String::new()));
            self.add_failure(clause, pattern, trunk)?;
        }
        Ok(self.take_text())
    }

    fn add_failure(
        &mut self,
        clause: &Clause,
        pattern: &Pattern,
        indent: &str,
    ) -> Result<(), Diagnostic> {
        let body = &clause.body;
        let Some(mut bindings) = self.solve(clause, pattern, 0, u64::MAX)? else {
            let head = body.source.slice(clause.head.span);
            self.lines.push((format!("{indent}└─ fails: its head is {head}"), String::new()));
            return Ok(());
        };
        for (index, failing) in body.premises.iter().enumerate() {
            if let Some(further) = self.solve(clause, pattern, index + 1, u64::MAX)? {
                bindings = further;
                continue;
            }
            for premise in &body.premises[..index] {
                let text = self.show_premise(body, premise, &bindings)?;
                self.lines.push((format!("{indent}├─ holds: {text}"), String::new()));
            }
            let text = self.show_premise(body, failing, &bindings)?;
            let line = body.source.cite(match failing {
                Premise::Condition(term) | Premise::Let(_, term) => term.span,
                _ => failing.atom().map_or(body.span, |atom| atom.span),
            });
            self.lines.push((format!("{indent}└─ fails: {text}"), line));
            break;
        }
        Ok(())
    }

    /// One solution of the first `count` premises with the head bound, from rows before a stamp.
    fn solve(
        &mut self,
        clause: &Clause,
        head: &[Option<Cell>],
        count: usize,
        before: u64,
    ) -> Result<Option<Bindings>, Diagnostic> {
        let budget = self.database.budget();
        let mut planner = Planner::new(self.database, &clause.body);
        for (term, cell) in clause.head.terms.iter().zip(head) {
            cell.map_or(Ok(()), |cell| planner.pin(term, cell))?;
        }
        let plan = planner.plan(count, None)?;
        let join = Join::new(&mut self.database.tables, &plan.actions, plan.bound.len(), budget);
        let mut solution = None;
        let outcome = Join { before, ..join }.run(&plan.actions, &mut |values| {
            let bound = values.iter().zip(&plan.bound);
            solution = Some(bound.map(|(&cell, bound)| bound.then_some(cell)).collect());
            Err(Halt::Satisfied)
        });
        match outcome {
            Ok(()) | Err(Halt::Satisfied) => Ok(solution),
            Err(halt) => Err(self.database.halted(&clause.body, &halt)),
        }
    }

    fn value(
        &mut self,
        body: &Body,
        term: &Term,
        bindings: &Bindings,
    ) -> Result<Option<Cell>, Diagnostic> {
        if term.is_wildcard()
            || term.unbound(&|variable_id| bindings[variable_id].is_some()).is_some()
        {
            return Ok(None);
        }
        let expression = Planner::new(self.database, body).expression(term)?;
        let values: Vec<Cell> = bindings.iter().map(|cell| cell.unwrap_or(0)).collect();
        evaluate(&expression, &values).map(Some).map_err(|halt| self.database.halted(body, &halt))
    }

    fn instantiate(
        &mut self,
        body: &Body,
        atom: &Atom,
        bindings: &Bindings,
    ) -> Result<Pattern, Diagnostic> {
        atom.terms.iter().map(|term| self.value(body, term, bindings)).collect()
    }

    fn show_premise(
        &mut self,
        body: &Body,
        premise: &Premise,
        bindings: &Bindings,
    ) -> Result<String, Diagnostic> {
        let row = match premise.atom() {
            Some(atom) => {
                let pattern = self.instantiate(body, atom, bindings)?;
                self.show_pattern(atom.relation, &pattern)
            }
            None => String::new(),
        };
        let variable = |variable_id: VariableId| {
            self.show_variable(&body.variables[variable_id], bindings[variable_id])
        };
        Ok(match premise {
            Premise::Holds(_) => row,
            Premise::Absent(_) => format!("no {row}"),
            Premise::Condition(term) => self.show_term(body, term, bindings, 0),
            Premise::Let(variable_id, term) => {
                format!("{} = {}", variable(*variable_id), self.show_term(body, term, bindings, 0))
            }
            Premise::Aggregate(Aggregate { result, function, column, atom }) => {
                let columns = &self.rules.relations[atom.relation].columns;
                let over = column.map_or("", |column| &columns[column].name);
                format!("{} = {}({over}) in {row}", variable(*result), function.name())
            }
        })
    }

    /// The term with values for its variables, in parentheses if it binds below `precedence`.
    fn show_term(&self, body: &Body, term: &Term, bindings: &Bindings, precedence: u8) -> String {
        match &term.kind {
            TermKind::Variable(variable_id) => {
                self.show_variable(&body.variables[*variable_id], bindings[*variable_id])
            }
            TermKind::Binary(operator, left, right) => {
                let own = operator.precedence();
                let left = self.show_term(body, left, bindings, own);
                let right = self.show_term(body, right, bindings, own + 1);
                let text = format!("{left} {} {right}", operator.symbol());
                if own < precedence { format!("({text})") } else { text }
            }
            TermKind::Constant(Constant::Number(number)) => number.to_string(),
            _ => body.source.slice(term.span).into(),
        }
    }

    fn show_variable(&self, variable: &Variable, cell: Option<Cell>) -> String {
        variable.ty.zip(cell).map_or(variable.name.clone(), |(ty, cell)| self.show_cell(ty, cell))
    }

    fn show_cell(&self, ty: Type, cell: Cell) -> String {
        let text = self.database.show(ty, cell);
        if ty == Type::Text { format!("{text:?}") } else { text }
    }

    fn show_pattern(&self, relation: RelationId, pattern: &[Option<Cell>]) -> String {
        let relation = &self.rules.relations[relation];
        let columns = relation.columns.iter().zip(pattern).map(|(column, cell)| {
            let value = cell.map_or("_".into(), |cell| self.show_cell(column.ty, cell));
            format!("{}: {value}", column.name)
        });
        format!("{}({})", relation.name, joined(columns, ", "))
    }

    /// The lines so far, with their places in one column.
    fn take_text(&mut self) -> String {
        const WIDEST: usize = 100;
        let lines = std::mem::take(&mut self.lines);
        let cited = lines.iter().filter(|(_, place)| !place.is_empty());
        let width = cited.map(|(line, _)| line.chars().count()).max().unwrap_or(0).min(WIDEST);
        let aligned = lines.iter().map(|(line, place)| format!("{line:width$}  {place}"));
        aligned.map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

/// How child `index` of `count` starts, and how the lines below it do.
fn branch(index: usize, count: usize) -> (&'static str, &'static str) {
    if index + 1 == count { ("└─ ", "   ") } else { ("├─ ", "│  ") }
}
