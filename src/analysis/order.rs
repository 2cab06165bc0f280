//! Whether a program keeps the order that its kernel's dependences through memory need.
//!
//! In lock step, cycles order the accesses. On an elastic machine they mean nothing, since tiles drift
//! apart. There, one firing *happens before* another if a path leads to it through the order of a
//! tile's slots and through words on links. The path's delay is the slots that it advances, plus the
//! latency of each link, and the longest path gives the least time that can lie between the two.
//!
//! Every edge leads forward in the stated cycles, so one sweep over those finds the longest paths.
//! It starts in iteration 0, since later iterations have all the same paths and more.
//!
//! The back pressure of full links is not counted: a link may hold more than its machine states.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::dependence::{Kind, MemoryDependence};
use super::posted;
use super::reaching_defs::ReachingDefs;
use crate::base::grid::{Cycle, Tile};
use crate::model::kernel::{Kernel, OpId};
use crate::model::machine::Machine;
use crate::model::program::Program;

/// How a program stands to one dependence.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub dependence: &'a MemoryDependence,
    /// The instructions of its two operations, by index.
    pub first: usize,
    pub second: usize,
    /// The least cycles between the two that the machine needs.
    pub needed: Cycle,
    /// The least cycles that the program guarantees. `None` if nothing orders the two.
    pub guaranteed: Option<Cycle>,
}

impl Order<'_> {
    pub fn holds(&self) -> bool {
        self.guaranteed.is_some_and(|cycles| cycles >= self.needed)
    }
}

/// What the delay between the two ends of a dependence depends on.
pub struct Ends<'a> {
    pub is_one_tile: bool,
    /// How late a store of the first one's tile may land.
    pub store_delay: Cycle,
    pub second_opcode: &'a str,
}

/// The least cycles from the first firing to the second. `None` if the machine needs no order.
pub fn least_delay(machine: &Machine, kind: Kind, ends: &Ends) -> Option<Cycle> {
    // In lock step, a load does not see a store of its own cycle.
    let least = Cycle::from(machine.is_elastic);
    Some(match kind {
        Kind::Flow => ends.store_delay + 1,
        Kind::Anti => least,
        Kind::Output if ends.is_one_tile => 1,
        Kind::Output => ends.store_delay.max(1),
        // On Neura's own array, a return lets its iteration finish.
        Kind::Return if !machine.is_target && !machine.is_elastic => return None,
        Kind::Return => {
            let grace = machine.opcodes.get(ends.second_opcode).and_then(|it| it.stops_after);
            let to_land = grace.map_or(0, |grace| ends.store_delay - grace);
            if machine.is_elastic { to_land.max(least) } else { to_land }
        }
    })
}

/// Whether a store and a later access of its word are on different tiles, so that a memory for each
/// tile would not do.
pub fn needs_shared_memory(
    dependences: &[MemoryDependence],
    tile: impl Fn(OpId) -> Option<Tile>,
) -> bool {
    let follows_a_store = |it: &&MemoryDependence| matches!(it.kind, Kind::Flow | Kind::Output);
    dependences.iter().filter(follows_a_store).any(|it| tile(it.first) != tile(it.second))
}

/// The dependences that the machine needs kept. `instruction` gives the index of an operation's.
pub fn orders<'a>(
    kernel: &Kernel,
    program: &Program,
    dependences: &'a [MemoryDependence],
    instruction: impl Fn(OpId) -> Option<usize>,
) -> Vec<Order<'a>> {
    let (machine, instructions) = (&program.machine, &program.instructions);
    let tile = |op| Some(instructions[instruction(op)?].tile);
    let is_split = machine.local_memory.is_some() && !needs_shared_memory(dependences, tile);
    let delays = posted::store_delays(program);
    let order = |dependence: &'a MemoryDependence| {
        let (first, second) = (instruction(dependence.first)?, instruction(dependence.second)?);
        let (from, to) = (&instructions[first], &instructions[second]);
        let ends = Ends {
            is_one_tile: from.tile == to.tile,
            store_delay: delays.get(&from.tile).copied().or(machine.store_delay).unwrap_or(0),
            second_opcode: &to.opcode,
        };
        // A tile's own copy of a word never sees another tile's store.
        if is_split && dependence.kind == Kind::Anti && !ends.is_one_tile {
            return None;
        }
        let needed = least_delay(machine, dependence.kind, &ends)?;
        let guaranteed = Some(to.time + dependence.distance * program.ii - from.time);
        Some(Order { dependence, first, second, needed, guaranteed })
    };
    let mut orders: Vec<_> = dependences.iter().filter_map(order).collect();

    if machine.is_elastic && !orders.is_empty() {
        let graph = HappensBefore::of(program, kernel.is_self_timed());
        orders.sort_by_key(|order| order.first);
        for orders in orders.chunk_by_mut(|one, other| one.first == other.first) {
            let firing = |order: &Order| {
                let start = instructions[order.second].time;
                (start + order.dependence.distance * program.ii, order.second)
            };
            let until = orders.iter().map(|order| firing(order).0).max().unwrap_or(0);
            let delays = graph.delays_from(orders[0].first, until);
            orders
                .iter_mut()
                .for_each(|order| order.guaranteed = delays.get(&firing(order)).copied());
        }
    }
    orders
}

