use super::*;
use crate::mutation::Instruction;

/// An `add` on (1,1) at cycle 3, of values that come from the west and the south by these routes.
fn sum(west: &str, south: &str) -> Workspace {
    let start = |route: &str| 3 - route.split(' ').count();
    let sketch = format!(
        "%a = constant at 0,1 {} {{value = 1}}
         %b = constant at 1,0 {} {{value = 2}}
         %m = data_mov %a via {west}
         %n = data_mov %b via {south}
         %c = add %m %n at 1,1 3",
        start(west),
        start(south)
    );
    Workspace::sketch(4, &sketch)
}

#[test]
fn v1_opcodes_literals_and_keys() {
    breaks("V1", &single("xor %m %m"));
    breaks("V1", &single("and %m {rhs_value = 1}"));
    breaks("V1", &single("add %m {rhs_value = 1.5 : f32}"));
    breaks("V1", &single("add %m {rhs_value = 4294967296 : i64}"));
    breaks("V1", &single("add %m {rhs_value = \"%arg0\"}"));
    breaks("V1", &edited("#1", "#0x1"));
    breaks("V1", &edited("core_id", "name"));
}

#[test]
fn v2_a_transfer_takes_the_function_unit() {
    let sketch = "%a = constant at 0,0 0 {value = 1}
                  %m = data_mov %a via $0 $8
                  %b = not %m at 0,0 2
                  %c = constant at 0,0 1 {value = 2}";
    breaks("V2", &Workspace::sketch(4, sketch));
}

#[test]
fn v3_registers_end_at_31() {
    breaks("V3", &sum("EAST $32", "NORTH"));
    check(&sum("EAST $31", "NORTH"), "V", "").succeeds();
}

#[test]
fn v4_one_register_of_a_bank_a_slot() {
    breaks("V4", &sum("EAST $0 $0", "NORTH $7"));
    check(&sum("EAST $0 $0", "NORTH $8"), "V", "").succeeds();
}

#[test]
fn v5_a_port_source_needs_a_free_lane() {
    // In the slot of the `not`, three deposits and one egress take all four lanes.
    let sketch = "%a = constant at 0,1 1 {value = 1}
                  %b = constant at 1,0 1 {value = 2}
                  %c = constant at 2,1 1 {value = 3}
                  %d = constant at 1,2 1 {value = 4}
                  %e = constant at 1,1 1 {value = 5}
                  %m = data_mov %a via EAST $0
                  %n = data_mov %b via NORTH $8
                  %o = data_mov %c via WEST $16
                  %p = data_mov %d via SOUTH
                  %q = data_mov %e via $24 EAST
                  %f = not %p at 1,1 2
                  %g = sel %m %n %o at 1,1 3
                  %h = not %q at 2,1 3";
    breaks("V5", &Workspace::sketch(4, sketch));
}

#[test]
fn v6_no_diagonal_ports() {
    let run = check(&Workspace::case("same/dot.king_3x3"), "V6", "--bind arg0=0 --bind arg1=16");
    assert!(limits(&run, "error").contains("V6"));
}

#[test]
fn v7_one_writer_a_port() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit_program(|program| program.push(Instruction { id: 9, ..program[2].clone() }));
    breaks("V7", &workspace);
}

#[test]
fn v8_one_literal_in_its_place() {
    breaks("V8", &single("sub %m {lhs_value = 5}"));
    breaks("V8", &single("add {lhs_value = 5, rhs_value = 6}"));
    check(&single("shl %m {rhs_value = 5}"), "V", "").succeeds();
}

#[test]
fn v9_a_tiles_literals_span_less_than_ii() {
    let sketch = "%a = constant at 0,0 0 {value = 1}\n%b = constant at 0,0 5 {value = 2}";
    breaks("V9", &Workspace::sketch(4, sketch));
}

#[test]
fn v10_readers_of_a_port_start_together() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit_program(|program| {
        let destinations = vec![("$9".into(), 0)];
        program.push(Instruction { id: 9, time: 11, destinations, ..program[3].clone() });
    });
    breaks("V10", &workspace);
}

#[test]
fn v11_invalid_iterations_fit_the_counter() {
    breaks("V11", &Workspace::sketch(1, "%a = constant at 0,0 8 {value = 1}"));
    breaks("V11", &back_edge_from_a_port("phi_start", 13));
    check(&back_edge_from_a_port("phi_start", 12), "V", "").succeeds();
}

#[test]
fn v12_slots_match_cycles_and_ascend() {
    breaks("V12", &edited("index_per_ii: 1", "index_per_ii: 2"));
    breaks("V12", &slots_out_of_order());
}

#[test]
fn v13_memory_is_on_the_edge() {
    let workspace = sum("EAST", "NORTH");
    breaks("V13", workspace.edit("k.mlir", "neura.add", "neura.store"));
    check(&single("store %m %m"), "V", "").succeeds();
}

#[test]
fn v14_missing_units() {
    breaks("V14", &single("fadd %m %m"));
    breaks("V14", &single("icmp %m %m {cmpType = \"sge\"}"));
}

#[test]
fn v15_back_edges_addresses_and_division() {
    breaks("V15", &back_edge_from_a_port("phi", 0));
    breaks("V15", &single("gep %m %m %m"));
    breaks("V15", &single("div %m {rhs_value = -2}"));
    risks("V15", &single("div %m %m"));
}
