//! Modulo scheduling: gives each operation and each leg its cycle, for a given II and placement.
//!
//! Every dependence becomes a difference constraint, and every entry of the reservation table a
//! group whose members need different slots. [`solver`] finds the earliest cycles that meet those,
//! starting from Neura's, so what fits stays where it was. A value may wait anywhere on its route:
//! [`waits`] then adds the registers that it needs, and removes those that it no longer does.
//!
//! Invariant: in a scheduled mapping, each leg is read after it has arrived and before it is
//! overwritten, and no function unit or link has two users in one slot.

mod solver;
mod waits;

use std::collections::BTreeMap;

pub use waits::{is_settled, least_wait};

use super::constraints::Constraints;
use super::mapping::{Dependence, LegRef, Location, Mapping, Node, OpRef, Reader};
use super::memory;
use crate::base::bounds;
use crate::base::grid::Cycle;
use crate::model::kernel::{LinkId, Resource};
use crate::model::machine::Machine;
use solver::Problem;

/// How often a schedule is adjusted to the moves that it has itself made necessary.
const ADJUSTMENTS: usize = 8;

/// Nodes that cannot all be scheduled as they are placed and routed.
pub enum Conflict<T = Node> {
    /// They form a cycle of dependences that takes longer than its iterations have.
    Recurrence(Vec<T>),
    /// They need one resource, and no different slots were found for them.
    Resource(Vec<T>),
}

/// The users of each resource that serves one of them in each slot.
pub struct ReservationTable {
    /// By row and column. Neura's operations come first, and the others give way to them.
    pub units: BTreeMap<(u16, u16), Vec<Node>>,
    pub links: BTreeMap<LinkId, Vec<Node>>,
}

impl ReservationTable {
    pub fn of(machine: &Machine, mapping: &Mapping, constraints: &Constraints) -> Self {
        let mut table = Self { units: BTreeMap::new(), links: BTreeMap::new() };
        for node in mapping.instructions() {
            if constraints.uses_function_unit(machine, mapping, node) {
                table.units.entry(mapping.tile(node).row_major()).or_default().push(node);
            }
        }
        for leg in mapping.legs() {
            if let Some(link) = mapping[leg].link() {
                table.links.entry(link.id).or_default().push(Node::Leg(leg));
            }
        }
        table
    }
}

/// Whether the mapping's cycles meet every hard constraint.
pub fn holds(machine: &Machine, mapping: &Mapping, constraints: &Constraints) -> bool {
    let builder = Builder::new(machine, mapping, constraints);
    builder.problem.is_met_by(&builder.present_times())
}

/// Waiting can add moves that need a slot of their own, and making room for those can add more. If
/// that does not end, it fails with no conflict to name.
pub fn schedule(
    machine: &Machine,
    mapping: &mut Mapping,
    constraints: &Constraints,
) -> Result<(), Vec<Conflict>> {
    let mut builder = Builder::new(machine, mapping, constraints);
    for _ in 0..ADJUSTMENTS {
        let Builder { problem, nodes, .. } = builder;
        solve(machine, mapping, &problem, nodes)?;
        waits::settle(machine, mapping);

        // Going on from these cycles keeps the new moves useful, which starting afresh would not.
        builder = Builder::new(machine, mapping, constraints);
        let times = builder.present_times();
        if builder.problem.is_met_by(&times) {
            return Ok(());
        }
        builder.problem.start_from(&times);
    }
    Err(Vec::new())
}

