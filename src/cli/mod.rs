//! The command line: arguments, files, the terminal and exit codes.

mod args;
mod batch;
mod check;
mod console;
mod generate;
mod input;
mod inspect;
mod prompt;
mod report;
mod sweep;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::base::diagnostic::{Diagnostic, Error};
use args::{Arguments, Command};

/// Why a command does not exit with 0.
enum Failure {
    /// The input is wrong or cannot be read or written: exit 1.
    Input(Error),
    /// The answer is no, and the command has said why: exit 1.
    Reported,
    /// The command line is wrong: exit 2.
    Usage(Diagnostic),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Input(error.into())
    }
}

/// Runs the `tilerules` command on the process's arguments. It is public only for the binary.
pub fn run() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Generate(arguments) => generate::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Batch(arguments) => batch::run(&arguments),
        Command::Query(arguments) => inspect::query(&arguments),
        Command::Why(arguments) => inspect::why(&arguments),
        Command::View(arguments) => inspect::view(&arguments),
        Command::Relations(arguments) => inspect::relations(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tilerules", &mut script);
            console::print(&String::from_utf8_lossy(&script))
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Reported) => ExitCode::FAILURE,
        Err(Failure::Input(error)) => {
            console::report(error.diagnostics());
            ExitCode::FAILURE
        }
        Err(Failure::Usage(error)) => {
            console::report(&[error]);
            ExitCode::from(2)
        }
    }
}
