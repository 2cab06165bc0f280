//! Which write reaches which read, told from the instructions alone.
//!
//! Every instruction repeats each II cycles, so this works modulo II, whatever the cycles are.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::program::{Instruction, Program};
use crate::base::grid::{Cycle, Place, Tile};

#[derive(Clone, Copy)]
pub struct Write {
    /// An index into the program's instructions.
    pub instruction: usize,
    pub tile: Tile,
    pub place: Place,
    pub result: u32,
    /// The first cycle at which it happens.
    pub time: Cycle,
    slot: Cycle,
}

pub struct Wiring {
    ii: Cycle,
    /// By tile, place, slot and time.
    writes: Vec<Write>,
    by_tile: FxHashMap<Tile, Range<usize>>,
}

impl Wiring {
    /// With each instruction writing in the last cycle of its own `latency`.
    pub fn of(program: &Program) -> Self {
        Self::new(program, |_, instruction, _| instruction.latency - 1)
    }

    /// `delay` is how long after firing an instruction, given with its index, writes a place.
    pub fn new(program: &Program, delay: impl Fn(usize, &Instruction, Place) -> Cycle) -> Self {
        let mut writes = Vec::with_capacity(program.instructions.len());
        for (index, instruction) in program.instructions.iter().enumerate() {
            for destination in &instruction.destinations {
                let Some(place) = destination.place() else { continue };
                let time = instruction.time + delay(index, instruction, place);
                let (tile, result, slot) =
                    (instruction.tile, destination.result, time % program.ii);
                writes.push(Write { instruction: index, tile, place, result, time, slot });
            }
        }
        let mut by_tile = FxHashMap::default();
        // The instructions are already in order of their tiles.
        let mut start = 0;
        for on_tile in writes.chunk_by_mut(|a, b| a.tile == b.tile) {
            on_tile.sort_by_key(|write| (write.place, write.slot, write.time));
            by_tile.insert(on_tile[0].tile, start..start + on_tile.len());
            start += on_tile.len();
        }
        Self { ii: program.ii, writes, by_tile }
    }

    fn writes_to(&self, tile: Tile, place: Place) -> &[Write] {
        let on_tile = &self.writes[self.by_tile.get(&tile).cloned().unwrap_or_default()];
        let from = &on_tile[on_tile.partition_point(|write| write.place < place)..];
        &from[..from.partition_point(|write| write.place == place)]
    }

    /// The writes, grouped by place and slot, each group's earliest first.
    pub fn groups(&self) -> impl Iterator<Item = &[Write]> {
        self.writes.chunk_by(|a, b| (a.tile, a.place, a.slot) == (b.tile, b.place, b.slot))
    }

    /// The writes that a read at `time` can see, each group with the cycle of its latest
    /// repetition. A port has at most one group. A register's come latest first.
    pub fn reaching(
        &self,
        tile: Tile,
        place: Place,
        time: Cycle,
    ) -> impl Iterator<Item = (&[Write], Cycle)> {
        let written = match place {
            Place::Register(_) | Place::Named(_) => Some((tile, place)),
            Place::Port(port) => {
                tile.towards(port).map(|from| (from, Place::Port(port.opposite())))
            }
        };
        let writes = written.map_or(&[][..], |(tile, place)| self.writes_to(tile, place));
        let slot = (time - 1).rem_euclid(self.ii);
        let (earlier, later) = writes.split_at(writes.partition_point(|write| write.slot <= slot));
        let latest_first =
            [earlier, later].into_iter().flat_map(|it| it.chunk_by(|a, b| a.slot == b.slot).rev());
        latest_first
            .map(move |group| {
                let age = slot - group[0].slot;
                (group, time - 1 - if age < 0 { age + self.ii } else { age })
            })
            .take_while(move |&(_, at)| place.is_storage() || at == time - 1)
    }
}
