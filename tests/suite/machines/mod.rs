//! Machines that a rule file describes: the examples, wrong edits, targets and given programs.

mod edits;
mod examples;
mod given;
mod outputs;
mod released;
mod resources;
mod targets;

use crate::corpus::{project, read};
use crate::workspace::{Workspace, files};

/// What a target needs for `dot`, whose case has no source.
const BOUND: &str = "--bind arg0=0 --bind arg1=16 --allow STRIDE";

/// Subtracts, and compares the difference. There is a free cycle before each operation.
const COMPARISON: &str = "
    %a = constant at 0,0 0 {value = 7}
    %m = data_mov %a via EAST $0
    %b = sub %m at 1,0 2 {rhs_value = 3}
    %n = data_mov %b via $1 $1
    %c = icmp %n at 1,0 4 {cmpType = \"sgt\", rhs_value = 5}";

fn example(name: &str) -> String {
    read(project().join("examples").join(name))
}

/// With each file of `examples/rules` beside the kernel.
fn with_examples(workspace: Workspace) -> Workspace {
    for (path, text) in files(&project().join("examples/rules")) {
        workspace.write(path.to_str().unwrap(), text);
    }
    workspace
}

fn dot() -> Workspace {
    with_examples(Workspace::case("same/dot.mesh_4x4"))
}

/// The sketch, with every value an `i32` but a comparison's.
fn typed(ii: i64, sketch: &str) -> Workspace {
    let give_types = |line: &str| {
        let operands = line.split(['(', ')']).nth(1).unwrap_or_default().matches('%').count();
        let result = if line.contains("icmp") { "i1" } else { "i32" };
        line.replace("() -> ()", &format!("({}) -> {result}", vec!["i32"; operands].join(", ")))
            + "\n"
    };
    let mlir: String = crate::sketch::mlir(ii, sketch).lines().map(give_types).collect();
    with_examples(Workspace::empty().with("k.mlir", mlir))
}
