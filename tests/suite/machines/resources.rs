//! Places that several tiles share, queues, and links that wrap round.

use super::with_examples;
use crate::corpus::{fixtures, project, read};
use crate::run::case_at;
use crate::workspace::*;

/// The dot product, with other routes for the moves that have these ids. A step is `resource id cycle`.
fn dot_with(routes: &[(u32, &str)]) -> Workspace {
    let workspace = with_examples(case_at(&project().join("examples/dot")));
    let step = |step: &str| {
        let [resource, id, time] = *Vec::from_iter(step.split_whitespace()) else {
            panic!("{step}")
        };
        format!(
            "{{id = {id}, per_tile_register_id = {id}, resource = \"{resource}\", time_step = {time}}}"
        )
    };
    for (mov, route) in routes {
        let mut kernel = workspace.read("k.mlir");
        let head = format!("dfg_id = {mov} : i32, mapping_locs = [");
        let start = kernel.find(&head).unwrap() + head.len();
        let end = start + kernel[start..].find(']').unwrap();
        kernel.replace_range(start..end, &Vec::from_iter(route.split(',').map(step)).join(", "));
        workspace.write("k.mlir", kernel);
    }
    workspace
}

/// The program passes as it is made and as a file, and gives the kernel's result.
#[track_caller]
fn is_right(workspace: &Workspace, flags: &str) {
    workspace.run(&format!("generate k.mlir {flags} --deny-warnings")).succeeds();
    workspace.run(&format!("check k.mlir {flags} --program {YAML} --deny-warnings")).succeeds();
    workspace.run(&format!("run k.mlir {flags} --expect result.json --deny-warnings")).succeeds();
}

const ON_THE_BUS: [(u32, &str); 4] = [
    (10, "bus 2 1"),
    (31, "link 21 4, bus 1 5"),
    (12, "bus 2 4, link 29 5"),
    (23, "bus 2 3, register 0 4, register 0 5, register 0 6"),
];

#[test]
fn a_bus_serves_several_readers_of_its_row() {
    let workspace = with_examples(Workspace::empty());
    workspace.write("k.mlir", workspace.read("row_bus.mlir"));
    assert_lines(
        &workspace.listing("--rules bus.dl --deny-warnings"),
        "1 (0,0)@0 CONSTANT #7 -> BUS
         3 (1,0)@1 ADD BUS, #1
         5 (3,0)@1 ADD BUS, #2",
    );
    workspace.run("query k.mlir 'other_step_id(4, step, id)'").succeeds().prints("0");
    workspace.run("why k.mlir %n --rules bus.dl").prints("(3,0)  ADD 5 (%c) reads it from BUS");
    workspace.run("run k.mlir --rules bus.dl --trace --max-cycles 3").prints("BUS = 7, #2");
}

