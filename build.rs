//! Compiles `rules/route/*.dl` into the ascent program that `src/derive/compiled.rs` includes.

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
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use base::diagnostic;
use base::source::Source;
use language::{Premise, RuleSet};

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
    let mut files = Vec::new();
    for entry in fs::read_dir("rules/route")? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "dl") {
            let name = format!("rules/route/{}", path.file_name().unwrap_or_default().display());
            files.push(Source::new(name, fs::read_to_string(&path)?));
        }
    }
    files.sort_by(|first, second| first.name.cmp(&second.name));
    let rules = RuleSet::built_in(&files)?;
    let program = to_ascent::translate(&rules).map_err(diagnostic::Error::from)?;
    let embedded: Vec<_> = files.iter().map(|file| (&file.name, &file.text)).collect();
    let code = format!(
        "{program}
/// The name and text of each rule file, for the run-time evaluator.
pub const FILES: [(&str, &str); {}] = {embedded:?};

/// Whether a rule looks at links that no route uses. If none does, they need not be loaded.
pub const READS_UNUSED_LINKS: bool = {};
",
        files.len(),
        reads_unused_links(&rules)
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("rules.rs"), code)?)
}

/// False if every `link` premise takes its id from a `hop`.
fn reads_unused_links(rules: &RuleSet) -> bool {
    let (link, hop) = (rules.find("link"), rules.find("hop"));
    rules.clauses.iter().any(|clause| {
        let premises = &clause.body.premises;
        let is_hopped = |slot| {
            premises.iter().any(|premise| {
                matches!(premise, Premise::Holds(atom)
                    if Some(atom.relation) == hop && atom.terms[2].as_variable() == Some(slot))
            })
        };
        let mut links =
            premises.iter().filter_map(Premise::atom).filter(|it| Some(it.relation) == link);
        links.any(|atom| !atom.terms[0].as_variable().is_some_and(is_hopped))
    })
}
