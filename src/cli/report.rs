//! The shapes in which results are printed: findings as JSON, and rows as tables, TSV or JSON.

use comfy_table::{Table, presets};
use serde_json::{Value, json};

use super::args::RowFormat;
use crate::datalog::{Answer, Database};
use crate::diagnostic::{Details, Diagnostic};
use crate::wording::{counted, joined};

pub fn finding(unit: Option<&str>, finding: &Diagnostic) -> Value {
    let Details { limit, location, label, notes, help, instruction, mismatch } = &*finding.details;
    let column = location.as_ref().map(|it| {
        let line_start = it.source.line_around(it.span.start()).start();
        it.source.text[line_start..it.span.start()].chars().count() + 1
    });
    json!({
        "unit": unit,
        "severity": if finding.is_error() { "error" } else { "warning" },
        "limit": limit,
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
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt() + "\n"
}

pub fn rows(database: &Database, answer: &Answer, format: RowFormat) -> String {
    let names = || answer.columns.iter().map(|(name, _)| name.clone());
    let cells = |row: &'_ Vec<i64>| -> Vec<String> {
        answer
            .columns
            .iter()
            .zip(row)
            .map(|(&(_, ty), &cell)| one_line(&database.show(ty, cell)))
            .collect()
    };
    match format {
        RowFormat::Table if answer.columns.is_empty() => format!("{}\n", !answer.rows.is_empty()),
        RowFormat::Table => {
            let count = counted(answer.rows.len(), "row");
            format!("{}({count})\n", table(names().collect(), answer.rows.iter().map(cells)))
        }
        RowFormat::Tsv => {
            let lines = answer.rows.iter().map(|row| cells(row).join("\t") + "\n");
            format!("{}\n{}", joined(names(), "\t"), lines.collect::<String>())
        }
        RowFormat::Json => {
            let object = |row: &Vec<i64>| -> Value {
                let value = |ty, cell| {
                    if crate::datalog::language::Type::is_number(ty) {
                        json!(cell)
                    } else {
                        json!(database.show(ty, cell))
                    }
                };
                answer
                    .columns
                    .iter()
                    .zip(row)
                    .map(|((name, ty), &cell)| (name.clone(), value(*ty, cell)))
                    .collect()
            };
            let lines = joined(answer.rows.iter().map(|row| format!("\n  {}", object(row))), ",");
            format!("[{lines}{}]\n", if lines.is_empty() { "" } else { "\n" })
        }
    }
}

/// A tab or a line break in a value would shift the columns.
fn one_line(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r")
}
