//! Arrays in the bindings: their types, their places and their faults.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{case, straight};
use crate::workspace::*;

const MEMORY: &str = "tmp-generated-memory.json";

fn saxpy(data: &str) -> Workspace {
    case("saxpy.edge_4x4").with("bindings.yaml", data)
}

fn layout(workspace: &Workspace, flags: &str) -> Value {
    workspace.run(&format!("generate k.mlir {flags}")).succeeds();
    serde_json::from_str(&workspace.read(MEMORY)).unwrap()
}

#[test]
fn a_program_without_arrays_is_not_left_beside_an_earlier_ones_memory() {
    let workspace = case("saxpy.edge_4x4");
    layout(&workspace, "");
    workspace.write("bindings.yaml", "");

    workspace.run("generate k.mlir --target zeonica").exits(1);
    assert!(workspace.path(MEMORY).exists(), "a failed run changes nothing");
    workspace.run("generate k.mlir").succeeds();
    assert!(!workspace.path(MEMORY).exists());
}

#[test]
fn arrays_lie_in_the_files_order_and_numbers_take_the_kernels_types() {
    let workspace = saxpy("arg3: {zeros: 3}\narg0: 2.0\narg1: 2\narg2:\n  - 1\n  - -2.5\n");
    let layout = layout(&workspace, "");
    let [output, input] = &layout["arrays"].as_array().unwrap()[..] else { panic!("{layout}") };
    assert_eq!(
        [&output["name"], &output["address"], &output["words"]],
        [&json!("arg3"), &json!(0), &json!([0, 0, 0])]
    );
    assert_eq!(
        [&input["address"], &input["words"]],
        [&json!(3), &json!([0x3F80_0000, 0xC020_0000_u32])]
    );
    assert_eq!(
        [&input["stores"], &json!(input["loads"].as_array().unwrap().len())],
        [&json!([]), &json!(1)]
    );
    assert_contains(&workspace.read(ASM), "#2.000000");
}

#[test]
fn the_memory_file_names_the_tiles_that_touch_each_array() {
    let layout = layout(&case("recur.edge_4x4"), "");
    assert_eq!(layout["arrays"][0]["loads"], json!(["(3,0)", "(0,2)"]));
    assert_eq!(layout["arrays"][0]["stores"], json!(["(2,0)"]));
    assert_eq!(layout["arrays"][1]["loads"], json!(["(3,0)"]));
    assert_eq!(layout["arrays"][0]["words"][1], u32::MAX);
}

#[test]
fn without_arrays_there_is_no_memory_file() {
    let workspace = saxpy("arg0: 2");
    workspace.run("generate k.mlir").succeeds();
    assert!(!workspace.path(MEMORY).exists());
}

#[test]
fn bind_moves_one_array_and_must_not_make_it_overlap() {
    let workspace = case("udiv.edge_4x4");
    let moved = layout(&workspace, "--bind arg0=100");
    assert_eq!([&moved["arrays"][0]["address"], &moved["arrays"][1]["address"]], [100, 16]);
    workspace.run("run k.mlir --bind arg0=100 --expect result.json").succeeds();
    for command in ["run", "generate", "check"] {
        let run = workspace.run(&format!("{command} k.mlir --bind arg1=15")).exits(1);
        run.says("`arg0` and `arg1` overlap").says("bindings.yaml:2:1");
    }
    workspace.run("run k.mlir --bind arg1=-1").exits(1).says("cannot start at word -1");
}

