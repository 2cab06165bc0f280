//! Input that no right program exists for gets an error at its line, and no output.

use crate::workspace::*;

/// The kernel of [`EVERY_MOVE`], with one edit.
#[track_caller]
fn edited(old: &str, new: &str, words: &[&str]) {
    Workspace::sketch(8, EVERY_MOVE).edit("k.mlir", old, new).refuses(words);
}

#[track_caller]
fn sketched(sketch: &str, words: &[&str]) {
    Workspace::sketch(4, sketch).refuses(words);
}

#[test]
fn no_unit() {
    Workspace::empty().with("k.mlir", "").refuses(&["no mapped unit", "the input is empty"]);
    edited("mapping_info", "other", &["no mapped unit", "take an excerpt"]);
}

#[test]
fn syntax_errors() {
    edited("(%a)", "(%a", &["syntax error: expected `)`", "k.mlir:3:"]);
    edited("value = 7", "value = ", &["syntax error: expected an attribute value", "k.mlir:2:"]);
    edited("\n}\n", "\n", &["the file ends early"]);
    edited("\n}\n", "\n}\n}\n", &["closes nothing", "k.mlir:6:"]);
    edited("value = 7", "value = 7, value = 8", &["`value` is given twice"]);
}

#[test]
fn names_and_ids() {
    edited("(%m)", "(%x)", &["`%x` is used but not defined", "k.mlir:4:"]);
    edited("(%a)", "(%a#1)", &["`%a#1` is used but not defined"]);
    edited("%b =", "%a =", &["`%a` is defined twice", "k.mlir:4:"]);
    edited("dfg_id = 3", "dfg_id = 1", &["`dfg_id` 1 is repeated", "k.mlir:4:"]);
    edited("dfg_id = 3, ", "", &["`dfg_id` is missing", "k.mlir:4:"]);
}

#[test]
fn an_operation_without_a_place() {
    sketched("%a = constant {value = 1}", &["is not placed on a tile", "k.mlir:2:"]);
    sketched("%a = constant at 4,0 0", &["tile (4,0) is not in the array", "k.mlir:2:"]);
    sketched("%a = constant at 0,0 0 {latency = 2}", &["`latency` is 2, but"]);
}

#[test]
fn an_operand_needs_exactly_one_route() {
    let start = "%a = constant at 0,0 0 {value = 7}";
    sketched(&format!("{start}\n%b = not %a at 0,0 1"), &["no route delivers operand 0 of NOT 2"]);
    sketched("%b = not %arg0 at 0,0 1", &["no route delivers operand 0 of NOT 1"]);
    sketched(&format!("{start}\n%m = data_mov %a"), &["DATA_MOV 2 (%m) has no route"]);
    sketched("%m = data_mov %arg0 via $0", &["carries no result of a placed operation"]);
    sketched(&format!("{start}\nctrl_mov %a %a via $0"), &["is not a `reserve`"]);
    sketched(
        "%r = reserve
         %p = phi %r at 0,0 0
         ctrl_mov %p %r via $0 $0 $0 $0
         ctrl_mov %p %r via $1 $1 $1 $1",
        &["two routes deliver operand 0 of PHI 2"],
    );
}

#[test]
fn a_route_that_does_not_fit() {
    edited("\"link\", id = 0", "\"link\", id = 99", &["link 99 is not part of this array"]);
    edited("\"link\", id = 0", "\"link\", id = 7", &["does not start where the value is"]);
    edited("= 2, time_step = 5", "= 2, time_step = 6", &["has a gap in time", "k.mlir:3:"]);
    edited("y = 0, time_step = 0", "y = 0, time_step = 1", &["its producer's cycle"]);
    edited("x = 2, y = 0", "x = 2, y = 1", &["ends on another tile than its consumer's"]);
    edited("time_step = 6", "time_step = 7", &["ends at another cycle than its consumer's"]);
}

#[test]
fn a_step_on_an_unknown_resource() {
    let kernel = |route| {
        format!("%a = constant at 0,0 0\n%m = data_mov %a via {route}\n%b = not %m at 0,0 2")
    };
    sketched(
        &kernel("$0 bus"),
        &["no rule covers step 0 (register $0 at cycle 0) followed by step 1 (\"bus\" at cycle 1)"],
    );
    sketched(&kernel("bus $0"), &["no rule covers step 0 (\"bus\" at cycle 0)", "k.mlir:3:"]);
    sketched(&kernel("bus").replace("0,0 2", "0,0 1"), &["no rule covers step 0", "read by NOT 3"]);
}

#[test]
fn what_the_output_cannot_express() {
    edited("value = 7", "value = [1, 2]", &["cannot express the literal `[1, 2]`"]);
    edited("value = 7", "value = @\"a b\"", &["cannot express the symbol"]);
    edited("value = 7", "value = 7, lhs_value = 8", &["two literals claim source 0"]);
    edited("value = 7", "operand_3_value = 7", &["this literal is source 3"]);
    edited("value = 7", "cmpType = \"a\\\"b\"", &["cannot be part of an opcode"]);
}

#[test]
fn a_long_line_is_shown_through_a_window() {
    let padding = format!("note = \"{}\", dfg_id = 3", "x".repeat(5000));
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit("k.mlir", "dfg_id = 3", &padding).edit("k.mlir", "x = 2", "x = 9");
    workspace.refuses(&["...", "x = 9", "^^^^^ NOT 3 (%b) is placed there"]);
}
