//! Finds where each scalar stands in the text, since libyaml's bindings do not tell.
//!
//! Between two scalars there are only indicators, comments, anchors and tags, so one pass will do.
//! The positions serve diagnostics alone.

use super::events::Style;
use crate::base::source::Span;

pub struct Cursor<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    pub fn here(&self) -> Span {
        Span::at(self.offset)
    }

    /// Moves past the next scalar, which is `value`. The span leaves out any quotes.
    pub fn pass(&mut self, value: &str, style: Style) -> Span {
        match style {
            Style::Plain if value.is_empty() => self.here(),
            Style::Plain => {
                self.skip_to(value.split(' ').next().unwrap_or(value));
                self.pass_words(value)
            }
            Style::Block => {
                self.skip_until(|c| matches!(c, '\n' | '\r'));
                self.pass_words(value)
            }
            Style::Quoted => {
                self.skip_to("\"");
                self.pass_quoted()
            }
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    fn skip_until(&mut self, is_end: impl Fn(char) -> bool) {
        self.offset += self.rest().find(is_end).unwrap_or(self.rest().len());
    }

    /// Stops at `start`, or else at the first thing that can only be a scalar.
    fn skip_to(&mut self, start: &str) {
        while !self.rest().starts_with(start) {
            match self.rest().as_bytes().first() {
                Some(b'#' | b'%') => self.skip_until(|c| matches!(c, '\n' | '\r')),
                Some(b'&' | b'*' | b'!') => {
                    self.skip_until(|c| c.is_whitespace() || ",]}".contains(c))
                }
                Some(byte) if b" \t\r\n,[]{}:?-".contains(byte) => self.offset += 1,
                _ => return,
            }
        }
    }

    /// Word by word, since the lines of a scalar are folded.
    fn pass_words(&mut self, value: &str) -> Span {
        let start = self.offset;
        for word in value.split_whitespace() {
            let Some(after) = self.rest().trim_start().strip_prefix(word) else { break };
            self.offset = self.text.len() - after.len();
        }
        Span::new(start, self.offset)
    }

    fn pass_quoted(&mut self) -> Span {
        let bytes = self.text.as_bytes();
        let Some(&quote @ (b'"' | b'\'')) = bytes.get(self.offset) else { return self.here() };
        let start = self.offset + 1;
        let mut end = start;
        loop {
            match (quote, &bytes[end..]) {
                (b'"', [b'\\', _, ..]) | (b'\'', [b'\'', b'\'', ..]) => end += 2,
                (_, [byte, ..]) if *byte != quote => end += 1,
                _ => break,
            }
        }
        self.offset = bytes.len().min(end + 1);
        Span::new(start, end)
    }
}
