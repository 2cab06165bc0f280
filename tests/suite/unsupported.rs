//! Vectors and `memset`, which every target refuses with the clang flag that avoids them.

use crate::workspace::*;

const TARGETS: [&str; 4] = ["zeonica", "vectorcgra", "plain.dl", "generous.dl"];

fn with_targets(sketch: &str) -> Workspace {
    Workspace::sketch(
        4,
        &format!("%a = constant at 0,0 0 {{value = 0}}\n%m = data_mov %a via $0\n{sketch}"),
    )
    .with("plain.dl", r#"opcodes("CONSTANT LOAD STORE");"#)
    .with("generous.dl", r#"opcodes("CONSTANT LOAD STORE VADD MEMSET");"#)
}

#[track_caller]
fn refused(workspace: &Workspace, flag: &str) {
    workspace.run("check k.mlir").succeeds();
    for target in TARGETS {
        let run = workspace.run(&format!("check k.mlir --target {target} --format json")).exits(1);
        for error in run.findings("error") {
            assert_contains(error["help"].as_str().unwrap(), flag);
        }
    }
}

#[test]
fn a_vector_operation_is_refused() {
    refused(&with_targets("%b = vadd %m %m at 0,0 1"), "-fno-vectorize -fno-slp-vectorize");
}

#[test]
fn a_load_of_a_vector_is_refused_however_its_type_is_spelt() {
    let loading = |result: &str| {
        let workspace = with_targets("%b = load %m at 0,0 1 {sizes = dense<1> : vector<2xi32>}");
        let typed = workspace.read("k.mlir").replace("-> ()\n}", &format!("-> {result}\n}}"));
        workspace.with("k.mlir", format!("!lanes = vector<4xi32>\n{typed}"))
    };
    for result in ["!neura.data<vector<4xi32>, i1>", "!neura.data<!lanes, i1>", "!lanes"] {
        refused(&loading(result), "-fno-vectorize");
    }
    loading("!lanes").run("check k.mlir --target generous.dl --allow VECTOR").succeeds();
    loading("!neura.data<i32, i1>").run("check k.mlir --target generous.dl").succeeds();
}

#[test]
fn memset_is_refused() {
    refused(&with_targets("memset %m %m %m at 0,0 1"), "-fno-builtin");
}

#[test]
fn what_a_pass_of_neura_breaks_names_the_pass() {
    let steering = with_targets("%b = true_steer %m %m at 0,0 1");
    let baseless =
        crate::run::straight("", &["constant() {value = 1} : i64", "load_indexed(%1) {} : i32"]);
    for (workspace, pass) in
        [(steering, "--transform-to-steer-control"), (baseless, "--fuse-pattern")]
    {
        for command in ["check k.mlir --target zeonica", "run k.mlir"] {
            workspace.run(command).exits(1).says(&format!("map the kernel without `{pass}`"));
        }
    }
    with_targets("memset %m %m %m at 0,0 1").run("run k.mlir").exits(1).says("-fno-builtin");
}
