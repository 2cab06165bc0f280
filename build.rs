//! Compiles `rules/route/*.dl` into the ascent program that `src/engine/compiled.rs` includes,
//! writes the structs of `src/engine/row.rs`, and embeds every rule file for the evaluator, as text and already parsed.

// These are the crate's own modules, of which the build needs only a part.
#![allow(dead_code)]

#[path = "src/base"]
mod base {
    pub mod bounds;
    pub mod declared;
    pub mod diagnostic;
    pub mod grid;
    pub mod parsing;
    pub mod source;
    pub mod wording;
}
#[path = "src/datalog/language/mod.rs"]
mod language;
#[path = "src/datalog/to_ascent.rs"]
mod to_ascent;
#[path = "src/datalog/to_rows.rs"]
mod to_rows;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs, io};

use base::diagnostic;
use base::source::Source;
use language::RuleSet;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=rules");
    match compile_rules() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn compile_rules() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let route = read_folders(&["rules/route"])?;
    let rules = RuleSet::built_in(&route)?;
    let program = to_ascent::translate(&rules).map_err(diagnostic::Error::from)?;
    fs::write(out.join("rules.rs"), program)?;

    let route_relations = rules.relations.len();
    let embed = |name: &str, rules: &RuleSet| {
        fs::write(out.join(name), rules.snapshot())
            .map(|()| format!(r#"include_bytes!(concat!(env!("OUT_DIR"), "/{name}"))"#))
    };
    // The evaluator runs the rest. They are checked here, so that a mistake fails the build.
    let shared = read_folders(&["rules/program", "rules/backend"])?;
    let rules = rules.with_built_in(&shared)?;
    let plain = embed("plain.set", &rules)?;
    let analysis = read_folders(&["rules/analysis"])?;
    let all = rules.clone().with_built_in(&analysis)?;
    fs::write(out.join("rows.rs"), to_rows::translate(&all))?;
    let with_analysis = embed("analysis.set", &all)?;
    let (mut targets, mut with_target) = (Vec::new(), Vec::new());
    for folder in sorted_entries("rules/targets")? {
        let files = read_folders(&[&format!("rules/targets/{folder}")])?;
        let rules = rules.clone().with(&files)?;
        if let Some(warning) = rules.warnings.first() {
            return Err(warning.to_string().into());
        }
        targets.push(format!("({folder:?}, {})", listed(&files)));
        with_target.push(embed(&format!("target-{folder}.set"), &rules)?);
    }
    let [route, shared, analysis] = [route, shared, analysis].map(|files| listed(&files));
    let [targets, with_target] = [targets, with_target].map(|list| list.join(", "));
    let embedded = format!(
        "type Files = &'static [(&'static str, &'static str)];
pub static ROUTE: Files = {route};
pub static SHARED: Files = {shared};
pub static ANALYSIS: Files = {analysis};
pub static TARGETS: &[(&str, Files)] = &[{targets}];
pub const ROUTE_RELATIONS: usize = {route_relations};
/// Snapshots of `ROUTE` and `SHARED`: alone, with `ANALYSIS`, and with each of `TARGETS`.
pub static PLAIN: &[u8] = {plain};
pub static WITH_ANALYSIS: &[u8] = {with_analysis};
pub static WITH_TARGET: &[&[u8]] = &[{with_target}];"
    );
    Ok(fs::write(out.join("embedded.rs"), embedded)?)
}

fn sorted_entries(folder: &str) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names: Vec<_> = names.collect::<io::Result<_>>()?;
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

fn read_folders(folders: &[&str]) -> io::Result<Vec<Arc<Source>>> {
    let mut files = Vec::new();
    for folder in folders {
        for name in sorted_entries(folder)?.iter().filter(|name| name.ends_with(".dl")) {
            let path = format!("{folder}/{name}");
            files.push(Source::new(&path, fs::read_to_string(&path)?));
        }
    }
    Ok(files)
}

fn listed(files: &[Arc<Source>]) -> String {
    format!("&{:?}", Vec::from_iter(files.iter().map(|file| (&file.name, &file.text))))
}
