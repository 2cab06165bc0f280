//! Whole kernels give what their natively compiled C gives, and what the real simulator does.

use pretty_assertions::assert_eq;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{case, case_at};
use crate::corpus;
use crate::mapping::{self, Shape};
use crate::workspace::*;

/// Each case, with a cell of its row in `runs.tsv`.
fn cases_with(column: &str) -> Vec<(String, Workspace, String)> {
    let mut cases = Vec::new();
    for root in corpus::roots() {
        let table = corpus::read(root.join("runs.tsv"));
        let mut rows = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let position = rows.next().unwrap().iter().position(|name| *name == column).unwrap();
        cases.extend(
            rows.map(|row| (row[0].into(), case_at(&root.join(row[0])), row[position].into())),
        );
    }
    assert!(cases.len() >= 12);
    cases
}

#[test]
fn every_case_gives_its_result_and_knows_whether_it_shares_memory() {
    for (name, workspace, memory) in cases_with("memory") {
        let run = workspace.run("run k.mlir --expect result.json --format json");
        let is_reordering =
            |finding: &Value| finding["message"].as_str().unwrap().starts_with("as mapped, ");
        assert!(run.json()["findings"].as_array().unwrap().iter().all(is_reordering), "{name}");
        let expected: Value = serde_json::from_str(&workspace.read("result.json")).unwrap();
        assert_eq!(run.succeeds().json()["returned"], expected["returned"], "{name}");
        workspace.run("generate k.mlir --no-repair --no-check").succeeds();
        let layout: Value =
            serde_json::from_str(&workspace.read("tmp-generated-memory.json")).unwrap();
        assert_eq!(layout["needs_shared_memory"], memory == "shared", "{name}");
    }
}

#[test]
fn an_unrepaired_program_does_what_it_does_on_zeonica() {
    for (name, workspace, real) in cases_with("zeonica") {
        let run = workspace.run("run k.mlir --target zeonica --no-repair --expect result.json");
        let verdict = match run.code {
            Some(0) => "right",
            _ if run.stdout.contains("stopped after") => "fails",
            _ => "wrong",
        };
        assert_eq!(verdict, real, "{name}: {}", run.stderr);
    }
}

#[test]
fn cycles_on_zeonica_are_the_simulators_own() {
    // The simulator returns in cycles 42, 182 and 293, counted from 0.
    for (name, cycles) in [("dsum", 43), ("latestore", 183), ("recur", 294)] {
        let run = case(&format!("{name}.edge_4x4"))
            .run("run k.mlir --target zeonica --no-repair --format json");
        assert_eq!(run.succeeds().json()["cycles"], cycles, "{name}");
    }
}

#[test]
fn the_text_has_the_value_and_only_the_arrays_that_changed() {
    let workspace = case("ptrwalk.edge_4x4").with("bindings.yaml", "arg0: [4, -7, 0]");
    assert!(workspace.run("run k.mlir").succeeds().stdout.starts_with("returned -3\n"));
    let data = "arg0: 2\narg1: 2\narg2: [1, 0.25]\narg3: [0.1, -1]";
    let run = case("saxpy.edge_4x4").with("bindings.yaml", data).run("run k.mlir").succeeds();
    let (arrays, cycles) = run.stdout.split_once('\n').unwrap();
    assert_eq!(arrays, "arg3: [2.1, -0.5]");
    assert!(cycles.strip_suffix(" cycles\n").unwrap().parse::<u32>().is_ok(), "{cycles}");
}

#[test]
fn json_has_every_array_with_signed_integers_and_widened_floats() {
    let json = case("bytes.edge_4x4").run("run k.mlir --format json").succeeds().json();
    let keys: Vec<_> = json.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["ok", "returned", "arrays", "cycles", "findings"]);
    assert_eq!((&json["ok"], &json["arrays"]["arg0"][0]), (&json!(true), &json!(146 - 256)));
    let data = "arg0: 2\narg1: 1\narg2: [0.1, .inf]\narg3: {zeros: 2}";
    let workspace = case("saxpy.edge_4x4").with("bindings.yaml", data);
    let run = workspace.run("run k.mlir --format json").succeeds();
    assert_eq!(run.json()["returned"], Value::Null);
    assert_eq!(run.json()["arrays"]["arg3"], json!([f64::from(0.1_f32), "inf"]));
    workspace.with("own.json", run.stdout).run("run k.mlir --expect own.json").succeeds();
}

