//! Cuts a whole text into statements, one at a time.

use std::sync::Arc;

use super::log::start_of_mlir;
use super::statement::Statement;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;

/// Hands each statement to `take`, and returns the syntax errors. One of those skips its line,
/// until more than `tolerated_errors` have been found.
pub fn for_each_statement(
    source: &Arc<Source>,
    tolerated_errors: usize,
    mut take: impl FnMut(Statement),
) -> Vec<Diagnostic> {
    let text = &*source.text;
    let (mut position, mut errors) = (start_of_mlir(text), Vec::new());
    while errors.len() <= tolerated_errors && !text[position..].trim_ascii_start().is_empty() {
        match Statement::parse(source, position) {
            Ok(statement) => {
                position = statement.extent.end();
                take(statement);
            }
            Err(error) => {
                errors.push(error);
                let rest = text[position..].trim_start();
                position = text.len() - rest.find('\n').map_or(0, |at| rest.len() - at);
            }
        }
    }
    errors
}
