//! Arrays in bindings and in expected results, as lists of any depth.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::workspace::*;

/// Returns word 2 of `arg0`.
fn with_data(yaml: &str) -> Workspace {
    let sketch = "%a = grant_once at 0,0 0 {constant_value = 2}
                  %m = data_mov %a via $0
                  %b = add %m at 0,0 1 {rhs_value = \"%arg0\"}
                  %n = data_mov %b via $0
                  %c = load %n at 0,0 2
                  %o = data_mov %c via $0
                  return_value %o at 0,0 3";
    let workspace = Workspace::sketch(4, sketch).with("bindings.yaml", yaml);
    workspace.write("k.mlir", workspace.read("k.mlir").replace("() -> ()", "() -> i32"));
    workspace
}

#[test]
fn nested_lists_are_read_row_by_row() {
    for array in [
        "[[1, 2], [3, 1], [2, 4]]",
        "[[[1], [2]], 3, 1, [[[2, 4]]]]",
        "\n  - [1, 2]\n  - 3\n  - - 1\n    - 2\n  - 4",
        "[&row [1, 2], 3, *row, 4]",
        "[1,\n2, 3, # 5\n'1', 0x2, 4]",
    ] {
        let run = with_data(&format!("arg0: {array}")).run("run k.mlir --format json").succeeds();
        assert_eq!(run.json()["arrays"]["arg0"], json!([1, 2, 3, 1, 2, 4]), "{array}");
        assert_eq!(run.json()["returned"], 3);
    }
}

#[test]
fn an_expected_array_may_be_nested_too() {
    let workspace = with_data("arg0: [1, 2, 3, 4]");
    workspace.write("r.json", "{\"arrays\": {\"arg0\": [[1, 2],\n[[3], 4]]}}");
    workspace.run("run k.mlir --expect r.json").succeeds();
    workspace.edit("r.json", "[3]", "[9]");
    workspace.run("run k.mlir --expect r.json").exits(1).says("r.json:2:3");
}

#[test]
fn what_is_no_word_is_refused_where_it_stands() {
    with_data("arg0: [[1, 2],\n  [x, 4]]").refuses(&["`x`, in `arg0`", "bindings.yaml:2:4"]);
    with_data("arg0: [[1, 2], [3]]").refuses(&["`arg0` has rows of 2 and of 1 words"]);
    with_data("arg0: [[1], {zeros: 2}]").refuses(&["a table in a list"]);
    with_data("arg0: [1]\n---\narg0: [2]").refuses(&["a second document"]);
    with_data(&format!("arg0: {}", "[".repeat(1000))).refuses(&["limit of 100 levels"]);
}

#[test]
fn reading_stops_at_the_word_that_passes_the_limit() {
    let nearly_full = format!("arg1: {{zeros: {}}}\n", (1 << 24) - 3);
    with_data(&(nearly_full + "arg0: [1, 2, [3, 4, unread")).refuses(&["limit of 16777216 words"]);
}

#[test]
fn a_list_that_is_plainly_too_long_is_not_parsed() {
    let data = format!("arg0: [unread, {}]", "1,".repeat(17_000_000));
    with_data(&data).run("check k.mlir").exits(1).says("limit of 16777216 words");
}