#[test]
fn bad_data_is_an_error_at_its_line() {
    let faults = [
        ("arg0: 1.5\narg1: 1\narg2: [1]\narg3: [1]", "`arg0` is a fraction", "1:1"),
        (
            "arg0: 1\narg1: [1]\narg2: [1]\narg3: [1]",
            "`arg1` is a scalar, but is given a list",
            "2:1",
        ),
        (
            "arg0: 1\narg1: 1\narg2: [1,\n  one]\narg3: [1]",
            "`one`, in `arg2`, is not a number",
            "4:3",
        ),
        ("arg0: 1\narg1: 1\narg2: [1e39]\narg3: [1]", "does not fit `f32`", "3:8"),
        ("arg0: 1\narg2: {ones: 2}", "other than `{zeros: N}`", "2:1"),
        ("arg0: 1\narg2: {zeros: -2}", "a whole number", "2:15"),
        ("arg0: 1\narg2: {zeros: 99999999999}", "the limit of 16777216 words", "2:1"),
    ];
    for (data, words, place) in faults {
        for command in ["run", "generate"] {
            let run = saxpy(data).run(&format!("{command} k.mlir")).exits(1);
            run.says(words).says(&format!("bindings.yaml:{place}"));
        }
    }
    let bytes =
        |data| case("bytes.edge_4x4").with("bindings.yaml", data).run("check k.mlir").exits(1);
    bytes("arg0: [1,\n 2.5]").says("element 1 of `arg0` is a fraction").says("bindings.yaml:2:2");
    bytes("arg0: [256]").says("from -128 to 255");
}

#[test]
fn a_run_needs_every_name() {
    saxpy("arg0: 1\narg2: [1]")
        .run("run k.mlir")
        .exits(1)
        .says("no data is bound to arg1, arg3")
        .says("k.mlir:");
}

#[test]
fn another_file_of_bindings_replaces_the_one_beside_the_input() {
    let workspace = case("ptrwalk.edge_4x4").with("other.yaml", "\u{feff}%arg0: [0x10, +2, 0]\r\n");
    workspace.run("run k.mlir --bindings other.yaml").succeeds().prints("returned 18");
}

#[test]
fn two_names_at_one_address_get_a_warning() {
    let workspace = case("udiv.edge_4x4").with("bindings.yaml", "");
    workspace
        .run("generate k.mlir --bind arg0=0 --bind arg1=0")
        .succeeds()
        .says("warning: arg0 and arg1");
    let apart = workspace.run("generate k.mlir -q --bind arg0=0 --bind arg1=16").succeeds();
    assert_eq!(apart.stderr, "");
}

#[test]
fn a_literal_that_a_target_narrows_is_refused() {
    for literal in ["5000000000 : i64} : i64", "1.0e300 : f64} : f64", "1 : i128} : i128"] {
        let wide = straight("", &[&format!("constant() {{value = {literal}")]);
        wide.run("check k.mlir --deny-warnings").succeeds();
        wide.run("check k.mlir --target zeonica").exits(1).says("error[WIDTH]");
    }
}

#[test]
fn the_page_has_each_instructions_values() {
    let workspace = case("ptrwalk.edge_4x4").with("bindings.yaml", "arg0: [4, -7, 0]");
    workspace.run("view k.mlir -o page.html").succeeds();
    let page = workspace.read("page.html");
    let data = &page[page.find("{\"input\":").unwrap()..];
    let data: Value = serde_json::Deserializer::from_str(data).into_iter().next().unwrap().unwrap();
    let mut instructions = data["units"][0]["instructions"].as_array().unwrap().iter();
    let add = instructions.find(|instruction| instruction["opcode"] == "ADD").unwrap();
    let values: Vec<_> =
        add["firings"]["rows"].as_array().unwrap().iter().map(|row| &row[1]).collect();
    assert_eq!(values, [&json!(["4", "0", "4"]), &json!(["-7", "4", "-3"])]);
}

#[test]
fn bindings_as_they_are_typed_are_read_or_have_their_slip_named() {
    let run = |text| case("ptrwalk.edge_4x4").with("bindings.yaml", text).run("run k.mlir");
    run("# mine\r%arg0: [4, 0]\r").succeeds().prints("returned 4");
    run("```yaml\narg0: [4, 0]\n```").exits(1).says("remove the lines of the Markdown fence");
    run("arg0:[4,0]").exits(1).says("put a space after the colon");
    run("arg0 = [4, 0]").exits(1).says("write `name: value`, with a colon");
}
