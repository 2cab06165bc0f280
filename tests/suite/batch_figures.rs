//! `batch` on several targets and on data, metrics, and the facts of a run.

use std::collections::BTreeMap;

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::corpus::project;
use crate::workspace::*;

const BOTH: &str = "--target zeonica --target vectorcgra";

/// `in/dot` runs on both targets, and neither has the doubles of `in/dsum`.
fn suite() -> Workspace {
    let workspace = Workspace::empty();
    for (name, case) in [("dot", "examples/dot"), ("dsum", "tests/fixtures/runs/dsum.edge_4x4")] {
        for file in
            ["mapped.mlir", "source.mlir", "architecture.yaml", "bindings.yaml", "result.json"]
        {
            let text = std::fs::read(project().join(case).join(file)).unwrap();
            workspace.write(&format!("in/{name}/{file}"), text);
        }
    }
    workspace
}

fn records(run: &Run) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(run.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn each_kernel_has_a_row_and_a_folder_for_each_target() {
    let workspace = suite();
    let rows = records(&workspace.run(&format!("batch in -o out {BOTH} --format csv")).exits(1));
    let brief =
        |row: &BTreeMap<_, String>| ["target", "data", "output"].map(|key| &*row[key]).join(" ");
    assert_eq!(
        Vec::from_iter(rows.iter().map(brief)),
        [
            "zeonica right out/zeonica/dot/mapped",
            "vectorcgra right out/vectorcgra/dot/mapped",
            "zeonica  ",
            "vectorcgra  "
        ]
    );
    for row in &rows[..2] {
        let flags = format!("in/dot/mapped.mlir --target {}", row["target"]);
        workspace.run(&format!("generate {flags} -o alone")).succeeds();
        assert_eq!(files(&workspace.path("alone")), files(&workspace.path(&row["output"])));
        workspace.run(&format!("run {flags}")).prints(&format!("\n{} cycles", row["cycles"]));
    }
}

#[test]
fn only_a_batch_takes_several_targets_and_each_needs_its_own_name() {
    let workspace = suite();
    workspace.run(&format!("check in/dot/mapped.mlir {BOTH}")).exits(2).says("multiple times");
    let twice = workspace.run("batch in -o out --target zeonica --target mine/Zeonica.dl");
    twice.exits(2).says("two targets have the name `Zeonica`");
}

#[test]
fn piped_rules_and_their_coverage_serve_every_target() {
    let batch = format!("batch in/dot -o out {BOTH} --rules - --coverage --format json");
    let report = suite().pipe("metric(\"n\", 1) <-- ii(_);", &batch).succeeds().json();
    assert_eq!(report["units"][1]["metrics"], json!({ "n": 1 }));
    let rules = report["coverage"].as_array().unwrap();
    assert_eq!(rules.iter().filter(|rule| rule["head"] == "metric").count(), 1);
    for target in ["zeonica", "vectorcgra"] {
        assert!(rules.iter().any(|rule| rule["file"].as_str().unwrap().contains(target)));
    }
}

#[test]
fn refusals_are_summed_up_by_limit_and_quiet_gives_each_a_line() {
    let run = suite().run(&format!("batch in -o out {BOTH}")).exits(1);
    let run =
        run.says("the target is vectorcgra").prints("2 ok, 2 failed, 0 skipped\n\nrefused by");
    let summary = run.stdout.lines().find(|line| line.starts_with("WIDTH on zeonica")).unwrap();
    assert_eq!(summary.split_whitespace().nth(3), Some("1"));
    let quiet = suite().run(&format!("batch in -o out {BOTH} -q")).exits(1);
    assert_eq!((quiet.stderr.lines().count(), quiet.stdout.as_str()), (2, ""));
    quiet.says("failed kernel of in/dsum/mapped.mlir on zeonica [WIDTH");
}

#[test]
fn only_a_source_without_its_kernel_is_listed_as_skipped() {
    let workspace = suite();
    std::fs::remove_file(workspace.path("in/dsum/mapped.mlir")).unwrap();
    for command in ["batch in -o out -q", "query in ii"] {
        let run = workspace.run(command).succeeds();
        assert_eq!(run.stderr, "skipped in/dsum/source.mlir: no mapped unit\n");
    }
}

#[test]
fn a_result_that_is_not_the_expected_one_is_wrong_and_not_written() {
    let workspace = suite();
    workspace.edit("in/dot/result.json", "-76", "-75");
    let run = workspace.run("batch in -o out --expect result.json --format csv").exits(1);
    let rows = records(&run.says("returns -76, but -75 is expected"));
    assert_eq!(
        [&rows[0]["data"], &rows[0]["result"], &rows[1]["data"]],
        ["wrong", "failed", "right"]
    );
    assert!(!workspace.path("out/dot").exists());

    std::fs::remove_file(workspace.path("in/dot/result.json")).unwrap();
    let batch = "batch in -o out --expect result.json";
    workspace.run(batch).succeeds().says("in/dot/mapped.mlir has no result.json beside it");
    workspace.run(&format!("{batch} --deny-warnings")).exits(1);
    workspace.run("batch in -o out --expect reslt.json").exits(1).says("no input has reslt.json");
}

#[test]
fn firings_are_those_of_the_trace_up_to_the_return() {
    let workspace = suite();
    let flags = "in/dot/mapped.mlir --target zeonica";
    let query = |body| workspace.run(&format!("query {flags} '{body}' --format json")).json();
    let cycles = query("cycles")[0]["count"].as_u64().unwrap();
    let trace = workspace.run(&format!("run {flags} --trace")).stdout;
    let in_time = trace.lines().filter(|line| {
        line.contains('(')
            && line.split(' ').next().unwrap().parse().is_ok_and(|at: u64| at < cycles)
    });
    let in_time = Vec::from_iter(in_time);
    assert_eq!(query("agg n = sum(each) in firings(_, each)")[0]["n"], in_time.len());

    let operations = in_time.iter().filter(|line| !line.contains("MOV ")).count();
    let report = workspace.run(&format!("batch {flags} -o out --format json")).json();
    let utilisation = report["units"][0]["utilisation"].as_f64().unwrap();
    assert_eq!((utilisation * 16.0 * cycles as f64).round(), operations as f64);
    workspace.run(&format!("why {flags} 'cycles(_)'")).prints("the run on the bound data");
}

#[test]
fn a_lint_may_read_the_run_and_an_edit_may_not() {
    let workspace = suite().with("r.dl", "error(20, \"too slow\") <-- cycles(n), if n > 50;");
    workspace.run("check in/dot/mapped.mlir --rules r.dl").exits(1).says("too slow");
    workspace.write("r.dl", "delayed(id) <-- firings(id, 0);");
    let run = workspace.run("check in/dot/mapped.mlir --rules r.dl").exits(1);
    run.says("`delayed` cannot depend on `firings`");
}

#[test]
fn without_data_a_query_says_why_and_a_metric_keeps_its_column() {
    let workspace =
        Workspace::case("same/dot.mesh_4x4").with("r.dl", "metric(\"n\", n) <-- cycles(n);");
    workspace.run("query k.mlir cycles").succeeds().prints("(0 rows)").says("no data is bound");
    let rows = records(&workspace.run("batch k.mlir -o out --rules r.dl --format csv").succeeds());
    assert_eq!([&rows[0]["data"], &rows[0]["cycles"], &rows[0]["n"]], ["", "", ""]);
}

#[test]
fn a_metrics_name_stays_text_and_has_one_value() {
    let rules = r#"metric("=1+1", -1); metric("ii", 2); metric("a\u{1b}[2J\n", 3);
                   metric(format!("x{n}"), 4) <-- ii(n);"#;
    let workspace = suite().with("r.dl", rules);
    let batch = "batch in/dot -o out --rules r.dl";
    let run = workspace.run(&format!("{batch} --format csv")).succeeds();
    run.prints("utilisation,'=1+1,ii_,\"a\\u001b[2J\n\",x5\n").prints(",-1,2,3,4\n");
    workspace.run(batch).succeeds().prints("=1+1  ii_  a\\u001b[2J\\n  x5  result");

    workspace.write("r.dl", "metric(\"time\", time) <-- starts(_, time);");
    let run = workspace.run("batch in/dot -o fresh --rules r.dl").exits(1);
    run.says("metric(\"time\", 0) contradicts metric(\"time\", 1)");
    assert_eq!(files(&workspace.path("fresh")).len(), 0);
}
