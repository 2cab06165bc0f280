//! Mistakes in a user's rules: each is found, and traced to its rule.

use pretty_assertions::assert_eq;

use crate::workspace::*;

fn with_rules(rules: &str) -> Workspace {
    Workspace::sketch(8, EVERY_MOVE).with("r.dl", rules)
}

#[test]
fn an_unknown_opcode_draws_a_warning_wherever_it_stands() {
    for (rules, meant) in [
        (r#"lacks("MULT");"#, "MUL"),
        (r#"needs_unit("Add", "add");"#, "ADD"),
        (r#"warning(id, "x") <-- executes(id, "Load");"#, "LOAD"),
        (r#"warning(op, "x") <-- opcode(op, "STOER");"#, "STORE"),
        (r#"warning(op, "x") <-- opcode(op, _), !means(op, "udiv"), if op < 0;"#, "UDIV"),
        (r#"warning(id, "x") <-- executes(id, it), if it == "ADD" || "Sub" == it;"#, "SUB"),
        (
            r#"relation slow(name: Text); slow("MULT"); warning(id, "x") <-- executes(id, it), slow(it);"#,
            "MUL",
        ),
    ] {
        let run = with_rules(rules).run("check k.mlir --rules r.dl").succeeds();
        let run = run.says(&format!("did you mean \"{meant}\"?")).says("r.dl:1:");
        assert_eq!(run.stderr.matches("is no known opcode").count(), 1, "{rules}");
    }
    let query = with_rules("").run(r#"query k.mlir 'executes(id, "Load")'"#);
    query.succeeds().says(r#""Load" is no known opcode"#);
}

#[test]
fn an_opcode_that_any_rule_introduces_is_known() {
    for introduction in [
        r#"known_opcodes("CLZ POPCOUNT");"#,
        r#"opcodes("POPCOUNT");"#,
        r#"move_opcode("POPCOUNT");"#,
        "becomes(id, a) <-- computes(id, POPCOUNT(a));",
    ] {
        let rules = format!(r#"warning(id, "x") <-- executes(id, "POPCOUNT"); {introduction}"#);
        assert_eq!(with_rules(&rules).run("check k.mlir --rules r.dl").succeeds().stderr, "");
    }
}

#[test]
fn a_fault_that_a_rule_causes_cites_it() {
    for rule in [
        "dropped(mov, tile, time, from, to) <-- transfer(mov, tile, time, from, to);",
        "writes(op, 0, NORTH) <-- opcode(op, \"NOT\");",
        "renamed(tile, $2, $1) <-- position(tile, 2, 0);\nrespelt(id, \"ADD\") <-- executes(id, \"NOT\");",
    ] {
        let run = with_rules(&format!("// Mine.\n{rule}")).run("check k.mlir --rules r.dl");
        let run = run.exits(1).says("holds without your rules").says("at r.dl:");
        assert!(!run.stderr.contains("map the kernel again"), "{}", run.stderr);
    }
}

#[test]
fn a_fault_of_the_mapping_cites_no_rule() {
    let clash = "%a = constant at 0,0 0 {value = 1}
                 %b = constant at 0,0 1 {value = 2}
                 %m = data_mov %a via $0 $0
                 %n = data_mov %b via $0
                 %c = add %m %n at 0,0 2";
    let workspace =
        Workspace::sketch(4, clash).with("r.dl", "writes(op, 0, $9) <-- opcode(op, \"ADD\");");
    let run = workspace.run("check k.mlir --rules r.dl").exits(1).says("map the kernel again");
    assert!(!run.stderr.contains("r.dl"), "{}", run.stderr);
}

#[test]
fn a_mask_with_one_wrong_bit_is_found() {
    let operations = [
        "%b = icmp %m at 0,0 2 {cmpType = \"eq\", rhs_value = 123456789 : i32}",
        "%b = icmp %m %n at 0,0 2 {cmpType = \"eq\"}",
    ];
    for operation in operations {
        let sketch = format!(
            "%a = grant_once at 0,0 0 {{constant_value = 1}}
             %c = grant_once at 0,0 1 {{constant_value = 2}}
             %m = data_mov %a via $0 $0
             {}{operation}",
            if operation.contains("%n") { "%n = data_mov %c via $8\n" } else { "" }
        );
        let workspace = Workspace::sketch(8, &sketch);
        workspace.write("k.mlir", workspace.read("k.mlir").replace("() -> ()", "() -> i32"));
        let masked = |mask: u32| {
            let rule = format!(
                "becomes(id, NOT(AND(XOR(a, b), {mask}))) <-- computes(id, ICMP_EQ(a, b));"
            );
            workspace.write("r.dl", rule);
            workspace.run("check k.mlir --target zeonica --rules r.dl")
        };
        masked(u32::MAX).succeeds();
        for bit in [8, 13, 22, 29] {
            masked(!(1 << bit)).exits(1).says("does not compute").says("the rule at r.dl:1");
        }
    }
}
