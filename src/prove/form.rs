//! Checks that the program is a well-formed modulo schedule: its ids, slots, tiles and moves.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Proof;
use super::error::{CheckError, Malformation, locate_unit};
use super::rewrites::meaning_of;
use crate::base::diagnostic::Diagnostic;
use crate::model::configured::Access;
use crate::model::program::{Instruction, OperandKind, Quirk};

pub fn check(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    let program = proof.program;
    for (tile, _) in program.quirks.iter().filter(|(_, quirk)| *quirk == Quirk::SeveralEntries) {
        findings.push(locate_unit(proof.input, CheckError::SecondEntry(*tile).describe()));
    }
    for (tile, _) in program.quirks.iter().filter(|(_, quirk)| *quirk == Quirk::Retimed) {
        findings.push(CheckError::Retimed(*tile).describe());
    }
    if !proof.runs_as_listed() {
        check_function_units(proof, findings);
    }
    // Only a kernel's operations are known by their ids.
    let needs_ids =
        proof.input.is_some() || !proof.runs_as_listed() && !program.omitted_keys.contains("id");
    let is_self_timed = !proof.runs_as_listed() && is_self_timed(proof);
    let mut ids =
        FxHashMap::with_capacity_and_hasher(program.instructions.len(), Default::default());
    for (index, instruction) in proof.instructions() {
        let mut report = |error| findings.push(proof.report(index, error));
        // An operation that is there twice has been reported as such.
        let operation = |index: usize| proof.operation(index).map(|op| op.id);
        if needs_ids
            && let Some(other) = ids.insert(instruction.id, index)
            && (operation(index).is_none() || operation(index) != operation(other))
        {
            report(CheckError::DuplicateId(proof.instruction(other).inst_ref()));
        }
        let slot = instruction.time % program.ii;
        if instruction.slot != slot {
            report(CheckError::WrongSlot { stated: instruction.slot, slot });
        }
        let stage = if is_self_timed { 0 } else { instruction.time / program.ii };
        if instruction.invalid_iterations != stage {
            let stated = instruction.invalid_iterations;
            report(CheckError::WrongStage { stated, stage, is_self_timed });
        }
        if let Some(to) = instruction.destinations.iter().find(|to| to.place().is_none()) {
            report(CheckError::BadDestination(to));
        }
        if let Some(fault) = malformation(proof, index) {
            report(CheckError::Malformed { fault, sources: &instruction.sources });
        }
    }
}

/// Without a kernel to ask, a program is self-timed if it has II 1, reads a stationary value and
/// skips no firing.
fn is_self_timed(Proof { input, program, .. }: &Proof) -> bool {
    let as_listed = || {
        let sources = program.instructions.iter().flat_map(|instruction| &instruction.sources);
        let mut configured = sources.filter_map(|source| source.literal()?.as_configured());
        program.ii == 1
            && configured.any(|source| source.access == Access::Value)
            && program.instructions.iter().all(|instruction| instruction.invalid_iterations == 0)
    };
    input.map_or_else(as_listed, |input| input.kernel.is_self_timed())
}

pub fn malformation<'a>(proof: &Proof<'a>, index: usize) -> Option<Malformation<'a>> {
    let instruction = proof.instruction(index);
    if !proof.array.has_tile(instruction.tile) && !proof.is_faulty(index) {
        return Some(Malformation::OffArray);
    } else if proof.operation(index).is_some() {
        return None;
    }
    let is_move = proof.program.machine.is_move(&instruction.opcode);
    if proof.input.is_some()
        && !is_move
        && let Some(meaning) = meaning_of(&proof.program.machine, &instruction.opcode)
    {
        if meaning.is_return() {
            return Some(Malformation::ExtraReturn);
        } else if meaning.is_load() || meaning.is_store() {
            return Some(Malformation::ExtraAccess);
        }
    }
    let mut sources = instruction.sources.iter();
    let unreadable = sources.find(|source| match source.kind {
        OperandKind::Place(_) => false,
        // Without a kernel, a move from a literal may be one of the operations.
        OperandKind::Literal(_) => is_move && proof.input.is_some(),
        OperandKind::Unknown(_) => true,
    });
    let has_second_result =
        instruction.destinations.iter().any(|destination| destination.result > 0);
    if is_move && instruction.destinations.is_empty() && !proof.runs_as_listed() {
        Some(Malformation::NoDestination)
    } else if has_second_result && (is_move || proof.input.is_some()) {
        Some(Malformation::SecondResult)
    } else if is_move && instruction.sources.len() != 1 {
        Some(Malformation::MoveArity(instruction.sources.len()))
    } else {
        unreadable.map(Malformation::BadSource)
    }
}

/// A tile starts one instruction a cycle, apart from moves.
fn check_function_units(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    let needs_unit = |&(index, instruction): &(usize, &Instruction)| {
        let is_as_placed = proof.operation(index).is_some_and(|op| op.opcode == instruction.opcode);
        (is_as_placed || !proof.program.machine.is_move(&instruction.opcode))
            && !proof.is_faulty(index)
    };
    let mut starters = FxHashMap::default();
    for (index, instruction) in proof.instructions().filter(needs_unit) {
        let slot = instruction.time % proof.program.ii;
        match starters.entry((instruction.tile, slot)) {
            Entry::Vacant(free) => drop(free.insert(instruction)),
            Entry::Occupied(taken) => {
                let other = taken.get().inst_ref();
                findings
                    .push(proof.report(index, CheckError::FunctionUnitConflict { slot, other }));
            }
        }
    }
}
