//! Copies the model into relations. It decides nothing.
//!
//! Each table of loaders mirrors one file of `rules/program/`, or `rules/analysis/`. A loader runs only when some wanted
//! relation depends on its rows.

pub mod analysis;
pub mod array;
pub mod instructions;
pub mod legalize;
pub mod operations;
pub mod routes;

use std::cell::OnceCell;
use std::sync::Arc;

use crate::analysis::dependence::{self, MemoryDependence};
use crate::base::grid::{Place, Tile};
use crate::datalog::term::Tree;
use crate::datalog::{Cell, Cells, Column, Database};
use crate::model::array::Array;
use crate::model::bindings::Bindings;
use crate::model::kernel::{Kernel, OpId};
use crate::model::machine::Machine;
use crate::model::run_counts::RunCounts;

/// What stays the same while a unit goes through the stages.
pub struct Context<'a> {
    pub kernel: &'a Kernel,
    pub array: &'a Array,
    pub machine: Arc<Machine>,
    pub bindings: Bindings,
    pub is_repairing: bool,
    pub skips_repairs: bool,
    /// The limits that the user has lifted.
    pub allowed: Vec<String>,
    /// Of the finished program, once someone has run it.
    pub run: Option<RunCounts>,
    pub(super) dependences: OnceCell<Vec<MemoryDependence>>,
}

impl<'a> Context<'a> {
    /// With no repairs asked for or declined, and no limit lifted.
    pub fn new(
        kernel: &'a Kernel,
        array: &'a Array,
        machine: Arc<Machine>,
        bindings: Bindings,
    ) -> Self {
        let (is_repairing, skips_repairs, allowed, run, dependences) = Default::default();
        Self {
            kernel,
            array,
            machine,
            bindings,
            is_repairing,
            skips_repairs,
            allowed,
            run,
            dependences,
        }
    }

    /// The kernel's dependences through memory.
    pub fn dependences(&self) -> &[MemoryDependence] {
        self.dependences.get_or_init(|| dependence::dependences(self.kernel, &self.bindings))
    }

    /// Whether the user has lifted a limit of the verifier's, by its shared name or the target's code.
    pub fn allows(&self, limit: &str) -> bool {
        let names = [limit, self.machine.code_of(limit)];
        self.allowed.iter().any(|code| names.iter().any(|name| name.eq_ignore_ascii_case(code)))
    }
}

/// A relation's name, and what fills it from a `T`.
pub type Loader<T> = (&'static str, fn(&Context, &T, &mut Sink));

/// Collects the rows of one relation.
pub struct Sink<'a> {
    /// Holds their texts and terms.
    pub database: &'a mut Database,
    pub rows: Vec<Cells>,
}

pub fn collect(database: &mut Database, fill: impl FnOnce(&mut Sink)) -> Vec<Cells> {
    let mut sink = Sink { database, rows: Vec::new() };
    fill(&mut sink);
    sink.rows
}

/// Adds one row.
macro_rules! put {
    ($sink:expr $(, $value:expr)*) => {{
        let row = [$($crate::engine::facts::Datum::into_cell($value, $sink.database)),*];
        $sink.rows.push($crate::datalog::Cells::from_slice(&row))
    }};
}
pub(super) use put;

pub trait Datum {
    fn into_cell(self, database: &mut Database) -> Cell;
}

macro_rules! plain_data {
    ($($ty:ty),*) => {$(
        impl Datum for $ty {
            fn into_cell(self, _: &mut Database) -> Cell {
                self.cell()
            }
        }
    )*};
}
plain_data!(i64, OpId, Tile, Place);

impl Datum for usize {
    fn into_cell(self, _: &mut Database) -> Cell {
        self as Cell
    }
}

impl Datum for &str {
    fn into_cell(self, database: &mut Database) -> Cell {
        database.text_cell(self)
    }
}

impl Datum for &Tree {
    fn into_cell(self, database: &mut Database) -> Cell {
        database.term_cell(self)
    }
}
