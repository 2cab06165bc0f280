//! Reads `--bind` and `bindings.yaml`, and fits their numbers to a kernel.

mod arrays;
mod defaults;
mod delimited;
mod expected;
mod file;
mod fitting;
mod npy;
mod numeral;

use std::str::FromStr;
use std::sync::Arc;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::wording::shortened;
use crate::model::bindings::Bound;
pub use crate::model::bindings::{Binding, Bindings};
use crate::model::literal::Literal;
use crate::read::yaml::Events;
use arrays::{ArrayReader, Value};

pub use file::DataFiles;
pub use fitting::{fit, unbound_names};

const FORMS: &str = "write one line a name: `arg0: 256`, `arg1: [3, -1, 4]`, `arg2: {zeros: 16}` or `arg3: {file: a.npy}`";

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
    pub fn read(source: &Arc<Source>, files: &dyn DataFiles) -> Result<Self, Diagnostic> {
        let source = Source::new(&source.name, quote_symbols(&source.text));
        let mut events = Events::new(&source, "a list of bindings")?;
        let mut bindings = Self { file: Some(Arc::clone(&source)), ..Self::default() };
        let mut reader = ArrayReader::new(&source, files, FORMS)?;
        events.for_each_entry("lines of `name: value`", |events, key| {
            let error = |message| Diagnostic::error(message).at(&source, key.span).help(FORMS);
            let name = read_name(&key.text).map_err(error)?;
            let address = reader.words_read() as i64;
            let (value, array) = match reader.value(events, name, key.span)? {
                Value::Scalar(text) => (read_value(name, &text).map_err(error)?, None),
                Value::Array(array) => {
                    bindings.arrays.push(array);
                    (address.into(), Some(bindings.arrays.len() - 1))
                }
            };
            match bindings.values.insert(name.into(), Bound { value, span: Some(key.span), array })
            {
                Some(_) => Err(error(format!("`{name}` is bound twice"))),
                None => Ok(()),
            }
        })?;
        events.refuse_second_document()?;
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
