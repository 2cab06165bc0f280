//! Findings as JSON.

use serde_json::{Value, json};

use crate::base::diagnostic::{Details, Diagnostic, InstRef, Severity};

pub fn instruction(InstRef { id, opcode, tile, cycle }: &InstRef) -> Value {
    json!({ "id": id, "opcode": &**opcode, "tile": tile.to_string(), "cycle": cycle })
}

pub fn finding(unit: Option<&str>, finding: &Diagnostic) -> Value {
    let Details { limit, code, location, label, notes, help, instruction, mismatch, .. } =
        &*finding.details;
    let column = location.as_ref().map(|location| location.source.column(location.span.start()));
    json!({
        "unit": unit,
        "severity": match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        },
        "limit": limit,
        "code": code,
        "message": finding.message,
        "instruction": instruction.as_ref().map(self::instruction),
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
