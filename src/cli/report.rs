//! The shapes in which results are printed: findings as JSON, and rows as tables, TSV or JSON.

use std::io::Write;

use serde_json::{Value, json};
use tabwriter::TabWriter;

use super::args::RowFormat;
use crate::base::diagnostic::{Details, Diagnostic};
use crate::base::wording::{counted, is_control, joined, printable};
use crate::datalog::language::Type;
use crate::datalog::{Answer, Cell, Database};

pub fn finding(unit: Option<&str>, finding: &Diagnostic) -> Value {
    let Details { limit, code, location, label, notes, help, instruction, mismatch } =
        &*finding.details;
    let column = location.as_ref().map(|location| location.source.column(location.span.start()));
    json!({
        "unit": unit,
        "severity": if finding.is_error() { "error" } else { "warning" },
        "limit": limit,
        "code": code,
        "message": finding.message,
        "instruction": instruction.as_ref().map(|it| {
            json!({ "id": it.id, "opcode": &*it.opcode, "tile": it.tile.to_string(), "cycle": it.cycle })
        }),
        "operand": mismatch.as_ref().map(|it| it.operand),
        "expected": mismatch.as_ref().map(|it| &it.expected),
        "actual": mismatch.as_ref().map(|it| &it.actual),
        "file": location.as_ref().map(|it| &it.source.name),
        "line": finding.line(),
        "column": column,
        "notes": label.iter().chain(notes).collect::<Vec<_>>(),
        "help": help,
    })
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

pub fn rows(database: &Database, answer: &Answer, format: RowFormat) -> String {
    let header = answer.columns.iter().map(|(name, _)| name.clone()).collect();
    let cells = answer.rows.iter().map(|row| {
        answer.columns.iter().zip(row).map(|(&(_, ty), &cell)| database.show(ty, cell)).collect()
    });
    match format {
        RowFormat::Table if answer.columns.is_empty() => format!("{}\n", !answer.rows.is_empty()),
        RowFormat::Table => {
            format!("{}({})\n", table(header, cells), counted(answer.rows.len(), "row"))
        }
        RowFormat::Tsv => tsv(header, cells),
        RowFormat::Json => {
            let entry = |((name, ty), &cell): (&(String, Type), &Cell)| {
                let value =
                    if ty.is_number() { json!(cell) } else { json!(database.show(*ty, cell)) };
                (name.clone(), value)
            };
            let object = |row| -> Value { answer.columns.iter().zip(row).map(entry).collect() };
            let lines = joined(answer.rows.iter().map(|row| format!("\n  {}", object(row))), ",");
            format!("[{lines}{}]\n", if lines.is_empty() { "" } else { "\n" })
        }
    }
}

/// A tab or a line break in a value would shift the columns.
fn one_line(text: &str) -> String {
    if !text.contains(|character| character == '\\' || is_control(character)) {
        return text.into();
    }
    let text =
        text.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r");
    printable(&text, &[]).into()
}
