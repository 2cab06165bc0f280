//! Typed rows: what Rust reads of a relation, and the rule that derived each row.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::base::wording::joined;
use crate::datalog::language::{Clause, RelationId, RuleSet, Type};
use crate::datalog::{Cell, Cells, Column, Database};

/// A struct for each built-in relation, which `build.rs` makes of its declaration.
#[allow(dead_code, unused_variables, reason = "Rust reads only some relations and columns")]
pub mod rows {
    use super::FromRow;
    use crate::base::grid;
    use crate::datalog::term::Tree;
    use crate::datalog::{Cell, Column, Database};

    include!(concat!(env!("OUT_DIR"), "/rows.rs"));
}

pub trait FromRow {
    const RELATION: &str;

    fn from_row(cells: &[Cell], database: &Database) -> Self;
}

/// A row, whose columns are the fields of `T`.
pub struct Row<T> {
    columns: T,
    pub reason: Reason,
}

impl<T> Deref for Row<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.columns
    }
}

impl<T: FromRow> Row<T> {
    /// The rows of a relation that has been required. They are sorted, so nothing that reads them
    /// can depend on the order of the rules. `derivations` are by row number, or empty.
    pub(super) fn all(
        database: &Database,
        relation: RelationId,
        derivations: &[String],
    ) -> Vec<Self> {
        let rules = &database.rules;

        let row = |(number, cells): (usize, &[Cell])| {
            let types = rules.relations[relation].types().zip(cells);
            let worded = types.filter(|(ty, _)| matches!(ty, Type::Text | Type::Term));
            let reason = Reason(Arc::new(Derived {
                rules: Arc::clone(rules),
                relation,
                clause: database.deriver(relation, number),
                cells: cells.into(),
                words: worded.map(|(ty, &cell)| database.show(ty, cell)).collect(),
                derivation: derivations.get(number).cloned(),
            }));
            Self { columns: T::from_row(cells, database), reason }
        };
        database.sorted_rows(relation).into_iter().map(row).collect()
    }

    /// For a relation that needs no facts.
    pub(super) fn stated(database: &mut Database) -> Result<Vec<Self>, Diagnostic> {
        let relation = database.rules.built_in_id(T::RELATION);
        database.require(&[relation])?;
        Ok(Self::all(database, relation, &[]))
    }
}

/// A row with the rule that derived it, for a repair or an error to cite. It prints as the row.
#[derive(Clone)]
pub struct Reason(Arc<Derived>);

struct Derived {
    rules: Arc<RuleSet>,
    relation: RelationId,
    clause: Option<usize>,
    cells: Cells,
    /// Its texts and terms, in the order of their columns.
    words: Vec<String>,
    derivation: Option<String>,
}

impl Reason {
    fn clause(&self) -> Option<&Clause> {
        Some(&self.0.rules.clauses[self.0.clause?])
    }

    pub fn relation(&self) -> &str {
        &self.0.rules.relations[self.0.relation].name
    }

    /// The limit that its rule is marked as mending.
    pub fn mends(&self) -> Option<&str> {
        self.clause()?.mends.as_deref()
    }

    /// 0 for a built-in rule. A target's rules come next, and then the user's.
    pub fn layer(&self) -> usize {
        self.clause().map_or(0, |clause| clause.layer)
    }

    /// Its rule's `file:line`.
    pub fn cite(&self) -> String {
        self.clause().map_or_else(String::new, Clause::cite)
    }

    /// The tree that `why` prints, if that was going to be asked for.
    pub fn derivation(&self) -> Option<&str> {
        self.0.derivation.as_deref()
    }

    fn at_rule(&self, error: Diagnostic) -> Diagnostic {
        match self.clause() {
            Some(Clause { body, .. }) => error.at(&body.source, body.span),
            None => error,
        }
    }

    /// The error for a row that cannot be carried out.
    pub fn refused(&self, why: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("a rule derives {self}, but {why}"));
        self.at_rule(error)
            .help("correct this rule or fact; `tilerules query` shows what a rule's body matches")
    }

    pub fn no_instruction(&self, id: i64) -> Diagnostic {
        self.refused(&format!("the program has no instruction {id}"))
    }

    pub fn contradicts(&self, other: &Self) -> Diagnostic {
        let (own, others) = (self.cite(), other.cite());
        self.at_rule(Diagnostic::error(format!("{self} contradicts {other}")))
            .note(format!("the first is by the rule at {own}, and the second by that at {others}"))
            .help("narrow one of the rules, so that only one applies")
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Derived { rules, relation, cells, words, .. } = &*self.0;
        let mut words = words.iter().cloned();
        let values = rules.relations[*relation].types().zip(cells).map(|(ty, &cell)| match ty {
            Type::Text => format!("{:?}", words.next().unwrap_or_default()),
            Type::Term => words.next().unwrap_or_default(),
            Type::Tile => Tile::from_cell(cell).to_string(),
            Type::Place => Place::from_cell(cell).to_string(),
            _ => cell.to_string(),
        });
        write!(f, "{}({})", self.relation(), joined(values, ", "))
    }
}
