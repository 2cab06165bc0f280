//! `--deny-warnings`.

use pretty_assertions::assert_eq;

use crate::workspace::*;

const COMMANDS: [&str; 9] = [
    "generate k.mlir -o out",
    "check k.mlir",
    "batch k.mlir -o out",
    "run k.mlir",
    "query k.mlir ii",
    "query . ii",
    "why k.mlir 1",
    "view k.mlir -o out/page.html",
    "facts k.mlir -o out",
];

fn kernel() -> Workspace {
    let mlir = "%a = grant_once at 0,0 0 {constant_value = 1}
                %m = data_mov %a via $0
                return_value %m at 0,0 1";
    let workspace = Workspace::sketch(4, mlir);
    workspace.edit("k.mlir", "= 1} : () -> ()", "= 1 : i32} : () -> !neura.data<i32, i1>");
    let word = "!neura.data<i32, i1>";
    workspace.edit("k.mlir", ": () -> ()", &format!(": ({word}) -> {word}"));
    workspace.edit("k.mlir", ": () -> ()", &format!(": ({word}) -> ()"));
    workspace
}

#[test]
fn a_warning_from_anywhere_fails_any_command_and_nothing_is_written() {
    let causes = [
        ("r.dl", "warning(op, \"look\") <-- tile(op, _);"),
        ("r.dl", "relation lone(op: Op); lone(op) <-- tile(op, tiel);"),
        ("architecture.yaml", "per_cgra_defaults: {rows: 4, columns: 4, base_topology: mesj}"),
    ];
    for command in COMMANDS.map(|command| format!("{command} --rules r.dl")) {
        kernel().with("r.dl", "").run(&format!("{command} --deny-warnings")).succeeds();
        for (file, text) in causes {
            let workspace = kernel().with("r.dl", "").with(file, text);
            let run = workspace.run(&format!("{command} --deny-warnings"));
            run.exits(1).says("`--deny-warnings` makes this warning an error");
            assert_eq!(files(&workspace.path("out")).len(), 0, "{command}");
            workspace.run(&command).succeeds().says("warning");
        }
    }
}

#[test]
fn a_slip_in_a_query_or_a_listed_rule_file_fails_too() {
    let workspace = kernel().with("r.dl", "relation lone(op: Op); lone(op) <-- tile(op, tiel);");
    workspace.run("relations --rules r.dl --deny-warnings").exits(1);
    for command in ["query k.mlir", "query .", "why k.mlir"] {
        workspace.run(&format!("{command} 'port(East)'")).succeeds();
        workspace.run(&format!("{command} 'port(East)' --deny-warnings")).exits(1);
    }
    workspace.pipe("port(East)\n", "query k.mlir --deny-warnings").exits(1);
}

#[test]
fn an_allowed_limit_stays_a_warning() {
    let rules =
        "limit(\"X1\", \"warning\", \"\"); risks(\"X1\", id, \"may fail\") <-- tile(id, _);";
    let workspace = kernel().with("r.dl", rules);
    let check = "check k.mlir --rules r.dl --deny-warnings --format json";
    let run = workspace.run(check).exits(1);
    assert_eq!((&run.json()["ok"], run.findings("error").len()), (&false.into(), 1));
    assert_eq!(
        workspace.run(&format!("{check} --allow x1")).succeeds().findings("warning").len(),
        1
    );
}
