//! Attributes that newer versions of Neura put on counters, reductions and addresses.

use super::*;

fn newer(case: &str) -> Workspace {
    Workspace::empty().with("k.mlir", read(fixtures().join("newer").join(case).join("mapped.mlir")))
}

/// The generated YAML without its indentation, once it has passed the check as a file.
fn fields(workspace: &Workspace) -> String {
    workspace.run("generate k.mlir").succeeds();
    workspace.run(&format!("check k.mlir --program {YAML}")).succeeds();
    workspace.read(YAML).lines().map(|line| format!("{}\n", line.trim())).collect()
}

#[test]
fn a_counter_keeps_its_hierarchy_and_dynamism() {
    let workspace = newer("counter_hierarchy");
    let kept = "counter_id: 0\ncounter_type: \"leaf\"\ncounter_dynamism: \"constant_bound\"\nsrc_";
    assert_contains(&fields(&workspace), kept);
    workspace.edit(YAML, "constant_bound", "symbol_bound");
    workspace.run(&format!("check k.mlir --program {YAML}")).exits(1).says("`counter_dynamism`");

    workspace.edit("k.mlir", "lower_bound_value", "counter_type = \"root\", lower_bound_value");
    assert_contains(&fields(&workspace), &kept.replace("leaf", "root"));
}

#[test]
fn a_global_reduction_keeps_its_id() {
    let workspace = newer("reduce_id");
    assert_contains(&fields(&workspace), "id: 1\nreduce_id: 1\ntime_step: 1\n");
    assert!(!workspace.read(ASM).contains("reduce_id"));
    workspace.edit(YAML, "reduce_id: 1", "reduce_id: 2");
    workspace.run(&format!("check k.mlir --program {YAML}")).exits(1).says("`reduce_id`");

    workspace.edit("k.mlir", "<{reduce_id = 1 : i32}> ", "").refuses(&["`reduce_id` is missing"]);
}

#[test]
fn strides_get_a_warning_unless_a_target_applies_them() {
    let workspace = newer("gep_strides");
    workspace.run("generate k.mlir").succeeds().says("GEP 2 (%2) omits its `strides`");
    let run = workspace.run("generate k.mlir --target zeonica --bind arg0=0").succeeds();
    assert!(!run.stderr.contains("stride"), "{}", run.stderr);
    assert_contains(&workspace.read(ASM), "[#16]");

    workspace.edit("k.mlir", "[16, 1]", "[1, 1]");
    assert!(!workspace.run("generate k.mlir").succeeds().stderr.contains("warning"));
}

#[test]
fn a_gather_needs_nothing_new() {
    let workspace = Workspace::sketch(
        2,
        "%t = constant at 0,0 0 {value = 1}
         %i = constant at 1,1 0 {value = 2}
         %m = data_mov %t via EAST
         %n = data_mov %i via SOUTH
         %g = gather %m %n at 1,0 1",
    );
    workspace.edit("k.mlir", "\"neura.gather\"(%m, %n)", "neura.gather %m[%n]");
    assert_contains(&instructions(&workspace), "GATHER, [WEST], [NORTH] (t=1");
}

#[test]
fn the_late_strategy_is_one_error() {
    let workspace = newer("reduce_id");
    workspace.edit("k.mlir", "heuristic", "exact-cpsat");
    workspace.edit("k.mlir", "\"link\", time_step = 0", "\"link\", time_step = 1");
    workspace.refuses(&["the mapping strategy `exact-cpsat` is not supported"]);
    assert_eq!(workspace.run("check k.mlir --format json").findings("error").len(), 1);
}
