//! The built-in rules that no whole kernel needs, each on the smallest input that does.

use pretty_assertions::assert_eq;

use crate::mutation::Program;
use crate::run::straight;
use crate::workspace::*;

const ARGUMENTS: [&str; 2] =
    ["constant() {value = \"%arg0\"} : i32", "constant() {value = \"%arg1\"} : i32"];
const INTEGERS: &str = "ADD SUB MUL AND OR NOT SHL LRS ICMP_UGE ICMP_SGE";

/// `operations` read `%1` and `%2`. `source` is the LLVM operation that the last one stands for.
fn computing(operations: &[&str], source: &str) -> Workspace {
    let (last, before) = operations.split_last().unwrap();
    let located = format!("{last} loc(\"source.mlir\":2:8)");
    let last = if source.is_empty() { last } else { located.as_str() };
    let header = "llvm.func @k(%arg0: i32, %arg1: i32) -> i32 {";
    straight("%arg0: i32, %arg1: i32", &[&ARGUMENTS, before, &[last]].concat())
        .with("source.mlir", format!("{header}\n  %0 = {source}\n  llvm.return %0 : i32\n}}\n"))
        .with("bindings.yaml", "arg0: -100\narg1: 7")
}

/// The program for a machine of these opcodes, which must return `result`.
#[track_caller]
fn spelt(workspace: &Workspace, opcodes: &str, facts: &str, result: i64) -> String {
    let machine = format!("opcodes(\"CONSTANT RETURN_VALUE {opcodes}\"); elastic(); {facts}");
    workspace.write("m.dl", machine);
    workspace.write("architecture.yaml", "per_cgra_defaults: {ctrl_mem_items: 64}");
    workspace.run("run k.mlir --target m.dl").succeeds().prints(&format!("returned {result}"));
    workspace.listing("--target m.dl")
}

#[test]
fn unsigned_division_is_spelt_in_what_the_machine_has() {
    let remainder = |divisor| {
        let operation = format!("rem(%1) {{rhs_value = {divisor} : i32}} : i32");
        computing(&[&operation], "llvm.urem %arg0, %arg1 : i32")
            .with("bindings.yaml", format!("arg0: -100\narg1: {divisor}"))
    };
    assert_contains(&spelt(&remainder(8), "AND", "", 4), "AND $1, #7");
    assert_contains(&spelt(&remainder(10), "ADD MUL UDIV", "", 6), "UDIV $1, #10");
    let quotient = || computing(&["div(%1, %2) {} : i32"], "llvm.udiv %arg0, %arg1 : i32");
    assert_contains(&spelt(&quotient(), &format!("{INTEGERS} DIV"), "", 613_566_742), " DIV ");
    let crashes = "crashes_if_undefined(\"UDIV\");";
    assert_contains(&spelt(&quotient(), "UDIV OR NOT", crashes, 613_566_742), " OR ");
}

#[test]
fn a_product_by_one_is_a_move() {
    let workspace = computing(&["mul(%1) {rhs_value = 1 : i32} : i32"], "");
    assert!(!spelt(&workspace, "NOT", "", -100).contains("MUL"));
}

#[test]
fn a_product_is_fused_from_either_side_of_a_sum() {
    let rewrite = "becomes(id, ADD(a, MUL(b, -1))) <-- computes(id, SUB(a, b));";
    let workspace = computing(&["sub(%1, %2) {} : i32"], "");
    assert_contains(&spelt(&workspace, "MUL_ADD", rewrite, -107), "MUL_ADD $2, #-1, $1");
}

#[test]
fn an_index_of_bytes_is_divided_and_scaled_indices_are_summed() {
    let gep = |uses: &str, source: &str| {
        let lines = [ARGUMENTS[0], ARGUMENTS[1], "constant() {value = \"%arg2\"} : !llvm.ptr"];
        let gep = format!("gep({uses}) {{}} : !llvm.ptr loc(\"source.mlir\":2:8)");
        let header = "llvm.func @k(%arg0: i32, %arg1: i32, %arg2: !llvm.ptr) -> i32 {";
        let body =
            format!("  %0 = llvm.getelementptr {source}\n  %1 = llvm.load %0 : !llvm.ptr -> i32");
        let load = "load(%4) {} : i32 loc(\"source.mlir\":3:8)";
        straight("%arg0: i32, %arg1: i32, %arg2: !llvm.ptr", &[&lines[..], &[&gep, load]].concat())
            .with("source.mlir", format!("{header}\n{body}\n  llvm.return %1 : i32\n}}\n"))
            .with("bindings.yaml", "arg0: 8\narg1: 1\narg2: [10, 11, 12, 13, 14, 15, 16]")
    };
    let bytes = || gep("%3, %1", "%arg2[%arg0] : (!llvm.ptr, i32) -> !llvm.ptr, i8");
    assert_contains(&spelt(&bytes(), "ADD DIV LOAD", "", 12), "DIV $1, #4");
    assert_contains(&spelt(&bytes(), "ADD ARS LOAD", "", 12), "ARS $1, #2");
    let rows = "%arg2[%arg1, %arg1] : (!llvm.ptr, i32, i32) -> !llvm.ptr, !llvm.array<3 x i32>";
    assert_contains(&spelt(&gep("%3, %2, %2", rows), "ADD MUL_ADD LOAD", "", 14), "MUL_ADD");
}

