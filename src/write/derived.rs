//! The files that rules derive: lines of text, or words that are packed from fields.

use std::collections::BTreeMap;

use super::files::standard_names;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::datalog::term::Tree;
use crate::engine::{Reason, Row, View, rows};
use crate::model::literal::is_symbol_char;

/// Leaves room for a temporary name within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;

/// The text of each file, by its name.
pub type Files = BTreeMap<String, String>;

type Field = Row<rows::OutputField>;

pub fn files(view: &mut View) -> Result<Files, Diagnostic> {
    let mut lines = view.rows::<rows::OutputLine>()?;
    let formats = view.rows::<rows::OutputWords>()?;
    let mut fields = view.rows::<rows::OutputField>()?;
    lines.sort_by(|one, other| (&one.file, &one.key).cmp(&(&other.file, &other.key)));
    fields.sort_by(|one, other| place(one).cmp(&place(other)));

    let mut names = Names::default();
    let mut files = Files::new();
    for lines in lines.chunk_by(|one, other| one.file == other.file) {
        names.claim(&lines[0].file, &lines[0].reason)?;
        within_limit(lines.iter().map(|line| line.text.len() + 1).sum(), &lines[0].reason)?;
        files.insert(
            lines[0].file.clone(),
            lines.iter().flat_map(|line| [&line.text, "\n"]).collect(),
        );
    }
    for format in &formats {
        names.claim(&format.file, &format.reason)?;
        if !(1..=bounds::WORD_BITS).contains(&format.bits) {
            return Err(format
                .reason
                .refused(&format!("a word has from 1 to {} bits", bounds::WORD_BITS)));
        }
        files.insert(format.file.clone(), String::new());
    }
    for fields in fields.chunk_by(|one, other| one.file == other.file) {
        let format = formats.iter().find(|format| format.file == fields[0].file);
        let format = format
            .ok_or_else(|| fields[0].reason.refused("no `output_words` gives that file a width"))?;
        let words = fields.chunk_by(|one, other| one.key == other.key);
        within_limit(words.clone().count() * (format.bits as usize).div_ceil(4), &format.reason)?;
        files.insert(
            format.file.clone(),
            words.map(|word| packed(word, format.bits)).collect::<Result<_, _>>()?,
        );
    }
    Ok(files)
}

fn place(field: &Field) -> (&str, &Tree, i64) {
    (&field.file, &field.key, field.offset)
}

fn within_limit(bytes: usize, reason: &Reason) -> Result<(), Diagnostic> {
    let too_large = || {
        reason.refused(&format!(
            "the file would pass the limit of {} MiB",
            bounds::ALL_TEXT_BYTES >> 20
        ))
    };
    (bytes <= bounds::ALL_TEXT_BYTES).then_some(()).ok_or_else(too_large)
}

/// One line, from the fields of one word in ascending order.
fn packed(fields: &[Field], bits: i64) -> Result<String, Diagnostic> {
    let mut digits = vec![0; (bits as usize).div_ceil(4)];
    let mut below: Option<&Field> = None;
    for field in fields {
        let rows::OutputField { offset, width, value, .. } = **field;
        if offset < 0 || width < 1 || offset.saturating_add(width) > bits {
            return Err(field
                .reason
                .refused(&format!("that field is not within the word's {bits} bits")));
        }
        // A negative value is written in two's complement.
        if width < 64 && !(-(1 << (width - 1))..1 << width).contains(&i128::from(value)) {
            return Err(field.reason.refused(&format!("{value} does not fit the field")));
        }
        if let Some(other) =
            below.replace(field).filter(|other| other.offset + other.width > offset)
        {
            return Err(field
                .reason
                .contradicts(&other.reason)
                .label(format!("both fields have bit {offset}")));
        }
        for bit in (0..width).filter(|&bit| value >> bit.min(63) & 1 == 1) {
            digits[(offset + bit) as usize / 4] |= 1 << ((offset + bit) % 4);
        }
    }
    Ok(digits.iter().rev().filter_map(|&digit| char::from_digit(digit, 16)).chain(['\n']).collect())
}

/// The rule that has each file. Case is ignored, as some file systems ignore it.
#[derive(Default)]
struct Names(BTreeMap<String, Reason>);

impl Names {
    fn claim(&mut self, name: &str, reason: &Reason) -> Result<(), Diagnostic> {
        if !is_plain_name(name) {
            let why =
                "a file's name is made of `A-Za-z0-9_.$-`, and neither starts nor ends with a dot";
            return Err(reason.refused(why));
        } else if standard_names().any(|own| own.eq_ignore_ascii_case(name)) {
            return Err(reason.refused("that is the name of a standard file"));
        }
        self.0
            .insert(name.to_lowercase(), reason.clone())
            .map_or(Ok(()), |other| Err(reason.contradicts(&other)))
    }
}

/// Whether it can only be that of a file directly within a folder.
pub fn is_plain_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && name.chars().all(is_symbol_char)
        && name.trim_matches('.') == name
}
