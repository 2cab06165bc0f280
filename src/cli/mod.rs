//! The command line: arguments, files, the terminal and exit codes.

mod against;
mod args;
mod batch;
mod batch_rows;
mod batch_text;
mod check;
mod console;
mod coverage;
mod facts;
mod folders;
mod generate;
mod inspect;
mod prompt;
mod query;
mod relations;
mod report;
mod run;
mod setup;
mod sweep;
mod table;
mod test;
mod verdict;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::wording::is_control;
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
        match error.into() {
            Error(mut errors) if errors.len() == 1 && errors[0].details.is_misuse => {
                Self::Usage(errors.remove(0))
            }
            error => Self::Input(error),
        }
    }
}

impl Failure {
    /// What has still to be said.
    fn diagnostics(&self) -> &[Diagnostic] {
        match self {
            Self::Input(error) => error.diagnostics(),
            Self::Reported => &[],
            Self::Usage(error) => std::slice::from_ref(error),
        }
    }
}

/// clap quotes a wrong argument as it stands, and a shell may have taken that from a file's name.
fn parse_arguments() -> Arguments {
    Arguments::try_parse().unwrap_or_else(|error| {
        let has_control = |argument: OsString| argument.to_string_lossy().contains(is_control);
        if error.use_stderr() && std::env::args_os().any(has_control) {
            console::tell(&error.render().to_string());
            std::process::exit(error.exit_code());
        }
        error.exit()
    })
}

/// `-` stands for a stream, which cannot hold several files.
fn refuse_stream(out_dir: &Path) -> Result<(), Failure> {
    if out_dir == Path::new("-") {
        let error =
            Diagnostic::error("`-o -` is standard output, and this command writes a folder");
        return Err(Failure::Usage(error.help("name a folder; one that is called `-` is `./-`")));
    }
    Ok(())
}

fn dispatch(command: Command) -> Result<(), Failure> {
    if let Command::Generate(args::Generate { out_dir, .. })
    | Command::Run(args::Run { out_dir: Some(out_dir), .. })
    | Command::Batch(args::Batch { out_dir, .. })
    | Command::Facts(args::Facts { out_dir, .. }) = &command
    {
        refuse_stream(out_dir)?;
    }
    match command {
        Command::Generate(arguments) => generate::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Batch(arguments) => batch::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Query(arguments) => query::run(&arguments),
        Command::Facts(arguments) => facts::run(&arguments),
        Command::Why(arguments) => inspect::why(&arguments),
        Command::View(arguments) => inspect::view(&arguments),
        Command::Relations(arguments) => relations::run(&arguments),
        Command::Rules { name } => inspect::rules(name.as_deref()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tilerules", &mut script);
            console::print(&String::from_utf8_lossy(&script))
        }
    }
}

/// Runs the `tilerules` command on the process's arguments. It is public only for the binary.
pub fn run() -> ExitCode {
    let outcome =
        dispatch(parse_arguments().command).and(coverage::append_to_log().map_err(Failure::from));
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    console::report(failure.diagnostics());
    if matches!(failure, Failure::Usage(_)) { ExitCode::from(2) } else { ExitCode::FAILURE }
}
