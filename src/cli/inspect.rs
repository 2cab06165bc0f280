//! `why`, `view` and `rules`: the commands for when something is wrong.

use std::path::{Path, PathBuf};

use super::args::{Input, View, Why};
use super::{Failure, console, setup};
use crate::api::{reading, targets, writing};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::{counted, joined};
use crate::datalog::Depth;
use crate::engine::{self, embedded};
use crate::inspect::view;
use crate::read::mlir;
use crate::{Facts, Unit};

pub fn why(Why { input, subject, program, full }: &Why) -> Result<(), Failure> {
    let (input, subject) = split_question(input, program.as_deref(), subject.as_deref());
    let subject = subject.ok_or_else(|| {
        Failure::Usage(
            Diagnostic::error("`why` needs a subject")
                .help("give an instruction's id, an SSA name, a fact or `ii`"),
        )
    })?;
    let depth = if *full { Depth::FULL } else { Depth::SHORT };
    with_facts(&input, program.as_deref(), Some(depth), |mut facts, unit| {
        let explanation = facts.debug.why(&subject, depth)?;
        console::warn(&unit.input.driver, &explanation.warnings)?;
        console::print(&explanation.text)?;
        if explanation.holds { Ok(()) } else { Err(Failure::Reported) }
    })
}

/// With `--program`, INPUT may be left out. A lone argument that names no file is then the question.
fn split_question(
    input: &Input,
    program: Option<&Path>,
    question: Option<&str>,
) -> (Input, Option<String>) {
    match (&input.path, question) {
        (Some(lone), None) if program.is_some() && !lone.is_file() && !reading::is_stdin(lone) => {
            (Input { path: None, ..input.clone() }, Some(lone.display().to_string()))
        }
        _ => (input.clone(), question.map(String::from)),
    }
}

pub fn with_facts(
    input: &Input,
    program: Option<&Path>,
    explains: Option<Depth>,
    work: impl for<'a> FnOnce(Facts<'a>, Unit<'a>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut compiler = setup::for_inspection(&input.loading)?;
    compiler.driver.explains = explains;
    let input = setup::open(&compiler, input, program, mlir::salvage)?;
    let unit = input.only()?;
    let facts = unit.facts()?;
    console::warn(&compiler.driver, &[&input.remarks, facts.findings()].concat())?;
    work(facts, unit)
}

pub fn view(arguments: &View) -> Result<(), Failure> {
    let View { input, program, .. } = arguments;
    let compiler = setup::for_inspection(&input.loading)?;
    let (mut name, mut pages, mut count) = (String::new(), Vec::new(), 0);
    let input = setup::open(&compiler, input, program.as_deref(), mlir::salvage)?;
    for unit in input.units() {
        let mut debug = unit.facts()?.debug;
        let samples = debug.sample();
        let findings = [&input.remarks[..], &debug.diagnostics].concat();
        console::warn(&compiler.driver, &findings)?;
        count += findings.len();
        name.clone_from(&unit.parts.kernel.source.name);
        let mut page = view::unit(&debug, &findings, samples.as_ref());
        page["load"] = view::load(&mut debug)?;
        pages.push(page);
    }

    let path = page_path(arguments);
    let program_name = program.as_ref().map(|path| path.display().to_string());
    let page = view::page(&name, program_name.as_deref(), pages);
    if path == Path::new("-") {
        return console::print(&page);
    }
    writing::texts(&[(path.clone(), page)])?;
    if !arguments.quiet {
        console::tell(&format!("wrote {}, with {}\n", path.display(), counted(count, "finding")));
    }
    Ok(())
}

fn page_path(View { input, out, program, .. }: &View) -> PathBuf {
    let named = input.path.as_ref().or(program.as_ref()).filter(|path| !reading::is_stdin(path));
    let stem = named.and_then(|path| path.file_name()).unwrap_or("view".as_ref());
    out.clone().unwrap_or_else(|| Path::new(stem).with_extension("html"))
}

pub fn rules(name: Option<&str>) -> Result<(), Failure> {
    let Some(name) = name else {
        return console::print(
            &(joined(embedded::TARGETS.iter().map(|(name, _)| name), "\n") + "\n"),
        );
    };
    let files = engine::built_in_target(name).ok_or_else(|| targets::unknown(name))?;
    console::print(&joined(files.iter().map(|file| &file.text), "\n"))
}
