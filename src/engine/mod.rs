//! Runs the rules: facts go in, and typed rows come out.
//!
//! The compiled ascent program routes. The evaluator runs every other rule, and routes too where a
//! user adds a case or asks why. Both fill the same [`Relations`], so later stages cannot tell
//! them apart.

mod compiled;
mod coverage;
mod facts;
mod findings;
mod machine;
mod origin;
mod row;
mod rules;
mod session;
#[cfg(test)]
mod tests;

pub use compiled::Relations;
pub use coverage::{Layer, RuleCount};
pub use facts::Context;
pub use facts::instructions::{ProgramFacts, Role};
pub use findings::{Scope, findings};
pub use row::{Reason, Row, rows};
pub use rules::{Rules, built_in_target, embedded};
pub use session::{Session, View};