#[test]
fn a_real_kernel_runs_over_the_buses() {
    let workspace = dot_with(&ON_THE_BUS);
    is_right(&workspace, "--rules bus.dl");
    workspace.run("view k.mlir --rules bus.dl -o page.html").succeeds();
    assert_contains(&workspace.read("page.html"), "\"place\":\"BUS\"");

    // A repair keeps the routes that it need not touch.
    workspace.write("lacks.dl", r#"lacks("NOT");"#);
    is_right(&workspace, "--rules bus.dl --rules lacks.dl");
    assert_contains(&workspace.read(YAML), "BUS");
}

#[test]
fn two_values_on_a_bus_in_one_cycle_are_refused() {
    let workspace = dot_with(&[ON_THE_BUS[2], (29, "bus 2 4, register 1 5, link 29 6")]);
    workspace.run("check k.mlir --rules bus.dl").exits(1).says("two values share the place BUS");
}

#[test]
fn a_bus_does_not_reach_another_row() {
    dot_with(&[(11, "bus 2 1")])
        .run("check k.mlir --rules bus.dl")
        .exits(1)
        .says("none of the tiles that share BUS with (2,1) writes it");
    dot_with(&[(10, "bus 1 1")])
        .run("check k.mlir --rules bus.dl")
        .exits(1)
        .says("bus of row 1 from row 2");
}

#[test]
fn sharing_needs_lock_step_and_a_known_group() {
    let workspace = dot_with(&[]);
    workspace.run("check k.mlir --rules bus.dl --target zeonica").exits(1).says("no common time");
    for (fact, cause) in [
        (r#"place P; shared_place(P, "rows");"#, "a block such as"),
        (r#"place P; shared_place(P, "0x2");"#, "a block such as"),
        (r#"place P; shared_place(P, "row"); shared_place(P, "2x2");"#, "contradicts"),
        (r#"shared_place($0, "array");"#, "not a name that `place` has declared"),
        ("place P; queue_depth(P, 0);", "must be from 1"),
        ("wraps_around($0);", "no port"),
    ] {
        workspace.write("r.dl", fact);
        workspace.run("check k.mlir --rules r.dl").exits(1).says(cause);
    }
}

#[test]
fn a_queue_holds_as_many_values_as_its_depth() {
    let workspace = with_examples(Workspace::empty());
    workspace.run("check deep_fifo.mlir --rules fifo.dl --deny-warnings").succeeds();
    let run = workspace.run("run deep_fifo.mlir --rules fifo.dl --trace --max-cycles 4");
    run.prints("FIFO = 7, #1").prints("FIFO = 9, #2");
    workspace.edit("fifo.dl", "(FIFO, 2)", "(FIFO, 1)");
    workspace.run("check deep_fifo.mlir --rules fifo.dl").exits(1).says("the queue overflows");
}

#[test]
fn a_value_leaves_a_queue_once() {
    let kernel = read(fixtures().join("machines/fifo_read_twice.mlir"));
    let workspace = with_examples(Workspace::empty().with("k.mlir", kernel));
    workspace
        .run("check k.mlir --rules fifo.dl")
        .exits(1)
        .says("gets 1 value an iteration and is read in 2 slots");
}

#[test]
fn a_real_kernel_runs_through_a_queue_if_its_values_keep_their_order() {
    let workspace = dot_with(&[
        (16, "fifo 0 2, fifo 0 3, fifo 0 4"),
        (23, "fifo 0 3, fifo 0 4, fifo 0 5, link 31 6"),
    ]);
    is_right(&workspace, "--rules fifo.dl");
    workspace.write("elastic.dl", "elastic();");
    is_right(&workspace, "--rules fifo.dl --rules elastic.dl");

    let overtaking = dot_with(&[(16, "fifo 0 2, fifo 0 3, fifo 0 4"), (24, "fifo 0 3")]);
    overtaking.run("check k.mlir --rules fifo.dl").exits(1).says("FIFO");
    overtaking.run("run k.mlir --rules fifo.dl --expect result.json --max-cycles 1000").exits(1);
}

#[test]
fn the_links_of_a_torus_have_the_usual_ports() {
    let workspace = with_examples(case_at(&project().join("examples/rules/torus")));
    workspace.run("check k.mlir").exits(1).says("wraps_around");
    is_right(&workspace, "--rules torus.dl");
    workspace.run(&format!("check k.mlir --program {YAML}")).exits(1);
    is_right(&workspace, "--rules torus.dl --target tiny.dl");
    workspace.run("query k.mlir --rules torus.dl 'neighbour((3,1), EAST, other)'").prints("(0,1)");
}

#[test]
fn a_missing_return_and_a_missing_taker_are_named() {
    let sketch = "%a = CONSTANT #1 at (0,0)@0\n%b = NOT %a bus at (2,0)@1";
    let workspace = with_examples(Workspace::empty().with("k.sketch", sketch));
    workspace.run("run k.sketch --rules bus.dl --max-cycles 9").exits(1).says("it has no return");
    let untaken =
        r#"place BUS; shared_place(BUS, "row"); reg(m, s, BUS) <-- other_step(m, s, "bus");"#;
    workspace.write("r.dl", untaken);
    workspace.run("check k.sketch --rules r.dl").exits(1).says("derive `taken_by`");
}
