//! Checks the writes: links exist, no two values meet in one place, and no word is left on a link.

use rustc_hash::FxHashSet;

use super::trace::Origin;
use super::{Proof, Subject, Tracer};
use crate::base::grid::Place;
use crate::model::wiring::{Wiring, Write};

pub fn check_links_exist(proof: &mut Proof) {
    let subject = proof.subject;
    for (index, instruction) in subject.instructions() {
        if subject.operations[index].is_some_and(|op| proof.faulty.contains(&op.id)) {
            continue;
        }
        let tile = instruction.tile;
        let is_missing =
            |&port: &_| !tile.towards(port).is_some_and(|to| subject.array.connects(tile, to));
        if let Some(port) = instruction.writes().filter_map(Place::port).find(is_missing) {
            let predicate = format!("sends a word {port}, where the array has no link");
            proof
                .findings
                .push(subject.finding(index, &predicate).help(subject.array.mismatch_help()));
        }
    }
}

/// Returns the instructions that write a contested place, whose readers need no finding of their own.
pub fn check_contention(proof: &mut Proof, tracer: &Tracer) -> FxHashSet<(usize, Place)> {
    let subject = proof.subject;
    let mut contested = FxHashSet::default();
    for group in tracer.wiring.groups().filter(|group| group.len() > 1) {
        let (first, at) = (group[0], group[0].time);
        let value = tracer.written(first, at);
        let rivals = group[1..].iter().map(|&write| (write, tracer.written(write, at)));
        let Some((rival, other)) = rivals.into_iter().find(|&(_, other)| !is_same(value, other))
        else {
            continue;
        };
        contested.insert((first.instruction, first.place));
        if proof.is_faulty(value) || proof.is_faulty(other) {
            continue;
        }
        let kind = if first.place.port().is_some() { "the link" } else { "register" };
        let (slot, writer) =
            (at % subject.kernel.ii, subject.instruction(first.instruction).culprit());
        let predicate = format!("writes {kind} {} in slot {slot}, as {writer} does", first.place);
        proof.findings.push(
            subject
                .finding(rival.instruction, &predicate)
                .label(format!("two values share {kind} {} in a slot", first.place))
                .note(format!("one is {}", proof.describe(other, None)))
                .note(format!("the other is {}", proof.describe(value, Some(other))))
                .help("route one of them elsewhere; if the program is generated, map the kernel again"),
        );
    }
    contested
}

/// Two moves that both find nothing do not disagree: their own readers report it.
fn is_same(first: Origin, second: Origin) -> bool {
    let is_value = |origin| matches!(origin, Origin::Result { .. });
    first == second || !is_value(first) && !is_value(second)
}

/// The writes to a port that the neighbour does not read in the next slot.
pub fn unread_words(subject: &Subject, wiring: &Wiring) -> Vec<Write> {
    let ii = subject.kernel.ii;
    let mut read =
        FxHashSet::with_capacity_and_hasher(subject.operations.len(), Default::default());
    for (_, reader) in subject.instructions() {
        read.extend(
            reader
                .reads()
                .filter_map(Place::port)
                .map(|port| (reader.tile, port, reader.time % ii)),
        );
    }
    let is_unread = |write: &Write| {
        write.place.port().is_some_and(|port| {
            let is_read = |tile| read.contains(&(tile, port.opposite(), (write.time + 1) % ii));
            !write.tile.towards(port).is_some_and(is_read)
        })
    };
    wiring.groups().map(|group| group[0]).filter(is_unread).collect()
}

/// Faults that no operand depends on, but that may still stall a real array.
pub fn check_loose_ends(proof: &mut Proof, wiring: &Wiring, unread: &[Write]) {
    let subject = proof.subject;
    for write in unread {
        let predicate =
            format!("sends a word {} that is not read at cycle {}", write.place, write.time + 1);
        let help = "remove the destination, or restore the instruction that reads it";
        proof.findings.push(subject.finding(write.instruction, &predicate).help(help));
    }
    for (index, reader) in
        subject.instructions().filter(|&(index, _)| subject.operations[index].is_none())
    {
        let is_unwritten =
            |&place: &Place| wiring.reaching(reader.tile, place, reader.time).next().is_none();
        if let Some(place) = reader.reads().find(is_unwritten) {
            let predicate = format!("reads {place}, where nothing is written for it");
            let finding = subject.finding(index, &predicate).help("remove the move");
            // An empty port makes its reader wait. An empty register only passes on nothing.
            proof.findings.push(if place.port().is_some() {
                finding
            } else {
                finding.into_warning()
            });
        }
    }
}
