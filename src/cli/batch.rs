//! `tilerules batch`: `generate` on many files at once.
//!
//! A file's kernel, programs and diagnostics are dropped when it is done. Only its rows remain.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use serde_json::json;

use super::args::{Batch, BatchFormat};
use super::batch_rows::{self, Row, Verdict};
use super::generate::{Generated, generate};
use super::setup::Setup;
use super::sweep::{self, Item};
use super::{Failure, console, coverage, folders, report, selection, verdict};
use crate::base::diagnostic::Diagnostic;
use crate::engine::Rules;
use crate::inspect::metrics::Metrics;
use crate::pipeline::Unit;
use crate::read::mlir;

struct Run<'a> {
    arguments: &'a Batch,
    setup: Setup<'a>,
    /// The table has no figures, so it pays for none.
    metrics: Option<Metrics>,
    /// The bindable names of all units so far.
    names: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
struct Swept {
    rows: Vec<Row>,
    /// Of the run as a whole.
    errors: Vec<Diagnostic>,
    /// The rules whose firings were counted.
    covered: Option<Rules>,
}

pub fn run(arguments: &Batch) -> Result<(), Failure> {
    match sweep(arguments) {
        Ok(swept) => conclude(arguments, swept),
        Err(failure) if arguments.format == BatchFormat::Json => {
            let errors = failure.diagnostics().to_vec();
            let concluded = conclude(arguments, Swept { errors, ..Swept::default() });
            if matches!(failure, Failure::Usage(_)) { Err(failure) } else { concluded }
        }
        Err(failure) => Err(failure),
    }
}

fn sweep(arguments: &Batch) -> Result<Swept, Failure> {
    let mut setup = Setup::new(&arguments.loading)?;
    setup.driver.skips_check = arguments.writing.no_check;
    if arguments.coverage {
        setup.count_firings();
    }
    let metrics = (arguments.format != BatchFormat::Text).then(Metrics::new).transpose()?;
    let run = Run { arguments, setup, metrics, names: Mutex::default() };
    let items = sweep::find(&arguments.paths)?;
    let files: Vec<_> = items.iter().zip(folders::assign(&items)?).collect();
    items.iter().for_each(|item| run.setup.reserve(&item.input));
    crate::write::files::create_folder(&arguments.out_dir)?;
    let rows = sweep::map(&files, arguments.jobs, !arguments.writing.quiet, |(item, folder)| {
        run.file(item, folder).unwrap_or_else(|failure| {
            let is_misuse = matches!(failure, Failure::Usage(_));
            vec![Row { is_misuse, ..run.row(item, None, failure.diagnostics()) }]
        })
    })?;
    let rows: Vec<_> = rows.into_iter().flatten().collect();
    let names = run.names.into_inner().unwrap_or_default();
    let has_units = rows.iter().any(|row| row.unit.is_some());
    let errors = selection::unused_flags(&arguments.loading, &names, has_units);
    Ok(Swept { rows, errors, covered: arguments.coverage.then_some(run.setup.driver.rules) })
}

fn conclude(arguments: &Batch, Swept { rows, errors, covered }: Swept) -> Result<(), Failure> {
    let is_ok = errors.is_empty() && rows.iter().all(|row| row.result != Verdict::Failed);
    console::tell_once(rows.iter().map(|row| &row.rendered));
    console::report(&errors);
    let covered = covered.as_ref().map(coverage::of_batch);
    let counts = || covered.as_deref().map(coverage::as_text);
    match arguments.format {
        BatchFormat::Json => {
            let mut report = json!({ "ok": is_ok, "units": rows });
            if !errors.is_empty() {
                report["findings"] =
                    errors.iter().map(|error| report::finding(None, error)).collect();
            }
            if let Some(counts) = &covered {
                report["coverage"] = coverage::as_json(counts);
            }
            console::print(&format!("{report:#}\n"))?
        }
        BatchFormat::Csv => {
            console::print(&batch_rows::csv(&rows))?;
            console::tell(&counts().unwrap_or_default());
        }
        BatchFormat::Text if arguments.writing.quiet => {
            console::tell(&batch_rows::skipped(&rows));
            console::print(&counts().unwrap_or_default())?;
        }
        BatchFormat::Text => {
            let parts = [batch_rows::table(&rows)].into_iter().chain(counts());
            console::print(&Vec::from_iter(parts).join("\n"))?
        }
    }
    if rows.iter().any(|row| row.is_misuse) {
        return Err(Failure::Usage(Diagnostic::error("the output would replace input")));
    }
    if is_ok { Ok(()) } else { Err(Failure::Reported) }
}

impl Run<'_> {
    fn file(&self, item: &Item, folder: &Path) -> Result<Vec<Row>, Failure> {
        let kernels = item.read(mlir::read)?;
        let selected = selection::matching(self.setup.loading, &kernels);
        if selected.is_empty() {
            return Ok(vec![Row {
                result: Verdict::Skipped,
                reason: Some(selection::why_none(&kernels).into()),
                ..self.row(item, None, &[])
            }]);
        }
        if !self.arguments.loading.bind.is_empty()
            && let Ok(mut names) = self.names.lock()
        {
            names.extend(selection::names_in(&selected));
        }
        let units = self.setup.units(&item.input, kernels)?;
        let generated = generate(&self.setup, &units, &self.arguments.out_dir.join(folder))?;
        let is_written = generated.iter().all(|unit| unit.verdict.errors() == 0);
        let row = |(unit, made)| Ok(self.unit_row(item, unit, made, is_written)?);
        units.iter().zip(&generated).map(row).collect()
    }

    /// A failed row, with its first error as the reason.
    fn row(&self, item: &Item, unit: Option<&str>, diagnostics: &[Diagnostic]) -> Row {
        let for_json = if self.arguments.format == BatchFormat::Json { diagnostics } else { &[] };
        Row {
            input: item.input.display().to_string(),
            unit: unit.map(String::from),
            reason: diagnostics
                .iter()
                .find(|finding| finding.is_error())
                .map(|error| error.message.clone()),
            findings: for_json.iter().map(|finding| report::finding(unit, finding)).collect(),
            rendered: console::render(diagnostics),
            ..Row::default()
        }
    }

    fn unit_row(
        &self,
        item: &Item,
        unit: Unit,
        made: &Generated,
        is_written: bool,
    ) -> Result<Row, Diagnostic> {
        let (kernel, program) = (unit.kernel, made.outcome.program.as_ref());
        let row = self.row(item, Some(&kernel.name), &made.verdict.findings);
        let operations = kernel.placed().count();
        let measured = self.metrics.as_ref().zip(program);
        let figures =
            measured.map(|(metrics, program)| metrics.measure(unit, program)).transpose()?;
        Ok(Row {
            ii: made.verdict.ii.or(Some(kernel.ii)),
            mapped_ii: Some(kernel.ii),
            rec_mii: kernel.least_ii.by_recurrence,
            res_mii: kernel.least_ii.by_resources,
            repairs: made.verdict.repairs_as_json(),
            repaired: Some(verdict::repaired(&made.verdict.repairs)),
            tiles: program.map(|program| program.tile_count()),
            operations: Some(operations),
            moves: program.map(|program| program.instruction_count().saturating_sub(operations)),
            registers: figures.map(|figures| figures.registers),
            link_use: figures.map(|figures| figures.link_use),
            result: if is_written { Verdict::Ok } else { Verdict::Failed },
            reason: row
                .reason
                .clone()
                .or((!is_written).then(|| "another unit of the file failed".into())),
            output: is_written.then(|| made.folder.display().to_string()),
            ..row
        })
    }
}
