//! Runs the rules, with either engine, and assembles a program from routing's rows.
//!
//! The compiled ascent program routes. The evaluator runs every other rule, and routes too where a
//! user adds a case or asks why. Both fill the same [`Relations`], so later stages cannot tell
//! them apart.

mod compiled;
mod coverage;
mod facts;
mod findings;
mod machine;
mod operands;
mod origin;
mod row;
mod rules;
mod session;
mod supplies;
#[cfg(test)]
mod tests;
mod validity;

use crate::base::diagnostic::Diagnostic;
use crate::datalog::Texts;

pub use compiled::Relations;
pub use coverage::{Layer, RuleCount};
pub use facts::Context;
pub use facts::instructions::{ProgramFacts, Role};
pub use findings::{Scope, findings};
pub use row::Row;
pub use rules::{Rules, built_in_target, embedded};
pub use session::{Session, View};
pub use supplies::intended_flow;

/// The rows of the routing relations, and the text that they refer to.
pub struct Derived {
    pub relations: Relations,
    pub texts: Texts,
}

/// Routes with the compiled engine, which knows the built-in rules alone.
pub fn route_compiled(context: &Context) -> Result<Derived, Diagnostic> {
    let Derived { relations, texts } =
        facts::routes::load(context.kernel, context.array, &context.machine);
    Ok(Derived { relations: compiled::run(relations)?, texts })
}
