//! Every placed operation is there once, as the kernel placed it and with the kernel's fields.

use rustc_hash::FxHashSet;

use super::{CheckInput, Proof, REGENERATE};
use crate::base::diagnostic::{Diagnostic, InstRef};
use crate::base::wording::counted;
use crate::model::kernel::{OpId, Operation};
use crate::model::program::Instruction;

/// In lock step with another II, every slot means something else, so nothing more is worth saying.
pub fn wrong_ii(CheckInput { kernel, program, .. }: &CheckInput) -> Option<Diagnostic> {
    (program.ii != kernel.ii && !program.machine.is_elastic).then(|| {
        let message = format!(
            "the program's `compiled_ii` is {}, and the kernel's is {}",
            program.ii, kernel.ii
        );
        kernel
            .error_at(kernel.span, message)
            .help("check the program against the kernel that it was made for")
    })
}

/// Returns the operations that are missing or misplaced.
pub fn check(subject: &CheckInput, findings: &mut Vec<Diagnostic>) -> FxHashSet<OpId> {
    let CheckInput { kernel, array, program, .. } = subject;
    if (program.columns, program.rows) != (array.columns.into(), array.rows.into()) {
        let message = format!(
            "the program states a {}x{} grid, and the kernel is mapped onto {}x{}",
            program.columns, program.rows, array.columns, array.rows
        );
        findings.push(kernel.error_at(kernel.span, message).into_warning());
    }
    let (mut present, mut faulty) = (FxHashSet::default(), FxHashSet::default());
    for (index, instruction) in subject.instructions() {
        if let Some(op) = subject.operations[index] {
            let fault = if present.insert(op.id) {
                misplacement(subject, op, instruction).or_else(|| ghost_result(op, instruction))
            } else {
                Some(format!("repeats {}, which must be there once", kernel.describe(op)))
            };
            if let Some(predicate) = fault {
                findings.push(subject.finding(index, &predicate).help(REGENERATE));
                faulty.insert(op.id);
                continue;
            }
        }
        let warnings = harmless_differences(subject, index).into_iter().flatten();
        findings
            .extend(warnings.map(|predicate| subject.finding(index, &predicate).into_warning()));
    }
    for (op, placed) in kernel.placed().filter(|(op, _)| !present.contains(&op.id)) {
        let missing = InstRef {
            id: op.id.0,
            opcode: op.plain_opcode().into(),
            tile: placed.tile,
            cycle: placed.start,
        };
        let mut error = kernel.error_at(op.span, format!("{missing} is missing from the program"));
        error.details.instruction = Some(missing);
        findings.push(error.help(REGENERATE));
        faulty.insert(op.id);
    }
    faulty
}

fn misplacement(subject: &CheckInput, op: &Operation, instruction: &Instruction) -> Option<String> {
    let placed = op.placement()?;
    if subject.program.machine.is_elastic {
        None
    } else if instruction.tile != placed.tile {
        Some(format!("should be on tile {}", placed.tile))
    } else {
        (instruction.time != placed.start)
            .then(|| format!("should be at cycle {}, when it reads its operands", placed.start))
    }
}

/// Nothing follows from a wrong field, so these come after the faults that break a value.
pub fn check_fields(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    for (index, instruction) in proof.instructions().filter(|&(index, _)| !proof.is_faulty(index)) {
        let fault = proof.operation(index).and_then(|op| wrong_field(op, instruction));
        findings.extend(fault.map(|predicate| proof.finding(index, &predicate).help(REGENERATE)));
    }
}

fn wrong_field(op: &Operation, instruction: &Instruction) -> Option<String> {
    let placed = op.placement()?;
    let (stated, wanted) = (&instruction.annotations, &placed.annotations);
    if let Some(differing) = stated.iter().find(|field| !wanted.contains(field)) {
        return Some(format!("has another `{}` than the kernel", differing.key));
    }
    // The fields describe the kernel's opcode, so they go when it does.
    let lacking = wanted.iter().find(|field| !stated.contains(field))?;
    (*instruction.opcode == *op.plain_opcode())
        .then(|| format!("lacks the kernel's `{}`, {}", lacking.key, lacking.value))
}

fn ghost_result(op: &Operation, instruction: &Instruction) -> Option<String> {
    let count: usize = op.results.iter().map(|group| group.count as usize).sum();
    let is_ghost = |result: u32| result as usize >= count || op.handed_on(result).is_some();
    let ghost = instruction.destinations.iter().find(|written| is_ghost(written.result))?;
    let (result, place) = (ghost.result, ghost.place()?);
    Some(match op.handed_on(result) {
        Some(_) => format!("writes result {result} to {place}, which only a move can hand on"),
        None => format!("writes result {result} to {place}, and has {}", counted(count, "result")),
    })
}

/// Fields that differ from the kernel's, and change no value.
fn harmless_differences(subject: &CheckInput, index: usize) -> [Option<String>; 2] {
    let (instruction, latency) = (subject.instruction(index), subject.latency(index));
    let naming = match subject.operations[index] {
        Some(op) => {
            (instruction.id != op.id.0).then(|| format!("does not have its `dfg_id`, {}", op.id))
        }
        None => (instruction.annotations.first())
            .map(|field| format!("states a `{}`, which the kernel does not give it", field.key)),
    };
    let timing = (instruction.latency != latency).then(|| match instruction.latency {
        1 => format!("lacks the kernel's `latency`, {latency}"),
        _ => format!("states another `latency` than the kernel's {latency}"),
    });
    [naming, timing]
}
