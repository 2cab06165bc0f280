//! Files that rules derive.

use pretty_assertions::assert_eq;

use super::with_examples;
use crate::corpus::project;
use crate::run::case_at;
use crate::workspace::*;

fn with_rules(rules: &str) -> Workspace {
    Workspace::sketch(8, EVERY_MOVE).with("r.dl", rules)
}

#[track_caller]
fn written(rules: &str) -> String {
    let workspace = with_rules(rules);
    workspace.run("generate k.mlir --rules r.dl -o out --deny-warnings").succeeds();
    workspace.read("out/f")
}

#[track_caller]
fn refused(rules: &str, cause: &str) {
    let workspace = with_rules(rules);
    for command in ["generate k.mlir -o out", "batch k.mlir -o out", "check k.mlir"] {
        workspace.run(&format!("{command} --rules r.dl")).exits(1).says(cause).says("r.dl:1");
    }
    assert_eq!(files(&workspace.path("out")).len(), 0);
}

#[test]
fn lines_are_sorted_by_their_keys_as_numbers() {
    let rules = r#"output_line("f", KEY(n % 2, n), format!("{n}")) <-- for n in 8..=11;
                   output_line("f", KEY(1), "odd"); output_line("f", KEY(-1), "all");"#;
    assert_eq!(written(rules), "all\n8\n10\nodd\n9\n11\n");
}

#[test]
fn a_hole_of_a_text_may_be_padded_or_in_another_radix() {
    let rules = r#"output_line("f", #0, format!("{n:04x} {n:X} {:b} {n:5}|{n:<5}|{:03}|{p:6}|{p:>6}", 1 | 6 ^ 2, -7)) <--
                       let n = 171, let p = EAST;"#;
    assert_eq!(written(rules), "00ab AB 101   171|171  |-07|EAST  |  EAST\n");
    refused(r#"output_line("f", #0, format!("{:q}", 1));"#, "not a known format");
    refused(r#"output_line("f", #0, format!("{:x}", EAST));"#, "expected an integer");
}

#[test]
fn a_join_may_keep_an_order_and_its_repeats() {
    let rules = r#"relation word(at: Int, text: Text); word(10, "b"); word(2, "z"); word(3, "b");
                   output_line("f", #0, all) <-- agg all = join(text, " ", at) in word(at, text);"#;
    assert_eq!(written(rules), "z b b\n");
}

#[test]
fn a_range_tests_a_value_that_is_known_and_ends_at_the_row_limit() {
    let rules = r#"output_line("f", #time, format!("{time}")) <-- instruction(_, _, _, time, _), for time in 2..6;"#;
    assert_eq!(written(rules), "2\n3\n5\n");
    let endless = with_rules(r#"output_line("f", #0, "") <-- for n in 0..1 << 60, if n < 0;"#);
    endless.run("check k.mlir --rules r.dl --max-rows 1000").exits(1).says("limit");
}

#[test]
fn words_may_be_wider_than_an_integer() {
    let rules = r#"output_words("f", 74); output_field("f", #1, 0, 70, -2);
                   output_field("f", #0, 62, 12, 0xABC); output_field("f", #0, 0, 4, -1);"#;
    assert_eq!(written(rules), "2af000000000000000f\n03ffffffffffffffffe\n");
}

#[test]
fn a_field_that_does_not_fit_cites_its_rule() {
    let word = |fields: &str| {
        format!("output_words(\"f\", 8); {}", fields.replace('(', "output_field(\"f\", #0, "))
    };
    refused(&word("(0, 4, 1); (3, 2, 0);"), "both fields have bit 3");
    refused(&word("(0, 4, 1); (0, 4, 2);"), "both fields have bit 0");
    refused(&word("(0, 4, 16);"), "16 does not fit");
    refused(&word("(0, 4, -9);"), "-9 does not fit");
    refused(&word("(6, 4, 0);"), "not within the word's 8 bits");
    refused(r#"output_field("f", #0, 0, 1, 1);"#, "no `output_words`");
    refused(r#"output_words("f", 1 << 40);"#, "a word has from 1");
    refused(r#"output_words("f", 8); output_line("F", #0, "");"#, "contradicts");
}

#[test]
fn a_name_stays_in_the_folder_and_spares_other_files() {
    for name in ["../f", "/f", "a/b", "..", "", ".hidden"] {
        refused(&format!("output_line({name:?}, #0, \"\");"), "a file's name is made of");
    }
    refused(r#"output_line("TMP-generated-instructions.yaml", #0, "");"#, "a standard file");
    let workspace = with_rules(r#"output_line("k.mlir", #0, "");"#);
    let kernel = workspace.read("k.mlir");
    workspace.run("generate k.mlir --rules r.dl").exits(2).says("would replace the input");
    assert_eq!(workspace.read("k.mlir"), kernel);
}

#[test]
fn only_a_checked_program_gets_them_and_an_earlier_one_keeps_none() {
    let workspace = with_rules(r#"output_line("f", #0, "a"); output_line("g", #0, "b");"#);
    workspace.write("bad.dl", r#"error(op, "no") <-- tile(op, _);"#);
    workspace.run("generate k.mlir --rules r.dl --rules bad.dl").exits(1);
    workspace.run("generate k.mlir --rules r.dl --no-check").succeeds();
    assert!(!workspace.path("f").exists());

    workspace.run("generate k.mlir --rules r.dl").succeeds();
    workspace.write("g", "edited");
    workspace.run("generate k.mlir").succeeds();
    assert_eq!((workspace.path("f").exists(), workspace.read("g")), (false, "edited".into()));
}

#[test]
fn the_assembly_example_has_each_instruction_with_its_operands_in_order() {
    let workspace = with_examples(case_at(&project().join("examples/dot")));
    workspace.run("generate k.mlir --rules assembly.dl --deny-warnings").succeeds();
    assert_contains(&workspace.read("program.s"), ".tile 2 2\n  0: GRANT_PREDICATE r0 <- r8, r0\n");
    let diagonal = with_examples(case_at(&project().join("examples/clamp")));
    diagonal.run("generate k.mlir --rules assembly.dl").succeeds();
    assert_contains(&diagonal.read("program.s"), "r0 <- NORTHEAST\n");
}

#[test]
fn the_bitstream_example_has_a_word_for_each_instruction() {
    let workspace = with_examples(case_at(&project().join("examples/dot")));
    let instructions = workspace.listing("--target tiny.dl --rules bitstream.dl --deny-warnings");
    let words = workspace.read("config.hex");
    assert_eq!(words.lines().count(), instructions.lines().count());
    // Tile (3,2) starts the index in slot 0: a `GRANT_ONCE` of the literal 0, to the west.
    assert_contains(&words, "2300001100004004000000000000\n");
}
