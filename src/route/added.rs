//! Turns the `added_move` rows into instructions, which no route numbers or orders.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::assemble::{WriteRanks, blank, creation_rank, stray_row};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::engine::Relations;
use crate::model::kernel::Kernel;
use crate::model::program::Instruction;

pub struct Move {
    /// That of the first route that it starts.
    rank: usize,
    instruction: Instruction,
}

/// In creation order. The writes that they take over leave `ranks`.
pub fn moves(
    kernel: &Kernel,
    relations: &Relations,
    ranks: &mut WriteRanks,
    errors: &mut Vec<Diagnostic>,
) -> Vec<Move> {
    let ranked = relations.added_move.iter().map(|&row @ (op, result, _, _, to)| {
        (ranks.remove(&(op, result, to)).unwrap_or(usize::MAX), row)
    });
    let mut rows: Vec<_> = ranked.collect();
    rows.sort_unstable();
    let (mut moves, mut positions) = (Vec::new(), FxHashMap::default());
    for (rank, (id, result, time, from, to)) in rows {
        let placed = kernel.operation(id).and_then(|op| Some((op, op.placement()?.tile)));
        let Some((op, tile)) = placed.filter(|_| (0..=bounds::NUMBER).contains(&time)) else {
            let row = format!("added_move({id}, {result}, {time}, {from}, {to})");
            errors.push(stray_row(row, "that is no placed operation, or no cycle"));
            continue;
        };
        let position = *positions.entry((id, result, time, from)).or_insert_with(|| {
            let (opcode, sources) = ("DATA_MOV".into(), smallvec![from.into()]);
            let instruction = Instruction { opcode, sources, ..blank(op, tile, time, kernel.ii) };
            moves.push(Move { rank, instruction });
            moves.len() - 1
        });
        moves[position].instruction.destinations.push(to.into());
    }
    moves
}

/// Numbers the moves on from the largest id, and puts each before the instructions of its route.
/// `instructions` are in creation order, and the first `placed` are no moves.
pub fn insert(
    kernel: &Kernel,
    mut moves: Vec<Move>,
    instructions: &mut Vec<Instruction>,
    placed: usize,
) {
    if moves.is_empty() {
        return;
    }
    let largest = instructions.iter().map(|instruction| instruction.id).max().unwrap_or(0);
    let mut by_column: Vec<_> = moves.iter_mut().map(|added| &mut added.instruction).collect();
    by_column.sort_by_key(|instruction| (instruction.tile.x, instruction.tile.y, instruction.slot));
    by_column.into_iter().zip(largest + 1..).for_each(|(instruction, id)| instruction.id = id);

    moves.extend(instructions.drain(placed..).map(|instruction| {
        let rank = instruction.origin.and_then(|mov| creation_rank(kernel, mov));
        Move { rank: rank.unwrap_or(usize::MAX), instruction }
    }));
    // The sort is stable, so an added move stays first among those of its rank.
    moves.sort_by_key(|ranked| ranked.rank);
    instructions.extend(moves.into_iter().map(|ranked| ranked.instruction));
}
