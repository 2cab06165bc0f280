//! The checker against a naive replay, on small changes to every fixture's program.

mod compound;
pub mod mutants;
mod program;
mod replay;

use rayon::prelude::*;
use tilerules::{Architecture, Format};

pub use program::{Instruction, Program};

use crate::corpus::{cases_in, fixtures, read};
use crate::mapping::{self, Shape};
use replay::{Meaning, Verdict};

/// Each with a description of its change.
type Mutants = Vec<(String, Program)>;

/// Returns the replay's verdict on each mutant.
fn compare(
    name: &str,
    mlir: &str,
    architecture: &str,
    mutate: fn(&Program) -> Mutants,
) -> Vec<Verdict> {
    let architecture = Architecture::parse("architecture.yaml", architecture).unwrap();
    let mut verdicts = Vec::new();
    for kernel in tilerules::parse(name, mlir).unwrap() {
        let generated = tilerules::generate(&kernel, &architecture).unwrap();
        let original = Program::parse(&generated.program.render(Format::Yaml));
        let meaning = Meaning::of(&original);
        assert_eq!(meaning.judge(&original), Verdict::Kept, "{name}: the original");
        verdicts.par_extend(mutate(&original).par_iter().map(|(change, mutant)| {
            let program = tilerules::Program::parse("mutant.yaml", &mutant.to_yaml()).unwrap();
            let checked = tilerules::check(&kernel, &architecture, &program);
            let verdict = meaning.judge(mutant);
            let agrees = match (verdict, &checked) {
                (Verdict::Kept, checked) => checked.is_ok(),
                (Verdict::StartsOddly, Ok(warnings)) => {
                    warnings.iter().any(|warning| warning.message().contains("starts early"))
                }
                (Verdict::StartsOddly | Verdict::Circles | Verdict::Moved, _) => true,
                (Verdict::Changed, Ok(_)) => {
                    meaning.judge(&as_mapped(mutant, &original)) != Verdict::Changed
                }
                (Verdict::Changed, Err(_)) => true,
            };
            let said = checked.map_or_else(|error| error.to_string(), |_| "it holds".into());
            assert!(agrees, "{name}: {change}: the replay says {verdict:?}, the check: {said}");
            verdict
        }));
    }
    verdicts
}

/// The replay knows no meanings. This undoes the changes to an operation that keep its own.
fn as_mapped(mutant: &Program, original: &Program) -> Program {
    const COMMUTATIVE: &str =
        "ADD MUL AND OR XOR FADD FMUL FADD_FADD FMUL_FADD MUL_ADD ICMP_EQ ICMP_NE PHI GEP";
    const COPIES: &str = "CONSTANT ARITH.CONSTANT LLVM.MLIR.CONSTANT MEMREF.GET_GLOBAL GRANT_ALWAYS SEXT ZEXT CAST_TRUNC";
    let is_among = |names: &str, opcode: &str| names.split(' ').any(|name| name == opcode);
    let mut restored = mutant.clone();
    for changed in &mut restored.instructions {
        let mut namesakes = original.instructions.iter().filter(|mapped| mapped.id == changed.id);
        let Some(mapped) = namesakes.next() else { continue };
        if changed.is_move() && is_among(COPIES, &mapped.opcode) {
            changed.opcode.clone_from(&mapped.opcode);
        }
        let is_swapped = changed.sources.first() != mapped.sources.first();
        let is_permuted = mapped.sources.iter().all(|source| changed.sources.contains(source));
        if is_among("FUSED_OP LOAD_INDEXED STORE_INDEXED", &mapped.opcode) && is_permuted {
            // Only its body or its strides say which of its sources commute.
            changed.sources.clone_from(&mapped.sources);
        } else if is_swapped && is_among(COMMUTATIVE, &mapped.opcode) && changed.sources.len() > 1 {
            changed.sources.swap(0, 1);
        }
    }
    restored
}

fn of_fixtures(mutate: fn(&Program) -> Mutants) -> Vec<Verdict> {
    let compared = cases_in(&fixtures()).into_iter().flat_map(|case| {
        let (mlir, architecture) = (case.join("mapped.mlir"), case.join("architecture.yaml"));
        compare(&case.display().to_string(), &read(mlir), &read(architecture), mutate)
    });
    compared.collect()
}

fn of_random_mappings(mutate: fn(&Program) -> Mutants) -> Vec<Verdict> {
    let compared = (0..mapping::seeded(24).cases.into()).flat_map(|seed| {
        let mapping = mapping::generate(&Shape { operations: 6, ..Shape::random(seed) }, seed);
        compare(&format!("seed {seed}"), &mapping.mlir, &mapping.architecture, mutate)
    });
    compared.collect()
}

fn compound_mutants(program: &Program, count: u32) -> Mutants {
    (0..count.into()).map(|seed| compound::mutant(program, seed)).collect()
}

fn assert_both_verdicts_occur(verdicts: &[Verdict]) {
    let count = |wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count();
    let (kept, changed) = (count(Verdict::Kept), count(Verdict::Changed));
    println!("of {} mutants, {kept} keep the meaning, and {changed} change it", verdicts.len());
    assert!(kept > 50 && changed > 1000);
}

/// A prime stride, so that the sample does not keep to one kind of change.
fn some_mutants(program: &Program) -> Mutants {
    mutants::of(program).into_iter().step_by(7).collect()
}

#[test]
fn the_checker_agrees_with_a_replay_on_a_sample_of_the_mutants() {
    assert_both_verdicts_occur(
        &[of_fixtures(some_mutants), of_random_mappings(some_mutants)].concat(),
    );
}

#[test]
#[ignore = "takes minutes"]
fn the_checker_agrees_with_a_replay_on_every_mutant() {
    assert_both_verdicts_occur(&of_fixtures(mutants::of));
    assert_both_verdicts_occur(&of_random_mappings(mutants::of));
}

#[test]
fn the_checker_agrees_with_a_replay_when_several_instructions_change() {
    let mut verdicts = of_fixtures(|program| compound_mutants(program, mapping::seeded(60).cases));
    verdicts.extend(of_random_mappings(|program| compound_mutants(program, 120)));
    assert_both_verdicts_occur(&verdicts);
    assert!(verdicts.contains(&Verdict::StartsOddly));
}
