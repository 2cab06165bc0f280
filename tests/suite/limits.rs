//! Past a limit comes a refusal that names it. Below, a large number costs nothing.

use crate::workspace::*;

#[test]
fn input_size() {
    let workspace = Workspace::empty();
    // Sparse, so it takes no room.
    std::fs::File::create(workspace.path("k.mlir")).unwrap().set_len((512 << 20) + 1).unwrap();
    workspace.refuses(&["larger than the limit of 512 MiB"]);
}

#[test]
fn nesting() {
    let words = ["deeper than the limit of 100 levels"];
    for opening in ["[", "(", "{a = ", "t<"] {
        let deep = format!("deep = {}, value = 7", opening.repeat(100_000));
        Workspace::sketch(8, EVERY_MOVE).edit("k.mlir", "value = 7", &deep).refuses(&words);
    }
    let regions = "module {\n".repeat(100_000) + "func.func";
    Workspace::sketch(8, EVERY_MOVE).edit("k.mlir", "func.func", &regions).refuses(&words);
    Workspace::sketch(8, EVERY_MOVE).with("architecture.yaml", "[".repeat(100_000)).refuses(&words);

    let within = format!("deep = {}{}, value = 7", "[".repeat(90), "]".repeat(90));
    Workspace::sketch(8, EVERY_MOVE)
        .edit("k.mlir", "value = 7", &within)
        .run("check k.mlir")
        .succeeds();
}

#[test]
fn grid_and_ii() {
    let workspace = || Workspace::sketch(8, EVERY_MOVE);
    workspace().edit("k.mlir", "x_tiles = 4", "x_tiles = 257").refuses(&["from 1 to 256"]);
    workspace().edit("k.mlir", "y_tiles = 4", "y_tiles = 0").refuses(&["from 1 to 256"]);
    workspace().with("architecture.yaml", "per_cgra_defaults: {rows: 257}").refuses(&["1 to 256"]);
    for ii in [0, -1, 1_000_001] {
        Workspace::sketch(ii, EVERY_MOVE).refuses(&["`compiled_ii`", "from 1 to 1000000"]);
    }
    workspace()
        .edit("k.mlir", "= 6}", "= 99999999999999999999}")
        .refuses(&["`time_step`", "limit"]);
}

/// Anything sized by one of these numbers would run out of memory or time.
#[test]
fn large_numbers_within_the_limits_cost_nothing() {
    let workspace = Workspace::sketch(
        1_000_000,
        "%a = constant at 0,0 2000000000 {value = 7}
         %m = data_mov %a via $4000000000 EAST
         %b = not %m at 1,0 2000000002",
    );
    workspace.edit(
        "k.mlir",
        "x_tiles = 4 : i32, y_tiles = 4",
        "x_tiles = 256 : i32, y_tiles = 256",
    );
    workspace.edit("k.mlir", "dfg_id = 2", "dfg_id = 2000000000");
    assert_contains(&workspace.listing(""), "20000000000000 (0,0)@2000000001 DATA_MOV $4000000000");
    workspace.run(&format!("check k.mlir --program {YAML}")).succeeds();
    workspace.run("why k.mlir %m").succeeds().prints("cycle 2000000002");
    workspace.run("view k.mlir").succeeds();
    assert!(workspace.read("k.html").len() < 100_000);
}

#[test]
fn brackets_in_yaml_comments_and_strings_are_not_nesting() {
    let (opening, closing) = ("[{".repeat(200), "]".repeat(200));
    let harmless = format!("# {opening}\na: '{opening}'\nb: |\n  {opening}\nc: x{opening}");
    let workspace = Workspace::sketch(8, EVERY_MOVE).with("architecture.yaml", harmless);
    workspace.run("check k.mlir").succeeds();
    for deep in [format!("['{closing}', ").repeat(1000), "- ".repeat(100_000)] {
        workspace.write("architecture.yaml", deep);
        workspace.refuses(&["deeper than the limit of 100 levels"]);
    }
}

#[test]
fn yaml_aliases_cannot_expand_past_the_limit() {
    let level = |n: u32| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
    let growing = format!("a0: &a0 word\n{}", (1..40).map(level).collect::<String>());
    for yaml in [growing.as_str(), "a: &a [*a]"] {
        for file in ["architecture.yaml", "bindings.yaml"] {
            Workspace::sketch(8, EVERY_MOVE).with(file, yaml).refuses(&["aliases", "16 MiB"]);
        }
        let workspace = Workspace::sketch(8, EVERY_MOVE).with("p.yaml", yaml);
        workspace.run("check k.mlir --program p.yaml").exits(1).says("the aliases in p.yaml");
    }
    let modest = "a: &ring {base_topology: ring}\nper_cgra_defaults: *ring";
    let workspace = Workspace::sketch(8, EVERY_MOVE).with("architecture.yaml", modest);
    workspace.run("check k.mlir").succeeds().prints("4x4 mesh").says("an alias");
}
