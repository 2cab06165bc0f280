//! Finds write conflicts: two writes to one register or link in one slot.
//!
//! Invariant: in an accepted program, such writes carry the same symbolic value, in the steady
//! state and in every cycle of the prologue in which both fire.

use rustc_hash::FxHashSet;

use super::Proof;
use super::error::CheckError;
use super::start_up::soonest;
use super::trace::{Read, Symbolic, WriteEvent};
use crate::analysis::reaching_defs::Write;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;

/// The groups of writes that disagree, and those that pass such a value on. Their readers need
/// no finding of their own.
pub struct Conflicts {
    groups: FxHashSet<usize>,
    moves: FxHashSet<usize>,
}

impl Conflicts {
    pub fn reaches(&self, proof: &Proof, read: Read) -> bool {
        proof.tracer.latest(read).is_some_and(|WriteEvent { write, .. }| {
            self.groups.contains(&write.group) || self.moves.contains(&write.instruction)
        })
    }
}

struct Conflict {
    second: Write,
    /// What the group's first write and the second carry.
    values: [Symbolic; 2],
    /// The cycle, if they agree once every instruction is firing.
    only_at: Option<Cycle>,
}

pub fn check(proof: &Proof, findings: &mut Vec<Diagnostic>) -> Conflicts {
    let mut conflicted = Conflicts { groups: FxHashSet::default(), moves: FxHashSet::default() };
    for group in proof.tracer.reaching_defs.groups() {
        let first = group[0];
        if let Some(conflict) = group[1..].iter().find_map(|&second| compare(proof, first, second))
        {
            conflicted.groups.insert(first.group);
            if !conflict.values.iter().any(|&value| proof.comes_from_fault(value)) {
                findings.push(report(proof, first, &conflict));
            }
        }
    }
    if !conflicted.groups.is_empty() {
        for &index in &proof.tracer.upstream_first {
            if proof.tracer.read(index, 0).is_some_and(|read| conflicted.reaches(proof, read)) {
                conflicted.moves.insert(index);
            }
        }
    }
    conflicted
}

/// `first` starts no later than `second`.
fn compare(proof: &Proof, first: Write, second: Write) -> Option<Conflict> {
    let events = |at| [first, second].map(|write| WriteEvent { write, at });
    let source = |event| proof.tracer.upstream(event).map(|read| (read.place, read.colour));
    if let [Some(one), Some(other)] = events(second.time).map(source)
        && one == other
        && first.tile == second.tile
    {
        return None;
    }
    let values = events(second.time).map(|event| proof.tracer.written(event).value);
    if !agree(values) {
        return Some(Conflict { second, values, only_at: None });
    }
    let mut at = second.time;
    loop {
        let [one, other] = events(at).map(|event| proof.start_up.written(event));
        let values = [one.value, other.value];
        if !agree(values) {
            return Some(Conflict { second, values, only_at: Some(at) });
        }
        at += soonest(one.changes_in, other.changes_in)?;
    }
}

/// Two moves that both find nothing do not disagree. A cycle of moves may hold any value.
fn agree(values: [Symbolic; 2]) -> bool {
    match values {
        [Symbolic::Nothing(_), Symbolic::Nothing(_)] => true,
        [one, other] => one == other && one != Symbolic::Circle,
    }
}

fn report(proof: &Proof, first: Write, conflict: &Conflict) -> Diagnostic {
    let &Conflict { second, values: [value, other], only_at } = conflict;
    let error = CheckError::WriteConflict {
        place: first.place,
        slot: first.slot,
        other: proof.instruction(first.instruction).inst_ref(),
        values: [proof.describe(other, None), proof.describe(value, Some(other))],
        only_at,
    };
    proof.report(second.instruction, error)
}
