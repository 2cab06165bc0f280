//! Runs `grammar/sketch.pest`, and reads its simplest tokens.

use std::ops::RangeInclusive;
use std::sync::Arc;

use pest::Parser;
use pest::iterators::Pair;

use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::base::parsing;
use crate::base::source::{Source, Span};
use crate::base::wording::{joined, shortened};

#[derive(pest_derive::Parser)]
#[grammar = "grammar/sketch.pest"]
struct Grammar;

pub type Token<'a> = Pair<'a, Rule>;

/// One for each line that says something.
pub fn statements(source: &Arc<Source>) -> Result<Vec<Token<'_>>, Diagnostic> {
    if source.text.len() > bounds::SKETCH_BYTES {
        let limit = bounds::SKETCH_BYTES >> 20;
        let message =
            format!("{} is larger than the limit of {limit} MiB for a sketch", source.name);
        return Err(Diagnostic::error(message).help("split it into several files"));
    }
    let tokens = Grammar::parse(Rule::file, &source.text).map_err(|error| {
        let (at, tried) = parsing::failure(&error);
        syntax_error(source, at, tried.unwrap_or_default())
    })?;
    Ok(tokens.filter(|token| !matches!(token.as_rule(), Rule::end | Rule::EOI)).collect())
}

fn syntax_error(source: &Arc<Source>, at: usize, tried: &[Rule]) -> Diagnostic {
    let line = source.line_around(at);
    let is_first = source.text[line.start()..at.max(line.start())].trim().is_empty();
    let mut expected = Vec::from_iter(tried.iter().filter_map(|&rule| in_words(rule)));
    expected.sort_unstable();
    expected.dedup();
    let expected = if is_first || expected.is_empty() {
        "a route, an operation, `test`, `expect`, `ii`, `grid` or `link`".into()
    } else {
        joined(expected, ", or ")
    };
    let help = match source.slice(line).split_whitespace().next() {
        Some("test") => "name a test in one word, such as `test waits_in_a_register`",
        Some("ii" | "grid" | "link") => "write `ii 4`, `grid 3x2` or `link (0,0) (2,0)`",
        Some("expect") => "write `expect deposit(_, (1,0), 1, WEST, $0)` or `expect no warning`",
        _ => "a route reads `(0,0) EAST $1 NORTH`, and an operation `%b = ADD %a EAST, #1`",
    };
    Diagnostic::error(format!("syntax error: expected {expected}"))
        .at(source, Span::at(at))
        .noting_odd_character()
        .help(help)
}

fn in_words(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::end | Rule::EOI => "the end of the line",
        Rule::step | Rule::register | Rule::port | Rule::resource => "a step",
        Rule::route | Rule::value | Rule::name => "a route",
        Rule::operation | Rule::opcode => "an opcode in capitals",
        Rule::literal => "a literal",
        Rule::tile => "a tile such as `(0,1)`",
        Rule::cycles => "a cycle such as `@2`",
        Rule::number => "a number",
        Rule::comma => "`,`",
        Rule::placement | Rule::at => "`at`",
        Rule::test_name => "a name",
        Rule::type_name => "a type such as `i32`",
        Rule::goal => "a query, an instruction or a finding",
        _ => return None,
    })
}

/// The first of the token's own parts that is a `rule`.
pub fn part<'a>(token: &Token<'a>, rule: Rule) -> Option<Token<'a>> {
    parts(token, rule).next()
}

pub fn parts<'a>(token: &Token<'a>, rule: Rule) -> impl Iterator<Item = Token<'a>> + use<'a> {
    token.clone().into_inner().filter(move |part| part.as_rule() == rule)
}

/// Without the spaces and the comment that the parser passed in search of an optional part.
pub fn span_of(token: &Token) -> Span {
    let start = token.as_span().start();
    match token.clone().into_inner().next_back() {
        Some(last) if token.as_rule() != Rule::tile => Span::at(start).through(span_of(&last)),
        _ => Span::new(start, start + token.as_str().trim_end().len()),
    }
}

pub fn error(source: &Arc<Source>, token: &Token, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at(source, span_of(token))
}

/// The numbers among the token's own parts.
pub fn numbers(
    source: &Arc<Source>,
    token: &Token,
    range: RangeInclusive<i64>,
) -> Result<Vec<i64>, Diagnostic> {
    parts(token, Rule::number).map(|token| number(source, &token, range.clone())).collect()
}

pub fn number(
    source: &Arc<Source>,
    token: &Token,
    range: RangeInclusive<i64>,
) -> Result<i64, Diagnostic> {
    token.as_str().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        error(source, token, format!("{} is out of range", shortened(token.as_str())))
            .help(format!("give a number from {} to {}", range.start(), range.end()))
    })
}

pub fn tile(source: &Arc<Source>, token: &Token) -> Result<Tile, Diagnostic> {
    let sides = numbers(source, token, 0..=i64::from(bounds::GRID_SIDE) - 1)?;
    Ok(Tile { x: sides[0] as u16, y: sides[1] as u16 })
}
