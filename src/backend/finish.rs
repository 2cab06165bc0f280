//! The edits that need no search: renamed registers, other opcodes, colours, merged moves, and order.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::repair::Log;
use crate::analysis::flow::Flow;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::engine::Row;
use crate::model::literal::is_symbol_char;
use crate::model::program::{Colour, OperandKind, Program};

pub struct Finishing<'a> {
    program: &'a mut Program,
    log: &'a mut Log,
    indices: FxHashMap<i64, usize>,
}

/// Where each id is among the instructions.
pub fn indices(program: &Program) -> FxHashMap<i64, usize> {
    program.instructions.iter().map(|instruction| instruction.id).zip(0..).collect()
}

/// The rows by their key. Two with one key contradict each other.
fn unique<K: Eq + Hash>(
    rows: &[Row],
    key: impl Fn(&Row) -> K,
) -> Result<FxHashMap<K, &Row>, Diagnostic> {
    let mut keyed: FxHashMap<K, &Row> = FxHashMap::default();
    for row in rows {
        match keyed.entry(key(row)) {
            Entry::Vacant(free) => _ = free.insert(row),
            Entry::Occupied(taken) => return Err(row.contradicts(taken.get())),
        }
    }
    Ok(keyed)
}

impl<'a> Finishing<'a> {
    pub fn new(program: &'a mut Program, log: &'a mut Log) -> Self {
        Self { indices: indices(program), program, log }
    }

    fn index(&self, row: &Row, column: usize) -> Result<usize, Diagnostic> {
        self.indices.get(&row.get(column)).copied().ok_or_else(|| row.no_instruction(column))
    }

    /// All at once, so that two registers can be swapped.
    pub fn rename(&mut self, rows: &[Row]) -> Result<(), Diagnostic> {
        if let Some(row) =
            rows.iter().find(|row| [1, 2].iter().any(|&at| !row.get::<Place>(at).is_storage()))
        {
            return Err(row.refused("a port cannot be renamed"));
        }
        let renamings = unique(rows, |row| (row.get::<Tile>(0), row.get::<Place>(1)))?;
        for instruction in &mut self.program.instructions {
            for operand in instruction.sources.iter_mut().chain(&mut instruction.destinations) {
                let Some(row) =
                    operand.place().and_then(|place| renamings.get(&(instruction.tile, place)))
                else {
                    continue;
                };
                let (from, to) = (row.get::<Place>(1), row.get::<Place>(2));
                if from != to {
                    operand.kind = OperandKind::Place(to);
                    self.log.add(instruction.id, row, format!("uses {to} in place of {from}"));
                }
            }
        }
        Ok(())
    }

    pub fn respell(&mut self, rows: &[Row]) -> Result<(), Diagnostic> {
        unique(rows, |row| row.get::<i64>(0))?;
        for row in rows {
            let (index, opcode) = (self.index(row, 0)?, row.text(1));
            if opcode.is_empty() || !opcode.chars().all(is_symbol_char) {
                return Err(row.refused("an opcode is made of `A-Za-z0-9_.$-`"));
            }
            let was =
                std::mem::replace(&mut self.program.instructions[index].opcode, opcode.into());
            if &*was != opcode {
                self.log.add(row.get(0), row, format!("was {was}, and is written {opcode}"));
            }
        }
        Ok(())
    }

    pub fn colour(&mut self, rows: &[Row], flow: &Flow) -> Result<(), Diagnostic> {
        unique(rows, |row| (row.get::<i64>(0), row.get::<Place>(1)))?;
        for row in rows {
            let (index, port, colour) =
                (self.index(row, 0)?, row.get::<Place>(1), Colour::parse(row.text(2)));
            if colour == Colour::Other {
                return Err(row.refused("the colours are RED, YELLOW and BLUE"));
            }
            let mut destinations = self.program.instructions[index].destinations.iter_mut();
            let sent = destinations.find(|to| to.place() == Some(port) && !port.is_storage());
            let sent = sent.ok_or_else(|| row.refused("the instruction writes no such port"))?;
            if std::mem::replace(&mut sent.colour, colour) != colour {
                self.log.add(row.get(0), row, format!("writes {port} in {}", colour.name()));
            }
        }
        for (reader, position, supply) in flow.reads().filter(|_| !rows.is_empty()) {
            let colour = supply.outlet.operand(self.program).colour;
            self.program.instructions[reader].sources[position].colour = colour;
        }
        Ok(())
    }

