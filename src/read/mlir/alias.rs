//! What `#name = …` and `!name = …` define, wherever in the file they stand.
//!
//! The table is built when a value that is read first turns out to be an alias, so a file that
//! uses aliases only for its locations pays nothing.

use std::sync::Arc;

use pest::Parser;
use rustc_hash::{FxHashMap, FxHashSet};

use super::grammar::{Grammar, Rule, span_of};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Aliases, Source, Span};
use crate::base::wording::shortened;
use crate::model::literal::is_symbol_char;

/// Where `value` is spelt out: itself, unless it is an alias.
pub fn resolve(source: &Arc<Source>, value: Span) -> Result<Span, Diagnostic> {
    let name = source.slice(value);
    if !is_alias(name) {
        return Ok(value);
    }
    let fault = match table(source).get(name) {
        Some(Ok(value)) => return Ok(*value),
        Some(Err(fault)) => fault,
        None => "is not defined",
    };
    Err(Diagnostic::error(format!("the alias `{}` {fault}", shortened(name)))
        .at(source, value)
        .help("define it once, on a line of its own outside the module, or write its value here"))
}

/// The text that `text` stands for: itself, unless it is an alias with a value.
pub fn expand<'a>(source: &'a Source, text: &'a str) -> &'a str {
    match is_alias(text).then(|| table(source).get(text)) {
        Some(Some(Ok(value))) => source.slice(*value),
        _ => text,
    }
}

/// A name with a dot is a dialect's, such as `!llvm.ptr`.
fn is_alias(text: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(is_symbol_char);
    text.strip_prefix(['#', '!']).is_some_and(|name| is_name(name) && !name.contains('.'))
}

fn table(source: &Source) -> &Aliases {
    source.aliases.get_or_init(|| {
        let definitions = definitions(source);
        let mut numbers = FxHashMap::default();
        let mut repeated = FxHashSet::default();
        for (number, &(name, _)) in definitions.iter().enumerate() {
            repeated.extend(numbers.insert(name, number).map(|_| number));
        }
        let expansions = expansions(source, &definitions, &numbers, &repeated);
        let size = |name| Some(expansions[*numbers.get(name)?]?.bytes);
        let total = mentions(&source.text).filter_map(size).fold(0, u64::saturating_add);
        let is_too_large = total > bounds::expanded_bytes(source.text.len());
        let entry = |(&(name, _), expansion): (&(&str, Span), &Option<Expansion>)| {
            let value = match expansion {
                None => Err("has no end: it, or one that it uses, is defined by itself"),
                Some(expansion) if expansion.is_ambiguous => {
                    Err("has no one value: it, or one that it uses, is defined twice")
                }
                Some(expansion) if is_alias(source.slice(expansion.value)) => {
                    Err("stands for one that is not defined")
                }
                Some(_) if is_too_large => Err("is one of many that expand past the size limit"),
                Some(expansion) => Ok(expansion.value),
            };
            (name.into(), value)
        };
        definitions.iter().zip(&expansions).map(entry).collect()
    })
}

/// Each name with its value, in file order. A definition starts a line, or follows another.
fn definitions(source: &Source) -> Vec<(&str, Span)> {
    let text = &source.text;
    let breaks = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).map(|at| at + 1);
    let (mut found, mut end) = (Vec::new(), 0);
    for line_start in std::iter::once(0).chain(breaks) {
        if line_start < end {
            continue;
        }
        end = line_start;
        while let rest = text[end..].trim_start_matches([' ', '\t', '\u{a0}', '}'])
            && rest.starts_with(['#', '!'])
            && let Ok(mut pairs) = Grammar::parse(Rule::whole_alias, rest)
            && let (Some(name), Some(value)) = (pairs.next(), pairs.last())
        {
            let value = span_of(&value, text.len() - rest.len());
            found.push((name.as_str(), value));
            end = value.end();
        }
    }
    found
}

#[derive(Clone, Copy)]
struct Expansion {
    /// The value at the end of a chain of aliases.
    value: Span,
    /// How much reading it may take, with the aliases inside it written out.
    bytes: u64,
    is_ambiguous: bool,
}

/// Visits the aliases in topological order, so those on a cycle are never reached.
fn expansions(
    source: &Source,
    definitions: &[(&str, Span)],
    numbers: &FxHashMap<&str, usize>,
    repeated: &FxHashSet<usize>,
) -> Vec<Option<Expansion>> {
    // Locations are never expanded, and may nest very deeply.
    let is_opaque = |text: &str| {
        text.starts_with("loc") || text.starts_with(['"', '#', '!']) && !is_alias(text)
    };
    let used = |number: usize| {
        let text = source.slice(definitions[number].1);
        let inner = mentions(if is_opaque(text) { "" } else { text });
        inner.filter_map(|name| numbers.get(name).copied())
    };
    let mut users = vec![Vec::new(); definitions.len()];
    (0..definitions.len()).for_each(|user| used(user).for_each(|inner| users[inner].push(user)));
    let mut waits: Vec<_> = (0..definitions.len()).map(|number| used(number).count()).collect();
    let mut ready: Vec<_> = (0..definitions.len()).filter(|&number| waits[number] == 0).collect();
    let mut expansions: Vec<Option<Expansion>> = vec![None; definitions.len()];
    while let Some(number) = ready.pop() {
        let value = definitions[number].1;
        let renamed = numbers.get(source.slice(value)).and_then(|&other| expansions[other]);
        let inner = used(number).filter_map(|inner| Some(expansions[inner]?.bytes));
        let bytes = inner.fold(value.range().len() as u64, u64::saturating_add);
        let mut expansion = renamed.unwrap_or(Expansion { value, bytes, is_ambiguous: false });
        expansion.is_ambiguous |= repeated.contains(&number);
        expansions[number] = Some(expansion);
        for &user in &users[number] {
            waits[user] -= 1;
            ready.extend((waits[user] == 0).then_some(user));
        }
    }
    expansions
}

/// Every `#name` and `!name` in `text`.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    memchr::memchr2_iter(b'#', b'!', text.as_bytes()).map(|start| {
        let rest = text[start + 1..].trim_start_matches(is_symbol_char);
        &text[start..text.len() - rest.len()]
    })
}
