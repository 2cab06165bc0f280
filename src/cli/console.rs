//! Writes to the terminal without ever panicking, and in colour only where that is wanted.
//!
//! Any text may quote the input, so its control characters are spelt out here.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use annotate_snippets::Renderer;

use super::Failure;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::wording::{counted, printable};
use crate::pipeline::Driver;

/// Of one limit, or of none. The first few errors say what the rest would.
const MOST_ERRORS: usize = 10;
const MOST_WARNINGS: usize = 200;

const LAYOUT: &[char] = &['\n', '\t'];

/// Diagnostics in colour, which is stripped where standard error is no terminal, or `NO_COLOR` is set.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Rendered(String);

impl Rendered {
    pub fn tell(&self) {
        write_to_stderr(&self.0);
    }
}

/// A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(printable(text, LAYOUT).as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {error}")).into())
        }
        _ => Ok(()),
    }
}

/// Writes to standard error.
pub fn tell(text: &str) {
    write_to_stderr(&printable(text, LAYOUT));
}

/// If this fails, there is nowhere left to say so.
fn write_to_stderr(text: &str) {
    if !text.is_empty() {
        let _ = anstream::stderr().write_all(text.as_bytes());
    }
}

pub fn report(diagnostics: &[Diagnostic]) {
    render(diagnostics).tell();
}

/// For the debugging commands, which go on whatever is wrong: shows the findings as warnings, or
/// fails if those are denied.
pub fn warn(driver: &Driver, findings: &[Diagnostic]) -> Result<(), Error> {
    render_warnings(driver, findings).map(|rendered| rendered.tell())
}

pub fn render_warnings(driver: &Driver, findings: &[Diagnostic]) -> Result<Rendered, Error> {
    driver.tolerate(findings)?;
    Ok(render_each(findings, |finding| finding.clone().into_warning()))
}

/// Kernels that share an architecture file would each repeat its warnings.
pub fn tell_once<'a>(all: impl Iterator<Item = &'a Rendered>) {
    let mut told = HashSet::new();
    all.filter(|&rendered| told.insert(rendered)).for_each(Rendered::tell);
}

pub fn render(diagnostics: &[Diagnostic]) -> Rendered {
    render_each(diagnostics, Diagnostic::clone)
}

fn render_each(
    diagnostics: &[Diagnostic],
    shown_as: impl Fn(&Diagnostic) -> Diagnostic,
) -> Rendered {
    let (mut text, mut counts, mut hidden) = (String::new(), BTreeMap::new(), 0);
    for diagnostic in diagnostics {
        let count = counts.entry((diagnostic.severity, &diagnostic.details.limit)).or_insert(0);
        *count += 1;
        if *count <= if diagnostic.is_error() { MOST_ERRORS } else { MOST_WARNINGS } {
            text += &shown_as(diagnostic).render(Renderer::styled());
            text += if diagnostic.details.location.is_some() { "\n\n" } else { "\n" };
        } else {
            hidden += 1;
        }
    }
    if hidden > 0 {
        text += &format!(
            "{} not shown; `check --format json` lists all\n",
            counted(hidden, "more finding")
        );
    }
    Rendered(text)
}