fn solve(
    machine: &Machine,
    mapping: &mut Mapping,
    problem: &Problem,
    nodes: Vec<Node>,
) -> Result<(), Vec<Conflict>> {
    // In lock step, other hardware may rely on the operations' cycles, so first move only the moves.
    let keeps_cycles = !machine.is_elastic && mapping.ii == mapping.mapped_ii;
    let pinned = keeps_cycles.then(|| {
        let mut pinned = problem.clone();
        for op in mapping.ops().filter(|&op| !mapping[op].is_inserted()) {
            pinned.ranges[op.0].1 = pinned.ranges[op.0].0;
        }
        pinned.solve().ok()
    });
    let times = pinned.flatten().map_or_else(|| problem.solve(), Ok).map_err(|conflicts| {
        let named = |indices: Vec<usize>| indices.into_iter().map(|index| nodes[index]).collect();
        let conflicts = conflicts.into_iter().map(|conflict| match conflict {
            Conflict::Recurrence(cycle) => Conflict::Recurrence(named(cycle)),
            Conflict::Resource(users) => Conflict::Resource(named(users)),
        });
        conflicts.collect::<Vec<_>>()
    })?;

    for (node, time) in nodes.into_iter().zip(times) {
        match node {
            Node::Op(op) => mapping[op].time = time,
            Node::Leg(leg) => mapping[leg].time = time,
        }
    }
    Ok(())
}

/// Whether `count` operations with these dependences have any schedule at `ii`, resources aside.
pub fn has_schedule(count: usize, dependences: &[Dependence<OpRef>], ii: Cycle) -> bool {
    let edge = |&Dependence { from, to, latency, distance }: &Dependence<OpRef>| solver::Edge {
        from: from.0,
        to: to.0,
        least: latency - distance * ii,
    };
    let hard = dependences.iter().map(edge).collect();
    let ranges = vec![(0, Cycle::MAX); count];
    Problem { ii, ranges, hard, ..Problem::default() }.has_no_positive_cycle()
}

struct Builder<'a> {
    mapping: &'a Mapping,
    problem: Problem,
    /// By their index in the problem. The operations come first.
    nodes: Vec<Node>,
    leg_indices: Vec<usize>,
}

impl<'a> Builder<'a> {
    fn new(machine: &Machine, mapping: &'a Mapping, constraints: &Constraints) -> Self {
        let nodes: Vec<_> =
            mapping.ops().map(Node::Op).chain(mapping.legs().map(Node::Leg)).collect();
        let mut leg_indices = vec![0; mapping.legs.len()];
        mapping.legs().zip(mapping.ops.len()..).for_each(|(leg, index)| leg_indices[leg.0] = index);
        let ranges = nodes.iter().map(|&node| (earliest(mapping, node), bounds::NUMBER)).collect();
        let problem = Problem { ii: mapping.ii, ranges, ..Problem::default() };
        let mut builder = Self { mapping, problem, nodes, leg_indices };

        let is_live = |it: &&Dependence| mapping.is_live(it.from) && mapping.is_live(it.to);
        for &wait in constraints.waits.iter().filter(is_live) {
            let edge = builder.edge(wait);
            builder.problem.wanted.push(edge);
        }
        let ordered = memory::dependences(machine, mapping);
        let stated = mapping.dependences.iter().chain(&constraints.orders).chain(&ordered);
        for &dependence in stated.filter(is_live) {
            let edge = builder.edge(dependence);
            builder.problem.hard.push(edge);
        }
        let readers = mapping.readers();
        for leg in mapping.legs() {
            builder.add_write(leg);
            readers[leg].iter().for_each(|&reader| builder.add_read(leg, reader));
        }
        builder.add_groups(machine, constraints);

        // In order of time, adding an edge disturbs few of those before it.
        let Problem { hard, preferred, .. } = &mut builder.problem;
        hard.sort_by_key(|edge| mapping.time(builder.nodes[edge.from]));
        preferred.sort_by_key(|edge| -mapping.time(builder.nodes[edge.from]));
        builder
    }

    fn present_times(&self) -> Vec<Cycle> {
        self.nodes.iter().map(|&node| self.mapping.time(node)).collect()
    }

    fn index(&self, node: Node) -> usize {
        match node {
            Node::Op(op) => op.0,
            Node::Leg(leg) => self.leg_indices[leg.0],
        }
    }

    fn edge(&self, Dependence { from, to, latency, distance }: Dependence) -> solver::Edge {
        let least = latency - distance * self.mapping.ii;
        solver::Edge { from: self.index(from), to: self.index(to), least }
    }

