//! Memory order: makes the mapping keep the kernel's dependences through memory.
//!
//! Each dependence is first a constraint on cycles, which is all that lock step needs. On an elastic
//! machine, a pair that the program does not already order also gets a token: a word without data,
//! routed from the first access to the second. A token is a use like any other, so placement can make
//! it free by putting both ends on one tile.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::constraints::Constraints;
use super::mapping::{Dependence, Input, Mapping, MemoryOrder, Node, OpRef, Use, Value};
use super::repair::Note;
use crate::analysis::dependence::Kind;
use crate::analysis::order::{self, Ends, Order};
use crate::analysis::posted;
use crate::base::grid::{Cycle, Tile};
use crate::engine::Context;
use crate::model::kernel::OpId;
use crate::model::machine::{Machine, ORDER, RETURN};
use crate::model::meaning::Meaning;
use crate::model::program::Program;

/// Gives the mapping the dependences that the user has not waived.
pub fn add_orders(context: &Context, mapping: &mut Mapping) {
    let ops: FxHashMap<_, _> = mapping.ops().map(|op| (OpId(mapping[op].id), op)).collect();
    let kept = context.dependences().iter().filter(|it| !context.allows(limit_of(it.kind)));
    let orders = kept.filter_map(|dependence| {
        let (first, second) = (*ops.get(&dependence.first)?, *ops.get(&dependence.second)?);
        Some(MemoryOrder { first, second, dependence: dependence.clone() })
    });
    mapping.orders = orders.collect();
}

fn limit_of(kind: Kind) -> &'static str {
    if kind == Kind::Return { RETURN } else { ORDER }
}

/// The mapping's orders as constraints on cycles, for the tiles that the accesses are on now.
pub fn dependences(machine: &Machine, mapping: &Mapping) -> Vec<Dependence> {
    let mut stores: FxHashMap<Tile, usize> = FxHashMap::default();
    for op in store_ops(machine, mapping).filter(|_| !mapping.orders.is_empty()) {
        *stores.entry(mapping[op].tile).or_default() += 1;
    }
    let constraint = |&MemoryOrder { first, second, ref dependence }: &MemoryOrder| {
        let tile = mapping[first].tile;
        // Several stores of a tile may end up in any slots.
        let spacing =
            if stores.get(&tile).is_some_and(|&count| count > 1) { 1 } else { mapping.ii };
        let ends = Ends {
            is_one_tile: tile == mapping[second].tile,
            store_delay: posted::delay(machine, stores.len().saturating_sub(1), spacing),
            second_opcode: &mapping[second].opcode,
        };
        let latency = order::least_delay(machine, dependence.kind, &ends)?;
        let (from, to) = (Node::Op(first), Node::Op(second));
        Some(Dependence { from, to, latency, distance: dependence.distance })
    };
    mapping.orders.iter().filter_map(constraint).collect()
}

fn store_ops(machine: &Machine, mapping: &Mapping) -> impl Iterator<Item = OpRef> {
    mapping.ops().filter(|&op| machine.meaning(&mapping[op].opcode).is_some_and(Meaning::is_store))
}

/// The orders that `program`, which the back end or the routing rules have made, does not keep.
pub fn unproved<'a>(context: &'a Context, program: &Program) -> Vec<Order<'a>> {
    let ids = program.instructions.iter().enumerate();
    let performers: FxHashMap<_, _> = ids
        .filter_map(|(index, it)| Some((it.origin.filter(|op| op.0 == it.id)?, index)))
        .collect();
    let instruction = |op| performers.get(&op).copied();
    let mut orders = order::orders(context.kernel, program, context.dependences(), instruction);
    orders.retain(|order| !order.holds() && !context.allows(limit_of(order.dependence.kind)));
    orders
}

