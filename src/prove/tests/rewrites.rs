//! Operations that have become other instructions.

use super::*;
use crate::model::meaning::Meaning;
use crate::model::opcode::Opcode;

/// Offers every meaning under its own name, and `SLOPPY_LT`, which compares without signs.
fn target() -> Machine {
    let offer = |name: &str, meaning: &str| {
        (
            name.to_owned(),
            Opcode { meaning: meaning.into(), crashes_if_undefined: true, ..Opcode::default() },
        )
    };
    let all = Meaning::ALL.iter().map(|meaning| offer(meaning.name(), meaning.name()));
    let opcodes = all.chain([offer("SLOPPY_LT", "ICMP_ULT")]).collect();
    Machine {
        is_target: true,
        is_elastic: true,
        reads_float_bits: true,
        opcodes,
        ..Machine::default()
    }
}

fn target_where(opcode: &str, change: fn(&mut Opcode)) -> Machine {
    let mut machine = target();
    change(machine.opcodes.get_mut(opcode).unwrap());
    machine
}

/// `%a`, `%b` and `%c` arrive in `$0`, `$1` and `$2`. The steps follow, one a cycle, and the last
/// stands for the operation.
fn rewrite(machine: &Machine, operation: &str, steps: &str) -> Verdict {
    let (operation, types) = operation.rsplit_once(" : (").unwrap();
    let mut stated = types.split_once(')').unwrap().0.split(", ").filter(|name| !name.is_empty());
    let [a, b, c] = [(); 3].map(|()| stated.next().unwrap_or("i32"));
    let kernel = kernel(
        20,
        &format!(
            "%a = input() @ 0,0 0 : () -> {a}\n%b = input() @ 0,0 1 : () -> {b}
             %c = input() @ 0,0 2 : () -> {c}\n{operation} @ 0,0 19 : ({types}"
        ),
    );
    let steps = steps.rsplit("; ").zip((0..20).rev()).map(|(step, time)| {
        format!("\n{} 0,0 {time} {step}", if time == 19 { 4 } else { 100 + time })
    });
    let inputs = "1 0,0 0 INPUT -> $0\n2 0,0 1 INPUT -> $1\n3 0,0 2 INPUT -> $2";
    prove(&kernel, &program(machine, 20, &(inputs.to_owned() + &steps.collect::<String>())))
}

fn comparison(kind: &str, of: &str) -> String {
    let name = if of.starts_with('f') { "fcmp" } else { "icmp" };
    format!("%r = {name}(%a, %b) {{cmpType = \"{kind}\"}} : ({of}, {of}) -> i1")
}

const SUB: &str = "%r = sub(%a, %b) : (i32, i32) -> i32";

#[test]
fn a_wrong_rewrite_is_refused_with_the_values_that_tell() {
    for machine in [Machine::default(), target()] {
        rewrite(&machine, SUB, "SUB $0 $1").holds(0);
        rewrite(&machine, SUB, "MUL $1 #-1 -> $3; ADD $0 $3").holds(1);
        rewrite(&machine, SUB, "SUB $1 $0").fails("it gives");
        rewrite(&machine, &comparison("sgt", "i32"), "ICMP_SLT $1 $0").holds(1);
        rewrite(&machine, &comparison("sgt", "i32"), "ICMP_SGE $0 $1")
            .fails("for %a = 1 and %b = 1, it gives 1, and the operation gives 0");
        rewrite(&machine, &comparison("ne", "i64"), "XOR $0 $1 -> $3; ICMP_ULT #0 $3").holds(1);
    }
}

#[test]
fn a_rewrite_reads_only_its_own_operands_and_steps() {
    let stray = "should get an operand of SUB 4 (%r), but gets the result of INPUT 3";
    rewrite(&target(), SUB, "MUL $2 #-1 -> $3; ADD $0 $3").fails(stray);
    rewrite(&target(), SUB, "MUL $1 #-1 -> $0; ADD $0 $0").fails("does not compute SUB 4");
    rewrite(&target(), SUB, "ADD $0 $3 -> $4; MUL $1 #-1 -> $3; DATA_MOV $4")
        .fails("from the iteration before");
    rewrite(&target(), SUB, "ADD $3 $1 -> $3; SUB $0 $3").fails("from the iteration before");
    rewrite(&target(), SUB, "ADD $1 arg1 -> $3; SUB $0 $3").fails("but gets arg1");
}

#[test]
fn a_helper_only_computes_for_an_operation() {
    rewrite(&target(), SUB, "NOT $0 -> $3; SUB $0 $1").fails("no operation depends on it");
    rewrite(&target(), SUB, "LOAD $0 -> $3; SUB $3 $1")
        .fails("touches memory, and is no operation");
    rewrite(&target(), SUB, "RETURN_VALUE $0; SUB $0 $1").fails("returns, and is no operation");
    rewrite(&target(), SUB, "WIDGET $1 -> $3; SUB $0 $3").fails("the target does not offer WIDGET");
    rewrite(&target(), SUB, "NOT $1 $1 -> $3; SUB $0 $3").fails("NOT takes 1 source");
}

#[test]
fn an_opcode_means_what_the_target_says_unless_it_is_the_operations_own() {
    rewrite(&target(), &comparison("ult", "i32"), "SLOPPY_LT $0 $1").holds(1);
    rewrite(&target(), &comparison("slt", "i32"), "SLOPPY_LT $0 $1").fails("does not compute");
    let unsigned = target_where("ICMP_SLT", |opcode| opcode.meaning = "ICMP_ULT".into());
    rewrite(&unsigned, &comparison("slt", "i32"), "ICMP_SLT $0 $1").holds(0);
    rewrite(&unsigned, &comparison("sgt", "i32"), "ICMP_SLT $1 $0").fails("does not compute");
}

#[test]
fn a_literal_is_tried_with_its_neighbours_and_its_multiples() {
    let above = r#"%r = icmp(%a) {cmpType = "sgt", rhs_value = 123456 : i32} : (i32) -> i1"#;
    rewrite(&target(), above, "ICMP_SGE $0 #123457").holds(1);
    rewrite(&target(), above, "ICMP_SGE $0 #123458").fails("for %a = 123457,");
    let remainder = "%r = rem(%a) {rhs_value = 1000 : i32} : (i32) -> i32";
    rewrite(&target(), remainder, "DIV $0 #1000 -> $3; MUL_ADD $3 #-1000 $0").holds(1);
    rewrite(&target(), remainder, "UDIV $0 #1000 -> $3; MUL_ADD $3 #-1000 $0")
        .fails("for %a = -1,");
}

#[test]
fn a_literal_may_be_staged_or_spelt_as_any_word() {
    let less = "%r = sub(%a) {lhs_value = -2 : i32} : (i32) -> i32";
    rewrite(&target(), less, "SUB #4294967294 $0").holds(0);
    rewrite(&Machine::default(), less, "SUB #4294967294 $0").fails("should get #-2");
    rewrite(&target(), less, "CONSTANT #-2 -> $3; DATA_MOV $3 -> $4; SUB $4 $0").holds(0);
    rewrite(&target(), less, "CONSTANT #2 -> $3; SUB $3 $0").fails("which reads #2");
    let scaled = "%r = fmul(%a) {rhs_value = 2.0 : f32} : (f32) -> f32";
    rewrite(&target(), scaled, "FMUL $0 #1073741824").holds(0);
    rewrite(&target(), scaled, "FMUL #1073741824 $0").holds(1);
    rewrite(&target(), scaled, "FADD $0 $0").holds(1);
    rewrite(&target(), scaled, "FMUL $0 #2").fails("should get #1073741824");
}

#[test]
fn only_a_helper_of_literals_may_start_early_and_none_late() {
    let kernel = kernel(
        4,
        "%a = input() @ 0,0 8 : () -> i32
         %b = add(%a) {rhs_value = 6 : i32} @ 0,0 11 : (i32) -> i32",
    );
    let with = |helper: &str, sources: &str| {
        let lines = format!("1 0,0 8 INPUT -> $0\n9 0,0 {helper} -> $1\n2 0,0 11 ADD {sources}");
        prove(&kernel, &program(&target(), 4, &lines))
    };
    with("1 CONSTANT #6", "$0 $1").holds(0);
    with("1 MUL #2 #3", "$0 $1").holds(1);
    with("13 CONSTANT #6", "$0 $1").fails("starts too late");
    with("9 ADD $0 #0", "$1 #6").holds(1);
    with("5 ADD $0 #0", "$1 #6").fails("from the iteration before");
    with("1 GRANT_ONCE #6", "$0 $1").fails("from 2 iterations later");
}

#[test]
fn validity_counts_and_so_does_a_crash_on_an_invalid_word() {
    let lax = target_where("MUL_ADD", |opcode| opcode.ignored_validity = vec![2]);
    rewrite(&target(), SUB, "MUL_ADD $1 #-1 $0").holds(1);
    rewrite(&lax, SUB, "MUL_ADD $1 #-1 $0").fails("%a absent");
    let remainder = "%r = rem(%a, %b) : (i32, i32) -> i32";
    let bare = "DIV $0 $1 -> $3; MUL $3 $1 -> $3; SUB $0 $3";
    rewrite(&target(), remainder, bare).fails("at cycle 17 divides by zero");
    rewrite(&target_where("DIV", |opcode| opcode.crashes_if_undefined = false), remainder, bare)
        .holds(1);
    let guarded = "NOT $1 -> $3; OR $1 $3 -> $3; DIV $0 $3 -> $3; MUL $3 $1 -> $3; SUB $0 $3";
    rewrite(&target(), remainder, guarded).holds(1);
}

#[test]
fn a_narrow_value_has_any_upper_bits_on_a_target_and_an_i1_has_none() {
    let widen = "%r = zext(%a) : (i8) -> i32";
    rewrite(&target(), widen, "AND $0 #255").holds(1);
    rewrite(&target(), widen, "DATA_MOV $0").fails("in the word 0x");
    rewrite(&target(), "%r = sext(%a) : (i16) -> i32", "SHL $0 #16 -> $3; DIV $3 #65536").holds(1);
    rewrite(&target(), "%r = sext(%a) : (i1) -> i32", "SUB #0 $0").holds(1);
    let narrow = |to| format!("%r = cast(%a) {{cast_type = \"trunc\"}} : (i32) -> {to}");
    rewrite(&target(), &narrow("i8"), "DATA_MOV $0 -> $3").holds(1);
    rewrite(&target(), &narrow("i1"), "DATA_MOV $0 -> $3").fails("does not compute");
    rewrite(&target(), &narrow("i1"), "AND $0 #1").holds(1);
}

#[test]
fn floats_are_tried_on_infinities_and_nan() {
    let above = "FSUB $0 $1 -> $3; SUB $3 #1 -> $3; ICMP_ULT $3 #0x7F800000";
    rewrite(&target(), &comparison("ogt", "f64"), above).holds(1);
    rewrite(&target(), &comparison("ugt", "f32"), above).fails("NaN");
    let equal = "FSUB $0 $1 -> $3; SHL $3 #1 -> $3; NOT $3";
    rewrite(&target(), &comparison("oeq", "f32"), equal).fails("inf");
    let fused = "%r = fmul_fadd(%a, %b, %c) : (f32, f32, f32) -> f32";
    rewrite(&target(), fused, "FMUL $0 $1 -> $3; FADD $3 $2").holds(1);
}

#[test]
fn an_access_is_compared_by_its_address_and_what_it_stores() {
    let load = r#"%r = load_indexed(%a, %b) {lhs_value = "%arg0", strides = array<i64: 8, 1>} : (i32, i32) -> i32"#;
    rewrite(&target(), load, "MUL_ADD $0 #8 arg0 -> $3; ADD $3 $1 -> $3; LOAD $3").holds(1);
    rewrite(&target(), load, "ADD $0 arg0 -> $3; ADD $3 $1 -> $3; LOAD $3").fails("it loads word");
    rewrite(&target(), load, "MUL_ADD $0 #8 arg0 -> $3; ADD $3 $1")
        .fails("the operation loads word");
    let unknown_strides = r#"%r = gep(%a, %b) {lhs_value = "%arg0"} : (i64, i64) -> !llvm.ptr"#;
    rewrite(&Machine::default(), unknown_strides, "GEP arg0 $1 $0").fails("source 1 of GEP 4");
    let store = "store(%a, %b) : (i32, !llvm.ptr) -> ()";
    rewrite(&target(), store, "ADD $1 #0 -> $3; STORE $0 $3").holds(1);
    rewrite(&target(), store, "ADD $0 #1 -> $3; STORE $3 $1").fails("it stores 2 in word 1");
    rewrite(&target(), "return_void() : () -> ()", "RETURN_VOID #1").holds(1);
    rewrite(&target(), "return_value(%a) : (i32) -> ()", "RETURN_VOID $0").fails("returns 1");
}

#[test]
fn a_phi_of_three_is_a_phi_of_two_twice() {
    let phi = "%r = phi(%a, %b, %c) : (i32, i32, i32) -> i32";
    rewrite(&target(), phi, "PHI $0 $1 -> $3; PHI $3 $2").holds(1);
    rewrite(&target(), phi, "PHI $0 $1 -> $3; PHI $3 $1").fails("does not compute");
}

/// A loop whose `phi` takes `start` and a back edge, which arrives in `$1`.
fn in_loop(machine: &Machine, start: &str, phi: &str, lines: &str) -> Verdict {
    let kernel = kernel(
        4,
        &format!(
            "%r = reserve() : () -> i32
             %a = {start} @ 0,0 0 : () -> i32
             %p = {phi}(%a, %r) @ 0,0 1 : (i32, i32) -> i32
             %n = not(%p) @ 0,0 2 : (i32) -> i32
             ctrl_mov(%n, %r) : (i32, i32) -> ()"
        ),
    );
    let start = if start == "input()" { "INPUT" } else { "GRANT_ONCE #7" };
    let lines = format!("2 0,0 0 {start} -> $0\n4 0,0 2 NOT $2 -> $1\n{lines}");
    prove(&kernel, &program(machine, 4, &lines))
}

#[test]
fn phi_and_phi_start_replace_each_other_where_the_first_iteration_allows() {
    let (once, anything) = ("grant_once() {constant_value = 7 : i32}", "input()");
    let forcing = target_where("PHI_START", |opcode| opcode.forces_first_valid = true);
    let start = "3 0,0 1 PHI_START $0 $1 -> $2";
    in_loop(&target(), anything, "phi", start).holds(1);
    in_loop(&forcing, once, "phi", start).holds(1);
    in_loop(&forcing, anything, "phi", start).fails("in the first iteration, for %a absent");
    in_loop(&target(), once, "phi", "3 0,0 1 PHI_START $1 $0 -> $2")
        .fails("in the first iteration");
    let plain = "3 0,0 1 PHI $0 $3 -> $2\n9 0,0 4 DATA_MOV $1 -> $3";
    in_loop(&target(), once, "phi_start", plain).holds(1);
    rewrite(&target(), "%r = phi(%a, %b) : (i32, i32) -> i32", "PHI_START $0 $1")
        .fails("in the first iteration");
}

#[test]
fn a_phi_that_replaces_a_phi_start_needs_an_unwritten_register() {
    let kernel = kernel(
        4,
        "%r = reserve() : () -> i32
         %a = grant_once() {constant_value = 7 : i32} @ 0,0 0 : () -> i32
         %p = phi_start(%a, %r) @ 0,0 5 : (i32, i32) -> i32
         %n = not(%p) @ 0,0 7 : (i32) -> i32
         ctrl_mov(%n, %r) : (i32, i32) -> ()",
    );
    let with = |phi: &str, copy: &str| {
        let lines = format!(
            "2 0,0 0 GRANT_ONCE #7 -> $0\n9 0,0 2 DATA_MOV $0 -> {copy}
             3 0,0 5 {phi} $3 $1 -> $2\n4 0,0 7 NOT $2 -> $1"
        );
        prove(&kernel, &program(&target(), 4, &lines))
    };
    with("PHI", "$3").holds(1);
    with("PHI_START", "$3 $1").holds(0);
    with("PHI", "$3 $1").fails("%r absent while its register holds");
}
