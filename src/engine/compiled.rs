//! The ascent program that `build.rs` makes of `rules/route/*.dl`.

// The generated code treats every relation alike, whatever its columns are.
#![allow(clippy::all, unused_variables)]

use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::datalog::language::{Operator, RelationId};
use crate::datalog::{Cell, Column, Text};
use crate::model::kernel::{LinkId, OpId};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

thread_local! {
    /// ascent has no way for a rule to fail, so the place of a failure waits here until the end.
    static FAILED_AT: std::cell::Cell<Option<&'static str>> = const { std::cell::Cell::new(None) };
}

/// The bounds on input keep the shipped rules from failing, but not one that someone adds to them.
pub fn run(facts: Relations) -> Result<Relations, Diagnostic> {
    let relations = facts.saturated();
    let failure = |rule| format!("the rule at {rule} divides by zero, or overflows 64 bits");
    FAILED_AT.take().map_or(Ok(relations), |rule| Err(Diagnostic::error(failure(rule))))
}

#[inline(always)]
fn compute(operator: Operator, left: Cell, right: Cell, rule: &'static str) -> Cell {
    operator.apply(left, right).unwrap_or_else(|| {
        FAILED_AT.set(Some(rule));
        0
    })
}
