//! The instructions of a `mac`, and of loads and stores with `constants`.

use pretty_assertions::assert_eq;

use super::*;
use crate::corpus::{entries, roots};

#[test]
fn every_systolic_case_gives_its_wanted_files() {
    for case in roots().iter().flat_map(|root| entries(&root.join("systolic"))) {
        let workspace = Workspace::empty().with("k.mlir", read(case.join("mapped.mlir")));
        let run = workspace.run("generate k.mlir").succeeds();
        assert!(!run.stderr.contains("warning"), "{case:?}: {}", run.stderr);
        for file in [YAML, ASM] {
            assert_eq!(workspace.read(file), read(case.join("wanted").join(file)), "{case:?}");
        }
        workspace.run(&format!("check k.mlir --program {YAML}")).succeeds();
    }
}

#[test]
fn the_map_follows_mlirs_arithmetic() {
    // The `mac` is on tile (3,1).
    let alone = "
        %a = load %in0 at 2,1 0 {constants = array<i64: 0>}
        %m = data_mov %a via EAST
        %p:2 = mac %m at 3,1 1";
    for (shape, results, offset) in [
        ("99", "x - y - 1", 1),
        ("99", "x - (y - 1)", 3),
        ("99", "2 + x * 4", 14),
        ("99", "x * 5 floordiv 2 mod 4", 3),
        ("99", "-x floordiv 2 + 10", 8),
        ("99", "-(x floordiv 2) + 10", 9),
        ("99", "x ceildiv 2", 2),
        ("99", "-x ceildiv 2 + 10", 9),
        ("99", "x floordiv -2 + 10", 8),
        ("99", "x ceildiv -2 + 10", 9),
        ("99", "(y - x) mod 5", 3),
        ("99", "x*- -2-y", 5),
        ("99", "0x10 + // a comment\n y", 17),
        ("2x5x7", "y, x, 6", 62),
        ("", "", 0),
    ] {
        let map = format!("affine_map<(x, y) -> ({results})>");
        let listing = instructions(&kernel(["2", shape, "2"], &map, alone));
        assert_contains(&listing, &format!("MUL, [WEST], [value(arg1, {offset})] (t=1"));
    }
}

#[test]
fn every_spelling_of_a_kernel_gives_the_same_instructions() {
    let expected = instructions(&row());
    assert_lines(
        &expected,
        "STORE, [NORTH], [address(arg2, 1, 3)] (t=3, inv_iters=0)
         LOAD, [address(arg0, 0, 2)] -> [EAST] (t=0, inv_iters=0)
         MUL, [WEST], [value(arg1, 2)] (t=1, inv_iters=0)
         DATA_MOV, [WEST] -> [EAST] (t=1, inv_iters=0)
         MUL, [WEST], [value(arg1, 3)] -> [SOUTH] (t=2, inv_iters=0)",
    );
    let types = ": memref<2x2xi32>, memref<2x2xi32>,";
    let aliases =
        "!t = memref<2x2x!e, #same>\n!e = i32\n#same = affine_map<(i, j) -> (i, j)>\n#map =";
    for edits in [
        &[("map = #map", &*format!("map = {MAP}"))][..],
        &[("kernel_input = 1 : i32, map = #map", "map = #map, other, kernel_input = 1")],
        &[(types, ": !neura.data<memref<2x2xi32>, i1>, memref<2 x 2 x ui32, 3 : i32>,")],
        &[(types, ": memref<4xi32, #gpu.address_space<global>>, memref<2x2xi32>,")],
        &[(types, ": !t, !neura.data<!t, i1>,"), ("#map =", aliases)],
        &[("array<i64: 0, 2>", "#list"), ("#map =", "#list = array<i64:0x0,2>\n#map =")],
        &[("%p:2", "%sum, %next"), ("%p#1", "%next")],
        &[(") attributes", ") iter_args_init(%a0 : i32) attributes")],
    ] {
        let workspace = row();
        edits.iter().for_each(|(old, new)| _ = workspace.edit("k.mlir", old, new));
        assert_eq!(instructions(&workspace), expected, "{edits:?}");
    }

    let workspace = row();
    let text = workspace.read("k.mlir");
    let header = text.lines().nth(2).unwrap();
    let attributes = header.split_once("attributes ").unwrap().1.trim_end_matches(" {");
    let opening =
        "\"neura.kernel\"(%a0, %a1, %a2, %a0) <{operandSegmentSizes = array<i32: 3, 1>}> ({";
    let signature = ["memref<2x2xi32>"; 4].join(", ");
    workspace.edit("k.mlir", header, opening);
    workspace.edit("k.mlir", "}\n}\n", &format!("}}) {attributes} : ({signature}) -> ()\n}}\n"));
    assert_eq!(instructions(&workspace), expected);
    workspace.edit("k.mlir", "(%in0)", "(%carried)").refuses(&["not an input of the kernel"]);
}

