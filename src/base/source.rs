//! A named text, and positions in it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

/// A range of bytes in a [`Source`]. The limit on input size keeps offsets within 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    /// From the start of this span to the end of `last`.
    pub fn through(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

/// Where the value of each alias in a text is written, or why it has none.
pub type Aliases = HashMap<Box<str>, Result<Span, &'static str>>;

const STRIDE: usize = 256;

pub struct Source {
    pub name: String,
    pub text: Cow<'static, str>,
    /// Filled by the MLIR reader when it first meets an alias.
    pub aliases: OnceLock<Aliases>,
    /// Built on first use: a run without diagnostics never needs it.
    line_starts: OnceLock<Vec<usize>>,
    /// The characters before each [`STRIDE`] of bytes, so that a long line is counted only once.
    characters: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::of(name.into(), Cow::Owned(text.into()))
    }

    /// A file that is part of the binary, and is left there.
    pub fn embedded(name: &str, text: &'static str) -> Arc<Self> {
        Self::of(name.into(), Cow::Borrowed(text))
    }

    fn of(name: String, text: Cow<'static, str>) -> Arc<Self> {
        Arc::new(Self {
            name,
            text,
            aliases: OnceLock::new(),
            line_starts: OnceLock::new(),
            characters: OnceLock::new(),
        })
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// The number, from 1, of the line that holds `offset`.
    pub fn line_number(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The line that holds `offset`, without its line break.
    pub fn line_around(&self, offset: usize) -> Span {
        let number = self.line_number(offset);
        let start = self.line_starts()[number - 1];
        let end = self.line_starts().get(number).copied().unwrap_or(self.text.len());
        Span::new(start, start + self.text[start..end].trim_end_matches(['\r', '\n']).len())
    }

    /// Each line, with its line break.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let ends = self.line_starts()[1..].iter().copied().chain([self.text.len()]);
        self.line_starts().iter().zip(ends).map(|(&start, end)| &self.text[start..end])
    }

    /// The number, from 1, of the character at `offset` in its line.
    pub fn column(&self, offset: usize) -> usize {
        self.characters_before(offset) - self.characters_before(self.line_around(offset).start())
            + 1
    }

    fn characters_before(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let starts_character = |byte: &&u8| !matches!(byte, 0x80..=0xbf);
        let count = |bytes: &[u8]| bytes.iter().filter(starts_character).count();
        let totals = self.characters.get_or_init(|| {
            let running = bytes.chunks(STRIDE).scan(0, |total, stride| {
                *total += count(stride);
                Some(*total)
            });
            std::iter::once(0).chain(running).collect()
        });
        totals[offset / STRIDE] + count(&bytes[offset - offset % STRIDE..offset])
    }

    /// `name:line`, as editors and terminals link it.
    pub fn cite(&self, span: Span) -> String {
        format!("{}:{}", self.name, self.line_number(span.start()))
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes)
                .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
            std::iter::once(0).chain(breaks.map(|at| at + 1)).collect()
        })
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
