use pretty_assertions::assert_eq;

use super::Meaning;
use crate::model::literal::{Literal, Precision};
use crate::model::opcode::{Executed, Opcode};
use crate::model::word::{Scalar, Word};

/// `ADD 1 ~2`, where `~` marks an invalid word.
fn parse(call: &str, operand: Scalar) -> (Meaning, Vec<Word>) {
    let mut parts = call.split(' ');
    let meaning = Meaning::from_name(parts.next().unwrap()).unwrap();
    let word = |text: &str| Word {
        bits: operand.bits_of(&Literal::number(text.trim_start_matches('~')).unwrap()).unwrap(),
        is_valid: !text.starts_with('~'),
    };
    (meaning, parts.map(word).collect())
}

fn check(operand: Scalar, result: Scalar, cases: &[(&str, &str)]) {
    for &(call, expected) in cases {
        let (meaning, sources) = parse(call, operand);
        let word = meaning.evaluate(operand, result, &sources, false);
        let shown = word.map_or_else(|undefined| undefined.to_string(), |word| result.show(word));
        assert_eq!(shown, expected, "{call}");
    }
}

fn check_opcode(opcode: &Opcode, is_first: bool, call: &str, expected: &str) {
    let (meaning, sources) = parse(call, Scalar::I32);
    let opcode = Opcode { meaning: meaning.name().into(), ..opcode.clone() };
    let show = |word: Word| format!("{}{}", if word.is_valid { "" } else { "~" }, word.bits as i32);
    let shown = match opcode.behaviour().unwrap().execute(&sources, is_first) {
        Executed::Gives(word) => show(word),
        Executed::Undefined(word, _) => format!("perhaps {}", show(word)),
        Executed::Crashes(_) => "crash".into(),
    };
    assert_eq!(shown, expected, "{call}");
}

#[test]
fn integers_wrap_at_their_width_and_take_their_sign_from_the_operation() {
    let byte = Scalar::Int(8);
    check(byte, byte, &[("ADD 127 1", "-128"), ("MUL_ADD 16 16 3", "3"), ("SHL 1 8", "0")]);
    check(byte, byte, &[("DIV -7 2", "-3"), ("UDIV -7 2", "124"), ("DIV -128 -1", "-128")]);
    check(byte, byte, &[("REM -7 2", "-1"), ("UREM -7 2", "1"), ("NOT 2", "0")]);
    check(byte, byte, &[("LRS -8 1", "124"), ("ARS -8 1", "-4"), ("ARS -8 100", "-1")]);
    check(byte, Scalar::Int(1), &[("ICMP_SLT -1 0", "1"), ("ICMP_ULT -1 0", "0")]);
    check(byte, Scalar::I32, &[("SEXT 200", "-56"), ("ZEXT 200", "200")]);
    check(Scalar::Int(1), Scalar::I32, &[("SEXT 1", "-1")]);
    check(Scalar::I64, byte, &[("CAST_TRUNC 257", "1"), ("CAST_INDEX_TO_INT 257", "1")]);
}

#[test]
fn floats_round_at_each_step_and_order_nan_as_asked() {
    let single = Scalar::F32;
    check(single, single, &[("FMUL_FADD 4097 4097 -16785408", "0.0"), ("FNEG 0", "-0.0")]);
    check(single, single, &[("FMAX nan 2", "2.0"), ("FMAXIMUM 2 nan", "NaN"), ("FMIN 3 2", "2.0")]);
    check(single, Scalar::Int(1), &[("FCMP_OGT nan 1", "0"), ("FCMP_UGT nan 1", "1")]);
    check(single, Scalar::Int(1), &[("FCMP_ONE 0.0 -0.0", "0"), ("FCMP_ULE 2 1", "0")]);
    check(single, Scalar::I32, &[("CAST_FPTOSI -2.9", "-2")]);
    let half = Scalar::Float(Precision::Half);
    check(half, half, &[("FADD 2048 1", "2048.0")]);
}

#[test]
fn an_absent_source_makes_the_result_absent_except_at_a_phi() {
    let int = Scalar::I32;
    check(int, int, &[("ADD ~1 2", "absent"), ("SEL 1 2 ~3", "absent"), ("DIV ~1 0", "absent")]);
    check(int, int, &[("PHI ~1 ~2 3", "3"), ("GRANT_PREDICATE 5 0", "absent")]);
    check(int, int, &[("PHI 1 2", "has two valid sources"), ("REM 1 0", "divides by zero")]);
    check(int, int, &[("GRANT_ONCE 1", "absent"), ("ADD 1", "lacks a source")]);
}

#[test]
fn an_opcode_departs_from_its_meaning_as_its_facts_say() {
    let plain = Opcode::default();
    check_opcode(&plain, false, "UDIV 1 0", "perhaps 0");
    check_opcode(&plain, false, "UDIV 1 ~0", "~0");
    check_opcode(&plain, false, "PHI 1 2", "perhaps 1");
    check_opcode(&plain, false, "PHI ~1 ~2 3", "~0");
    check_opcode(&plain, false, "SEL 3 1 2", "2");
    check_opcode(&plain, true, "PHI_START ~1 2", "~1");
    let strict = Opcode { crashes_if_undefined: true, ..Opcode::default() };
    check_opcode(&strict, false, "DIV ~1 ~0", "crash");
    check_opcode(&strict, false, "SEL ~-1 1 2", "crash");
    let forcing = Opcode { forces_first_valid: true, ..Opcode::default() };
    check_opcode(&forcing, true, "GRANT_ONCE ~4", "4");
    check_opcode(&forcing, false, "GRANT_ONCE 4", "~4");
    let lax = Opcode { ignored_validity: vec![1], compares_validity: true, ..Opcode::default() };
    check_opcode(&lax, false, "ICMP_EQ 4 ~4", "0");
    check_opcode(&lax, false, "ICMP_EQ ~4 ~4", "~1");
}
