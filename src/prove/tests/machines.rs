//! Declared hardware, elastic machines, and programs without a kernel.

use super::*;
use crate::base::declared::Declared;
use crate::base::grid::Direction;
use crate::model::architecture::LinkOverride;
use crate::prove::{latency_hazards, without_kernel};

fn elastic() -> Machine {
    Machine { is_elastic: true, ..Machine::default() }
}

/// Two words cross one link.
fn two_words() -> Kernel {
    kernel(
        4,
        "%a = input() @ 0,0 0 : () -> i32
         %b = input() @ 0,0 1 : () -> i32
         %c = not(%a) @ 1,0 1 : (i32) -> i32
         %d = not(%b) @ 1,0 2 : (i32) -> i32",
    )
}

fn read_at(machine: &Machine, ii: i64, first: i64, second: i64) -> Verdict {
    let lines = format!(
        "1 0,0 0 INPUT -> EAST
         2 0,0 1 INPUT -> EAST
         3 1,0 {first} NOT WEST
         4 1,0 {second} NOT WEST"
    );
    prove(&two_words(), &program(machine, ii, &lines))
}

#[test]
fn ii_and_cycles_may_differ_but_words_wait_only_on_an_elastic_machine() {
    read_at(&Machine::default(), 4, 1, 2).holds(0);
    read_at(&Machine::default(), 5, 1, 2).holds(0);
    read_at(&Machine::default(), 5, 1, 3).fails("`compiled_ii` is 5");
    read_at(&Machine::default(), 4, 1, 3).fails("should be at cycle 2");
    read_at(&elastic(), 6, 3, 5).holds(0);
    read_at(&elastic(), 4, 9, 11).holds(0);
}

#[test]
fn a_queue_keeps_its_order_in_every_iteration() {
    read_at(&elastic(), 4, 3, 2).fails("but gets the result of INPUT 1");
    // The second `%a` is read before the first `%b`, which is ahead of it.
    read_at(&elastic(), 4, 1, 6).fails("NOT 4 on tile (1,0) at cycle 6");
    read_at(&elastic(), 4, 1, 5).fails("starts in slot 1 together with");
}

#[test]
fn each_colour_is_a_queue_of_its_own() {
    let lines = "1 0,0 0 INPUT -> EAST:BLUE
                 2 0,0 1 INPUT -> EAST
                 3 1,0 3 NOT WEST:BLUE
                 4 1,0 2 NOT WEST";
    prove(&two_words(), &program(&elastic(), 4, lines)).holds(0);
}

#[test]
fn a_queue_holds_no_more_than_its_depth() {
    let two_deep = Machine { link_depth: Some(2), ..elastic() };
    read_at(&two_deep, 4, 3, 4).holds(0);
    read_at(&two_deep, 4, 4, 5).fails("waits 4 cycles, while the link, of depth 2, fills");
}

#[test]
fn an_elastic_mapping_may_be_mirrored_onto_tiles_and_links_that_exist() {
    let mirrored = |sender: i64| {
        let lines = format!(
            "1 {sender},3 0 INPUT -> WEST\n2 {sender},3 1 INPUT -> WEST
             3 {0},3 1 NOT EAST\n4 {0},3 2 NOT EAST",
            sender - 1
        );
        prove(&two_words(), &program(&elastic(), 4, &lines))
    };
    mirrored(3).holds(0);
    mirrored(4).fails("is on a tile that is not in the array");
}

#[test]
fn a_queue_does_not_forgive_a_move_that_starts_early() {
    let kernel = kernel(2, "%a = input() @ 0,0 2 : () -> i32\n%b = not(%a) @ 1,0 4 : (i32) -> i32");
    let lines = "1 0,0 2 INPUT -> $0\n9 0,0 1 DATA_MOV $0 -> EAST\n2 1,0 4 NOT WEST";
    let warned = prove(&kernel, &program(&Machine::default(), 2, lines)).findings;
    assert!(!warned[0].is_error() && warned[0].message.contains("starts early"));
    prove(&kernel, &program(&elastic(), 2, lines)).fails("from the iteration before");
}

#[test]
fn a_back_edge_may_wait_on_its_link_for_a_phi_start() {
    let with = |phi: &str, ii: i64| {
        let kernel = kernel(
            2,
            &format!(
                "%r = reserve() : () -> i32
                 %a = input() @ 0,0 0 : () -> i32
                 %p = {}(%a, %r) @ 0,0 1 : (i32, i32) -> i32
                 %n = not(%p) @ 1,0 2 : (i32) -> i32
                 ctrl_mov(%n, %r) : (i32, i32) -> ()",
                phi.to_lowercase()
            ),
        );
        let lines =
            format!("2 0,0 0 INPUT -> $0\n3 0,0 1 {phi} $0 EAST -> EAST\n4 1,0 2 NOT WEST -> WEST");
        prove(&kernel, &program(&elastic(), ii, &lines))
    };
    with("PHI_START", 2).holds(0);
    with("PHI_START", 5).holds(0);
    // It is proved as in lock step, and left to the target's limits.
    with("PHI", 2).holds(0);
    with("PHI", 5).fails("no word reaches EAST");
}

