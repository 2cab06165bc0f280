//! Configured operands under targets, bindings and a user's rules.

use super::*;

#[test]
fn both_targets_refuse_a_configured_operand() {
    for target in ["zeonica", "vectorcgra"] {
        let run = product().run(&format!("check k.mlir --target {target} --format json")).exits(1);
        let errors = run.findings("error");
        assert_eq!(errors.len(), 11, "one for each load, store and `mac`");
        assert!(errors.iter().all(|error| error["limit"] == "CONFIGURED"), "{}", run.stdout);
        run.prints("has the configured operand value(arg1, 3), and the target does not read");
    }
}

#[test]
fn no_binding_replaces_a_configured_operand() {
    let workspace = product().with("bindings.yaml", "arg0: 100\narg1: {zeros: 6}");
    workspace.run("generate k.mlir --bind arg2=200").succeeds();
    assert_eq!(workspace.read(YAML), workspace.read("p.yaml"));
    let holders = r#""loads": ["(1,1)","(2,1)","(3,1)","(1,2)","(2,2)","(3,2)"]"#;
    assert_contains(&workspace.read("tmp-generated-memory.json"), holders);
}

#[test]
fn a_bound_input_must_fit_its_uses() {
    let bound = |data| product().with("bindings.yaml", data).run("check k.mlir").exits(1);
    bound("arg1: {zeros: 5}").says("`arg1` has 5 elements, and the kernel uses element 5");
    bound("arg1: [0, 1, 2.5, 3, 4, 5]").says("element 2 of `arg1` is a fraction");
}

#[test]
fn an_edited_kernel_keeps_its_hand_ons_and_stays_self_timed() {
    let rules = "elastic(); staged(id, 0) <-- mac(op), performs(id, op), source(id, 0, place), port(place);";
    let workspace = row().with("staging.dl", rules);
    workspace.run("generate k.mlir --rules staging.dl").succeeds();
    let asm = workspace.read(ASM);
    assert_eq!(asm.matches("MUL, [$").count(), 2, "{asm}");
    assert_eq!(asm.matches("inv_iters=").count(), asm.matches("inv_iters=0").count(), "{asm}");
}

#[test]
fn a_rule_that_drops_a_hand_on_is_caught() {
    let workspace = row().with("drop.dl", "dropped_write(op, 1, place) <-- writes(op, 1, place);");
    workspace.run("check k.mlir --rules drop.dl").exits(1).says("hand-on of MAC 3 (%p) is missing");
}

#[test]
fn a_self_timed_program_has_the_right_form_without_its_kernel() {
    product().run("check --program p.yaml").succeeds();
}
