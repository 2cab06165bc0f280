//! Neura's own translation, from texts alone: no target, no rule file and no data.

use std::path::Path;

use super::reading;
use super::unit::Generated;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::pipeline::{Driver, Unit};
use crate::read::mlir;
use crate::write::{self, Format, files};

/// Reads the mapped units of an MLIR text, in file order. `name` is its name in diagnostics.
///
/// # Errors
/// If the text is not MLIR, has no mapped unit, or has an operation that no program can express.
pub fn parse(name: &str, mlir: &str) -> Result<Vec<Kernel>, Error> {
    let mut kernels = mlir::read(&reading::of_text(name, mlir)?)?;
    kernels.iter_mut().for_each(|kernel| mlir::typing::infer_types(kernel, None));
    Error::unless_clean(kernels.iter().flat_map(|kernel| kernel.diagnostics.clone()).collect())?;
    Ok(kernels)
}

/// Derives a kernel's program with the built-in rules, and proves it.
///
/// # Errors
/// If a route does not fit the array, no rule covers it, or the mapping fails the proof.
pub fn generate(kernel: &Kernel, architecture: &Architecture) -> Result<Generated, Error> {
    drive(kernel, architecture, None)
}

/// Proves that every operand of `program` gets the value that `kernel` names. Returns the warnings.
///
/// # Errors
/// With the findings, if it does not.
pub fn check(
    kernel: &Kernel,
    architecture: &Architecture,
    program: &Program,
) -> Result<Vec<Diagnostic>, Error> {
    Ok(drive(kernel, architecture, Some(program))?.warnings)
}

fn drive(
    kernel: &Kernel,
    architecture: &Architecture,
    given: Option<&Program>,
) -> Result<Generated, Error> {
    let (array, bindings) = (&Array::new(architecture, kernel), &Default::default());
    let outcome = Driver::default().run(Unit {
        kernel,
        array,
        bindings,
        source: None,
        given,
        expected: None,
    });
    Generated::of(outcome)
}

impl Program {
    /// The text of one of the program's files.
    pub fn render(&self, format: Format) -> String {
        let mut bytes = Vec::new();
        write::Printer::new(self, None)
            .print(format, &mut bytes)
            .expect("writing to memory does not fail");
        String::from_utf8(bytes).expect("the writers append only text")
    }

    /// Writes the four files into `folder`, which is created if missing. Each is replaced atomically.
    /// A target also needs the further files of [`Generated::write`].
    ///
    /// # Errors
    /// If a file cannot be written. The earlier files are then left whole.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let folder = folder.as_ref();
        Ok(files::write_programs(
            folder,
            &[files::Output {
                program: self,
                reaching_defs: None,
                further: &Default::default(),
                folder,
            }],
            |_| false,
        )?)
    }
}
