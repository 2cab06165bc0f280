//! Strides and signs, from the file that Neura read.

use std::fs;

use pretty_assertions::assert_eq;

use super::{case, straight};
use crate::workspace::*;

const ASSUMED: &str = "every stride is taken as one word";

/// Loads `loaded` through one `GEP` of `arg0`. `%i` is the index 1, and the rest are constants.
fn indexed(element: &str, indices: &[&str], loaded: &str) -> Workspace {
    let literals = indices.iter().zip(1..).filter(|(index, _)| **index != "%i");
    let literals: String = literals
        .map(|(index, position)| format!(", operand_{position}_value = {index} : i32"))
        .collect();
    let uses = vec!["%1"; indices.iter().filter(|index| **index == "%i").count()].join(", ");
    let gep = format!(
        "gep({uses}) {{lhs_value = \"%arg0\"{literals}}} : !llvm.ptr loc(\"/work/k.llvm\":2:8)"
    );
    let load = format!("load(%2) {{}} : {loaded} loc(fused[\"k.c\":1:1, \"/work/k.llvm\":3:8])");
    let source = format!(
        "llvm.func @k(%arg0: !llvm.ptr, %i: i64) {{\n  \
         %0 = llvm.getelementptr %arg0[{}] : (!llvm.ptr{}) -> !llvm.ptr, {element}\n  \
         %1 = llvm.load %0 : !llvm.ptr -> {loaded}\n  llvm.return %1 : {loaded}\n}}\n",
        indices.join(", "),
        ", i64".repeat(uses.matches('%').count()),
    );
    straight("%arg0: !llvm.ptr, %arg1: i64", &["constant() {value = \"%arg1\"} : i64", &gep, &load])
        .with("k.llvm", source)
        .with("bindings.yaml", format!("arg0: {:?}\narg1: 1", Vec::from_iter(0..40)))
}

#[test]
fn an_offset_is_its_bytes_over_the_size_of_what_is_accessed() {
    let cases: [(&str, &[&str], &str, &str); 7] = [
        ("!llvm.array<5 x array<3 x i16>>", &["%i", "%i", "2"], "i16", "20"),
        ("!llvm.struct<\"struct.P\", (i32, array<3 x i32>)>", &["%i", "1", "%i"], "i32", "6"),
        ("!llvm.struct<(i8, f64, i8)>", &["%i", "1"], "f64", "4.0"),
        ("!llvm.struct<packed (i16, i16, i32)>", &["%i", "2"], "i32", "3"),
        ("i8", &["24"], "i64", "3"),
        ("i8", &["%i"], "i8", "1"),
        ("i64", &["%i"], "i32", "2"),
    ];
    for (element, indices, loaded, word) in cases {
        let run = indexed(element, indices, loaded).run("run k.mlir").succeeds();
        assert_eq!(run.prints(&format!("returned {word}\n")).stderr, "", "{element}");
    }
}

#[test]
fn a_variable_index_in_bytes_is_divided_as_the_kernel_runs() {
    indexed("i8", &["%i"], "i32")
        .run("run k.mlir --bind arg1=28")
        .succeeds()
        .prints("returned 7\n");
}

#[test]
fn a_source_may_be_in_generic_form_with_aliases_and_any_line_ends() {
    let source = [
        r#"!row = !llvm.array<3 x i32>"#,
        r#"%0 = "llvm.getelementptr"(%arg0, %i) <{elem_type = !row, rawConstantIndices = array<i32: -2147483648, 2>}> : (!llvm.ptr, i64) -> !llvm.ptr"#,
        r#"%1 = "llvm.load"(%0) <{alignment = 4 : i64}> : (!llvm.ptr) -> i32"#,
    ];
    let workspace = indexed("i8", &["%i", "2"], "i32").with("k.llvm", source.join("\r\n"));
    workspace
        .run("run k.mlir --deny-warnings")
        .succeeds()
        .prints("returned 5\n")
        .says("k.llvm was not run");
}

#[test]
fn an_indexed_load_has_the_strides_of_the_gep_that_it_absorbed() {
    let lines = [
        "constant() {value = 2 : i64} : i64",
        "load_indexed(%1, %1) {lhs_value = \"%arg0\"} : i32 loc(\"k.llvm\":3:8)",
    ];
    let kernel = straight("%arg0: !llvm.ptr", &lines).read("k.mlir");
    let workspace = indexed("!llvm.array<7 x i32>", &["%i", "%i"], "i32").with("k.mlir", kernel);
    workspace.edit("bindings.yaml", "arg1: 1", "arg1: 2");
    assert_eq!(workspace.run("run k.mlir").succeeds().prints("returned 16\n").stderr, "");
}

