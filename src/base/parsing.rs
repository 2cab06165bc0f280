//! What the grammars share.

use pest::error::{Error, ErrorVariant, InputLocation};

/// The offset at which a parse failed, and the rules that it tried there. There are none to name
/// if the parser gave up at one of its own limits.
pub fn failure<R>(error: &Error<R>) -> (usize, Option<&[R]>) {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => (at, Some(positives)),
        ErrorVariant::CustomError { .. } => (at, None),
    }
}
