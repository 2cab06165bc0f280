//! `tilerules run`.

use std::ops::ControlFlow::{self, Continue};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::args::{ReportFormat, Run};
use super::{Failure, console, report, setup};
use crate::api::{reading, writing};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;
use crate::read::mlir;
use crate::run::{Firing, Outcome, Watcher};
use crate::write::npy;

pub fn run(arguments: &Run) -> Result<(), Failure> {
    match run_unit(arguments) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Failure::Reported),
        // A script that asks for JSON gets it whatever fails.
        Err(failure) if arguments.format == ReportFormat::Json => {
            console::print(&as_json(None, None, failure.diagnostics()))?;
            Err(if matches!(failure, Failure::Usage(_)) { failure } else { Failure::Reported })
        }
        Err(failure) => Err(failure),
    }
}

/// Prints the results, and returns whether they are right.
fn run_unit(arguments: &Run) -> Result<bool, Failure> {
    let Run { input, program, expect, max_cycles, .. } = arguments;
    let mut compiler = setup::compiler(&input.loading)?;
    compiler.options.max_cycles = *max_cycles;
    let mut input = setup::open(&compiler, input, program.as_deref(), mlir::read)?;
    input.expected = expect.as_deref().map(reading::expected).transpose()?;
    let unit = input.only()?;
    let (runnable, mut findings) = unit.runnable()?;

    let is_json = arguments.format == ReportFormat::Json;
    if !is_json {
        console::report(&findings.split_off(0));
    }
    let mut terminal = Terminal::new(arguments);
    let ran = runnable.run(findings, &mut terminal);
    terminal.finish()?;
    let (outcome, findings) = ran?;
    if let Some(folder) = arguments.out_dir.as_ref().filter(|_| outcome.has_returned) {
        write_arrays(&outcome, folder)?;
    }
    if is_json {
        console::print(&as_json(Some(unit.name()), Some(&outcome), &findings))?;
    } else {
        console::report(&findings);
        console::print(&outcome.text())?;
    }
    Ok(!findings.iter().any(Diagnostic::is_error))
}

fn write_arrays(outcome: &Outcome, folder: &Path) -> Result<(), Failure> {
    let files = outcome.results().map(|(array, elements)| {
        let bytes = npy::render(array, elements.map(|element| element.number()));
        (folder.join(format!("{}.npy", array.name)), bytes)
    });
    Ok(writing::texts(&Vec::from_iter(files))?)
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
