use super::*;
use crate::mutation::Instruction;

#[test]
fn z1_opcodes_and_their_sources() {
    breaks("Z1", &single("rem %m %m"));
    breaks("Z1", &single("return_void"));
    risks("Z1", &single("vadd %m %m"));
}

#[test]
fn z2_only_integers() {
    breaks("Z2", &single("add %m {rhs_value = \"%arg0\"}"));
    breaks("Z2", &single("add %m {rhs_value = dense<1> : vector<2xi32>}"));
    let float = single("fadd %m {rhs_value = 1.5 : f32}");
    float.edit_program(|_| {});
    breaks("Z2", &float);
    risks("Z2", &single("add %m {rhs_value = 4294967296 : i64}"));
}

#[test]
fn z3_and_z4_repeated_ids() {
    let workspace = single("grant_once %m");
    workspace.edit_program(|program| program[1].id = program[0].id);
    breaks("Z3", &workspace);
    risks("Z4", &workspace);
}

#[test]
fn z5_registers_and_colours() {
    breaks("Z5", &single("not %m").with("architecture.yaml", "tile_defaults: {num_registers: 0}"));
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit_program(|_| {});
    workspace.write("p.yaml", workspace.read("p.yaml").replace("RED", "GREEN"));
    breaks("Z5", &workspace);
}

#[test]
fn z6_slots_are_present_and_ascend() {
    breaks("Z6", &slots_out_of_order());
    breaks("Z6", &edited("cores:\n", "cores:\n    - {column: 3, row: 3, core_id: \"15\"}\n"));
}

#[test]
fn z7_a_port_needs_a_neighbour() {
    breaks("Z7", &edited("\"$0\"", "\"WEST\""));
}

#[test]
fn z8_each_colour_of_a_link_is_read_as_often_as_written() {
    let workspace = back_edge_from_a_port("phi_start", 0);
    workspace.edit_program(|_| {});
    workspace.edit("p.yaml", r#""EAST","color":"RED""#, r#""EAST","color":"BLUE""#);
    breaks("Z8", &workspace);
}

#[test]
fn z9_a_phi_reads_no_back_edge_from_a_port() {
    breaks("Z9", &back_edge_from_a_port("phi", 0));
}

#[test]
fn z10_a_phi_has_one_valid_source() {
    breaks("Z10", &single("phi_start %m {lhs_value = 0}"));
    risks("Z10", &single("phi %m %m"));
}

#[test]
fn z11_one_writer_a_slot() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit_program(|program| program.push(Instruction { id: 9, ..program[3].clone() }));
    breaks("Z11", &workspace);
    let rewritten =
        "%a = constant at 0,0 0 {value = 1}\n%m = data_mov %a via $0 EAST\n%b = not %m at 1,0 2";
    risks("Z11", &Workspace::sketch(1, rewritten));
}

#[test]
fn z12_conditions_and_divisors() {
    breaks("Z12", &single("sel %m %m {lhs_value = -1}"));
    breaks("Z12", &single("div %m {rhs_value = 0}"));
    risks("Z12", &single("div %m %m"));
}

#[test]
fn z13_a_gep_has_two_sources() {
    breaks("Z13", &single("gep %m %m %m"));
}

#[test]
fn z14_comparisons_are_unsigned() {
    breaks("Z14", &single("icmp %m {cmpType = \"slt\", rhs_value = -1}"));
    risks("Z14", &single("icmp %m %m {cmpType = \"sgt\"}"));
}

#[test]
fn z15_memory_is_local() {
    breaks("Z15", &single("load {lhs_value = 1024}"));
    let apart = "%a = load at 0,0 0 {lhs_value = 0}\nstore at 1,0 0 {lhs_value = 1, rhs_value = 0}";
    risks("Z15", &Workspace::sketch(1, apart));
}

#[test]
fn z16_latency_is_ignored() {
    let sketch = "%a = constant at 0,0 0..2 {value = 1}
                  %m = data_mov %a via $0 $0 $0
                  %b = not %m at 0,0 5";
    breaks("Z16", &Workspace::sketch(4, sketch));
}
