//! Programs that people write for Zeonica, which leave out all that it does not need.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::workspace::*;

/// One row of tiles. `;` parts a tile's slots, and `&` a slot's operations, each of which reads
/// `OPCODE source… > destination…`. An operand is red unless it ends in `:COLOUR`.
fn program(tiles: &[&str]) -> Value {
    let operands = |text: &str| {
        Value::from_iter(text.split_whitespace().map(|operand| {
            let (operand, color) = operand.split_once(':').unwrap_or((operand, "RED"));
            json!({ "operand": operand, "color": color })
        }))
    };
    let operation = |text: &str| {
        let (head, to) = text.trim().split_once('>').unwrap_or((text.trim(), ""));
        let (opcode, from) = head.split_once(' ').unwrap_or((head, ""));
        json!({ "opcode": opcode, "src_operands": operands(from), "dst_operands": operands(to) })
    };
    let slot =
        |text: &str| json!({ "operations": Value::from_iter(text.split('&').map(operation)) });
    let cores = tiles.iter().enumerate().map(|(x, text)| {
        let entry = json!({ "instructions": Value::from_iter(text.split(';').map(slot)) });
        json!({ "row": 0, "column": x, "core_id": x.to_string(), "entries": [entry] })
    });
    json!({ "array_config": { "rows": 1, "columns": tiles.len(), "cores": Value::from_iter(cores) } })
}

/// With every key, and each slot's position as its cycle.
fn in_full(mut program: Value, ii: i64) -> Value {
    program["array_config"]["compiled_ii"] = ii.into();
    let cores = program["array_config"]["cores"].as_array_mut().unwrap();
    for (x, core) in cores.iter_mut().enumerate() {
        let slots = core["entries"][0]["instructions"].as_array_mut().unwrap();
        for (index, slot) in slots.iter_mut().enumerate() {
            slot["index_per_ii"] = index.into();
            let operation = &mut slot["operations"][0];
            operation["id"] = (10 * x + index).into();
            operation["time_step"] = index.into();
            operation["invalid_iterations"] = 0.into();
        }
    }
    program
}

fn check(program: &Value, flags: &str) -> Run {
    let workspace = Workspace::empty().with("p.yaml", program.to_string());
    workspace.run(&format!("check --program p.yaml {flags}"))
}

fn on_zeonica(tiles: &[&str]) -> Run {
    check(&program(tiles), "--target zeonica")
}

const PRODUCT: [&str; 2] = ["CONSTANT #6 > EAST", "MUL WEST #7 > $0; RETURN_VALUE $0"];

#[test]
fn cycles_follow_from_the_order_of_the_slots() {
    on_zeonica(&PRODUCT).succeeds().prints("II 3, 2 tiles").says("warning[Z4]");
    check(&program(&PRODUCT), "").succeeds();
    let workspace = Workspace::empty().with("p.yaml", program(&PRODUCT).to_string());
    let query = "query --program p.yaml 'executes(_id, opcode), instruction(_id, _, _, time, _)'";
    let rows = workspace.run(&format!("{query} --format csv")).succeeds();
    rows.prints("CONSTANT,0").prints("MUL,1").prints("RETURN_VALUE,2");
}

#[test]
fn a_generated_program_keeps_its_cycles_without_any_one_of_their_keys() {
    let workspace = Workspace::case("same/dot.mesh_4x4");
    workspace.run("generate k.mlir").succeeds();
    for (key, unread) in [("compiled_ii", "a"), ("time_step", "b"), ("index_per_ii", "c")] {
        workspace.write("p.yaml", workspace.read(YAML).replace(key, unread));
        workspace.run(&format!("check k.mlir --program p.yaml --against {YAML}")).succeeds();
    }
}

#[test]
fn stated_cycles_that_zeonica_ignores_are_only_a_warning() {
    let early = in_full(program(&PRODUCT), 8);
    check(&early, "--target zeonica").succeeds().says("the stated cycles are no schedule");
    check(&early, "").exits(1);
}

#[test]
fn tiles_that_wait_for_each_other_are_refused() {
    on_zeonica(&["NOT EAST > $0; MOV $0 > EAST", "NOT WEST > $0; MOV $0 > WEST"]).exits(1);
    on_zeonica(&["CONSTANT #1 > EAST:B", "RETURN_VALUE WEST"]).exits(1).says("error[Z8]");
}

#[test]
fn a_missing_id_is_zero_and_so_shares_state() {
    on_zeonica(&["GRANT_ONCE #1 > $0; GRANT_ONCE #2 > $1"]).exits(1).says("error[Z3]");
}

#[test]
fn ports_and_colours_are_read_in_any_case() {
    on_zeonica(&["CONSTANT 5 > East:y", "RETURN_VALUE west:Yellow"]).succeeds();
    on_zeonica(&["CONSTANT 5 > East:G", "RETURN_VALUE West:G"]).exits(1).says("error[Z5]");
}

#[test]
fn a_slot_may_hold_several_operations() {
    on_zeonica(&["CONSTANT #1 > $0 & CONSTANT #2 > $1; ADD $0 $1 > $2; RET $2"]).succeeds();
}

#[test]
fn a_host_may_drive_the_ports_at_the_edge() {
    let relay = program(&["MOV West > $0; ADD $0 #1 > East"]);
    check(&relay, "--target zeonica").exits(1).says("error[Z7]");
    check(&relay, "--target zeonica --allow Z7").succeeds();
}

