//! Compiles `rules/route/*.dl` into the ascent program that `src/derive/compiled.rs` includes,
//! and embeds every rule file for the evaluator.

// These are the crate's own modules, of which the build needs only a part.
#![allow(dead_code)]

#[path = "src/base"]
mod base {
    pub mod bounds;
    pub mod declared;
    pub mod diagnostic;
    pub mod grid;
    pub mod source;
    pub mod wording;
}
#[path = "src/datalog/language/mod.rs"]
mod language;
#[path = "src/datalog/to_ascent.rs"]
mod to_ascent;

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

    // The evaluator runs the rest. They are checked here, so that a mistake fails the build.
    let shared = read_folders(&["rules/program", "rules/lower"])?;
    let rules = rules.with_built_in(&shared)?;
    let analysis = read_folders(&["rules/analysis"])?;
    rules.clone().with_built_in(&analysis)?;
    let mut targets = Vec::new();
    for folder in sorted_entries("rules/targets")? {
        let files = read_folders(&[&format!("rules/targets/{folder}")])?;
        if let Some(warning) = rules.clone().with(&files)?.warnings.first() {
            return Err(warning.to_string().into());
        }
        targets.push(format!("({folder:?}, {})", listed(&files)));
    }
    let [route, shared, analysis] = [route, shared, analysis].map(|files| listed(&files));
    let targets = targets.join(", ");
    let embedded = format!(
        "type Files = &'static [(&'static str, &'static str)];
pub const ROUTE: Files = {route};
pub const SHARED: Files = {shared};
pub const ANALYSIS: Files = {analysis};
pub const TARGETS: &[(&str, Files)] = &[{targets}];"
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