/// Adds a token between each two tiles that `program` leaves unordered. Returns whether it added any.
///
/// It takes the pair with the fewest cycles between its ends, as that token orders the most others.
pub fn add_tokens(
    context: &Context,
    program: &Program,
    mapping: &mut Mapping,
    constraints: &mut Constraints,
) -> bool {
    let ops: FxHashMap<_, _> = mapping.ops().map(|op| (OpId(mapping[op].id), op)).collect();
    let mut tightest: BTreeMap<_, (Cycle, _, _, _)> = BTreeMap::new();
    for Order { dependence, .. } in unproved(context, program) {
        let (first, second) = (ops[&dependence.first], ops[&dependence.second]);
        let token = Value { op: first, result: Value::TOKEN };
        let has_token = mapping.uses_of(second).any(|at| {
            mapping[mapping[at].leg].value == token && mapping[at].distance <= dependence.distance
        });
        let tiles = [first, second].map(|op| mapping[op].tile.row_major());
        let cycles = mapping[second].time + dependence.distance * mapping.ii - mapping[first].time;
        let is_tighter = tightest.get(&tiles).is_none_or(|&(least, ..)| cycles < least);
        if context.machine.is_elastic && !has_token && is_tighter {
            tightest.insert(tiles, (cycles, token, second, dependence));
        }
    }

    for &(_, token, second, dependence) in tightest.values() {
        let local = mapping.local_use(token);
        let awaited = Use { distance: dependence.distance, registers: 1, ..local };
        mapping[second].inputs.push(Input::Value(awaited));
        let (first, why) = (mapping.name(token.op), dependence.in_words());
        let action = format!(
            "is inserted, and carries a token from {first} to {}: {why}",
            mapping.name(second)
        );
        let orders = Some([dependence.first, dependence.second]);
        let note =
            Note { action, limit: Some(limit_of(dependence.kind)), orders, ..Note::default() };
        constraints.tokens.insert((token.op, second), note);
    }
    !tightest.is_empty()
}

/// Accesses that an attempt puts on one tile, group by group.
#[derive(Clone, Default)]
pub struct Gathering {
    pub groups: Vec<Vec<OpRef>>,
    pub purpose: &'static str,
    /// The cycles that each iteration loses beyond II.
    pub penalty: Cycle,
}

/// The ways to place the accesses that are worth a search each, the most promising first.
pub fn gatherings(context: &Context, mapping: &Mapping) -> Vec<Gathering> {
    let machine = &context.machine;
    let follows_a_store =
        |it: &&MemoryOrder| matches!(it.dependence.kind, Kind::Flow | Kind::Output);
    let mut sets = UnionFind::new(mapping.ops.len());
    let linked: Vec<_> = mapping.orders.iter().filter(follows_a_store).collect();
    linked.iter().for_each(|order| _ = sets.union(order.first.0, order.second.0));
    let groups = |sets: &UnionFind<usize>| {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        mapping.ops().for_each(|op| groups.entry(sets.find(op.0)).or_default().push(op));
        Vec::from_iter(groups.into_values().filter(|group| group.len() > 1))
    };

    if linked.is_empty() || !machine.is_elastic && machine.local_memory.is_none() {
        return vec![Gathering::default()];
    }
    let purpose = "to share a tile with the other accesses of its array";
    let by_array = Gathering { groups: groups(&sets), purpose, penalty: 0 };
    if let Some(words) = machine.local_memory {
        // Arrays that no tile has room for need the shared memory anyway.
        let (bindings, words) =
            (&context.bindings, context.array.hardware.local_memory.unwrap_or(words));
        if bindings.arrays.iter().any(|array| bindings.extent(array).end > words) {
            return vec![Gathering::default()];
        }

        // An access to a shared memory stalls its tile for the way there and back.
        let penalty = machine.shared_memory_latency.unwrap_or(0) + 2;
        return vec![by_array, Gathering { penalty, ..Gathering::default() }];
    }
    let mut gatherings = vec![Gathering::default(), by_array];
    let stores: Vec<_> = store_ops(machine, mapping).collect();
    if machine.store_queue.is_some() && stores.len() > 1 {
        let purpose = "so that one tile does all the stores, and none has to wait its turn";
        gatherings.push(Gathering { groups: vec![stores], purpose, penalty: 0 });
    }
    gatherings
}

impl Gathering {
    pub fn is_met_by(&self, mapping: &Mapping) -> bool {
        self.groups
            .iter()
            .all(|group| group.iter().all(|&op| mapping[op].tile == mapping[group[0]].tile))
    }

    /// Moves each group to the tile of one of its members, and has it stay there. Returns `None` if
    /// some group is barred from all of those.
    pub fn apply(&self, mapping: &mut Mapping, constraints: &mut Constraints) -> Option<()> {
        for group in &self.groups {
            let is_allowed = |&tile: &Tile| {
                group.iter().all(|&op| !constraints.barred_ops.contains_key(&(op, tile)))
            };
            let members =
                |tile: &Tile| group.iter().filter(|&&op| mapping[op].tile == *tile).count();
            let tile =
                group.iter().map(|&op| mapping[op].tile).filter(is_allowed).max_by_key(members)?;
            for &op in group {
                if std::mem::replace(&mut mapping[op].tile, tile) != tile {
                    let action = self.purpose.into();
                    mapping[op].relocation =
                        Some(Note { action, limit: Some(ORDER), ..Note::default() });
                }
                constraints.fixed_ops.insert(op);
            }
        }
        Some(())
    }
}
