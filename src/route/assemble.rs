//! Turns the emitted rows into a [`Program`]: it orders what the rules derived, and adds nothing.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{added, moves};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Place, Tile};
use crate::datalog::Texts;
use crate::engine::Relations;
use crate::model::array::Array;
use crate::model::kernel::{Input, Kernel, OpId, Operation, Placement, Role};
use crate::model::program::{Instruction, Operand, OperandKind, Program};

/// Also returns an error for each row of a user's rule that fits no instruction.
pub fn assemble(
    kernel: &Kernel,
    array: &Array,
    rows: &Relations,
    texts: &Texts,
) -> (Program, Vec<Diagnostic>) {
    let size = rows.tile.len() + rows.emitted_move.len();
    let (mut instructions, mut errors) = (Vec::with_capacity(size), Vec::new());
    let added = add_placed(kernel, rows, texts, &mut instructions, &mut errors);
    let placed = instructions.len();
    moves::add(kernel, moves::numbered(kernel, array, rows, &mut errors), &mut instructions);
    added::insert(kernel, added, &mut instructions, placed);
    if !rows.self_timed.is_empty() {
        instructions.iter_mut().for_each(|instruction| instruction.invalid_iterations = 0);
    }
    let mut program = Program {
        columns: array.columns.into(),
        rows: array.rows.into(),
        ii: kernel.ii,
        instructions,
        quirks: Vec::new(),
        omitted_keys: Default::default(),
        machine: Arc::default(),
    };
    // The sort is stable, so creation order breaks ties.
    program.sort();
    (program, errors)
}

/// A move's place in creation order: `data_mov`s in file order, then `ctrl_mov`s.
pub fn creation_rank(kernel: &Kernel, mov: OpId) -> Option<usize> {
    let position = *kernel.positions.get(&mov)?;
    match kernel.operations[position].role {
        Role::DataMove(_) => Some(position),
        Role::ControlMove(_) => Some(kernel.operations.len() + position),
        _ => None,
    }
}

/// An instruction for `op` that has no operands yet.
pub fn blank(op: &Operation, tile: Tile, time: Cycle, ii: Cycle) -> Instruction {
    Instruction {
        id: op.id.0,
        opcode: Arc::clone(&op.opcode),
        tile,
        time,
        slot: time % ii,
        invalid_iterations: time / ii,
        latency: 1,
        annotations: Box::default(),
        sources: Default::default(),
        destinations: Default::default(),
        origin: Some(op.id),
    }
}

pub fn stray_row(row: String, reason: &str) -> Diagnostic {
    Diagnostic::error(format!("a rule derives {row}, but {reason}"))
        .help("`tilerules why` shows which rule derives a row")
}

/// Returns the moves that write some of their results for them.
fn add_placed(
    kernel: &Kernel,
    rows: &Relations,
    texts: &Texts,
    instructions: &mut Vec<Instruction>,
    errors: &mut Vec<Diagnostic>,
) -> Vec<added::Move> {
    let opcodes: FxHashMap<_, _> = rows.emitted_as.iter().copied().collect();
    let mut reads: FxHashMap<(OpId, i64), Place> =
        rows.emitted_read.iter().map(|&(op, operand, place)| ((op, operand), place)).collect();
    let mut ranks = ranked_writes(kernel, rows);
    let added = added::moves(kernel, rows, &mut ranks, errors);
    let mut writes = destinations(ranks);
    for (op, placement) in kernel.placed() {
        let sources = op.inputs().map(|input| match input {
            Input::Literal(folded) => OperandKind::Literal(Box::new(folded.literal.clone())).into(),
            // The rules report a missing source; a debugging command still wants the rest.
            Input::Operand(index, operand) => match reads.remove(&(op.id, index as i64)) {
                Some(place) => place.into(),
                None => OperandKind::Unknown(kernel.source.slice(operand.span).into()).into(),
            },
        });
        let &Placement { tile, start, latency, ref annotations, .. } = placement;
        let mut instruction = Instruction {
            latency,
            annotations: annotations.as_slice().into(),
            sources: sources.collect(),
            destinations: writes.remove(&op.id).unwrap_or_default(),
            ..blank(op, tile, start, kernel.ii)
        };
        if let Some(opcode) = opcodes.get(&op.id) {
            instruction.opcode = texts.resolve(opcode).into();
        }
        instructions.push(instruction);
    }
    if let Some(((op, operand), place)) = reads.into_iter().min() {
        let row = format!("reads({op}, {operand}, {place})");
        errors.push(stray_row(row, "no placed operation has that operand"));
    }
    if let Some(op) = writes.into_keys().min() {
        errors.push(stray_row(format!("writes({op}, _, _)"), "that is no placed operation"));
    }
    added
}

/// For each operation, result and place, the creation rank of the first move that starts there.
pub type WriteRanks = FxHashMap<(OpId, i64, Place), usize>;

/// A write that a user's rule adds comes after all others.
fn ranked_writes(kernel: &Kernel, rows: &Relations) -> WriteRanks {
    let departures: FxHashMap<OpId, Place> = rows.departs.iter().copied().collect();
    let mut ranks: FxHashMap<_, _> =
        rows.emitted_write.iter().map(|&row| (row, usize::MAX)).collect();
    for &(mov, op, result) in &rows.carries {
        if let Some(rank) =
            departures.get(&mov).and_then(|&place| ranks.get_mut(&(op, result, place)))
        {
            *rank = creation_rank(kernel, mov).map_or(*rank, |own| own.min(*rank));
        }
    }
    ranks
}

fn destinations(ranks: WriteRanks) -> FxHashMap<OpId, smallvec::SmallVec<[Operand; 1]>> {
    let mut ranked: Vec<_> = ranks.into_iter().map(|(row, rank)| (rank, row)).collect();
    ranked.sort_unstable();
    let mut writes: FxHashMap<_, smallvec::SmallVec<_>> = FxHashMap::default();
    for (_, (op, result, place)) in ranked {
        let result = result.try_into().unwrap_or(u32::MAX);
        writes.entry(op).or_default().push(Operand { result, ..place.into() });
    }
    writes
}
