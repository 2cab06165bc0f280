//! Guesses the operation that each move of a program from a file was made for.
//!
//! A file does not say. The guess follows Neura's convention for ids, and only tells a finding or
//! the page where to point: no verdict depends on it.

use rustc_hash::FxHashMap;

use crate::base::grid::Cycle;
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::program::Program;

/// Fills in the `origin` of each move that has none.
pub fn guess(kernel: &Kernel, program: &mut Program) {
    let macs = kernel.placed().filter(|(op, _)| op.is_mac());
    let macs: FxHashMap<_, _> = macs.map(|(op, at)| ((at.tile, at.start), op.id)).collect();
    for instruction in &mut program.instructions {
        if instruction.origin.is_some() || !program.machine.is_move(&instruction.opcode) {
            continue;
        }
        let ids = [instruction.id, instruction.id / OpId::STRIDE].map(OpId).into_iter();
        let named = ids.filter_map(|id| kernel.operation(id)).find(|op| op.route().is_some());
        // The move that hands on a `mac`'s input may have the id of an unrelated route.
        let mac = macs.get(&(instruction.tile, instruction.time)).copied();
        instruction.origin = match named {
            Some(mov) if mac.is_none() || is_under_way(mov, instruction.time) => Some(mov.id),
            _ => mac,
        };
    }
}

/// Whether the route of `mov` can need an instruction at cycle `time`.
fn is_under_way(mov: &Operation, time: Cycle) -> bool {
    let route = mov.route().unwrap_or_default();
    route
        .first()
        .zip(route.last())
        .is_some_and(|(first, last)| first.time < time && time <= last.time)
}
