//! Reads the results that a run should give. JSON is YAML, and read so it keeps its lines.

use std::sync::Arc;

use serde::{Deserialize, Deserializer};

use super::entries::{Entries, Text, Value};
use super::{read_array, read_number};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::bindings::{Expected, Number};
use crate::read::yaml;

const FORM: &str = r#"write `{"returned": 7, "arrays": {"arg0": [1, 2]}}`, or either key alone"#;

#[derive(Default, Deserialize)]
struct File {
    #[serde(default, deserialize_with = "present")]
    returned: Option<Option<Text>>,
    arrays: Option<Entries>,
}

/// Tells `null` from a key that is not there.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Text>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

impl Expected {
    pub fn read(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let error = |span, message| Diagnostic::error(message).at(source, span).help(FORM);
        let File { returned, arrays } = yaml::read(source, "an expected result")?;
        if returned.is_none() && arrays.is_none() {
            return Err(error(Span::at(0), format!("{} expects nothing", source.name)));
        }
        let key = Span::at(source.text.find("returned").unwrap_or(0));
        let returned = returned.map(|text| {
            let Some(text) = text else { return Ok((None, key)) };
            let span = text.span_in(source).unwrap_or(key);
            match read_number(&text.text).as_ref().and_then(Number::of) {
                None => Err(error(span, format!("`{}` is not a number", shortened(&text.text)))),
                number => Ok((number, span)),
            }
        });
        let arrays = arrays.unwrap_or_default().0.into_iter().map(|(name, value)| {
            let (span, name) = (name.span_in(source).unwrap_or_default(), shortened(&name.text));
            match value {
                Value::Scalar(_) => Err(error(span, format!("`{name}` is not a list"))),
                list => read_array(source, &name, span, list).map_err(|fault| fault.help(FORM)),
            }
        });
        let arrays = arrays.collect::<Result<_, _>>()?;
        Ok(Self { file: Arc::clone(source), returned: returned.transpose()?, arrays })
    }
}