#[test]
fn only_a_spatial_kernel_with_a_mac_and_an_ii_of_one_is_self_timed() {
    let store = |edits: &[(&str, &str)]| {
        let workspace = row();
        edits.iter().for_each(|(old, new)| _ = workspace.edit("k.mlir", old, new));
        instructions(&workspace).lines().next().unwrap().split_once(" (t=").unwrap().1.to_owned()
    };
    assert_eq!(store(&[]), "3, inv_iters=0)");
    assert_eq!(store(&[("spatial-only", "spatial-temporal")]), "3, inv_iters=3)");
    assert_eq!(store(&[("compiled_ii = 1", "compiled_ii = 2")]), "3, inv_iters=1)");
    assert_eq!(store(&[("neura.mac", "neura.not"); 2]), "3, inv_iters=3)");
}

#[test]
fn a_hand_on_comes_before_its_route_and_is_never_shared() {
    // The value is both handed on and routed past the `mac`, to the east; and to the north by
    // the routes on either side of the hand-on's.
    let workspace = kernel(
        SHAPES,
        MAP,
        "%a = load %in0 at 0,1 0 {constants = array<i64: 0>}
         %m = data_mov %a via EAST
         %early = data_mov %a via EAST NORTH
         %p:2 = mac %m at 1,1 1
         %n = data_mov %p#1 via $3 SOUTH
         %o = data_mov %p#1 via EAST
         %again = data_mov %p#1 via EAST
         %late = data_mov %a via EAST EAST
         %b = not %early at 1,2 2
         %c = not %n at 1,0 3
         %d = sel %o %again %late at 2,1 2",
    );
    let listing = instructions(&workspace);
    assert_contains(
        &listing,
        "MUL, [WEST], [value(arg1, 2)] (t=1, inv_iters=0)\n\
         DATA_MOV, [WEST] -> [NORTH] (t=1, inv_iters=0)\n\
         DATA_MOV, [WEST] -> [$3], [EAST] (t=1, inv_iters=0)\n\
         DATA_MOV, [WEST] -> [EAST] (t=1, inv_iters=0)\n\
         DATA_MOV, [$3] -> [SOUTH] (t=2, inv_iters=0)\n",
    );
    let graph = workspace.read("tmp-generated-dfg.yaml");
    for (from, to) in [(1, 80001), (80001, 50000), (80001, 11)] {
        assert_contains(&graph, &format!("  - from: {from}\n    to: {to}\n"));
    }
}

#[test]
fn a_back_edge_is_handed_on_by_a_data_mov_and_warned_of() {
    let workspace = kernel(
        SHAPES,
        MAP,
        "%r = reserve
         %a = phi_start %r at 0,1 0 {lhs_value = 1}
         %m = data_mov %a via EAST
         %p:2 = mac %m at 1,1 1
         ctrl_mov %p#1 %r via WEST",
    );
    workspace.run("check k.mlir").says("warning: a self-timed kernel has a back edge");
    workspace.edit("k.mlir", "compiled_ii = 1", "compiled_ii = 2");
    assert_contains(&instructions(&workspace), "DATA_MOV, [WEST] -> [WEST] (t=1");
    assert!(!workspace.run("check k.mlir").succeeds().stderr.contains("warning"));
}

#[test]
fn a_folded_value_is_stored_before_the_queue() {
    let sketch = "
        store %in2 at 0,0 0 {lhs_value = 7, constants = array<i64: 3, 3>}
        store at 1,0 0 {lhs_value = 8, constants = array<i64: 40, 30>}";
    assert_lines(
        &instructions(&kernel(SHAPES, MAP, sketch)),
        "STORE, [#7], [address(arg2, 3, 3)] (t=0, inv_iters=0)
         STORE, [#8], [absolute_address(#40, 40, 30)] (t=0, inv_iters=0)",
    );
}

#[test]
fn a_long_queue_is_written_whole() {
    let offsets = (0..100).map(|offset| offset.to_string()).collect::<Vec<_>>().join(", ");
    let sketch = format!("%a = load %in0 at 0,0 0 {{constants = array<i64: {offsets}>}}");
    let workspace = kernel(["100", "1", "1"], MAP, &sketch);
    assert_contains(&instructions(&workspace), &format!("[address(arg0, {offsets})]"));
    assert_contains(&workspace.read(YAML), &format!("offsets: [{offsets}]\n"));
}

#[test]
fn lists_of_different_lengths_get_a_warning() {
    let workspace = row();
    workspace
        .edit("k.mlir", "i64: 1, 3", "i64: 1")
        .run("generate k.mlir")
        .succeeds()
        .says("warning: STORE 7 has 1 offset, and LOAD 1 (%a) has 2");
}

#[test]
fn other_operations_ignore_constants() {
    let workspace = Workspace::sketch(1, "%a = constant at 0,0 0 {value = 7, constants = [1]}");
    assert_lines(&instructions(&workspace), "CONSTANT, [#7] (t=0, inv_iters=0)");
    workspace.run("check k.mlir").says("`constants` may be an operand, but is ignored");
}
