//! A kernel with the files that go with it, as one text: each file follows a line `==> PATH <==`,
//! which is how `tail -v` joins them.

use std::hash::BuildHasher;
use std::ops::ControlFlow::{self, Continue};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::{BUILT_IN, MAX_ROWS, TARGETS, render};
use crate::analysis::layout::Layout;
use crate::base::diagnostic::Error;
use crate::base::grid::Cycle;
use crate::base::source::Source;
use crate::engine::Rules;
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::bindings::{Bindings, Expected};
use crate::pipeline::{Driver, Unit};
use crate::read::bindings::unbound_names;
use crate::read::mlir::{self, typing};
use crate::run::{Firing, Job, Watcher};
use crate::write::{Format, memory};

pub const HEADER: &str = "==> ";
const MAX_CYCLES: Cycle = 400;
/// Longer arrays are only read: running on them is slow, and rightly so.
const MOST_WORDS: usize = 10_000;

/// Generates the kernel's program and runs it, for a machine that the text's hash picks.
pub fn folder(text: &str) {
    if let Err(Error(errors)) = read_and_run(text) {
        render(&errors);
    }
}

pub(super) fn read_and_run(text: &str) -> Result<(), Error> {
    let file = |ending: &str| {
        let mut files = text.split(HEADER).filter_map(|file| file.split_once(" <==\n"));
        let (name, text) = files.find(|(name, _)| name.ends_with(ending))?;
        Some(Source::new(name, text))
    };
    let bindings = file("bindings.yaml").as_ref().map(Bindings::read).transpose()?;
    let expected = file("result.json").as_ref().map(Expected::read).transpose()?;
    let architecture = file("architecture.yaml").as_ref().map(Architecture::read).transpose()?;
    let (bindings, architecture) =
        (&bindings.unwrap_or_default(), architecture.unwrap_or_default());
    let source = file("source.mlir").map(|text| typing::SourceFile { text, is_named: true });
    let rules = rules(file(".dl"), FxBuildHasher.hash_one(text) as usize)?;
    let driver = Driver { rules, ..Driver::default() };
    // The kernel comes before its source.
    let Some(mapped) = file(".mlir") else { return Ok(()) };
    if bindings.arrays.iter().map(|array| array.length).sum::<usize>() > MOST_WORDS {
        return Ok(());
    }
    mlir::read(&mapped)?.iter().try_for_each(|kernel| {
        let (array, source) = (&Array::new(&architecture, kernel), source.as_ref());
        run(&driver, Unit { kernel, array, bindings, source, given: None }, expected.as_ref())
    })
}

/// A file that lists opcodes is a target. Any other is added to a built-in one, or to none.
fn rules(file: Option<Arc<Source>>, choice: usize) -> Result<Option<Rules>, Error> {
    let target = TARGETS.with(|targets| targets.get(choice % (2 * targets.len())).cloned());
    let Some(file) = file else { return Ok(target) };
    Ok(Some(match file.text.contains("opcodes(") {
        true => Rules::load(Some(&[file]), &[], MAX_ROWS)?,
        false => target.unwrap_or_else(|| BUILT_IN.with(Rules::clone)).amended(&[file])?,
    }))
}

fn run(driver: &Driver, unit: Unit, expected: Option<&Expected>) -> Result<(), Error> {
    Error::unless_clean(typing::infer_types(unit.kernel, unit.source))?;
    let made = driver.run(unit);
    let (kernel, bindings) = (made.kernel, &made.bindings);
    render(&made.diagnostics);
    let Some(program) = &made.program else { return Ok(()) };
    if !made.has_failed() {
        program.render(Format::Yaml);
        memory::render(&Layout::of(kernel, bindings, program));
    }
    if let Some(error) = unbound_names(unit.bindings, unit.kernel) {
        return Err(error.into());
    }
    let (source, _) = crate::pipeline::source_function(unit);
    let job = Job { max_cycles: MAX_CYCLES, ..driver.job(unit, &made, program, source.as_ref()) };
    let outcome = job.run(&mut Tracer)?;
    render(outcome.verdict.findings());
    expected.iter().for_each(|expected| render(&job.unexpected(&outcome, expected)));
    _ = (outcome.text(), outcome.returned_as_json(), outcome.arrays_as_json());
    Ok(())
}

/// Spells the firings of the first iterations, as `--trace` does.
struct Tracer;

impl Watcher for Tracer {
    fn is_watching(&self) -> bool {
        true
    }

    fn fired(&mut self, firing: &Firing, _: &[u64]) -> ControlFlow<()> {
        _ = (firing.actor.iteration < 2).then(|| firing.line());
        Continue(())
    }
}
