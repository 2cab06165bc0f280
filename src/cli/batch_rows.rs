//! What `batch` says of each unit, as a table or as CSV.

use serde::Serialize;
use serde_json::{Value, json};

use super::{console, table};
use crate::base::wording::{printable, shortened};

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    #[default]
    Failed,
    Skipped,
}

/// One unit or, where none could be read, one file.
#[derive(Default, Serialize)]
pub struct Row {
    pub input: String,
    pub unit: Option<String>,
    pub ii: Option<i64>,
    pub mapped_ii: Option<i64>,
    pub tiles: Option<usize>,
    pub operations: Option<usize>,
    pub moves: Option<usize>,
    pub result: Verdict,
    pub reason: Option<String>,
    pub output: Option<String>,
    pub findings: Vec<Value>,
    pub repairs: Value,
    pub rec_mii: Option<i64>,
    pub res_mii: Option<i64>,
    pub registers: Option<i64>,
    pub link_use: Option<f64>,
    /// How many instructions have a repair.
    #[serde(skip)]
    pub repaired: Option<usize>,
    /// The findings as the terminal shows them.
    #[serde(skip)]
    pub rendered: console::Rendered,
    /// The command line is at fault.
    #[serde(skip)]
    pub is_misuse: bool,
}

/// The keys of the JSON that fit a cell. `repairs` is a count here.
const CSV_COLUMNS: [&str; 15] = [
    "input",
    "unit",
    "ii",
    "mapped_ii",
    "rec_mii",
    "res_mii",
    "tiles",
    "operations",
    "moves",
    "registers",
    "link_use",
    "repairs",
    "result",
    "reason",
    "output",
];

pub fn csv(rows: &[Row]) -> String {
    let cells = |row: &Row| {
        let mut object = json!(row);
        object["repairs"] = row.repaired.into();
        CSV_COLUMNS.map(|key| object[key].take()).into()
    };
    table::csv(&CSV_COLUMNS, rows.iter().map(cells))
}

pub fn table(rows: &[Row]) -> String {
    fn or_dash(value: Option<impl ToString>) -> String {
        value.map_or("-".into(), |value| value.to_string())
    }
    let cells = rows.iter().map(|row| {
        let reason = row.reason.as_deref().unwrap_or_default();
        let result = match row.result {
            Verdict::Ok => "ok".into(),
            Verdict::Failed => format!("failed: {}", shortened(reason)),
            Verdict::Skipped => format!("skipped: {reason}"),
        };
        let sizes = [row.tiles, row.operations, row.moves].map(or_dash);
        [&[row.input.clone(), or_dash(row.unit.as_ref()), or_dash(row.ii)][..], &sizes, &[result]]
            .concat()
    });
    let header =
        ["input", "unit", "II", "tiles", "operations", "moves", "result"].map(String::from);
    let [ok, failed, skipped] = [Verdict::Ok, Verdict::Failed, Verdict::Skipped]
        .map(|verdict| rows.iter().filter(|row| row.result == verdict).count());
    format!("{}{ok} ok, {failed} failed, {skipped} skipped\n", table::table(header.into(), cells))
}

/// Even a quiet sweep must not hide the mapper's failures.
pub fn skipped(rows: &[Row]) -> String {
    let skipped = rows.iter().filter(|row| row.result == Verdict::Skipped);
    skipped
        .map(|row| {
            let input = printable(&row.input, &[]);
            format!("skipped {input}: {}\n", row.reason.as_deref().unwrap_or_default())
        })
        .collect()
}
