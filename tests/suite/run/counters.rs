//! `counter` and `loop_control`: what they mean, and their expansion for machines that lack them.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::operation;
use crate::workspace::*;

const MACHINES: [&str; 4] = ["", "--target zeonica", "--target vectorcgra", "--rules lacking.dl"];
const LACKING: &str = r#"lacks("COUNTER"); lacks("LOOP_CONTROL"); lacks("EXTRACT_PREDICATE");"#;

/// Returns the one result of all machines, on each of which the program also passes as a file.
#[track_caller]
fn everywhere(workspace: &Workspace, flags: &str) -> serde_json::Value {
    workspace.write("lacking.dl", LACKING);
    let results = MACHINES.map(|machine| {
        workspace.run(&format!("generate k.mlir {machine} {flags} --deny-warnings")).succeeds();
        if workspace.path("two_stage.0").exists() {
            workspace.write(YAML, workspace.read(&format!("two_stage.0/{YAML}")));
        }
        assert_eq!(
            workspace.read(YAML).contains("\"COUNTER\""),
            machine.is_empty() && workspace.read("k.mlir").contains("neura.counter")
        );
        workspace
            .run(&format!("check k.mlir {machine} {flags} --program {YAML} --deny-warnings"))
            .succeeds();
        let run =
            workspace.run(&format!("run k.mlir {machine} {flags} --format json")).succeeds().json();
        json!([run["returned"], run["arrays"]])
    });
    results.iter().for_each(|result| assert_eq!(result, &results[0]));
    results[0].clone()
}

/// Gives the `number`-th counter of `k.mlir` these bounds.
fn set_bounds(workspace: &Workspace, number: usize, bounds: [&str; 3]) {
    let mut counters = 0..;
    let edit = |line: &str| {
        let mut line = line.to_owned();
        if line.contains("neura.counter") && counters.next() == Some(number) {
            for (key, bound) in
                ["lower_bound_value = ", "upper_bound_value = ", "step_value = "].iter().zip(bounds)
            {
                let start = line.find(key).unwrap() + key.len();
                let length = line[start..].find([',', '}']).unwrap();
                line.replace_range(start..start + length, bound);
            }
        }
        line + "\n"
    };
    workspace.write("k.mlir", workspace.read("k.mlir").lines().map(edit).collect::<String>());
}

#[test]
fn the_cases_give_their_results() {
    for name in ["counter", "counter_void", "loop_control"] {
        let workspace = operation(name);
        let expected: serde_json::Value =
            serde_json::from_str(&workspace.read("result.json")).unwrap();
        assert_eq!(everywhere(&workspace, "")[0], expected["returned"]);
        workspace.run("run k.mlir --expect result.json").succeeds();
    }
}

#[test]
fn a_loop_may_start_anywhere_take_long_steps_or_never_run() {
    // The data is 1, -2, 3, 4, -5, 6, and the kernel sums the squares.
    for (bounds, sum) in
        [(["1", "6", "2"], 56), (["0", "5", "4"], 26), (["2", "2", "1"], 0), (["5", "-3", "1"], 0)]
    {
        let workspace = operation("counter");
        set_bounds(&workspace, 0, bounds);
        assert_eq!(everywhere(&workspace, "")[0], sum, "{bounds:?}");
    }
}

#[test]
fn a_nest_counts_row_by_row() {
    let nests = [
        (["0", "4", "1"], ["0", "6", "1"], Vec::from_iter(0..24)),
        (["1", "4", "2"], ["1", "6", "3"], vec![7, 10, 19, 22]),
        (["0", "2", "1"], ["5", "6", "1"], vec![5, 11]),
        (["0", "4", "1"], ["3", "3", "1"], vec![]),
        (["2", "1", "1"], ["0", "6", "1"], vec![]),
    ];
    for (outer, inner, written) in nests {
        let data = format!("arg0: {:?}\narg2: {{zeros: 24}}", Vec::from_iter(1..=24));
        let workspace = Workspace::case("corrected/two_stage.taskflow").with("bindings.yaml", data);
        set_bounds(&workspace, 0, outer);
        set_bounds(&workspace, 1, inner);
        let tripled = (0..24).map(|at| if written.contains(&at) { 3 * (at + 1) } else { 0 });
        let result = everywhere(&workspace, "--kernel two_stage.0");
        assert_eq!(result[1]["arg2"], json!(Vec::from_iter(tripled)), "{outer:?} {inner:?}");
    }
}

