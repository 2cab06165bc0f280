//! `tilerules batch`: `generate` on many files at once, for each of several targets.
//!
//! A file's kernel, programs and diagnostics are dropped when it is done. Only its rows remain.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::args::{Batch, BatchFormat};
use super::batch_rows::{self, Row, Verdict};
use super::generate::{self, Generated};
use super::sweep::{self, Item, Sources};
use super::{Failure, batch_text, console, coverage, folders, report, setup, verdict};
use crate::api::{inputs_read, reading, selection};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::engine::Rules;
use crate::inspect::metrics::{self, Metrics};
use crate::read::mlir;
use crate::{Compiler, Unit};

/// The work for one target, or for none.
struct Run<'a> {
    arguments: &'a Batch,
    compiler: Compiler,
    target: Option<String>,
    /// The table has none of these figures, so it pays for none.
    metrics: Option<&'a Metrics>,
}

/// What one file adds to the batch.
#[derive(Default)]
struct Part {
    rows: Vec<Row>,
    /// The names that its units leave to the host.
    names: Vec<String>,
    sources: Sources,
}

#[derive(Default)]
struct Swept {
    rows: Vec<Row>,
    /// Of the run as a whole.
    errors: Vec<Diagnostic>,
    /// Those of each target.
    rules: Vec<Rules>,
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
    let Batch { loading, writing, expect, .. } = arguments;
    let mut targets = folders::of_targets(&loading.targets).map_err(Failure::Usage)?.into_iter();
    let metrics = (arguments.format != BatchFormat::Text).then(Metrics::new).transpose()?;
    let mut runs = Vec::new();
    for mut compiler in setup::for_each_target(loading)? {
        compiler.driver.skips_check = writing.no_check;
        if arguments.coverage {
            coverage::start(&mut compiler);
        }
        runs.push(Run { arguments, compiler, target: targets.next(), metrics: metrics.as_ref() });
    }
    let items = sweep::find(&arguments.paths, sweep::KERNELS)?;
    let files: Vec<_> = items.iter().zip(folders::assign(&items)?).collect();
    items.iter().for_each(|item| runs[0].compiler.reserve(&item.input));
    expect.iter().try_for_each(|name| reserve_expected(name, &items))?;
    crate::write::files::create_folder(&arguments.out_dir)?;
    let parts = sweep::map(&files, arguments.jobs, !writing.quiet, |(item, folder)| {
        of_file(&runs, item, folder)
    })?;

    let names = BTreeSet::from_iter(parts.iter().flat_map(|part| part.names.clone()));
    let sources = Sources::all(loading, parts.iter().map(|part| &part.sources));
    let mut rows = Vec::new();
    for (item, part) in items.iter().zip(parts) {
        let is_listed = |row: &Row| row.result != Verdict::Skipped || !sources.has(item);
        rows.extend(part.rows.into_iter().filter(is_listed));
    }
    let has_units = rows.iter().any(|row| row.unit.is_some());
    let errors = selection::unused_flags(&runs[0].compiler.options, &names, has_units);
    Ok(Swept {
        rows,
        errors,
        rules: runs.into_iter().map(|run| run.compiler.driver.rules).collect(),
    })
}

/// Keeps the output off the files of `--expect`. A name that is beside no input is a typo.
fn reserve_expected(name: &Path, items: &[Item]) -> Result<(), Diagnostic> {
    let paths = Vec::from_iter(items.iter().filter_map(|item| reading::beside(&item.input, name)));
    paths.iter().for_each(|path| inputs_read::record(path, &path.display().to_string()));
    if paths.is_empty() {
        return Err(Diagnostic::error(format!("no input has {} beside it", name.display()))
            .help("give `--expect` the name that the file has in each kernel's folder"));
    }
    Ok(())
}

fn of_file(runs: &[Run], item: &Item, folder: &Path) -> Part {
    let (text, mut part) = (item.text(), Part::default());
    for run in runs {
        let folder = match &run.target {
            Some(target) if runs.len() > 1 => run.arguments.out_dir.join(target).join(folder),
            _ => run.arguments.out_dir.join(folder),
        };
        let text = text.clone().map_err(Failure::from);
        if let Err(failure) = text.and_then(|text| run.file(item, &text, &folder, &mut part)) {
            let is_misuse = matches!(failure, Failure::Usage(_));
            part.rows.push(Row { is_misuse, ..run.row(item, None, failure.diagnostics()) });
        }
        // No other target would find a unit in it.
        if part.rows.iter().any(|row| row.result == Verdict::Skipped) {
            break;
        }
    }
    part
}

fn conclude(arguments: &Batch, Swept { rows, errors, rules }: Swept) -> Result<(), Failure> {
    let is_ok = errors.is_empty() && rows.iter().all(|row| row.result != Verdict::Failed);
    if arguments.writing.quiet {
        console::tell(&batch_text::failures(&rows));
    } else {
        console::tell_once(rows.iter().map(|row| &row.rendered));
    }
    console::report(&errors);
    let covered = (arguments.coverage && !rules.is_empty()).then(|| coverage::of_batch(&rules));
    let counts = || covered.as_deref().map(coverage::as_text);
    let metrics = metric_names(&rules, &rows);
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
            console::print(&batch_rows::csv(&rows, &metrics))?;
            console::tell(&counts().unwrap_or_default());
        }
        BatchFormat::Text if arguments.writing.quiet => {
            console::print(&counts().unwrap_or_default())?
        }
        BatchFormat::Text => {
            let table = batch_text::table(&rows, &metrics, rules.len() > 1);
            console::print(&Vec::from_iter([table].into_iter().chain(counts())).join("\n"))?
        }
    }
    if rows.iter().any(|row| row.is_misuse) {
        return Err(Failure::Usage(Diagnostic::error("the output would replace input")));
    }
    if is_ok { Ok(()) } else { Err(Failure::Reported) }
}

