//! Reaching definitions of a modulo schedule: which write each read of a register or port gets.
//!
//! Every instruction repeats each II cycles, so the analysis works on slots. A register holds its
//! latest write. What a port delivers follows from the facts that the [`Machine`] states:
//!
//! - In lock step, it is the word that was sent `link_latency` cycles before.
//! - If it `is_elastic`, each colour of a link is a FIFO, whose k-th read gets its k-th word. A
//!   source that `skips_first_word` joins in one iteration later. A FIFO whose reads and writes
//!   cannot be paired in this way is treated as in lock step, so that the verifier can name the odd
//!   one.
//!
//! A declared place may be shared by several tiles, and may be a queue. A queue pairs its reads and
//! writes as such a FIFO does, and delivers nothing if it cannot.
//!
//! Invariant: the result depends only on the instructions and those facts, and on no kernel or
//! route.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::grid::{Cycle, Direction, Place, Tile};
use crate::model::machine::Machine;
use crate::model::program::{Colour, Instruction, Program};

#[derive(Clone, Copy)]
pub struct Write {
    /// An index into the program's instructions.
    pub instruction: usize,
    pub tile: Tile,
    /// The first of the tiles that share the place.
    pub home: Tile,
    pub place: Place,
    pub colour: Colour,
    pub result: u32,
    /// The first cycle at which it happens.
    pub time: Cycle,
    pub slot: Cycle,
    /// The position of its group among [`ReachingDefs::groups`].
    pub group: usize,
}

/// A source of one instruction, and the write of another that it gets. Both are by index.
#[derive(Clone, Copy)]
pub struct DefUse {
    pub writer: usize,
    /// As the writer names it.
    pub place: Place,
    pub reader: usize,
    pub position: usize,
    /// The reader's k-th firing takes the writer's (k − `distance`)-th: 1 on a back edge.
    pub distance: i64,
    /// The cycles from the write to the read.
    pub wait: Cycle,
}

/// The writes to one place in one slot. Each colour of an elastic link counts as a place.
struct Group {
    /// The place, by [`Place::rank`], since every read searches for one.
    place: i64,
    slot: Cycle,
    /// The colour of its first write.
    colour: Colour,
    writes: Range<u32>,
}

/// The word that a queue hands to the readers of one slot.
struct Delivery {
    colour: Colour,
    group: usize,
    /// The cycles from its write to its read.
    wait: Cycle,
}

/// The writes that a source gets, if any, and the cycles from those to its read.
#[derive(Default)]
struct Latest {
    writes: Range<u32>,
    age: Cycle,
}

pub struct ReachingDefs {
    ii: Cycle,
    machine: Arc<Machine>,
    /// The columns and the rows.
    size: [i64; 2],
    writes: Vec<Write>,
    /// By tile, place and slot.
    groups: Vec<Group>,
    by_tile: FxHashMap<Tile, Range<usize>>,
    /// By the reading tile or a queue's home, the place and the slot. Links that are not here are in lock step.
    deliveries: FxHashMap<(Tile, Place, Cycle), SmallVec<[Delivery; 1]>>,
    /// For each source of each instruction in turn.
    latest: Vec<Latest>,
    /// Where each instruction's sources start in `latest`, and where the last one's end.
    first_sources: Vec<u32>,
}

impl ReachingDefs {
    /// With each instruction writing in the last cycle of its own `latency`.
    pub fn of(program: &Program) -> Self {
        Self::new(program, |_, instruction, _| instruction.latency - 1)
    }

    /// `delay` is how long after firing an instruction, given with its index, writes a place.
    pub fn new(program: &Program, delay: impl Fn(usize, &Instruction, Place) -> Cycle) -> Self {
        let mut writes = Vec::with_capacity(program.instructions.len());
        for (instruction, writer) in program.instructions.iter().enumerate() {
            for destination in &writer.destinations {
                let Some(place) = destination.place() else { continue };
                let time = writer.time + delay(instruction, writer, place);
                let (tile, slot) = (writer.tile, time % program.ii);
                let (colour, result) = (destination.colour, destination.result);
                writes.push(Write {
                    instruction,
                    tile,
                    home: program.machine.home(tile, place),
                    place,
                    colour,
                    result,
                    time,
                    slot,
                    group: 0,
                });
            }
        }
        let is_elastic = program.machine.is_elastic;
        let key = |write: &Write| {
            let queue = (is_elastic && !write.place.is_storage()).then_some(write.colour);
            (write.place.rank(), write.slot, queue)
        };
        let (mut groups, mut by_tile) = (Vec::with_capacity(writes.len()), FxHashMap::default());
        let mut start = 0;
        // The instructions are already in order of their tiles.
        if !program.machine.shared_places.is_empty() {
            writes.sort_by_key(|write| write.home.row_major());
        }
        for on_tile in writes.chunk_by_mut(|a, b| a.home == b.home) {
            on_tile.sort_by_key(|write| (key(write), write.time));
            let first_group = groups.len();
            for group in on_tile.chunk_by_mut(|a, b| key(a) == key(b)) {
                group.iter_mut().for_each(|write| write.group = groups.len());
                let (place, slot, _) = key(&group[0]);
                groups.push(Group {
                    place,
                    slot,
                    colour: group[0].colour,
                    writes: start..start + group.len() as u32,
                });
                start += group.len() as u32;
            }
            by_tile.insert(on_tile[0].home, first_group..groups.len());
        }
        let (ii, machine) = (program.ii, Arc::clone(&program.machine));
        let (deliveries, latest, first_sources) = Default::default();
        let mut reaching_defs = Self {
            ii,
            machine,
            size: [program.columns, program.rows],
            writes,
            groups,
            by_tile,
            deliveries,
            latest,
            first_sources,
        };
        if is_elastic || !program.machine.queues.is_empty() {
            reaching_defs.pair_queues(program);
        }
        reaching_defs.connect_sources(program);
        reaching_defs
    }

