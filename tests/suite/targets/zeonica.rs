use pretty_assertions::assert_eq;

use super::*;
use crate::mutation::Instruction;

#[test]
fn z1_opcodes_and_their_sources() {
    breaks("Z1", &single("rem %m %m"));
    breaks("Z1", &single("return_void"));
}

#[test]
fn z2_only_integers() {
    breaks("Z2", &single("add %m {rhs_value = \"%arg0\"}"));
    breaks("Z2", &single("add %m {rhs_value = dense<1> : vector<2xi32>}"));
    let float = single("fadd %m {rhs_value = 1.5 : f32}");
    float.edit_program(|_| {});
    breaks("Z2", &float);
    let wide = single("add %m {rhs_value = 4294967296 : i64}");
    wide.run("generate k.mlir --target zeonica --deny-warnings").succeeds();
    wide.run(&format!("check --program {YAML} --target zeonica")).succeeds().says("warning[Z2]");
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
    let apart =
        "%a = load at 0,0 0 {lhs_value = 2000}\nstore at 1,0 0 {lhs_value = 1, rhs_value = 2000}";
    let workspace = Workspace::sketch(1, apart);
    workspace
        .run("generate k.mlir --target zeonica --allow ORDER")
        .succeeds()
        .says("needs shared memory");
    workspace
        .run(&format!("check --program {YAML} --target zeonica"))
        .says("does not see the store on tile (1,0)");
}

#[test]
fn z16_latency_is_ignored() {
    let sketch = "%a = constant at 0,0 0..2 {value = 1}
                  %m = data_mov %a via $0 $0 $0
                  %b = not %m at 0,0 5";
    breaks("Z16", &Workspace::sketch(4, sketch));
    for limit in ["Z16", "V27"] {
        assert_contains(&mends(limit, &Workspace::sketch(4, sketch)), "@3 DATA_MOV $0 -> $1");
    }
}

#[test]
fn z16_a_slow_word_is_not_overtaken() {
    let sketch = "%a = constant at 0,0 0..2 {value = 1}
                  %b = constant at 0,0 1 {value = 1}
                  %m = data_mov %a via EAST
                  %n = data_mov %b via EAST $0
                  %c = sub %m %n at 1,0 3";
    for limit in ["Z16", "V27"] {
        breaks(limit, &Workspace::sketch(4, sketch));
        assert_contains(&mends(limit, &Workspace::sketch(4, sketch)), "@3 DATA_MOV $0 -> EAST");
    }
}

#[test]
fn z1_a_missing_opcode_is_spelt_in_others() {
    assert_lines(
        &mends("Z1", &single("rem %m {rhs_value = 7}")),
        "1 (0,0)@0 GRANT_ONCE #1 -> $0
         4 (0,0)@1 DIV $0, #7 -> $1
         3 (0,0)@2 MUL_ADD $1, #-7, $0",
    );
    assert_contains(&mends("Z1", &single("grant_always {constant_value = 5}")), "CONSTANT #5");
}

#[test]
fn z9_a_phi_becomes_a_phi_start() {
    assert_contains(&mends("Z9", &back_edge_from_a_port("phi", 0)), "PHI_START $0, EAST");
    let swapped = back_edge_from_a_port("phi", 0);
    swapped.edit("k.mlir", "(%m, %r)", "(%r, %m)");
    assert_contains(&mends("Z9", &swapped), "PHI_START $0, EAST");
    let other = back_edge_from_a_port("add", 0);
    assert_contains(&mends("Z9", &other), "ADD WEST, $0");
}

#[test]
fn z11_a_reader_is_listed_before_the_writer() {
    let sketch =
        "%a = constant at 0,0 0 {value = 1}\n%m = data_mov %a via $0 EAST\n%b = not %m at 1,0 2";
    let workspace = Workspace::sketch(1, sketch);
    mends("Z11", &workspace);
    assert!(workspace.read(ASM).find("DATA_MOV") < workspace.read(ASM).find("CONSTANT"));
}

#[test]
fn z12_a_divisor_is_guarded_but_a_zero_stays_an_error() {
    assert_contains(&mends("Z12", &single("div %m %m")), "OR $0, $1 -> $1");
    for operation in ["div", "rem"] {
        let workspace = single(&format!("{operation} %m %m"));
        workspace.edit("k.mlir", "constant_value = 1", "constant_value = \"%arg0\"");
        workspace.run("check k.mlir --target zeonica --bind arg0=0").exits(1).says("error[Z12]");
    }
}

