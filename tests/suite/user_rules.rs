//! `--rules`: the example rule files, replacing a case, and faulty rules.

use pretty_assertions::assert_eq;

use crate::corpus::{cases, project, read};
use crate::mapping::{self, Shape};
use crate::workspace::*;

fn example(name: &str) -> String {
    read(project().join("examples/rules").join(name))
}

fn with_rules(rules: &str) -> Workspace {
    Workspace::sketch(8, EVERY_MOVE).with("r.dl", rules)
}

#[test]
fn refresh_adds_a_transfer_for_each_hold() {
    let workspace = with_rules(&example("refresh.dl"));
    assert_lines(
        &workspace.listing("--rules r.dl"),
        "1 (0,0)@0 CONSTANT #7 -> $0
         20000 (0,0)@1 DATA_MOV $0 -> EAST
         20001 (1,0)@2 DATA_MOV WEST -> EAST
         2 (2,0)@3 DATA_MOV WEST -> $1
         20002 (2,0)@4 DATA_MOV $1 -> $1
         20003 (2,0)@5 DATA_MOV $1 -> $2
         3 (2,0)@6 NOT $2",
    );
    assert_contains(&workspace.read(ASM), "[$1] -> [$1]");
    assert_contains(&workspace.read(DOT), "n20002 -> n20003");
    workspace.run("why k.mlir 20002 --rules r.dl").succeeds().prints("r.dl:4");
}

#[test]
fn direct_deposit_skips_a_transfer_only_where_the_register_is_free() {
    let detour = "%a = constant at 0,0 0 {value = 7}
                  %m = data_mov %a via EAST $1 $2
                  %b = not %m at 1,0 3";
    let workspace = Workspace::sketch(4, detour).with("r.dl", example("direct_deposit.dl"));
    assert_lines(
        &workspace.listing("--rules r.dl"),
        "1 (0,0)@0 CONSTANT #7 -> EAST
         2 (1,0)@1 DATA_MOV WEST -> $2
         3 (1,0)@3 NOT $2",
    );
    workspace.run("why k.mlir %m --rules r.dl").prints("dropped by a rule");

    let rival = "%c = constant at 1,0 5 {value = 8}\n%n = data_mov %c via $2\n%d = not %n at 1,0 6";
    workspace.write("k.mlir", crate::sketch::mlir(4, &format!("{detour}\n{rival}")));
    assert_eq!(workspace.listing("--rules r.dl"), workspace.listing(""));
}

#[test]
fn long_holds_warns_from_the_ninth_cycle() {
    let warnings = |cycles: usize| {
        let route = "$0 ".repeat(cycles);
        let sketch = format!(
            "%a = constant at 0,0 0\n%m = data_mov %a via {route}\n%b = not %m at 0,0 {cycles}"
        );
        let workspace = Workspace::sketch(16, &sketch).with("r.dl", example("long_holds.dl"));
        workspace.run("generate k.mlir -q --rules r.dl").succeeds().stderr
    };
    assert_eq!(warnings(8), "");
    assert_contains(
        &warnings(9),
        "warning: a value is held for more than 8 cycles\n --> k.mlir:3:",
    );
    assert_eq!(warnings(12).matches("warning").count(), 1);
}

#[test]
fn the_examples_keep_every_program_right() {
    let workspace = Workspace::empty();
    for seed in 0..100 {
        let mapping = mapping::generate(&Shape::random(seed), seed);
        workspace.write(&format!("in/{seed}/k.mlir"), mapping.mlir);
        workspace.write(&format!("in/{seed}/architecture.yaml"), mapping.architecture);
    }
    for (index, case) in cases().iter().enumerate() {
        for name in ["mapped.mlir", "architecture.yaml"] {
            workspace.write(&format!("in/case{index}/{name}"), read(case.join(name)));
        }
    }
    let moves = |rules: &str| -> u64 {
        workspace.write("r.dl", rules);
        let run = workspace.run("batch in -o out --rules r.dl --format json").succeeds();
        run.json()["units"].as_array().unwrap().iter().map(|it| it["moves"].as_u64().unwrap()).sum()
    };
    let plain = moves(&example("long_holds.dl"));
    assert!(moves(&example("refresh.dl")) > plain);
    assert!(moves(&example("direct_deposit.dl")) < plain);
}

#[test]
fn a_rewiring_can_be_replaced() {
    let workspace = with_rules(
        "dropped(m, tile, t, from, to), dropped_read(op, n, to), reads(op, n, from) <--
             transfer(m, tile, t, from, to), delivers(m, op, n);",
    );
    workspace.write(
        "s.dl",
        "dropped_write(1, 0, $0); writes(1, 0, $5);
         dropped(2, (0,0), 1, $0, EAST); egress(%m, (0,0), 1, $5, EAST);",
    );
    assert_lines(
        &workspace.listing("--rules r.dl --rules s.dl"),
        "1 (0,0)@0 CONSTANT #7 -> $5
         20000 (0,0)@1 DATA_MOV $5 -> EAST
         20001 (1,0)@2 DATA_MOV WEST -> EAST
         2 (2,0)@3 DATA_MOV WEST -> $1
         3 (2,0)@6 NOT $1",
    );
}

