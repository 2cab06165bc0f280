//! Accesses that may touch one array keep the mapping's order, across iterations too.
//!
//! Only an elastic program can break this, as its cycles may differ from the mapping's. Within
//! one cycle a load comes before a store, and two stores are in no order.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{CheckInput, Given, Proof};
use crate::analysis::addresses::{Access, accesses};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;
use crate::model::kernel::OpId;
use crate::model::meaning::Meaning;

/// The firing of an access that falls into the mapping's first II cycles, were it never idle.
#[derive(Clone, Copy)]
struct Firing {
    mapped: Cycle,
    is_store: bool,
    /// The same firing's cycle in the program.
    cycle: Cycle,
    instruction: usize,
}

pub fn check(proof: &Proof, subject: &CheckInput, given: &Given, findings: &mut Vec<Diagnostic>) {
    let (kernel, program) = (subject.kernel, subject.program);
    let start = |index| Some(proof.operation(index)?.placement()?.start);
    let is_unmoved = |(index, _)| start(index).is_none_or(|at| at == proof.instruction(index).time);
    if !program.machine.is_elastic
        || program.ii == kernel.ii && proof.instructions().all(is_unmoved)
    {
        return;
    }
    (given.describe)();
    let present = proof.instructions().filter(|&(index, _)| !proof.is_faulty(index));
    let instructions: FxHashMap<OpId, usize> =
        present.filter_map(|(index, _)| Some((proof.operation(index)?.id, index))).collect();
    let firing = |op: OpId, is_store| {
        let instruction = *instructions.get(&op)?;
        let start = start(instruction)?;
        let cycle = proof.instruction(instruction).time - start / kernel.ii * program.ii;
        Some(Firing { mapped: start % kernel.ii, is_store, cycle, instruction })
    };
    // An access that has no signature, such as one of vectors, may touch anything.
    let opaque = kernel.placed().filter(|(op, _)| kernel.signature(op.id).is_none());
    let opaque = opaque.filter_map(|(op, _)| {
        let meaning = Meaning::from_name(&op.opcode)?;
        let is_store = meaning.is_store() || meaning == Meaning::Fused;
        firing(op.id, is_store).filter(|_| is_store || meaning.is_load())
    });
    let (opaque, accesses): (Vec<_>, _) = (opaque.collect(), accesses(kernel));
    let names: BTreeSet<&str> = accesses.iter().flat_map(|access| access.names.clone()).collect();
    let mut reported = FxHashSet::default();
    for name in names.into_iter().map(Some).chain([None]) {
        let touches = |access: &&Access| {
            name.map_or(access.may_be_anywhere, |name| access.may_touch(name, given.bindings))
        };
        let known =
            accesses.iter().filter(touches).filter_map(|access| firing(access.op, access.is_store));
        let firings = known.chain(opaque.iter().copied()).collect();
        if let Some((earlier, later)) = overtaking(firings, kernel.ii, program.ii)
            && reported.insert((earlier, later))
        {
            let earlier = proof.instruction(earlier).inst_ref();
            let predicate = format!("overtakes {earlier}, in some iteration");
            let shared = name.map_or("the same word".into(), |name| format!("the array at {name}"));
            let finding = proof.finding(later, &predicate).note(format!("both may touch {shared}"));
            findings.push(finding.help("keep the two in the order that the mapping has"));
        }
    }
}

/// Two instructions, of which the mapping has the first before the second and the program does not.
fn overtaking(mut firings: Vec<Firing>, mapped_ii: Cycle, ii: Cycle) -> Option<(usize, usize)> {
    firings.sort_by_key(|firing| (firing.mapped, firing.is_store));
    let next_round = firings.iter().map(|&firing| Firing {
        mapped: firing.mapped + mapped_ii,
        cycle: firing.cycle + ii,
        ..firing
    });
    let firings: Vec<_> = firings.iter().copied().chain(next_round).collect();
    // The latest load and store, by the program's cycles, of those that the mapping has passed.
    let (mut load, mut store): (Option<Firing>, Option<Firing>) = (None, None);
    for peers in firings.chunk_by(|a, b| (a.mapped, a.is_store) == (b.mapped, b.is_store)) {
        for firing in peers {
            let store = store.filter(|store| firing.cycle <= store.cycle);
            let load = load.filter(|load| firing.is_store && firing.cycle < load.cycle);
            if let Some(overtaken) = store.or(load) {
                return Some((overtaken.instruction, firing.instruction));
            }
        }
        let latest = if peers[0].is_store { &mut store } else { &mut load };
        *latest = peers.iter().copied().chain(*latest).max_by_key(|firing| firing.cycle);
    }
    None
}
