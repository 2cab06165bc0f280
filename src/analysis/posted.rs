//! How late a posted store can land.
//!
//! A store retires into its tile's queue, and memory takes one store a cycle from the tiles in turn.
//! So with K other storing tiles, the head of a queue waits at most K cycles. Stores that are K + 1
//! slots apart always find their queue empty. Closer ones can fill it, and each takes K + 1 cycles.

use rustc_hash::FxHashMap;

use crate::base::grid::{Cycle, Tile};
use crate::model::machine::Machine;
use crate::model::meaning::Meaning;
use crate::model::program::Program;

/// For each tile that stores, the most cycles from the firing of a store until it has landed.
pub fn store_delays(program: &Program) -> FxHashMap<Tile, Cycle> {
    let machine = &*program.machine;
    let mut slots: FxHashMap<Tile, Vec<Cycle>> = FxHashMap::default();
    for store in program
        .instructions
        .iter()
        .filter(|instruction| machine.meaning(&instruction.opcode).is_some_and(Meaning::is_store))
    {
        slots.entry(store.tile).or_default().push(store.slot);
    }
    let others = slots.len().saturating_sub(1);
    let of_tile = |(tile, slots)| (tile, delay(machine, others, least_spacing(slots, program.ii)));
    slots.into_iter().map(of_tile).collect()
}

/// The cycles in which memory takes all that the queues can hold.
pub fn draining_time(program: &Program) -> Cycle {
    let (machine, tiles) = (&program.machine, store_delays(program).len() as Cycle);
    machine.store_queue.unwrap_or(0) * tiles + machine.store_delay.unwrap_or(0) * tiles.min(1)
}

/// That delay for one tile, whose stores are at least `least_spacing` slots apart, modulo II.
pub fn delay(machine: &Machine, other_storing_tiles: usize, least_spacing: Cycle) -> Cycle {
    let others = other_storing_tiles as Cycle;
    let queued = match machine.store_queue {
        None => 0,
        Some(_) if others == 0 || least_spacing > others => others,
        Some(stores) => stores * (others + 1) - 1,
    };
    queued + machine.store_delay.unwrap_or(0)
}

/// The last of `slots` is followed by the first of the next iteration.
fn least_spacing(mut slots: Vec<Cycle>, ii: Cycle) -> Cycle {
    slots.sort_unstable();
    slots.extend(slots.first().map(|first| first.saturating_add(ii)));
    slots.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).min().unwrap_or(ii)
}
