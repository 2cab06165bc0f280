//! Help, version, usage errors, colour and the summary line.

use pretty_assertions::assert_eq;

use crate::workspace::*;

const COMMANDS: [&str; 9] =
    ["generate", "check", "batch", "test", "query", "why", "view", "relations", "completions"];

#[test]
fn each_command_has_help_with_an_example() {
    let workspace = Workspace::empty();
    for command in COMMANDS {
        let help = workspace.run(&format!("{command} --help")).succeeds();
        help.prints("Example").prints(&format!("  tilerules {command} "));
    }
    workspace.run("--version").succeeds().prints(env!("CARGO_PKG_VERSION"));
}

#[test]
fn completions_name_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Workspace::empty().run(&format!("completions {shell}")).succeeds();
        COMMANDS.into_iter().fold(script, Run::prints).prints("architecture-spec");
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    let flags = ["--target gpu", "--bind arg0", "--bind x=1", "--allow Z99", "--format xml"];
    for flags in flags.into_iter().chain(["--kernel other", "--unknown"]) {
        workspace.run(&format!("check k.mlir {flags}")).exits(2).says("error");
    }
    workspace.run("batch k.mlir").exits(2).says("--out-dir");
    workspace.run("").exits(2);
}

#[test]
fn each_unit_gets_a_summary_line_unless_quiet() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    let run = workspace.run("generate k.mlir -o out").succeeds();
    let summary =
        "sketch: 4x4 mesh (no architecture file), II 8, 3 tiles, 6 instructions, written to out\n";
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("", summary));
    assert_eq!(workspace.run("generate k.mlir -q").succeeds().stderr, "");
}

#[test]
fn kernel_picks_one_of_several_units() {
    let workspace = Workspace::case("corrected/two_stage.taskflow");
    let run = workspace.run("why k.mlir 0").exits(2).says("several units").says("--kernel");
    let last = run.stderr.lines().next().unwrap().rsplit(' ').next().unwrap();
    workspace.run(&format!("generate k.mlir -o out --kernel {last}")).succeeds();
    assert_eq!(crate::corpus::entries(&workspace.path("out")), [workspace.path("out").join(last)]);
    workspace.run(&format!("check k.mlir --kernel x{last}")).exits(2).says("did you mean");
}

#[test]
fn colour_is_off_in_a_pipe_and_under_no_color() {
    let has_colour = |variables: &[&str]| {
        let workspace = Workspace::empty();
        let mut command = workspace.command("check gone.mlir");
        command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        command.output().unwrap().stderr.contains(&0x1b)
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}
