//! Nothing is lost, and nothing is written outside the output folder.

use std::path::PathBuf;

use pretty_assertions::assert_eq;

use crate::sketch;
use crate::workspace::*;

fn folders(workspace: &Workspace) -> Vec<PathBuf> {
    let programs = files(&workspace.path("")).into_keys().filter(|path| path.ends_with(YAML));
    programs.map(|path| path.parent().unwrap().into()).collect()
}

fn functions(names: &[&str]) -> String {
    names.iter().map(|name| sketch::mlir(8, EVERY_MOVE).replace("@sketch", name)).collect()
}

#[test]
fn the_output_folder_is_the_current_one_or_is_created() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("generate k.mlir").succeeds();
    workspace.run("generate k.mlir --out-dir a/b").succeeds();
    assert_eq!(folders(&workspace), ["a/b", ""].map(PathBuf::from));
}

#[test]
fn a_failed_run_leaves_the_earlier_files() {
    let workspace = Workspace::empty().with("k.mlir", functions(&["@first", "@second"]));
    workspace.run("generate k.mlir -o out").succeeds();
    let earlier = files(&workspace.path("out"));
    let broken = sketch::mlir(8, EVERY_MOVE).replace("x = 2", "x = 3");
    workspace.write("k.mlir", functions(&["@first"]).replace("value = 7", "value = 8") + &broken);
    workspace.run("generate k.mlir -o out").exits(1);
    assert_eq!(files(&workspace.path("out")), earlier);
}

#[test]
fn if_one_file_cannot_be_written_none_is_replaced() {
    let workspace = Workspace::sketch(8, EVERY_MOVE).with(&format!("out/{YAML}"), "earlier");
    workspace.write(&format!("out/{DOT}/in the way"), "");
    let earlier = files(&workspace.path("out"));
    workspace.run("generate k.mlir -o out").exits(1).says("cannot write").says("it is a folder");
    assert_eq!(files(&workspace.path("out")), earlier);
}

/// The limit on file size kills the process in the middle of a write.
#[cfg(unix)]
#[test]
fn a_killed_run_leaves_the_earlier_files() {
    let workspace = Workspace::case("same/dot.mesh_4x4").with(YAML, "earlier");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -c 0; ulimit -f 2; exec \"$0\" generate k.mlir"]);
    let output =
        shell.arg(env!("CARGO_BIN_EXE_tilerules")).current_dir(workspace.path("")).output();
    assert_ne!(Run::from(output.unwrap()).code, Some(0));
    assert_eq!(workspace.read(YAML), "earlier");
    workspace.run("generate k.mlir").succeeds();
    assert_contains(&workspace.read(YAML), "array_config");
}

#[test]
fn a_units_name_stays_inside_the_output_folder_and_is_its_own() {
    let names = ["@\"../up\"", "@\"..\"", "@\"/root\"", "@\"a b\"", "@a_b", "@A_B"];
    let workspace = Workspace::empty().with("k.mlir", functions(&names));
    workspace.run("generate k.mlir -o out").succeeds();
    let expected = [".._up", "A_B~3", "_..", "_root", "a_b", "a_b~2"];
    assert_eq!(folders(&workspace), expected.map(|name| PathBuf::from("out").join(name)));
}

#[test]
fn a_wrong_kind_of_path_is_an_error() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("generate .").exits(1).says("it is a directory").says("tilerules batch");
    workspace.run("check gone.mlir").exits(1).says("cannot read gone.mlir");
    workspace.run("check k.mlir --program .").exits(1).says("it is a directory");
    for command in ["generate", "batch", "view"] {
        workspace.run(&format!("{command} k.mlir -o k.mlir/out")).exits(1).says("k.mlir is a file");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    let commands = ["generate", "check", "batch -o out", "view"].map(|it| format!("{it} k.mlir"));
    let others = ["query k.mlir link", "why k.mlir %m", "relations", "completions bash", "--help"];
    for arguments in commands.iter().map(String::as_str).chain(others) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = workspace.command(arguments);
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{arguments}");
    }
}

#[test]
fn text_from_the_input_stays_text_in_the_yaml() {
    let name = r#"a\"b\\c\0A- opcode: é\E2\80\A8"#;
    let workspace =
        Workspace::sketch(1, &format!("%a = fused_op at 0,0 0 {{pattern_name = \"{name}\"}}"));
    workspace.run("generate k.mlir").succeeds();
    let yaml: serde_json::Value = serde_yaml::from_str(&workspace.read(YAML)).unwrap();
    let slot = &yaml["array_config"]["cores"][0]["entries"][0]["instructions"][0];
    assert_eq!(slot["operations"][0]["pattern_name"], "a\"b\\c\n- opcode: é\u{2028}");
}
