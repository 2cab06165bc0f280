//! Tells which of the MLIR's routes each move of a given program belongs to.
//!
//! An id's digits are no evidence: a repaired program numbers its new moves on from the largest id,
//! so they look like those of some route.

use rustc_hash::FxHashMap;

use crate::model::program::{Instruction, Program};

/// `given`, with an origin only for a move that `mapped` has too: one with the same id on the same
/// tile or, failing that, one that does the same in the same cycle.
pub fn confirmed(given: &Program, mapped: &Program) -> Program {
    let is_move = |instruction: &Instruction| given.machine.is_move(&instruction.opcode);
    let action = |mov: &Instruction| (mov.tile, mov.time, mov.reads().next(), mov.writes().next());
    let moves = mapped.instructions.iter().filter(|instruction| is_move(instruction));
    let by_action: FxHashMap<_, _> = moves.clone().map(|mov| (action(mov), mov.origin)).collect();
    let by_id: FxHashMap<_, _> = moves.map(|mov| ((mov.tile, mov.id), mov.origin)).collect();
    let mut program = given.clone();
    for mov in program.instructions.iter_mut().filter(|instruction| is_move(instruction)) {
        let named = by_id.get(&(mov.tile, mov.id));
        // Once the schedule has changed, another value may pass there in that cycle.
        let alike = by_action.get(&action(mov)).filter(|_| given.ii == mapped.ii);
        mov.origin = named.or(alike).copied().flatten();
    }
    program
}
