//! The ascent program that `build.rs` makes of `rules/*.dl`.

// The generated code treats every relation alike, whatever its columns are.
#![allow(clippy::all, unused_variables)]

use std::hash::Hash;

use super::index::Split;
use crate::base::grid::{Place, Tile};
use crate::datalog::language::{Operator, RelationId};
use crate::datalog::{Cell, Column, Text};
use crate::model::kernel::{LinkId, OpId};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// A rule overflowed or divided by zero.
pub struct ArithmeticFailed;

thread_local! {
    /// ascent has no way for a rule to fail, so a failure waits here until the run is over.
    static HAS_FAILED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub fn run(facts: Relations) -> Result<Relations, ArithmeticFailed> {
    let relations = facts.saturated();
    if HAS_FAILED.take() { Err(ArithmeticFailed) } else { Ok(relations) }
}

#[inline(always)]
fn compute(operator: Operator, left: Cell, right: Cell) -> Cell {
    operator.apply(left, right).unwrap_or_else(|| {
        HAS_FAILED.set(true);
        0
    })
}
