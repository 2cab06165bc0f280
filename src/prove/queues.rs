//! Checks the places that are queues.
//!
//! Invariant: each value that goes into a queue is taken out exactly once, by the readers of one slot,
//! in the order in which it went in, and before the queue overflows.

use std::collections::{BTreeMap, BTreeSet};

use super::Proof;
use super::error::CheckError;
use crate::analysis::reaching_defs::Write;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;

#[derive(Default)]
struct Traffic {
    /// The first write of each slot, in order.
    writes: Vec<Write>,
    /// The last reader of each slot.
    readers: BTreeMap<Cycle, usize>,
    /// For each slot's write, the cycles until it is read.
    waits: BTreeSet<(Cycle, Cycle)>,
}

pub fn check(proof: &Proof) -> Vec<Diagnostic> {
    let (machine, ii) = (&proof.program.machine, proof.program.ii);
    if machine.queues.is_empty() {
        return Vec::new();
    }
    let mut queues: BTreeMap<_, Traffic> = BTreeMap::new();
    let writes = proof.tracer.reaching_defs.groups().map(|group| group[0]);
    for write in writes.filter(|write| machine.queues.contains_key(&write.place)) {
        queues.entry((write.home.row_major(), write.place)).or_default().writes.push(write);
    }
    for (index, instruction) in proof.instructions() {
        for (_, read) in
            proof.tracer.reads(index).filter(|(_, read)| machine.queues.contains_key(&read.place))
        {
            let home = machine.home(instruction.tile, read.place);
            let traffic = queues.entry((home.row_major(), read.place)).or_default();
            traffic.readers.insert(read.time % ii, index);
            traffic
                .waits
                .extend(proof.tracer.latest(read).map(|it| (it.write.slot, read.time - it.at)));
        }
    }

    let faults =
        queues.into_iter().filter_map(|((_, place), Traffic { writes, readers, waits })| {
            let (reader, depth) = (readers.values().last().copied(), machine.queues[&place]);
            if writes.len() != readers.len() {
                let error = CheckError::UnbalancedQueue {
                    place,
                    writes: writes.len(),
                    reads: readers.len(),
                };
                return Some(
                    proof.report(reader.or(writes.first().map(|it| it.instruction))?, error),
                );
            } else if waits.is_empty() {
                return Some(proof.report(reader?, CheckError::DisorderedQueue(place)));
            }
            // A read makes room for a write of its own cycle.
            let mut words = writes.iter().zip(waits).zip(0..);
            let ((word, (_, wait)), _) = words.find(|&((_, (slot, wait)), position)| {
                later_write(&writes, position, depth, ii) < slot + wait
            })?;
            Some(proof.report(word.instruction, CheckError::QueueOverflow { place, wait, depth }))
        });
    faults.collect()
}

/// The cycle of the write that is `count` after number `position` of iteration 0.
fn later_write(writes: &[Write], position: i64, count: i64, ii: Cycle) -> Cycle {
    let (later, length) = (position + count, writes.len() as i64);
    writes[(later % length) as usize].slot + later / length * ii
}
