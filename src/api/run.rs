//! Runs a unit on its bound data.

use std::collections::BTreeMap;

use super::unit::Unit;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::model::bindings::Number;
use crate::model::llvm::Function;
use crate::pipeline::{self, Driver};
use crate::read::bindings::{fit, unbound_names};
use crate::read::mlir::typing;
use crate::run::{Job, Outcome, Unwatched, Watcher};

/// The results of a program that did what its kernel and its source do.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// `None` for a kernel without a value.
    pub returned: Option<Number>,
    /// Each bound array by its name, flat, as the run leaves it.
    pub arrays: BTreeMap<String, Vec<Number>>,
    /// Up to and including that of the return.
    pub cycles: i64,
    /// With what the check has found, since a program need not be proved to be run.
    pub warnings: Vec<Diagnostic>,
}

/// A unit whose program is made and whose names are bound.
pub struct Runnable<'a> {
    unit: Unit<'a>,
    made: pipeline::Outcome<'a>,
    source: Option<Function>,
}

impl<'a> Unit<'a> {
    /// Runs the source, the kernel and the program on the bound data, and compares them.
    ///
    /// # Errors
    /// If a name is not bound, the program does not return, or the three differ.
    pub fn run(self) -> Result<Run, Error> {
        let (runnable, warnings) = self.runnable()?;
        let (outcome, findings) = runnable.run(warnings, &mut Unwatched)?;
        let warnings = Error::unless_clean(findings)?;
        let arrays = outcome.results().map(|(array, elements)| {
            (array.name.clone(), elements.map(|element| element.number()).collect())
        });
        let returned = outcome.returned.map(|value| value.number());
        Ok(Run { returned, arrays: arrays.collect(), cycles: outcome.cycles, warnings })
    }

    /// A program that fails the check can still be run, so the check's errors come as warnings.
    pub(crate) fn runnable(self) -> Result<(Runnable<'a>, Vec<Diagnostic>), Error> {
        let (unit, driver) = (self.parts, Driver { runs_data: false, ..self.input.driver.clone() });
        Error::unless_clean(unit.kernel.types.errors.clone())?;
        if let Some(error) = unbound_names(&fit(unit.bindings, unit.kernel).0, unit.kernel) {
            return Err(error.into());
        }
        let made = driver.run(unit);
        if made.program.is_none() {
            return Err(Error(made.diagnostics));
        }
        let assumed =
            typing::assumptions(made.kernel, unit.source).filter(|_| !driver.has_target());
        let of_check = assumed.into_iter().chain(made.diagnostics.clone());
        let (source, note) = pipeline::source_function(unit);
        let mut findings = self.input.remarks.clone();
        findings.extend(of_check.map(Diagnostic::into_warning).chain(note));
        driver.deny(&mut findings);
        Ok((Runnable { unit: self, made, source }, Error::unless_clean(findings)?))
    }
}

impl Runnable<'_> {
    /// How the run ended, and its findings after the `earlier` ones.
    pub fn run(
        &self,
        earlier: Vec<Diagnostic>,
        watcher: &mut impl Watcher,
    ) -> Result<(Outcome<'_>, Vec<Diagnostic>), Error> {
        let Unit { input, parts } = self.unit;
        let program = self.made.program.as_ref().expect("a unit without one is not runnable");
        let job = input.driver.job(parts, &self.made, program, self.source.as_ref());
        let job = Job { max_cycles: input.max_cycles, ..job };
        let outcome =
            job.run(watcher).map_err(|Error(errors)| Error([&earlier[..], &errors].concat()))?;
        let mut findings = [&earlier, outcome.verdict.findings()].concat();
        findings
            .extend(parts.expected.iter().flat_map(|expected| job.unexpected(&outcome, expected)));
        input.driver.deny(&mut findings);
        Ok((outcome, findings))
    }
}
