//! Turns a loop that Neura has mapped onto a CGRA into each tile's program, and proves it right.
//!
//! A [`Compiler`] loads the [`Options`] once, and opens any number of inputs. Each [`Unit`] of an
//! input has the commands as methods: [`generate`](Unit::generate), [`check`](Unit::check),
//! [`run`](Unit::run), and [`facts`](Unit::facts) for queries.
//!
//! ```
//! use tilerules::{Compiler, Number, Options, Text};
//!
//! let rules = Text::new("busy.dl", "relation busy(tile: Tile); busy(t) <-- tile(_, t);");
//! let compiler = Compiler::new(Options::new().target("zeonica").rules(rules))?;
//! let input = compiler.open("examples/dot/mapped.mlir")?;
//! let unit = input.only()?;
//!
//! let program = unit.generate()?.program;
//! assert!(program.instructions().any(|instruction| instruction.opcode == "MUL"));
//! assert!(matches!(unit.run()?.returned, Some(Number::Integer(_))));
//! assert!(unit.facts()?.query("busy(tile)")?.rows.len() > 1);
//! # Ok::<(), tilerules::Error>(())
//! ```
//!
//! [`parse`], [`generate`] and [`check()`] work on texts alone, with no target, rule file or data.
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
mod api;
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

pub use api::compiler::Compiler;
pub use api::facts::{Facts, Rows, Value};
pub use api::in_memory::{check, generate, parse};
pub use api::instruction::{Instruction, Operand};
pub use api::options::{Options, Text};
pub use api::run::Run;
pub use api::unit::{Generated, Input, Unit};
pub use base::diagnostic::{Diagnostic, Error};
pub use base::grid::Tile;
#[doc(hidden)]
pub use cli::run as run_command_line;
pub use model::architecture::Architecture;
pub use model::bindings::Number;
pub use model::kernel::Kernel;
pub use model::program::Program;
pub use write::Format;
