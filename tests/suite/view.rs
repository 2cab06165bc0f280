//! `tilerules view`, as far as it can be tested without a browser. `tests/browser` does the rest.

use serde_json::{Value, json};

use crate::workspace::*;

fn data(page: &str) -> Value {
    let start = page.split_once("type=\"application/json\">").unwrap().1;
    serde_json::from_str(start.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn the_page_is_one_file_that_loads_nothing() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("view k.mlir").succeeds().says("wrote k.html, with 0 findings");
    let page = workspace.read("k.html");
    assert_contains(&page, "default-src 'none'");
    assert!(!page.contains(" src=") && !page.contains("https:"));
    assert_eq!(data(&page)["units"][0]["instructions"].as_array().unwrap().len(), 6);
}

#[test]
fn the_page_is_written_for_a_broken_kernel_or_a_faulty_program() {
    let first_finding = |workspace: &Workspace, flags: &str| {
        workspace.run(&format!("view k.mlir -o out/page.html {flags}")).succeeds().says("warning");
        data(&workspace.read("out/page.html"))["units"][0]["findings"][0]["message"].to_string()
    };
    assert_contains(&first_finding(&Workspace::case("refused/dot.merged"), ""), "has no route");
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.edit_program(|program| program[0].sources[0] = "#8".into());
    assert_contains(&first_finding(&workspace, "--program p.yaml"), "should get #7, but gets #8");
}

#[test]
fn text_from_the_input_cannot_end_the_data() {
    let markup = "</script><!--<script>/*script*/";
    let workspace =
        Workspace::sketch(1, &format!("%a = constant at 0,0 0 {{note = \"{markup}\"}}"));
    workspace.run("view k.mlir").succeeds();
    let data = data(&workspace.read("k.html"));
    assert_contains(data["units"][0]["operations"][0]["mlir"].as_str().unwrap(), markup);
}

#[test]
fn the_page_never_replaces_an_input() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("view k.mlir -o ./k.mlir").exits(2).says("would replace the input");
    assert_contains(&workspace.read("k.mlir"), "mapping_info");
}

#[test]
fn a_target_that_cannot_be_checked_is_not_passed_over_in_silence() {
    let broken = Workspace::case("refused/dot.merged");
    broken.run("view k.mlir --target zeonica").says("is not applied: the kernel has errors");
    let excerpt =
        Workspace::empty().with("k.mlir", include_str!("../../examples/dot/excerpt.mlir"));
    excerpt.run("view k.mlir --target zeonica").says("is not applied: the input is an excerpt");
    assert_contains(&excerpt.read("k.html"), "`--target` is not applied");
}

#[test]
fn findings_on_one_long_line_do_not_each_carry_the_line() {
    let page_size = |count: usize| {
        let unrouted = |n| format!("%m{n} = data_mov %a\n");
        let moves: String = (0..count).map(unrouted).collect();
        let workspace = Workspace::sketch(1, &format!("%a = constant at 0,0 0\n{moves}"));
        workspace.write("k.mlir", workspace.read("k.mlir").replace('\n', " "));
        workspace.run("view k.mlir").succeeds();
        let data = data(&workspace.read("k.html"));
        assert!(data["units"][0]["findings"].as_array().unwrap().len() >= count);
        assert_eq!(data["units"][0]["findings"][count - 1]["citation"], "k.mlir:1");
        data.to_string().len()
    };
    assert!(page_size(300) < 11 * page_size(30));
}

#[test]
fn a_word_names_the_tile_that_it_reaches() {
    let workspace = Workspace::sketch(8, EVERY_MOVE);
    workspace.run("view k.mlir").succeeds();
    let data = data(&workspace.read("k.html"));
    let writes = data["units"][0]["writes"].as_array().unwrap();
    let links: Vec<_> = writes.iter().filter_map(|write| write["link"].get("to")).collect();
    assert_eq!(json!(links), json!([[1, 0], [2, 0]]));
}

#[test]
fn each_move_of_a_repaired_program_writes_the_value_of_its_route() {
    for target in ["vectorcgra", "zeonica"] {
        let workspace = Workspace::case("ordering/clock_face");
        workspace.run(&format!("view k.mlir --target {target}")).succeeds();
        let unit = &data(&workspace.read("k.html"))["units"][0];
        let entry = |list: &str, index: &Value| &unit[list][index.as_u64().unwrap() as usize];
        let (mut values, mut tokens) = (0, 0);
        for write in unit["writes"].as_array().unwrap() {
            let writer = entry("instructions", &write["instruction"]);
            if writer["orders"].is_array() {
                assert_contains(&entry("values", &write["value"]).to_string(), "the token");
                tokens += 1;
            } else if writer["kind"] == "move" {
                let route = &entry("operations", &writer["operation"])["route"];
                assert_eq!(route["value"], write["value"], "{writer}");
                values += 1;
            }
        }
        assert!(values > 0 && tokens > 0, "{target}: {values} values and {tokens} tokens");
    }
}

#[test]
fn a_syntax_error_belongs_to_the_unit_that_holds_it() {
    let faulty_units = |old: &str, new: &str| {
        let workspace = Workspace::case("corrected/two_kernels.mesh_4x4");
        workspace.edit("k.mlir", old, new).run("view k.mlir").succeeds();
        let data = data(&workspace.read("k.html"));
        let is_faulty = |unit: &Value| unit["findings"].to_string().contains("syntax error");
        Vec::from_iter(data["units"].as_array().unwrap().iter().map(is_faulty))
    };
    assert_eq!(faulty_units("yield {dfg_id = 4", "yield {dfg_id = = 4"), [true, false]);
    assert_eq!(faulty_units("yield {dfg_id = 2", "yield {dfg_id = = 2"), [false, true]);
    assert_eq!(
        faulty_units("  func.func @kernel_double", "%stray =\n= \nfunc.func @b"),
        [true, true]
    );
}
