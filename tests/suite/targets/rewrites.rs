//! Each scalar operation, at each width and with a literal on either side, reaches each target.
//!
//! The check tests whatever is rewritten on edge values, so it need only hold without a warning.

use pretty_assertions::assert_eq;
use rayon::prelude::*;

use crate::run::straight;

const COMPARISONS: [&str; 10] =
    ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

/// `operation` reads `%1` and `%2`, of type `ty`, which have these values.
fn assert_runs(target: &str, ty: &str, values: [&str; 2], operation: &str) {
    let source = |name| format!("constant() {{value = \"%{name}\"}} : {ty}");
    let workspace = straight(
        &format!("%arg0: {ty}, %arg1: {ty}"),
        &[&source("arg0"), &source("arg1"), operation],
    );
    workspace.write("bindings.yaml", format!("arg0: {}\narg1: {}", values[0], values[1]));
    workspace.write("architecture.yaml", "per_cgra_defaults: {ctrl_mem_items: 64}");
    let run = workspace.run(&format!("run k.mlir --target {target} --format json"));
    // There is no source to tell a division's sign.
    let mut findings = run.findings("warning");
    findings.retain(|finding| finding["limit"] != "STRIDE");
    assert_eq!(serde_json::json!(findings), serde_json::json!([]), "{target}: {ty}: {operation}");
    run.succeeds();
}

/// The operation on two variables, and with each literal on the left and on the right.
fn forms(name: &str, attribute: &str, literals: &[String], result: &str) -> Vec<String> {
    let form = |uses: &str, literal: &str| {
        let attributes =
            Vec::from_iter([attribute, literal].into_iter().filter(|text| !text.is_empty()));
        format!("{name}({uses}) {{{}}} : {result}", attributes.join(", "))
    };
    let sides = literals.iter().flat_map(|literal| {
        ["lhs", "rhs"].map(|side| form("%1", &format!("{side}_value = {literal}")))
    });
    sides.chain([form("%1, %2", "")]).collect()
}

fn on_both_targets(ty: &str, operations: &[String]) {
    operations.par_iter().for_each(|operation| {
        assert_runs("zeonica", ty, ["-100", "7"], operation);
        assert_runs("vectorcgra", ty, ["-100", "7"], operation);
    });
}

#[test]
fn every_integer_comparison() {
    for (ty, literals) in [("i32", &["-5", "2147483647", "-2147483648"][..]), ("i8", &["-128"])] {
        let literals = Vec::from_iter(literals.iter().map(|value| format!("{value} : {ty}")));
        let all = COMPARISONS
            .map(|test| forms("icmp", &format!("cmpType = \"{test}\""), &literals, "i1"));
        on_both_targets(ty, &all.concat());
    }
}

#[test]
fn integer_arithmetic() {
    for ty in ["i32", "i16"] {
        let literals = [3, -8].map(|value| format!("{value} : {ty}"));
        let all =
            ["sub", "div", "rem", "and", "or", "xor"].map(|name| forms(name, "", &literals, ty));
        on_both_targets(ty, &all.concat());
    }
}

#[test]
fn casts_between_widths() {
    for ty in ["i8", "i16"] {
        on_both_targets(
            ty,
            &["sext(%1) {} : i32", "zext(%1) {} : i64", "not(%1) {} : i1"].map(String::from),
        );
    }
    on_both_targets(
        "i32",
        &["i1", "i8"].map(|to| format!("cast(%1) {{cast_type = \"trunc\"}} : {to}")),
    );
    for (target, name) in [("zeonica", "sext"), ("vectorcgra", "sext"), ("vectorcgra", "zext")] {
        assert_runs(target, "i1", ["1", "0"], &format!("{name}(%1) {{}} : i32"));
    }
}

#[test]
fn every_float_comparison_on_zeonica() {
    let tests = [
        "oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge",
        "uno",
    ];
    let all = tests
        .map(|test| forms("fcmp", &format!("cmpType = \"{test}\""), &["0.5 : f32".into()], "i1"));
    let others =
        ["fneg(%1) {} : f32", "fmul_fadd(%1, %2, %1) {} : f32", "fadd_fadd(%1, %2, %1) {} : f32"];
    let operations = [all.concat(), others.map(String::from).to_vec()].concat();
    operations
        .par_iter()
        .for_each(|operation| assert_runs("zeonica", "f32", ["-1.5", "0.25"], operation));
}
