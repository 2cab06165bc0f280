//! Arrays from `.npy`, CSV and text files, and the `.npy` files that `run` writes.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::case;
use crate::workspace::*;

/// A `.npy` file of version 1.
fn npy(element: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {element}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()
}

/// Binds the file to a name that the kernel does not use, so that its numbers come out unchanged.
fn run_with(name: &str, options: &str, content: impl AsRef<[u8]>) -> Run {
    let workspace = case("largest.edge_4x4").with(&format!("data/{name}"), content);
    let bindings = workspace.read("bindings.yaml");
    workspace.write("data/b.yaml", format!("{bindings}arg9: {{file: {name}{options}}}\n"));
    workspace.run("run k.mlir --bindings data/b.yaml --format json")
}

#[track_caller]
fn numbers(run: Run) -> Value {
    run.succeeds().json()["arrays"]["arg9"].take()
}

#[test]
fn a_table_gives_the_same_numbers_however_it_is_saved() {
    for (options, text) in [
        ("", "1.5,-2,3\n4,5,6\n"),
        ("", "\u{feff}1.5, -2, 3,\r\n\r\n4, 5, 6,\r\n,,,\r\n"),
        ("", "# a, \"b\r1.5 -2   3 # c\r  4 5 6"),
        ("", "1.5 -2 3 4\n5 6\n"),
        ("", "1.5\n-2\n3\n4\n5\n6e0\n"),
        ("", "Weights; final\n\nx,y,z\n\"1.5\",\"-2\",\"3\"\n4,5,6\n"),
        ("", "Report\n\"\"\nx\n1.5\n-2\n3\n4\n5\n6\n"),
        ("", "sep=;\nx;y;z\n1,5;-2;3\n4;5;6\n"),
        ("", "x\ty\tz\n1,5\t−2\t3\n4\t5\t6\n"),
        ("", ",0,1,2\n0,1.5,-2,3\n1,4,5,6\n"),
        ("", ",x,y,z\nfirst,1.5,-2,3\nsecond,4,5,6\n"),
        (", header: true", "0,1,2\n1.5,-2,3\n4,5,6\n"),
        (", decimal: ','", "x\n1,5\n-2\n3\n4\n5\n6\n"),
        (", column: X", "name,x,note\na,1.5\nb,-2,odd\nc,3\nd,4\ne,5\nf,6\n"),
        (", column: 1", "9 1.5\n9 -2\n9 3\n9 4\n9 5\n9 6\n"),
    ] {
        let read = numbers(run_with("a.csv", options, text));
        assert_eq!(read, json!([1.5, -2.0, 3.0, 4.0, 5.0, 6.0]), "{text}");
    }
}

#[test]
fn a_table_that_is_faulty_or_ambiguous_is_refused_with_the_cause() {
    for (options, text, line, words) in [
        ("", "1,2\n3\n", 2, "this row has 1 cell, and the first has 2"),
        ("", "1,2,3\r\n\r\n4,,6\r\n", 3, "cell 2 of this row is empty"),
        ("", "x\n1\n\"\"\n3\n", 3, "cell 1 of this row is empty"),
        ("", "x,y\n1,\n2,\n", 2, "cell 2 of this row is empty"),
        ("", "x\nabout 3\n4\n", 2, "may be a header, or a value that is no number"),
        ("", "1\n#N/A\n3\n", 2, "`#N/A` is not a number"),
        ("", "1O\n2\n", 1, "`1O` is not a number"),
        ("", "0,1,2\n4,5,6\n", 1, "`header: false` or `header: true`"),
        ("", "0\n1.5\n2.0\n", 1, "`header: false` or `header: true`"),
        ("", "x\n1,5\n2,5\n", 2, "one with a decimal comma"),
        ("", "1;2\n1,234;5\n", 2, "`1,234` may have decimals or thousands"),
        (", column: z", "x,y\n1,2\n", 1, "the columns are: x, y"),
    ] {
        let run = run_with("a.csv", options, text).exits(1).prints(words);
        let finding = &run.findings("error")[0];
        assert_eq!((&finding["file"], &finding["line"]), (&json!("data/a.csv"), &json!(line)));
    }
    run_with("a.csv", "", "x,y\n").exits(1).prints("data/a.csv has no numbers");
    run_with("a.csv", ", colum: x", "1").exits(1).prints("`colum: x` is no option");
    run_with("a.xlsx", "", "PK").exits(1).prints("save the array as `.npy` or as CSV");
    let workspace = case("largest.edge_4x4").with("bindings.yaml", "arg0: {file: gone.csv}");
    workspace.run("run k.mlir").exits(1).says("cannot read gone.csv").says("bindings.yaml:1:");
}

