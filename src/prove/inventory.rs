//! Every placed operation is there once, as the kernel placed it, and nothing else but moves is.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Proof, REGENERATE, Subject};
use crate::base::diagnostic::{Culprit, Diagnostic};
use crate::base::wording::counted;
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::program::{Instruction, Program, Quirk};

/// An instruction stands for the operation with its id or, failing that, with its tile and cycle.
pub fn match_operations<'a>(kernel: &'a Kernel, program: &Program) -> Vec<Option<&'a Operation>> {
    let is_at = |op: &Operation, it: &Instruction| {
        op.placement().is_some_and(|placed| (placed.tile, placed.start) == (it.tile, it.time))
    };
    let by_id = |it: &Instruction| {
        let op = kernel.operation(OpId(it.id)).filter(|op| op.placement().is_some())?;
        // A move may have any id, even one that is taken.
        (!it.is_move() || op.opcode == it.opcode && is_at(op, it)).then_some(op)
    };
    let mut matches: Vec<_> = program.instructions.iter().map(by_id).collect();
    let pairs = || program.instructions.iter().zip(&matches);
    if pairs().all(|(it, op)| op.map_or(it.is_move(), |op| is_at(op, it))) {
        return matches;
    }
    let by_position: FxHashMap<_, _> = kernel
        .placed()
        .map(|(op, placed)| ((placed.tile, placed.start, &*op.opcode), op))
        .collect();
    let settled: FxHashSet<OpId> =
        pairs().filter_map(|(it, op)| op.filter(|op| is_at(op, it))).map(|op| op.id).collect();
    for (it, matched) in program.instructions.iter().zip(&mut matches) {
        let standing_there = by_position.get(&(it.tile, it.time, &*it.opcode));
        if let Some(&op) = standing_there.filter(|op| !settled.contains(&op.id)) {
            *matched = Some(op);
        }
    }
    matches
}

/// With another II, every slot means something else, so nothing more is worth saying.
pub fn wrong_ii(Subject { kernel, program, .. }: &Subject) -> Option<Diagnostic> {
    (program.ii != kernel.ii).then(|| {
        let message = format!(
            "the program's `compiled_ii` is {}, and the kernel's is {}",
            program.ii, kernel.ii
        );
        kernel
            .error_at(kernel.span, message)
            .help("check the program against the kernel that it was made for")
    })
}

pub fn check(proof: &mut Proof) {
    check_listing(proof);
    check_placed(proof);
    check_function_units(proof);
    let subject = proof.subject;
    let mut ids = FxHashMap::with_capacity_and_hasher(subject.operations.len(), Default::default());
    for (index, instruction) in subject.instructions() {
        let mut report = |predicate: String, help| {
            proof.findings.push(subject.finding(index, &predicate).help(help))
        };
        // An operation that is there twice has been reported as such.
        let operation = |index: usize| subject.operations[index].map(|op| op.id);
        if let Some(other) = ids.insert(instruction.id, index)
            && (operation(index).is_none() || operation(index) != operation(other))
        {
            let other = subject.instruction(other).culprit();
            report(format!("has the same id as {other}"), "give each instruction its own id");
        }
        let (slot, rounds) =
            (instruction.time % subject.kernel.ii, instruction.time / subject.kernel.ii);
        if instruction.slot != slot {
            let stated = instruction.slot;
            report(
                format!("is listed under `index_per_ii` {stated}, not {slot}"),
                "the slot is the cycle modulo II",
            );
        }
        if instruction.invalid_iterations != rounds {
            let stated = instruction.invalid_iterations;
            report(
                format!("has `invalid_iterations` {stated}, not {rounds}"),
                "it is the cycle divided by II",
            );
        }
        if let Some(stray) = instruction.destinations.iter().find(|it| it.place().is_none()) {
            report(format!("writes to {stray}, which is no register or port"), REGENERATE);
        }
        if subject.operations[index].is_none()
            && let Some(predicate) = not_a_move(subject, instruction)
        {
            report(predicate, REGENERATE);
        }
    }
}

