//! Decides which instruction stands for which placed operation.
//!
//! The matching is greedy, and is not trusted: every later check holds an instruction to the
//! operation that it is matched with, so a wrong match can only reject a program.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::program::{Instruction, Program};

/// An instruction stands for the operation with its id or, failing that, with its tile and cycle.
///
/// A move may have any id, even one that is taken. So it stands only for an operation that no
/// other instruction does, as where a cast has become a copy.
pub fn match_operations<'a>(
    kernel: &'a Kernel,
    program: &Program,
    may_be_remapped: bool,
) -> Vec<Option<&'a Operation>> {
    let (machine, instructions) = (&program.machine, &program.instructions);
    let is_in_place = |op: &Operation, instruction: &Instruction| {
        let position = op.placement().map(|placed| (placed.tile, placed.start));
        position == Some((instruction.tile, instruction.time))
    };
    let fits =
        |op: &Operation, instruction: &Instruction| may_be_remapped || is_in_place(op, instruction);
    let named = |instruction: &Instruction| {
        kernel.operation(OpId(instruction.id)).filter(|op| op.placement().is_some())
    };
    let by_id = |instruction: &Instruction| {
        named(instruction).filter(|op| {
            !machine.is_move(&instruction.opcode)
                || op.opcode == instruction.opcode && is_in_place(op, instruction)
        })
    };
    let mut matches: Vec<_> = instructions.iter().map(by_id).collect();
    let pairs = instructions.iter().zip(&matches);
    let fitting = pairs.filter_map(|(instruction, op)| op.filter(|op| fits(op, instruction)));
    let mut settled: FxHashSet<OpId> = fitting.map(|op| op.id).collect();
    if settled.len() == kernel.placed().count() {
        return matches;
    }
    let match_moves = |matches: &mut [Option<&'a Operation>], settled: &mut FxHashSet<OpId>| {
        for (instruction, matched) in instructions.iter().zip(matches) {
            if matched.is_none() {
                let op = named(instruction);
                *matched = op.filter(|op| fits(op, instruction) && settled.insert(op.id));
            }
        }
    };
    // Where cycles may differ from the mapping's, an id says more than a position.
    if may_be_remapped {
        match_moves(&mut matches, &mut settled);
    }
    let open = kernel.placed().filter(|(op, _)| !settled.contains(&op.id));
    let by_position: FxHashMap<_, _> =
        open.map(|(op, placed)| ((placed.tile, placed.start, op.plain_opcode()), op)).collect();
    for (instruction, matched) in instructions.iter().zip(&mut matches) {
        let position = (instruction.tile, instruction.time, &*instruction.opcode);
        *matched = by_position.get(&position).copied().or(*matched);
    }
    settled.extend(matches.iter().flatten().map(|op| op.id));
    match_moves(&mut matches, &mut settled);
    matches
}