#[test]
fn the_sources_data_layout_counts() {
    let workspace = indexed("!llvm.struct<(i32, i64)>", &["%i", "0"], "i32");
    workspace.run("run k.mlir").succeeds().prints("returned 4\n");
    let layout =
        "attributes {dlti.dl_spec = #dlti.dl_spec<i64 = dense<[32, 64]> : vector<2xi64>>} {";
    workspace.edit("k.llvm", "{", layout).run("run k.mlir").succeeds().prints("returned 3\n");
}

#[test]
fn an_offset_that_does_not_divide_is_an_error() {
    let run = indexed("i8", &["6"], "i32").run("run k.mlir").exits(1);
    run.says("an offset of 6 bytes does not divide into elements of 4 bytes").says("k.llvm:2");
    indexed("!llvm.array<3 x i16>", &["%i"], "i32")
        .run("run k.mlir")
        .exits(1)
        .says("a stride of 6 bytes");
}

/// In the kernel and in its source, from `i32` to `scalar`.
fn retype_first_load(workspace: &Workspace, scalar: &str) {
    let kernel = workspace.read("k.mlir");
    let load = kernel.lines().find(|line| line.contains("neura.load")).unwrap();
    let retyped = load.replace("-> !neura.data<i32", &format!("-> !neura.data<{scalar}"));
    workspace.edit("k.mlir", load, &retyped);
    workspace.edit("source.mlir", "!llvm.ptr -> i32", &format!("!llvm.ptr -> {scalar}"));
}

#[test]
fn elements_of_several_sizes_are_an_error() {
    let workspace = case("points.edge_4x4");
    retype_first_load(&workspace, "i16");
    workspace
        .run("run k.mlir")
        .exits(1)
        .says("elements of several sizes")
        .says("`i16` is accessed at");
    workspace.run("generate k.mlir").succeeds();
}

#[test]
fn each_field_of_a_struct_takes_its_own_type() {
    let workspace = case("points.edge_4x4").with("bindings.yaml", format!("arg0: {:?}", [2; 16]));
    retype_first_load(&workspace, "f32");
    workspace.run("run k.mlir --format json").prints("\"arg0\":[2.0,2,2.0,2,");
}

#[test]
fn without_the_source_a_run_warns_once_and_generate_is_the_same() {
    let workspace = case("udiv.edge_4x4");
    workspace.run("generate k.mlir -o with").succeeds();
    fs::rename(workspace.path("source.mlir"), workspace.path("moved.mlir")).unwrap();
    assert_eq!(workspace.run("generate k.mlir -q -o without").succeeds().stderr, "");
    assert_eq!(files(&workspace.path("with")), files(&workspace.path("without")));
    let signed =
        workspace.run("run k.mlir --expect result.json").exits(1).says("put source.mlir beside");
    assert_eq!(signed.stderr.matches(ASSUMED).count(), 1);
    assert_eq!(
        workspace.run("run k.mlir --expect result.json --source moved.mlir").succeeds().stderr,
        ""
    );
}

#[test]
fn a_source_may_have_any_line_ends() {
    for line_end in ["\r\n", "\r"] {
        let workspace = case("udiv.edge_4x4");
        workspace.write("source.mlir", workspace.read("source.mlir").replace('\n', line_end));
        assert_eq!(workspace.run("run k.mlir --expect result.json").succeeds().stderr, "");
    }
}

#[test]
fn a_source_that_does_not_match_gives_no_strides() {
    let other = case("mask.edge_4x4").read("source.mlir");
    let workspace = case("udiv.edge_4x4").with("source.mlir", other);
    workspace.run("run k.mlir").exits(1).says(ASSUMED).says("or source.mlir is stale");
    workspace
        .run("run k.mlir --source source.mlir")
        .exits(1)
        .says("error: source.mlir does not match this kernel");
    let plain = straight("", &["constant() {value = 1 : i32} : i32"]).with("s.mlir", "");
    plain.run("run k.mlir --source s.mlir").exits(1).says("--mlir-print-debuginfo");
}

#[test]
fn no_path_from_the_input_is_opened() {
    let workspace = case("udiv.edge_4x4");
    workspace.write(
        "inner/k.mlir",
        workspace.read("k.mlir").replace("\"source.mlir\"", "\"../source.mlir\""),
    );
    let flags = "--bindings bindings.yaml --architecture-spec architecture.yaml";
    workspace.run(&format!("run inner/k.mlir {flags}")).succeeds().says(ASSUMED);
}