/// A word on a link, as its writer sees it.
#[derive(Clone, Copy)]
struct Word {
    reader: usize,
    /// The stated cycles from the writer's firing to the reader's.
    later: Cycle,
    latency: Cycle,
}

struct HappensBefore<'a> {
    program: &'a Program,
    /// By instruction.
    words: Vec<Vec<Word>>,
    /// The instructions of each slot of each tile.
    slots: FxHashMap<Tile, BTreeMap<Cycle, Vec<usize>>>,
}

impl<'a> HappensBefore<'a> {
    fn of(program: &'a Program, is_self_timed: bool) -> Self {
        let instructions = &program.instructions;
        let mut words = vec![Vec::new(); instructions.len()];
        for read in ReachingDefs::of(program).def_uses(program) {
            let Some(port) = read.place.port() else { continue };
            let writer = &instructions[read.writer];
            let latency = program.machine.link_latency(writer.tile, port);
            let later = writer.latency - 1 + read.wait;
            words[read.writer].push(Word { reader: read.reader, later, latency });
        }
        // A self-timed tile skips no visit, so the stated cycles do not say which firings share one.
        let mut slots: FxHashMap<_, BTreeMap<_, Vec<_>>> = FxHashMap::default();
        for (index, instruction) in instructions.iter().enumerate().filter(|_| !is_self_timed) {
            let slot = instruction.time.rem_euclid(program.ii);
            slots.entry(instruction.tile).or_default().entry(slot).or_default().push(index);
        }
        Self { program, words, slots }
    }

    /// The least delay from the first firing of `source` to each firing that it happens before, by
    /// stated cycle and instruction, up to the cycle `until`.
    fn delays_from(&self, source: usize, until: Cycle) -> FxHashMap<(Cycle, usize), Cycle> {
        let instructions = &self.program.instructions;
        let mut pending = BTreeMap::from([((instructions[source].time, source), 0)]);
        let mut delays = FxHashMap::default();
        while let Some(((time, index), delay)) =
            pending.pop_first().filter(|&((time, _), _)| time <= until)
        {
            delays.insert((time, index), delay);
            let mut reach = |firing, delay: Cycle| {
                let known = pending.entry(firing).or_insert(delay);
                *known = delay.max(*known);
            };
            // An instruction that has not started yet skips its visit, and sends nothing.
            if time >= instructions[index].time {
                for word in self.words[index].iter().filter(|word| word.later > 0) {
                    reach((time + word.later, word.reader), delay + word.latency);
                }
            }
            if let Some((cycles, next)) = self.next_slot(instructions[index].tile, time) {
                let slots = if self.program.machine.runs_as_listed { 1 } else { cycles };
                next.iter().for_each(|&other| reach((time + cycles, other), delay + slots));
            }
        }
        delays
    }

    /// The next slot of `tile` that has instructions, and how many cycles after `time` it is.
    fn next_slot(&self, tile: Tile, time: Cycle) -> Option<(Cycle, &[usize])> {
        let (slots, slot) = (self.slots.get(&tile)?, time.rem_euclid(self.program.ii));
        let later = slots.range(slot + 1..).map(|(&next, users)| (next - slot, users));
        let wrapped = slots.iter().map(|(&next, users)| (next + self.program.ii - slot, users));
        later.chain(wrapped).next().map(|(cycles, users)| (cycles, users.as_slice()))
    }
}
