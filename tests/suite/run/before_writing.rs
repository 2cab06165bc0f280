//! `generate`, `check` and `batch` run a kernel's data, and its source.

use pretty_assertions::assert_eq;

use super::{case, case_at, report};
use crate::corpus::fixtures;
use crate::workspace::*;

#[test]
fn a_right_result_is_told() {
    let workspace = case("dot_n.mesh_2x2");
    workspace.run("generate k.mlir --deny-warnings").succeeds().says("checked on its data");
    assert_eq!(workspace.run("check k.mlir --format json").json()["units"][0]["data"], "right");
}

#[test]
fn a_wrong_result_writes_no_file() {
    let workspace = case("bytes.edge_4x4");
    let flags = "k.mlir --target zeonica --no-repair";
    for command in ["generate -o out", "check", "batch -o out"] {
        workspace.run(&format!("{command} {flags}")).exits(1).says("this is on the bound data");
        assert_eq!(files(&workspace.path("out")), [].into());
    }
    assert_eq!(
        workspace.run(&format!("check {flags} --format json")).json()["units"][0]["data"],
        "wrong"
    );
    workspace.run(&format!("generate {flags} --no-check")).succeeds();
}

#[test]
fn a_load_that_overtakes_a_store_is_seen_without_a_target() {
    let workspace = case_at(&fixtures().join("ordering/two_bins"));
    workspace.run("generate k.mlir --no-repair").exits(1).says("it overtook STORE 49");
}

#[test]
fn data_without_a_meaning_is_not_used() {
    let workspace = case("dot_n.mesh_2x2");
    let warning = "warning: the data was not used: ";
    workspace
        .run("generate k.mlir --bind arg0=999")
        .succeeds()
        .says(warning)
        .says("the source reads arg1[");
    workspace.run("generate k.mlir --bind arg0=999 --deny-warnings").exits(1);
    workspace.write("bindings.yaml", "arg1: [1]");
    workspace
        .run("generate k.mlir")
        .succeeds()
        .says(warning)
        .says("no data is bound to arg0, arg2");
    workspace.write("bindings.yaml", "arg0: 400000\narg1: {zeros: 400000}\narg2: {zeros: 400000}");
    workspace
        .run("generate k.mlir")
        .succeeds()
        .says(warning)
        .says("within the limit of 1000000 cycles");
}

#[test]
fn an_access_stays_within_the_array_that_it_stems_from() {
    let workspace = case("dot_n.mesh_2x2")
        .with("bindings.yaml", "arg0: 4\narg1: [1, 2, 3]\narg2: [1, 1, 1, 1]");
    let words = "arg1[3], and the length of arg1 is 3";
    workspace.run("run k.mlir").exits(1).says("the source reads").says(words);
    std::fs::remove_file(workspace.path("source.mlir")).unwrap();
    workspace.run("run k.mlir").exits(1).says("outside its array").says(words);
}

#[test]
fn a_number_for_a_pointer_into_an_array_is_questioned() {
    let workspace = report("scalar_global");
    workspace
        .run("run k.mlir")
        .exits(1)
        .says("`@gain` is bound to the address 3")
        .says("write `[3]`");
    workspace.edit("bindings.yaml", "\": 3", "\": [3]");
    workspace.run("run k.mlir").succeeds().prints("@y: [9, -6, -18, -6, 3, 3, -6, 0]");

    let overlapping =
        case("dot_n.mesh_2x2").with("bindings.yaml", "arg0: 2\narg1: [1, 2, 3]\narg2: 1");
    overlapping.run("run k.mlir").succeeds().says("which is that of arg1[1]").prints("returned 8");
}

#[test]
fn a_stale_source_is_named_with_the_first_store_that_differs() {
    let workspace = report("scalar_global");
    workspace.edit("bindings.yaml", "\": 3", "\": [3]").edit(
        "source.mlir",
        "%3[%1, %8]",
        "%3[%1, %7]",
    );
    for command in ["run", "generate"] {
        let run = workspace.run(&format!("{command} k.mlir")).exits(1);
        let run = run.says("stores 9 in @y[0], where the source stores -12 in @y[0] (source.mlir:");
        run.says("the cause is Neura's front end, or source.mlir is stale");
    }
}

#[test]
fn a_stale_source_is_named_with_the_value_that_it_returns() {
    let workspace = report("long_sum");
    workspace.write("bindings.yaml", "arg0: [8, 8, 8, 8, 8, 8, 8, 8]");
    workspace.edit("source.mlir", "constant(0 : i64)", "constant(4 : i64)");
    workspace.run("run k.mlir").exits(1).says("the kernel returns 8, and the source 4");
}

#[test]
fn a_source_that_cannot_run_is_only_noted() {
    let workspace = case("dot_n.mesh_2x2");
    workspace.edit("source.mlir", "llvm.zext", "llvm.intr.ctpop");
    for command in ["run", "generate", "check"] {
        let run = workspace.run(&format!("{command} k.mlir --deny-warnings")).succeeds();
        run.says("note: source.mlir was not run: `llvm.intr.ctpop` is not known");
    }
}

#[test]
fn the_debugging_commands_tell_of_a_failed_proof() {
    let rule = "dropped(mov, tile, time, port, reg) <-- deposit(mov, tile, time, port, reg);";
    let workspace = Workspace::sketch(8, EVERY_MOVE).with("drop.dl", rule);
    for command in ["query k.mlir egress", "facts k.mlir -o facts", "why k.mlir 3"] {
        workspace
            .run(&format!("{command} --rules drop.dl"))
            .succeeds()
            .says("should get the result of");
        workspace.run(&format!("{command} --rules drop.dl --deny-warnings")).exits(1);
    }
}