#[test]
fn a_wide_phi_becomes_a_tree() {
    for width in 4..=6 {
        let mut lines = vec!["constant() {value = 0 : i1} : i1"];
        lines.extend(["grant_predicate(%2, %3) {} : i32"; 5][..width - 1].iter());
        let invalid = (4..width + 3).map(|line| format!(", %{line}"));
        let phi = format!("phi(%1{}) {{}} : i32", String::from_iter(invalid));
        let workspace = computing(&[&lines[..], &[&phi]].concat(), "");
        let narrow = "unfit(id) <-- applies(id, \"PHI\", count), if count > 2;";
        let listing = spelt(&workspace, "PHI GRANT_PREDICATE", narrow, -100);
        assert_eq!(listing.matches(" PHI ").count(), width - 1);
    }
}

/// Checks `k.mlir` unrepaired, with `rules` as its target.
fn unrepaired(workspace: &Workspace, rules: &str) -> Run {
    workspace.write("m.dl", rules);
    workspace.run("check k.mlir --target m.dl --no-repair")
}

#[test]
fn any_machine_holds_a_program_to_its_stated_literals_registers_and_validity() {
    let sum = computing(&["add(%1) {rhs_value = 5 : i32} : i32"], "");
    let with =
        |facts| unrepaired(&sum, &format!("opcodes(\"CONSTANT RETURN_VALUE ADD\"); {facts}"));
    with("").succeeds();
    with("takes_literal(\"CONSTANT\", 0);").exits(1).says("has a literal as source 1");
    with("register_count(2);").exits(1).says("uses $3, and the machine has 2 registers");
    let both = computing(&["add() {lhs_value = 4 : i32, rhs_value = 5 : i32} : i32"], "");
    let run = unrepaired(&both, "opcodes(\"CONSTANT RETURN_VALUE ADD\"); most_literals(1);");
    run.exits(1).says("has more literals than the machine takes");
    let gated = computing(&["grant_predicate(%1, %2) {} : i32", "add(%1, %3) {} : i32"], "");
    let careless =
        "opcodes(\"CONSTANT RETURN_VALUE GRANT_PREDICATE ADD\"); ignores_validity(\"ADD\", 1);";
    unrepaired(&gated, careless).says("gives a valid result even if its source 1 is invalid");
    let offset = on_one_tile("gep %m {rhs_value = 4}");
    unrepaired(&offset, "opcodes(\"GRANT_ONCE GEP\");").exits(1).says("error[STRIDE]");
}

/// One operation, which reads a register for each `%m`.
fn on_one_tile(operation: &str) -> Workspace {
    let (operation, attributes) =
        operation.split_at(operation.find(" {").unwrap_or(operation.len()));
    let first = "%a = grant_once at 0,0 0 {constant_value = 1}\n%m = data_mov %a via $0";
    Workspace::sketch(4, &format!("{first}\n%b = {operation} at 0,0 1{attributes}"))
}

