//! `tilerules query`, on one unit or on every unit of many files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::{Input, Query};
use super::inspect::with_facts;
use super::sweep::{self, Item, Sources};
use super::table::Table;
use super::{Failure, console, prompt, setup};
use crate::api::{reading, selection};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::base::wording::printable;
use crate::datalog::Depth;
use crate::datalog::language::Body;
use crate::read::mlir;
use crate::{Compiler, Rows, Unit, Value};

/// The columns that a sweep puts first.
const ORIGIN: [&str; 2] = ["input", "unit"];

pub fn run(arguments: &Query) -> Result<(), Failure> {
    let (paths, body) = split_words(arguments);
    if paths.len() <= 1 && !paths.iter().any(|path| path.is_dir()) {
        let input = Input { path: paths.first().cloned(), loading: arguments.loading.clone() };
        return of_one(arguments, &input, body.as_deref());
    }
    let misuse = |message, help| Err(Failure::Usage(Diagnostic::error(message).help(help)));
    match (body, &arguments.program) {
        (_, Some(_)) => misuse("`--program` goes with one input", "name one file, or none"),
        (None, _) => misuse(
            "several files or a folder need a query",
            "give it as the last argument; the prompt opens on one file",
        ),
        (Some(body), None) => of_many(arguments, paths, &body),
    }
}

/// The last word is the query, unless it is plainly an input.
fn split_words(Query { words, program, .. }: &Query) -> (&[PathBuf], Option<String>) {
    let Some((last, before)) = words.split_last() else { return (words, None) };
    let is_input = match before {
        [] => program.is_none() || last.is_file() || reading::is_stdin(last),
        // A relation's name stays one, even if a file has that name too.
        _ => last.exists() && last.to_string_lossy().contains(['.', '/']),
    };
    if is_input { (words, None) } else { (before, Some(last.display().to_string())) }
}

fn of_one(arguments: &Query, input: &Input, body: Option<&str>) -> Result<(), Failure> {
    let Query { program, shape, .. } = arguments;
    if body.is_none() && input.path.iter().chain(program).any(|path| reading::is_stdin(path)) {
        let error = Diagnostic::error("the prompt needs standard input, which holds the kernel");
        return Err(Failure::Usage(
            error.help("give the query as an argument, or the kernel as a file"),
        ));
    }
    let explains = body.is_none().then_some(Depth::SHORT);
    with_facts(input, program.as_deref(), explains, |mut facts, unit| {
        let Some(body) = body else { return prompt::run(facts, unit, shape) };
        let rows = facts.query(body)?;
        console::warn(&unit.input.driver, &rows.warnings)?;
        console::print(
            &Table::from(rows).shaped(shape).map_err(Failure::Usage)?.render(shape.format),
        )
    })
}

/// What one file adds to the answer.
#[derive(Default)]
struct Part {
    rows: Vec<Vec<Value>>,
    told: Vec<console::Rendered>,
    /// Why it has no units.
    skipped: Option<&'static str>,
    /// The names that its units leave to the host.
    names: Vec<String>,
    sources: Sources,
    has_units: bool,
    has_failed: bool,
}

impl Part {
    fn fail(&mut self, input: &Path, unit: Option<&str>, Error(mut errors): Error) {
        let unit = unit.map(|name| format!("{name} of ")).unwrap_or_default();
        let note = format!("the answer leaves out {unit}{}", input.display());
        errors.last_mut().into_iter().for_each(|last| last.details.notes.push(note.clone()));
        self.told.push(console::render(&errors));
        self.has_failed = true;
    }
}

fn of_many(arguments: &Query, paths: &[PathBuf], text: &str) -> Result<(), Failure> {
    let Query { loading, shape, jobs, .. } = arguments;
    let compiler = setup::for_inspection(loading)?;
    let rules = &compiler.driver.rules;
    let body = Arc::clone(&rules.set).query(&Source::new("query", text))?;
    console::warn(&compiler.driver, &body.warnings)?;
    // A wrong column is refused before any work.
    Table { columns: columns(&body), rows: Vec::new() }.shaped(shape).map_err(Failure::Usage)?;
    let items = sweep::find_distinct(paths, sweep::KERNELS)?;
    let parts = sweep::map(&items, *jobs, true, |item| {
        let mut part = Part::default();
        if let Err(error) = ask_file(&compiler, item, &body, &mut part) {
            part.fail(&item.input, None, error);
        }
        part
    })?;
    console::tell_once(parts.iter().flat_map(|part| &part.told));
    let sources = Sources::all(loading, parts.iter().map(|part| &part.sources));
    let skipped = items.iter().zip(&parts).filter_map(|(item, part)| Some((item, part.skipped?)));
    for (item, reason) in skipped.filter(|(item, _)| !sources.has(item)) {
        let input = item.input.display().to_string();
        console::tell(&format!("skipped {}: {reason}\n", printable(&input, &[])));
    }
    let names: BTreeSet<_> = parts.iter().flat_map(|part| part.names.iter().cloned()).collect();
    let misfits =
        selection::unused_flags(&compiler.options, &names, parts.iter().any(|part| part.has_units));
    let has_failed = parts.iter().any(|part| part.has_failed);
    let rows = parts.into_iter().flat_map(|part| part.rows).collect();
    console::print(&Table { columns: columns(&body), rows }.shaped(shape)?.render(shape.format))?;
    Error::unless_clean(misfits)?;
    if has_failed { Err(Failure::Reported) } else { Ok(()) }
}

/// A variable that has the name of one of the first columns gets a `_` after it.
fn columns(body: &Body) -> Vec<String> {
    let mut columns = ORIGIN.map(String::from).to_vec();
    for variable in body.variables.iter().filter(|variable| variable.ty.is_some()) {
        let mut name = variable.name.to_string();
        while columns.contains(&name) {
            name.push('_');
        }
        columns.push(name);
    }
    columns
}

fn ask_file(compiler: &Compiler, item: &Item, body: &Body, part: &mut Part) -> Result<(), Error> {
    let kernels = item.kernels(compiler, &item.text()?, mlir::salvage)?;
    part.sources = Sources::of(item, &kernels);
    let selected = selection::matching(&compiler.options, &kernels);
    part.skipped = selected.is_empty().then(|| selection::why_none(&kernels));
    part.has_units = !selected.is_empty();
    if selected.is_empty() {
        return Ok(());
    }
    if !compiler.options.bind.is_empty() {
        part.names = selection::names_in(&selected).collect();
    }
    let input = compiler.input(&item.input(), kernels)?;
    part.told.push(console::render_warnings(&compiler.driver, &input.remarks)?);
    for unit in input.units() {
        if let Err(error) = ask_unit(compiler, item, unit, body, part) {
            part.fail(&item.input, Some(unit.name()), error);
        }
    }
    Ok(())
}

fn ask_unit(
    compiler: &Compiler,
    item: &Item,
    unit: Unit,
    body: &Body,
    part: &mut Part,
) -> Result<(), Error> {
    let mut debug = unit.facts()?.debug;
    part.told.push(console::render_warnings(&compiler.driver, &debug.diagnostics)?);
    let answer = debug.answer(body)?;
    // Those of the query itself have been shown.
    part.told
        .push(console::render_warnings(&compiler.driver, &answer.warnings[body.warnings.len()..])?);
    let origin = [item.input.display().to_string(), unit.name().into()].map(Value::text);
    let rows = Rows::of(&debug.session.database, answer).rows.into_iter();
    part.rows.extend(rows.map(|row| origin.iter().cloned().chain(row).collect()));
    Ok(())
}