    /// The writes that a source gets, and how many cycles before each of its reads they happen.
    /// `None` for a literal, and for a place that nothing writes.
    pub fn supply(&self, reader: usize, position: usize) -> Option<(&[Write], Cycle)> {
        let Latest { writes, age } = &self.latest[self.first_sources[reader] as usize + position];
        (!writes.is_empty()).then(|| (self.writes_in(writes), *age))
    }

    /// The same, for each source of an instruction.
    pub fn supplies(&self, reader: usize) -> impl Iterator<Item = Option<(&[Write], Cycle)>> {
        let count = self.first_sources[reader + 1] - self.first_sources[reader];
        (0..count as usize).map(move |position| self.supply(reader, position))
    }

    /// Each source that gets a write, once every instruction is firing.
    pub fn def_uses(&self, program: &Program) -> Vec<DefUse> {
        let of_reader = |(reader, instruction): (usize, &Instruction)| {
            let read = instruction.time;
            self.supplies(reader).enumerate().filter_map(move |(position, supply)| {
                let (&[Write { instruction: writer, place, time, .. }, ..], wait) = supply? else {
                    return None;
                };
                let distance = (time + wait - read) / self.ii;
                Some(DefUse { writer, place, reader, position, distance, wait })
            })
        };
        program.instructions.iter().enumerate().flat_map(of_reader).collect()
    }