#[test]
fn pairs_of_integers_for_floats_may_be_decimals() {
    assert_eq!(numbers(run_with("a.csv", "", "1,5\n-2,25\n")), json!([1, 5, -2, 25]));
    let with_options = |options: &str| {
        let bindings = format!("arg0: {{file: a.csv{options}}}");
        let workspace = case("largest.edge_4x4").with("a.csv", "1,5\n".repeat(64));
        workspace.with("bindings.yaml", bindings).run("run k.mlir")
    };
    with_options("").exits(1).says("one with a decimal comma").says("a.csv:1:");
    with_options(", decimal: ','").succeeds().prints("returned 1.5");
    with_options(", decimal: '.'").succeeds().prints("returned 5");
}

#[test]
fn npy_is_read_row_by_row_in_any_order_and_type() {
    let read = |element, order, shape, data: &[u8]| {
        numbers(run_with("a.npy", "", npy(element, order, shape, data)))
    };
    assert_eq!(read("'|i1'", "True", "(2, 3)", &[1, 4, 2, 5, 3, 255]), json!([1, 2, 3, 4, 5, -1]));
    assert_eq!(read("'>u2'", "False", "(2,)", &[1, 0, 255, 255]), json!([256, 65535]));
    assert_eq!(read("'<f4'", "False", "()", &1.5_f32.to_le_bytes()), json!([1.5]));
    assert_eq!(read("'|b1'", "False", "(2,)", &[1, 0]), json!([1, 0]));
}

#[test]
fn an_npy_without_plain_numbers_is_refused_with_the_cause() {
    for (bytes, words) in [
        (npy("'<i4'", "False", "(2,)", &[0; 7]), "it ends early"),
        (npy("'<c8'", "False", "(1,)", &[0; 8]), "no word holds its type `<c8`"),
        (npy("[('x', '<i4')]", "False", "(1,)", &[0; 4]), "its elements are records"),
        (npy("'<i4'", "False", "(4294967296, 4294967296)", &[]), "pass the limit of 16777216"),
        (b"1,2,3,4,5".into(), "magic not found"),
    ] {
        run_with("a.npy", "", bytes).exits(1).prints(words);
    }
}

#[test]
fn written_arrays_keep_their_shape_and_can_be_expected() {
    let workspace = case("column_sum.edge_4x4");
    let bindings = workspace.read("bindings.yaml") + "arg9: [[1, 2, 3], [4, 5, 6]]\n";
    workspace.write("bindings.yaml", bindings);
    workspace.run("run k.mlir -o out --expect result.json").succeeds();
    let header =
        |name| String::from_utf8_lossy(&std::fs::read(workspace.path(name)).unwrap()).into_owned();
    assert_contains(&header("out/arg9.npy"), "(2, 3");
    assert_contains(&header("out/arg0.npy"), "'<i4'");
    workspace.write("e.json", r#"{"arrays": {"arg0": {"file": "out/arg0.npy"}}}"#);
    workspace.run("run k.mlir --expect e.json").succeeds();
    workspace.edit("e.json", "arg0.npy", "arg9.npy").run("run k.mlir --expect e.json").exits(1);
}

#[test]
fn a_written_array_never_replaces_a_bound_one() {
    let bytes = npy("'|i1'", "False", "(1,)", &[7]);
    let workspace = case("largest.edge_4x4").with("arg9.npy", &bytes);
    workspace.write("bindings.yaml", workspace.read("bindings.yaml") + "arg9: {file: arg9.npy}\n");
    workspace.run("run k.mlir -o .").exits(2).says("would replace the input arg9.npy");
    assert_eq!(std::fs::read(workspace.path("arg9.npy")).unwrap(), bytes);
    assert!(!workspace.path("arg0.npy").exists());
}
