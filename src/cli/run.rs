//! `tilerules run`.

use std::ops::ControlFlow::{self, Continue};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::args::{ReportFormat, Run};
use super::setup::{Setup, Units};
use super::{Failure, console, input, output, report};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Cycle;
use crate::pipeline;

use crate::read::bindings::{fit, unbound_names};
use crate::read::mlir::{self, typing};
use crate::run::{Firing, Job, Outcome, Watcher};
use crate::write::npy;

pub fn run(arguments: &Run) -> Result<(), Failure> {
    let Run { input, program, format, .. } = arguments;
    let done = Setup::new(&input.loading).and_then(|mut setup| {
        setup.driver.runs_data = false;
        setup.with_units(input, program.as_deref(), mlir::read, |units| {
            run_unit(arguments, &setup, units)
        })
    });
    match done {
        Ok(true) => Ok(()),
        Ok(false) => Err(Failure::Reported),
        // A script that asks for JSON gets it whatever fails.
        Err(failure) if *format == ReportFormat::Json => {
            console::print(&as_json(None, None, failure.diagnostics()))?;
            Err(if matches!(failure, Failure::Usage(_)) { failure } else { Failure::Reported })
        }
        Err(failure) => Err(failure),
    }
}

/// Prints the results, and returns whether they are right.
fn run_unit(arguments: &Run, setup: &Setup, units: &Units) -> Result<bool, Failure> {
    let Setup { driver, strictness, .. } = setup;
    let unit = units.only()?;
    let kernel = unit.kernel;
    let expected = arguments.expect.as_deref().map(input::read_expected).transpose()?;
    Error::unless_clean(kernel.types.errors.clone())?;
    if let Some(error) = unbound_names(&fit(unit.bindings, kernel).0, kernel) {
        return Err(error.into());
    }
    let made = driver.run(unit);
    let Some(program) = &made.program else { return Err(Error(made.diagnostics).into()) };
    let kernel = made.kernel;
    let assumed = typing::assumptions(kernel, unit.source).filter(|_| !driver.has_target());
    let (source, note) = pipeline::source_function(unit);
    let mut findings = units.remarks.clone();
    findings
        .extend(assumed.into_iter().chain(made.diagnostics.clone()).map(Diagnostic::into_warning));
    findings.extend(note);
    strictness.apply(&mut findings);
    let mut findings = Error::unless_clean(findings)?;

    let is_json = arguments.format == ReportFormat::Json;
    if !is_json {
        console::report(&findings.split_off(0));
    }
    let job = Job {
        max_cycles: arguments.max_cycles,
        ..driver.job(unit, &made, program, source.as_ref())
    };
    let mut terminal = Terminal::new(arguments);
    let outcome = job.run(&mut terminal);
    terminal.finish()?;
    let outcome = outcome.map_err(|Error(errors)| Error([findings.clone(), errors].concat()))?;
    findings.extend(outcome.verdict.findings().iter().cloned());
    findings.extend(expected.iter().flat_map(|expected| job.unexpected(&outcome, expected)));
    strictness.apply(&mut findings);
    if let Some(folder) = arguments.out_dir.as_ref().filter(|_| outcome.has_returned) {
        write_arrays(&outcome, folder)?;
    }
    if is_json {
        console::print(&as_json(Some(kernel.name()), Some(&outcome), &findings))?;
    } else {
        console::report(&findings);
        console::print(&outcome.text())?;
    }
    Ok(!findings.iter().any(Diagnostic::is_error))
}

fn write_arrays(outcome: &Outcome, folder: &Path) -> Result<(), Failure> {
    let files = outcome.contents.arrays().map(|(array, elements)| {
        let bytes = npy::render(array, elements.map(|element| element.number()));
        (folder.join(format!("{}.npy", array.name)), bytes)
    });
    output::write_files(&Vec::from_iter(files))
}

fn as_json(unit: Option<&str>, outcome: Option<&Outcome>, findings: &[Diagnostic]) -> String {
    let document = json!({
        "ok": !findings.iter().any(Diagnostic::is_error),
        "returned": outcome.map(Outcome::returned_as_json),
        "arrays": outcome.map_or(json!({}), Outcome::arrays_as_json),
        "cycles": outcome.map(|outcome| outcome.cycles),
        "findings": findings.iter().map(|finding| report::finding(unit, finding)).collect::<Value>(),
    });
    format!("{document}\n")
}

/// Shows the trace of a run, or else the progress of a long one.
struct Terminal {
    /// The lines that are yet to be printed.
    trace: Option<String>,
    /// Standard output is taken by the JSON.
    uses_stderr: bool,
    failure: Option<Failure>,
    max_cycles: Cycle,
    progress: Option<ProgressBar>,
}

impl Terminal {
    const CHUNK: usize = 32 << 10;
    /// A shorter run is over before a bar could be read.
    const QUIET_CYCLES: Cycle = 200_000;

    fn new(&Run { trace, format, max_cycles, .. }: &Run) -> Self {
        let (trace, uses_stderr) =
            (trace.then(|| Firing::HEADER.into()), format == ReportFormat::Json);
        Self { trace, uses_stderr, failure: None, max_cycles, progress: None }
    }

    fn flush(&mut self) {
        let lines = self.trace.as_mut().map(std::mem::take).unwrap_or_default();
        if self.uses_stderr {
            console::tell(&lines);
        } else if let Err(failure) = console::print(&lines) {
            (self.failure, self.trace) = (Some(failure), None);
        }
    }

    fn finish(mut self) -> Result<(), Failure> {
        self.flush();
        self.progress.iter().for_each(ProgressBar::finish_and_clear);
        self.failure.map_or(Ok(()), Err)
    }
}

impl Watcher for Terminal {
    fn is_watching(&self) -> bool {
        self.trace.is_some()
    }

    fn fired(&mut self, firing: &Firing, _: &[u64]) -> ControlFlow<()> {
        if let Some(lines) = &mut self.trace {
            *lines += &firing.line();
            if lines.len() > Self::CHUNK {
                self.flush();
            }
        }
        Continue(())
    }

    fn progressed(&mut self, cycles: Cycle) {
        if self.trace.is_some() || cycles < Self::QUIET_CYCLES {
            return;
        }
        let bar = self.progress.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{bar:40} {human_pos} of at most {human_len} cycles");
            ProgressBar::new(self.max_cycles as u64)
                .with_style(style.expect("the template is well formed"))
        });
        bar.set_position(cycles as u64);
    }
}
