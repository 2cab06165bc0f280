//! Looks keys up as Neura's `ArchParser` does, and warns of all that it passes over in silence.
//!
//! That parser walks LLVM's YAML nodes. It takes only plain or quoted scalars, so it follows no
//! alias and no `<<`. It reads a repeated key each time, so the last value that it can read counts.

use std::sync::Arc;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::read::yaml::{self, Node, Scalar, Style};

pub const WHAT: &str = "an architecture";

/// Under these keys a value of the wrong kind is only a warning, since no link id depends on them.
const LENIENT_KEYS: [&str; 4] = ["multi_cgra_defaults", "link_defaults", "latency", "fu_types"];

/// The entries of a mapping, or of all the mappings that a repeated key has.
#[derive(Default)]
pub struct Section<'a> {
    entries: Vec<Entry<'a>>,
    /// Its first key.
    pub span: Span,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    key: &'a Scalar,
    value: &'a Node,
    is_lenient: bool,
}

#[derive(Clone, Copy)]
pub struct Stated<T> {
    pub value: T,
    /// Its key.
    pub span: Span,
}

impl Section<'_> {
    pub fn span_of(&self, key: &str) -> Option<Span> {
        self.entries.iter().find(|entry| entry.key.text == key).map(|entry| entry.key.span)
    }
}

pub struct Lookup<'a> {
    pub source: &'a Arc<Source>,
    pub warnings: Vec<Diagnostic>,
    /// The first value of the wrong kind.
    pub error: Option<Diagnostic>,
}