fn not_a_move(subject: &Subject, instruction: &Instruction) -> Option<String> {
    Some(match instruction.sources.as_slice() {
        _ if !instruction.is_move() => "is neither an operation of the kernel nor a move".into(),
        _ if !subject.array.has_tile(instruction.tile) => {
            "is on a tile that is not in the array".into()
        }
        _ if instruction.destinations.is_empty() => "has no destination".into(),
        _ if instruction.destinations.iter().any(|it| it.result > 0) => {
            "has only one result".into()
        }
        [source] if source.place().is_some() => return None,
        [source] => format!("reads {source}, which is no register or port"),
        sources => format!("has {}, and a move takes one", counted(sources.len(), "source")),
    })
}

fn check_listing(proof: &mut Proof) {
    let Subject { kernel, array, program, .. } = proof.subject;
    if (program.columns, program.rows) != (array.columns.into(), array.rows.into()) {
        let message = format!(
            "the program states a {}x{} grid, and the kernel is mapped onto {}x{}",
            program.columns, program.rows, array.columns, array.rows
        );
        proof.findings.push(kernel.error_at(kernel.span, message).into_warning());
    }
    for (tile, _) in program.quirks.iter().filter(|(_, quirk)| *quirk == Quirk::SeveralEntries) {
        let error =
            kernel.error_at(kernel.span, format!("tile {tile} has instructions in a second entry"));
        proof.findings.push(error.help("consumers load only a tile's first entry: merge them"));
    }
}

fn check_placed(proof: &mut Proof) {
    let subject = proof.subject;
    let mut present = FxHashSet::default();
    for (index, instruction) in subject.instructions() {
        let Some(op) = subject.operations[index] else { continue };
        let fault = if present.insert(op.id) {
            misplacement(op, instruction)
        } else {
            Some(format!("repeats {}, which must be there once", subject.kernel.describe(op)))
        };
        if let Some(predicate) = fault {
            proof.findings.push(subject.finding(index, &predicate).help(REGENERATE));
            proof.faulty.insert(op.id);
        } else if instruction.id != op.id.0 {
            let predicate = format!("does not have its `dfg_id`, {}", op.id);
            proof.findings.push(subject.finding(index, &predicate).into_warning());
        } else if instruction.latency > 1 && instruction.latency != subject.latency(index) {
            let predicate =
                format!("states another `latency` than the kernel's {}", subject.latency(index));
            proof.findings.push(subject.finding(index, &predicate).into_warning());
        }
    }
    for (op, placed) in subject.kernel.placed().filter(|(op, _)| !present.contains(&op.id)) {
        let missing = Culprit {
            id: op.id.0,
            opcode: op.opcode.clone(),
            tile: placed.tile,
            cycle: placed.start,
        };
        let mut error =
            subject.kernel.error_at(op.span, format!("{missing} is missing from the program"));
        error.details.instruction = Some(missing);
        proof.findings.push(error.help(REGENERATE));
        proof.faulty.insert(op.id);
    }
}

fn misplacement(op: &Operation, instruction: &Instruction) -> Option<String> {
    let placed = op.placement()?;
    let differing = instruction.annotations.iter().find(|it| !placed.annotations.contains(it));
    if instruction.opcode != op.opcode {
        Some(format!("should have the opcode {}", op.opcode))
    } else if instruction.tile != placed.tile {
        Some(format!("should be on tile {}", placed.tile))
    } else if instruction.time != placed.start {
        Some(format!("should be at cycle {}, when it reads its operands", placed.start))
    } else {
        differing.map(|annotation| format!("has another `{}` than the kernel", annotation.key))
    }
}

/// A tile starts one operation a cycle.
fn check_function_units(proof: &mut Proof) {
    let subject = proof.subject;
    let mut starters = FxHashMap::default();
    for (index, instruction) in subject.instructions() {
        if subject.operations[index].is_none_or(|op| proof.faulty.contains(&op.id)) {
            continue;
        }
        let slot = instruction.time % subject.kernel.ii;
        match starters.entry((instruction.tile, slot)) {
            Entry::Vacant(free) => drop(free.insert(instruction)),
            Entry::Occupied(taken) => {
                let predicate =
                    format!("starts in slot {slot} together with {}", taken.get().culprit());
                let help = "a tile starts one operation a slot: map the kernel again";
                proof.findings.push(subject.finding(index, &predicate).help(help));
            }
        }
    }
}