#[test]
fn a_limit_needs_no_declaration() {
    let rules =
        "breaks(\"A\", 3, \"is odd\") <-- ii(_); breaks_whole(\"B\", \"all is odd\") <-- ii(_);
                 risks(\"C\", 3, \"may be odd\") <-- ii(_);";
    let run = on_one_tile("not %m").with("r.dl", rules).run("check k.mlir --rules r.dl");
    run.exits(1).says("error[A]: NOT 3").says("all is odd").says("warning[C]: NOT 3");
}

#[test]
fn both_targets_refuse_a_listing_that_they_cannot_load() {
    let workspace = on_one_tile("not %m").with("r.dl", "place FIFO;");
    workspace.run("generate k.mlir").succeeds();
    let right = Program::parse(&workspace.read(YAML));
    let check = |yaml: String, target: &str| {
        workspace.write("p.yaml", yaml);
        workspace.run(&format!("check --program p.yaml --rules r.dl --target {target}")).exits(1)
    };
    let changed = |change: fn(&mut Program)| {
        let mut program = right.clone();
        change(&mut program);
        program.to_yaml()
    };
    let with_cores = |change: fn(&mut Vec<serde_json::Value>)| {
        let mut yaml: serde_json::Value = serde_yaml::from_str(&right.to_yaml()).unwrap();
        change(yaml["array_config"]["cores"].as_array_mut().unwrap());
        yaml.to_string()
    };
    for target in ["zeonica", "vectorcgra"] {
        check(with_cores(|cores| cores.push(cores[0].clone())), target)
            .says("(0,0) is listed twice");
        let queued = changed(|program| program.instructions[1].sources[0] = "FIFO".into());
        check(queued, target).says("uses FIFO, which is no register or port");
    }
    let empty = with_cores(|cores| cores[0]["entries"][0]["instructions"] = serde_json::json!([]));
    check(empty, "vectorcgra").says("is listed without slots");
    let bare = changed(|program| program.instructions[1].sources.clear());
    check(bare, "vectorcgra").says("has no `src_operands`");
    let sum = changed(|program| program.instructions[1].opcode = "ADD".into());
    check(sum, "zeonica").says("has fewer sources than the 2 it needs");
    let wide = changed(|program| program.instructions[0].sources[0] = "#0x100000000".into());
    check(wide, "zeonica").says("in a base in which Zeonica reads only unsigned");
    let stray = changed(|program| program.instructions[0].destinations[0].0 = "NOWHERE".into());
    check(stray, "zeonica").says("writes to \"NOWHERE\"");
}

#[test]
fn vectorcgra_starts_the_routes_from_one_bank_together() {
    let sketch = "%a = constant at 0,0 0 {value = 1}
                  %m = data_mov %a via $0 $0 EAST
                  %b = constant at 0,0 5 {value = 2}
                  %n = data_mov %b via $1 NORTH
                  %c = not %m at 1,0 3
                  %d = not %n at 0,1 7";
    let run = Workspace::sketch(4, sketch).run("check k.mlir --target vectorcgra --no-repair");
    run.exits(1).says("reads a bank that a crossbar move with other `invalid_iterations` reads");
}

#[test]
fn an_address_is_traced_through_phis() {
    let sketch = "%a = fused_op at 0,0 0
                  %b = fused_op at 1,0 0
                  %r = reserve
                  %p = phi %r at 0,1 0 {lhs_value = \"%arg0\"}
                  %m = data_mov %p via $0
                  %l = load %m at 0,1 1
                  ctrl_mov %l %r via $1 $1 $1";
    let workspace = Workspace::sketch(4, sketch).with("r.dl", "elastic();");
    let rows = |query| {
        let flags = "--rules r.dl --no-repair --format csv";
        workspace.run(&format!("query k.mlir '{query}' {flags}")).succeeds().stdout
    };

    assert_eq!(rows("offsets(4, position)"), "position\n0\n1\n");
}

#[test]
fn without_a_kernel_any_load_may_need_any_store() {
    let sketch =
        "%l = load at 0,0 0 {lhs_value = 1}\nstore at 1,0 0 {lhs_value = 2, rhs_value = 3}";
    let workspace = Workspace::sketch(4, sketch);
    workspace.run("generate k.mlir").succeeds();
    let run = workspace.run(&format!("query --program {YAML} needs_store --format csv"));
    assert_eq!(run.stdout, "op,store\n1,2\n");
}

#[test]
fn an_excerpt_places_a_route_without_links_and_knows_a_mac_by_its_operands() {
    let sketch = "%a = constant at 1,2 0\n%m = data_mov %a via $0 $1\n%b = mac %m %z at 1,2 2";
    let kernel = Workspace::sketch(4, sketch).read("k.mlir");
    let excerpt = Vec::from_iter(kernel.lines().skip(2).take(2)).join("\n");
    let rows = |query| Workspace::empty().pipe(&excerpt, &format!("query - {query} --format tsv"));
    assert_eq!(rows("transfer").stdout.lines().nth(1), Some("2\t(1,2)\t1\t$0\t$1"));
    assert_eq!(rows("emitted_as").stdout.lines().nth(1), Some("3\tMUL_ADD"));
}
