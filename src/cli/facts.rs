//! `tilerules facts`: every relation as a file that other tools load.

use std::path::PathBuf;

use super::args::Facts;
use super::{Failure, console, setup, table};
use crate::api::writing;
use crate::base::wording::{counted, joined};
use crate::datalog::language::Type;
use crate::datalog::{Answer, Cell, Database};
use crate::read::mlir;
use crate::write::manifest;

pub fn run(Facts { input, out_dir, program, quiet }: &Facts) -> Result<(), Failure> {
    let compiler = setup::for_inspection(&input.loading)?;
    let mut files: Vec<(PathBuf, String)> = Vec::new();
    let (mut folders, mut summary) = (Vec::new(), String::new());
    let input = setup::open(&compiler, input, program.as_deref(), mlir::salvage)?;
    console::warn(&compiler.driver, &input.remarks)?;
    for unit in input.units() {
        let mut debug = unit.facts()?.debug;
        console::warn(&compiler.driver, &debug.diagnostics)?;
        let (name, folder) = (unit.name(), unit.folder(out_dir));
        let relations = debug.all_relations()?;
        let rows = relations.iter().map(|(_, answer)| answer.rows.len()).sum();
        let [count, rows] = [counted(relations.len(), "relation"), counted(rows, "row")];
        summary += &format!("{name}: {count}, {rows}, written to {}\n", folder.display());
        let mut listed = String::new();
        for (relation, answer) in &relations {
            let (name, text) =
                (format!("{relation}.facts"), lines(&debug.session.database, answer));
            listed += &manifest::line(&name, text.as_bytes());
            files.push((folder.join(name), text));
        }
        files.push((folder.join(manifest::FILE_NAME), listed));
        folders.push(folder);
    }

    writing::facts(out_dir, &folders, &files)?;
    if !quiet {
        console::tell(&summary);
    }
    Ok(())
}

/// With no header, and `()` for the row of a relation without columns, as Soufflé reads them.
fn lines(database: &Database, Answer { columns, rows, .. }: &Answer) -> String {
    let field = |(&(_, ty), &cell): (&(String, Type), &Cell)| {
        // Some readers would take a quote at the start for syntax, and others not.
        match table::one_line(&database.show(ty, cell)) {
            text if text.starts_with('"') => text.replacen('"', "\\u0022", 1),
            text => text,
        }
    };
    let line = |row: &Vec<Cell>| match row.is_empty() {
        true => "()\n".into(),
        false => joined(columns.iter().zip(row).map(field), "\t") + "\n",
    };
    rows.iter().map(line).collect()
}