#[test]
fn a_loop_whose_index_is_unused_still_runs() {
    // The second kernel doubles each of 8 elements.
    let with_loops = |loops: &str, counter: &str| {
        let workspace = Workspace::case("corrected/two_stage.taskflow")
            .with("bindings.yaml", "arg0: [1, 2, 3, 4, 5, 6, 7, 8]");
        let kernel = workspace.read("k.mlir");
        let (first, second) = kernel.split_at(kernel.find("%c8 =").unwrap());
        let own = r#"counter_id = 0 : i32, counter_type = "leaf""#;
        let second = second.replace(own, counter).replacen(
            "neura.kernel",
            &format!("%c3 = arith.constant 3 : index\n{loops}\nneura.kernel"),
            1,
        );
        workspace.with(
            "k.mlir",
            [first, &second].concat().replacen("neura.kernel", "neura.other", 1).replacen(
                "mapping_info",
                "other",
                1,
            ),
        )
    };
    let unused = |id, upper| {
        format!(
            "%u{id} = taskflow.counter from %c0 to {upper} step %c1 attributes {{counter_id = {id} : i32}} : index"
        )
    };
    for (loops, counter, factor) in [
        (unused(0, "%c3"), r#"counter_id = 1 : i32, counter_type = "leaf""#, 8),
        (unused(1, "%c3"), r#"counter_id = 0 : i32, counter_type = "root""#, 8),
        (
            unused(0, "%c3") + "\n" + &unused(2, "%c3"),
            r#"counter_id = 1 : i32, counter_type = "relay""#,
            512,
        ),
    ] {
        let workspace = with_loops(&loops, counter).with("lacking.dl", LACKING);
        for machine in MACHINES {
            let run =
                workspace.run(&format!("run k.mlir {machine} --format json")).succeeds().json();
            assert_eq!(
                run["arrays"]["arg0"],
                json!(Vec::from_iter((1..=8).map(|element| element * factor))),
                "{machine} {loops}"
            );
        }
    }
    let unknown = with_loops(&unused(0, "%arg3"), r#"counter_id = 1 : i32, counter_type = "leaf""#);
    unknown.run("check k.mlir --target zeonica").exits(1).says("no constant");
}

#[test]
fn a_bound_may_be_a_name() {
    let workspace = Workspace::case("corrected/odd.dynamic_counter").with("lacking.dl", LACKING);
    workspace.run("generate k.mlir --rules lacking.dl -o unbound").succeeds();
    workspace.write("bindings.yaml", "arg0: 7\narg1: {zeros: 5}\narg2: 3");
    assert_eq!(everywhere(&workspace, "")[1]["arg1"], json!([7, 7, 7, 0, 0]));
}

#[test]
fn an_access_that_depends_on_no_counter_stops_with_them() {
    let lines = [
        r#"counter() {counter_id = 0, counter_type = "leaf", lower_bound_value = 0, upper_bound_value = 5, step_value = 1} : index"#,
        r#"load() {lhs_value = "%arg0"} : i32"#,
        "add(%2) {rhs_value = 2 : i32} : i32",
        r#"store(%3) {rhs_value = "%arg0"} : ()"#,
    ];
    let workspace = super::straight("%arg0: !llvm.ptr", &lines).with("bindings.yaml", "arg0: [1]");
    workspace.without_return();
    assert_eq!(everywhere(&workspace, "")[1]["arg0"], json!([11]));

    // So does one in a kernel that has no counter at all.
    let kernel = workspace.read("k.mlir").replace("\"neura.counter\"", "\"neura.constant\"");
    let kernel = kernel.replace(&lines[0][11..lines[0].find('}').unwrap()], "value = 0");
    let body =
        kernel.replacen("func.func @k(%arg0: !llvm.ptr)", "neura.kernel inputs(%a : !llvm.ptr)", 1);
    let task = |upper| {
        format!(
        "func.func @k(%a: !llvm.ptr, %n: index) {{\ntaskflow.task @t {{\n%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
         %c4 = arith.constant 4 : index\n%i = taskflow.counter from %c0 to {upper} step %c1 attributes {{counter_id = 0}} : index\n{body}\n}}\n}}"
    )
    };
    workspace.write("k.mlir", task("%c4"));
    assert_eq!(everywhere(&workspace, "")[1]["arg0"], json!([9]));
    workspace.write("k.mlir", task("%n"));
    workspace.run("check k.mlir --target zeonica").exits(1).says("no constant");
}

#[test]
fn a_machine_that_offers_counters_keeps_them() {
    let workspace = operation("counter");
    for offered in ["COUNTER EXTRACT_PREDICATE", "COUNTER"] {
        workspace.write("mine.dl", format!("opcodes(\"{offered}\");"));
        workspace.run("generate k.mlir --target zeonica --rules mine.dl").succeeds();
        assert_contains(&workspace.read(YAML), "\"COUNTER\"");
        workspace
            .run("run k.mlir --target zeonica --rules mine.dl --expect result.json")
            .succeeds();
    }
}

#[test]
fn a_damaged_expansion_is_refused_from_its_file() {
    let workspace = operation("counter");
    workspace.run("generate k.mlir --target zeonica").succeeds();
    workspace.edit(YAML, "\"#1\"", "\"#2\"");

    workspace.write("bindings.yaml", "arg0: 0");
    workspace.run(&format!("check k.mlir --target zeonica --program {YAML}")).exits(1).says("#2");
}

#[test]
fn counters_without_a_meaning_are_refused() {
    let workspace = operation("counter");
    set_bounds(&workspace, 0, ["0", "6", "0"]);
    workspace.run("run k.mlir").exits(1).says("has the step 0");
    workspace.run("check k.mlir --target zeonica").exits(1).says("has the step 0");
    set_bounds(&workspace, 0, ["0", "4000000000", "1"]);
    workspace.run("check k.mlir --target zeonica").exits(1).says("WIDTH");

    let workspace = operation("counter");
    workspace.write("k.mlir", workspace.read("k.mlir").replace("\"leaf\"", "\"root\""));
    workspace.run("run k.mlir").exits(1).says("not one whole nest");
    workspace.run("check k.mlir --target zeonica").exits(1).says("not one whole nest");

    let workspace = operation("loop_control");
    workspace.edit("k.mlir", "\"neura.grant_always\"", "\"neura.grant_once\"");
    workspace.run("run k.mlir").exits(1).says("must be the kernel's only loop");
}
