//! Tells when one source of an operation is sure to be valid if another is.
//!
//! A value is valid when all of a set of conditions hold. Phis are numbered optimistically: two
//! count as valid together until their sources show otherwise.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::operands::{Produced, produced};
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::meaning::Meaning;

/// Loops nest far less deeply than this.
const SWEEPS: usize = 32;
/// A longer set is summed up in one condition, which keeps a long chain linear.
const MOST_CONDITIONS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Condition {
    FirstIteration,
    /// That result, from so many iterations before, is not zero.
    IsTrue(OpId, u32, i64),
    /// Likewise, is valid. A phi stands for all that are valid together with it.
    IsValid(OpId, u32, i64),
}

type Set = BTreeSet<Condition>;

#[derive(Default)]
pub struct Conditions {
    sources: FxHashMap<(OpId, usize), Produced>,
    /// For result 0 of each operation.
    results: FxHashMap<OpId, Set>,
}

impl Conditions {
    /// The kernel's signatures must have been read.
    pub fn of(kernel: &Kernel) -> Self {
        let sources =
            produced(kernel).into_iter().map(|(op, position, from)| ((op, position), from));
        let mut conditions = Self { sources: sources.collect(), ..Self::default() };
        if !(0..SWEEPS).any(|_| !conditions.sweep(kernel)) {
            let own = |op: &Operation| (op.id, Set::from([Condition::IsValid(op.id, 0, 0)]));
            conditions.results = kernel.operations.iter().map(own).collect();
        }
        conditions
    }

    pub fn implies(&self, op: OpId, position: usize, other: usize) -> bool {
        self.of_source(op, other).is_subset(&self.of_source(op, position))
    }

    fn of_source(&self, op: OpId, position: usize) -> Set {
        match self.sources.get(&(op, position)) {
            None => Set::new(),
            Some(Produced { value, distance: 0 }) if value.result == 0 => {
                self.results.get(&value.op).cloned().unwrap_or_default()
            }
            Some(&Produced { value, distance }) => {
                Set::from([Condition::IsValid(value.op, value.result, distance)])
            }
        }
    }

    /// Whether anything changed.
    fn sweep(&mut self, kernel: &Kernel) -> bool {
        let (mut phis, mut has_changed) = (FxHashMap::default(), false);
        for (op, _) in kernel.placed() {
            let positions = 0..op.inputs().count();
            let all = || positions.clone().flat_map(|position| self.of_source(op.id, position));
            let own = |op| Set::from([Condition::IsValid(op, 0, 0)]);
            let set: Set = match kernel.signature(op.id).map(|signature| signature.meaning) {
                Some(Meaning::Phi | Meaning::PhiStart) => {
                    let source = |position| match self.sources.get(&(op.id, position)) {
                        Some(Produced { value, distance: 1 }) if value.result == 0 => {
                            (1, self.results.get(&value.op).cloned().unwrap_or_default())
                        }
                        _ => (0, self.of_source(op.id, position)),
                    };
                    own(*phis
                        .entry(BTreeSet::from_iter(positions.clone().map(source)))
                        .or_insert(op.id))
                }
                Some(Meaning::GrantOnce) => all().chain([Condition::FirstIteration]).collect(),
                Some(Meaning::GrantPredicate) => {
                    let guard = self.sources.get(&(op.id, 1));
                    let is_true = guard.map(|guard| {
                        Condition::IsTrue(guard.value.op, guard.value.result, guard.distance)
                    });
                    all().chain([is_true.unwrap_or(Condition::IsValid(op.id, 0, 0))]).collect()
                }
                None | Some(Meaning::Fused | Meaning::GrantAlways | Meaning::ExtractPredicate) => {
                    own(op.id)
                }
                Some(_) => all().collect(),
            };
            let set = if set.len() > MOST_CONDITIONS { own(op.id) } else { set };
            has_changed |= self.results.insert(op.id, set.clone()) != Some(set);
        }
        has_changed
    }
}
