//! Whole kernels on machines that Neura's mapper knows nothing of.

use pretty_assertions::assert_eq;
use rayon::prelude::*;

use super::*;
use crate::corpus::{project, read};
use crate::mutation::Instruction;

fn is_register(name: &str) -> bool {
    name.starts_with('$')
}

fn is_port(name: &str) -> bool {
    ["NORTH", "SOUTH", "EAST", "WEST"].iter().any(|port| name.starts_with(port))
}

fn written(instruction: &Instruction) -> impl Iterator<Item = &str> {
    instruction.destinations.iter().map(|(name, _)| name.as_str())
}

/// Each small kernel is right on the machine, and each of its instructions is as `allows` wants it.
fn check(machine: &str, allows: fn(&Program, &Instruction) -> bool) {
    let rules = read(fixtures().join("machines").join(machine));
    let kernels = entries(&fixtures().join("runs"));
    kernels.par_iter().filter(|folder| !folder.ends_with("gemm.edge_4x4")).for_each(|folder| {
        let program =
            right_program(&crate::run::case_at(folder).with("m.dl", &rules), "--rules m.dl");
        let refused = program.instructions.iter().find(|it| !allows(&program, it));
        assert_eq!(refused.map(|it| it.id), None, "{folder:?}");
    });
}

#[test]
fn a_dead_tile_runs_and_forwards_nothing() {
    check("dead_tile.dl", |_, it| it.tile != (1, 1));
}

#[test]
fn four_registers_are_enough() {
    check("four_registers.dl", |_, it| {
        written(it)
            .filter_map(|name| name.strip_prefix('$'))
            .all(|number| number.parse::<u32>().unwrap() < 4)
    });
}

#[test]
fn no_word_goes_from_a_port_to_a_port() {
    check("no_forwarding.dl", |_, it| {
        !it.is_move() || is_register(&it.sources[0]) || written(it).all(is_register)
    });
}

#[test]
fn an_instruction_has_one_destination() {
    check("one_destination.dl", |_, it| it.destinations.len() <= 1);
}

#[test]
fn an_operation_reads_only_registers() {
    check("registers_only.dl", |_, it| {
        it.is_move() || !it.sources.iter().any(|name| is_port(name))
    });
}

#[test]
fn a_tile_issues_one_instruction_a_slot() {
    check("single_issue.dl", |program, it| {
        let is_beside = |other: &&Instruction| {
            other.tile == it.tile && (other.time - it.time) % program.ii == 0
        };
        program.instructions.iter().filter(is_beside).count() == 1
    });
    let rules = read(fixtures().join("machines/single_issue.dl"));
    let unrepaired =
        case("runs/gemm.edge_4x4").with("m.dl", rules).run("check k.mlir --rules m.dl --no-repair");
    unrepaired.exits(1).says("against `uses_function_unit` at m.dl:2");
}

#[test]
fn any_one_link_may_be_broken() {
    let dot = || crate::run::case_at(&project().join("examples/dot"));
    let mapped = right_program(&dot(), "");
    let sends = mapped
        .instructions
        .iter()
        .flat_map(|it| written(it).filter(|to| is_port(to)).map(|to| (it.tile, to)));
    std::collections::BTreeSet::from_iter(sends).into_par_iter().for_each(|((x, y), port)| {
        let workspace = dot().with("m.dl", format!("barred_link(({x},{y}), {port});"));
        workspace.run("check k.mlir --rules m.dl --no-repair").exits(1).says("the barred link");
        let program = right_program(&workspace, "--rules m.dl");
        assert!(
            program
                .instructions
                .iter()
                .all(|it| it.tile != (x, y) || written(it).all(|to| to != port))
        );
    });
}

#[test]
fn a_signed_division_spreads_over_idle_tiles() {
    assert_eq!(right_program(&case("ordering/clock_face"), "--target vectorcgra").ii, 5);
}

#[test]
fn an_inserted_instruction_goes_to_a_tile_with_its_unit() {
    let workspace = case("reports/missing_unit");
    let program = right_program(&workspace, "--target vectorcgra");
    let products = program.instructions.iter().filter(|it| it.opcode == "MUL");
    assert_eq!(std::collections::BTreeSet::from_iter(products.map(|it| it.tile)), [(3, 3)].into());

    workspace.edit("architecture.yaml", "return, mul, shift", "return, shift");
    let run = workspace.run(&format!("check k.mlir --target vectorcgra --program {YAML}"));
    run.exits(1).says("error[UNIT]: MUL").says("needs a `mul` unit");
}

#[test]
fn a_rewrite_avoids_a_unit_that_no_tile_has() {
    let sketch = "%a = grant_once at 0,0 0 {constant_value = 1}\n%m = data_mov %a via $0\n%b = not %m at 0,0 1";
    let rules = "becomes(id, MUL(a, a)), becomes(id, ICMP_EQ(a, 0)) <-- computes(id, NOT(a));";
    let workspace = Workspace::sketch(2, sketch)
        .with("m.dl", rules)
        .with("architecture.yaml", "tile_defaults: {fu_types: [grant, logic, cmp]}");
    let rows =
        workspace.run("query k.mlir 'executes(3, opcode)' --rules m.dl --format csv").succeeds();
    assert_eq!(rows.stdout, "opcode\nICMP_EQ\n");
}

#[test]
fn a_deposit_keeps_out_of_the_banks_that_would_stall_it() {
    let sketch = "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via EAST $1
        %b = constant at 1,0 0 {value = 7}\n%n = data_mov %b via $0
        %c = not %n at 1,0 1\n%d = not %m at 1,0 2";
    let listing = Workspace::sketch(4, sketch).listing("--target vectorcgra");
    assert_contains(&listing, "(1,0)@1 DATA_MOV WEST -> $8");
}
