//! One derived row, taken out of the database with the rule that derived it.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::diagnostic::Diagnostic;
use crate::base::wording::joined;
use crate::datalog::language::{Clause, RelationId, RuleSet, Type};
use crate::datalog::{Cell, Column, Database};

#[derive(Clone)]
pub struct Row {
    rules: Arc<RuleSet>,
    relation: RelationId,
    clause: Option<usize>,
    cells: SmallVec<[Cell; 4]>,
    /// Its text and terms in words, by column.
    words: Vec<(usize, String)>,
    /// The tree that `why` prints, if it is going to be asked.
    pub derivation: Option<String>,
}

impl Row {
    pub(super) fn all(database: &Database, relation: RelationId) -> Vec<Self> {
        let rules = &database.rules;
        let types: Vec<_> = rules.relations[relation].types().collect();
        let row = |(number, cells): (usize, &[Cell])| {
            let worded =
                types.iter().enumerate().filter(|(_, ty)| matches!(ty, Type::Text | Type::Term));
            Self {
                rules: Arc::clone(rules),
                relation,
                clause: database.deriver(relation, number),
                cells: cells.into(),
                words: worded
                    .map(|(column, &ty)| (column, database.show(ty, cells[column])))
                    .collect(),
                derivation: None,
            }
        };
        database.rows(relation).enumerate().map(row).collect()
    }

    pub fn get<T: Column>(&self, column: usize) -> T {
        T::from_cell(self.cells[column])
    }

    pub fn text(&self, column: usize) -> &str {
        self.words.iter().find(|(at, _)| *at == column).map_or("", |(_, text)| text)
    }

    fn clause(&self) -> Option<&Clause> {
        Some(&self.rules.clauses[self.clause?])
    }

    /// The limit that its rule is marked as mending.
    pub fn mends(&self) -> Option<&str> {
        self.clause()?.mends.as_deref()
    }

    /// Its rule's `file:line`.
    pub fn cite(&self) -> String {
        self.clause().map_or_else(String::new, Clause::cite)
    }

    fn at_rule(&self, error: Diagnostic) -> Diagnostic {
        match self.clause() {
            Some(Clause { body, .. }) => error.at(&body.source, body.span),
            None => error,
        }
    }

    /// The error for a row that cannot be carried out.
    pub fn refused(&self, reason: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("a rule derives {self}, but {reason}"));
        self.at_rule(error).help("`tilerules query` shows what the rule's body matches")
    }

    pub fn no_instruction(&self, column: usize) -> Diagnostic {
        self.refused(&format!("the program has no instruction {}", self.cells[column]))
    }

    pub fn contradicts(&self, other: &Self) -> Diagnostic {
        self.at_rule(Diagnostic::error(format!("{self} contradicts {other}")))
            .note(format!(
                "the first is by the rule at {}, and the second by that at {}",
                self.cite(),
                other.cite()
            ))
            .help("narrow one of the rules, so that only one applies")
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let relation = &self.rules.relations[self.relation];
        let values = relation.types().enumerate().map(|(column, ty)| match ty {
            Type::Text => format!("{:?}", self.text(column)),
            Type::Term => self.text(column).into(),
            Type::Tile => self.get::<crate::base::grid::Tile>(column).to_string(),
            Type::Place => self.get::<crate::base::grid::Place>(column).to_string(),
            _ => self.cells[column].to_string(),
        });
        write!(f, "{}({})", relation.name, joined(values, ", "))
    }
}