    /// The writes, grouped by place and slot, each group's earliest first.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = &[Write]> {
        self.groups.iter().map(|group| self.writes_in(&group.writes))
    }

    /// The writes that a read at `time` can see, each group with the cycle of its latest
    /// repetition. A register's come latest first. A port has at most one group, which is of
    /// another colour only if its link delivers none of `colour` in that slot.
    pub fn reaching(
        &self,
        colour: Colour,
        tile: Tile,
        place: Place,
        time: Cycle,
    ) -> impl Iterator<Item = (&[Write], Cycle)> {
        let groups = self.reaching_groups(colour, tile, place, time);
        groups.map(|(group, at)| (self.writes_in(&group.writes), at))
    }

    fn reaching_groups(
        &self,
        colour: Colour,
        tile: Tile,
        place: Place,
        time: Cycle,
    ) -> impl Iterator<Item = (&Group, Cycle)> {
        let (tile, is_queue) =
            (self.machine.home(tile, place), self.machine.queues.contains_key(&place));
        let word = (is_queue || !place.is_storage())
            .then(|| self.arriving(colour, tile, place, time))
            .flatten();
        let stored = (place.is_storage() && !is_queue).then(|| {
            let slot = (time - 1).rem_euclid(self.ii);
            self.backwards_from(tile, place, slot).map(move |group| {
                let age = slot - group.slot;
                (group, time - 1 - if age < 0 { age + self.ii } else { age })
            })
        });
        word.into_iter().chain(stored.into_iter().flatten())
    }

    /// The cycle at which an instruction first takes a word for a source that is a port.
    pub fn first_taken(&self, reader: &Instruction, position: usize) -> Cycle {
        let is_skipped = self.machine.skips_first_word(&reader.opcode, position);
        reader.time + if is_skipped { self.ii } else { 0 }
    }

    fn connect_sources(&mut self, program: &Program) {
        self.first_sources.push(0);
        for reader in &program.instructions {
            for source in &reader.sources {
                let latest = source.place().and_then(|place| {
                    self.reaching_groups(source.colour, reader.tile, place, reader.time).next()
                });
                self.latest.push(latest.map_or_else(Latest::default, |(group, at)| Latest {
                    writes: group.writes.clone(),
                    age: reader.time - at,
                }));
            }
            self.first_sources.push(self.latest.len() as u32);
        }
    }

    fn writes_in(&self, range: &Range<u32>) -> &[Write] {
        &self.writes[range.start as usize..range.end as usize]
    }

    /// A place's groups, from `slot` down to 0, and then from the last slot down.
    fn backwards_from(
        &self,
        tile: Tile,
        place: Place,
        slot: Cycle,
    ) -> impl Iterator<Item = &Group> {
        let place = place.rank();
        let on_tile = &self.groups[self.by_tile.get(&tile).cloned().unwrap_or_default()];
        let is_earlier =
            |group: &Group| (group.place < place) | (group.place == place) & (group.slot <= slot);
        let (earlier, later) = on_tile.split_at(on_tile.partition_point(is_earlier));
        let is_here = move |group: &Group| group.place == place;
        let later = std::iter::once_with(move || &later[..later.partition_point(is_here)]);
        let earlier = earlier.iter().rev().take_while(move |group| is_here(group));
        earlier.chain(later.flat_map(|groups| groups.iter().rev()))
    }

    /// The far end of the link into `port` of `tile`, and the link's latency.
    fn sender(&self, tile: Tile, port: Direction) -> Option<(Tile, Place, Cycle)> {
        let (sender, exit) = (self.machine.across(tile, port, self.size)?, port.opposite());
        Some((sender, Place::Port(exit), self.machine.link_latency(sender, exit)))
    }

    fn arriving(
        &self,
        colour: Colour,
        tile: Tile,
        place: Place,
        time: Cycle,
    ) -> Option<(&Group, Cycle)> {
        if !self.deliveries.is_empty()
            && let Some(words) = self.deliveries.get(&(tile, place, time.rem_euclid(self.ii)))
        {
            let word = words.iter().min_by_key(|word| word.colour != colour)?;
            return Some((&self.groups[word.group], time - word.wait));
        }
        let (sender, exit, latency) = self.sender(tile, place.port()?)?;
        let slot = (time - latency).rem_euclid(self.ii);
        let sent = self.backwards_from(sender, exit, slot).take_while(|group| group.slot == slot);
        Some((sent.max_by_key(|group| group.colour == colour)?, time - latency))
    }

    fn pair_queues(&mut self, program: &Program) {
        let mut queues: FxHashMap<_, Vec<Cycle>> = FxHashMap::default();
        for reader in &program.instructions {
            for (position, source) in reader.sources.iter().enumerate() {
                let (queue, time) = match source.place() {
                    Some(port @ Place::Port(_)) if self.machine.is_elastic => (
                        (reader.tile, port, Some(source.colour)),
                        self.first_taken(reader, position),
                    ),
                    Some(place) if self.machine.queues.contains_key(&place) => {
                        ((self.machine.home(reader.tile, place), place, None), reader.time)
                    }
                    _ => continue,
                };
                queues.entry(queue).or_default().push(time);
            }
        }
        for ((tile, place, colour), mut reads) in queues {
            // The instructions of one slot fire together, and so take one word between them.
            reads.sort_unstable_by_key(|&read| (read % self.ii, read));
            reads.dedup_by_key(|read| *read % self.ii);
            reads.sort_unstable();
            for (write, wait) in self.pairing(tile, place, colour, &reads).unwrap_or_default() {
                let words = self.deliveries.entry((tile, place, (write.slot + wait) % self.ii));
                words.or_default().push(Delivery {
                    colour: write.colour,
                    group: write.group,
                    wait,
                });
            }
        }
    }

    /// Each word of a FIFO, with the cycles that it waits there. `None` unless writes and reads
    /// pair up in order, in every iteration.
    fn pairing(
        &self,
        tile: Tile,
        place: Place,
        colour: Option<Colour>,
        reads: &[Cycle],
    ) -> Option<Vec<(Write, Cycle)>> {
        let (sender, exit, latency) =
            place.port().map_or(Some((tile, place, 1)), |port| self.sender(tile, port))?;
        let sent = self.backwards_from(sender, exit, self.ii);
        let words = sent.map(|group| self.writes_in(&group.writes)[0]);
        let mut words: Vec<_> =
            words.filter(|word| colour.is_none_or(|it| it == word.colour)).collect();
        if words.len() != reads.len() {
            return None;
        }
        words.sort_unstable_by_key(|word| word.time);
        let mut pairs: Vec<_> =
            words.into_iter().zip(reads).map(|(word, read)| (word, read - word.time)).collect();
        pairs.sort_unstable_by_key(|(word, _)| word.slot);
        let taken = pairs.iter().map(|(word, wait)| word.slot + wait);
        let next_iteration = taken.clone().next()? + self.ii;
        let keeps_order = taken.chain([next_iteration]).is_sorted_by(|a, b| a < b);
        (keeps_order && pairs.iter().all(|&(_, wait)| wait >= latency)).then_some(pairs)
    }
}
