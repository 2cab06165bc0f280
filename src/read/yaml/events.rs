//! The first document of a YAML file as a stream of events, with each alias written out.
//!
//! serde_yaml holds a whole document in memory, and hides both aliases and spellings. Bindings are
//! too large for the first, and an architecture file's meaning depends on the second.

use std::ops::Range;
use std::sync::Arc;

use libyaml::{Event as Raw, ScalarStyle};
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::{extent, syntax_error, unreadable};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};

#[derive(Clone)]
pub enum Event {
    Scalar(Scalar),
    List,
    Mapping,
    /// Of the innermost list or mapping.
    End,
    /// The next node is there by an alias.
    Alias,
}

#[derive(Clone)]
pub struct Scalar {
    pub text: String,
    pub style: Style,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    Quoted,
    /// After `|` or `>`.
    Block,
}

impl Scalar {
    pub fn is_null(&self) -> bool {
        self.style == Style::Plain && matches!(&*self.text, "" | "~" | "null" | "Null" | "NULL")
    }
}

/// The anchor of a node that has not ended yet.
struct OpenAnchor {
    name: String,
    depth: usize,
    /// Its node's first event among the recorded ones.
    start: usize,
}

pub struct Events<'a> {
    pub source: &'a Arc<Source>,
    /// The kind of file, for diagnostics.
    what: &'a str,
    parser: Box<libyaml::Parser<'a>>,
    cursor: Cursor<'a>,
    depth: usize,
    is_at_end: bool,
    /// The events of the nodes that have an anchor.
    recorded: Vec<Event>,
    anchors: FxHashMap<String, Range<usize>>,
    recording: Vec<OpenAnchor>,
    /// What is left of the last alias.
    replay: Range<usize>,
}

impl<'a> Events<'a> {
    pub fn new(source: &'a Arc<Source>, what: &'a str) -> Result<Self, Diagnostic> {
        if source.text.contains('*') && source.text.contains('&') {
            extent::refuse_excess(source)?;
        }
        Ok(Self {
            source,
            what,
            parser: libyaml::Parser::new(source.text.as_bytes())
                .map_err(|_| syntax_error(source, what))?,
            cursor: Cursor::new(&source.text),
            depth: 0,
            is_at_end: false,
            recorded: Vec::new(),
            anchors: FxHashMap::default(),
            recording: Vec::new(),
            replay: 0..0,
        })
    }

    /// Just after the last scalar.
    pub fn here(&self) -> Span {
        self.cursor.here()
    }

    pub fn error(&self, span: Span, cause: &str) -> Diagnostic {
        unreadable(self.source, self.what, span, cause)
    }

    /// An empty file is one null scalar.
    pub fn next(&mut self) -> Result<Event, Diagnostic> {
        let (event, anchor) = match self.replay.next() {
            Some(index) => (self.recorded[index].clone(), None),
            None => self.parse()?,
        };
        if let Some(name) = anchor {
            self.recording.push(OpenAnchor { name, depth: self.depth, start: self.recorded.len() });
        }
        match event {
            Event::List | Event::Mapping if self.depth == bounds::NESTING => {
                return Err(extent::too_deep(self.source));
            }
            Event::List | Event::Mapping => self.depth += 1,
            Event::End => self.depth -= 1,
            Event::Scalar(_) | Event::Alias => {}
        }
        if !self.recording.is_empty() {
            self.recorded.push(event.clone());
        }
        if let Some(ended) = self.recording.pop_if(|open| open.depth == self.depth) {
            self.anchors.insert(ended.name, ended.start..self.recorded.len());
        }
        Ok(event)
    }

    /// The next event, whether or not an alias brings it.
    pub fn next_resolved(&mut self) -> Result<Event, Diagnostic> {
        match self.next()? {
            Event::Alias => self.next(),
            event => Ok(event),
        }
    }

    /// The next key of the open mapping, or `None` at its end.
    pub fn next_key(&mut self) -> Result<Option<Scalar>, Diagnostic> {
        match self.next_resolved()? {
            Event::Scalar(key) => Ok(Some(key)),
            Event::End => Ok(None),
            _ => Err(self.error(self.here(), "a key is a list or a mapping")),
        }
    }

    /// Reads a node that is a mapping, or null. `visit` gets each key, and reads its value.
    pub fn for_each_entry(
        &mut self,
        expected: &str,
        mut visit: impl FnMut(&mut Self, Scalar) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        match self.next_resolved()? {
            Event::Mapping => {}
            Event::Scalar(scalar) if scalar.is_null() => return Ok(()),
            Event::Scalar(Scalar { span, .. }) => {
                return Err(self.error(span, &format!("expected {expected}")));
            }
            _ => return Err(self.error(self.here(), &format!("expected {expected}, not a list"))),
        }
        while let Some(key) = self.next_key()? {
            visit(self, key)?;
        }
        Ok(())
    }

    /// After the first document's node: whether another document follows.
    pub fn has_second_document(&mut self) -> Result<bool, Diagnostic> {
        if matches!(self.raw()?, Raw::DocumentEnd { .. }) {
            return Ok(matches!(self.raw()?, Raw::DocumentStart { .. }));
        }
        Ok(false)
    }

    pub fn refuse_second_document(&mut self) -> Result<(), Diagnostic> {
        if self.has_second_document()? {
            let error = self.error(self.here(), "a second document follows");
            return Err(error.help("remove the `---`, or what follows it"));
        }
        Ok(())
    }

    fn raw(&mut self) -> Result<Raw, Diagnostic> {
        if self.is_at_end {
            return Ok(Raw::StreamEnd);
        }
        let raw = self.parser.parse().map_err(|_| syntax_error(self.source, self.what))?;
        self.is_at_end = raw == Raw::StreamEnd;
        Ok(raw)
    }

    /// The next event of the text, with its anchor.
    fn parse(&mut self) -> Result<(Event, Option<String>), Diagnostic> {
        Ok(match self.raw()? {
            Raw::StreamStart { .. } | Raw::DocumentStart { .. } => return self.parse(),
            Raw::StreamEnd | Raw::DocumentEnd { .. } => {
                (self.scalar(String::new(), Style::Plain), None)
            }
            Raw::Scalar { anchor, value, style, .. } => {
                let style = match style {
                    Some(ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) => Style::Quoted,
                    Some(ScalarStyle::Literal | ScalarStyle::Folded) => Style::Block,
                    _ => Style::Plain,
                };
                (self.scalar(value, style), anchor)
            }
            Raw::SequenceStart { anchor, .. } => (Event::List, anchor),
            Raw::MappingStart { anchor, .. } => (Event::Mapping, anchor),
            Raw::SequenceEnd | Raw::MappingEnd => (Event::End, None),
            Raw::Alias { anchor } => {
                let node = self.anchors.get(&anchor).cloned();
                self.replay = node.ok_or_else(|| syntax_error(self.source, self.what))?;
                (Event::Alias, None)
            }
        })
    }

    fn scalar(&mut self, text: String, style: Style) -> Event {
        Event::Scalar(Scalar { span: self.cursor.pass(&text, style), text, style })
    }
}
