//! The rule language and its run-time evaluator. It knows the types of values, and no routing.
//!
//! `build.rs` shares `language`, and compiles `to_ascent.rs`, which this crate only tests.

mod database;
mod expression;
mod goal;
mod join;
pub mod language;
mod plan;
mod provenance;
mod reading;
mod table;
mod tally;
mod task;
pub mod term;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod to_ascent;
mod value;

pub use database::{Answer, Database};
pub use provenance::{Depth, Provenance};
pub use tally::Tally;
pub use value::{Cell, Cells, Column, Text, Texts};
