//! `tilerules query` over many files, and the flags that shape an answer.

use pretty_assertions::assert_eq;

use crate::sketch;
use crate::workspace::*;

fn suite() -> Workspace {
    let at = |ii| sketch::mlir(ii, EVERY_MOVE);
    Workspace::empty()
        .with("in/a.mlir", at(10))
        .with("in/deep/b.mlir", at(9) + &at(2).replace("@sketch", "@other"))
        .with("in/unmapped.mlir", "module {}")
        .with("c.mlir", at(9))
}

#[track_caller]
fn prints(arguments: &str, expected: &str) {
    assert_lines(&suite().run(&format!("query {arguments}")).succeeds().stdout, expected);
}

#[test]
fn each_unit_of_each_file_answers_under_its_own_name() {
    for jobs in [1, 4] {
        let run = suite().run(&format!("query in c.mlir ./in/a.mlir ii -j {jobs}")).succeeds();
        assert_lines(
            &run.says("skipped in/unmapped.mlir: no mapped unit").stdout,
            "input           unit    ii
             in/a.mlir       sketch  10
             in/deep/b.mlir  sketch  9
             in/deep/b.mlir  other   2
             c.mlir          sketch  9
             (4 rows)",
        );
    }
    prints("c.mlir ii --format csv", "ii\n9");
    prints("in 'ii(2)' --format json", "[\n{\"input\":\"in/deep/b.mlir\",\"unit\":\"other\"}\n]");
    prints("in 'ii(unit)' --kernel other --format csv", "input,unit,unit_\nin/deep/b.mlir,other,2");
}

#[test]
fn rows_are_sorted_then_selected_then_cut() {
    prints("in c.mlir ii --select ii --format csv", "ii\n2\n9\n10");
    prints("in c.mlir ii --sort -ii --select ii --limit 2 --format csv", "ii\n10\n9");
    prints(
        "in c.mlir ii --sort -ii,input --select input,unit --limit 3 --format csv",
        "input,unit\nin/a.mlir,sketch\nc.mlir,sketch\nin/deep/b.mlir,sketch",
    );
    prints("c.mlir 'reg(_, step, reg)' --sort=-step --select reg --format csv", "reg\n$2\n$1\n$0");
    prints("c.mlir ii --limit 0", "ii\n(0 rows)");
    for inputs in ["in", "c.mlir"] {
        let run = suite().run(&format!("query {inputs} 'time(_, _, time)' --sort -tiem"));
        run.exits(2).says("`--sort` names `tiem`").says("did you mean `time`?");
    }
}

#[test]
fn csv_quotes_what_it_must_and_keeps_text_from_being_a_formula() {
    let query =
        r#"ii(_), let a = "=1+1", let b = " @x", let c = -3, let d = "say \"a,b\"", let e = (1,2)"#;
    prints(
        &format!("c.mlir '{query}' --format csv"),
        "a,b,c,d,e\n'=1+1,' @x,-3,\"say \"\"a,b\"\"\",\"(1,2)\"",
    );
}

#[test]
fn a_file_that_fails_leaves_the_others_their_answer() {
    let run = suite().run("query c.mlir gone.mlir ii --format csv").exits(1);
    assert_eq!(run.says("cannot read gone.mlir").stdout, "input,unit,ii\nc.mlir,sketch,9\n");
    let workspace = suite();
    workspace.write("d.mlir", workspace.read("c.mlir").replace("%b", "%z"));
    let run = workspace.run("query c.mlir d.mlir 'tile(%b, tile)'").exits(1);
    run.says("the answer leaves out sketch of d.mlir").prints("(1 row)");
    let run = workspace.run("query in nonsense").exits(1);
    assert_eq!((run.stderr.matches("error").count(), run.stdout.as_str()), (1, ""));
    workspace.run("query in ii --kernel none").exits(1).says("no unit is named `none`");
    workspace.run("query in ii --bind arg9=1").exits(1).says("which no unit uses");
}

#[test]
fn a_sweep_needs_a_query_and_takes_no_program() {
    let workspace = suite().with("ii", "");
    workspace.run("query in").exits(2).says("need a query");
    workspace.run("query in/a.mlir c.mlir").exits(2).says("need a query");
    workspace.run("query in ii --program p.yaml").exits(2).says("goes with one input");
    workspace.run("query c.mlir ii").succeeds().prints("9");
}

#[test]
fn a_piped_script_fails_if_any_entry_does() {
    let workspace = suite();
    workspace.pipe("ii\nwhy ii\n", "query c.mlir").succeeds().prints("II is 9");
    workspace.pipe("nonsense\nii\n", "query c.mlir").exits(1).prints("(1 row)");
    workspace.pipe("ii(n),\n", "query c.mlir --select m").exits(1).says("error");
    workspace.pipe("time\n", "query c.mlir --select time --limit 1").succeeds().prints("(1 row)");
}
