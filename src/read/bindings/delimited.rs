//! Reads a table of numbers from CSV or plain text, as spreadsheets, NumPy and pandas write it.
//!
//! Invariant: where a file can be read in two ways, the error names the option that settles it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use csv::StringRecord;

use super::file::{Data, Place};
use super::numeral::{self, Fault};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::wording::{counted, joined, shortened};
use crate::model::bindings::Number;

/// What the bindings state of a file. The rest follows from its text.
#[derive(Default)]
pub struct Dialect {
    /// A name in the header, or a number from 0.
    pub column: Option<String>,
    pub has_header: Option<bool>,
    pub decimal: Option<char>,
}

/// The cells of one line, without the empty ones at its end.
struct Row {
    cells: StringRecord,
    /// With those.
    written: usize,
    offset: usize,
}

struct Table<'a> {
    source: &'a Arc<Source>,
    dialect: &'a Dialect,
    delimiter: u8,
}

pub fn read(source: &Arc<Source>, dialect: &Dialect, place: &Place) -> Result<Data, Diagnostic> {
    let text = without_comments(&source.text);
    let table = Table { source, dialect, delimiter: delimiter(&text, dialect) };
    let mut rows = table.rows(&text);
    let (header, Some(first)) = table.header_and_first(&mut rows)? else {
        let error = place.error(format!("{} has no numbers", source.name));
        return Err(error.help("write one row a line, with commas or spaces between the numbers"));
    };
    let (width, columns) = (first.cells.len(), table.columns(header.as_ref(), &first)?);
    let named = header.as_ref().map_or(0, |header| header.cells.len().min(first.written));
    if named > width && dialect.column.is_none() && table.delimiter != b' ' {
        return Err(table.empty_cell(&first, width));
    }
    // Lines are far quicker to count than to read. The last may be short.
    let lines = text[first.offset..].split(['\n', '\r']).filter(|line| has_digit(line)).count();
    place.require_room(lines.saturating_sub(1).max(1).saturating_mul(columns.len()))?;

    let mut rows = rows.peekable();
    if header.is_none() {
        table.refuse_lone_zero(&first, rows.peek())?;
    }
    let mut ambiguity_as_floats = header.is_none().then(|| table.decimal_comma(&first));

    let (mut numbers, mut rows) = (Vec::new(), std::iter::once(first).chain(rows).peekable());
    while let Some(row) = rows.next() {
        ambiguity_as_floats.take_if(|_| !table.may_have_decimal_comma(&row));
        let is_wrapped = table.delimiter == b' ' && header.is_none() && rows.peek().is_none();
        let is_full = row.cells.len() == width;
        let fits = match dialect.column {
            Some(_) => row.cells.len() <= header.as_ref().map_or(width, |it| it.cells.len()),
            None => is_full || is_wrapped && row.cells.len() < width,
        };
        if !fits {
            let message = format!(
                "this row has {}, and the first has {width}",
                counted(row.cells.len(), "cell")
            );
            let help = "give every row the same length; for a decimal comma, add `decimal: \",\"`";
            return Err(table.error(&row, message).help(help));
        }
        let end = if dialect.column.is_some() { columns.end } else { row.cells.len() };
        for column in columns.start..end {
            numbers.push((table.number(&row, column)?, place.span));
        }
        place.require_room(numbers.len())?;
    }
    let sides = [numbers.len() / columns.len(), columns.len()];
    let is_matrix = sides.iter().all(|&side| side > 1) && numbers.len() % columns.len() == 0;
    let shape = if is_matrix { sides.into() } else { vec![numbers.len()] };
    Ok(Data { shape, numbers, ambiguity_as_floats })
}

