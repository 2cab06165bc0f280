use pretty_assertions::assert_eq;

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

/// In the slot of the `not`, three deposits and one egress take all four lanes.
fn crowded_lanes() -> Workspace {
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
    Workspace::sketch(4, sketch)
}

#[test]
fn v5_a_port_source_needs_a_free_lane() {
    breaks("V5", &crowded_lanes());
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

#[test]
fn a_literal_that_cannot_stay_comes_from_a_constant() {
    assert_contains(&mends("V1", &single("and %m {rhs_value = 1}")), "CONSTANT #1 -> $8");
    assert_contains(&mends("V8", &single("shl %m {lhs_value = 5}")), "SHL $8, $0");
    assert_contains(&mends("V8", &single("add {lhs_value = 5, rhs_value = 6}")), "ADD $0, #6");
    let sketch = "%a = constant at 0,0 0 {value = 1}
                  %m = data_mov %a via EAST NORTH WEST $0 SOUTH
                  %b = add %m at 0,0 5 {rhs_value = 2}";
    assert_contains(&mends("V9", &Workspace::sketch(2, sketch)), "CONSTANT #2");
}

#[test]
fn v9_a_late_comparison_keeps_the_literal_that_its_unit_needs() {
    for (order, opcode) in [("sgt", "ICMP_SGT"), ("sge", "ICMP_SGE")] {
        let sketch = format!(
            "%a = constant at 0,0 0 {{value = 1}}
             %m = data_mov %a via EAST NORTH WEST $0 SOUTH
             %b = icmp %m at 0,0 5 {{cmpType = \"{order}\", rhs_value = 2}}"
        );
        assert_contains(
            &mends("V9", &Workspace::sketch(2, &sketch)),
            &format!("{opcode} WEST, #2"),
        );
    }
}

#[test]
fn a_transfer_gets_a_slot_and_the_right_opcode() {
    let sketch = "%a = grant_once at 0,0 0 {constant_value = 0}
                  %r = reserve
                  %m = data_mov %a via $0
                  %p = phi_start %m %r at 0,0 1
                  ctrl_mov %p %r via $8 $8 $8 $16";
    let listing = mends("V2", &Workspace::sketch(4, sketch));
    assert_contains(&listing, "@5 DATA_MOV $8 -> $16");
}

#[test]
fn values_move_to_other_registers() {
    assert_contains(&mends("V3", &sum("EAST $32", "NORTH")), "ADD $0, SOUTH");
    let twice = "%a = constant at 0,0 0 {value = 1}\n%m = data_mov %a via $0\n%n = data_mov %a via $1\n%b = add %m %n at 0,0 1";
    assert_contains(&mends("V4", &Workspace::sketch(2, twice)), "ADD $0, $0");
    assert_contains(&mends("V4", &sum("EAST $0 $0", "NORTH $7")), "ADD $0, $8");
}

#[test]
fn v10_a_phi_start_shares_no_port_with_a_route() {
    let sketch = "%a = grant_once at 0,0 0 {constant_value = 0}
                  %r = reserve
                  %m = data_mov %a via $0
                  %p = phi_start %m %r at 0,0 1
                  %n = data_mov %p via EAST
                  %s = not %n at 1,0 2
                  ctrl_mov %s %r via WEST
                  %o = data_mov %s via WEST NORTH
                  %t = not %o at 0,1 4";
    assert_contains(&mends("V10", &Workspace::sketch(2, sketch)), "PHI_START WEST, $0");
}

#[test]
fn v11_ii_grows_until_the_counter_suffices() {
    let workspace = Workspace::sketch(1, "%a = constant at 0,0 8 {value = 1}");
    mends("V11", &workspace);
    assert_contains(&workspace.read(YAML), "compiled_ii: 2");
}

#[test]
fn v13_an_access_moves_to_the_edge() {
    let workspace = sum("EAST", "NORTH");
    let listing = mends("V13", workspace.edit("k.mlir", "neura.add", "neura.store"));
    assert_contains(&listing, "(0,0)@3 STORE NORTH, EAST");
    let loads =
        ["0,0", "3,3", "0,3", "3,0"].map(|tile| format!("load at {tile} 0 {{lhs_value = 0}}"));
    let corners = Workspace::sketch(2, &loads.join("\n"));
    mends("V13", &corners);
    let run = corners.run("check k.mlir --target vectorcgra --no-repair");
    run.exits(1).says("error[V13]").says("examples/vectorcgra/architecture.yaml");
    assert!(crate::corpus::project().join("examples/vectorcgra/architecture.yaml").is_file());
}

#[test]
fn v13_moves_no_operation_away_from_its_unit() {
    let workspace = sum("EAST", "NORTH");
    let units = "tile_defaults: {fu_types: [constant]}\ntile_overrides:\n\
                 - {tile_x: 1, tile_y: 1, fu_types: [mem]}\n- {tile_x: 3, tile_y: 0, fu_types: [mem]}";
    workspace.edit("k.mlir", "neura.add", "neura.store").write("architecture.yaml", units);
    assert_contains(&mends("V13", &workspace), "(3,0)@6 STORE");
}

#[test]
fn v14_and_v15_are_spelt_in_the_units_that_are_there() {
    assert_contains(&mends("V14", &single("icmp %m %m {cmpType = \"sgt\"}")), "ICMP_SLT $0, $0");
    assert_contains(&mends("V14", &single("mul_add %m %m %m")), "MUL $0, $0");
    assert_contains(&mends("V15", &single("div %m {rhs_value = -2}")), "DIV");
    assert_contains(&mends("V15", &back_edge_from_a_port("phi", 0)), "PHI_START $0, EAST");
    let swapped = back_edge_from_a_port("phi", 0);
    assert_contains(
        &mends("V15", swapped.edit("k.mlir", "(%m, %r)", "(%r, %m)")),
        "PHI_START $0, EAST",
    );
    single("gep %m {rhs_value = 4}")
        .run("check k.mlir --target vectorcgra")
        .exits(1)
        .says("error[V15]")
        .says("--source");
}

#[test]
fn v16_a_register_is_not_overwritten_under_a_stalled_reader() {
    let sketch = "%a = constant at 0,0 0 {value = 1}
                  %m = data_mov %a via $0
                  %b = not %m at 0,0 1
                  %n = data_mov %b via $0
                  %o = data_mov %b via EAST
                  %c = not %n at 0,0 2
                  %d = not %o at 1,0 2";
    risks("V16", &Workspace::sketch(4, sketch));
    assert_contains(&mends("V16", &Workspace::sketch(4, sketch)), "NOT $0 -> $1, EAST");
    let held =
        "%a = constant at 0,0 0 {value = 1}\n%m = data_mov %a via $0 EAST\n%b = not %m at 1,0 2";
    mends("V16", &Workspace::sketch(1, held));
}

#[test]
fn v17_a_phi_start_fires_at_once() {
    let sketch = "%a = grant_once at 0,1 0 {constant_value = 0}
                  %r = reserve
                  %m = data_mov %a via SOUTH
                  %p = phi_start %m %r at 0,0 1
                  %n = data_mov %p via EAST
                  %s = not %n at 1,0 2
                  ctrl_mov %s %r via WEST";
    let racing = Workspace::sketch(2, sketch);
    risks("V17", &racing);
    assert_contains(&mends("V17", &racing), "PHI_START $0, EAST");
    assert_contains(&racing.read(YAML), "compiled_ii: 2");

    // Two words are on their way EAST before it first fires.
    let sketch = "%x = constant at 0,1 1 {value = 0}
                  %y = data_mov %x via SOUTH EAST
                  %z = not %y at 1,0 3
                  %a = grant_once at 0,0 4 {constant_value = 0}
                  %r = reserve
                  %m = data_mov %a via $0
                  %p = phi_start %m %r at 0,0 5
                  %n = data_mov %p via EAST
                  %s = not %n at 1,0 6
                  ctrl_mov %s %r via WEST";
    let crowded = Workspace::sketch(2, sketch);
    risks("V17", &crowded);
    assert_contains(&mends("V17", &crowded), "PHI_START WEST, $0");
}

#[test]
fn v18_no_literal_is_subtracted() {
    breaks("V18", &single("sub %m {rhs_value = 5}"));
    assert_contains(&mends("V18", &single("sub %m {rhs_value = 5}")), "ADD #-5, $0");
}

#[test]
fn v19_and_v5_ports_get_the_low_lanes() {
    let sketch = "%a = constant at 0,1 0 {value = 1}
                  %b = constant at 1,0 0 {value = 2}
                  %m = data_mov %a via EAST
                  %n = data_mov %b via NORTH $0
                  %c = not %m at 1,1 1
                  %o = data_mov %c via EAST
                  %d = not %n at 1,1 2
                  %e = not %o at 2,1 2";
    risks("V19", &Workspace::sketch(4, sketch));
    assert_contains(&mends("V19", &Workspace::sketch(4, sketch)), "DATA_MOV SOUTH -> $8");
    mends("V5", &crowded_lanes());
}

#[test]
fn v20_phis_and_widths() {
    breaks("V20", &single("phi %m %m %m"));
    mends("V20", &single("phi %m %m %m"));
    mends("V20", &back_edge_in_a_used_register());
    mends("V20", &crate::run::case("bytes.edge_4x4"));
}

#[test]
fn v21_and_v25_a_load_goes_through_a_register() {
    let through = "%a = constant at 0,0 0 {value = 1}
                   %m = data_mov %a via EAST
                   %b = load %m at 1,0 1
                   %n = data_mov %b via EAST
                   %o = data_mov %b via NORTH
                   %c = not %n at 2,0 2
                   %d = not %o at 1,1 2";
    risks("V21", &Workspace::sketch(4, through));
    assert_contains(&mends("V21", &Workspace::sketch(4, through)), "LOAD WEST -> $0\n");
    let sketch = "%a = constant at 0,0 0 {value = 1}
                  %m = data_mov %a via $0
                  %b = load %m at 0,0 1
                  %n = data_mov %b via EAST
                  %c = load %n at 1,0 2";
    let two_tiles = Workspace::sketch(4, sketch);
    assert_contains(&mends("V25", &two_tiles), "DATA_MOV $1 -> EAST");
}

#[test]
fn v22_the_return_waits_for_the_store() {
    risks("V22", &store_after_the_return());
    assert_contains(&mends("V22", &store_after_the_return()), "(1,0)@8 RETURN_VALUE");
}

#[test]
fn v23_tiles_share_no_word() {
    risks("V23", &crate::run::case("recur.edge_4x4"));
    assert!(
        !limits(&check(&crate::run::case("dot_n.mesh_2x2"), "V", ""), "warning").contains("V23")
    );
}

#[test]
fn v24_ii_fits_the_control_memory() {
    breaks(
        "V24",
        &single("not %m").with("architecture.yaml", "per_cgra_defaults: {ctrl_mem_items: 3}"),
    );
}

#[test]
fn v26_a_first_word_is_not_made_valid() {
    let sketch = |last: &str| {
        format!(
            "%a = constant at 0,0 0 {{value = 0}}
             %m = data_mov %a via $0
             %g = grant_predicate %m %m at 0,0 1
             %n = data_mov %g via $8
             {last}"
        )
    };
    let once = Workspace::sketch(4, &sketch("%b = grant_once %n at 0,0 2"));
    assert_contains(&mends("V26", &once), "GRANT_ONCE #1");
    let start =
        sketch("%r = reserve\n%p = phi_start %n %r at 0,0 2\nctrl_mov %p %r via $1 $1 $1 $1");
    assert_contains(&mends("V26", &Workspace::sketch(4, &start)), "PHI $8, $1");
}

#[test]
fn v28_a_load_waits_for_its_own_tile_s_store() {
    // (0,0) stores to `arg0` and loads from it, and each rival has an array of its own.
    let warns = |ii, stores: &[u32], load: u32, rivals: &[&str]| {
        let store = |tile: &str, cycle, array| {
            format!("store at {tile} {cycle} {{lhs_value = 1, rhs_value = \"%arg{array}\"}}\n")
        };
        let mut sketch: String = stores.iter().map(|&cycle| store("0,0", cycle, 0)).collect();
        sketch.extend((1..).zip(rivals).map(|(array, tile)| store(tile, 0, array)));
        sketch += &format!("%a = load at 0,0 {load} {{lhs_value = \"%arg0\"}}");
        let arrays: String = (0..=rivals.len()).map(|array| format!("arg{array}: [0]\n")).collect();
        let workspace = Workspace::sketch(ii, &sketch).with("bindings.yaml", &arrays);
        limits(&check(&workspace, "V", ""), "warning").contains("V28")
    };
    let (one, two) = (&["1,0"], &["1,0", "0,1"]);
    assert!(!warns(8, &[0], 1, &[]));
    assert_eq!([1, 2].map(|load| warns(8, &[0], load, one)), [true, false]);
    assert_eq!([2, 3].map(|load| warns(8, &[0], load, two)), [true, false]);
    assert_eq!([4, 5].map(|load| warns(8, &[0, 1], load, one)), [true, false], "a full queue");
    assert!(!warns(8, &[0, 2], 4, one), "the first store has left the queue");
}

#[test]
fn v29_a_divisor_is_guarded_but_a_zero_stays_an_error() {
    assert_contains(&mends("V29", &single("div %m %m")), " OR ");
    let by_zero = check(&single("div %m {rhs_value = 0}"), "V29", "").exits(1);
    assert!(limits(&by_zero, "error").contains("V29"));
}

#[test]
fn v14_does_not_advise_the_stock_float_units() {
    single("fadd %m %m")
        .run("check k.mlir --target vectorcgra")
        .exits(1)
        .says("the stock ones give 1.5 for 1 + 1");
}
