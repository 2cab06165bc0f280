//! What `batch` says of each unit on each target, and how CSV and JSON spell it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{console, table};
use crate::base::wording::joined;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    #[default]
    Failed,
    Skipped,
}

/// One unit on one target or, where no unit could be read, one file.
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
    pub target: Option<String>,
    /// The codes of the limits that refuse it.
    pub limits: Vec<String>,
    pub data: Option<&'static str>,
    pub cycles: Option<i64>,
    pub utilisation: Option<f64>,
    /// The rows of `metric`.
    pub metrics: BTreeMap<String, i64>,
    /// The message of the first error under each of `limits`.
    #[serde(skip)]
    pub refusals: Vec<String>,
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

/// The keys of the JSON that fit a cell. New ones go last, for the scripts that count columns.
const CSV_COLUMNS: [&str; 20] = [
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
    "target",
    "limits",
    "data",
    "cycles",
    "utilisation",
];

pub fn csv(rows: &[Row], metrics: &[String]) -> String {
    let cells = |row: &Row| {
        let mut object = json!(row);
        object["repairs"] = row.repaired.into();
        object["limits"] = joined(&row.limits, " ").into();
        let own = metrics.iter().map(|name| row.metrics.get(name).copied().into());
        CSV_COLUMNS.map(|key| object[key].take()).into_iter().chain(own).collect()
    };
    let header = CSV_COLUMNS.map(String::from).into_iter().chain(metric_headings(metrics));
    table::csv(&Vec::from_iter(header), rows.iter().map(cells))
}

/// A metric that has the name of another column gets a `_` after it.
pub fn metric_headings(metrics: &[String]) -> Vec<String> {
    let mut headings = Vec::new();
    for name in metrics {
        let mut heading = name.clone();
        while CSV_COLUMNS.contains(&&*heading) || headings.contains(&heading) {
            heading.push('_');
        }
        headings.push(heading);
    }
    headings
}
