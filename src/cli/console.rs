//! Writes to the terminal without ever panicking, and in colour only where that is wanted.

use std::collections::BTreeMap;
use std::io::{self, Write};

use annotate_snippets::Renderer;

use super::Failure;
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::counted;

/// Of one limit, or of none. The first few errors say what the rest would.
const MOST_ERRORS: usize = 10;
const MOST_WARNINGS: usize = 200;

/// A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {error}")).into())
        }
        _ => Ok(()),
    }
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn tell(text: &str) {
    if !text.is_empty() {
        let _ = anstream::stderr().write_all(text.as_bytes());
    }
}

pub fn report(diagnostics: &[Diagnostic]) {
    tell(&render(diagnostics));
}

/// For the debugging commands, which go on whatever is wrong.
pub fn report_as_warnings(diagnostics: &[Diagnostic]) {
    tell(&render_each(diagnostics, |diagnostic| diagnostic.clone().into_warning()));
}

/// In colour: [`tell`] strips it where standard error is no terminal, or `NO_COLOR` is set.
pub fn render(diagnostics: &[Diagnostic]) -> String {
    render_each(diagnostics, Diagnostic::clone)
}

fn render_each(diagnostics: &[Diagnostic], shown_as: impl Fn(&Diagnostic) -> Diagnostic) -> String {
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
    text
}
