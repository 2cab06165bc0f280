//! `tilerules batch`: `generate` on many files at once.
//!
//! A file's kernel, programs and diagnostics are dropped when it is done. Only its rows remain.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::args::{Batch, ReportFormat};
use super::generate::{Generated, generate};
use super::setup::Setup;
use super::sweep::{self, Item};
use super::{Failure, console, report};
use super::{input, selection};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::{printable, shortened};
use crate::model::kernel::Kernel;
use crate::read::mlir;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    #[default]
    Failed,
    Skipped,
}

/// One unit or, where none could be read, one file.
#[derive(Default, Serialize)]
struct Row {
    input: String,
    unit: Option<String>,
    ii: Option<i64>,
    mapped_ii: Option<i64>,
    tiles: Option<usize>,
    operations: Option<usize>,
    moves: Option<usize>,
    result: Verdict,
    reason: Option<String>,
    output: Option<String>,
    findings: Vec<Value>,
    repairs: Value,
    /// The findings as the terminal shows them.
    #[serde(skip)]
    rendered: console::Rendered,
    /// The command line is at fault.
    #[serde(skip)]
    is_misuse: bool,
}

struct Run<'a> {
    arguments: &'a Batch,
    setup: Setup<'a>,
    /// The bindable names of all units so far.
    names: Mutex<BTreeSet<String>>,
}

pub fn run(arguments: &Batch) -> Result<(), Failure> {
    let (rows, errors) = match sweep(arguments) {
        Ok(swept) => swept,
        Err(failure) if arguments.format == ReportFormat::Json => {
            let concluded = conclude(arguments, &[], failure.diagnostics());
            return if matches!(failure, Failure::Usage(_)) { Err(failure) } else { concluded };
        }
        Err(failure) => return Err(failure),
    };
    conclude(arguments, &rows, &errors)
}

/// The rows, and the errors of the run as a whole.
fn sweep(arguments: &Batch) -> Result<(Vec<Row>, Vec<Diagnostic>), Failure> {
    let mut setup = Setup::new(&arguments.loading)?;
    setup.driver.skips_check = arguments.writing.no_check;
    let run = Run { arguments, setup, names: Mutex::default() };
    let items = sweep::find(&arguments.paths)?;
    items.iter().for_each(|item| run.setup.reserve(&item.input));
    crate::write::files::create_folder(&arguments.out_dir)?;
    let rows = run.all(&items)?;
    let mut errors = Vec::new();
    let names = run.names.into_inner().unwrap_or_default();
    errors.extend(
        selection::refuse_unused_bindings(&arguments.loading.bind, names.into_iter()).err(),
    );
    if let Some(name) =
        arguments.loading.kernel.as_ref().filter(|_| rows.iter().all(|row| row.unit.is_none()))
    {
        errors.push(
            Diagnostic::error(format!("no unit is named `{name}`"))
                .help("leave `--kernel` out to list them"),
        );
    }
    Ok((rows, errors))
}

fn conclude(arguments: &Batch, rows: &[Row], errors: &[Diagnostic]) -> Result<(), Failure> {
    let is_ok = errors.is_empty() && rows.iter().all(|row| row.result != Verdict::Failed);
    // Kernels that share an architecture file would each repeat its warnings.
    let mut told = HashSet::new();
    rows.iter().filter(|row| told.insert(&row.rendered)).for_each(|row| row.rendered.tell());
    console::report(errors);
    match arguments.format {
        ReportFormat::Json => {
            let mut report = json!({ "ok": is_ok, "units": rows });
            if !errors.is_empty() {
                report["findings"] =
                    errors.iter().map(|error| report::finding(None, error)).collect();
            }
            console::print(&format!("{report:#}\n"))?
        }
        ReportFormat::Text if arguments.writing.quiet => console::tell(&skipped(rows)),
        ReportFormat::Text => console::print(&table(rows))?,
    }
    if rows.iter().any(|row| row.is_misuse) {
        return Err(Failure::Usage(Diagnostic::error("the output would replace input")));
    }
    if is_ok { Ok(()) } else { Err(Failure::Reported) }
}