impl Table<'_> {
    /// Those that have a cell. pandas writes a missing value in a single column as `""`.
    fn rows(&self, text: &str) -> impl Iterator<Item = Row> {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter);
        // Text is valid UTF-8 and rows may differ in length, so no record fails.
        let records = builder.from_reader(text.as_bytes()).into_records().flatten();
        records.filter_map(|record| {
            let start = record.position().map_or(0, |at| at.byte() as usize);
            let offset = text.len() - text.get(start..)?.trim_start_matches(['\r', '\n']).len();
            let cells = record.iter().map(|cell| cell.trim().trim_matches('"'));
            let mut cells: StringRecord =
                cells.filter(|cell| self.delimiter != b' ' || !cell.is_empty()).collect();
            let is_missing = record.len() == 1 && text[offset..].starts_with("\"\"");
            let empty = cells.iter().rev().take_while(|cell| cell.is_empty()).count();
            cells.truncate(if is_missing { 1 } else { cells.len() - empty });
            (!cells.is_empty()).then_some(Row { cells, written: record.len(), offset })
        })
    }

    /// Passes over the titles. The last of them is the header if it is as wide as the numbers.
    fn header_and_first(
        &self,
        rows: &mut impl Iterator<Item = Row>,
    ) -> Result<(Option<Row>, Option<Row>), Diagnostic> {
        let Dialect { has_header, decimal, .. } = *self.dialect;
        let (mut titles, mut gap) = ([None, None], None);
        let first = loop {
            let Some(row) = rows.next() else { return Ok((None, None)) };
            if row.cells.iter().all(str::is_empty) {
                gap = Some(row);
            } else if has_header == Some(false) || row.cells.iter().any(numeral::is_meant) {
                break row;
            } else {
                (titles, gap) = ([titles[1].take(), Some(row)], None);
            }
        };
        let (width, [above, title]) = (first.cells.len(), titles);
        if let Some(gap) = gap.filter(|_| width == 1) {
            return Err(self.empty_cell(&gap, 0));
        }
        // In a single column, nothing beside a spoilt first value shows that it is one.
        let line = |row: &Row| self.source.line_number(row.offset);
        let may_be_data = |title: &Row| {
            title.cells.iter().flat_map(str::split_whitespace).any(numeral::is_meant)
                || above.as_ref().is_some_and(|above| line(above) + 1 == line(title))
        };
        let counts_from = |start| {
            let mut names = first.cells.iter().skip(start).enumerate();
            names.all(|(number, name)| name == number.to_string())
        };
        match (title, has_header) {
            (Some(title), None) if width == 1 && may_be_data(&title) => Err(self
                .error(&title, "this row may be a header, or a value that is no number".into())
                .help("correct it, or add `header: true` beside `file`")),
            (Some(title), _) if title.cells.len() >= width => Ok((Some(title), Some(first))),
            (Some(title), _) if (self.delimiter, width, decimal) == (b',', 2, None) => {
                let note =
                    format!("the line above names one column, `{}`", shortened(&title.cells[0]));
                Err(self.decimal_comma(&first).note(note))
            }
            (_, Some(true)) => Ok((Some(first), rows.next())),
            // pandas numbers the columns that have no names, and leaves the index without one.
            (_, None) if width > 1 && first.cells[0].is_empty() && counts_from(1) => {
                Ok((Some(first), rows.next()))
            }
            (_, None) if width > 1 && self.delimiter != b' ' && counts_from(0) => {
                Err(self.numbered_header(&first))
            }
            _ => Ok((None, Some(first))),
        }
    }

    /// pandas writes `0` above a column without a name, and would write a zero among floats as `0.0`.
    fn refuse_lone_zero(&self, first: &Row, second: Option<&Row>) -> Result<(), Diagnostic> {
        let is_above_float = second.is_some_and(|row| row.cells.as_slice().contains('.'));
        if self.dialect.has_header.is_none() && first.cells == ["0"][..] && is_above_float {
            return Err(self.numbered_header(first));
        }
        Ok(())
    }

    /// Whether it is two integers, such as `-1,25`, and nothing says that it is no fraction.
    fn may_have_decimal_comma(&self, row: &Row) -> bool {
        let line = self.source.slice(self.source.line_around(row.offset)).trim();
        let is_digits =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let parts = line.trim_start_matches('-').split_once(',');
        self.dialect.decimal.is_none()
            && self.dialect.column.is_none()
            && parts.is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction))
    }

    fn decimal_comma(&self, row: &Row) -> Diagnostic {
        self.error(row, "this may be two numbers, or one with a decimal comma".into())
            .help("add `decimal: \".\"` or `decimal: \",\"` beside `file`")
    }

    fn numbered_header(&self, row: &Row) -> Diagnostic {
        self.error(row, "this row may be data, or the header that pandas writes".into())
            .help("add `header: false` or `header: true` beside `file`")
    }

    /// The one that is asked for, or else all but the unnamed ones at the left, such as an index.
    fn columns(&self, header: Option<&Row>, first: &Row) -> Result<Range<usize>, Diagnostic> {
        let names = Vec::from_iter(header.into_iter().flat_map(|header| &header.cells));
        let width = first.cells.len();
        let Some(wanted) = &self.dialect.column else {
            let unnamed = names.iter().take_while(|name| name.is_empty()).count();
            return Ok(unnamed.min(width - 1)..width);
        };
        let named = names.iter().position(|name| name == wanted);
        let named = named.or_else(|| names.iter().position(|it| it.eq_ignore_ascii_case(wanted)));
        let column = named.or_else(|| wanted.parse().ok().filter(|&number| number < width));
        column.map(|column| column..column + 1).ok_or_else(|| {
            let help = match header {
                Some(_) => format!("the columns are: {}", shortened(&joined(&names, ", "))),
                None => format!("without a header, give a number from 0 to {}", width - 1),
            };
            let message = format!("there is no column `{}`", shortened(wanted));
            self.error(header.unwrap_or(first), message).help(help)
        })
    }

    fn number(&self, row: &Row, column: usize) -> Result<Number, Diagnostic> {
        let cell = row.cells.get(column).filter(|cell| !cell.is_empty());
        let cell = cell.ok_or_else(|| self.empty_cell(row, column))?;
        // Semicolons are the sign of a country in which a point may part the thousands.
        numeral::read(cell, self.dialect.decimal, self.delimiter == b';').map_err(|fault| {
            let text = shortened(cell);
            let (message, help) = match fault {
                Fault::Ambiguous => (
                    format!("`{text}` may have decimals or thousands"),
                    "add `decimal: \".\"` or `decimal: \",\"` beside `file`",
                ),
                Fault::NoNumber => (
                    format!("`{text}` is not a number"),
                    "correct it, start the line with `#`, or pick one column with `column: NAME`",
                ),
            };
            self.error(row, message).noting_odd_character().help(help)
        })
    }

    fn empty_cell(&self, row: &Row, column: usize) -> Diagnostic {
        self.error(row, format!("cell {} of this row is empty", column + 1)).help("fill it in")
    }

    fn error(&self, row: &Row, message: String) -> Diagnostic {
        Diagnostic::error(message).at(self.source, self.source.line_around(row.offset))
    }
}

