//! The edits of finished instructions, which need no search: omitted writes, renamed registers,
//! colours, other opcodes, the order within a slot, and merged moves.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::repair::{Note, Repair};
use crate::analysis::reaching_defs::ReachingDefs;
use crate::base::diagnostic::Diagnostic;
use crate::engine::{Reason, Row, Session, rows};
use crate::model::literal::is_symbol_char;
use crate::model::program::{Colour, OperandKind, Program};

pub fn finish(
    session: &mut Session,
    program: Program,
    repairs: &mut Vec<Repair>,
) -> Result<Program, Diagnostic> {
    let mut finisher = Finisher { indices: indices(&program), program, repairs };
    let view = &mut session.look_at_own(&finisher.program);
    let (omitted, renamed) = (view.rows()?, view.rows()?);
    finisher.omit(&omitted)?;
    finisher.rename(&renamed)?;

    let view = &mut session.look_at_own(&finisher.program);
    let (coloured, respelt) = (view.rows()?, view.rows()?);
    let (listed_before, merged) = (view.rows()?, view.rows()?);
    finisher.colour(&coloured)?;
    finisher.respell(&respelt)?;
    finisher.reorder(&listed_before)?;
    finisher.merge(&merged)?;
    Ok(finisher.program)
}

pub fn omission(row: &Row<rows::Omitted>) -> Repair {
    Note::new(Some(&row.reason), format!("no longer writes {}", row.place)).about(row.id)
}

/// Where each id is among the instructions.
fn indices(program: &Program) -> FxHashMap<i64, usize> {
    program.instructions.iter().map(|instruction| instruction.id).zip(0..).collect()
}

/// The rows by their key. Two with one key contradict each other.
fn unique<T, K: Eq + Hash>(
    rows: &[Row<T>],
    key: impl Fn(&T) -> K,
) -> Result<FxHashMap<K, &Row<T>>, Diagnostic> {
    let mut keyed: FxHashMap<K, &Row<T>> = FxHashMap::default();
    for row in rows {
        match keyed.entry(key(row)) {
            Entry::Vacant(free) => _ = free.insert(row),
            Entry::Occupied(taken) => return Err(row.reason.contradicts(&taken.get().reason)),
        }
    }
    Ok(keyed)
}

struct Finisher<'a> {
    program: Program,
    repairs: &'a mut Vec<Repair>,
    indices: FxHashMap<i64, usize>,
}

