//! An array whose links are queues. Each tile takes its slots in listed order, and a slot fires
//! whole, once it has every word and all the room that it needs. An empty slot takes a cycle too,
//! unless the machine runs only the slots that are listed.

use std::convert::Infallible;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use super::engine::{Ending, Engine, Wait};
use super::queue::Queue;
use super::slot::{Need, Slot};
use super::step::{Destination, Loaded, Step};
use super::values::Typed;
use super::watcher::{STRETCH, Watcher};
use crate::base::grid::{Cycle, Tile};
use crate::model::meaning::Meaning;

struct Core {
    tile: Tile,
    /// Among the slots of all tiles.
    slots: Range<usize>,
    next: usize,
    /// How often it has been through all its slots.
    round: i64,
    /// The cycle after the latest one in which it was busy.
    free_from: Cycle,
    pending: Vec<Pending>,
}

/// An access that a shared memory has yet to carry out.
struct Pending {
    step: usize,
    issued: Cycle,
    done: Cycle,
    sources: [Typed; 2],
}

struct Elastic<'e, 'a> {
    engine: &'e mut Engine<'a>,
    loaded: &'a Loaded<'a>,
    ii: Cycle,
    cores: Vec<Core>,
    slots: Vec<Slot>,
    queues: Vec<Queue>,
    writes: Vec<(Destination, Typed)>,
    /// Of a memory that all tiles share, and that holds a tile up.
    memory_latency: Option<Cycle>,
    /// It takes one request a cycle.
    memory_free_from: Cycle,
}

pub fn run(
    engine: &mut Engine,
    ii: Cycle,
    max_cycles: Cycle,
    watcher: &mut impl Watcher,
) -> ControlFlow<Ending, Infallible> {
    let (loaded, machine) = (engine.loaded, engine.machine);
    let (cores, slots) = cores(&loaded.steps);
    let mut array = Elastic {
        cores,
        slots,
        queues: loaded
            .links
            .iter()
            .map(|link| Queue::new(machine.link_depth, link.latency))
            .collect(),
        writes: Vec::new(),
        memory_latency: machine
            .shared_memory_latency
            .filter(|_| engine.ram.private_size().is_none()),
        memory_free_from: 0,
        engine,
        loaded,
        ii,
    };
    for core in 0..array.cores.len() {
        let first = array.number_of(array.cores[core].next);
        array.pass_empty_slots(core, first);
    }
    loop {
        if let Some(ending) = array.engine.ending(max_cycles) {
            return Break(ending);
        }
        let now = array.engine.cycle;
        let mut is_busy = false;
        for core in 0..array.cores.len() {
            is_busy |= array.advance(core, watcher)?;
        }
        if !is_busy && !array.queues.iter().any(|queue| queue.is_moving(now)) {
            return Break(array.standstill());
        }
        array.engine.cycle += 1;
        if array.engine.cycle % STRETCH == 0 {
            watcher.progressed(array.engine.cycle);
            if let Some(ending) = array.partial_standstill() {
                return Break(ending);
            }
        }
    }
}

fn cores(steps: &[Step]) -> (Vec<Core>, Vec<Slot>) {
    let (mut cores, mut slots, mut end) = (Vec::new(), Vec::new(), 0);
    for on_tile in steps.chunk_by(|first, second| first.instruction.tile == second.instruction.tile)
    {
        let next = slots.len();
        for slot in
            on_tile.chunk_by(|first, second| first.instruction.slot == second.instruction.slot)
        {
            slots.push(Slot::new(end..end + slot.len(), steps));
            end += slot.len();
        }
        let (tile, pending) = (on_tile[0].instruction.tile, Vec::new());
        cores.push(Core { tile, slots: next..slots.len(), next, round: 0, free_from: 0, pending });
    }
    (cores, slots)
}

