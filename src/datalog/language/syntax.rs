//! Runs the grammar and words its failures.

use std::sync::Arc;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::{Pair, Pairs};

use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::joined;

#[derive(pest_derive::Parser)]
#[grammar = "grammar/rules.pest"]
struct Grammar;

pub fn parse(entry: Rule, source: &Arc<Source>) -> Result<Pairs<'_, Rule>, Diagnostic> {
    let too_large = |span| {
        Diagnostic::error("this rule is beyond the limit on size and nesting")
            .at(source, span)
            .help("split it, with a relation of its own for each part")
    };
    if let Some(at) = bounds::excess_nesting(&source.text, b"(", b")") {
        return Err(too_large(Span::at(at)));
    }
    let items = Grammar::parse(entry, &source.text).map_err(|error| {
        let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
        match &error.variant {
            ErrorVariant::ParsingError { positives, .. } => syntax_error(source, at, positives),
            ErrorVariant::CustomError { .. } => too_large(Span::at(at)),
        }
    })?;
    let size = |item: &Pair<'_, Rule>| {
        let is_counted =
            |rule| matches!(rule, Rule::term | Rule::atom | Rule::operator | Rule::minus);
        item.clone().into_inner().flatten().filter(|pair| is_counted(pair.as_rule())).count()
    };
    match items.clone().find(|item| size(item) > bounds::RULE_SIZE) {
        Some(item) => Err(too_large(span_of(&item))),
        None => Ok(items),
    }
}

fn syntax_error(source: &Arc<Source>, at: usize, tried: &[Rule]) -> Diagnostic {
    let mut expected: Vec<_> = tried.iter().filter_map(|&rule| in_words(rule)).collect();
    expected.sort_unstable();
    expected.dedup();
    let rest = &source.text[at..];
    let help = match () {
        () if rest.starts_with(":-") || rest.starts_with("<-") && tried.contains(&Rule::arrow) => {
            "a rule's arrow is `<--`"
        }
        () if rest.starts_with('=') && tried.contains(&Rule::operator) => "equality is `==`",
        () if rest.starts_with(['<', '>', '=', '!']) => "a comparison starts with `if`: `if t > 3`",
        () => {
            "a rule reads `head(x) <-- first(x, y), !second(y), if x < y;`, and a query is its body"
        }
    };
    // A missing `;` belongs at the end of the rule that lacks it, not at the next one.
    let before = source.text[..at].trim_end();
    let is_unfinished = rest.is_empty() || tried.contains(&Rule::semicolon);
    let at = if is_unfinished && !source.slice(source.line_around(before.len())).contains("//") {
        before.len()
    } else {
        at
    };
    let expected = if expected.is_empty() { "the end".into() } else { joined(expected, " or ") };
    Diagnostic::error(format!("syntax error: expected {expected}"))
        .at(source, Span::at(at))
        .noting_odd_character()
        .help(help)
}

fn in_words(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::open => "`(`",
        Rule::close => "`)`",
        Rule::comma => "`,`",
        Rule::semicolon => "`;`",
        Rule::equals => "`=`",
        Rule::arrow => "`<--`",
        Rule::in_keyword => "`in`",
        Rule::term | Rule::tile | Rule::integer | Rule::minus => "a value",
        Rule::name | Rule::column => "a name",
        Rule::body | Rule::atom | Rule::negation | Rule::if_keyword => "a premise",
        Rule::declaration | Rule::clause | Rule::file => "a rule or a declaration",
        _ => return None,
    })
}

/// The parts of `pair` that carry meaning: not its keywords and punctuation.
pub fn children(pair: Pair<'_, Rule>) -> impl Iterator<Item = Pair<'_, Rule>> {
    use Rule::*;
    pair.into_inner().filter(|part| {
        !matches!(part.as_rule(), open | close | comma | semicolon | equals | arrow)
            && !matches!(part.as_rule(), relation_keyword | if_keyword | let_keyword)
            && !matches!(part.as_rule(), agg_keyword | in_keyword)
    })
}

pub fn span_of(pair: &Pair<'_, Rule>) -> Span {
    let start = pair.as_span().start();
    Span::new(start, start + pair.as_str().trim_end().len())
}

/// The `///` lines right above `item`, as one paragraph.
pub fn doc_comment(source: &Source, item: Span) -> String {
    let above = source.text[..item.start()].trim_end().lines().rev();
    let lines: Vec<_> = above.map_while(|line| line.trim().strip_prefix("///")).collect();
    joined(lines.into_iter().rev().map(str::trim), " ")
}
