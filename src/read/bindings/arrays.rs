//! Reads arrays word by word, so that nothing but their numbers is kept.

use std::sync::Arc;

use super::file::{self, Data, DataFiles, Place};
use super::read_number;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::bindings::{BoundArray, Number};
use crate::read::yaml::{Event, Events, Node, Scalar};

/// `file` and its options.
const MOST_KEYS: usize = 4;

pub enum Value {
    Scalar(String),
    Array(BoundArray),
}

/// Reads the arrays of one file, which share the limit on words.
pub struct ArrayReader<'a> {
    files: &'a dyn DataFiles,
    words_read: usize,
    /// The help for a value that is written wrongly.
    forms: &'static str,
}

impl<'a> ArrayReader<'a> {
    pub fn new(
        source: &Arc<Source>,
        files: &'a dyn DataFiles,
        forms: &'static str,
    ) -> Result<Self, Diagnostic> {
        // A word takes two bytes or more.
        if source.text.len() > 2 * bounds::ARRAY_WORDS
            && least_words(&source.text) > bounds::ARRAY_WORDS
        {
            return Err(too_many_words(source, Span::at(0)));
        }
        Ok(Self { files, words_read: 0, forms })
    }

    pub fn words_read(&self) -> usize {
        self.words_read
    }

    /// Reads the value of `name`, whose key is at `span`.
    pub fn value(
        &mut self,
        events: &mut Events,
        name: &str,
        span: Span,
    ) -> Result<Value, Diagnostic> {
        let Data { numbers, shape, ambiguity_as_floats } = match events.next_resolved()? {
            Event::Scalar(scalar) => return Ok(Value::Scalar(scalar.text)),
            Event::List => self.list(events, name, span)?,
            _ => self.table(events, name, span)?,
        };
        let length = shape.iter().fold(1, |words: usize, &side| words.saturating_mul(side));
        let (numbers, scalars) = (Arc::new(numbers), Arc::default());
        Ok(Value::Array(BoundArray {
            name: name.into(),
            span,
            length,
            shape,
            numbers,
            scalars,
            ambiguity_as_floats,
        }))
    }

    /// Lists within the list are its rows, and lie one after the other as in C.
    fn list(&mut self, events: &mut Events, name: &str, span: Span) -> Result<Data, Diagnostic> {
        // Each open list has the position of its first word, and the length of its rows.
        let (mut numbers, mut open) = (Vec::new(), vec![(0, None)]);
        // The words of the first list at each depth.
        let mut sizes = Vec::new();
        while let Some(&(start, _)) = open.last() {
            match events.next_resolved()? {
                Event::Scalar(item) => {
                    self.count(1, events, span)?;
                    numbers.push((self.element(events, name, &item)?, item.span));
                }
                Event::List => open.push((numbers.len(), None)),
                Event::End => {
                    open.pop();
                    let length = numbers.len() - start;
                    sizes.resize(sizes.len().max(open.len() + 1), None);
                    sizes[open.len()].get_or_insert(length);
                    let first = open.last_mut().map(|(_, rows)| *rows.get_or_insert(length));
                    // C would fill a short row with zeros, and a flat list would not.
                    if let Some(first) = first.filter(|&first| first != length) {
                        let message = format!("`{name}` has rows of {first} and of {length} words");
                        let error = self.error(events, events.here(), message);
                        return Err(error.help("fill the short rows, or write one flat list"));
                    }
                }
                _ => {
                    return Err(self.error(
                        events,
                        span,
                        format!("`{name}` has a table in a list"),
                    ));
                }
            }
        }
        numbers.shrink_to_fit();
        let sizes = Vec::from_iter(sizes.into_iter().flatten().chain([1]));
        let side =
            |&[outer, inner]: &[usize; 2]| (inner > 0 && outer % inner == 0).then(|| outer / inner);
        let shape = sizes.array_windows().map(side).collect::<Option<_>>();
        Ok(Data { shape: shape.unwrap_or_else(|| vec![numbers.len()]), numbers, ..Data::default() })
    }

