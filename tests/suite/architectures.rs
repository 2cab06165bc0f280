//! Where the architecture comes from, and how its file is read.

use crate::workspace::*;

fn with_architecture(yaml: &str) -> Workspace {
    Workspace::sketch(8, EVERY_MOVE).with("architecture.yaml", yaml)
}

#[test]
fn the_flag_wins_over_the_file_beside_the_input_and_that_over_a_plain_mesh() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("generate k.mlir").succeeds().says("4x4 mesh (no architecture file)");
    workspace.write("architecture.yaml", "per_cgra_defaults: {base_topology: ring}");
    workspace.run("generate k.mlir").succeeds().says("4x4 ring (architecture.yaml)");
    workspace.write("mine.yaml", "");
    workspace.run("generate k.mlir --architecture-spec mine.yaml").says("4x4 mesh (mine.yaml)");
    workspace.run("generate k.mlir --architecture-spec gone.yaml").exits(1).says("gone.yaml");
}

#[test]
fn the_file_gives_the_grid_only_where_the_kernel_does_not() {
    let workspace = with_architecture("per_cgra_defaults: {rows: 2, columns: 5}");
    workspace.run("generate k.mlir").succeeds().says("4x4 mesh");
    workspace.edit("k.mlir", ", x_tiles = 4 : i32, y_tiles = 4 : i32", "");
    workspace.run("generate k.mlir").succeeds().says("5x2 mesh");
}

#[test]
fn surprising_readings_are_followed_with_a_warning() {
    for (yaml, warning) in [
        ("per_cgra_defaults: {base_topology: torus}", "topology `torus` is a mesh"),
        ("cgra_defaults: {base_topology: king_mesh}", "`cgra_defaults` is ignored"),
        ("tile_overrides: [{tile_x: 3, tile_y: 3, existence: yes}]", "`existence: yes` removes"),
        ("tile_overrides: [{tile_x: 3}]", "lacks a coordinate"),
    ] {
        let run = with_architecture(yaml).run("generate k.mlir").succeeds();
        run.says("warning").says(warning).says("architecture.yaml:1:");
    }
}

#[test]
fn sections_may_be_empty() {
    let workspace = with_architecture("per_cgra_defaults:\ntile_overrides:\nlink_overrides: []\n");
    assert_eq!(workspace.run("generate k.mlir -q").succeeds().stderr, "");
}

#[test]
fn a_faulty_file_is_refused_at_its_line() {
    with_architecture("per_cgra_defaults:\n  rows: four\n")
        .refuses(&["`four` is not an integer", "architecture.yaml:2:"]);
    with_architecture("per_cgra_defaults:\n\trows: 4\n").refuses(&["use spaces"]);
    with_architecture("tile_overrides: [{tile_x: 2, tile_y: 0, existence: false}]")
        .refuses(&["tile (2,0) is not in the array"]);
}

#[test]
fn exceeding_a_size_is_a_warning() {
    with_architecture("per_cgra_defaults: {ctrl_mem_items: 7}")
        .run("generate k.mlir")
        .succeeds()
        .says("warning: II 8 is above `ctrl_mem_items`, 7");
    with_architecture("tile_overrides: [{tile_x: 2, tile_y: 0, num_registers: 2}]")
        .run("generate k.mlir")
        .succeeds()
        .says("uses register $2, beyond the tile's 2 registers");
}

#[test]
fn a_kernel_mapped_for_more_tiles_than_the_file_has_gets_a_warning() {
    let check = |yaml: &str| {
        Workspace::sketch(8, EVERY_MOVE)
            .with("architecture.yaml", yaml)
            .run("check k.mlir")
            .succeeds()
    };
    check("per_cgra_defaults: {rows: 4, columns: 3}").says("mapped for 4x4").says("only 3 columns");
    check("per_cgra_defaults: {rows: 1}").says("only 1 row");
    let several =
        "multi_cgra_defaults: {rows: 2, columns: 2}\nper_cgra_defaults: {rows: 2, columns: 2}";
    for enough in ["per_cgra_defaults: {rows: 4, columns: 8}", several] {
        assert_eq!(check(enough).stderr, "");
    }
}

#[test]
fn a_slow_link_in_use_gets_a_warning() {
    let generate = |yaml: &str| {
        let workspace = Workspace::sketch(8, EVERY_MOVE).with("architecture.yaml", yaml);
        workspace.run("generate k.mlir -q").succeeds()
    };
    let link = |y: u16, latency: &str| {
        format!(
            "link_overrides: [{{src_tile_x: 1, src_tile_y: {y}, dst_tile_x: 2, dst_tile_y: {y}, \
             latency: {latency}}}]"
        )
    };
    generate(&link(0, "'3'")).says("the link from (1,0) to (2,0) has latency 3");
    generate("link_defaults: {latency: 2}")
        .says("(0,0) to (1,0) has latency 2")
        .says("1 more link");
    generate("link_defaults: {latency: 5}\nlink_defaults: !slow {latency: 4, latency: 2}")
        .says("has latency 2");
    for unread in [link(0, "2.0"), link(0, "[slow]"), "link_defaults: 7".into()] {
        let run = generate(&unread).says("is ignored, as in Neura");
        assert!(!run.stderr.contains("has latency"), "{unread}");
    }
    for harmless in [link(1, "3"), link(0, "1")] {
        assert_eq!(generate(&harmless).stderr, "", "{harmless}");
    }
}

#[test]
fn the_file_is_blamed_for_a_missing_link_only_within_the_grid() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("generate k.mlir").succeeds();
    let sending = |port: &str| {
        workspace.write("p.yaml", workspace.read(YAML).replacen("EAST", port, 1));
        workspace.run("check k.mlir --program p.yaml").exits(1).says("has no link")
    };
    sending("NORTHEAST").says("--architecture-spec");
    let run = sending("SOUTH").says("sends words off its 4x4 grid");
    assert!(!run.stderr.contains("--architecture-spec"), "{}", run.stderr);
}
