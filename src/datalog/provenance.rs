//! Provenance: says why a row holds, as a proof tree, or why not, as each rule's failing premise.
//!
//! Evaluation records only when each row was derived. A proof is rebuilt on demand, as in Soufflé,
//! by solving a rule's body again with its head bound.
//!
//! Invariant: every premise in a tree was derived before its conclusion, so no row explains itself.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::Pattern as Matcher;
use super::language::*;
use super::reading::Reading;
use super::task::Probe;
use super::{Cell, Database};
use crate::base::diagnostic::Diagnostic;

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

pub struct Provenance<'a> {
    database: &'a mut Database,
    rules: Arc<RuleSet>,
    /// Where a loaded row comes from.
    origin: &'a dyn Fn(&Declaration, &[Cell]) -> String,
    depth: usize,
    expanded: FxHashSet<(RelationId, usize)>,
    /// By clause, the columns of its head that are given, and the number of premises.
    probes: FxHashMap<(usize, Vec<bool>, usize), Probe>,
    /// Each line, and the place to print beside it.
    lines: Vec<(String, String)>,
}

impl<'a> Provenance<'a> {
    pub fn new(
        database: &'a mut Database,
        origin: &'a dyn Fn(&Declaration, &[Cell]) -> String,
        depth: Depth,
    ) -> Self {
        let (rules, depth) = (Arc::clone(&database.rules), depth.0);
        let (expanded, probes) = Default::default();
        Self { database, rules, origin, depth, expanded, probes, lines: Vec::new() }
    }

    /// The numbers of the rows that a query's atom matches, with `values` for its variables.
    pub fn answering(
        &mut self,
        body: &Body,
        atom: &Atom,
        values: &[Cell],
    ) -> Result<Vec<usize>, Diagnostic> {
        self.rows_of(body, atom, &values.iter().copied().map(Some).collect(), usize::MAX)
    }

    /// The first rows that an atom matches, when all its variables have values.
    fn rows_of(
        &mut self,
        body: &Body,
        atom: &Atom,
        bindings: &Bindings,
        most: usize,
    ) -> Result<Vec<usize>, Diagnostic> {
        let (columns, values) = Reading::new(self.database, body, bindings).patterns(atom)?;
        Ok(self.database.find_rows(atom.relation, &columns, values, most))
    }

    /// The numbers of the rows that match, in order of derivation.
    pub fn matching(
        &mut self,
        relation: RelationId,
        pattern: &[Option<Cell>],
    ) -> Result<Vec<usize>, Diagnostic> {
        self.database.require(&[relation])?;
        let columns: Vec<_> =
            pattern.iter().map(|cell| cell.map_or(Matcher::Any, Matcher::Cell)).collect();
        Ok(self.database.find_rows(relation, &columns, Vec::new(), usize::MAX))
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
        let line = format!("{}{}", branch.0, self.database.show_row(relation, &row));
        if let Some(deriver) = self.database.deriver(relation, number) {
            let clause = &rules.clauses[deriver];
            let count = clause.body.premises.len();
            let place = clause.body.source.cite(clause.body.span);
            if self.expanded.contains(&(relation, number)) {
                self.lines.push((line, format!("{place} (as above)")));
            } else if depth == 0 && count > 0 {
                self.lines.push((line, format!("{place} (...)")));
            } else {
                self.expanded.insert((relation, number));
                self.lines.push((line, place));
                if let Some(bindings) = self.solve(deriver, &pattern, count, stamp)? {
                    self.add_premises(&clause.body, &bindings, branch.1, depth.saturating_sub(1))?;
                }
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
                    // The first match is no later than the row that the solver used.
                    if let Some(number) = self.rows_of(body, atom, bindings, 1)?.pop() {
                        self.add_row(atom.relation, number, (&fork, &trunk), depth)?;
                    }
                }
                _ => {
                    let text = Reading::new(self.database, body, bindings).premise(premise)?;
                    self.lines.push((fork + &text, String::new()));
                }
            }
        }
        Ok(())
    }

    /// For each rule that could derive a query's atom, the first premise that fails.
    pub fn absence(&mut self, body: &Body, atom: &Atom) -> Result<String, Diagnostic> {
        let (rules, relation) = (Arc::clone(&self.rules), atom.relation);
        self.database.require(&Vec::from_iter(
            rules.deriving(relation).flat_map(|clause| clause.body.relations()),
        ))?;
        let unknown = vec![None; body.variables.len()];
        let mut reading = Reading::new(self.database, body, &unknown);
        let (pattern, heading) =
            (reading.pattern(atom)?, format!("{} does not hold", reading.atom(atom)?));
        self.lines.push((heading, String::new()));
        let clauses = rules.clause_numbers(relation);
        if clauses.is_empty() {
            let reason = "└─ no rule derives this relation, and no such row was loaded";
            self.lines.push((reason.into(), String::new()));
        }
        for (index, &clause) in clauses.iter().enumerate() {
            let (fork, trunk) = branch(index, clauses.len());
            let body = &rules.clauses[clause].body;
            let place = body.source.cite(body.span);
            self.lines.push((format!("{fork}the rule at {place}"), String::new()));
            self.add_failure(clause, &pattern, trunk)?;
        }
        Ok(self.take_text())
    }

    fn add_failure(
        &mut self,
        clause: usize,
        pattern: &Pattern,
        indent: &str,
    ) -> Result<(), Diagnostic> {
        let rules = Arc::clone(&self.rules);
        let Clause { head, body, .. } = &rules.clauses[clause];
        let Some(mut bindings) = self.solve(clause, pattern, 0, u64::MAX)? else {
            let head = body.source.slice(head.span);
            self.lines.push((format!("{indent}└─ fails: its head is {head}"), String::new()));
            return Ok(());
        };
        for (index, failing) in body.premises.iter().enumerate() {
            if let Some(further) = self.solve(clause, pattern, index + 1, u64::MAX)? {
                bindings = further;
                continue;
            }
            for premise in &body.premises[..index] {
                let text = Reading::new(self.database, body, &bindings).premise(premise)?;
                self.lines.push((format!("{indent}├─ holds: {text}"), String::new()));
            }
            let text = Reading::new(self.database, body, &bindings).premise(failing)?;
            let line = body.source.cite(match failing {
                Premise::Condition(term) | Premise::Let(_, term) | Premise::Match(term, _) => {
                    term.span
                }
                _ => failing.atom().map_or(body.span, |atom| atom.span),
            });
            self.lines.push((format!("{indent}└─ fails: {text}"), line));
            return Ok(());
        }
        // The body holds, so the row that it gives differs from the one asked about in an open column.
        let row = Reading::new(self.database, body, &bindings).atom(head)?;
        self.lines.push((format!("{indent}└─ fails: it gives {row}"), String::new()));
        Ok(())
    }

    /// One solution of the first `count` premises with the head bound, from rows before a stamp.
    fn solve(
        &mut self,
        clause: usize,
        given: &[Option<Cell>],
        count: usize,
        before: u64,
    ) -> Result<Option<Bindings>, Diagnostic> {
        let Clause { head, body, .. } = &self.rules.clauses[clause];
        let probe =
            match self.probes.entry((clause, given.iter().map(Option::is_some).collect(), count)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    let pinned = head
                        .terms
                        .iter()
                        .zip(given)
                        .filter_map(|(term, cell)| cell.and(Some(term)));
                    slot.insert(self.database.probe(body, pinned, count)?)
                }
            };
        self.database.first_solution(probe, body, given.iter().flatten().copied(), before)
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
