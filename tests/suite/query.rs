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
fn join_lists_distinct_values_in_order() {
    check("agg all = join(r, \"+\") in reg(_, _, r)", "all / $0+$1+$2");
    check("agg all = join(name, \",\") in opcode(_, name)", "all / CONSTANT,DATA_MOV,NOT");
    check("agg all = join(l, \",\") in link(l, (3,0), _, _, _)", "all / 8,9");
    check("agg all = join(l, \",\") in link(l, _, (2,0), _, _)", "all / 3,8,19");
    check("agg all = join(s, \",\") in hop(1, s, _), if all == \"\", let n = 1", "all n /  1");
}

#[test]
fn hexadecimal_shifts_and_masks() {
    check("let a = 0x7F80_0000 >> 23, let b = 1 << 2 + 1, let c = -0x10 >> 2", "a b c / 255 8 -4");
    check("time(_, _, t), if t & 6 == 4", "t / 4 / 5");
    for overflow in ["1 << 63", "3 << 62", "1 << 64", "1 >> -1"] {
        ask(&format!("let x = {overflow}"), "").exits(1).says("overflows");
    }
    ask("let x = 0x8000000000000000", "").exits(1).says("out of range");
}

#[test]
fn format_prints_values_as_queries_do() {
    check(
        r#"egress(_, tile, t, _, port), let m = format!("{{{port}}}:{tile},{},{}", t + 1, F(t))"#,
        "tile t port m / (0,0) 1 EAST {EAST}:(0,0),2,F(#1)",
    );
    for (format, words) in [
        (r#""{}""#, "has no argument"),
        (r#""", 1"#, "no `{}` for this argument"),
        (r#""{a b}""#, "encloses no variable"),
        (r#""}""#, "encloses no variable"),
        (r#""{tiel}""#, "unbound variable `tiel`"),
    ] {
        ask(&format!("let m = format!({format})"), "").exits(1).says(words);
    }
}

#[test]
fn terms_are_built_and_taken_apart() {
    check("ii(n), let t = A.B(0, C(), n + 1, source1)", "n t / 8 A.B(#0, C(), #9, source1)");
    check("let F(a, G(#k, _)) = F(H(), G(3, 4))", "a k / H() 3");
    for (pattern, term, matches) in [
        ("F(_a, _a)", "F(1, 1)", true),
        ("F(_a, _a)", "F(1, 2)", false),
        ("F(_)", "F(1, 2)", false),
        ("F(#-1, #_)", "F(-1, 5)", true),
        ("F(#_)", "F(source0)", false),
        ("F(source1)", "F(source0)", false),
        ("F(#(k + 1), #k)", "F(3, 2)", true),
        ("F(#k, k + 1)", "F(3, 2)", false),
        ("#7", "#(3 + 4)", true),
    ] {
        let rows = ask(&format!("let {pattern} = {term}"), "--format json").succeeds().json();
        assert_eq!(rows != json!([]), matches, "{pattern} = {term}");
    }
    // An integer stands for a literal whichever premise comes first.
    check("let F(n) = F(8), ii(n)", "n / 8");
    ask("let t = F(_)", "").exits(1).says("`_` has no value");
    ask("let t = F(EAST)", "").exits(1).says("expected a term or an integer");
    ask("if F() < G()", "").exits(1).says("a value that has an order");
}

#[test]
fn columns_may_be_named_in_any_order() {
    check("reg(reg: $1, step: s)", "s / 3 / 4");
    check("reg(2, reg: r, step: 0)", "r / $0");
    ask("reg(stp: 1)", "").exits(1).says("no column `stp`").says("did you mean `step`?");
    ask("reg(2, mov: 2)", "").exits(1).says("column `mov` is given twice");
}

#[test]
fn a_miscased_port_is_warned_of() {
    for slip in ["East", "east", "Eastt"] {
        ask(&format!("egress(m, _, _, _, {slip})"), "").succeeds().says("did you mean `EAST`?");
    }
    for meant in ["egress(m, t, east, Reg, port)", "egress(_, _, _, _, east), forward(to: east)"] {
        assert_eq!(ask(meant, "").succeeds().stderr, "");
    }
}

#[test]
fn a_guard_guards_wherever_it_is_written() {
    let guards = ["if s != 0", "hop(m, s, _)", "!reg(m, s, $0)", "hop(m, s + 1 - 1, _)"];
    let divisions = [
        "let q = 6 / s",
        "if 6 % s == 0",
        "time(m, _, 2 / s)",
        "!ii(6 / s)",
        "let F(_) = F(6 / s)",
    ];
    for (guard, division) in guards.iter().flat_map(|guard| divisions.map(|one| (guard, one))) {
        let orders = [
            format!("time(m, s, _), {guard}, {division}"),
            format!("time(m, s, _), {division}, {guard}"),
            format!("{division}, {guard}, time(m, s, _)"),
        ];
        let run = Workspace::sketch(8, EVERY_MOVE).pipe(&orders.join("\n"), "query k.mlir");
        assert_eq!(run.stderr, "", "{guard}, {division}");
        assert_eq!(run.stdout.matches(" rows)").count(), 3, "{run:?}");
    }
    check("time(_, s, _), if 4 / s == 2 && s != 0", "s / 2");
    check("time(_, s, _), let a = 1 / s, let b = a / s, hop(_, s, _)", "s a b / 1 1 1 / 2 0 0");
}

#[test]
fn a_premise_that_needs_the_quotient_is_no_guard() {
    for rest in ["if q > 100", "!ii(q)", "time(_, q, _)", "reg(_, s, _)", "let r = 2 / s"] {
        ask(&format!("time(_, s, _), let q = 6 / s, {rest}"), "").exits(1).says("divides by zero");
    }
}

#[test]
fn a_long_route_is_evaluated_and_explained_within_a_row_limit_near_its_size() {
    for (steps, rule) in [("EAST $0 WEST $0 ", "deposit"), ("$0 $1 $2 $3 ", "transfer")] {
        let sketch = format!(
            "%a = constant at 0,0 0\n%m = data_mov %a via {}\n%b = not %m at 0,0 1000",
            steps.repeat(250)
        );
        let workspace = Workspace::sketch(1001, &sketch);
        workspace.run("query k.mlir keeps_id --max-rows 2100").succeeds();
        workspace.run("why k.mlir %m --max-rows 2100").succeeds().prints(&format!("{rule}(mov: 2"));
    }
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
    let run = Workspace::sketch(8, EVERY_MOVE).pipe(typed, "query k.mlir --format tsv").exits(1);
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
