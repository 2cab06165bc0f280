//! Two accesses of one word whose outcome the machine does not guarantee.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::workspace::*;

const ELASTIC: &str = "elastic();";
const QUEUED: &str = "elastic(); store_queue(2);";

/// Runs one iteration of a program without a kernel, on a machine of which `facts` are stated.
///
/// Each line is `COLUMN SLOT OPCODE SOURCES`, in the order of the listing, and its number is its
/// id. A load writes `$0`. The last tile returns in the last of 16 slots, which stops all tiles.
fn run(facts: &str, lines: &[&str]) -> Run {
    let returning = format!("{} 15 RETURN_VALUE $0", &lines.last().unwrap()[..1]);
    let constant = format!("{} 14 CONSTANT #1", &returning[..1]);
    let all = lines.iter().copied().chain([&*constant, &*returning]);
    let all = Vec::from_iter(all.map(|line| Vec::from_iter(line.split(' '))).zip(1..));
    let operand = |name: &&str| json!({"operand": name, "color": "RED"});
    let slot = |(words, id): &(Vec<&str>, i64)| {
        let slot: i64 = words[1].parse().unwrap();
        let written = if matches!(words[2], "LOAD" | "CONSTANT") { &["$0"][..] } else { &[] };
        json!({"index_per_ii": slot, "operations": [{
            "opcode": words[2], "id": id, "time_step": slot, "invalid_iterations": 0,
            "src_operands": Value::from_iter(words[3..].iter().map(operand)),
            "dst_operands": Value::from_iter(written.iter().map(operand)),
        }]})
    };
    let cores = all.chunk_by(|first, second| first.0[0] == second.0[0]).map(|tile| {
        let column: i64 = tile[0].0[0].parse().unwrap();
        let entry = json!({"instructions": Value::from_iter(tile.iter().map(slot))});
        json!({"column": column, "row": 0, "core_id": column.to_string(), "entries": [entry]})
    });
    let config =
        json!({"columns": 4, "rows": 1, "compiled_ii": 16, "cores": Value::from_iter(cores)});
    let opcodes = r#"opcodes("CONSTANT LOAD STORE RETURN_VALUE"); stops_after("RETURN_VALUE", 0);"#;
    Workspace::empty()
        .with("p.yaml", json!({"array_config": config}).to_string())
        .with("machine.dl", format!("{opcodes} {facts}"))
        .with("bindings.yaml", "arg0: [5, 5, 5, 5]")
        .run("run --program p.yaml --target machine.dl --trace")
}

/// A hazard is the last error, after any value that differs from the kernel's.
#[track_caller]
fn assert_hazard(run: Run, message: &str) {
    let run = run.exits(1);
    let last = run.stderr.lines().rev().find_map(|line| line.strip_prefix("error: "));
    assert_eq!(last, Some(message));
}

/// Runs on Zeonica a program whose access of `arg1` has been turned to `arg0`, which another tile
/// stores. The kernel's accesses do not meet, so memory is not shared.
fn run_on_separate_memories(sketch: &str) -> Run {
    let workspace = Workspace::sketch(8, sketch);
    workspace.run("generate k.mlir --no-repair").succeeds();
    workspace.edit(YAML, "arg1", "arg0");
    let workspace = workspace.with("bindings.yaml", "arg0: [7]\narg1: [7]");
    workspace.run(&format!("run k.mlir --program {YAML} --target zeonica"))
}

