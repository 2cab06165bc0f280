//! Errors and warnings that point into a text, printed as rustc prints its own.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use crate::base::grid::{Cycle, Tile};
use crate::base::source::{Source, Span};
use crate::base::wording::{counted, joined, printable};

/// The width of the window shown on a long line.
const WINDOW: usize = 120;
/// How much of a line before a span is looked at.
const LONGEST_LEAD: usize = 16 * WINDOW;
/// Longer spans are cut, so that their start and the label stay in the window.
const LONGEST_UNDERLINE: usize = 56;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Error,
    Warning,
    /// Nothing is wrong, so `--deny-warnings` lets it pass.
    Note,
}

/// One error or warning. `Display` prints it with the input line it is about.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) details: Box<Details>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Details {
    /// The number of a target's limit, such as `Z9`.
    pub limit: Option<String>,
    /// The code that a rule gave it, whether or not that is a limit's.
    pub code: Option<String>,
    pub location: Option<Location>,
    pub label: Option<String>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    pub instruction: Option<InstRef>,
    /// The further instructions that it covers, or sets against the first.
    pub others: Vec<InstRef>,
    pub mismatch: Option<Mismatch>,
    /// The options are at fault, and not the input.
    pub is_misuse: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub source: Arc<Source>,
    pub span: Span,
}

/// The instruction that a finding is about.
#[derive(Clone, Debug)]
pub(crate) struct InstRef {
    pub id: i64,
    pub opcode: Arc<str>,
    pub tile: Tile,
    pub cycle: Cycle,
}

/// A source of the [`InstRef`] that holds the wrong thing.
#[derive(Clone, Debug)]
pub(crate) struct Mismatch {
    pub operand: usize,
    pub expected: String,
    pub actual: String,
}

impl Diagnostic {
    /// Whether this stops a program from being written. Otherwise it is a warning.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The code of the limit that it is under, such as `Z9`, which [`Options::allow`](crate::Options::allow) takes.
    pub fn limit(&self) -> Option<&str> {
        self.details.limit.as_deref()
    }

    /// The line of the input that it points at, counted from 1.
    pub fn line(&self) -> Option<usize> {
        let Location { source, span } = self.details.location.as_ref()?;
        Some(source.line_number(span.start()))
    }

    pub(crate) fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), details: Box::default() }
    }

    pub(crate) fn warning(message: impl Into<String>) -> Self {
        Self::error(message).into_warning()
    }

    pub(crate) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub(crate) fn into_note(self) -> Self {
        Self { severity: Severity::Note, ..self }
    }

    /// Makes this an error under the limit `code`, which `--allow` lifts.
    pub(crate) fn breaking(mut self, code: &str) -> Self {
        (self.details.limit, self.details.code) = (Some(code.into()), Some(code.into()));
        Self { severity: Severity::Error, ..self }
    }

    /// Whether it is under one of the limits `codes`.
    pub(crate) fn is_under(&self, codes: &[String]) -> bool {
        let limit = self.details.limit.as_deref();
        limit.is_some_and(|limit| codes.iter().any(|code| code.eq_ignore_ascii_case(limit)))
    }

    pub(crate) fn at(mut self, source: &Arc<Source>, span: Span) -> Self {
        self.details.location = Some(Location { source: Arc::clone(source), span });
        self
    }

    pub(crate) fn misuse(mut self) -> Self {
        self.details.is_misuse = true;
        self
    }

    pub(crate) fn label(mut self, label: impl Into<String>) -> Self {
        self.details.label = Some(label.into());
        self
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.details.notes.push(note.into());
        self
    }

    /// For one finding that stands for several.
    pub(crate) fn and_more(mut self, others: impl Iterator<Item = InstRef>) -> Self {
        self.details.others = others.collect();
        match self.details.others.len() {
            0 => self,
            more => self.note(format!("the same goes for {}", counted(more, "more instruction"))),
        }
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.details.help = Some(help.into());
        self
    }

    /// For a syntax error: names a character that may look right and is not. A parser may
    /// stumble over one only on the next line, so this looks at the line before too.
    pub(crate) fn noting_odd_character(self) -> Self {
        let is_odd = |c: &char| !c.is_ascii_graphic() && !matches!(c, ' ' | '\t');
        let odd = self.details.location.as_ref().and_then(|Location { source, span }| {
            let line = source.line_around(span.start());
            let lines = [line, source.line_around(line.start().saturating_sub(1))];
            lines.into_iter().flat_map(|line| source.slice(line).chars()).find(is_odd)
        });
        let Some(odd) = odd else { return self };
        let kind = match odd {
            '\0' => "a NUL; save the file as UTF-8",
            '\u{1b}' => "a terminal's colour code",
            '\u{a0}' => "a non-breaking space",
            '‘' | '’' | '“' | '”' => "a curly quote",
            _ => "which is not ASCII text",
        };
        self.note(format!("near this is the character U+{:04X}, {kind}", u32::from(odd)))
    }

    pub(crate) fn render(&self, renderer: Renderer) -> String {
        let Details { limit, location, label, notes, help, .. } = &*self.details;
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut title = level.primary_title(printable(&self.message, &[]));
        if let Some(limit) = limit {
            title = title.id(printable(limit, &[]));
        }
        let snippet = location.as_ref().map(|location| location.snippet(label.as_deref()));
        let group = Group::with_title(title)
            .elements(snippet)
            .elements(notes.iter().map(|note| Level::NOTE.message(printable(note, &['\n']))))
            .elements(help.iter().map(|help| Level::HELP.message(printable(help, &['\n']))));
        let text = renderer.term_width(WINDOW).render(&[group]);
        match location {
            Some(location) if location.shown_from() > location.line().start() => {
                location.with_true_column(&text)
            }
            _ => text,
        }
    }
}

