//! Placement: moves operations to other tiles, one at a time and only where something does not fit.
//!
//! This is min-conflicts local search with history costs. Given the operations that are involved
//! in a conflict, it makes the move that costs least by an estimate of three things: overloaded
//! tiles, recurrences that are longer than II, and wire length. Leaving a tile makes coming back
//! dearer, so the search does not cycle.
//!
//! Invariant: no operation is moved to a tile that it is barred from.

use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::constraints::Constraints;
use super::mapping::{Dependence, Mapping, Node, OpRef, UseRef};
use super::memory;
use super::network::Network;
use super::repair::Note;
use super::schedule::{ReservationTable, has_schedule};
use crate::base::bounds;
use crate::base::grid::{Cycle, Tile};
use crate::engine::Context;

/// How many of the nearest tiles an operation may go to.
const CANDIDATES: usize = 25;
/// How many operations of one conflict are considered for each move.
const SUSPECTS: usize = 16;
/// The distance between tiles that no route joins.
const UNREACHABLE: Cycle = 1 << 16;

// The costs: of one instruction too many on a tile, of one cycle too many on a recurrence, of
// returning to a tile, of moving one of Neura's operations, and of one hop.
const OVERLOAD: i64 = 60;
const LATE: i64 = 40;
const REVISIT: i64 = 25;
const DISPLACED: i64 = 6;
const HOP: i64 = 3;

/// How often each operation has had to leave each tile.
#[derive(Default)]
pub struct History(FxHashMap<(OpRef, Tile), i64>);

/// A dependence between operations, whose latency depends on their tiles.
#[derive(Clone, Copy)]
struct Edge {
    /// With the latency that it has on one tile.
    local: Dependence<OpRef>,
    /// Between tiles, the latency is at least this plus their distance. `None` if it needs no route.
    overhead: Option<Cycle>,
}

pub struct Placer<'a> {
    context: &'a Context<'a>,
    network: &'a Network,
    constraints: &'a Constraints,
    history: &'a mut History,
    edges: Vec<Edge>,
    /// For each operation, the edges that start or end in it.
    incident: Vec<Vec<usize>>,
    /// For each operation, its strongly connected component.
    components: Vec<usize>,
    /// For each component, its edges in topological order of their sources.
    cycles: Vec<Vec<usize>>,
    /// The users of each tile's function unit.
    load: FxHashMap<Tile, Vec<Node>>,
}

impl<'a> Placer<'a> {
    pub fn new(
        context: &'a Context<'a>,
        network: &'a Network,
        constraints: &'a Constraints,
        history: &'a mut History,
        mapping: &Mapping,
    ) -> Self {
        let routed = mapping.uses().map(|at| Edge::of_use(mapping, at));
        let ordered = memory::dependences(&context.machine, mapping);
        let stated = mapping.dependences.iter().chain(&constraints.orders).chain(&ordered);
        let edges: Vec<_> = routed.chain(stated.filter_map(Edge::of_dependence)).collect();
        let mut incident = vec![Vec::new(); mapping.ops.len()];
        for (index, Edge { local, .. }) in edges.iter().enumerate() {
            incident[local.from.0].push(index);
            incident[local.to.0].push(index);
        }
        let (components, cycles) = recurrences(mapping, &edges);
        let units = ReservationTable::of(&context.machine, mapping, constraints).units;
        let load = units.into_values().map(|users| (mapping.tile(users[0]), users)).collect();
        Self { context, network, constraints, history, edges, incident, components, cycles, load }
    }

    /// The least II, from the mapping's upwards, that some placement might have. `None` if none has.
    pub fn least_ii(&self, mapping: &Mapping) -> Option<Cycle> {
        let users = self.load.values().map(Vec::len).sum::<usize>();
        let tiles = self.context.array.tiles().take(users).count().max(1);
        let mut least = mapping.ii.max(users.div_ceil(tiles) as Cycle);
        let cyclic = self.cycles.iter().flatten().map(|&edge| self.edges[edge].local);
        let cyclic: Vec<_> = cyclic.collect();
        let fits = |ii| has_schedule(mapping.ops.len(), &cyclic, ii);
        if fits(least) {
            return Some(least);
        }
        let mut most = Some(bounds::II).filter(|&ii| fits(ii))?;
        while least + 1 < most {
            let middle = least.midpoint(most);
            *(if fits(middle) { &mut most } else { &mut least }) = middle;
        }
        Some(most)
    }

