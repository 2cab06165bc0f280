//! Numbers the move rows, and shares equal ones.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::Instruction;
use super::assemble::{blank, creation_rank, stray_row};
use crate::array::Array;
use crate::diagnostic::Diagnostic;
use crate::grid::{Cycle, Place, Tile};
use crate::kernel::Kernel;
use crate::limits;
use crate::rules::Relations;

/// A move's k-th instruction has the id `dfg_id × ID_STRIDE + k`.
const ID_STRIDE: i64 = 10_000;

struct Row {
    rank: usize,
    time: Cycle,
    from: Place,
    to: Place,
    tile: Tile,
}

/// Appends the move instructions, in creation order, to those of the placed operations.
pub fn add(
    kernel: &Kernel,
    array: &Array,
    relations: &Relations,
    instructions: &mut Vec<Instruction>,
    errors: &mut Vec<Diagnostic>,
) {
    let rows = sorted_rows(kernel, array, relations, errors);
    let marked: FxHashSet<_> = relations.keeps_id.iter().copied().collect();
    let mut emitted = FxHashSet::with_capacity_and_hasher(rows.len(), Default::default());
    for route in rows.chunk_by(|first, second| first.rank == second.rank) {
        let mov = &kernel.operations[route[0].rank % kernel.operations.len()];
        let keeper =
            route.iter().position(|row| marked.contains(&(mov.id, row.time, row.from, row.to)));
        for (index, &Row { time, from, to, tile, .. }) in route.iter().enumerate() {
            let k = index - usize::from(keeper.is_some_and(|keeper| keeper < index));
            if emitted.insert((tile, time, from, to)) {
                instructions.push(Instruction {
                    id: if keeper == Some(index) {
                        mov.id.0
                    } else {
                        mov.id.0 * ID_STRIDE + k as i64
                    },
                    sources: smallvec![from.into()],
                    destinations: smallvec![to.into()],
                    ..blank(mov, tile, time, kernel.ii)
                });
            }
        }
    }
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
            Some(_) if !(0..=limits::NUMBER).contains(&time) => "that cycle is out of range",
            Some(rank) => {
                rows.push(Row { rank, time, from, to, tile });
                continue;
            }
        };
        errors
            .push(stray_row(format!("emitted_move({mov}, {tile}, {time}, {from}, {to})"), reason));
    }
    rows.sort_unstable_by_key(|row| (row.rank, row.time, row.from, row.to, row.tile.row_major()));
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
