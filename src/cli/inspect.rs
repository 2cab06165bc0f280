//! `query`, `why`, `view` and `relations`: the commands for when something is wrong.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::args::{Input, Query, Relations, ReportFormat, View, Why};
use super::input::{self, Setup};
use super::{Failure, console, output, prompt, report};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::{counted, joined};
use crate::datalog::Depth;
use crate::datalog::language::RuleSet;
use crate::derive::Rules;
use crate::inspect::Workbench;
use crate::inspect::view;
use crate::model::array::Array;
use crate::read::mlir;

pub fn query(Query { input, body, format }: &Query) -> Result<(), Failure> {
    if body.is_none() && input::is_stdin(&input.path) {
        let error = Diagnostic::error("the prompt needs standard input, which holds the kernel");
        return Err(Failure::Usage(
            error.help("give the query as an argument, or the kernel as a file"),
        ));
    }
    with_workbench(input, |mut bench, rules| match body {
        Some(body) => {
            let answer = bench.query(body)?;
            console::report(&answer.warnings);
            console::print(&report::rows(&bench.database, &answer, *format))
        }
        None => prompt::run(bench, rules, *format),
    })
}

pub fn why(Why { input, subject, full }: &Why) -> Result<(), Failure> {
    with_workbench(input, |mut bench, _| {
        let explanation = bench.why(subject, if *full { Depth::FULL } else { Depth::SHORT })?;
        console::report(&explanation.warnings);
        console::print(&explanation.text)?;
        if explanation.holds { Ok(()) } else { Err(Failure::Reported) }
    })
}

fn with_workbench(
    input: &Input,
    work: impl FnOnce(Workbench, Rules) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let setup = Setup::new(&input.loading)?;
    let kernels = mlir::salvage(&input::read(&input.path)?)?;
    let kernel = setup.select_one(&kernels)?;
    let architecture = setup.architecture(&input.path)?;
    let (array, rules) = (Array::new(&architecture, kernel), setup.all_rules()?);
    let bench = Workbench::open(kernel, &array, &rules)?;
    console::report(architecture.warnings());
    console::report_as_warnings(&bench.diagnostics);
    work(bench, rules)
}

pub fn view(arguments: &View) -> Result<(), Failure> {
    let View { input, program, consumer, .. } = arguments;
    let setup = Setup::new(&input.loading)?;
    let source = input::read(&input.path)?;
    let kernels = mlir::salvage(&source)?;
    let (selected, foreign) = setup.select_with_program(&kernels, program.as_deref())?;
    input::refuse_unused_bindings(consumer, input::names_in(&selected))?;
    let (architecture, rules) = (setup.architecture(&input.path)?, setup.all_rules()?);
    let pipeline = setup.pipeline(&input.path, consumer)?;
    let (mut units, mut count) = (Vec::new(), 0);
    for kernel in selected {
        let array = Array::new(&architecture, kernel);
        let mut bench = Workbench::open(kernel, &array, &rules)?;
        pipeline.consumer.adapt(&mut bench.program);
        // The proof of a program with holes in it would only repeat what made them.
        let is_whole = !kernel.is_excerpt && !bench.diagnostics.iter().any(Diagnostic::is_error);
        let findings = match &foreign {
            Some(program) => pipeline.check(kernel, &array, program),
            None if is_whole => {
                [bench.diagnostics.clone(), pipeline.judge(kernel, &array, &bench.program)].concat()
            }
            None => {
                let skipped = consumer.target.map(|_| view::target_not_checked(kernel));
                bench.diagnostics.iter().cloned().chain(skipped).collect()
            }
        };
        let findings = [architecture.warnings(), &findings].concat();
        console::report_as_warnings(&findings);
        count += findings.len();
        units.push(view::unit(&bench, foreign.as_ref().unwrap_or(&bench.program), &findings));
    }
    let path = page_path(arguments);
    let program_name = program.as_ref().map(|path| path.display().to_string());
    output::write_file(&path, &view::page(&source.name, program_name.as_deref(), units))?;
    if !arguments.quiet {
        console::tell(&format!("wrote {}, with {}\n", path.display(), counted(count, "finding")));
    }
    Ok(())
}

fn page_path(View { input, out, .. }: &View) -> PathBuf {
    let stem = input.path.file_name().filter(|_| !input::is_stdin(&input.path));
    out.clone().unwrap_or_else(|| Path::new(stem.unwrap_or("view".as_ref())).with_extension("html"))
}

pub fn relations(Relations { rules, format }: &Relations) -> Result<(), Failure> {
    let rules = input::rules(rules, bounds::DEFAULT_MAX_ROWS)?;
    console::print(&list_relations(&rules.set, *format))
}

/// The public relations come first.
pub fn list_relations(rules: &RuleSet, format: ReportFormat) -> String {
    let mut relations: Vec<_> = rules.visible().map(|(_, relation)| relation).collect();
    relations.sort_by_key(|relation| !relation.is_public);
    if format == ReportFormat::Text {
        let entries = relations.iter().map(|it| {
            let scope = if it.is_public { ", public" } else { "" };
            let meaning =
                if it.doc.is_empty() { String::new() } else { format!("    {}\n", it.doc) };
            format!("{it}\n{meaning}    {}{scope}\n", it.source.cite(it.span))
        });
        return joined(entries, "\n");
    }
    let entries = relations.iter().map(|it| {
        json!({
            "name": it.name,
            "columns": it.columns.iter().map(|it| json!({ "name": it.name, "type": it.type_name })).collect::<Value>(),
            "meaning": it.doc,
            "public": it.is_public,
            "file": it.source.name,
            "line": it.source.line_number(it.span.start()),
        })
    });
    format!("{:#}\n", entries.collect::<Value>())
}
