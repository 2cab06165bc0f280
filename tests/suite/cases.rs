//! Whole kernels against their right outputs, and against the wrong ones that Neura writes.

use std::path::Path;
use std::process::Command;

use pretty_assertions::assert_eq;

use crate::corpus::{cases, entries, read, roots};
use crate::workspace::*;

fn name(case: &Path) -> &str {
    case.file_name().unwrap().to_str().unwrap()
}

/// As Neura has mapped these, an access may overtake another.
fn breaks_memory_order(case: &Path) -> bool {
    ["bicg", "bicg_int", "spmv", "nested_loop"].iter().any(|name| case.ends_with(name))
}

#[test]
fn every_case_gives_its_expected_files() {
    for case in cases() {
        let workspace = Workspace::case(&case);
        let run = workspace.run("generate k.mlir -o out").succeeds();
        assert_eq!(run.stderr.contains("may overtake"), breaks_memory_order(&case), "{case:?}");
        if breaks_memory_order(&case) {
            workspace.run("generate k.mlir -o out --no-repair").succeeds();
        }
        assert_expected(&workspace.path("out"), &case);
    }
}

#[test]
fn every_printed_form_gives_the_same_files() {
    for root in roots() {
        for form in entries(&root.join("forms")) {
            let workspace = Workspace::empty();
            workspace.pipe(&read(form), "generate - -o out").succeeds();
            assert_expected(&workspace.path("out"), &root.join("same/dot.mesh_4x4"));
        }
    }
}

#[test]
fn every_expected_program_passes_the_check() {
    for case in cases() {
        let workspace = Workspace::case(&case);
        let programs = files(&case.join("expected")).into_iter().filter(|it| it.0.ends_with(YAML));
        for (path, program) in programs {
            workspace.write("p.yaml", program);
            let unit = path.parent().and_then(Path::file_name);
            let pick = unit.map(|unit| format!("--kernel {}", unit.display())).unwrap_or_default();
            let run = workspace.run(&format!("check k.mlir --program p.yaml {pick}"));
            run.exits(breaks_memory_order(&case).into());
        }
    }
}

#[test]
fn every_faulty_program_fails_for_its_real_reason() {
    let reason = |name| match name {
        "dot.latency" | "horner.latency" => "should be at cycle 3, when it reads its operands",
        "dot.tiles" | "clamp.tiles" => "where the array has no link",
        "all_positive.mesh_4x4" | "fill.loop_control" | "total.loop_control" => {
            "should get #1, but gets #-1"
        }
        "stencil3.mesh_2x2" | "stencil3.mesh_4x4" => "should get #8, but gets nothing",
        "fir_vec" | "vector_bias.mesh_4x4" => "should get #<",
        "lookup.mesh_4x4" => "should get @table, but gets \"UNSUPPORTED_CONSTANT\"",
        "normalize.mesh_4x4" => "should get #0.00000001, but gets #0.000000",
        "cmul.merged" => "from the iteration before, but gets \"UNRESOLVED\"",
        "routes.dense" | "routes.same_tile_back_edge" => "from the iteration before, but gets",
        unlisted => panic!("state why the program of {unlisted} is faulty"),
    };
    let cases = cases();
    let faulty: Vec<_> = cases.iter().filter(|case| case.join("faulty.yaml").exists()).collect();
    assert!(faulty.len() >= 7);
    for case in faulty {
        let workspace = Workspace::case(case).with("p.yaml", read(case.join("faulty.yaml")));
        let run = workspace.run("check k.mlir --program p.yaml --format json").exits(1);
        assert_contains(run.findings("error")[0]["message"].as_str().unwrap(), reason(name(case)));
    }
}

#[test]
fn every_refused_case_names_its_cause() {
    for case in roots().iter().flat_map(|root| entries(&root.join("refused"))) {
        Workspace::case(&case).refuses(match name(&case) {
            "dot.bytecode" => &["MLIR bytecode"],
            "dot.express_4x1" => &["are not neighbours", "--> k.mlir:"],
            "dot.merged" | "stencil3.merged" => &["has no route", "--> k.mlir:"],
            "dot.truncated" => &["the file ends early", "--> k.mlir:"],
            "dot.unmapped" => &["no mapped unit", "--map-to-accelerator"],
            "dot.wrong_architecture" => &["does not start where", "--architecture-spec"],
            "odd.dense_hex" => &["cannot express the literal `dense<\"0x", "--> k.mlir:"],
            "odd.quoted_symbol" => &["cannot express the symbol", "--> k.mlir:"],
            unlisted => panic!("state why {unlisted} is refused"),
        });
    }
}

#[test]
fn the_dot_file_has_the_graph_of_the_dfg_yaml() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("generate k.mlir").succeeds();
    let dot = workspace.read(DOT);
    assert_contains(&dot, r#"n3 [label="NOT\nid 3\n(2,0) t=6"];"#);
    let edges: Vec<_> = dot.lines().map(str::trim).filter(|line| line.contains("->")).collect();
    let expected =
        ["n1 -> n20000;", "n2 -> n20002;", "n20000 -> n20001;", "n20001 -> n2;", "n20002 -> n3;"];
    assert_eq!(edges, expected);
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_renders_the_dot_file() {
    for case in crate::corpus::cases_in(&crate::corpus::fixtures()) {
        let workspace = Workspace::case(case);
        workspace.run("generate k.mlir -o out").succeeds();
        for (path, text) in files(&workspace.path("out")).iter().filter(|it| it.0.ends_with(DOT)) {
            let dot =
                Command::new("dot").arg("-Tsvg").arg(workspace.path("out").join(path)).output();
            let run = Run::from(dot.expect("Graphviz is installed")).succeeds();
            assert_eq!(run.stderr, "");
            assert_eq!(
                run.stdout.matches("class=\"node\"").count(),
                text.matches("label=").count()
            );
        }
    }
}
