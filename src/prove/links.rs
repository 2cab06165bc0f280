//! Checks both ends of every link, from cycle 0 on.
//!
//! Invariant: each word crosses a link that exists and is read, each port that is read has a word,
//! and no FIFO overflows. A real array stalls otherwise, even if no operand depends on the word.

use std::cell::OnceCell;

use super::Proof;
use super::error::CheckError;
use super::trace::{Read, Symbolic, Tracer};
use crate::analysis::reaching_defs::Write;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Place, Tile};

pub fn check_links_exist(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    let help = OnceCell::new();
    for (index, instruction) in proof.instructions() {
        let tile = instruction.tile;
        let is_missing = |&port: &_| {
            !proof.program.across(tile, port).is_some_and(|to| proof.array.connects(tile, to))
                && !proof.is_host_port(tile, Place::Port(port))
        };
        if let Some(port) = instruction.writes().filter_map(Place::port).find(is_missing)
            && !proof.is_faulty(index)
        {
            let architecture = help.get_or_init(|| architecture_help(proof)).as_deref();
            let grid = [proof.array.columns, proof.array.rows];
            findings.push(proof.report(index, CheckError::NoSuchLink { port, grid, architecture }));
        }
    }
}

/// No architecture file has a link off the grid, so a program that uses one is itself at fault.
fn architecture_help(Proof { array, program, .. }: &Proof) -> Option<String> {
    let is_on_grid = |tile: Tile| tile.x < array.columns && tile.y < array.rows;
    let stays_on_grid = program.instructions.iter().all(|instruction| {
        let mut ports = instruction.writes().filter_map(Place::port);
        ports.all(|port| program.across(instruction.tile, port).is_some_and(is_on_grid))
    });
    stays_on_grid.then(|| array.mismatch_help())
}

/// The first read of a link's word.
#[derive(Clone, Copy)]
struct FirstRead {
    reader: usize,
    time: Cycle,
    /// The cycles since the write.
    wait: Cycle,
}

/// For each group of writes, who first takes it from a link.
fn first_reads(tracer: &Tracer) -> Vec<Option<FirstRead>> {
    let mut first_reads = vec![None::<FirstRead>; tracer.reaching_defs.groups().len()];
    for (reader, instruction) in tracer.program.instructions.iter().enumerate() {
        for (position, read) in tracer.reads(reader).filter(|(_, read)| !read.place.is_storage()) {
            let Some(event) = tracer.latest(read) else { continue };
            let time = tracer.reaching_defs.first_taken(instruction, position);
            let first_read = &mut first_reads[event.write.group];
            if first_read.is_none_or(|earliest| time < earliest.time) {
                *first_read = Some(FirstRead { reader, time, wait: read.time - event.at });
            }
        }
    }
    first_reads
}

/// The writes to a port that the neighbour never reads.
pub fn unread_words(proof: &Proof) -> Vec<Write> {
    let groups = proof.tracer.reaching_defs.groups().zip(first_reads(proof.tracer));
    let unread =
        groups.filter(|(group, first_read)| !group[0].place.is_storage() && first_read.is_none());
    unread.map(|(group, _)| group[0]).collect()
}

pub fn check_endpoints(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    let first_reads = first_reads(proof.tracer);
    let ends = Endpoints { proof, live: OnceCell::new() };
    for (group, &first_read) in proof.tracer.reaching_defs.groups().zip(&first_reads) {
        findings.extend(ends.sending_fault(group, first_read));
    }
    for (index, _) in proof.instructions() {
        if proof.tracer.carried(index).is_none() && !ends.is_live(index) {
            findings.push(proof.report(index, CheckError::DeadInstruction));
            continue;
        }
        let mut reads = proof.tracer.reads(index);
        findings.extend(reads.find_map(|(_, read)| ends.reading_fault(read)));
        findings.extend(ends.early_start(index));
    }
    if let Some(depth) = proof.program.machine.link_depth
        && proof.program.machine.is_elastic
    {
        check_depth(proof, &first_reads, depth, findings);
    }
}

/// Without a kernel, each instruction that is no move counts as one.
fn is_operation(proof: &Proof, index: usize) -> bool {
    match proof.input {
        Some(input) => input.operations[index].is_some(),
        None => proof.tracer.carried(index).is_none(),
    }
}

/// Liveness: for each instruction, whether it is an operation or some operation depends on it.
fn live(proof: &Proof) -> Vec<bool> {
    let tracer = proof.tracer;
    let mut is_live: Vec<_> =
        proof.instructions().map(|(index, _)| is_operation(proof, index)).collect();
    let mut pending: Vec<_> = (0..is_live.len()).filter(|&index| is_live[index]).collect();
    let mut is_reached = vec![false; tracer.reaching_defs.groups().len()];
    while let Some(reader) = pending.pop() {
        for (group, _) in tracer.reaching_defs.supplies(reader).flatten() {
            if std::mem::replace(&mut is_reached[group[0].group], true) {
                continue;
            }
            for write in group {
                if !std::mem::replace(&mut is_live[write.instruction], true) {
                    pending.push(write.instruction);
                }
            }
        }
    }
    is_live
}

struct Endpoints<'a> {
    proof: &'a Proof<'a>,
    /// Computed on demand: a correct program without helpers never asks.
    live: OnceCell<Vec<bool>>,
}

