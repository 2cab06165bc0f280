//! Kernels that no repair makes right: `WIDTH`, `STRIDE` and `NEST`, and arrays that do not fit.

use pretty_assertions::assert_eq;

use super::limits;
use crate::run::{case, report};
use crate::workspace::*;

const TARGETS: [&str; 2] = ["zeonica", "vectorcgra"];

/// The same kernel, with an address for each name and so no data to run on.
fn without_data(workspace: Workspace) -> Workspace {
    workspace.with("bindings.yaml", "arg0: 8\narg1: 100\narg2: 200\narg3: 300")
}

#[test]
fn what_a_word_does_not_hold_is_refused_on_any_data() {
    for name in
        ["wide_arithmetic", "wide_literal", "long_sum", "expect_narrowed", "double_arithmetic"]
    {
        let workspace = without_data(report(name));
        for target in TARGETS {
            let run =
                workspace.run(&format!("generate k.mlir --target {target} --format json")).exits(1);
            assert!(limits(&run, "error").contains("WIDTH"), "{name} on {target}");
        }
        assert!(!workspace.path(YAML).exists());
        workspace.run("generate k.mlir --deny-warnings").succeeds();
        workspace
            .run("generate k.mlir --target zeonica --allow WIDTH")
            .succeeds()
            .says("warning[WIDTH]");
    }
}

#[test]
fn lifting_the_width_does_not_excuse_a_wrong_result() {
    let workspace = report("expect_narrowed");
    workspace
        .run("generate k.mlir --target zeonica --allow WIDTH")
        .exits(1)
        .says("and the kernel 11815150824");
    workspace
        .run("run k.mlir --target zeonica --allow WIDTH --expect result.json")
        .exits(1)
        .says("returns -1069751064, but 11815150824 is expected");
    workspace.write("bindings.yaml", "arg0: [1, -2, 3, -4, 5, -6, 7, -8]");
    workspace.run("run k.mlir --target zeonica --allow WIDTH").succeeds().prints("returned -4");
}

#[test]
fn narrowed_doubles_are_compared_within_a_tolerance() {
    let workspace = report("double_arithmetic");
    let run = |flags: &str| {
        workspace.run(&format!("check k.mlir --target zeonica --allow WIDTH {flags}"))
    };
    run("").exits(1).says("the program returns 0.0, and the kernel 6.0");
    workspace.write("bindings.yaml", "arg0: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]");
    run("").succeeds();
    run("--tolerance 1e-12").exits(1);
    run("--tolerance 2").exits(2).says("from 0 to below 1");
}

