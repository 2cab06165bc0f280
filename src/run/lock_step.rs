//! An array whose tiles all take the same slot in each cycle. A link holds a word for one cycle.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::ControlFlow::{self, Break};

use super::engine::{Ending, Engine};
use super::step::Destination;
use super::values::Typed;
use super::watcher::{STRETCH, Watcher};
use crate::base::grid::Cycle;
use crate::model::meaning::Meaning;

pub fn run(
    engine: &mut Engine,
    ii: Cycle,
    max_cycles: Cycle,
    watcher: &mut impl Watcher,
) -> ControlFlow<Ending, Infallible> {
    let loaded = engine.loaded;
    let slot_of = |index: usize| loaded.steps[index].instruction.slot;
    let mut by_slot: Vec<usize> = (0..loaded.steps.len()).filter(|&at| slot_of(at) >= 0).collect();
    // Memory is like a register: no load sees a store of its own cycle.
    by_slot.sort_by_key(|&index| (slot_of(index), loaded.steps[index].has_part(Meaning::is_store)));
    let mut writes: Vec<(Destination, Typed)> = Vec::new();
    // Those that take effect at the end of a later cycle.
    let mut under_way: BTreeMap<Cycle, Vec<(Destination, Typed)>> = BTreeMap::new();
    let mut driven_ports: Vec<usize> = Vec::new();
    let (mut round, mut slot, mut next) = (0, 0, 0);
    loop {
        if let Some(ending) = engine.ending(max_cycles) {
            return Break(ending);
        }
        if let Some(due) = under_way.first_entry().filter(|due| *due.key() == engine.cycle) {
            writes.extend(due.remove());
        }
        while let Some(&index) = by_slot.get(next).filter(|&&index| slot_of(index) == slot) {
            next += 1;
            let step = &loaded.steps[index];
            if round < step.idle_rounds || engine.has_stopped(index) {
                continue;
            }
            engine.pop_sources(index);
            engine.fire(index, engine.cycle, watcher)?;
            for &destination in &step.destinations {
                let write = (destination, engine.results[destination.result]);
                let travel = destination.link.map_or(1, |link| loaded.links[link].latency);
                match (step.latency - 1).saturating_add(travel - 1) {
                    ..=0 => writes.push(write),
                    delay => {
                        under_way.entry(engine.cycle.saturating_add(delay)).or_default().push(write)
                    }
                }
            }
        }
        driven_ports.drain(..).for_each(|cell| engine.cells[cell] = Typed::ABSENT);
        for (destination, value) in writes.drain(..) {
            engine.write(destination.cell, value);
            driven_ports.extend(destination.link.map(|_| destination.cell));
        }
        (engine.cycle, slot) = (engine.cycle + 1, slot + 1);
        if slot >= ii {
            (round, slot, next) = (round + 1, 0, 0);
        }
        if engine.cycle % STRETCH == 0 {
            watcher.progressed(engine.cycle);
        }
    }
}
