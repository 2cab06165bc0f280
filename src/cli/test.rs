//! `tilerules test`: runs the tests of rule files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use file_id::get_file_id;

use super::args::Test;
use super::console::{self, Rendered};
use super::sweep::{self, Item};
use super::{Failure, coverage, setup, table};
use crate::api::{reading, selection};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::engine::{Layer, Rules};
use crate::read::sketch::{self, Expectation};
use crate::{Compiler, Unit};

const RULES: &str = "dl";

/// Of one test or, without a name, of a file that could not be run.
struct Verdict {
    name: Option<String>,
    has_passed: bool,
    findings: Rendered,
}

/// What one file adds to the run.
#[derive(Default)]
struct Part {
    verdicts: Vec<Verdict>,
    /// The names that its kernels leave to the host.
    names: Vec<String>,
    rules: Option<Rules>,
}

pub fn run(arguments: &Test) -> Result<(), Failure> {
    let Test { loading, jobs, quiet, .. } = arguments;
    let paths = arguments.paths.iter().map(|path| tests_of(path)).collect::<Result<Vec<_>, _>>()?;
    let items = sweep::find_distinct(&paths, &[sketch::TESTS])?;
    let compiler = setup::for_inspection(loading)?;
    let parts = sweep::map(&items, *jobs, !quiet, |item| {
        of_file(arguments, &compiler, item).unwrap_or_else(|Error(errors)| {
            let findings = console::render(&errors);
            let verdicts = vec![Verdict { name: None, has_passed: false, findings }];
            Part { verdicts, ..Part::default() }
        })
    })?;

    let (mut passed, mut failed) = (0, 0);
    for (item, part) in items.iter().zip(&parts) {
        for Verdict { name, has_passed, findings } in &part.verdicts {
            *(if *has_passed { &mut passed } else { &mut failed }) += 1;
            if !has_passed || !quiet {
                let word = if *has_passed { "ok" } else { "FAILED" };
                let name = name.as_ref().map(|name| format!(": {name}")).unwrap_or_default();
                let file = table::one_line(&item.input.display().to_string());
                console::print(&format!("{word:6}  {file}{name}\n"))?;
                findings.tell();
            }
        }
    }
    let names = BTreeSet::from_iter(parts.iter().flat_map(|part| part.names.clone()));
    Error::unless_clean(selection::unused_flags(&compiler.options, &names, passed + failed > 0))?;
    if arguments.coverage {
        let rules = Vec::from_iter(parts.into_iter().filter_map(|part| part.rules));
        let mut counts = coverage::of_batch(&rules);
        counts.retain(|count| count.layer != Layer::BuiltIn);
        console::print(&format!("\n{}", coverage::as_text(&counts)))?;
    }
    if !quiet {
        console::print(&format!("{passed} passed, {failed} failed\n"))?;
    }
    if failed == 0 { Ok(()) } else { Err(Failure::Reported) }
}

/// A rule file stands for the tests beside it.
fn tests_of(path: &Path) -> Result<PathBuf, Diagnostic> {
    if path.is_dir() || sketch::is_sketch(path) || !path.exists() {
        return Ok(path.into());
    }
    let (name, tests) = (path.display(), path.with_extension(sketch::TESTS));
    match path.extension() {
        Some(extension) if extension == RULES && tests.exists() => Ok(tests),
        Some(extension) if extension == RULES => {
            Err(Diagnostic::error(format!("{name} has no tests"))
                .help(format!("write them in {}", tests.display())))
        }
        _ => Err(Diagnostic::error(format!("{name} is no file of tests"))
            .help("name a `.test` file, the `.dl` file beside one, or a folder")),
    }
}

fn of_file(arguments: &Test, shared: &Compiler, item: &Item) -> Result<Part, Error> {
    let text = item.text()?;
    let own = own_rules(arguments, &item.input).map(|path| reading::read(&path)).transpose()?;
    let mut compiler = shared.with_rule_files(own.as_slice())?;
    setup::tell_new_warnings(&compiler, std::slice::from_ref(shared));
    if arguments.coverage {
        coverage::start(&mut compiler);
    }
    coverage::start_if_logged(&mut compiler);
    let sketches = compiler.sketches(&item.input(), &text)?.into_iter();
    let (kernels, expectations): (Vec<_>, Vec<_>) = sketches
        .map(|sketch| {
            let name = sketch.kernel.name.clone();
            (sketch.kernel, (name, sketch.expectations))
        })
        .unzip();
    let names = selection::names_in(&selection::matching(&compiler.options, &kernels)).collect();
    let input = compiler.input(&item.input(), kernels)?;
    console::warn(&compiler.driver, &input.remarks)?;
    // The chosen units keep their order.
    let mut expectations = expectations.iter();
    let verdicts = input.units().filter_map(|unit| {
        let (_, own) = expectations.find(|(name, _)| *name == unit.name())?;
        Some(of_unit(&compiler, unit, own))
    });
    Ok(Part { verdicts: verdicts.collect(), names, rules: Some(compiler.driver.rules.clone()) })
}

/// The rule file of the tests' own name, unless a flag has loaded it already.
fn own_rules(Test { loading, without_rules, .. }: &Test, tests: &Path) -> Option<PathBuf> {
    let path = tests.with_extension(RULES);
    let id = get_file_id(&path).ok();
    let mut named = loading.rules.iter().cloned().chain(loading.targets.iter().map(PathBuf::from));
    let is_loaded = id.is_some() && named.any(|other| get_file_id(other).ok() == id);
    (!without_rules && !is_loaded && path.symlink_metadata().is_ok()).then_some(path)
}

fn of_unit(compiler: &Compiler, unit: Unit, expectations: &[Expectation]) -> Verdict {
    // No test can expect a fault in its own notation.
    let opened =
        Error::unless_clean(unit.parts.kernel.diagnostics.clone()).and_then(|_| unit.facts());
    let mut findings =
        opened.map_or_else(|Error(errors)| errors, |mut it| it.debug.judge(expectations));
    compiler.driver.deny(&mut findings);
    Verdict {
        name: Some(unit.name().into()),
        has_passed: !findings.iter().any(Diagnostic::is_error),
        findings: console::render(&findings),
    }
}
