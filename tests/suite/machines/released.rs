//! Files in each released version of the formats, which every later release must read.
//!
//! `tests/fixtures/v1/written` and `port.tsv` are the output of the first, and `v2/*.dl` and
//! `v2/udiv/written` of the second. Never write them again.

use pretty_assertions::assert_eq;

use crate::corpus::fixtures;
use crate::workspace::*;

fn first_version() -> Workspace {
    stored_with("v1")
}

fn stored_with(version: &str) -> Workspace {
    let workspace = Workspace::empty();
    for (path, text) in files(&fixtures().join(version)) {
        workspace.write(path.to_str().unwrap(), text);
    }
    workspace
}

#[test]
fn the_same_inputs_give_the_same_files_and_rows() {
    let workspace = first_version();
    let run = workspace.run("generate mapped.mlir --rules own_names.dl -o out").succeeds();
    let run = run.says("warning: the public relation `reg` needs no declaration");
    let run = run.says("warning: this declaration hides the public relation `warning`");
    let run = run.says("warning: this declaration hides the public relation `staged`");
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("warning")).count(), 3);
    let mut written = files(&workspace.path("out"));
    written.retain(|path, _| !path.ends_with(DOT));
    assert_eq!(written, files(&workspace.path("written")));
    let rows = workspace.run("query mapped.mlir port --rules own_names.dl --format tsv");
    assert_eq!(rows.succeeds().stdout, workspace.read("port.tsv"));
}

#[test]
fn its_lint_is_back_once_the_warnings_are_heeded() {
    let workspace = first_version();
    let rules = workspace.read("own_names.dl").replace("staged", "held");
    let is_repeat =
        |line: &str| line.starts_with("relation reg(") || line.starts_with("relation warning(");
    workspace
        .write("new.dl", Vec::from_iter(rules.lines().filter(|line| !is_repeat(line))).join("\n"));
    let run = workspace.run("generate mapped.mlir --rules new.dl -o out").succeeds();
    assert_eq!(run.says("warning: a value is refreshed").stderr.matches("warning").count(), 1);
    assert_eq!(workspace.read(&format!("out/{YAML}")), workspace.read(&format!("written/{YAML}")));
}

#[test]
fn its_program_still_holds() {
    for flags in ["", "--target zeonica --allow STRIDE"] {
        let check = format!("check mapped.mlir --program written/{YAML} {flags}");
        first_version().run(&check).succeeds().prints("29 instructions: the check holds");
    }
}

#[test]
fn a_copy_of_a_released_target_still_gives_right_programs() {
    let workspace = stored_with("v2");
    for (folder, target) in
        [".", "udiv"].iter().flat_map(|it| [(it, "zeonica"), (it, "vectorcgra")])
    {
        let input = format!("{folder}/mapped.mlir --target {target}.dl");
        workspace.run(&format!("check {input}")).succeeds();
        workspace.run(&format!("run {input} --expect {folder}/result.json")).succeeds();
    }
}

#[test]
fn a_released_repair_still_holds_and_its_arrays_stay_in_place() {
    let workspace = stored_with("v2");
    let input = "udiv/mapped.mlir --target zeonica";
    // That release did not make the return wait for the store.
    workspace
        .run(&format!("check {input} --program udiv/written/{YAML} --allow Z19"))
        .succeeds()
        .prints("checked on its data");
    workspace.run(&format!("generate {input} -o out")).succeeds();
    let addresses = |folder: &str| {
        let text = workspace.read(&format!("{folder}/tmp-generated-memory.json"));
        let mut memory: serde_json::Value = serde_json::from_str(&text).unwrap();
        let keys = ["name", "address", "words", "loads", "stores"];
        let arrays = memory["arrays"].as_array_mut().unwrap().iter_mut();
        Vec::from_iter(arrays.map(|array| keys.map(|key| array[key].take())))
    };
    assert_eq!(addresses("out"), addresses("udiv/written"));
}
