//! The commands and their flags. The doc comments here are the `--help` text.

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};

use crate::base::bounds;
use crate::model::bindings::Binding;

/// Turns a loop that Neura has mapped onto a CGRA into each tile's program, and checks it
#[derive(Parser)]
#[command(name = "tilerules", version)]
#[command(after_help = "Example:
  tilerules generate mapped.mlir --architecture-spec architecture.yaml -o out

Exit codes: 0 success, 1 bad input or a failed check, 2 bad usage.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Derive each tile's program, prove it, and write it as YAML, ASM and a graph
    #[command(after_help = "Examples:
  tilerules generate mapped.mlir -o out
  tilerules generate mapped.mlir --target zeonica --bind arg0=0 --bind arg1=256")]
    Generate(Generate),

    /// Prove that every operand of a program gets its value, and write nothing
    #[command(after_help = "Examples:
  tilerules check mapped.mlir --target vectorcgra --allow V13
  tilerules check mapped.mlir --program tmp-generated-instructions.yaml
  tilerules check --program new.yaml --against old.yaml")]
    Check(Check),

    /// Run a kernel and its program on data, print the results, and compare them
    #[command(after_help = "Examples:
  tilerules run mapped.mlir --bindings data.yaml
  tilerules run mapped.mlir --target zeonica --expect result.json")]
    Run(Run),

    /// Generate the programs of many kernels, in parallel
    #[command(after_help = "Examples:
  tilerules batch kernels/ -o out --target zeonica --target vectorcgra --expect result.json --format csv
  tilerules batch kernels/ -o out --rules mine.dl --coverage --deny-warnings")]
    Batch(Batch),

    /// Run the tests of rule files: sketched routes, and the rows, instructions or findings they expect
    #[command(after_help = "Examples:
  tilerules test mine.dl
  tilerules test rules/ --coverage

A test, in mine.test:
  test a_hold_is_refreshed
  (0,0) EAST $1 $1 NORTH
  expect transfer(_, (1,0), 2, $1, $1)")]
    Test(Test),

    /// Print the rows that satisfy a rule body, or open a prompt
    #[command(after_help = "Examples:
  tilerules query mapped.mlir 'deposit(mov, tile, time, _, $0), if time > 4'
  tilerules query mapped.mlir egress --format tsv
  tilerules query kernels/ 'pressure(tile, registers)' --sort -registers --limit 3")]
    #[command(override_usage = "tilerules query [OPTIONS] [INPUT]... [BODY]")]
    Query(Query),

    /// Write each relation as a tab-separated NAME.facts, for Soufflé, DuckDB or pandas
    #[command(after_help = "Example:
  tilerules facts mapped.mlir -o facts")]
    Facts(Facts),

    /// Explain an instruction, an operation, a fact or the II
    #[command(after_help = "Examples:
  tilerules why mapped.mlir %35
  tilerules why mapped.mlir ii
  tilerules why mapped.mlir 'egress(29, _, _, _, _)' --full")]
    Why(Why),

    /// Draw the array and its schedule as one self-contained HTML page
    #[command(after_help = "Example:
  tilerules view mapped.mlir -o mapping.html")]
    View(View),

    /// List or search the relations: their columns, their meanings and where they are defined
    #[command(after_help = "Examples:
  tilerules relations register slot
  tilerules relations --rules mine.dl")]
    Relations(Relations),

    /// Print a built-in target as one rule file, to start your own from, or list the targets
    #[command(after_help = "Example:
  tilerules rules zeonica > mine.dl")]
    Rules {
        /// The target's name
        name: Option<String>,
    },

    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Example:
  tilerules completions bash > ~/.local/share/bash-completion/completions/tilerules")]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(mut_arg("path", |input| input.required(true).help("Mapped MLIR, a .sketch or .test file, or - for standard input")))]
