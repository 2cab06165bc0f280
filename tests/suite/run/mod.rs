//! `run`: kernels with data, and what it says when they go wrong.

mod alone;
mod before_writing;
mod causes;
mod data;
mod files;
mod hazards;
mod operations;
mod results;
mod sources;

use std::path::Path;

use crate::corpus;
use crate::workspace::Workspace;

/// A case under `runs/`, with its kernel as `k.mlir` beside its data and its source.
pub fn case(name: &str) -> Workspace {
    case_at(&corpus::fixtures().join("runs").join(name))
}

/// The same for a case under `reports/`.
pub fn report(name: &str) -> Workspace {
    case_at(&corpus::fixtures().join("reports").join(name))
}

pub fn case_at(folder: &Path) -> Workspace {
    let names = ["source.mlir", "bindings.yaml", "result.json"];
    let copy = |workspace: Workspace, name| workspace.with(name, corpus::read(folder.join(name)));
    names.into_iter().fold(Workspace::case(folder), copy)
}

/// A kernel of one iteration on one tile, from lines of `operation(uses) {attributes} : type`.
/// The result of line n is `%n`, from 1, and the last line's is returned.
pub fn straight(arguments: &str, lines: &[&str]) -> Workspace {
    let returning = format!("return_value(%{}) {{}} : ()", lines.len());
    let mut body = String::new();
    for (time, line) in (1..).zip(lines.iter().copied().chain([&*returning])) {
        let (name, rest) = line.split_once('(').unwrap();
        let (uses, rest) = rest.split_once(") {").unwrap();
        let (attributes, rest) = rest.split_once("} : ").unwrap();
        let (result, location) = rest.split_at(rest.find(" loc(").unwrap_or(rest.len()));
        let mut moves = Vec::new();
        for used in uses.split(", ").filter(|used| !used.is_empty()) {
            let (from, id) = (used[1..].parse::<usize>().unwrap(), 100 * time + moves.len());
            let hold = |step| {
                format!(
                    "{{resource = \"register\", per_tile_register_id = {from}, time_step = {step}}}"
                )
            };
            let steps = (from..time).map(hold).collect::<Vec<_>>().join(", ");
            body += &format!(
                "  %m{id} = \"neura.data_mov\"({used}) {{dfg_id = {id}, mapping_locs = [{steps}]}} : () -> ()\n"
            );
            moves.push(format!("%m{id}"));
        }
        let (head, result) = match result {
            "()" => (String::new(), result.into()),
            _ => (format!("%{time} = "), format!("!neura.data<{result}, i1>")),
        };
        let place =
            format!("mapping_locs = [{{resource = \"tile\", x = 0, y = 0, time_step = {time}}}]");
        let attributes = [&format!("dfg_id = {time}"), &place, attributes].join(", ");
        let (uses, attributes) = (moves.join(", "), attributes.trim_end_matches(", "));
        body += &format!(
            "  {head}\"neura.{name}\"({uses}) {{{attributes}}} : () -> {result}{location}\n"
        );
    }
    let info = "mapping_info = {compiled_ii = 16 : i32, x_tiles = 4 : i32, y_tiles = 4 : i32}";
    Workspace::empty()
        .with("k.mlir", format!("func.func @k({arguments}) attributes {{{info}}} {{\n{body}}}\n"))
}
