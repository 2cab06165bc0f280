//! Edits that are wrong, contradictory or absurd, and those that need no rule file.

use pretty_assertions::assert_eq;

use super::{COMPARISON, dot, typed};
use crate::workspace::*;

fn check(workspace: &Workspace, rules: &str) -> Run {
    workspace.write("r.dl", rules);
    workspace.run("generate k.mlir -o out --rules r.dl")
}

#[test]
fn a_wrong_rewrite_is_refused_with_the_values_that_tell() {
    let workspace = typed(8, COMPARISON);
    check(&workspace, "becomes(id, SUB(b, a)) <-- computes(id, SUB(a, b));")
        .exits(1)
        .says("source 0 of SUB 3")
        .says("for %m = 1, it gives 2, and the operation gives -2");
    check(&workspace, "becomes(id, ICMP_SGE(a, b)) <-- computes(id, ICMP_SGT(a, b));")
        .exits(1)
        .says(
            "does not compute ICMP_SGT 5 (%c): for %n = 5, it gives 1, and the operation gives 0",
        );
    assert!(files(&workspace.path("out")).is_empty());
    check(&workspace, "becomes(id, ICMP_SGE(a, k + 1)) <-- computes(id, ICMP_SGT(a, #k));")
        .succeeds();
}

#[test]
fn a_renaming_that_clobbers_names_both_values() {
    check(&dot(), "renamed((2,2), $0, $8);")
        .exits(1)
        .says("should get the result of ADD 13 (%23), but gets the result of NOT 27 (%27)");
}

#[test]
fn edits_that_contradict_each_other_cite_both_rules() {
    let workspace = dot();
    for rules in [
        "renamed((2,2), $0, $1);\nrenamed((2,2), $0, $2);",
        "respelt(23, \"MOV\");\nrespelt(23, \"CTRL_MOV\");",
        "coloured(20, WEST, \"BLUE\");\ncoloured(20, WEST, \"YELLOW\");",
        "merged(290000, 290001);\nmerged(290001, 290000);",
        "slow_port(EAST, 2);\nslow_port(EAST, 3);",
        "offers(\"X\", \"ADD\");\noffers(\"X\", \"SUB\");",
    ] {
        check(&workspace, rules).exits(1).says(" contradicts ").says("at r.dl:1").says("at r.dl:2");
    }
}

#[test]
fn an_absurd_edit_is_an_error() {
    let workspace = dot();
    for (rules, words) in [
        ("becomes(999, NOT(source0));", "no instruction 999"),
        ("becomes(13, ADD(source7, 1));", "a source of another instruction"),
        ("becomes(13, FROB(source0));", "cannot run that"),
        ("becomes(13, ADD(source0));", "the source is missing"),
        ("becomes(13, LOAD(source0));", "it loads word 1"),
        ("unfit(999);", "no instruction 999"),
        ("staged(999, 0);", "no instruction 999"),
        ("staged(13, -1);", "no such source"),
        ("handed_on(13, 0, 9223372036854775807);", "at most 256 registers"),
        ("elastic(); least_ii(9223372036854775807);", "II is at most"),
        ("relayed(13, $0);", "no such port"),
        ("delayed(999);", "no instruction 999"),
        ("other_slot(13, 999);", "no instruction 999"),
        ("own_register(13, EAST);", "no such instruction writes that register"),
        ("renamed((2,2), $0, EAST);", "a port cannot be renamed"),
        ("respelt(13, \"\");", "an opcode is made of"),
        ("respelt(13, \"PLUS\");", "should have the opcode ADD"),
        ("coloured(20, WEST, \"GREEN\");", "the colours are"),
        ("merged(13, 20);", "not two moves"),
        ("listed_before(13, 20);", "not in one slot"),
        ("slow_port(EAST, 0);", "from 1 to"),
        ("takes_literal(\"ADD\", -1);", "from 0 to"),
        ("lacks(\"icmp_eq\");", "did you mean ICMP_EQ?"),
        ("lacks(\"ADD SUB\");", "an opcode is one word"),
        ("move_opcode(\"\");", "an opcode is one word"),
        ("custom_move(16, (2,2), 9223372036854775807, $0, $1, \"\");", "out of range"),
        ("finding(\"X\", \"error\", 16, \"time_step\", -99, \"odd\", \"\", \"\");", "odd"),
    ] {
        check(&workspace, rules).exits(1).says(words);
    }
}

