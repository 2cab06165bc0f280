//! Reads YAML with serde_yaml, and turns its errors into diagnostics.

mod extent;
mod loose;

use std::fmt;
use std::sync::Arc;

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer};

use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::literal::Literal;

pub use loose::{Loose, Section, WithLoose};

/// `what` names the kind of file. An empty file reads as the default.
pub fn read<T: DeserializeOwned + Default>(
    source: &Arc<Source>,
    what: &str,
) -> Result<T, Diagnostic> {
    extent::refuse_excess(source)?;
    let parsed: Result<Option<T>, _> = serde_yaml::from_str(&source.text);
    parsed.map(Option::unwrap_or_default).map_err(|error| {
        let offset = error.location().map_or(0, |location| location.index());
        let offset = source.text.floor_char_boundary(offset);
        let cause: String = error.to_string().chars().take(300).collect();
        let help = likely_remedy(source.slice(source.line_around(offset))).map_or_else(
            || format!("correct the YAML, and make sure that this file is {what}"),
            String::from,
        );
        Diagnostic::error(format!("cannot read {} as {what}: {cause}", source.name))
            .at(source, Span::at(offset))
            .noting_odd_character()
            .help(help)
    })
}

/// For the slips that a line shows by itself.
fn likely_remedy(line: &str) -> Option<&'static str> {
    let after_name =
        line.trim_start().trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let is_joined = |value: &str| value.starts_with(|c: char| !c.is_whitespace());
    Some(match line.trim_start() {
        fence if fence.starts_with("```") => "remove the lines of the Markdown fence",
        comment if comment.starts_with("//") => "remove this comment, or start it with `#`",
        _ if line.contains('\t') => "YAML does not allow tabs for indentation: use spaces",
        _ if after_name.strip_prefix(':').is_some_and(is_joined) => "put a space after the colon",
        _ if after_name.trim_start().starts_with('=') => "write `name: value`, with a colon",
        _ => return None,
    })
}

/// An integer, whether or not it is quoted.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub i64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Scalar;
        impl de::Visitor<'_> for Scalar {
            type Value = Number;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an integer")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
                let text = text.trim();
                let value = text.parse().ok().or_else(|| Literal::number(text)?.as_integer());
                let error = || E::custom(format!("`{}` is not an integer", shortened(text)));
                value.map(Number).ok_or_else(error)
            }
        }
        deserializer.deserialize_str(Scalar)
    }
}
