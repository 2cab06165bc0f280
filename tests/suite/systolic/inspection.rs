//! `why`, `query` and `view` explain a `mac`, its stationary value and its hand-on.

use super::*;

const HAND_ON: &str = "MAC 8 (%8) hands its input on from WEST to EAST (instruction 22)";
const ELEMENT: &str = "The map at k.mlir:1 makes it element [1, 0] of arg1.";

#[test]
fn why_tells_of_a_mac() {
    let run = product().run("why k.mlir %8").succeeds();
    let run = run.prints("at cycle 2, as MUL_ADD: WEST, value(arg1, 3), NORTH -> SOUTH");
    run.prints(ELEMENT).prints(HAND_ON).prints("rules/route/mac.dl:");
    product().run("why k.mlir 17").prints("an offset into arg2 for each of 4 iterations");
}

#[test]
fn a_hand_on_is_told_from_the_move_that_has_its_id() {
    let workspace = product();
    let run = workspace.run("why k.mlir 22").prints("hands on the input of MAC 8 (%8).");
    let run = run.prints("also the `dfg_id` of DATA_MOV 22 (%22)").prints(HAND_ON);
    run.prints("hand_on(op: 8, tile: (1,1), time: 2, from: WEST, to: EAST)");

    let run =
        workspace.run("why k.mlir %22").prints("DATA_MOV 22 (%22) carries result 0 of MAC 14");
    assert!(!run.stdout.contains("hand"), "{}", run.stdout);
}

#[test]
fn queries_reach_hand_ons_and_configured_operands() {
    let rows = |query: &str| {
        let run = product().run(&format!("query k.mlir '{query}' --format tsv")).succeeds();
        run.stdout.lines().skip(1).collect::<Vec<_>>().join(" ").replace('\t', ",")
    };
    assert_eq!(rows("hand_on(op, _, _, _, EAST)"), "1 3 8 11");
    assert_eq!(rows("stationary(op, \"arg1\", offset)"), "1,0 3,1 5,2 8,3 11,4 14,5");
    assert_eq!(rows("configured_offset(17, index, offset)"), "0,0 1,3 2,6 3,9");
    assert_eq!(rows("points_into(op, \"arg0\")"), "0 7");
    assert_eq!(rows("instruction(id, 8, _, _, _), executes(id, opcode)"), "8,MUL_ADD 22,DATA_MOV");
    assert_eq!(rows("as_stated(8, op), performs(id, op), means(op, meaning)"), "8,8,MUL_ADD");
}

#[test]
fn the_page_tells_the_same() {
    let workspace = product();
    workspace.run("view k.mlir -o page.html").succeeds();
    let page = workspace.read("page.html");
    [HAND_ON, ELEMENT].into_iter().for_each(|words| assert_contains(&page, words));
}

#[test]
fn a_pasted_mac_still_hands_on() {
    let text = product().read("k.mlir");
    let pasted = text.lines().skip(8).take(9).collect::<Vec<_>>().join("\n");
    let run = Workspace::empty().pipe(&pasted, "why - %3").succeeds();
    run.prints("as MUL").prints("hands its input on from WEST to EAST");
}