    /// `{zeros: N}`, or `{file: NAME}` with its options.
    fn table(&mut self, events: &mut Events, name: &str, span: Span) -> Result<Data, Diagnostic> {
        let message =
            || format!("`{name}` has a table other than `{{zeros: N}}` or `{{file: NAME}}`");
        let mut entries: Vec<(Scalar, Scalar)> = Vec::new();
        while let Some(key) = events.next_key()? {
            let is_new = entries.iter().all(|(earlier, _)| earlier.text != key.text);
            match Node::read(events)?.scalar() {
                Some(value) if is_new && entries.len() < MOST_KEYS => {
                    entries.push((key, value.clone()))
                }
                _ => return Err(self.error(events, key.span, message())),
            }
        }
        entries.sort_by_key(|(key, _)| key.text != "file");
        match &*entries {
            [(key, count)] if key.text == "zeros" => {
                Ok(Data { shape: vec![self.zeros(events, name, count, span)?], ..Data::default() })
            }
            [(key, path), options @ ..] if key.text == "file" && !path.is_null() => {
                let room = bounds::ARRAY_WORDS - self.words_read;
                let place = Place { source: events.source, span: path.span, room };
                let data = file::read(self.files, &path.text, options, &place)?;
                self.count(data.numbers.len(), events, span)?;
                Ok(data)
            }
            _ => Err(self.error(events, span, message())),
        }
    }

    fn zeros(
        &mut self,
        events: &Events,
        name: &str,
        count: &Scalar,
        span: Span,
    ) -> Result<usize, Diagnostic> {
        let Some(length @ 0..) = self.element(events, name, count)?.whole() else {
            let message = "`zeros` needs a whole number, from 0".into();
            return Err(self.error(events, count.span, message));
        };
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        self.count(length, events, span)?;
        Ok(length)
    }

    fn element(&self, events: &Events, name: &str, item: &Scalar) -> Result<Number, Diagnostic> {
        // Most words are plain integers, which need no `Literal`.
        if let Ok(value) = item.text.parse() {
            return Ok(Number::Integer(value));
        }
        read_number(&item.text).as_ref().and_then(Number::of).ok_or_else(|| {
            let message = format!("`{}`, in `{name}`, is not a number", shortened(&item.text));
            self.error(events, item.span, message)
        })
    }

    fn count(&mut self, words: usize, events: &Events, span: Span) -> Result<(), Diagnostic> {
        self.words_read = self.words_read.saturating_add(words);
        if self.words_read > bounds::ARRAY_WORDS {
            return Err(too_many_words(events.source, span));
        }
        Ok(())
    }

    fn error(&self, events: &Events, span: Span, message: String) -> Diagnostic {
        Diagnostic::error(message).at(events.source, span).help(self.forms)
    }
}

/// A lower bound on the words in `text`, which is far quicker to count than `text` is to parse.
fn least_words(text: &str) -> usize {
    let (mut numbers, mut keys) = (0_usize, 0);
    for line in text.split(['\n', '\r']) {
        let code = line.split('#').next().unwrap_or(line);
        let tokens = code.as_bytes().split(|byte| matches!(byte, b',' | b' ' | b'\t'));
        numbers += tokens.filter(|token| token.iter().any(u8::is_ascii_digit)).count();
        keys += code.matches(':').count();
    }
    // A key, its anchor and its scalar value may each have a digit, and are no words.
    numbers.saturating_sub(3 * keys)
}

pub fn too_many_words(source: &Arc<Source>, span: Span) -> Diagnostic {
    let limit = bounds::ARRAY_WORDS;
    Diagnostic::error(format!("the arrays pass the limit of {limit} words in all"))
        .at(source, span)
        .help("try the kernel on less data")
}
