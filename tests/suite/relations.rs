//! Finding a relation by a word.

use pretty_assertions::assert_eq;

use crate::workspace::*;

const RULES: &str = "
    /// It has a Zebra in its comment.
    relation third(op: Op);
    relation second(zebra: Op);
    /// It is striped.
    relation my_zebra(op: Op);
    relation zebra(op: Op);";

fn found(words: &str) -> Vec<String> {
    let workspace = Workspace::empty().with("r.dl", RULES);
    let found = workspace.run(&format!("relations {words} --rules r.dl --format json"));
    let name = |relation: &serde_json::Value| relation["name"].as_str().unwrap().to_owned();
    found.succeeds().json().as_array().unwrap().iter().map(name).collect()
}

#[test]
fn a_name_ranks_above_a_column_and_that_above_a_comment() {
    for word in ["zebra", "ZEBRAS", "zeb"] {
        assert_eq!(found(word), ["zebra", "my_zebra", "second", "third"]);
    }
}

#[test]
fn every_word_must_be_there_unless_it_is_a_misspelt_name() {
    assert_eq!(found("zebra striped"), ["my_zebra"]);
    assert_eq!(found("deposti"), ["deposit"]);
    assert_eq!(found("zebra giraffe"), [""; 0]);
    Workspace::empty().run("relations giraffe").succeeds().prints("no relation has `giraffe`");
}

#[test]
fn an_unknown_name_gets_suggestions_from_the_search() {
    let workspace = Workspace::case("same/dot.mesh_4x4");
    for (name, meant) in [("instr", "`instruction`"), ("route", "`hop`"), ("slot", "`slot_write`")]
    {
        let run = workspace.run(&format!("query k.mlir {name}")).exits(1);
        run.says(meant).says(&format!("`tilerules relations {name}` lists all"));
    }
}

#[test]
fn the_prompt_searches_too() {
    let run = Workspace::case("same/dot.mesh_4x4").pipe("relations pressure\n", "query k.mlir");
    assert!(run.stdout.starts_with("pressure(tile: Tile") && !run.stdout.contains("deposit("));
}
