//! Each word crosses a link that exists and is read, and each port that is read has a word,
//! from cycle 0 on. No operand need depend on these, yet a real array stalls on them.

use std::cell::OnceCell;

use super::trace::{Origin, Read, Tracer};
use super::{Proof, REGENERATE};
use crate::analysis::reaching_defs::Write;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Place, Tile};
use crate::model::program::Colour;

pub fn check_links_exist(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    let help = OnceCell::new();
    for (index, instruction) in proof.instructions() {
        let tile = instruction.tile;
        let is_missing = |&port: &_| {
            !tile.towards(port).is_some_and(|to| proof.array.connects(tile, to))
                && !proof.is_host_port(tile, Place::Port(port))
        };
        if let Some(port) = instruction.writes().filter_map(Place::port).find(is_missing)
            && !proof.is_faulty(index)
        {
            let predicate = format!("sends a word {port}, where the array has no link");
            let help = help.get_or_init(|| missing_link_help(proof));
            findings.push(proof.finding(index, &predicate).help(help));
        }
    }
}

/// No architecture file has a link off the grid, so a program that uses one is itself at fault.
fn missing_link_help(Proof { array, program, .. }: &Proof) -> String {
    let is_on_grid = |tile: Tile| tile.x < array.columns && tile.y < array.rows;
    let stays_on_grid = program.instructions.iter().all(|instruction| {
        let mut ports = instruction.writes().filter_map(Place::port);
        ports.all(|port| instruction.tile.towards(port).is_some_and(is_on_grid))
    });
    if stays_on_grid {
        return array.mismatch_help();
    }
    format!("the program sends words off its {}x{} grid: {REGENERATE}", array.columns, array.rows)
}

/// The first read of a link's word.
#[derive(Clone, Copy)]
struct Taken {
    reader: usize,
    time: Cycle,
    /// The cycles since the write.
    wait: Cycle,
}

/// For each group of writes, who first takes it from a link.
fn takers(tracer: &Tracer) -> Vec<Option<Taken>> {
    let mut takers = vec![None::<Taken>; tracer.reaching_defs.groups().len()];
    for (reader, instruction) in tracer.program.instructions.iter().enumerate() {
        for (position, read) in tracer.reads(reader).filter(|(_, read)| !read.place.is_storage()) {
            let Some(passage) = tracer.latest(read) else { continue };
            let time = tracer.reaching_defs.first_taken(instruction, position);
            let taker = &mut takers[passage.write.group];
            if taker.is_none_or(|earliest| time < earliest.time) {
                *taker = Some(Taken { reader, time, wait: read.time - passage.at });
            }
        }
    }
    takers
}

/// The writes to a port that the neighbour never reads.
pub fn unread_words(proof: &Proof) -> Vec<Write> {
    let groups = proof.tracer.reaching_defs.groups().zip(takers(proof.tracer));
    let unread = groups.filter(|(group, taker)| !group[0].place.is_storage() && taker.is_none());
    unread.map(|(group, _)| group[0]).collect()
}

pub fn check_loose_ends(proof: &Proof, findings: &mut Vec<Diagnostic>) {
    let takers = takers(proof.tracer);
    let ends = LooseEnds { proof, needed: OnceCell::new() };
    for (group, &taker) in proof.tracer.reaching_defs.groups().zip(&takers) {
        findings.extend(ends.sending_fault(group, taker));
    }
    for (index, _) in proof.instructions() {
        if proof.tracer.carried(index).is_none() && !ends.is_needed(index) {
            let finding = proof.finding(index, "is neither an operation of the kernel nor a move");
            findings.push(finding.note("no operation depends on it").help("remove it"));
            continue;
        }
        let mut reads = proof.tracer.reads(index);
        findings.extend(reads.find_map(|(_, read)| ends.reading_fault(read)));
        findings.extend(ends.early_start(index));
    }
    if let Some(depth) = proof.program.machine.link_depth
        && proof.program.machine.is_elastic
    {
        check_depth(proof, &takers, depth, findings);
    }
}

/// Without a kernel, each instruction that is no move counts as one.
fn is_operation(proof: &Proof, index: usize) -> bool {
    match proof.subject {
        Some(subject) => subject.operations[index].is_some(),
        None => proof.tracer.carried(index).is_none(),
    }
}

/// For each instruction, whether it is an operation or leads to one. The other moves are spare.
fn needed(proof: &Proof) -> Vec<bool> {
    let tracer = proof.tracer;
    let mut is_needed: Vec<_> =
        proof.instructions().map(|(index, _)| is_operation(proof, index)).collect();
    let mut pending: Vec<_> = (0..is_needed.len()).filter(|&index| is_needed[index]).collect();
    let mut is_reached = vec![false; tracer.reaching_defs.groups().len()];
    while let Some(reader) = pending.pop() {
        for (group, _) in tracer.reaching_defs.supplies(reader).flatten() {
            if std::mem::replace(&mut is_reached[group[0].group], true) {
                continue;
            }
            for write in group {
                if !std::mem::replace(&mut is_needed[write.instruction], true) {
                    pending.push(write.instruction);
                }
            }
        }
    }
    is_needed
}

struct LooseEnds<'a> {
    proof: &'a Proof<'a>,
    /// Only a helper or a fault asks for these.
    needed: OnceCell<Vec<bool>>,
}

