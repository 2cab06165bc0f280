//! `run`: kernels with data, and what it says when they go wrong.

mod alone;
mod before_writing;
mod causes;
mod counters;
mod data;
mod defaults;
mod files;
mod floats;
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

/// The same for a case under `operations/`, which may have no source.
pub fn operation(name: &str) -> Workspace {
    case_at(&corpus::fixtures().join("operations").join(name))
}

pub fn case_at(folder: &Path) -> Workspace {
    let names = ["source.mlir", "bindings.yaml", "result.json"];
    let copy = |workspace: Workspace, name| workspace.with(name, corpus::read(folder.join(name)));
    names.into_iter().filter(|name| folder.join(name).exists()).fold(Workspace::case(folder), copy)
}

impl Workspace {
    /// Takes the return, and the move before it, out of a kernel from [`straight`].
    fn without_return(&self) -> &Self {
        let kernel = self.read("k.mlir");
        let mut lines = Vec::from_iter(kernel.lines());
        lines.drain(lines.len() - 3..lines.len() - 1);
        self.write("k.mlir", lines.join("\n"));
        self
    }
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