#[test]
fn router_is_the_port_to_memory() {
    on_zeonica(&["ST #0 #5 > Router; STW Router; LD #0 > Router; LDW Router > $0; RET $0"])
        .succeeds();
    on_zeonica(&["LD #0 > ROUTER; LDW ROUTER > $0"]).exits(1).says("spell it `Router`");
    on_zeonica(&["LD #0 > $0; LDW $0 > $1"]).exits(1).says("does not wait on `Router`");
    on_zeonica(&["LD #0"]).exits(1).says("has no destination");
}

#[test]
fn each_opcode_needs_the_sources_that_zeonica_reads() {
    let unary = "MOV DATA_MOV CTRL_MOV CONSTANT SEXT ZEXT NOT GEP GRANT_ONCE LOAD LDD LD LDW STW \
                 JMP TRIGGER RET RETURN_VALUE RETURN_VOID VBROADCAST VECTOR.REDUCE.ADD VLOAD_CONTIG";
    let binary = "ADD SUB MUL DIV SHL LRS AND OR XOR FADD FSUB FMUL BEQ BNE BLT PHI PHI_START \
                  PHI_CONST GRANT_PREDICATE ICMP_EQ ICMP_SLT ICMP_SGT ICMP_SGE ICMP_ULT CMP_EXPORT \
                  LT_EX STORE STD ST VADD VMUL VEXTRACT VSTORE_CONTIG";
    for (opcodes, arity) in [(unary, 1), (binary, 2), ("MUL_ADD SEL", 3)] {
        let short_ones = |sources: usize| {
            let slots = opcodes.split(' ').map(|it| format!("{it} {}> $1", "$0 ".repeat(sources)));
            let listing = program(&[&Vec::from_iter(slots).join(";")]).to_string();
            let query = r#"'executes(id, opcode), breaks("Z1", id, message)' --format tsv"#;
            let workspace = Workspace::empty().with("p.yaml", listing);
            let run = workspace.run(&format!("query --program p.yaml --target zeonica {query}"));
            run.succeeds().stdout.matches("has fewer sources").count()
        };
        assert_eq!([arity - 1, arity].map(short_ones), [opcodes.split(' ').count(), 0]);
    }
}

#[test]
fn vectors_and_scalars_do_not_mix() {
    let sum = "VADD $0 $0 > $1; VECTOR.REDUCE.ADD $1 > $2; RET $2";
    on_zeonica(&[&format!("VLOAD_CONTIG #0 > $0; {sum}")]).succeeds().says("enable vectors");
    on_zeonica(&[&format!("LOAD #0 > $0; {sum}")]).exits(1).says("gets a scalar as source 0");
    on_zeonica(&["VEXTRACT #1 #0 > $0"]).exits(1).says("gets a scalar as source 0");
    on_zeonica(&["VBROADCAST #1 > $0; RET $0"]).exits(1).says("gets a vector as source 0");
}

#[test]
fn merged_keys_are_read() {
    let yaml = "one: &one {opcode: CONSTANT, src_operands: [{operand: 1}]}
array_config: {cores: [{entries: [{instructions: [{operations: [
  {<<: *one, dst_operands: [{operand: $0}]}]}]}]}]}";
    let workspace = Workspace::empty().with("p.yaml", yaml);
    workspace.run("check --program p.yaml --target zeonica").succeeds().prints("1 instruction");
}

#[test]
fn vectorcgra_needs_every_key_and_ports_in_capitals() {
    let run = check(&program(&PRODUCT), "--target vectorcgra").exits(1);
    run.says("error[V1]").says("`compiled_ii`").says("`time_step`");
    let sending = |port: &str| {
        let tiles = [&format!("CONSTANT #6 > {port}"), "CONSTANT #1 > $0; RETURN_VALUE WEST"];
        check(&in_full(program(&tiles), 2), "--target vectorcgra")
    };
    sending("EAST").succeeds();
    sending("East").exits(1).says("spells EAST as `East`");
}

#[test]
fn programs_differ_where_a_colour_or_a_spare_word_stalls_one() {
    let compare = |ours: &[&str], theirs: &[&str], flags: &str| {
        let [ours, theirs] = [ours, theirs].map(|tiles| in_full(program(tiles), 3).to_string());
        let workspace = Workspace::empty().with("a.yaml", ours).with("b.yaml", theirs);
        workspace.run(&format!("check --program a.yaml --against b.yaml {flags}"))
    };
    let red = ["CONSTANT #6 > EAST", "NOP; RET WEST"];
    for flags in ["", "--target zeonica"] {
        compare(&red, &["CONSTANT #6 > EAST:B", "NOP; RET WEST:B"], flags).succeeds();
        compare(&red, &["CONSTANT #6 > EAST:B", "NOP; RET WEST"], flags)
            .exits(1)
            .prints("sent in BLUE and read in RED");
        compare(&red, &["CONSTANT #6 > EAST", "NOP; RET WEST; MOV WEST:Y > $0"], flags)
            .exits(1)
            .prints("1 word never sent");
        compare(&["NOT WEST > EAST"], &["NOT WEST:B > EAST:Y"], flags)
            .exits(1)
            .prints("by WEST in BLUE")
            .prints("colour is RED, against YELLOW");
    }
}
