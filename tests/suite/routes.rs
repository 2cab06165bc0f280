//! Each shape of route, on the smallest kernel that has it.

use crate::workspace::*;

#[track_caller]
fn check(ii: i64, sketch: &str, expected: &str) {
    assert_lines(&Workspace::sketch(ii, sketch).listing(""), expected);
}

#[test]
fn a_value_waits_in_a_register_before_its_first_link() {
    check(
        4,
        "%a = constant at 0,0 0 {value = 7}
         %m = data_mov %a via $3 $3 EAST
         %b = not %m at 1,0 3",
        "1 (0,0)@0 CONSTANT #7 -> $3
         20000 (0,0)@2 DATA_MOV $3 -> EAST
         3 (1,0)@3 NOT WEST",
    );
}

#[test]
fn link_register_link_register() {
    check(
        5,
        "%a = constant at 0,0 0 {value = 7}
         %m = data_mov %a via NORTH $0 EAST $9
         %b = not %m at 1,1 4",
        "1 (0,0)@0 CONSTANT #7 -> NORTH
         20000 (0,1)@1 DATA_MOV SOUTH -> $0
         20001 (0,1)@2 DATA_MOV $0 -> EAST
         2 (1,1)@3 DATA_MOV WEST -> $9
         3 (1,1)@4 NOT $9",
    );
}

#[test]
fn a_phi_start_whose_back_edge_ends_in_a_register_reads_the_register() {
    check(
        3,
        "%a = grant_once at 0,0 0 {constant_value = 0}
         %r = reserve
         %m = data_mov %a via $0
         %p = phi_start %m %r at 0,0 1
         %n = data_mov %p via EAST
         %s = add %n at 1,0 2 {rhs_value = 1}
         ctrl_mov %s %r via WEST $5",
        "1 (0,0)@0 GRANT_ONCE #0 -> $0
         4 (0,0)@1 PHI_START $0, $5 -> EAST
         6 (1,0)@2 ADD WEST, #1 -> WEST
         7 (0,0)@3 CTRL_MOV EAST -> $5",
    );
}

#[test]
fn only_a_change_of_register_needs_a_transfer() {
    check(
        4,
        "%a = constant at 0,0 0 {value = 7}
         %m = data_mov %a via $0 $0 $1
         %b = not %m at 0,0 3",
        "1 (0,0)@0 CONSTANT #7 -> $0
         20000 (0,0)@2 DATA_MOV $0 -> $1
         3 (0,0)@3 NOT $1",
    );
}

#[test]
fn a_shared_instruction_is_written_once_and_still_uses_up_its_number() {
    check(
        4,
        "%a = constant at 0,0 0 {value = 7}
         %m = data_mov %a via EAST EAST
         %n = data_mov %a via EAST EAST NORTH
         %b = not %m at 2,0 2
         %c = not %n at 2,1 3",
        "1 (0,0)@0 CONSTANT #7 -> EAST
         20000 (1,0)@1 DATA_MOV WEST -> EAST
         4 (2,0)@2 NOT WEST
         30001 (2,0)@2 DATA_MOV WEST -> NORTH
         5 (2,1)@3 NOT SOUTH",
    );
}

#[test]
fn a_long_operation_reads_at_its_first_cycle_and_names_its_results() {
    check(
        8,
        "%a = constant at 0,0 0 {value = 7}
         %m = data_mov %a via $0
         %f:2 = fused_op %m at 0,0 1..3 {latency = 3}
         %n = data_mov %f#1 via EAST
         %o = data_mov %f#0 via NORTH
         %b = not %n at 1,0 4
         %c = not %o at 0,1 4",
        "1 (0,0)@0 CONSTANT #7 -> $0
         3 (0,0)@1 FUSED_OP $0 -> EAST#1, NORTH
         6 (1,0)@4 NOT WEST
         7 (0,1)@4 NOT SOUTH",
    );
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
    check(
        4,
        "%a = constant at 0,0 0 {value = true}
         %m = data_mov %a via $0
         %b = gep %m at 0,0 1 {operand_2_value = 8, lhs_value = \"%arg0\"}
         %c = counter at 0,0 2 {step_value = 2, lower_bound_value = 0, upper_bound_value = 9}",
        "1 (0,0)@0 CONSTANT #1 -> $0
         3 (0,0)@1 GEP arg0, $0, #8
         4 (0,0)@2 COUNTER #0, #9, #2",
    );
}
