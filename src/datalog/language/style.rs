//! What follows the colon in a hole of `format!`, as in `{address:08x}` or `{opcode:<8}`.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Keeps one hole from filling the memory.
const WIDEST: usize = 1 << 10;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Style {
    /// `<` or `>`, or `0` for leading zeros. Without one, only numbers go to the right, as in Rust.
    padding: Option<char>,
    width: usize,
    /// `x`, `X` or `b`.
    radix: Option<char>,
}

impl Style {
    pub fn parse(text: &str) -> Option<Self> {
        let padding = text.chars().next().filter(|first| "<>0".contains(*first));
        let text = &text[usize::from(padding.is_some())..];
        let radix = text.chars().last().filter(|last| "xXb".contains(*last));
        let digits = &text[..text.len() - usize::from(radix.is_some())];
        let width = if digits.is_empty() { 0 } else { digits.parse().ok()? };
        (width <= WIDEST && !digits.starts_with(['+', '0'])).then_some(Self {
            padding,
            width,
            radix,
        })
    }

    pub fn needs_a_number(self) -> bool {
        self.radix.is_some() || self.padding == Some('0')
    }

    /// In hexadecimal and in binary, a negative number has all its 64 bits.
    pub fn number(self, number: i64) -> String {
        let (digits, width) = (self.digits(number), self.width);
        match (self.padding, self.radix) {
            (Some('0'), None) => format!("{number:0width$}"),
            (Some('0'), _) => format!("{digits:0>width$}"),
            (Some('<'), _) => format!("{digits:<width$}"),
            _ => format!("{digits:>width$}"),
        }
    }

    pub fn text(self, text: &str) -> String {
        let width = self.width;
        if self.padding == Some('>') {
            format!("{text:>width$}")
        } else {
            format!("{text:<width$}")
        }
    }

    fn digits(self, number: i64) -> String {
        match self.radix {
            Some('x') => format!("{number:x}"),
            Some('X') => format!("{number:X}"),
            Some(_) => format!("{number:b}"),
            None => number.to_string(),
        }
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = if self.width > 0 { self.width.to_string() } else { String::new() };
        write!(f, "{}{width}{}", String::from_iter(self.padding), String::from_iter(self.radix))
    }
}