impl<'a> Elastic<'_, 'a> {
    /// The first thing that keeps a tile's next slot from firing, and whether that is room.
    #[inline]
    fn hindrance(&self, core: usize) -> Option<(Need, bool)> {
        let (now, slot) = (self.engine.cycle, &self.slots[self.cores[core].next]);
        if let Some(&need) = slot.words.iter().find(|need| !self.queues[need.link].has_word(now)) {
            return Some((need, false));
        }
        Some((*slot.room.iter().find(|need| !self.queues[need.link].has_room(now))?, true))
    }

    /// One cycle of one tile. Returns whether it was busy.
    #[inline]
    fn advance(&mut self, core: usize, watcher: &mut impl Watcher) -> ControlFlow<Ending, bool> {
        let now = self.engine.cycle;
        if now < self.cores[core].free_from {
            self.finish_accesses(core, watcher)?;
            return Continue(true);
        }
        let slot = self.cores[core].next;
        if self.hindrance(core).is_some() || self.engine.has_stopped(self.slots[slot].steps.start) {
            return Continue(false);
        }
        self.cores[core].free_from = now + 1;
        for &(link, cell) in &self.slots[slot].taken {
            self.engine.cells[cell] = self.queues[link].take(now);
        }
        for position in 0..self.slots[slot].due.len() {
            let index = self.slots[slot].due[position];
            self.engine.pop_sources(index);
            if self.memory_latency.is_none() || !self.defer_access(core, index) {
                self.fire(index, now, watcher)?;
            }
        }
        self.commit(now);
        let Core { slots, next, round, .. } = &mut self.cores[core];
        *next += 1;
        if *next == slots.end {
            (*next, *round) = (slots.start, *round + 1);
        }
        let next = *next;
        self.slots[next].prepare(*round, &self.loaded.steps);
        let ahead = self.number_of(next).saturating_sub(self.number_of(slot));
        let ahead = if next > slot { ahead } else { ahead.saturating_add(self.ii) };
        self.pass_empty_slots(core, ahead.saturating_sub(1));
        Continue(true)
    }

    /// A slot's `index_per_ii`.
    #[inline]
    fn number_of(&self, slot: usize) -> Cycle {
        self.loaded.steps[self.slots[slot].steps.start].instruction.slot
    }

    #[inline]
    fn pass_empty_slots(&mut self, core: usize, count: Cycle) {
        if !self.engine.machine.runs_as_listed {
            let free_from = &mut self.cores[core].free_from;
            *free_from = free_from.saturating_add(count.max(0));
        }
    }

    #[inline]
    fn fire(
        &mut self,
        index: usize,
        issued: Cycle,
        watcher: &mut impl Watcher,
    ) -> ControlFlow<Ending> {
        self.engine.fire(index, issued, watcher)?;
        let destinations = self.loaded.steps[index].destinations.iter();
        self.writes.extend(destinations.map(|&to| (to, self.engine.results[to.result])));
        Continue(())
    }

    #[inline]
    fn commit(&mut self, cycle: Cycle) {
        for (destination, word) in self.writes.drain(..) {
            match destination.link {
                Some(link) => self.queues[link].send(word, cycle),
                None => self.engine.write(destination.cell, word),
            }
        }
    }

    /// A request takes a cycle to the shared memory, and its answer one back. The tile waits.
    fn defer_access(&mut self, core: usize, index: usize) -> bool {
        let step = &self.loaded.steps[index];
        let (Some(latency), Some(Meaning::Load | Meaning::Store)) =
            (self.memory_latency, step.meaning())
        else {
            return false;
        };
        let (Some(first), Some(last)) = (step.sources.first(), step.sources.last()) else {
            return false;
        };
        let sources = [first, last].map(|source| self.engine.cells[source.cell]);
        if step.sources.len() > 2 || !sources.iter().all(|source| source.word.is_valid) {
            return false;
        }
        let taken = self.memory_free_from.max(self.engine.cycle + 1);
        self.memory_free_from = taken + 1;
        let done = taken.saturating_add(latency.max(0));
        let issued = self.engine.cycle;
        self.cores[core].pending.push(Pending { step: index, issued, done, sources });
        self.cores[core].free_from = done.saturating_add(2);
        true
    }

    fn finish_accesses(&mut self, core: usize, watcher: &mut impl Watcher) -> ControlFlow<Ending> {
        let (now, pending) = (self.engine.cycle, &mut self.cores[core].pending);
        if pending.first().is_none_or(|first| first.done > now) {
            return Continue(());
        }
        let Pending { step: index, issued, sources: kept, .. } = pending.remove(0);
        // The slot's other instructions may have overwritten its sources since.
        let sources = &self.loaded.steps[index].sources;
        let current =
            [&sources[0], &sources[sources.len() - 1]].map(|source| self.engine.cells[source.cell]);
        let fill = |cells: &mut [Typed], words: [Typed; 2]| {
            sources.iter().zip(words).for_each(|(source, word)| cells[source.cell] = word);
        };
        fill(&mut self.engine.cells, kept);
        self.fire(index, issued, watcher)?;
        fill(&mut self.engine.cells, current);
        self.commit(now + 1);
        Continue(())
    }

    /// Nothing can ever fire again.
    fn standstill(&mut self) -> Ending {
        let Some(first_return) = self.engine.first_return else {
            let start = self.returning().chain(0..self.cores.len()).next();
            return Ending::Deadlocked(
                start.map(|core| self.waits_from(core, Cycle::MAX)).unwrap_or_default(),
            );
        };
        self.engine.cycle =
            first_return.last_cycle.map_or(self.engine.cycle, |last| last.saturating_add(1));
        Ending::Returned
    }

    /// Some tiles may spin for ever while those that matter wait for each other.
    fn partial_standstill(&mut self) -> Option<Ending> {
        let since = self.engine.cycle - STRETCH;
        let is_stuck = |core: usize| !self.waits_from(core, since).is_empty();
        if let Some(first_return) = self.engine.first_return {
            return (first_return.last_cycle.is_none() && first_return.cycle < since)
                .then_some(Ending::Returned);
        }
        let first = self.returning().next().filter(|_| self.returning().all(is_stuck))?;
        Some(Ending::Deadlocked(self.waits_from(first, since)))
    }

    fn returning(&self) -> impl Iterator<Item = usize> {
        let returns =
            |&core: &usize| self.steps_of(core).any(|step| step.has_part(Meaning::is_return));
        (0..self.cores.len()).filter(returns)
    }

    fn steps_of(&self, core: usize) -> impl Iterator<Item = &Step<'a>> {
        let slots = self.slots[self.cores[core].slots.clone()].iter();
        slots.flat_map(|slot| &self.loaded.steps[slot.steps.clone()])
    }

    /// Follows who waits for whom, to a circle or to a link that nobody serves.
    /// Empty if one of them has been busy since `since`, or may yet be.
    fn waits_from(&self, mut core: usize, since: Cycle) -> Vec<Wait> {
        let (mut waits, mut seen) = (Vec::new(), vec![false; self.cores.len()]);
        while !std::mem::replace(&mut seen[core], true) {
            let Some((need, is_for_room)) = self.hindrance(core).filter(|(need, _)| {
                self.cores[core].free_from <= since
                    && !self.queues[need.link].is_moving(self.engine.cycle)
            }) else {
                return Vec::new();
            };
            let link = &self.loaded.links[need.link];
            let far = if is_for_room { Some(link.to) } else { link.from };
            let serves = |step: &Step| match is_for_room {
                true => step.sources.iter().any(|source| source.link == Some(need.link)),
                false => step.destinations.iter().any(|to| to.link == Some(need.link)),
            };
            let peer = self.cores.iter().position(|core| Some(core.tile) == far);
            let peer = peer.filter(|&peer| self.steps_of(peer).any(serves));
            let tile = peer.map(|peer| self.cores[peer].tile);
            waits.push(Wait { step: need.step, link: need.link, is_for_room, peer: tile });
            let Some(peer) = peer else { break };
            core = peer;
        }
        waits
    }
}
