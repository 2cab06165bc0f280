//! Reads an array that is given as `{file: NAME}`, with the options beside that key.

use std::path::Path;
use std::sync::Arc;

use super::arrays::too_many_words;
use super::delimited::{self, Dialect};
use super::npy;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::bindings::Number;
use crate::read::yaml::Scalar;

/// Opens the data files that a file names.
pub trait DataFiles {
    fn text(&self, name: &str) -> Result<Arc<Source>, Diagnostic>;
    fn bytes(&self, name: &str) -> Result<Vec<u8>, Diagnostic>;
}

/// An array's numbers, row by row.
#[derive(Default)]
pub struct Data {
    pub numbers: Vec<(Number, Span)>,
    pub shape: Vec<usize>,
    pub ambiguity_as_floats: Option<Diagnostic>,
}

/// Where a data file is named. That is the span of each of its numbers too.
pub struct Place<'a> {
    pub source: &'a Arc<Source>,
    pub span: Span,
    /// How many more words the arrays may have.
    pub room: usize,
}

impl Place<'_> {
    pub fn error(&self, message: String) -> Diagnostic {
        Diagnostic::error(message).at(self.source, self.span)
    }

    pub fn require_room(&self, words: usize) -> Result<(), Diagnostic> {
        if words > self.room { Err(too_many_words(self.source, self.span)) } else { Ok(()) }
    }
}

/// The extension tells the format.
pub fn read(
    files: &dyn DataFiles,
    name: &str,
    options: &[(Scalar, Scalar)],
    place: &Place,
) -> Result<Data, Diagnostic> {
    let located = |error: Diagnostic| error.at(place.source, place.span);
    let extension = Path::new(name).extension().unwrap_or_default().to_ascii_lowercase();
    match (extension.to_str(), options.first()) {
        (Some("npy"), None) => npy::read(name, &files.bytes(name).map_err(located)?, place),
        (Some("npy"), Some((key, _))) => {
            let message = format!("a `.npy` file takes no `{}`", shortened(&key.text));
            Err(Diagnostic::error(message).at(place.source, key.span).help("remove it"))
        }
        (Some(format @ ("npz" | "mat" | "xls" | "xlsx" | "ods")), _) => Err(place
            .error(format!("a `.{format}` file cannot be read"))
            .help("save the array as `.npy` or as CSV")),
        _ => {
            let dialect = dialect(place.source, options)?;
            delimited::read(&files.text(name).map_err(located)?, &dialect, place)
        }
    }
}

fn dialect(source: &Arc<Source>, options: &[(Scalar, Scalar)]) -> Result<Dialect, Diagnostic> {
    let mut dialect = Dialect::default();
    for (key, value) in options {
        match (&*key.text, &*value.text.to_ascii_lowercase()) {
            ("column", _) => dialect.column = Some(value.text.clone()),
            ("header", "true" | "yes") => dialect.has_header = Some(true),
            ("header", "false" | "no") => dialect.has_header = Some(false),
            ("decimal", ".") => dialect.decimal = Some('.'),
            ("decimal", ",") => dialect.decimal = Some(','),
            _ => {
                let [name, value] = [key, value].map(|it| shortened(&it.text));
                return Err(Diagnostic::error(format!("`{name}: {value}` is no option of a file"))
                    .at(source, key.span)
                    .help("there are `column: NAME`, `header: true` or `false`, and `decimal: \",\"` or `\".\"`"));
            }
        }
    }
    Ok(dialect)
}
