//! Reads the results that a run should give. JSON is YAML, and read so it keeps its lines.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::entries::{Entries, Text, Value};
use super::{read_array, read_name, read_number};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::bindings::{Expected, Number};
use crate::read::yaml;

const FORM: &str = r#"write `{"returned": 7, "arrays": {"arg0": [1, 2]}}`, or either key alone"#;

/// What `run --format json` prints besides the result. Its output may be the next run's expectation.
const REPORT_KEYS: [&str; 3] = ["ok", "cycles", "findings"];

#[derive(Default, Deserialize)]
#[serde(expecting = "a JSON object")]
struct File {
    #[serde(default, deserialize_with = "present")]
    returned: Option<Option<Text>>,
    arrays: Option<Entries>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

/// Tells `null` from a key that is not there.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Text>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

impl Expected {
    pub fn read(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let error = |span, message| Diagnostic::error(message).at(source, span).help(FORM);
        let File { returned, arrays, others } = yaml::read(source, "an expected result")?;
        // It may be the missing key misspelt, and the run would pass without that comparison.
        let unknown = others.keys().find(|key| !REPORT_KEYS.contains(&key.as_str()));
        if let Some(key) = unknown.filter(|_| returned.is_none() || arrays.is_none()) {
            let span = Span::at(source.text.find(key).unwrap_or(0));
            return Err(error(
                span,
                format!("`{}` is neither `returned` nor `arrays`", shortened(key)),
            ));
        }
        let Entries(arrays) = arrays.unwrap_or_default();
        if returned.is_none() && arrays.is_empty() {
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
        let arrays = arrays.into_iter().map(|(name, value)| {
            let span = name.span_in(source).unwrap_or_default();
            let name = read_name(&name.text).map_err(|fault| error(span, fault))?;
            match value {
                Value::Scalar(_) => {
                    Err(error(span, format!("`{}` is not a list", shortened(name))))
                }
                list => read_array(source, name, span, list).map_err(|fault| fault.help(FORM)),
            }
        });
        let arrays = arrays.collect::<Result<_, _>>()?;
        Ok(Self { file: Arc::clone(source), returned: returned.transpose()?, arrays })
    }
}
