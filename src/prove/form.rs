//! The program is a well-formed modulo schedule: its ids, slots, tiles and moves.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::input::overall_finding;
use super::rewrites::meaning_of;
use super::{Proof, REGENERATE};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::counted;
use crate::model::configured::Access;
use crate::model::program::{Instruction, Operand, OperandKind, Quirk};

const DECLARE: &str =
    "correct the instruction or, if the machine has that place, pass the `--rules` that declare it";

pub fn check(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    let program = proof.program;
    for (tile, _) in program.quirks.iter().filter(|(_, quirk)| *quirk == Quirk::SeveralEntries) {
        let message = format!("tile {tile} has instructions in a second entry");
        let help = "consumers load only a tile's first entry: merge them";
        findings.push(overall_finding(proof.subject, message).help(help));
    }
    for (tile, _) in program.quirks.iter().filter(|(_, quirk)| *quirk == Quirk::Retimed) {
        let message = format!("the stated cycles are no schedule, first on tile {tile}");
        let warning = Diagnostic::warning(message).note(
            "tiles wait for their words, so the cycles here follow from the order of the slots",
        );
        findings.push(warning.help("correct `time_step` and `index_per_ii`, or leave them out"));
    }
    if !proof.runs_as_listed() {
        check_function_units(proof, findings);
    }
    // Only a kernel's operations are known by their ids.
    let needs_ids =
        proof.subject.is_some() || !proof.runs_as_listed() && !program.omitted_keys.contains("id");
    let is_self_timed = !proof.runs_as_listed() && is_self_timed(proof);
    let mut ids =
        FxHashMap::with_capacity_and_hasher(program.instructions.len(), Default::default());
    for (index, instruction) in proof.instructions() {
        let mut report =
            |predicate: String, help| findings.push(proof.finding(index, &predicate).help(help));
        // An operation that is there twice has been reported as such.
        let operation = |index: usize| proof.operation(index).map(|op| op.id);
        if needs_ids
            && let Some(other) = ids.insert(instruction.id, index)
            && (operation(index).is_none() || operation(index) != operation(other))
        {
            let other = proof.instruction(other).inst_ref();
            report(format!("has the same id as {other}"), "give each instruction its own id");
        }
        let (slot, rounds) = (instruction.time % program.ii, instruction.time / program.ii);
        if instruction.slot != slot {
            let stated = instruction.slot;
            report(
                format!("is listed under `index_per_ii` {stated}, not {slot}"),
                "the slot is the cycle modulo II",
            );
        }
        let (rounds, reason) = match is_self_timed {
            true => (0, "a self-timed kernel skips no firing"),
            false => (rounds, "it is the cycle divided by II"),
        };
        if instruction.invalid_iterations != rounds {
            let stated = instruction.invalid_iterations;
            report(format!("has `invalid_iterations` {stated}, not {rounds}"), reason);
        }
        if let Some(stray) = instruction.destinations.iter().find(|to| to.place().is_none()) {
            report(format!("writes to {stray}, which is no register or port"), DECLARE);
        }
        if let Some(predicate) = malformation(proof, index) {
            let is_unknown = |source: &Operand| matches!(source.kind, OperandKind::Unknown(_));
            let help =
                if instruction.sources.iter().any(is_unknown) { DECLARE } else { REGENERATE };
            report(predicate, help);
        }
    }
}

/// Without the kernel, a program with a stationary value says so by skipping nothing.
fn is_self_timed(Proof { subject, program, .. }: &Proof) -> bool {
    let as_listed = || {
        let sources = program.instructions.iter().flat_map(|instruction| &instruction.sources);
        let mut configured = sources.filter_map(|source| source.literal()?.as_configured());
        program.ii == 1
            && configured.any(|source| source.access == Access::Value)
            && program.instructions.iter().all(|instruction| instruction.invalid_iterations == 0)
    };
    subject.map_or_else(as_listed, |subject| subject.kernel.is_self_timed())
}

pub fn malformation(proof: &Proof, index: usize) -> Option<String> {
    let instruction = proof.instruction(index);
    if !proof.array.has_tile(instruction.tile) && !proof.is_faulty(index) {
        return Some("is on a tile that is not in the array".into());
    } else if proof.operation(index).is_some() {
        return None;
    }
    let is_move = proof.program.machine.is_move(&instruction.opcode);
    if proof.subject.is_some()
        && !is_move
        && let Some(meaning) = meaning_of(&proof.program.machine, &instruction.opcode)
        && (meaning.is_load() || meaning.is_store() || meaning.is_return())
    {
        let deed = if meaning.is_return() { "returns" } else { "touches memory" };
        return Some(format!("{deed}, and is no operation of the kernel"));
    }
    let mut sources = instruction.sources.iter();
    let unreadable = sources.find(|source| match source.kind {
        OperandKind::Place(_) => false,
        // Only the kernel can tell that this copy of a literal is none of its operations.
        OperandKind::Literal(_) => is_move && proof.subject.is_some(),
        OperandKind::Unknown(_) => true,
    });
    let ghost = instruction.destinations.iter().any(|destination| destination.result > 0);
    Some(match instruction.sources.len() {
        _ if is_move && instruction.destinations.is_empty() && !proof.runs_as_listed() => {
            "has no destination".into()
        }
        _ if ghost && (is_move || proof.subject.is_some()) => "has only one result".into(),
        count if is_move && count != 1 => {
            format!("has {}, and a move takes one", counted(count, "source"))
        }
        _ => format!("reads {}, which is no register or port", unreadable?),
    })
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
                let predicate =
                    format!("starts in slot {slot} together with {}", taken.get().inst_ref());
                let help = "a tile starts one operation a slot: map the kernel again";
                findings.push(proof.finding(index, &predicate).help(help));
            }
        }
    }
}
