//! What `batch` prints for a person: a table with its totals, or under `-q` a line for each failure.

use std::collections::BTreeMap;

use super::batch_rows::{Row, Verdict, metric_headings};
use super::table;
use crate::base::wording::{joined, shortened};

/// A heading, and each row's cell under it.
type Column = (String, Vec<Option<String>>);

/// Columns that would say nothing for this run are left out.
pub fn table(rows: &[Row], metrics: &[String], has_several_targets: bool) -> String {
    fn column<T: ToString>(
        heading: &str,
        rows: &[Row],
        cell: impl Fn(&Row) -> Option<T>,
    ) -> Column {
        (heading.into(), rows.iter().map(|row| Some(cell(row)?.to_string())).collect())
    }
    let mut columns = vec![
        column("input", rows, |row| Some(row.input.clone())),
        column("unit", rows, |row| row.unit.clone()),
    ];
    if has_several_targets {
        columns.push(column("target", rows, |row| row.target.clone()));
    }
    columns.push(column("II", rows, |row| row.ii));
    if rows.iter().any(|row| row.target.is_some() || row.repaired > Some(0)) {
        columns.push(column("mapped", rows, |row| row.mapped_ii));
        columns.push(column("repairs", rows, |row| row.repaired));
    } else {
        columns.push(column("tiles", rows, |row| row.tiles));
        columns.push(column("operations", rows, |row| row.operations));
        columns.push(column("moves", rows, |row| row.moves));
    }
    if rows.iter().any(|row| row.data.is_some()) {
        let percentage = |share: f64| format!("{:.1}%", 100.0 * share);
        columns.push(column("cycles", rows, |row| row.cycles));
        columns.push(column("utilisation", rows, |row| row.utilisation.map(percentage)));
        columns.push(column("data", rows, |row| row.data));
    }
    for (name, heading) in metrics.iter().zip(metric_headings(metrics)) {
        columns.push(column(&heading, rows, |row| row.metrics.get(name).copied()));
    }
    columns.push(column("result", rows, |row| Some(result(row))));

    let (header, cells): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let line =
        |row: usize| cells.iter().map(|it| it[row].as_deref().unwrap_or("-").into()).collect();
    let [ok, failed, skipped] = [Verdict::Ok, Verdict::Failed, Verdict::Skipped]
        .map(|verdict| rows.iter().filter(|row| row.result == verdict).count());
    let table = table::table(header, (0..rows.len()).map(line));
    format!(
        "{table}{ok} ok, {failed} failed, {skipped} skipped\n{}",
        refusals(rows, has_several_targets)
    )
}

fn result(row: &Row) -> String {
    let reason = row.reason.as_deref().unwrap_or_default();
    match row.result {
        Verdict::Ok => "ok".into(),
        Verdict::Failed if row.limits.is_empty() => format!("failed: {}", shortened(reason)),
        Verdict::Failed => format!("failed: {}", joined(&row.limits, ", ")),
        Verdict::Skipped => format!("skipped: {reason}"),
    }
}

/// How many units each limit refuses, the costliest limit first. A unit may count under several.
fn refusals(rows: &[Row], has_several_targets: bool) -> String {
    let mut by_limit: BTreeMap<_, Vec<&String>> = BTreeMap::new();
    for row in rows {
        let target = row.target.as_ref().filter(|_| has_several_targets);
        for (limit, message) in row.limits.iter().zip(&row.refusals) {
            by_limit.entry((target, limit)).or_default().push(message);
        }
    }
    if by_limit.is_empty() {
        return String::new();
    }
    let mut by_limit = Vec::from_iter(by_limit);
    by_limit.sort_by_key(|((target, _), messages)| (*target, std::cmp::Reverse(messages.len())));
    let lines = by_limit.into_iter().map(|((target, limit), messages)| {
        let limit = limit.clone() + &target.map(|name| format!(" on {name}")).unwrap_or_default();
        vec![limit, messages.len().to_string(), messages[0].clone()]
    });
    let header = ["refused by", "units", "for example"].map(String::from).into();
    format!("\n{}", table::table(header, lines))
}

/// The skipped files are there too: even a quiet sweep must not hide the mapper's failures.
pub fn failures(rows: &[Row]) -> String {
    let line = |row: &Row| {
        let Row { input, limits, .. } = row;
        let word = if row.result == Verdict::Skipped { "skipped" } else { "failed" };
        let unit = row.unit.as_ref().map(|name| format!("{name} of ")).unwrap_or_default();
        let target = row.target.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        let limits =
            if limits.is_empty() { String::new() } else { format!(" [{}]", joined(limits, ", ")) };
        let reason = row.reason.as_deref().unwrap_or_default();
        table::one_line(&format!("{word} {unit}{input}{target}{limits}: {reason}")) + "\n"
    };
    rows.iter().filter(|row| row.result != Verdict::Ok).map(line).collect()
}
