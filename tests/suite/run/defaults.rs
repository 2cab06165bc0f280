//! What needs no binding: local arrays, the initial values of globals, and constant inputs.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{operation, straight};
use crate::workspace::*;

const TABLE: &str = "dense<[3, -1, 4, 1, -5, 9]> : tensor<6xi32>";

fn memory(workspace: &Workspace) -> Value {
    serde_json::from_str(&workspace.read("tmp-generated-memory.json")).unwrap()
}

/// The sum of the table's products with -19, 13, -1, -15, -4 and 13.
fn weighted(workspace: &Workspace) -> Value {
    workspace.run("run k.mlir --target zeonica --format json").succeeds().json()["returned"].clone()
}

#[test]
fn local_arrays_and_globals_get_words_after_the_bound_arrays() {
    let cases = [
        ("alloca", json!(["alloca16", 8, [0, 0]])),
        ("constant_table", json!(["@w", 6, [3, -1_i32 as u32, 4, 1, -5_i32 as u32, 9]])),
    ];
    for (name, expected) in cases {
        let workspace = operation(name);
        for target in ["", "--target zeonica", "--target vectorcgra"] {
            let run =
                workspace.run(&format!("run k.mlir {target} --expect result.json --format json"));
            let result: Value = serde_json::from_str(&workspace.read("result.json")).unwrap();
            assert_eq!(run.succeeds().json()["arrays"], result["arrays"]);
        }
        workspace.run("generate k.mlir --target zeonica").succeeds();
        let last = memory(&workspace)["arrays"].as_array().unwrap().last().unwrap().clone();
        assert_eq!(json!([last["name"], last["address"], last["words"]]), expected);
        workspace.run(&format!("check k.mlir --target zeonica --program {YAML}")).succeeds();
    }
}

#[test]
fn each_spelling_of_an_initial_value_is_read() {
    let spellings = [
        ("dense<2> : tensor<6xi32>", -26),
        ("dense<0> : tensor<6xi32>", 0),
        ("dense<[[3, -1, 4], [1, -5, 9]]> : tensor<2x3xi32>", 48),
        ("dense<\"0x03000000FFFFFFFF0400000001000000FBFFFFFF09000000\"> : tensor<6xi32>", 48),
    ];
    for (value, sum) in spellings {
        let workspace = operation("constant_table");
        workspace.edit("k.mlir", TABLE, value);
        assert_eq!(weighted(&workspace), sum, "{value}");
    }
    let globals = [
        (
            r#"llvm.mlir.global internal constant @t("a\\\FF") : !llvm.array<3 x i8>"#,
            "i8",
            json!(97),
        ),
        ("llvm.mlir.global external @t(-7 : i32) {addr_space = 0 : i32} : i32", "i32", json!(-7)),
        (
            r#"memref.global "private" constant @t : memref<2xf32> = dense<[2.500000e-01, 1.0]>"#,
            "f32",
            json!(0.25),
        ),
        (
            r#""memref.global"() <{constant, initial_value = dense<4> : tensor<2xindex>, sym_name = "t"}> : () -> ()"#,
            "index",
            json!(4),
        ),
    ];
    for (global, scalar, first) in globals {
        let workspace = straight("", &[&format!("load() {{lhs_value = @t}} : {scalar}")]);
        workspace.write("k.mlir", format!("{global}\n{}", workspace.read("k.mlir")));
        assert_eq!(workspace.run("run k.mlir --format json").succeeds().json()["returned"], first);
    }
}

#[test]
fn a_binding_wins_over_a_default() {
    let workspace = operation("constant_table");
    workspace.write("bindings.yaml", workspace.read("bindings.yaml") + "@w: [1, 0, 0, 0, 0, 1]\n");
    assert_eq!(weighted(&workspace), -6);
    operation("counter")
        .run("run k.mlir --bind iter_arg_init0=9")
        .succeeds()
        .prints("returned 100");
}

#[test]
fn without_a_target_the_program_keeps_the_names() {
    let workspace = operation("constant_table");
    workspace.run("generate k.mlir").succeeds();
    assert_contains(&workspace.read(YAML), "@w");
}

#[test]
fn no_words_are_taken_beside_an_array_whose_end_is_not_known() {
    let workspace = operation("constant_table").with("bindings.yaml", "arg0: 0");
    workspace.run("generate k.mlir --target zeonica").exits(1).says("@w");
    workspace.run("generate k.mlir --target zeonica --bind @w=64").succeeds();
}

#[test]
fn a_local_array_needs_its_source_or_a_binding() {
    let workspace = operation("alloca");
    std::fs::remove_file(workspace.path("source.mlir")).unwrap();
    workspace.run("run k.mlir").exits(1).says("alloca16").says("`--source`");
}

#[test]
fn casts_that_are_named_by_their_types_and_grant_always_run() {
    let lines = [
        "constant() {value = -4294967298 : i64} : i64",
        "grant_always(%1) {} : i64",
        r#"cast(%2) {cast_type = "i64_to_i32"} : i32"#,
        r#"cast(%3) {cast_type = "i32_to_i64"} : i64"#,
        r#"cast(%4) {cast_type = "index_cast"} : i32"#,
    ];
    for target in ["", "--target zeonica"] {
        straight("", &lines).run(&format!("run k.mlir {target}")).succeeds().prints("returned -2");
    }
}
