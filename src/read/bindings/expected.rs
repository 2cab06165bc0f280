//! Reads the results that a run should give. The JSON is read as YAML, which keeps positions.

use std::sync::Arc;

use super::arrays::{ArrayReader, Value};
use super::{DataFiles, read_name, read_number};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::bindings::{BoundArray, Expected, Number};
use crate::read::yaml::{Event, Events, Node};

const FORM: &str = r#"write `{"returned": 7, "arrays": {"arg0": [1, 2]}}`, or either key alone"#;

/// What `run --format json` prints besides the result. Its output may be the next run's expectation.
const REPORT_KEYS: [&str; 3] = ["ok", "cycles", "findings"];

impl Expected {
    pub fn read(source: &Arc<Source>, files: &dyn DataFiles) -> Result<Self, Diagnostic> {
        let mut events = Events::new(source, "an expected result")?;
        let (mut returned, mut arrays, mut unknown) = (None, None, None);
        events.for_each_entry("a JSON object", |events, key| {
            match &*key.text {
                "returned" if returned.is_none() => {
                    returned = Some(read_returned(events, key.span)?)
                }
                "arrays" if arrays.is_none() => arrays = Some(read_arrays(events, files)?),
                name @ ("returned" | "arrays") => {
                    return Err(error(source, key.span, format!("`{name}` is there twice")));
                }
                name => {
                    Node::read(events)?;
                    if !REPORT_KEYS.contains(&name) {
                        unknown.get_or_insert(key);
                    }
                }
            }
            Ok(())
        })?;
        events.refuse_second_document()?;
        // An unknown key may be a misspelt one, whose comparison would then be skipped in silence.
        if let Some(key) = unknown
            && (returned.is_none() || arrays.is_none())
        {
            let message = format!("`{}` is neither `returned` nor `arrays`", shortened(&key.text));
            return Err(error(source, key.span, message));
        }
        let arrays = arrays.unwrap_or_default();
        if returned.is_none() && arrays.is_empty() {
            return Err(error(source, Span::at(0), format!("{} expects nothing", source.name)));
        }
        Ok(Self { file: Arc::clone(source), returned, arrays })
    }
}

fn read_returned(events: &mut Events, key: Span) -> Result<(Option<Number>, Span), Diagnostic> {
    let Event::Scalar(value) = events.next_resolved()? else {
        return Err(error(events.source, key, "`returned` is not a number".into()));
    };
    if value.is_null() {
        return Ok((None, key));
    }
    match read_number(&value.text).as_ref().and_then(Number::of) {
        None => {
            let message = format!("`{}` is not a number", shortened(&value.text));
            Err(error(events.source, value.span, message))
        }
        number => Ok((number, value.span)),
    }
}

fn read_arrays(events: &mut Events, files: &dyn DataFiles) -> Result<Vec<BoundArray>, Diagnostic> {
    let source = events.source;
    let (mut reader, mut arrays) = (ArrayReader::new(source, files, FORM)?, Vec::new());
    events.for_each_entry("an object of `\"name\": [words]`", |events, key| {
        let name = read_name(&key.text).map_err(|fault| error(source, key.span, fault))?;
        let Value::Array(array) = reader.value(events, name, key.span)? else {
            return Err(error(source, key.span, format!("`{}` is not a list", shortened(name))));
        };
        arrays.push(array);
        Ok(())
    })?;
    Ok(arrays)
}

fn error(source: &Arc<Source>, span: Span, message: String) -> Diagnostic {
    Diagnostic::error(message).at(source, span).help(FORM)
}