#[test]
fn a_constraint_that_is_not_met_is_an_error() {
    let sketch = "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via $0
                  %b = not %m at 0,0 1\n%n = data_mov %b via $0\n%c = not %n at 0,0 2
                  %d = constant at 1,0 0 {value = 7}";
    let workspace = Workspace::sketch(3, sketch);
    let cases = [
        ("barred(%a, (0,0));", "which it is barred from, against `barred` at r.dl:1"),
        ("least_ii(4);", "II is 3, and should be at least 4"),
        ("other_slot(%a, %d);", "against `other_slot`"),
        ("other_register(%a, $0, %b, $0);", "against `other_register`"),
        ("bank_size(8); other_bank(%a, $0, %b, $0);", "against `other_bank`"),
        ("bank_size(8); avoids_bank(%a, $0, 0);", "against `avoids_bank`"),
    ];
    // A rule that mends is excused only where the target has a limit of its own to answer for it.
    let mending = |rules: &str| {
        let (facts, constraint) = rules.rsplit_once("; ").unwrap_or(("elastic()", rules));
        format!("{facts}; #[mends(\"T1\")] {constraint}")
    };
    for (rules, words) in cases {
        let check = |rules: &str, flags| {
            workspace.write("r.dl", rules);
            workspace.run(&format!("check k.mlir --rules r.dl --no-repair {flags}"))
        };
        check(rules, "").exits(1).says("UNMET").says(words);
        check(rules, "--allow UNMET").succeeds();
        check(&mending(rules), "").exits(1).says("UNMET").says(words);
        for target in ["--target zeonica", "--target vectorcgra"] {
            check(rules, target).exits(1).says("UNMET").says(words);
            check(&mending(rules), target).succeeds();
        }
    }
    check(&workspace, "barred(%a, (0,0));").succeeds();
    check(&workspace, "barred(%a, tile) <-- position(tile, _, _);").exits(1).says("UNMET");
    check(&workspace, "barred(%a, (1,0)); least_ii(3); other_slot(%a, %b);").succeeds();
}

#[test]
fn a_row_that_always_holds_stages_once() {
    let workspace =
        typed(8, COMPARISON).with("r.dl", "staged(id, 0) <-- executes(id, \"ICMP_SGT\");");
    assert_eq!(workspace.listing("--rules r.dl").lines().count(), 5);
}

#[test]
fn routing_cannot_depend_on_the_finished_program() {
    let rules = "relation late(op: Op);\nlate(id) <-- executes(id, _);
                 dropped(m, tile, t, from, to) <-- deposit(m, tile, t, from, to), late(m);";
    check(&dot(), rules).exits(1).says("`dropped` cannot depend on `executes`").says("r.dl:3");
}

#[test]
fn a_long_hold_moves_on_to_a_spare_register() {
    let sketch = "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via $0 $0 $0 $0 $0
                  %b = not %m at 0,0 5";
    let workspace = Workspace::sketch(3, sketch);
    workspace.run("check k.mlir").succeeds().says("holds a value in $0 for longer than II, 3");
    assert_lines(
        &workspace.listing(""),
        "1 (0,0)@0 CONSTANT #7 -> $0
         4 (0,0)@2 DATA_MOV $0 -> $1
         3 (0,0)@5 NOT $1",
    );
    workspace.run(&format!("check k.mlir --program {YAML}")).succeeds();
    let report = workspace.run("generate k.mlir --format json").succeeds().json();
    assert_eq!(report["units"][0]["repairs"][0]["limit"], "HOLD");
    workspace.run("check k.mlir --no-repair").exits(1);
}

#[test]
fn a_move_within_a_tile_is_told_that_it_needs_a_register() {
    let sketch = "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a\n%b = not %m at 0,0 1";
    let run = Workspace::sketch(2, sketch).run("generate k.mlir").exits(1).says("needs a register");
    assert_eq!((run.stderr.matches("error").count(), run.stderr.contains("fuse")), (1, false));
}
