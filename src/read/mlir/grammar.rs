//! The parser that pest makes of `grammar/mlir.pest`.

use pest::iterators::Pair;

use crate::base::source::Span;

#[derive(pest_derive::Parser)]
#[grammar = "grammar/mlir.pest"]
pub struct Grammar;

/// The span in the whole text of a token that was parsed from `offset`.
pub fn span_of(pair: &Pair<'_, Rule>, offset: usize) -> Span {
    let span = pair.as_span();
    Span::new(offset + span.start(), offset + span.end())
}
