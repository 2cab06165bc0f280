//! The units of an input, and how one is generated and checked.

use std::path::{Path, PathBuf};

use super::{selection, writing};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::model::array::Array;
use crate::model::bindings::{Bindings, Expected};
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::pipeline::{self, Driver, Outcome};
use crate::read::mlir::typing::SourceFile;
use crate::write::derived::Files;
use crate::write::files::Output;

/// The mapped loops of one file, with its architecture, bindings and source.
pub struct Input {
    pub(crate) driver: Driver,
    pub(crate) max_cycles: i64,
    /// The warnings about the architecture file, which are errors where they are denied.
    pub(crate) remarks: Vec<Diagnostic>,
    /// The file has several units, whether or not all are chosen.
    pub(crate) has_several: bool,
    pub(crate) bindings: Bindings,
    pub(crate) given: Option<Program>,
    pub(crate) expected: Option<Expected>,
    pub(crate) chosen: Vec<(Kernel, Array, Option<SourceFile>)>,
}

impl Input {
    /// In the file's order.
    pub fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        self.chosen.iter().map(|(kernel, array, source)| Unit {
            input: self,
            parts: pipeline::Unit {
                kernel,
                array,
                bindings: &self.bindings,
                source: source.as_ref(),
                given: self.given.as_ref(),
                expected: self.expected.as_ref(),
            },
        })
    }

    /// The unit of a file that has just one.
    ///
    /// # Errors
    /// If it has several, and [`Options::kernel`](crate::Options::kernel) has picked none.
    pub fn only(&self) -> Result<Unit<'_>, Error> {
        selection::require_one(&Vec::from_iter(self.units().map(|unit| unit.parts.kernel)))?;
        Ok(self.units().next().expect("there is one"))
    }
}

/// One mapped loop. Its methods are the commands of the same names.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub(crate) input: &'a Input,
    pub(crate) parts: pipeline::Unit<'a>,
}

impl<'a> Unit<'a> {
    /// Its function's name, or `FUNCTION.K` for the K-th kernel in it.
    pub fn name(self) -> &'a str {
        self.parts.kernel.name()
    }

    /// The same, with a program from elsewhere in place of the generated one.
    #[must_use]
    pub fn with_program(mut self, program: &'a Program) -> Self {
        self.parts.given = Some(program);
        self
    }

    /// Derives the program, repairs it for the target, proves it, and runs it if arrays are bound.
    ///
    /// # Errors
    /// With the findings, if no right program can be made.
    pub fn generate(self) -> Result<Generated, Error> {
        Generated::of(self.with_remarks())
    }

    /// Judges the program as [`Self::generate`] does. Returns the warnings.
    ///
    /// # Errors
    /// With the findings, if it is not right.
    pub fn check(self) -> Result<Vec<Diagnostic>, Error> {
        Error::unless_clean(self.with_remarks().diagnostics)
    }

    fn with_remarks(self) -> Outcome<'a> {
        let mut outcome = self.compile();
        outcome.diagnostics.splice(0..0, self.input.remarks.iter().cloned());
        outcome
    }

    /// All that the stages give, right or not. A warning that is denied comes out as an error.
    pub(crate) fn compile(self) -> Outcome<'a> {
        let mut outcome = self.input.driver.run(self.parts);
        self.input.driver.deny(&mut outcome.diagnostics);
        outcome
    }

    /// Where its files go. Each of several units has a subfolder.
    pub(crate) fn folder(self, out_dir: &Path) -> PathBuf {
        if self.input.has_several { out_dir.join(self.name()) } else { out_dir.into() }
    }
}

/// A proved program.
#[derive(Debug)]
#[non_exhaustive]
pub struct Generated {
    /// The instructions of every tile.
    pub program: Program,
    /// What may surprise, though the proof holds.
    pub warnings: Vec<Diagnostic>,
    further: Files,
}

impl Generated {
    pub(crate) fn of(mut outcome: Outcome) -> Result<Self, Error> {
        let warnings = Error::unless_clean(std::mem::take(&mut outcome.diagnostics))?;
        let further = outcome.further_files();
        Ok(Self {
            program: outcome.program.expect("only an error leaves no program"),
            warnings,
            further,
        })
    }

    /// Writes the program's files, the memory file and the files that rules derive into `folder`,
    /// which is created if missing.
    ///
    /// # Errors
    /// If a file cannot be written, or would replace an input. The earlier files are then left whole.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let (Self { program, further, .. }, folder) = (self, folder.as_ref());
        Ok(writing::programs(folder, &[Output { program, reaching_defs: None, further, folder }])?)
    }
}
