//! A file as people save or type it gives the output of the clean one.

use crate::corpus::fixtures;
use crate::workspace::*;

const CASE: &str = "same/dot.rewired_3x3";

#[track_caller]
fn check<B: AsRef<[u8]>>(file: &str, respell: impl Fn(&str) -> B) {
    let workspace = Workspace::case(CASE);
    let respelt = respell(&workspace.read(file));
    assert_ne!(respelt.as_ref(), workspace.read(file).as_bytes());
    workspace.write(file, respelt);
    workspace.run("generate k.mlir -o out").succeeds();
    assert_expected(&workspace.path("out"), &fixtures().join(CASE));
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

#[test]
fn line_ends_and_encodings() {
    for file in ["k.mlir", "architecture.yaml"] {
        check(file, |text| text.replace('\n', "\r\n"));
        check(file, |text| text.replace('\n', "\r"));
        check(file, |text| text.replace('\n', " \n\n"));
        check(file, |text| text.trim_end().to_owned());
        check(file, |text| format!("\u{feff}{text}"));
        check(file, |text| utf16(text, u16::to_le_bytes));
        check(file, |text| utf16(text, u16::to_be_bytes));
    }
}

#[test]
fn tabs_and_comments() {
    check("k.mlir", |text| text.replace("  ", "\t").replace(" = ", "\t=\t"));
    check("k.mlir", |text| text.replace('\n', " // it's {not} \"code\n// %0 = neura.add (\n"));
    check("k.mlir", |text| [b"// caf\xe9\n", text.as_bytes()].concat());
}

#[test]
fn wrapped_operations() {
    check("k.mlir", |text| text.replace(", ", ",\n      "));
    check("k.mlir", |text| {
        text.replace(" {dfg_id", "\n      {dfg_id").replace("} : ", "}\n      : ")
    });
    check("k.mlir", |text| text.replace(" = ", " =\n      ").replace(" -> ", "\n      -> "));
}

#[test]
fn attributes_without_types_or_spaces() {
    check("k.mlir", |text| text.replace(" : i32", ""));
    check("k.mlir", |text| text.replace(" = ", "=").replace(", ", ",").replace(" : ", ":"));
    check("k.mlir", |text| text.replace("\"register\"", "\"reg\""));
}

#[test]
fn reordered_attributes_and_steps() {
    let reverse_lists = |line: &str| {
        let Some((before, rest)) = line.split_once("mapping_locs = [{") else { return line.into() };
        let (steps, after) = rest.split_once("}]").unwrap();
        let steps =
            steps.rsplit("}, {").map(|step| step.rsplit(", ").collect::<Vec<_>>().join(", "));
        let (head, earlier) = before.split_once("{dfg_id").unwrap();
        let (steps, earlier) =
            (steps.collect::<Vec<_>>().join("}, {"), earlier.trim_end_matches(", "));
        format!("{head}{{mapping_locs = [{{{steps}}}], dfg_id{earlier}{after}")
    };
    check("k.mlir", |text| text.lines().map(reverse_lists).collect::<Vec<String>>().join("\n"));
}

#[test]
fn the_mappers_log_before_the_module() {
    check("k.mlir", |text| {
        format!("[MapToAcceleratorPass] Trying II {{4\n%0 = \"neura.add\"(\n{text}")
    });
}

#[test]
fn architectures_with_comments_quotes_or_flow_style() {
    check("architecture.yaml", |text| format!("# mine\n---\n{}", text.replace('\n', "  # note\n")));
    check("architecture.yaml", |text| {
        ["0", "1", "2", "3", "true", "false"].iter().fold(text.to_owned(), |text, scalar| {
            text.replace(&format!(": {scalar}\n"), &format!(": \"{scalar}\"\n"))
        })
    });
    check("architecture.yaml", |text| {
        serde_yaml::from_str::<serde_json::Value>(text).unwrap().to_string()
    });
}

/// The text is read a window at a time, and here windows end in the middle of operations.
#[test]
fn a_large_kernel_wrapped_over_many_lines() {
    let mapping = crate::mapping::generate(&crate::mapping::Shape::mesh(12, 700), 1);
    assert!(mapping.mlir.len() > 800_000);
    let workspace = Workspace::empty().with("k.mlir", &mapping.mlir);
    workspace.write("wrapped.mlir", mapping.mlir.replace("}, {", "},\n{"));
    workspace.run("generate k.mlir -o clean").succeeds();
    workspace.run("generate wrapped.mlir -o wrapped").succeeds();
    assert!(files(&workspace.path("clean")) == files(&workspace.path("wrapped")));
}

#[test]
fn a_character_that_only_looks_right_is_named() {
    let workspace = || Workspace::sketch(8, EVERY_MOVE);
    workspace().edit("k.mlir", "%b", "\x1b[1m%b").refuses(&["U+001B, a terminal's colour code"]);
    workspace().edit("k.mlir", "\"link\"", "“link”").refuses(&["U+201C, a curly quote"]);
    let yaml = "per_cgra_defaults:\n  rows: 4\n  columns:\u{a0}4\n  base_topology: mesh\n";
    workspace().with("architecture.yaml", yaml).refuses(&["U+00A0, a non-breaking space"]);
    let run = workspace().run("query k.mlir 'opcode(op, “NOT”)'");
    run.exits(1).says("U+201C, a curly quote");
}

#[test]
fn other_dialects_around_a_unit_are_skipped() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    let alone = workspace.listing("");
    let others = crate::corpus::read(fixtures().join("other_dialects.mlir"));
    workspace.write("k.mlir", others.replace("// UNIT", &workspace.read("k.mlir")));
    assert_eq!(workspace.listing(""), alone);
}