#[test]
fn an_expected_float_must_be_exact_unless_a_tolerance_is_given() {
    let workspace = report("double_arithmetic").with("result.json", r#"{"returned": 6.0001}"#);
    workspace.run("run k.mlir --expect result.json").exits(1);
    workspace.run("run k.mlir --expect result.json --tolerance 1e-4").succeeds();
}

#[test]
fn an_expected_integer_is_not_cut_to_its_element() {
    let workspace = case("bytes.edge_4x4");
    let mut result = workspace.run("run k.mlir --format json").succeeds().json();
    result["arrays"]["arg0"][0] = (result["arrays"]["arg0"][0].as_i64().unwrap() + 512).into();
    workspace
        .with("result.json", result.to_string())
        .run("run k.mlir --expect result.json")
        .exits(1)
        .says("arg0[0] ends as");
}

#[test]
fn an_address_below_word_zero_is_refused_until_the_array_is_moved() {
    let workspace = report("array_at_zero");
    workspace.run("run k.mlir").exits(1).says("`--bind arg0=8`");
    workspace.run("run k.mlir --bind arg0=8 --expect result.json").succeeds();
    workspace.write("bindings.yaml", "arg0: 0");
    workspace.run("check k.mlir --target zeonica").exits(1).says("falls below word 0");
    workspace.run("check k.mlir --target zeonica --bind arg0=8 --deny-warnings").succeeds();
}

#[test]
fn without_the_source_a_stride_or_a_sign_is_refused() {
    for (name, message) in
        [("gemm.edge_4x4", "every stride is taken"), ("udiv.edge_4x4", "without the source")]
    {
        let workspace = without_data(case(name));
        std::fs::remove_file(workspace.path("source.mlir")).unwrap();
        for target in TARGETS {
            let run =
                |flags: &str| workspace.run(&format!("check k.mlir --target {target} {flags}"));
            run("")
                .exits(1)
                .says("error[STRIDE]")
                .says(message)
                .says("put source.mlir beside the input");
            run("--allow STRIDE").succeeds().says("warning[STRIDE]");
        }
    }
}

#[test]
fn a_division_alone_needs_the_source_too() {
    let lines = ["constant() {value = 7 : i32} : i32", "div(%1) {rhs_value = 2 : i32} : i32"];
    crate::run::straight("", &lines)
        .run("check k.mlir --target zeonica")
        .exits(1)
        .says("every division is taken as signed");
}

#[test]
fn a_miscompiled_nest_is_an_error_on_a_target_and_otherwise_a_warning() {
    let workspace = without_data(report("guarded_inner_loop"));
    for target in TARGETS {
        let run = workspace.run(&format!("generate k.mlir --target {target}")).exits(1);
        run.says("error[NEST]: Neura has miscompiled").says("-rotation-max-header-size=0");
    }
    workspace.run("generate k.mlir").succeeds().says("warning[NEST]");
    workspace.run("generate k.mlir --max-rows 1").exits(1).says("--max-rows");
}

#[test]
fn run_does_not_blame_the_data_for_a_miscompiled_nest() {
    let workspace = report("guarded_inner_loop");
    workspace.run("run k.mlir").exits(1).says("the cause is Neura's front end");
    std::fs::remove_file(workspace.path("source.mlir")).unwrap();
    workspace.run("run k.mlir").exits(1).says("the data is not the cause");
}

#[test]
fn arrays_must_fit_the_memory_that_the_architecture_states() {
    let workspace = case("dot_n.mesh_2x2");
    let run = |command: &str, flags: &str| {
        workspace.run(&format!("{command} k.mlir --target zeonica --bind arg1=1020 {flags}"))
    };
    run("generate", "").exits(1).says("error[Z15]").says("local_memory_words");
    run("run", "").exits(1).says("outside its tile's 1024 words");
    run("run", "--allow Z15 --expect result.json").succeeds();
    workspace.edit(
        "architecture.yaml",
        "tile_defaults:\n",
        "tile_defaults:\n  local_memory_words: 2048\n",
    );
    run("generate", "--deny-warnings").succeeds();
    run("run", "--expect result.json").succeeds();
}

#[test]
fn shared_memory_is_told_in_the_summary_and_the_memory_file() {
    // No tile has room for the arrays, so their accesses are not gathered on one.
    let small = case("recur.edge_4x4");
    small.edit("architecture.yaml", "tile_defaults:", "tile_defaults:\n  local_memory_words: 8");
    let apart = without_data(case("recur.edge_4x4")).with("r.dl", "barred(35, tile) <-- instruction(39, _, tile, _, _);\nbarred(39, tile) <-- instruction(35, _, tile, _, _);");
    for (workspace, rules) in [(small, ""), (apart, "--rules r.dl")] {
        workspace
            .run(&format!("generate k.mlir --target zeonica --deny-warnings {rules}"))
            .succeeds()
            .says(", needs shared memory");
        assert_contains(
            &workspace.read("tmp-generated-memory.json"),
            r#""needs_shared_memory": true"#,
        );
        let run = workspace.run(&format!("check k.mlir --target zeonica --format json {rules}"));
        assert_eq!(run.json()["units"][0]["needs_shared_memory"], true);
    }
}

#[test]
fn a_hazard_is_an_error_unless_the_repairs_were_declined() {
    let workspace = without_data(case("bytes.edge_4x4"));
    workspace.run("generate k.mlir --target zeonica --no-repair").succeeds().says("warning[Z20]");
    workspace
        .run(&format!("check k.mlir --target zeonica --program {YAML}"))
        .exits(1)
        .says("error[Z20]");
    workspace.run("check k.mlir --target zeonica --deny-warnings").succeeds();
}

#[test]
fn a_target_of_your_own_is_held_to_the_architecture_file() {
    let machine =
        r#"opcodes("CONSTANT NOT DIV LOAD"); local_memory(4); crashes_if_undefined("DIV");"#;
    let refuses = |sketch, architecture, limit: &str| {
        let workspace = Workspace::sketch(8, sketch)
            .with("m.dl", machine)
            .with("architecture.yaml", architecture);
        workspace.write("bindings.yaml", "arg0: {zeros: 5}");
        let repairs = if limit == "REGISTER" { "--no-repair" } else { "" };
        let run = workspace
            .run(&format!("check k.mlir --target m.dl --allow STRIDE --format json {repairs}"))
            .exits(1);
        assert_eq!(limits(&run, "error"), [limit.to_owned()].into());
    };
    refuses(EVERY_MOVE, "per_cgra_defaults: {ctrl_mem_items: 7}", "CONTROL-MEMORY");
    refuses(EVERY_MOVE, "link_defaults: {latency: 2}", "LINK-LATENCY");
    refuses(
        "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via $9\n%b = not %m at 0,0 1",
        "tile_defaults: {num_registers: 8}",
        "REGISTER",
    );
    refuses("%a = load at 0,0 0 {lhs_value = \"%arg0\"}", "{}", "ARRAYS");
    refuses(
        "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via $0\n%n = not %m at 0,0 1\n%o = data_mov %n via $1\n%b = div %o %o at 0,0 2",
        "{}",
        "OPCODE",
    );
}