    /// Moves operations off the tiles that they are barred from, and off those with more work than
    /// slots.
    pub fn evict(&mut self, mapping: &mut Mapping) {
        for op in mapping.ops() {
            if let Some(reason) = self.constraints.barred_ops.get(&(op, mapping[op].tile)) {
                let why = Note::new(Some(reason), "as it is barred from its tile".into());
                self.relocate(mapping, &[op], why);
            }
        }
        let mut tiles = Vec::from_iter(self.load.keys().copied());
        tiles.sort_by_key(|tile| tile.row_major());
        for tile in tiles {
            let excess = self.load[&tile].len() as Cycle - mapping.ii;
            for _ in 0..excess {
                let users = &self.load[&tile];
                let ops: Vec<_> = users.iter().rev().filter_map(|&node| node.op()).collect();
                let cause = mapping.cause_among(users.iter().rev().copied());
                let cause = cause.as_ref().or(self.constraints.cause.as_ref());
                let why = Note::new(cause, format!("as tile {tile} has no free slot"));
                self.relocate(mapping, &ops, why);
            }
        }
    }

    /// Makes the cheapest move of one of `suspects`, if any of them has another tile to go to.
    pub fn relocate(&mut self, mapping: &mut Mapping, suspects: &[OpRef], why: Note) {
        let visits = |op: OpRef, tile| self.history.0.get(&(op, tile)).copied().unwrap_or(0);
        let mut suspects = suspects.to_vec();
        suspects.retain(|op| !self.constraints.fixed_ops.contains(op));
        suspects.sort_by_key(|&op| {
            (mapping[op].tile != mapping[op].mapped_tile, visits(op, mapping[op].tile))
        });
        let moves = suspects.iter().take(SUSPECTS).flat_map(|&op| {
            let (here, detours) = (mapping[op].tile, self.detours(mapping, op));
            let present = self.cost(mapping, op, here, &detours);
            let is_allowed = |&tile: &Tile| {
                tile != here && !self.constraints.barred_ops.contains_key(&(op, tile))
            };
            let tiles = self.network.around(self.context.array, here).filter(is_allowed);
            let costs = tiles.take(CANDIDATES).map(|tile| {
                let cost = self.cost(mapping, op, tile, &detours) + REVISIT * visits(op, tile);
                (cost - present, op, tile)
            });
            costs.min_by_key(|&(cost, ..)| cost)
        });
        let Some((_, op, tile)) = moves.min_by_key(|&(cost, ..)| cost) else { return };

        let here = std::mem::replace(&mut mapping[op].tile, tile);
        *self.history.0.entry((op, here)).or_default() += 1;
        let users = self.load.entry(here).or_default();
        if let Some(index) = users.iter().position(|&user| user == Node::Op(op)) {
            users.remove(index);
            self.load.entry(tile).or_default().push(Node::Op(op));
        }
        // The first reason is the one for which it left its own tile.
        if here == mapping[op].mapped_tile || mapping[op].relocation.is_none() {
            mapping[op].relocation = Some(why);
        }
    }

    /// What it would cost to have `op` on `tile`.
    fn cost(&self, mapping: &Mapping, op: OpRef, tile: Tile, detours: &[Detour]) -> i64 {
        let tile_of = |other: OpRef| if other == op { tile } else { mapping[other].tile };
        let slack =
            |edge: Edge| edge.local.distance * mapping.ii - edge.latency(self.network, tile_of);
        let lateness = detours.iter().map(|it| (-it.slack - slack(it.out) - slack(it.back)).max(0));

        let edges = self.incident[op.0].iter().map(|&edge| self.edges[edge]);
        let routed = edges.filter(|edge| edge.overhead.is_some());
        let hops = routed.map(|edge| edge.hops(self.network, tile_of));

        let users = self.load.get(&tile).map_or(0, Vec::len) as i64;
        let others = users - i64::from(tile == mapping[op].tile);
        let is_displaced = !mapping[op].is_inserted() && tile != mapping[op].mapped_tile;
        OVERLOAD * (others + 1 - mapping.ii).max(0)
            + LATE * lateness.sum::<i64>()
            + HOP * hops.sum::<i64>()
            + DISPLACED * i64::from(is_displaced)
            + 2 * HOP * others / mapping.ii
    }

