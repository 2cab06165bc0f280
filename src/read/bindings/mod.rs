//! Reads `--bind` and `bindings.yaml`, and fits their numbers to a kernel.

mod entries;
mod expected;
mod fitting;

use std::str::FromStr;
use std::sync::Arc;

use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
pub use crate::model::bindings::{Binding, Bindings};
use crate::model::bindings::{Bound, BoundArray, Number};
use crate::model::literal::Literal;
use crate::read::yaml;
use entries::{Entries, Text, Value};

pub use fitting::{fit, unbound_names};

const FORMS: &str = "write one line a name: `arg0: 256`, `arg1: [3, -1, 4]` or `arg2: {zeros: 16}`";

impl FromStr for Binding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as `arg0=256`")?;
        let name = read_name(name)?;
        Ok(Self { value: read_value(name, value)?, name: name.into() })
    }
}

impl Bindings {
    /// Reads a `bindings.yaml`, and lays its arrays out from word 0.
    pub fn read(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let source = Source::new(&source.name, quote_symbols(&source.text));
        let entries: Entries = yaml::read(&source, "a list of bindings")?;
        let mut bindings = Self { file: Some(Arc::clone(&source)), ..Self::default() };
        let mut next_word = 0;
        for (key, value) in entries.0 {
            let span = key.span_in(&source).unwrap_or_default();
            let error = |message| Diagnostic::error(message).at(&source, span).help(FORMS);
            let name = read_name(&key.text).map_err(error)?;
            let array = (!matches!(value, Value::Scalar(_))).then_some(bindings.arrays.len());
            let value = match value {
                Value::Scalar(text) => read_value(name, &text).map_err(error)?,
                array => {
                    let array = read_array(&source, name, span, array)?;
                    let address = next_word;
                    next_word = array.length.saturating_add(next_word);
                    if next_word > bounds::ARRAY_WORDS {
                        let limit = bounds::ARRAY_WORDS;
                        let message = format!("the arrays pass the limit of {limit} words in all");
                        return Err(error(message).help("try the kernel on less data"));
                    }
                    bindings.arrays.push(array);
                    Literal::from(address as i64)
                }
            };
            if bindings
                .values
                .insert(name.into(), Bound { value, span: Some(span), array })
                .is_some()
            {
                return Err(error(format!("`{name}` is bound twice")));
            }
        }
        Ok(bindings)
    }
}

fn read_name(text: &str) -> Result<&str, String> {
    let name = text.trim().trim_start_matches('%');
    Literal::name(name).map(|_| name).ok_or_else(|| {
        format!("`{}` is not a name such as `arg0`, `iter_arg_init0` or `@table`", shortened(name))
    })
}

fn read_number(text: &str) -> Option<Literal> {
    let text = text.trim().trim_start_matches('#');
    Some(match &*text.to_ascii_lowercase() {
        "true" => 1.into(),
        "false" => 0.into(),
        // YAML's own spellings.
        special @ (".inf" | "+.inf" | "-.inf" | ".nan") => {
            Literal::number(&special.replace('.', ""))?
        }
        _ => match Literal::number(text)? {
            Literal::Integer(integer) => Literal::Integer(integer.in_decimal()),
            float => float,
        },
    })
}

fn read_value(name: &str, text: &str) -> Result<Literal, String> {
    let fault = || format!("the value of `{name}`, `{}`, is not a number", shortened(text));
    read_number(text).ok_or_else(fault)
}

fn read_array(
    source: &Arc<Source>,
    name: &str,
    span: Span,
    value: Value,
) -> Result<BoundArray, Diagnostic> {
    let span_of = |text: &Text| text.span_in(source).unwrap_or(span);
    let error = |span, message| Diagnostic::error(message).at(source, span).help(FORMS);
    let element = |item: &Text| match read_number(&item.text).as_ref().and_then(Number::of) {
        Some(number) => Ok((number, span_of(item))),
        None => {
            let message = format!("`{}`, in `{name}`, is not a number", shortened(&item.text));
            Err(error(span_of(item), message))
        }
    };
    let (length, numbers) = match value {
        Value::List(items) => (items.len(), items.iter().map(element).collect::<Result<_, _>>()?),
        Value::Table(table) if table.len() == 1 && table[0].0.text == "zeros" => {
            let count = &table[0].1;
            let length = element(count)?.0.whole().filter(|&length| length >= 0);
            let fault = || error(span_of(count), "`zeros` needs a whole number, from 0".into());
            (usize::try_from(length.ok_or_else(fault)?).unwrap_or(usize::MAX), Arc::default())
        }
        _ => return Err(error(span, format!("`{name}` has a table other than `{{zeros: N}}`"))),
    };
    Ok(BoundArray { name: name.into(), span, length, numbers, scalars: Arc::default() })
}

/// YAML reserves a leading `@` or `%`, but `@table: 1024` is what people will type.
fn quote_symbols(text: &str) -> String {
    let quoted = text.split_inclusive(['\n', '\r']).map(|line| {
        let indent = &line[..line.len() - line.trim_start().len()];
        match line.trim_start().split_once(':') {
            Some((key, value)) if key.starts_with('@') || key.starts_with("%arg") => {
                format!("{indent}\"{key}\":{value}")
            }
            _ => line.into(),
        }
    });
    quoted.collect()
}
