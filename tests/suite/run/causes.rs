//! A run that fails names its cause.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::case;
use crate::workspace::*;

fn damaged(name: &str, old: &str, new: &str) -> Workspace {
    let workspace = case(name);
    workspace.run("generate k.mlir").succeeds();
    workspace.edit(YAML, old, new);
    workspace
}

#[test]
fn a_damaged_program_names_the_first_operation_that_got_a_wrong_value() {
    let workspace = damaged("points.edge_4x4", "\"#8\"", "\"#7\"");
    let run = workspace.run(&format!("run k.mlir --program {YAML} --format json")).exits(1);
    let [error] = &run.findings("error")[..] else { panic!("{}", run.stdout) };
    assert_eq!(
        error["message"],
        "in iteration 6, ICMP_EQ 18 (%25) gets 7 as source 1, and in the kernel 8"
    );
    assert_eq!([&error["expected"], &error["actual"]], ["8", "7"]);
    assert_contains(&error["notes"].to_string(), "the program returns 32, and the kernel 67");
    assert_contains(&run.findings("warning")[0]["message"].to_string(), "should get #8");
}

#[test]
fn a_damage_that_changes_no_result_is_only_the_proofs_warning() {
    let workspace =
        damaged("points.edge_4x4", "\"#8\"", "\"#7\"").with("bindings.yaml", "arg0: {zeros: 16}");
    workspace.run(&format!("run k.mlir --program {YAML}")).succeeds().says("warning");
}

#[test]
fn a_changed_opcode_does_what_it_says() {
    let workspace = damaged("points.edge_4x4", "\"MUL\"", "\"ADD\"");
    workspace
        .run(&format!("run k.mlir --program {YAML}"))
        .exits(1)
        .says("MUL 31 (%18) gives -4, and in the kernel -5");
    workspace.edit(YAML, "\"NOT\"", "\"KNOT\"");
    workspace
        .run(&format!("run k.mlir --program {YAML}"))
        .exits(1)
        .says("KNOT 25 on tile")
        .says("not known");
}

#[test]
fn a_program_that_keeps_its_names_takes_them_from_the_bindings() {
    let workspace = case("points.edge_4x4").with("none.yaml", "");
    workspace.run("generate k.mlir --bindings none.yaml").succeeds();
    assert_contains(&workspace.read(YAML), "arg0");
    workspace.run(&format!("run k.mlir --program {YAML}")).succeeds().prints("returned 67");
}

#[test]
fn a_deadlock_names_who_waits_for_whom() {
    case("dot_n.mesh_2x2")
        .run("run k.mlir --target zeonica --no-repair")
        .exits(1)
        .says("error: deadlock: DATA_MOV 36 on tile (1,1), in iteration 0, waits for a word on SOUTH from tile (1,0)")
        .says("on tile (1,0), in iteration 0, waits for a word on NORTH from tile (1,1)")
        .prints("stopped after 7 cycles");
}

#[test]
fn a_deadlock_is_found_while_another_tile_spins() {
    let sketch = "
        %a = constant at 0,0 0 {value = 7}
        %m = data_mov %a via EAST
        return_value %m at 1,0 1
        %b = constant at 3,3 0 {value = 1}";
    let workspace = Workspace::sketch(2, sketch);
    workspace.run("generate k.mlir").succeeds();
    workspace.edit(YAML, "\"EAST\"", "\"$0\"");
    let run = workspace
        .run(&format!("run k.mlir --program {YAML} --target zeonica --format json"))
        .exits(1);
    assert_contains(&run.stdout, "waits for a word on WEST, which no tile sends");
    assert!(run.json()["cycles"].as_i64().unwrap() < 10_000);
}

#[test]
fn a_target_that_crashes_or_miscomputes_says_where() {
    let on_zeonica = |name| case(name).run("run k.mlir --target zeonica --no-repair").exits(1);
    on_zeonica("largest.edge_4x4")
        .says("FCMP_OGT 25 on tile (2,0) has an opcode that the target lacks");
    on_zeonica("ptrwalk.edge_4x4")
        .says("PHI 35 on tile (0,1) has two valid sources, which crashes");
    on_zeonica("mask.edge_4x4").says("in iteration 1, SEXT 29 (%11) gives 1, and in the kernel -1");
}

#[test]
fn a_load_that_overtakes_a_store_is_named_with_it() {
    let previous: Vec<i32> = (0..16).map(|index| (index - 1).max(0)).collect();
    let data = format!("arg0: {:?}\narg1: {previous:?}", [1; 16]);
    case("recur.edge_4x4")
        .with("bindings.yaml", data)
        .run("run k.mlir --no-repair")
        .exits(1)
        .says("in iteration 1, LOAD 35 (")
        .says("loads 1 from arg0[0], and in the kernel 2: it overtook STORE 39 of iteration 0")
        .says("dependences through memory");
}

#[test]
fn a_store_after_the_return_is_named() {
    let sketch = "
        %a = constant at 0,0 0 {value = 7}
        %m = data_mov %a via EAST
        %n = data_mov %a via NORTH NORTH NORTH
        return_value %m at 1,0 1
        store %n at 0,3 3 {rhs_value = \"%arg0\"}";
    let workspace = Workspace::sketch(4, sketch).with("bindings.yaml", "arg0: [0]");
    workspace.run("run k.mlir").succeeds().prints("arg0: [7]");
    let run = workspace.run("run k.mlir --target zeonica --no-repair").exits(1);
    run.says("STORE 5 of iteration 0").says("write arg0[0], but the run stops before it");
}

#[test]
fn a_loop_that_never_ends_stops_at_the_limit() {
    let workspace = Workspace::sketch(2, "%a = constant at 0,0 0 {value = 7}");
    for flags in ["", "--target zeonica"] {
        let run =
            workspace.run(&format!("run k.mlir --max-cycles 9000 --format json {flags}")).exits(1);
        assert_eq!(run.json()["cycles"], json!(9000));
        assert_contains(&run.stdout, "does not return within the limit of 9000 cycles");
        assert_eq!(run.stderr, "", "no progress bar without a terminal");
    }
    workspace.run("run k.mlir --max-cycles 0").exits(2);
}

#[test]
fn an_access_outside_every_array_names_the_nearest() {
    let workspace =
        case("ptrwalk.edge_4x4").with("bindings.yaml", "arg0: [4, 7]").with("source.mlir", "");
    let run = workspace.run("run k.mlir").exits(1);
    run.says("in iteration 0 of the kernel, LOAD")
        .says("word 4, outside its array")
        .says("arg0[4]");
}
