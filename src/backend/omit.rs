//! Takes destinations out of a program, and with its last one a move.

use std::collections::BTreeSet;

use super::repair::Log;
use crate::analysis::flow::{Flow, Outlet};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Place;
use crate::engine::Row;
use crate::model::program::Program;

/// Each row has an instruction and a place. Nothing that stays may read what goes.
pub fn omit(
    program: &mut Program,
    flow: &mut Flow,
    rows: &[Row],
    log: &mut Log,
) -> Result<(), Diagnostic> {
    if rows.is_empty() {
        return Ok(());
    }
    let omitted: BTreeSet<(i64, Place)> = rows.iter().map(|row| (row.get(0), row.get(1))).collect();
    // Where each instruction's destinations end up. One that is left with none goes, if it is a move.
    let mut outlets = Vec::new();
    let (mut instructions, mut supplies) = (Vec::new(), Vec::new());
    for (mut instruction, sources) in
        std::mem::take(&mut program.instructions).into_iter().zip(std::mem::take(&mut flow.0))
    {
        let mut moved = Vec::new();
        for to in std::mem::take(&mut instruction.destinations) {
            let stays = to.place().is_none_or(|place| !omitted.contains(&(instruction.id, place)));
            moved.push(stays.then_some(Outlet {
                writer: instructions.len(),
                destination: instruction.destinations.len(),
            }));
            instruction.destinations.extend(stays.then_some(to));
        }
        outlets.push((instruction.id, moved));
        if !instruction.destinations.is_empty() || !program.machine.is_move(&instruction.opcode) {
            instructions.push(instruction);
            supplies.push(sources);
        }
    }
    for supply in supplies.iter_mut().flatten().flatten() {
        let (id, moved) = &outlets[supply.outlet.writer];
        let blamed = || rows.iter().find(|row| row.get::<i64>(0) == *id).unwrap_or(&rows[0]);
        supply.outlet = moved[supply.outlet.destination]
            .ok_or_else(|| blamed().refused("an instruction reads that"))?;
    }
    (program.instructions, flow.0) = (instructions, supplies);
    for row in rows {
        log.add(row.get(0), row, format!("no longer writes {}", row.get::<Place>(1)));
    }
    Ok(())
}
