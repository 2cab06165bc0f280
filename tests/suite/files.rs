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

#[cfg(unix)]
#[test]
fn no_output_replaces_a_file_that_the_run_read() {
    let workspace = Workspace::sketch(8, EVERY_MOVE)
        .with("architecture.yaml", "# plain")
        .with("bindings.yaml", "# none")
        .with("mine.dl", "// none");
    for input in ["k.mlir", "architecture.yaml", "bindings.yaml", "mine.dl"] {
        let earlier = workspace.read(input);
        let refuses = |command: &str| {
            workspace.run(&format!("{command} --rules mine.dl")).exits(2).says("replace the input");
            assert_eq!(workspace.read(input), earlier, "{command}");
        };
        refuses(&format!("view k.mlir -o {input}"));
        refuses(&format!("view k.mlir -o new.{input}/../{input}"));
        for link in [std::fs::hard_link::<PathBuf, PathBuf>, std::os::unix::fs::symlink] {
            std::fs::create_dir_all(workspace.path("out/k")).unwrap();
            link(workspace.path(input), workspace.path(&format!("out/k/{DOT}"))).unwrap();
            refuses("generate k.mlir -o out/k");
            refuses("batch k.mlir -o out");
            refuses(&format!("view k.mlir -o out/k/{DOT}"));
            assert!(!workspace.path(&format!("out/k/{YAML}")).exists());
            std::fs::remove_dir_all(workspace.path("out")).unwrap();
        }
    }
}

#[cfg(unix)]
#[test]
fn a_batch_spares_an_input_that_it_has_yet_to_read() {
    let kernel = sketch::mlir(8, EVERY_MOVE);
    let workspace = Workspace::empty().with("in/a.mlir", &kernel).with("in/b.mlir", &kernel);
    std::fs::create_dir_all(workspace.path("out/a")).unwrap();
    std::os::unix::fs::symlink("../../in/b.mlir", workspace.path(&format!("out/a/{ASM}"))).unwrap();
    workspace.run("batch in -o out -j 1").exits(2).says("replace the input in/b.mlir");
    assert_eq!(workspace.read("in/b.mlir"), kernel);
}

