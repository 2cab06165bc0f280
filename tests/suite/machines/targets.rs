//! `--target FILE.dl`, and the limits that a user declares.

use pretty_assertions::assert_eq;

use super::{BOUND, COMPARISON, dot, typed};
use crate::workspace::*;

#[test]
fn a_printed_target_is_the_built_in_one() {
    let workspace = dot();
    let names = workspace.run("rules").succeeds().stdout;
    assert_lines(&names, "vectorcgra\nzeonica");
    for name in names.lines() {
        workspace.write("mine.dl", workspace.run(&format!("rules {name}")).succeeds().stdout);
        let [built_in, mine] = [name, "mine.dl"].map(|target| {
            let run = workspace.run(&format!("generate k.mlir -o out --target {target} {BOUND}"));
            (run.succeeds().stderr, files(&workspace.path("out")))
        });
        assert_eq!(mine, built_in);
    }
}

#[test]
fn allow_takes_a_users_code() {
    let workspace = dot();
    let check =
        |flags: &str| workspace.run(&format!("check k.mlir --target tiny.dl {BOUND} {flags}"));
    check("--no-repair").exits(1).says("error[T1]: MUL").says("help: bring the factor through");
    check("--no-repair --allow T1 --allow OPCODE").succeeds().says("warning[T1]: MUL");
    check("--allow T2").exits(2).says("T2");
    workspace
        .run("check k.mlir --rules lints.dl --allow ONE-WRITE")
        .succeeds()
        .says("warning[ONE-WRITE]");
    let findings = workspace.run("check k.mlir --rules lints.dl --format json").findings("error");
    assert_eq!([&findings[0]["limit"], &findings[0]["code"]], ["ONE-WRITE"; 2]);
}

#[test]
fn an_unknown_target_is_named() {
    dot().run("check k.mlir --target zeonika").exits(2).says("zeonika").says("zeonica");
    dot().run("check k.mlir --target absent.dl").exits(1).says("absent.dl");
}

#[test]
fn a_target_states_meanings_a_limit_its_repair_and_a_rewrite() {
    let target = r#"
        elastic();
        offers("ICMP_SGE", "ICMP_SGE");
        offers("ICMP_SGT", "ICMP_UGT");
        opcodes("CONSTANT PHI XOR ICMP_ULT");

        limit("Z9", "error", "read the back edge through a register");
        breaks("Z9", id, format!("reads a back edge from {port}")) <-- port_back_edge(id, _, port);
        staged(id, position) <-- port_back_edge(id, position, _);

        becomes(id, ICMP_ULT(0, XOR(a, b))) <-- computes(id, ICMP_NE(a, b));"#;
    let sketch = "%a = constant at 0,0 0 {value = 7}
                  %m = data_mov %a via $0
                  %r = reserve
                  %p = phi %m %r at 0,0 1
                  %n = data_mov %p via EAST
                  %b = xor %n at 1,0 2 {rhs_value = 1}
                  ctrl_mov %b %r via $0 $0 WEST
                  %o = data_mov %p via NORTH
                  %c = icmp %o at 0,1 2 {cmpType = \"ne\", rhs_value = 5}
                  %q = data_mov %b via EAST
                  %d = icmp %q at 2,0 3 {cmpType = \"sgt\", rhs_value = 5}";
    let workspace = typed(4, sketch).with("t.dl", target);
    let unrepaired = workspace.run("check k.mlir --target t.dl --no-repair").exits(1);
    unrepaired.says("error[Z9]: PHI 4 on tile (0,0) at cycle 1 reads a back edge from EAST");
    let listing = workspace.listing("--target t.dl");
    for words in ["PHI $0, $1", "XOR SOUTH, #5 -> $0", "ICMP_ULT #0, $0", "ICMP_SGE WEST, #6"] {
        assert_contains(&listing, words);
    }
}

#[test]
fn a_bound_name_counts_as_its_literal_does() {
    let sketch = "%a = constant at 0,0 0 {value = \"%arg0\"}\n%m = data_mov %a via $0\n%b = load %m at 0,0 1";
    let check = |address: i64| {
        Workspace::sketch(4, sketch)
            .run(&format!("check k.mlir --target zeonica --bind arg0={address}"))
    };
    check(5000).exits(1).says("error[Z15]");
    check(50).succeeds();
}

#[test]
fn a_float_literal_needs_a_target_that_reads_it() {
    let workspace = Workspace::sketch(1, "%a = constant at 0,0 0 {value = 1.5 : f32}");
    workspace.write("t.dl", "opcodes(\"CONSTANT\");");
    workspace.run("check k.mlir --target t.dl").exits(1).says("error[FLOAT]").says("float_bits();");
    workspace.write("t.dl", "opcodes(\"CONSTANT\"); float_bits();");
    assert_contains(&workspace.listing("--target t.dl"), "CONSTANT #1069547520");
}

#[test]
fn a_back_edge_starts_in_an_empty_register_on_any_target() {
    // $0 holds the constant before it first holds the back edge.
    let sketch = "%a = constant at 0,0 0 {value = 7}
                  %m = data_mov %a via $0
                  %b = not %m at 0,0 1
                  %n = data_mov %b via $1
                  %r = reserve
                  %p = phi %n %r at 0,0 2
                  ctrl_mov %p %r via $2 $2 $2 $0";
    let workspace = typed(4, sketch);
    let unrepaired = workspace.run("check k.mlir --target tiny.dl --no-repair").succeeds();
    unrepaired.says(
        "warning[BACK-EDGE]: PHI 6 on tile (0,0) at cycle 2 first reads its back edge from $0",
    );
    let repaired = workspace.run("check k.mlir --target tiny.dl").succeeds().prints("1 repaired");
    assert!(!repaired.stderr.contains("warning"), "{}", repaired.stderr);
}

#[test]
fn a_users_relation_hides_any_new_built_in_one() {
    let workspace = typed(8, COMPARISON);
    let relations = workspace.run("relations --target tiny.dl --format json").succeeds().json();
    let hide = |relation: &serde_json::Value| {
        format!(
            "relation {0}(own: Text, other: Link);\n{0}(\"mine\", 1);\n",
            relation["name"].as_str().unwrap()
        )
    };
    workspace.write("r.dl", relations.as_array().unwrap().iter().map(hide).collect::<String>());
    let flags = "--target tiny.dl --rules r.dl";
    assert_eq!(workspace.listing(flags), workspace.listing("--target tiny.dl"));
    workspace.run(&format!("query k.mlir becomes {flags}")).succeeds().prints("mine");
    workspace.run(&format!("why k.mlir 5 {flags}")).succeeds().prints("is spelt LT(#5, source0)");
    workspace.run(&format!("view k.mlir {flags}")).succeeds();
}

#[test]
fn an_empty_target_is_named_as_the_cause() {
    let run = dot().with("mine.dl", "\n").run("check k.mlir --target mine.dl");
    run.exits(1).says("the target mine.dl is empty");
}
