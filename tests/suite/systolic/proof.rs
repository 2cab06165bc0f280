//! A damaged systolic program fails for the reason that it is damaged.

use serde_json::Value;

use super::*;

/// The message and the notes of the one error.
#[track_caller]
fn only_error(workspace: &Workspace) -> String {
    let run = workspace.run("check k.mlir --program p.yaml --format json").exits(1);
    let [error] = &run.findings("error")[..] else { panic!("{}", run.stdout) };
    let parts = std::iter::once(&error["message"]).chain(error["notes"].as_array().unwrap());
    parts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn damaged(old: &str, new: &str) -> String {
    only_error(product().edit("p.yaml", old, new))
}

#[test]
fn a_wrong_queue_fails() {
    assert_lines(
        &damaged("[0, 3, 6, 9]", "[0, 3, 7, 9]"),
        "source 1 of STORE 17 on tile (1,0) at cycle 3 should get address(arg2, 0, 3, 6, 9), but gets address(arg2, 0, 3, 7, 9)
         the offset of iteration 2 is 7, and should be 6",
    );
    assert_contains(&damaged("[0, 3, 6, 9]", "[3, 0, 6, 9]"), "offset of iteration 0 is 3");
    assert_contains(&damaged("[0, 3, 6, 9]", "[0, 3, 6]"), "the kernel has 4 offsets, not 3");
    assert_contains(&damaged("\"arg2\"", "\"arg0\""), "but gets address(arg0, 0, 3, 6, 9)");
    assert_contains(&damaged("\"address\"", "\"adress\""), "gets \"adress(arg2, 0, 3, 6, 9)\"");
    assert_contains(&damaged("offsets: [0, 3, 6, 9]", ""), "but gets \"address(arg2)\"");
}

#[test]
fn a_wrong_stationary_element_fails() {
    assert_lines(
        &damaged("offsets: [3]", "offsets: [4]"),
        "source 1 of MUL_ADD 8 on tile (1,1) at cycle 2 should get value(arg1, 3), but gets value(arg1, 4)
         the stationary value of tile (1,1) is element [1, 0] of arg1, at offset 3",
    );
    assert_contains(&damaged("\"value\"", "\"address\""), "but gets address(arg1, 3)");
    let keys = format!("access: \"value\"\n{:22}offsets: [3]", "");
    assert_contains(&damaged(&keys, ""), "should get value(arg1, 3), but gets arg1");
}

/// The program without the hand-on of the `mac` on (1,1), which has two more after it.
fn without_hand_on() -> Workspace {
    let workspace = product();
    let program = workspace.read("p.yaml");
    let start = program.find("                - opcode: \"DATA_MOV\"").unwrap();
    let end = start + program[start..].find("    - column").unwrap();
    workspace.write("p.yaml", [&program[..start], &program[end..]].concat());
    workspace
}

#[test]
fn a_missing_hand_on_fails() {
    assert_lines(
        &only_error(&without_hand_on()),
        "source 0 of MUL_ADD 11 on tile (2,1) at cycle 3 should get the result of LOAD 7 (%7), but gets nothing: no word reaches WEST of tile (2,1) for cycle 3
         read from WEST at cycle 3
         the hand-on of MAC 8 (%8) is missing: no move on tile (1,1) at cycle 2 passes its input on
         source 0 of MUL_ADD 14 on tile (3,1) at cycle 4 fails for the same reason",
    );
}

#[test]
fn a_mac_cannot_hand_on_by_itself() {
    let indent = " ".repeat(20);
    let south = format!("{indent}- operand: \"SOUTH\"");
    let both = format!("{indent}- {{operand: EAST, color: RED, result: 1}}\n{south}");
    let error = only_error(without_hand_on().edit("p.yaml", &south, &both));
    assert_contains(&error, "writes result 1 to EAST, which only a move can hand on");
}

#[test]
fn a_mac_needs_its_opcode_and_skips_nothing() {
    assert_contains(&damaged("\"MUL\"", "\"ADD\""), "does not compute MAC 1 (%1)");
    assert_contains(&damaged("\"MUL\"", "\"MAC\""), "should have the opcode MUL");
    let skipping = damaged("invalid_iterations: 0", "invalid_iterations: 3");
    assert_contains(&skipping, "has `invalid_iterations` 3, not 0");
}

#[test]
fn a_value_that_is_only_handed_round_fails() {
    let sketch = "
        %r = reserve
        %p:2 = mac %r at 1,1 0
        ctrl_mov %p#1 %r via $0";
    kernel(SHAPES, MAP, sketch).refuses(&["only handed on in a circle of `mac`s"]);
}

#[test]
fn a_long_chain_of_hand_ons_is_proved() {
    let mut sketch = String::from("%v0:2 = load %in0 at 1,1 0 {constants = array<i64: 0>}\n");
    for link in 1..=100 {
        let (before, result) = (link - 1, link.min(2) - 1);
        sketch += &format!("%m{link} = data_mov %v{before}#{result} via $0\n");
        sketch += &format!("%v{link}:2 = mac %m{link} at 1,1 {link}\n");
    }
    let workspace = kernel(SHAPES, MAP, &sketch);
    workspace.edit("k.mlir", "compiled_ii = 1", "compiled_ii = 101");
    assert_eq!(instructions(&workspace).matches("DATA_MOV, [$0] -> [$0]").count(), 99);
}

#[test]
fn a_finding_on_a_hand_on_points_at_its_mac() {
    // Its id, 22, is also that of the move on line 27.
    let workspace = product();
    let skipping =
        |count| format!("id: 22\n{0:18}time_step: 2\n{0:18}invalid_iterations: {count}", "");
    workspace.edit("p.yaml", &skipping(0), &skipping(2));
    let run = workspace.run("check k.mlir --program p.yaml").exits(1);
    run.says("DATA_MOV 22 on tile (1,1)").says("k.mlir:16:");
}
