//! Gives a program the cycles that follow from the order of its listing.
//!
//! Where a tile runs its slots in order and waits for its words, a hand-written program needs no
//! cycles. This is ASAP scheduling on the slots: each comes after the slot before it on its tile,
//! after those that send it a word, and no earlier than it is stated. So a schedule that is right
//! stays as it is.

use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use crate::base::bounds;
use crate::base::grid::{Cycle, Direction, Place, Tile};
use crate::model::program::{Colour, Instruction, Program, Quirk};

/// A node is a slot of a tile, with its cycle. An edge has the least cycles between its ends.
type Dependences = DiGraph<Cycle, Cycle>;

/// One slot's use of a queue. Words are written and read in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Access {
    /// The visit of the slot at which it first happens.
    visit: i64,
    slot: NodeIndex,
    latency: Cycle,
}

#[derive(Default)]
struct Queue {
    writes: Vec<Access>,
    reads: Vec<Access>,
}

impl Program {
    /// Changes nothing where slots wait for each other in a circle: the proof reports that.
    pub(crate) fn retime(&mut self) {
        let (mut graph, slots) = self.dependences();
        let Ok(order) = toposort(&graph, None) else { return };
        for slot in order {
            let earlier = graph.edges_directed(slot, petgraph::Incoming);
            let ready = earlier.map(|edge| graph[edge.source()].saturating_add(*edge.weight()));
            graph[slot] = ready.fold(graph[slot], Cycle::max);
        }
        let ii = graph.node_weights().map(|slot| slot.saturating_add(1)).fold(self.ii, Cycle::max);
        let has_sane_skips =
            |it: &Instruction| (0..=bounds::NUMBER / ii).contains(&it.invalid_iterations);
        if ii > bounds::II || !self.instructions.iter().all(has_sane_skips) {
            return;
        }
        self.ii = ii;
        let mut first_moved = None;
        for (instruction, slot) in self.instructions.iter_mut().zip(slots) {
            let time = graph[slot] + instruction.invalid_iterations * ii;
            if (instruction.slot, instruction.time) != (graph[slot], time) {
                first_moved.get_or_insert(instruction.tile);
            }
            (instruction.slot, instruction.time) = (graph[slot], time);
        }
        if !self.omits_timing() {
            self.quirks.extend(first_moved.map(|tile| (tile, Quirk::Retimed)));
        }
    }

    /// The graph, and each instruction's node in it.
    fn dependences(&self) -> (Dependences, Vec<NodeIndex>) {
        let (mut graph, mut slots) = (Dependences::default(), Vec::new());
        for on_tile in self.tiles() {
            let mut previous = None;
            for in_slot in crate::model::program::slots(on_tile) {
                let slot = graph.add_node(in_slot[0].slot.max(0));
                if let Some(previous) = previous.replace(slot) {
                    graph.add_edge(previous, slot, 1);
                }
                slots.extend(in_slot.iter().map(|_| slot));
            }
        }
        for Queue { mut writes, mut reads } in self.queues(&slots).into_values() {
            for accesses in [&mut writes, &mut reads] {
                // The instructions of one slot share a word.
                accesses.sort_unstable_by_key(|access| (access.slot, access.visit));
                accesses.dedup_by_key(|access| access.slot);
                accesses.sort_unstable();
            }
            // A word for a later visit is in time, wherever its slots are.
            for (write, read) in writes.iter().zip(&reads).filter(|(w, r)| w.visit == r.visit) {
                graph.add_edge(write.slot, read.slot, write.latency);
            }
        }
        (graph, slots)
    }

    /// By the tile that sends, its port and the colour.
    fn queues(&self, slots: &[NodeIndex]) -> FxHashMap<(Tile, Direction, Colour), Queue> {
        let mut queues: FxHashMap<_, Queue> = FxHashMap::default();
        for (instruction, &slot) in self.instructions.iter().zip(slots) {
            let Instruction { tile, invalid_iterations: visit, .. } = *instruction;
            for to in &instruction.destinations {
                if let Some(Place::Port(port)) = to.place() {
                    let latency = instruction.latency - 1 + self.machine.link_latency(tile, port);
                    let queue = queues.entry((tile, port, to.colour)).or_default();
                    queue.writes.push(Access { visit, slot, latency });
                }
            }
            for (position, from) in instruction.sources.iter().enumerate() {
                if let Some(Place::Port(port)) = from.place()
                    && let Some(sender) = self.across(tile, port)
                {
                    let skips = self.machine.skips_first_word(&instruction.opcode, position);
                    let visit = visit.saturating_add(skips.into());
                    let queue = queues.entry((sender, port.opposite(), from.colour)).or_default();
                    queue.reads.push(Access { visit, slot, latency: 0 });
                }
            }
        }
        queues
    }
}