#[cfg(unix)]
#[test]
fn links_and_devices_are_written_through_and_a_file_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let workspace = Workspace::sketch(8, EVERY_MOVE).with("kept/old", "earlier");
    let mode = std::fs::Permissions::from_mode(0o640);
    std::fs::set_permissions(workspace.path("kept/old"), mode).unwrap();
    let links = [("kept/old", YAML), ("kept/new", ASM), ("/dev/stdout", DOT), ("made", "out")];
    links.iter().for_each(|(target, link)| symlink(target, workspace.path(link)).unwrap());
    workspace.run("generate k.mlir").succeeds().prints("digraph");
    workspace.run("generate k.mlir -o out").succeeds();
    assert!(links.iter().all(|(_, link)| workspace.path(link).is_symlink()));
    assert_eq!(workspace.read("kept/old"), workspace.read(&format!("made/{YAML}")));
    assert_eq!(workspace.read("kept/new"), workspace.read(&format!("made/{ASM}")));
    assert_eq!(workspace.path("kept/old").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn a_fifo_is_written_through() {
    use std::os::unix::fs::FileTypeExt;
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    let fifo = workspace.path("page");
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let reader = std::thread::spawn(|| std::fs::read_to_string(fifo).unwrap());
    workspace.run("view k.mlir -o page").succeeds();
    assert!(workspace.path("page").metadata().unwrap().file_type().is_fifo());
    assert_contains(&reader.join().unwrap(), "</html>");
}

#[cfg(unix)]
#[test]
fn a_run_waits_for_the_folder_and_leaves_only_its_files() {
    let workspace = Workspace::sketch(8, EVERY_MOVE).with(&format!("out/{YAML}"), "earlier");
    let folder = std::fs::File::open(workspace.path("out")).unwrap();
    folder.lock().unwrap();
    let mut run = workspace.command("generate k.mlir -o out").spawn().unwrap();
    // The earlier file, and four that are staged.
    while std::fs::read_dir(workspace.path("out")).unwrap().count() < 5 {
        assert_eq!(run.try_wait().unwrap(), None);
        std::thread::yield_now();
    }
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert_eq!(workspace.read(&format!("out/{YAML}")), "earlier");
    folder.unlock().unwrap();
    assert!(run.wait().unwrap().success());
    assert_contains(&workspace.read(&format!("out/{YAML}")), "array_config");
    assert_eq!(files(&workspace.path("out")).len(), 4);
}

#[test]
fn json_is_printed_whatever_fails() {
    let workspace = Workspace::sketch(8, EVERY_MOVE).with("bad.dl", "deposit(").with("none/x", "");
    let failures = [
        ("batch k.mlir -o out --rules bad.dl", 1),
        ("batch k.mlir -o out --architecture-spec gone.yaml", 1),
        ("batch k.mlir -o k.mlir/out", 1),
        ("batch k.mlir -o out --bind arg9=1", 1),
        ("batch none -o out", 1),
        ("check k.mlir --rules bad.dl", 1),
        ("check k.mlir --kernel other", 2),
    ];
    for (command, code) in failures {
        let run = workspace.run(&format!("{command} --format json")).exits(code);
        assert_eq!(run.json()["ok"], false, "{command}");
        assert_eq!(run.findings("error").len(), 1, "{command}");
    }
}

#[cfg(unix)]
#[test]
fn control_characters_do_not_reach_the_terminal() {
    let odd = "\u{1b}[2J\u{9b}\u{7}\u{7f}\u{202e}";
    let rules = format!("/// {odd}\nrelation odd(text: Text);\nodd(\"{odd}\") <-- time(_, _, _);");
    let kernel = sketch::mlir(8, EVERY_MOVE);
    let workspace = Workspace::empty()
        .with(&format!("k{odd}.mlir"), &kernel)
        .with(
            &format!("broken{odd}.mlir"),
            kernel.replace("dfg_id = 2", &format!("dfg_id = \"{odd}\"")),
        )
        .with(&format!("other{odd}.mlir"), "")
        .with("odd.dl", rules);
    let commands = [
        "query k*.mlir odd --rules odd.dl",
        "query k*.mlir odd --rules odd.dl --format json",
        "why k*.mlir odd(_) --rules odd.dl",
        "relations --rules odd.dl",
        "batch . -o out",
        "batch . -o out -q",
        "batch . -o out --format json",
        "generate k*.mlir -o out*",
        "check broken*.mlir",
        "check gone*.mlir",
        "check k*.mlir k*.mlir",
    ];
    for command in commands {
        let run = workspace.run(&command.replace('*', odd));
        let shown = run.stdout + &run.stderr;
        assert_contains(&shown, "\\u009b");
        assert!(!shown.contains(['\u{1b}', '\u{9b}', '\u{7}', '\u{7f}', '\u{202e}']), "{shown:?}");
    }
    let rows = workspace.run(&commands[1].replace('*', odd)).json();
    assert_eq!(rows[0]["text"], odd);
}

#[test]
fn a_column_far_along_a_line_counts_characters() {
    let padding = format!("note = \"{}\", value = 7", "é".repeat(5000));
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit("k.mlir", "value = 7", &padding.replace("= 7", "= [7]"));
    let text = workspace.read("k.mlir");
    let line = text.lines().find(|line| line.contains("[7]")).unwrap();
    let column = line[..line.find("[7]").unwrap()].chars().count() + 1;
    assert_eq!(workspace.run("check k.mlir --format json").findings("error")[0]["column"], column);
    workspace
        .run("check k.mlir")
        .exits(1)
        .says(&format!("k.mlir:2:{column}\n"))
        .says("value = [7]");
}
