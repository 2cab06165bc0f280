//! Answers `query` and `why` on one kernel, however broken it is.

mod journey;
mod story;
pub mod view;
mod why;

use std::sync::Arc;

pub use story::Narrator;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::datalog::{Answer, Column, Database};
use crate::derive::{self, Derived, Relations, Rules};
use crate::model::array::Array;
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::read::input_faults;

/// A kernel with all its rows derived, and as much of a program as they give.
pub struct Workbench<'a> {
    pub kernel: &'a Kernel,
    pub array: &'a Array,
    pub database: Database,
    pub relations: Relations,
    pub program: Program,
    /// What would stop `generate`, short of the proof.
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Workbench<'a> {
    pub fn open(kernel: &'a Kernel, array: &'a Array, rules: &Rules) -> Result<Self, Diagnostic> {
        let mut database = rules.evaluate(kernel, array)?;
        let derived = Derived::from(&database);
        let (program, stray_rows) = derive::assemble(kernel, array, &derived.relations);
        let relation = rules.set.built_in_id("instruction");
        for it in &program.instructions {
            let op = it.origin.map_or(it.id, Column::cell);
            database.load(relation, &[it.id, op, it.tile.cell(), it.time, it.slot]);
        }
        let faults = derive::report(kernel, array, &derived);
        let mut diagnostics = [input_faults(kernel, array), faults, stray_rows].concat();
        if kernel.is_excerpt {
            let assumption = format!("the input is an excerpt: assuming a {}", array.describe());
            diagnostics.insert(0, Diagnostic::warning(assumption));
        }
        Ok(Self { kernel, array, database, relations: derived.relations, program, diagnostics })
    }

    pub fn query(&mut self, text: &str) -> Result<Answer, Diagnostic> {
        let body = Arc::clone(&self.database.rules).query(&Source::new("query", text))?;
        self.database.query(&body)
    }
}