#[test]
fn json_is_printed_whatever_fails() {
    let run =
        case("bytes.edge_4x4").with("bindings.yaml", "arg0: [").run("run k.mlir --format json");
    let json = run.exits(1).json();
    assert_eq!((&json["ok"], &json["cycles"]), (&json!(false), &Value::Null));
    assert_eq!(json["findings"][0]["file"], "bindings.yaml");
}

#[test]
fn another_result_than_the_expected_one_fails_at_its_line() {
    let workspace = case("ptrwalk.edge_4x4").with("bindings.yaml", "arg0: [4, 0]");
    let expecting = |text: &str| {
        workspace.write("result.json", text);
        workspace.run("run k.mlir --expect result.json")
    };
    expecting("{\n\t\"returned\": 4,\n\t\"arrays\": {\"arg0\": [4.0, 0]}\n}").succeeds();
    expecting("{\"returned\": 5}").exits(1).says("returns 4, but 5 is expected");
    expecting("{\"returned\": null}").exits(1).says("returns 4, but nothing is expected");
    let arrays = |arrays: &str| expecting(&format!("{{\"arrays\": {{{arrays}}}}}")).exits(1);
    arrays("\"arg0\": [4,\n1]")
        .says("arg0[1] ends as 0, but 1 is expected")
        .says("result.json:2:1");
    arrays("\"arg0\": [4]").says("`arg0` has 2 elements");
    arrays("\"arg1\": [4]").says("no array is bound to it");
    arrays("\"%arg0\": [4, 1]").says("arg0[1] ends as 0, but 1 is expected");
    expecting("{}").exits(1).says("expects nothing");
    expecting(r#"{"arrays": {}}"#).exits(1).says("expects nothing");
    expecting(r#"{"returned": 4, "array": {"arg0": [5]}}"#).exits(1).says("`array` is neither");
    expecting(r#"{"return": 5, "arrays": {"arg0": [4, 0]}}"#).exits(1).says("`return` is neither");
    expecting(r#"{"returned": 4, "cycles": 9}"#).succeeds();
    expecting(r#"{"returned": 4, "arrays": {}, "note": ["mine"]}"#).succeeds();
    expecting("// mine\n{\"returned\": 4}")
        .exits(1)
        .says("a JSON object")
        .says("remove this comment");
}

#[test]
fn the_trace_lists_each_firing() {
    let workspace = case("ptrwalk.edge_4x4").with("bindings.yaml", "arg0: [4, -7, 0]");
    let trace = workspace.run("run k.mlir --trace").succeeds().stdout;
    let loads =
        trace.lines().filter(|line| line.contains(" LOAD 45 ") && !line.ends_with("absent"));
    let loaded: Vec<_> = loads.map(|line| line.rsplit(' ').next().unwrap()).collect();
    assert_eq!(loaded, ["-7", "0"], "{trace}");
    assert!(trace.starts_with("cycle  tile "));
    // Standard output stays one JSON document.
    let run = workspace.run("run k.mlir --trace --format json").succeeds().says(" LOAD ");
    assert_eq!(run.json()["returned"], -3);
}

proptest! {
    #![proptest_config(mapping::seeded(80))]

    #[test]
    fn a_random_program_computes_what_its_kernel_does(seed: u64) {
        let Some((mapping, data)) = mapping::with_data(&Shape::random(seed), seed) else {
            return Err(TestCaseError::reject("every operation feeds another"));
        };
        let workspace = Workspace::empty()
            .with("k.mlir", mapping.mlir)
            .with("architecture.yaml", mapping.architecture)
            .with("bindings.yaml", data);
        let json = workspace.run("run k.mlir --format json").succeeds().json();
        prop_assert_eq!(&json["returned"], &json!(9));
    }
}

/// Otherwise the property above could hold of programs that compute nothing.
#[test]
fn random_programs_with_one_literal_changed_are_caught() {
    let is_caught = |seed| {
        let (mapping, data) = mapping::with_data(&Shape::mesh(4, 20), seed).unwrap();
        let workspace = Workspace::empty().with("k.mlir", mapping.mlir).with("bindings.yaml", data);
        workspace.run("generate k.mlir").succeeds();
        workspace.write("p.yaml", workspace.read(YAML).replace("operand: \"#", "operand: \"#1"));
        workspace.run("run k.mlir --program p.yaml").code == Some(1)
    };
    assert!((0..10).filter(|&seed| is_caught(seed)).count() >= 7);
}