#[test]
fn accesses_to_one_array_keep_their_order_across_iterations() {
    let with = |stored: &str, mapped_store: i64, ii: i64, load: i64, store: i64| {
        let kernel = kernel(
            4,
            &format!(
                r#"%v = input() @ 1,0 0 : () -> i32
                   %l = load() {{lhs_value = "%arg0"}} @ 0,0 2 : () -> i32
                   store(%v) {{rhs_value = "%{stored}"}} @ 1,0 {mapped_store} : (i32) -> ()"#
            ),
        );
        let lines = format!(
            "1 1,0 {} INPUT -> $0\n2 0,0 {load} LOAD arg0\n3 1,0 {store} STORE $0 {stored}",
            store - 1
        );
        prove(&kernel, &program(&Machine::default(), ii, &lines))
    };
    with("arg0", 3, 6, 2, 7).holds(0);
    with("arg0", 3, 4, 4, 3).fails("STORE 3 on tile (1,0) at cycle 3 may overtake LOAD 2");
    // The next iteration's load no longer sees the store.
    with("arg0", 3, 4, 2, 6).fails("LOAD 2 on tile (0,0) at cycle 2 may overtake STORE 3");
    with("arg1", 3, 4, 2, 7).holds(0);
    with("arg0", 2, 4, 1, 2).holds(0);
    with("arg0", 2, 4, 3, 2).fails("they touch one word of arg0 in one iteration");
}

#[test]
fn declared_ports_places_moves_and_latencies_are_followed() {
    let express = Direction::Declared(Declared::port("EAST2", "WEST2", (2, 0)));
    let mut machine = Machine {
        move_opcodes: ["PUSH".into(), "POP".into()].into(),
        places: vec![
            Place::Port(express),
            Place::Port(express.opposite()),
            Place::Named(Declared::place("FIFO")),
        ],
        ..Machine::default()
    };
    machine.slow_links.insert((None, express), 2);
    let (from, to) = (Tile { x: 0, y: 0 }, Tile { x: 2, y: 0 });
    let link_overrides = vec![LinkOverride { from, to, exists: true, latency: None }];
    let linked = Architecture { link_overrides, ..Architecture::default() };
    let kernel =
        kernel(8, "%a = input() @ 0,0 0 : () -> i32\n%b = add(%a, %a) @ 2,0 5 : (i32, i32) -> i32");
    let pushed_at = |time: i64| {
        let lines = format!(
            "1 0,0 0 INPUT -> EAST2\n8 2,0 {time} PUSH WEST2 -> FIFO
             9 2,0 4 POP FIFO -> $0 $1\n2 2,0 5 ADD $0 $1"
        );
        program(&machine, 8, &lines)
    };
    prove_on(&linked, &kernel, &pushed_at(2)).holds(0);
    prove_on(&linked, &kernel, &pushed_at(1)).fails("no word reaches WEST2");
    prove(&kernel, &pushed_at(2)).fails("sends a word EAST2, where the array has no link");
}

#[test]
fn without_a_kernel_all_else_is_still_checked() {
    let array = Array::new(&Architecture::default(), &two_words());
    let sound = "1 0,0 0 CONSTANT #1 -> EAST\n2 1,0 1 DATA_MOV WEST -> $0\n3 1,0 2 NOT $0";
    let findings = |more: &str| {
        without_kernel(&array, &program(&Machine::default(), 4, &format!("{sound}\n{more}")))
    };
    assert_eq!(in_words(&findings("")), "");
    for (more, words) in [
        ("3 1,0 3 NOT $0", "has the same id as"),
        ("4 1,0 6 NOT $0", "starts in slot 2 together with"),
        ("4 1,0 3 NOT $0 -> SOUTH", "where the array has no link"),
        ("4 1,0 3 NOT $0 -> NORTH", "that is not read at cycle 4"),
        ("4 1,0 1 CONSTANT #2 -> $0", "writes register $0 in slot 1"),
        ("4 1,0 3 NOT WEST", "reads WEST, where nothing is written for it"),
        ("4 1,0 3 NOT $5", "reads $5, where nothing is written for it"),
        ("4 7,0 3 CONSTANT #2", "is on a tile that is not in the array"),
    ] {
        Verdict { findings: findings(more), tested: 0, reaching_defs: None }.fails(words);
    }
}

#[test]
fn a_register_that_is_written_hastily_clobbers_what_is_read_meanwhile() {
    let lines =
        "1 0,0 0 CONSTANT #1 -> $0\n2 0,0 1 CONSTANT #2 -> $0\n3 0,0 2 ADD #0 $0\n4 0,0 4 NOT $0";
    let mut slow = program(&Machine::default(), 8, lines);
    assert_eq!(latency_hazards(&slow, None), []);
    slow.instructions[1].latency = 3;
    assert_eq!(latency_hazards(&slow, None), [(2, 1)]);
}
