//! `tilerules query` and `tilerules relations`.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::workspace::*;

fn ask(body: &str, flags: &str) -> Run {
    Workspace::sketch(8, EVERY_MOVE).run(&format!("query k.mlir '{body}' {flags}"))
}

/// `expected` has a space for each tab, and ` / ` between lines.
#[track_caller]
fn check(body: &str, expected: &str) {
    let tsv = ask(body, "--format tsv").succeeds().stdout;
    assert_eq!(tsv.trim_end().replace('\t', " ").replace('\n', " / "), expected);
}

#[test]
fn every_public_relation_keeps_its_columns() {
    check("tile", "op tile / 1 (0,0) / 3 (2,0)");
    check("hop", "mov step link / 2 1 0 / 2 2 3");
    check("reg", "mov step reg / 2 0 $0 / 2 3 $1 / 2 4 $1 / 2 5 $2");
    check("time(2, 5, t)", "t / 5");
    check("ii", "ii / 8");
    check("opcode", "op name / 1 CONSTANT / 2 DATA_MOV / 3 NOT");
    check("starts", "op time / 1 0 / 3 6");
    check("link(3, from, to, out, into)", "from to out into / (1,0) (2,0) EAST WEST");
    check("carries", "mov op result / 2 1 0");
    check("delivers", "mov op operand / 2 3 0");
    check("at(2, step, (1,0))", "step / 2");
    check("forward", "mov tile time from to / 2 (1,0) 2 WEST EAST");
    check("deposit", "mov tile time port reg / 2 (2,0) 3 WEST $1");
    check("egress", "mov tile time reg port / 2 (0,0) 1 $0 EAST");
    check("transfer", "mov tile time from to / 2 (2,0) 5 $1 $2");
    check("reads", "op operand place / 3 0 $2");
    check("writes", "op result place / 1 0 $0");
    check("dropped", "mov tile time from to");
    check("dropped_read", "op operand place");
    check("dropped_write", "op result place");
    check("warning", "op message");
    check("error", "op message");
    check("instruction(20001, op, tile, time, slot)", "op tile time slot / 2 (1,0) 2 2");
}

#[test]
fn joins_negation_and_comparisons() {
    check("reads(op, _, place), opcode(op, name)", "op place name / 3 $2 NOT");
    check("opcode(op, _), !tile(op, _)", "op / 2");
    check("reg(%m, s, r), reg(%m, s + 1, r)", "s r / 3 $1");
    check("time(_, _, t), if t % 2 == 1 && t > 1, let u = -t * (2 + 1)", "t u / 3 -9 / 5 -15");
    check("if t < 1, starts(op, t), opcode(op, \"CONSTANT\")", "t op / 0 1");
    check("link(_, (1,1), _, NORTH, port)", "port / SOUTH");
}

#[test]
fn aggregates() {
    check("agg n = count() in link(_, _, _, _, _)", "n / 48");
    check("agg a = min(t) in time(2, _, t), agg b = max(t) in time(2, _, t)", "a b / 0 5");
    check("agg total = sum(t) in time(_, _, t)", "total / 15");
    check("opcode(op, _), agg n = count() in reg(op, _, _)", "op n / 1 0 / 2 4 / 3 0");
    check("opcode(op, _), agg last = max(s) in hop(op, s, _)", "op last / 2 2");
}

#[test]
fn rows_are_distinct_and_sorted_by_value() {
    check("reg(_, _, r)", "r / $0 / $1 / $2");
    check("link(id, _, _, _, _), if id > 8 && id < 12", "id / 9 / 10 / 11");
}

#[test]
fn formats() {
    assert_eq!(ask("tile", "").stdout, "op  tile\n1   (0,0)\n3   (2,0)\n(2 rows)\n");
    assert_eq!(
        ask("reads", "--format json").json(),
        json!([{ "op": 3, "operand": 0, "place": "$2" }])
    );
    assert_eq!(ask("dropped", "--format json").succeeds().json(), json!([]));
    assert_eq!(ask("ii(8)", "").stdout, "true\n");
    assert_eq!(ask("ii(9)", "").succeeds().stdout, "false\n");
}

#[test]
fn a_faulty_query_says_what_was_meant() {
    let declaration = "relation tile(op: Op, tile: Tile)";
    ask("deposti", "").exits(1).says("did you mean `deposit`?");
    ask("tile(op)", "").exits(1).says("has 2 columns, not 1").says(declaration);
    ask("tile(op, $0)", "").exits(1).says("wrong type").says(declaration);
    ask("reads(_, _, EAT)", "").exits(1).says("did you mean the port `EAST`?");
    ask("tile(%x, _)", "").exits(1).says("no operation of this unit defines `%x`");
    ask("!tile(op, _)", "").exits(1).says("unbound variable `op`");
    ask("ii(n), n > 3", "").exits(1).says("syntax error");
    ask("ii(n), if 1 / (n - 8) > 0", "").exits(1).says("divides by zero");
}

#[test]
fn a_huge_cross_product_hits_the_row_limit() {
    let product = "link(a, _, _, _, _), link(b, _, _, _, _)";
    ask(product, "--max-rows 1000").exits(1).says("row limit of 1000").says("--max-rows");
    ask(product, "--max-rows 3000").succeeds().prints("(2304 rows)");
    let barren = format!("{product}, link(c, _, _, _, _), if a + b + c < 0");
    ask(&barren, "--max-rows 1000").exits(1).says("row limit of 1000");
}

#[test]
fn a_broken_kernel_is_queried_with_its_errors_as_warnings() {
    let run = Workspace::case("refused/dot.merged").run("query k.mlir unrouted --format tsv");
    assert_eq!(
        run.succeeds().says("warning: DATA_MOV 41 (%20) has no route").stdout,
        "mov\n41\n44\n"
    );
    let run = Workspace::case("refused/dot.truncated").run("query k.mlir 'tile(0, tile)'");
    run.succeeds().says("warning: syntax error: the file ends early").prints("(3,2)");
}

#[test]
fn the_prompt_takes_queries_rules_and_why_and_survives_mistakes() {
    let typed = "egress(_, t, _, _, _)
        nonsense(
        relation late(mov: Op);
        late(m) <-- time(m, _, t),
            if t > 4;
        late(m) <-- !late(m), time(m, _, _);
        late
        why late(2)
        quit
        ii";
    let run = Workspace::sketch(8, EVERY_MOVE).pipe(typed, "query k.mlir --format tsv").succeeds();
    let run = run.says("syntax error").says("negation through recursion");
    assert!(run.stdout.starts_with("t\n(0,0)\nmov\n2\nlate(mov: 2)"), "{run:?}");
    assert!(run.stdout.ends_with("└─ 5 > 4\n"), "{run:?}");
}

#[test]
fn relations_lists_columns_meaning_and_place() {
    let workspace = Workspace::empty().with("mine.dl", "/// Too slow.\nrelation slow(op: Op);");
    let run = workspace.run("relations --rules mine.dl").succeeds();
    run.prints("slow(op: Op)\n    Too slow.\n    mine.dl:2\n")
        .prints("deposit(mov: Op, tile: Tile, time: Time, port: Place, reg: Place)\n")
        .prints("rules/route/deposit.dl:5, public");
}
