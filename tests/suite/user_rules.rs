//! `--rules`: the example rule files, replacing a case, and faulty rules.

use pretty_assertions::assert_eq;

use crate::corpus::{project, read};
use crate::workspace::*;

fn example(name: &str) -> String {
    read(project().join("examples/rules").join(name))
}

fn with_rules(rules: &str) -> Workspace {
    Workspace::sketch(8, EVERY_MOVE).with("r.dl", rules)
}

#[test]
fn an_added_move_reaches_every_file_and_why() {
    let workspace = with_rules(&example("refresh.dl"));
    workspace.run("generate k.mlir --rules r.dl").succeeds();
    assert_contains(&workspace.read(ASM), "[$1] -> [$1]");
    assert_contains(&workspace.read(DOT), "n20002 -> n20003");
    workspace.run("why k.mlir 20002 --rules r.dl").succeeds().prints("r.dl:4");
}

#[test]
fn why_tells_of_a_dropped_move() {
    let workspace =
        with_rules(&example("direct_deposit.dl")).with("k.sketch", "%m = (0,0) EAST $1 $2");
    workspace.run("why k.sketch %m --rules r.dl").prints("dropped by a rule");
}

#[test]
fn the_examples_keep_every_program_right() {
    let workspace = Workspace::empty();
    workspace.write_suite(100);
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

#[test]
fn hiding_a_relation_that_rust_reads_breaks_nothing() {
    let workspace = with_rules(
        "relation fills(op: Op); relation reads(n: Int); relation instruction(); relation deposit();
         fills(op) <-- opcode(op, \"NOT\");",
    );
    assert_eq!(workspace.listing("--rules r.dl"), workspace.listing(""));
    for subject in ["1", "3", "%m"] {
        let why = |flags| workspace.run(&format!("why k.mlir {subject} {flags}")).succeeds().stdout;
        assert_eq!(why("--rules r.dl"), why(""));
    }
}

/// The rows that a query has under these rules, one a line.
#[track_caller]
fn rows(rules: &str, query: &str) -> String {
    let run = with_rules(rules).run(&format!("query k.mlir '{query}' --rules r.dl --format tsv"));
    let run = run.succeeds();
    assert_eq!(run.stderr, "");
    run.stdout.split_once('\n').unwrap().1.replace('\t', " ")
}

#[test]
fn a_public_relation_declared_again_and_only_read_is_the_same_one() {
    let run = with_rules("relation ii(Int);").run("query k.mlir ii --rules r.dl --format tsv");
    let run = run.succeeds().says("the public relation `ii` needs no declaration");
    assert_eq!(run.stdout, "ii\n8\n");
    assert_eq!(rows("relation ii(Text);", "ii"), "");
}

#[test]
fn a_rule_may_read_the_instructions() {
    assert_eq!(rows("relation p(Op); p(id) <-- instruction(id, _, _, 2, _);", "p"), "20001\n");
}

const TERMS: &str = "relation has(id: Int, term: Term); relation gets(id: Int, term: Term);
    has(1, NE(source0, source1)); has(2, NE(source0, 5)); has(3, ADD(source0, source0));
    gets(id, ULT(0, XOR(a, b))) <-- has(id, NE(a, b)), !has(id, NE(_, #_));";

#[test]
fn a_rewrite_matches_and_builds_terms() {
    assert_eq!(rows(TERMS, "gets"), "1 ULT(#0, XOR(source0, source1))\n");
    assert_eq!(rows(TERMS, "has(id, ADD(a, a))"), "3 source0\n");
    assert_eq!(rows(TERMS, "has(id, NE(source0, 2 + 3))"), "2\n");
    assert_eq!(rows(TERMS, "has(id, _), !has(id, NEVER(1))"), "1\n2\n3\n");
    assert_eq!(rows(TERMS, "agg n = count() in has(_, NE(left, _))"), "2\n");
    let why = |fact: &str| with_rules(TERMS).run(&format!("why k.mlir '{fact}' --rules r.dl"));
    why("gets(_, ULT(_, _))")
        .succeeds()
        .prints("├─ has(id: 1, term: NE(source0, source1))")
        .prints("└─ no has(id: 1, term: NE(_, #_))");
    why("gets(2, _)").exits(1).prints("fails: no has(id: 2, term: NE(_, #_))");
    why("gets(1, ADD(_, _))").exits(1).prints("it gives gets(id: 1, term: ULT(");
}

#[test]
fn source0_is_a_variable_in_a_rule_without_terms() {
    assert_eq!(rows("relation p(Int); p(source0) <-- ii(source0);", "p"), "8\n");
}

#[test]
fn every_row_that_why_prints_can_be_pasted_back() {
    let rules = format!(
        r#"{TERMS} relation all(text: Text, place: Place); place FIFO;
        all("a)  \"b\u{{1b}}\n", FIFO) <-- gets(_, _), deposit(m, _, _, _, _), agg _n = count() in hop(m, _, _);"#
    );
    let workspace = with_rules(&rules);
    let tree = workspace.run("why k.mlir all --rules r.dl").succeeds().stdout;
    assert!(tree.lines().count() > 8, "{tree}");
    for line in tree.lines() {
        let run = workspace.run(&format!("why k.mlir '{line}' --rules r.dl"));
        assert_eq!(
            (run.stderr.as_str(), run.stdout.contains("not hold")),
            ("", line.contains(" no "))
        );
    }
    workspace.run("why k.mlir 'reg(mov: 2, step: 3, reg: $1)'").succeeds().prints("k.mlir:3");
}

#[test]
fn why_runs_no_division_before_its_guard() {
    let workspace = with_rules(
        "relation rate(r: Int); relation later(mov: Op, step: Step); relation ratio(r: Int);
         rate(t / s) <-- time(_, s, t), if s != 0;
         later(m, s) <-- time(m, s, _), if s > 0;
         ratio(q) <-- time(m, s, t), let q = t / s, later(m, s);",
    );
    for relation in ["rate", "ratio"] {
        let run = |words: String| workspace.run(&format!("{words} --rules r.dl"));
        run(format!("query k.mlir {relation}")).succeeds().prints("(1 row)");
        run(format!("why k.mlir {relation}(1)"))
            .succeeds()
            .prints("time(mov: 2, step: 1, time: 1)");
        assert_eq!(run(format!("why k.mlir {relation}(2)")).exits(1).prints("fails").stderr, "");
    }
}

#[test]
fn declared_ports_and_places_are_constants() {
    let rules = "relation port(place: Place, n: Int); relation place(port: Place);
        place(port) <-- port(port, _);  port(EAST2, 0); port(FIFO, 0);
        port EAST2 (2, 0) opposite WEST2;  port WEST2 (-2, 0) opposite EAST2;  place FIFO;";
    assert_eq!(rows(rules, "place(p), if p != WEST2"), "FIFO\nEAST2\n");
}

#[test]
fn the_newer_features_are_refused_where_misused() {
    for (rules, words) in [
        ("port UP (0, 0) opposite DOWN;", "leads to no other tile"),
        ("port UP (0, -32768) opposite DOWN;", "leads to no other tile"),
        ("port UP (0, 1) opposite DOWN;", "`NORTH` already has this offset"),
        ("port A (0, 2) opposite B; port C (0, -2) opposite D;", "`B` already has this offset"),
        ("port UP (0, 2) opposite UP;", "its own opposite"),
        ("port UP (0, 2) opposite EAST;", "`EAST` already names"),
        ("port UP (0, 2);", "expected `opposite`"),
        ("place fifo;", "would be read as a variable"),
        ("place FIFO; reads(3, 0, FIFI);", "did you mean the place `FIFO`?"),
        ("#[stated] relation p(Int); p(1); p(n) <-- ii(n);", "`p` takes only plain facts"),
        ("#[public] reads(3, 0, $1);", "cannot have this marker"),
        ("reads(op: 3, place: $1);", "column `operand` has no value"),
        ("relation p(Term); p(#0); p(F(t)) <-- p(t);", "more than 100 deep"),
        ("relation p(Term); p(#0); p(F(t, t)) <-- p(t);", "more than 1000 parts"),
        ("relation p(Text); p(\"a\"); p(format!(\"{t}{t}\")) <-- p(t);", "more than 1 MiB"),
    ] {
        let run = with_rules(rules).run("query k.mlir ii --rules r.dl").exits(1).says(words);
        assert_eq!(run.stderr.matches("--> r.dl").count(), 1, "{run:?}");
    }
}

#[test]
fn every_error_of_a_file_is_reported_once() {
    let rules = "p(x) <-- ii(y);
        relation p(n: Int);
        p(x) :- ii(x); // not; here
        relation q(n: Tiem);
        q(1); p(n) <-- q(n);
        relaton r(n: Int);
        r(1);
        p(\"text; more\");
        p(n) <-- ii(n), !p(n);
        port UP (0, 0) opposite DOWN;
        reads(3, 0, DOWN);
        p(1 +";
    let run = with_rules(rules).run("check k.mlir --rules r.dl").exits(1);
    let cited = run.stderr.split("--> r.dl:").skip(1).map(|rest| rest.split(':').next().unwrap());
    assert_eq!(cited.collect::<Vec<_>>(), ["1", "3", "4", "6", "8", "10", "12", "9"], "{run:?}");
    let run = with_rules(&"?;".repeat(10_000)).run("check k.mlir --rules r.dl");
    run.exits(1).says("91 more findings");
}

#[test]
fn probable_slips_are_warnings_in_every_command() {
    for (rules, words) in [
        (
            "opcode(op, \"XOR\") <-- opcode(op, \"NOT\");",
            "deriving `opcode` changes no instruction",
        ),
        ("relation p(Op); p(m) <-- egress(m, _, _, _, East);", "did you mean `EAST`?"),
        ("relation p(Op); p(mov) <-- hop(mov, _, _), reg(move, _, _);", "`move` is used only once"),
    ] {
        let workspace = with_rules(rules);
        let commands =
            ["generate k.mlir", "check k.mlir", "query k.mlir ii", "why k.mlir 1", "view k.mlir"];
        for command in commands.into_iter().chain(["batch k.mlir -o out", "relations"]) {
            let run = workspace.run(&format!("{command} --rules r.dl")).succeeds();
            assert_eq!(run.stderr.matches(words).count(), 1, "{run:?}");
        }
    }
}

#[test]
fn a_variable_that_is_meant_draws_no_warning() {
    let rules = "relation p(Op); relation q(Int); relation r(Text);
        p(m), q(s) <-- hop(m, s, _link);
        q(n) <-- agg n = max(step) in hop(mov, step, _);
        r(format!(\"{tile}\")) <-- tile(_, tile);";
    assert_eq!(rows(rules, "q"), "1\n2\n");
    for name in ["refresh.dl", "direct_deposit.dl", "long_holds.dl"] {
        assert_eq!(rows(&example(name), "ii"), "8\n");
    }
}

#[test]
fn only_the_brackets_of_rules_count_as_nesting() {
    let many = "(".repeat(200);
    let rules = format!("// {many}\n/* {many} */ relation p(Text); p(\"{many}\");");
    assert_eq!(rows(&rules, "p"), format!("{many}\n"));
    let nested = |opening: &str, closing: &str, depth| {
        format!("relation p(Int); p({}1{});", opening.repeat(depth), closing.repeat(depth))
    };
    assert_eq!(rows(&nested("(", ")", 99), "p"), "1\n");
    for (opening, closing) in [("(", ")"), ("F(", ")"), ("(/*)*/", ")"), ("-", ""), ("#", "")] {
        for depth in [600, 200_000] {
            let run = with_rules(&nested(opening, closing, depth)).run("relations --rules r.dl");
            run.exits(1).says("limit on size and nesting");
        }
    }
}