    /// Moves each instruction after those that are to be listed before it. Rows that form a
    /// circle leave its instructions as they were.
    pub fn reorder(&mut self, rows: &[Row]) -> Result<(), Diagnostic> {
        let count = self.program.instructions.len();
        let (mut followers, mut blockers) = (vec![Vec::new(); count], vec![0; count]);
        for row in rows {
            let (first, second) = (self.index(row, 0)?, self.index(row, 1)?);
            let slot = |index: usize| {
                (self.program.instructions[index].tile, self.program.instructions[index].slot)
            };
            if slot(first) != slot(second) {
                return Err(row.refused("they are not in one slot of one tile"));
            }
            followers[first].push((second, row));
            blockers[second] += 1;
        }
        let mut ready: BTreeSet<usize> = (0..count).filter(|&index| blockers[index] == 0).collect();
        let mut ranks = vec![count; count];
        for rank in 0..count {
            let Some(next) = ready.pop_first() else { break };
            ranks[next] = rank;
            for &(follower, row) in &followers[next] {
                blockers[follower] -= 1;
                ready.extend((blockers[follower] == 0).then_some(follower));
                if follower < next {
                    self.log.add(
                        row.get(0),
                        row,
                        format!("is listed before {}", row.get::<i64>(1)),
                    );
                }
            }
        }
        self.program.instructions.sort_by_key(|listed| {
            (listed.tile.row_major(), listed.slot, ranks[self.indices[&listed.id]])
        });
        self.indices = indices(self.program);
        Ok(())
    }

    pub fn merge(&mut self, rows: &[Row]) -> Result<(), Diagnostic> {
        let mut targets: FxHashMap<i64, &Row> = FxHashMap::default();
        for row in rows.iter().filter(|row| row.get::<i64>(0) != row.get::<i64>(1)) {
            targets.entry(row.get(0)).or_insert(row);
        }
        // The row that ends each chain of merges, or one on the circle that it runs into.
        let last = |row| {
            std::iter::successors(Some(row), |row: &&Row| targets.get(&row.get(1)).copied())
                .take(rows.len() + 1)
                .last()
                .unwrap_or(row)
        };
        for row in rows.iter().filter(|row| row.get::<i64>(0) != row.get::<i64>(1)) {
            let (end, chosen) = (last(row), targets[&row.get(0)]);
            if let Some(back) = targets.get(&end.get(1)) {
                return Err(end.contradicts(back));
            } else if end.get::<i64>(1) != last(chosen).get::<i64>(1) {
                return Err(row.contradicts(chosen));
            }
            let (from, into) = (self.index(row, 0)?, self.index(end, 1)?);
            let [spare, kept] = [from, into].map(|index| &self.program.instructions[index]);
            let is_alike = (spare.tile, spare.time) == (kept.tile, kept.time)
                && spare.reads().eq(kept.reads());
            if !is_alike
                || ![spare, kept].iter().all(|mov| self.program.machine.is_move(&mov.opcode))
            {
                return Err(row.refused("they are not two moves of one source in one cycle"));
            }
            let destinations = std::mem::take(&mut self.program.instructions[from].destinations);
            if !destinations.is_empty() {
                self.log.add(
                    end.get(1),
                    row,
                    format!("does the work of move {} too", row.get::<i64>(0)),
                );
                self.log.add(row.get(0), row, format!("is merged into move {}", end.get::<i64>(1)));
            }
            self.program.instructions[into].destinations.extend(destinations);
        }
        self.program.instructions.retain(|instruction| !targets.contains_key(&instruction.id));
        Ok(())
    }
}