#[test]
fn z12_sees_a_zero_that_a_loop_carries() {
    let sketch = "%a = grant_once at 0,0 0 {constant_value = 0}
                  %r = reserve
                  %m = data_mov %a via $0
                  %p = phi_start %m %r at 0,0 1
                  %n = data_mov %p via $1
                  %d = div %n at 0,0 2 {lhs_value = 9}
                  %o = data_mov %p via $1 $1
                  %g = grant_predicate %o at 0,0 3 {rhs_value = 1}
                  ctrl_mov %g %r via $2 $2";
    Workspace::sketch(4, sketch).run("check k.mlir --target zeonica").exits(1).says("error[Z12]");
}

#[test]
fn z13_a_constant_index_needs_the_source() {
    let workspace = single("gep %m {rhs_value = 4}");
    workspace.run("check k.mlir --target zeonica").exits(1).says("error[Z13]").says("--source");
    workspace.run("check k.mlir --target zeonica --allow Z13,STRIDE").succeeds();
    assert_contains(
        &mends("Z13", &single("gep %m {lhs_value = 9, strides = [3]}")),
        "MUL_ADD $0, #3, #9",
    );
}

#[test]
fn z14_a_signed_comparison_uses_sge() {
    assert_contains(
        &mends("Z14", &single("icmp %m {cmpType = \"slt\", rhs_value = -1}")),
        "ICMP_SGE #-2, $0",
    );
}

#[test]
fn z15_knows_which_array_an_access_touches() {
    let apart = |stored: &str| {
        let sketch = format!(
            "%a = load at 0,0 0 {{lhs_value = \"%arg0\"}}\nstore at 1,0 0 {{lhs_value = 1, rhs_value = \"%{stored}\"}}"
        );
        Workspace::sketch(1, &sketch).with("bindings.yaml", "arg0: [1]\narg1: [2]")
    };
    let is_shared =
        |stored| check(&apart(stored), "Z", "").json()["units"][0]["needs_shared_memory"].clone();
    assert_eq!([is_shared("arg0"), is_shared("arg1")], [true, false]);
    breaks("Z15", &apart("arg1").with("bindings.yaml", "arg0: [1]\narg1: {zeros: 1024}"));
    breaks("Z15", &single("gep %m {lhs_value = 2000, strides = [1]}"));
}

#[test]
fn z17_a_phi_has_two_sources() {
    breaks("Z17", &single("phi %m %m %m"));
    assert_eq!(mends("Z17", &single("phi %m %m %m")).matches("PHI").count(), 2);
}

#[test]
fn z18_a_back_edge_has_its_own_register() {
    risks("Z18", &back_edge_in_a_used_register());
    assert_contains(&mends("Z18", &back_edge_in_a_used_register()), "PHI $8, $0");
}

#[test]
fn z19_the_return_waits_for_the_store() {
    risks("Z19", &store_after_the_return());
    assert_contains(&mends("Z19", &store_after_the_return()), "(1,0)@8 RETURN_VALUE");
}

#[test]
fn z20_widths_and_signs() {
    for name in ["bytes.edge_4x4", "mask.edge_4x4", "udiv.edge_4x4"] {
        risks("Z20", &crate::run::case(name));
        mends("Z20", &crate::run::case(name));
    }
}

#[test]
fn z21_validity_is_heeded() {
    let compared = |first: &str| {
        let sketch = format!(
            "%a = {first}
             %b = grant_once at 0,0 1 {{constant_value = 2}}
             %m = data_mov %a via $0 $0
             %n = data_mov %b via $8
             %c = icmp %m %n at 0,0 2 {{cmpType = \"eq\"}}"
        );
        Workspace::sketch(4, &sketch)
    };
    assert_contains(&mends("Z21", &compared("constant at 0,0 0 {value = 1}")), "SUB $0, $8");
    let together = compared("grant_once at 0,0 0 {constant_value = 1}");
    assert_contains(&together.listing("--target zeonica"), "ICMP_EQ $0, $8");
}
