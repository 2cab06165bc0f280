//! Operations that the whole kernels lack, from their MLIR to their values.

use super::straight;
use crate::workspace::*;

#[track_caller]
fn returns(lines: &[&str], value: &str) {
    straight("", lines).run("run k.mlir").succeeds().prints(&format!("returned {value}\n"));
}

#[test]
fn the_kernel_computes_at_its_own_widths() {
    returns(
        &["constant() {value = 4294967296 : i64} : i64", "mul(%1) {rhs_value = 3 : i64} : i64"],
        "12884901888",
    );
    returns(
        &["constant() {value = 100 : i8} : i8", "add(%1, %1) {} : i8", "sext(%2) {} : i32"],
        "-56",
    );
    returns(
        &["constant() {value = 0.1 : f64} : f64", "fadd(%1) {rhs_value = 0.2 : f64} : f64"],
        "0.30000000000000004",
    );
    returns(
        &[
            "constant() {value = -1 : i16} : i16",
            "icmp(%1) {cmpType = \"ugt\", rhs_value = 5 : i16} : i1",
        ],
        "1",
    );
}

#[test]
fn casts_follow_their_kind() {
    let cast = |from: &str, kind: &str, to: &str, value| {
        let own_type = from.rsplit(' ').next().unwrap();
        let constant = format!("constant() {{value = {from}}} : {own_type}");
        returns(&[&constant, &format!("cast(%1) {{cast_type = \"{kind}\"}} : {to}")], value);
    };
    cast("-2.75 : f32", "fptosi", "i32", "-2");
    cast("0.1 : f32", "extf", "f64", "0.10000000149011612");
    cast("-1 : i8", "extui", "i32", "255");
    cast("-5 : i32", "int_to_index", "index", "-5");
    cast("4294967297 : index", "index_to_int", "i32", "1");
}

#[test]
fn a_maximum_treats_nan_as_its_attribute_says() {
    let nan = "constant() {value = 0x7FC00000 : f32} : f32";
    returns(&[nan, "fmax(%1) {nan_semantic = \"maxnum\", rhs_value = 2.0 : f32} : f32"], "2.0");
    returns(&[nan, "fmax(%1) {nan_semantic = \"maximum\", rhs_value = 2.0 : f32} : f32"], "NaN");
}

#[test]
fn an_indexed_access_takes_its_strides_from_its_memref() {
    let lines = [
        "constant() {value = 1 : index} : index",
        "constant() {value = 2 : index} : index",
        "load_indexed(%1, %2) {lhs_value = \"%arg0\"} : i32",
        "store_indexed(%3, %2, %1) {rhs_value = \"%arg1\"} : ()",
        "add(%3, %3) {} : i32",
    ];
    let data = "arg0: [1, 2, 3, 4, 5, 6]\narg1: {zeros: 6}";
    let workspace = straight("%arg0: memref<?x3xi32>, %arg1: memref<3x2xi32>", &lines)
        .with("bindings.yaml", data);
    let run =
        workspace.run("run k.mlir").succeeds().prints("returned 12\narg1: [0, 0, 0, 0, 0, 6]");
    assert_eq!(run.stderr, "");
    workspace
        .edit("k.mlir", "?x3x", "2x?x")
        .run("run k.mlir")
        .exits(1)
        .says("inner size of its memref");
}

#[test]
fn stated_strides_need_no_source() {
    let lines = [
        "constant() {value = 1 : i32} : i32",
        "gep(%1, %1) {lhs_value = \"%arg0\", strides = [3, 1]} : !llvm.ptr",
        "load(%2) {} : i32",
    ];
    let workspace =
        straight("%arg0: !llvm.ptr", &lines).with("bindings.yaml", "arg0: [1, 2, 3, 4, 5]");
    assert!(
        !workspace
            .run("run k.mlir")
            .succeeds()
            .prints("returned 5")
            .stderr
            .contains("without the source")
    );
    workspace.run("generate k.mlir").succeeds().says("omits its `strides`");
}

#[test]
fn fused_operations_run_by_their_bodies() {
    let lists: String =
        (0..6).map(|number| format!("arg{number}: {:?}\n", [number + 1; 16])).collect();
    let run = Workspace::case("corrected/cmul.merged")
        .with("bindings.yaml", lists)
        .run("run k.mlir --bind arg1=500");
    // (1 + 2i)(3 + 4i)
    run.succeeds().prints("arg4: [-5, -5, ").prints("arg5: [10, 10, ");
    let data = format!("arg0: {0:?}\narg1: {0:?}", [3; 16]);
    Workspace::case("same/dot.fused")
        .with("bindings.yaml", data)
        .run("run k.mlir")
        .exits(1)
        .says("no base address");
}

#[test]
fn operations_of_several_cycles_run_in_step() {
    let data = format!("arg0: {0:?}\narg1: {0:?}", [3; 16]);
    let workspace = Workspace::case("corrected/dot.latency").with("bindings.yaml", data);
    workspace.run("run k.mlir").succeeds().prints("returned 144");
}

#[test]
fn any_other_operation_is_an_error_that_names_it() {
    let seven = "constant() {value = 7 : i32} : i32";
    let refuses = |line, words| straight("", &[seven, line]).run("run k.mlir").exits(1).says(words);
    refuses("popcount(%1) {} : i32", "the meaning of `POPCOUNT` is not known").says("k.mlir:4");
    refuses("add(%1, %1) {} : vector<4xi32>", "vector<4xi32>");
    refuses("add(%1) {} : i32", "it takes 2 sources, and has 1");
    refuses("div(%1) {rhs_value = 0 : i32} : i32", "DIV 2 (%2) divides by zero");
}
