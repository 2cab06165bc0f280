//! `tilerules why`, on whole kernels and on pasted operations.

use pretty_assertions::assert_eq;

use crate::workspace::*;

fn why(arguments: &str) -> Run {
    Workspace::sketch(8, EVERY_MOVE).run(&format!("why k.mlir {arguments}"))
}

fn story(run: &Run) -> &str {
    run.stdout.split("\n\n").next().unwrap()
}

#[test]
fn a_move_is_told_cycle_by_cycle() {
    assert_lines(
        story(&why("%m").succeeds()),
        "DATA_MOV 2 (%m) carries the result of CONSTANT 1 (%a) to operand 0 of NOT 3 (%b):
         cycle 0     (0,0)  CONSTANT 1 (%a) writes its result to $0
         cycle 0     (0,0)  $0 holds it
         cycle 1     (0,0)  egress: sends it from $0 to EAST (instruction 20000)
         cycle 2     (1,0)  forwards it from WEST to EAST (instruction 20001)
         cycle 3     (2,0)  deposits it from WEST in $1 (instruction 2)
         cycles 3-4  (2,0)  $1 holds it
         cycle 5     (2,0)  transfers it from $1 to $2 (instruction 20002)
         cycle 5     (2,0)  $2 holds it
         cycle 6     (2,0)  NOT 3 (%b) reads it from $2",
    );
}

#[test]
fn an_operation_tells_where_operands_come_from_and_results_go() {
    why("3").prints("Operand 0 is the result of CONSTANT 1 (%a), brought by DATA_MOV 2 (%m)");
    why("%a")
        .prints("The literal #7")
        .prints("Result 0 goes by DATA_MOV 2 (%m) to operand 0 of NOT 3");
}

#[test]
fn an_instruction_id_leads_to_its_move_and_its_own_rule() {
    let run = why("20001")
        .succeeds()
        .prints("is made for DATA_MOV 2 (%m)")
        .prints("rules/route/forward.dl:");
    assert!(!run.stdout.contains("rules/route/egress.dl"));
    why("777").exits(1).says("no instruction or operation `777`");
}

#[test]
fn a_shared_instruction_names_its_owner() {
    let workspace = Workspace::sketch(
        4,
        "%a = constant at 0,0 0
         %m = data_mov %a via EAST EAST
         %n = data_mov %a via EAST EAST
         %b = add %m %n at 2,0 2",
    );
    workspace.run("why k.mlir %n").prints("(shares instruction 20000 of DATA_MOV 2 (%m))");
}

#[test]
fn the_story_of_a_broken_route_says_so() {
    let run = Workspace::case("refused/dot.wrong_architecture").run("why k.mlir %6").succeeds();
    run.says("does not start where the value is").prints("This route is broken");
}

#[test]
fn a_fact_gets_its_tree_down_to_the_input_lines() {
    let fact = "'transfer(%m, _, _, _, _)'";
    let short = why(fact).succeeds().prints("(...)");
    assert!(short.stdout.starts_with("transfer(mov: 2, tile: (2,0), time: 5, from: $1, to: $2)"));
    let full =
        why(&format!("{fact} --full")).prints("rules/route/transfer.dl:").prints("├─ $1 != $2\n");
    assert!(!full.stdout.contains("(...)"));
    let leaf = full.stdout.lines().find(|line| line.contains("reg(mov: 2, step: 4, reg: $1)"));
    assert!(leaf.unwrap().ends_with(" k.mlir:3"));
}

#[test]
fn a_fact_that_does_not_hold_shows_each_rules_failing_premise() {
    let run = why("'transfer(2, _, _, $1, $1)'").exits(1);
    run.prints("does not hold")
        .prints("the rule at rules/route/transfer.dl:")
        .prints("fails: $1 != $1");
    assert_eq!(why("'delivers(2, 1, _)'").exits(1).stdout.matches("fails: ").count(), 2);
    why("'tile(2, _)'").exits(1).prints("no such row was loaded");
}

#[test]
fn a_recursive_fact_does_not_explain_itself() {
    let rules = "relation p(n: Int); p(n) <-- p(n); p(n) <-- ii(n);";
    let run = Workspace::sketch(8, EVERY_MOVE)
        .with("p.dl", rules)
        .run("why k.mlir p(8) --rules p.dl --full");
    assert_lines(&run.stdout, "p(n: 8)       p.dl:1\n└─ ii(ii: 8)  k.mlir:1");
}

#[test]
fn pasted_operations_are_explained_with_what_was_assumed() {
    let workspace = Workspace::case("same/dot.mesh_4x4");
    let whole = workspace.run("why k.mlir %32").succeeds().prints("egress");
    let kernel = workspace.read("k.mlir");
    let move_line = kernel.lines().find(|line| line.contains("%32 = ")).unwrap();
    let producer = format!("{} = ", move_line.split(['(', ')']).nth(1).unwrap());
    let lines = kernel.lines().filter(|line| line.contains("%32") || line.contains(&producer));
    for prefix in ["", "// MAPPING-NEXT: "] {
        let excerpt: String = lines.clone().map(|line| format!("{prefix}{line}\n")).collect();
        let run = workspace.pipe(&excerpt, "why - %32").succeeds();
        assert_eq!(story(&run.says("assuming II = 5").says("assuming a 4x4 mesh")), story(&whole));
    }
    workspace.pipe(move_line, "why - %32").succeeds().prints("its producer").prints("egress");
}

#[test]
fn a_long_route_pasted_from_a_filecheck_test_is_told_and_queried() {
    let whole = Workspace::sketch(
        8,
        "%a = constant at 3,2 3 {value = 1}
         %m = data_mov %a via $0 WEST WEST $1 SOUTH $9
         %b = not %m at 1,1 9",
    );
    let kernel = whole.read("k.mlir");
    let lines = kernel.lines().filter(|line| line.contains("neura."));
    let excerpt: String = lines.map(|line| format!("// MAPPING-NEXT: {line}\n")).collect();
    let run = Workspace::empty().pipe(&excerpt, "why - %m").succeeds().says("is an excerpt");
    assert_lines(
        story(&run),
        "DATA_MOV 2 (%m) carries the result of CONSTANT 1 (%a) to operand 0 of NOT 3 (%b):
         cycle 3  (3,2)  CONSTANT 1 (%a) writes its result to $0
         cycle 3  (3,2)  $0 holds it
         cycle 4  (3,2)  egress: sends it from $0 to WEST (instruction 20000)
         cycle 5  (2,2)  forwards it from EAST to WEST (instruction 20001)
         cycle 6  (1,2)  deposits it from EAST in $1 (instruction 20002)
         cycle 6  (1,2)  $1 holds it
         cycle 7  (1,2)  egress: sends it from $1 to SOUTH (instruction 20003)
         cycle 8  (1,1)  deposits it from NORTH in $9 (instruction 2)
         cycle 8  (1,1)  $9 holds it
         cycle 9  (1,1)  NOT 3 (%b) reads it from $9",
    );
    let query = "query - 'deposit(2, tile, time, port, reg)' --format tsv";
    let rows = Workspace::empty().pipe(&excerpt, query).stdout;
    assert_eq!(rows, "tile\ttime\tport\treg\n(1,1)\t8\tNORTH\t$9\n(1,2)\t6\tEAST\t$1\n");
}