/// A name that a rule spells out has its column even if no unit has a value. Computed names follow.
fn metric_names(rules: &[Rules], rows: &[Row]) -> Vec<String> {
    let computed = BTreeSet::from_iter(rows.iter().flat_map(|row| row.metrics.keys()));
    let all = rules.iter().flat_map(metrics::stated_names).chain(computed.into_iter().cloned());
    let mut seen = BTreeSet::new();
    all.filter(|name| seen.insert(name.clone())).collect()
}

impl Run<'_> {
    fn file(
        &self,
        item: &Item,
        text: &Arc<Source>,
        folder: &Path,
        part: &mut Part,
    ) -> Result<(), Failure> {
        let Self { compiler, arguments, .. } = self;
        let kernels = item.kernels(compiler, text, mlir::read)?;
        part.sources = Sources::of(item, &kernels);
        let selected = selection::matching(&compiler.options, &kernels);
        if selected.is_empty() {
            part.rows.push(Row {
                result: Verdict::Skipped,
                reason: Some(selection::why_none(&kernels).into()),
                target: None,
                ..self.row(item, None, &[])
            });
            return Ok(());
        }
        if !arguments.loading.bind.is_empty() {
            part.names = selection::names_in(&selected).collect();
        }
        let mut input = compiler.input(&item.input(), kernels)?;
        if let Some(name) = &arguments.expect {
            match reading::beside(&item.input, name) {
                Some(path) => input.expected = Some(reading::expected(&path)?),
                None => input.remarks.push(self.nothing_expected(item, name)),
            }
        }
        let mut generated = generate::compile(&input, folder);
        let own = input.units().zip(&mut generated).map(|(unit, made)| own_metrics(unit, made));
        let own = Vec::from_iter(own);
        generate::write(&generated, folder)?;
        let is_written = generated.iter().all(|unit| unit.verdict.errors() == 0);
        for ((unit, made), metrics) in input.units().zip(&generated).zip(own) {
            part.rows.push(Row { metrics, ..self.unit_row(item, unit, made, is_written)? });
        }
        Ok(())
    }

    fn nothing_expected(&self, item: &Item, name: &Path) -> Diagnostic {
        let message = format!("{} has no {} beside it", item.input.display(), name.display());
        let mut warning = Diagnostic::warning(message).note("no expected result is compared");
        self.compiler.driver.deny(std::slice::from_mut(&mut warning));
        warning
    }

    /// A failed row, with its first error as the reason.
    fn row(&self, item: &Item, unit: Option<&str>, diagnostics: &[Diagnostic]) -> Row {
        let for_json = if self.arguments.format == BatchFormat::Json { diagnostics } else { &[] };
        let errors = || diagnostics.iter().filter(|finding| finding.is_error());
        let mut seen = BTreeSet::new();
        let (limits, refusals) = errors()
            .filter_map(|error| Some((error.details.limit.clone()?, error.message.clone())))
            .filter(|(limit, _)| seen.insert(limit.clone()))
            .unzip();
        Row {
            input: item.input.display().to_string(),
            unit: unit.map(String::from),
            target: self.target.clone(),
            reason: errors().next().map(|error| error.message.clone()),
            limits,
            refusals,
            findings: for_json.iter().map(|finding| report::finding(unit, finding)).collect(),
            rendered: self.render(diagnostics, unit.is_some()),
            ..Row::default()
        }
    }

    /// Among several targets, a unit's errors say which is meant.
    fn render(&self, diagnostics: &[Diagnostic], is_of_unit: bool) -> console::Rendered {
        match &self.target {
            _ if self.arguments.writing.quiet => console::Rendered::default(),
            Some(target) if is_of_unit && self.arguments.loading.targets.len() > 1 => {
                let mut noted = diagnostics.to_vec();
                for error in noted.iter_mut().filter(|finding| finding.is_error()) {
                    error.details.notes.push(format!("the target is {target}"));
                }
                console::render(&noted)
            }
            _ => console::render(diagnostics),
        }
    }

    fn unit_row(
        &self,
        item: &Item,
        unit: Unit,
        made: &Generated,
        is_written: bool,
    ) -> Result<Row, Diagnostic> {
        let (kernel, program) = (unit.parts.kernel, made.outcome.program.as_ref());
        let row = self.row(item, Some(&kernel.name), &made.verdict.findings);
        let operations = kernel.placed().count();
        let measured = self.metrics.zip(program);
        let figures =
            measured.map(|(metrics, program)| metrics.measure(unit.parts, program)).transpose()?;
        let run = made.outcome.counts.as_ref().zip(program);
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
            data: made.verdict.data(),
            cycles: run.map(|(counts, _)| counts.cycles),
            utilisation: run
                .map(|(counts, program)| metrics::utilisation(unit.parts, program, counts)),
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

/// A unit that has failed has none, and a faulty metric fails its unit.
fn own_metrics(unit: Unit, made: &mut Generated) -> BTreeMap<String, i64> {
    if made.verdict.errors() > 0 {
        return BTreeMap::new();
    }
    metrics::derived(unit.parts, &mut made.outcome).unwrap_or_else(|error| {
        made.verdict.findings.push(error);
        BTreeMap::new()
    })
}
