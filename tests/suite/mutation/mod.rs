//! The checker against a naive replay, on every small change to every fixture's program.

mod mutants;
mod program;
mod replay;

use std::path::Path;

use rayon::prelude::*;
use tilerules::{Architecture, Format};

pub use program::{Instruction, Program};

use crate::corpus::{cases_in, fixtures, read};
use crate::mapping::{self, Shape};
use replay::Meaning;

/// Returns how many mutants keep the meaning, and how many change it.
fn compare(name: &str, mlir: &str, architecture: &str) -> (usize, usize) {
    let architecture = Architecture::parse("architecture.yaml", architecture).unwrap();
    let mut verdicts = Vec::new();
    for kernel in tilerules::parse(name, mlir).unwrap() {
        let generated = tilerules::generate(&kernel, &architecture).unwrap();
        let original = Program::parse(&generated.program.render(Format::Yaml));
        let meaning = Meaning::of(&original);
        assert!(meaning.is_kept_by(&original), "{name}: the replay rejects the original");
        verdicts.par_extend(mutants::of(&original).par_iter().map(|(change, mutant)| {
            let program = tilerules::Program::parse("mutant.yaml", &mutant.to_yaml()).unwrap();
            let checked = tilerules::check(&kernel, &architecture, &program).map(drop);
            let is_kept = meaning.is_kept_by(mutant);
            assert_eq!(checked.is_ok(), is_kept, "{name}: {change}: {checked:?}");
            is_kept
        }));
    }
    let kept = verdicts.iter().filter(|&&is_kept| is_kept).count();
    (kept, verdicts.len() - kept)
}

fn assert_both_verdicts_occur(counts: impl Iterator<Item = (usize, usize)>) {
    let (kept, changed) = counts.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    println!("{kept} mutants keep the meaning, and {changed} change it");
    assert!(kept > 50 && changed > 1000);
}

#[test]
fn the_checker_agrees_with_a_replay_on_every_mutant_of_the_fixtures() {
    let compare_case = |case: &Path| {
        let (mlir, architecture) = (case.join("mapped.mlir"), case.join("architecture.yaml"));
        compare(&case.display().to_string(), &read(mlir), &read(architecture))
    };
    assert_both_verdicts_occur(cases_in(&fixtures()).iter().map(|case| compare_case(case)));
}

#[test]
fn the_checker_agrees_with_a_replay_on_every_mutant_of_random_mappings() {
    assert_both_verdicts_occur((0..mapping::seeded(24).cases.into()).map(|seed| {
        let mapping = mapping::generate(&Shape { operations: 6, ..Shape::random(seed) }, seed);
        compare(&format!("seed {seed}"), &mapping.mlir, &mapping.architecture)
    }));
}
