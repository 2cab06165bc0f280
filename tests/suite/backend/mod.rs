//! The back end: placement, routing, scheduling, allocation and the order in memory.

mod constraints;
mod machines;
mod order;
mod properties;

use crate::corpus::{entries, fixtures, roots};
use crate::mutation::Program;
use crate::workspace::*;

/// A case of `tests/fixtures`, with its kernel as `k.mlir` beside its data and its source.
fn case(path: &str) -> Workspace {
    crate::run::case_at(&fixtures().join(path))
}

/// The cases in that folder of the fixtures, and of the larger corpus if it is there.
fn cases_in(folder: &str) -> Vec<std::path::PathBuf> {
    roots().iter().flat_map(|root| entries(&root.join(folder))).collect()
}

/// The program for these flags, which must pass the check as a file, and give the C's result.
#[track_caller]
fn right_program(workspace: &Workspace, flags: &str) -> Program {
    workspace.run(&format!("generate k.mlir {flags}")).succeeds();
    workspace.run(&format!("check k.mlir --program {YAML} {flags}")).succeeds();
    workspace.run(&format!("run k.mlir --program {YAML} --expect result.json {flags}")).succeeds();
    Program::parse(&workspace.read(YAML))
}
