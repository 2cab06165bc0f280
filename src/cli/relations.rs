//! `tilerules relations`, which the prompt has too.

use serde_json::{Value, json};

use super::args::{Relations, ReportFormat};
use super::{Failure, console};
use crate::base::wording::{joined, shortened};
use crate::datalog::language::{Declaration, RuleSet};
use crate::{Compiler, Options, Text};

pub fn run(arguments: &Relations) -> Result<(), Failure> {
    let Relations { words, rules, target, format, deny_warnings } = arguments;
    let compiler = Compiler::new(Options {
        target: target.as_ref().map(Text::from),
        rules: rules.iter().map(Text::from).collect(),
        deny_warnings: *deny_warnings,
        ..Options::new()
    })?;
    console::report(compiler.warnings());
    console::print(&list(&compiler.driver.inspecting()?.rules.set, &words.join(" "), *format))
}

/// The relations that have `words` or, without any, all of them, the public ones first.
pub fn list(rules: &RuleSet, words: &str, format: ReportFormat) -> String {
    let relations = if words.trim().is_empty() {
        let mut all: Vec<_> = rules.visible().map(|(_, relation)| relation).collect();
        all.sort_by_key(|relation| !relation.is_public);
        all
    } else {
        rules.search(words)
    };
    match format {
        ReportFormat::Text if relations.is_empty() => {
            format!("no relation has `{}` in its name, columns or comment\n", shortened(words))
        }
        ReportFormat::Text => joined(relations.into_iter().map(as_text), "\n"),
        ReportFormat::Json => {
            format!("{:#}\n", Value::from_iter(relations.into_iter().map(as_json)))
        }
    }
}

fn as_text(relation: &Declaration) -> String {
    let Declaration { doc, source, span, is_public, .. } = relation;
    let scope = if *is_public { ", public" } else { "" };
    let meaning = if doc.is_empty() { String::new() } else { format!("    {doc}\n") };
    format!("{relation}\n{meaning}    {}{scope}\n", source.cite(*span))
}

fn as_json(relation: &Declaration) -> Value {
    let columns =
        relation.columns.iter().map(|it| json!({ "name": it.name, "type": it.type_name }));
    json!({
        "name": relation.name,
        "columns": Value::from_iter(columns),
        "meaning": relation.doc,
        "public": relation.is_public,
        "file": relation.source.name,
        "line": relation.source.line_number(relation.span.start()),
    })
}