impl Finisher<'_> {
    fn index(&self, id: i64, reason: &Reason) -> Result<usize, Diagnostic> {
        self.indices.get(&id).copied().ok_or_else(|| reason.no_instruction(id))
    }

    fn note(&mut self, id: i64, reason: &Reason, action: String) {
        self.repairs.push(Note::new(Some(reason), action).about(id));
    }

    /// A move that is left with no destination goes. Nothing that stays may read what goes.
    fn omit(&mut self, rows: &[Row<rows::Omitted>]) -> Result<(), Diagnostic> {
        if rows.is_empty() {
            return Ok(());
        }
        let omitted = unique(rows, |row| (row.id, row.place))?;
        let Program { instructions, machine, .. } = &self.program;
        let goes = |index: usize| {
            let it = &instructions[index];
            machine.is_move(&it.opcode) && it.writes().all(|to| omitted.contains_key(&(it.id, to)))
        };
        for read in ReachingDefs::of(&self.program).def_uses(&self.program) {
            let row = omitted.get(&(instructions[read.writer].id, read.place));
            if let Some(row) = row.filter(|_| !goes(read.reader)) {
                return Err(row.reason.refused("an instruction reads that"));
            }
        }
        let gone: FxHashSet<_> =
            (0..instructions.len()).filter(|&it| goes(it)).map(|it| instructions[it].id).collect();

        self.program.instructions.retain(|instruction| !gone.contains(&instruction.id));
        for instruction in &mut self.program.instructions {
            let id = instruction.id;
            let stays = |place| !omitted.contains_key(&(id, place));
            instruction.destinations.retain(|to| to.place().is_none_or(stays));
        }
        self.repairs.extend(rows.iter().map(omission));
        self.indices = indices(&self.program);
        Ok(())
    }

    /// All at once, so that two registers can be swapped.
    fn rename(&mut self, rows: &[Row<rows::Renamed>]) -> Result<(), Diagnostic> {
        if let Some(row) = rows.iter().find(|row| !row.from.is_storage() || !row.to.is_storage()) {
            return Err(row.reason.refused("a port cannot be renamed"));
        }
        let renamings = unique(rows, |row| (row.tile, row.from))?;
        for instruction in &mut self.program.instructions {
            for operand in instruction.sources.iter_mut().chain(&mut instruction.destinations) {
                let row = operand.place().and_then(|it| renamings.get(&(instruction.tile, it)));
                if let Some(row) = row.filter(|row| row.from != row.to) {
                    operand.kind = OperandKind::Place(row.to);
                    let action = format!("uses {} in place of {}", row.to, row.from);
                    self.repairs.push(Note::new(Some(&row.reason), action).about(instruction.id));
                }
            }
        }
        Ok(())
    }

    fn respell(&mut self, rows: &[Row<rows::Respelt>]) -> Result<(), Diagnostic> {
        unique(rows, |row| row.id)?;
        for row in rows {
            let (index, opcode) = (self.index(row.id, &row.reason)?, row.opcode.as_str());
            if opcode.is_empty() || !opcode.chars().all(is_symbol_char) {
                return Err(row.reason.refused("an opcode is made of `A-Za-z0-9_.$-`"));
            }
            let was =
                std::mem::replace(&mut self.program.instructions[index].opcode, opcode.into());
            if &*was != opcode {
                self.note(row.id, &row.reason, format!("was {was}, and is written {opcode}"));
            }
        }
        Ok(())
    }

    fn colour(&mut self, rows: &[Row<rows::Coloured>]) -> Result<(), Diagnostic> {
        if rows.is_empty() {
            return Ok(());
        }
        unique(rows, |row| (row.id, row.port))?;
        let reads = ReachingDefs::of(&self.program).def_uses(&self.program);
        let mut colours = FxHashMap::default();
        for row in rows {
            let (index, colour) = (self.index(row.id, &row.reason)?, Colour::parse(&row.colour));
            if colour == Colour::Other {
                return Err(row.reason.refused("the colours are RED, YELLOW and BLUE"));
            }
            let mut destinations = self.program.instructions[index].destinations.iter_mut();
            let sent =
                destinations.find(|to| to.place() == Some(row.port) && !row.port.is_storage());
            let sent =
                sent.ok_or_else(|| row.reason.refused("the instruction writes no such port"))?;
            if std::mem::replace(&mut sent.colour, colour) != colour {
                self.note(row.id, &row.reason, format!("writes {} in {}", row.port, colour.name()));
            }
            colours.insert((index, row.port), colour);
        }
        for read in reads {
            if let Some(&colour) = colours.get(&(read.writer, read.place)) {
                self.program.instructions[read.reader].sources[read.position].colour = colour;
            }
        }
        Ok(())
    }

    /// A topological sort that keeps the listing's order where it can. Rows that form a cycle leave
    /// its instructions as they were.
    fn reorder(&mut self, rows: &[Row<rows::ListedBefore>]) -> Result<(), Diagnostic> {
        let count = self.program.instructions.len();
        let (mut followers, mut blockers) = (vec![Vec::new(); count], vec![0; count]);
        for row in rows {
            let (first, second) =
                (self.index(row.id, &row.reason)?, self.index(row.other, &row.reason)?);
            let [one, other] = [first, second].map(|index| &self.program.instructions[index]);
            if (one.tile, one.slot) != (other.tile, other.slot) {
                return Err(row.reason.refused("they are not in one slot of one tile"));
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
                if blockers[follower] == 0 {
                    ready.insert(follower);
                }
                if follower < next {
                    self.note(row.id, &row.reason, format!("is listed before {}", row.other));
                }
            }
        }
        self.program.instructions.sort_by_key(|listed| {
            (listed.tile.row_major(), listed.slot, ranks[self.indices[&listed.id]])
        });
        self.indices = indices(&self.program);
        Ok(())
    }

    fn merge(&mut self, rows: &[Row<rows::Merged>]) -> Result<(), Diagnostic> {
        let rows: Vec<_> = rows.iter().filter(|row| row.id != row.into).collect();
        let mut targets: FxHashMap<i64, &Row<rows::Merged>> = FxHashMap::default();
        rows.iter().for_each(|&row| _ = targets.entry(row.id).or_insert(row));
        // The row that ends a chain of merges, or one on the cycle that the chain runs into.
        let last = |row| {
            let next = |row: &&Row<rows::Merged>| targets.get(&row.into).copied();
            std::iter::successors(Some(row), next).take(rows.len() + 1).last().unwrap_or(row)
        };
        for &row in &rows {
            let (end, chosen) = (last(row), targets[&row.id]);
            if let Some(back) = targets.get(&end.into) {
                return Err(end.reason.contradicts(&back.reason));
            } else if end.into != last(chosen).into {
                return Err(row.reason.contradicts(&chosen.reason));
            }
            let (from, into) =
                (self.index(row.id, &row.reason)?, self.index(end.into, &end.reason)?);
            let [spare, kept] = [from, into].map(|index| &self.program.instructions[index]);
            let are_alike = (spare.tile, spare.time) == (kept.tile, kept.time)
                && spare.reads().eq(kept.reads())
                && [spare, kept].iter().all(|mov| self.program.machine.is_move(&mov.opcode));
            if !are_alike {
                return Err(row
                    .reason
                    .refused("they are not two moves of one source in one cycle"));
            }
            let destinations = std::mem::take(&mut self.program.instructions[from].destinations);
            if !destinations.is_empty() {
                self.note(end.into, &row.reason, format!("does the work of move {} too", row.id));
                self.note(row.id, &row.reason, format!("is merged into move {}", end.into));
            }
            self.program.instructions[into].destinations.extend(destinations);
        }
        self.program.instructions.retain(|instruction| !targets.contains_key(&instruction.id));
        Ok(())
    }
}
