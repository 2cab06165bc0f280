//! Looks attributes up by name and reads the plain ones: numbers, strings and dictionaries.

use std::ops::RangeInclusive;
use std::sync::Arc;

use pest::Parser;
use smallvec::SmallVec;

use super::grammar::{Grammar, Rule, span_of};
use super::{alias, syntax_error};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;

#[derive(Clone, Copy, Debug)]
pub struct Attribute {
    pub key: Span,
    /// Empty for an attribute without a value.
    pub value: Span,
}

/// Few operations have more than an id, a route and one literal.
pub type Entries = SmallVec<[Attribute; 3]>;

impl Attribute {
    pub fn without_value(key: Span) -> Self {
        Self { key, value: Span::at(key.end()) }
    }

    /// Takes one token of a dictionary, and ignores any other.
    pub fn absorb(entries: &mut Entries, rule: Rule, span: Span) {
        match (rule, entries.last_mut()) {
            (Rule::key, _) => entries.push(Self::without_value(span)),
            (Rule::value, Some(last)) => last.value = span,
            _ => {}
        }
    }

    pub fn name(self, source: &Source) -> &str {
        unquoted(source.slice(self.key))
    }

    pub fn span(self) -> Span {
        self.key.through(self.value)
    }

    pub fn integer(
        self,
        source: &Arc<Source>,
        range: RangeInclusive<i64>,
    ) -> Result<i64, Diagnostic> {
        let text = source.slice(alias::resolve(source, self.value)?);
        let digits = text.split(|c: char| c.is_whitespace() || c == ':' || c == '/').next();
        let digits = digits.unwrap_or_default();
        let value = match digits.strip_prefix("0x") {
            Some(hex) => i64::from_str_radix(hex, 16),
            None => digits.parse(),
        };
        value.ok().filter(|value| range.contains(value)).ok_or_else(|| {
            let message = format!(
                "`{}` is `{}`, outside the limit: it must be an integer from {} to {}",
                self.name(source),
                shortened(digits),
                range.start(),
                range.end()
            );
            Diagnostic::error(message)
                .at(source, self.span())
                .help("correct the value, or map the kernel again")
        })
    }

    /// The span between the quotes of a string value.
    pub fn quoted(self, source: &Arc<Source>) -> Result<Span, Diagnostic> {
        let value = alias::resolve(source, self.value)?;
        match source.slice(value).strip_prefix('"').and_then(|rest| rest.rfind('"')) {
            Some(length) => Ok(Span::new(value.start() + 1, value.start() + 1 + length)),
            None => Err(Diagnostic::error(format!("`{}` must be a string", self.name(source)))
                .at(source, self.span())
                .help("write the value between double quotes")),
        }
    }

    pub fn string(self, source: &Arc<Source>) -> Result<String, Diagnostic> {
        Ok(unescape(source.slice(self.quoted(source)?)))
    }
}

pub fn unquoted(name: &str) -> &str {
    name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(name)
}

/// Resolves MLIR's escapes: `\n`, `\t`, `\"`, `\\` and two hexadecimal digits for a byte.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let hex = after.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let (byte, length) = match (hex, after.bytes().next()) {
            (Some(byte), _) => (byte, 2),
            (_, Some(b'n')) => (b'\n', 1),
            (_, Some(b't')) => (b'\t', 1),
            (_, Some(byte @ (b'"' | b'\\'))) => (byte, 1),
            _ => (b'\\', 0),
        };
        bytes.push(byte);
        rest = &after[length..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    pub source: &'a Arc<Source>,
    pub entries: &'a [Attribute],
}

impl Attributes<'_> {
    pub fn get(self, name: &str) -> Option<Attribute> {
        self.entries.iter().copied().find(|entry| entry.name(self.source) == name)
    }

    pub fn integer(
        self,
        name: &str,
        range: RangeInclusive<i64>,
    ) -> Result<Option<i64>, Diagnostic> {
        self.get(name).map(|entry| entry.integer(self.source, range)).transpose()
    }

    /// `owner` is what the error underlines.
    pub fn require(self, name: &str, owner: Span) -> Result<Attribute, Diagnostic> {
        self.get(name).ok_or_else(|| {
            Diagnostic::error(format!("`{name}` is missing"))
                .at(self.source, owner)
                .help("pass the mapper's output whole, or map the kernel again")
        })
    }

    /// Two values for one name would leave the choice between them to chance.
    pub fn refuse_repeats(self) -> Result<(), Diagnostic> {
        let mut named: SmallVec<[_; 8]> =
            self.entries.iter().map(|entry| (entry.name(self.source), entry.key)).collect();
        named.sort_by_key(|&(name, _)| name);
        match named.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(&[_, (name, key)]) => Err(Diagnostic::error(format!(
                "the attribute `{}` is given twice",
                shortened(name)
            ))
            .at(self.source, key)
            .help("keep one; if a second operation starts here, give it its own line")),
            _ => Ok(()),
        }
    }
}

/// Reads the entries of a dictionary that was only delimited so far.
pub fn dictionary(source: &Arc<Source>, span: Span) -> Result<Entries, Diagnostic> {
    let span = alias::resolve(source, span)?;
    let pairs = Grammar::parse(Rule::whole_dictionary, source.slice(span))
        .map_err(|error| syntax_error::diagnose(source, span.start(), &error))?;
    let mut entries = SmallVec::new();
    for pair in pairs {
        Attribute::absorb(&mut entries, pair.as_rule(), span_of(&pair, span.start()));
    }
    Attributes { source, entries: &entries }.refuse_repeats()?;
    Ok(entries)
}
