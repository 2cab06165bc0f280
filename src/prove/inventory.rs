//! Checks that each placed operation is there once, where it is mapped and with its own fields.

use rustc_hash::FxHashSet;

use super::error::{CheckError, locate_unit};
use super::{CheckInput, Proof};
use crate::base::diagnostic::{Diagnostic, InstRef};
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::program::Instruction;

/// In lock step with another II, every slot means something else, so nothing more is worth saying.
pub fn wrong_ii(input: &CheckInput) -> Option<Diagnostic> {
    let (stated, mapped) = (input.program.ii, input.kernel.ii);
    (stated != mapped && !input.may_be_remapped)
        .then(|| locate_unit(Some(input), CheckError::WrongIi { stated, mapped }.describe()))
}

/// Returns the operations that are missing or misplaced.
pub fn check(input: &CheckInput, findings: &mut Vec<Diagnostic>) -> FxHashSet<OpId> {
    let CheckInput { kernel, array, program, .. } = input;
    let (stated, mapped) =
        ([program.columns, program.rows], [array.columns, array.rows].map(i64::from));
    if stated != mapped {
        findings
            .push(locate_unit(Some(input), CheckError::WrongGrid { stated, mapped }.describe()));
    }
    let (mut present, mut faulty) = (FxHashSet::default(), FxHashSet::default());
    for (index, instruction) in input.instructions() {
        if let Some(op) = input.operations[index] {
            let fault = if present.insert(op.id) {
                misplacement(input, op, instruction).or_else(|| bad_result(kernel, op, instruction))
            } else {
                Some(CheckError::RepeatedOperation(kernel.describe(op)))
            };
            if let Some(error) = fault {
                findings.push(input.report(index, error));
                faulty.insert(op.id);
                continue;
            }
        }
        let warnings = harmless_differences(input, index).into_iter().flatten();
        findings.extend(warnings.map(|warning| input.report(index, warning)));
    }
    for (op, placed) in kernel.placed().filter(|(op, _)| !present.contains(&op.id)) {
        let missing = InstRef {
            id: op.id.0,
            opcode: op.plain_opcode().into(),
            tile: placed.tile,
            cycle: placed.start,
        };
        findings.push(CheckError::MissingOperation(missing).describe().at(&kernel.source, op.span));
        faulty.insert(op.id);
    }
    faulty
}

fn misplacement(
    input: &CheckInput,
    op: &Operation,
    instruction: &Instruction,
) -> Option<CheckError<'static>> {
    let placed = op.placement()?;
    if input.may_be_remapped {
        None
    } else if instruction.tile != placed.tile {
        Some(CheckError::WrongTile(placed.tile))
    } else {
        (instruction.time != placed.start).then_some(CheckError::WrongCycle(placed.start))
    }
}

/// Nothing follows from a wrong field, so these come after the faults that break a value.
pub fn check_fields(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    for (index, instruction) in proof.instructions().filter(|&(index, _)| !proof.is_faulty(index)) {
        let fault = proof.operation(index).and_then(|op| wrong_field(op, instruction));
        findings.extend(fault.map(|error| proof.report(index, error)));
    }
}

fn wrong_field<'a>(op: &'a Operation, instruction: &'a Instruction) -> Option<CheckError<'a>> {
    let placed = op.placement()?;
    let (stated, mapped) = (&instruction.annotations, &placed.annotations);
    if let Some(differing) = stated.iter().find(|field| !mapped.contains(field)) {
        return Some(CheckError::WrongField(differing));
    }
    // The fields describe the kernel's opcode, so an instruction with another needs none.
    let lacking = mapped.iter().find(|field| !stated.contains(field))?;
    (*instruction.opcode == *op.plain_opcode()).then_some(CheckError::MissingField(lacking))
}

fn bad_result(
    kernel: &Kernel,
    op: &Operation,
    instruction: &Instruction,
) -> Option<CheckError<'static>> {
    // A part of an expansion has one result, and no name for it.
    let is_unnamed = kernel.unexpanded().operation(op.id).is_none();
    let count = op.results.iter().map(|group| group.count as usize).sum::<usize>()
        + usize::from(is_unnamed);
    let is_bad = |result: u32| result as usize >= count || op.handed_on(result).is_some();
    let bad = instruction.destinations.iter().find(|written| is_bad(written.result))?;
    let (result, place) = (bad.result, bad.place()?);
    Some(match op.handed_on(result) {
        Some(_) => CheckError::WritesHandedOnResult { result, place },
        None => CheckError::NoSuchResult { result, place, count },
    })
}

/// Fields that differ from the kernel's, and change no value.
fn harmless_differences<'a>(input: &CheckInput<'a>, index: usize) -> [Option<CheckError<'a>>; 2] {
    let instruction = input.instruction(index);
    let naming = match input.operations[index] {
        Some(op) => (instruction.id != op.id.0).then_some(CheckError::WrongId(op.id)),
        None => instruction.annotations.first().map(CheckError::ExtraField),
    };
    let (stated, mapped) = (instruction.latency, input.latency(index));
    [naming, (stated != mapped).then_some(CheckError::WrongLatency { stated, mapped })]
}
