//! One architecture file, as Neura reads it and as the consumers do.

use pretty_assertions::assert_eq;

use crate::workspace::*;

fn with_architecture(yaml: &str) -> Workspace {
    Workspace::sketch(8, EVERY_MOVE).with("architecture.yaml", yaml)
}

/// The one column of `query` has these values. `warning` is `""` where there is none.
#[track_caller]
fn check(yaml: &str, query: &str, values: &str, warning: &str) {
    let run = with_architecture(yaml).run(&format!("query k.mlir '{query}' --format tsv"));
    let run = run.succeeds().says(warning);
    assert_eq!(Vec::from_iter(run.stdout.lines().skip(1)).join(" "), values, "{yaml}");
    assert_eq!(run.stderr.is_empty(), warning.is_empty(), "{yaml}\n{}", run.stderr);
}

#[test]
fn neura_reads_only_decimal_integers() {
    for (spelling, slots, warning) in [
        ("16", "16", ""),
        ("'16'", "16", ""),
        ("016", "16", ""),
        ("!!int 16", "16", ""),
        ("", "20", ""),
        ("0x10", "20", "`ctrl_mem_items: 0x10` is ignored"),
        ("+16", "20", "`ctrl_mem_items: +16` is ignored"),
        ("16.0", "20", "`ctrl_mem_items: 16.0` is ignored"),
        ("1_6", "20", "`ctrl_mem_items: 1_6` is ignored"),
        ("' 16'", "20", "is ignored"),
        ("*sixteen", "20", "an alias in `ctrl_mem_items` is ignored"),
        ("|\n    16", "20", "a block scalar in `ctrl_mem_items` is ignored"),
        ("4294967312", "16", "is 16, as in Neura"),
    ] {
        let yaml = format!("a: &sixteen 16\nper_cgra_defaults:\n  ctrl_mem_items: {spelling}\n");
        check(&yaml, "control_memory(n)", slots, warning);
    }
}

#[test]
fn an_override_that_neura_cannot_read_removes_no_tile() {
    let anchors = "a: &gone {tile_x: 3, tile_y: 3, existence: false}\nb: &no false\n";
    for (entry, columns, warning) in [
        ("{tile_x: 3, tile_y: 3, existence: false}", "0 1 2", ""),
        ("{tile_x: 0x3, tile_y: 3, existence: false}", "0 1 2 3", "`tile_x: 0x3` is ignored"),
        ("{tile_x: 3, tile_y: 3, existence: *no}", "0 1 2 3", "an alias in `existence`"),
        ("{tile_x: 3, tile_y: 3, existence: ~}", "0 1 2", "`existence: ~` removes"),
        ("*gone", "0 1 2 3", "an alias in `tile_overrides`"),
        ("{<<: *gone}", "0 1 2 3", "the keys that an alias brings"),
    ] {
        check(
            &format!("{anchors}tile_overrides: [{entry}]"),
            "position(_, x, 3)",
            columns,
            warning,
        );
    }
}

#[test]
fn a_repeated_key_is_read_each_time_and_a_second_document_never() {
    for (yaml, slots, warning) in [
        ("per_cgra_defaults: {ctrl_mem_items: 9, ctrl_mem_items: 10}", "10", "is repeated"),
        ("per_cgra_defaults: {ctrl_mem_items: 9, ctrl_mem_items: 0xA}", "9", "is repeated"),
        ("per_cgra_defaults: {ctrl_mem_items: 9}\nper_cgra_defaults: {rows: 4}", "9", "repeated"),
        ("a: 1\n---\nper_cgra_defaults: {ctrl_mem_items: 9}", "20", "the document after"),
        ("---\nper_cgra_defaults: {ctrl_mem_items: 9}\n...\n", "9", ""),
    ] {
        check(yaml, "control_memory(n)", slots, warning);
    }
    let remove = |x| format!("tile_overrides: [{{tile_x: {x}, tile_y: 3, existence: false}}]\n");
    check(&(remove(1) + &remove(2)), "position(_, x, 3)", "0 3", "is repeated");
}

#[test]
fn a_warning_points_at_its_own_key() {
    let yaml = "# rows: 0x4\nname: \"a \\\" rows: 0x4\"\nabout: >\n  rows: 0x4\n  more\n\
                other: &a !tag [rows, 'it''s', -1]\nper_cgra_defaults:\n  rows: 0x4\n";
    with_architecture(yaml).run("check k.mlir").succeeds().says("architecture.yaml:8:3");
}

#[test]
fn an_override_without_registers_leaves_the_mapper_none() {
    for (more, count, warning) in [
        ("", "32", "without `num_registers`"),
        (", num_registers: 16", "16", ""),
        (", num_registers: 0", "32", ""),
    ] {
        let yaml = format!(
            "tile_defaults: {{num_registers: 32}}\ntile_overrides: [{{tile_x: 3, tile_y: 3{more}}}]"
        );
        check(&yaml, "register_file((3,3), n)", count, warning);
    }
}

#[test]
fn local_memory_is_read_as_zeonica_reads_it() {
    for (entry, words, warning) in [
        ("num_registers: 64", "", ""),
        ("local_memory_words: 2048", "2048", ""),
        ("local_memory_words: 0x800", "2048", ""),
        ("local_memory_words: 04000", "2048", ""),
        ("local_memory_words: 2_048", "2048", ""),
        ("local_memory_words: *words", "2048", ""),
        ("local_memory_words: 0", "", ""),
        ("local_memory_words: -1", "", "is no size"),
        ("local_memory_words: '2048'", "", "is no size"),
    ] {
        let yaml = format!("a: &words 2048\ntile_defaults: {{{entry}}}");
        check(&yaml, "tile_memory((1,2), n)", words, warning);
    }
    let own = "tile_overrides: [{tile_x: 1, tile_y: 2, num_registers: 8, local_memory_words: 9}]";
    check(own, "tile_memory((1,2), n)", "", "ignored in an override");
}

#[test]
fn zeonica_has_the_registers_that_neura_could_not_read() {
    let workspace = with_architecture("tile_defaults: {num_registers: 0x2}");
    workspace.run("check k.mlir").succeeds();
    let run = workspace.run("check k.mlir --target zeonica --no-repair").exits(1);
    run.says("error[Z5]").says("gives the simulator 2 registers");
}

#[test]
fn a_program_must_fit_the_hardware_of_cgra_defaults() {
    let sketch = "%a = constant at 1,1 0 {value = 7}
                  %m = data_mov %a via NORTH
                  %b = not %m at 1,2 1";
    let check = |yaml: &str, flags: &str| {
        let workspace = Workspace::sketch(4, sketch).with("architecture.yaml", yaml);
        workspace.run(&format!("check k.mlir --target vectorcgra --no-repair {flags}"))
    };
    let fitting = "cgra_defaults: {rows: 4, columns: 4, configMemSize: 4}";
    assert_eq!(check(fitting, "").succeeds().stderr, "");
    let narrowed = format!("{fitting}\ncgra_overrides: [{{cgra_x: 0, cgra_y: 0, columns: 3}}]");
    for (yaml, fault) in [
        ("cgra_defaults: {configMemSize: 3}", "II 4 is beyond the 3 slots"),
        ("a: &n 0x3\ncgra_defaults: {configMemSize: *n}", "II 4 is beyond the 3 slots"),
        ("cgra_defaults: {rows: 2}", "uses row 2"),
        ("cgra_defaults: {columns: 8}", "is for 4 columns"),
        (&narrowed, "is for 4 columns"),
    ] {
        check(yaml, "").exits(1).says("error[V24]").says(fault);
        check(yaml, "--allow V24").succeeds();
    }
}