impl<'a> Lookup<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self { source, warnings: Vec::new(), error: None }
    }

    pub fn warn(&mut self, span: Span, message: &str, help: &str) {
        /// The limit on warnings, which keeps the search for repeated ones short.
        const MOST: usize = 100;
        if self.warnings.len() < MOST && self.warnings.iter().all(|it| it.message != message) {
            self.warnings.push(Diagnostic::warning(message).at(self.source, span).help(help));
        }
    }

    pub fn root(&mut self, node: &'a Node) -> Section<'a> {
        let mut root = Section::default();
        match node {
            Node::Mapping(entries) => self.extend(&mut root, entries, false),
            _ if is_null(node) => {}
            _ => self.refuse(Span::at(0), "expected sections such as `per_cgra_defaults`"),
        }
        root
    }

    pub fn section(&mut self, parent: &Section<'a>, key: &str) -> Section<'a> {
        let mut section = Section::default();
        for entry in self.entries(parent, key) {
            match entry.value {
                Node::Mapping(entries) => self.extend(&mut section, entries, entry.is_lenient),
                _ => self.pass_over(entry, "a mapping"),
            }
        }
        section
    }

    /// The mappings in a list. The lists of a repeated key are joined.
    pub fn sections(&mut self, parent: &Section<'a>, key: &str) -> Vec<Section<'a>> {
        let mut sections = Vec::new();
        for entry in self.entries(parent, key) {
            for item in self.items(entry).unwrap_or_default() {
                match item {
                    Node::Mapping(entries) => {
                        let mut section = Section { span: entry.key.span, ..Section::default() };
                        self.extend(&mut section, entries, entry.is_lenient);
                        sections.push(section);
                    }
                    value => self.pass_over(Entry { value, ..entry }, "a mapping"),
                }
            }
        }
        sections
    }

    /// The scalars in a list.
    pub fn names(&mut self, section: &Section<'a>, key: &str) -> Option<Vec<String>> {
        self.last(section, key, |this, entry| {
            let mut names = Vec::new();
            for value in this.items(entry)? {
                names.extend(this.scalar(Entry { value, ..entry }, "a name").map(String::from));
            }
            Some(names)
        })
        .map(|stated| stated.value)
    }

    pub fn text(&mut self, section: &Section<'a>, key: &str) -> Option<Stated<&'a str>> {
        self.last(section, key, |this, entry| this.scalar(entry, "a word"))
    }

    pub fn integer(&mut self, section: &Section<'a>, key: &str) -> Option<Stated<i64>> {
        self.last(section, key, Self::decimal)
    }

    fn extend(&mut self, section: &mut Section<'a>, entries: &'a [(Node, Node)], is_lenient: bool) {
        for (name, value) in entries {
            let Some(key) = name.scalar() else { continue };
            if key.text == "<<" || matches!(name, Node::Alias(_)) {
                let message = "the keys that an alias brings are ignored, as in Neura";
                self.warn(key.span, message, "write the keys out, and map the kernel again");
                continue;
            }
            if section.entries.is_empty() {
                section.span = key.span;
            }
            let is_lenient = is_lenient || LENIENT_KEYS.contains(&&*key.text);
            section.entries.push(Entry { key, value, is_lenient });
        }
    }

    fn entries(&mut self, section: &Section<'a>, key: &str) -> Vec<Entry<'a>> {
        let entries = section.entries.iter().copied().filter(|entry| entry.key.text == key);
        let entries: Vec<_> = entries.collect();
        if let [_, second, ..] = *entries {
            let message = format!("`{key}` is repeated, and each is read in turn, as in Neura");
            self.warn(second.key.span, &message, "state it once: other tools keep one, or stop");
        }
        entries
    }

    fn last<T>(
        &mut self,
        section: &Section<'a>,
        key: &str,
        read: impl Fn(&mut Self, Entry<'a>) -> Option<T>,
    ) -> Option<Stated<T>> {
        let mut last = None;
        for entry in self.entries(section, key) {
            last = read(self, entry).map(|value| Stated { value, span: entry.key.span }).or(last);
        }
        last
    }

    fn items(&mut self, entry: Entry<'a>) -> Option<&'a [Node]> {
        let Node::List(items) = entry.value else {
            self.pass_over(entry, "a list");
            return None;
        };
        Some(items)
    }

    /// To LLVM, `~` and `null` are text like any other, and only an empty value is none.
    fn scalar(&mut self, entry: Entry<'a>, expected: &str) -> Option<&'a str> {
        match entry.value {
            Node::Scalar(Scalar { text, style: Style::Quoted, .. }) => Some(text),
            Node::Scalar(Scalar { text, style: Style::Plain, .. }) if !text.is_empty() => {
                Some(text)
            }
            _ => {
                self.pass_over(entry, expected);
                None
            }
        }
    }

    /// `StringRef::getAsInteger(10, long long)`, and then a cast to `int`.
    fn decimal(&mut self, entry: Entry<'a>) -> Option<i64> {
        let Entry { key, .. } = entry;
        let text = self.scalar(entry, "an integer")?;
        let stated = format!("`{}: {}`", key.text, shortened(text));
        match text.parse::<i64>() {
            Ok(value) if !text.starts_with('+') => {
                let wrapped = i64::from(value as i32);
                if wrapped != value {
                    let message = format!("{stated} is {wrapped}, as in Neura");
                    self.warn(key.span, &message, "write a number that fits 32 bits");
                }
                return Some(wrapped);
            }
            _ if text.contains(|c: char| c.is_ascii_digit()) => {
                let message = format!("{stated} is ignored, as in Neura");
                self.warn(key.span, &message, "write a plain decimal, and map the kernel again");
            }
            _ => self.pass_over(entry, "an integer"),
        }
        None
    }

    /// Neura reads nothing from `entry`, where it expects a value of that kind.
    fn pass_over(&mut self, Entry { key, value, is_lenient }: Entry, expected: &str) {
        let name = &key.text;
        let unread = match value {
            Node::Alias(_) => "an alias",
            Node::Scalar(Scalar { style: Style::Block, .. }) => "a block scalar",
            _ if is_null(value) => return,
            _ => {
                let (span, found) = match value.scalar() {
                    Some(scalar) => (scalar.span, format!("`{}`", shortened(&scalar.text))),
                    None => (key.span, format!("the value of `{name}`")),
                };
                let fault = format!("{found} is not {expected}");
                if !is_lenient {
                    return self.refuse(span, &fault);
                }
                let message = format!("{fault}, and is ignored, as in Neura");
                return self.warn(span, &message, &format!("give `{name}` {expected}"));
            }
        };
        let message = format!("{unread} in `{name}` is ignored, as in Neura");
        self.warn(key.span, &message, "write the value in place, and map the kernel again");
    }

    fn refuse(&mut self, span: Span, cause: &str) {
        self.error.get_or_insert_with(|| yaml::unreadable(self.source, WHAT, span, cause));
    }
}

fn is_null(node: &Node) -> bool {
    node.scalar().is_some_and(Scalar::is_null)
}