const TWO_STORES: &str = "
    %a = constant at 0,0 0 {value = 7}
    %m = data_mov %a via $0
    store %m at 0,0 1 {rhs_value = \"%arg0\"}
    %n = data_mov %a via EAST $0 $0
    store %n at 1,0 3 {rhs_value = \"%arg1\"}
    %r = data_mov %a via NORTH EAST SOUTH $1 $1 $1
    return_value %r at 1,0 6";

#[test]
fn two_tiles_may_not_store_their_own_copies_of_a_word() {
    assert_hazard(
        run_on_separate_memories(TWO_STORES),
        "in iteration 0, STORE 5 on tile (1,0) stores arg0[0], but STORE 3 on tile (0,0), \
         in iteration 0, has stored it in its own tile's memory",
    );
}

/// The load waits for a word that is sent after the store.
fn load_after_store(is_first_in_the_text: bool) -> String {
    let load = "%l = load at 1,0 4 {lhs_value = \"%arg1\"}";
    let store = "store %m at 0,0 1 {rhs_value = \"%arg0\"}";
    let [first, second] = if is_first_in_the_text { [load, store] } else { [store, load] };
    format!(
        "%a = constant at 0,0 0 {{value = 7}}
         %m = data_mov %a via $0
         {first}
         {second}
         %b = constant at 0,0 2 {{value = 7}}
         %n = data_mov %b via EAST $1 $1
         return_value %n at 1,0 5"
    )
}

#[test]
fn a_tile_may_not_load_its_own_copy_of_what_another_has_stored() {
    assert_hazard(
        run_on_separate_memories(&load_after_store(false)),
        "in iteration 0, LOAD 4 on tile (1,0) loads arg0[0], but STORE 3 on tile (0,0), \
         in iteration 0, has stored it in its own tile's memory",
    );
}

#[test]
fn a_load_that_wants_the_old_word_may_read_its_own_copy_late() {
    run_on_separate_memories(&load_after_store(true)).succeeds();
}

#[test]
fn a_program_alone_gets_shared_memory_if_two_tiles_store_a_word() {
    run("elastic(); local_memory(8);", &["0 1 STORE #7 #2", "1 2 STORE #8 #2"])
        .succeeds()
        .prints("arg0: [5, 5, 8, 5]");
}

#[test]
fn two_elastic_tiles_may_not_meet_at_a_word_in_one_cycle() {
    // A memory that serves the two requests in turn may take either first.
    for facts in [ELASTIC, "elastic(); shared_memory_latency(5);"] {
        assert_hazard(
            run(facts, &["0 1 STORE #7 #2", "1 1 LOAD #2"]),
            "in iteration 0, LOAD 2 on tile (1,0) loads arg0[2], \
             in the same cycle as STORE 1 on tile (0,0), in iteration 0, stores it",
        );
        assert_hazard(
            run(facts, &["0 1 LOAD #2", "1 1 STORE #7 #2"]),
            "in iteration 0, STORE 2 on tile (1,0) stores arg0[2], \
             in the same cycle as LOAD 1 on tile (0,0), in iteration 0, loads it",
        );
    }
    run(ELASTIC, &["0 1 LOAD #2", "1 1 LOAD #2"]).succeeds();
    run(ELASTIC, &["0 1 STORE #7 #2", "1 1 LOAD #3"]).succeeds();
    run(ELASTIC, &["0 1 STORE #7 #2", "1 2 LOAD #2"]).succeeds().prints("#2 -> $0 = 7");
}

#[test]
fn in_lock_step_a_load_gets_the_word_from_before_its_cycle() {
    for lines in [["0 1 STORE #7 #2", "1 1 LOAD #2"], ["0 1 LOAD #2", "1 1 STORE #7 #2"]] {
        run("", &lines).succeeds().prints("#2 -> $0 = 5").prints("arg0: [5, 5, 7, 5]");
    }
}

#[test]
fn in_lock_step_a_word_takes_one_store_a_cycle() {
    assert_hazard(
        run("", &["0 1 STORE #7 #2", "1 1 STORE #7 #2"]),
        "in iteration 0, STORE 2 on tile (1,0) stores arg0[2], \
         in the same cycle as STORE 1 on tile (0,0), in iteration 0, stores it",
    );
}

#[test]
fn a_load_must_wait_for_a_posted_store() {
    let (one, two) = (&["1 0 STORE #7 #0"][..], &["1 0 STORE #7 #0", "2 0 STORE #7 #1"][..]);
    // The machine, a later store of the same tile, the other tiles' stores, and the delay.
    let cases = [
        (QUEUED, None, one, 1),
        (QUEUED, None, two, 2),
        (QUEUED, Some("0 13 STORE #7 #3"), two, 2),
        // This one is two slots before the next iteration's first.
        (QUEUED, Some("0 14 STORE #7 #3"), two, 5),
        ("elastic(); store_queue(3);", Some("0 14 STORE #7 #3"), two, 8),
        ("elastic(); store_queue(2); store_delay(3);", None, one, 4),
        ("store_delay(3);", None, one, 3),
    ];
    for (facts, own, others, delay) in cases {
        let load_at = |slot: i64| {
            let load = format!("0 {slot} LOAD #2");
            run(facts, &[&["0 0 STORE #7 #2", &load], own.as_slice(), others].concat())
        };
        assert_hazard(
            load_at(delay)
                .says(&format!("fires at cycle 0, and may land as late as cycle {delay}")),
            "in iteration 0, LOAD 2 on tile (0,0) loads arg0[2], \
             before STORE 1 on tile (0,0), in iteration 0, is sure to have written it",
        );
        load_at(delay + 1).succeeds().prints("#2 -> $0 = 7");
    }
}

#[test]
fn the_only_storing_tile_does_not_wait() {
    run(QUEUED, &["0 0 STORE #7 #2", "0 1 STORE #8 #2", "0 2 LOAD #2"])
        .succeeds()
        .prints("#2 -> $0 = 8");
}

#[test]
fn only_another_tiles_store_can_overtake_a_posted_one() {
    let facts = "elastic(); store_delay(3);";
    assert_hazard(
        run(facts, &["0 0 STORE #7 #2", "1 2 STORE #8 #2"]),
        "in iteration 0, STORE 2 on tile (1,0) stores arg0[2], \
         before STORE 1 on tile (0,0), in iteration 0, is sure to have written it",
    );
    for second in ["1 3 STORE #8 #2", "0 1 STORE #8 #2"] {
        run(facts, &["0 0 STORE #7 #2", second]).succeeds().prints("arg0: [5, 5, 8, 5]");
    }
}

#[test]
fn a_store_that_is_under_way_at_the_return_is_in_the_final_memory() {
    run("elastic(); store_delay(9);", &["0 13 STORE #7 #2"]).succeeds().prints("[5, 5, 7, 5]");
}

#[test]
fn an_empty_slot_takes_a_cycle_unless_only_listed_slots_run() {
    run(ELASTIC, &["0 1 LOAD #2"]).succeeds().prints("\n16 cycles");
    run("elastic(); runs_as_listed();", &["0 1 LOAD #2"]).succeeds().prints("\n3 cycles");
}
