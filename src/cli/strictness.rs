//! What `--deny-warnings` makes of a warning.

use super::console::{self, Rendered};
use crate::base::diagnostic::{Diagnostic, Error, Severity};

#[derive(Clone, Copy)]
pub struct Strictness<'a> {
    pub denies_warnings: bool,
    /// The limits of `--allow`. Naming one accepts its warnings.
    pub allowed: &'a [String],
}

impl Strictness<'_> {
    /// Turns each denied warning into an error.
    pub fn apply(&self, findings: &mut [Diagnostic]) {
        for finding in findings.iter_mut().filter(|finding| self.denies(finding)) {
            finding.severity = Severity::Error;
            finding.details.notes.push("`--deny-warnings` makes this warning an error".into());
        }
    }

    fn denies(&self, finding: &Diagnostic) -> bool {
        self.denies_warnings
            && finding.severity == Severity::Warning
            && !finding.is_under(self.allowed)
    }

    /// For a command that goes on whatever is wrong: shows the findings as warnings, or fails.
    pub fn warn(&self, findings: &[Diagnostic]) -> Result<(), Error> {
        self.render_warnings(findings).map(|rendered| rendered.tell())
    }

    pub fn render_warnings(&self, findings: &[Diagnostic]) -> Result<Rendered, Error> {
        if self.denies_warnings {
            let mut judged = findings.to_vec();
            self.apply(&mut judged);
            Error::unless_clean(judged)?;
        }
        Ok(console::render_as_warnings(findings))
    }
}