impl LooseEnds<'_> {
    fn is_needed(&self, index: usize) -> bool {
        is_operation(self.proof, index) || self.needed.get_or_init(|| needed(self.proof))[index]
    }

    /// By how many cycles a needed move starts before the first value passes it.
    fn head_start(&self, index: usize) -> Cycle {
        let Some(Origin::Result { instruction, fired, .. }) = self.proof.tracer.carried(index)
        else {
            return 0;
        };
        let cycles = self.proof.instruction(instruction).time - fired;
        if cycles > 0 && self.is_needed(index) { cycles } else { 0 }
    }

    /// When a move begins to count. Lock step forgives its head start, and a queue does not.
    fn grace(&self, index: usize) -> Cycle {
        if self.proof.program.machine.is_elastic { 0 } else { self.head_start(index) }
    }

    fn early_start(&self, index: usize) -> Option<Diagnostic> {
        let head_start = Some(self.head_start(index)).filter(|&cycles| cycles > 0)?;
        let at = self.proof.instruction(index).time + head_start;
        let predicate = format!("starts early: the first value passes at cycle {at}");
        let note =
            "until then it moves nothing, and a simulator that waits for its source may stall";
        Some(self.proof.finding(index, &predicate).note(note).into_warning())
    }

    fn sending_fault(&self, group: &[Write], taker: Option<Taken>) -> Option<Diagnostic> {
        let (proof, first) = (self.proof, group[0]);
        let port = first.place.port()?;
        if proof.is_host_port(first.tile, first.place) {
            return None;
        }
        let Some(Taken { reader, time, wait }) = taker else {
            let machine = &proof.program.machine;
            let predicate = if machine.is_elastic {
                format!("sends a word {port} that no read is left for")
            } else {
                let due = first.time + machine.link_latency(first.tile, port);
                format!("sends a word {port} that is not read at cycle {due}")
            };
            let help = "remove the destination, or restore the instruction that reads it";
            return Some(proof.finding(first.instruction, &predicate).help(help));
        };
        if let Some(other) = group.iter().find(|write| write.colour != first.colour) {
            let predicate = format!(
                "sends a word {port} {}, and {} sends it {}",
                in_colour(other.colour),
                proof.instruction(first.instruction).inst_ref(),
                in_colour(first.colour)
            );
            let help = "a link carries one word a slot: give both the same `color`";
            return Some(proof.finding(other.instruction, &predicate).help(help));
        }
        let due = |write: &Write| write.time + self.grace(write.instruction) + wait;
        let lost = group.iter().find(|write| due(write) < time)?;
        let (due, reader) = (due(lost), proof.instruction(reader).inst_ref());
        let predicate = format!("sends a word {port} that is not read at cycle {due}");
        let finding = proof.finding(lost.instruction, &predicate);
        Some(
            finding
                .note(format!("the first to read it is {reader}"))
                .help("start the reader with the first word, or remove both ends"),
        )
    }

    fn reading_fault(&self, read: Read) -> Option<Diagnostic> {
        let (proof, Read { instruction: index, place, .. }) = (self.proof, read);
        if proof.is_host_port(proof.instruction(index).tile, place) {
            return None;
        }
        let carried = proof.tracer.carried(index);
        let Some(passage) = proof.tracer.latest(read) else {
            let predicate = format!("reads {place}, where nothing is written for it");
            let finding = proof.finding(index, &predicate);
            // An empty port makes its reader wait. An empty register only passes on nothing.
            return Some(match self.is_needed(index) {
                true => finding.help("restore the instruction that writes it"),
                false if place.is_storage() => finding.help("remove the move").into_warning(),
                false => finding.help("remove the move"),
            });
        };
        place.port()?;
        let (word, sender) = (passage.write, proof.instruction(passage.write.instruction));
        if word.colour != read.colour {
            let (taken, sent) = (in_colour(read.colour), in_colour(word.colour));
            let predicate =
                format!("reads {place} {taken}, and {} sends {sent}", sender.inst_ref());
            let help = "give both ends of the link the same `color`";
            return Some(proof.finding(index, &predicate).help(help));
        }
        // What is no move may find a port empty at first: that is a back edge.
        let is_circle = carried? == Origin::Circle;
        (passage.at + self.grace(index) < word.time).then(|| {
            let arrival = word.time + read.time - passage.at;
            let predicate =
                format!("reads {place}, where the first word arrives at cycle {arrival}");
            let finding = proof.finding(index, &predicate);
            if is_circle {
                let note = "that word comes from this move itself: the moves wait for each other";
                finding.note(note).help("remove the moves")
            } else {
                finding.help("start the move at that cycle, or remove it")
            }
        })
    }
}

fn in_colour(colour: Colour) -> String {
    format!("in {}", colour.in_words())
}

/// A queue has room if each word is read before the one `depth` places behind it is written.
fn check_depth(
    proof: &Proof,
    takers: &[Option<Taken>],
    depth: i64,
    findings: &mut Vec<Diagnostic>,
) {
    let groups = proof.tracer.reaching_defs.groups().zip(takers);
    let mut words: Vec<_> =
        groups.filter_map(|(group, &taker)| Some((group[0], taker?.wait))).collect();
    let queue = |word: &Write| (word.tile.row_major(), word.place, word.colour);
    words.sort_by_key(|(word, _)| (queue(word), word.slot));
    for words in words.chunk_by(|(a, _), (b, _)| queue(a) == queue(b)) {
        let count = words.len() as i64;
        let overflow = words.iter().zip(0_i64..).find_map(|(&(word, wait), position)| {
            let behind = position.saturating_add(depth.max(0));
            let rounds = (behind / count).saturating_mul(proof.program.ii);
            let written = words[(behind % count) as usize].0.slot.saturating_add(rounds);
            (written <= word.slot + wait).then_some((word, wait))
        });
        findings.extend(overflow.map(|(word, wait)| {
            let predicate = format!(
                "sends a word {} that waits {wait} cycles, while the link, of depth {depth}, fills",
                word.place
            );
            let help = "read the word sooner, and keep it in a register";
            proof.finding(word.instruction, &predicate).help(help)
        }));
    }
}
