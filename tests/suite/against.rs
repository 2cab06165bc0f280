//! `tilerules check --against`.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::corpus::{cases, read};
use crate::mutation::Program;
use crate::sketch;
use crate::workspace::*;

const SUM: &str = "
    %a = constant at 0,0 0 {value = 7}
    %b = constant at 2,0 0 {value = 8}
    %m = data_mov %a via EAST $0 $0
    %n = data_mov %b via WEST $1 $1
    %c = sub %m %n at 1,0 3";
const COMPARE: &str = "check --program a.yaml --against b.yaml";

/// The programs of two sketches, as `a.yaml` and `b.yaml`, with the first as `k.mlir`.
fn pair(first: &str, second: &str) -> Workspace {
    let workspace = Workspace::empty();
    for (name, text) in [("b.yaml", second), ("a.yaml", first)] {
        workspace.write("k.mlir", sketch::mlir(8, text));
        workspace.run("generate k.mlir").succeeds();
        workspace.write(name, workspace.read(YAML));
    }
    workspace
}

#[track_caller]
fn differs(second: &str, expected: &str) {
    let run = pair(SUM, second).run(COMPARE).exits(1);
    assert_lines(run.stdout.rsplit_once("a.yaml against b.yaml").unwrap().0, expected);
}

#[test]
fn ids_order_registers_and_routes_do_not_count() {
    let rerouted = "%b = constant at 2,0 0 {value = 8}
                    %n = data_mov %b via $3 $4 WEST
                    %a = constant at 0,0 0 {value = 7}
                    %m = data_mov %a via NORTH EAST SOUTH
                    %c = sub %m %n at 1,0 3";
    let workspace = pair(SUM, rerouted);
    workspace.edit("b.yaml", "#8", "#0x8");
    workspace.run(COMPARE).succeeds().prints("a.yaml and b.yaml mean the same");
    workspace.run("check k.mlir --against b.yaml").succeeds().prints("the check holds");
}

#[test]
fn each_change_is_told_once_where_it_is() {
    differs(
        &SUM.replace('7', "9"),
        "CONSTANT 1 on tile (0,0) at cycle 0: source 0 is #7, against #9",
    );
    differs(
        &SUM.replace("sub", "add"),
        "SUB 5 on tile (1,0) at cycle 3: opcode is SUB, against ADD",
    );
    differs(
        &SUM.replace("2,0 0", "1,1 1").replace("WEST $1", "SOUTH"),
        "CONSTANT 2 on tile (2,0) at cycle 0: tile is (2,0), against (1,1)
         CONSTANT 2 on tile (2,0) at cycle 0: cycle is 0, against 1",
    );
    differs(
        &SUM.replace("%m %n", "%n %m"),
        "SUB 5 on tile (1,0) at cycle 3: source 0 is the result of CONSTANT 1 on (0,0), against the result of CONSTANT 2 on (2,0)
         SUB 5 on tile (1,0) at cycle 3: source 1 is the result of CONSTANT 2 on (2,0), against the result of CONSTANT 1 on (0,0)",
    );
    differs(
        &format!("{SUM}\n%d = constant at 3,3 0 {{value = 1}}"),
        "CONSTANT 6 on tile (3,3) at cycle 0: only in b.yaml",
    );
}

#[test]
fn a_lost_word_a_collision_and_a_word_off_the_array_count() {
    let changed = |change: fn(&mut Program)| {
        let workspace = pair(SUM, SUM);
        let mut program = Program::parse(&workspace.read("b.yaml"));
        change(&mut program);
        workspace.with("b.yaml", program.to_yaml()).run(COMPARE).exits(1)
    };
    changed(|program| program.instructions.retain(|instruction| instruction.id != 3))
        .prints("against never written");
    changed(|program| {
        let deposit = program.instructions.iter().find(|instruction| instruction.id == 4);
        let mut rival = deposit.unwrap().clone();
        (rival.id, rival.destinations[0].0) = (99, "$0".into());
        program.instructions.push(rival);
    })
    .prints("CONSTANT 1 on (0,0) or the result of CONSTANT 2");
    changed(|program| program.instructions[0].destinations.push(("WEST".into(), 0)))
        .prints("a word that leaves the array by WEST, only in b.yaml");
    changed(|program| program.ii = 9).prints("II is 8, against 9");
}

#[test]
fn json_has_both_sides_of_each_difference() {
    let workspace = pair(SUM, &SUM.replace('7', "9"));
    let report = workspace.run(&format!("{COMPARE} --format json")).exits(1).json();
    let instruction = json!({ "id": 1, "opcode": "CONSTANT", "tile": "(0,0)", "cycle": 0 });
    let difference = json!({
        "kind": "source", "source": 0,
        "program": { "instruction": instruction, "value": "#7" },
        "against": { "instruction": instruction, "value": "#9" },
    });
    assert_eq!((&report["ok"], &report["differences"]), (&json!(false), &json!([difference])));
    let missing = workspace.run("check --program a.yaml --against none --format json").exits(1);
    assert_eq!(missing.findings("error").len(), 1);
}

#[test]
fn a_whole_program_equals_itself_renumbered_and_differs_from_a_faulty_one() {
    let mut faulty = 0;
    for case in cases().iter().filter(|case| case.join("expected").join(YAML).exists()) {
        let expected = read(case.join("expected").join(YAML));
        let mut program = Program::parse(&expected);
        let workspace = Workspace::empty().with("a.yaml", program.to_yaml());
        program.instructions.reverse();
        program.instructions.iter_mut().zip(1..).for_each(|(instruction, id)| instruction.id = id);
        workspace.write("b.yaml", program.to_yaml());
        workspace.run(COMPARE).succeeds();
        if case.join("faulty.yaml").exists() {
            let workspace = workspace.with("a.yaml", expected);
            workspace.write("b.yaml", read(case.join("faulty.yaml")));
            let run = workspace.run(COMPARE);
            assert_eq!(run.code, Some(1), "{case:?}");
            run.prints("a.yaml against b.yaml: ");
            faulty += 1;
        }
    }
    assert!(faulty >= 7);
}
