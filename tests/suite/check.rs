//! `tilerules check`: what it finds, what it lets pass, and how it says so.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::mutation::{Instruction, Program};
use crate::workspace::*;

/// Checks the program of [`EVERY_MOVE`] after a change. Its instructions are in order of time.
fn changed(change: impl FnOnce(&mut Vec<Instruction>)) -> Run {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit_program(change);
    workspace.run("check k.mlir --program p.yaml --format json")
}

impl Workspace {
    /// Writes the program of `k.mlir`, changed, as `p.yaml`.
    pub fn edit_program(&self, change: impl FnOnce(&mut Vec<Instruction>)) {
        self.run("generate k.mlir").succeeds();
        let mut program = Program::parse(&self.read(YAML));
        program.instructions.sort_by_key(|it| it.time);
        change(&mut program.instructions);
        self.write("p.yaml", program.to_yaml());
    }
}

/// Exactly one error: what follows from a fault is not reported again.
#[track_caller]
fn assert_only_error(run: Run, message: &str) {
    let errors = run.exits(1).findings("error");
    assert_eq!(
        errors.iter().map(|it| it["message"].as_str().unwrap()).collect::<Vec<_>>(),
        [message]
    );
}

#[test]
fn a_finding_names_the_instruction_the_operand_and_the_line() {
    let finding = &changed(|program| drop(program.remove(3))).exits(1).findings("error")[0];
    assert_eq!(
        finding["instruction"],
        json!({ "id": 3, "opcode": "NOT", "tile": "(2,0)", "cycle": 6 })
    );
    assert_eq!(finding["operand"], 0);
    assert_eq!(finding["expected"], "the result of CONSTANT 1 (%a)");
    assert_eq!(finding["actual"], "nothing: $1 of tile (2,0) is never written");
    assert_eq!((&finding["file"], &finding["line"]), (&json!("k.mlir"), &json!(4)));
}

#[test]
fn a_missing_or_misplaced_operation_is_the_only_error() {
    let constant = "CONSTANT 1 on tile (0,0) at cycle";
    assert_only_error(
        changed(|it| drop(it.remove(0))),
        &format!("{constant} 0 is missing from the program"),
    );
    assert_only_error(
        changed(|it| it[0].time = 8),
        &format!("{constant} 8 should be at cycle 0, when it reads its operands"),
    );
    assert_only_error(
        changed(|it| it.push(it[5].clone())),
        "NOT 3 on tile (2,0) at cycle 6 repeats NOT 3 (%b), which must be there once",
    );
}

#[test]
fn a_move_that_is_a_whole_ii_late_starves_the_first_iteration() {
    let errors = changed(|program| program[2].time += 8).exits(1).findings("error");
    assert_contains(errors[0]["actual"].as_str().unwrap(), "at cycle 10 starts too late");
}

#[test]
fn stray_words_and_instructions_are_errors() {
    assert_only_error(
        changed(|it| it[5].destinations.push(("NORTH".into(), 0))),
        "NOT 3 on tile (2,0) at cycle 6 sends a word NORTH that is not read at cycle 7",
    );
    assert_only_error(
        changed(|it| it[5].destinations.push(("SOUTH".into(), 0))),
        "NOT 3 on tile (2,0) at cycle 6 sends a word SOUTH, where the array has no link",
    );
    assert_only_error(
        changed(|it| it.push(Instruction { id: 9, time: 7, ..it[5].clone() })),
        "NOT 9 on tile (2,0) at cycle 7 is neither an operation of the kernel nor a move",
    );
    assert_only_error(
        changed(|it| it[2].id = 2),
        "DATA_MOV 2 on tile (2,0) at cycle 3 has the same id as DATA_MOV 2 on tile (1,0) at cycle 2",
    );
}

#[test]
fn a_spare_move_may_read_an_empty_register_but_not_an_empty_port() {
    let spare = |source: &str| {
        let (sources, destinations) = (vec![source.into()], vec![("$20".into(), 0)]);
        changed(|it| it.push(Instruction { id: 9, sources, destinations, ..it[4].clone() }))
    };
    assert_eq!(spare("$21").succeeds().findings("warning").len(), 1);
    spare("$20").succeeds();
    let message =
        "DATA_MOV 9 on tile (2,0) at cycle 5 reads NORTH, where nothing is written for it";
    assert_only_error(spare("NORTH"), message);
}

#[test]
fn slots_and_iterations_must_agree_with_cycles() {
    for (old, new, words) in [
        ("index_per_ii: 6", "index_per_ii: 7", "listed under `index_per_ii` 7, not 6"),
        ("invalid_iterations: 0", "invalid_iterations: 1", "`invalid_iterations` 1, not 0"),
        ("compiled_ii: 8", "compiled_ii: 9", "`compiled_ii` is 9, and the kernel's is 8"),
        ("time_step: 6", "time_step: six", "`six` is not an integer"),
        ("array_config", "other", "is no tile program"),
    ] {
        let workspace = Workspace::sketch(8, EVERY_MOVE);
        workspace.run("generate k.mlir").succeeds();
        workspace
            .edit(YAML, old, new)
            .run(&format!("check k.mlir --program {YAML}"))
            .exits(1)
            .says(words);
    }
}

#[test]
fn meaning_is_judged_and_not_layout() {
    let run = changed(|program| {
        program[1..5].iter_mut().zip(70..).for_each(|(it, id)| it.id = id);
        program[0].sources[0] = "#0x7".into();
        (program[4].destinations[0].0, program[5].sources[0]) = ("$30".into(), "$30".into());
        program.push(Instruction { id: 99, ..program[2].clone() });
        program.reverse();
    });
    assert_eq!(run.succeeds().json()["findings"], json!([]));
}

#[test]
fn true_is_only_1() {
    let workspace = Workspace::sketch(1, "%a = constant at 0,0 0 {value = true}");
    workspace.edit_program(|program| program[0].sources[0] = "#-1".into());
    workspace.run("check k.mlir --program p.yaml").exits(1).says("should get #1, but gets #-1");
}

#[test]
fn generate_refuses_a_faulty_mapping_unless_told_not_to_check() {
    let two_values = |first, second| {
        format!(
            "%a = constant at 0,0 0 {{value = 1}}
             %b = constant at 0,0 1 {{value = 2}}
             %m = data_mov %a via {first}
             %n = data_mov %b via {second}
             %c = add %m %n at 1,0 3"
        )
    };
    for (sketch, words) in [
        (two_values("$0 $0 EAST", "$1 EAST"), "share the link EAST"),
        (two_values("EAST $0 $0", "EAST $0"), "overwrites it before it is read at cycle 3"),
        ("%a = constant at 0,0 0\n%b = constant at 0,0 4".into(), "starts in slot 0 together with"),
        (
            "%a = constant at 0,0 0\n%m = data_mov %a via $0 $0 $0 $0 $0\n%b = not %m at 0,0 5"
                .into(),
            "but gets the result of CONSTANT 1 (%a) from the next iteration",
        ),
    ] {
        let workspace = Workspace::sketch(4, &sketch);
        workspace.refuses(&[words]);
        workspace.run("generate k.mlir --no-check").succeeds();
        workspace.run(&format!("check k.mlir --program {YAML}")).exits(1).says(words);
    }
}

#[test]
fn json_is_printed_even_for_unreadable_input() {
    let run = Workspace::empty().run("check gone.mlir --format json").exits(1);
    assert_eq!(run.json()["ok"], false);
    assert_contains(run.findings("error")[0]["message"].as_str().unwrap(), "cannot read gone.mlir");
}