impl Endpoints<'_> {
    fn is_live(&self, index: usize) -> bool {
        is_operation(self.proof, index) || self.live.get_or_init(|| live(self.proof))[index]
    }

    /// A token is any word, so on an elastic machine a move may send one from an unwritten register.
    fn sends_a_token(&self, index: usize) -> bool {
        let (instruction, machine) = (self.proof.instruction(index), &self.proof.program.machine);
        machine.is_elastic
            && machine.is_move(&instruction.opcode)
            && instruction.reads().all(|from| from.register().is_some())
            && instruction.writes().all(|to| to.port().is_some())
    }

    /// By how many cycles a live move starts before the first value passes it.
    fn head_start(&self, index: usize) -> Cycle {
        let Some(Symbolic::Result { instruction, fired, .. }) = self.proof.tracer.carried(index)
        else {
            return 0;
        };
        let cycles = self.proof.instruction(instruction).time - fired;
        if cycles > 0 && self.is_live(index) { cycles } else { 0 }
    }

    /// The cycles for which a move may fire before its first value. In lock step it then moves
    /// nothing, but on an elastic machine it would take a word from the FIFO.
    fn grace(&self, index: usize) -> Cycle {
        if self.proof.program.machine.is_elastic { 0 } else { self.head_start(index) }
    }

    fn early_start(&self, index: usize) -> Option<Diagnostic> {
        let head_start = self.head_start(index);
        let first_value = self.proof.instruction(index).time + head_start;
        (head_start > 0).then(|| self.proof.report(index, CheckError::StartsEarly { first_value }))
    }

    fn sending_fault(&self, group: &[Write], first_read: Option<FirstRead>) -> Option<Diagnostic> {
        let (proof, first) = (self.proof, group[0]);
        let port = first.place.port()?;
        if proof.is_host_port(first.tile, first.place) {
            return None;
        }
        let Some(FirstRead { reader, time, wait }) = first_read else {
            let machine = &proof.program.machine;
            let due =
                (!machine.is_elastic).then(|| first.time + machine.link_latency(first.tile, port));
            return Some(proof.report(first.instruction, CheckError::UnreadWord { port, due }));
        };
        if let Some(second) = group.iter().find(|write| write.colour != first.colour) {
            let (colour, sent) = (second.colour, first.colour);
            let other = proof.instruction(first.instruction).inst_ref();
            let error = CheckError::SendersDifferInColour { port, colour, other, sent };
            return Some(proof.report(second.instruction, error));
        }
        let due = |write: &Write| write.time + self.grace(write.instruction) + wait;
        let lost = group.iter().find(|write| due(write) < time)?;
        let (due, reader) = (due(lost), proof.instruction(reader).inst_ref());
        Some(proof.report(lost.instruction, CheckError::ReaderStartsLate { port, due, reader }))
    }

    fn reading_fault(&self, read: Read) -> Option<Diagnostic> {
        let (proof, Read { instruction: index, place, .. }) = (self.proof, read);
        if proof.is_host_port(proof.instruction(index).tile, place) {
            return None;
        }
        let carried = proof.tracer.carried(index);
        let Some(event) = proof.tracer.latest(read) else {
            let is_live = self.is_live(index);
            if !is_live && self.sends_a_token(index) {
                return None;
            }
            return Some(proof.report(index, CheckError::UnwrittenSource { place, is_live }));
        };
        place.port()?;
        let (word, sender) = (event.write, proof.instruction(event.write.instruction));
        if word.colour != read.colour {
            let (colour, sender, sent) = (read.colour, sender.inst_ref(), word.colour);
            let error = CheckError::ReadsOtherColour { place, colour, sender, sent };
            return Some(proof.report(index, error));
        }
        // Only moves are checked further: an operation finds a back edge empty at first.
        let is_deadlock = carried? == Symbolic::Circle;
        (event.at + self.grace(index) < word.time).then(|| {
            let arrival = word.time + read.time - event.at;
            proof.report(index, CheckError::ReadsBeforeArrival { place, arrival, is_deadlock })
        })
    }
}

/// FIFO capacity: on a link of depth n, word k + n is written only after word k is read.
fn check_depth(
    proof: &Proof,
    first_reads: &[Option<FirstRead>],
    depth: i64,
    findings: &mut Vec<Diagnostic>,
) {
    let groups = proof.tracer.reaching_defs.groups().zip(first_reads);
    let mut words: Vec<_> =
        groups.filter_map(|(group, &first_read)| Some((group[0], first_read?.wait))).collect();
    let queue = |word: &Write| (word.tile.row_major(), word.place, word.colour);
    words.sort_by_key(|(word, _)| (queue(word), word.slot));
    for words in words.chunk_by(|(a, _), (b, _)| queue(a) == queue(b)) {
        let count = words.len() as i64;
        let overflow = words.iter().zip(0_i64..).find_map(|(&(word, wait), position)| {
            let behind = position.saturating_add(depth.max(0));
            let wrap = (behind / count).saturating_mul(proof.program.ii);
            let written = words[(behind % count) as usize].0.slot.saturating_add(wrap);
            (written <= word.slot + wait).then_some((word, wait))
        });
        findings.extend(overflow.map(|(word, wait)| {
            proof.report(
                word.instruction,
                CheckError::LinkOverflow { place: word.place, wait, depth },
            )
        }));
    }
}
