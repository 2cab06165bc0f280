//! Numbers the move rows, and shares equal ones.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::assemble::{blank, creation_rank, stray_row};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Place, Tile};
use crate::engine::Relations;
use crate::model::array::Array;
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::program::Instruction;

pub struct Row {
    rank: usize,
    id: i64,
    time: Cycle,
    from: Place,
    to: Place,
    tile: Tile,
}

impl Row {
    fn mov<'k>(&self, kernel: &'k Kernel) -> &'k Operation {
        &kernel.operations[self.rank % kernel.operations.len()]
    }
}

/// The rows that become instructions, in creation order.
pub fn numbered(
    kernel: &Kernel,
    array: &Array,
    relations: &Relations,
    errors: &mut Vec<Diagnostic>,
) -> Vec<Row> {
    let mut rows = sorted_rows(kernel, array, relations, errors);
    let marked: FxHashSet<_> = relations.keeps_id.iter().copied().collect();
    for route in rows.chunk_by_mut(|first, second| first.rank == second.rank) {
        let mov = route[0].mov(kernel).id;
        let keeper =
            route.iter().position(|row| marked.contains(&(mov, row.time, row.from, row.to)));
        for (index, row) in route.iter_mut().enumerate() {
            let k = index - usize::from(keeper.is_some_and(|keeper| keeper < index));
            row.id = if keeper == Some(index) { mov.0 } else { mov.0 * OpId::STRIDE + k as i64 };
        }
    }
    let mut emitted = FxHashSet::with_capacity_and_hasher(rows.len(), Default::default());
    rows.retain(|row| emitted.insert((row.tile, row.time, row.from, row.to)));
    rows
}

/// Appends the move instructions to those of the placed operations.
pub fn add(kernel: &Kernel, rows: Vec<Row>, instructions: &mut Vec<Instruction>) {
    instructions.extend(rows.into_iter().map(|row| Instruction {
        id: row.id,
        sources: smallvec![row.from.into()],
        destinations: smallvec![row.to.into()],
        ..blank(row.mov(kernel), row.tile, row.time, kernel.ii)
    }));
    renumber_if_ids_repeat(kernel, instructions);
}

fn sorted_rows(
    kernel: &Kernel,
    array: &Array,
    relations: &Relations,
    errors: &mut Vec<Diagnostic>,
) -> Vec<Row> {
    let mut rows = Vec::with_capacity(relations.emitted_move.len());
    for &(mov, tile, time, from, to) in &relations.emitted_move {
        let reason = match creation_rank(kernel, mov) {
            None => "that is no `data_mov` or `ctrl_mov`",
            Some(_) if !array.has_tile(tile) => "the array has no such tile",
            Some(_) if !(0..=bounds::NUMBER).contains(&time) => "that cycle is out of range",
            Some(rank) => {
                rows.push(Row { rank, id: mov.0, time, from, to, tile });
                continue;
            }
        };
        errors
            .push(stray_row(format!("emitted_move({mov}, {tile}, {time}, {from}, {to})"), reason));
    }
    // The rows come in a few long runs, which the stable sort only has to merge.
    rows.sort_by_key(|row| (row.rank, row.time, row.from, row.to, row.tile.row_major()));
    rows
}

/// Neura's formula collides in a large unit, and for a move whose `dfg_id` is 0. Then the
/// instructions without a `dfg_id` of their own count up from above the largest one.
fn renumber_if_ids_repeat(kernel: &Kernel, instructions: &mut [Instruction]) {
    let mut seen = FxHashSet::with_capacity_and_hasher(instructions.len(), Default::default());
    if instructions.iter().all(|instruction| seen.insert(instruction.id)) {
        return;
    }
    seen.clear();
    let mut next = kernel.operations.iter().map(|op| op.id.0).max().unwrap_or(0);
    for instruction in instructions {
        let is_own_id = instruction.origin.is_some_and(|op| op.0 == instruction.id);
        if !is_own_id || !seen.insert(instruction.id) {
            next += 1;
            instruction.id = next;
        }
    }
}
