//! Reads YAML, with serde or event by event, and turns its errors into diagnostics.

mod cursor;
mod events;
mod extent;
mod node;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IgnoredAny};

use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::literal::Literal;

pub use events::{Event, Events, Scalar, Style};
pub use node::Node;

/// `what` names the kind of file. An empty file reads as the default.
pub fn read<T: DeserializeOwned + Default>(
    source: &Arc<Source>,
    what: &str,
) -> Result<T, Diagnostic> {
    extent::refuse_excess(source)?;
    let parsed: Result<Option<T>, _> = serde_yaml::from_str(&with_merged_keys(&source.text));
    parsed.map(Option::unwrap_or_default).map_err(|error| reported(source, what, &error))
}

/// The text with each `<<: *alias` written out, which serde would skip as an unknown key.
fn with_merged_keys(text: &str) -> Cow<'_, str> {
    let merged = || {
        let mut value: serde_yaml::Value = serde_yaml::from_str(text)?;
        value.apply_merge()?;
        serde_yaml::to_string(&value)
    };
    if text.contains("<<:") { merged().map_or(text.into(), Cow::Owned) } else { text.into() }
}

/// For a text that libyaml rejects. Its bindings do not say why, and serde_yaml does.
fn syntax_error(source: &Arc<Source>, what: &str) -> Diagnostic {
    let mut documents = serde_yaml::Deserializer::from_str(&source.text);
    match documents.find_map(|document| IgnoredAny::deserialize(document).err()) {
        Some(error) => reported(source, what, &error),
        None => unreadable(source, what, Span::at(0), "it is not YAML"),
    }
}

fn reported(source: &Arc<Source>, what: &str, error: &serde_yaml::Error) -> Diagnostic {
    let offset = error.location().map_or(0, |location| location.index());
    let cause: String = error.to_string().chars().take(300).collect();
    unreadable(source, what, Span::at(source.text.floor_char_boundary(offset)), &cause)
}

pub fn unreadable(source: &Arc<Source>, what: &str, span: Span, cause: &str) -> Diagnostic {
    let help = likely_remedy(source.slice(source.line_around(span.start()))).map_or_else(
        || format!("correct the YAML, and make sure that this file is {what}"),
        String::from,
    );
    Diagnostic::error(format!("cannot read {} as {what}: {cause}", source.name))
        .at(source, span)
        .noting_odd_character()
        .help(help)
}

/// Advice for common mistakes that can be seen in one line.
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
