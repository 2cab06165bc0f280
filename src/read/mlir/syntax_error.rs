//! Turns the MLIR grammar's failures into diagnostics.

use std::sync::Arc;

use pest::error::Error;

use super::grammar::Rule;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::parsing;
use crate::base::source::{Source, Span};

/// The most telling expectation comes first.
const EXPECTATIONS: [(Rule, &str); 13] = [
    (Rule::want_value, "an attribute value"),
    (Rule::want_attribute, "an attribute name"),
    (Rule::want_use, "an SSA name such as `%0`"),
    (Rule::want_type, "a function type such as `(i32) -> i32`"),
    (Rule::want_parenthesis, "`)`"),
    (Rule::want_bracket, "`]`"),
    (Rule::want_brace, "`,` or `}`"),
    (Rule::want_angle, "`>`"),
    (Rule::want_equals, "`=`"),
    (Rule::want_operands, "`(`"),
    (Rule::want_name, "an operation"),
    (Rule::want_operation, "an operation"),
    (Rule::want_piece, "the rest of the operation"),
];

/// `offset` is where the failed parse began.
pub fn diagnose(source: &Arc<Source>, offset: usize, error: &Error<Rule>) -> Diagnostic {
    let (failure, tried) = parsing::failure(error);
    let failure = offset + failure;
    // With none, pest's own guard against running out of stack has stopped it.
    let tried = tried.unwrap_or(&[Rule::want_less_nesting]);
    if tried.contains(&Rule::want_less_nesting) {
        return too_deep(source, Span::at(failure));
    }
    let rest = &source.text[failure..];
    if rest.trim().is_empty() || !rest.contains('\n') && !rest.ends_with('}') {
        return ends_early(source, "in the middle of this operation");
    }
    let expected = EXPECTATIONS.iter().find(|(rule, _)| tried.contains(rule));
    let expected = expected.map_or("an operation", |(_, words)| words);
    let mut error = Diagnostic::error(format!("syntax error: expected {expected}"))
        .at(source, Span::at(failure))
        .noting_odd_character()
        .help("compare the line with the mapper's output: is a bracket, quote or comma missing?");
    let start = failure - source.text[offset..failure].trim_start().len();
    if source.line_number(start) != source.line_number(failure) {
        let note = format!("the statement starts on line {}", source.line_number(start));
        error = error.note(note);
    }
    error
}

pub fn ends_early(source: &Arc<Source>, place: &str) -> Diagnostic {
    Diagnostic::error(format!("syntax error: the file ends early, {place}"))
        .at(source, Span::at(source.text.trim_end().len()))
        .label("unexpected end of file")
        .help("the file is truncated or a bracket is left open; write it out again")
}

pub fn too_deep(source: &Arc<Source>, span: Span) -> Diagnostic {
    Diagnostic::error(format!("nesting is deeper than the limit of {} levels", bounds::NESTING))
        .at(source, span)
        .help("a mapped kernel nests about ten deep; look for brackets that are never closed")
}
