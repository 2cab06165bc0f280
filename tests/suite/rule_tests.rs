//! `tilerules test`.

use pretty_assertions::assert_eq;

use crate::workspace::*;

const ROUTE: &str = "test t\n%m = (0,0) EAST $1 $1 NORTH\n";

fn expecting(lines: &str) -> Run {
    Workspace::empty().with("r.test", format!("{ROUTE}{lines}")).run("test r.test")
}

#[test]
fn each_kind_of_expectation_can_hold() {
    let run = expecting(
        "expect deposit(%m, _, t, _, $1), if t < 2 // a comment
         expect 2 reg(%m, _, _)
         expect no transfer
         expect (1,0)@1 DATA_MOV WEST->$1
         expect 3 (1,1)@4 NOT
         expect no (1,0)@2 DATA_MOV
         expect no error
         expect program
             (1,1)@4 NOT SOUTH

             // In any order.
             (0,0)@0 CONSTANT
             (1,0)@1 DATA_MOV
             (1,0)@3 DATA_MOV $1 -> NORTH
         expect ii(5)",
    );
    assert_eq!(run.succeeds().stdout, "ok      r.test: t\n1 passed, 0 failed\n");
}

#[test]
fn a_failure_shows_the_difference_at_its_line() {
    for (line, words) in [
        ("deposit(%m, _, _, _, $2)", &["no such row", "fails: reg(", "port: WEST, reg: $1)"][..]),
        ("ii(n), forward(_, _, n, _, _)", &["the rule at rules/route/forward.dl"]),
        ("ii(n), time(_, _, n)", &["no rows meet all the premises together"]),
        ("no egress(_, _, _, _, _)", &["but found 1", "rules/route/egress.dl"]),
        ("1 reg(m, step, _), ii(_)", &["but found 2", "m = 2, step = 1"]),
        ("(1,0)@1 DATA_MOV WEST -> $2", &["no such instruction", "(1,0)@1 DATA_MOV WEST -> $1"]),
        ("program\n(0,0)@0 CONSTANT\n(1,1)@5 NOT", &["- (1,1)@5 NOT", "+ 3 (1,1)@4 NOT SOUTH"]),
        ("warning \"late\"", &["no such finding"]),
        ("no deposti(_)", &["r.test:3:11", "did you mean `deposit`?"]),
    ] {
        let run = expecting(&format!("expect {line}")).exits(1).says("r.test:3:");
        words.iter().copied().fold(run, Run::says).prints("FAILED  r.test: t\n0 passed, 1 failed");
    }
}

#[test]
fn an_error_fails_a_test_unless_it_is_expected() {
    let test = |expectation: &str| {
        let workspace = Workspace::empty().with("r.test", format!("{ROUTE}{expectation}"));
        workspace.with("r.dl", "breaks(\"ODD\", 3, \"is odd\") <-- ii(_);").run("test r.dl")
    };
    test("").exits(1).says("error[ODD]");
    test("expect error EVEN").exits(1).says("no such finding");
    assert_eq!(test("expect error ODD \"is odd\"").succeeds().stderr, "");
    expecting("(0,0) WEST\nexpect error").exits(1).says("no link leaves");
}

#[test]
fn a_warning_fails_a_test_only_where_it_is_denied() {
    let workspace =
        Workspace::empty().with("r.dl", "warning(2, \"hm\") <-- ii(_);").with("r.test", ROUTE);
    workspace.run("test r.dl").succeeds().says("warning: hm");
    workspace.run("test r.dl --deny-warnings").exits(1);
}

#[test]
fn each_file_has_its_own_rules_and_a_broken_one_stops_no_other() {
    let workspace = Workspace::empty()
        .with("in/a.dl", "relation own(); own() <-- ii(5);\nown() <-- ii(6);")
        .with("in/a.test", format!("{ROUTE}expect own()\ntest other\n(0,0) $0"))
        .with("in/b.test", format!("{ROUTE}expect own()"))
        .with("in/c.test", "test two words");
    let run = workspace.run("test in").exits(1).says("unknown relation `own`").says("in one word");
    assert_lines(
        &run.stdout,
        "ok      in/a.test: t
         ok      in/a.test: other
         FAILED  in/b.test: t
         FAILED  in/c.test
         2 passed, 2 failed",
    );
    workspace
        .run("test in/b.test in/a.test --rules in/a.dl --kernel t")
        .succeeds()
        .prints("2 passed");
    workspace.run("test in/a.dl --coverage").succeeds().prints("fired: 1 of 2 user rules");
    assert_eq!(workspace.run("test in/a.dl -q").succeeds().stdout, "");
}

#[test]
fn finding_no_test_is_a_failure() {
    let workspace = Workspace::empty().with("r.dl", "");
    workspace.run("test .").exits(1).says("no `*.test` file");
    workspace.run("test r.dl").exits(1).says("write them in r.test");
    workspace.write("r.test", "// Nothing yet.\n");
    workspace.run("test r.dl").exits(1).says("has no route and no test");
    workspace.write("r.test", ROUTE);
    workspace.run("test r.dl --kernel other").exits(1).says("no unit is named `other`");
}
