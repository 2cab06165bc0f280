//! Turns a loop that Neura has mapped onto a CGRA into each tile's program, and proves it right.
//!
//! [`parse`] reads the mapped MLIR, [`generate`] derives and proves a [`Program`], [`check()`]
//! proves one from elsewhere, and [`Program::write`] saves its files.
//!
//! ```
//! use tilerules::{Architecture, Format, Program};
//!
//! let mlir = std::fs::read_to_string("examples/dot/mapped.mlir")?;
//! let yaml = std::fs::read_to_string("examples/dot/architecture.yaml")?;
//! let architecture = Architecture::parse("architecture.yaml", &yaml)?;
//! let kernel = &tilerules::parse("mapped.mlir", &mlir)?[0];
//!
//! let generated = tilerules::generate(kernel, &architecture)?;
//! assert!(generated.program.render(Format::Asm).starts_with("# Compiled II: 5"));
//!
//! // A program with one literal changed no longer computes the kernel.
//! let edited = generated.program.render(Format::Yaml).replace("#16", "#15");
//! let edited = Program::parse("edited.yaml", &edited)?;
//! let error = tilerules::check(kernel, &architecture, &edited).unwrap_err();
//! assert!(error.to_string().contains("should get #16, but gets #15"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod analysis;
mod backend;
mod base;
mod cli;
mod datalog;
mod engine;
mod inspect;
mod model;
mod pipeline;
mod prove;
mod read;
mod route;
mod run;
mod write;

use std::path::Path;

pub use base::diagnostic::{Diagnostic, Error};
#[doc(hidden)]
pub use cli::run as run_command_line;
pub use model::architecture::Architecture;
pub use model::kernel::Kernel;
pub use model::program::Program;
pub use write::Format;

use base::bounds;
use base::source::Source;
use model::array::Array;
use pipeline::{Driver, Unit};
use read::mlir;
use write::files;

/// A proved program.
#[derive(Debug)]
#[non_exhaustive]
pub struct Generated {
    /// The instructions of every tile.
    pub program: Program,
    /// What may surprise, though the proof holds.
    pub warnings: Vec<Diagnostic>,
}

/// Reads the mapped units of an MLIR text, in file order. `name` is its name in diagnostics.
///
/// # Errors
/// If the text is not MLIR, has no mapped unit, or has an operation that no program can express.
pub fn parse(name: &str, mlir: &str) -> Result<Vec<Kernel>, Error> {
    if mlir.len() as u64 > bounds::INPUT_BYTES {
        return Err(bounds::too_large(name).into());
    }
    let mut kernels = mlir::read(&Source::new(name, mlir))?;
    kernels.iter_mut().for_each(|kernel| mlir::typing::infer_types(kernel, None));
    Error::unless_clean(kernels.iter().flat_map(|kernel| kernel.diagnostics.clone()).collect())?;
    Ok(kernels)
}

/// Derives a kernel's program with the built-in rules, and proves it.
///
/// # Errors
/// If a route does not fit the array, no rule covers it, or the mapping fails the proof.
pub fn generate(kernel: &Kernel, architecture: &Architecture) -> Result<Generated, Error> {
    let (program, warnings) = drive(kernel, architecture, None)?;
    Ok(Generated { program, warnings })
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
    Ok(drive(kernel, architecture, Some(program))?.1)
}

/// The program and its warnings, with no target, rule file or bindings.
fn drive(
    kernel: &Kernel,
    architecture: &Architecture,
    given: Option<&Program>,
) -> Result<(Program, Vec<Diagnostic>), Error> {
    let (array, bindings) = (&Array::new(architecture, kernel), &Default::default());
    let outcome = Driver::default().run(Unit {
        kernel,
        array,
        bindings,
        source: None,
        given,
        expected: None,
    });
    let warnings = Error::unless_clean(outcome.diagnostics)?;
    Ok((outcome.program.expect("only an error leaves no program"), warnings))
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
