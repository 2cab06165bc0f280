//! Two writes to one place in one slot carry the same value, from the first cycle that they share.

use rustc_hash::FxHashSet;

use super::Proof;
use super::start_up::soonest;
use super::trace::{Origin, Passage, Read};
use crate::analysis::reaching_defs::Write;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;

/// The groups of writes that disagree, and those that pass such a value on. Their readers need
/// no finding of their own.
pub struct Contested {
    groups: FxHashSet<usize>,
    moves: FxHashSet<usize>,
}

impl Contested {
    pub fn reaches(&self, proof: &Proof, read: Read) -> bool {
        proof.tracer.latest(read).is_some_and(|Passage { write, .. }| {
            self.groups.contains(&write.group) || self.moves.contains(&write.instruction)
        })
    }
}

struct Clash {
    rival: Write,
    /// What the group's first write and the rival carry.
    values: [Origin; 2],
    /// The cycle, if they agree once every instruction is firing.
    only_at: Option<Cycle>,
}

pub fn check(proof: &Proof, findings: &mut Vec<Diagnostic>) -> Contested {
    let mut contested = Contested { groups: FxHashSet::default(), moves: FxHashSet::default() };
    for group in proof.tracer.reaching_defs.groups() {
        let first = group[0];
        if let Some(clash) = group[1..].iter().find_map(|&rival| clash(proof, first, rival)) {
            contested.groups.insert(first.group);
            if !clash.values.iter().any(|&value| proof.comes_from_fault(value)) {
                findings.push(report(proof, first, &clash));
            }
        }
    }
    if !contested.groups.is_empty() {
        for &index in &proof.tracer.upstream_first {
            if proof.tracer.read(index, 0).is_some_and(|read| contested.reaches(proof, read)) {
                contested.moves.insert(index);
            }
        }
    }
    contested
}

/// `first` starts no later than `rival`.
fn clash(proof: &Proof, first: Write, rival: Write) -> Option<Clash> {
    let passages = |at| [first, rival].map(|write| Passage { write, at });
    let source = |passage| proof.tracer.upstream(passage).map(|read| (read.place, read.colour));
    if let [Some(one), Some(other)] = passages(rival.time).map(source)
        && one == other
    {
        return None;
    }
    let values = passages(rival.time).map(|passage| proof.tracer.written(passage).origin);
    if !agree(values) {
        return Some(Clash { rival, values, only_at: None });
    }
    let mut at = rival.time;
    loop {
        let [one, other] = passages(at).map(|passage| proof.start_up.written(passage));
        let values = [one.origin, other.origin];
        if !agree(values) {
            return Some(Clash { rival, values, only_at: Some(at) });
        }
        at += soonest(one.changes_in, other.changes_in)?;
    }
}

/// Two moves that both find nothing do not disagree. A circle may have caught any value.
fn agree(values: [Origin; 2]) -> bool {
    match values {
        [Origin::Nothing(_), Origin::Nothing(_)] => true,
        [one, other] => one == other && one != Origin::Circle,
    }
}

fn report(proof: &Proof, first: Write, clash: &Clash) -> Diagnostic {
    let &Clash { rival, values: [value, other], only_at } = clash;
    let kind = if first.place.is_storage() { "register" } else { "the link" };
    let (place, writer) = (first.place, proof.instruction(first.instruction).inst_ref());
    let predicate = format!("writes {kind} {place} in slot {}, as {writer} does", first.slot);
    let mut finding = proof
        .finding(rival.instruction, &predicate)
        .label(format!("two values share {kind} {place} in a slot"))
        .note(format!("one is {}", proof.describe(other, None)))
        .note(format!("the other is {}", proof.describe(value, Some(other))))
        .help("route one of them elsewhere; if the program is generated, map the kernel again");
    let start_up = |at| format!("they differ at cycle {at}, and agree once every move has started");
    finding.details.notes.extend(only_at.map(start_up));
    finding
}
