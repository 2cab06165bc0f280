//! Runs the rule grammar, and turns its failures into diagnostics.

use std::sync::Arc;

use pest::Parser;
use pest::iterators::{Pair, Pairs};

use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::parsing;
use crate::base::source::{Source, Span};
use crate::base::wording::joined;

#[derive(pest_derive::Parser)]
#[grammar = "grammar/rules.pest"]
struct Grammar;

pub type Token<'a> = Pair<'a, Rule>;

/// The items of a file. Those that cannot be read are `broken` ones: see [`check`].
pub fn items(source: &Arc<Source>) -> Result<Pairs<'_, Rule>, Diagnostic> {
    parse(Rule::file, source, Span::new(0, source.text.len()))
}

pub fn query(source: &Arc<Source>) -> Result<Token<'_>, Diagnostic> {
    let mut tokens = parse(Rule::query, source, Span::new(0, source.text.len()))?;
    let body = tokens.next().expect("a query has a body");
    check(source, &body).map(|()| body)
}

fn parse(entry: Rule, source: &Arc<Source>, span: Span) -> Result<Pairs<'_, Rule>, Diagnostic> {
    Grammar::parse(entry, source.slice(span)).map_err(|error| {
        let (at, tried) = parsing::failure(&error);
        let at = span.start() + at;
        tried.map_or_else(
            || too_large(source, Span::at(at)),
            |tried| syntax_error(source, at, tried),
        )
    })
}

/// Refuses an item that is broken, or so large that walking it could exhaust the stack.
pub fn check(source: &Arc<Source>, item: &Token) -> Result<(), Diagnostic> {
    if item.as_rule() == Rule::broken {
        parse(Rule::single, source, span_of(item))?;
        return Err(syntax_error(source, span_of(item).start(), &[Rule::clause]));
    }
    // Each level takes two brackets, so a short item is within both limits.
    if item.as_str().len() <= 2 * bounds::NESTING {
        return Ok(());
    }
    let (mut depth, mut size) = (0, 0);
    for token in item.clone().into_inner().flatten() {
        match token.as_rule() {
            Rule::open => depth += 1,
            Rule::close => depth -= 1,
            Rule::term | Rule::atom | Rule::operator | Rule::minus | Rule::leaf => size += 1,
            _ => {}
        }
        if depth > bounds::NESTING {
            return Err(too_large(source, span_of(&token)));
        }
    }
    if size > bounds::RULE_SIZE { Err(too_large(source, span_of(item))) } else { Ok(()) }
}

fn too_large(source: &Arc<Source>, span: Span) -> Diagnostic {
    Diagnostic::error("this rule is beyond the limit on size and nesting")
        .at(source, span)
        .help("split it, with a relation of its own for each part")
}

fn syntax_error(source: &Arc<Source>, at: usize, tried: &[Rule]) -> Diagnostic {
    let mut expected: Vec<_> = tried.iter().filter_map(|&rule| in_words(rule)).collect();
    if tried.contains(&Rule::minus) {
        expected = vec!["a value"];
    }
    expected.sort_unstable();
    expected.dedup();
    let rest = &source.text[at..];
    let help = match () {
        () if rest.starts_with(":-") || rest.starts_with("<-") && tried.contains(&Rule::arrow) => {
            "a rule's arrow is `<--`"
        }
        () if tried.contains(&Rule::opposite_keyword) => {
            "write `port EAST2 (2, 0) opposite WEST2;`"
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
        Rule::dots => "`..`",
        Rule::opposite_keyword => "`opposite`",
        Rule::tile => "an offset such as `(2, 0)`",
        Rule::text => "text in quotes",
        Rule::term | Rule::integer | Rule::minus => "a value",
        Rule::name | Rule::column => "a name",
        Rule::body | Rule::atom | Rule::negation | Rule::if_keyword => "a premise",
        Rule::declaration | Rule::clause | Rule::single => "a rule or a declaration",
        _ => return None,
    })
}

/// The parts of `pair` that carry meaning: not its keywords and punctuation.
pub fn children(pair: Pair<'_, Rule>) -> impl Iterator<Item = Pair<'_, Rule>> {
    use Rule::*;
    pair.into_inner().filter(|part| {
        !matches!(part.as_rule(), open | close | comma | semicolon | equals | arrow)
            && !matches!(part.as_rule(), relation_keyword | if_keyword | let_keyword)
            && !matches!(part.as_rule(), agg_keyword | in_keyword | for_keyword)
            && !matches!(part.as_rule(), port_keyword | place_keyword | opposite_keyword)
    })
}

pub fn span_of(pair: &Pair<'_, Rule>) -> Span {
    let start = pair.as_span().start();
    Span::new(start, start + pair.as_str().trim_end().len())
}

/// The `///` lines that end the gap before an item, as one paragraph.
pub fn doc_comment(source: &Source, gap: Span) -> String {
    let above = source.text[gap.range()].trim_end().lines().rev();
    let lines: Vec<_> = above.map_while(|line| line.trim().strip_prefix("///")).collect();
    joined(lines.into_iter().rev().map(str::trim), " ")
}

pub fn number(token: &Token) -> Option<i64> {
    let digits = token.as_str().replace('_', "");
    if digits.contains('x') {
        i64::from_str_radix(&digits.replace("0x", ""), 16).ok()
    } else {
        digits.parse().ok()
    }
}

/// The two numbers of `(1, 2)`.
pub fn coordinates(token: &Token) -> Option<(i64, i64)> {
    let mut numbers = token.clone().into_inner().map(|integer| number(&integer));
    numbers.next().flatten().zip(numbers.next().flatten())
}

pub fn unquote(quoted: &str) -> String {
    let (mut text, mut rest) = (String::new(), &quoted[1..quoted.len() - 1]);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let coded = escape.strip_prefix("u{").and_then(|code| {
            let (digits, after) = code.split_at(code.bytes().take(7).position(|c| c == b'}')?);
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, &after[1..]))
        });
        let mut characters = escape.chars();
        let (character, after) = coded.unwrap_or_else(|| match characters.next() {
            Some('n') => ('\n', characters.as_str()),
            Some('t') => ('\t', characters.as_str()),
            other => (other.unwrap_or('\\'), characters.as_str()),
        });
        text += plain;
        text.push(character);
        rest = after;
    }
    text + rest
}

/// The text as a rule would write it.
pub fn quote(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' | '\n' | '\t' => character.escape_default().to_string(),
        _ if character.is_control() => character.escape_unicode().to_string(),
        _ => character.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
