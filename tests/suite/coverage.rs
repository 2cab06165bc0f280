//! `batch --coverage`, and the coverage of the built-in rules by these tests.

use std::collections::BTreeMap;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::corpus::{entries, fixtures, project};
use crate::sketch;
use crate::workspace::*;

const RULES: &str = "relation placed(op: Op);
placed(op) <-- tile(op, _);
warning(op, \"late\") <-- starts(op, time), if time > 99;
placed(1);";

fn suite() -> Workspace {
    let kernel = sketch::mlir(8, EVERY_MOVE);
    Workspace::empty().with("in/a.mlir", &kernel).with("in/b.mlir", &kernel).with("r.dl", RULES)
}

fn counts(coverage: &Value, key: &str, value: &str) -> Vec<Value> {
    coverage.as_array().unwrap().iter().filter(|rule| rule[key] == value).cloned().collect()
}

#[test]
fn firings_add_up_over_a_suite_in_every_layer() {
    let batch = "batch in -o out --coverage --format json --rules r.dl --target zeonica";
    let coverage = &suite().run(batch).succeeds().json()["coverage"];
    assert_eq!(
        counts(coverage, "layer", "user"),
        [
            json!({ "file": "r.dl", "line": 2, "head": "placed", "layer": "user", "fired": 4 }),
            json!({ "file": "r.dl", "line": 3, "head": "warning", "layer": "user", "fired": 0 }),
        ]
    );
    assert_eq!(counts(coverage, "head", "egress")[0]["fired"], 2);
    assert!(counts(coverage, "layer", "target").iter().any(|rule| rule["fired"] != 0));
    assert_eq!(counts(coverage, "head", "pressure").len(), 0);
}

#[test]
fn the_text_names_the_rules_that_never_fired() {
    let run = suite().run("batch in -o out --coverage --rules r.dl").succeeds();
    let (fired, idle) = run.stdout.split_once("never fired").unwrap();
    assert!(fired.contains("r.dl:2") && !fired.contains("r.dl:3"), "{fired}");
    assert!(idle.contains("r.dl:3") && !idle.contains("r.dl:2"), "{idle}");
    run.prints("2 ok").prints("built-in rules, 1 of 2 user rules");
    let run = suite().run("batch in -o out --coverage --format csv").succeeds();
    assert_eq!(run.says("rules/route/forward.dl:").stdout.lines().count(), 3);
}

#[test]
fn counting_changes_no_file_and_no_finding() {
    let batch = |flag| {
        let workspace = Workspace::empty();
        let run = workspace.run(&format!("batch '{}' -o out -q {flag}", fixtures().display()));
        (run.code, run.stderr, files(&workspace.path("out")))
    };
    assert_eq!(batch("--coverage"), batch(""));
}

#[test]
fn any_command_adds_its_counts_to_the_log() {
    let workspace = suite();
    let logged = |arguments, log| {
        Run::from(workspace.command(arguments).env("TILERULES_COVERAGE", log).output().unwrap())
    };
    logged("check in/a.mlir", "log").succeeds();
    logged("query in pressure", "log").succeeds();
    let log = workspace.read("log");
    let runs: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(counts(&runs[0], "head", "forward")[0]["fired"], 1);
    assert_eq!(counts(&runs[1], "head", "pressure")[0]["fired"], 6);
    logged("check in/a.mlir", "in").exits(1).says("cannot write in");
}

/// Runs the other tests again, with the counts of every command logged. Tests of random input and
/// the larger corpus do not count.
#[test]
#[ignore = "runs the other tests again"]
fn every_built_in_rule_fires_in_some_test() {
    let workspace = Workspace::empty();
    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(["mutation", "properties", "random", "docs::"].map(|name| format!("--skip={name}")));
    tests.env("TILERULES_COVERAGE", workspace.path("log"));
    Run::from(tests.env("TILERULES_CASES", workspace.path("none")).output().unwrap()).succeeds();

    let analysis = project().join("rules/analysis");
    let targets = entries(&project().join("rules/targets"));
    let mut fired: BTreeMap<String, u64> = BTreeMap::new();
    for line in workspace.read("log").lines() {
        let rules: Vec<Value> = serde_json::from_str(line).unwrap();
        for rule in rules.iter().filter(|rule| rule["file"].as_str().unwrap().starts_with("rules/"))
        {
            let name = format!("{}:{} {}", rule["file"], rule["line"], rule["head"]);
            *fired.entry(name.replace('"', "")).or_default() += rule["fired"].as_u64().unwrap();
        }
    }
    for file in targets.iter().chain([&analysis]) {
        let name = file.strip_prefix(project()).unwrap().to_str().unwrap();
        assert!(fired.keys().any(|rule| rule.starts_with(name)), "no test loads {name}");
    }
    fired.retain(|_, count| *count == 0);
    assert!(fired.is_empty(), "never fired:\n{}", Vec::from_iter(fired.into_keys()).join("\n"));
}
