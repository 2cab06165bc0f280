//! Questions about a unit, and their answers as values that need no database.

use std::fmt;

use super::unit::Unit;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Tile;
use crate::datalog::language::Type;
use crate::datalog::{Answer, Cell, Column, Database, Depth};
use crate::inspect::DebugSession;

/// What the rules know of a unit, whether or not its program is right.
pub struct Facts<'a> {
    pub(crate) debug: DebugSession<'a>,
}

impl<'a> Unit<'a> {
    /// Derives the unit's relations, for queries.
    ///
    /// # Errors
    /// If a rule fails.
    pub fn facts(self) -> Result<Facts<'a>, Error> {
        Ok(Facts { debug: DebugSession::open(&self.input.driver.inspecting()?, self.parts)? })
    }
}

impl Facts<'_> {
    /// What is wrong with the unit, errors included.
    pub fn findings(&self) -> &[Diagnostic] {
        &self.debug.diagnostics
    }

    /// The rows that satisfy a rule body, or all those of a relation that is named.
    ///
    /// # Errors
    /// If the body is malformed, or makes too many rows.
    pub fn query(&mut self, body: &str) -> Result<Rows, Error> {
        let answer = self.debug.query(body)?;
        Ok(Rows::of(&self.debug.session.database, answer))
    }

    /// Explains an instruction's id, an SSA name or `ii`, or why a fact does or does not hold.
    ///
    /// # Errors
    /// If the unit has no such subject.
    pub fn why(&mut self, subject: &str) -> Result<String, Error> {
        Ok(self.debug.why(subject, Depth::SHORT)?.text)
    }
}

/// The answer to a query.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rows {
    /// The query's variables, or the relation's columns.
    pub columns: Vec<String>,
    /// Distinct and in order, each with a value for each column.
    pub rows: Vec<Vec<Value>>,
    /// What may surprise about the query.
    pub warnings: Vec<Diagnostic>,
}

impl Rows {
    pub(crate) fn of(database: &Database, Answer { columns, rows, warnings }: Answer) -> Self {
        let values = |row: Vec<Cell>| {
            columns.iter().zip(row).map(|(&(_, ty), cell)| Value::of(database, ty, cell)).collect()
        };
        let rows = rows.into_iter().map(values).collect();
        Self { columns: columns.into_iter().map(|(name, _)| name).collect(), rows, warnings }
    }
}

/// One field of a row. `Display` spells it as `query` does, and those of one column order as rows do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(Field);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Field {
    Number(i64),
    Tile(Cell),
    /// After its rank.
    Place(Cell, String),
    Text(String),
}

impl Value {
    /// An integer, or the id of an operation or a link.
    pub fn as_number(&self) -> Option<i64> {
        if let Field::Number(number) = self.0 { Some(number) } else { None }
    }

    /// The tile, in a column of that type.
    pub fn as_tile(&self) -> Option<Tile> {
        if let Field::Tile(cell) = self.0 { Some(Tile::from_cell(cell)) } else { None }
    }

    pub(crate) fn text(text: String) -> Self {
        Self(Field::Text(text))
    }

    fn of(database: &Database, ty: Type, cell: Cell) -> Self {
        Self(match ty {
            _ if ty.is_number() => Field::Number(cell),
            Type::Tile => Field::Tile(cell),
            Type::Place => Field::Place(cell, database.show(ty, cell)),
            _ => Field::Text(database.show(ty, cell)),
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Field::Number(number) => number.fmt(f),
            Field::Tile(cell) => Tile::from_cell(*cell).fmt(f),
            Field::Place(_, text) | Field::Text(text) => text.fmt(f),
        }
    }
}