    /// The recurrences through `op`: the longest from each of its edges round to each other.
    fn detours(&self, mapping: &Mapping, op: OpRef) -> Vec<Detour> {
        let component = self.components[op.0];
        let edges = || self.incident[op.0].iter().map(|&edge| self.edges[edge]);
        let leaves =
            |edge: &Edge| edge.local.to != op && self.components[edge.local.to.0] == component;
        let mut detours = Vec::new();
        for out in edges().filter(leaves) {
            let mut slacks = FxHashMap::from_iter([(out.local.to, 0)]);
            // One sweep reaches the back edges, and a second goes on from them.
            for &edge in self.cycles[component].iter().chain(&self.cycles[component]) {
                let edge = self.edges[edge];
                let Dependence { from, to, distance, .. } = edge.local;
                if let Some(&before) = slacks.get(&from).filter(|_| to != op) {
                    let latency = edge.latency(self.network, |op| mapping[op].tile);
                    let slack = before + distance * mapping.ii - latency;
                    slacks
                        .entry(to)
                        .and_modify(|known| *known = slack.min(*known))
                        .or_insert(slack);
                }
            }
            let returns = edges().filter(|edge| edge.local.to == op);
            detours.extend(returns.filter_map(|back| {
                Some(Detour { out, slack: *slacks.get(&back.local.from)?, back })
            }));
        }
        detours
    }
}

/// A way from an operation round to itself, by the edges `out` and `back`.
struct Detour {
    out: Edge,
    /// The cycles to spare between the two edges.
    slack: Cycle,
    back: Edge,
}

/// The cycles from the producer's firing to the reader's, over the shortest route.
pub fn least_latency(network: &Network, mapping: &Mapping, at: UseRef) -> Cycle {
    Edge::of_use(mapping, at).latency(network, |op| mapping[op].tile)
}

impl Edge {
    fn hops(self, network: &Network, tile: impl Fn(OpRef) -> Tile) -> Cycle {
        network.distance(tile(self.local.from), tile(self.local.to)).unwrap_or(UNREACHABLE)
    }

    fn latency(self, network: &Network, tile: impl Fn(OpRef) -> Tile) -> Cycle {
        match (self.overhead, self.hops(network, tile)) {
            (Some(overhead), hops @ 1..) => self.local.latency.max(overhead + hops),
            _ => self.local.latency,
        }
    }

    fn of_use(mapping: &Mapping, at: UseRef) -> Self {
        let (used, value) = (mapping[at], mapping[mapping[at].leg].value);
        let finish = mapping[value.op].latency - 1;
        let latency = finish + used.registers.max(1);
        // A token is sent a cycle after its operation.
        let overhead = finish + used.registers + Cycle::from(value.is_token());
        let local = Dependence { from: value.op, to: at.op, latency, distance: used.distance };
        Self { local, overhead: Some(overhead) }
    }

    fn of_dependence(&Dependence { from, to, latency, distance }: &Dependence) -> Option<Self> {
        let (Node::Op(from), Node::Op(to)) = (from, to) else { return None };
        Some(Self { local: Dependence { from, to, latency, distance }, overhead: None })
    }
}

/// [`Placer::components`] and [`Placer::cycles`].
fn recurrences(mapping: &Mapping, edges: &[Edge]) -> (Vec<usize>, Vec<Vec<usize>>) {
    let graph = |is_included: fn(&&Edge) -> bool| {
        let mut graph = DiGraph::<(), ()>::default();
        mapping.ops().for_each(|_| _ = graph.add_node(()));
        for Edge { local, .. } in edges.iter().filter(is_included) {
            graph.add_edge(NodeIndex::new(local.from.0), NodeIndex::new(local.to.0), ());
        }
        graph
    };
    let mut components = vec![0; mapping.ops.len()];
    let members = kosaraju_scc(&graph(|_| true));
    for (component, ops) in members.iter().enumerate() {
        ops.iter().for_each(|op| components[op.index()] = component);
    }
    let mut ranks = vec![0; mapping.ops.len()];
    let order = toposort(&graph(|edge| edge.local.distance <= 0), None).unwrap_or_default();
    order.iter().enumerate().for_each(|(rank, op)| ranks[op.index()] = rank);

    let mut sorted = Vec::from_iter(0..edges.len());
    sorted.sort_by_key(|&edge| ranks[edges[edge].local.from.0]);
    let mut cycles = vec![Vec::new(); members.len()];
    for edge in sorted {
        let Dependence { from, to, .. } = edges[edge].local;
        if components[from.0] == components[to.0] {
            cycles[components[from.0]].push(edge);
        }
    }
    (components, cycles)
}