impl Location {
    fn line(&self) -> Span {
        self.source.line_around(self.span.start())
    }

    /// The renderer gets only the span's neighbourhood, so its cost does not grow with the line.
    fn shown_from(&self) -> usize {
        let line = self.line();
        let lead = self.span.start().min(line.end()).saturating_sub(LONGEST_LEAD);
        self.source.text.floor_char_boundary(lead).max(line.start())
    }

    fn snippet<'a>(&'a self, label: Option<&'a str>) -> Snippet<'a, Annotation<'a>> {
        let first = self.shown_from();
        let line = &self.source.text[first..self.line().end()];
        let start = (self.span.start() - first).min(line.len());
        let end =
            line.floor_char_boundary((self.span.end() - first).min(start + LONGEST_UNDERLINE));
        // The renderer draws the ASCII controls, but lets these through. `¿` is as long as they are.
        let shown = line[..line.floor_char_boundary(end + 2 * WINDOW)]
            .replace(|character| matches!(character, '\u{80}'..='\u{9f}'), "¿");
        let label = label.map(|label| printable(label, &['\n']));
        Snippet::source(shown)
            .path(printable(&self.source.name, &[]))
            .line_start(self.source.line_number(self.span.start()))
            .annotation(AnnotationKind::Primary.span(start..end).label(label))
    }

    /// The second line ends in a column, which the renderer counts from the start of what it got.
    fn with_true_column(&self, rendered: &str) -> String {
        let mut lines: Vec<_> = rendered.splitn(3, '\n').map(String::from).collect();
        if let Some(origin) = lines.get_mut(1) {
            origin.truncate(origin.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            *origin += &self.source.column(self.span.start()).to_string();
        }
        lines.join("\n")
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Renderer::plain()))
    }
}

impl fmt::Display for InstRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} on tile {} at cycle {}", self.opcode, self.id, self.tile, self.cycle)
    }
}

/// Why a step failed: one or more errors, with the warnings found beside them.
#[derive(Clone, Debug)]
pub struct Error(pub(crate) Vec<Diagnostic>);

impl Error {
    /// Everything that was found, root causes first.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    /// Fails if any of `diagnostics` is an error, and otherwise hands the warnings back.
    pub(crate) fn unless_clean(diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Self> {
        if diagnostics.iter().any(Diagnostic::is_error) {
            Err(Self(diagnostics))
        } else {
            Ok(diagnostics)
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&joined(&self.0, "\n\n"))
    }
}

impl std::error::Error for Error {}