impl Run<'_> {
    fn all(&self, items: &[Item]) -> Result<Vec<Row>, Diagnostic> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.arguments.jobs.unwrap_or(0).into())
            .build();
        let pool = pool.map_err(|error| {
            Diagnostic::error(format!("cannot start the threads: {error}"))
                .help("ask for fewer with `-j`")
        })?;
        // indicatif draws only on a terminal.
        let progress = if self.arguments.writing.quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(items.len() as u64)
        };
        if let Ok(style) = ProgressStyle::with_template("{bar:40} {pos}/{len} files, {eta} left") {
            progress.set_style(style);
        }
        let one = |item| {
            let rows = self.file(item).unwrap_or_else(|failure| {
                let is_misuse = matches!(failure, Failure::Usage(_));
                vec![Row { is_misuse, ..self.row(item, None, failure.diagnostics()) }]
            });
            progress.inc(1);
            rows
        };
        let rows = pool.install(|| items.par_iter().flat_map_iter(one).collect());
        progress.finish_and_clear();
        Ok(rows)
    }

    fn file(&self, item: &Item) -> Result<Vec<Row>, Failure> {
        item.fault.clone().map_or(Ok(()), Err)?;
        let source = input::read(&item.input)?;
        let kernels =
            if item.was_found { mlir::find_units(&source)? } else { mlir::read(&source)? };
        let selected = selection::matching(self.setup.loading, &kernels);
        if selected.is_empty() {
            let reason = if kernels.is_empty() { "no mapped unit" } else { "no unit of that name" };
            return Ok(vec![Row {
                result: Verdict::Skipped,
                reason: Some(reason.into()),
                ..self.row(item, None, &[])
            }]);
        }
        if !self.arguments.loading.bind.is_empty()
            && let Ok(mut names) = self.names.lock()
        {
            names.extend(selection::names_in(&selected));
        }
        let units = self.setup.units(&item.input, &selected, kernels.len() > 1)?;
        let generated =
            generate(&self.setup.driver, &units, &self.arguments.out_dir.join(&item.folder))?;
        let is_written = generated.iter().all(|unit| unit.verdict.errors() == 0);
        let row = |(kernel, unit): (&&Kernel, _)| self.unit_row(item, kernel, unit, is_written);
        Ok(selected.iter().zip(&generated).map(row).collect())
    }

    /// A failed row, with its first error as the reason.
    fn row(&self, item: &Item, unit: Option<&str>, diagnostics: &[Diagnostic]) -> Row {
        let for_json = if self.arguments.format == ReportFormat::Json { diagnostics } else { &[] };
        Row {
            input: item.input.display().to_string(),
            unit: unit.map(String::from),
            reason: diagnostics.iter().find(|it| it.is_error()).map(|error| error.message.clone()),
            findings: for_json.iter().map(|finding| report::finding(unit, finding)).collect(),
            rendered: console::render(diagnostics),
            ..Row::default()
        }
    }

    fn unit_row(&self, item: &Item, kernel: &Kernel, unit: &Generated, is_written: bool) -> Row {
        let row = self.row(item, Some(&kernel.name), &unit.verdict.findings);
        let (program, operations) = (unit.program.as_ref(), kernel.placed().count());
        Row {
            ii: unit.verdict.ii.or(Some(kernel.ii)),
            mapped_ii: Some(kernel.ii),
            repairs: unit.verdict.repairs_as_json(),
            tiles: program.map(|program| program.tile_count()),
            operations: Some(operations),
            moves: program.map(|program| program.instruction_count() - operations),
            result: if is_written { Verdict::Ok } else { Verdict::Failed },
            reason: row
                .reason
                .clone()
                .or((!is_written).then(|| "another unit of the file failed".into())),
            output: is_written.then(|| unit.folder.display().to_string()),
            ..row
        }
    }
}

fn table(rows: &[Row]) -> String {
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
    format!("{}{ok} ok, {failed} failed, {skipped} skipped\n", report::table(header.into(), cells))
}

/// Even a quiet sweep must not hide the mapper's failures.
fn skipped(rows: &[Row]) -> String {
    let skipped = rows.iter().filter(|row| row.result == Verdict::Skipped);
    skipped
        .map(|row| {
            let input = printable(&row.input, &[]);
            format!("skipped {input}: {}\n", row.reason.as_deref().unwrap_or_default())
        })
        .collect()
}
