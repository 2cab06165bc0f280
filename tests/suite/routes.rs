//! Runs the routing tests of `tests/rules` and `examples/rules`, and has those that need MLIR.

use pretty_assertions::assert_eq;

use crate::corpus::{entries, project, read};
use crate::workspace::*;

/// The heads that add a routing case, or change a route's instructions.
const ROUTING: [&str; 10] = [
    "forward(",
    "deposit(",
    "egress(",
    "transfer(",
    "custom_move(",
    "reg(",
    "hop(",
    "merged(",
    "port ",
    "wraps_around(",
];

#[test]
fn every_test_of_a_rule_passes() {
    for folder in ["tests/rules", "examples/rules"] {
        let test = format!("test '{}' --deny-warnings", project().join(folder).display());
        Workspace::empty().run(&test).succeeds();
    }
}

#[test]
fn each_example_of_a_routing_case_has_a_test_that_needs_it() {
    let is_routing = |line: &str| ROUTING.iter().any(|head| line.starts_with(head));
    let mut examples = entries(&project().join("examples/rules"));
    examples.retain(|path| path.extension().is_some_and(|extension| extension == "dl"));
    examples.retain(|path| read(path).lines().any(is_routing));
    assert!(examples.len() >= 6, "{examples:?}");
    for example in examples {
        let test = format!("test '{}' --without-rules", example.display());
        Workspace::empty().run(&test).exits(1).prints("FAILED");
    }
}

/// `test` routes in the evaluator, as a run that counts firings does.
#[test]
fn the_compiled_rules_give_the_programs_that_are_tested() {
    let tests = read(project().join("tests/rules/routes.test"));
    let workspace = Workspace::empty().with("k.test", tests);
    workspace.run("batch k.test -o compiled").succeeds();
    workspace.run("batch k.test -o evaluated --coverage").succeeds();
    assert_eq!(files(&workspace.path("compiled")), files(&workspace.path("evaluated")));
}

#[test]
fn ids_stay_unique_where_the_formula_would_repeat_one() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit("k.mlir", "dfg_id = 3", "dfg_id = 20001");
    assert_lines(
        &workspace.listing(""),
        "1 (0,0)@0 CONSTANT #7 -> $0
         20002 (0,0)@1 DATA_MOV $0 -> EAST
         20003 (1,0)@2 DATA_MOV WEST -> EAST
         2 (2,0)@3 DATA_MOV WEST -> $1
         20004 (2,0)@5 DATA_MOV $1 -> $2
         20001 (2,0)@6 NOT $2",
    );
}

#[test]
fn literals_take_their_positions_among_the_operands() {
    let workspace = Workspace::sketch(
        4,
        "%a = constant at 0,0 0 {value = true}
         %m = data_mov %a via $0
         %b = gep %m at 0,0 1 {operand_2_value = 8, lhs_value = \"%arg0\"}
         %c = counter at 0,0 2 {step_value = 2, lower_bound_value = 0, upper_bound_value = 9}",
    );
    assert_lines(
        &workspace.listing(""),
        "1 (0,0)@0 CONSTANT #1 -> $0
         3 (0,0)@1 GEP arg0, $0, #8
         4 (0,0)@2 COUNTER #0, #9, #2",
    );
}
