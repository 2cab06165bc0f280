//! Every program that differs from one by a small change to one instruction.

use super::replay::PORTS;
use super::{Instruction, Program};

/// Each with a description of its change.
pub fn of(program: &Program) -> Vec<(String, Program)> {
    let mut mutants = Vec::new();
    for (index, original) in program.instructions.iter().enumerate() {
        let mut mutant = program.clone();
        mutant.instructions.remove(index);
        mutants.push((format!("drop {original}"), mutant));
        for variant in variants(program, original) {
            let (description, mut mutant) = (format!("{original} to {variant}"), program.clone());
            mutant.instructions[index] = variant;
            mutants.push((description, mutant));
        }
    }
    mutants
}

pub fn variants(program: &Program, original: &Instruction) -> Vec<Instruction> {
    let mut variants = Vec::new();
    let mut add = |change: &dyn Fn(&mut Instruction)| {
        let mut variant = original.clone();
        change(&mut variant);
        if variant != *original && variant.time >= 0 && !variants.contains(&variant) {
            variants.push(variant);
        }
    };
    for shift in [-1, 1, -program.ii, program.ii] {
        add(&|it| it.time += shift);
    }
    for opcode in ["FDIV", "CTRL_MOV"] {
        add(&|it| it.opcode = opcode.into());
    }
    for (at, source) in original.sources.iter().enumerate() {
        for other in alternatives(program, original, source) {
            add(&|it| it.sources[at] = other.clone());
        }
        (0..at).for_each(|earlier| add(&|it| it.sources.swap(earlier, at)));
    }
    for (at, (destination, _)) in original.destinations.iter().enumerate() {
        for other in alternatives(program, original, destination) {
            add(&|it| it.destinations[at].0 = other.clone());
        }
        (0..at).for_each(|earlier| add(&|it| it.destinations.swap(earlier, at)));
    }
    variants
}

/// A place becomes an unused one, or any that its tile uses: those are the hard ones to judge.
fn alternatives(program: &Program, instruction: &Instruction, operand: &str) -> Vec<String> {
    let is_port = |name: &str| PORTS.iter().any(|port| port.0 == name);
    let (unused, is_alike): (_, &dyn Fn(&str) -> bool) = match operand {
        _ if operand.starts_with('$') => ("$63", &|name| name.starts_with('$')),
        _ if is_port(operand) => ("NORTHEAST", &is_port),
        _ => return vec!["#12345".into()],
    };
    let neighbours = program.instructions.iter().filter(|it| it.tile == instruction.tile);
    let used =
        neighbours.flat_map(|it| it.sources.iter().chain(it.destinations.iter().map(|it| &it.0)));
    used.filter(|name| is_alike(name)).cloned().chain([unused.into()]).collect()
}
