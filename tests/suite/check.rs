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

/// A spare move, with an id of its own.
fn spare(tile: (i64, i64), time: i64, from: &str, to: &str) -> Instruction {
    Instruction {
        id: 1000 + 100 * time + 10 * tile.0 + tile.1,
        opcode: "DATA_MOV".into(),
        tile,
        time,
        latency: 1,
        fields: Default::default(),
        sources: vec![from.into()],
        destinations: vec![(to.into(), 0)],
    }
}

#[test]
fn rival_writes_must_agree_from_the_first_cycle_that_they_share() {
    // `$9` holds a copy of `$1` from some iteration on, and also goes to `$2`.
    let second_way = |copies_from: i64, rivals_from: i64| {
        changed(|program| {
            program.push(spare((2, 0), copies_from, "$1", "$9"));
            program.push(spare((2, 0), rivals_from, "$9", "$2"));
        })
    };
    second_way(4, 5).succeeds();
    second_way(84, 85).succeeds();
    let errors = second_way(800_000_000_004, 13).exits(1).findings("error");
    assert_contains(errors[0]["message"].as_str().unwrap(), "writes register $2 in slot 5");
    assert_contains(&errors[0]["notes"].to_string(), "they differ at cycle 13");
}

#[test]
fn a_spare_word_and_its_reader_start_together() {
    let spare_word = |reads_from| {
        changed(|program| {
            program.push(spare((2, 0), 15, "$2", "NORTH"));
            program.push(spare((2, 1), reads_from, "SOUTH", "$0"));
        })
    };
    spare_word(16).succeeds();
    assert_only_error(
        spare_word(40),
        "DATA_MOV 2520 on tile (2,0) at cycle 15 sends a word NORTH that is not read at cycle 16",
    );
    assert_only_error(
        spare_word(8),
        "DATA_MOV 1821 on tile (2,1) at cycle 8 reads SOUTH, where the first word arrives at cycle 16",
    );
}

#[test]
fn spare_moves_may_not_wait_for_each_other() {
    let ends = [((2, 2), "EAST"), ((3, 2), "WEST")].into_iter().cycle();
    let rally = ends.zip(0..8).map(|((tile, port), time)| spare(tile, time, port, port));
    let errors = changed(|program| program.extend(rally)).exits(1).findings("error");
    assert_eq!(errors.len(), 1);
    assert_contains(&errors[0]["notes"].to_string(), "the moves wait for each other");
}

#[test]
fn a_move_that_starts_whole_iterations_early_is_a_warning() {
    let workspace = Workspace::sketch(
        2,
        "%a = constant at 0,0 2\n%m = data_mov %a via EAST EAST\n%b = not %m at 2,0 4",
    );
    workspace.edit_program(|program| program[1].time -= 2);
    let run = workspace.run("check k.mlir --program p.yaml").succeeds();
    run.says("at cycle 1 starts early: the first value passes at cycle 3");
}

#[test]
fn a_destination_takes_a_result_that_exists() {
    assert_only_error(
        changed(|program| program[5].destinations.push(("$3".into(), 1))),
        "NOT 3 on tile (2,0) at cycle 6 writes result 1 to $3, and has 1 result",
    );
    let workspace = Workspace::sketch(1, "return_void at 0,0 0");
    workspace.edit_program(|program| program[0].destinations.push(("$3".into(), 0)));
    workspace.run("check k.mlir --program p.yaml").exits(1).says("and has 0 results");
}

#[test]
fn both_ends_of_a_link_have_one_colour() {
    let workspace = Workspace::sketch(
        2,
        "%a = constant at 0,0 0\n%m = data_mov %a via EAST\n%b = not %m at 1,0 1",
    );
    workspace.edit_program(|_| {});
    let check = || workspace.run("check k.mlir --program p.yaml");
    workspace.edit("p.yaml", r#""EAST","color":"RED""#, r#""EAST","color":"BLUE""#);
    check()
        .exits(1)
        .says("reads WEST in RED, and CONSTANT 1 on tile (0,0) at cycle 0 sends in BLUE");
    workspace.edit("p.yaml", r#""WEST","color":"RED""#, r#""WEST","color":"BLUE""#);
    check().succeeds();
}

#[test]
fn a_field_that_is_lacking_counts_as_a_wrong_one_does() {
    let fused = r#"%a = fused_op at 0,0 0..1 {latency = 2, pattern_id = 4, pattern_name = "mac"}"#;
    let check = |change: fn(&mut Instruction)| {
        let workspace = Workspace::sketch(4, fused);
        workspace.edit_program(|program| change(&mut program[0]));
        workspace.run("check k.mlir --program p.yaml")
    };
    check(|op| drop(op.fields.remove("pattern_id")))
        .exits(1)
        .says("lacks the kernel's `pattern_id`, 4");
    check(|op| drop(op.fields.remove("pattern_name")))
        .exits(1)
        .says("lacks the kernel's `pattern_name`");
    check(|op| op.fields["pattern_id"] = 5.into()).exits(1).says("has another `pattern_id`");
    check(|op| op.latency = 1).succeeds().says("lacks the kernel's `latency`, 2");
    check(|op| op.latency = 3).succeeds().says("states another `latency` than the kernel's 2");
    changed(|program| program[2].latency = 3).succeeds().prints("states another `latency`");
}

#[test]
fn slots_and_iterations_must_agree_with_cycles() {
    for (old, new, words) in [
        ("index_per_ii: 6", "index_per_ii: 7", "listed under `index_per_ii` 7, not 6"),
        ("invalid_iterations: 0", "invalid_iterations: 1", "`invalid_iterations` 1, not 0"),
        ("compiled_ii: 8", "compiled_ii: 5", "`compiled_ii` is 5, and the kernel's is 8"),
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
    ] {
        let workspace = Workspace::sketch(4, &sketch);
        workspace.refuses(&[words]);
        workspace.run("generate k.mlir --no-check").succeeds();
        workspace.run(&format!("check k.mlir --program {YAML}")).exits(1).says(words);
    }
}

#[test]
fn long_shared_routes_and_circles_are_judged_whole() {
    const LENGTH: i64 = 2000;
    let route = ["$0", "$1"].repeat(LENGTH as usize / 2).join(" ");
    let sketch = format!(
        "%a = constant at 0,0 0\n%m = data_mov %a via {route}\n%b = not %m at 0,0 {LENGTH}"
    );
    let workspace = Workspace::sketch(LENGTH + 1, &sketch);
    workspace.edit_program(|program| {
        let twins = program.iter().filter(|instruction| instruction.is_move());
        let twins = twins.map(|twin| Instruction { id: twin.id + 1_000_000, ..twin.clone() });
        program.extend(twins.collect::<Vec<_>>());
    });
    workspace.run("check k.mlir --program p.yaml").succeeds();
    let circle = changed(|program| program[4].sources[0] = "$2".into());
    circle.exits(1).prints("moves pass an unwritten value round in a circle");
}

#[test]
fn json_is_printed_even_for_unreadable_input() {
    let run = Workspace::empty().run("check gone.mlir --format json").exits(1);
    assert_eq!(run.json()["ok"], false);
    assert_contains(run.findings("error")[0]["message"].as_str().unwrap(), "cannot read gone.mlir");
}
