//! Turns a command's flags into the library's compiler and input.

use std::path::Path;

use super::args::{self, Loading};
use super::{Failure, console, coverage};
use crate::api::compiler::KernelReader;
use crate::api::reading;
use crate::base::diagnostic::Diagnostic;
use crate::{Compiler, Input, Options, Program, Text};

pub fn compiler(loading: &Loading) -> Result<Compiler, Failure> {
    Ok(for_each_target(loading)?.remove(0))
}

/// One for each `--target`, or one without any.
pub fn for_each_target(loading: &Loading) -> Result<Vec<Compiler>, Failure> {
    let others = Vec::from_iter(loading.targets.iter().skip(1).map(Text::from));
    let mut all = Compiler::for_each_target(options(loading), &others)?;
    for (index, compiler) in all.iter().enumerate() {
        tell_new_warnings(compiler, &all[..index]);
    }
    all.iter_mut().for_each(coverage::start_if_logged);
    Ok(all)
}

/// For the commands that go on past errors, and ask the evaluator.
pub fn for_inspection(loading: &Loading) -> Result<Compiler, Failure> {
    let mut compiler = Compiler::new(options(loading))?;
    console::report(compiler.warnings());
    compiler.driver = compiler.driver.inspecting()?;
    coverage::start_if_logged(&mut compiler);
    Ok(compiler)
}

/// Compilers that share a rule file would each repeat its warnings.
pub fn tell_new_warnings(compiler: &Compiler, earlier: &[Compiler]) {
    let told = Vec::from_iter(earlier.iter().flat_map(Compiler::warnings).map(ToString::to_string));
    let fresh = compiler.warnings().iter().filter(|it| !told.contains(&it.to_string()));
    console::report(&Vec::from_iter(fresh.cloned()));
}

fn options(loading: &Loading) -> Options {
    Options {
        target: loading.targets.first().map(Text::from),
        rules: loading.rules.iter().map(Text::from).collect(),
        architecture_spec: loading.architecture_spec.as_ref().map(Text::from),
        bindings: loading.bindings.as_ref().map(Text::from),
        bind: loading.bind.clone(),
        source: loading.source.as_ref().map(Text::from),
        kernel: loading.kernel.clone(),
        allow: loading.allow.clone(),
        no_repair: loading.no_repair,
        deny_warnings: loading.deny_warnings,
        tolerance: loading.tolerance,
        max_rows: loading.max_rows,
        ..Options::new()
    }
}

/// Reads a command's one input, its `--program`, or both.
pub fn open(
    compiler: &Compiler,
    input: &args::Input,
    program: Option<&Path>,
    read_mlir: KernelReader,
) -> Result<Input, Failure> {
    match (&input.path, program) {
        (Some(path), None) => Ok(compiler.open_with(&path.into(), read_mlir)?),
        (Some(path), Some(program)) => {
            let input = compiler.open_with(&path.into(), read_mlir)?;
            let given = Some(Program::read(&reading::read(program)?)?);
            input.only()?;
            Ok(Input { given, ..input })
        }
        (None, Some(program)) => Ok(compiler.open_program(&program.into())?),
        (None, None) => {
            let help = "name a mapped MLIR file, or give `--program`";
            Err(Failure::Usage(Diagnostic::error("there is no input").help(help)))
        }
    }
}
