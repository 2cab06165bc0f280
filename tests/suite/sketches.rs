//! The short notation as an input.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::workspace::*;

fn with(sketch: &str) -> Workspace {
    Workspace::empty().with("k.sketch", sketch)
}

#[track_caller]
fn rows(workspace: &Workspace, query: &str) -> String {
    let run = workspace.run(&format!("query k.sketch '{query}' --format tsv")).succeeds();
    assert_eq!(run.stderr, "");
    run.stdout.split_once('\n').unwrap().1.replace('\t', " ")
}

#[test]
fn a_sketch_gives_the_files_that_its_mlir_gives() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.write(
        "k.sketch",
        "\u{feff}ii 8\r\n%a = CONSTANT #7 at (0,0) // a: b\r\n\r\n\t%a $0 EAST EAST $1*2 $2",
    );
    for flags in ["", "--target zeonica"] {
        let run = workspace.run(&format!("generate k.mlir -o mlir {flags} --no-check")).succeeds();
        workspace.run(&format!("generate k.sketch -o sketch {flags} --no-check")).succeeds();
        assert_eq!(files(&workspace.path("sketch")), files(&workspace.path("mlir")), "{run:?}");
    }
}

#[test]
fn every_command_takes_a_sketch() {
    let workspace = with("%m = (0,0) EAST $1 NORTH");
    workspace.run("check k.sketch").succeeds().prints("II 4");
    workspace
        .run("why k.sketch %m")
        .succeeds()
        .prints("deposits it from WEST in $1")
        .prints("k.sketch:1");
    workspace.run("view k.sketch").succeeds().says("k.html, with 0 findings");
    workspace.run("facts k.sketch -o facts").succeeds();
    workspace.write("faulty.test", "test t\n(0,0) WEST");
    workspace.run("batch . -o out").succeeds().prints("1 ok, 0 failed");
    workspace.run("query . ii").succeeds().prints("./k.sketch  sketch  4");
    workspace.write("k.txt", workspace.read("k.sketch"));
    workspace.run("check k.txt").exits(1).says("no mapped unit");
}

#[test]
fn a_sketch_runs_on_data_at_its_types() {
    let workspace = with(
        "%x = LOAD arg0 at (0,0) : f32
         %y = FMUL %x EAST, #1.5
         RETURN_VALUE %y $0",
    );
    workspace.write("bindings.yaml", "arg0: [3]");
    assert_eq!(
        workspace.run("run k.sketch --format json").succeeds().json()["returned"],
        json!(4.5)
    );
}

#[test]
fn link_ids_follow_the_grid_and_the_architecture() {
    assert_eq!(rows(&with("(0,1) EAST"), "hop(_, _, link)"), "10\n");
    assert_eq!(rows(&with("grid 2x2\n(0,1) EAST"), "hop(_, _, link)"), "4\n");
    let king = with("(0,0) NORTHEAST");
    king.run("check k.sketch").exits(1).says("add the line `link (0,0) (1,1)`");
    king.write("architecture.yaml", "per_cgra_defaults: {base_topology: king_mesh}");
    assert_eq!(rows(&king, "hop(_, _, link), link(link, _, to, _, _)"), "2 (1,1)\n");
}

#[test]
fn a_named_route_may_be_an_operand_or_a_back_edge() {
    let workspace = with(
        "%first = (0,0)@2 $0
         %p = PHI %first, %again
         %s = ADD %p EAST, #1
         %again = %s WEST $5",
    );
    assert_eq!(
        rows(&workspace, "delivers(%again, %p, operand), starts(%p, time), ii(ii)"),
        "1 3 3\n"
    );
    assert_eq!(rows(&workspace, "opcode(op, \"NOT\")"), "");
}

#[test]
fn a_fault_is_named_at_its_place() {
    for (sketch, place, words) in [
        ("(0,0) EATS", "1:7", "did you mean `EAST`?"),
        ("(0,0) east", "1:7", "did you mean `EAST`?"),
        ("(0,0) EAST SOUTH", "1:12", "no link leaves tile (1,0) by SOUTH"),
        ("\n(4,0) WEST", "2:1", "tile (4,0) is not in the array"),
        ("link (0,0) (9,0)\n(0,0) $0", "1:12", "tile (9,0) is not in the array"),
        ("(0,0)", "1:1", "this route has no step"),
        ("%a EAST", "1:1", "`%a` is not defined"),
        ("NOT %a EAST at (0,0)", "1:5", "`%a` is not defined"),
        ("%a = (0,0) $0\n%a = (0,0) $1", "2:1", "`%a` is defined twice"),
        ("%m = (0,0) $0\nNOT %m EAST", "2:8", "follows the name of a route"),
        ("CONSTANT #1", "1:1", "add its tile"),
        ("CONSTANT #x at (0,0)", "1:10", "`#x` is no literal"),
        ("CONSTANT #1 at (0,0) : int", "1:24", "there is no type `int`"),
        ("NOT (0,0) $0 at @3..1", "1:17", "from 1 to 100 cycles"),
        ("DATA_MOV (0,0) $0", "1:1", "write only the route"),
        ("(0,0) $0*99999999999999999999", "1:10", "give a number from 1 to 100"),
        ("ii 0\n(0,0) $0", "1:4", "0 is out of range"),
        ("ii 3", "1:1", "there is no route and no operation"),
        ("(0,0) EAST, $1", "1:11", "syntax error: expected a step, or the end of the line"),
        ("expcet ii(1)", "1:1", "expected a route, an operation, `test`"),
        ("(0,0) $0\ntest a", "1:1", "belongs to no test"),
        ("test a\ntest a", "2:1", "an earlier test has this name"),
        ("NOT (0,0) EAST at @2", "1:", "cycle 2"),
    ] {
        with(sketch).run("check k.sketch").exits(1).says(&format!("k.sketch:{place}")).says(words);
    }
    with(&"(0,0) $0\n".repeat(120_000)).run("check k.sketch").exits(1).says("limit of 1 MiB");
}