fn has_digit(line: &str) -> bool {
    line.bytes().any(|byte| byte.is_ascii_digit())
}

/// That of the last line of numbers, since a title may have any punctuation.
fn delimiter(text: &str, dialect: &Dialect) -> u8 {
    let line = text.rsplit(['\n', '\r']).find(|line| has_digit(line)).unwrap_or_default();
    let has = |mark| line.trim().split('"').step_by(2).any(|unquoted| unquoted.contains(mark));
    let has_commas = has(",") && (dialect.decimal != Some(',') || line.contains('"'));
    match () {
        () if has(";") => b';',
        () if has("\t") && !has(",\t") => b'\t',
        () if has("|") => b'|',
        () if has_commas => b',',
        () if has(" ") => b' ',
        () if dialect.decimal == Some(',') => b';',
        () => b',',
    }
}

/// Blanks out each `#` and the rest of its line, but not a spreadsheet's `#N/A` or `#DIV/0!`.
fn without_comments(text: &str) -> Cow<'_, str> {
    if !text.contains('#') {
        return text.into();
    }
    let blanked = text.split_inclusive(['\n', '\r']).map(|line| {
        let code = line.trim_end_matches(['\n', '\r']);
        let Some((before, comment)) = code.split_once('#') else { return Cow::from(line) };
        let word = comment.split([',', ';', '\t', ' ', '"']).next().unwrap_or_default();
        let is_cell = word == "N/A" || word.ends_with(['!', '?']);
        if is_cell || before.ends_with(|last: char| !last.is_whitespace()) {
            return line.into();
        }
        format!("{before}{}{}", " ".repeat(comment.len() + 1), &line[code.len()..]).into()
    });
    String::from_iter(blanked).into()
}
