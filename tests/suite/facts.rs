//! `tilerules facts`.

use pretty_assertions::assert_eq;

use crate::workspace::*;

#[test]
fn each_relation_gets_a_file_with_the_rows_of_its_query() {
    let workspace = Workspace::case("same/dot.mesh_4x4");
    workspace.run("facts k.mlir -o out").succeeds().says("written to out");
    let relations = workspace.run("relations --format json").json();
    let relations = relations.as_array().unwrap();
    // The manifest is one more.
    assert_eq!(files(&workspace.path("out")).len(), relations.len() + 1);
    for relation in relations {
        let (name, columns) = (relation["name"].as_str().unwrap(), &relation["columns"]);
        for line in workspace.read(&format!("out/{name}.facts")).lines() {
            assert_eq!(line.split('\t').count(), columns.as_array().unwrap().len().max(1));
        }
    }
    for name in ["deposit", "instruction", "computes", "contents", "register"] {
        let run = workspace.run(&format!("query k.mlir {name} --format tsv"));
        let (_, rows) = run.stdout.split_once('\n').unwrap();
        assert_ne!(rows, "");
        assert_eq!(workspace.read(&format!("out/{name}.facts")), rows);
    }
}

#[test]
fn text_keeps_to_its_field() {
    let rules =
        r#"relation said(text: Text, n: Int); said("\"a\"\tb\n", 1); relation yes(); yes();"#;
    let workspace = Workspace::sketch(8, EVERY_MOVE).with("r.dl", rules);
    assert_eq!(workspace.run("facts k.mlir -o out --rules r.dl -q").succeeds().stderr, "");
    assert_eq!(workspace.read("out/said.facts"), "\\u0022a\"\\tb\\n\t1\n");
    assert_eq!(workspace.read("out/yes.facts"), "()\n");
}

#[test]
fn several_units_get_a_folder_each_and_a_program_needs_no_kernel() {
    let workspace = Workspace::case("corrected/two_kernels.mesh_4x4");
    workspace.run("facts k.mlir -o out").succeeds();
    workspace.run("generate k.mlir").succeeds();
    workspace.run(&format!("facts --program kernel_sum/{YAML} -o alone")).succeeds();
    let pressure = |folder| workspace.read(&format!("{folder}/pressure.facts"));
    assert_eq!(pressure("alone"), pressure("out/kernel_sum"));
    assert_ne!(pressure("alone"), pressure("out/kernel_double"));
}

#[test]
fn nothing_is_written_if_a_rule_fails_or_an_input_is_in_the_way() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("facts k.mlir -o out --max-rows 3").exits(1);
    workspace.write("out/ii.facts", workspace.read("k.mlir"));
    workspace.run("facts out/ii.facts -o out").exits(2).says("would replace the input");
    assert_eq!(files(&workspace.path("out")).len(), 1);
}

#[test]
fn a_run_removes_the_relations_of_an_earlier_one_and_no_other_file() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("facts k.mlir -o fresh").succeeds();
    workspace.run("facts k.mlir -o out --target zeonica").succeeds();
    for folder in ["fresh", "out"] {
        workspace.write(&format!("{folder}/mine.facts"), "1\n");
        workspace.write(&format!("{folder}/arity.facts"), "edited\n");
    }
    assert!(workspace.path("out/known_colour.facts").exists());
    workspace.run("facts k.mlir -o out").succeeds();
    assert_eq!(files(&workspace.path("out")), files(&workspace.path("fresh")));
}

#[test]
fn runs_into_one_folder_take_turns() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    let targets = ["zeonica", "vectorcgra"];
    let alone = targets.map(|target| {
        workspace.run(&format!("facts k.mlir --target {target} -o {target}")).succeeds();
        files(&workspace.path(target))
    });
    let start =
        |target| workspace.command(&format!("facts k.mlir --target {target} -o out")).spawn();
    for run in Vec::from_iter(targets.repeat(3).into_iter().map(start)) {
        Run::from(run.unwrap().wait_with_output().unwrap()).succeeds();
    }
    assert!(alone.contains(&files(&workspace.path("out"))));
}

#[test]
fn a_dash_is_standard_output_and_never_a_folder() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    for command in ["generate", "batch", "facts"] {
        workspace.run(&format!("{command} k.mlir -o -")).exits(2).says("writes a folder");
    }
    workspace.run("view k.mlir -o -").succeeds().prints("</html>");
    assert!(!workspace.path("-").exists());
}
