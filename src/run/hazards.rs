//! Finds two accesses of one word whose outcome the machine does not guarantee.
//!
//! A run has one timing, in which every store takes effect at once. That is sound as long as no
//! access could tell the difference, so the first one that could is an error, whatever the values.

use rustc_hash::FxHashMap;

use super::memory::Actor;
use super::step::Step;
use crate::analysis::posted;
use crate::base::grid::{Cycle, Tile};
use crate::model::kernel::Kernel;
use crate::model::program::Program;

/// A load or a store, as it reaches memory.
#[derive(Clone, Copy)]
pub struct Request {
    pub actor: Actor,
    pub cycle: Cycle,
    pub address: i64,
    pub is_store: bool,
    /// What the word held before.
    pub found: u64,
}

#[derive(Clone, Copy)]
pub struct Hazard {
    pub kind: Kind,
    pub earlier: Request,
    pub later: Request,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The earlier one stored to the memory of another tile.
    SeparateCopies,
    /// Memory may serve them in either order.
    SameCycle,
    /// The earlier one is a posted store, which may be under way until the cycle `lands`.
    NotLanded { lands: Cycle },
}

/// What matters here of an instruction.
struct Accessor {
    tile: Tile,
    /// How late its store may land.
    delay: Cycle,
    /// That of its operation in the kernel's text.
    position: Option<usize>,
}

pub struct Hazards {
    pub first: Option<Hazard>,
    /// By instruction.
    accessors: Vec<Accessor>,
    is_elastic: bool,
    /// Where each tile has its own memory: the first store to each address.
    first_stores: Option<FxHashMap<i64, Request>>,
    /// The requests of the latest cycle, and the stores that may not have landed by then.
    in_flight: Vec<Request>,
}

impl Hazards {
    /// `is_split` says that each tile has its own memory.
    pub fn new(kernel: &Kernel, program: &Program, steps: &[Step], is_split: bool) -> Self {
        let delays = posted::store_delays(program);
        // A store within a fused operation does not show in the opcodes.
        let least_delay = program.machine.store_delay.unwrap_or(0);
        let positions: FxHashMap<_, _> =
            kernel.operations.iter().enumerate().map(|(position, op)| (op.id, position)).collect();
        let accessor = |step: &Step| Accessor {
            tile: step.instruction.tile,
            delay: delays.get(&step.instruction.tile).copied().unwrap_or(least_delay),
            position: step.op.and_then(|op| positions.get(&op.id).copied()),
        };
        Self {
            first: None,
            accessors: steps.iter().map(accessor).collect(),
            is_elastic: program.machine.is_elastic,
            first_stores: is_split.then(FxHashMap::default),
            in_flight: Vec::new(),
        }
    }

    /// Takes requests in the order of their cycles. Returns the word that a load gets from a shared
    /// memory: in lock step, that is the one from before this cycle's stores.
    #[inline]
    pub fn record(&mut self, later: Request) -> u64 {
        let accessors = &self.accessors;
        self.in_flight.retain(|request| lands(accessors, request) >= later.cycle);
        if self.first.is_none() {
            self.first = self.separate_copies(later).or_else(|| self.race(later));
        }
        let is_unseen = |earlier: &&Request| {
            earlier.is_store
                && (earlier.address, earlier.cycle) == (later.address, later.cycle)
                && earlier.actor != later.actor
        };
        let unseen = if self.is_elastic { None } else { self.in_flight.iter().find(is_unseen) };
        let bits = unseen.unwrap_or(&later).found;
        self.in_flight.push(later);
        bits
    }

    fn separate_copies(&mut self, later: Request) -> Option<Hazard> {
        let stores = self.first_stores.as_mut()?;
        let earlier = match later.is_store {
            true => *stores.entry(later.address).or_insert(later),
            false => *stores.get(&later.address)?,
        };
        // A load that the kernel has before the store wants the old word, which its own copy keeps.
        let order =
            |Request { actor, .. }| Some((actor.iteration, self.accessors[actor.index].position?));
        let wants_old_word = !later.is_store
            && order(later).zip(order(earlier)).is_some_and(|(load, store)| load < store);
        let is_hazard = !self.is_one_tile(earlier, later) && !wants_old_word;
        is_hazard.then_some(Hazard { kind: Kind::SeparateCopies, earlier, later })
    }

    fn race(&self, later: Request) -> Option<Hazard> {
        let mut others = self.in_flight.iter().filter(|earlier| earlier.address == later.address);
        others.find_map(|&earlier| {
            Some(Hazard { kind: self.conflict(earlier, later)?, earlier, later })
        })
    }

    /// `earlier` is in flight, and has the address of `later`.
    fn conflict(&self, earlier: Request, later: Request) -> Option<Kind> {
        let is_one_tile = self.is_one_tile(earlier, later);
        let is_one_memory = is_one_tile || self.first_stores.is_none();
        if !is_one_memory || earlier.actor == later.actor {
            return None;
        }
        if earlier.cycle == later.cycle {
            if !self.is_elastic {
                return (earlier.is_store && later.is_store).then_some(Kind::SameCycle);
            }
            if !is_one_tile {
                return (earlier.is_store || later.is_store).then_some(Kind::SameCycle);
            }
        }
        let lands = lands(&self.accessors, &earlier);
        let may_overtake = match later.is_store {
            // One tile's stores leave its queue in order.
            true => !is_one_tile && later.cycle < lands,
            false => lands > earlier.cycle,
        };
        may_overtake.then_some(Kind::NotLanded { lands })
    }

    fn is_one_tile(&self, first: Request, second: Request) -> bool {
        self.accessors[first.actor.index].tile == self.accessors[second.actor.index].tile
    }
}

/// The last cycle in which a request may take effect.
fn lands(accessors: &[Accessor], request: &Request) -> Cycle {
    let delay = if request.is_store { accessors[request.actor.index].delay } else { 0 };
    request.cycle.saturating_add(delay)
}
