//! Rows under named columns: how they are cut and ordered, and printed as a table, TSV, CSV or JSON.

use std::cmp::Ordering;
use std::io::Write;

use rustc_hash::FxHashSet;
use serde_json::Value;
use tabwriter::TabWriter;

use super::args::{RowFormat, Shape};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::{closest, counted, is_control, joined, printable, shortened};
use crate::{Rows, Value as Field};

pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Field>>,
}

impl From<Rows> for Table {
    fn from(Rows { columns, rows, .. }: Rows) -> Self {
        Self { columns, rows }
    }
}

impl Table {
    /// Sorts, then selects, then cuts, so a column that is left out can still give the order.
    pub fn shaped(mut self, Shape { select, sort, limit, .. }: &Shape) -> Result<Self, Diagnostic> {
        let selected = select.iter().map(|name| self.column("--select", name));
        let selected: Vec<_> = selected.collect::<Result<_, _>>()?;
        let key = |key: &String| {
            let name = key.strip_prefix('-').unwrap_or(key);
            Ok((self.column("--sort", name)?, key.starts_with('-')))
        };
        let mut keys: Vec<_> = sort.iter().map(key).collect::<Result<_, Diagnostic>>()?;
        keys.extend(selected.iter().map(|&column| (column, false)));
        self.rows.sort_by(|first, second| {
            let mut orders = keys.iter().map(|&(column, is_descending)| {
                let order = first[column].cmp(&second[column]);
                if is_descending { order.reverse() } else { order }
            });
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        if !selected.is_empty() {
            self.columns = picked(&self.columns, &selected);
            let mut seen = FxHashSet::default();
            let rows = self.rows.into_iter().map(|row| picked(&row, &selected));
            self.rows = rows.filter(|row| seen.insert(row.clone())).collect();
        }
        self.rows.truncate(limit.unwrap_or(usize::MAX));
        Ok(self)
    }

    fn column(&self, flag: &str, name: &str) -> Result<usize, Diagnostic> {
        self.columns.iter().position(|column| column == name).ok_or_else(|| {
            let guess = closest(name, self.columns.iter().map(String::as_str));
            let guess = guess.map(|name| format!("did you mean `{name}`? ")).unwrap_or_default();
            let help = match joined(&self.columns, ", ") {
                none if none.is_empty() => "the query has no variable".into(),
                columns => format!("{guess}the columns are: {columns}"),
            };
            let name = shortened(name);
            Diagnostic::error(format!("`{flag}` names `{name}`, which is no column")).help(help)
        })
    }

    pub fn render(self, format: RowFormat) -> String {
        let Self { columns, rows } = self;
        let texts = |rows: Vec<Vec<Field>>| {
            rows.into_iter().map(|row| row.iter().map(Field::to_string).collect())
        };
        let values = |row: Vec<Field>| row.into_iter().map(as_json);
        match format {
            RowFormat::Table | RowFormat::Csv if columns.is_empty() => {
                format!("{}\n", !rows.is_empty())
            }
            RowFormat::Table => {
                let count = counted(rows.len(), "row");
                format!("{}({count})\n", table(columns, texts(rows)))
            }
            RowFormat::Tsv => tsv(columns, texts(rows)),
            RowFormat::Csv => csv(&columns, rows.into_iter().map(|row| values(row).collect())),
            RowFormat::Json => {
                let object = |row| Value::from_iter(columns.iter().cloned().zip(values(row)));
                let lines = joined(rows.into_iter().map(|row| format!("\n  {}", object(row))), ",");
                format!("[{lines}{}]\n", if lines.is_empty() { "" } else { "\n" })
            }
        }
    }
}

fn as_json(field: Field) -> Value {
    field.as_number().map_or_else(|| field.to_string().into(), Value::from)
}

fn picked<T: Clone>(row: &[T], columns: &[usize]) -> Vec<T> {
    columns.iter().map(|&column| row[column].clone()).collect()
}

/// Aligned columns under a header.
pub fn table(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut aligned = Vec::new();
    let mut writer = TabWriter::new(&mut aligned).minwidth(0).padding(2);
    let written = writer.write_all(tsv(header, rows).as_bytes()).and_then(|()| writer.flush());
    written.expect("writing to memory does not fail");
    String::from_utf8_lossy(&aligned).into_owned()
}

fn tsv(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| joined(cells.iter().map(|cell| one_line(cell)), "\t") + "\n";
    std::iter::once(header).chain(rows).map(line).collect()
}

/// `null` is an empty field.
pub fn csv(header: &[String], rows: impl Iterator<Item = Vec<Value>>) -> String {
    let field = |value: Value| match value {
        Value::Null => String::new(),
        Value::String(text) if is_formula(&text) => format!("'{text}"),
        Value::String(text) => text,
        number => number.to_string(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut records = rows.map(|row| row.into_iter().map(field));
    let written = writer.write_record(header.iter().map(|name| field(name.as_str().into())));
    let written = written.and_then(|()| records.try_for_each(|row| writer.write_record(row)));
    written.expect("each row has the header's length");
    String::from_utf8_lossy(&writer.into_inner().expect("memory needs no flush")).into_owned()
}

/// Whether a spreadsheet would run the text, and not show it.
fn is_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A tab or a line break in a value would shift the columns.
pub fn one_line(text: &str) -> String {
    if !text.contains(|character| character == '\\' || is_control(character)) {
        return text.into();
    }
    let text =
        text.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r");
    printable(&text, &[]).into()
}