pub struct Generate {
    #[command(flatten)]
    pub input: Input,
    /// The folder to write into; it is created if missing
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    pub out_dir: PathBuf,
    /// How to print the findings and the repairs
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub input: Input,
    /// Check this instruction YAML, and not the one that `generate` would write
    #[arg(long, value_name = "FILE")]
    pub program: Option<PathBuf>,
    /// List what differs in meaning from this instruction YAML, whatever the ids and the order
    #[arg(long, value_name = "FILE")]
    pub against: Option<PathBuf>,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub input: Input,
    /// Run this instruction YAML, and not the one that `generate` would write
    #[arg(long, value_name = "FILE")]
    pub program: Option<PathBuf>,
    /// Fail unless the results are those in this JSON file, with `returned` and `arrays`
    #[arg(long, value_name = "FILE")]
    pub expect: Option<PathBuf>,
    /// Write each array, as the run leaves it, to NAME.npy in this folder
    #[arg(short, long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// List each firing with its cycle, tile, instruction and values
    #[arg(long)]
    pub trace: bool,
    /// Give up on a loop that has not returned after this many cycles
    #[arg(long, value_name = "N", default_value_t = bounds::DEFAULT_MAX_CYCLES)]
    #[arg(value_parser = clap::value_parser!(i64).range(1..=bounds::NUMBER))]
    pub max_cycles: i64,
    /// How to print the results
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
}

