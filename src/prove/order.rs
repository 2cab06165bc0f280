//! Checks the order in memory: every conflicting pair of accesses is ordered, every store lands
//! before the return, and no store stays valid after it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::error::CheckError;
use super::{CheckInput, Given, Proof};
use crate::analysis::dataflow::{self, Dataflow};
use crate::analysis::dependence::{Kind, MemoryDependence};
use crate::analysis::order::{self, Order};
use crate::analysis::validity::Validity;
use crate::base::diagnostic::Diagnostic;
use crate::model::kernel::OpId;
use crate::model::machine::{ORDER, POSTED, RETURN};
use crate::model::meaning::Meaning;

pub fn check(proof: &Proof, input: &CheckInput, given: &Given, findings: &mut Vec<Diagnostic>) {
    // Paths mean nothing in a program whose words go astray.
    if given.dependences.is_empty() || findings.iter().any(Diagnostic::is_error) {
        return;
    }
    let performers = proof.instructions().filter_map(|(it, _)| Some((proof.operation(it)?.id, it)));
    let performers: FxHashMap<OpId, usize> = performers.collect();
    let machine = &proof.program.machine;
    let report = |index, error, limit| proof.report(index, error).breaking(machine.code_of(limit));

    let instruction = |op| performers.get(&op).copied();
    let orders = order::orders(input.kernel, input.program, given.dependences, instruction);
    let mut reported = FxHashSet::default();
    for Order { dependence, first, second, needed, guaranteed } in
        orders.into_iter().filter(|order| !order.holds())
    {
        let is_one_tile = proof.instruction(first).tile == proof.instruction(second).tile;
        let limit = match dependence.kind {
            Kind::Return => RETURN,
            _ if is_one_tile && guaranteed.is_some_and(|cycles| cycles > 0) => POSTED,
            _ => ORDER,
        };
        if reported.insert((first, second)) {
            let first = proof.instruction(first).inst_ref();
            let error = CheckError::Unordered { first, dependence, needed, guaranteed };
            findings.push(report(second, error, limit));
        }
    }

    if machine.is_target || machine.is_elastic {
        let graph = Dataflow::of(input.kernel);
        let late = Validity::of(&graph).stores_after_return(&graph);
        let repeats = repeats_itself(&graph, given.dependences);
        let late = late
            .into_iter()
            .filter(|&node| !repeats[node])
            .filter_map(|node| instruction(graph.nodes[node].op.id));
        findings.extend(late.map(|index| report(index, CheckError::ValidAfterReturn, RETURN)));
    }
}

/// For each node, whether it does the same in every iteration, on words that no other store changes.
/// Such a store may fire again after the return, to no effect.
fn repeats_itself(graph: &Dataflow, dependences: &[MemoryDependence]) -> Vec<bool> {
    let mut disturbed = FxHashSet::default();
    for dependence in dependences {
        match dependence.kind {
            Kind::Flow => disturbed.extend([dependence.second]),
            Kind::Output => disturbed.extend([dependence.first, dependence.second]),
            Kind::Anti | Kind::Return => {}
        }
    }
    let mut repeats: Vec<bool> = Vec::new();
    for node in &graph.nodes {
        repeats.push(match node.kind {
            dataflow::Kind::Literal(..) => node.configured().is_none(),
            dataflow::Kind::Computed(signature) => {
                // The accesses of one fused operation have no dependences among them.
                let is_stable =
                    !node.is_access() || node.part.is_none() && !disturbed.contains(&node.op.id);
                is_stable
                    && !matches!(signature.meaning, Meaning::GrantOnce | Meaning::Counter)
                    && node.sources.iter().all(|&it| repeats[it])
            }
            dataflow::Kind::Carried | dataflow::Kind::Unknown => false,
        });
    }
    repeats
}