    /// An operation writes in its last cycle. A word for a link may be held back and sent later.
    fn add_write(&mut self, leg: LegRef) {
        let own = &self.mapping[leg];
        if own.parent.is_some() {
            return;
        }
        let (from, latency) = (Node::Op(own.value.op), self.mapping[own.value.op].latency - 1);
        let written = self.edge(Dependence { from, to: Node::Leg(leg), latency, distance: 0 });
        self.problem.hard.push(written);
        let Problem { hard, preferred, .. } = &mut self.problem;
        if own.link().is_some() { preferred } else { hard }.push(written.reversed());
    }

    fn add_read(&mut self, leg: LegRef, reader: Reader) {
        let (mapping, from, to) = (self.mapping, Node::Leg(leg), reader.node());
        let (latency, distance) = (least_wait(mapping, leg, reader), mapping.distance(reader));
        let read = self.edge(Dependence { from, to, latency, distance });
        self.problem.hard.push(read);

        let is_stored = matches!(reader, Reader::Move(next) if mapping[next].link().is_none());
        match mapping[leg].location {
            // A deposit takes its word as it arrives.
            Location::Link(_) if is_stored => self.problem.hard.push(read.reversed()),
            Location::Link(_) => self.problem.preferred.push(read.reversed()),
            Location::Foreign(_) => self.problem.hard.push(read.reversed()),
            // The next iteration overwrites a register, so a longer wait costs a move.
            Location::Register(_) if waits::is_overwritten(mapping, leg) => {
                let held = self.edge(Dependence { from, to, latency: mapping.ii, distance });
                self.problem.wanted.push(held.reversed());
            }
            Location::Register(_) => {}
        }
    }

    fn add_groups(&mut self, machine: &Machine, constraints: &Constraints) {
        let mapping = self.mapping;
        let ReservationTable { units, links } = ReservationTable::of(machine, mapping, constraints);
        let is_instruction = |node| match node {
            Node::Leg(leg) => mapping[leg].is_live && mapping[leg].parent.is_some(),
            Node::Op(_) => true,
        };
        let pairs =
            constraints.other_slots.iter().filter(|pair| pair.map(is_instruction) == [true; 2]);
        let groups = units.into_values().chain(links.into_values()).chain(pairs.map(Vec::from));
        for group in groups.chain(foreign_groups(machine, mapping)).filter(|group| group.len() > 1)
        {
            let indices = group.into_iter().map(|node| self.index(node)).collect();
            self.problem.groups.push(indices);
        }
    }
}

/// Nothing of Neura's moves earlier than it was mapped. That loses no schedule: any can be shifted.
fn earliest(mapping: &Mapping, node: Node) -> Cycle {
    match node {
        Node::Op(op) if mapping[op].is_inserted() => 0,
        Node::Op(op) => mapping[op].mapped_time,
        Node::Leg(leg) => mapping[leg].mapped_time.unwrap_or(0),
    }
}

/// A foreign resource may hold one value, so the legs of a tile that had different slots keep that.
/// So do those of the tiles that share a place.
fn foreign_groups(machine: &Machine, mapping: &Mapping) -> impl Iterator<Item = Vec<Node>> {
    let mut groups: BTreeMap<_, BTreeMap<Cycle, Node>> = BTreeMap::new();
    for leg in mapping.legs() {
        if let Location::Foreign(Resource::Other(..)) = mapping[leg].location {
            let (tile, slot) =
                (mapping[leg].tile, mapping[leg].mapped_time.unwrap_or(0) % mapping.mapped_ii);
            let shared =
                machine.shared_places.keys().map(|&place| (Some(place), machine.home(tile, place)));
            for (place, home) in shared.chain([(None, tile)]) {
                groups.entry((place, home.row_major())).or_default().insert(slot, Node::Leg(leg));
            }
        }
    }
    groups.into_values().map(|slots| slots.into_values().collect())
}