#[derive(Args)]
#[command(mut_arg("targets", |targets| targets.action(ArgAction::Append).help(
    "Generate for a machine that `tilerules rules` lists, or for FILE.dl; repeatable, with a row and a folder for each"
)))]
#[command(mut_arg("quiet", |quiet| quiet.help("Print one line for each failure, in place of its errors and of the table")))]
pub struct Batch {
    /// Mapped MLIR files, sketches, and folders to search for `*.mlir` and `*.sketch`
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The folder whose subfolders mirror the inputs
    #[arg(short, long, value_name = "DIR")]
    pub out_dir: PathBuf,
    /// How many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// How to print the results
    #[arg(long, default_value = "text")]
    pub format: BatchFormat,
    /// Also compare each run's results with the JSON file of this name beside its input
    #[arg(long, value_name = "NAME", conflicts_with = "no_check")]
    pub expect: Option<PathBuf>,
    /// Say how often each rule fired, and name those that never did
    #[arg(long)]
    pub coverage: bool,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
#[command(mut_arg("kernel", |kernel| kernel.help("Run only the tests of this name")))]
pub struct Test {
    /// NAME.test files, each run with the NAME.dl beside it; those rule files; or folders to search
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Leave out the rule file beside each file of tests, to see the tests fail without it
    #[arg(long)]
    pub without_rules: bool,
    /// Say how often each rule of yours fired, and name those that never did
    #[arg(long)]
    pub coverage: bool,
    /// How many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Print only the tests that fail
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct Query {
    /// Mapped MLIR files, sketches, folders to search for those, or - for standard input; with `--program`,
    /// one or none. Then BODY: a rule body, or a relation's name for all its rows; without it, a
    /// prompt opens
    #[arg(value_name = "INPUT")]
    pub words: Vec<PathBuf>,
    /// Ask about this instruction YAML, and not the generated program
    #[arg(long, value_name = "FILE")]
    pub program: Option<PathBuf>,
    #[command(flatten)]
    pub shape: Shape,
    /// How many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct Shape {
    /// How to print the rows
    #[arg(long, default_value = "table")]
    pub format: RowFormat,
    /// Print only these columns, in this order; the rows stay distinct
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = trimmed)]
    pub select: Vec<String>,
    /// Sort by these columns; -NAME is descending
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = trimmed)]
    #[arg(allow_hyphen_values = true)]
    pub sort: Vec<String>,
    /// Print only the first N rows
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Args)]
pub struct Facts {
    #[command(flatten)]
    pub input: Input,
    /// The folder to write into; it is created if missing
    #[arg(short, long, value_name = "DIR")]
    pub out_dir: PathBuf,
    /// Describe this instruction YAML, and not the generated program
    #[arg(long, value_name = "FILE")]
    pub program: Option<PathBuf>,
    /// Do not say what was written
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct Why {
    #[command(flatten)]
    pub input: Input,
    /// An instruction's id, an SSA name such as %35, a fact in which `_` matches anything, or `ii`
    pub subject: Option<String>,
    /// Ask about this instruction YAML, and not the generated program
    #[arg(long, value_name = "FILE")]
    pub program: Option<PathBuf>,
    /// Show each derivation down to the loaded facts
    #[arg(long)]
    pub full: bool,
}

#[derive(Args)]
pub struct View {
    #[command(flatten)]
    pub input: Input,
    /// The page to write [default: INPUT's name with .html, in the current folder]
    #[arg(short, long, value_name = "PAGE.html")]
    pub out: Option<PathBuf>,
    /// Show this instruction YAML and its findings, and not the generated program
    #[arg(long, value_name = "FILE")]
    pub program: Option<PathBuf>,
    /// Do not say where the page was written
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct Relations {
    /// List only those that have each of these words in their name, columns or comment
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,
    /// Also list this rule file's relations; repeatable
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Also list this target's relations
    #[arg(long, value_name = "TARGET")]
    pub target: Option<String>,
    /// Fail if a rule file draws a warning
    #[arg(long)]
    pub deny_warnings: bool,
    /// How to print the list
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
}

#[derive(Args, Clone)]
pub struct Input {
    /// Mapped MLIR, a .sketch or .test file, or - for standard input. With `--program`, it may be left out
    #[arg(value_name = "INPUT")]
    pub path: Option<PathBuf>,
    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args, Clone)]
pub struct Loading {
    /// The array's YAML [default: architecture.yaml beside the input, else a plain mesh]
    #[arg(long, value_name = "FILE")]
    pub architecture_spec: Option<PathBuf>,
    /// Work on this unit only: a function's name, or FUNCTION.K for its K-th kernel
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Add this file's rules and relations; repeatable
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Repair the program for a machine, and hold it to its limits: a name that `tilerules rules` lists, or FILE.dl
    #[arg(long = "target", value_name = "TARGET", action = ArgAction::Set)]
    pub targets: Vec<String>,
    /// Leave the program as routing gives it
    #[arg(long)]
    pub no_repair: bool,
    /// Make the errors of a limit warnings; repeatable
    #[arg(long, value_name = "LIMIT", value_delimiter = ',', value_parser = trimmed)]
    pub allow: Vec<String>,
    /// Make every warning an error, except those of the limits that `--allow` names
    #[arg(long)]
    pub deny_warnings: bool,
    /// Values and arrays for the kernel's names [default: bindings.yaml beside the input]
    #[arg(long, value_name = "FILE")]
    pub bindings: Option<PathBuf>,
    /// Give a name such as arg0 or @table its value, over any in the bindings; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    pub bind: Vec<Binding>,
    /// The LLVM-dialect file that Neura read [default: the one beside the input that its locations name]
    #[arg(long, value_name = "FILE")]
    pub source: Option<PathBuf>,
    /// How far two floats may differ, relative to the larger [default: 0, or 1e-4 where a target narrows doubles]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    pub tolerance: Option<f64>,
    /// Stop a rule or query that makes more rows than this
    #[arg(long, value_name = "N", default_value_t = bounds::DEFAULT_MAX_ROWS)]
    pub max_rows: usize,
}

#[derive(Args)]
pub struct Writing {
    /// Write the program without the proof, the target's limits and the run on its data
    #[arg(long)]
    pub no_check: bool,
    /// Print only errors and warnings
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum BatchFormat {
    Text,
    Csv,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum RowFormat {
    Table,
    Tsv,
    Csv,
    Json,
}

fn trimmed(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.trim().into())
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let fraction = text.trim().parse().ok().filter(|fraction| (0.0..1.0).contains(fraction));
    fraction.ok_or("give a number from 0 to below 1, such as 1e-6")
}
