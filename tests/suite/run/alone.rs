//! `run --program` without the MLIR.

use serde_json::json;

use super::case;
use crate::workspace::*;

#[test]
fn a_program_runs_without_its_kernel() {
    // The last two need another tile's store, and floats in an array of zeros.
    for name in ["dot_n.mesh_2x2", "gemm.edge_4x4", "recur.edge_4x4", "saxpy.edge_4x4"] {
        let workspace = case(name);
        workspace.run("generate k.mlir --target zeonica").succeeds();
        let run =
            workspace.run(&format!("run --program {YAML} --target zeonica --expect result.json"));
        let cycles =
            workspace.run("run k.mlir --target zeonica --format json").json()["cycles"].clone();
        run.succeeds().prints(&format!("{cycles} cycles"));
    }
}

#[test]
fn a_wrong_expectation_or_a_crash_fails_without_the_kernel_too() {
    let workspace = case("dot_n.mesh_2x2").with("other.json", r#"{"returned": 123456}"#);
    workspace.run("generate k.mlir --target zeonica").succeeds();
    let run =
        |flags: &str| workspace.run(&format!("run --program {YAML} --target zeonica {flags}"));
    run("--expect other.json").exits(1).says("but 123456 is expected");
    workspace.edit(YAML, "\"MUL\"", "\"FDIV\"");
    run("").exits(1).says("has an opcode that the target lacks");
}

#[test]
fn run_needs_a_kernel_or_a_program() {
    Workspace::empty().run("run").exits(2).says("there is no input");
}

#[test]
fn zeonicas_older_opcodes_run() {
    let slot = |opcode: &str, sources: &[&str], destinations: &[&str]| {
        let operands = |names: &[&str]| {
            Vec::from_iter(names.iter().map(|name| json!({"operand": name, "color": "RED"})))
        };
        json!({"operations": [{"opcode": opcode, "src_operands": operands(sources), "dst_operands": operands(destinations)}]})
    };
    let slots = [
        slot("NOP", &[], &[]),
        slot("GEP", &["1"], &["$0"]),
        slot("LDD", &["$0"], &["$1"]),
        slot("LT_EX", &["$1", "9"], &["$2"]),
        slot("STD", &["$2", "0"], &[]),
        slot("CMP_EXPORT", &["$1", "8"], &["$3"]),
        slot("RET", &["$3"], &[]),
    ];
    let program = json!({"array_config": {"cores": [{"entries": [{"instructions": slots}]}]}});
    let workspace = Workspace::empty()
        .with("p.yaml", program.to_string())
        .with("bindings.yaml", "arg0: [7, 8]");
    workspace
        .run("run --program p.yaml --target zeonica")
        .succeeds()
        .prints("returned 1\narg0: [1, 8]\n");
}