#[test]
fn a_new_kind_of_resource_can_be_covered() {
    let sketch = "%a = constant at 0,0 0 {value = 7}
                  %m = data_mov %a via $0 latch EAST
                  %b = not %m at 1,0 3";
    let rules = "
        relation latched(mov: Op, step: Step, tile: Tile, time: Time);
        latched(m, s, tile, t) <-- other_step(m, s, \"latch\"), at(m, s, tile), time(m, s, t);
        at(m, s + 1, tile) <-- latched(m, s, tile, _);
        transfer(m, tile, t, from, $31) <-- latched(m, s, tile, t), reg(m, s - 1, from);
        egress(m, tile, t + 1, $31, port) <--
            latched(m, s, tile, t), hop(m, s + 1, l), link(l, _, _, port, _);";
    assert_lines(
        &Workspace::sketch(4, sketch).with("r.dl", rules).listing("--rules r.dl"),
        "1 (0,0)@0 CONSTANT #7 -> $0
         20000 (0,0)@1 DATA_MOV $0 -> $31
         20001 (0,0)@2 DATA_MOV $31 -> EAST
         3 (1,0)@3 NOT WEST",
    );
}

#[test]
fn rules_that_would_give_a_wrong_program_stop_it() {
    for (rules, words) in [
        (
            "dropped(m, t, c, a, b) <-- forward(m, t, c, a, b);",
            "should get the result of CONSTANT 1",
        ),
        ("reads(3, 0, $9);", "two sources"),
        ("dropped_read(3, 0, $2);", "without a source"),
        ("reads(3, 5, $2);", "no placed operation has that operand"),
        ("transfer(1, (0,0), 1, $0, $1);", "that is no `data_mov` or `ctrl_mov`"),
        ("transfer(2, (9,9), 1, $0, $1);", "the array has no such tile"),
        (
            "error(op, \"no NOT here\") <-- opcode(op, \"NOT\");",
            "error: no NOT here\n --> k.mlir:4:",
        ),
    ] {
        let workspace = with_rules(rules);
        workspace.run("generate k.mlir -o out --rules r.dl").exits(1).says(words);
        workspace.run("check k.mlir --rules r.dl").exits(1).says(words);
        assert!(!workspace.path("out").exists());
    }
}

#[test]
fn a_lint_applies_to_a_foreign_program_too() {
    let workspace = with_rules("error(op, \"no NOT here\") <-- opcode(op, \"NOT\");");
    workspace.edit_program(|_| {});
    workspace.run("check k.mlir --program p.yaml --rules r.dl").exits(1).says("no NOT here");
}

#[test]
fn a_faulty_rule_is_reported_at_its_line() {
    for (rule, words) in [
        ("p(x) :- ii(x);", "a rule's arrow is `<--`"),
        ("p(x) <-- ii(x)", "syntax error"),
        ("p(x) <-- iii(x);", "did you mean `ii`?"),
        ("q(x) <-- ii(x);", "unknown relation `q`"),
        ("p(x) <-- tile(_, x);", "wrong type"),
        ("p(x) <-- ii(y);", "unbound variable `x`"),
        ("p(x) <-- ii(x), !p(x);", "negation through recursion"),
        ("p(n) <-- agg n = count() in p(_);", "negation through recursion"),
        (
            "forward(m, t, c, a, b) <-- emitted_move(m, t, c, a, b), !covered(m, c);",
            "negation through",
        ),
        ("relation p(op: Op);", "declared twice"),
        ("relation q(x: Tiem);", "did you mean `Time`?"),
        ("p(0); p(n + 1) <-- p(n);", "row limit of 5000"),
        ("p(2); p(n * n) <-- p(n);", "overflows"),
    ] {
        let workspace = with_rules(&format!("relation p(n: Int);\n{rule}\n"));
        workspace
            .run("generate k.mlir --rules r.dl --max-rows 5000")
            .exits(1)
            .says(words)
            .says("r.dl:2:");
    }
}

#[test]
fn a_users_relation_hides_an_internal_one_of_the_same_name() {
    let workspace = with_rules("relation hold(n: Int);\r\nhold(n) <-- ii(n);\r\n");
    assert_eq!(workspace.listing("--rules r.dl"), workspace.listing(""));
    assert_eq!(workspace.run("query k.mlir hold --rules r.dl --format tsv").stdout, "n\n8\n");
}
