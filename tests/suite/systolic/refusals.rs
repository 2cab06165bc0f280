//! Each fault of a systolic kernel gets an error that names it.

use super::*;

/// The kernel of [`ROW`], with one edit.
#[track_caller]
fn edited(old: &str, new: &str, words: &[&str]) {
    row().edit("k.mlir", old, new).refuses(words);
}

#[test]
fn bad_constants() {
    let listed = |list, words| edited("array<i64: 0, 2>", list, &[words, "k.mlir:5:"]);
    listed("array<i64>", "`constants` is empty");
    listed("array<i32: 0, 2>", "`constants` is not an array of `i64`");
    listed("[0, 2]", "`constants` is not an array of `i64`");
    listed("array<i64: 0, 2.5>", "holds `2.5`, which is no 64-bit integer");
    listed("array<i64: 9223372036854775808>", "which is no 64-bit integer");
    listed("array<i64: 0, -1>", "the offset -1 is outside arg0, which has 4 elements");
    listed("array<i64: 0, 4>", "the offset 4 is outside arg0, which has 4 elements");
    Workspace::sketch(1, "%a = load at 0,0 0 {constants = array<i64: 8, -8>}")
        .refuses(&["the absolute address -8 is negative"]);
}

#[test]
fn a_base_that_is_no_input() {
    edited("(%in0)", "(%carried)", &["the base `%carried` is not an input of the kernel"]);
    edited("(%in0)", "(%a0)", &["the base `%a0` is not an input of the kernel"]);
    edited("(%s, %in2)", "(%s, %n)", &["the base `%n` is not an input of the kernel"]);
    Workspace::sketch(1, "%a = load %arg0 at 0,0 0 {constants = array<i64: 0>}")
        .refuses(&["the base `%arg0` is not an input of a mapped `neura.kernel`"]);
}

#[test]
fn an_input_without_addresses() {
    for (of_type, fault) in [
        ("i32", "is `i32`, not a memref"),
        ("!llvm.ptr", "is `!llvm.ptr`, not a memref"),
        ("memref<?x2xi32>", "has a size that is not fixed"),
        ("memref<*xi32>", "has a size that is not fixed"),
        ("memref<2x0xi32>", "has no elements"),
        ("memref<4294967296x4294967296xi32>", "has more elements than 64 bits can count"),
        ("memref<2x2xi32, strided<[2, 1]>>", "has a layout other than the identity"),
        ("memref<2x2xi32, affine_map<(i, j) -> (j, i)>>", "has a layout other than the identity"),
        ("memref<2x2xi32, #map>", "has a layout other than the identity"),
        ("memref<2x2xf32>", "has elements of `f32`, not 32-bit integers"),
        ("memref<2x2xi64>", "has elements of `i64`"),
        ("memref<2x2xindex>", "has elements of `index`"),
    ] {
        let types = "%a2 : memref<2x2xi32>, memref<2x2xi32>,";
        let workspace = row();
        workspace.edit("k.mlir", types, &format!("%a2 : {of_type}, {of_type},")).refuses(&[
            &format!("the base `%in0`, input 0 of the kernel, {fault}"),
            &format!("the stationary input, arg1, {fault}"),
        ]);
    }
}

#[test]
fn an_access_with_no_address_or_two() {
    let queue = "constants = array<i64: 1, 3>";
    edited(queue, &format!("rhs_value = 0, {queue}"), &["two addresses", "k.mlir:11:"]);
    edited("constants", "lhs_value = 0, constants", &["a literal where `constants` gives"]);
    edited("(%in0)", "(%in0, %in0)", &["`neura.load` takes 0 or 1 operands, not 2"]);
    edited("(%s, %in2)", "()", &["`neura.store` takes 1 or 2 operands, not 0"]);

    let memref = "!neura.data<memref<2x2xi32>, i1>";
    let words = ["has a memref address, but no `constants`"];
    edited(", constants = array<i64: 0, 2>} : ()", &format!("}} : ({memref})"), &words);
    edited(&format!(", {queue}}} : ()"), &format!("}} : (i32, {memref})"), &words);
}

#[test]
fn a_mac_of_the_wrong_form() {
    Workspace::sketch(8, &EVERY_MOVE.replace("not", "mac"))
        .refuses(&["`neura.mac` is not in a mapped `neura.kernel`", "k.mlir:4:"]);
    edited("mac\"(%m)", "mac\"()", &["`neura.mac` takes 1 or 2 operands, not 0"]);
    edited("mac\"(%m)", "mac\"(%m, %m, %m)", &["`neura.mac` takes 1 or 2 operands, not 3"]);
    edited("dfg_id = 3,", "dfg_id = 3, rhs_value = 1,", &["`neura.mac` takes no literal"]);
    let slow = ROW.replace("1,1 1", "1,1 1..2").replace("2,1 2", "2,1 3").replace("2,0 3", "2,0 4");
    kernel(SHAPES, MAP, &slow).refuses(&["with a latency cannot hand its input on", "k.mlir:7:"]);
}

#[test]
fn bad_metadata() {
    edited("kernel_metadata", "other", &["needs a stationary", "has no `kernel_metadata`"]);
    edited("stationary", "other", &["this has no `stationary`"]);
    edited("kernel_input = 1 : i32, ", "", &["needs a stationary `kernel_input`"]);
    edited(", map = #map", "", &["needs a stationary `map`"]);
    edited("kernel_input = 1", "kernel_input = 3", &["is 3, and the kernel has 3 inputs"]);
    edited("kernel_input = 1", "kernel_input = -1", &["is -1, and the kernel has 3 inputs"]);
    edited("map = #map", "map = #other", &["the alias `#other` is not defined"]);
    let workspace = row();
    let run = workspace.edit("k.mlir", ", map = #map", "").run("check k.mlir --format json");
    assert_eq!(run.findings("error").len(), 1, "one error serves every `mac`");
}

#[test]
fn bad_maps() {
    let long = format!("(x, y) -> (0, 0{})", " + 0".repeat(2000));
    for (map, words) in [
        ("(x) -> (x, x)", "the stationary map has 1 variable, and needs a tile's x and y"),
        ("(x, y) -> (x)", "the stationary map has 1 result, and arg1 has 2 dimensions"),
        ("(x, y)[n] -> (x, n)", "the stationary map has symbols"),
        ("(x, x) -> (x, x)", "has two variables named `x`"),
        ("(x, y) -> (x, z)", "uses `z`, which is none of its variables"),
        ("(x, y) -> (x, y +)", "the stationary map cannot be read from `)>` on"),
        ("(x, y) -> (y, x)", "on tile (2,1), the stationary map gives element [1, 2] of arg1"),
        ("(x, y) -> (y, x - 2)", "on tile (1,1), the stationary map gives element [1, -1]"),
        ("(x, y) -> (y, x floordiv 0)", "the stationary map divides by zero"),
        ("(x, y) -> (y, x mod -2)", "takes a `mod` by a negative number"),
        ("(x, y) -> (y, x + 9223372036854775807)", "the stationary map overflows 64 bits"),
        (&long, "is longer than the limit of 4096 bytes"),
    ] {
        kernel(SHAPES, &format!("affine_map<{map}>"), ROW).refuses(&[words]);
    }
}
